//! Bits to the points of a constellation, and back.

use anyhow::Result;
use cuflow_core::{BlockType, Builder, Dtype, Kind, Param, Pointwise, Rate, Stage, each_batch};
use num_complex::{Complex32, Complex64};

use super::FUNCTIONS;
use crate::design::firdes;
use crate::filter::push_polyphase;
use crate::refusal::refuse;

const ARMS: usize = 32;

pub fn types() -> [BlockType; 2] {
    let points = || Param::new("points", Kind::Numbers, "The point for each symbol, up to 256.");
    let modulator = "Turns bytes into symbols, high bit first, and shapes those with a \
                     root-raised-cosine pulse that is 11 * samples_per_symbol symbols long.";
    let code = "What each group of bits is replaced by first, such as a Gray code.";
    let differential = "Sends the running sum of the symbols.";
    let samples = "Items out for each symbol, from 2 to 256.";
    let truncate = "Drops the items before the first symbol's pulse nears its peak.";
    let decoder = "Gives the number of the nearest point, as uint8.";
    let sectors = "The columns and rows of a grid about zero. With one, it decides as for the \
                   middle of the nearest cell.";
    [
        BlockType::new("constellation_modulator", modulator, modulate)
            .param(points())
            .param(Param::new("pre_diff_code", Kind::Reals, code).default(Vec::<f64>::new()))
            .param(Param::new("differential", Kind::Bool, differential).default(true))
            .param(Param::new("samples_per_symbol", Kind::Int(2, 256), samples).default(2))
            .param(Param::new("excess_bw", Kind::Positive, "The pulse's roll-off.").default(0.35))
            .param(Param::new("truncate", Kind::Bool, truncate).default(false)),
        BlockType::new("constellation_decoder", decoder, decode)
            .param(points())
            .param(Param::new("sectors", Kind::Shape, sectors).optional())
            .param(Param::new("sector_size", Kind::Reals, "A cell's width and height.").optional()),
    ]
}

/// The parameter `points`.
pub(crate) fn points(builder: &Builder<'_>) -> Result<Vec<Complex32>> {
    let points: Vec<Complex32> = builder.get("points")?;
    if !(2..=256).contains(&points.len()) {
        let message = format!("there must be from 2 to 256 points, not {}", points.len());
        return Err(refuse("points", message, "BPSK is [-1, 1]"));
    }
    Ok(points)
}

/// As `nearest_point` in the kernel.
pub(crate) fn nearest(points: &[Complex32], x: Complex32) -> usize {
    let distances = points.iter().map(|point| (x - point).norm_sqr()).enumerate();
    distances.fold((0, f32::INFINITY), |best, next| if next.1 < best.1 { next } else { best }).0
}

/// Moves each sample to the middle of the nearest cell of a grid, if there is one.
fn push_sectors(builder: &mut Builder<'_>) -> Result<()> {
    let pair =
        |name| -> Result<Vec<f32>> { Ok(builder.get::<Option<_>>(name)?.unwrap_or_default()) };
    let (cells, size) = match (&pair("sectors")?[..], &pair("sector_size")?[..]) {
        ([], []) => return Ok(()),
        (&[columns, rows], &[width, height]) if width > 0.0 && height > 0.0 => {
            (Complex32::new(columns, rows), Complex32::new(width, height))
        }
        _ => {
            let message = "`sectors` and `sector_size` need two numbers each, above 0";
            return Err(refuse("sectors", message, "leave both out for no grid"));
        }
    };
    let middle = |x: f32, cells: f32, size: f32| {
        ((x / size + cells / 2.0).floor().max(0.0).min(cells - 1.0) + (1.0 - cells) / 2.0) * size
    };
    let code = "{cell_middle(in0.re, cells.re, size.re), cell_middle(in0.im, cells.im, size.im)}";
    let op = Pointwise::map(code, move |x: Complex32| {
        Complex32::new(middle(x.re, cells.re, size.re), middle(x.im, cells.im, size.im))
    });
    builder
        .pointwise(Some("grid"), op.include(FUNCTIONS).scalar("cells", cells).scalar("size", size))
}

fn decode(builder: &mut Builder<'_>) -> Result<()> {
    push_sectors(builder)?;
    let (points, table) = (points(builder)?, points(builder)?);
    let outputs = [(Dtype::Uint8, "nearest_point(in0, points, count)")];
    let op = Pointwise::new(&[Dtype::Complex64], &outputs, move |tile| {
        let input = tile.input::<Complex32>(0);
        for (y, x) in tile.output::<u8>(0).iter_mut().zip(input) {
            *y = nearest(&points, *x) as u8;
        }
    });
    let op = op.include(FUNCTIONS).table("points", &table).scalar("count", table.len() as i32);
    builder.pointwise(None, op)
}

fn modulate(builder: &mut Builder<'_>) -> Result<()> {
    push_symbols(builder)?;
    let (samples, rate): (usize, _) = (builder.get("samples_per_symbol")?, ARMS as f64);
    let symbols = 11 * samples;
    let pulse =
        firdes::root_raised_cosine(rate, rate, 1.0, builder.get("excess_bw")?, ARMS * symbols)?;
    let taps: Vec<Complex64> = pulse.into_iter().map(Into::into).collect();
    push_polyphase(builder, &taps, ARMS, samples as f64)?;
    builder.skip(if builder.get("truncate")? { (samples * (symbols - 1) / 2) as u64 } else { 0 })
}

fn push_symbols(builder: &mut Builder<'_>) -> Result<()> {
    let output = builder.expect_plain::<u8>(0)?.with_dtype(Dtype::Complex64);
    let (points, differential): (_, bool) = (points(builder)?, builder.get("differential")?);
    let bits = points.len().ilog2() as usize;
    let arity = 1 << bits;
    let mut code: Vec<usize> = builder.get("pre_diff_code")?;
    if code.is_empty() {
        code = (0..arity).collect();
    }
    if code.len() != points.len() && code.len() != arity || code.iter().any(|n| *n >= points.len())
    {
        let message = "`pre_diff_code` must have the number of a point for each point";
        return Err(refuse("pre_diff_code", message, "leave it out for none"));
    }
    let mut sent = 0;
    let stage = Stage::host(vec![output], move |_| {
        Ok(each_batch(move |work| {
            let (inputs, mut outputs) = work.split();
            let bytes = inputs.get::<u8>(0);
            let bit = |n: usize| usize::from(bytes[n / 8] >> (7 - n % 8) & 1);
            for (n, y) in outputs.get::<Complex32>(0).iter_mut().enumerate() {
                let symbol = code[(n * bits..(n + 1) * bits).fold(0, |high, n| high << 1 | bit(n))];
                sent = if differential { (sent + symbol) % arity } else { symbol };
                *y = points[sent];
            }
            Ok(())
        }))
    });
    // A symbol is given once its last bit has come.
    builder.push(stage.rate(Rate::resampling(8, bits, bits - 1)).label("symbols"))
}
