//! Time slices of a run, whose outputs, joined, are those of the whole.
//!
//! A slice is the same graph with every stage's count of items moved on by a whole number of
//! periods, so that all that depends on an item's index is as in the whole run. It starts early, by
//! a lead-in that flushes out the history that it lacks. What would have gone to a sink goes to a
//! *part*, and the join runs the sinks alone, on the parts.

mod encoding;
mod part;
mod timing;
mod vet;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use cuflow_device::Device;

use super::node::{Link, Node, Port};
use super::{Options, Plan, conditions};
use crate::block::Registry;
use crate::cuda_buffer::{Cut, View};
use crate::graph::{Expansion, Graph, Sink, expand};
use crate::problem::{GraphError, Site};
use timing::Timing;

/// A stretch of a run, in items of its first recording.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slice {
    /// Where it starts, which is on a period.
    pub start: u64,
    /// Where the next starts. The last has none, and takes all that is left.
    pub end: Option<u64>,
}

/// A graph that can be run in slices.
pub struct Slicing {
    expansion: Expansion,
    timing: Timing,
    /// How many periods the longest output spans, at most.
    periods: u64,
    fingerprint: u64,
    device: Device,
    options: Options,
}

impl Slicing {
    /// Checks `graph`, and refuses it unless all before its sinks is known to have finite memory.
    pub fn new(
        graph: &Graph,
        registry: &Registry,
        device: &Device,
        options: &Options,
    ) -> Result<Self, GraphError> {
        let options = Options { inspecting: false, ..options.clone() };
        let mut expansion = expand(graph, registry, conditions(device, &options))?;
        let Expansion { nodes, sinks, .. } = &mut expansion;
        sinks.retain(|sink| !nodes[sink.nodes.clone()].iter().all(Node::discards));
        vet::vet(&expansion)?;
        let timing = Timing::of(&expansion)?;
        let periods = timing.periods(&expansion)?;
        let fingerprint = fingerprint(&expansion);
        Ok(Self { expansion, timing, periods, fingerprint, device: device.clone(), options })
    }

    /// Slices start on multiples of this many items.
    pub fn period(&self) -> u64 {
        self.timing.period()
    }

    /// How many items before its start a slice reads.
    pub fn lead_in(&self) -> u64 {
        self.timing.lead_in.saturating_mul(self.period())
    }

    /// Slices of about one length: `count` of them, or one a period if that is fewer.
    pub fn cut(&self, count: u64) -> Vec<Slice> {
        let count = count.min(self.periods).max(1);
        let start = |number: u64| {
            (u128::from(self.periods) * u128::from(number) / u128::from(count)) as u64
                * self.period()
        };
        let slice = |n| Slice { start: start(n), end: (n + 1 < count).then(|| start(n + 1)) };
        (0..count).map(slice).collect()
    }

    /// Plans one slice, which leaves its parts in `folder` and touches no output. The counts of its
    /// run include the items before it.
    pub fn plan_slice(self, slice: Slice, folder: &Path) -> Result<Plan, GraphError> {
        self.check(slice)?;
        let (first, end) = (slice.start / self.period(), slice.end.map(|end| end / self.period()));
        let Self { mut expansion, timing, fingerprint, device, options, .. } = self;
        let origin = first.saturating_sub(timing.lead_in);
        let writers = expansion.sinks.iter().enumerate().flat_map(|(number, sink)| {
            sink.inputs.iter().enumerate().map(move |(port, link)| (number, sink, port, link))
        });
        let writers = writers.map(|(number, sink, port, link)| {
            let kept = first * timing.items_on(link);
            let stage = part::writer(part::path(folder, number, port), slice, kept, fingerprint);
            Node::new(&sink.block, 0, vec![link.clone()], stage.label("part"))
        });
        let mut writers: Vec<Node> = writers.collect();
        let count = expansion.nodes.len() + writers.len();
        let kept: Vec<bool> = (0..count).map(|node| !expansion.is_in_sink(node)).collect();
        expansion.nodes.append(&mut writers);
        for (index, node) in expansion.nodes.iter_mut().enumerate().filter(|(n, _)| kept[*n]) {
            let items = match node.inputs.first() {
                Some(link) => timing.items_on(link),
                None => timing.items_of(index),
            };
            start_at(node, origin * items);
            if let Some(end) = end.filter(|_| node.stage.outputs.is_empty()) {
                node.inputs.iter_mut().for_each(|link| end_after(link, (end - origin) * items));
            }
        }
        expansion.nodes = retain(expansion.nodes, &kept);
        Plan::lay_out(expansion, &device, &options)
    }

    /// Plans the sinks alone, fed with the parts that the slices left in `folders`, in order.
    pub fn plan_join(self, folders: &[PathBuf]) -> Result<Plan, GraphError> {
        let Self { mut expansion, fingerprint, device, options, .. } = self;
        let mut old: Vec<Option<Node>> = expansion.nodes.drain(..).map(Some).collect();
        let mut new_places = vec![0; old.len()];
        for (number, sink) in expansion.sinks.iter().enumerate() {
            for index in sink.nodes.clone() {
                let mut node = old[index].take().expect("a node is in one sink");
                for link in &mut node.inputs {
                    if sink.nodes.contains(&link.from.node) {
                        link.from.node = new_places[link.from.node];
                    } else {
                        let reader = read_parts(link, (number, sink), folders, fingerprint);
                        link.from = Port { node: expansion.nodes.len(), port: 0 };
                        expansion.nodes.push(reader);
                    }
                }
                new_places[index] = expansion.nodes.len();
                expansion.nodes.push(node);
            }
        }
        Plan::lay_out(expansion, &device, &options)
    }

    fn check(&self, Slice { start, end }: Slice) -> Result<(), GraphError> {
        let (period, last) = (self.period(), self.periods * self.period());
        let fits = |item: u64| item.is_multiple_of(period) && item <= last;
        if fits(start) && end.is_none_or(|end| fits(end) && start < end) {
            return Ok(());
        }
        let end = end.map_or("the end".into(), |end| end.to_string());
        let help = format!("cut at rising multiples of {period} items, up to {last}");
        Err(GraphError::new(Site::Graph, format!("no slice runs from {start} to {end}"), help))
    }
}

/// Changes if a source's item 0 may have moved, as when a sequence's oldest part is removed. Each
/// slice opens the recordings afresh. One that knows its time may grow.
fn fingerprint(expansion: &Expansion) -> u64 {
    let mut hasher = DefaultHasher::new();
    let sources = expansion.nodes.iter().filter(|node| node.inputs.is_empty());
    for output in sources.flat_map(|node| &node.stage.outputs) {
        output.start.ok_or(output.length).hash(&mut hasher);
    }
    hasher.finish()
}

/// Has a node count from this item of its inputs.
fn start_at(node: &mut Node, item: u64) {
    // A recording may have ended before the slice begins.
    let length = node.stage.outputs.first().and_then(|output| output.length);
    node.origin = length.filter(|_| node.inputs.is_empty()).map_or(item, |end| end.min(item));
    for link in &mut node.inputs {
        let bytes = item * link.signal.item_size() as u64;
        for cut in &mut link.view.0 {
            if let Cut::Limit(limit) = cut {
                *limit = limit.saturating_sub(bytes);
            }
        }
        link.signal.length = link.signal.length.map(|length| length.saturating_sub(item));
    }
}

/// All before a sink ends once that has, so no source needs to be told where to stop.
fn end_after(link: &mut Link, items: u64) {
    link.view.0.push(Cut::Limit(items * link.signal.item_size() as u64));
    link.signal.length = link.signal.length.map(|length| length.min(items));
}

fn retain(nodes: Vec<Node>, kept: &[bool]) -> Vec<Node> {
    let (mut left, mut new_places) = (Vec::new(), Vec::new());
    for (mut node, is_kept) in nodes.into_iter().zip(kept) {
        new_places.push(left.len());
        if *is_kept {
            node.inputs.iter_mut().for_each(|link| link.from.node = new_places[link.from.node]);
            left.push(node);
        }
    }
    left
}

/// A source for a link into a sink, which keeps only the cuts that the sink itself made.
fn read_parts(
    link: &mut Link,
    (number, sink): (usize, &Sink),
    folders: &[PathBuf],
    fingerprint: u64,
) -> Node {
    let is_it = |input: &Link| (input.from, input.connection) == (link.from, link.connection);
    let port = sink.inputs.iter().position(is_it).expect("a sink reads only its inputs");
    let input = &sink.inputs[port];
    link.view = View(link.view.0.split_off(input.view.0.len()));
    link.via.drain(..input.via.len());
    let paths = folders.iter().map(|folder| part::path(folder, number, port)).collect();
    let stage = part::reader(paths, input.signal.clone(), fingerprint);
    Node::new(&sink.block, 0, Vec::new(), stage.label("parts"))
}
