//! How full a ring is, for an observer.

use cuflow_device::{Event, Result, Stream};

use super::{CudaBuffer, Cursors};

impl CudaBuffer {
    /// The bytes that have been produced.
    pub fn written(&self) -> u64 {
        self.cursors().written.saturating_sub(self.origin)
    }

    /// The share of the ring that is written and not yet read. The cursors move as work is queued,
    /// so it is the events that say how far the device has got.
    pub fn fill(&self, observer: &Stream) -> Result<f64> {
        let cursors = self.cursors();
        let is_pending = |record: u64, event: &Option<Event>| match event {
            Some(event) if record > 0 => observer.sees_complete(event).map(|complete| !complete),
            _ => Ok(false),
        };
        let start = |slot: usize| cursors.slots[slot].range.start;
        let unwritten = cursors.first_slot(|slot| {
            is_pending(cursors.slots[slot].dev_ready, &self.events[slot].dev_ready)
        })?;
        let written = unwritten.map_or(cursors.written, start);
        let mut read = written;
        for (reader, tail) in cursors.tails.iter().enumerate() {
            let Some(tail) = *tail else { continue };
            let record = |slot: usize| cursors.slots[slot].read_done[reader];
            let unread = cursors.first_slot(|slot| {
                let is_untouched = record(slot) == 0 && cursors.slots[slot].range.end > tail;
                Ok(is_untouched || is_pending(record(slot), &self.events[slot].read_done[reader])?)
            })?;
            read = read.min(tail).min(unread.filter(|slot| record(*slot) > 0).map_or(tail, start));
        }
        Ok(((written - read) as f64 / self.span as f64).min(1.0))
    }
}

impl Cursors {
    /// The oldest unfreed slot of which `holds` is true, as it is of all after that one.
    fn first_slot(&self, holds: impl Fn(usize) -> Result<bool>) -> Result<Option<usize>> {
        let (mut low, mut high) = (self.live.start, self.live.end);
        while low < high {
            let middle = low.midpoint(high);
            match holds(middle % self.slots.len())? {
                true => high = middle,
                false => low = middle + 1,
            }
        }
        Ok((low < self.live.end).then(|| low % self.slots.len()))
    }
}
