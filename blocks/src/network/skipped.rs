//! Counts of what came from the network and could not be used.

use std::fmt::Display;

use anyhow::Result;
use cuflow_core::{Setup, Tally};

/// A count that never ends the run, and whose first case is logged.
pub struct Skipped {
    block: String,
    tally: Tally,
    is_logged: bool,
}

impl Skipped {
    pub fn new(setup: &Setup<'_>, block: &str, name: &'static str) -> Self {
        Self { block: block.into(), tally: setup.tally(name), is_logged: false }
    }

    pub fn add(&mut self, what: impl Display) -> Result<()> {
        if !std::mem::replace(&mut self.is_logged, true) {
            tracing::warn!("`{}` skipped {what}. Any more are only counted.", self.block);
        }
        self.tally.add(1)
    }
}
