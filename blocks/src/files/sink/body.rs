//! Writes samples inside a format's framing, leaving a whole file after every batch.

use std::io::{self, Seek};
use std::os::unix::fs::FileExt;

use anyhow::Result;

use super::clipping::ClipCounter;
use crate::files::codec::Codec;
use crate::files::framing::{Framing, MAX_PADDING};
use crate::files::output::Output;

/// Stream bytes converted at a time.
const CONVERTED_BYTES: usize = 256 << 10;

/// The file that holds a recording's samples.
pub(super) struct Body {
    pub output: Output,
    framing: Option<Box<dyn Framing>>,
    codec: Codec,
    clipped: Option<ClipCounter>,
    converted: Vec<u8>,
    /// Stored bytes in one item.
    item_size: u64,
    /// Where the samples begin.
    origin: u64,
    data_bytes: u64,
}

impl Body {
    pub fn new(
        output: Output,
        framing: Option<Box<dyn Framing>>,
        codec: Codec,
        item_size: u64,
        clipped: Option<ClipCounter>,
    ) -> Self {
        let converted = match codec {
            Codec::Verbatim => Vec::new(),
            _ => vec![0; codec.stored_len(CONVERTED_BYTES)],
        };
        Self { output, framing, codec, clipped, converted, item_size, origin: 0, data_bytes: 0 }
    }

    pub fn items(&self) -> u64 {
        self.data_bytes / self.item_size
    }

    /// Makes it a recording of no samples. Gives false where [`Output::write`] does.
    pub fn start_afresh(&mut self, stopping: &dyn Fn() -> bool) -> Result<bool> {
        self.output.empty()?;
        let header = self.framing.as_mut().map_or(&[][..], |framing| framing.header(None));
        self.origin = header.len() as u64;
        Ok(self.output.write(header, stopping)? && self.write(&[], stopping)?)
    }

    pub fn start_at_end(&mut self) -> Result<()> {
        self.origin = self.output.seek_to_end()?;
        Ok(())
    }

    /// Gives false where [`Output::write`] does. After an error the file has the items that fitted.
    pub fn write(&mut self, stream: &[u8], stopping: &dyn Fn() -> bool) -> Result<bool> {
        let before = self.data_bytes;
        let written = self.write_samples(stream, stopping).and_then(|is_wanted| {
            self.data_bytes += self.codec.stored_len(stream.len()) as u64;
            let framed = self.update_framing();
            self.output.explain(framed).map(|()| is_wanted)
        });
        written.inspect_err(|_| self.salvage(before))
    }

    /// Replaces the metadata that the framing holds, once the last samples are written.
    pub fn restate(&mut self, text: &str) -> Result<()> {
        let (Some(framing), Some(file)) = (&mut self.framing, self.output.seekable()) else {
            return Ok(());
        };
        let restated = framing.restate(file, self.data_bytes, text);
        self.output.explain(restated).inspect_err(|_| self.salvage(self.data_bytes))
    }

    fn write_samples(&mut self, stream: &[u8], stopping: &dyn Fn() -> bool) -> Result<bool> {
        let count = |stored: &[u8]| self.clipped.iter().try_for_each(|clipped| clipped.add(stored));
        if let Codec::Verbatim = self.codec {
            count(stream)?;
            return self.output.write(stream, stopping);
        }
        for part in stream.chunks(CONVERTED_BYTES) {
            let stored = &mut self.converted[..self.codec.stored_len(part.len())];
            self.codec.encode(part, stored);
            count(stored)?;
            if !self.output.write(stored, stopping)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The header goes last, so that it never claims more than the file holds. Neither write
    /// moves the file's position, so the next samples replace the padding.
    fn update_framing(&mut self) -> io::Result<()> {
        let (Some(framing), Some(file)) = (&mut self.framing, self.output.seekable()) else {
            return Ok(());
        };
        let padding = &[0; MAX_PADDING][..framing.padding(self.data_bytes)];
        file.write_all_at(padding, self.origin + self.data_bytes)?;
        file.write_all_at(framing.header(Some(self.data_bytes)), 0)
    }

    fn file_size(&self, data_bytes: u64) -> u64 {
        let padding = self.framing.as_ref().map_or(0, |framing| framing.padding(data_bytes));
        self.origin + data_bytes + padding as u64
    }

    /// After a failed write, ends the file at a whole item, in the room that it already has.
    /// `safe_bytes` of samples were there before. The first error is the one to report.
    fn salvage(&mut self, safe_bytes: u64) {
        self.data_bytes = safe_bytes;
        let Some(mut file) = self.output.seekable() else { return };
        // Padding may lie beyond the end of the samples.
        let (Ok(end), Ok(room)) = (file.stream_position(), file.metadata().map(|file| file.len()))
        else {
            return;
        };
        let items = self.items()..=end.saturating_sub(self.origin) / self.item_size;
        let mut sizes = items.map(|items| items * self.item_size);
        self.data_bytes = sizes.rfind(|bytes| self.file_size(*bytes) <= room).unwrap_or(safe_bytes);
        if let (Ok(()), Some(file)) = (self.update_framing(), self.output.seekable()) {
            let _ = file.set_len(self.file_size(self.data_bytes));
        }
    }
}
