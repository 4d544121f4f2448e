//! Counts clipped samples from the integers that are stored.
//!
//! A sample counts if it lies at either end of the range, where all that were clipped lie. So the
//! quantiser has nothing to report: it stays fused, and the device is never asked for a count.

use anyhow::Result;
use cuflow_core::{Setup, Tally};

use crate::files::codec::Codec;
use crate::files::sample::SampleFormat;

/// Few enough for a count of 16 bits, of which many fit a vector register.
const SAMPLES_AT_ONCE: usize = 1 << 15;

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
    let is_clipped = |sample: &[[u8; SIZE]; PARTS]| {
        sample.iter().fold(false, |any, number| any | (*number == lowest) | (*number == highest))
    };
    let runs = stored.as_chunks::<SIZE>().0.as_chunks::<PARTS>().0.chunks(SAMPLES_AT_ONCE);
    runs.map(|run| u64::from(run.iter().map(|x| u16::from(is_clipped(x))).sum::<u16>())).sum()
}
