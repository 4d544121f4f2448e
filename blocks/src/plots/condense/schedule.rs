//! Where a stream is cut into runs, and a batch into pieces.

use std::ops::Range;

const MOST_DOUBLINGS: u32 = 32;

/// The frames in each run. They depend only on the place in the stream.
#[derive(Clone, Copy)]
pub struct Schedule {
    pub first_run: u64,
    /// With this, runs double in length as the stream does, so that a run is never over this
    /// fraction, as 1 in so many, of all that came before it.
    pub doubles_after: Option<u64>,
}

impl Schedule {
    /// The length of the run that holds this frame, and the frame at which that length changes.
    pub fn at(self, frame: u64) -> (u64, u64) {
        let Some(unit) = self.doubles_after.map(|runs| runs * self.first_run) else {
            return (self.first_run, u64::MAX);
        };
        match (frame / unit).max(1).ilog2() {
            MOST_DOUBLINGS.. => (self.first_run << MOST_DOUBLINGS, u64::MAX),
            doublings => (self.first_run << doublings, unit.saturating_mul(2 << doublings)),
        }
    }
}

/// One batch, in which all runs have one length: `struct Cuts` in the kernel.
#[derive(Clone, Copy)]
pub struct Cuts {
    pub run: u64,
    /// Frames of the first run that came before it.
    pub phase: u64,
    pub frames: u64,
    /// How many of its pieces become items.
    pub given: u64,
    /// Frames since the last item.
    pub pending: u64,
    /// Whether its first piece adds to what the last batch left.
    pub resumed: bool,
}

impl Cuts {
    pub fn pieces(&self) -> u64 {
        (self.phase + self.frames).div_ceil(self.run)
    }

    /// A piece's frames, counted from the start of the batch, and the marks of its item.
    pub fn piece(&self, piece: u64) -> (Range<usize>, [u64; 2]) {
        let run_end = (piece + 1) * self.run - self.phase;
        let (first, end) = (run_end.saturating_sub(self.run), run_end.min(self.frames));
        let since_last = end - first + if piece == 0 { self.pending } else { 0 };
        (first as usize..end as usize, [since_last, if end == run_end { self.run } else { 0 }])
    }

    pub fn fields(&self) -> [u64; 6] {
        [self.run, self.phase, self.frames, self.given, self.pending, self.resumed.into()]
    }
}
