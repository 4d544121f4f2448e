//! Tells a device that pauses from one that has gone.

use std::time::{Duration, Instant};

use anyhow::Result;
use cuflow_core::{Builder, Kind, Param};

/// How long a device that takes nothing may hold up a run that is stopping.
const WHILE_STOPPING: Duration = Duration::from_secs(2);

/// Times the calls that move no samples. Time in which the device was not asked does not count.
#[derive(Clone, Copy)]
pub struct Silence {
    pub limit: Duration,
    since: Option<Instant>,
}

impl Silence {
    pub fn param(doc: &'static str) -> Param {
        Param::new("timeout", Kind::Positive, doc).unit("s").default(5.0)
    }

    pub fn of(builder: &Builder<'_>) -> Result<Self> {
        let limit = Duration::try_from_secs_f64(builder.get("timeout")?).unwrap_or(Duration::MAX);
        Ok(Self { limit, since: None })
    }

    pub fn end(&mut self) {
        self.since = None;
    }

    /// Notes a call that moved nothing, and says whether that has gone on for too long.
    pub fn is_too_long(&mut self) -> bool {
        self.length() > self.limit
    }

    /// As [`is_too_long`](Self::is_too_long), for a sink, which goes on after a stop.
    pub fn has_stalled(&mut self, stopping: bool) -> bool {
        self.is_too_long() || stopping && self.length() > WHILE_STOPPING
    }

    pub fn length(&mut self) -> Duration {
        self.since.get_or_insert_with(Instant::now).elapsed()
    }
}
