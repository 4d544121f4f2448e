//! A plan, described for people and tools.

use std::collections::HashMap;

use cuflow_device::Memory;

use super::{Link, Node, Plan, edge_name};
use crate::signal::Signal;

/// Where a stage runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Placement {
    /// On the host.
    Host,
    /// On a stream of the device.
    Device,
    /// On a stream of its own, copying across the bus.
    Copy,
}

/// A block, a fused group of blocks, or a copy.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PlannedStage {
    /// Its name, which no other has. A fused group's joins its members' with `+`.
    pub name: String,
    /// Where it runs.
    pub placement: Placement,
    /// The most input items in a batch, or for a source, the most output items.
    pub batch: u64,
    /// What it reads.
    pub inputs: Vec<PlannedInput>,
    /// What it writes.
    pub outputs: Vec<PlannedOutput>,
    /// Where its messages go: each is a `block:port` of its own, and one that takes them.
    pub posts: Vec<(String, String)>,
    /// Why it is not fused with what follows.
    pub boundary: Option<String>,
    /// Whether it is an `app_source` or an `app_sink`, which waits for the program.
    pub is_app: bool,
    /// Whether it keeps to a clock, as a radio or a throttle does.
    pub is_real_time: bool,
}

/// One input of a [`PlannedStage`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PlannedInput {
    /// The edge that it reads.
    pub edge: String,
    /// The blocks on the way that cost nothing, such as reshapes.
    pub via: Vec<String>,
    /// The items as it sees them.
    pub signal: Signal,
}

/// One output of a [`PlannedStage`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PlannedOutput {
    /// The name of its edge.
    pub edge: String,
    /// What it carries.
    pub signal: Signal,
    /// Where its ring is.
    pub memory: Memory,
    /// The size of its ring.
    pub ring_bytes: usize,
}

impl Plan {
    /// Every stage, each after those that feed it.
    pub fn stages(&self) -> Vec<PlannedStage> {
        let mut posts: HashMap<Option<usize>, Vec<_>> = HashMap::new();
        for route in &self.routes {
            posts.entry(Some(route.from.0)).or_default().push(route.names.clone());
        }
        let describe = |(index, node): (usize, &Node)| {
            self.describe(index, node, posts.remove(&node.mailbox).unwrap_or_default())
        };
        self.nodes.iter().enumerate().map(describe).collect()
    }

    fn describe(&self, index: usize, node: &Node, posts: Vec<(String, String)>) -> PlannedStage {
        let input = |link: &Link| PlannedInput {
            edge: edge_name(&self.nodes[link.from.node], link.from.port),
            via: link.via.iter().filter(|block| **block != node.block).cloned().collect(),
            signal: link.signal.clone(),
        };
        let output = |(port, signal): (usize, &Signal)| {
            let ring = &self.sizes.rings[index][port];
            PlannedOutput {
                edge: edge_name(node, port),
                signal: signal.clone(),
                memory: ring.memory,
                ring_bytes: ring.span.next_multiple_of(self.device.ring_granularity(ring.memory)),
            }
        };
        let batches = self.sizes.batches[index];
        PlannedStage {
            name: node.name.clone(),
            placement: match (node.crosses_bus, node.on_device) {
                (true, _) => Placement::Copy,
                (false, true) => Placement::Device,
                (false, false) => Placement::Host,
            },
            batch: if node.inputs.is_empty() { batches.output } else { batches.input },
            inputs: node.inputs.iter().map(input).collect(),
            outputs: node.stage.outputs.iter().enumerate().map(output).collect(),
            posts,
            boundary: node.boundary.clone(),
            is_app: node.stage.exchange.is_some(),
            is_real_time: node.stage.hints.most_items.is_some(),
        }
    }
}
