//! Plays the part of `endpoints` as a program would, through an `app_source` and an `app_sink`.

use std::time::Instant;

use anyhow::{Context, Result};
use cuflow_core::{AppSink, AppSource, Graph, Handle};
use num_complex::Complex32;

use super::endpoints::{Probe, SourceShape};

/// Adds both ends. At a rate of 1, `buffer` is in items.
pub fn add_ends(graph: &mut Graph, shape: SourceShape) {
    let held = (shape.ring_bytes / shape.dtype.size()).max(1);
    graph.add("source", "app_source").set("rate", 1).set("buffer", held as i64);
    graph.add("sink", "app_sink");
}

/// Sends `items` of complex64, and keeps `kept` from each end of the as many that come back.
pub fn stream(handle: &Handle, probe: &Probe, items: u64, kept: u64) -> Result<()> {
    let (source, sink) = (handle.source("source")?, handle.sink("sink")?);
    std::thread::scope(|scope| {
        let feeder = scope.spawn(|| feed(source, probe, items));
        let drained = drain(sink, probe, items, kept);
        feeder.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)).and(drained)
    })
}

fn feed(source: AppSource, probe: &Probe, items: u64) -> Result<()> {
    let noise = *probe.noise.get().context("the noise was not chosen")?;
    while let left @ 1.. = items - source.position() {
        let mut lease = source.lease(None)?;
        let first_word = lease.index() * noise.words_in_an_item();
        if first_word < noise.period {
            noise.fill(first_word, bytemuck::cast_slice_mut(lease.samples::<Complex32>()?));
        } else {
            probe.began.get_or_init(|| (Instant::now(), lease.index()));
        }
        let count = lease.items().min(left as usize);
        lease.commit(count)?;
    }
    Ok(())
}

fn drain(sink: AppSink, probe: &Probe, items: u64, kept: u64) -> Result<()> {
    while let Some(lease) = sink.lease(None)? {
        let (first, count) = (lease.index(), lease.items());
        let end = first + count as u64;
        if end == items {
            probe.ended.get_or_init(Instant::now);
        }
        for (which, wanted) in [0..kept, items - kept..items].into_iter().enumerate() {
            let offset = |item: u64| (item.clamp(first, end) - first) as usize;
            let part = &lease.samples::<Complex32>()?[offset(wanted.start)..offset(wanted.end)];
            probe.notes().kept[which].extend(bytemuck::cast_slice(part));
        }
        lease.release(count)?;
    }
    Ok(())
}
