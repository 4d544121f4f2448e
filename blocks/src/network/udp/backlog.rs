//! What is in order and awaits room in the ring: samples that could not land there, zeros and tags.

use std::collections::VecDeque;

use anyhow::Result;
use cuflow_core::{Tag, Value, Work};

use crate::live_source::Overruns;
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
    /// The samples of the first piece that have been given.
    given: usize,
    /// Payloads are used again, so that a packet costs no allocation.
    spare: Vec<Vec<u8>>,
}

impl Backlog {
    pub fn new(wire: Wire, rate: Option<f64>) -> Self {
        let overruns = Overruns::new(rate);
        Self { wire, overruns, pieces: VecDeque::new(), given: 0, spare: Vec::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.pieces.is_empty()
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
        self.pieces.push_back(Piece::Samples(payload));
    }

    pub fn add_gap(&mut self, samples: u64) {
        let tag = Tag::new(0, Tag::GAP, samples as i64).covering(samples);
        self.pieces.extend([Piece::Tag(tag), Piece::Zeros(samples as usize)]);
    }

    /// Marks a loss that is not filled in: of so many samples, or 0 if that is not known.
    pub fn add_overrun(&mut self, samples: u64) {
        self.pieces.extend(self.overruns.tags(0, samples).map(Piece::Tag));
    }

    pub fn add_lasting_tag(&mut self, key: &str, value: impl Into<Value>) {
        self.pieces.push_back(Piece::Tag(Tag::new(0, key, value).lasting()));
    }

    pub fn add_tag(&mut self, key: &str, value: Value) {
        self.pieces.push_back(Piece::Tag(Tag::new(0, key, value)));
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
