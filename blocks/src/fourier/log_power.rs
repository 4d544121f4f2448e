//! A spectrum in decibels, at a rate that suits a display.

use anyhow::Result;
use cuflow_core::{BlockType, Builder, Kind, Param};

use super::{Transform, frame_stream};
use crate::design::MAX_TAPS;
use crate::design::window::Window;
use crate::filter::{push_keep, push_single_pole};
use crate::math::{nlog10, power};
use crate::rate::{input_rate, rate_param};

pub fn block_type() -> BlockType {
    let doc = "Gives power spectra in dB, with a Blackman-Harris window. It transforms only as \
               many frames as `frame_rate` asks for, and drops the rest.";
    let size = "Points in a spectrum.";
    let frame_rate = "Spectra a second, as nearly as dropping whole frames allows.";
    let ref_scale = "The peak-to-peak amplitude that stands for full scale.";
    let alpha = "The weight of each new spectrum in a running average; 1 is no averaging.";
    BlockType::new("logpwrfft", doc, build)
        .param(Param::new("fft_size", Kind::Int(2, MAX_TAPS as i64), size).default(1024))
        .param(Param::new("frame_rate", Kind::Positive, frame_rate).unit("Hz").default(30.0))
        .param(Param::new("ref_scale", Kind::Positive, ref_scale).default(2.0))
        .param(Param::new("alpha", Kind::Real, alpha).default(1.0).live())
        .param(Param::new("shift", Kind::Bool, "Puts the lowest frequency first.").default(false))
        .param(rate_param())
}

fn build(builder: &mut Builder<'_>) -> Result<()> {
    let (size, shift): (usize, bool) = (builder.get("fft_size")?, builder.get("shift")?);
    let frames = input_rate(builder)? / size as f64 / builder.get::<f64>("frame_rate")?;
    let window = Window::BlackmanHarris.taps(size);
    let full_scale = (builder.get::<f64>("ref_scale")? / 2.0).powi(2)
        * size as f64
        * window.iter().map(|weight| weight * weight).sum::<f64>();
    frame_stream(builder, size)?;
    if frames >= 1.5 {
        push_keep(builder, Some("keep"), frames.round_ties_even().min(1e9) as usize)?;
    }
    Transform { size, window: &window, forward: true, shift, rotation: 0 }
        .push(builder, Some("fft"))?;
    builder.pointwise(Some("power"), power())?;
    push_single_pole(builder, Some("average"), builder.get("alpha")?)?;
    builder.pointwise(Some("decibels"), nlog10(10.0, (-10.0 * full_scale.log10()) as f32))
}
