//! The host stage for a regular file or a sequence, which reads large windows on several threads.

use std::io::ErrorKind;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use cuflow_core::{Batch, Block, Done, Problem, Signal, Stage, Tag, Tally, Team, Work};

use super::Selection;
use super::extents::ExtentReader;
use super::store::{Parts, Store};
use crate::files::codec::Codec;
use crate::files::sample::SampleFormat;

/// One thread's share at a time: enough to be worth waking it for, and little enough that the
/// threads finish together.
const CHUNK_BYTES: usize = 512 << 10;
/// More than this add nothing, since memory bandwidth is by then the limit.
const MAX_THREADS: usize = 16;

/// `tags` gives those on some items, counted from the first. With `parts`, the extents lie in those.
pub(super) fn stage(
    path: &Path,
    parts: Option<Parts>,
    sample: SampleFormat,
    extents: &[Range<u64>],
    mut signal: Signal,
    selection: Selection,
    tags: impl FnOnce(Range<u64>) -> Vec<Tag>,
) -> Result<Stage> {
    let (path, extents) = (path.to_owned(), extents.to_vec());
    let Selection { item_size, offset, .. } = selection;
    let stored: u64 = extents.iter().map(|extent| extent.end - extent.start).sum();
    let (items, left_over) = (stored / item_size, stored % item_size);
    let name = path.display();
    if left_over > 0 {
        tracing::warn!("`{name}` has {left_over} bytes left over after its last whole item");
    }
    let available = items.checked_sub(offset).ok_or_else(|| {
        Problem::new(format!("`offset` is {offset}, but `{name}` holds only {items} items"))
            .help("it counts items, not bytes")
            .param("offset")
    })?;
    let items = selection.length.map_or(available, |length| length.min(available));
    let selected = offset * item_size..(offset + items) * item_size;
    parts.iter().try_for_each(|parts| parts.check(&selected, item_size))?;
    let length = (!selection.repeat || items == 0).then_some(items);
    signal.length = length;

    let tags = tags(offset..offset + items);
    let retunes = tags.iter().any(|tag| tag.key == Tag::RETUNE);
    let has_gaps = parts.is_some() && tags.iter().any(|tag| tag.key == Tag::GAP);
    let codec = Codec::new(sample);
    let stream_item_size = signal.item_size();
    Ok(Stage::host(vec![signal], move |setup| {
        let chunks = setup.batch() * stream_item_size / CHUNK_BYTES;
        let missing = has_gaps.then(|| setup.loss("missing items"));
        Ok(FileReader {
            reader: ExtentReader::new(Store::open(&path, parts)?, &extents, selected, codec),
            team: Team::new(chunks.clamp(1, useful_threads()))?,
            path,
            tags: Tagger { tags, retunes, period: items, missing },
            item_size: stream_item_size,
            length,
        })
    }))
}

/// On a large machine, a few processors are left for the threads that submit and write.
fn useful_threads() -> usize {
    let processors = Team::processors();
    (processors - processors / 8).min(MAX_THREADS)
}

/// The tags of one repetition.
struct Tagger {
    tags: Vec<Tag>,
    /// Whether they move the frequency, which the next repetition must undo.
    retunes: bool,
    period: u64,
    /// Counts the items under `gap` tags.
    missing: Option<Tally>,
}

impl Tagger {
    fn add(&self, work: &mut Work<'_>, items: Range<u64>) -> Result<()> {
        if self.tags.is_empty() || items.is_empty() {
            return Ok(());
        }
        for round in items.start / self.period..items.end.div_ceil(self.period) {
            let first = round * self.period;
            if round > 0 && first >= items.start && self.retunes {
                work.add_tag(0, Tag::new(first, Tag::RETUNE, 0.0))?;
            }
            let before = |item| self.tags.partition_point(|tag| first + tag.index < item);
            for tag in &self.tags[before(items.start)..before(items.end)] {
                work.add_tag(0, tag.repeated_at(first + tag.index))?;
                if let Some(missing) = self.missing.as_ref().filter(|_| tag.key == Tag::GAP) {
                    missing.add(tag.length)?;
                }
            }
        }
        Ok(())
    }
}

struct FileReader {
    path: PathBuf,
    tags: Tagger,
    reader: ExtentReader,
    team: Team,
    item_size: usize,
    /// `None` when it repeats.
    length: Option<u64>,
}

impl Block for FileReader {
    fn work(&mut self, batch: Batch<'_>) -> Result<Done> {
        let mut work = batch.wait_for_work()?;
        let remaining = self.length.map_or(u64::MAX, |length| length - work.index());
        let items = remaining.min(work.items() as u64) as usize;
        let position = work.index() * self.item_size as u64;
        let window = &mut work.output::<u8>(0)[..items * self.item_size];
        let read = |at: usize, chunk: &mut [u8]| self.reader.read(position + at as u64, chunk);
        self.team.for_each_chunk(window, CHUNK_BYTES, read).map_err(|error| {
            let name = self.path.display();
            match error.kind() {
                ErrorKind::UnexpectedEof => anyhow!("`{name}` shrank while it was being read"),
                _ => anyhow!("cannot read `{name}`: {error}"),
            }
        })?;
        let given = work.index()..work.index() + items as u64;
        self.tags.add(&mut work, given)?;
        work.produce(0, items);
        if items as u64 == remaining {
            work.end_stream();
        }
        work.mark_work_done()
    }
}
