//! A source or a sink alike, for the bindings of other languages.

use std::time::Duration;

use super::exchange::{Exchange, Extent};
use super::{AppError, AppSink, AppSource, SinkLease, SourceLease};
use crate::signal::Signal;

#[doc(hidden)]
pub enum AppEnd {
    Source(AppSource),
    Sink(AppSink),
}

#[doc(hidden)]
pub enum AppLease {
    Source(SourceLease),
    Sink(SinkLease),
}

impl AppEnd {
    fn exchange(&self) -> &std::sync::Arc<Exchange> {
        let (Self::Source(AppSource(exchange)) | Self::Sink(AppSink(exchange))) = self;
        exchange
    }

    pub fn is_source(&self) -> bool {
        matches!(self, Self::Source(_))
    }

    pub fn signal(&self) -> &Signal {
        &self.exchange().signal
    }

    pub fn is_on_gpu(&self) -> bool {
        self.exchange().is_on_gpu()
    }

    pub fn position(&self) -> u64 {
        self.exchange().state().position
    }

    /// The end of a sink's stream is [`AppError::Ended`] too.
    ///
    /// # Safety
    /// Any `stream` is as [`AppSource::lease_on`] needs it.
    pub unsafe fn lease(
        &self,
        stream: Option<u64>,
        timeout: Option<Duration>,
    ) -> Result<AppLease, AppError> {
        // SAFETY: as the caller promised.
        let loan = unsafe { self.exchange().lend(stream, timeout) }?;
        Ok(match self {
            Self::Source(_) => AppLease::Source(SourceLease(loan)),
            Self::Sink(_) => AppLease::Sink(SinkLease(loan)),
        })
    }

    pub fn close(&self) {
        self.exchange().close();
    }
}

impl AppLease {
    /// The address, the count of items, and the index of the first.
    pub fn extent(&self) -> (u64, usize, u64) {
        let (Self::Source(SourceLease(loan)) | Self::Sink(SinkLease(loan))) = self;
        let Extent { address, items, index } = loan.extent;
        (address, items, index)
    }

    /// Commits or releases so many items.
    pub fn end(self, items: usize) -> Result<(), AppError> {
        match self {
            Self::Source(lease) => lease.commit(items),
            Self::Sink(lease) => lease.release(items),
        }
    }
}
