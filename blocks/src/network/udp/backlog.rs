//! What is in order and awaits room in the ring: samples that could not land there, zeros and tags.

use std::collections::VecDeque;

use anyhow::Result;
use cuflow_core::{Overruns, Tag, Work};

use crate::network::wire::Wire;

enum Piece {
    /// A payload, as it came.
    Samples(Vec<u8>),
    Zeros(usize),
    /// For the next sample.
    Tag(Tag),
}

pub struct Backlog {
    wire: Wire,
    overruns: Overruns,
    pieces: VecDeque<Piece>,
    /// For the next sample, which may never come, so only the last of each key is kept.
    tags: Vec<Tag>,
    /// The samples of the first piece that have been given.
    given: usize,
    /// Payloads are used again, so that a packet costs no allocation.
    spare: Vec<Vec<u8>>,
}

impl Backlog {
    pub fn new(wire: Wire, rate: Option<f64>) -> Self {
        let overruns = Overruns::new(rate);
        let (pieces, tags, spare) = Default::default();
        Self { wire, overruns, pieces, tags, given: 0, spare }
    }

    pub fn is_empty(&self) -> bool {
        self.pieces.is_empty()
    }

    /// Whether the next samples must come through here, to be given their tags.
    pub fn has_tags(&self) -> bool {
        !self.tags.is_empty()
    }

    /// The payloads and tags that it has memory for.
    #[cfg(test)]
    pub fn held(&self) -> usize {
        self.pieces.len() + self.tags.len() + self.spare.len()
    }

    pub fn copy_of(&mut self, payload: &[u8]) -> Vec<u8> {
        let mut copy = self.spare.pop().unwrap_or_default();
        payload.clone_into(&mut copy);
        copy
    }

    pub fn recycle(&mut self, payload: Vec<u8>) {
        self.spare.push(payload);
    }

    pub fn add_samples(&mut self, payload: Vec<u8>) {
        self.add(Piece::Samples(payload));
    }

    pub fn add_gap(&mut self, samples: u64) {
        self.add_tag(Tag::new(0, Tag::GAP, samples as i64).covering(samples));
        self.add(Piece::Zeros(samples as usize));
    }

    /// Marks a loss that is not filled in: of so many samples, or 0 if that is not known.
    pub fn add_overrun(&mut self, samples: u64) {
        self.overruns.tags(0, samples).for_each(|tag| self.add_tag(tag));
    }

    /// Puts it on the next sample, whatever its index.
    pub fn add_tag(&mut self, tag: Tag) {
        self.tags.retain(|earlier| earlier.key != tag.key);
        self.tags.push(tag);
    }

    fn add(&mut self, samples: Piece) {
        self.pieces.extend(self.tags.drain(..).map(Piece::Tag).chain([samples]));
    }

    /// Moves what fits into the window after its first `filled` samples, and gives the new count.
    pub fn drain(&mut self, work: &mut Work<'_>, mut filled: usize) -> Result<usize> {
        let (wire_size, size) = (self.wire.format.size(), self.wire.stream_size());
        while let Some(piece) = self.pieces.pop_front() {
            let (length, payload) = match &piece {
                Piece::Samples(payload) => (payload.len() / wire_size, Some(payload)),
                Piece::Zeros(length) => (*length, None),
                Piece::Tag(tag) => {
                    work.add_tag(0, tag.repeated_at(work.index() + filled as u64))?;
                    continue;
                }
            };
            let count = (length - self.given).min(work.items() - filled);
            let room = &mut work.output::<u8>(0)[filled * size..][..count * size];
            match payload.map(|payload| &payload[self.given * wire_size..]) {
                Some(rest) => self.wire.decode(&rest[..count * wire_size], room),
                None => room.fill(self.wire.silence()),
            }
            (filled, self.given) = (filled + count, self.given + count);
            if self.given < length {
                self.pieces.push_front(piece);
                break;
            }
            self.given = 0;
            if let Piece::Samples(payload) = piece {
                self.recycle(payload);
            }
        }
        Ok(filled)
    }
}
