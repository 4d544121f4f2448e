//! A part: the file in which a slice leaves one input of one sink. It holds the items, then their
//! tags, and then a footer, without which it is refused.

use std::collections::VecDeque;
use std::fs::File;
use std::io::Write;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::Slice;
use super::encoding::{decode_tags, encode_tag};
use crate::block::{Batch, Block, Done, Stage};
use crate::run::Outbox;
use crate::signal::Signal;
use crate::tag::Tag;

const MARK: u64 = u64::from_le_bytes(*b"cuflow:1");
const TO_THE_END: u64 = u64::MAX;

/// A footer as it is stored, with the mark last.
type Words = [u64; 8];

#[derive(Default)]
struct Footer {
    start: u64,
    end: u64,
    /// The place of its first item in the sink's whole input.
    first: u64,
    items: u64,
    item_bytes: u64,
    tag_bytes: u64,
    /// Of the recordings, as the slice found them.
    fingerprint: u64,
}

pub fn path(folder: &Path, sink: usize, port: usize) -> PathBuf {
    folder.join(format!("{sink}-{port}.part"))
}

/// A sink that keeps the items from `first` on. Those before it are the lead-in.
pub fn writer(path: PathBuf, slice: Slice, first: u64, fingerprint: u64) -> Stage {
    let (start, end) = (slice.start, slice.end.unwrap_or(TO_THE_END));
    let footer = Footer { start, end, first, fingerprint, ..Footer::default() };
    Stage::host(Vec::new(), move |_| {
        let file = File::create(&path).with_context(|| cannot("write", &path))?;
        Ok(Writer { path, file, footer, tags: Vec::new() })
    })
}

/// A source that gives each part in turn, once it has seen that they make a whole run.
pub fn reader(paths: Vec<PathBuf>, signal: Signal, fingerprint: u64) -> Stage {
    let item_size = signal.item_size() as u64;
    Stage::host(vec![signal], move |_| {
        let (mut parts, mut start, mut items) = (VecDeque::new(), 0, 0);
        for path in paths {
            let footer = read_footer(&path).with_context(|| cannot("read", &path))?;
            let name = path.display();
            ensure!(footer.start == start, "`{name}` is out of turn; join every slice, in order");
            ensure!(
                footer.fingerprint == fingerprint,
                "a recording has changed since `{name}` was made from it; run every slice again, \
                 and leave its files alone until they are joined"
            );
            ensure!(
                footer.item_bytes == footer.items * item_size
                    && (footer.items == 0 || footer.first == items),
                "`{name}` does not follow on from the slice before it; run them all again, to \
                 their ends, with one flowgraph and one recording"
            );
            (start, items) = (footer.end, items + footer.items);
            parts.extend((footer.items > 0).then_some((path, footer)));
        }
        ensure!(start == TO_THE_END, "the last slice is missing; join every slice, in order");
        Ok(Reader { parts, open: None, item_size })
    })
}

fn cannot(verb: &str, path: &Path) -> String {
    format!("cannot {verb} `{}`", path.display())
}

fn read_footer(path: &Path) -> Result<Footer> {
    let (file, mut words) = (File::open(path)?, Words::default());
    let at = file.metadata()?.len().checked_sub(size_of::<Words>() as u64);
    at.map(|at| file.read_exact_at(bytemuck::bytes_of_mut(&mut words), at)).transpose()?;
    let [start, end, first, items, item_bytes, tag_bytes, fingerprint, mark] = words;
    let is_whole = mark == MARK && item_bytes.checked_add(tag_bytes) == at;
    ensure!(is_whole, "its slice did not finish; run that again");
    Ok(Footer { start, end, first, items, item_bytes, tag_bytes, fingerprint })
}

struct Writer {
    path: PathBuf,
    file: File,
    footer: Footer,
    tags: Vec<u8>,
}

impl Block for Writer {
    fn work(&mut self, batch: Batch<'_>) -> Result<Done> {
        let work = batch.wait_for_work()?;
        let (first, items, bytes) = (self.footer.first, work.items(), work.input::<u8>(0));
        let lead_in = first.saturating_sub(work.index()).min(items as u64) as usize;
        let kept = &bytes[lead_in * (bytes.len() / items)..];
        self.file.write_all(kept).with_context(|| cannot("write", &self.path))?;
        self.footer.items += (items - lead_in) as u64;
        self.footer.item_bytes += kept.len() as u64;
        for tag in work.tags(0).iter().filter(|tag| tag.index >= first) {
            encode_tag(tag, &mut self.tags)?;
        }
        work.mark_work_done()
    }

    fn end(&mut self, _: &Outbox) -> Result<()> {
        let Footer { start, end, first, items, item_bytes, fingerprint, .. } = self.footer;
        let tag_bytes = self.tags.len() as u64;
        let words: Words = [start, end, first, items, item_bytes, tag_bytes, fingerprint, MARK];
        self.tags.extend(bytemuck::bytes_of(&words));
        // Another machine reads it next, and this one may be gone by then.
        let written = self.file.write_all(&self.tags).and_then(|()| self.file.sync_all());
        written.with_context(|| cannot("write", &self.path))
    }
}

struct Reader {
    /// Those that have items left to give.
    parts: VecDeque<(PathBuf, Footer)>,
    /// The first of them, and its tags that are still to come.
    open: Option<(File, VecDeque<Tag>)>,
    item_size: u64,
}

fn open(path: &Path, footer: &Footer) -> Result<(File, VecDeque<Tag>)> {
    let (file, mut tags) = (File::open(path)?, vec![0; footer.tag_bytes as usize]);
    file.read_exact_at(&mut tags, footer.item_bytes)?;
    Ok((file, decode_tags(&tags).context("its tags are damaged")?.into()))
}

impl Block for Reader {
    fn work(&mut self, batch: Batch<'_>) -> Result<Done> {
        let Some((path, footer)) = self.parts.front() else {
            return Ok(batch.end_stream());
        };
        let (file, tags) = match &mut self.open {
            Some(open) => open,
            none => none.insert(open(path, footer).with_context(|| cannot("read", path))?),
        };
        let mut work = batch.wait_for_work()?;
        let given = work.index() - footer.first;
        let items = (footer.items - given).min(work.items() as u64);
        let window = &mut work.output::<u8>(0)[..(items * self.item_size) as usize];
        file.read_exact_at(window, given * self.item_size).with_context(|| cannot("read", path))?;
        let due = tags.partition_point(|tag| tag.index < work.index() + items);
        tags.drain(..due).try_for_each(|tag| work.add_tag(0, tag))?;
        work.produce(0, items as usize);
        if given + items == footer.items {
            self.parts.pop_front();
            self.open = None;
        }
        work.mark_work_done()
    }
}
