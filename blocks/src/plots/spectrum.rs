//! Spectra for plots, and `freq_sink`, which draws their mean.

use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;
use cuflow_core::{BlockType, Builder, Dtype, Kind, Param, Signal, Viewport, Work};
use jiff::Timestamp;

use super::axis::{Axis, HERTZ, Limits, RATES, extremes, quantity};
use super::condense::{Pieces, Summary};
use super::figure::{Chart, LEFT_OUT, Marks, Steps, Trace};
use super::gather::Means;
use super::inputs::Inputs;
use super::live::{self, Exposure, Screen, Shot, View, Zoom};
use super::sheet::Sheet;
use super::{INPUT_LABELS, limits, rate_param, several, sink, thin};
use crate::design::window::Window;
use crate::fourier::push_power_spectrum;

/// The spectra to aim for in a stream of known length: a few for each line of a waterfall.
const SPECTRA: u64 = 1440;
/// The most spectra a second to bring to the host.
const SPECTRA_A_SECOND: f64 = 500.0;
/// The fewest spectra a second of the stream that a viewer is to be offered.
const VIEWED_A_SECOND: f64 = 30.0;
/// The rows that a viewer may fall behind by, and miss none.
const LIVE_ROWS: usize = 32;
/// Bounds what is lost when a long stream is stopped early, and the rounding in a float32 sum.
const MAX_AVERAGED: usize = 1024;
/// An automatic range is no narrower, lest noise look like signal.
pub const MIN_RANGE_DB: f64 = 30.0;
/// Below this, under the strongest level, there are only rounding errors.
const DEPTH_DB: f64 = 160.0;
const SILENCE_DB: f64 = -200.0;
pub const POWER: &str = "Power (dBFS)";

const WINDOW_NAMES: &[&str] =
    &["blackman_harris", "hamming", "hann", "blackman", "rectangular", "kaiser", "flattop"];
const WINDOWS: [Window; 7] = [
    Window::BlackmanHarris,
    Window::Hamming,
    Window::Hann,
    Window::Blackman,
    Window::Rectangular,
    Window::Kaiser(6.76),
    Window::Flattop,
];

pub fn freq_sink() -> BlockType {
    let doc = "Draws the mean power spectrum of each whole input, as a PNG. A complex tone of \
               amplitude 1 reads 0 dBFS with any window, and real streams show their positive half.";
    let build = |builder: &mut Builder<'_>, sheet: &Sheet| {
        let inputs = Inputs::plain(builder)?.with_stated_rate(builder)?;
        let spectra = Spectra::new(builder, &inputs)?;
        let labels = inputs.labels(&builder.get::<Vec<String>>("labels")?);
        let limits = limits(builder, "min_db", "max_db")?;
        spectra.push(builder)?;
        spectra.plot_mean(builder, sheet, labels, limits, 480)
    };
    let levels = level_params("The level at the bottom.", "The level at the top.");
    several(sink("freq_sink", doc, build, params().into_iter().chain(levels)), INPUT_LABELS)
}

/// What [`Spectra::new`] reads.
pub fn params() -> [Param; 4] {
    let centre = "The frequency that 0 Hz stands for, in place of the stream's own.";
    [
        Param::new("fft_size", Kind::Int(16, 1 << 20), "The bins across the whole band.")
            .default(1024),
        Param::new("window", Kind::Choice(WINDOW_NAMES), "The window of each FFT.")
            .default(WINDOW_NAMES[0]),
        rate_param(),
        Param::new("frequency", Kind::Real, centre).unit("Hz").optional().live(),
    ]
}

pub fn level_params(min: &'static str, max: &'static str) -> [Param; 2] {
    [("min_db", min), ("max_db", max)]
        .map(|(name, doc)| Param::new(name, Kind::Real, doc).unit("dBFS").optional().live())
}

/// How a plot's spectra are made, and what they are of.
#[derive(Clone)]
pub struct Spectra {
    pub fft_size: usize,
    /// FFTs in each spectrum.
    pub averaged: usize,
    /// Spectra in the first sum that reaches the host.
    first_run: usize,
    window: Window,
    is_real: bool,
    /// With the rate and the centre to label axes by.
    pub signal: Signal,
    /// The centre from which retunes count, unless the block states its own.
    first_centre: Option<f64>,
}

impl Spectra {
    pub fn new(builder: &mut Builder<'_>, inputs: &Inputs) -> Result<Self> {
        let (fft_size, window) = (builder.get("fft_size")?, builder.get::<String>("window")?);
        let mut signal = inputs.signal.clone();
        signal.rate = inputs.rate;
        let stated = builder.get::<Option<f64>>("frequency")?;
        let first_centre = builder.initial(signal.frequency).filter(|_| stated.is_none());
        signal.frequency = stated.or(signal.frequency);
        let wanted = ffts_to_average(&inputs.signal, fft_size);
        let rate = inputs.signal.rate.filter(|_| builder.is_viewed());
        let most = rate.map(|rate| (rate / fft_size as f64 / VIEWED_A_SECOND) as usize);
        let averaged = wanted.min(most.unwrap_or(wanted)).max(1);
        let (averaged, first_run) = builder.initial((averaged, wanted / averaged));
        Ok(Self {
            fft_size,
            averaged,
            first_run,
            first_centre,
            window: WINDOWS[WINDOW_NAMES.iter().position(|name| *name == window).unwrap_or(0)],
            is_real: !inputs.dtypes.contains(&Dtype::Complex64),
            signal,
        })
    }

    /// Turns each current signal into spectra, in which a complex tone of amplitude 1 has power 1.
    pub fn push(&self, builder: &mut Builder<'_>) -> Result<()> {
        let window = self.window.taps(self.fft_size);
        let gain = window.iter().sum::<f64>() * (self.averaged as f64).sqrt();
        let window: Vec<f64> = window.iter().map(|weight| weight / gain).collect();
        builder.branch(0..builder.input_count(), |builder, _| {
            push_power_spectrum(builder, &window, self.averaged)
        })
    }

    /// Adds up the current signals, which are spectra, as far as their length calls for.
    pub fn push_sums(&self, builder: &mut Builder<'_>) -> Result<Pieces> {
        thin::push_runs(builder, Summary::Sum, 1, self.first_run)
    }

    /// As they were at the last of these shots.
    pub fn tuned_as(&self, shots: &[Arc<Shot>]) -> Self {
        let mut tuned = self.clone();
        if let Some(centre) = self.first_centre {
            tuned.signal.frequency = Some(centre + shots.last().map_or(0.0, |shot| shot.retuned));
        }
        tuned
    }

    /// How many bins up the axis a retune by so many hertz moves them.
    pub fn bins_moved(&self, hertz: f64) -> isize {
        let moves = self.first_centre.and(self.signal.rate).is_some();
        if moves { (hertz / self.steps().step).round() as isize } else { 0 }
    }

    pub fn zoom(&self, viewport: &Viewport) -> Zoom {
        Zoom::new(self.steps(), self.bins().len(), viewport)
    }

    /// The bins to show, of a spectrum with its lowest frequency first.
    pub fn bins(&self) -> Range<usize> {
        (if self.is_real { self.fft_size / 2 } else { 0 })..self.fft_size
    }

    pub fn notes(&self) -> [Option<String>; 5] {
        let Signal { rate, frequency, start, .. } = self.signal;
        let resolution = |rate| quantity(rate / self.fft_size as f64, 2, HERTZ);
        let start = start.and_then(|time| Timestamp::try_from(time).ok());
        [
            frequency
                .filter(|hertz| *hertz != 0.0)
                .map(|hertz| format!("centre {}", quantity(hertz, 6, HERTZ))),
            rate.map(|rate| quantity(rate, 6, RATES)),
            Some(format!("{}-point FFT", self.fft_size)),
            rate.map(|rate| format!("{} a bin", resolution(rate))),
            start.map(|time| time.strftime("from %Y-%m-%d %H:%M:%S UTC").to_string()),
        ]
    }

    /// The frequencies of the bins that are shown.
    fn steps(&self) -> Steps {
        let step = self.signal.rate.unwrap_or(1.0) / self.fft_size as f64;
        let centre = self.signal.rate.and(self.signal.frequency).unwrap_or(0.0);
        Steps { first: centre - (self.fft_size / 2 - self.bins().start) as f64 * step, step }
    }

    pub fn frequency_axis(&self) -> Axis {
        let (steps, bins) = (self.steps(), self.bins().len());
        let name = match (self.signal.rate, self.signal.frequency) {
            (None, _) => return steps.axis("Frequency (cycles/sample)", bins),
            (_, None) if !self.is_real => "Offset from centre",
            _ => "Frequency",
        };
        Axis::in_units(name, steps.at(-0.5), steps.at(bins as f64 - 0.5), HERTZ)
    }

    /// Ends the current signals, which are spectra, in a chart of their means.
    pub fn plot_mean(
        &self,
        builder: &mut Builder<'_>,
        sheet: &Sheet,
        labels: Vec<String>,
        limits: Limits,
        height: usize,
    ) -> Result<()> {
        let (spectra, size, inputs) = (self.clone(), self.fft_size, labels.len());
        let start = move || (0..inputs).map(|_| Means::new(size)).collect();
        let pieces = thin::push_mean(builder, 1, self.first_run)?;
        let take = move |all: &mut Vec<Means>, work: &Work<'_>| {
            for piece in pieces.each(work) {
                for (port, means) in all.iter_mut().enumerate() {
                    means
                        .add(pieces.floats(work, port, &piece.items).iter().copied(), piece.frames);
                }
            }
        };
        let look = Arc::new(Look { spectra, labels, limits, height });
        let (live, camera) = (look.clone(), move |floats: &[usize]| Exposure::new(pieces, floats));
        let view = move |shots: &[Arc<Shot>], viewport: &Viewport| live.latest(shots, viewport);
        let screen = Screen::of_shots(LIVE_ROWS, vec![size; inputs], camera, view);
        sheet.gather(builder, start, take, move |all| vec![look.mean(all)], screen)
    }
}

pub fn decibels(power: f32) -> f32 {
    10.0 * power.log10()
}

/// How spectra are drawn as lines.
struct Look {
    spectra: Spectra,
    labels: Vec<String>,
    limits: Limits,
    height: usize,
}

impl Look {
    fn mean(&self, all: &[Means]) -> Chart {
        let spectra = &self.spectra;
        let levels = |means: &Means| {
            means.means().skip(spectra.bins().start).map(|power| decibels(power as f32)).collect()
        };
        let ffts = all[0].vectors * spectra.averaged as u64;
        let left_out = all.iter().any(Means::left_any_out).then(|| LEFT_OUT.into());
        let marks = |levels| Marks::Line(spectra.steps(), levels);
        self.chart(all.iter().map(levels).collect(), marks, spectra.frequency_axis())
            .noting([Some(format!("mean of {ffts}")), left_out])
            .noting(spectra.notes())
    }

    /// The rows that the viewer lacks, but for those from before the last retune.
    fn latest(&self, shots: &[Arc<Shot>], viewport: &Viewport) -> View {
        let spectra = self.spectra.tuned_as(shots);
        let (zoom, retuned) = (spectra.zoom(viewport), shots.last().map(|shot| shot.retuned));
        let is_stale =
            |shot: &Arc<Shot>| shot.sequence <= viewport.since || Some(shot.retuned) != retuned;
        let fresh = &shots[shots.iter().rposition(is_stale).map_or(0, |stale| stale + 1)..];
        let levels = |port: usize| {
            let rows = fresh.iter().map(|shot| &shot.values[port][spectra.bins()]);
            rows.flat_map(|row| zoom.peaks(row, 0)).map(decibels).collect()
        };
        let marks = |levels| Marks::Sweeps(zoom.steps, zoom.columns, levels);
        let levels = (0..self.labels.len()).map(levels).collect();
        let chart = self.chart(levels, marks, spectra.frequency_axis()).noting(spectra.notes());
        View { kind: live::Kind::Spectrum, chart }
    }

    fn chart(&self, all: Vec<Vec<f32>>, marks: impl Fn(Vec<f32>) -> Marks, x: Axis) -> Chart {
        let (low, high) =
            extremes(all.iter().flatten().copied()).unwrap_or((SILENCE_DB, SILENCE_DB));
        let floor = low.max(high - DEPTH_DB);
        let trace = |(levels, label): (Vec<f32>, &String)| {
            let levels = levels.into_iter().map(|db| db.clamp(floor as f32, f32::MAX));
            Trace { label: label.clone(), marks: marks(levels.collect()) }
        };
        let (low, high) = self.limits.at_least(MIN_RANGE_DB, (floor - 5.0, high + 5.0));
        let y = Axis::new(POWER, low, high).chosen_by(self.limits);
        Chart::of(all.into_iter().zip(&self.labels).map(trace).collect(), x, y, self.height)
    }
}

/// Averaging on the device spares the bus and the host, but detail lost there is lost for good.
/// So a stream that may be stopped at any time is averaged only as much as its rate demands.
fn ffts_to_average(signal: &Signal, fft_size: usize) -> usize {
    let ffts = match (signal.length, signal.rate) {
        (Some(length), _) => (length / fft_size as u64 / SPECTRA) as usize,
        (None, Some(rate)) => (rate / fft_size as f64 / SPECTRA_A_SECOND) as usize,
        (None, None) => 1,
    };
    ffts.clamp(1, MAX_AVERAGED)
}
