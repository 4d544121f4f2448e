//! Blocks whose CUDA C++ is in a flowgraph file or beside it, and is compiled when the graph is.

mod constants;
mod diagnose;
mod kernel;
mod names;
mod pointwise;
mod ports;
mod source;

use anyhow::Result;
use cuflow_core::{BlockType, Builder, KernelFile, Kind, Param, Value};

const HEADER: KernelFile = kernel_file!("custom.cuh");

pub fn types() -> Vec<BlockType> {
    [pointwise::block_type(), kernel::block_type()].map(with_common_params).into()
}

fn with_common_params(block_type: BlockType) -> BlockType {
    let empty = || Value::Map(Vec::new());
    let params = "Named numbers and lists for the code. They are float32, or complex64 if complex.";
    let types = "The type of any of `params` that needs another, as in { n = \"int32\" }.";
    let file = "A file of CUDA C++, relative to the flowgraph file.";
    let rate = "The rate of a block with no inputs.";
    block_type
        .param(Param::new("params", Kind::Table(&Kind::Numbers), params).default(empty()).live())
        .param(Param::new("param_types", Kind::Table(&Kind::Text), types).default(empty()))
        .param(Param::new("file", Kind::Text, file).optional())
        .param(Param::new("code", Kind::Text, "CUDA C++, which follows any `file`.").optional())
        .param(Param::new("rate", Kind::Positive, rate).unit("items/s").optional())
}

/// The entries of a parameter that is a table.
fn entries(builder: &Builder<'_>, param: &str) -> Result<Vec<(String, Value)>> {
    match builder.get(param)? {
        Value::Map(entries) => Ok(entries),
        other => anyhow::bail!("`{param}` is {other}, not a table"),
    }
}
