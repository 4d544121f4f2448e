//! Where the time goes. Each stage has a stopwatch, which a thread of the run's own reads.

mod gauge;
mod meter;
mod overlap;
mod stopwatch;
mod trace;
mod usage;

use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::Result;
use crossbeam_channel::{RecvTimeoutError, Sender, bounded};
use cuflow_device::Device;

use super::task::Task;
use crate::plan::PlannedStage;
use crate::sync::lock_plain;
use meter::Meter;

pub use stopwatch::Stopwatch;
pub use trace::{Arrow, Span, Trace};
pub use usage::{EdgeUsage, StageUsage, Usage};

/// How often the stopwatches are read.
const PERIOD: Duration = Duration::from_millis(50);

/// What has been measured so far.
#[derive(Default)]
pub struct Readings {
    pub usage: Mutex<Option<Usage>>,
    /// Set as the run ends.
    pub trace: Mutex<Option<Trace>>,
}

/// The thread that measures. Dropping it takes the last reading, so the device must be done.
pub struct Measuring {
    end: Sender<()>,
    thread: Option<JoinHandle<()>>,
}

impl Measuring {
    pub fn start(
        device: &Device,
        tasks: &mut [Task],
        stages: &[PlannedStage],
        traces: bool,
        readings: Arc<Readings>,
    ) -> Result<Self> {
        let mut meter = Meter::new(device, tasks, stages, traces)?;
        *lock_plain(&readings.usage) = Some(meter.usage().clone());
        let (end, ended) = bounded(1);
        let thread = thread::Builder::new().name("meter".into()).spawn(move || {
            let mut is_last = false;
            while !is_last {
                is_last = ended.recv_timeout(PERIOD) != Err(RecvTimeoutError::Timeout);
                // Samples matter more than their statistics. If the device is lost, the run says so.
                if let Err(error) = meter.read(is_last) {
                    tracing::warn!("the statistics end here: {error}");
                    break;
                }
                *lock_plain(&readings.usage) = Some(meter.usage().clone());
            }
            *lock_plain(&readings.trace) = meter.into_trace();
        })?;
        Ok(Self { end, thread: Some(thread) })
    }
}

impl Drop for Measuring {
    fn drop(&mut self) {
        let _ = self.end.try_send(());
        let _ = self.thread.take().map(JoinHandle::join);
    }
}
