//! Second-order loops that lock to a carrier.

use std::f32::consts::{PI, SQRT_2, TAU};

use anyhow::Result;
use cuflow_core::{BlockType, Builder, Element, Kind, Param, Stage, each_batch};
use num_complex::Complex32;

use crate::elementary::arg;
use crate::refusal::refuse;
use crate::serial::{push_serial, signals_with_readings, with_readings, write_readings};

pub fn types() -> [BlockType; 4] {
    let reference = "Locks to a carrier, and gives a clean copy of it with an amplitude of 1.";
    let frequency = "Locks to a carrier, and gives its frequency in radians a sample.";
    let tracking = "Locks to a carrier, and gives the input with that carrier moved to 0 Hz.";
    let doc = "Locks to the suppressed carrier of PSK whose amplitude is about 1, and takes it \
               out. The outputs after the first may be left off: they give the loop's state, in \
               radians.";
    let costas = BlockType::new("costas_loop", doc, costas_loop)
        .param(bandwidth_param())
        .param(Param::new("order", Kind::Int(2, 8), "2 for BPSK, 4 for QPSK or 8 for 8PSK."));
    [
        pll("pll_refout", reference, |oscillator, _| Complex32::cis(oscillator.phase)),
        pll("pll_freqdet", frequency, |oscillator, _| oscillator.frequency),
        pll("pll_carriertracking", tracking, Oscillator::remove),
        with_readings(costas, &["out", "frequency", "phase", "error"]),
    ]
}

fn bandwidth_param() -> Param {
    let doc = "The loop's bandwidth in radians a sample, such as `2 * pi / 100`.";
    Param::new("loop_bw", Kind::Real, doc).unit("rad").live()
}

/// A proportional-plus-integral filter with a damping of 0.707, and its range of frequencies.
struct LoopFilter {
    proportional: f32,
    integral: f32,
    range: [f32; 2],
}

impl LoopFilter {
    fn new(builder: &Builder<'_>, range: [f32; 2]) -> Result<Self> {
        let width: f32 = builder.get("loop_bw")?;
        if width < 0.0 {
            let message = format!("`loop_bw` must not be negative, and is {width}");
            return Err(refuse("loop_bw", message, "try 0.06"));
        }
        let scale = 4.0 * width / (1.0 + SQRT_2 * width + width * width);
        Ok(Self { proportional: scale / SQRT_2, integral: scale * width, range })
    }
}

#[derive(Clone, Copy, Default)]
struct Oscillator {
    phase: f32,
    frequency: f32,
}

impl Oscillator {
    fn remove(self, x: Complex32) -> Complex32 {
        x * Complex32::cis(-self.phase)
    }

    fn steer(&mut self, filter: &LoopFilter, error: f32) {
        // One bad sample would otherwise end the lock for good.
        let error = if error.is_nan() { 0.0 } else { error };
        self.frequency += filter.integral * error;
        self.phase = self.phase + self.frequency + filter.proportional * error;
        if self.phase.abs() > TAU {
            self.phase = (f64::from(self.phase) % std::f64::consts::TAU) as f32;
        }
        let [lowest, highest] = filter.range;
        self.frequency =
            if self.frequency > highest { highest } else { self.frequency.max(lowest) };
    }
}

fn pll<O: Element>(
    name: &str,
    doc: &'static str,
    output: impl Fn(Oscillator, Complex32) -> O + Copy + Send + Sync + 'static,
) -> BlockType {
    let limit = |name, doc| Param::new(name, Kind::Real, doc).unit("rad").live();
    BlockType::new(name, doc, move |builder| {
        let filter =
            LoopFilter::new(builder, [builder.get("min_freq")?, builder.get("max_freq")?])?;
        push_serial(builder, filter, Oscillator::default(), move |filter, oscillator, x| {
            let y = output(*oscillator, x);
            let error = arg(x) - oscillator.phase;
            oscillator
                .steer(filter, if error.abs() > PI { error - TAU.copysign(error) } else { error });
            y
        })
    })
    .param(bandwidth_param())
    .param(limit("min_freq", "The lowest frequency that it follows, in radians a sample."))
    .param(limit("max_freq", "The highest."))
}

fn costas_loop(builder: &mut Builder<'_>) -> Result<()> {
    let order: usize = builder.get("order")?;
    if !order.is_power_of_two() {
        let message = format!("`order` must be 2, 4 or 8, not {order}");
        return Err(refuse("order", message, "it is the number of phases"));
    }
    let signals = signals_with_readings(builder, builder.expect_plain::<Complex32>(0)?);
    let (ports, filter) = (signals.len(), builder.live(LoopFilter::new(builder, [-1.0, 1.0])?));
    let (mut oscillator, mut readings) = (Oscillator::default(), Vec::new());
    builder.push(Stage::host(signals, move |_| {
        Ok(each_batch(move |work| {
            let (filter, (inputs, mut outputs)) = (filter.get(), work.split());
            readings.clear();
            for (x, y) in inputs.get::<Complex32>(0).iter().zip(outputs.get(0)) {
                *y = oscillator.remove(*x);
                let error = psk_error(order, *y).clamp(-1.0, 1.0);
                oscillator.steer(&filter, error);
                if ports > 1 {
                    readings.push([oscillator.frequency, oscillator.phase, error]);
                }
            }
            write_readings(work, ports, &readings);
            Ok(())
        }))
    }))
}

/// How far `y` is turned past the nearest point, scaled by its size.
fn psk_error(order: usize, y: Complex32) -> f32 {
    const TAN_EIGHTH_PI: f32 = SQRT_2 - 1.0;
    let (re, im) = match order {
        2 => return y.re * y.im,
        4 => (1.0, 1.0),
        _ if y.re.abs() >= y.im.abs() => (1.0, TAN_EIGHTH_PI),
        _ => (TAN_EIGHTH_PI, 1.0),
    };
    let signed = |size: f32, part: f32| if part > 0.0 { size } else { -size };
    signed(re, y.re) * y.im - signed(im, y.im) * y.re
}
