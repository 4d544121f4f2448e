//! Reads samples from any position of a regular file or a sequence, from any thread.

use std::io;
use std::ops::Range;

use super::store::Store;
use crate::files::codec::Codec;

/// Stream bytes converted at a time. A stored number is at most twice as wide as a stream's.
const CONVERTED_BYTES: usize = 32 << 10;

/// A run of stored items that may lie in several pieces, seen as a stream that repeats for ever.
pub(super) struct ExtentReader {
    store: Store,
    /// Each piece of the file, after its position among all the stored samples.
    extents: Vec<(u64, Range<u64>)>,
    /// The stored bytes that make up one repetition.
    selected: Range<u64>,
    codec: Codec,
}

impl ExtentReader {
    pub fn new(store: Store, extents: &[Range<u64>], selected: Range<u64>, codec: Codec) -> Self {
        let mut position = 0;
        let place = |extent: &Range<u64>| {
            let start = position;
            position += extent.end - extent.start;
            (start, extent.clone())
        };
        Self { store, extents: extents.iter().map(place).collect(), selected, codec }
    }

    /// Fills `stream` with what begins `position` stream bytes in.
    pub fn read(&self, position: u64, stream: &mut [u8]) -> io::Result<()> {
        let mut stored_position = self.codec.stored_len(position as usize) as u64;
        if let Codec::Verbatim = self.codec {
            return self.read_repeating(stored_position, stream);
        }
        let mut scratch = [0; 2 * CONVERTED_BYTES];
        for part in stream.chunks_mut(CONVERTED_BYTES) {
            let stored = &mut scratch[..self.codec.stored_len(part.len())];
            self.read_repeating(stored_position, stored)?;
            self.codec.decode(stored, part);
            stored_position += stored.len() as u64;
        }
        Ok(())
    }

    fn read_repeating(&self, position: u64, bytes: &mut [u8]) -> io::Result<()> {
        let period = self.selected.end - self.selected.start;
        let phase = position % period;
        let mut filled = bytes.len().min(period as usize);
        let (before_wrap, after_wrap) =
            bytes[..filled].split_at_mut(filled.min((period - phase) as usize));
        self.read_stored(self.selected.start + phase, before_wrap)?;
        self.read_stored(self.selected.start, after_wrap)?;
        // Copying spares a short recording a system call for each repetition.
        while filled < bytes.len() {
            let count = filled.min(bytes.len() - filled);
            bytes.copy_within(..count, filled);
            filled += count;
        }
        Ok(())
    }

    fn read_stored(&self, mut position: u64, mut bytes: &mut [u8]) -> io::Result<()> {
        while !bytes.is_empty() {
            let index = self.extents.partition_point(|(start, _)| *start <= position) - 1;
            let (start, extent) = &self.extents[index];
            let at = extent.start + (position - start);
            let (part, rest) = bytes.split_at_mut(bytes.len().min((extent.end - at) as usize));
            self.store.read_exact_at(part, at)?;
            position += part.len() as u64;
            bytes = rest;
        }
        Ok(())
    }
}
