//! The card's clock, and what it says of one stream.

use std::collections::VecDeque;
use std::ops::Range;

use cuflow_device::{Device, Event, Result, Stream};

use super::overlap::{Activity, Overlap};

/// How much of its past a stream's pace keeps at each batch that is timed.
const MEMORY: f64 = 0.98;

/// Turns timing events into seconds since it was made. The driver gives only differences, in
/// single precision, so they are taken from a recent event of its own.
pub struct CardClock {
    stream: Stream,
    stamps: VecDeque<(Event, f64)>,
    next: Event,
}

impl CardClock {
    pub fn new(device: &Device) -> Result<Self> {
        let stream = Stream::new(device, "meter", 0)?;
        let (origin, next) = (Event::timing(device)?, Event::timing(device)?);
        // The first record on a stream is slow, and the caller takes the second to be now.
        for event in [&next, &origin] {
            stream.record(event)?;
            stream.synchronize()?;
        }
        stream.record(&next)?;
        Ok(Self { stream, stamps: [(origin, 0.0)].into(), next })
    }

    /// A time that has passed, and before which nothing that is yet to be queued will begin.
    pub fn tick(&mut self) -> Result<f64> {
        if self.stream.sees_complete(&self.next)? {
            let time = self.time(&self.next)?;
            let next = std::mem::replace(&mut self.next, Event::timing(self.stream.device())?);
            self.stamps.push_back((next, time));
            self.stream.record(&self.next)?;
        }
        Ok(self.stamps[self.stamps.len() - 1].1)
    }

    /// When `event` happened, if it has.
    pub fn when(&self, event: &Event) -> Result<Option<f64>> {
        self.stream.sees_complete(event)?.then(|| self.time(event)).transpose()
    }

    /// When a complete event happened.
    pub fn time(&self, event: &Event) -> Result<f64> {
        let (stamp, time) = &self.stamps[0];
        Ok(time + event.since(stamp)?.as_secs_f64())
    }

    /// Promises that no event from before `time` will be asked about.
    pub fn forget_before(&mut self, time: f64) {
        while self.stamps.get(1).is_some_and(|(_, stamp)| *stamp <= time) {
            self.stamps.pop_front();
        }
    }
}

/// The time that one stream has been busy.
pub struct Gauge {
    activity: Activity,
    pub busy: f64,
    /// Seconds and items of the latest batches that were timed.
    pace: (f64, f64),
    /// What it did until this time is accounted for.
    pub known_until: f64,
    /// Whether batches that were not timed may have run since then.
    is_blind: bool,
}

impl Gauge {
    pub fn new(activity: Activity) -> Self {
        Self { activity, busy: 0.0, pace: (0.0, 0.0), known_until: 0.0, is_blind: false }
    }

    /// Takes batches that were not timed to have gone at the pace of those before them.
    pub fn estimate(&mut self, untimed_items: u64) {
        let (seconds, items) = self.pace;
        self.busy += untimed_items as f64 * seconds / items.max(1.0);
        self.is_blind = true;
    }

    /// Notes that no timed batch began before `time`.
    pub fn skip_to(&mut self, time: f64, overlap: &mut Overlap) {
        if self.is_blind && self.activity != Activity::Copy {
            overlap.add(self.known_until..time, Activity::Unknown);
        }
        self.known_until = self.known_until.max(time);
    }

    pub fn add(&mut self, time: Range<f64>, items: u64, overlap: &mut Overlap) {
        self.skip_to(time.start, overlap);
        let seconds = time.end - time.start;
        self.busy += seconds;
        self.pace = (MEMORY * self.pace.0 + seconds, MEMORY * self.pace.1 + items as f64);
        (self.known_until, self.is_blind) = (time.end, false);
        overlap.add(time, self.activity);
    }
}
