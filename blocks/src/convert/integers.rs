//! Between integer and floating-point samples.

use anyhow::Result;
use cuflow_core::{BlockType, Builder, Dtype, Element, KernelFile, Kind, Param, Pointwise};
use num_complex::{Complex, Complex32};

use crate::refusal::refuse;

const CONVERT: KernelFile = kernel_file!("pointwise/convert.cuh");

trait Integer: Element {
    const RANGE: (i32, i32);
    fn to_float(self) -> f32;
    /// From a value within `RANGE`.
    fn narrow(value: i32) -> Self;
}

macro_rules! integers {
    ($($int:ty),*) => {$(
        impl Integer for $int {
            const RANGE: (i32, i32) = (<$int>::MIN as i32, <$int>::MAX as i32);

            #[inline(always)]
            fn to_float(self) -> f32 {
                self as f32
            }

            #[inline(always)]
            fn narrow(value: i32) -> Self {
                value as Self
            }
        }
    )*};
}

integers!(u8, i8, i16, i32);

/// The instance of one of two generic functions that serves an integer stream type.
macro_rules! for_integer_type {
    ($dtype:expr, $real:ident, $complex:ident) => {
        match $dtype {
            Dtype::Uint8 => $real::<u8>,
            Dtype::Int8 => $real::<i8>,
            Dtype::Int16 => $real::<i16>,
            Dtype::Int32 => $real::<i32>,
            Dtype::ComplexUint8 => $complex::<u8>,
            Dtype::ComplexInt8 => $complex::<i8>,
            Dtype::ComplexInt16 => $complex::<i16>,
            other => anyhow::bail!("{other} is not an integer type"),
        }
    };
}

/// Converts the current signal, of any integer type, to `(x - zero) / full_scale` in float32 or
/// complex64.
pub(crate) fn push_to_float(
    builder: &mut Builder<'_>,
    label: Option<&'static str>,
    zero: f32,
    full_scale: f64,
) -> Result<()> {
    const CALL: &str = "to_float(in0, zero, gain)";
    fn real<T: Integer>(zero: f32, gain: f32) -> Pointwise {
        Pointwise::map(CALL, move |x: T| (x.to_float() - zero) * gain)
    }
    fn complex<T: Integer>(zero: f32, gain: f32) -> Pointwise
    where
        Complex<T>: Element,
    {
        let part = move |x: T| (x.to_float() - zero) * gain;
        Pointwise::map(CALL, move |x: Complex<T>| Complex32::new(part(x.re), part(x.im)))
    }
    let convert = for_integer_type!(builder.input(0).dtype, real, complex);
    let gain = full_scale.recip() as f32;
    let op = convert(zero, gain).include(CONVERT);
    builder.pointwise(label, op.scalar("zero", zero).scalar("gain", gain))
}

/// Converts the current signal to the integers nearest `x * full_scale + zero`, clipped to `dtype`.
/// NaN counts as 0.
pub(crate) fn push_quantise(
    builder: &mut Builder<'_>,
    label: Option<&'static str>,
    dtype: Dtype,
    zero: f32,
    full_scale: f64,
) -> Result<()> {
    #[inline(always)]
    fn quantise<T: Integer>(x: f32, gain: f32, zero: f32) -> T {
        let scaled = if x.is_nan() { 0.0 } else { x } * gain + zero;
        T::narrow((scaled.round_ties_even() as i32).clamp(T::RANGE.0, T::RANGE.1))
    }
    fn call<T: Integer>() -> String {
        let (lowest, highest) = T::RANGE;
        format!("quantise<{}>(in0, gain, zero, (int32){lowest}ll, {highest})", T::DTYPE)
    }
    fn real<T: Integer>(gain: f32, zero: f32) -> Pointwise {
        Pointwise::map(&call::<T>(), move |x| quantise::<T>(x, gain, zero))
    }
    fn complex<T: Integer>(gain: f32, zero: f32) -> Pointwise
    where
        Complex<T>: Element,
    {
        let part = move |x| quantise::<T>(x, gain, zero);
        Pointwise::map(&call::<T>(), move |x: Complex32| Complex::new(part(x.re), part(x.im)))
    }
    let convert = for_integer_type!(dtype, real, complex);
    let gain = full_scale as f32;
    let op = convert(gain, zero).include(CONVERT);
    builder.pointwise(label, op.scalar("zero", zero).scalar("gain", gain))
}

/// Converts the current signal, of float32, as a cast in C does: towards zero, and then wrapping.
pub(crate) fn push_truncate(builder: &mut Builder<'_>, dtype: Dtype) -> Result<()> {
    let op = with_type!(dtype, T in [u8, i8, i16, i32] => {
        Pointwise::map("(int32)in0", |x: f32| T::narrow(x as i32))
    });
    builder.pointwise(Some("truncate"), op)
}

fn divisor(builder: &Builder<'_>) -> Result<f64> {
    let scale = builder.get("scale")?;
    if scale == 0.0 {
        let message = "`scale` cannot be 0, since the input is divided by it";
        return Err(refuse("scale", message, "1 leaves the numbers as they are"));
    }
    Ok(scale)
}

fn to_float(name: &'static str, doc: &'static str, dtype: Dtype) -> BlockType {
    BlockType::new(name, doc, move |builder| {
        builder.expect(0, &[dtype])?;
        push_to_float(builder, None, 0.0, divisor(builder)?)
    })
    .param(Param::new("scale", Kind::Real, "What the input is divided by.").default(1.0).live())
}

fn from_float(name: &'static str, doc: &'static str, dtype: Dtype) -> BlockType {
    BlockType::new(name, doc, move |builder| {
        push_quantise(builder, None, dtype, builder.get("bias")?, builder.get("scale")?)
    })
    .param(Param::new("scale", Kind::Real, "What the input is multiplied by.").default(1.0).live())
    .param(Param::new("bias", Kind::Real, "What is then added.").default(0.0).live())
}

fn from_interleaved(name: &'static str, doc: &'static str, part: Dtype, pair: Dtype) -> BlockType {
    BlockType::new(name, doc, move |builder| {
        if builder.expect(0, &[part, pair])? == part {
            builder.reshape(pair, Vec::new())?;
        }
        push_to_float(builder, None, 0.0, divisor(builder)?)?;
        if builder.get("swap")? {
            let swap = |x: Complex32| Complex32::new(x.im, x.re);
            builder.pointwise(Some("swap"), Pointwise::map("{in0.im, in0.re}", swap))?;
        }
        Ok(())
    })
    .param(Param::new("scale", Kind::Real, "What the input is divided by.").default(1.0).live())
    .param(Param::new("swap", Kind::Bool, "Whether Q comes before I.").default(false))
}

fn to_interleaved(name: &'static str, doc: &'static str, part: Dtype, pair: Dtype) -> BlockType {
    BlockType::new(name, doc, move |builder| {
        push_quantise(builder, None, pair, 0.0, builder.get("scale")?)?;
        builder.reshape(part, Vec::new())
    })
    .param(Param::new("scale", Kind::Real, "What the input is multiplied by.").default(1.0).live())
}

pub fn types() -> Vec<BlockType> {
    use Dtype::{ComplexInt8, ComplexInt16, Int8, Int16, Int32, Uint8};
    vec![
        to_float("uchar_to_float", "Converts uint8 to float32.", Uint8),
        to_float("char_to_float", "Converts int8 to float32.", Int8),
        to_float("short_to_float", "Converts int16 to float32.", Int16),
        to_float("int_to_float", "Converts int32 to float32.", Int32),
        from_float("float_to_uchar", "Rounds and clips float32 to uint8.", Uint8),
        from_float("float_to_char", "Rounds and clips float32 to int8.", Int8),
        from_float("float_to_short", "Rounds and clips float32 to int16.", Int16),
        from_float("float_to_int", "Rounds and clips float32 to int32.", Int32),
        BlockType::new("char_to_short", "Converts int8 to int16, times 256.", |builder| {
            builder.pointwise(None, Pointwise::map("in0 * 256", |x: i8| i16::from(x) << 8))
        }),
        BlockType::new("short_to_char", "Gives the high byte of int16, as int8.", |builder| {
            builder.pointwise(None, Pointwise::map("in0 >> 8", |x: i16| (x >> 8) as i8))
        }),
        from_interleaved(
            "interleaved_char_to_complex",
            "Converts pairs of int8, or complex_int8, to complex64.",
            Int8,
            ComplexInt8,
        ),
        from_interleaved(
            "interleaved_short_to_complex",
            "Converts pairs of int16, or complex_int16, to complex64.",
            Int16,
            ComplexInt16,
        ),
        to_interleaved(
            "complex_to_interleaved_char",
            "Rounds and clips complex64 to a stream of int8, I then Q.",
            Int8,
            ComplexInt8,
        ),
        to_interleaved(
            "complex_to_interleaved_short",
            "Rounds and clips complex64 to a stream of int16, I then Q.",
            Int16,
            ComplexInt16,
        ),
    ]
}
