//! The tags that mark a loss, for live sources and for sinks that drop.

use crate::tag::Tag;
use crate::value::FromValue;

/// Tags the items that were lost and not replaced, so that later ones keep their times.
pub struct Overruns {
    rate: Option<f64>,
    lost: u64,
    /// The last `clock_jump` that came with the items.
    relayed: f64,
}

impl Overruns {
    /// For a stream of so many items a second, if that is known.
    pub fn new(rate: Option<f64>) -> Self {
        Self { rate, lost: 0, relayed: 0.0 }
    }

    /// The tags for item `index`, which follows `missing` lost ones, or 0 if that is not known.
    pub fn tags(&mut self, index: u64, missing: u64) -> impl Iterator<Item = Tag> + use<> {
        self.lost = self.lost.saturating_add(missing);
        let overrun = Tag::new(index, Tag::OVERRUN, i64::try_from(missing).unwrap_or(i64::MAX));
        let jump = (missing > 0 && self.rate.is_some()).then(|| self.clock_jump(index));
        [overrun].into_iter().chain(jump)
    }

    /// Passes on a tag that came with the items, whose `clock_jump` knows nothing of the losses here.
    pub fn relay(&mut self, tag: Tag) -> Tag {
        let (Tag::CLOCK_JUMP, Some(seconds)) = (&*tag.key, f64::from_value(&tag.value)) else {
            return tag;
        };
        self.relayed = seconds;
        self.clock_jump(tag.index)
    }

    fn clock_jump(&self, index: u64) -> Tag {
        let own = self.rate.map_or(0.0, |rate| self.lost as f64 / rate);
        Tag::new(index, Tag::CLOCK_JUMP, self.relayed + own).lasting()
    }
}
