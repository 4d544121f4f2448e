//! A run, which a thread of its own awaits so that Python never has to join one.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Condvar, Mutex, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use cuflow::{Device, Handle, Plan, PlannedStage, StageCount, Summary, lock};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

use crate::RunError;
use crate::graph::refusal;
use crate::interpreter::{Raised, SIGNAL_CHECKS, abandon_threads, attach, patiently};
use crate::port::Port;
use crate::roster::Roster;
use crate::value::from_python;

const START_CHECKS: Duration = Duration::from_millis(1);
/// How long the interpreter's exit waits for one call of a block's.
const PATIENCE_AT_EXIT: Duration = Duration::from_secs(5);

/// Those that have not ended, or whose failure nobody has heard of.
static RUNS: Mutex<Vec<Arc<Shared>>> = Mutex::new(Vec::new());

/// A stage's name, its items and its tallies.
type Counts = (String, u64, Vec<(&'static str, u64)>);
/// The device, the seconds, whether it was stopped, and each stage's counts.
type Outcome<'a> = (&'a str, f64, bool, Vec<Counts>);

fn tabulate(stages: &[StageCount]) -> Vec<Counts> {
    let row = |StageCount { stage, items, tallies, .. }: &StageCount| {
        (stage.name.clone(), *items, tallies.iter().map(|it| (it.name, it.count)).collect())
    };
    stages.iter().map(row).collect()
}

struct Shared {
    /// It holds the blocks, so it goes when the run ends.
    handle: Mutex<Option<Handle>>,
    ended: Condvar,
    outcome: OnceLock<Result<Summary>>,
    heard: AtomicBool,
    dropped: AtomicBool,
    roster: Arc<Roster>,
}

impl Shared {
    fn stop(&self) {
        lock(&self.handle).iter().for_each(Handle::stop);
    }

    fn ends_within(&self, py: Python<'_>, time: Duration) -> bool {
        py.detach(|| {
            let is_running = |_: &mut _| self.outcome.get().is_none();
            drop(self.ended.wait_timeout_while(lock(&self.handle), time, is_running));
        });
        self.outcome.get().is_some()
    }

    /// Prints a failure that nobody will now ask for, and forgets a run that needs nothing more.
    fn settle(self: &Arc<Self>) {
        // Held throughout, so that the interpreter cannot end in the middle of the printing.
        let mut runs = lock(&RUNS);
        match self.outcome.get() {
            None => return,
            Some(Err(error)) if !self.heard.load(SeqCst) => {
                if !self.dropped.load(SeqCst) || self.heard.swap(true, SeqCst) {
                    return;
                }
                tracing::error!("a flowgraph failed: {error:#}");
            }
            Some(_) => {}
        }
        runs.retain(|run| !Arc::ptr_eq(run, self));
    }

    fn let_go(self: &Arc<Self>) {
        self.dropped.store(true, SeqCst);
        self.stop();
        self.settle();
    }
}

pub fn run_error(py: Python<'_>, error: &anyhow::Error) -> PyErr {
    let (text, raised) = (format!("{error:#}"), error.downcast_ref::<Raised>());
    let cause = raised.and_then(Raised::take_exception);
    let traceback = raised.filter(|_| cause.is_some()).map_or("", |raised| &raised.traceback);
    let failure = RunError::new_err(text.strip_suffix(traceback).unwrap_or(&text).to_owned());
    failure.set_cause(py, cause);
    failure
}

#[pyclass(frozen, module = "cuflow._native")]
pub struct Run {
    shared: Arc<Shared>,
    device: String,
    started: Instant,
    ports: Mutex<Vec<(String, Port)>>,
    /// Why it is on the CPU, if it could have been on a GPU.
    #[pyo3(get)]
    fallback: Option<String>,
}

impl Run {
    pub fn start(
        plan: Plan,
        device: &Device,
        fallback: Option<String>,
        roster: Arc<Roster>,
    ) -> Result<Self> {
        let stages = plan.stages();
        let (run, started) = (plan.start()?, Instant::now());
        let card = device.info().gpu.as_ref().map(|gpu| gpu.ordinal);
        let port = |PlannedStage { name, .. }: &PlannedStage| {
            Ok((name.clone(), Port::new(run.handle().app_end(name)?, card)))
        };
        let ports = stages.iter().filter(|stage| stage.is_app).map(port);
        let ports = Mutex::new(ports.collect::<Result<_>>()?);
        let shared = Arc::new(Shared {
            handle: Some(run.handle()).into(),
            ended: Condvar::new(),
            outcome: OnceLock::new(),
            heard: false.into(),
            dropped: false.into(),
            roster,
        });
        let watched = shared.clone();
        thread::Builder::new().name("cuflow".into()).spawn(move || {
            let waited = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| run.wait()));
            let outcome = waited.unwrap_or_else(|_| Err(anyhow!("the scheduler panicked")));
            let handle = lock(&watched.handle).take();
            drop(handle);
            // Python objects that were dropped outside the interpreter go only once it is entered.
            let _ = attach(|_| Ok(()));
            let waiters_kept_out = lock(&watched.handle);
            watched.outcome.get_or_init(|| outcome);
            drop(waiters_kept_out);
            watched.ended.notify_all();
            watched.settle();
        })?;
        lock(&RUNS).push(shared.clone());
        shared.settle();
        Ok(Self { shared, device: device.info().name.clone(), started, ports, fallback })
    }
}

#[pymethods]
impl Run {
    #[getter]
    fn running(&self) -> bool {
        self.shared.outcome.get().is_none()
    }

    fn stop(&self) {
        self.shared.stop();
    }

    /// Waits until the `start` method of each Python block has returned.
    fn await_start(&self, py: Python<'_>) -> PyResult<()> {
        let shared = &self.shared;
        while !shared.roster.have_all_started() && !shared.ends_within(py, START_CHECKS) {
            py.check_signals()?;
        }
        Ok(())
    }

    /// Whether it ended in time.
    fn wait(&self, py: Python<'_>, timeout: Option<f64>) -> PyResult<bool> {
        if self.shared.roster.has_this_thread() {
            return Err(PyRuntimeError::new_err("a block would wait for itself; only stop it"));
        }
        let ended = patiently(py, timeout, |time| self.shared.ends_within(py, time).then_some(()));
        Ok(ended?.is_some())
    }

    /// Each app block's name and its end, which are given once.
    fn take_ports(&self) -> Vec<(String, Port)> {
        std::mem::take(&mut lock(&self.ports))
    }

    /// As `outcome`, so far, unless it has ended.
    fn progress(&self) -> Option<Outcome<'_>> {
        let counts = lock(&self.shared.handle).as_ref()?.counts();
        Some((&self.device, self.started.elapsed().as_secs_f64(), false, tabulate(&counts)))
    }

    fn outcome(&self, py: Python<'_>) -> PyResult<Outcome<'_>> {
        let outcome = self.shared.outcome.get();
        let outcome = outcome.ok_or_else(|| PyRuntimeError::new_err("it is still running"))?;
        self.shared.heard.store(true, SeqCst);
        self.shared.settle();
        let summary = outcome.as_ref().map_err(|error| run_error(py, error))?;
        Ok((
            &self.device,
            summary.elapsed.as_secs_f64(),
            summary.stopped,
            tabulate(&summary.stages),
        ))
    }

    /// Whether it was still running to take the value.
    fn set(&self, name: &str, value: &Bound<'_, PyAny>) -> PyResult<bool> {
        let (py, value) = (value.py(), from_python(value)?);
        let handle = lock(&self.shared.handle).clone();
        let taken = py.detach(|| handle.map(|handle| handle.set(name, value)).transpose());
        Ok(taken.map_err(refusal)?.is_some())
    }

    fn block(&self, py: Python<'_>, name: &str) -> Option<Py<PyAny>> {
        self.shared.roster.instance(py, name)
    }
}

impl Drop for Run {
    /// It must not wait: the collector may drop it on the thread of one of its own blocks.
    fn drop(&mut self) {
        self.shared.let_go();
    }
}

/// Stops every run and lets it drain, before the interpreter ends.
#[pyfunction]
pub fn end_runs(py: Python<'_>) {
    let runs = lock(&RUNS).clone();
    runs.iter().for_each(Shared::let_go);
    let stuck: Vec<String> = runs.iter().filter_map(|run| drain(py, run).err()).collect();
    if !stuck.is_empty() {
        abandon_threads();
        tracing::warn!("exiting with outputs unfinished: {}", stuck.join("; "));
    }
}

fn drain(py: Python<'_>, run: &Arc<Shared>) -> Result<(), String> {
    let (mut calls, mut since) = (Vec::new(), Instant::now());
    while !run.ends_within(py, SIGNAL_CHECKS) {
        py.check_signals().map_err(|_| "interrupted")?;
        if since.elapsed() < PATIENCE_AT_EXIT && !calls.is_empty() {
            continue;
        }
        let now = run.roster.calls();
        if let Some((name, _)) = now.iter().find(|call| calls.contains(*call)) {
            return Err(format!("a method of block `{name}` has not returned"));
        }
        (calls, since) = (now, Instant::now());
    }
    run.settle();
    Ok(())
}
