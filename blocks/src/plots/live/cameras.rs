//! What a viewed plot keeps of the stream from one shot to the next.

use std::collections::VecDeque;

use cuflow_core::{FromValue, Tag, Work};

use super::Shot;
use crate::plots::condense::Pieces;
use crate::plots::gather::{Scope, keep_last};

/// `G` is what the plot gathers for its picture.
pub trait Camera<G>: Send {
    /// Says whether it now has anything to shoot.
    fn take(&mut self, work: &Work<'_>) -> bool;

    fn shoot(&mut self, gathered: &G, shot: &mut Shot);
}

/// The last floats of each input.
pub struct Recent {
    pieces: Pieces,
    /// Each with the most that it keeps.
    inputs: Vec<(VecDeque<f32>, usize)>,
}

impl Recent {
    pub fn new(pieces: Pieces, floats: &[usize]) -> Self {
        let inputs = floats.iter().map(|floats| (VecDeque::with_capacity(*floats), *floats));
        Self { pieces, inputs: inputs.collect() }
    }
}

impl<G> Camera<G> for Recent {
    fn take(&mut self, work: &Work<'_>) -> bool {
        for (port, (recent, most)) in self.inputs.iter_mut().enumerate() {
            let floats = self.pieces.floats(work, port, &(0..work.items()));
            keep_last(recent, *most, floats.iter().copied());
        }
        true
    }

    fn shoot(&mut self, _: &G, shot: &mut Shot) {
        shot.values
            .iter_mut()
            .zip(&self.inputs)
            .for_each(|(shot, (recent, _))| shot.extend(recent));
    }
}

/// The mean of the finite values at each place in an input's items, since the last shot or retune.
pub struct Exposure {
    pieces: Pieces,
    /// For each input, the sums, and the frames in each.
    totals: Vec<[Vec<f32>; 2]>,
    frames: u64,
    retuned: f64,
    /// Whether an item has been left out since the last shot.
    has_skipped: bool,
}

impl Exposure {
    pub fn new(pieces: Pieces, floats: &[usize]) -> Self {
        let totals = floats.iter().map(|floats| [vec![0.0; *floats], vec![0.0; *floats]]);
        Self { pieces, totals: totals.collect(), frames: 0, retuned: 0.0, has_skipped: false }
    }

    fn clear(&mut self) {
        self.totals.iter_mut().flatten().for_each(|totals| totals.fill(0.0));
    }
}

impl<G> Camera<G> for Exposure {
    fn take(&mut self, work: &Work<'_>) -> bool {
        let mut first = 0;
        if let Some(retune) = work.tags(0).iter().rfind(|tag| tag.key == Tag::RETUNE) {
            self.retuned = f64::from_value(&retune.value).unwrap_or(self.retuned);
            // Its own item holds both tunings. That is shown only while retunes never pause.
            let is_skipped = !std::mem::replace(&mut self.has_skipped, true);
            first = (retune.index - work.index()) as usize + usize::from(is_skipped);
            self.clear();
        }
        for piece in self.pieces.each(work) {
            self.frames += piece.frames;
            if piece.items.start < first {
                continue;
            }
            for (port, [sums, counts]) in self.totals.iter_mut().enumerate() {
                let item = &work.input::<f32>(port)[piece.items.start * sums.len()..];
                let frames = piece.frames as f32;
                for ((sum, count), x) in sums.iter_mut().zip(counts).zip(item) {
                    *sum += if x.is_finite() { *x } else { 0.0 };
                    *count += if x.is_finite() { frames } else { 0.0 };
                }
            }
        }
        first < work.items()
    }

    fn shoot(&mut self, _: &G, shot: &mut Shot) {
        for (means, [sums, counts]) in shot.values.iter_mut().zip(&self.totals) {
            means.extend(sums.iter().zip(counts).map(|(sum, count)| sum / count));
        }
        (shot.end, shot.retuned) = (self.frames, self.retuned);
        self.has_skipped = false;
        self.clear();
    }
}

/// What a [`Scope`] has kept of each channel.
pub struct Sweep;

impl Camera<Scope> for Sweep {
    fn take(&mut self, _: &Work<'_>) -> bool {
        true
    }

    fn shoot(&mut self, scope: &Scope, shot: &mut Shot) {
        shot.values.resize(scope.recent.len(), Vec::new());
        let values = shot.values.iter_mut();
        (shot.end, shot.trigger) = match &scope.sweep {
            Some((sweep, at)) => {
                values.zip(sweep).for_each(|(values, sweep)| values.extend(sweep));
                (at + scope.after_trigger(), Some(*at))
            }
            None => {
                values.zip(&scope.recent).for_each(|(values, recent)| values.extend(recent));
                (scope.samples, scope.triggered)
            }
        };
    }
}
