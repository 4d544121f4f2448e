//! What the items that reach a plot's host stage stand for.

use std::ops::Range;

use cuflow_core::Work;

/// Describes the items of each batch.
#[derive(Clone, Copy)]
pub struct Pieces {
    /// The frames in each item that was condensed, or that came straight to the host.
    pub(super) stride: u64,
    pub(super) marks: Option<Marks>,
}

/// Items that were condensed each have a pair on another input: the frames since the item before,
/// and the length of the run that it ends. A last part of a frame has 0, and its own length.
#[derive(Clone, Copy)]
pub(super) struct Marks {
    pub port: usize,
    pub first_run: u64,
    /// The items of the stream that would fill one that was condensed.
    pub capacity: usize,
}

/// One item of a batch.
pub struct Piece {
    pub items: Range<usize>,
    /// The frames since the item before.
    pub frames: u64,
    /// How many times longer than the first is the run that it ends, or 0 if that run goes on.
    pub weight: u64,
    /// If the stream ended within a frame, the items of that, which are all that it holds.
    pub part: Option<usize>,
}

impl Pieces {
    /// For items that each stand for `stride` frames.
    pub fn even(stride: usize) -> Self {
        Self { stride: stride as u64, marks: None }
    }

    fn at(self, work: &Work<'_>, item: usize) -> Piece {
        let read = |marks: Marks| (work.input::<[u64; 2]>(marks.port)[item], marks.first_run);
        let (frames, weight, part) = match self.marks.map(read) {
            None => (1, 1, None),
            Some(([0, items], _)) => (0, 1, Some(items as usize)),
            Some(([frames, run], first_run)) => (frames, run / first_run, None),
        };
        Piece { items: item..item + 1, frames: frames * self.stride, weight, part }
    }

    /// Each item of a batch.
    pub fn each(self, work: &Work<'_>) -> impl Iterator<Item = Piece> {
        (0..work.items()).map(move |item| self.at(work, item))
    }

    /// The items of a batch that end runs, and their weight. Even items come all at once.
    pub fn runs(self, work: &Work<'_>) -> impl Iterator<Item = (Range<usize>, u64)> {
        let marked = self.marks.map(|_| self.each(work)).into_iter().flatten();
        let ends = marked.filter(|piece| piece.weight > 0).map(|piece| (piece.items, piece.weight));
        ends.chain(self.marks.is_none().then(|| (0..work.items(), 1)))
    }

    /// What some items of a batch hold, for one input.
    pub fn floats<'a>(self, work: &'a Work<'_>, port: usize, items: &Range<usize>) -> &'a [f32] {
        let floats = work.input::<f32>(port);
        let len = floats.len() / work.items();
        let part = self.at(work, items.end - 1).part.zip(self.marks);
        let last = part.map_or(len, |(part, marks)| len / marks.capacity * part);
        &floats[items.start * len..(items.end - 1) * len + last]
    }
}
