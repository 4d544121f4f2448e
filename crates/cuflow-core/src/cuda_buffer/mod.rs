//! `cuda_buffer`: a ring with one writer and any number of readers, whose slots carry the
//! `DEV_READY` and `READ_DONE` events. The rules cited here are in `docs/architecture.md`.
//!
//! Positions are bytes, so that a reader may see items of another shape than the writer's.
//!
//! Each event is recorded by one stream, which numbers its records. Since a stream is FIFO,
//! waiting for record `n` covers all before it, and waits that this makes redundant are skipped.

mod level;
mod reader;
mod view;
mod writer;

use std::ops::Range;
use std::sync::Arc;

use cuflow_device::{Device, Event, Memory, Result, Ring};

use crate::sync::{Mutex, MutexGuard, lock};
pub use reader::Reader;
pub use view::{Cut, View};
pub use writer::Writer;

/// Item 0 is placed on this boundary, in bytes.
const ALIGNMENT: u64 = 256;

/// Makes a block wait for an event: on its stream, or for a host block, to completion (rule 7).
pub type Wait<'a> = &'a mut dyn FnMut(&Event, Record) -> anyhow::Result<()>;

/// Names one record of a ring's events, among all those of a run.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Record {
    ring: usize,
    /// Whose `READ_DONE` it is, unless it is a `DEV_READY`.
    reader: Option<usize>,
    number: u64,
}

impl Record {
    pub fn event_name(self) -> &'static str {
        if self.reader.is_some() { "READ_DONE" } else { "DEV_READY" }
    }
}

pub struct Layout<'a> {
    pub edge: &'a str,
    pub memory: Memory,
    /// How far past the lowest tail the writer may go. The mapping may be larger.
    pub span: usize,
    pub slots: usize,
    pub writer_on_device: bool,
    pub readers: Vec<ReaderLayout>,
}

pub struct ReaderLayout {
    pub on_device: bool,
    pub history: u64,
    pub view: View,
}

pub struct CudaBuffer {
    /// One for each slot.
    events: Vec<SlotEvents>,
    ring: Ring,
    span: u64,
    /// The position of item 0. The initial history lies before it.
    origin: u64,
    cursors: Mutex<Cursors>,
}

/// Host blocks record nothing, so they have no events.
struct SlotEvents {
    dev_ready: Option<Event>,
    read_done: Vec<Option<Event>>,
}

struct Cursors {
    written: u64,
    ended: bool,
    /// Each reader's position less its history, until it withdraws.
    tails: Vec<Option<u64>>,
    slots: Vec<Slot>,
    /// The unfreed slots, counted without wrapping.
    live: Range<usize>,
}

#[derive(Clone)]
struct Slot {
    range: Range<u64>,
    /// The number of the latest record of each event in this life of the slot, or 0 for none.
    dev_ready: u64,
    read_done: Vec<u64>,
}

impl CudaBuffer {
    /// Maps the ring and makes its events. [`Writer::zero_history`] must come before any batch.
    pub fn create(device: &Device, layout: Layout<'_>) -> Result<(Writer, Vec<Reader>)> {
        let Layout { readers, .. } = &layout;
        let ring = Ring::new(device, layout.edge, layout.memory, layout.span)?;
        let slot_events = |_| {
            let read_done = |reader: &ReaderLayout| {
                reader.on_device.then(|| Event::read_done(&ring)).transpose()
            };
            Ok(SlotEvents {
                dev_ready: layout.writer_on_device.then(|| Event::dev_ready(&ring)).transpose()?,
                read_done: readers.iter().map(read_done).collect::<Result<_>>()?,
            })
        };
        let events = (0..layout.slots).map(slot_events).collect::<Result<_>>()?;

        let history = readers.iter().map(|reader| reader.history).max().unwrap_or(0);
        let origin = history.next_multiple_of(ALIGNMENT);
        let tail = |reader: &ReaderLayout| Some(origin + reader.view.skipped() - reader.history);
        let unused = Slot { range: 0..0, dev_ready: 0, read_done: vec![0; readers.len()] };
        let cursors = Mutex::new(Cursors {
            written: origin - history,
            ended: false,
            tails: readers.iter().map(tail).collect(),
            slots: vec![unused; layout.slots],
            live: 0..0,
        });
        let span = layout.span as u64;
        let buffer = Arc::new(Self { events, ring, span, origin, cursors });
        let writer = Writer::new(buffer.clone(), origin - history, readers.len());
        let readers = layout.readers.into_iter().enumerate();
        Ok((writer, readers.map(|(id, layout)| Reader::new(buffer.clone(), id, layout)).collect()))
    }

    fn record(&self, reader: Option<usize>, number: u64) -> Record {
        Record { ring: std::ptr::from_ref(self).addr(), reader, number }
    }

    fn cursors(&self) -> MutexGuard<'_, Cursors> {
        lock(&self.cursors)
    }
}

impl Cursors {
    /// The indices of the unfreed slots, oldest first.
    fn unfreed(&self) -> impl DoubleEndedIterator<Item = usize> + use<> {
        let count = self.slots.len();
        self.live.clone().map(move |slot| slot % count)
    }

    fn lowest_tail(&self) -> Option<u64> {
        self.tails.iter().flatten().copied().min()
    }
}
