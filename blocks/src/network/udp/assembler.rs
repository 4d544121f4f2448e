//! Makes a stream of datagrams: checks each, and passes its samples on in order.

use std::ops::Range;
use std::time::Instant;

use anyhow::Result;
use cuflow_core::{Setup, Signal, Tag, Tally};

use super::backlog::Backlog;
use super::header::{Data, Flaw, Header, Packet};
use super::receiver::Datagram;
use super::sequencer::{Limits, Sequencer};
use super::vita49::{Context, Numbering};
use crate::network::skipped::Skipped;
use crate::network::wire::Wire;

const CONTEXT_TAG: &str = "vita49_context";
const TIME_TAG: &str = "rx_time";
/// Until data settles which stream is taken, the contexts of so many are kept.
const MOST_EARLY_CONTEXTS: usize = 64;
const FOREIGN: &str = "a packet of another stream or kind; see `stream_id`";

/// What the packets are expected to be.
pub struct Expectation {
    pub block: String,
    pub header: Header,
    pub wire: Wire,
    pub packet_size: Option<usize>,
    pub limits: Limits,
    pub ends_on_empty: bool,
    /// Of single samples.
    pub signal: Signal,
}

pub struct Assembler {
    expected: Expectation,
    pub backlog: Backlog,
    sequencer: Option<Sequencer>,
    /// Where the samples were in the last data packet.
    last_payload: Option<Range<usize>>,
    has_ended: bool,
    kernel_drops: u32,
    vita49: Vita49,
    counts: Counts,
}

#[derive(Default)]
struct Vita49 {
    stream: Option<u32>,
    numbering: Numbering,
    context: Context,
    /// The last context of each stream, while it is not known which is ours.
    early: Vec<(u32, Context)>,
    rate: Option<f64>,
    retuned_by: f64,
    has_warned: bool,
}

struct Counts {
    short: Skipped,
    oversized: Skipped,
    malformed: Skipped,
    foreign: Skipped,
    empty: Tally,
    dropped: Tally,
    sender_losses: Tally,
}

impl Assembler {
    pub fn new(setup: &Setup<'_>, expected: Expectation) -> Self {
        let Expectation { header, wire, limits, .. } = expected;
        let skipped = |name| Skipped::new(setup, &expected.block, name);
        let stream = if let Header::Vita49 { stream } = header { stream } else { None };
        let sequencer = |counter| Sequencer::new(setup, counter, limits, wire.format.size());
        Self {
            backlog: Backlog::new(wire, expected.signal.rate),
            sequencer: header.counter().map(sequencer),
            last_payload: None,
            has_ended: false,
            kernel_drops: 0,
            vita49: Vita49 { stream, rate: expected.signal.rate, ..Vita49::default() },
            counts: Counts {
                short: skipped("short packets"),
                oversized: skipped("oversized packets"),
                malformed: skipped("malformed packets"),
                foreign: skipped("packets of other streams or kinds"),
                empty: setup.tally("empty packets"),
                dropped: setup.loss("packets dropped by the kernel"),
                sender_losses: setup.loss("losses at the sender"),
            },
            expected,
        }
    }

    /// Whether the sender has said that no more will come.
    pub fn has_ended(&self) -> bool {
        self.has_ended
    }

    /// Which bytes of the next packets are likely to be the stream's next samples.
    pub fn landing(&self) -> Option<Range<usize>> {
        let is_settled = self.sequencer.as_ref().is_none_or(Sequencer::is_settled);
        let can_land = is_settled && !self.backlog.has_tags() && self.expected.wire.can_land();
        self.last_payload.clone().filter(|_| can_land)
    }

    /// The payloads, tags and contexts that it has memory for.
    #[cfg(test)]
    pub fn held(&self) -> usize {
        let waiting = self.sequencer.as_ref().map_or(0, Sequencer::held);
        waiting + self.backlog.held() + self.vita49.early.len()
    }

    /// Takes a datagram whose bytes `landing` are in the ring, if they are indeed the next samples
    /// and there is nothing to note. Otherwise it is for [`accept`](Self::accept), once whole.
    pub fn accept_landed(&mut self, datagram: &Datagram<'_>, landing: &Range<usize>) -> bool {
        let Ok(Packet::Data(data)) = self.parse(datagram.bytes) else { return false };
        let is_usual = data.payload == *landing && !data.follows_loss && self.is_ours(data.stream);
        if !is_usual || self.new_drops(datagram.drops) > 0 {
            return false;
        }
        let number = self.number(&data);
        let accept =
            |order: &mut Sequencer| order.accept_if_due(number, landing.len(), datagram.origin);
        !self.vita49.numbering.has_skipped && self.sequencer.as_mut().is_none_or(accept)
    }

    pub fn accept(&mut self, datagram: &Datagram<'_>) -> Result<()> {
        if self.has_ended {
            return Ok(());
        }
        self.note_drops(datagram.drops)?;
        let bytes = datagram.bytes;
        if bytes.is_empty() {
            self.has_ended = self.expected.ends_on_empty;
            return if self.has_ended { self.flush() } else { self.counts.empty.add(1) };
        }
        match self.parse(bytes) {
            Ok(Packet::Data(data)) if self.is_ours(data.stream) => self.accept_data(data, datagram),
            Ok(Packet::Context { stream, fields }) if self.is_ours(Some(stream)) => {
                match Context::parse(&bytes[fields]) {
                    Ok(Some(context)) => self.accept_context(stream, context),
                    Ok(None) => self.counts.foreign.add("a context whose fields have attributes"),
                    Err(flaw) => self.skip(flaw, bytes.len()),
                }
            }
            Ok(_) => self.counts.foreign.add(FOREIGN),
            Err(flaw) => self.skip(flaw, bytes.len()),
        }
    }

    /// Takes the kernel's running count of the datagrams that it has dropped.
    pub fn note_drops(&mut self, drops: u32) -> Result<()> {
        let new = self.new_drops(drops);
        self.kernel_drops = self.kernel_drops.wrapping_add(new);
        self.counts.dropped.add(new.into())?;
        // Where packets are numbered, the numbers say what is missing.
        if new > 0 && self.sequencer.is_none() {
            self.backlog.add_overrun(0);
        }
        Ok(())
    }

    /// As [`Sequencer::deadline`].
    pub fn deadline(&self) -> Option<Instant> {
        self.sequencer.as_ref()?.deadline()
    }

    /// As [`Sequencer::give_up`].
    pub fn give_up(&mut self) -> Result<()> {
        self.sequencer.iter_mut().try_for_each(|order| order.give_up(&mut self.backlog))
    }

    /// As [`Sequencer::flush`].
    pub fn flush(&mut self) -> Result<()> {
        self.sequencer.iter_mut().try_for_each(|order| order.flush(&mut self.backlog))
    }

    fn new_drops(&self, drops: u32) -> u32 {
        // A datagram may bring an older count than the socket has been asked for.
        if drops == 0 { 0 } else { (drops.wrapping_sub(self.kernel_drops) as i32).max(0) as u32 }
    }

    fn is_ours(&self, stream: Option<u32>) -> bool {
        self.vita49.stream.is_none() || self.vita49.stream == stream
    }

    fn parse(&self, bytes: &[u8]) -> Result<Packet, Flaw> {
        let Expectation { header, wire, packet_size, .. } = self.expected;
        let packet = header.parse(bytes)?;
        let Packet::Data(data) = &packet else { return Ok(packet) };
        match packet_size {
            _ if !self.is_ours(data.stream) => Ok(Packet::Other),
            Some(size) if bytes.len() < size => Err(Flaw::Short),
            Some(size) if bytes.len() > size => Err(Flaw::Oversized),
            _ if data.payload.len().is_multiple_of(wire.format.size()) => Ok(packet),
            _ => Err(Flaw::Malformed("it ends within a sample")),
        }
    }

    fn skip(&mut self, flaw: Flaw, size: usize) -> Result<()> {
        let (count, why) = match flaw {
            Flaw::Short => (&mut self.counts.short, "it is too short"),
            Flaw::Oversized => (&mut self.counts.oversized, "it is too long"),
            Flaw::Malformed(why) => (&mut self.counts.malformed, why),
        };
        let advice = "check `header`, `format` and `packet_size`";
        count.add(format_args!("a packet of {size} bytes: {why}; {advice}"))
    }

    fn number(&mut self, data: &Data) -> u64 {
        let Header::Vita49 { .. } = self.expected.header else { return data.count };
        let samples = data.payload.len() / self.expected.wire.format.size();
        self.vita49.numbering.number(data, samples, self.vita49.rate)
    }

    fn accept_data(&mut self, data: Data, datagram: &Datagram<'_>) -> Result<()> {
        if self.last_payload.replace(data.payload.clone()).is_none() {
            self.vita49.stream = data.stream;
            for (stream, context) in std::mem::take(&mut self.vita49.early) {
                match self.is_ours(Some(stream)) {
                    true => self.apply(context),
                    false => self.counts.foreign.add(FOREIGN)?,
                }
            }
            if let Some(time) = data.time.and_then(|time| time.to_value(self.vita49.rate)) {
                self.backlog.add_tag(Tag::new(0, TIME_TAG, time));
            }
        }
        let number = self.number(&data);
        if std::mem::take(&mut self.vita49.numbering.has_skipped) || data.follows_loss {
            self.counts.sender_losses.add(1)?;
            self.backlog.add_overrun(0);
        }
        let payload = &datagram.bytes[data.payload];
        match &mut self.sequencer {
            Some(order) => order.accept(number, payload, datagram.origin, &mut self.backlog)?,
            None => {
                let payload = self.backlog.copy_of(payload);
                self.backlog.add_samples(payload);
            }
        }
        Ok(())
    }

    fn accept_context(&mut self, stream: u32, context: Context) -> Result<()> {
        if self.vita49.stream.is_some() || self.last_payload.is_some() {
            self.apply(context);
            return Ok(());
        }
        let early = &mut self.vita49.early;
        early.retain(|(earlier, _)| *earlier != stream);
        if early.len() == MOST_EARLY_CONTEXTS {
            return self.counts.foreign.add(FOREIGN);
        }
        early.push((stream, context));
        Ok(())
    }

    fn apply(&mut self, context: Context) {
        let (Expectation { block, wire, signal, .. }, state) = (&self.expected, &mut self.vita49);
        if context == state.context {
            return;
        }
        let table = context.to_value();
        let rates = context.rate().zip(signal.rate);
        let is_other_rate = rates.is_some_and(|(stated, set)| (stated / set - 1.0).abs() > 1e-6);
        if (is_other_rate || context.contradicts(wire.format)) && !state.has_warned {
            let name = if is_other_rate { "rate" } else { "format" };
            tracing::warn!("`{block}`: the sender's context disagrees with `{name}`: {table}");
            state.has_warned = true;
        }
        self.backlog.add_tag(Tag::new(0, CONTEXT_TAG, table).lasting());
        let moved = context.centre().zip(signal.frequency).map(|(now, centre)| now - centre);
        if let Some(moved) = moved.filter(|moved| *moved != state.retuned_by) {
            self.backlog.add_tag(Tag::new(0, Tag::RETUNE, moved));
            state.retuned_by = moved;
        }
        (state.rate, state.context) = (context.rate().or(state.rate), context);
    }
}
