//! What a block's author works with: its declaration, the stages that it builds into, and the
//! batches that those are given.

mod builder;
mod code;
mod interface;
mod pointwise;
mod preflight;
mod rate;
mod registry;
mod setup;
mod stage;
mod template;
mod valve;
mod work;

pub use builder::Builder;
pub use code::{KernelCode, KernelFile};
pub use interface::{Inquiry, Interface};
pub use pointwise::{Pointwise, Scalar, Tile};
pub use preflight::FileUse;
pub use rate::Rate;
pub use registry::{BlockType, Registry};
pub use setup::Setup;
pub use stage::Stage;
pub use template::{CpuBody, Launch, Launcher, Template};
pub use work::{Batch, Done, Inputs, KeepAlive, Outputs, Work};

pub(crate) use builder::Effects;
pub(crate) use code::Header;
pub(crate) use pointwise::Span;
pub(crate) use preflight::Conditions;
pub(crate) use rate::scale;
pub(crate) use setup::SharedTeam;
pub(crate) use stage::{Body, Factory, Place, Reach, TagRule};

use crate::run::Outbox;
use crate::value::Value;

/// A running stage. Its methods are called on one thread at a time.
pub trait Block: Send {
    /// Called once every block has been made. Do here what the outside world would notice, such as
    /// switching a radio on, so that a run whose blocks cannot be made changes nothing.
    fn start(&mut self) -> anyhow::Result<()> {
        Ok(())
    }

    /// Called on the thread that runs the block, before any block's first batch or message.
    fn begin(&mut self, outbox: &Outbox) -> anyhow::Result<()> {
        let _ = outbox;
        Ok(())
    }

    /// Does one batch: [`Batch::wait_for_work`], the work itself, then [`Work::mark_work_done`].
    fn work(&mut self, batch: Batch<'_>) -> anyhow::Result<Done>;

    /// Takes a message that came to this port, between batches. Messages go on coming after its
    /// streams have ended, for as long as they have senders.
    fn message(&mut self, port: usize, message: Value, outbox: &Outbox) -> anyhow::Result<()> {
        let _ = (message, outbox);
        anyhow::bail!("it declares message input {port}, but does not implement `message`")
    }

    /// Called after its last batch, unless the run has failed, for any last messages. An error
    /// from a source fails the run only once its items have reached the sinks.
    fn streams_ended(&mut self, outbox: &Outbox) -> anyhow::Result<()> {
        let _ = outbox;
        Ok(())
    }

    /// Called after both its last batch and its last message, unless the run has failed. What it
    /// posts later goes nowhere.
    fn end(&mut self, outbox: &Outbox) -> anyhow::Result<()> {
        let _ = outbox;
        Ok(())
    }

    /// Called once after [`start`](Self::start), however the run ends, when the block's stream is
    /// empty.
    fn finish(&mut self) -> anyhow::Result<()> {
        Ok(())
    }
}

/// A block that calls `work` on each batch, between `wait_for_work` and `mark_work_done`.
pub fn each_batch(
    work: impl FnMut(&mut Work<'_>) -> anyhow::Result<()> + Send + 'static,
) -> impl Block + 'static {
    struct EachBatch<F>(F);

    impl<F: FnMut(&mut Work<'_>) -> anyhow::Result<()> + Send> Block for EachBatch<F> {
        fn work(&mut self, batch: Batch<'_>) -> anyhow::Result<Done> {
            let mut work = batch.wait_for_work()?;
            self.0(&mut work)?;
            work.mark_work_done()
        }
    }

    EachBatch(work)
}

/// A block with no streams, which calls `handle` with each message and the port that it came to.
pub fn each_message(
    handle: impl FnMut(usize, Value, &Outbox) -> anyhow::Result<()> + Send + 'static,
) -> impl Block + 'static {
    struct EachMessage<F>(F);

    impl<F: FnMut(usize, Value, &Outbox) -> anyhow::Result<()> + Send> Block for EachMessage<F> {
        fn work(&mut self, batch: Batch<'_>) -> anyhow::Result<Done> {
            Ok(batch.await_message())
        }

        fn message(&mut self, port: usize, message: Value, outbox: &Outbox) -> anyhow::Result<()> {
            self.0(port, message, outbox)
        }
    }

    EachMessage(handle)
}
