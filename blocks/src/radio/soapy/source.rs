//! `soapy_source`.

use std::ops::Range;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use cuflow_core::{
    BlockType, Builder, Interface, Kind, Overruns, Param, Setup, Signal, Stage, Tag, Tally, Work,
};

use super::api::Direction::Receive;
use super::clock::Clock;
use super::format::Format;
use super::radio::{Radio, Request, channel_numbers};
use super::stream::Received;
use crate::convert::push_to_float;
use crate::live_source::Pacing;
use crate::radio::feed::{Fed, Feed, tag_all};
use crate::radio::port_names;
use crate::radio::silence::Silence;

/// A longer gap is not filled: a graph that is too slow would only fall further behind.
const LONGEST_GAP_SECONDS: f64 = 1.0;

pub fn block_type() -> BlockType {
    let doc = "Receives from a radio, through SoapySDR. Gives complex64 at full scale 1. Overflows \
               are counted and tagged.";
    let rate = Param::new("rate", Kind::Positive, "The sample rate.").unit("S/s");
    let scale = "Whether integers become floats at full scale 1, or stay as the radio gives them.";
    let source = BlockType::new("soapy_source", doc, build).inputs(&[]).interface_from(|inquiry| {
        let channels = channel_numbers(inquiry.get("channels")?)?;
        Ok(Interface::new(Vec::new(), port_names("out", channels.len())))
    });
    Request::params(Receive, rate)
        .chain([Param::new("scale", Kind::Bool, scale).default(true)])
        .chain(Pacing::params())
        .fold(source, BlockType::param)
}

fn build(builder: &mut Builder<'_>) -> Result<()> {
    let (rate, scale): (f64, bool) = (builder.get("rate")?, builder.get("scale")?);
    let format = Format::of(builder, Receive, None)?;
    let format = if scale { format } else { format.unscaled() };
    let request = Request::of(builder, Receive, rate, format)?;
    let (pacing, silence) = (Pacing::of(builder)?, Silence::of(builder)?);
    let ports = request.channels.len();
    let signals = request.tunings.iter().map(|tuning| {
        let mut signal = Signal::new(format.dtype);
        (signal.rate, signal.frequency) = (Some(rate), tuning.frequency);
        signal
    });
    let stage = Stage::host(signals.collect(), move |setup| {
        let feed = Receiver::new(request.open()?, rate, silence, setup);
        Ok(Fed { feed, ports, latency: pacing.latency })
    });
    // Each channel has its own retunes, to the frequency that the radio took.
    builder.push(pacing.size(stage, Some(rate)).own_tags())?;
    if !scale || !format.is_integer() {
        return Ok(());
    }
    builder.branch(0..ports, |builder, _| {
        push_to_float(builder, Some("scale"), format.zero.into(), format.full_scale)
    })
}

struct Receiver {
    radio: Radio,
    silence: Silence,
    clock: Clock,
    overruns: Overruns,
    overflows: Tally,
    lost: Tally,
    /// Whether items were lost after the last that came.
    overflowed: bool,
    /// How far each channel is from its edge's frequency, by its last tag.
    shifts: Vec<f64>,
    /// The zeros that are still to be given for a gap.
    zeros: usize,
    /// The bytes of each channel that showed that gap, and which of their items are to follow it.
    held: Vec<Vec<u8>>,
    waiting: Range<usize>,
}

impl Receiver {
    fn new(radio: Radio, rate: f64, silence: Silence, setup: &Setup<'_>) -> Self {
        let (ports, item_size) = (radio.frequencies.len(), radio.request.format.dtype.size());
        Self {
            clock: Clock::new(radio.rate),
            overruns: Overruns::new(Some(rate)),
            radio,
            silence,
            overflows: setup.loss("overflows"),
            lost: setup.loss("lost items"),
            overflowed: false,
            shifts: vec![0.0; ports],
            zeros: 0,
            held: (0..ports).map(|_| Vec::with_capacity(setup.batch() * item_size)).collect(),
            waiting: 0..0,
        }
    }

    fn bytes(&self, items: Range<usize>) -> Range<usize> {
        let size = self.radio.request.format.dtype.size();
        items.start * size..items.end * size
    }

    /// Gives a gap's zeros, and then the items that came after it.
    fn catch_up(&mut self, work: &mut Work<'_>, at: usize) -> usize {
        let zeros = self.zeros.min(work.items() - at);
        let items = self.waiting.len().min(work.items() - at - zeros);
        let from = self.bytes(self.waiting.start..self.waiting.start + items);
        for (port, held) in self.held.iter().enumerate() {
            let window = work.output::<u8>(port);
            window[self.bytes(at..at + zeros)].fill(self.radio.request.format.zero);
            window[self.bytes(at + zeros..at + zeros + items)].copy_from_slice(&held[from.clone()]);
        }
        self.zeros -= zeros;
        self.waiting.start += items;
        zeros + items
    }

    /// Accounts for what was lost before the `new` items, and gives how many items are now ready.
    fn admit(
        &mut self,
        work: &mut Work<'_>,
        new: Range<usize>,
        time: Option<i64>,
    ) -> Result<usize> {
        let overflowed = std::mem::take(&mut self.overflowed);
        let missing = self.clock.advance(new.len(), time, overflowed);
        if !overflowed && missing == 0 {
            return Ok(new.len());
        }
        self.lost.add(missing)?;
        let (ports, at) = (self.held.len(), new.start as u64);
        if missing == 0 || missing as f64 > LONGEST_GAP_SECONDS * self.radio.rate {
            self.overruns.tags(at, missing).try_for_each(|tag| tag_all(work, ports, tag))?;
            return Ok(new.len());
        }
        tag_all(work, ports, Tag::new(at, Tag::GAP, missing as i64).covering(missing))?;
        let bytes = self.bytes(new.clone());
        for (port, held) in self.held.iter_mut().enumerate() {
            held.clear();
            held.extend_from_slice(&work.output(port)[bytes.clone()]);
        }
        (self.zeros, self.waiting) = (missing as usize, 0..new.len());
        Ok(self.catch_up(work, new.start))
    }
}

impl Feed for Receiver {
    fn start(&mut self) -> Result<()> {
        self.radio.stream.activate()
    }

    fn update(&mut self, work: &mut Work<'_>) -> Result<()> {
        self.radio.update()?;
        let next_read = work.output_index(0) + (self.zeros + self.waiting.len()) as u64;
        for (port, tagged) in self.shifts.iter_mut().enumerate() {
            let planned = self.radio.request.tunings[port].frequency.unwrap_or_default();
            let shift = self.radio.frequencies[port] - planned;
            if std::mem::replace(tagged, shift) != shift {
                work.add_tag(port, Tag::new(next_read, Tag::RETUNE, shift))?;
            }
        }
        Ok(())
    }

    fn read(&mut self, work: &mut Work<'_>, at: usize, timeout: Duration) -> Result<usize> {
        if !self.waiting.is_empty() {
            return Ok(self.catch_up(work, at));
        }
        let (room, bytes) = (work.items() - at, self.bytes(at..work.items()));
        let buffer = |port| work.output::<u8>(port)[bytes.clone()].as_mut_ptr();
        // SAFETY: each port has its own window, which is ours until the batch is done.
        let received = unsafe { self.radio.stream.read(buffer, room, timeout) };
        match received.with_context(|| self.radio.lost())? {
            Received::Items { count, time, is_cut } => {
                self.silence.end();
                let ready = self.admit(work, at..at + count, time)?;
                self.overflowed = is_cut;
                self.overflows.add(is_cut.into())?;
                return Ok(ready);
            }
            // One loss may be reported twice, by a flag and then by a code.
            Received::Overflow if self.overflowed => {}
            Received::Overflow => {
                self.overflowed = true;
                self.overflows.add(1)?;
            }
            Received::Nothing => {}
        }
        if self.silence.is_too_long() {
            let cause = anyhow!("nothing came for its `timeout` of {:?}", self.silence.limit);
            return Err(cause.context(self.radio.lost()));
        }
        Ok(0)
    }
}
