use crate::sources::noise::random_bits;

/// An even sample of a stream's entries, each of a few floats. It is taken at random, since any
/// regular choice would fall in step with some symbol rate.
pub struct Reservoir {
    width: usize,
    capacity: usize,
    pub values: Vec<f32>,
    /// The entries that it has been offered, by their weights.
    pub seen: u64,
}

impl Reservoir {
    pub fn new(width: usize, capacity: usize) -> Self {
        Self { width, capacity, values: Vec::with_capacity(width * capacity), seen: 0 }
    }

    /// Takes a whole number of entries, each of which stands for `weight`.
    pub fn extend(&mut self, mut values: impl ExactSizeIterator<Item = f32>, weight: u64) {
        while values.len() > 0 {
            self.seen += weight;
            let slots = u128::from(if weight == 1 { self.seen } else { self.seen / weight });
            let slot = ((u128::from(random_bits(0, self.seen)) * slots) >> 64) as usize;
            if self.values.len() < self.width * self.capacity {
                self.values.extend(values.by_ref().take(self.width));
            } else if slot < self.capacity {
                let entry = &mut self.values[slot * self.width..][..self.width];
                entry.iter_mut().zip(&mut values).for_each(|(kept, value)| *kept = value);
            } else {
                values.nth(self.width - 1);
            }
        }
    }

    /// How many of the entries it holds, such as "1000 of 5000 points".
    pub fn note(&self, entries: &str) -> String {
        match self.values.len() / self.width {
            kept if kept as u64 == self.seen => format!("{kept} {entries}"),
            kept => format!("{kept} of {} {entries}", self.seen),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_keeps_whole_entries_evenly_from_all_times_and_phases() {
        let mut reservoir = Reservoir::new(2, 4000);
        reservoir.extend((0..800_000).map(|n| (n / 2) as f32), 1);
        assert_eq!(reservoir.note("pairs"), "4000 of 400000 pairs");
        let (mut quarters, mut phases) = ([0; 4], [0; 4]);
        for [a, b] in reservoir.values.as_chunks().0 {
            assert_eq!(a, b);
            quarters[*a as usize / 100_000] += 1;
            phases[*a as usize % 4] += 1;
        }
        // Four standard deviations.
        assert!(quarters.iter().chain(&phases).all(|count| (890..1110).contains(count)));
    }

    #[test]
    fn a_thinned_stretch_gets_its_share() {
        let mut reservoir = Reservoir::new(1, 4000);
        reservoir.extend(std::iter::repeat_n(0.0, 100_000), 1);
        reservoir.extend(std::iter::repeat_n(1.0, 25_000), 4);
        assert!((1870.0..2130.0).contains(&reservoir.values.iter().sum::<f32>()));
    }
}
