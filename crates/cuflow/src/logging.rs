//! Where the command, the Python package and the C library log.

use tracing::Level;
use tracing_subscriber::fmt::time::uptime;

/// Logs warnings to standard error, and more at a `verbosity` of 1 or 2.
///
/// It does nothing if the process has a subscriber already.
pub fn log_to_stderr(verbosity: u8) {
    let level = [Level::WARN, Level::DEBUG, Level::TRACE][usize::from(verbosity.min(2))];
    let logs = tracing_subscriber::fmt()
        .with_max_level(level)
        .with_writer(std::io::stderr)
        .with_target(false)
        // It would report a full or closed standard error there too, and so panic.
        .log_internal_errors(false);
    let _ = match verbosity {
        0 => logs.without_time().try_init(),
        _ => logs.with_timer(uptime()).try_init(),
    };
}
