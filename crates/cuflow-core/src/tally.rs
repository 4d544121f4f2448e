//! Counts that a block keeps for the user: lost samples, bad packets, clipping.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use crate::sync::lock_plain;

/// A flood of losses is logged this often.
const LOG_INTERVAL: Duration = Duration::from_secs(1);

/// A count from [`Setup::tally`](crate::Setup::tally) or [`Setup::loss`](crate::Setup::loss). It
/// may be cloned, and used from any thread.
#[derive(Clone)]
pub struct Tally(Arc<Counter>);

struct Counter {
    stage: String,
    name: &'static str,
    is_loss: bool,
    is_fatal: bool,
    count: AtomicU64,
    logged: Mutex<Option<Instant>>,
}

/// What a [`Tally`] stood at.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TallyCount {
    /// What is counted, such as `lost items`.
    pub name: &'static str,
    /// How many there have been.
    pub count: u64,
    /// Whether it means that data went missing.
    pub is_loss: bool,
}

impl Tally {
    /// Counts so many more. A loss is logged, and is an error if the run is to
    /// [fail on one](crate::Options::fail_on_loss).
    pub fn add(&self, more: u64) -> Result<()> {
        let Counter { stage, name, is_loss, is_fatal, count, logged } = &*self.0;
        let total = count.fetch_add(more, Relaxed).saturating_add(more);
        if more == 0 || !is_loss {
            return Ok(());
        }
        ensure!(!is_fatal, "{name}: {total}, and the run is set to fail on loss");
        let mut logged = lock_plain(logged);
        if logged.is_none_or(|at| at.elapsed() >= LOG_INTERVAL) {
            *logged = Some(Instant::now());
            tracing::warn!("`{stage}`: {name}: {total} so far");
        }
        Ok(())
    }
}

/// The tallies of one stage.
#[derive(Default)]
pub(crate) struct Tallies {
    stage: String,
    fail_on_loss: bool,
    all: Mutex<Vec<Tally>>,
}

impl Tallies {
    pub fn new(stage: &str, fail_on_loss: bool) -> Self {
        Self { stage: stage.into(), fail_on_loss, all: Mutex::default() }
    }

    pub fn open(&self, name: &'static str, is_loss: bool) -> Tally {
        let (stage, is_fatal) = (self.stage.clone(), self.fail_on_loss);
        let counter =
            Counter { stage, name, is_loss, is_fatal, count: 0.into(), logged: None.into() };
        let tally = Tally(Arc::new(counter));
        lock_plain(&self.all).push(tally.clone());
        tally
    }

    pub fn counts(&self) -> Vec<TallyCount> {
        let read = |Tally(counter): &Tally| TallyCount {
            name: counter.name,
            count: counter.count.load(Relaxed),
            is_loss: counter.is_loss,
        };
        lock_plain(&self.all).iter().map(read).collect()
    }
}
