//! The period on which a graph may be cut, and the lead-in that a slice needs.

use num_integer::gcd;

use super::vet::refusal;
use crate::block::{Body, Reach, Stage};
use crate::cuda_buffer::Cut;
use crate::graph::Expansion;
use crate::plan::{Link, Node};
use crate::problem::GraphError;

/// The most bytes that are counted on any edge.
const MOST_BYTES: u128 = 1 << 62;

pub struct Timing {
    /// For each node outside the sinks, the items that it takes in a period, or as a source gives.
    items: Vec<u64>,
    /// The bytes in a period, by node and then by output.
    bytes: Vec<Vec<u64>>,
    /// The node in whose items slices are measured.
    clock: usize,
    /// In periods.
    pub lead_in: u64,
}

impl Timing {
    pub fn of(expansion: &Expansion) -> Result<Self, GraphError> {
        let nodes = &expansion.nodes;
        let is_recording =
            |node: &Node| node.inputs.is_empty() && matches!(node.stage.body, Body::Opaque(_));
        let clock = nodes.iter().position(is_recording).unwrap_or(0);
        let mut period = Period { nodes, items: vec![0; nodes.len()] };
        for first in [clock].into_iter().chain(0..nodes.len()) {
            if period.items[first] == 0 && !expansion.is_in_sink(first) {
                period.items[first] = period.items[clock].max(1);
                period.spread(first, expansion)?;
            }
        }
        for (index, node) in sliced(expansion) {
            period.make_whole(period.items[index], cycle(&node.stage).1, &node.block)?;
            node.inputs.iter().try_for_each(|link| period.fit_cuts(link, &node.block))?;
        }
        for sink in &expansion.sinks {
            sink.inputs.iter().try_for_each(|link| period.fit_cuts(link, &sink.block))?;
        }
        let bytes = |(node, writer): (usize, &Node)| {
            let ports = 0..writer.stage.outputs.len();
            ports.map(|port| period.bytes(node, port) as u64).collect()
        };
        let bytes = nodes.iter().enumerate().map(bytes).collect();
        let items = period.items.iter().map(|items| *items as u64).collect();
        let timing = Self { items, bytes, clock, lead_in: 0 };
        Ok(Self { lead_in: timing.lead_in(expansion), ..timing })
    }

    pub fn period(&self) -> u64 {
        self.items[self.clock]
    }

    pub fn items_of(&self, node: usize) -> u64 {
        self.items[node]
    }

    /// The items that a link's reader sees in a period.
    pub fn items_on(&self, link: &Link) -> u64 {
        self.bytes[link.from.node][link.from.port] / link.signal.item_size() as u64
    }

    /// How many periods the longest output spans, at most.
    pub fn periods(&self, expansion: &Expansion) -> Result<u64, GraphError> {
        let widest = self.bytes.iter().flatten().copied().max().unwrap_or(1);
        let discards = sliced(expansion).filter(|(_, node)| node.discards());
        let ends = discards.map(|(_, node)| (&node.block, &node.inputs));
        let mut longest = 0;
        for (block, links) in ends.chain(expansion.sinks.iter().map(|s| (&s.block, &s.inputs))) {
            for link in links {
                let periods = link.signal.length.map(|length| length.div_ceil(self.items_on(link)));
                let fits = |periods: &u64| u128::from(*periods) * u128::from(widest) <= MOST_BYTES;
                let help = "put a head before it, or remove its source's `repeat`";
                let endless = || refusal(block, "its stream never ends", help);
                longest = longest.max(periods.filter(fits).ok_or_else(endless)?);
            }
        }
        Ok(longest)
    }

    /// Follows how many of each edge's first bytes may differ from those of a whole run.
    fn lead_in(&self, expansion: &Expansion) -> u64 {
        let nodes = &expansion.nodes;
        let mut spoiled_outputs = vec![0u128; nodes.len()];
        let spoiled = |link: &Link, outputs: &[u128]| {
            let size = nodes[link.from.node].stage.outputs[link.from.port].item_size();
            let bytes = outputs[link.from.node].saturating_mul(size as u128);
            let seen = bytes.saturating_sub(link.view.skipped().into());
            seen.div_ceil(link.signal.item_size() as u128)
        };
        for (index, Node { inputs, stage, .. }) in sliced(expansion) {
            if let Some(items) = inputs.iter().map(|link| spoiled(link, &spoiled_outputs)).max() {
                let (given, taken) = cycle(stage);
                let cycles = items.saturating_add(memory(stage)).div_ceil(taken);
                spoiled_outputs[index] = cycles.saturating_mul(given);
            }
        }
        let links = expansion.sinks.iter().flat_map(|sink| &sink.inputs);
        let periods = |link| spoiled(link, &spoiled_outputs).div_ceil(self.items_on(link).into());
        links.map(periods).max().unwrap_or(0).try_into().unwrap_or(u64::MAX)
    }
}

fn sliced(expansion: &Expansion) -> impl Iterator<Item = (usize, &Node)> {
    expansion.nodes.iter().enumerate().filter(|(index, _)| !expansion.is_in_sink(*index))
}

/// The items that a stage gives, and takes, before it is at the same phase again.
fn cycle(stage: &Stage) -> (u128, u128) {
    let (given, taken) = stage.cycle();
    let (given, taken) = (u128::from(given), u128::from(taken));
    let common = if stage.rate.variable { gcd(given, taken) } else { 1 };
    (given / common, taken / common)
}

/// How many items before a cycle can affect its outputs.
fn memory(stage: &Stage) -> u128 {
    // A resampler may put the tag of an item on an output of the next cycle.
    let more = match stage.reach {
        Reach::Steady { held, .. } => u128::from(held) + 1,
        _ => stage.rate.flushes.into(),
    };
    stage.history as u128 + more
}

/// A period that grows until every count in it is whole.
struct Period<'a> {
    nodes: &'a [Node],
    /// 0 where it is not known yet.
    items: Vec<u128>,
}

impl Period<'_> {
    /// Whole once the node's items are a multiple of its cycle.
    fn bytes(&self, node: usize, port: usize) -> u128 {
        let stage = &self.nodes[node].stage;
        let (given, taken) = cycle(stage);
        let size = stage.outputs[port].item_size() as u128;
        (self.items[node] / taken).saturating_mul(given).saturating_mul(size)
    }

    /// Lengthens the period until `count`, which grows with it, is a multiple of `unit`. Gives the
    /// count of those units.
    fn make_whole(&mut self, count: u128, unit: u128, block: &str) -> Result<u128, GraphError> {
        let common = gcd(count, unit);
        self.items.iter_mut().for_each(|items| *items = items.saturating_mul(unit / common));
        let ports = |node: usize| (0..self.nodes[node].stage.outputs.len()).map(move |p| (node, p));
        let bytes = (0..self.nodes.len()).flat_map(ports).map(|(n, port)| self.bytes(n, port));
        if bytes.chain(self.items.iter().copied()).chain([count / common]).any(|n| n > MOST_BYTES) {
            let reason = "with it, the rates are never in step again within any recording";
            return Err(refusal(block, reason, "use ratios that have more factors in common"));
        }
        Ok(count / common)
    }

    /// Works out the items of every node that is joined to `first`.
    fn spread(&mut self, first: usize, expansion: &Expansion) -> Result<(), GraphError> {
        let (nodes, mut unvisited) = (self.nodes, vec![first]);
        while let Some(known) = unvisited.pop() {
            let links = sliced(expansion)
                .flat_map(|(reader, node)| node.inputs.iter().map(move |link| (reader, link)));
            for (reader, link) in links.filter(|(r, link)| [*r, link.from.node].contains(&known)) {
                let writer = &nodes[link.from.node].stage;
                let (given, taken) = cycle(writer);
                let written = given * writer.outputs[link.from.port].item_size() as u128;
                let read = taken * link.signal.item_size() as u128;
                let common = gcd(written, read);
                let (other, up, down) = match reader == known {
                    true => (link.from.node, read / common, written / common),
                    false => (reader, written / common, read / common),
                };
                let (count, block) = (self.items[known].saturating_mul(up), &nodes[reader].block);
                if self.items[other] == 0 {
                    self.items[other] = self.make_whole(count, down, block)?;
                    unvisited.push(other);
                } else if self.items[other].saturating_mul(down) != count {
                    let reason = "paths through it part and meet again at different rates";
                    return Err(refusal(block, reason, "resample both by the same ratio"));
                }
            }
        }
        Ok(())
    }

    /// Makes a period a whole number of each item into which a link regroups its bytes.
    fn fit_cuts(&mut self, link: &Link, block: &str) -> Result<(), GraphError> {
        let unit = |cut: &Cut| if let Cut::Whole(unit) = cut { Some(*unit) } else { None };
        for unit in link.view.0.iter().filter_map(unit).chain([link.signal.item_size() as u64]) {
            self.make_whole(self.bytes(link.from.node, link.from.port), unit.into(), block)?;
        }
        Ok(())
    }
}
