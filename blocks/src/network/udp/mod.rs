//! The `udp_source` and `udp_sink` blocks.

mod assembler;
mod backlog;
#[cfg(test)]
mod fuzz;
mod header;
mod receiver;
mod sender;
mod sequencer;
mod sink;
mod sockopt;
mod source;
mod vita49;

use std::net::{SocketAddr, ToSocketAddrs};

use anyhow::{Context, Result};
use cuflow_core::{BlockType, Builder, Kind, Param};

/// The most bytes in a datagram over IPv4.
const LARGEST_PACKET: usize = 65_507;

pub fn types() -> [BlockType; 2] {
    [source::block_type(), sink::block_type()]
}

fn packet_size_param(doc: &'static str) -> Param {
    Param::new("packet_size", Kind::Int(1, LARGEST_PACKET as i64), doc).unit("bytes").optional()
}

/// A host and a port. The name is looked up only when the run starts.
struct Endpoint {
    host: String,
    port: u16,
}

impl Endpoint {
    fn params(address: &'static str) -> [Param; 2] {
        [
            Param::new("port", Kind::Int(1, u16::MAX.into()), "The UDP port."),
            Param::new("address", Kind::Text, address).default("127.0.0.1"),
        ]
    }

    fn of(builder: &Builder<'_>) -> Result<Self> {
        Ok(Self { host: builder.get("address")?, port: builder.get::<u64>("port")? as u16 })
    }

    /// Prefers IPv4, on which a peer that is named `localhost` most likely is.
    fn resolve(&self) -> Result<SocketAddr> {
        let Self { host, port } = self;
        let advice = || format!("`{host}` is no known host; give a name or an IP, with no port");
        let found = (host.trim_matches(['[', ']']), *port).to_socket_addrs();
        found.with_context(advice)?.min_by_key(SocketAddr::is_ipv6).with_context(advice)
    }
}
