//! From the arguments that `run` and `plan` share, to a plan.

use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use anyhow::{Context, Result};
use cuflow_core::{Device, DeviceError, Measure, Options, Plan, Registry};
use cuflow_file::{Flowfile, LoadOptions};

use super::{Usage, note};
use crate::ui::Address;

#[derive(clap::Args)]
pub struct FlowgraphArgs {
    /// The flowgraph file: TOML, or GNU Radio Companion's .grc
    pub file: PathBuf,
    /// Set one of its variables; numbers may end in k, M or G
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    set: Vec<(String, String)>,
    /// Put a recording in place of a source or a sink
    #[arg(long, value_name = "BLOCK=FILE", value_parser = replacement)]
    replace: Vec<(String, PathBuf)>,
    /// Run the Python blocks that are embedded in a .grc file
    #[arg(long)]
    allow_python: bool,
    /// Where to run: auto, cpu, cuda or cuda:N [default: the file's, or auto]
    #[arg(long)]
    device: Option<DeviceChoice>,
    /// Cap the items in a batch on every edge
    #[arg(long, value_name = "ITEMS", value_parser = count)]
    batch: Option<usize>,
    /// Give each block its own stream and kernel
    #[arg(long)]
    no_fuse: bool,
    /// Fail on any access that the protocol leaves unordered, and name a kernel that faults
    #[arg(long)]
    check: bool,
    /// Fail if any item is lost, rather than count it
    #[arg(long)]
    fail_on_loss: bool,
    /// Stop after this much wall time
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub duration: Option<Duration>,
    /// Serve live plots, controls and statistics to a browser [default: 127.0.0.1:8642]
    #[arg(long, value_name = "ADDRESS:PORT", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "127.0.0.1")]
    pub ui: Option<Address>,
    /// Print where the time went, at the end
    #[arg(long)]
    pub stats: bool,
    /// Write a timeline of the first batches, which ui.perfetto.dev opens
    #[arg(long, value_name = "OUT.json")]
    pub trace: Option<PathBuf>,
}

impl FlowgraphArgs {
    pub fn plan(&self, registry: &Registry, inspecting: bool) -> Result<(Plan, Device, Flowfile)> {
        let mut loading = LoadOptions::default();
        (loading.overrides, loading.replacements) = (self.set.clone(), self.replace.clone());
        (loading.inspecting, loading.allow_python) = (inspecting, self.allow_python);
        let file = Flowfile::load_with(&self.file, &loading)?;
        let choice = match self.device {
            Some(choice) => choice,
            None => file.device().unwrap_or("auto").parse().map_err(Usage)?,
        };
        let (mut device, fallback) = choice.open()?;
        if self.check {
            device = device.checked(0);
        }
        let mut options = Options::default();
        (options.batch, options.fuse) = (self.batch, !self.no_fuse);
        options.fail_on_loss = self.fail_on_loss;
        options.viewed = self.ui.is_some();
        options.measure = match (&self.trace, self.stats || options.viewed) {
            (Some(_), _) => Measure::Trace,
            (None, true) => Measure::Usage,
            (None, false) => Measure::Nothing,
        };
        (options.inspecting, options.gpu_elsewhere) = (inspecting, fallback.is_some());
        let plan = Plan::new(file.graph(), registry, &device, &options)
            .map_err(|error| file.explain(&error))?;
        fallback.iter().for_each(|line| note(line));
        Ok((plan, device, file))
    }
}

/// What `--device` takes.
#[derive(Clone, Copy)]
pub enum DeviceChoice {
    /// GPU 0 if it can be used, or else the CPU.
    Auto,
    /// The host's processors.
    Cpu,
    /// The GPU of this ordinal.
    Cuda(u32),
}

impl DeviceChoice {
    /// The device, and if `auto` could not have a GPU, a line that says why.
    pub fn open(self) -> Result<(Device, Option<String>)> {
        match self {
            Self::Cpu => Ok((Device::cpu(), None)),
            Self::Cuda(ordinal) => Ok((Device::cuda(ordinal).context("cannot use the GPU")?, None)),
            Self::Auto => Ok(Device::cuda(0).map(|gpu| (gpu, None)).unwrap_or_else(|error| {
                let cause = match error {
                    DeviceError::Missing { what, .. } => what,
                    other => other.to_string(),
                };
                (Device::cpu(), Some(format!("using the CPU: {cause}; see `cuflow doctor`")))
            })),
        }
    }
}

impl FromStr for DeviceChoice {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match &*text.to_lowercase() {
            "auto" => Ok(Self::Auto),
            "cpu" => Ok(Self::Cpu),
            "cuda" => Ok(Self::Cuda(0)),
            other => {
                let ordinal = other.strip_prefix("cuda:").and_then(|ordinal| ordinal.parse().ok());
                ordinal.map(Self::Cuda).ok_or("choose auto, cpu, cuda or cuda:N".into())
            }
        }
    }
}

fn assignment(text: &str) -> Result<(String, String), String> {
    let (name, value) = text.split_once('=').ok_or("write it as NAME=VALUE")?;
    Ok((name.trim().into(), value.into()))
}

fn replacement(text: &str) -> Result<(String, PathBuf), String> {
    let (block, file) = assignment(text).map_err(|_| "write it as BLOCK=FILE")?;
    Ok((block, file.into()))
}

fn count(text: &str) -> Result<usize, String> {
    let suffixes = [("k", 1e3), ("M", 1e6), ("G", 1e9)];
    let suffixed =
        suffixes.into_iter().find_map(|(suffix, scale)| Some((text.strip_suffix(suffix)?, scale)));
    let (digits, scale) = suffixed.unwrap_or((text, 1.0));
    let value = digits.parse::<f64>().map_or(0.0, |value| value * scale);
    let is_whole = value >= 1.0 && (value - value.round()).abs() < 1e-6;
    is_whole.then_some(value.round() as usize).ok_or("give a whole number from 1 up".into())
}

fn seconds(text: &str) -> Result<Duration, String> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.ok_or("give a number of seconds, such as 2.5".into())
}
