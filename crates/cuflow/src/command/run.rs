//! `cuflow run`.

use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use crossbeam_channel::{Sender, bounded, never, select};
use cuflow_core::{Device, Handle, Plan, Registry, StageCount, Summary};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
use signal_hook::iterator::Signals;
use signal_hook::low_level;

use super::flowgraph::FlowgraphArgs;
use super::progress::Progress;
use super::{Usage, note};
use crate::statistics::{self, TraceFile};
use crate::ui::View;

/// How long a signal waits for a run that is just starting, before it ends the process instead.
const STARTING: Duration = Duration::from_millis(250);
/// `timeout` signals the process and then its group, which is one request and not two.
const ECHO: Duration = Duration::from_millis(100);

pub fn run(arguments: &FlowgraphArgs, registry: &Registry) -> Result<()> {
    let (plan, device, file) = arguments.plan(registry, false)?;
    tracing::debug!("plan:\n{}", super::plan::describe(&plan, &device));
    if let Some(stage) = plan.stages().iter().find(|stage| stage.is_app) {
        let name = &stage.name;
        return Err(Usage(format!(
            "block `{name}` would wait for a program; run the flowgraph from Rust, Python or C, \
             or put a recording in its place with --replace {name}=FILE"
        ))
        .into());
    }
    let trace_file = arguments.trace.as_deref().map(|path| trace_file(path, arguments, &plan));
    let trace_file = trace_file.transpose()?;
    let view = arguments.ui.map(|at| View::bind(at, file, graph(arguments, &plan, &device)));
    let view = view.transpose()?;
    let started = stop_on_signal()?;
    let run = plan.start()?;
    tracing::debug!("started");
    let handle = run.handle();
    let _ = started.send(handle.clone());
    let server = view.map(|view| view.serve(handle.clone())).transpose()?;

    let (running, ended) = bounded::<()>(0);
    let summary = thread::scope(|scope| {
        scope.spawn(|| {
            let deadline = arguments.duration.map_or(never(), crossbeam_channel::after);
            let progress = Progress::new();
            loop {
                select! {
                    recv(ended) -> _ => break,
                    recv(deadline) -> _ => handle.stop(),
                    recv(progress.ticks) -> _ => progress.show(&handle.counts()),
                }
            }
        });
        let _running = running;
        run.wait()
    });
    drop(server);
    // The trace of a run that failed may show why.
    let traced = trace_file.map_or(Ok(()), |file| file.write(&handle));
    let summary = summary?;
    for StageCount { stage, items, batches, .. } in &summary.stages {
        tracing::debug!("`{}`: {items} items in {batches} batches", stage.name);
    }
    note(&summarise(&summary, &device.info().name));
    if let Some(usage) = handle.usage().filter(|_| arguments.stats) {
        note(&format!("\n{}", statistics::tabulate(&summary.stages, &usage)));
    }
    traced
}

fn graph(arguments: &FlowgraphArgs, plan: &Plan, device: &Device) -> serde_json::Value {
    let mut graph = super::plan::to_json(plan, device);
    graph["title"] = arguments.file.file_name().unwrap_or_default().to_string_lossy().into();
    graph
}

fn trace_file(path: &Path, arguments: &FlowgraphArgs, plan: &Plan) -> Result<TraceFile> {
    let used = plan.files().iter().map(|file| &*file.path).chain([&*arguments.file]);
    TraceFile::prepare(path, used).map_err(|error| Usage(format!("--trace: {error:#}")).into())
}

/// The first SIGINT, SIGTERM or SIGHUP drains the run whose handle is sent here. A second SIGINT
/// or SIGTERM quits at once.
fn stop_on_signal() -> Result<Sender<Handle>> {
    // SIGXFSZ is caught so that a write past `ulimit -f` fails as one to a full disk does.
    let hangup = (!is_ignored(SIGHUP)).then_some(SIGHUP);
    let mut signals = Signals::new([SIGINT, SIGTERM, SIGXFSZ].into_iter().chain(hangup))?;
    let (started, handle) = bounded::<Handle>(1);
    thread::Builder::new().name("signals".into()).spawn(move || {
        let mut requests = signals.forever().filter(|signal| *signal != SIGXFSZ);
        let Some(first) = requests.next() else { return };
        let Ok(handle) = handle.recv_timeout(STARTING) else { low_level::exit(128 + first) };
        handle.stop();
        let stopped = Instant::now();
        note("\nstopping once the samples in flight are written; Ctrl-C again quits now");
        if let Some(second) = requests.find(|next| *next != SIGHUP && stopped.elapsed() > ECHO) {
            low_level::exit(128 + second);
        }
    })?;
    Ok(started)
}

/// As `nohup` leaves SIGHUP.
fn is_ignored(signal: libc::c_int) -> bool {
    // SAFETY: zeros are a valid `sigaction`, and with no new action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}

fn summarise(summary: &Summary, device: &str) -> String {
    let seconds = summary.elapsed.as_secs_f64();
    let verb = if summary.stopped { "stopped after" } else { "done in" };
    let mut text = format!("{verb} {seconds:.3} s on {device}");
    for StageCount { stage, items, .. } in &summary.stages {
        let Some(input) = stage.inputs.first().filter(|_| stage.outputs.is_empty()) else {
            continue;
        };
        text += &format!("\n  {}: {items} items of {}", stage.name, input.signal);
        if let Some(length) = input.signal.rate.map(|rate| *items as f64 / rate) {
            text += &format!(", {length:.3} s of signal, {:.1}x real time", length / seconds);
        }
    }
    for StageCount { stage, tallies, .. } in &summary.stages {
        for tally in tallies.iter().filter(|tally| tally.count > 0) {
            text += &format!("\n  {}: {}: {}", stage.name, tally.name, tally.count);
        }
    }
    text
}
