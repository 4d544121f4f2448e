//! The most that a flowgraph may hold, in either format. A *part* is a subgraph or a hierarchical
//! block, and counts once for each use.

use crate::expr::{Error, Result};

const MAX_MEBIBYTES: usize = 16;
pub(crate) const MAX_BYTES: usize = MAX_MEBIBYTES << 20;
/// A name is copied into those of all that it holds, and into each connection.
pub(crate) const MAX_NAME_BYTES: usize = 128;
/// Of lists and tables. GRC itself writes five levels.
const MAX_NESTING: usize = 32;
const MAX_PART_DEPTH: usize = 16;
const MAX_BLOCKS: usize = 10_000;
const MAX_CONNECTIONS: usize = 100_000;

const AS_CHANNELS: &str = "use fewer; one block can carry many channels as a shaped item";

fn check(count: usize, most: usize, what: &str, unit: &str, help: &str) -> Result<()> {
    if count > most {
        return Err(Error::new(format!("{what} over the limit of {most} {unit}"), help));
    }
    Ok(())
}

/// `what` ends in its verb.
pub(crate) fn check_bytes(bytes: usize, what: &str, help: &str) -> Result<()> {
    check(bytes.div_ceil(1 << 20), MAX_MEBIBYTES, what, "MiB", help)
}

pub(crate) fn check_name_length(name: &str) -> Result<()> {
    check(name.len(), MAX_NAME_BYTES, "this name is", "bytes", "shorten it")
}

pub(crate) fn check_nesting(depth: usize) -> Result<()> {
    if depth > MAX_NESTING { Err(too_deep()) } else { Ok(()) }
}

/// Also for a parser that has met a deeper limit of its own.
pub(crate) fn too_deep() -> Error {
    let message = format!("this is nested over the limit of {MAX_NESTING} levels");
    Error::new(message, "nest lists and tables less deeply")
}

/// Refuses a part that is `depth` levels down, and brings all parts so far to `bytes`.
pub(crate) fn check_part(depth: usize, bytes: usize) -> Result<()> {
    check(depth, MAX_PART_DEPTH, "these files are nested", "levels", "merge some of them")?;
    check_bytes(bytes, "counting each use, the files that are used are", AS_CHANNELS)
}

pub(crate) fn check_blocks(count: usize) -> Result<()> {
    check(count, MAX_BLOCKS, "the flowgraph is", "blocks", AS_CHANNELS)
}

pub(crate) fn check_connections(count: usize) -> Result<()> {
    check(count, MAX_CONNECTIONS, "the flowgraph is", "connections", AS_CHANNELS)
}
