//! The network blocks.

use cuflow_core::BlockType;

pub fn types() -> Vec<BlockType> {
    Vec::new()
}
