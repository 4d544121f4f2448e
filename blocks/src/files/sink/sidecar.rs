//! Keeps the metadata file of a SigMF pair up to date.

use std::time::{Duration, Instant};

use anyhow::Result;

use crate::files::output::Output;

const SHORTEST_INTERVAL: Duration = Duration::from_secs(1);
/// The file only grows, so the interval grows with the time that it takes to write.
const INTERVAL_OVER_COST: u32 = 50;

pub(super) struct Sidecar {
    pub output: Output,
    next: Instant,
}

impl Sidecar {
    pub fn new(output: Output) -> Self {
        Self { output, next: Instant::now() }
    }

    /// Whether a run that is killed should find a newer file than the one that is there.
    pub fn is_due(&self) -> bool {
        Instant::now() >= self.next
    }

    pub fn write(&mut self, text: impl FnOnce() -> String) -> Result<()> {
        let began = Instant::now();
        self.output.replace(text().as_bytes())?;
        self.next = Instant::now() + SHORTEST_INTERVAL.max(began.elapsed() * INTERVAL_OVER_COST);
        Ok(())
    }
}
