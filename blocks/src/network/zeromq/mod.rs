//! ZeroMQ sources and sinks, of streams and of messages, as gr-zeromq has them on the wire.

#[cfg(test)]
mod fuzz;
mod inlet;
mod messages;
mod outlet;
mod sink;
mod socket;
mod source;
mod tag_header;

use anyhow::{Context, Result};
use cuflow_core::{BlockType, Builder, Kind, Param};

use socket::{Setting, Socket};

use crate::refusal::refuse;

const TRANSPORTS: [&str; 2] = ["tcp://", "ipc://"];
/// Seconds of silence after which TCP probes a peer, so that one whose machine vanished is noticed.
const KEEPALIVE_SECONDS: i32 = 5;

pub fn types() -> [BlockType; 4] {
    [source::block_type(), sink::block_type(), messages::source(), messages::sink()]
}

fn tags_param() -> Param {
    let doc = "Whether each message starts with its tags. Both ends must agree.";
    Param::new("pass_tags", Kind::Bool, doc).default(false)
}

/// Where a socket goes, and how much it holds.
struct Endpoint {
    address: String,
    binds: bool,
    queue: i32,
    key: String,
}

impl Endpoint {
    /// The first of `sockets` is the default, and the one that takes a key.
    fn params(sockets: &'static [&'static str], binds: bool, key: &'static str) -> [Param; 5] {
        let address = "Such as \"tcp://host:5555\" or \"ipc://path\". To listen to other machines, \
                       bind to \"tcp://*:5555\".";
        let queue = "The most that ZeroMQ holds for each peer: its high-water mark.";
        [
            Param::new("address", Kind::Text, address).default("tcp://127.0.0.1:5555"),
            Param::new("socket", Kind::Choice(sockets), "The kind of socket.").default(sockets[0]),
            Param::new("bind", Kind::Bool, "Whether it listens, or connects.").default(binds),
            Param::new("key", Kind::Text, key).default(""),
            Param::new("queue", Kind::Int(1, 1 << 20), queue).unit("messages").default(256),
        ]
    }

    fn of(builder: &Builder<'_>, takes_key: bool) -> Result<Self> {
        let (address, key): (String, String) = (builder.get("address")?, builder.get("key")?);
        if !TRANSPORTS.iter().any(|start| address.starts_with(start)) || address.contains('\0') {
            let help = "write it as \"tcp://127.0.0.1:5555\" or \"ipc://path\"";
            return Err(refuse("address", format!("{address:?} is not a ZeroMQ address"), help));
        }
        if !takes_key && !key.is_empty() {
            return Err(refuse("key", "only `pub` and `sub` sockets have keys", "remove `key`"));
        }
        let queue = builder.get::<usize>("queue")? as i32;
        Ok(Self { address, binds: builder.get("bind")?, queue, key })
    }

    /// ZeroMQ connects in the background, and again whenever the peer has gone.
    fn attach(&self, socket: &Socket) -> Result<()> {
        let Self { address, queue, .. } = self;
        socket.set(Setting::SendQueue, *queue)?;
        socket.set(Setting::ReceiveQueue, *queue)?;
        socket.set(Setting::Ipv6, address.contains('[').into())?;
        socket.set(Setting::Keepalive, 1)?;
        socket.set(Setting::KeepaliveIdle, KEEPALIVE_SECONDS)?;
        socket.set(Setting::KeepaliveInterval, KEEPALIVE_SECONDS)?;
        match self.binds {
            true => socket.bind(address).with_context(|| {
                format!("it cannot listen on {address}; use a free port on an IP of this machine")
            }),
            false => socket.connect(address).with_context(|| {
                format!("it cannot connect to {address}; name a host and a port, or set `bind`")
            }),
        }
    }
}
