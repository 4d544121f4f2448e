//! From a graph to what will run: place, fuse, add copies, and size.

mod fuse;
mod node;
mod place;
mod report;
mod size;
mod slice;

use std::sync::Arc;

use cuflow_device::{Device, Memory};

use crate::block::{Conditions, FileUse, Registry};
use crate::graph::{Expansion, Graph, Route, Tuner, expand};
use crate::problem::{GraphError, Site};
use crate::run::Run;

pub(crate) use node::{Link, Node, Port, Retune, copy_stage};
pub(crate) use place::edge_name;
pub use report::{Placement, PlannedInput, PlannedOutput, PlannedStage};
pub(crate) use size::{Batches, Sizes};
pub use slice::{Slice, Slicing};

/// Choices that change how a graph runs, and never what it computes.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// Caps the items in a batch on every edge, though not below a block's minimum.
    pub batch: Option<usize>,
    /// Whether neighbouring blocks may share a kernel.
    pub fuse: bool,
    /// Whether lost items end the run, rather than being counted and logged.
    pub fail_on_loss: bool,
    /// Makes a plan that is only to be looked at. No code that a flowgraph file names is run, and
    /// what that leaves unchecked is in [`Plan::caveats`].
    pub inspecting: bool,
    /// When inspecting on the CPU, makes a block that needs a GPU a caveat rather than an error.
    pub gpu_elsewhere: bool,
    /// What to time.
    #[doc(hidden)]
    pub measure: Measure,
    /// Whether plots are to be seen while it runs.
    #[doc(hidden)]
    pub viewed: bool,
    /// Overrides how many batches a ring holds. 0 gives the smallest ring that cannot deadlock.
    #[doc(hidden)]
    pub ring_batches: Option<usize>,
    /// Overrides how many slots a ring has, which bounds how far the host runs ahead of the device.
    #[doc(hidden)]
    pub slots: Option<usize>,
    /// Has the block of this name work on copies of its windows, in and around which is this byte.
    #[doc(hidden)]
    pub quarantine: Option<(String, u8)>,
}

/// How closely a run is timed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Measure {
    /// Not at all.
    Nothing,
    /// Enough for [`Handle::usage`](crate::Handle::usage).
    Usage,
    /// That, and every batch at the start, for [`Handle::take_trace`](crate::Handle::take_trace).
    Trace,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            batch: None,
            fuse: true,
            fail_on_loss: false,
            inspecting: false,
            gpu_elsewhere: false,
            measure: Measure::Nothing,
            viewed: false,
            ring_batches: None,
            slots: None,
            quarantine: None,
        }
    }
}

/// A checked graph, laid out for one device. Making one allocates nothing on the device and
/// changes no file.
pub struct Plan {
    pub(crate) device: Device,
    pub(crate) nodes: Vec<Node>,
    pub(crate) sizes: Sizes,
    pub(crate) routes: Vec<Route>,
    pub(crate) tuner: Arc<Tuner>,
    pub(crate) quarantine: Option<(String, u8)>,
    pub(crate) fail_on_loss: bool,
    pub(crate) measure: Measure,
    caveats: Vec<String>,
    files: Vec<FileUse>,
}

fn conditions(device: &Device, options: &Options) -> Conditions {
    let Options { inspecting, gpu_elsewhere, viewed, .. } = *options;
    let arch = device.info().gpu.as_ref().map(|gpu| gpu.arch);
    Conditions { arch, inspecting, gpu_elsewhere, viewed }
}

impl Plan {
    /// Checks `graph` and lays it out.
    pub fn new(
        graph: &Graph,
        registry: &Registry,
        device: &Device,
        options: &Options,
    ) -> Result<Self, GraphError> {
        Self::lay_out(expand(graph, registry, conditions(device, options))?, device, options)
    }

    fn lay_out(
        expansion: Expansion,
        device: &Device,
        options: &Options,
    ) -> Result<Self, GraphError> {
        let Expansion { mut nodes, routes, tuner, caveats, files, .. } = expansion;
        place::place(&mut nodes, device.info().discrete);
        let mut nodes = fuse::fuse(nodes, options.fuse, device.info().gpu.is_some());
        node::name_apart(&mut nodes);
        let nodes = place::add_copies(nodes);
        let sizes = size::size(&nodes, device, options)?;
        let plan = Self {
            device: device.clone(),
            sizes,
            nodes,
            routes,
            tuner,
            quarantine: options.quarantine.clone(),
            fail_on_loss: options.fail_on_loss,
            measure: options.measure,
            caveats,
            files,
        };
        plan.check_memory()?;
        Ok(plan)
    }

    /// Makes the rings, streams and blocks, and sets them going.
    pub fn start(self) -> anyhow::Result<Run> {
        if let Some(caveat) = self.caveats.first() {
            anyhow::bail!("this plan was only an inspection: {caveat}");
        }
        Run::start(self)
    }

    /// What an [inspection](Options::inspecting) could not check, and what could not run here.
    pub fn caveats(&self) -> &[String] {
        &self.caveats
    }

    /// The files that the graph's blocks read and write.
    #[doc(hidden)]
    pub fn files(&self) -> &[FileUse] {
        &self.files
    }

    fn check_memory(&self) -> Result<(), GraphError> {
        let stages = self.stages();
        for (memory, name) in [(Memory::Device, "device"), (Memory::Host, "host")] {
            let outputs =
                stages.iter().flat_map(|stage| stage.outputs.iter().map(move |o| (stage, o)));
            let here = outputs
                .filter(|(_, out)| (out.memory == Memory::Device) == (memory == Memory::Device));
            let total: f64 = here.clone().map(|(_, output)| output.ring_bytes as f64).sum();
            let Some((stage, largest)) = here.max_by_key(|(_, output)| output.ring_bytes) else {
                continue;
            };
            // If the device cannot say, making the rings will.
            let room = self.device.room(memory).map_or(f64::INFINITY, |room| room as f64);
            if total > room {
                let gib = |bytes: f64| bytes / f64::from(1 << 30);
                let message = format!(
                    "the rings need {:.1} GiB of {name} memory, and there is {:.1} GiB; the \
                     largest, after `{}`, is {:.1} GiB",
                    gib(total),
                    gib(room),
                    stage.name,
                    gib(largest.ring_bytes as f64),
                );
                let help =
                    "use smaller items, decimations or delays around it, or a smaller --batch";
                return Err(GraphError::new(Site::Graph, message, help));
            }
        }
        Ok(())
    }
}
