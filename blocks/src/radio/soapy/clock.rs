//! Finds lost items from a radio's timestamps.

pub struct Clock {
    items_per_nanosecond: f64,
    /// A timestamp, and the items that have come from it on.
    mark: Option<(i64, u64)>,
}

impl Clock {
    pub fn new(rate: f64) -> Self {
        Self { items_per_nanosecond: rate * 1e-9, mark: None }
    }

    /// Notes `count` items, and gives how many are missing before them, or 0 if it cannot tell.
    pub fn advance(&mut self, count: usize, time: Option<i64>, overflowed: bool) -> u64 {
        let ahead = self.mark.zip(time).map_or(0.0, |((then, since), now)| {
            (now.saturating_sub(then) as f64 * self.items_per_nanosecond - since as f64).round()
        });
        // Some drivers give each fragment of a packet the packet's time, which is no new mark.
        if overflowed || time.is_some() && ahead >= 0.0 {
            self.mark = time.map(|time| (time, 0));
        }
        if let Some((_, since)) = &mut self.mark {
            *since += count as u64;
        }
        ahead as u64
    }
}
