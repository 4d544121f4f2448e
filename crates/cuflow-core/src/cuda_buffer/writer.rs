use std::sync::Arc;

use cuflow_device::{DeviceSlice, Event, Result, Stream};

use super::{CudaBuffer, Record, SlotEvents, Wait};

/// The writer's end of a [`CudaBuffer`]. Amounts are bytes.
pub struct Writer {
    buffer: Arc<CudaBuffer>,
    position: u64,
    claim: Option<Claim>,
    /// Only the writer takes and frees slots, so it knows these three with no lock.
    free_slots: usize,
    newest_slot: usize,
    freed_until: u64,
    records: u64,
    /// The latest of its own records that the host has seen complete.
    seen: u64,
    /// For each reader, the latest `READ_DONE` record that later work is sure to follow.
    awaited: Vec<u64>,
}

/// The slot that the next batch goes in.
#[derive(Clone, Copy, PartialEq)]
enum Claim {
    Fresh,
    Newest,
}

impl Writer {
    pub(super) fn new(buffer: Arc<CudaBuffer>, position: u64, readers: usize) -> Self {
        Self {
            position,
            claim: None,
            free_slots: buffer.events.len(),
            newest_slot: buffer.events.len() - 1,
            freed_until: position,
            records: 0,
            seen: 0,
            awaited: vec![0; readers],
            buffer,
        }
    }

    pub fn buffer(&self) -> Arc<CudaBuffer> {
        self.buffer.clone()
    }

    /// Rule 5: the initial history is the first slot, zeroed on the writer's stream.
    pub fn zero_history(&mut self, stream: &Stream) -> Result<()> {
        let len = self.buffer.origin - self.position;
        if len == 0 {
            return Ok(());
        }
        self.claim = Some(Claim::Fresh);
        stream.open(&self.buffer.ring, self.position..self.buffer.origin, true)?;
        // SAFETY: no reader has started, and the stream is awaited before the ring goes.
        unsafe {
            match self.window(len) {
                window if window.on_device() => stream.zero(window)?,
                window => window.as_host_mut().fill(0),
            }
        }
        stream.close()?;
        self.mark_work_done(stream, len)
    }

    /// The largest window that may be written, and whether any reader is left.
    pub fn room(&self) -> (u64, bool) {
        let tail = self.buffer.cursors().lowest_tail();
        let held = tail.map_or(0, |tail| self.position.saturating_sub(tail));
        (self.buffer.span - held, tail.is_some())
    }

    /// The reader whose tail is lowest.
    pub fn slowest_reader(&self) -> Option<usize> {
        let cursors = self.buffer.cursors();
        let lowest = cursors.lowest_tail()?;
        cursors.tails.iter().position(|tail| *tail == Some(lowest))
    }

    /// The next `len` bytes.
    pub fn window(&self, len: u64) -> DeviceSlice<'_> {
        self.buffer.ring.window(self.position..self.position + len)
    }

    /// Rules 3 and 4: finds the next batch a slot, or returns false until the device catches up.
    ///
    /// Slots are freed only when one is needed, so how soon the device happened to finish never
    /// decides which waits are made. Then up to half go at once, for one query of each stream.
    pub fn claim_slot(&mut self, stream: &Stream) -> Result<bool> {
        if self.claim.is_none() && self.free_slots > 0 {
            self.claim = Some(Claim::Fresh);
        }
        if self.claim.is_some() { Ok(true) } else { self.claim_used_slot(stream) }
    }

    fn claim_used_slot(&mut self, stream: &Stream) -> Result<bool> {
        let mut cursors = self.buffer.cursors();
        let (slots, events) = (&cursors.slots, &self.buffer.events);
        let tail = cursors.lowest_tail().unwrap_or(u64::MAX);
        let older_half = cursors.unfreed().take(slots.len().div_ceil(2));
        let passed = older_half.take_while(|index| slots[*index].range.end <= tail).count();
        // With none to free, it is the newest that is awaited, and then extended.
        let first = if passed == 0 { slots.len() - 1 } else { 0 };
        let awaited = || cursors.unfreed().skip(first).take(passed.max(1));
        let complete = |event: &Option<Event>| {
            event.as_ref().map_or(Ok(true), |event| stream.sees_complete(event))
        };

        let latest = awaited().map(|index| (slots[index].dev_ready, index)).max();
        if let Some((record, index)) = latest.filter(|(record, _)| *record > self.seen) {
            if !complete(&events[index].dev_ready)? {
                return Ok(false);
            }
            self.seen = record;
        }
        if passed == 0 {
            self.claim = Some(Claim::Newest);
            return Ok(true);
        }
        for (reader, known) in self.awaited.iter_mut().enumerate() {
            let latest = awaited().map(|index| (slots[index].read_done[reader], index)).max();
            if let Some((record, index)) = latest.filter(|(record, _)| *record > 0) {
                if !complete(&events[index].read_done[reader])? {
                    return Ok(false);
                }
                *known = record.max(*known);
            }
        }
        // Only the checker wants to know, and small batches cannot afford the walk.
        for index in awaited().filter(|_| stream.device().info().checked) {
            let SlotEvents { dev_ready, read_done } = &events[index];
            read_done
                .iter()
                .chain([dev_ready])
                .flatten()
                .try_for_each(|event| stream.recycle(event))?;
        }
        self.freed_until = slots[(cursors.live.start + passed - 1) % slots.len()].range.end;
        cursors.live.start += passed;
        self.free_slots = passed;
        self.claim = Some(Claim::Fresh);
        Ok(true)
    }

    /// Rule 1, write after read: waits for every reader's `READ_DONE` of every unfreed slot that
    /// the whole window overlaps. For each reader, the latest of those records covers the rest.
    pub fn wait_for_work(
        &mut self,
        stream: &Stream,
        len: u64,
        wait: Wait<'_>,
    ) -> anyhow::Result<()> {
        let window = self.position..self.position + len;
        let overwritten = window.end.saturating_sub(self.buffer.ring.capacity() as u64);
        let readers = if overwritten > self.freed_until { &mut self.awaited[..] } else { &mut [] };
        for (reader, awaited) in readers.iter_mut().enumerate() {
            let latest = {
                let cursors = self.buffer.cursors();
                let slots = cursors.unfreed().map(|index| (index, &cursors.slots[index]));
                slots
                    .take_while(|(_, slot)| slot.range.start < overwritten)
                    .map(|(index, slot)| (slot.read_done[reader], index))
                    .max()
            };
            if let Some((record, index)) = latest.filter(|(record, _)| record > awaited)
                && let Some(read_done) = &self.buffer.events[index].read_done[reader]
            {
                wait(read_done, self.buffer.record(Some(reader), record))?;
                *awaited = record;
            }
        }
        Ok(stream.open(&self.buffer.ring, window, true)?)
    }

    /// Rule 2: records `DEV_READY`, and only then produces.
    pub fn mark_work_done(&mut self, stream: &Stream, produced: u64) -> Result<()> {
        let index = self.claimed_slot();
        let mut record = None;
        if let Some(dev_ready) = &self.buffer.events[index].dev_ready {
            stream.record(dev_ready)?;
            self.records += 1;
            record = Some(self.records);
        }
        self.publish(index, record, produced);
        Ok(())
    }

    pub fn last_record(&self) -> Record {
        self.buffer.record(None, self.records)
    }

    /// Produces bytes that were not touched, and so need no record.
    pub fn produce(&mut self, len: u64) {
        self.publish(self.claimed_slot(), None, len);
    }

    pub fn end(&mut self) {
        self.buffer.cursors().ended = true;
    }

    fn claimed_slot(&self) -> usize {
        match self.claim.expect("every batch claims a slot first") {
            Claim::Fresh if self.newest_slot + 1 == self.buffer.events.len() => 0,
            Claim::Fresh => self.newest_slot + 1,
            Claim::Newest => self.newest_slot,
        }
    }

    fn publish(&mut self, index: usize, record: Option<u64>, len: u64) {
        let cursors = &mut *self.buffer.cursors();
        let slot = &mut cursors.slots[index];
        if self.claim.take() == Some(Claim::Fresh) {
            slot.range.start = self.position;
            slot.dev_ready = 0;
            slot.read_done.fill(0);
            cursors.live.end += 1;
            (self.free_slots, self.newest_slot) = (self.free_slots - 1, index);
        }
        self.position += len;
        slot.range.end = self.position;
        slot.dev_ready = record.unwrap_or(slot.dev_ready);
        (cursors.written, cursors.records) = (self.position, self.records);
    }
}
