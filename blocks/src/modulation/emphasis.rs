//! FM's treble boost and cut: the analogue networks, by the bilinear transform.

use std::f64::consts::PI;

use anyhow::Result;
use cuflow_core::{BlockType, Builder, Kind, Param};

use crate::filter::push_iir;
use crate::rate::{input_rate, rate_param};
use crate::refusal::refuse;

pub fn types() -> [BlockType; 2] {
    let cut = "Cuts the treble that an FM transmitter boosted, with a gain of 1 at 0 Hz.";
    let boost = "Boosts treble for an FM transmitter, with a gain of 1 at 0 Hz.";
    [
        BlockType::new("fm_deemph", cut, |builder| {
            let rate = input_rate(builder)?;
            push_deemphasis(builder, rate)
        })
        .param(tau_param())
        .param(rate_param()),
        BlockType::new("fm_preemph", boost, |builder| {
            let rate = input_rate(builder)?;
            push_preemphasis(builder, rate)
        })
        .param(tau_param())
        .param(corner_param())
        .param(rate_param()),
    ]
}

pub fn tau_param() -> Param {
    let doc = "The time constant of the emphasis: 75e-6 in the Americas, and 50e-6 in most other \
               places. 0 is none.";
    Param::new("tau", Kind::Real, doc).unit("s").default(75e-6)
}

pub fn corner_param() -> Param {
    let doc = "Where the boost levels off. Unless it is between 0 and half the rate, it is 0.925 \
               of half the rate.";
    Param::new("high_corner", Kind::Real, doc).unit("Hz").default(0.0)
}

/// Where the bilinear transform puts a root, for a corner of so many radians a sample.
fn root(corner: f64) -> f64 {
    let warped = (corner / 2.0).tan();
    (1.0 - warped) / (1.0 + warped)
}

/// The root for `tau`, unless that is 0.
fn tau_root(builder: &Builder<'_>, rate: f64) -> Result<Option<f64>> {
    let tau: f64 = builder.get("tau")?;
    if tau != 0.0 && tau * rate * PI <= 1.0 {
        let message = format!("at {rate} S/s, `tau` must be over {:.1e} s", 1.0 / (PI * rate));
        return Err(refuse("tau", message, "raise the rate, or set it to 0 for no emphasis"));
    }
    Ok((tau != 0.0).then(|| root(1.0 / (tau * rate))))
}

fn push_shelf(builder: &mut Builder<'_>, zero: f64, pole: f64) -> Result<()> {
    let gain = (1.0 - pole) / (1.0 - zero);
    push_iir(builder, &[gain.into(), (-gain * zero).into()], &[(-pole).into()])
}

pub fn push_deemphasis(builder: &mut Builder<'_>, rate: f64) -> Result<()> {
    tau_root(builder, rate)?.map_or(Ok(()), |pole| push_shelf(builder, -1.0, pole))
}

pub fn push_preemphasis(builder: &mut Builder<'_>, rate: f64) -> Result<()> {
    let share = builder.get::<f64>("high_corner")? / (rate / 2.0);
    let pole = root(PI * if share > 0.0 && share < 1.0 { share } else { 0.925 });
    tau_root(builder, rate)?.map_or(Ok(()), |zero| push_shelf(builder, zero, pole))
}
