//! The part of measuring that is done on a stage's own thread.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use cuflow_device::{Event, Result, Stream};

use super::trace::{Links, Room};
use crate::cuda_buffer::Record;
use crate::sync::lock_plain;

/// A pair of timing events costs microseconds, so only this many batches are timed between one
/// reading and the next.
pub const TIMED_BATCHES: u32 = 48;

pub struct Bracket {
    pub start: Event,
    pub end: Event,
}

pub enum Timing {
    Host(Range<Instant>),
    Device(Bracket),
}

/// One batch that was timed.
pub struct Lap {
    pub timing: Timing,
    pub items: u64,
    /// The items of the batches since the lap before, if there were any.
    pub untimed: Option<u64>,
    /// If it is in the trace.
    pub links: Option<Links>,
}

/// What a stopwatch shares with the meter.
#[derive(Default)]
pub struct Dial {
    worked: Duration,
    working_since: Option<Instant>,
    pub laps: VecDeque<Lap>,
    /// The items of the batches since the last lap, if there were any.
    pub untimed: Option<u64>,
    /// Whether a lap has begun that is not yet among `laps`.
    pub is_open: bool,
    pub allowance: u32,
    pub spare: Vec<Bracket>,
}

impl Dial {
    pub fn host_time(&self) -> Duration {
        self.worked + self.working_since.map_or(Duration::ZERO, |since| since.elapsed())
    }
}

pub struct Stopwatch {
    dial: Arc<Mutex<Dial>>,
    on_card: bool,
    room: Arc<Room>,
    waits: Vec<Record>,
    lap: Option<Lap>,
}

impl Stopwatch {
    pub(super) fn new(dial: Arc<Mutex<Dial>>, on_card: bool, room: Arc<Room>) -> Self {
        lock_plain(&dial).allowance = TIMED_BATCHES;
        Self { dial, on_card, room, waits: Vec::new(), lap: None }
    }

    /// Counts the host's time from now on.
    pub fn resume(&self) {
        lock_plain(&self.dial).working_since = Some(Instant::now());
    }

    pub fn pause(&self) {
        let dial = &mut *lock_plain(&self.dial);
        (dial.worked, dial.working_since) = (dial.host_time(), None);
    }

    pub fn note_wait(&mut self, record: Record) {
        self.waits.push(record);
    }

    /// Begins a batch, whose waits have been made.
    pub fn open(&mut self, stream: &Stream, items: u64) -> Result<()> {
        let links = self.room.take(1 + self.waits.len()).then(|| Links::after(&self.waits));
        self.waits.clear();
        let mut dial = lock_plain(&self.dial);
        if links.is_none() && !(self.on_card && dial.allowance > 0) {
            *dial.untimed.get_or_insert(0) += items;
            return Ok(());
        }
        (dial.allowance, dial.is_open) = (dial.allowance.saturating_sub(1), true);
        let (untimed, spare) = (dial.untimed.take(), dial.spare.pop());
        drop(dial);
        let timing = if self.on_card {
            let event = || Event::timing(stream.device());
            let bracket =
                spare.map_or_else(|| Ok(Bracket { start: event()?, end: event()? }), Ok)?;
            stream.record(&bracket.start)?;
            Timing::Device(bracket)
        } else {
            let now = Instant::now();
            Timing::Host(now..now)
        };
        self.lap = Some(Lap { timing, items, untimed, links });
        Ok(())
    }

    /// Ends a batch, whose records are yet to be made.
    pub fn close(&mut self, stream: &Stream) -> Result<()> {
        match self.lap.as_mut().map(|lap| &mut lap.timing) {
            Some(Timing::Host(time)) => time.end = Instant::now(),
            Some(Timing::Device(bracket)) => stream.record(&bracket.end)?,
            None => {}
        }
        Ok(())
    }

    /// Hands a closed batch to the meter.
    pub fn hand_in(&mut self, records: impl Iterator<Item = Record>) {
        let Some(mut lap) = self.lap.take() else { return };
        if let Some(links) = &mut lap.links {
            links.records.extend(records);
        }
        let dial = &mut *lock_plain(&self.dial);
        dial.laps.push_back(lap);
        dial.is_open = false;
    }
}
