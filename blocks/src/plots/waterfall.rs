//! `waterfall_sink`, which draws a stream's spectrum against time.

use std::sync::Arc;

use anyhow::Result;
use cuflow_core::{BlockType, Builder, Dtype, Viewport, Work};

use super::axis::{Axis, Limits};
use super::figure::{Chart, Content, WIDTH};
use super::gather::History;
use super::inputs::Inputs;
use super::live::{Exposure, Kind, Screen, Shot, View};
use super::sheet::Sheet;
use super::spectrum::{MIN_RANGE_DB, POWER, Spectra, decibels, level_params, params};
use super::{limits, sink};

const LINES: usize = 720;
const LIVE_ROWS: usize = 512;
/// So many of those set the colours.
const SAMPLED_ROWS: usize = 16;
/// More bins than this are reduced to fit.
const MAX_COLUMNS: usize = 2048;
/// An automatic range is no wider, lest rounding errors take most of the colours.
const MAX_RANGE_DB: f64 = 120.0;

pub fn waterfall_sink() -> BlockType {
    let doc = "Draws the spectrum against time, as a PNG. Takes complex64 or float32, for any \
               length of time.";
    let build = |builder: &mut Builder<'_>, sheet: &Sheet| {
        builder.expect(0, &[Dtype::Complex64, Dtype::Float32])?;
        let inputs = Inputs::plain(builder)?.with_stated_rate(builder)?;
        let (spectra, limits) =
            (Spectra::new(builder, &inputs)?, limits(builder, "min_db", "max_db")?);
        spectra.push(builder)?;
        plot(builder, sheet, &spectra, limits, LINES)
    };
    let levels = level_params(
        "The level of the darkest colour. By default it is just under the noise.",
        "The level of the brightest colour. By default it is the strongest there is.",
    );
    sink("waterfall_sink", doc, build, params().into_iter().chain(levels))
}

/// Ends the current signal, which is spectra, in a waterfall of so many lines.
pub fn plot(
    builder: &mut Builder<'_>,
    sheet: &Sheet,
    spectra: &Spectra,
    limits: Limits,
    lines: usize,
) -> Result<()> {
    let (spectra, size, bins) = (spectra.clone(), spectra.fft_size, spectra.bins());
    let columns = bins.len().clamp(WIDTH, MAX_COLUMNS);
    let pieces = spectra.push_sums(builder)?;
    let take = move |history: &mut History, work: &Work<'_>| {
        for piece in pieces.each(work) {
            history.push(&pieces.floats(work, 0, &piece.items)[bins.clone()], piece.frames);
        }
    };
    let (live, camera) = (spectra.clone(), move |floats: &[usize]| Exposure::new(pieces, floats));
    let screen = Screen::of_shots(LIVE_ROWS, vec![size], camera, move |shots, viewport| {
        latest(&live.tuned_as(shots), limits, shots, viewport)
    });
    let describe = move |history: &History| {
        let values = history.levels(lines);
        let (scale, times) = (scale(&values, limits), [0, history.spectra()]);
        let excuse = values.is_empty().then_some("Too few samples for one FFT");
        let content = Content::Map { columns, values, scale };
        vec![Chart { excuse, ..chart(&spectra, content, times, (columns, lines)) }]
    };
    sheet.gather(builder, move || History::new(columns, lines), take, describe, screen)
}

/// The rows that the viewer lacks. Those from before a retune keep their true frequencies.
fn latest(spectra: &Spectra, limits: Limits, shots: &[Arc<Shot>], viewport: &Viewport) -> View {
    let (zoom, retuned) = (spectra.zoom(viewport), shots.last().map_or(0.0, |shot| shot.retuned));
    let levels = |shot: &Arc<Shot>| {
        let shift = spectra.bins_moved(shot.retuned - retuned);
        zoom.peaks(&shot.values[0][spectra.bins()], shift).map(decibels).collect::<Vec<_>>()
    };
    // Chosen by their own numbers, lest the colours flicker as the rows move up.
    let every = shots.len().div_ceil(SAMPLED_ROWS) as u64;
    let sampled = shots.iter().filter(|shot| shot.sequence.is_multiple_of(every));
    let scale = scale(&sampled.chain(shots.last()).flat_map(levels).collect::<Vec<_>>(), limits);
    let fresh = &shots[shots.partition_point(|shot| shot.sequence <= viewport.since)..];
    let darkest = scale.ends().0 as f32;
    let lift_silence = |level| if level == f32::NEG_INFINITY { darkest } else { level };
    let values = fresh.iter().flat_map(levels).map(lift_silence).collect();
    let content = Content::Map { columns: zoom.columns, values, scale };
    let ends = [shots.first(), shots.last()].map(|shot| shot.map_or(0, |shot| shot.end));
    let times = fresh.iter().map(|shot| samples(spectra, shot.end)).collect();
    let chart = chart(spectra, content, ends, (zoom.columns, LIVE_ROWS));
    View { kind: Kind::Waterfall { steps: zoom.steps, times }, chart }
}

fn samples(spectra: &Spectra, count: u64) -> f64 {
    count as f64 * spectra.averaged as f64 * spectra.fft_size as f64
}

/// Its times are counts of spectra.
fn chart(spectra: &Spectra, content: Content, times: [u64; 2], size: (usize, usize)) -> Chart {
    let [from, to] = times.map(|count| samples(spectra, count));
    Chart {
        readings: Vec::new(),
        notes: spectra.notes().into_iter().flatten().collect(),
        x: spectra.frequency_axis(),
        y: Axis::time("Time", from, to, spectra.signal.rate),
        size,
        excuse: None,
        content,
    }
}

/// From just under the noise to the strongest level, where the user has not chosen.
fn scale(levels: &[f32], limits: Limits) -> Axis {
    let mut finite: Vec<f32> = levels.iter().copied().filter(|l| l.is_finite()).collect();
    let peak = finite.iter().copied().reduce(f32::max).unwrap_or(0.0);
    let floor = match finite.len() {
        0 => -MAX_RANGE_DB,
        count => f64::from(*finite.select_nth_unstable_by(count / 10, f32::total_cmp).1) - 3.0,
    };
    let high = limits.max.unwrap_or(peak.into());
    let (low, high) = limits.at_least(MIN_RANGE_DB, (floor.max(high - MAX_RANGE_DB), high));
    Axis::new(POWER, low, high).chosen_by(limits)
}
