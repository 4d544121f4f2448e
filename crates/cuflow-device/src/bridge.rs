use crate::backend::{Call, EventRole};
use crate::{Event, Result, Stream};

/// Orders a stream of ours with the streams of another library, with no wait on the host.
/// Dropping it waits for our stream.
pub struct Bridge {
    stream: Stream,
    event: Event,
}

impl Bridge {
    /// A bridge from `stream`, which it keeps alive.
    pub fn new(stream: &Stream) -> Result<Self> {
        Ok(Self { event: Event::new(stream.device(), EventRole::Bridge)?, stream: stream.share() })
    }

    /// Makes later work on `foreign` wait for what our stream has queued so far.
    ///
    /// # Safety
    /// `foreign` is a live `CUstream` of the card's primary context.
    pub unsafe fn lead(&mut self, foreign: u64) -> Result<()> {
        // SAFETY: as the caller promised.
        unsafe { self.stream.call(Call::Lead { event: self.event.handle(), foreign }) }
    }

    /// Makes later work on our stream wait for what `foreign` has queued so far.
    ///
    /// # Safety
    /// As for [`lead`](Self::lead).
    pub unsafe fn follow(&mut self, foreign: u64) -> Result<()> {
        // SAFETY: as the caller promised.
        unsafe { self.stream.call(Call::Follow { event: self.event.handle(), foreign }) }
    }
}
