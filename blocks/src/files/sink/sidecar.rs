//! Keeps the metadata file of a SigMF pair up to date.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::files::output::Output;

const SHORTEST_INTERVAL: Duration = Duration::from_secs(1);
/// The file only grows, so the interval grows with the time that it takes to write.
const INTERVAL_OVER_COST: u32 = 50;

pub(super) struct Sidecar {
    path: PathBuf,
    output: Output,
    next: Instant,
}

impl Sidecar {
    pub fn new(path: PathBuf, output: Output) -> Self {
        Self { path, output, next: Instant::now() }
    }

    pub fn start(&mut self, text: &str) -> Result<()> {
        self.next = Instant::now() + SHORTEST_INTERVAL;
        self.output.start()?;
        self.output.write(text.as_bytes(), &|| true)?;
        self.output.close()
    }

    /// Whether a run that is killed should find a newer file than the one that is there.
    pub fn is_due(&self) -> bool {
        Instant::now() >= self.next
    }

    pub fn rewrite(&mut self, text: impl FnOnce() -> String) -> Result<()> {
        let began = Instant::now();
        self.output.explain(replace(&self.path, &text()))?;
        self.next = Instant::now() + SHORTEST_INTERVAL.max(began.elapsed() * INTERVAL_OVER_COST);
        Ok(())
    }
}

/// By renaming, so that neither a kill nor a full disk leaves half a file.
fn replace(path: &Path, text: &str) -> io::Result<()> {
    let path = fs::canonicalize(path)?;
    let mut file = tempfile::NamedTempFile::new_in(path.parent().ok_or(io::ErrorKind::NotFound)?)?;
    file.write_all(text.as_bytes())?;
    file.as_file().set_permissions(fs::metadata(&path)?.permissions())?;
    file.persist(path)?;
    Ok(())
}
