//! Automatic gain control.

use anyhow::Result;
use cuflow_core::{BlockType, Builder, Dtype, Kind, Param};
use num_complex::Complex32;

use crate::serial::push_serial;

/// Where `agc2` starts again after its gain has gone below zero.
const LEAST_GAIN: f32 = 1e-4;

pub fn types() -> [BlockType; 2] {
    let real = |name, doc, default: f64| Param::new(name, Kind::Real, doc).default(default);
    let with_levels = |block: BlockType| {
        block
            .param(real("reference", "The magnitude to aim for.", 1.0).live())
            .param(real("gain", "The gain to start with.", 1.0))
            .param(real("max_gain", "The most gain, or 0 for no limit.", 65536.0).live())
    };
    let one = "Holds the magnitude of complex64 or float32 at a reference. After each sample, the \
               gain moves by `rate` times the error.";
    let two = "As agc, with a faster rate for an error that is larger than the gain. As in GNU \
               Radio, on complex64 that is only for an output that is too loud.";
    [
        with_levels(BlockType::new("agc", one, agc))
            .param(real("rate", "How fast the gain moves.", 1e-4).live()),
        with_levels(BlockType::new("agc2", two, agc2))
            .param(real("attack_rate", "How fast it moves for a large error.", 0.1).live())
            .param(real("decay_rate", "How fast it moves otherwise.", 0.01).live()),
    ]
}

fn agc(builder: &mut Builder<'_>) -> Result<()> {
    let rate: f32 = builder.get("rate")?;
    push_gain_loop(builder, move |gain, excess| gain - rate * excess)
}

fn agc2(builder: &mut Builder<'_>) -> Result<()> {
    let (attack, decay): (f32, f32) = (builder.get("attack_rate")?, builder.get("decay_rate")?);
    let is_real = builder.input(0).dtype == Dtype::Float32;
    push_gain_loop(builder, move |gain, excess| {
        let size = if is_real { excess.abs() } else { excess };
        let next = gain - excess * if size > gain { attack } else { decay };
        if next < 0.0 { LEAST_GAIN } else { next }
    })
}

/// `rule` gives the next gain, from this one and how far the output is above the reference.
fn push_gain_loop(
    builder: &mut Builder<'_>,
    rule: impl Fn(f32, f32) -> f32 + Send + Sync + 'static,
) -> Result<()> {
    let (reference, most): (f32, f32) = (builder.get("reference")?, builder.get("max_gain")?);
    let next = move |gain: f32, magnitude: f32| match rule(gain, magnitude - reference) {
        // One bad sample would otherwise spoil all that follow.
        _ if !magnitude.is_finite() => gain,
        gain if most > 0.0 && gain > most => most,
        gain => gain,
    };
    let start: f32 = builder.get("gain")?;
    match builder.expect(0, &[Dtype::Complex64, Dtype::Float32])? {
        Dtype::Float32 => push_serial(builder, next, start, |next, gain, x: f32| {
            let y = x * *gain;
            *gain = next(*gain, y.abs());
            y
        }),
        _ => push_serial(builder, next, start, |next, gain, x: Complex32| {
            let y = x * *gain;
            *gain = next(*gain, y.norm_sqr().sqrt());
            y
        }),
    }
}
