//! Host memory mapped twice in a row.

use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::ptr::null_mut;

use crate::{Error, Result};

pub fn page_size() -> usize {
    // SAFETY: `sysconf` has no preconditions.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// Maps `bytes`, a whole number of pages, at the returned address and again straight after it.
pub fn map(bytes: usize) -> Result<u64> {
    let failed = |cause: io::Error| Error::Call(format!("mapping {bytes} bytes of ring: {cause}"));
    // SAFETY: the name is a C string.
    let descriptor = unsafe { libc::memfd_create(c"cuflow-ring".as_ptr(), libc::MFD_CLOEXEC) };
    if descriptor < 0 {
        return Err(failed(io::Error::last_os_error()));
    }
    // SAFETY: the descriptor is new, and ours alone.
    let file = std::fs::File::from(unsafe { OwnedFd::from_raw_fd(descriptor) });
    file.set_len(bytes as u64).map_err(failed)?;

    let reserve = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
    // SAFETY: the system chooses the address, so nothing is replaced.
    let base = unsafe { libc::mmap(null_mut(), 2 * bytes, libc::PROT_NONE, reserve, -1, 0) };
    if base == libc::MAP_FAILED {
        return Err(failed(io::Error::last_os_error()));
    }
    for half in [0, bytes] {
        let access = libc::PROT_READ | libc::PROT_WRITE;
        let flags = libc::MAP_SHARED | libc::MAP_FIXED;
        // SAFETY: this replaces half of the reservation above, which nothing uses.
        let at = unsafe { libc::mmap(base.add(half), bytes, access, flags, file.as_raw_fd(), 0) };
        if at == libc::MAP_FAILED {
            let cause = io::Error::last_os_error();
            // SAFETY: the address has not been handed out.
            unsafe { unmap(base as u64, bytes) };
            return Err(failed(cause));
        }
    }
    Ok(base as u64)
}

/// # Safety
/// The arguments are those of one [`map`], whose memory is no longer used.
pub unsafe fn unmap(address: u64, bytes: usize) {
    // SAFETY: as the caller promised.
    unsafe { libc::munmap(address as *mut libc::c_void, 2 * bytes) };
}
