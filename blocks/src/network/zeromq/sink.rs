//! The `zeromq_sink` block.

use anyhow::Result;
use cuflow_core::{Batch, Block, BlockType, Builder, Done, Outbox, Stage};

use super::outlet::{Outlet, OutletPlan};
use super::{tag_header, tags_param};
use crate::network::wire::{Convention, Wire};

/// ZeroMQ bounds its queues in messages, so this bounds them in bytes. An item is never split.
const LARGEST_MESSAGE: usize = 256 << 10;

pub fn block_type() -> BlockType {
    let doc = "Sends samples, and perhaps their tags, through a ZeroMQ socket.";
    let params = OutletPlan::params().chain([tags_param(), Wire::sink_param()]);
    params.fold(BlockType::new("zeromq_sink", doc, build).outputs(&[]), BlockType::param)
}

fn build(builder: &mut Builder<'_>) -> Result<()> {
    let (outlet, has_tags) = (OutletPlan::of(builder)?, builder.get("pass_tags")?);
    let wire = Wire::of_sink(builder, Convention::Native)?;
    let most_items = LARGEST_MESSAGE / (builder.input(0).item_len() * wire.format.size());
    builder.push(Stage::host(Vec::new(), move |setup| {
        let (outlet, encoded, tagged) = (outlet.open(setup)?, Vec::new(), Vec::new());
        Ok(Sink { outlet, wire, has_tags, most_items, encoded, tagged })
    }))
}

struct Sink {
    outlet: Outlet,
    wire: Wire,
    has_tags: bool,
    most_items: usize,
    encoded: Vec<u8>,
    tagged: Vec<u8>,
}

impl Block for Sink {
    fn work(&mut self, mut batch: Batch<'_>) -> Result<Done> {
        batch.limit(self.most_items);
        let work = batch.wait_for_work()?;
        let mut message = self.wire.encode(work.input(0), &mut self.encoded);
        if self.has_tags {
            self.tagged.clear();
            tag_header::write(&mut self.tagged, work.index(), work.tags(0))?;
            self.tagged.extend_from_slice(message);
            message = &self.tagged;
        }
        self.outlet.send(message, || work.stopping())?;
        work.mark_work_done()
    }

    fn end(&mut self, _: &Outbox) -> Result<()> {
        self.outlet.close()
    }
}
