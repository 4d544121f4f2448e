//! Sources that give the numbers in their parameters.

use anyhow::Result;
use cuflow_core::{
    BlockType, Builder, Kind, Param, Pointwise, Signal, Stage, Tag, Value, Work, each_batch,
};

use super::{any_dtype, declared_signal, generator, rate_param};
use crate::number::{Number, samples};
use crate::refusal::refuse;

pub fn types() -> [BlockType; 3] {
    let source = |name, doc, build: fn(&mut Builder<'_>) -> Result<()>| {
        BlockType::new(name, doc, build).inputs(&[])
    };
    let tags = "A list of tables, each with the `offset` of an item, a `key` and a `value`. They \
                repeat with the vector.";
    let repeat = "Whether it starts again at the end, for ever.";
    [
        source("null_source", "Gives zeros.", |builder| {
            let signal = shaped_signal(builder)?;
            let op = with_type!(signal.dtype, T in numbers => generator("{}", |_, _| T::default()));
            builder.generate(&signal, op)
        }),
        source("const_source", "Gives one value, for ever.", const_source)
            .param(Param::new("value", Kind::Number, "The value.").live()),
        source("vector_source", "Gives the samples in a list.", vector_source)
            .param(Param::new("vector", Kind::Numbers, "The samples. Their count is fixed.").live())
            .param(Param::new("repeat", Kind::Bool, repeat).default(false))
            .param(Param::new("tags", Kind::Any, tags).optional()),
    ]
    .map(|source| {
        let shape = Param::new("shape", Kind::Shape, "The axes of each item.").optional();
        source.param(any_dtype()).param(rate_param().optional()).param(shape)
    })
}

fn shaped_signal(builder: &Builder<'_>) -> Result<Signal> {
    let mut signal = declared_signal(builder)?;
    signal.shape = builder.get::<Option<_>>("shape")?.unwrap_or_default();
    Ok(signal)
}

fn const_source(builder: &mut Builder<'_>) -> Result<()> {
    let signal = shaped_signal(builder)?;
    let op = with_type!(signal.dtype, T in numbers => {
        let value = samples::<T>(builder, "value")?[0];
        generator("value", move |_, _| value).scalar("value", value)
    });
    builder.generate(&signal, op)
}

fn vector_source(builder: &mut Builder<'_>) -> Result<()> {
    let signal = shaped_signal(builder)?;
    let len = signal.shape.iter().fold(1, |len: usize, axis| len.saturating_mul(*axis));
    let (op, count) = with_type!(signal.dtype, T in numbers => {
        let vector = samples::<T>(builder, "vector")?;
        let count = vector.len();
        (cycle(vector, len), count)
    });
    if !count.is_multiple_of(len) {
        let message = format!("{count} samples make no whole number of {signal}");
        return Err(refuse("vector", message, format!("give a multiple of {len}")));
    }
    let (items, repeats) = ((count / len) as u64, builder.get::<bool>("repeat")?);
    builder.generate(&signal, op)?;
    if !repeats || items == 0 {
        builder.limit(items);
    }
    let tags = declared_tags(builder)?;
    if tags.is_empty() || items == 0 {
        return Ok(());
    }
    let spacing = if repeats { items as f64 / tags.len() as f64 } else { items as f64 };
    let mark = move |work: &mut Work<'_>| {
        let (first, end) = (work.index(), work.index() + work.items() as u64);
        for Tag { index, key, value, .. } in &tags {
            let next = index + first.saturating_sub(*index).next_multiple_of(items);
            for index in (next..end).step_by(items as usize) {
                work.add_tag(0, Tag::new(index, key, value.clone()))?;
            }
        }
        work.copy(0, 0)
    };
    let stage = Stage::beside_input(vec![signal], |_| Ok(each_batch(mark)));
    builder.push(stage.finite_memory().tag_spacing(spacing).label("tags"))
}

/// Gives `vector` over and over, in items of `len`.
fn cycle<T: Number>(mut vector: Vec<T>, len: usize) -> Pointwise {
    vector.resize(vector.len().max(1), T::zeroed());
    let code = format!("samples[(index * {len} + element) % {}]", vector.len());
    let table = vector.clone();
    let op = Pointwise::new(&[], &[(T::DTYPE, &code)], move |tile| {
        let start = (tile.first() % vector.len() as u64) as usize;
        let output = tile.output::<T>(0);
        let (head, rest) = output.split_at_mut(output.len().min(vector.len() - start));
        head.copy_from_slice(&vector[start..][..head.len()]);
        rest.chunks_mut(vector.len()).for_each(|run| run.copy_from_slice(&vector[..run.len()]));
    });
    op.table("samples", &table)
}

fn declared_tags(builder: &Builder<'_>) -> Result<Vec<Tag>> {
    let tag = |entry: &Value| {
        let (key, value): (String, Value) = (entry.get("key")?, entry.get("value")?);
        Some(Tag::new(entry.get("offset")?, key, value))
    };
    let entries = builder.get::<Option<Vec<Value>>>("tags")?.unwrap_or_default();
    let tags = entries.iter().map(|entry| {
        tag(entry).ok_or_else(|| {
            let help = "write each as { offset = 0, key = \"start\", value = true }";
            refuse("tags", format!("{entry} is not a tag"), help)
        })
    });
    tags.collect()
}
