//! The time and the centre frequency of a stream, as its tags move them.

use std::time::SystemTime;

use cuflow_core::{FromValue, Tag};
use jiff::{SignedDuration, Timestamp};

#[derive(Clone)]
pub(super) struct Timeline {
    pub rate: Option<f64>,
    pub start: Option<Timestamp>,
    centre: Option<f64>,
    retuned: f64,
    jumped: f64,
}

impl Timeline {
    pub fn new(rate: Option<f64>, centre: Option<f64>, start: Option<SystemTime>) -> Self {
        let start = start.and_then(|start| start.try_into().ok());
        Self { rate, start, centre, retuned: 0.0, jumped: 0.0 }
    }

    /// Tags come in order.
    pub fn note(&mut self, tag: &Tag) {
        match (&*tag.key, f64::from_value(&tag.value).filter(|value| value.is_finite())) {
            (Tag::RETUNE, Some(hertz)) => self.retuned = hertz,
            (Tag::CLOCK_JUMP, Some(seconds)) => self.jumped = seconds,
            _ => {}
        }
    }

    pub fn frequency(&self) -> Option<f64> {
        self.centre.map(|centre| centre + self.retuned).filter(|hertz| hertz.is_finite())
    }

    /// Of an item that is not before the last tag.
    pub fn time_at(&self, item: u64) -> Option<Timestamp> {
        let counted = if item == 0 { 0.0 } else { item as f64 / self.rate? };
        let span = |seconds| SignedDuration::try_from_secs_f64(seconds).ok();
        self.start?.checked_add(span(counted)?.checked_add(span(self.jumped)?)?).ok()
    }
}
