use std::sync::Arc;
use std::time::Duration;

use super::AppError;
use super::exchange::{Exchange, Loan};
use crate::signal::{Element, Signal};
use crate::tag::Tag;

/// The program's end of an `app_sink`, from [`Handle::sink`](crate::Handle::sink). The flowgraph
/// waits for it to be read, unless the run is stopped: what is then in flight is kept, and can
/// still be read after the run has ended. Dropping it ends the block, as `head` would.
///
/// A `timeout` of `None` waits for as long as it takes, and one of zero does not wait.
pub struct AppSink(pub(crate) Arc<Exchange>);

impl AppSink {
    /// What it carries.
    pub fn signal(&self) -> &Signal {
        &self.0.signal
    }

    /// Whether its ring is in a card's memory, and so is reached by [`lease_on`](Self::lease_on).
    pub fn is_on_gpu(&self) -> bool {
        self.0.is_on_gpu()
    }

    /// The items released so far.
    pub fn position(&self) -> u64 {
        self.0.state().position
    }

    /// The next items, where they lie in the ring, or `None` at the end of the stream.
    pub fn lease(&self, timeout: Option<Duration>) -> Result<Option<SinkLease>, AppError> {
        // SAFETY: there is no stream.
        SinkLease::of(unsafe { self.0.lend(None, timeout) })
    }

    /// As [`lease`](Self::lease), from a ring on the card. Work that is queued on `stream` before
    /// the release may read them, and runs after the flowgraph's. The host waits for neither.
    ///
    /// # Safety
    /// `stream` is a `CUstream` of the card's primary context, and outlives the lease.
    pub unsafe fn lease_on(
        &self,
        stream: u64,
        timeout: Option<Duration>,
    ) -> Result<Option<SinkLease>, AppError> {
        // SAFETY: as the caller promised.
        SinkLease::of(unsafe { self.0.lend(Some(stream), timeout) })
    }

    /// Copies out as much of one lease as fits, and returns how many elements that was, which is 0
    /// at the end of the stream.
    pub fn read<T: Element>(
        &self,
        room: &mut [T],
        timeout: Option<Duration>,
    ) -> Result<usize, AppError> {
        if self.0.items_in::<T>(room.len())? == 0 {
            return Err(self.0.misuse("is given no room to read into"));
        }
        let Some(lease) = self.lease(timeout)? else { return Ok(0) };
        let samples = lease.samples::<T>()?;
        let len = room.len().min(samples.len());
        room[..len].copy_from_slice(&samples[..len]);
        lease.release(len / self.signal().item_len())?;
        Ok(len)
    }

    /// Says that no more will be read.
    pub fn close(&self) {
        self.0.close();
    }
}

impl Drop for AppSink {
    fn drop(&mut self) {
        self.close();
    }
}

/// Items in an [`AppSink`]'s ring. Dropping it releases none, so that they come again. A run that
/// has not failed cannot end while it is held.
pub struct SinkLease(pub(super) Loan);

impl SinkLease {
    fn of(loan: Result<Loan, AppError>) -> Result<Option<Self>, AppError> {
        match loan {
            Err(AppError::Ended) => Ok(None),
            other => other.map(Self).map(Some),
        }
    }

    /// How many items it holds.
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

    /// The items, if they are on the host.
    pub fn samples<T: Element>(&self) -> Result<&[T], AppError> {
        // SAFETY: the block saw the window written, and does not leave it while it is lent.
        Ok(unsafe { &*self.0.elements()? })
    }

    /// The tags on the items, in order.
    pub fn tags(&self) -> Vec<Tag> {
        let state = self.0.exchange.state();
        state.windows.front().map(|window| window.tags.clone()).unwrap_or_default()
    }

    /// Lets the flowgraph overwrite the first `items`. The rest come again.
    pub fn release(self, items: usize) -> Result<(), AppError> {
        self.0.end(items, |exchange, state| {
            let Some(window) = state.windows.front_mut() else { return Ok(()) };
            let extent = &mut window.extent;
            extent.address += (items * exchange.signal.item_size()) as u64;
            extent.index += items as u64;
            extent.items -= items;
            window.tags.retain(|tag| tag.index >= extent.index);
            state.position = extent.index;
            if extent.items == 0 {
                state.windows.pop_front();
            }
            Ok(())
        })
    }
}
