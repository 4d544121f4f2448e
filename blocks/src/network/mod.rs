//! The network blocks: UDP and ZeroMQ.

mod skipped;
mod udp;
mod wire;
mod zeromq;

use cuflow_core::{BlockType, Param, Problem};

pub fn types() -> Vec<BlockType> {
    udp::types().into_iter().chain(zeromq::types()).collect()
}

fn with_params(block_type: BlockType, params: impl IntoIterator<Item = Param>) -> BlockType {
    params.into_iter().fold(block_type, BlockType::param)
}

fn refuse(param: &str, message: impl Into<String>, help: impl Into<String>) -> anyhow::Error {
    Problem::new(message).help(help).param(param).into()
}
