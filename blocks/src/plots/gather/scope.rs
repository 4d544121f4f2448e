use std::collections::VecDeque;
use std::ops::Range;

use cuflow_core::Work;

use super::envelope::Envelope;
use super::keep_last;
use crate::plots::condense::Pieces;
use crate::plots::inputs::Channel;

/// What starts a sweep.
#[derive(Clone)]
pub enum Trigger {
    /// The channel passes this level, upwards if `rising`.
    Level {
        channel: Channel,
        level: f32,
        rising: bool,
    },
    Tag {
        port: usize,
        key: String,
    },
}

/// The latest samples of some channels, the latest sweep that was triggered, and their envelopes.
pub struct Scope {
    channels: Vec<Channel>,
    points: usize,
    /// The latest `points` of each channel, which end at `samples`.
    pub recent: Vec<VecDeque<f32>>,
    pub samples: u64,
    pub envelopes: Vec<Envelope>,
    /// Each channel's last whole sweep, and the sample that triggered it.
    pub sweep: Option<(Vec<Vec<f32>>, u64)>,
    /// The trigger of the sweep that is under way.
    pub triggered: Option<u64>,
    previous: f32,
}

impl Scope {
    pub fn new(channels: Vec<Channel>, points: usize) -> Self {
        Self {
            recent: channels.iter().map(|_| VecDeque::with_capacity(points)).collect(),
            envelopes: channels.iter().map(|_| Envelope::new()).collect(),
            channels,
            points,
            samples: 0,
            sweep: None,
            triggered: None,
            previous: f32::NAN,
        }
    }

    /// The samples in a sweep from its trigger on. A tenth of it comes before.
    pub fn after_trigger(&self) -> u64 {
        (self.points - self.points / 10) as u64
    }

    /// Takes a batch of samples.
    pub fn take(&mut self, work: &Work<'_>, trigger: Option<&Trigger>) {
        for (channel, envelope) in self.channels.iter().zip(&mut self.envelopes) {
            envelope.extend(channel.values(work, 0));
        }
        let (mut next, end) = (0, work.items());
        while next < end {
            if self.triggered.is_none() {
                let found = trigger.and_then(|trigger| self.find(trigger, work, next));
                self.triggered = found.map(|item| work.index() + item as u64);
            }
            let due = self.triggered.map(|at| at + self.after_trigger());
            let stop = due.map_or(end, |due| end.min((due - work.index()) as usize));
            self.keep(work, next..stop);
            self.samples = work.index() + stop as u64;
            if let Some(Trigger::Level { channel, .. }) = trigger {
                self.previous = channel.values(work, stop - 1).next().unwrap_or(f32::NAN);
            }
            if let Some(at) = self.triggered.take_if(|_| due == Some(self.samples)) {
                let (sweep, trigger) = self.sweep.get_or_insert_default();
                sweep.resize(self.recent.len(), Vec::new());
                for (kept, recent) in sweep.iter_mut().zip(&self.recent) {
                    kept.clear();
                    kept.extend(recent);
                }
                *trigger = at;
            }
            next = stop;
        }
    }

    /// Takes a batch from [`push_envelope`](crate::plots::thin::push_envelope).
    pub fn take_thinned(&mut self, work: &Work<'_>, frame: usize, pieces: Pieces) {
        for piece in pieces.each(work) {
            let first = 3 * frame * piece.items.start;
            let (extremes, last) = match piece.part {
                Some(samples) => (samples, first..first + samples),
                None => (2 * frame, first + 2 * frame..first + 3 * frame),
            };
            if piece.weight > 0 {
                for (channel, envelope) in self.channels.iter().zip(&mut self.envelopes) {
                    envelope
                        .push(piece.weight as usize, channel.values(work, first).take(extremes));
                }
            }
            self.keep(work, last);
            self.samples += frame as u64 * piece.frames + piece.part.unwrap_or(0) as u64;
        }
    }

    fn keep(&mut self, work: &Work<'_>, elements: Range<usize>) {
        for (channel, recent) in self.channels.iter().zip(&mut self.recent) {
            let values = channel.values(work, elements.start).take(elements.len());
            keep_last(recent, self.points, values);
        }
    }

    /// The first item of the batch that triggers, from `first` on.
    fn find(&self, trigger: &Trigger, work: &Work<'_>, first: usize) -> Option<usize> {
        match trigger {
            Trigger::Level { channel, level, rising } => {
                let mut previous = self.previous;
                let crosses = |x: f32| match (std::mem::replace(&mut previous, x), rising) {
                    (before, true) => before <= *level && x > *level,
                    (before, false) => before >= *level && x < *level,
                };
                channel.values(work, first).position(crosses).map(|offset| first + offset)
            }
            Trigger::Tag { port, key } => {
                let tags = work.tags(*port);
                let passed = tags.partition_point(|tag| tag.index < work.index() + first as u64);
                let tag = tags[passed..].iter().find(|tag| *tag.key == **key)?;
                Some((tag.index - work.index()) as usize)
            }
        }
    }
}
