//! Where a run's time goes, as a table, JSON, Prometheus metrics and a trace.

mod metrics;
mod perfetto;
mod period;
mod table;
mod watch;

pub use perfetto::TraceFile;
pub use table::tabulate;
pub use watch::Watch;
