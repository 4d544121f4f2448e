//! Sends datagrams in batches, each gathered from its header and its payload.

use std::io;
use std::net::SocketAddr;
use std::os::fd::AsRawFd;

use anyhow::{Context, Result};
use cuflow_core::{Setup, Tally};
use libc::{SOL_UDP, iovec, mmsghdr};
use socket2::{Domain, SockAddr, Socket, Type};

use super::{LARGEST_PACKET, sockopt};

/// The most packets in one call.
pub const BATCH: usize = 128;
/// Has the kernel cut one message into packets, which costs far less than sending each.
const UDP_SEGMENT: libc::c_int = 103;
const MOST_SEGMENTS: usize = 64;
const SEND_BUFFER: usize = 4 << 20;

pub struct Sender {
    socket: Socket,
    address: SocketAddr,
    /// Packets in one message.
    segments: usize,
    unsent: Tally,
}

impl Sender {
    /// The socket is not connected, so a receiver that is away causes no error.
    pub fn open(setup: &Setup<'_>, address: SocketAddr, packet_size: usize) -> Result<Self> {
        let socket = Socket::new(Domain::for_address(address), Type::DGRAM, None)?;
        socket.set_send_buffer_size(SEND_BUFFER)?;
        if address.ip().is_loopback() {
            // Sending would otherwise bind it to every address.
            socket.bind(&SocketAddr::new(address.ip(), 0).into())?;
        }
        // It is read back, since some sandboxes accept options that they lack.
        let can_segment = sockopt::set(&socket, SOL_UDP, UDP_SEGMENT, packet_size as i32).is_ok()
            && sockopt::get(&socket, SOL_UDP, UDP_SEGMENT) == Some([packet_size as u32]);
        let segments =
            if can_segment { MOST_SEGMENTS.min(LARGEST_PACKET / packet_size) } else { 1 };
        Ok(Self { socket, address, segments, unsent: setup.loss("unsent packets") })
    }

    /// Sends up to [`BATCH`] packets, each a header and a payload. All but the last must be full.
    pub fn send<'a>(&mut self, packets: impl Iterator<Item = [&'a [u8]; 2]>) -> Result<()> {
        let part = |bytes: &[u8]| iovec {
            iov_base: bytes.as_ptr().cast_mut().cast(),
            iov_len: bytes.len(),
        };
        let (mut parts, mut count) = ([[part(&[]); 2]; BATCH], 0);
        for packet in packets {
            parts[count] = packet.map(part);
            count += 1;
        }
        let mut rest = &parts[..count];
        while !rest.is_empty() {
            let done = self.send_some(rest).or_else(|error| self.recover(error, rest.len()))?;
            rest = &rest[done..];
        }
        Ok(())
    }

    /// Gives the count of packets that went.
    fn send_some(&self, packets: &[[iovec; 2]]) -> io::Result<usize> {
        let address = SockAddr::from(self.address);
        // SAFETY: it is a C struct of integers and pointers.
        let mut headers: [mmsghdr; BATCH] = unsafe { std::mem::zeroed() };
        let messages = packets.chunks(self.segments).map(<[_]>::as_flattened);
        let count = messages.len();
        for (parts, mmsghdr { msg_hdr: header, .. }) in messages.zip(&mut headers) {
            (header.msg_iov, header.msg_iovlen) = (parts.as_ptr().cast_mut(), parts.len() as _);
            (header.msg_name, header.msg_namelen) = (address.as_ptr() as *mut _, address.len());
        }
        // SAFETY: the first `count` headers point at memory that outlives the call, and is only read.
        let sent =
            unsafe { libc::sendmmsg(self.socket.as_raw_fd(), headers.as_mut_ptr(), count as _, 0) };
        let sent = usize::try_from(sent).map_err(|_| io::Error::last_os_error())?;
        Ok(packets.len().min(sent * self.segments))
    }

    /// Gives how many of the `waiting` packets to pass over, unless the error is for good.
    fn recover(&mut self, error: io::Error, waiting: usize) -> Result<usize> {
        use libc::{EHOSTUNREACH, EINTR, EINVAL, EIO, EMSGSIZE, ENETDOWN, ENETUNREACH, ENOBUFS};
        let is_segmenting = || sockopt::get(&self.socket, SOL_UDP, UDP_SEGMENT) > Some([0]);
        match error.raw_os_error() {
            Some(EINTR) => Ok(0),
            // The route takes only packets within its MTU that way, or none at all.
            Some(EINVAL | EIO | EMSGSIZE) if is_segmenting() => {
                sockopt::set(&self.socket, SOL_UDP, UDP_SEGMENT, 0)?;
                self.segments = 1;
                Ok(0)
            }
            // The link may come back.
            Some(ENETDOWN | ENETUNREACH | EHOSTUNREACH | ENOBUFS) => {
                self.unsent.add(waiting as u64).map(|()| waiting)
            }
            _ => Err(error).with_context(|| format!("it cannot send to {}", self.address)),
        }
    }
}
