//! Writes a trace in the Trace Event Format, which Perfetto opens.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use cuflow_core::{Handle, Placement, Span, StageCount, Trace, is_same_file};
use serde_json::{Value, json};

use crate::command::note;
use crate::command::plan::placement;

/// Every span repeats its name, which must not make the file's size unbounded.
const LONGEST_NAME: usize = 60;
const DEVICE: u8 = 1;
const HOST: u8 = 2;

/// A file that is known to be writable, and keeps what it held until it is written.
pub struct TraceFile {
    path: PathBuf,
}

impl TraceFile {
    pub fn prepare<'a>(path: &Path, mut used: impl Iterator<Item = &'a Path>) -> Result<Self> {
        let name = path.display();
        ensure!(path != Path::new("-"), "only samples go to standard output; name a file");
        ensure!(!used.any(|file| is_same_file(path, file)), "the flowgraph itself uses {name}");
        // Subgraphs and files of code are not among those, and none of them is JSON.
        let is_json = path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("json"));
        ensure!(is_json || !path.is_file(), "{name} exists, and only a .json file is replaced");
        let writable = match File::create_new(path) {
            Ok(_) => fs::remove_file(path),
            Err(_) if path.exists() => File::options().append(true).open(path).map(drop),
            Err(error) => Err(error),
        };
        writable.with_context(|| format!("cannot write {name}"))?;
        Ok(Self { path: path.into() })
    }

    /// Writes the trace of a run that has ended.
    pub fn write(self, handle: &Handle) -> Result<()> {
        let (trace, name) = (handle.take_trace().unwrap_or_default(), self.path.display());
        let written = File::create(&self.path)
            .and_then(|file| write_events(BufWriter::new(file), events(&trace, &handle.counts())));
        written.with_context(|| format!("cannot write {name}"))?;
        if trace.is_cut_short {
            let end = trace.spans.iter().map(|span| span.time.end).fold(0.0, f64::max);
            note(&format!("{name} is full, and holds only the first {end:.3} s"));
        }
        Ok(())
    }
}

fn write_events(mut file: impl Write, events: impl Iterator<Item = Value>) -> io::Result<()> {
    file.write_all(br#"{"displayTimeUnit":"ns","traceEvents":["#)?;
    for (index, event) in events.enumerate() {
        write!(file, "{}\n{event}", if index == 0 { "" } else { "," })?;
    }
    file.write_all(b"\n]}\n")?;
    file.flush()
}

/// In whole nanoseconds, so that spans which touch do not overlap by rounding.
fn microseconds(seconds: f64) -> f64 {
    (seconds * 1e9).round() / 1e3
}

/// A process each for the host and the device, and in those a thread for each stage.
fn events(trace: &Trace, counts: &[StageCount]) -> impl Iterator<Item = Value> {
    let track = |stage: usize| {
        let is_host = counts[stage].stage.placement == Placement::Host;
        // A thread with the number of a process would be taken for its main one.
        (if is_host { HOST } else { DEVICE }, stage + 10)
    };
    let processes = [(DEVICE, "Device streams"), (HOST, "Host blocks")].map(|(pid, name)| {
        json!({"ph": "M", "name": "process_name", "pid": pid, "args": {"name": name}})
    });
    let threads = counts.iter().enumerate().map(move |(stage, count)| {
        let ((pid, tid), args) = (track(stage), json!({"name": count.stage.name}));
        json!({"ph": "M", "name": "thread_name", "pid": pid, "tid": tid, "args": args})
    });
    let spans = trace.spans.iter().map(move |Span { stage, time, items }| {
        let (pid, tid) = track(*stage);
        let stage = &counts[*stage].stage;
        let start = microseconds(time.start);
        json!({
            "ph": "X",
            "name": String::from_iter(stage.name.chars().take(LONGEST_NAME)),
            "cat": placement(stage),
            "pid": pid,
            "tid": tid,
            "ts": start,
            "dur": microseconds((microseconds(time.end) - start) / 1e6),
            "args": {"items": items},
        })
    });
    let arrows = trace.arrows.iter().enumerate().flat_map(move |(id, arrow)| {
        // Each end belongs to the span that encloses its time.
        [("s", arrow.from), ("f", arrow.to)].map(|(phase, span)| {
            let Span { stage, time, .. } = &trace.spans[span];
            let ((pid, tid), ts) = (track(*stage), microseconds(time.start.midpoint(time.end)));
            let name = arrow.event;
            json!({
                "ph": phase, "name": name, "cat": name, "id": id, "bp": "e",
                "pid": pid, "tid": tid, "ts": ts,
            })
        })
    });
    processes.into_iter().chain(threads).chain(spans).chain(arrows)
}
