//! The host stage for a pipe or a device, which is a live source.

use std::fs::{File, OpenOptions};
use std::io::{self, IsTerminal, Read};
use std::os::fd::AsFd;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use cuflow_core::{Batch, Block, Done, Problem, Signal, Stage};

use super::Selection;
use crate::files::codec::Codec;
use crate::files::recording::{Recording, unreadable};
use crate::files::{is_standard_stream, magic, pipe};
use crate::live_source::{Filling, Pacing};

/// The most to ask for in one read, unless an item is larger.
const READ_BYTES: usize = 256 << 10;

pub(super) fn stage(
    recording: &Recording,
    mut signal: Signal,
    selection: Selection,
    pacing: Pacing,
) -> Result<Stage> {
    if selection.repeat {
        return Err(Problem::new("a pipe can be read only once")
            .help("save it to a file, or remove `repeat`")
            .param("repeat")
            .into());
    }
    signal.length = selection.length;
    let (path, rate) = (recording.data_path.clone(), signal.rate);
    let codec = Codec::new(recording.metadata.sample);
    let (item_size, stored_item_size) = (signal.item_size(), selection.item_size as usize);
    let stage = Stage::host(vec![signal], move |_| {
        Ok(StreamReader {
            file: open(&path).map_err(|error| unreadable(&path, error))?,
            path,
            codec,
            latency: pacing.latency,
            item_size,
            stored_item_size,
            stored: vec![0; READ_BYTES.max(stored_item_size)],
            held: 0,
            head: Some(Vec::new()),
            bytes_to_skip: selection.offset.saturating_mul(selection.item_size),
            remaining: selection.length.unwrap_or(u64::MAX),
        })
    });
    Ok(pacing.size(stage, rate))
}

fn open(path: &Path) -> io::Result<File> {
    let file = if is_standard_stream(path) {
        // Only a warning, since a serial port is a terminal too.
        if io::stdin().is_terminal() {
            tracing::warn!("waiting for samples from the terminal; pipe them in, or name a file");
        }
        File::from(io::stdin().as_fd().try_clone_to_owned()?)
    } else {
        // A blocking open would wait for a FIFO's writer, deaf to a stop.
        OpenOptions::new().read(true).custom_flags(libc::O_NONBLOCK).open(path)?
    };
    pipe::enlarge(&file);
    Ok(file)
}

struct StreamReader {
    path: PathBuf,
    file: File,
    codec: Codec,
    latency: Duration,
    item_size: usize,
    stored_item_size: usize,
    /// Between reads, its first `held` bytes are the start of an item.
    stored: Vec<u8>,
    held: usize,
    /// The first bytes, until it is known whether they are a header.
    head: Option<Vec<u8>>,
    bytes_to_skip: u64,
    /// The most items still to give. It is 0 once the writer has gone.
    remaining: u64,
}

impl StreamReader {
    /// Reads once, and gives the count of whole items that this put in `room`.
    fn read_into(&mut self, room: &mut [u8]) -> io::Result<usize> {
        let room_items = self.remaining.min((room.len() / self.item_size) as u64);
        let wanted = match self.bytes_to_skip {
            0 => room_items * self.stored_item_size as u64,
            bytes => bytes,
        };
        let end = wanted.min(self.stored.len() as u64) as usize;
        let read = self.file.read(&mut self.stored[self.held..end]);
        if let (Ok(count), Some(head)) = (&read, &mut self.head) {
            head.extend(self.stored[self.held..][..*count].iter().take(magic::HEAD_BYTES));
            if magic::warn_of_header(&self.path, head) || head.len() >= magic::HEAD_BYTES {
                self.head = None;
            }
        }
        match read {
            Ok(0) => self.end_of_input(),
            Ok(count) if self.bytes_to_skip > 0 => self.bytes_to_skip -= count as u64,
            Ok(count) => self.held += count,
            Err(error) if pipe::should_retry(&error) => {}
            Err(error) => return Err(error),
        }
        let items = self.held / self.stored_item_size;
        if items > 0 {
            let whole = items * self.stored_item_size;
            self.codec.decode(&self.stored[..whole], &mut room[..items * self.item_size]);
            self.stored.copy_within(whole..self.held, 0);
            self.held -= whole;
            self.remaining -= items as u64;
        }
        Ok(items)
    }

    fn end_of_input(&mut self) {
        self.remaining = 0;
        let (name, held) = (self.path.display(), self.held);
        if self.bytes_to_skip > 0 {
            tracing::warn!("`{name}` ended before `offset`");
        } else if held > 0 {
            tracing::warn!("`{name}` has {held} bytes left over after its last whole item");
        }
    }
}

impl Block for StreamReader {
    fn work(&mut self, batch: Batch<'_>) -> Result<Done> {
        let mut work = batch.wait_for_work()?;
        let (mut items, mut filling) = (0, Filling::new(self.latency));
        while items < work.items() && self.remaining > 0 && !work.stopping() {
            let Some(timeout) = filling.patience(items) else { break };
            let room = &mut work.output::<u8>(0)[items * self.item_size..];
            items += pipe::wait_readable(&self.file, timeout)
                .and_then(|ready| if ready { self.read_into(room) } else { Ok(0) })
                .map_err(|error| unreadable(&self.path, error))?;
        }
        work.produce(0, items);
        if self.remaining == 0 {
            work.end_stream();
        }
        work.mark_work_done()
    }
}
