//! Filters and resamplers. Shaped items are filtered element by element, as channels.

mod arbitrary;
mod averages;
mod cpu_direct;
mod cpu_overlap_save;
mod cuda;
mod derived;
mod fir;
mod iir;
mod keep;

use anyhow::Result;
use cuflow_core::{BlockType, Builder, Dtype, Kind, Param, Problem, Rate, Stage};
use num_complex::Complex64;
use num_integer::gcd;

use crate::design::{MAX_TAPS, firdes};
use crate::phase::push_mixer;
use crate::rate::{input_rate, rate_param};
use fir::{Fir, LiveFir};

pub(crate) use arbitrary::{push_clock_error, push_polyphase};
pub(crate) use averages::push_single_pole;
pub(crate) use iir::push_iir;
pub(crate) use keep::push_keep;

const LARGEST_RATIO: i64 = 1 << 20;

pub fn types() -> Vec<BlockType> {
    let taps =
        || Param::new("taps", Kind::Numbers, "The impulse response, real or complex.").live();
    let max_taps = || {
        let doc = "The most taps that a live change may bring, if more than it starts with. The \
                   filter costs as much as one of that length.";
        Param::new("max_taps", Kind::Int(1, MAX_TAPS as i64), doc).optional()
    };
    let decimation = || ratio_param("decimation", "Items in for each item out.");
    let plain = "Filters complex64 or float32, and decimates. N items give floor(N / decimation).";
    let xlating = "Moves a frequency to zero, then filters and decimates as fir_filter does.";
    let center = "The frequency to move to zero, measured from the input's centre.";
    let resampler = "Changes the rate by interpolation / decimation. As in GNU Radio, it starts \
                     once its filter is full: with K = ceil(taps / interpolation), N items give \
                     ceil((N - K + 1) * interpolation / decimation).";
    let own_taps = "The filter, at the interpolated rate. By default one is designed, for the \
                    ratio in its lowest terms.";
    let bandwidth = "Where the designed filter's passband ends, as a share of the lower rate.";
    let interpolating = "Puts interpolation - 1 zeros after each item of complex64 or float32, \
                         and filters.";
    let mut types = vec![
        keep::block_type(),
        iir::block_type(),
        BlockType::new("interp_fir_filter", interpolating, |builder| {
            push_given(builder, (builder.get("interpolation")?, 1))
        })
        .param(taps())
        .param(ratio_param("interpolation", "Items out for each item in."))
        .param(max_taps()),
        BlockType::new("fir_filter", plain, push_decimating)
            .param(taps())
            .param(decimation())
            .param(max_taps()),
        BlockType::new("freq_xlating_fir_filter", xlating, freq_xlating)
            .param(taps())
            .param(decimation())
            .param(Param::new("center_freq", Kind::Real, center).unit("Hz").live())
            .param(max_taps())
            .param(rate_param()),
        BlockType::new("rational_resampler", resampler, rational_resampler)
            .param(ratio_param("interpolation", "Items out for each `decimation` in."))
            .param(ratio_param("decimation", "Items in for each `interpolation` out."))
            .param(Param::new("taps", Kind::Numbers, own_taps).default(Vec::<f64>::new()))
            .param(Param::new("fractional_bw", Kind::Positive, bandwidth).default(0.4)),
    ];
    types.extend([arbitrary::types(), averages::types(), derived::types()].into_iter().flatten());
    types
}

pub(crate) fn ratio_param(name: &'static str, doc: &'static str) -> Param {
    Param::new(name, Kind::Int(1, LARGEST_RATIO), doc).default(1)
}

/// Filters the current signal, and either interpolates or decimates it.
pub(crate) fn push_fir(
    builder: &mut Builder<'_>,
    label: Option<&'static str>,
    taps: &[impl Copy + Into<Complex64>],
    (up, down): (usize, usize),
) -> Result<()> {
    let taps: Vec<Complex64> = taps.iter().map(|tap| (*tap).into()).collect();
    let stage = fir_stage(builder, &taps, 0, (up, down, 0), Rate::fixed(up, down))?;
    builder.push(stage.label(label))
}

/// A filter over the current signal, with room for at least `reserved` taps.
fn fir_stage(
    builder: &mut Builder<'_>,
    taps: &[Complex64],
    reserved: usize,
    ratio: (usize, usize, usize),
    rate: Rate,
) -> Result<Stage> {
    let dtype = builder.expect(0, &[Dtype::Complex64, Dtype::Float32])?;
    if taps.is_empty() || taps.len() > MAX_TAPS {
        let message =
            format!("there are {} taps, and there must be from 1 to {MAX_TAPS}", taps.len());
        let help = "design them, as in \"firdes.low_pass(1, input_rate, 5e3, 1e3)\"";
        return Err(Problem::new(message).help(help).param("taps").into());
    }
    // The kernel and the history are made for the first taps, and later ones are padded to fit.
    let is_complex = taps.iter().any(|tap| tap.im != 0.0);
    let (room, complex_taps) = builder.initial((taps.len().max(reserved), is_complex));
    let refuse =
        |message: String, help: &str| Err(Problem::new(message).help(help).param("taps").into());
    if taps.len() > room {
        let message =
            format!("there are {} taps, and the running filter has room for {room}", taps.len());
        return refuse(message, "start it with `max_taps` set to the most that it will be given");
    }
    if is_complex && !complex_taps {
        let message = "the running filter has real taps, and these are complex";
        return refuse(message.into(), "start it with complex taps");
    }
    let mut taps = taps.to_vec();
    taps.resize(room, Complex64::ZERO);
    let input = builder.input(0);
    let fir =
        Fir { complex_taps, ..Fir::new(&taps, ratio, input.item_len(), dtype == Dtype::Complex64) };
    let output = input.with_dtype(if fir.is_complex() { Dtype::Complex64 } else { Dtype::Float32 });
    let history = fir.arm - 1;
    let stage = Stage::template(output, LiveFir::new(builder.live(fir)));
    Ok(stage.rate(rate).history(history).finite_memory())
}

fn push_decimating(builder: &mut Builder<'_>) -> Result<()> {
    push_given(builder, (1, builder.get("decimation")?))
}

/// As [`push_fir`], with the parameters `taps` and `max_taps`.
fn push_given(builder: &mut Builder<'_>, (up, down): (usize, usize)) -> Result<()> {
    let taps: Vec<Complex64> = builder.get("taps")?;
    let reserved = builder.get::<Option<usize>>("max_taps")?.unwrap_or(0);
    let stage = fir_stage(builder, &taps, reserved, (up, down, 0), Rate::fixed(up, down))?;
    builder.push(stage)
}

fn freq_xlating(builder: &mut Builder<'_>) -> Result<()> {
    let center: f64 = builder.get("center_freq")?;
    let rate = input_rate(builder)?;
    if center.abs() > rate / 2.0 {
        tracing::warn!(
            "`center_freq` is {center} Hz, outside the input's band of ±{} Hz, so it aliases; it \
             is measured from the input's centre",
            rate / 2.0
        );
    }
    // GNU Radio's oscillator is ahead by the filter's delay.
    let delay = builder.get::<Vec<Complex64>>("taps")?.len().saturating_sub(1) as f64 / 2.0;
    push_mixer(builder, -center / rate, delay)?;
    builder.annotate(|signal| {
        signal.frequency = signal.frequency.map(|frequency| frequency + center);
    });
    push_decimating(builder)
}

fn rational_resampler(builder: &mut Builder<'_>) -> Result<()> {
    let (mut up, mut down): (usize, usize) =
        (builder.get("interpolation")?, builder.get("decimation")?);
    let mut taps: Vec<Complex64> = builder.get("taps")?;
    if taps.is_empty() {
        let common = gcd(up, down);
        (up, down) = (up / common, down / common);
        let designed = firdes::resampler(up, down, builder.get("fractional_bw")?)?;
        taps = designed.into_iter().map(Complex64::from).collect();
    }
    // Starting with a full filter is starting from zeros, at another phase, and dropping the first.
    let delay = (taps.len().div_ceil(up) - 1) * up;
    let (phase, skipped) = (delay % down, (delay / down) as u64);
    let stage = fir_stage(builder, &taps, 0, (up, down, phase), Rate::resampling(up, down, phase))?;
    builder.push(stage.tags_from(skipped))?;
    builder.skip(skipped)
}
