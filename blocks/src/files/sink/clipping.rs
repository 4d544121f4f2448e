//! Counts clipped samples from the integers that are stored.
//!
//! A sample counts if it lies at either end of the range, where all that were clipped lie. So the
//! quantiser has nothing to report: it stays fused, and the device is never asked for a count.

use anyhow::Result;
use cuflow_core::{Setup, Tally};

use crate::files::codec::Codec;
use crate::files::sample::SampleFormat;

/// Few enough to stay in the cache for a second look, and for a count of 16 bits.
const SAMPLES_AT_ONCE: usize = 1 << 11;

#[derive(Clone)]
pub(super) struct ClipCounter {
    /// The lowest number and then the highest, as they are stored.
    ends: Vec<u8>,
    count: fn(&[u8], &[u8]) -> u64,
    tally: Tally,
}

impl ClipCounter {
    /// For an integer format.
    pub fn new(sample: SampleFormat, setup: &Setup<'_>) -> Self {
        let mut ends = vec![0; 2 * sample.scalar.size()];
        Codec::Float(sample).encode(bytemuck::bytes_of(&[f32::MIN, f32::MAX]), &mut ends);
        let count = match (sample.scalar.size(), sample.complex) {
            (1, false) => count::<1, 1>,
            (1, true) => count::<1, 2>,
            (2, false) => count::<2, 1>,
            (2, true) => count::<2, 2>,
            (3, false) => count::<3, 1>,
            (3, true) => count::<3, 2>,
            (_, false) => count::<4, 1>,
            (_, true) => count::<4, 2>,
        };
        Self { ends, count, tally: setup.tally("clipped samples") }
    }

    /// Takes whole samples.
    pub fn add(&self, stored: &[u8]) -> Result<()> {
        self.tally.add((self.count)(stored, &self.ends))
    }
}

/// Of samples that are `PARTS` numbers of `SIZE` bytes.
fn count<const SIZE: usize, const PARTS: usize>(stored: &[u8], ends: &[u8]) -> u64 {
    let ends = ends.as_chunks::<SIZE>().0;
    let (lowest, highest) = (ends[0], ends[1]);
    // With no early exit, these loops use vector instructions.
    let any_at_an_end = |numbers: &[[u8; SIZE]]| {
        numbers.iter().fold(false, |any, number| any | (*number == lowest) | (*number == highest))
    };
    let count_run = |run: &[[u8; SIZE]]| {
        let samples = run.as_chunks::<PARTS>().0.iter();
        u64::from(samples.map(|sample| u16::from(any_at_an_end(sample))).sum::<u16>())
    };
    // Most runs have none, which is quicker to find out than how many.
    let runs = stored.as_chunks::<SIZE>().0.chunks(SAMPLES_AT_ONCE * PARTS);
    runs.filter(|run| any_at_an_end(run)).map(count_run).sum()
}
