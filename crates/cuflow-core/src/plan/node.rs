//! The graph that the planner's passes rewrite.

use std::collections::HashMap;
use std::sync::Arc;

use crate::block::{Place, Reach, Stage, TagRule, each_batch, scale};
use crate::cuda_buffer::View;
use crate::live::{Cell, Live};
use crate::signal::Signal;

/// One output of one node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Port {
    pub node: usize,
    pub port: usize,
}

/// One input's connection.
#[derive(Clone, Debug)]
pub struct Link {
    pub from: Port,
    /// The items as this reader sees them.
    pub signal: Signal,
    pub view: View,
    /// Whether the writer's elements are read as another type.
    pub retyped: bool,
    /// The blocks that became part of the view.
    pub via: Vec<String>,
    /// The last connection of the user's graph that it stands for.
    pub connection: Option<usize>,
}

impl Link {
    pub fn new(from: Port, signal: Signal) -> Self {
        Self {
            from,
            signal,
            view: View::default(),
            retyped: false,
            via: Vec::new(),
            connection: None,
        }
    }
}

/// How far a block moves the centre frequency, and the outputs on which a change of that is tagged.
#[derive(Clone)]
pub struct Retune {
    pub shift: Live<f64>,
    pub outputs: Vec<usize>,
}

/// A stage in its place in the graph. Nodes are kept in an order in which writers come first.
pub struct Node {
    pub name: String,
    /// The user's block, or the first of them.
    pub block: String,
    pub priority: i32,
    pub inputs: Vec<Link>,
    pub stage: Stage,
    /// Whether it has a stream, and its rings are in device memory.
    pub on_device: bool,
    /// Whether it copies between the host and the device, and so has a ring on each.
    pub crosses_bus: bool,
    /// For a fused group, the bytes in one item that goes into its root. There may be no ring there.
    pub inner_item_size: usize,
    /// Why it is not fused with what follows it.
    pub boundary: Option<String>,
    /// The live values that it uses.
    pub cells: Vec<Arc<Cell>>,
    pub retunes: Vec<Retune>,
    /// What routes know it by, if it has message ports.
    pub mailbox: Option<usize>,
    /// The index of the first item that it takes, which is 0 except in a time slice.
    pub origin: u64,
}

impl Node {
    pub fn new(block: &str, priority: i32, inputs: Vec<Link>, stage: Stage) -> Self {
        Self {
            name: stage.label.map_or(block.into(), |label| format!("{block}/{label}")),
            block: block.into(),
            priority,
            inputs,
            stage,
            on_device: false,
            crosses_bus: false,
            inner_item_size: 0,
            boundary: None,
            cells: Vec::new(),
            retunes: Vec::new(),
            mailbox: None,
            origin: 0,
        }
    }

    /// The index of the first item that it gives.
    pub fn output_origin(&self) -> u64 {
        let (given, taken) = self.stage.cycle();
        scale(self.origin, given, 0, taken)
    }

    pub fn discards(&self) -> bool {
        self.stage.reach == Reach::Discards
    }

    pub fn has_streams(&self) -> bool {
        !self.inputs.is_empty() || !self.stage.outputs.is_empty()
    }
}

/// Numbers all but the last of the nodes that share a name, as the like stages of one block do.
pub fn name_apart(nodes: &mut [Node]) {
    let mut counts = HashMap::<String, usize>::new();
    nodes.iter().for_each(|node| *counts.entry(node.name.clone()).or_default() += 1);
    let mut numbers = HashMap::<String, usize>::new();
    for node in nodes {
        let number = numbers.entry(node.name.clone()).or_default();
        *number += 1;
        if *number < counts[&node.name] {
            node.name += &format!("#{number}");
        }
    }
}

/// For each node and each of its outputs, the nodes and inputs that read it.
pub fn readers(nodes: &[Node]) -> Vec<Vec<Vec<Port>>> {
    let mut readers: Vec<_> =
        nodes.iter().map(|n| vec![Vec::new(); n.stage.outputs.len()]).collect();
    for (node, reader) in nodes.iter().enumerate() {
        for (port, link) in reader.inputs.iter().enumerate() {
            readers[link.from.node][link.from.port].push(Port { node, port });
        }
    }
    readers
}

/// A stage that copies its input, between whichever memories its rings are in.
pub fn copy_stage(signal: Signal, place: Place) -> Stage {
    let stage = Stage::device(vec![signal], |_| Ok(each_batch(|work| work.copy(0, 0))));
    Stage { place, tags: TagRule::ByElement, ..stage.finite_memory() }
}
