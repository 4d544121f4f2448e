//! The `udp_sink` block.

use std::time::{Duration, Instant};

use anyhow::Result;
use cuflow_core::{
    Batch, Block, BlockType, Builder, Done, FromValue, Kind, Outbox, Param, Stage, Tag,
};

use super::header::Header;
use super::sender::{BATCH, Sender};
use super::vita49::{self, ContextWriter};
use super::{Endpoint, packet_size_param};
use crate::network::wire::Wire;
use crate::refusal::refuse;

/// What Ethernet carries whole.
const USUAL_PACKET: usize = 1472;
/// As many as GNU Radio sends, since any may be lost.
const EOF_PACKETS: usize = 3;
/// So that a receiver that joins late soon has the context.
const CONTEXT_PERIOD: Duration = Duration::from_secs(1);
/// Seconds of signal in one paced burst.
const BURST: f64 = 0.001;
/// A paced sink makes up for no longer a delay than this.
const LONGEST_CATCH_UP: Duration = Duration::from_millis(100);

pub fn block_type() -> BlockType {
    let doc = "Sends samples over UDP. A packet goes once it is full, and the last may be short.";
    let size = "The size of a packet, with its header. By default it is the most up to 1472.";
    let pace = "The most items to send in a second. When the run is stopped, a paced sink ends at \
                once. By default they go as they come.";
    let own = [
        packet_size_param(size),
        Wire::sink_param(),
        Param::new("pace", Kind::Positive, pace).unit("items/s").optional(),
        Param::new("eof", Kind::Bool, "Whether empty packets follow the last.").default(false),
    ];
    let header = Header::params("The id of a VITA 49 stream. By default it is 0.");
    let params = Endpoint::params("The host to send to.").into_iter().chain(header).chain(own);
    params.fold(BlockType::new("udp_sink", doc, build).outputs(&[]), BlockType::param)
}

fn build(builder: &mut Builder<'_>) -> Result<()> {
    let (endpoint, header) = (Endpoint::of(builder)?, Header::of(builder)?);
    let wire = Wire::of_sink(builder, header.convention())?;
    let payload_size = payload_size(builder, header, wire.format.size())?;
    let (dtype, item_len) = (builder.input(0).dtype, builder.input(0).item_len());
    if item_len > 1 {
        builder.reshape(dtype, Vec::new())?;
    }
    let (rate, centre) = (builder.input(0).rate, builder.input(0).frequency);
    let pace = builder.get::<Option<f64>>("pace")?.map(|items| items * item_len as f64);
    let sends_eof = builder.get("eof")?;
    let context = match header {
        Header::Vita49 { stream } => {
            Some(ContextWriter::new(stream.unwrap_or(0), wire.format, rate))
        }
        _ => None,
    };
    builder.push(Stage::host(Vec::new(), move |setup| {
        let sender = Sender::open(setup, endpoint.resolve()?, header.size() + payload_size)?;
        Ok(Sink {
            packets: Packets {
                sender,
                header,
                payload_size,
                samples_each: (payload_size / wire.format.size()) as u64,
                sent: 0,
                headers: Vec::new(),
                unfilled: Vec::new(),
            },
            wire,
            encoded: Vec::new(),
            pacer: pace.map(|rate| Pacer { rate, due: None }),
            context: context.map(|writer| Context { writer, centre, retuned_by: 0.0, sent: None }),
            sends_eof,
        })
    }))
}

fn payload_size(builder: &Builder<'_>, header: Header, sample_size: usize) -> Result<usize> {
    let is_vita49 = matches!(header, Header::Vita49 { .. });
    let mut unit = sample_size;
    while is_vita49 && !unit.is_multiple_of(vita49::WORD) {
        unit *= 2;
    }
    let Some(size) = builder.get::<Option<usize>>("packet_size")? else {
        return Ok((USUAL_PACKET.saturating_sub(header.size()) / unit).max(1) * unit);
    };
    if is_vita49 && size < vita49::SMALLEST_SENT_PACKET {
        let help = format!("use {} or more", vita49::SMALLEST_SENT_PACKET);
        return Err(refuse("packet_size", "a context packet would not fit", help));
    }
    header.check_packet_size(size, unit)?;
    Ok(size - header.size())
}

/// Cuts bytes into numbered packets.
struct Packets {
    sender: Sender,
    header: Header,
    payload_size: usize,
    samples_each: u64,
    sent: u64,
    headers: Vec<u8>,
    /// The start of the next payload.
    unfilled: Vec<u8>,
}

impl Packets {
    fn add(&mut self, mut bytes: &[u8]) -> Result<()> {
        if !self.unfilled.is_empty() {
            let (filling, rest) =
                bytes.split_at(bytes.len().min(self.payload_size - self.unfilled.len()));
            self.unfilled.extend_from_slice(filling);
            if self.unfilled.len() == self.payload_size {
                self.flush()?;
            }
            bytes = rest;
        }
        let (whole, rest) = bytes.split_at(bytes.len() - bytes.len() % self.payload_size);
        whole.chunks(BATCH * self.payload_size).try_for_each(|payloads| self.send(payloads))?;
        self.unfilled.extend_from_slice(rest);
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        let mut payload = std::mem::take(&mut self.unfilled);
        if let Header::Vita49 { .. } = self.header {
            payload.resize(payload.len().next_multiple_of(vita49::WORD), 0);
        }
        self.send(&payload)?;
        payload.clear();
        self.unfilled = payload;
        Ok(())
    }

    fn send(&mut self, payloads: &[u8]) -> Result<()> {
        self.headers.clear();
        let payloads = payloads.chunks(self.payload_size);
        for payload in payloads.clone() {
            let samples = self.sent * self.samples_each;
            self.header.write(&mut self.headers, self.sent, samples, payload.len());
            self.sent += 1;
        }
        let (headers, size) = (&self.headers, self.header.size());
        self.sender
            .send(payloads.enumerate().map(|(n, bytes)| [&headers[n * size..][..size], bytes]))
    }

    /// Sends a packet that has no place in the sequence.
    fn send_alone(&mut self, packet: &[u8]) -> Result<()> {
        self.sender.send([[packet, &[]]].into_iter())
    }
}

struct Pacer {
    rate: f64,
    /// When the next sample may go.
    due: Option<Instant>,
}

impl Pacer {
    /// Cuts the batch to one burst, and sleeps until that may go.
    fn hold(&mut self, batch: &mut Batch<'_>) {
        let now = Instant::now();
        let earliest = now.checked_sub(LONGEST_CATCH_UP).unwrap_or(now);
        let due = self.due.map_or(now, |due| due.max(earliest));
        batch.limit((self.rate * BURST).ceil() as usize);
        batch.sleep_until(due);
        let seconds = (batch.items() as f64 / self.rate).min(f64::from(u32::MAX));
        self.due = Some(due + Duration::from_secs_f64(seconds));
    }
}

/// What the VITA 49 context says, and when it last went.
struct Context {
    writer: ContextWriter,
    centre: Option<f64>,
    retuned_by: f64,
    sent: Option<Instant>,
}

impl Context {
    /// Sends it if that is due. Ends the batch before a later retune, so that each comes first.
    fn announce(&mut self, batch: &mut Batch<'_>, at: u64, packets: &mut Packets) -> Result<()> {
        let mut next_retune = None;
        for tag in batch.tags(0).iter().filter(|tag| tag.key == Tag::RETUNE) {
            if tag.index > at {
                next_retune = Some(tag.index);
                break;
            }
            (self.retuned_by, self.sent) = (f64::from_value(&tag.value).unwrap_or(0.0), None);
        }
        if let Some(index) = next_retune {
            batch.limit((index - at) as usize);
        }
        if self.sent.is_some_and(|sent| sent.elapsed() < CONTEXT_PERIOD) {
            return Ok(());
        }
        self.sent = Some(Instant::now());
        let frequency = self.centre.map(|centre| centre + self.retuned_by);
        packets.send_alone(&self.writer.packet(at, frequency))
    }
}

struct Sink {
    packets: Packets,
    wire: Wire,
    encoded: Vec<u8>,
    pacer: Option<Pacer>,
    context: Option<Context>,
    sends_eof: bool,
}

impl Block for Sink {
    fn work(&mut self, mut batch: Batch<'_>) -> Result<Done> {
        if let Some(context) = &mut self.context {
            let Packets { sent, samples_each, unfilled, .. } = &self.packets;
            let at = sent * samples_each + (unfilled.len() / self.wire.format.size()) as u64;
            context.announce(&mut batch, at, &mut self.packets)?;
        }
        if let Some(pacer) = &mut self.pacer {
            pacer.hold(&mut batch);
            if batch.stopping() {
                return Ok(batch.end_stream());
            }
        }
        let work = batch.wait_for_work()?;
        self.packets.add(self.wire.encode(work.input(0), &mut self.encoded))?;
        work.mark_work_done()
    }

    fn streams_ended(&mut self, _: &Outbox) -> Result<()> {
        self.packets.flush()?;
        let count = if self.sends_eof { EOF_PACKETS } else { 0 };
        (0..count).try_for_each(|_| self.packets.send_alone(&[]))
    }
}
