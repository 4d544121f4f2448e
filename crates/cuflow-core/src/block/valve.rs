//! The stage before a sink with `on_full = "drop"`. It takes all that comes, and passes on what
//! the sink has room for.

use anyhow::{Result, ensure};

use super::{Batch, Block, Builder, Done, Rate, Stage, Work};
use crate::overruns::Overruns;
use crate::problem::Problem;
use crate::signal::Signal;
use crate::tag::Tag;
use crate::tally::Tally;
use crate::value::FromValue;

/// How long the sink may stall before anything is dropped, where the rate is known.
const SLACK_SECONDS: f64 = 0.5;
const MOST_SLACK_BYTES: usize = 256 << 20;

impl Builder<'_> {
    pub(crate) fn push_valve(&mut self) -> Result<()> {
        ensure!(
            self.input_count() > 0 && self.interface.outputs.is_empty(),
            Problem::new("only a sink can drop items").help("remove `on_full`").param("on_full")
        );
        let unmeasured = |port| Signal { length: None, ..self.input(port).clone() };
        let outputs: Vec<Signal> = (0..self.input_count()).map(unmeasured).collect();
        let rate = outputs.iter().find_map(|output| output.rate);
        let widest = outputs.iter().map(Signal::item_size).fold(1, usize::max);
        let slack = rate.map_or(0, |rate| (rate * SLACK_SECONDS) as usize);
        let slack = slack.min(MOST_SLACK_BYTES / widest);
        let lanes = outputs.iter().map(|output| Lane::new(output.rate)).collect();
        let stage = Stage::beside_input(outputs, move |setup| {
            Ok(Valve { lanes, dropped: setup.loss("dropped items"), untagged: 0 })
        });
        self.push(stage.label("drop").rate(Rate::LOSSY).own_tags().buffer_items(slack))
    }
}

struct Valve {
    lanes: Vec<Lane>,
    dropped: Tally,
    /// The items dropped since the last that was passed on.
    untagged: u64,
}

/// What the tags of one port's dropped items have to say to the items after them.
struct Lane {
    overruns: Overruns,
    /// Whether dropping moves the clock.
    has_rate: bool,
    /// The last of each key that lasts, and runs that reach past what was dropped.
    held: Vec<Tag>,
    /// The items that were lost before they came here, as one count.
    lost_before: Option<i64>,
}

impl Lane {
    fn new(rate: Option<f64>) -> Self {
        Self {
            overruns: Overruns::new(rate),
            has_rate: rate.is_some(),
            held: Vec::new(),
            lost_before: None,
        }
    }

    /// `end` is the item after those that are dropped.
    fn hold(&mut self, tags: &[Tag], end: u64) {
        for tag in tags {
            match (&*tag.key, f64::from_value(&tag.value)) {
                (Tag::CLOCK_JUMP, Some(_)) if self.has_rate => _ = self.overruns.relay(tag.clone()),
                (Tag::OVERRUN, Some(count)) => {
                    self.lost_before =
                        Some(self.lost_before.unwrap_or(0).saturating_add(count as i64));
                }
                _ if tag.lasts || tag.length > 0 => {
                    self.held.retain(|held| !(tag.lasts && held.lasts && held.key == tag.key));
                    self.held.push(tag.clone());
                }
                _ => {}
            }
        }
        self.held.retain(|tag| tag.lasts || tag.index.saturating_add(tag.length) > end);
    }

    /// Passes on the tags of `kept` items, which come after `untagged` that were dropped.
    fn pass(&mut self, work: &mut Work<'_>, port: usize, kept: u64, untagged: u64) -> Result<()> {
        let (from, to) = (work.input_index(port), work.output_index(port));
        for tag in self.held.drain(..) {
            let length = tag.index.saturating_add(tag.length).saturating_sub(from);
            work.add_tag(port, Tag { index: to, length, ..tag })?;
        }
        if let Some(count) = self.lost_before.take() {
            work.add_tag(port, Tag::new(to, Tag::OVERRUN, count))?;
        }
        if untagged > 0 {
            // A jump that this item brings takes in the drop when it is relayed.
            let is_jump = |tag: &Tag| tag.key == Tag::CLOCK_JUMP;
            let brings_jump = work.tags(port).iter().any(|tag| tag.index == from && is_jump(tag));
            for tag in self.overruns.tags(to, untagged).filter(|tag| !(brings_jump && is_jump(tag)))
            {
                work.add_tag(port, tag)?;
            }
        }
        for at in 0..work.tags(port).partition_point(|tag| tag.index < from + kept) {
            let mut tag = work.tags(port)[at].clone();
            tag.index -= from - to;
            work.add_tag(port, self.overruns.relay(tag))?;
        }
        Ok(())
    }
}

impl Block for Valve {
    fn work(&mut self, batch: Batch<'_>) -> Result<Done> {
        // Every port takes and keeps as many as the others, so that they stay in step.
        let (offered, kept) = batch.ports.even_out();
        // A window may be short though the ring has room, so only a full ring drops anything.
        let dropped = if kept == 0 { offered } else { 0 };
        let mut work = batch.wait_for_work()?;
        for (port, lane) in self.lanes.iter_mut().enumerate() {
            if kept > 0 {
                work.copy(port, port)?;
                lane.pass(&mut work, port, kept, self.untagged)?;
            } else {
                lane.hold(work.tags(port), work.input_index(port) + dropped);
            }
            work.consume(port, (kept + dropped) as usize);
            work.produce(port, kept as usize);
        }
        self.untagged = if kept > 0 { 0 } else { self.untagged + dropped };
        self.dropped.add(dropped)?;
        work.mark_work_done()
    }
}
