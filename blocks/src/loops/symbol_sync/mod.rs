//! Symbol timing recovery: an interpolator, steered by a detector through a second-order loop.

mod detector;
mod interpolator;

use anyhow::{Context, Result};
use cuflow_core::{BlockType, Builder, Dtype, Element, Kind, Live, Param, Stage, Work, each_batch};
use num_complex::{Complex32, Complex64};

use crate::design::fractional::STEPS;
use crate::modulation::constellation::points;
use crate::rate::about;
use crate::refusal::refuse;
use crate::serial::{signals_with_readings, with_readings, write_readings};
use detector::{Detector, Method};
use interpolator::{Bank, Place};

const LONGEST_SYMBOL: f32 = 65536.0;

pub fn block_type() -> BlockType {
    let doc = "Finds the symbol clock of complex64 or float32, and samples by it. The outputs \
               after the first may be left off: they give the detector's error, and the clock's \
               period in items in. It ignores `time_est` and `clock_est` tags, and goes on a few \
               symbols nearer to the end of its input than GNU Radio's does.";
    let real = |name, doc, default: f64| Param::new(name, Kind::Real, doc).default(default);
    let positive = |name, doc| Param::new(name, Kind::Positive, doc).default(1.0).live();
    let detector =
        Param::new("detector", Kind::Choice(Method::NAMES), "The timing error detector.");
    let points = "The constellation, for the Mueller and zero-crossing detectors.";
    let filters = "The places between two samples at which it can read.";
    let taps = "A matched filter to read through, at `filters` times the input's rate. Without \
                one it reads as mmse_resampler does, and `filters` is raised to a power of two, \
                up to 128.";
    let block = BlockType::new("symbol_sync", doc, |builder| {
        match builder.expect(0, &[Dtype::Complex64, Dtype::Float32])? {
            Dtype::Float32 => build(builder, |y| y.re),
            _ => build(builder, |y| y),
        }
    })
    .param(Param::new("sps", Kind::Positive, "Items in for each symbol, which must be over 1."))
    .param(detector.default("gardner"))
    .param(real("loop_bw", "The loop's natural frequency, in radians a symbol.", 0.045).live())
    .param(positive("damping", "The loop's damping: 1 is critical."))
    .param(positive("ted_gain", "The detector's output for an error of one symbol."))
    .param(real("max_deviation", "How far the mean period may stray from `sps`.", 1.5))
    .param(Param::new("osps", Kind::Int(1, 1024), "Items out for each symbol.").default(1))
    .param(Param::new("points", Kind::Numbers, points).default(vec![-1.0, 1.0]))
    .param(Param::new("filters", Kind::Int(2, 1 << 16), filters).default(STEPS as i64))
    .param(Param::new("taps", Kind::Reals, taps).optional());
    with_readings(block, &["out", "error", "period", "mean_period"])
}

fn require(holds: bool, param: &str, rule: &str, help: &str) -> Result<()> {
    match holds {
        true => Ok(()),
        false => Err(refuse(param, format!("`{param}` must {rule}"), help)),
    }
}

/// The proportional and integral gains that put the loop's poles where the analogue loop's map to.
fn gains(builder: &Builder<'_>) -> Result<[f32; 2]> {
    let (width, damping): (f64, f64) = (builder.get("loop_bw")?, builder.get("damping")?);
    require(width >= 0.0, "loop_bw", "not be negative", "try 0.045")?;
    let spread = Complex64::from(damping * damping - 1.0).sqrt();
    let [a, b] = [spread, -spread].map(|spread| (width * (spread - damping)).exp());
    let gain: f64 = builder.get("ted_gain")?;
    Ok([(1.0 - a * b).re / gain, ((1.0 - a) * (1.0 - b)).re / gain].map(|x| x as f32))
}

fn build<T: Element + Into<Complex32>>(
    builder: &mut Builder<'_>,
    narrow: fn(Complex32) -> T,
) -> Result<()> {
    let mut output = builder.expect_plain::<T>(0)?;
    let (sps, deviation): (f32, f32) = (builder.get("sps")?, builder.get("max_deviation")?);
    require(sps > 1.0 && sps <= LONGEST_SYMBOL, "sps", "be over 1, up to 65536", "resample first")?;
    require(
        (0.0..=LONGEST_SYMBOL).contains(&deviation),
        "max_deviation",
        "be from 0 to 65536",
        "try 1.5",
    )?;
    let (osps, filters): (usize, usize) = (builder.get("osps")?, builder.get("filters")?);
    let method = Method::named(&builder.get::<String>("detector")?).context("no such detector")?;
    let [values, slopes] = match builder.get::<Option<Vec<f64>>>("taps")? {
        Some(taps) => {
            let help = "design them at `filters` times the input's rate";
            require(taps.len() >= filters, "taps", "be at least as many as `filters`", help)?;
            Bank::matched(&taps, filters)
        }
        None => Bank::mmse(filters),
    };
    let ratio = osps as f64 / builder.get::<f64>("sps")?;
    (output.rate, output.length) = (output.rate.map(|rate| rate * ratio), None);
    let signals = signals_with_readings(builder, output);
    // It runs this far behind its input, so that it can look ahead.
    let lag = if method == Method::EarlyLate { (sps + deviation).ceil() + 1.0 } else { 0.0 };
    let history = values.span() - 1 + lag as usize;
    let ticks = (osps..).step_by(osps).find(|n| n.is_multiple_of(method.samples())).unwrap_or(osps);
    let mut clock = Clock {
        detector: Detector::new(method, points(builder)?, T::DTYPE == Dtype::Complex64),
        gains: builder.live(gains(builder)?),
        periods: [(sps - deviation).max(sps / 100.0), sps + deviation],
        place: Place { item: history, mu: sps.fract() },
        period: sps,
        mean_period: sps,
        error: 0.0,
        tick: 0,
        ports: signals.len(),
        readings: Vec::new(),
        values,
        slopes,
        lag,
        ticks,
        osps,
    };
    let stage = Stage::host(signals, move |_| {
        Ok(each_batch(move |work| {
            clock.run(work, narrow);
            Ok(())
        }))
    });
    builder.push(stage.rate(about(ratio)).history(history))
}

/// Its state has single precision, so that it rounds as GNU Radio's does.
struct Clock {
    detector: Detector,
    values: Bank,
    slopes: Bank,
    gains: Live<[f32; 2]>,
    /// The bounds of the mean period.
    periods: [f32; 2],
    lag: f32,
    /// A symbol has so many ticks that each output and each sample for the detector is on one.
    ticks: usize,
    osps: usize,
    ports: usize,
    /// Where the next tick's filter starts in the window.
    place: Place,
    tick: usize,
    period: f32,
    mean_period: f32,
    error: f32,
    readings: Vec<[f32; 3]>,
}

impl Clock {
    fn run<T: Element + Into<Complex32>>(
        &mut self,
        work: &mut Work<'_>,
        narrow: fn(Complex32) -> T,
    ) {
        let (offered, gains) = (work.input_items(0), *self.gains.get());
        let room = (0..self.ports).map(|port| work.output_items(port)).min().unwrap_or(0);
        let (inputs, mut outputs) = work.split();
        let (x, y, mut given) = (inputs.get::<T>(0), outputs.get::<T>(0), 0);
        self.readings.clear();
        while self.place.item < offered && given < room {
            let value = self.values.read(x, self.place);
            if self.tick.is_multiple_of(self.ticks / self.detector.method.samples()) {
                self.detector.take(value);
            }
            if self.tick == 0 {
                self.steer(x, gains);
            }
            if self.tick.is_multiple_of(self.ticks / self.osps) {
                y[given] = narrow(value);
                given += 1;
                if self.ports > 1 {
                    self.readings.push([self.error, self.period, self.mean_period]);
                }
            }
            self.place = self.place.after(self.period / self.ticks as f32);
            self.tick = (self.tick + 1) % self.ticks;
        }
        let taken = self.place.item.min(offered);
        self.place.item -= taken;
        write_readings(work, self.ports, &self.readings);
        work.consume(0, taken);
        (0..self.ports).for_each(|port| work.produce(port, given));
    }

    fn steer<T: Element + Into<Complex32>>(&mut self, x: &[T], [proportional, integral]: [f32; 2]) {
        let ahead = self.place.after((self.period / 2.0).min(self.lag - 1.0).max(0.0));
        self.error =
            self.detector.error(|| self.slopes.read(x, self.place), || self.values.read(x, ahead));
        // One bad sample would otherwise stop the clock for good.
        let error = if self.error.is_finite() { self.error } else { 0.0 };
        let [shortest, longest] = self.periods;
        self.mean_period = (self.mean_period + integral * error).max(shortest).min(longest);
        let period = self.mean_period + proportional * error;
        self.period =
            if period > 0.0 { period.min(LONGEST_SYMBOL * 4.0) } else { self.mean_period };
    }
}
