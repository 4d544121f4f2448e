//! Python's `math` module.

use std::f64::consts::{E, PI, TAU};

use num_integer::gcd;

use super::function::{Call, Function, define};
use crate::expr::object::whole;
use crate::expr::{Error, Object, Result};

pub(super) static CONSTANTS: &[(&str, Object)] = &[
    ("pi", Object::Float(PI)),
    ("tau", Object::Float(TAU)),
    ("e", Object::Float(E)),
    ("inf", Object::Float(f64::INFINITY)),
    ("nan", Object::Float(f64::NAN)),
];

pub(super) const FUNCTIONS: &[Function] = &[
    define("sqrt", "x", |call| unary(call, f64::sqrt)),
    define("exp", "x", |call| unary(call, f64::exp)),
    define("expm1", "x", |call| unary(call, f64::exp_m1)),
    define("log", "x base?", log),
    define("log2", "x", |call| unary(call, f64::log2)),
    define("log10", "x", |call| unary(call, f64::log10)),
    define("log1p", "x", |call| unary(call, f64::ln_1p)),
    define("sin", "x", |call| unary(call, f64::sin)),
    define("cos", "x", |call| unary(call, f64::cos)),
    define("tan", "x", |call| unary(call, f64::tan)),
    define("asin", "x", |call| unary(call, f64::asin)),
    define("acos", "x", |call| unary(call, f64::acos)),
    define("atan", "x", |call| unary(call, f64::atan)),
    define("sinh", "x", |call| unary(call, f64::sinh)),
    define("cosh", "x", |call| unary(call, f64::cosh)),
    define("tanh", "x", |call| unary(call, f64::tanh)),
    define("asinh", "x", |call| unary(call, f64::asinh)),
    define("acosh", "x", |call| unary(call, f64::acosh)),
    define("atanh", "x", |call| unary(call, f64::atanh)),
    define("degrees", "x", |call| unary(call, f64::to_degrees)),
    define("radians", "x", |call| unary(call, f64::to_radians)),
    define("fabs", "x", |call| unary(call, f64::abs)),
    define("atan2", "y x", |call| binary(call, f64::atan2)),
    define("hypot", "x y", |call| binary(call, f64::hypot)),
    define("copysign", "x y", |call| binary(call, f64::copysign)),
    define("fmod", "x y", |call| binary(call, |x, y| x % y)),
    define("pow", "x y", |call| binary(call, f64::powf)),
    define("floor", "x", |call| to_integer(call, f64::floor)),
    define("ceil", "x", |call| to_integer(call, f64::ceil)),
    define("trunc", "x", |call| to_integer(call, f64::trunc)),
    define("isfinite", "x", |call| Ok(Object::Bool(call.float(0)?.is_finite()))),
    define("isinf", "x", |call| Ok(Object::Bool(call.float(0)?.is_infinite()))),
    define("isnan", "x", |call| Ok(Object::Bool(call.float(0)?.is_nan()))),
    define("gcd", "integers...", |call| fold_integers(call, 0, |a, b| Some(gcd(a, b)))),
    define("lcm", "integers...", |call| {
        fold_integers(call, 1, |a, b| (a / gcd(a, b).max(1)).checked_mul(b))
    }),
    define("factorial", "n", factorial),
];

fn unary(call: &mut Call<'_>, function: fn(f64) -> f64) -> Result<Object> {
    call.finite(Object::Float(function(call.float(0)?)))
}

fn binary(call: &mut Call<'_>, function: fn(f64, f64) -> f64) -> Result<Object> {
    call.finite(Object::Float(function(call.float(0)?, call.float(1)?)))
}

fn log(call: &mut Call<'_>) -> Result<Object> {
    match call.count() {
        1 => unary(call, f64::ln),
        _ => binary(call, |x, base| if base > 0.0 { x.ln() / base.ln() } else { f64::NAN }),
    }
}

/// The first argument as an integer, by way of `round` if it is a float.
pub(super) fn to_integer(call: &mut Call<'_>, round: fn(f64) -> f64) -> Result<Object> {
    match call.object(0).as_int() {
        Some(value) => Ok(Object::Int(value)),
        None => whole(round(call.float(0)?)),
    }
}

fn fold_integers(
    call: &mut Call<'_>,
    start: u64,
    step: fn(u64, u64) -> Option<u64>,
) -> Result<Object> {
    let mut result = start;
    for position in 0..call.count() {
        result = step(result, call.int(position)?.unsigned_abs()).ok_or_else(Error::overflow)?;
    }
    result.try_into().map(Object::Int).map_err(|_| Error::overflow())
}

fn factorial(call: &mut Call<'_>) -> Result<Object> {
    match call.int(0)? {
        ..0 => Err(call.refuse("the number is negative")),
        n => (1..=n).try_fold(1, i64::checked_mul).map(Object::Int).ok_or_else(Error::overflow),
    }
}
