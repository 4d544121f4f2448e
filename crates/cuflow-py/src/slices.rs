//! What `cuflow.ray` needs of the planner: one share of a run, and the files that a run writes.

use std::path::PathBuf;

use cuflow::{Device, FileUse, Graph, GraphError, Options, Plan, Registry, Slice, Slicing};

/// The block, the file, the block's `path`, and whether it appends.
pub type WrittenFile = (String, PathBuf, Option<PathBuf>, bool);

/// How much of a graph is to run.
pub enum Share {
    Whole,
    /// All but the sinks, for one slice, into a folder.
    Slice(Slice, PathBuf),
    /// The sinks, from the folders of all the slices.
    Join(Vec<PathBuf>),
}

impl Share {
    pub fn plan(
        &self,
        graph: &Graph,
        registry: &Registry,
        device: &Device,
        options: &Options,
    ) -> Result<Plan, GraphError> {
        let slicing = || Slicing::new(graph, registry, device, options);
        match self {
            Self::Whole => Plan::new(graph, registry, device, options),
            Self::Slice(slice, folder) => slicing()?.plan_slice(*slice, folder),
            Self::Join(folders) => slicing()?.plan_join(folders),
        }
    }
}

pub fn written_files(plan: &Plan) -> Vec<WrittenFile> {
    let describe = |FileUse { block, path, named, appends, .. }: &FileUse| {
        (block.clone(), path.clone(), named.clone(), *appends)
    };
    plan.files().iter().filter(|file| file.writes).map(describe).collect()
}
