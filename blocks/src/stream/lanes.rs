//! Blocks that join several streams into one, or deal one out to several.

use anyhow::Result;
use cuflow_core::{BlockType, Builder, Inquiry, Interface, Kind, Param, Rate, Signal};

use super::weave::{MOST_LANES, Weave};
use super::{common_input, numbered, split_shape};
use crate::number::{samples, whole_numbers};
use crate::refusal::refuse;

const LONGEST_TURN: i64 = 1 << 30;

pub fn types() -> [BlockType; 7] {
    let blocksize =
        || Param::new("blocksize", Kind::Int(1, LONGEST_TURN), "The items in a turn.").default(1);
    let joining = |name, doc, build: fn(&mut Builder<'_>) -> Result<()>| {
        BlockType::new(name, doc, build).inputs(&["0"]).most_inputs(MOST_LANES)
    };
    let dealing = |name, doc, build: fn(&mut Builder<'_>) -> Result<()>| {
        let streams = Kind::Int(1, MOST_LANES as i64);
        BlockType::new(name, doc, build)
            .outputs(&["0", "1"])
            .interface_from(|inquiry| Ok(with_outputs(inquiry.get("streams")?)))
            .param(Param::new("streams", streams, "How many outputs it has.").default(2))
    };
    let lengths = |doc| Param::new("lengths", Kind::Reals, doc);
    let interleaves = "Takes items from its inputs in turn. It ends with the last whole round.";
    let deinterleaves = "Deals items to its outputs in turn. It ends with the last whole round.";
    let stacks = "Makes one item of an item from each input, along a new first axis.";
    let unstacks = "Splits each item into equal parts, one for each output.";
    let muxes = "Takes turns of any length from its inputs, until one lacks an item in its turn.";
    let demuxes = "Deals turns of any length to its outputs.";
    let inserts = "Puts the same items, such as a preamble, into a stream at regular intervals.";
    let offset = "How far into its first period the output starts.";
    [
        joining("interleave", interleaves, interleave).param(blocksize()),
        dealing("deinterleave", deinterleaves, deinterleave).param(blocksize()),
        joining("streams_to_vector", stacks, streams_to_vector),
        dealing("vector_to_streams", unstacks, vector_to_streams),
        joining("stream_mux", muxes, stream_mux).param(lengths("The items in each input's turn.")),
        BlockType::new("stream_demux", demuxes, stream_demux)
            .outputs(&["0"])
            .interface_from(an_output_for_each_length)
            .param(lengths("The items in each turn. There is an output for each.")),
        BlockType::new("vector_insert", inserts, vector_insert)
            .param(Param::new("vector", Kind::Numbers, "What each period starts with."))
            .param(Param::new("period", Kind::Int(1, LONGEST_TURN), "In items of the output."))
            .param(Param::new("offset", Kind::Int(0, LONGEST_TURN), offset).default(0)),
    ]
}

fn with_outputs(count: usize) -> Interface {
    Interface::new(vec!["in".into()], numbered(count))
}

fn an_output_for_each_length(inquiry: &Inquiry<'_>) -> Result<Interface> {
    Ok(with_outputs(inquiry.get::<Vec<f64>>("lengths")?.len().clamp(1, MOST_LANES)))
}

fn interleave(builder: &mut Builder<'_>) -> Result<()> {
    let (signal, lanes, turn) =
        (common_input(builder)?, builder.input_count(), builder.get("blocksize")?);
    let stage = Weave::new(&signal, vec![turn; lanes], true).in_periods(vec![signal]);
    builder.push(stage.rate(Rate::fixed(lanes * turn, turn)))
}

fn deinterleave(builder: &mut Builder<'_>) -> Result<()> {
    let (signal, lanes, turn) =
        (builder.input(0).clone(), builder.get("streams")?, builder.get("blocksize")?);
    let stage = Weave::new(&signal, vec![turn; lanes], false).in_periods(vec![signal; lanes]);
    builder.push(stage.rate(Rate::fixed(turn, lanes * turn)))
}

pub(crate) fn streams_to_vector(builder: &mut Builder<'_>) -> Result<()> {
    let (lane, lanes) = (common_input(builder)?, builder.input_count());
    let mut output = lane.clone();
    output.shape.insert(0, lanes);
    builder.push(Weave::new(&lane, vec![1; lanes], true).in_periods(vec![output]))
}

fn vector_to_streams(builder: &mut Builder<'_>) -> Result<()> {
    let (mut lane, lanes) = (builder.input(0).clone(), builder.get("streams")?);
    lane.shape = split_shape(&lane, lanes, "streams")?;
    builder.push(Weave::new(&lane, vec![1; lanes], false).in_periods(vec![lane; lanes]))
}

/// The length of each of so many turns, their sum, and the longest.
fn turns(builder: &Builder<'_>, lanes: usize) -> Result<(Vec<usize>, usize, usize)> {
    let lengths = whole_numbers(builder, "lengths", 0..=LONGEST_TURN)?;
    let lengths: Vec<usize> = lengths.into_iter().map(|length| length as usize).collect();
    let longest = lengths.iter().copied().max().unwrap_or(0);
    if lengths.len() != lanes || longest == 0 {
        let message = format!("`lengths` does not fit {lanes} streams");
        return Err(refuse("lengths", message, "give one for each, not all of them 0"));
    }
    let period = lengths.iter().sum();
    Ok((lengths, period, longest))
}

/// A signal with `up` items for each `down` of this one, whose length is not known.
fn scaled(signal: &Signal, up: usize, down: usize) -> Signal {
    let mut scaled = signal.clone();
    scaled.rate = signal.rate.filter(|_| up * down > 0).map(|rate| rate * up as f64 / down as f64);
    scaled.length = None;
    scaled
}

fn stream_mux(builder: &mut Builder<'_>) -> Result<()> {
    let signal = common_input(builder)?;
    let (lengths, period, longest) = turns(builder, builder.input_count())?;
    let mut outputs =
        (0..).zip(&lengths).map(|(port, turn)| scaled(builder.input(port), period, *turn));
    let output = outputs.find(|output| output.rate.is_some());
    let output = output.unwrap_or(scaled(&signal, 0, 1));
    let stage = Weave::new(&signal, lengths, true).item_by_item(vec![output]);
    builder.push(stage.rate(Rate::variable(1, 1).roughly(period, longest).or_less()))
}

fn stream_demux(builder: &mut Builder<'_>) -> Result<()> {
    let signal = builder.input(0).clone();
    let (lengths, period, longest) = turns(builder, builder.interface().outputs.len())?;
    let outputs = lengths.iter().map(|turn| scaled(&signal, *turn, period)).collect();
    let stage = Weave::new(&signal, lengths, false).item_by_item(outputs);
    builder.push(stage.rate(Rate::variable(1, 1).roughly(longest, period)))
}

fn vector_insert(builder: &mut Builder<'_>) -> Result<()> {
    let (signal, filler) = with_input_type!(builder, T in numbers => {
        let vector = samples::<T>(builder, "vector")?;
        (builder.expect_plain::<T>(0)?, bytemuck::cast_slice::<_, u8>(&vector).to_vec())
    });
    let (period, offset): (usize, usize) = (builder.get("period")?, builder.get("offset")?);
    let inserted = filler.len() / signal.item_size();
    if period <= inserted.max(offset) {
        let message = "`period` must be more than `offset` and the vector's length";
        return Err(refuse("period", message, "count the inserted items in it too"));
    }
    let passed = period - inserted;
    let weave = Weave::new(&signal, [inserted, passed], true).filled(filler, offset as u64);
    let stage = weave.item_by_item(vec![scaled(&signal, period, passed)]);
    builder.push(stage.rate(Rate::variable(1, 1).roughly(period, passed)))
}
