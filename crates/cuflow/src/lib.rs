//! A zero-copy GPU dataflow framework for software-defined radio.
//!
//! Build a [`Graph`], or load one with [`Flowfile`]; lay it out for a [`Device`] with [`Plan`];
//! then start it, and wait for the [`Run`].
//!
//! ```
//! use cuflow::{Device, Graph, Options, Plan};
//!
//! let mut graph = Graph::new();
//! graph.add("tone", "sig_source").set("rate", 48e3).set("frequency", 1e3);
//! graph.add("second", "head").set("items", 48_000);
//! graph.add("out", "null_sink");
//! graph.chain(&["tone", "second", "out"]);
//!
//! let device = Device::cuda(0).unwrap_or_else(|_| Device::cpu());
//! let plan = Plan::new(&graph, &cuflow::standard_blocks(), &device, &Options::default())?;
//! let summary = plan.start()?.wait()?;
//! assert_eq!(summary.stages.last().unwrap().items, 48_000);
//! # anyhow::Ok(())
//! ```
//!
//! | To | Start at |
//! | --- | --- |
//! | stop, change or watch a run | [`Handle`] |
//! | feed and drain it from a program | [`AppSource`], [`AppSink`] |
//! | write a block | [`BlockType`], then [`Pointwise`] or [`Stage`] |
//! | test one | [`Harness`] |
//! | make a command with your own blocks | [`standard_blocks`], [`run_command`] |
//! | design a filter | [`design`] |

mod bench;
mod command;
#[cfg(doctest)]
#[path = "../../../tests/compile_fail.rs"]
mod compile_fail;
mod harness;
mod logging;
#[cfg(test)]
#[path = "../../../tests/mutation.rs"]
mod mutation;
mod statistics;
mod ui;

pub use anyhow;
pub use command::run_command;
pub use cuflow_blocks::{design, registry as standard_blocks};
pub use cuflow_core::{
    AppError, AppSink, AppSource, Batch, Block, BlockSpec, BlockType, Builder, CpuBody, Device,
    DeviceBuffer, DeviceError, DeviceInfo, DeviceSlice, Done, Dtype, Element, FftPlan, FromValue,
    GpuInfo, Graph, GraphError, Handle, Inputs, Inquiry, Interface, Kernel, KernelArg, KernelCode,
    KernelFile, Kind, Launch, LaunchShape, Launcher, Live, Memory, Options, Outbox, Outputs, Param,
    ParamContext, Pdu, Placement, Plan, PlannedInput, PlannedOutput, PlannedStage, Pointwise,
    Problem, Rate, Readback, Registry, Run, Scalar, Setup, Signal, SinkLease, Site, SourceLease,
    Stage, StageCount, Stream, Summary, Tag, Tally, TallyCount, Template, Tile, Value, Work,
    each_batch, each_message,
};
pub use cuflow_file::{Diagnostic, Flowfile, LoadOptions};
pub use harness::Harness;
pub use num_complex::{Complex, Complex32, Complex64};
// The rest serves only cuflow's own crates.
#[doc(hidden)]
pub use {
    command::{DeviceChoice, run_command_with},
    cuflow_core::*,
    logging::log_to_stderr,
};
