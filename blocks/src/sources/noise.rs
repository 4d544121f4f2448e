use std::f32::consts::SQRT_2;
use std::f64::consts::FRAC_1_SQRT_2;

use anyhow::Result;
use cuflow_core::{BlockType, Builder, Dtype, KernelFile, Kind, Param, Pointwise};
use num_complex::Complex32;

use super::{any_dtype, declared_signal, generator, rate_param};
use crate::convert::push_truncate;
use crate::elementary::{ln, phasor};
use crate::number::{INTEGER_NAMES, Integer, dtype_param};
use crate::phase::PHASE;
use crate::refusal::refuse;

const PER_UNIT: f32 = 1.0 / (1u64 << 31) as f32;

const NOISE: KernelFile = kernel_file!("pointwise/noise.cuh");

pub fn types() -> [BlockType; 2] {
    let noise = "Gives white noise. One seed gives the same samples, to rounding, on every device, \
                 though not GNU Radio's. Integers are rounded towards zero.";
    let amplitude = "The standard deviation of gaussian noise, the bound of uniform noise, or the \
                     mean size of laplacian noise. Each part of complex noise has 1/sqrt(2) of it.";
    let distributions = Kind::Choice(&["gaussian", "uniform", "laplacian", "impulse"]);
    let distribution = "The last two are real only. Impulses are over 9 times the amplitude, in \
                        about one sample of 580.";
    let seed = || {
        let doc = "Chooses the sequence. By default the block's name does, so that sources differ.";
        Param::new("seed", Kind::Int(i64::MIN, i64::MAX), doc).optional()
    };
    let integers = "Gives integers that are all equally likely. One seed gives the same on every \
                    device, though not GNU Radio's.";
    let bound = |name, doc| Param::new(name, Kind::Int(i32::MIN.into(), 1 << 32), doc);
    let period = "After how many the sequence starts again; by default, never.";
    [
        BlockType::new("noise_source", noise, build)
            .inputs(&[])
            .param(Param::new("distribution", distributions, distribution).default("gaussian"))
            .param(Param::new("amplitude", Kind::Real, amplitude).default(1.0).live())
            .param(seed())
            .param(any_dtype())
            .param(rate_param().optional()),
        BlockType::new("random_uniform_source", integers, random_integers)
            .inputs(&[])
            .param(bound("minimum", "The least.").default(0).live())
            .param(
                bound("maximum", "One more than the greatest. They wrap to the type.")
                    .default(2)
                    .live(),
            )
            .param(Param::new("period", Kind::Int(1, i64::MAX), period).optional())
            .param(seed())
            .param(dtype_param(INTEGER_NAMES, "uint8"))
            .param(rate_param().optional()),
    ]
}

/// Where in the generator's sequence a source starts.
fn key(builder: &Builder<'_>) -> Result<u64> {
    let of_name = || builder.name().bytes().fold(0, |hash, byte| random_bits(hash, byte.into()));
    let seed = builder.get::<Option<i64>>("seed")?.map_or_else(of_name, |seed| seed as u64);
    // Scrambled, so that neighbouring seeds start far apart.
    Ok(random_bits(seed, 1))
}

fn build(builder: &mut Builder<'_>) -> Result<()> {
    let (signal, key) = (declared_signal(builder)?, key(builder)?);
    let is_complex = signal.dtype == Dtype::Complex64;
    let gain =
        (builder.get::<f64>("amplitude")? * if is_complex { FRAC_1_SQRT_2 } else { 1.0 }) as f32;
    let op = match &*builder.get::<String>("distribution")? {
        "uniform" => noise("noise_uniform", uniform, is_complex, key, gain),
        "gaussian" => noise("noise_gaussian", gaussian, is_complex, key, gain),
        real if is_complex => {
            let message = format!("{real} noise cannot be complex");
            return Err(refuse("distribution", message, "set dtype = \"float32\""));
        }
        "laplacian" => noise("noise_laplacian", laplacian, false, key, gain),
        _ => noise("noise_impulse", impulse, false, key, gain),
    };
    let op = op.include(PHASE).include(NOISE).scalar("key", key).scalar("gain", gain);
    if is_complex || signal.dtype == Dtype::Float32 {
        return builder.generate(&signal, op);
    }
    builder.generate(&signal.with_dtype(Dtype::Float32), op)?;
    push_truncate(builder, signal.dtype)
}

fn random_integers(builder: &mut Builder<'_>) -> Result<()> {
    let (signal, key) = (declared_signal(builder)?, key(builder)?);
    let (minimum, maximum): (i64, i64) = (builder.get("minimum")?, builder.get("maximum")?);
    if !(1..=1 << 32).contains(&(maximum - minimum)) {
        let message = format!("it cannot choose from {minimum} up to {maximum}");
        let help = "`maximum` is left out, and must be from 1 to 2^32 above `minimum`";
        return Err(refuse("maximum", message, help));
    }
    let (least, span) = (minimum as u64, (maximum - minimum) as u64);
    let period = builder.get::<Option<u64>>("period")?;
    let place = period.map_or("index".into(), |period| format!("index % {period}ull"));
    let code = format!("least + __umul64hi(random_bits(key, {place}), span)");
    let op = with_type!(signal.dtype, T in [u8, i8, i16, i32] => generator(&code, move |_, index| {
        let bits = random_bits(key, period.map_or(index, |period| index % period));
        T::wrap(least.wrapping_add(((u128::from(bits) * u128::from(span)) >> 64) as u64) as u32)
    }));
    let op = op.include(PHASE).include(NOISE).scalar("key", key);
    builder.generate(&signal, op.scalar("least", least).scalar("span", span))
}

fn noise(
    name: &str,
    shape: impl Fn(u64) -> Complex32 + Copy + Send + Sync + 'static,
    is_complex: bool,
    key: u64,
    gain: f32,
) -> Pointwise {
    let pair = format!("{name}(random_bits(key, index))");
    if is_complex {
        generator(
            &format!("{pair} * gain"),
            #[inline(always)]
            move |_, index| shape(random_bits(key, index)) * gain,
        )
    } else {
        generator(
            &format!("{pair}.re * gain"),
            #[inline(always)]
            move |_, index| shape(random_bits(key, index)).re * gain,
        )
    }
}

// The rest are those of `kernels/pointwise/noise.cuh`.

#[inline(always)]
pub(crate) fn random_bits(key: u64, index: u64) -> u64 {
    let z = key.wrapping_add(index.wrapping_mul(0x9e37_79b9_7f4a_7c15));
    let z = (z ^ (z >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    z ^ (z >> 31)
}

#[inline(always)]
fn uniform(bits: u64) -> Complex32 {
    Complex32::new((bits >> 32) as i32 as f32, bits as i32 as f32) * PER_UNIT
}

#[inline(always)]
fn exponential(bits: u64) -> f32 {
    -ln(((bits as u32 >> 1) as i32 as f32 + 0.5) * PER_UNIT)
}

#[inline(always)]
pub(crate) fn gaussian(bits: u64) -> Complex32 {
    phasor((bits >> 32) as u32) * (2.0 * exponential(bits)).sqrt()
}

#[inline(always)]
fn laplacian(bits: u64) -> Complex32 {
    (exponential(bits) * if (bits as i64) < 0 { -1.0 } else { 1.0 }).into()
}

#[inline(always)]
fn impulse(bits: u64) -> Complex32 {
    let size = SQRT_2 * exponential(bits);
    if size > 9.0 { size.into() } else { Complex32::ZERO }
}
