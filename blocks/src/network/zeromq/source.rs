//! The `zeromq_source` block.

use std::time::Duration;

use anyhow::{Result, ensure};
use cuflow_core::{Batch, Block, BlockType, Builder, Done, Overruns, Stage, Tag, Tally, Work};

use super::inlet::{Inlet, InletPlan};
use super::tag_header::{self, TagHeader};
use super::tags_param;
use crate::live_source::{Filling, Pacing};
use crate::network::skipped::Skipped;
use crate::network::wire::{Convention, Wire};

pub fn block_type() -> BlockType {
    let doc = "Receives samples, and perhaps their tags, from a ZeroMQ socket.";
    let params = InletPlan::params().into_iter().chain([tags_param()]).chain(Wire::source_params());
    params.fold(BlockType::new("zeromq_source", doc, build).inputs(&[]), BlockType::param)
}

fn build(builder: &mut Builder<'_>) -> Result<()> {
    let (inlet, pacing) = (InletPlan::of(builder)?, Pacing::of(builder)?);
    let (wire, signal) = Wire::of_source(builder, Convention::Native)?;
    let (block, has_tags) = (builder.name().to_string(), builder.get("pass_tags")?);
    let rate = signal.rate;
    let stage = Stage::host(vec![signal.clone()], move |setup| {
        Ok(Source {
            inlet: inlet.open()?,
            wire,
            item_size: signal.item_size(),
            wire_item_size: signal.item_len() * wire.format.size(),
            has_tags,
            latency: pacing.latency,
            unread: 0,
            next_item: None,
            overruns: Overruns::new(rate),
            malformed: Skipped::new(setup, &block, "malformed messages"),
            lost: setup.loss("lost items"),
            breaks: setup.loss("breaks in the sequence"),
        })
    });
    builder.push(pacing.size(stage, rate))?;
    wire.push_scaling(builder)
}

struct Source {
    inlet: Inlet,
    wire: Wire,
    item_size: usize,
    wire_item_size: usize,
    has_tags: bool,
    latency: Duration,
    /// The items at the end of the inlet's frame that are yet to be given.
    unread: usize,
    /// Where in the sender's stream the next message should start.
    next_item: Option<u64>,
    overruns: Overruns,
    malformed: Skipped,
    lost: Tally,
    breaks: Tally,
}

/// A frame's count of items, and its header.
pub fn parse(frame: &[u8], has_tags: bool, item_size: usize) -> Result<(usize, Option<TagHeader>)> {
    let header = has_tags.then(|| tag_header::read(frame)).transpose()?;
    let size = frame.len() - header.as_ref().map_or(0, |header| header.size);
    ensure!(size.is_multiple_of(item_size), "it ends within an item");
    let items = size / item_size;
    if let Some(TagHeader { first_item, tags, .. }) = &header {
        let is_within = |tag: &Tag| tag.index - first_item < items as u64;
        ensure!(tags.iter().all(is_within), "it has a tag from after its last item");
    }
    Ok((items, header))
}

impl Source {
    /// Starts on a new frame, whose first item will be `index`.
    fn begin_frame(&mut self, work: &mut Work<'_>, index: u64) -> Result<()> {
        let (items, header) = match parse(self.inlet.frame(), self.has_tags, self.wire_item_size) {
            // With no item to put an `overrun` on, its place in the stream is of no use.
            Ok((0, _)) => return Ok(()),
            Ok(parsed) => parsed,
            Err(why) => {
                let (size, advice) =
                    (self.inlet.frame().len(), "`format`, `shape` and `pass_tags`");
                let what = format_args!("a message of {size} bytes: {why}; check {advice}");
                return self.malformed.add(what);
            }
        };
        self.unread = items;
        let Some(TagHeader { first_item, tags, .. }) = header else { return Ok(()) };
        let due = self.next_item.replace(first_item.wrapping_add(items as u64));
        if let Some(due) = due.filter(|due| *due != first_item) {
            let missing = (first_item.wrapping_sub(due) as i64).max(0) as u64;
            if missing > 0 { self.lost.add(missing) } else { self.breaks.add(1) }?;
            self.overruns.tags(index, missing).try_for_each(|tag| work.add_tag(0, tag))?;
        }
        tags.into_iter().try_for_each(|mut tag| {
            tag.index = index + (tag.index - first_item);
            work.add_tag(0, self.overruns.relay(tag))
        })
    }

    /// Gives the count of the frame's items that it moved to `room`.
    fn give(&mut self, room: &mut [u8]) -> usize {
        let (frame, items) = (self.inlet.frame(), self.unread.min(room.len() / self.item_size));
        let unread = &frame[frame.len() - self.unread * self.wire_item_size..];
        let room = &mut room[..items * self.item_size];
        self.wire.decode(&unread[..items * self.wire_item_size], room);
        self.unread -= items;
        items
    }

    fn fill(&mut self, work: &mut Work<'_>, items: &mut usize) -> Result<()> {
        let mut filling = Filling::new(self.latency);
        loop {
            *items += self.give(&mut work.output::<u8>(0)[*items * self.item_size..]);
            let has_room = *items < work.items() && !work.stopping();
            let Some(timeout) = filling.patience(*items).filter(|_| has_room) else {
                return Ok(());
            };
            if self.inlet.receive(timeout)? {
                let index = work.index() + *items as u64;
                self.begin_frame(work, index)?;
            }
        }
    }
}

impl Block for Source {
    fn work(&mut self, batch: Batch<'_>) -> Result<Done> {
        let (mut work, mut items) = (batch.wait_for_work()?, 0);
        if let Err(error) = self.fill(&mut work, &mut items) {
            work.fail_once_drained(error);
        }
        work.produce(0, items);
        work.mark_work_done()
    }
}
