//! What the command line adds to a flowgraph file.

use std::path::{Path, PathBuf};

use cuflow_core::suggest;

use crate::expr::{Error, Result};

/// How a flowgraph file is to be read.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct LoadOptions {
    /// The name and the text of each `--set NAME=VALUE`.
    pub overrides: Vec<(String, String)>,
    /// Sources and sinks by name, each with the recording that takes its place.
    pub replacements: Vec<(String, PathBuf)>,
    /// Whether it is only to be looked at. A radio or a file that a `.grc` file lacks is then a
    /// [caveat](cuflow_core::Plan::caveats) rather than an error.
    pub inspecting: bool,
    /// Whether the Python blocks that are embedded in a `.grc` file may be run.
    pub allow_python: bool,
}

impl LoadOptions {
    pub(crate) fn replacement(&self, block: &str) -> Option<&Path> {
        self.replacements.iter().rfind(|(name, _)| name == block).map(|(_, path)| &**path)
    }

    pub(crate) fn check_replaced(&self, blocks: &[&str]) -> Result<()> {
        match self.replacements.iter().find(|(name, _)| !blocks.contains(&&**name)) {
            None => Ok(()),
            Some((name, _)) => Err(Error::new(
                format!("there is no block `{name}` to replace"),
                suggest(name, blocks.iter().copied()),
            )),
        }
    }
}
