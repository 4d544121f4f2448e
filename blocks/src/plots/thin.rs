//! Cuts a long or fast stream down on the device, so that little of it crosses to the host.

use anyhow::Result;
use cuflow_core::{Builder, CpuBody, KernelCode, Launcher, Rate, Setup, Signal, Stage, Template};

use super::condense::{self, Pieces, Schedule, Summary};
use crate::filter::push_keep;

/// What to leave of a stream of known length: at least so many samples, and so many frames.
const SAMPLES: f64 = 1e6;
const FRAMES: f64 = 2048.0;
/// And what to leave of each second of any other.
const FRAMES_A_SECOND: f64 = 30.0;
/// The runs for each doubling of a stream of which only the mean is drawn.
const MEAN_RUNS: u64 = 32;
/// A ring must hold the samples that become one frame, and a stop loses as many.
const LONGEST_RUN: usize = 1 << 19;
/// Any less is not worth a kernel.
const LEAST_STRIDE: usize = 4;

/// How many frames of `frame` items should become one. It is 1 if the stream is to pass whole.
pub fn stride(builder: &mut Builder<'_>, signal: &Signal, frame: usize) -> usize {
    let (len, frame) = (signal.item_len(), frame * signal.item_len());
    let (items, frames) = match (signal.length, signal.rate) {
        (Some(length), _) => (length as f64, FRAMES),
        (None, rate) => (rate.unwrap_or(0.0), FRAMES_A_SECOND),
    };
    let wanted = items * len as f64 / SAMPLES.max(frames * frame as f64);
    let stride = (wanted as usize).min((LONGEST_RUN / frame).max(2 * LEAST_STRIDE));
    builder.initial(if stride < LEAST_STRIDE { 1 } else { stride })
}

/// Says what was left out.
pub fn note(stride: usize) -> Option<String> {
    (stride > 1).then(|| format!("from 1 part in {stride} of the stream"))
}

/// How many runs to bring to the host each time that the current signals double in length, if they
/// may be so long that their runs should lengthen.
fn doubles_after(builder: &Builder<'_>, frame: usize, first_run: usize) -> Option<u64> {
    let runs = FRAMES.max(SAMPLES * 2.0 / (frame * builder.input(0).item_len()) as f64) as u64;
    let length = (0..builder.input_count()).filter_map(|port| builder.input(port).length).min();
    length.is_none_or(|length| length / (frame * first_run) as u64 > 2 * runs).then_some(runs)
}

/// Keeps the last of every `stride` frames of each input.
pub fn push_frames(builder: &mut Builder<'_>, frame: usize, stride: usize) -> Result<Pieces> {
    let push = |builder: &mut Builder<'_>| push_keep(builder, Some("thin"), stride);
    let pieces = push_thinning(builder, frame, stride, Summary::Last, push)?;
    Ok(pieces.unwrap_or(Pieces::even(1)))
}

/// Turns every `stride` frames of each input into three: the least finite value at each place in a
/// frame, the greatest, and the last frame. Gives nothing if the inputs pass whole.
pub fn push_envelope(
    builder: &mut Builder<'_>,
    frame: usize,
    stride: usize,
) -> Result<Option<Pieces>> {
    push_thinning(builder, frame, stride, Summary::Envelope, |builder| {
        let mut signal = builder.input(0).clone();
        let envelope = Envelope { stride, frame, floats: signal.item_size() / 4 };
        signal.shape = vec![3, frame];
        let stage = Stage::template(signal, envelope).rate(Rate::fixed(1, stride));
        builder.push(stage.label("envelope"))
    })
}

/// `push` adds a stage that fuses. For a viewer, one that also heeds the clock takes its place.
fn push_thinning(
    builder: &mut Builder<'_>,
    frame: usize,
    stride: usize,
    summary: Summary,
    push: impl Fn(&mut Builder<'_>) -> Result<()>,
) -> Result<Option<Pieces>> {
    if builder.is_viewed() && (stride > 1 || may_outrun_its_rate(builder, frame)) {
        let doubles_after = doubles_after(builder, frame, stride);
        let schedule = Schedule { first_run: stride as u64, doubles_after };
        return condense::push(builder, summary, (frame, 1), schedule).map(Some);
    }
    if stride == 1 {
        return Ok(None);
    }
    builder.branch(0..builder.input_count(), |builder, _| {
        let signal = builder.input(0);
        builder.reshape(signal.dtype, vec![frame * signal.item_len()])?;
        push(builder)
    })?;
    Ok(Some(Pieces::even(stride)))
}

/// The rate of a stream of unknown length may be only a name for a much greater speed. Even at that
/// rate it must fill frames often enough for a viewer, who is shown only whole ones until the end.
fn may_outrun_its_rate(builder: &Builder<'_>, frame: usize) -> bool {
    (0..builder.input_count()).all(|port| builder.input(port).length.is_none())
        && builder.input(0).rate.is_some_and(|rate| rate >= FRAMES_A_SECOND * frame as f64)
}

/// Condenses the current signals, whose items each stand for `stride` frames, in runs of
/// `first_run` items or more. If they are known to be short enough, they pass whole.
pub fn push_runs(
    builder: &mut Builder<'_>,
    summary: Summary,
    stride: usize,
    first_run: usize,
) -> Result<Pieces> {
    let doubles_after = doubles_after(builder, 1, first_run);
    push_schedule(builder, summary, stride, Schedule { first_run: first_run as u64, doubles_after })
}

/// As [`push_runs`], for sums that are only to be added up. Where the last run is given however
/// short it is, runs may lengthen far sooner.
pub fn push_mean(builder: &mut Builder<'_>, stride: usize, first_run: usize) -> Result<Pieces> {
    let hasten = |runs| if condense::gathered(builder, 1) > 1 { MEAN_RUNS } else { runs };
    let doubles_after = doubles_after(builder, 1, first_run).map(hasten);
    let schedule = Schedule { first_run: first_run as u64, doubles_after };
    push_schedule(builder, Summary::Sum, stride, schedule)
}

fn push_schedule(
    builder: &mut Builder<'_>,
    summary: Summary,
    stride: usize,
    schedule: Schedule,
) -> Result<Pieces> {
    match schedule {
        Schedule { first_run: 1, doubles_after: None } => Ok(Pieces::even(stride)),
        _ => condense::push(builder, summary, (1, stride), schedule),
    }
}

#[derive(Clone, Copy)]
struct Envelope {
    stride: usize,
    /// Elements and floats in a frame.
    frame: usize,
    floats: usize,
}

impl Template for Envelope {
    fn cuda(&self, setup: &Setup<'_>, hooks: KernelCode) -> Result<Launcher> {
        let Self { stride, frame, .. } = *self;
        let code = hooks.define("N", stride).define("LEN", frame);
        let kernel = setup.compile("envelope", &code.include(kernel_file!("envelope.cu")))?;
        Ok(Box::new(move |launch| {
            let shape = kernel.shape_for(launch.outputs * frame);
            // SAFETY: that is its parameter, and it keeps to the batch.
            Ok(unsafe { launch.stream.launch(&kernel, shape, &[launch.hooks]) }?)
        }))
    }

    fn cpu(&self) -> CpuBody {
        let Self { stride, floats, .. } = *self;
        Box::new(move |input, output| {
            let runs = bytemuck::cast_slice::<_, f32>(input).chunks_exact(stride * floats);
            for (run, out) in runs.zip(bytemuck::cast_slice_mut(output).chunks_mut(3 * floats)) {
                let (least, rest) = out.split_at_mut(floats);
                let (greatest, last) = rest.split_at_mut(floats);
                least.fill(f32::INFINITY);
                greatest.fill(f32::NEG_INFINITY);
                for frame in run.chunks_exact(floats) {
                    for ((low, high), &x) in least.iter_mut().zip(&mut *greatest).zip(frame) {
                        *low = if x.is_finite() && x < *low { x } else { *low };
                        *high = if x.is_finite() && x > *high { x } else { *high };
                    }
                }
                last.copy_from_slice(&run[run.len() - floats..]);
            }
        })
    }
}
