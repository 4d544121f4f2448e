//! Carries tags beside the rings. They stay on the host, wherever their items are.
//!
//! A writer sends a batch's tags before it publishes the batch, and a reader collects after it has
//! seen what is available, so no window lacks one of its tags.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

use anyhow::{Result, ensure};

use super::ports::{Input, Output};
use crate::block::{Rate, TagRule, scale};
use crate::sync::lock_plain;
use crate::tag::Tag;
use crate::value::FromValue;

/// The most tags that may wait for one reader.
const MOST_WAITING: usize = 1 << 22;

#[derive(Default)]
pub struct TagQueue {
    /// Spares the lock on an edge with no tags.
    has_tags: AtomicBool,
    closed: AtomicBool,
    tags: Mutex<Vec<Tag>>,
}

impl TagQueue {
    fn tags(&self) -> MutexGuard<'_, Vec<Tag>> {
        lock_plain(&self.tags)
    }
}

fn check_count(count: usize) -> Result<()> {
    ensure!(count <= MOST_WAITING, "over {MOST_WAITING} tags are waiting on one edge; add fewer");
    Ok(())
}

/// One reader's tags, in order, from its position on.
pub struct TagReader {
    queue: Arc<TagQueue>,
    /// The bytes before its first item.
    skipped: u64,
    /// The index of its first item. In a time slice, earlier tags are another slice's.
    pub first: u64,
    tags: Vec<Tag>,
}

impl TagReader {
    pub fn new(queue: Arc<TagQueue>, skipped: u64) -> Self {
        Self { queue, skipped, first: 0, tags: Vec::new() }
    }

    pub fn collect(&mut self, item_size: u64) -> Result<()> {
        if !self.queue.has_tags.load(Ordering::Acquire) {
            return Ok(());
        }
        let mut sent = self.queue.tags();
        self.queue.has_tags.store(false, Ordering::Relaxed);
        // A run that reaches into what is seen keeps that part.
        let skipped = self.skipped;
        let is_seen =
            |tag: &Tag| tag.lasts || tag.bytes.start >= skipped || tag.bytes.end > skipped;
        for mut tag in sent.drain(..).filter(is_seen) {
            let Range { start, end } = tag.bytes;
            if tag.lasts && start <= skipped {
                self.tags.retain(|earlier| {
                    !(earlier.lasts && earlier.index == 0 && earlier.key == tag.key)
                });
            }
            tag.bytes = start.saturating_sub(skipped)..end.saturating_sub(skipped);
            tag.index = tag.bytes.start / item_size;
            tag.length =
                if end > start { tag.bytes.end.div_ceil(item_size) - tag.index } else { 0 };
            if tag.index >= self.first {
                self.tags.push(tag);
            }
        }
        drop(sent);
        self.tags.sort_by_key(|tag| (tag.bytes.start, tag.id));
        self.tags.dedup_by(|a, b| (a.id, a.bytes.start) == (b.id, b.bytes.start) && a.key == b.key);
        check_count(self.tags.len())
    }

    pub fn before(&self, item: u64) -> &[Tag] {
        &self.tags[..self.tags.partition_point(|tag| tag.index < item)]
    }

    pub fn drop_before(&mut self, item: u64) {
        if !self.tags.is_empty() {
            self.tags.drain(..self.before(item).len());
        }
    }

    pub fn close(&mut self) {
        self.queue.closed.store(true, Ordering::Relaxed);
    }
}

/// The tags that one output's batch has been given.
pub struct TagWriter {
    readers: Vec<Arc<TagQueue>>,
    tags: Vec<Tag>,
    /// How far the frequency has moved before this node, and if it has been retuned, within it.
    retuned: (f64, Option<f64>),
}

impl TagWriter {
    pub fn new(readers: Vec<Arc<TagQueue>>) -> Self {
        Self { readers, tags: Vec::new(), retuned: (0.0, None) }
    }

    pub fn add(&mut self, tag: Tag, item_size: u64) {
        let items = tag.index..tag.index.saturating_add(tag.length);
        self.push(Tag { bytes: in_bytes(items, item_size), ..tag });
    }

    /// One too many is enough for [`send`](Self::send) to fail, so a batch's tags stop growing there.
    fn push(&mut self, tag: Tag) {
        if self.tags.len() <= MOST_WAITING {
            self.tags.push(tag);
        }
    }

    pub fn own_retune(&self) -> f64 {
        self.retuned.1.unwrap_or(0.0)
    }

    /// Says that from this item on, the node itself has moved the frequency so far from its start.
    pub fn retune(&mut self, index: u64, item_size: u64, moved: f64) {
        self.retuned.1 = Some(moved);
        self.add(Tag::new(index, Tag::RETUNE, self.retuned.0 + moved), item_size);
    }

    /// Passes a tag on, at these bytes.
    fn pass(&mut self, tag: &Tag, bytes: Range<u64>) {
        let mut tag = Tag { bytes, ..tag.clone() };
        if let Some(before) = f64::from_value(&tag.value).filter(|_| tag.key == Tag::RETUNE) {
            self.retuned.0 = before;
            if let Some(own) = self.retuned.1 {
                tag = Tag { value: (before + own).into(), ..tag.repeated_at(tag.index) };
            }
        }
        self.push(tag);
    }

    pub fn send(&mut self) -> Result<()> {
        if self.tags.is_empty() {
            return Ok(());
        }
        check_count(self.tags.len())?;
        for queue in self.readers.iter().filter(|queue| !queue.closed.load(Ordering::Relaxed)) {
            let mut waiting = queue.tags();
            check_count(waiting.len() + self.tags.len())?;
            waiting.extend_from_slice(&self.tags);
            queue.has_tags.store(true, Ordering::Release);
        }
        self.tags.clear();
        Ok(())
    }
}

fn in_bytes(items: Range<u64>, item_size: u64) -> Range<u64> {
    items.start.saturating_mul(item_size)..items.end.saturating_mul(item_size)
}

/// Gives `output` the tags on the items of `input` that this batch consumed.
pub fn forward(rule: TagRule, rate: &Rate, input: &Input, output: &mut Output) {
    // The output item that an input item goes into. At a variable rate only the batch is known.
    let image = |item: u64| match rate.variable {
        true => scale(item - input.index, output.produced, 0, input.consumed)
            .saturating_add(output.index),
        false => rate.produced(item),
    };
    for tag in input.tags.before(input.index + input.consumed) {
        let bytes = match rule {
            TagRule::Own => return,
            TagRule::ByElement => {
                let place = |byte| scale(byte, output.item_size, 0, input.item_size);
                let start = place(tag.bytes.start);
                start..place(tag.bytes.end).max(start + u64::from(tag.length > 0))
            }
            TagRule::ByItem { first } => {
                let (start, after) =
                    (image(tag.index).max(first), tag.index.saturating_add(tag.length));
                let end = match tag.length {
                    0 => start,
                    _ => image(after).max(image(after - 1).max(start).saturating_add(1)),
                };
                in_bytes(start..end, output.item_size)
            }
        };
        output.tags.pass(tag, bytes);
    }
}
