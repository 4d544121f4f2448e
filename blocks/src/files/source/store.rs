//! What holds a recording's bytes: one file, or the parts of a sequence laid end to end.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use cuflow_core::Problem;

use crate::files::recording::open;

pub(super) enum Store {
    File(File),
    Parts(Parts),
}

impl Store {
    pub fn open(path: &Path, parts: Option<Parts>) -> Result<Self, Problem> {
        parts.map_or_else(|| Ok(Self::File(open(path)?.0)), |parts| Ok(Self::Parts(parts)))
    }

    pub fn read_exact_at(&self, bytes: &mut [u8], at: u64) -> io::Result<()> {
        match self {
            Self::File(file) => file.read_exact_at(bytes, at),
            Self::Parts(parts) => parts.read_exact_at(bytes, at),
        }
    }
}

/// Some of a sequence's bytes.
struct Piece {
    place: Range<u64>,
    /// The part that holds them, or that they are missing before.
    path: PathBuf,
    /// Where they begin in that file, unless they are missing.
    at: Option<u64>,
}

pub(super) struct Parts {
    pieces: Vec<Piece>,
    /// A stored zero, if that may stand for what is missing.
    filler: Option<Vec<u8>>,
}

impl Parts {
    pub fn new(filler: Option<Vec<u8>>) -> Self {
        Self { pieces: Vec::new(), filler }
    }

    pub fn bytes(&self) -> u64 {
        self.pieces.last().map_or(0, |piece| piece.place.end)
    }

    pub fn push(&mut self, path: &Path, extent: &Range<u64>) {
        self.push_piece(extent.end - extent.start, path, Some(extent.start));
    }

    pub fn push_missing(&mut self, bytes: u64, before: &Path) {
        self.push_piece(bytes, before, None);
    }

    fn push_piece(&mut self, bytes: u64, path: &Path, at: Option<u64>) {
        let place = self.bytes()..self.bytes().saturating_add(bytes);
        self.pieces.extend((bytes > 0).then(|| Piece { place, path: path.into(), at }));
    }

    /// Refuses a selection of bytes that has a gap, unless gaps are to be filled.
    pub fn check(&self, selected: &Range<u64>, item_size: u64) -> Result<(), Problem> {
        let is_gap = |Piece { place, at, .. }: &&Piece| {
            at.is_none() && place.start.max(selected.start) < place.end.min(selected.end)
        };
        let Some(gap) = self.pieces.iter().find(is_gap).filter(|_| self.filler.is_none()) else {
            return Ok(());
        };
        let items = (gap.place.end - gap.place.start).div_ceil(item_size);
        Err(Problem::new(format!("{items} items are missing before `{}`", gap.path.display()))
            .help("restore them, read another stretch, or set `fill_gaps = true` for zeros")
            .param("path"))
    }

    /// A part is open only while it is read, so any number of them need a descriptor a thread.
    fn read_exact_at(&self, mut bytes: &mut [u8], mut position: u64) -> io::Result<()> {
        let first = self.pieces.partition_point(|piece| piece.place.end <= position);
        for Piece { place, path, at } in &self.pieces[first..] {
            if bytes.is_empty() {
                break;
            }
            let own;
            (own, bytes) = bytes.split_at_mut(bytes.len().min((place.end - position) as usize));
            match (at, self.filler.as_deref().unwrap_or(&[0])) {
                (Some(at), _) => File::open(path)
                    .and_then(|file| file.read_exact_at(own, at + (position - place.start)))
                    .map_err(|error| blame(path, &error))?,
                (None, zero) => {
                    let zeros = zero.iter().cycle().skip(position as usize % zero.len());
                    own.iter_mut().zip(zeros).for_each(|(byte, zero)| *byte = *zero);
                }
            }
            position += own.len() as u64;
        }
        Ok(())
    }
}

fn blame(part: &Path, error: &io::Error) -> io::Error {
    let name = part.display();
    io::Error::other(match error.kind() {
        ErrorKind::UnexpectedEof => format!("`{name}` shrank while it was being read"),
        _ => format!("`{name}`: {error}"),
    })
}
