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

mod bench;
mod command;
#[cfg(doctest)]
#[path = "../../../tests/compile_fail.rs"]
mod compile_fail;
mod harness;
#[cfg(test)]
#[path = "../../../tests/mutation.rs"]
mod mutation;
mod statistics;
mod ui;

pub use anyhow;
#[doc(hidden)]
pub use command::DeviceChoice;
pub use command::{run_command, run_command_with};
pub use cuflow_blocks::{design, registry as standard_blocks};
pub use cuflow_core::*;
pub use cuflow_file::{Diagnostic, Flowfile, LoadOptions};
pub use harness::Harness;
pub use num_complex::{Complex, Complex32, Complex64};
