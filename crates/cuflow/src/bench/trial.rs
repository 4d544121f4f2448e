//! Runs one chain of blocks as a flowgraph, times it, and checks what it gave.

use std::io::Write;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use cuflow_core::{Device, Dtype, Graph, Handle, Options, Plan, Registry, Team};
use cuflow_reference::{Step, Wave, rms};

use super::app;
use super::endpoints::{self, Probe, SourceShape};
use super::noise::Noise;

/// The most relative error that a workload may have.
const TOLERANCE: f64 = 1e-5;

#[derive(Clone)]
pub struct Chain {
    pub steps: Vec<Step>,
    pub source: SourceShape,
    pub options: Options,
    /// Whether its ends are app blocks. It must then give one complex item for each that it takes.
    pub through_app: bool,
    /// Input items that give a whole number of items everywhere, and fill every block's memory.
    /// Twice this many are checked at the start, and this many at the end.
    pub stretch: u64,
}

pub struct Timing {
    /// Input items a second.
    pub rate: f64,
    /// Processors kept busy, on average.
    pub cores: f64,
    pub round_trips: Vec<Duration>,
    pub handle: Handle,
}

/// The reference for both ends of a chain's output.
pub struct Expected {
    noise: Noise,
    ends: [Wave; 2],
}

fn process_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the call writes one `timespec`.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &raw mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

impl Chain {
    /// The steps between blocks named `source` and `sink`, which the caller adds.
    fn graph(&self, converts: bool) -> Graph {
        let mut graph = Graph::new();
        let mut names = vec!["source".to_owned()];
        if converts {
            graph.add("convert", "interleaved_short_to_complex").set("scale", 32768);
            names.push("convert".into());
        }
        for (number, step) in self.steps.iter().enumerate() {
            names.push(format!("step{number}"));
            step.add_to(&mut graph, &format!("step{number}"));
        }
        names.push("sink".into());
        graph.chain(&names.iter().map(String::as_str).collect::<Vec<_>>());
        graph
    }

    fn plan(&self, device: &Device, probe: &Arc<Probe>, kept: usize) -> Result<Plan> {
        let plan = |source| {
            let mut graph = self.graph(self.source.dtype == Dtype::ComplexInt16);
            if self.through_app {
                app::add_ends(&mut graph, source);
            } else {
                graph.add("source", "bench_source");
                graph.add("sink", "bench_sink");
            }
            let mut registry: Registry = cuflow_blocks::registry();
            registry.add(endpoints::source(probe.clone(), source));
            registry.add(endpoints::sink(probe.clone(), self.source.on_host, kept));
            Plan::new(&graph, &registry, device, &self.options)
        };
        // The noise repeats with the source's ring. Were another ring the same size, it would hold
        // the right answer from the lap before, and work that was skipped would pass the check.
        let stages = plan(self.source)?.stages();
        let largest =
            stages.iter().flat_map(|stage| &stage.outputs).map(|output| output.ring_bytes).max();
        Ok(plan(SourceShape { ring_bytes: largest.unwrap_or(0) + (2 << 20), ..self.source })?)
    }

    /// The reference for noise that repeats with the source's ring on this device.
    pub fn expected(&self, device: &Device) -> Result<Expected> {
        let ring_bytes = self.plan(device, &Arc::default(), 1)?.stages()[0].outputs[0].ring_bytes;
        Ok(self.expected_of(Noise { dtype: self.source.dtype, period: ring_bytes as u64 / 4 }))
    }

    pub fn expected_of(&self, noise: Noise) -> Expected {
        let model =
            |items| self.steps.iter().fold(noise.wave(items), |wave, step| step.apply(&wave));
        let (end, both) = (self.source.items, 2 * self.stretch);
        let [first, mut last] = std::thread::scope(|scope| {
            let first = scope.spawn(|| model(0..both));
            let last = model(end - both..end);
            [first.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), last]
        });
        // The model of the end starts from silence, which the stream did not.
        last.values.drain(..last.values.len() / 2);
        Expected { noise, ends: [first, last] }
    }

    /// Runs it once, and returns its timing and error.
    pub fn run(&self, device: &Device, expected: &Expected) -> Result<(Timing, f64)> {
        let probe = Arc::new(Probe::default());
        probe.noise.get_or_init(|| expected.noise);
        let kept = expected.ends[0].values.len();
        let run = self.plan(device, &probe, kept)?.start()?;
        let (before, handle) = (process_time(), run.handle());
        let streamed = match self.through_app {
            true => app::stream(&handle, &probe, self.source.items, kept as u64),
            false => Ok(()),
        };
        let summary = run.wait()?;
        streamed?;
        let cores = (process_time() - before).as_secs_f64() / summary.elapsed.as_secs_f64();
        let (began, untimed) = probe.began.get().context("the run was too short to time")?;
        let seconds =
            (*probe.ended.get().context("the last items never came")? - *began).as_secs_f64();
        let notes = std::mem::take(&mut *probe.notes());
        let error = expected.error([&notes.kept[0], &notes.kept[1]])?;
        let rate = (self.source.items - untimed) as f64 / seconds;
        Ok((Timing { rate, cores, round_trips: notes.round_trips, handle }, error))
    }

    /// As [`run`](Self::run), from a file of `expected`'s noise to a file of float32.
    pub fn run_on_files(
        &self,
        device: &Device,
        expected: &Expected,
        input: &Path,
    ) -> Result<(Timing, f64)> {
        let output = input.with_extension("f32");
        let mut graph = self.graph(false);
        graph.add("source", "file_source").set("path", &*input.to_string_lossy());
        graph.add("sink", "file_sink").set("path", &*output.to_string_lossy());
        let run = Plan::new(&graph, &cuflow_blocks::registry(), device, &self.options)?.start()?;
        let (before, handle) = (process_time(), run.handle());
        let seconds = run.wait()?.elapsed.as_secs_f64();
        let cores = (process_time() - before).as_secs_f64() / seconds;
        let (bytes, end) = (std::fs::read(output)?, 4 * expected.ends[0].values.len());
        let due = self.source.items / self.stretch * 4 * expected.ends[1].values.len() as u64;
        ensure!(bytes.len() as u64 == due, "the output has {} bytes, not {due}", bytes.len());
        let error = expected.error([&bytes[..end], &bytes[bytes.len() - end..]])?;
        let rate = self.source.items as f64 / seconds;
        Ok((Timing { rate, cores, round_trips: Vec::new(), handle }, error))
    }
}

impl Expected {
    /// The worse relative error of the two ends, whose bytes these end with.
    fn error(&self, kept: [&[u8]; 2]) -> Result<f64> {
        let mut worst = 0f64;
        for (expected, kept) in self.ends.iter().zip(kept) {
            let got =
                Wave::from_floats(&bytemuck::pod_collect_to_vec(kept), expected.is_real).values;
            ensure!(got.len() >= expected.values.len(), "the output is short");
            let pairs = got[got.len() - expected.values.len()..].iter().zip(&expected.values);
            let error = rms(pairs.map(|(a, b)| (a - b).norm())) / expected.rms();
            ensure!(error <= TOLERANCE, "its error against the float64 reference is {error:.1e}");
            worst = worst.max(error);
        }
        Ok(worst)
    }
}

/// Writes `items` of noise that never repeats, and returns that noise.
pub fn write_noise(path: &Path, dtype: Dtype, items: u64) -> Result<Noise> {
    let noise = Noise { dtype, period: u64::MAX };
    let (team, mut file) = (Team::new(Team::processors())?, std::fs::File::create(path)?);
    let total = items * noise.words_in_an_item();
    let mut buffer = vec![0; 1 << 24];
    for first in (0..total).step_by(buffer.len()) {
        let words = &mut buffer[..(total - first).min(1 << 24) as usize];
        team.for_each_chunk(words, 1 << 16, |offset, words| {
            noise.fill(first + offset as u64, words);
            anyhow::Ok(())
        })?;
        file.write_all(bytemuck::cast_slice(words))?;
    }
    Ok(noise)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bench::workloads::through_host;

    #[test]
    fn a_chain_through_app_blocks_is_timed_and_checked() {
        let steps = vec![Step::Scale(vec![2.0.into()])];
        let mut chain = through_host(steps, Dtype::Complex64, 1 << 10, 1 << 21);
        (chain.through_app, chain.options.batch) = (true, Some(10_000));
        let device = Device::cpu().checked(0);
        let expected = chain.expected(&device).unwrap();
        assert!(chain.run(&device, &expected).unwrap().0.rate > 0.0);
        chain.steps = vec![Step::Scale(vec![2.001.into()])];
        assert!(chain.run(&device, &expected).is_err());
    }
}
