//! Notes that ride with the items of a stream.

use std::fmt;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::value::Value;

/// A note that rides with an item, or with a run of items.
#[derive(Clone)]
pub struct Tag {
    /// The item's place in the stream, at the port where the tag is seen or added.
    pub index: u64,
    /// How many items it covers, or 0 if it marks a point.
    pub length: u64,
    /// What kind of note it is.
    pub key: String,
    /// The note.
    pub value: Value,
    /// Whether it holds until the next of its key.
    pub(crate) lasts: bool,
    /// Tells the copies of one tag that meet after a fork from tags that only look alike.
    pub(crate) id: u64,
    /// Its place to the byte, so that regrouping items and back leaves it where it was.
    pub(crate) bytes: Range<u64>,
}

impl Tag {
    /// The key of a tag whose value is how far, in Hz, the centre frequency is from the edge's own
    /// [`frequency`](crate::Signal::frequency), from its item on.
    pub const RETUNE: &str = "retune";
    /// The key of a tag whose value is how far, in seconds, the time is ahead of the edge's
    /// [`start`](crate::Signal::start) and the count of items since, from its item on.
    pub const CLOCK_JUMP: &str = "clock_jump";

    /// The key of a tag that covers zeros which stand for lost items. Its value is their count.
    pub const GAP: &str = "gap";
    /// The key of a tag on the first item after some that were lost and not replaced. Its value is
    /// their count, or 0 if that is not known.
    pub const OVERRUN: &str = "overrun";

    /// A tag on one item.
    pub fn new(index: u64, key: impl Into<String>, value: impl Into<Value>) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let id = NEXT.fetch_add(1, Ordering::Relaxed);
        let (key, value) = (key.into(), value.into());
        Self { index, length: 0, lasts: key == Self::RETUNE, key, value, id, bytes: 0..0 }
    }

    /// Says that it holds until the next tag of its key. If its item is skipped, it then moves to
    /// the first item that is kept, unless another has replaced it.
    #[must_use]
    pub fn lasting(mut self) -> Self {
        self.lasts = true;
        self
    }

    /// A tag of its own, like this one but on another item.
    #[must_use]
    pub fn repeated_at(&self, index: u64) -> Self {
        Self { index, id: Self::new(0, "", false).id, ..self.clone() }
    }

    /// Makes it cover a run of items, which follows changes of rate.
    #[must_use]
    pub fn covering(mut self, length: u64) -> Self {
        self.length = length;
        self
    }
}

impl fmt::Debug for Tag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` = {} at {}", self.key, self.value, self.index)?;
        if self.length > 0 { write!(f, ", for {}", self.length) } else { Ok(()) }
    }
}

impl PartialEq for Tag {
    fn eq(&self, other: &Self) -> bool {
        (self.index, self.length, &self.key, &self.value)
            == (other.index, other.length, &other.key, &other.value)
    }
}
