//! Running totals of what a run has spent. Times are seconds.

/// A measured run, from its start to one moment.
#[derive(Clone, Debug, Default)]
pub struct Usage {
    /// The time that it covers.
    pub seconds: f64,
    /// In the order of [`Plan::stages`](crate::Plan::stages).
    pub stages: Vec<StageUsage>,
    /// Time in copies across the bus, while every kernel was being timed.
    pub copying: f64,
    /// The part of that during which a kernel ran.
    pub overlapped: f64,
}

/// What one stage has spent.
#[derive(Clone, Debug, Default)]
pub struct StageUsage {
    /// Time on its batches and messages, less the waits for events.
    pub host: f64,
    /// Time on a card, from its waits to its records. Batches that were not timed are estimated.
    pub device: Option<f64>,
    /// Time for which it had the oldest kernel on the card, while every kernel was being timed.
    pub leading: f64,
    /// One for each output.
    pub edges: Vec<EdgeUsage>,
}

/// What has gone through one ring.
#[derive(Clone, Debug, Default)]
pub struct EdgeUsage {
    /// Items given.
    pub items: u64,
    /// The share of the ring that was written and not yet read, summed over time.
    pub fill: f64,
}
