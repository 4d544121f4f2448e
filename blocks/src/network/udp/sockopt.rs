//! The socket options that `socket2` lacks.

use std::io;
use std::os::fd::AsRawFd;

use libc::{c_int, socklen_t};
use socket2::Socket;

pub fn set(socket: &Socket, level: c_int, name: c_int, value: c_int) -> io::Result<()> {
    let (value, size) = ((&raw const value).cast(), size_of::<c_int>() as socklen_t);
    // SAFETY: the pointer is to `size` bytes.
    match unsafe { libc::setsockopt(socket.as_raw_fd(), level, name, value, size) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

/// The first `N` words of an option, if the kernel has that many.
pub fn get<const N: usize>(socket: &Socket, level: c_int, name: c_int) -> Option<[u32; N]> {
    let (mut words, mut size) = ([0u32; N], size_of::<[u32; N]>() as socklen_t);
    let room = words.as_mut_ptr().cast();
    // SAFETY: the pointer is to `size` bytes.
    let status = unsafe { libc::getsockopt(socket.as_raw_fd(), level, name, room, &mut size) };
    (status == 0 && size as usize == size_of_val(&words)).then_some(words)
}
