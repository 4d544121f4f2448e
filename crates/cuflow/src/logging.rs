//! Where the command, the Python package and the C library log.

use std::fs::File;
use std::os::fd::AsRawFd;

use tracing::Level;
use tracing_subscriber::fmt::time::uptime;

/// Logs warnings to standard error, and more at a `verbosity` of 1 or 2.
///
/// A subscriber that the process has already is kept.
pub fn log_to_stderr(verbosity: u8) {
    fill_closed_streams();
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

/// An output file must not take the number of a closed standard stream, and so its messages. Rust
/// sees to that in its own programs, but Python and C do not.
fn fill_closed_streams() {
    let open = || File::options().read(true).write(true).open("/dev/null").ok();
    while let Some(null) = open().filter(|null| null.as_raw_fd() <= libc::STDERR_FILENO) {
        std::mem::forget(null);
    }
}
