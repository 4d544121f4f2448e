//! C libraries that are loaded when a block first needs them, so that a build needs none.

use anyhow::{Result, anyhow};
use libloading::Library;

/// Opens the first of `names` that the loader finds. It is never closed, since such libraries
/// start threads.
pub fn open(what: &str, names: &[&str], remedy: &str) -> Result<&'static Library> {
    // SAFETY: these are system libraries, whose initialisers ask nothing of us.
    let found = names.iter().find_map(|name| unsafe { Library::new(*name) }.ok());
    let missing = || anyhow!("{what} was not found ({}); {remedy}", names.join(" or "));
    Ok(Box::leak(Box::new(found.ok_or_else(missing)?)))
}

/// Declares a table of C functions, whose `get()` loads them once and gives them to every caller.
macro_rules! c_library {
    (
        $visibility:vis struct $table:ident from $what:literal, $names:expr, $remedy:literal;
        $(fn $function:ident($($argument:ident: $kind:ty),* $(,)?) $(-> $result:ty)?;)*
    ) => {
        #[allow(non_snake_case)]
        $visibility struct $table {
            $(pub $function: unsafe extern "C" fn($($argument: $kind),*) $(-> $result)?,)*
        }

        impl $table {
            pub fn get() -> anyhow::Result<&'static Self> {
                static TABLE: std::sync::OnceLock<Result<$table, String>> =
                    std::sync::OnceLock::new();
                let load = || -> anyhow::Result<Self> {
                    let library = $crate::library::open($what, $names, $remedy)?;
                    Ok(Self {
                        // SAFETY: the declaration is that of the library's header.
                        $($function: *unsafe { library.get(stringify!($function)) }?,)*
                    })
                };
                let table = TABLE.get_or_init(|| load().map_err(|error| format!("{error:#}")));
                table.as_ref().map_err(|error| anyhow::anyhow!("{error}"))
            }
        }
    };
}
