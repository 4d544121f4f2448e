//! What comes before the samples in a packet.

use std::ops::Range;

use anyhow::Result;
use cuflow_core::{Builder, Kind, Param, Value};

use super::vita49::{self, Timestamp};
use crate::network::wire::Convention;
use crate::refusal::refuse;

const KINDS: &[&str] = &["none", "gnuradio", "gnuradio_sized", "sequence", "vita49"];
const FIELD_PARAMS: [&str; 5] =
    ["header_size", "sequence_offset", "sequence_size", "sequence_order", "sequence_step"];
const LARGEST_HEADER: i64 = 4096;

#[derive(Clone, Copy)]
pub enum Header {
    None,
    Sequence(Field),
    Vita49 { stream: Option<u32> },
}

/// A header of fixed size that holds a counter.
#[derive(Clone, Copy)]
pub struct Field {
    header_size: usize,
    offset: usize,
    size: usize,
    big_endian: bool,
    step: u64,
    first: u64,
    /// Whether the packet's size follows the counter, in 16 bits.
    states_size: bool,
}

const GNU_RADIO: Field = Field {
    header_size: 8,
    offset: 0,
    size: 8,
    big_endian: false,
    step: 1,
    first: 1,
    states_size: false,
};

/// How packets are numbered: by a counter of `bits`, which each advances by `step`.
#[derive(Clone, Copy)]
pub struct Counter {
    pub bits: u32,
    pub step: u64,
}

pub enum Packet {
    Data(Data),
    Context {
        stream: u32,
        fields: Range<usize>,
    },
    /// Well formed, but of no use to a stream.
    Other,
}

#[derive(Default)]
pub struct Data {
    pub payload: Range<usize>,
    pub count: u64,
    pub stream: Option<u32>,
    pub time: Option<Timestamp>,
    /// Whether the sender says that it lost samples.
    pub follows_loss: bool,
}

pub enum Flaw {
    Short,
    Oversized,
    Malformed(&'static str),
}

impl Header {
    pub fn params(stream_id: &'static str) -> [Param; 7] {
        let kind = "What comes before the samples: nothing; GNU Radio's sequence number, alone or \
                    with the size; a sequence field that is described here; or VITA 49.";
        let size = "The size of a `sequence` header. By default it ends with its field.";
        let offset = "Where the sequence field is in the packet. By default it is first.";
        let order = "The byte order of the sequence field. By default it is big-endian.";
        let step = "What each packet adds to the sequence field. By default it is 1.";
        let bytes = |name, kind, doc| Param::new(name, kind, doc).unit("bytes").optional();
        [
            Param::new("header", Kind::Choice(KINDS), kind).default("none"),
            bytes("header_size", Kind::Int(1, LARGEST_HEADER), size),
            bytes("sequence_offset", Kind::Int(0, LARGEST_HEADER), offset),
            bytes("sequence_size", Kind::Int(1, 8), "The size of that field. By default it is 8."),
            Param::new("sequence_order", Kind::Choice(&["big", "little"]), order).optional(),
            Param::new("sequence_step", Kind::Int(1, u32::MAX.into()), step).optional(),
            Param::new("stream_id", Kind::Int(0, u32::MAX.into()), stream_id).optional(),
        ]
    }

    pub fn of(builder: &Builder<'_>) -> Result<Self> {
        let kind: String = builder.get("header")?;
        let owners = FIELD_PARAMS.map(|name| (name, "sequence"));
        for (name, owner) in owners.into_iter().chain([("stream_id", "vita49")]) {
            if kind != owner && builder.get::<Value>(name)? != Value::None {
                let message = format!("`{name}` does not apply to the header `{kind}`");
                return Err(refuse(name, message, format!("set `header = \"{owner}\"`")));
            }
        }
        Ok(match &*kind {
            "none" => Self::None,
            "gnuradio" => Self::Sequence(GNU_RADIO),
            "gnuradio_sized" => {
                Self::Sequence(Field { header_size: 16, states_size: true, ..GNU_RADIO })
            }
            "sequence" => Self::Sequence(Field::of(builder)?),
            _ => {
                Self::Vita49 { stream: builder.get::<Option<u64>>("stream_id")?.map(|n| n as u32) }
            }
        })
    }

    pub fn convention(self) -> Convention {
        if matches!(self, Self::Vita49 { .. }) { Convention::Vita49 } else { Convention::Native }
    }

    /// Its size as it is sent. VITA 49 headers that are received may have another.
    pub fn size(self) -> usize {
        match self {
            Self::None => 0,
            Self::Sequence(field) => field.header_size,
            Self::Vita49 { .. } => vita49::SENT_HEADER_SIZE,
        }
    }

    pub fn counter(self) -> Option<Counter> {
        match self {
            Self::None => None,
            Self::Sequence(field) => Some(field.counter()),
            // Its four bits are widened first.
            Self::Vita49 { .. } => Some(Counter { bits: 64, step: 1 }),
        }
    }

    /// Refuses a `packet_size` whose payload is not whole multiples of `unit` bytes.
    pub fn check_packet_size(self, packet_size: usize, unit: usize) -> Result<()> {
        let payload = packet_size.saturating_sub(self.size());
        if payload > 0 && payload.is_multiple_of(unit) {
            return Ok(());
        }
        let message = format!(
            "after a header of {} bytes, {packet_size} bytes hold no whole number of samples",
            self.size()
        );
        let fitting = self.size() + (payload - payload % unit).max(unit);
        Err(refuse("packet_size", message, format!("it includes the header; {fitting} would do")))
    }

    /// Reads nothing within the payload of a packet that it finds to be data.
    pub fn parse(self, packet: &[u8]) -> Result<Packet, Flaw> {
        match self {
            Self::None => Ok(Packet::Data(Data { payload: 0..packet.len(), ..Data::default() })),
            Self::Sequence(field) => field.parse(packet).map(Packet::Data),
            Self::Vita49 { .. } => vita49::parse(packet),
        }
    }

    /// Appends the header of the packet that follows so many `packets` and `samples`.
    pub fn write(self, to: &mut Vec<u8>, packets: u64, samples: u64, payload_size: usize) {
        match self {
            Self::None => {}
            Self::Sequence(field) => field.write(to, packets, payload_size),
            Self::Vita49 { stream } => {
                vita49::write_header(to, stream.unwrap_or(0), packets, samples, payload_size);
            }
        }
    }
}

impl Field {
    fn of(builder: &Builder<'_>) -> Result<Self> {
        let number = |name, default| builder.get(name).map(|n: Option<usize>| n.unwrap_or(default));
        let (offset, size) = (number("sequence_offset", 0)?, number("sequence_size", 8)?);
        let header_size = number("header_size", offset + size)?;
        if header_size < offset + size {
            let message = "the sequence field does not lie within the header";
            return Err(refuse("header_size", message, format!("use {} or more", offset + size)));
        }
        let step = number("sequence_step", 1)? as u64;
        if step > 1 << (8 * size - 4) {
            let message = format!("a field of {size} bytes would wrap within 16 packets");
            return Err(refuse("sequence_step", message, "check `sequence_size`"));
        }
        let order: Option<String> = builder.get("sequence_order")?;
        let big_endian = order.as_deref() != Some("little");
        Ok(Self { header_size, offset, size, big_endian, step, first: 0, states_size: false })
    }

    fn counter(self) -> Counter {
        Counter { bits: 8 * self.size as u32, step: self.step }
    }

    fn parse(self, packet: &[u8]) -> Result<Data, Flaw> {
        let end = self.offset + self.size;
        if packet.len() <= self.header_size {
            return Err(Flaw::Short);
        }
        if self.states_size && packet[end..end + 2] != (packet.len() as u16).to_le_bytes() {
            return Err(Flaw::Malformed("its header states another size"));
        }
        let mut bytes = [0; 8];
        bytes[..self.size].copy_from_slice(&packet[self.offset..end]);
        if self.big_endian {
            bytes[..self.size].reverse();
        }
        let (payload, count) = (self.header_size..packet.len(), u64::from_le_bytes(bytes));
        Ok(Data { payload, count, ..Data::default() })
    }

    fn write(self, to: &mut Vec<u8>, packets: u64, payload_size: usize) {
        let start = to.len();
        to.resize(start + self.header_size, 0);
        let (field, after) = to[start + self.offset..].split_at_mut(self.size);
        let count = packets.wrapping_mul(self.step).wrapping_add(self.first);
        field.copy_from_slice(&count.to_le_bytes()[..self.size]);
        if self.big_endian {
            field.reverse();
        }
        if self.states_size {
            after[..2].copy_from_slice(&((self.header_size + payload_size) as u16).to_le_bytes());
        }
    }
}

impl Counter {
    /// How many packets `to` is after `from`, by the shorter way round.
    pub fn distance(self, from: u64, to: u64) -> Option<i64> {
        let (unused, step) = (64 - self.bits, self.step as i64);
        let difference = (to.wrapping_sub(from) << unused) as i64 >> unused;
        (difference % step == 0).then_some(difference / step)
    }
}
