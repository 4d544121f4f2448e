//! The network blocks: UDP and ZeroMQ.

mod skipped;
mod udp;
mod wire;
mod zeromq;

use cuflow_core::BlockType;

pub fn types() -> Vec<BlockType> {
    udp::types().into_iter().chain(zeromq::types()).collect()
}
