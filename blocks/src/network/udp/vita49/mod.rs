//! VITA 49 packets, which are made of big-endian 32-bit words.

mod context;
mod numbering;

use super::header::{Data, Flaw, Packet};
pub use context::{Context, ContextWriter};
pub use numbering::{Numbering, Timestamp};

pub const WORD: usize = 4;
/// The first word, the stream id and a count of samples.
pub const SENT_HEADER_SIZE: usize = 4 * WORD;
/// Room for a context packet.
pub const SMALLEST_SENT_PACKET: usize = 12 * WORD;

const DATA: u32 = 0;
const DATA_WITH_STREAM: u32 = 1;
const CONTEXT: u32 = 4;
const LAST_TYPE: u32 = 7;

const HAS_CLASS: u32 = 1 << 27;
const HAS_TRAILER: u32 = 1 << 26;
/// In the trailer: the indicator, and the bit that enables it.
const SAMPLE_LOSS: u32 = 1 << 12 | 1 << 24;

/// The bytes that are yet to be read.
struct Words<'a>(&'a [u8]);

impl Words<'_> {
    fn read(&mut self, words: usize) -> Result<u64, Flaw> {
        let bytes = self.0.split_off(..words * WORD);
        let bytes = bytes.ok_or(Flaw::Malformed("it has no room for the fields that it names"))?;
        Ok(bytes.iter().fold(0, |value, byte| value << 8 | u64::from(*byte)))
    }

    fn read_if(&mut self, is_there: bool, words: usize) -> Result<Option<u64>, Flaw> {
        is_there.then(|| self.read(words)).transpose()
    }
}

pub fn parse(packet: &[u8]) -> Result<Packet, Flaw> {
    let mut words = Words(packet);
    let first = words.read(1).map_err(|_| Flaw::Short)? as u32;
    let (kind, size) = (first >> 28, (first & 0xffff) as usize * WORD);
    match kind {
        _ if kind > LAST_TYPE => return Err(Flaw::Malformed("it is of no VITA 49 type")),
        _ if packet.len() < size => return Err(Flaw::Short),
        _ if packet.len() > size => return Err(Flaw::Oversized),
        DATA | DATA_WITH_STREAM | CONTEXT => {}
        _ => return Ok(Packet::Other),
    }
    let stream = words.read_if(kind != DATA, 1)?.map(|id| id as u32);
    let class = words.read_if(first & HAS_CLASS != 0, 2)?;
    let fraction_kind = first >> 20 & 3;
    let seconds = words.read_if(first >> 22 & 3 != 0, 1)?;
    let fraction = words.read_if(fraction_kind != 0, 2)?;
    let start = size - words.0.len();
    if let (CONTEXT, Some(stream)) = (kind, stream) {
        return Ok(Packet::Context { stream, fields: start..size });
    }
    let trailer_size = if first & HAS_TRAILER != 0 { WORD } else { 0 };
    let padding = class.map_or(0, |class| (class >> 59) as usize / 8);
    if start + padding + trailer_size >= size {
        return Err(Flaw::Short);
    }
    let trailer = Words(&packet[size - trailer_size..]).read(1).unwrap_or(0) as u32;
    Ok(Packet::Data(Data {
        payload: start..size - trailer_size - padding,
        count: u64::from(first >> 16 & 0xf),
        stream,
        time: fraction.map(|fraction| Timestamp::new(fraction_kind, seconds, fraction)),
        follows_loss: trailer & SAMPLE_LOSS == SAMPLE_LOSS,
    }))
}

fn write_prologue(to: &mut Vec<u8>, kind: u32, stream: u32, count: u64, at: u64, body: usize) {
    let (count, words) = (count as u32 & 0xf, ((SENT_HEADER_SIZE + body) / WORD) as u32);
    to.extend((kind << 28 | numbering::FREE_RUNNING << 20 | count << 16 | words).to_be_bytes());
    to.extend(stream.to_be_bytes());
    to.extend(at.to_be_bytes());
}

/// Appends the header of a data packet, whose timestamp counts samples.
pub fn write_header(to: &mut Vec<u8>, stream: u32, packets: u64, samples: u64, payload: usize) {
    write_prologue(to, DATA_WITH_STREAM, stream, packets, samples, payload);
}
