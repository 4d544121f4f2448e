//! The harness: devices to run on, what a test needs, and a process of its own if it asks.

pub mod blocks;
pub mod checkout;
pub mod layers;
mod lines;
mod listing;
pub mod measure;
pub mod patience;
pub mod picture;
pub mod process;
pub mod rig;
pub mod scratch;
pub mod sketch;

use std::path::PathBuf;
use std::process::Command;
use std::sync::OnceLock;

use cuflow::Device;
use cuflow_device::cuda::CudaLibrary;
use libtest_mimic::{Arguments, Trial};

/// Set to 1, it makes the absence of a GPU a failure.
const WANT_GPU: &str = "CUFLOW_TEST_GPU";
const IN_CHILD: &str = "CUFLOW_TEST_CHILD";

/// A way to run a graph.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Target {
    Cpu,
    CheckedCpu,
    Gpu,
    CheckedGpu,
    /// With kernels of random length queued before the work on every stream.
    DelayedGpu,
}

impl Target {
    pub const ALL: [Self; 5] =
        [Self::Cpu, Self::CheckedCpu, Self::Gpu, Self::CheckedGpu, Self::DelayedGpu];
    pub const PLAIN: [Self; 2] = [Self::Cpu, Self::Gpu];

    pub fn name(self) -> &'static str {
        match self {
            Self::Cpu => "cpu",
            Self::CheckedCpu => "cpu_checked",
            Self::Gpu => "gpu",
            Self::CheckedGpu => "gpu_checked",
            Self::DelayedGpu => "gpu_delayed",
        }
    }

    pub fn is_gpu(self) -> bool {
        !matches!(self, Self::Cpu | Self::CheckedCpu)
    }

    pub fn device(self, seed: u64) -> Device {
        match self {
            Self::Cpu => Device::cpu(),
            Self::CheckedCpu => Device::cpu().checked(seed),
            Self::Gpu => gpu(),
            Self::CheckedGpu => gpu().checked(seed),
            Self::DelayedGpu => layers::delayed(&gpu(), seed),
        }
    }
}

fn try_gpu() -> &'static Result<Device, cuflow::DeviceError> {
    static GPU: OnceLock<Result<Device, cuflow::DeviceError>> = OnceLock::new();
    GPU.get_or_init(|| Device::cuda(0))
}

pub fn gpu() -> Device {
    try_gpu().clone().unwrap_or_else(|error| panic!("a GPU was asked for, but {error}"))
}

/// Something without which a test is ignored.
#[derive(Clone, Copy)]
pub enum Need {
    Gpu,
    Nvrtc,
    /// A folder that this environment variable names.
    Folder(&'static str),
    /// A program on the PATH.
    Program(&'static str),
    /// Anything else, which this looks for.
    That(fn() -> bool),
}

impl Need {
    fn is_met(self) -> bool {
        match self {
            Self::Gpu => {
                std::env::var(WANT_GPU).is_ok_and(|value| value == "1") || try_gpu().is_ok()
            }
            Self::Nvrtc => CudaLibrary::Nvrtc.find().is_ok(),
            Self::Folder(variable) => std::env::var_os(variable).is_some(),
            Self::That(holds) => holds(),
            Self::Program(name) => {
                let path = std::env::var_os("PATH").unwrap_or_default();
                std::env::split_paths(&path).any(|folder| folder.join(name).is_file())
            }
        }
    }
}

pub fn folder(variable: &str) -> PathBuf {
    std::path::absolute(std::env::var_os(variable).unwrap()).unwrap()
}

pub struct Suite {
    trials: Vec<Trial>,
}

impl Suite {
    pub fn new() -> Self {
        Self { trials: Vec::new() }
    }

    pub fn test(&mut self, name: &str, needs: &[Need], body: impl FnOnce() + Send + 'static) {
        let trial = Trial::test(name, || {
            body();
            Ok(())
        });
        self.trials.push(trial.with_ignored_flag(!needs.iter().all(|need| need.is_met())));
    }

    /// One test for each target.
    pub fn on(
        &mut self,
        targets: &[Target],
        name: &str,
        needs: &[Need],
        body: impl Fn(Target) + Clone + Send + 'static,
    ) {
        for &target in targets {
            let needs = [needs, if target.is_gpu() { &[Need::Gpu] } else { &[] }].concat();
            let body = body.clone();
            self.test(&format!("{}::{name}", target.name()), &needs, move || body(target));
        }
    }

    /// As [`on`](Self::on), in a process of its own: for a test that measures or spoils its process.
    pub fn alone(&mut self, targets: &[Target], name: &'static str, body: fn(Target)) {
        self.on(targets, name, &[], move |target| {
            if std::env::var_os(IN_CHILD).is_some() {
                return body(target);
            }
            let mut child = Command::new(std::env::current_exe().unwrap());
            child.args(["--exact", &format!("{}::{name}", target.name()), "--test-threads=1"]);
            let output = child.env(IN_CHILD, "1").output().unwrap();
            let log =
                String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
            assert!(output.status.success() && log.contains("1 passed"), "{log}");
        });
    }

    pub fn run(self) -> ! {
        libtest_mimic::run(&Arguments::from_args(), self.trials).exit()
    }
}
