//! The stage before a sink with `on_full = "drop"`. It takes all that comes, and passes on what
//! the sink has room for.

use anyhow::{Result, ensure};

use super::{Batch, Block, Builder, Done, Rate, Stage, Work};
use crate::problem::Problem;
use crate::signal::Signal;
use crate::tag::Tag;
use crate::tally::Tally;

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
        let slack = outputs[0].rate.map_or(0, |rate| (rate * SLACK_SECONDS) as usize);
        let slack = slack.min(MOST_SLACK_BYTES / outputs[0].item_size());
        let ports = outputs.len();
        let stage = Stage::beside_input(outputs, move |setup| {
            Ok(Valve { ports, dropped: setup.loss("dropped items"), untagged: 0 })
        });
        self.push(stage.label("drop").rate(Rate::LOSSY).own_tags().buffer_items(slack))
    }
}

struct Valve {
    ports: usize,
    dropped: Tally,
    /// The items dropped since the last that was passed on.
    untagged: u64,
}

impl Valve {
    /// A tag on a dropped item goes with it, unless it lasts.
    fn pass_tags(&self, work: &mut Work<'_>, port: usize, kept: u64) -> Result<()> {
        let (from, to) = (work.input_index(port), work.output_index(port));
        if kept > 0 && self.untagged > 0 {
            work.add_tag(port, Tag::new(to, Tag::OVERRUN, self.untagged as i64))?;
        }
        for mut tag in work.tags(port).to_vec() {
            let offset = tag.index - from;
            if offset < kept || tag.lasts {
                tag.index = to + offset.min(kept);
                work.add_tag(port, tag)?;
            }
        }
        Ok(())
    }
}

impl Block for Valve {
    fn work(&mut self, batch: Batch<'_>) -> Result<Done> {
        // Every port takes and keeps as many as the others, so that they stay in step.
        let (taken, kept) = batch.ports.even_out();
        let mut work = batch.wait_for_work()?;
        for port in 0..self.ports {
            if kept > 0 {
                work.copy(port, port)?;
            }
            self.pass_tags(&mut work, port, kept)?;
            work.consume(port, taken as usize);
            work.produce(port, kept as usize);
        }
        self.untagged = if kept > 0 { 0 } else { self.untagged } + taken - kept;
        self.dropped.add(taken - kept)?;
        work.mark_work_done()
    }
}
