//! The `python` block type, as far as it goes with no interpreter.

use std::path::PathBuf;

use anyhow::Result;
use cuflow_core::{BlockType, Builder, Inquiry, Interface, Kind, Param, Problem};

use crate::files::help_for_missing;
use crate::refusal::refuse;

const MOST_PORTS: usize = 1024;
const DOC: &str = "Runs a block that is written in Python. It needs the `cuflow` command of the \
                   Python package. Its ports are those of its class: streams go by number, and \
                   message ports by name.";

/// Where a class is defined.
pub enum Source {
    /// A file, which exists.
    File(PathBuf),
    /// A module for the interpreter to find.
    Module(String),
    /// The code of a GNU Radio block, whose first block class is the one.
    Embedded(String),
}

/// The type, with `build` to make a block from a class's source and name.
pub fn block_type(
    build: impl Fn(&mut Builder<'_>, Source, &str) -> Result<()> + Send + Sync + 'static,
) -> BlockType {
    let class = "`FILE.py:Class`, with the file relative to the flowgraph's, or `module:Class`.";
    let embedded = "In place of `class`, the code of an embedded block from GNU Radio Companion.";
    let args = "The constructor's keyword arguments. One that changes in a run goes to the \
                method `set_NAME`, or else to the attribute `NAME`.";
    let build = move |builder: &mut Builder<'_>| {
        let (source, name) = find_class(builder)?;
        if let Source::File(path) = &source {
            builder.reads_file(path);
        }
        if builder.inspecting() {
            builder.leave_unchecked("planning runs no Python");
            return Ok(());
        }
        build(builder, source, &name)
    };
    BlockType::new("python", DOC, build)
        .interface_from(|inquiry| Ok(connected_ports(inquiry)))
        .param(Param::new("class", Kind::Text, class).optional())
        .param(Param::new("embedded", Kind::Text, embedded).optional())
        .param(Param::new("args", Kind::Table(&Kind::Any), args).optional().live())
}

/// What stands for the type in a program that has no interpreter.
pub(crate) fn types() -> Vec<BlockType> {
    vec![block_type(|_, _, _| {
        let help = "install the Python package with `pip install PATH`, where PATH is a checkout \
                    of cuflow, and run this flowgraph with `python -m cuflow` or that `cuflow`";
        Err(Problem::new("this build of cuflow cannot run Python").help(help).into())
    })]
}

fn find_class(builder: &Builder<'_>) -> Result<(Source, String)> {
    let text: String = match (builder.get("class")?, builder.get("embedded")?) {
        (Some(text), None) => text,
        (None, Some(code)) => return Ok((Source::Embedded(code), String::new())),
        (None, None) => {
            return Err(refuse(
                "class",
                "`class` is required",
                "write it as in \"scale.py:Scale\"",
            ));
        }
        (Some(_), Some(_)) => {
            return Err(refuse("class", "it has both `class` and `embedded`", "remove one"));
        }
    };
    let parts = text.rsplit_once(':').filter(|(place, name)| !place.is_empty() && !name.is_empty());
    let Some((place, name)) = parts else {
        let help = "write it as in \"scale.py:Scale\" or \"package.module:Scale\"";
        return Err(refuse("class", format!("`{text}` does not name a class"), help));
    };
    if !place.ends_with(".py") {
        return Ok((Source::Module(place.into()), name.into()));
    }
    let path = builder.code_path(place);
    if !path.is_file() {
        let usual = "give its path from the folder of the flowgraph file";
        let help = help_for_missing(place.as_ref(), usual);
        return Err(refuse("class", format!("there is no file {}", path.display()), help));
    }
    Ok((Source::File(path), name.into()))
}

/// Only running the class would tell its ports, so these are taken on trust until it is built.
fn connected_ports(inquiry: &Inquiry<'_>) -> Interface {
    let streams = |labels: &[&str]| {
        let last = labels.iter().filter_map(|label| label.parse::<usize>().ok()).max();
        (0..last.map_or(0, |last| last.min(MOST_PORTS) + 1)).map(|n| n.to_string()).collect()
    };
    let messages = |labels: &[&str]| -> Vec<String> {
        labels.iter().filter(|label| label.parse::<usize>().is_err()).map(|&l| l.into()).collect()
    };
    let (inputs, outputs) = (inquiry.connected_inputs(), inquiry.connected_outputs());
    let mut ports = Interface::new(streams(inputs), streams(outputs));
    (ports.message_inputs, ports.message_outputs) = (messages(inputs), messages(outputs));
    // That one changes `args`.
    ports.message_inputs.retain(|name| name != "set");
    ports
}
