//! Hands shots from the stream to its viewers. Neither holds the lock for longer than it takes to
//! move pointers, and the stream never allocates.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use cuflow_core::lock;

/// Shots besides those on the shelf, to fill while viewers still read some that have left it.
const SPARES: usize = 3;

/// What a plot showed at one moment.
#[derive(Default)]
pub struct Shot {
    /// It counts from 1.
    pub sequence: u64,
    /// For each input, or each channel.
    pub values: Vec<Vec<f32>>,
    /// Where in the stream they end.
    pub end: u64,
    /// The sample that triggered them.
    pub trigger: Option<u64>,
    /// How far the centre frequency had moved, in Hz.
    pub retuned: f64,
}

/// The latest shots, oldest first.
pub struct Shelf(Mutex<VecDeque<Arc<Shot>>>);

impl Shelf {
    pub fn shots(&self) -> Vec<Arc<Shot>> {
        lock(&self.0).iter().cloned().collect()
    }
}

/// The stream's side of a shelf.
pub struct Stock {
    pub shelf: Arc<Shelf>,
    capacity: usize,
    spares: Vec<Arc<Shot>>,
    sequence: u64,
}

impl Stock {
    /// For `capacity` shots, each with room for so many floats in each of its values.
    pub fn new(capacity: usize, floats: &[usize]) -> Self {
        let shot = |_| {
            let values = floats.iter().map(|floats| Vec::with_capacity(*floats)).collect();
            Arc::new(Shot { values, ..Shot::default() })
        };
        let shelf = Arc::new(Shelf(VecDeque::with_capacity(capacity + 1).into()));
        Self { shelf, capacity, spares: (0..capacity + SPARES).map(shot).collect(), sequence: 0 }
    }

    /// Shelves a shot whose values `fill` finds empty, unless viewers hold every spare one.
    pub fn publish(&mut self, fill: impl FnOnce(&mut Shot)) {
        let free = self.spares.iter_mut().map(Arc::get_mut).enumerate();
        let Some((place, shot)) = free.filter_map(|(place, shot)| Some((place, shot?))).next()
        else {
            return;
        };
        self.sequence += 1;
        shot.sequence = self.sequence;
        shot.values.iter_mut().for_each(Vec::clear);
        fill(shot);
        let mut shots = lock(&self.shelf.0);
        shots.push_back(self.spares.swap_remove(place));
        if shots.len() > self.capacity {
            self.spares.extend(shots.pop_front());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shots_that_viewers_hold_are_left_alone_and_not_waited_for() {
        let (mut stock, mut held) = (Stock::new(1, &[1]), Vec::new());
        for value in 1..10 {
            stock.publish(|shot| shot.values[0].push(value as f32));
            held.extend(stock.shelf.shots());
        }
        let values: Vec<f32> = held.iter().map(|shot| shot.values[0][0]).collect();
        assert_eq!(values, [1.0, 2.0, 3.0, 4.0, 4.0, 4.0, 4.0, 4.0, 4.0]);
        held.clear();
        stock.publish(|shot| shot.values[0].push(10.0));
        assert_eq!(stock.shelf.shots()[0].values, [[10.0]]);
    }
}
