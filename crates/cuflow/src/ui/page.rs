//! The live view's files, compiled into the command.

macro_rules! named_texts {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("page/", $name)))),*]
    };
}

/// Each file's name and text.
pub const FILES: &[(&str, &str)] = named_texts!["index.html"];
