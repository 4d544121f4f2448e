//! Fills a source's batches from a device that delivers in real time.

use std::time::Duration;

use anyhow::Result;
use cuflow_core::{Batch, Block, Done, Tag, Work};

use crate::live_source::Filling;

pub trait Feed: Send {
    /// Called once every block has been made.
    fn start(&mut self) -> Result<()>;

    /// Passes live changes on to the device, before a batch.
    fn update(&mut self, work: &mut Work<'_>) -> Result<()> {
        let _ = work;
        Ok(())
    }

    /// Puts items in the windows from item `at` on, waiting about `timeout` for some, and gives
    /// their count.
    fn read(&mut self, work: &mut Work<'_>, at: usize, timeout: Duration) -> Result<usize>;
}

/// A source that gives what its feed has once `latency` is up. If the feed fails, all that it gave
/// still reaches the sinks.
pub struct Fed<F> {
    pub feed: F,
    pub ports: usize,
    pub latency: Duration,
}

impl<F: Feed> Fed<F> {
    fn fill(&mut self, work: &mut Work<'_>, items: &mut usize) -> Result<()> {
        self.feed.update(work)?;
        let mut filling = Filling::new(self.latency);
        while *items < work.items() && !work.stopping() {
            let Some(timeout) = filling.patience(*items) else { break };
            *items += self.feed.read(work, *items, timeout)?;
        }
        Ok(())
    }
}

impl<F: Feed> Block for Fed<F> {
    fn start(&mut self) -> Result<()> {
        self.feed.start()
    }

    fn work(&mut self, batch: Batch<'_>) -> Result<Done> {
        let (mut work, mut items) = (batch.wait_for_work()?, 0);
        if let Err(error) = self.fill(&mut work, &mut items) {
            work.fail_once_drained(error);
        }
        (0..self.ports).for_each(|port| work.produce(port, items));
        work.mark_work_done()
    }
}

/// Puts a tag on each of so many outputs, whose index counts from the start of the batch.
pub fn tag_all(work: &mut Work<'_>, ports: usize, mut tag: Tag) -> Result<()> {
    tag.index += work.output_index(0);
    (0..ports).try_for_each(|port| work.add_tag(port, tag.clone()))
}

/// The tag for item `at` of a batch, when an unknown number before it were lost.
pub fn overrun(at: usize) -> Tag {
    Tag::new(at as u64, Tag::OVERRUN, 0)
}
