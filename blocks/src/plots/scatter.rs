//! Plots of an even sample of the whole stream: constellations, histograms and eye diagrams.

use std::sync::Arc;

use anyhow::Result;
use cuflow_core::{BlockType, Builder, Dtype, Kind, Param, Work};

use super::axis::{Axis, Limits, extremes};
use super::condense::Pieces;
use super::figure::{Chart, LEFT_OUT, Marks, Steps, Trace, excuse};
use super::gather::Reservoir;
use super::inputs::{Channel, Inputs};
use super::live::{self, Recent, Screen, View};
use super::sheet::Sheet;
use super::{CHANNEL_LABELS, INPUT_LABELS, Scale, several, sink, thin};

const POINTS: usize = 1 << 16;
const VALUES: usize = 1 << 20;
const SWEEPS: usize = 500;
/// A viewer is shown only the latest.
const LIVE_POINTS: usize = 1 << 12;
const LIVE_VALUES: usize = 1 << 14;
const LIVE_SWEEPS: usize = 100;
/// Samples are thinned in runs of this many. It is a prime, so as to keep step with no pattern.
const FRAME: usize = 251;
const SIDE: usize = 640;

pub fn constellation_sink() -> BlockType {
    let doc = "Draws complex samples as points, as a PNG. It shows up to 65536 of each input, \
               taken evenly from the whole stream, brighter where they crowd.";
    let build = |builder: &mut Builder<'_>, sheet: &Sheet| {
        let inputs = Inputs::plain(builder)?;
        for port in 0..builder.input_count() {
            builder.expect(port, &[Dtype::Complex64])?;
        }
        plot_constellation(builder, sheet, &inputs, builder.get("labels")?, builder.get("max")?)
    };
    let max = "How far each axis reaches from 0. By default they fit all but the wildest points.";
    let max = Param::new("max", Kind::Positive, max).optional().live();
    several(sink("constellation_sink", doc, build, [max]), INPUT_LABELS)
}

pub fn plot_constellation(
    builder: &mut Builder<'_>,
    sheet: &Sheet,
    inputs: &Inputs,
    labels: Vec<String>,
    max: Option<f64>,
) -> Result<()> {
    let stride = thin::stride(builder, &inputs.signal, FRAME);
    let pieces = thin::push_frames(builder, FRAME, stride)?;
    let (labels, count) = (inputs.labels(&labels), inputs.dtypes.len());
    let start = move || (0..count).map(|_| Reservoir::new(2, POINTS)).collect();
    let take = move |all: &mut Vec<Reservoir>, work: &Work<'_>| {
        for (items, weight) in pieces.runs(work) {
            for (port, points) in all.iter_mut().enumerate() {
                points.extend(pieces.floats(work, port, &items).iter().copied(), weight);
            }
        }
    };
    let live_labels = labels.clone();
    let camera = move |floats: &[usize]| Recent::new(pieces, floats);
    let screen = Screen::of_latest(inputs.floats(LIVE_POINTS), camera, move |shot| {
        let all: Vec<&[f32]> = shot.values.iter().map(Vec::as_slice).collect();
        let note = format!("the last {} points", all[0].len() / 2);
        let chart = constellation(&all, &live_labels, max).noting([Some(note)]);
        View { kind: live::Kind::Constellation, chart }
    });
    let describe = move |all: &Vec<Reservoir>| {
        let notes = [Some(all[0].note("points")), thin::note(stride)];
        vec![constellation(&values_of(all), &labels, max).noting(notes)]
    };
    sheet.gather(builder, start, take, describe, screen)
}

fn values_of(all: &[Reservoir]) -> Vec<&[f32]> {
    all.iter().map(|reservoir| &reservoir.values[..]).collect()
}

fn constellation(all: &[&[f32]], labels: &[String], max: Option<f64>) -> Chart {
    let (reach, limits) = (max.unwrap_or_else(|| reach(all)), Limits { min: max.map(|x| -x), max });
    let trace = |(points, label): (&&[f32], &String)| {
        let whole = |&[x, y]: &[f32; 2]| [x, if x.is_finite() { y } else { x }];
        let points = points.as_chunks().0.iter().map(whole).collect();
        Trace { label: label.clone(), marks: Marks::Dots(points) }
    };
    let axis = |name| Axis::new(name, -reach, reach).chosen_by(limits);
    let traces = all.iter().zip(labels).map(trace).collect();
    Chart { size: (SIDE, SIDE), ..Chart::of(traces, axis("In-phase"), axis("Quadrature"), SIDE) }
}

/// A little beyond all but a thousandth of the coordinates, so that a spike cannot shrink the rest.
fn reach(all: &[&[f32]]) -> f64 {
    let reach = |points: &&[f32]| {
        let sizes = points.iter().map(|x| x.abs());
        let mut sizes: Vec<f32> = sizes.filter(|x| x.is_finite() && *x > 0.0).collect();
        let place = sizes.len().checked_sub(1 + sizes.len() / 1000)?;
        Some(1.25 * f64::from(*sizes.select_nth_unstable_by(place, f32::total_cmp).1))
    };
    all.iter().filter_map(reach).reduce(f64::max).unwrap_or(1.0)
}

/// A plot of a sample of each channel's entries.
struct Sampled {
    inputs: Inputs,
    channels: Vec<Channel>,
    pieces: Pieces,
    /// The values in an entry.
    width: usize,
    /// How many entries its picture shows, and how many of the latest a viewer sees.
    entries: usize,
    live_entries: usize,
    /// What they are called.
    name: &'static str,
}

impl Sampled {
    /// Ends the current signals in a reservoir for each channel. `view` is given the latest values
    /// of each.
    fn gather(
        self,
        builder: &mut Builder<'_>,
        sheet: &Sheet,
        describe: impl Fn(&[Reservoir], &[Channel]) -> Vec<Chart> + Send + Sync + 'static,
        view: impl Fn(&[&[f32]], &[Channel]) -> Chart + Send + Sync + 'static,
    ) -> Result<()> {
        let Self { inputs, channels, pieces, width, entries, live_entries, name } = self;
        let (count, read, shown) = (channels.len(), channels.clone(), channels.clone());
        let start = move || (0..count).map(|_| Reservoir::new(width, entries)).collect();
        let take = move |all: &mut Vec<Reservoir>, work: &Work<'_>| {
            for (items, weight) in pieces.runs(work) {
                for (reservoir, channel) in all.iter_mut().zip(&read) {
                    reservoir
                        .extend(channel.among(pieces.floats(work, channel.port, &items)), weight);
                }
            }
        };
        let camera = move |floats: &[usize]| Recent::new(pieces, floats);
        let screen = Screen::of_latest(inputs.floats(width * live_entries), camera, move |shot| {
            let values = |channel: &Channel| channel.among(&shot.values[channel.port]).collect();
            let all: Vec<Vec<f32>> = shown.iter().map(values).collect();
            let note = format!("the last {} {name}", all[0].len() / width);
            let chart = view(&all.iter().map(Vec::as_slice).collect::<Vec<_>>(), &shown);
            View { kind: live::Kind::Lines, chart: chart.noting([Some(note)]) }
        });
        sheet.gather(builder, start, take, move |all| describe(all, &channels), screen)
    }
}

pub fn histogram_sink() -> BlockType {
    let doc = "Draws how often each value occurs, as a PNG. It counts up to 2^20 samples of each \
               input, taken evenly from the whole stream.";
    let build = |builder: &mut Builder<'_>, sheet: &Sheet| {
        let (inputs, scale) = (Inputs::plain(builder)?, Scale::new(builder)?);
        let channels = inputs.channels(&builder.get::<Vec<String>>("labels")?);
        let (bins, stride) = (builder.get("bins")?, thin::stride(builder, &inputs.signal, FRAME));
        let pieces = thin::push_frames(builder, FRAME, stride)?;
        let (entries, live_entries, name) = (VALUES, LIVE_VALUES, "samples");
        let live_scale = scale.clone();
        Sampled { inputs, channels, pieces, width: 1, entries, live_entries, name }.gather(
            builder,
            sheet,
            move |all, channels| {
                let notes = [Some(all[0].note(name)), thin::note(stride)];
                vec![histogram(&values_of(all), channels, &scale, bins).noting(notes)]
            },
            move |all, channels| histogram(all, channels, &live_scale, bins),
        )
    };
    let bins =
        "How many bars. Whole numbers get bars of a whole width, unless the range is chosen.";
    let bins = Param::new("bins", Kind::Int(1, 1 << 16), bins).default(100).live();
    let params = [bins].into_iter().chain(Scale::params("Value"));
    several(sink("histogram_sink", doc, build, params), CHANNEL_LABELS)
}

fn histogram(all: &[&[f32]], channels: &[Channel], scale: &Scale, mut bins: usize) -> Chart {
    let values = || all.iter().flat_map(|values| values.iter().copied());
    let data = extremes(values());
    let (mut low, mut high) = scale.limits.around(data, 0.0);
    // Bars that held unequal numbers of the possible values would show a false comb.
    let is_whole = values().all(|x| !x.is_finite() || (x.fract() == 0.0 && x.abs() < 1e9));
    if let Some((least, greatest)) = data
        && is_whole
        && scale.limits.min.or(scale.limits.max).is_none()
    {
        let width = ((greatest - least + 1.0) / bins as f64).ceil();
        bins = ((greatest - least + 1.0) / width).ceil() as usize;
        (low, high) = (least - 0.5, least - 0.5 + width * bins as f64);
    }
    let step = (high - low) / bins as f64;
    let trace = |(sample, channel): (&&[f32], &Channel)| {
        let mut counts = vec![0u32; bins];
        let values = sample.iter().map(|x| f64::from(*x));
        for x in values.filter(|x| (low..=high).contains(x)) {
            counts[(((x - low) / step) as usize).min(bins - 1)] += 1;
        }
        let share = |count| 100.0 * count as f32 / sample.len().max(1) as f32;
        let steps = Steps { first: low + step / 2.0, step };
        let marks = Marks::Bars(steps, counts.into_iter().map(share).collect());
        Trace { label: channel.label.clone(), marks }
    };
    let traces: Vec<Trace> = all.iter().zip(channels).map(trace).collect();
    let tallest = traces.iter().flat_map(|trace| trace.marks.heights()).fold(0.0, f32::max);
    let top = if tallest > 0.0 { 1.05 * f64::from(tallest) } else { 100.0 };
    let x = Axis::new(&scale.label, low, high).chosen_by(scale.limits);
    let y = Axis::new("Share of samples (%)", 0.0, top);
    let left_out = (!values().all(f32::is_finite)).then(|| LEFT_OUT.into());
    Chart { excuse: excuse(values()), ..Chart::of(traces, x, y, 480).noting([left_out]) }
}

pub fn eye_sink() -> BlockType {
    let doc = "Draws an eye diagram of each real input, and of both parts of each complex one, as \
               a PNG. It lays up to 500 sweeps of two symbols over each other.";
    let build = |builder: &mut Builder<'_>, sheet: &Sheet| {
        let period: usize = builder.get("samples_per_symbol")?;
        // A sweep has both its ends, so it takes part of a third symbol.
        let (frame, length) = (3 * period, 2 * period + 1);
        Inputs::plain(builder)?;
        let (inputs, scale) = (Inputs::of_shape(builder, &[frame])?, Scale::new(builder)?);
        let channels = inputs.channels(&builder.get::<Vec<String>>("labels")?);
        let stride = thin::stride(builder, &inputs.signal, FRAME.div_ceil(frame));
        let pieces = thin::push_frames(builder, FRAME.div_ceil(frame), stride)?;
        let eyes = Arc::new(move |all: &[&[f32]], channels: &[Channel]| {
            let trace = |(values, channel): (&&[f32], &Channel)| {
                let sweeps = values.chunks(frame).flat_map(|frame| &frame[..length]);
                let steps = Steps { first: 0.0, step: 1.0 / period as f64 };
                let marks = Marks::Sweeps(steps, length, sweeps.copied().collect());
                Trace { label: channel.label.clone(), marks }
            };
            let traces = all.iter().zip(channels).map(trace).collect();
            scale.chart(traces, Axis::new("Time (symbols)", 0.0, 2.0), 360)
        });
        let (entries, live_entries, name) = (SWEEPS, LIVE_SWEEPS, "sweeps");
        let live_eyes = eyes.clone();
        let describe = move |all: &[Reservoir], channels: &[Channel]| {
            let chart = |(reservoir, channel): (&Reservoir, &[Channel])| {
                let notes = [Some(reservoir.note(name)), thin::note(stride)];
                eyes(&[&reservoir.values], channel).noting(notes)
            };
            all.iter().zip(channels.chunks(1)).map(chart).collect()
        };
        Sampled { inputs, channels, pieces, width: frame, entries, live_entries, name }.gather(
            builder,
            sheet,
            describe,
            move |all, channels| live_eyes(all, channels),
        )
    };
    let period = Param::new("samples_per_symbol", Kind::Int(1, 1 << 14), "The symbol's length.");
    let params = [period].into_iter().chain(Scale::params("Amplitude"));
    several(sink("eye_sink", doc, build, params), CHANNEL_LABELS)
}
