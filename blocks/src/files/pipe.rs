//! Waiting on pipes and sockets without spinning, and without missing a stop.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::time::Duration;

/// Whether a read would return at once, with bytes or at the end, within `timeout`.
pub(crate) fn wait_readable(file: &impl AsRawFd, timeout: Duration) -> io::Result<bool> {
    wait(file, libc::POLLIN, timeout)
}

/// Whether there is room to write, or no reader left, within `timeout`.
pub(crate) fn wait_writable(file: &impl AsRawFd, timeout: Duration) -> io::Result<bool> {
    wait(file, libc::POLLOUT, timeout)
}

fn wait(file: &impl AsRawFd, events: libc::c_short, timeout: Duration) -> io::Result<bool> {
    let mut request = libc::pollfd { fd: file.as_raw_fd(), events, revents: 0 };
    // Rounded up, since a timeout of 0 would spin.
    let milliseconds = timeout.as_nanos().div_ceil(1_000_000) as libc::c_int;
    // SAFETY: `request` is one valid `pollfd`, and `file` keeps its descriptor open.
    match unsafe { libc::poll(&mut request, 1, milliseconds) } {
        -1 => match io::Error::last_os_error() {
            error if should_retry(&error) => Ok(false),
            error => Err(error),
        },
        ready => Ok(ready > 0),
    }
}

pub(crate) fn should_retry(error: &io::Error) -> bool {
    use io::ErrorKind::{Interrupted, WouldBlock};
    matches!(error.kind(), Interrupted | WouldBlock)
}

/// Asks for a 1 MiB pipe: the usual 64 KiB holds under a millisecond of a fast radio. A refusal
/// costs only speed.
pub(super) fn enlarge(file: &File) {
    // SAFETY: this request takes an integer, and fails harmlessly on anything but a pipe.
    unsafe { libc::fcntl(file.as_raw_fd(), libc::F_SETPIPE_SZ, 1 << 20) };
}
