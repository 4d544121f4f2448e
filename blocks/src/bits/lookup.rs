//! Tables that an integer stream indexes.

use anyhow::Result;
use cuflow_core::{BlockType, Builder, Kind, Param, Pointwise};
use num_complex::Complex32;

use crate::number::{Integer, NUMBER_NAMES, Number, dtype_param, samples, whole_numbers};
use crate::refusal::refuse;
use crate::stream::push_repeat;

pub fn types() -> [BlockType; 2] {
    let maps = "Replaces each uint8 with its entry in a table. Those past its end are unchanged.";
    let symbols = "Replaces each integer with its symbol. One that has none gives zeros.";
    let dimension = "The items in each symbol. N items give N * dimension.";
    [
        BlockType::new("map", maps, map)
            .param(Param::new("map", Kind::Reals, "The entries. Each wraps to 8 bits.").live()),
        BlockType::new("chunks_to_symbols", symbols, chunks_to_symbols)
            .param(Param::new("symbol_table", Kind::Numbers, "The symbols, from 0 up.").live())
            .param(Param::new("dimension", Kind::Int(1, 1 << 24), dimension).default(1))
            .param(dtype_param(&NUMBER_NAMES[..2], "complex64")),
    ]
}

fn map(builder: &mut Builder<'_>) -> Result<()> {
    let entries = whole_numbers(builder, "map", i32::MIN.into()..=i32::MAX.into())?;
    let table: [u8; 256] = std::array::from_fn(|x| entries.get(x).map_or(x as u8, |y| *y as u8));
    let op = Pointwise::map("entries[in0]", move |x: u8| table[usize::from(x)]);
    builder.pointwise(None, op.table("entries", &table))
}

fn chunks_to_symbols(builder: &mut Builder<'_>) -> Result<()> {
    let dimension: usize = builder.get("dimension")?;
    let op = with_input_type!(builder, I in integers => {
        if dimension > 1 {
            builder.expect_plain::<I>(0)?;
        }
        with_type!(builder.get("dtype")?, O in [Complex32, f32] => look_up::<I, O>(builder, dimension)?)
    });
    if dimension > 1 {
        push_repeat(builder, Some("repeat"), dimension)?;
    }
    builder.pointwise(None, op)
}

/// For a stream in which each chunk comes `dimension` times.
fn look_up<I: Integer, O: Number>(builder: &Builder<'_>, dimension: usize) -> Result<Pointwise> {
    let mut table = samples::<O>(builder, "symbol_table")?;
    let symbols = table.len() / dimension;
    if symbols == 0 {
        let message = "`symbol_table` holds no whole symbol";
        return Err(refuse("symbol_table", message, "give `dimension` numbers for each"));
    }
    // One more, of zeros, for any chunk that is out of range.
    table.truncate(symbols * dimension);
    table.extend(vec![O::zeroed(); dimension]);
    let code =
        format!("symbols[min((uint32)in0, {symbols}u) * {dimension}ull + index % {dimension}]");
    let entries = table.clone();
    let op = Pointwise::new(&[I::DTYPE], &[(O::DTYPE, &code)], move |tile| {
        let parts = (0..dimension).cycle().skip((tile.first() % dimension as u64) as usize);
        let chunks = tile.input::<I>(0).iter().zip(parts);
        for (y, (x, part)) in tile.output::<O>(0).iter_mut().zip(chunks) {
            *y = entries[(x.widen() as usize).min(symbols) * dimension + part];
        }
    });
    Ok(op.table("symbols", &table))
}
