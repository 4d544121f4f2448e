//! The sample rate, for blocks whose parameters are in hertz or seconds.

use anyhow::Result;
use cuflow_core::{Builder, Kind, Param, Rate};

use crate::refusal::refuse;

/// The parameter that [`input_rate`] reads.
pub fn rate_param() -> Param {
    let doc = "The input's rate; by default, that of its edge.";
    Param::new("rate", Kind::Positive, doc).unit("S/s").optional()
}

/// The parameter `rate`, or else the rate of the input's edge.
pub fn known_rate(builder: &Builder<'_>) -> Result<f64> {
    let rate = builder.get::<Option<f64>>("rate")?.or(builder.input(0).rate);
    let help = "set `rate` on the source, or here";
    rate.ok_or_else(|| refuse("rate", "the input's rate is not known", help))
}

/// As [`known_rate`], and the edge is given it if it has none.
pub fn input_rate(builder: &mut Builder<'_>) -> Result<f64> {
    let rate = known_rate(builder)?;
    builder.annotate(|signal| signal.rate = signal.rate.or(Some(rate)));
    Ok(rate)
}

/// A variable rate of about `ratio` items out for each item in.
pub fn about(ratio: f64) -> Rate {
    const UNIT: f64 = 1024.0;
    let (up, down) = if ratio < 1.0 { (UNIT, UNIT / ratio) } else { (UNIT * ratio, UNIT) };
    Rate::variable(1, 1).roughly(up as usize, down as usize)
}
