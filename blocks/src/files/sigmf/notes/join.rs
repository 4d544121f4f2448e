//! Joins the notes of a sequence's parts, undoing what the cuts between them added.

use std::ops::Range;

use jiff::Timestamp;
use serde_json::Map;

use super::{DATETIME, FREQUENCY, LEAST_JUMP, Note, Notes};

impl Notes {
    /// For a format that tells no more than this.
    pub fn of_capture(frequency: Option<f64>, time: Option<Timestamp>) -> Self {
        let mut fields = Map::new();
        fields.extend(frequency.map(|frequency| (FREQUENCY.into(), frequency.into())));
        fields.extend(time.map(|time| (DATETIME.into(), time.to_string().into())));
        let capture = (!fields.is_empty()).then_some(Note { sample: 0, length: 0, fields });
        Self { captures: Vec::from_iter(capture), ..Self::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.captures.is_empty() && self.annotations.is_empty()
    }

    pub fn add_gap(&mut self, samples: Range<u64>) {
        self.gaps.push(samples);
    }

    /// Adds the notes of a part that begins at sample `at`. Gives how far the clock jumps there, if
    /// that is more than `tolerance` seconds.
    pub fn append(
        &mut self,
        next: Self,
        at: u64,
        rate: Option<f64>,
        tolerance: f64,
    ) -> Option<f64> {
        let times = next.time_at(0, rate).zip(self.time_at(at, rate));
        let jump = times.map(|(given, counted)| given.duration_since(counted).as_secs_f64());
        let jump = jump.filter(|jump| jump.abs() > tolerance.max(LEAST_JUMP));
        for mut capture in next.captures {
            if capture.sample == 0 && jump.is_none() && times.is_some() && tolerance > 0.0 {
                // The count of samples tells the time better.
                capture.fields.shift_remove(DATETIME);
            }
            if capture.sample > 0 || jump.is_some() || !self.goes_on_as(&capture, at) {
                self.captures.push(Note { sample: capture.sample.saturating_add(at), ..capture });
            }
        }
        let earlier = self.annotations.len();
        for note in next.annotations {
            let is_its_start = |cut: &&mut Note| {
                cut.length > 0
                    && cut.sample.saturating_add(cut.length) == at
                    && cut.fields == note.fields
            };
            let candidates = if note.sample == 0 && note.length > 0 { earlier } else { 0 };
            match self.annotations[..candidates].iter_mut().rfind(is_its_start) {
                Some(cut) => cut.length = cut.length.saturating_add(note.length),
                None => {
                    self.annotations.push(Note { sample: note.sample.saturating_add(at), ..note })
                }
            }
        }
        for extension in next.extensions {
            if !self.extensions.contains(&extension) {
                self.extensions.push(extension);
            }
        }
        jump
    }

    /// Whether, its time apart, `capture` says of sample `at` only what the last capture does.
    fn goes_on_as(&self, capture: &Note, at: u64) -> bool {
        let timeless = |mut note: Note| {
            note.fields.shift_remove(DATETIME);
            note.fields
        };
        let last = self.captures.last().filter(|last| last.sample <= at);
        last.is_some_and(|last| timeless(last.advanced_to(at, None)) == timeless(capture.clone()))
    }
}
