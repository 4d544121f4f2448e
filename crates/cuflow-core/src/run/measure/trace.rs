//! The first batches of a run, and the events that ordered them.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::atomic::AtomicIsize;
use std::sync::atomic::Ordering::Relaxed;

use crate::cuda_buffer::Record;

/// Spans and arrows together.
const CAPACITY: isize = 100_000;

/// When each batch ran, and what it waited for.
#[derive(Clone, Debug, Default)]
pub struct Trace {
    /// Those of one stage are in order.
    pub spans: Vec<Span>,
    /// The waits that were made. Those that would add no order are not.
    pub arrows: Vec<Arrow>,
    /// Whether the run went on after the trace was full.
    pub is_cut_short: bool,
}

/// One batch, from its waits to its records.
#[derive(Clone, Debug)]
pub struct Span {
    /// Its place in [`Plan::stages`](crate::Plan::stages).
    pub stage: usize,
    /// In seconds from the start of the run.
    pub time: Range<f64>,
    /// The items that it was offered.
    pub items: u64,
}

/// A wait for an event.
#[derive(Clone, Debug)]
pub struct Arrow {
    /// `DEV_READY` or `READ_DONE`.
    pub event: &'static str,
    /// The span that recorded it.
    pub from: usize,
    /// The span that waited.
    pub to: usize,
}

/// What is left of a trace's capacity. Once anything has not fitted, nothing does.
pub struct Room(AtomicIsize);

impl Room {
    pub fn new(traces: bool) -> Self {
        Self(AtomicIsize::new(if traces { CAPACITY } else { -1 }))
    }

    pub fn is_spent(&self) -> bool {
        self.0.load(Relaxed) < 0
    }

    pub fn take(&self, entries: usize) -> bool {
        !self.is_spent() && self.0.fetch_sub(entries as isize, Relaxed) >= entries as isize
    }
}

/// The events of one batch.
pub struct Links {
    waits: Vec<Record>,
    pub records: Vec<Record>,
}

impl Links {
    pub fn after(waits: &[Record]) -> Self {
        Self { waits: waits.into(), records: Vec::new() }
    }
}

impl Trace {
    pub(super) fn new(batches: Vec<(Span, Links)>, is_cut_short: bool) -> Self {
        let (spans, links): (Vec<Span>, Vec<Links>) = batches.into_iter().unzip();
        let mut recorders = HashMap::new();
        for (span, links) in links.iter().enumerate() {
            recorders.extend(links.records.iter().map(|record| (*record, span)));
        }
        let waits = links.iter().enumerate();
        let waits = waits.flat_map(|(to, links)| links.waits.iter().map(move |wait| (to, wait)));
        let arrow = |(to, wait): (usize, &Record)| {
            Some(Arrow { event: wait.event_name(), from: *recorders.get(wait)?, to })
        };
        Self { spans, arrows: waits.filter_map(arrow).collect(), is_cut_short }
    }
}
