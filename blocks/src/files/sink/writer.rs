//! Writes samples inside a format's framing, leaving a whole file after every batch.

use std::os::unix::fs::FileExt;

use anyhow::Result;
use cuflow_core::{Batch, Block, Done, Tag};

use super::clipping::ClipCounter;
use super::sidecar::Sidecar;
use crate::files::codec::Codec;
use crate::files::framing::{Framing, MAX_PADDING};
use crate::files::output::Output;
use crate::files::sigmf::Ledger;

/// Stream bytes converted at a time.
const CONVERTED_BYTES: usize = 256 << 10;

pub(super) struct Writer {
    output: Output,
    /// For SigMF. An archive has no sidecar.
    ledger: Option<Ledger>,
    sidecar: Option<Sidecar>,
    /// Whether the ledger has tags that the files lack.
    is_behind: bool,
    items: u64,
    framing: Option<Box<dyn Framing>>,
    codec: Codec,
    clipped: Option<ClipCounter>,
    converted: Vec<u8>,
    data_bytes: u64,
    has_header: bool,
    pub appends: bool,
}

impl Writer {
    pub fn new(
        output: Output,
        framing: Option<Box<dyn Framing>>,
        codec: Codec,
        clipped: Option<ClipCounter>,
    ) -> Self {
        let scratch = match codec {
            Codec::Verbatim => 0,
            _ => codec.stored_len(CONVERTED_BYTES),
        };
        Self {
            output,
            ledger: None,
            sidecar: None,
            is_behind: false,
            items: 0,
            framing,
            codec,
            clipped,
            converted: vec![0; scratch],
            data_bytes: 0,
            has_header: false,
            appends: false,
        }
    }

    pub fn with_metadata(self, ledger: Option<Ledger>, sidecar: Option<Sidecar>) -> Self {
        // An annotation from the part before has no length until there are samples.
        let is_behind = ledger.as_ref().is_some_and(|ledger| ledger.end() > 0);
        Self { ledger, sidecar, is_behind, ..self }
    }

    /// For a file that goes on where this one ends.
    pub fn following_ledger(&self) -> Option<Ledger> {
        self.ledger.as_ref().map(|ledger| ledger.following(self.items))
    }

    /// Writes so many items and notes their tags. Gives false where [`Output::write`] does.
    pub fn take(
        &mut self,
        stream: &[u8],
        items: u64,
        tags: &[Tag],
        stopping: &dyn Fn() -> bool,
    ) -> Result<bool> {
        let is_wanted = self.write(stream, stopping)?;
        self.items += items;
        if let Some(ledger) = self.ledger.as_mut().filter(|_| !tags.is_empty()) {
            tags.iter().for_each(|tag| ledger.note(tag));
            self.is_behind = true;
        }
        if self.is_behind && self.sidecar.as_ref().is_some_and(Sidecar::is_due) {
            self.restate_metadata()?;
            // A run that reached past the samples so far was cut short.
            self.is_behind = self.ledger.as_ref().is_some_and(|ledger| ledger.end() > self.items);
        }
        Ok(is_wanted)
    }

    fn restate_metadata(&mut self) -> Result<()> {
        let (Some(ledger), true) = (&self.ledger, std::mem::take(&mut self.is_behind)) else {
            return Ok(());
        };
        let text = || ledger.text(self.items);
        match (&mut self.sidecar, &mut self.framing, self.output.seekable()) {
            (Some(sidecar), ..) => sidecar.rewrite(text),
            (None, Some(framing), Some(file)) => {
                self.output.explain(framing.restate(file, self.data_bytes, &text()))
            }
            _ => Ok(()),
        }
    }

    /// Gives false where [`Output::write`] does.
    fn write(&mut self, stream: &[u8], stopping: &dyn Fn() -> bool) -> Result<bool> {
        if !self.has_header {
            self.has_header = true;
            let header = self.framing.as_mut().map(|framing| framing.header(None));
            if !self.output.write(header.unwrap_or_default(), stopping)? {
                return Ok(false);
            }
        }
        if !self.write_samples(stream, stopping)? {
            return Ok(false);
        }
        self.data_bytes += self.codec.stored_len(stream.len()) as u64;
        self.update_framing()?;
        Ok(true)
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
    fn update_framing(&mut self) -> Result<()> {
        let (Some(framing), Some(file)) = (&mut self.framing, self.output.seekable()) else {
            return Ok(());
        };
        let padding = &[0; MAX_PADDING][..framing.padding(self.data_bytes)];
        let header = framing.header(Some(self.data_bytes));
        let written = file
            .write_all_at(padding, header.len() as u64 + self.data_bytes)
            .and_then(|()| file.write_all_at(header, 0));
        self.output.explain(written)
    }
}

impl Block for Writer {
    fn start(&mut self) -> Result<()> {
        if self.appends {
            self.output.start_at_end()?
        } else {
            self.output.start()?
        }
        if let (Some(sidecar), Some(ledger)) = (&mut self.sidecar, &self.ledger) {
            sidecar.start(&ledger.text(0))?;
        }
        // A pipe may have no reader yet, so its header waits for the first batch.
        if self.output.seekable().is_some() {
            self.write(&[], &|| true)?;
        }
        Ok(())
    }

    fn work(&mut self, batch: Batch<'_>) -> Result<Done> {
        let mut work = batch.wait_for_work()?;
        if !self.take(work.input(0), work.items() as u64, work.tags(0), &|| work.stopping())? {
            work.end_stream();
        }
        work.mark_work_done()
    }

    fn finish(&mut self) -> Result<()> {
        if !self.has_header {
            self.write(&[], &|| true)?;
        }
        self.restate_metadata()?;
        self.output.close()
    }
}
