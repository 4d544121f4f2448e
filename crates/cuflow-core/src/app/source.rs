use std::sync::Arc;
use std::time::Duration;

use super::AppError;
use super::exchange::{Exchange, Loan};
use crate::signal::{Element, Signal};
use crate::tag::Tag;

/// The program's end of an `app_source`, from [`Handle::source`](crate::Handle::source). Dropping
/// it ends the stream.
///
/// A `timeout` of `None` waits for as long as it takes, and one of zero does not wait.
pub struct AppSource(pub(crate) Arc<Exchange>);

impl AppSource {
    /// What it carries.
    pub fn signal(&self) -> &Signal {
        &self.0.signal
    }

    /// Whether its ring is in a card's memory, and so is reached by [`lease_on`](Self::lease_on).
    pub fn is_on_gpu(&self) -> bool {
        self.0.is_on_gpu()
    }

    /// The items committed so far.
    pub fn position(&self) -> u64 {
        self.0.state().position
    }

    /// Room in the ring for one item or more, which is pinned if a GPU is to read it.
    pub fn lease(&self, timeout: Option<Duration>) -> Result<SourceLease, AppError> {
        // SAFETY: there is no stream.
        unsafe { self.0.lend(None, timeout) }.map(SourceLease)
    }

    /// Room in a ring on the card. Work that is queued on `stream` before the commit may write it,
    /// and the flowgraph reads it after that work. The host waits for neither.
    ///
    /// # Safety
    /// `stream` is a `CUstream` of the card's primary context, and outlives the lease.
    pub unsafe fn lease_on(
        &self,
        stream: u64,
        timeout: Option<Duration>,
    ) -> Result<SourceLease, AppError> {
        // SAFETY: as the caller promised.
        unsafe { self.0.lend(Some(stream), timeout) }.map(SourceLease)
    }

    /// Copies in as many items as one lease holds, and returns how many elements that was.
    pub fn write<T: Element>(
        &self,
        samples: &[T],
        timeout: Option<Duration>,
    ) -> Result<usize, AppError> {
        if self.0.items_in::<T>(samples.len())? == 0 {
            return Ok(0);
        }
        let mut lease = self.lease(timeout)?;
        let room = lease.samples::<T>()?;
        let len = room.len().min(samples.len());
        room[..len].copy_from_slice(&samples[..len]);
        lease.commit(len / self.signal().item_len())?;
        Ok(len)
    }

    /// Copies in all of `samples`, waiting for room.
    pub fn write_all<T: Element>(&self, mut samples: &[T]) -> Result<(), AppError> {
        while !samples.is_empty() {
            samples = &samples[self.write(samples, None)?..];
        }
        Ok(())
    }

    /// Puts a tag on an item that has not yet been committed.
    pub fn add_tag(&self, tag: Tag) -> Result<(), AppError> {
        let mut state = self.0.state();
        let (index, given) = (tag.index, state.position);
        if index < given {
            return Err(self.0.misuse(format!("has given {given} items, so cannot tag {index}")));
        }
        if state.ended || state.closed {
            return Err(self.0.end());
        }
        state.tags.push(tag);
        Ok(())
    }

    /// Ends the stream after what has been committed.
    pub fn finish(&self) {
        self.0.close();
    }
}

impl Drop for AppSource {
    fn drop(&mut self) {
        self.finish();
    }
}

/// Room in an [`AppSource`]'s ring. Dropping it commits nothing.
pub struct SourceLease(pub(super) Loan);

impl SourceLease {
    /// How many items there is room for.
    pub fn items(&self) -> usize {
        self.0.extent.items
    }

    /// The place in the stream of the first.
    pub fn index(&self) -> u64 {
        self.0.extent.index
    }

    /// The address of the first, on the host or on the card.
    pub fn address(&self) -> u64 {
        self.0.extent.address
    }

    /// The room, if it is on the host. It holds whatever the ring last did.
    pub fn samples<T: Element>(&mut self) -> Result<&mut [T], AppError> {
        // SAFETY: the block waited for the window's readers, and lends it to this lease alone.
        Ok(unsafe { &mut *self.0.elements()? })
    }

    /// Gives the first `items` to the flowgraph. Once this has succeeded, a stop does not lose them.
    pub fn commit(self, items: usize) -> Result<(), AppError> {
        self.0.end(items, |exchange, state| {
            if state.windows.is_empty() || state.closed {
                return Err(exchange.end());
            }
            if items > 0 {
                state.windows.clear();
                state.committed = Some(items);
                state.position += items as u64;
            }
            Ok(())
        })
    }
}
