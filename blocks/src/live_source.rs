//! What every source that runs in real time has in common.

use std::time::{Duration, Instant};

use anyhow::Result;
use cuflow_core::{Builder, Kind, Param, Stage};

/// How often a block that waits for the outside world looks whether the run is stopping.
pub const STOP_CHECK: Duration = Duration::from_millis(50);
const MAX_LATENCY: f64 = 3600.0;

/// A live source's `latency` and `buffer`.
#[derive(Clone, Copy)]
pub struct Pacing {
    /// The longest that an item may wait for its batch to fill.
    pub latency: Duration,
    buffer_seconds: f64,
}

impl Pacing {
    pub fn params() -> [Param; 2] {
        let latency = "For a live stream, the longest that an item waits for its batch to fill.";
        let buffer = "For a live stream of known rate, how much is held while the graph stalls.";
        [
            Param::new("latency", Kind::Positive, latency).unit("s").default(0.02),
            Param::new("buffer", Kind::Positive, buffer).unit("s").default(0.5),
        ]
    }

    pub fn of(builder: &Builder<'_>) -> Result<Self> {
        let latency = Duration::from_secs_f64(builder.get::<f64>("latency")?.min(MAX_LATENCY));
        Ok(Self { latency, buffer_seconds: builder.get("buffer")? })
    }

    /// Sizes the batches and the ring of a source that gives `rate` items a second.
    pub fn size(self, stage: Stage, rate: Option<f64>) -> Stage {
        let Some(rate) = rate else { return stage };
        stage
            .most_items((rate * self.latency.as_secs_f64()).ceil() as usize)
            .buffer_items((rate * self.buffer_seconds).ceil() as usize)
    }
}

/// The time that one batch has to fill, which counts from its first item.
pub struct Filling {
    latency: Duration,
    first_arrival: Option<Instant>,
}

impl Filling {
    pub fn new(latency: Duration) -> Self {
        Self { latency, first_arrival: None }
    }

    /// How long to wait for more than these `items` before looking again, unless the time is up.
    pub fn patience(&mut self, items: usize) -> Option<Duration> {
        if items == 0 {
            return Some(STOP_CHECK);
        }
        let waited = self.first_arrival.get_or_insert_with(Instant::now).elapsed();
        (waited < self.latency).then(|| STOP_CHECK.min(self.latency - waited))
    }
}
