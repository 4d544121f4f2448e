//! Blocks that regroup, route, cut or pace streams without changing their samples.

mod delay;
mod gather;
mod lanes;
mod probe;
mod reinterpret;
mod selector;
mod throttle;
mod weave;

use std::time::Duration;

use anyhow::Result;
use cuflow_core::{BlockType, Builder, Kind, Param, Problem, Signal, Stage, Tag, Work};

use crate::refusal::refuse;

pub(crate) use gather::push_repeat;
pub(crate) use {lanes::streams_to_vector, weave::MOST_LANES};

pub fn types() -> Vec<BlockType> {
    let items = |doc| Param::new("items", Kind::Int(0, i64::MAX), doc);
    let vectors =
        "Groups items into larger ones, at no cost. Items left over at the end are dropped.";
    let new_axes = "How many items go into each, or a list of lengths for several new axes.";
    let mut types = vec![
        BlockType::new("head", "Passes the first items and then ends, at no cost.", |builder| {
            builder.limit(builder.get("items")?);
            Ok(())
        })
        .param(items("How many to pass.")),
        BlockType::new("skiphead", "Drops the first items, at no cost.", skiphead)
            .param(items("How many to drop.")),
        BlockType::new("stream_to_vector", vectors, stream_to_vector).param(Param::new(
            "items",
            Kind::Shape,
            new_axes,
        )),
        BlockType::new(
            "vector_to_stream",
            "Splits each item into smaller ones, at no cost.",
            vector_to_stream,
        )
        .param(
            Param::new(
                "items",
                Kind::Int(1, i64::MAX),
                "How many each gives; by default, its first axis.",
            )
            .optional(),
        ),
        BlockType::new("null_sink", "Discards its input where it is, with no copy.", |builder| {
            builder.push(Stage::discard())
        })
        .outputs(&[]),
        reinterpret::block_type(),
        throttle::block_type(),
        delay::block_type(),
    ];
    types.extend(gather::types().into_iter().chain(lanes::types()));
    types.extend(probe::types().into_iter().chain(selector::types()));
    types
}

fn skiphead(builder: &mut Builder<'_>) -> Result<()> {
    let items = builder.get("items")?;
    builder.skip(items)?;
    builder.annotate(|signal| {
        let skipped =
            signal.rate.and_then(|rate| Duration::try_from_secs_f64(items as f64 / rate).ok());
        signal.start =
            signal.start.zip(skipped).and_then(|(start, skipped)| start.checked_add(skipped));
    });
    Ok(())
}

fn stream_to_vector(builder: &mut Builder<'_>) -> Result<()> {
    let input = builder.input(0);
    let mut shape: Vec<usize> = builder.get("items")?;
    shape.extend(&input.shape);
    builder.reshape(input.dtype, shape)
}

fn vector_to_stream(builder: &mut Builder<'_>) -> Result<()> {
    let input = builder.input(0);
    let items =
        builder.get::<Option<usize>>("items")?.or(input.shape.first().copied()).unwrap_or(1);
    builder.reshape(input.dtype, split_shape(input, items, "items")?)
}

/// The shape of one of so many parts of an item.
fn split_shape(input: &Signal, parts: usize, param: &str) -> Result<Vec<usize>> {
    if !input.item_len().is_multiple_of(parts) {
        let message = format!("an item of {input} does not split into {parts}");
        let help = format!("make `{param}` a divisor of {}", input.item_len());
        return Err(refuse(param, message, help));
    }
    // Trailing axes that survive the split whole keep their shape.
    let len = input.item_len() / parts;
    let mut suffixes = (0..=input.shape.len()).rev().map(|axis| &input.shape[axis..]);
    let kept = suffixes.find(|axes| axes.iter().product::<usize>() == len);
    Ok(kept.map_or(vec![len], <[usize]>::to_vec))
}

/// Input 0, or an error unless every input has items like its own.
pub(crate) fn common_input(builder: &Builder<'_>) -> Result<Signal> {
    let first = builder.input(0);
    for port in 1..builder.input_count() {
        let other = builder.input(port);
        if (other.dtype, &other.shape) != (first.dtype, &first.shape) {
            let problem = Problem::new(format!("its inputs differ: {first} and {other}"));
            return Err(problem.help("give them one type and one shape").input(port).into());
        }
    }
    Ok(first.clone())
}

fn numbered(ports: usize) -> Vec<String> {
    (0..ports).map(|port| port.to_string()).collect()
}

/// Passes on the tags of an input's first items. `image` gives the place in the output's window of
/// an item in the input's, if it has one.
fn pass_tags(
    work: &mut Work<'_>,
    (input, output): (usize, usize),
    items: usize,
    image: impl Fn(u64) -> Option<u64>,
) -> Result<()> {
    let (from, to) = (work.input_index(input), work.output_index(output));
    let moved = |tag: &Tag| {
        let index = to + image(tag.index - from)?;
        let mut tag = tag.clone();
        tag.index = index;
        Some(tag)
    };
    let passed = work.tags(input).iter().take_while(|tag| tag.index < from + items as u64);
    let tags: Vec<Tag> = passed.filter_map(moved).collect();
    tags.into_iter().try_for_each(|tag| work.add_tag(output, tag))
}
