//! Lays the card's streams side by side, to see what ran at the same time.

use std::collections::BTreeSet;
use std::ops::Range;

use super::Usage;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Activity {
    Copy,
    /// Of this stage.
    Kernel(usize),
    /// Kernels may have run, but were not timed.
    Unknown,
}

#[derive(Default)]
pub struct Overlap {
    /// Those that reach past `settled`.
    stretches: Vec<(Range<f64>, Activity)>,
    settled: f64,
}

impl Overlap {
    pub fn add(&mut self, time: Range<f64>, activity: Activity) {
        if !time.is_empty() && time.end > self.settled {
            self.stretches.push((time, activity));
        }
    }

    /// Adds to `usage` the time up to `until`, before which nothing more will begin.
    pub fn settle(&mut self, until: f64, usage: &mut Usage) {
        let Self { stretches, settled } = self;
        let until = until.max(*settled);
        stretches.sort_by(|a, b| a.0.start.total_cmp(&b.0.start));
        let mut changes = Vec::new();
        for (index, (time, _)) in stretches.iter().enumerate() {
            changes.extend([(time.start, index, 1), (time.end, index, -1)]);
        }
        changes.sort_by(|a, b| a.0.total_cmp(&b.0));

        let (mut copies, mut unknowns, mut kernels) = (0, 0, BTreeSet::<(usize, usize)>::new());
        for (time, index, step) in changes {
            let passed = time.clamp(*settled, until) - *settled;
            *settled += passed;
            if unknowns == 0 {
                usage.copying += passed * f64::from(copies);
                if let Some((_, oldest)) = kernels.first() {
                    usage.overlapped += passed * f64::from(copies);
                    usage.stages[*oldest].leading += passed;
                }
            }
            match stretches[index].1 {
                Activity::Copy => copies += step,
                Activity::Unknown => unknowns += step,
                Activity::Kernel(stage) if step > 0 => drop(kernels.insert((index, stage))),
                Activity::Kernel(stage) => drop(kernels.remove(&(index, stage))),
            }
        }
        *settled = until;
        stretches.retain(|(time, _)| time.end > until);
    }
}

#[cfg(test)]
mod tests {
    use super::Activity::{Copy, Kernel, Unknown};
    use super::*;

    #[test]
    fn totals_do_not_depend_on_when_they_are_settled() {
        for steps in [&[20.0][..], &[0.5, 3.0, 2.0, 3.5, 7.0, 9.5, 20.0]] {
            let mut overlap = Overlap::default();
            overlap.add(3.0..6.0, Kernel(1));
            overlap.add(0.0..4.0, Copy);
            overlap.add(5.0..10.0, Copy);
            overlap.add(5.5..6.5, Copy);
            overlap.add(2.0..5.0, Kernel(0));
            overlap.add(8.0..12.0, Unknown);
            overlap.add(9.0..13.0, Kernel(1));
            let mut usage = Usage { stages: vec![Default::default(); 2], ..Usage::default() };
            steps.iter().for_each(|until| overlap.settle(*until, &mut usage));
            assert_eq!((usage.copying, usage.overlapped), (4.0 + 3.0 + 1.0, 2.0 + 1.0 + 0.5));
            assert_eq!([usage.stages[0].leading, usage.stages[1].leading], [3.0, 1.0 + 1.0]);
            assert!(overlap.stretches.is_empty());
        }
    }
}
