//! The types that standard blocks compute with, so that a family is written once over them.

use anyhow::Result;
use cuflow_core::{Builder, Element, Kind, Param, Value};
use num_complex::{Complex32, Complex64};

use crate::refusal::refuse;

/// Evaluates `body` with `T` as whichever of the listed types `dtype` stands for.
macro_rules! with_type {
    ($dtype:expr, $T:ident in numbers => $body:expr) => {
        with_type!($dtype, $T in [num_complex::Complex32, f32, i32, i16, i8, u8] => $body)
    };
    ($dtype:expr, $T:ident in [$($rust:ty),+] => $body:expr) => {
        match $dtype {
            $(<$rust as cuflow_core::Element>::DTYPE => {
                type $T = $rust;
                $body
            })+
            other => anyhow::bail!("it does not work in {other}"),
        }
    };
}

/// As `with_type`, for the type of input 0. Any other is an error that names the connection.
macro_rules! with_input_type {
    ($builder:ident, $T:ident in numbers => $body:expr) => {
        with_input_type!($builder, $T in [num_complex::Complex32, f32, i32, i16, i8, u8] => $body)
    };
    ($builder:ident, $T:ident in reals => $body:expr) => {
        with_input_type!($builder, $T in [f32, i32, i16, i8, u8] => $body)
    };
    ($builder:ident, $T:ident in integers => $body:expr) => {
        with_input_type!($builder, $T in [u8, i8, i16, i32] => $body)
    };
    ($builder:ident, $T:ident in [$($rust:ty),+] => $body:expr) => {{
        let dtype = $builder.expect(0, &[$(<$rust as cuflow_core::Element>::DTYPE),+])?;
        with_type!(dtype, $T in [$($rust),+] => $body)
    }};
}

pub const NUMBER_NAMES: &[&str] = &["complex64", "float32", "int32", "int16", "int8", "uint8"];
pub const INTEGER_NAMES: &[&str] = NUMBER_NAMES.split_at(2).1;

/// Integers wrap.
pub trait Number: Element {
    /// The CUDA type to work in. Unsigned, for integers, since only that wraps by definition.
    const WORKING: &'static str;
    fn exactly(value: Complex64) -> Option<Self>;
    fn value(self) -> Value;
    fn add(self, other: Self) -> Self;
    fn subtract(self, other: Self) -> Self;
    fn multiply(self, other: Self) -> Self;
    fn divide(self, other: Self) -> Self;
}

/// An integer, as the 32 bits that a cast in a kernel would make of it.
pub trait Integer: Number {
    fn widen(self) -> u32;
    fn wrap(bits: u32) -> Self;
}

macro_rules! number {
    ($rust:ty, $working:literal, $wide:ty, $exactly:expr, $($name:ident = $function:expr),+) => {
        impl Number for $rust {
            const WORKING: &'static str = $working;

            fn exactly(value: Complex64) -> Option<Self> {
                $exactly(value)
            }

            fn value(self) -> Value {
                <$wide>::from(self).into()
            }

            $(#[inline(always)]
            fn $name(self, other: Self) -> Self {
                $function(self, other)
            })+
        }
    };
}

macro_rules! integers {
    ($($rust:ty),+) => {$(
        number!(
            $rust, "uint32", i64, whole,
            add = Self::wrapping_add, subtract = Self::wrapping_sub, multiply = Self::wrapping_mul,
            divide = |a: Self, b| if b == 0 { 0 } else { a.wrapping_div(b) }
        );

        impl Integer for $rust {
            #[inline(always)]
            fn widen(self) -> u32 {
                self as u32
            }

            #[inline(always)]
            fn wrap(bits: u32) -> Self {
                bits as Self
            }
        }
    )+};
}

macro_rules! float {
    ($rust:ty, $working:literal, $exactly:expr) => {
        number!(
            $rust,
            $working,
            $rust,
            $exactly,
            add = std::ops::Add::add,
            subtract = std::ops::Sub::sub,
            multiply = std::ops::Mul::mul,
            divide = std::ops::Div::div
        );
    };
}

fn whole<T: TryFrom<i64>>(value: Complex64) -> Option<T> {
    T::try_from(value.re as i64).ok().filter(|_| value.im == 0.0 && value.re.fract() == 0.0)
}

integers!(u8, i8, i16, i32);
float!(f32, "float32", |value: Complex64| (value.im == 0.0).then_some(value.re as f32));
float!(Complex32, "complex64", |value: Complex64| {
    Some(Complex32::new(value.re as f32, value.im as f32))
});

/// The numbers of a parameter, as samples.
pub fn samples<T: Number>(builder: &Builder<'_>, name: &str) -> Result<Vec<T>> {
    let sample = |value: Complex64| {
        T::exactly(value).ok_or_else(|| {
            let shown = if value.im == 0.0 { value.re.to_string() } else { value.to_string() };
            let message = format!("`{name}` holds {shown}, which is no {}", T::DTYPE);
            refuse(name, message, "change the number, or the stream's type")
        })
    };
    builder.get::<Vec<Complex64>>(name)?.into_iter().map(sample).collect()
}

/// The numbers of a parameter, which must be whole and within `range`.
pub fn whole_numbers(
    builder: &Builder<'_>,
    name: &str,
    range: std::ops::RangeInclusive<i64>,
) -> Result<Vec<i64>> {
    let values = builder.get::<Vec<i64>>(name).ok();
    values.filter(|values| values.iter().all(|value| range.contains(value))).ok_or_else(|| {
        let help = format!("give whole numbers from {} to {}", range.start(), range.end());
        refuse(name, format!("a number in `{name}` will not do"), help)
    })
}

pub fn dtype_param(names: &'static [&'static str], default: &'static str) -> Param {
    Param::new("dtype", Kind::Choice(names), "The type of its samples.").default(default)
}
