//! What a block can find out, and admit, before any of it runs.

use std::path::{Path, PathBuf};

use anyhow::Result;
use cuflow_device::cuda::{CudaLibrary, OLDEST_ARCH, cubin};

use super::{Builder, KernelCode, Pointwise};
use crate::problem::Problem;

/// What a graph is being planned for.
#[derive(Clone, Copy)]
pub(crate) struct Conditions {
    /// The card's compute capability, if there is one.
    pub arch: Option<u32>,
    pub inspecting: bool,
    pub gpu_elsewhere: bool,
    pub viewed: bool,
}

/// A file that a block reads or writes.
#[doc(hidden)]
pub struct FileUse {
    pub block: String,
    pub path: PathBuf,
    pub writes: bool,
    /// The parameter that names an output.
    pub param: Option<&'static str>,
    /// That parameter's value, which may stand for several files.
    pub named: Option<PathBuf>,
    pub appends: bool,
}

impl Builder<'_> {
    /// Declares a file that the block reads, so that no sink may overwrite it.
    pub fn reads_file(&mut self, path: &Path) {
        self.uses_file(path, None, false);
    }

    /// Declares a file that the block writes, so that no other block may use it. `param` is the
    /// parameter that chose it.
    pub fn writes_file(&mut self, param: &'static str, path: &Path) {
        self.uses_file(path, Some(param), false);
    }

    /// As [`writes_file`](Self::writes_file), for a file that a second run would add to.
    pub fn appends_to_file(&mut self, param: &'static str, path: &Path) {
        self.uses_file(path, Some(param), true);
    }

    fn uses_file(&mut self, path: &Path, param: Option<&'static str>, appends: bool) {
        let (block, path, writes) = (self.block.into(), path.into(), param.is_some());
        let named = param.and_then(|param| self.get(param).ok());
        self.effects.files.push(FileUse { block, path, writes, param, named, appends });
    }

    /// Whether the plan is only to be looked at, in which case the block must run no code that a
    /// flowgraph file names.
    pub fn inspecting(&self) -> bool {
        self.conditions.inspecting
    }

    /// Whether a viewer may look at the run's [displays](crate::Setup::show).
    #[doc(hidden)]
    pub fn is_viewed(&self) -> bool {
        self.conditions.viewed
    }

    /// Ends a build that cannot go on while [`inspecting`](Self::inspecting). The plan reports this
    /// block and all after it as unchecked, because of `why`.
    pub fn leave_unchecked(&mut self, why: &str) {
        self.effects.caveats.push(format!("the ports of `{}` are unchecked: {why}", self.block));
        self.effects.unchecked = true;
    }

    /// Says that the block has no CPU body. It is an error unless the block runs on a GPU.
    pub fn needs_gpu(&mut self) -> Result<()> {
        let Conditions { arch, inspecting, gpu_elsewhere, .. } = self.conditions;
        let problem = |cause: &str| Problem::new(format!("it has only CUDA code, and {cause}"));
        if self.on_cpu {
            let problem = problem("is asked to run on the CPU").param("device");
            return Err(problem.help("remove its `device`").into());
        }
        if arch.is_none() && !(inspecting && gpu_elsewhere) {
            let help = "run it on a GPU, with --device cuda; `cuflow doctor` says what that needs";
            return Err(problem("this run is on the CPU").help(help).into());
        }
        if arch.is_none() {
            self.add_caveat(format!("`{}` has only CUDA code, so it cannot run here", self.block));
        }
        Ok(())
    }

    /// Compiles a kernel now, wherever NVRTC is installed, so that its errors show in a plan. They
    /// come as [`DeviceError::Compile`](crate::DeviceError::Compile).
    pub fn check_compiles(&mut self, entry: &str, code: &KernelCode) -> Result<()> {
        if self.is_update() {
            return Ok(());
        }
        if CudaLibrary::Nvrtc.find().is_err() {
            self.add_caveat(format!(
                "the code of `{}` is unchecked: there is no NVRTC",
                self.block
            ));
            return Ok(());
        }
        cubin(&code.source(entry), self.conditions.arch.unwrap_or(OLDEST_ARCH))?;
        Ok(())
    }

    /// As [`check_compiles`](Self::check_compiles), for the expressions of `op`.
    pub fn check_pointwise(&mut self, op: &Pointwise) -> Result<()> {
        let code = op.add_files(KernelCode::default()).line(op.functions(0));
        self.check_compiles("pointwise", &code.line("extern \"C\" __global__ void pointwise() {}"))
    }

    /// Has an inspection report something that would keep the block from running.
    pub fn add_caveat(&mut self, caveat: String) {
        if self.inspecting() && !self.effects.caveats.contains(&caveat) {
            self.effects.caveats.push(caveat);
        }
    }
}
