use std::ops::Range;
use std::sync::Arc;

use cuflow_device::{DeviceSlice, Result, Stream};

use super::{CudaBuffer, ReaderLayout, Record, View, Wait};

/// One reader's end of a [`CudaBuffer`]. Amounts are bytes.
pub struct Reader {
    buffer: Arc<CudaBuffer>,
    id: usize,
    history: u64,
    view: View,
    /// The position of its first item.
    start: u64,
    consumed: u64,
    /// The latest `DEV_READY` record that it has waited for.
    awaited: u64,
    records: u64,
}

impl Reader {
    pub(super) fn new(buffer: Arc<CudaBuffer>, id: usize, layout: ReaderLayout) -> Self {
        Self {
            start: buffer.origin + layout.view.skipped(),
            buffer,
            id,
            history: layout.history,
            view: layout.view,
            consumed: 0,
            awaited: 0,
            records: 0,
        }
    }

    pub fn buffer(&self) -> Arc<CudaBuffer> {
        self.buffer.clone()
    }

    /// How much there is to read, and whether that is all there will be.
    pub fn available(&self) -> (u64, bool) {
        let cursors = self.buffer.cursors();
        let (visible, full) = self.view.visible(cursors.written - self.buffer.origin);
        (visible - self.consumed, full || cursors.ended)
    }

    fn range(&self, len: u64) -> Range<u64> {
        let position = self.start + self.consumed;
        position - self.history..position + len
    }

    /// The history and the next `len` bytes.
    pub fn window(&self, len: u64) -> DeviceSlice<'_> {
        self.buffer.ring.window(self.range(len))
    }

    /// Rule 1, read after write: waits for `DEV_READY` of the newest slot in the window.
    pub fn wait_for_work(
        &mut self,
        stream: &Stream,
        len: u64,
        wait: Wait<'_>,
    ) -> anyhow::Result<()> {
        let window = self.range(len);
        // The slot may be freed meanwhile if the window only follows it. Its event is then
        // complete, or recorded again, and either way the wait is no weaker.
        if let Some((index, record)) = self.unawaited_record(window.end)
            && let Some(dev_ready) = &self.buffer.events[index].dev_ready
        {
            wait(dev_ready, self.buffer.record(None, record))?;
            self.awaited = record;
        }
        Ok(stream.open(&self.buffer.ring, window, false)?)
    }

    /// The newest slot before `end` that has a `DEV_READY`, and its record, if that is news.
    fn unawaited_record(&self, end: u64) -> Option<(usize, u64)> {
        let cursors = self.buffer.cursors();
        if cursors.records <= self.awaited {
            return None;
        }
        let mut slots = cursors.unfreed().rev().map(|index| (index, &cursors.slots[index]));
        let (index, slot) = slots.find(|(_, slot)| slot.range.start < end && slot.dev_ready > 0)?;
        (slot.dev_ready > self.awaited).then_some((index, slot.dev_ready))
    }

    /// Rule 2: records `READ_DONE` on every slot that a window of `len` touched, history included,
    /// and only then consumes.
    pub fn mark_work_done(&mut self, stream: &Stream, len: u64, consumed: u64) -> Result<()> {
        let window = self.range(len);
        let mut cursors = self.buffer.cursors();
        if !stream.is_host() {
            self.records += 1;
            for index in cursors.unfreed().rev() {
                let slot = &mut cursors.slots[index];
                if slot.range.end <= window.start {
                    break;
                }
                if slot.range.start.max(window.start) < slot.range.end.min(window.end)
                    && let Some(read_done) = &self.buffer.events[index].read_done[self.id]
                {
                    stream.record(read_done)?;
                    slot.read_done[self.id] = self.records;
                }
            }
        }
        self.consumed += consumed;
        cursors.tails[self.id] = Some(self.range(0).start);
        Ok(())
    }

    pub fn last_record(&self) -> Record {
        self.buffer.record(Some(self.id), self.records)
    }

    /// Moves on over bytes that are recorded as read, or were never touched.
    pub fn consume(&mut self, len: u64) {
        self.consumed += len;
        self.buffer.cursors().tails[self.id] = Some(self.range(0).start);
    }

    /// Rule 6: the tail goes, and the records stand.
    pub fn withdraw(&mut self) {
        self.buffer.cursors().tails[self.id] = None;
    }
}
