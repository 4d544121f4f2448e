//! Regroups a stream of bits. Bits at the end that fill no item are dropped.

use anyhow::Result;
use cuflow_core::{BlockType, Builder, Kind, Param, Rate};

use crate::each_output::EachOutput;
use crate::messages::{Packet, push_packet_function};
use crate::number::Integer;
use crate::refusal::refuse;

pub fn types() -> [BlockType; 5] {
    let bits = |name, doc| Param::new(name, Kind::Int(1, 32), doc);
    let endianness = |default, doc| {
        Param::new("endianness", Kind::Choice(&["msb_first", "lsb_first"]), doc).default(default)
    };
    let of_packed = || endianness("msb_first", "The order of the bits in a packed item.");
    let chunk = || bits("bits_per_chunk", "The bits in each chunk, highest first.");
    let packs = "Packs the lowest bit of each k items into one, the first highest.";
    let unpacks = "Gives each of the lowest k bits of an item as an item, the highest first.";
    let repacks = "Regroups the lowest k bits of each item into items of l bits.";
    let packets =
        "If given, each packet of uint8 that such a tag starts is done alone, on the host.";
    let pad = "Whether a packet's last bits are made up to an item with zeros, or dropped. GNU \
               Radio 3.10.5 lets those that it should drop shift the next packet.";
    let chunks = "Cuts whole items into chunks of bits, one to an item.";
    let unchunks = "Packs chunks of bits, one to an item, into whole items.";
    [
        BlockType::new("pack_k_bits", packs, |builder| {
            push_repack(builder, Word::msb_first(1), Word::msb_first(builder.get("k")?))
        })
        .param(bits("k", "The bits in each output.").default(8)),
        BlockType::new("unpack_k_bits", unpacks, |builder| {
            push_repack(builder, Word::msb_first(builder.get("k")?), Word::msb_first(1))
        })
        .param(bits("k", "The bits in each input.").default(8)),
        BlockType::new("repack_bits", repacks, repack_bits)
            .param(bits("k", "The bits in each input."))
            .param(bits("l", "The bits in each output."))
            .param(endianness("lsb_first", "The order of the bits, in both."))
            .param(Param::new("length_key", Kind::Text, packets).optional())
            .param(Param::new("pad", Kind::Bool, pad).default(true)),
        BlockType::new("packed_to_unpacked", chunks, |builder| {
            let (packed, chunk) = packed_and_chunk(builder)?;
            push_repack(builder, packed, chunk)
        })
        .param(chunk())
        .param(of_packed()),
        BlockType::new("unpacked_to_packed", unchunks, |builder| {
            let (packed, chunk) = packed_and_chunk(builder)?;
            push_repack(builder, chunk, packed)
        })
        .param(chunk())
        .param(of_packed()),
    ]
}

/// The lowest bits of an item, and the order in which they go.
#[derive(Clone, Copy)]
struct Word {
    bits: usize,
    lsb_first: bool,
}

impl Word {
    fn msb_first(bits: usize) -> Self {
        Self { bits, lsb_first: false }
    }

    fn as_declared(builder: &Builder<'_>, bits: usize) -> Result<Self> {
        Ok(Self { bits, lsb_first: builder.get::<String>("endianness")? == "lsb_first" })
    }

    /// Turns its bits to or from the order in which the first is highest, and drops the rest.
    #[inline(always)]
    fn ordered(self, value: u32) -> u32 {
        let spare = 32 - self.bits;
        if self.lsb_first { value.reverse_bits() >> spare } else { value << spare >> spare }
    }
}

/// A parameter that counts bits of one item.
fn fitting(builder: &Builder<'_>, name: &str) -> Result<usize> {
    let (bits, dtype) = (builder.get(name)?, builder.input(0).dtype);
    if bits > 8 * dtype.size() {
        let message = format!("an item of {dtype} does not hold {bits} bits");
        return Err(refuse(name, message, "use fewer, or a wider type"));
    }
    Ok(bits)
}

fn packed_and_chunk(builder: &Builder<'_>) -> Result<(Word, Word)> {
    let packed = Word::as_declared(builder, 8 * builder.input(0).dtype.size())?;
    Ok((packed, Word::msb_first(fitting(builder, "bits_per_chunk")?)))
}

fn repack_bits(builder: &mut Builder<'_>) -> Result<()> {
    let from = Word::as_declared(builder, fitting(builder, "k")?)?;
    let to = Word { bits: fitting(builder, "l")?, ..from };
    let Some(key) = builder.get("length_key")? else {
        return push_repack(builder, from, to);
    };
    let spare = if builder.get("pad")? { to.bits - 1 } else { 0 };
    push_packet_function(builder, builder.expect_plain::<u8>(0)?, key, move |inputs, output| {
        let Packet { bytes, tags } = &mut inputs[0];
        output.bytes.resize((bytes.len() * from.bits + spare) / to.bits, 0);
        bytes.resize(bytes.len() + spare, 0);
        repack(bytes, &mut output.bytes, from, to);
        tags.iter_mut().for_each(|tag| tag.index = tag.index * from.bits as u64 / to.bits as u64);
        output.tags.append(tags);
    })
}

fn push_repack(builder: &mut Builder<'_>, from: Word, to: Word) -> Result<()> {
    let (signal, function) = with_input_type!(builder, T in integers => {
        let cpu = move |input: &[T], output: &mut [T], _: &[u32]| repack(input, output, from, to);
        (builder.expect_plain::<T>(0)?, EachOutput::new(kernel_file!("outputs/repack.cuh"), cpu))
    });
    let function = function
        .define("IN_BITS", from.bits)
        .define("IN_LSB_FIRST", from.lsb_first)
        .define("OUT_BITS", to.bits)
        .define("OUT_LSB_FIRST", to.lsb_first);
    // The fewest inputs that give whole outputs, so that every batch starts on both.
    let down = (1..to.bits).find(|n| (n * from.bits).is_multiple_of(to.bits)).unwrap_or(to.bits);
    let stage = function.stage(builder, signal);
    builder.push(stage.rate(Rate::resampling(down * from.bits / to.bits, down, down - 1)))
}

fn repack<T: Integer>(input: &[T], output: &mut [T], from: Word, to: Word) {
    let (mut held, mut count, mut input) = (0u64, 0, input.iter());
    for y in output {
        while count < to.bits
            && let Some(x) = input.next()
        {
            held = held << from.bits | u64::from(from.ordered(x.widen()));
            count += from.bits;
        }
        count -= to.bits;
        *y = T::wrap(to.ordered((held >> count) as u32));
    }
}
