//! Receives datagrams in batches, with each payload scattered to its place in the ring.

use std::io;
use std::net::SocketAddr;
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use libc::{MSG_DONTWAIT, SO_RCVBUFFORCE, SO_RXQ_OVFL, SOL_SOCKET, iovec, mmsghdr};
use socket2::{Domain, Socket, Type};

use super::sockopt;
use crate::files::pipe;

const BATCH: usize = 64;
/// Holds any datagram. The odd line keeps the headers from sharing a cache set.
const SLOT: usize = (64 << 10) + 64;
/// The family, port and address of IPv4 or IPv6.
type Address = [u32; 7];
/// Room for one control message with a 32-bit count, aligned for its header.
type Control = [usize; 4];

const SO_MEMINFO: libc::c_int = 55;
/// The last of these words counts drops.
const MEMINFO_WORDS: usize = 9;

/// Who sent a datagram, and when it was read.
#[derive(Clone, Copy)]
pub struct Origin {
    pub sender: Address,
    pub time: Instant,
}

pub struct Datagram<'a> {
    pub bytes: &'a [u8],
    pub origin: Origin,
    /// How many the kernel had dropped in all when it took this one.
    pub drops: u32,
}

#[derive(Clone, Copy, Default)]
struct Envelope {
    size: usize,
    sender: Address,
    control: Control,
    drops: u32,
}

pub struct Receiver {
    socket: Socket,
    slots: Vec<u8>,
    envelopes: [Envelope; BATCH],
    time: Instant,
    is_drained: bool,
}

impl Receiver {
    /// Asks for a socket buffer of `buffer_size`, past the system's cap if it may.
    pub fn bind(address: SocketAddr, buffer_size: usize) -> Result<Self> {
        let socket = Socket::new(Domain::for_address(address), Type::DGRAM, None)?;
        if sockopt::set(&socket, SOL_SOCKET, SO_RCVBUFFORCE, buffer_size as i32).is_err() {
            socket.set_recv_buffer_size(buffer_size)?;
        }
        if let Err(error) = sockopt::set(&socket, SOL_SOCKET, SO_RXQ_OVFL, 1) {
            tracing::warn!("this kernel does not count the packets that it drops: {error}");
        }
        if address.is_ipv6() {
            socket.set_only_v6(false)?;
        }
        socket.bind(&address.into()).with_context(|| {
            format!("it cannot listen on {address}; use a free port on an address of this machine")
        })?;
        let (slots, envelopes) = (vec![0; BATCH * SLOT], [Envelope::default(); BATCH]);
        Ok(Self { socket, slots, envelopes, time: Instant::now(), is_drained: true })
    }

    /// In the terms of `net.core.rmem_max`. The kernel doubles that for its own accounts.
    pub fn buffer_size(&self) -> io::Result<usize> {
        Ok(self.socket.recv_buffer_size()? / 2)
    }

    pub fn wait(&self, timeout: Duration) -> io::Result<bool> {
        pipe::wait_readable(&self.socket, timeout)
    }

    /// How many datagrams the kernel has dropped by now, including after the last that it took.
    pub fn drops(&self) -> Option<u32> {
        sockopt::get::<MEMINFO_WORDS>(&self.socket, SOL_SOCKET, SO_MEMINFO)?.last().copied()
    }

    /// Whether the last [`receive`](Self::receive) left the socket empty.
    pub fn is_drained(&self) -> bool {
        self.is_drained
    }

    /// Takes the datagrams that are waiting, and counts them. The bytes `landing` of each go to
    /// `room`, one after another, and are missing from [`datagram`](Self::datagram).
    pub fn receive(&mut self, room: &mut [u8], landing: Range<usize>) -> io::Result<usize> {
        let most = room.len().checked_div(landing.len()).map_or(BATCH, |fit| fit.min(BATCH));
        let part =
            |bytes: &mut [u8]| iovec { iov_len: bytes.len(), iov_base: bytes.as_mut_ptr().cast() };
        let mut parts = [[part(&mut []); 3]; BATCH];
        // SAFETY: it is a C struct of integers and pointers.
        let mut headers: [mmsghdr; BATCH] = unsafe { std::mem::zeroed() };
        let mut places = room.chunks_exact_mut(landing.len().max(1));
        let slots = self.slots.chunks_exact_mut(SLOT).zip(&mut self.envelopes);
        for (((slot, envelope), parts), header) in
            slots.zip(&mut parts).zip(&mut headers).take(most)
        {
            let (before, after) = slot.split_at_mut(landing.end);
            let place = &mut places.next().unwrap_or_default()[..landing.len()];
            *parts = [part(&mut before[..landing.start]), part(place), part(after)];
            *envelope = Envelope::default();
            let header = &mut header.msg_hdr;
            (header.msg_iovlen, header.msg_iov) = (parts.len() as _, parts.as_mut_ptr());
            header.msg_name = envelope.sender.as_mut_ptr().cast();
            header.msg_namelen = size_of::<Address>() as _;
            header.msg_control = envelope.control.as_mut_ptr().cast();
            header.msg_controllen = size_of::<Control>() as _;
        }
        let (socket, list) = (self.socket.as_raw_fd(), headers.as_mut_ptr());
        // SAFETY: the first `most` headers point at distinct memory that is borrowed for this call.
        let count = unsafe {
            libc::recvmmsg(socket, list, most as _, MSG_DONTWAIT as _, std::ptr::null_mut())
        };
        let count = match usize::try_from(count).map_err(|_| io::Error::last_os_error()) {
            Err(error) if pipe::should_retry(&error) => 0,
            count => count?,
        };
        for (index, header) in headers[..count].iter().enumerate() {
            let drops = drops_before(&header.msg_hdr);
            let envelope = &mut self.envelopes[index];
            (envelope.size, envelope.drops) = (header.msg_len as usize, drops);
        }
        (self.time, self.is_drained) = (Instant::now(), count < most);
        Ok(count)
    }

    pub fn datagram(&self, index: usize) -> Datagram<'_> {
        let Envelope { size, sender, drops, .. } = self.envelopes[index];
        let origin = Origin { sender, time: self.time };
        Datagram { bytes: &self.slots[index * SLOT..][..size], origin, drops }
    }

    /// Makes a datagram whole again, with what of it landed in `room`.
    pub fn gather(&mut self, index: usize, room: &[u8], landing: Range<usize>) {
        let landed = &room[index * landing.len()..][..landing.len()];
        self.slots[index * SLOT..][landing].copy_from_slice(landed);
    }
}

/// The kernel leaves the count out while it is 0.
fn drops_before(header: &libc::msghdr) -> u32 {
    // SAFETY: the kernel has filled the control buffer, and this kind of message holds a `u32`.
    unsafe {
        let first = libc::CMSG_FIRSTHDR(header);
        match first.as_ref().map(|message| (message.cmsg_level, message.cmsg_type)) {
            Some((SOL_SOCKET, SO_RXQ_OVFL)) => {
                libc::CMSG_DATA(first).cast::<u32>().read_unaligned()
            }
            _ => 0,
        }
    }
}
