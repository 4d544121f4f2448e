//! Sizes batches and rings, so that nobody has to.
//!
//! All the nodes that are joined to each other get batches that stand for the same stretch of
//! time, the *quantum*. Time here has no unit: only the ratios between flows matter.

use std::ops::RangeInclusive;

use cuflow_device::{Device, Memory};

use super::Options;
use super::node::{Link, Node, Port, readers};
use crate::problem::{GraphError, Site};
use crate::team::Team;

const MIB: f64 = (1 << 20) as f64;
/// Copies of this size run at the bus's full speed, and larger rings are slow to pin.
const BUS_BATCH: f64 = 32.0 * MIB;
/// Kernels this long hide their launch and their last, part-filled wave.
const DEVICE_BATCH: f64 = 512.0 * MIB;
/// For each processor: enough to outweigh waking it, and still within the cache.
const CPU_BATCH: f64 = MIB;
/// A short stream is still cut in this many batches, so that copies and kernels overlap, and its
/// rings are quick to pin.
const FEWEST_BATCHES: f64 = 16.0;
/// Few enough that a ring of the most slots holds less than an edge's limit on tags.
const BATCH_TAGS: f64 = 16_384.0;
/// Batches shrink until the rings take no more than this share of the memory.
const MEMORY_SHARE: f64 = 0.125;

/// One batch being written, one being read, and one between them.
const RING_BATCHES: f64 = 3.0;
/// Small batches get as many slots as fit `SMALL_RING`, since many are freed for one query.
const SLOTS: RangeInclusive<usize> = 16..=128;
const SMALL_RING: f64 = 4.0 * MIB;
const MOST_LIVE_SLOTS: f64 = 1024.0;

/// The most items in one batch of a node.
#[derive(Clone, Copy, Debug)]
pub struct Batches {
    pub input: u64,
    pub output: u64,
}

#[derive(Clone, Debug)]
pub struct RingSize {
    pub memory: Memory,
    pub span: usize,
    pub slots: usize,
    pub readers: Vec<Port>,
}

pub struct Sizes {
    pub batches: Vec<Batches>,
    /// By node, then by output.
    pub rings: Vec<Vec<RingSize>>,
}

struct Sizer<'a> {
    nodes: &'a [Node],
    options: &'a Options,
    readers: Vec<Vec<Vec<Port>>>,
    /// Input items in a unit of time.
    flow: Vec<f64>,
}

pub fn size(nodes: &[Node], device: &Device, options: &Options) -> Result<Sizes, GraphError> {
    let mut sizer = Sizer { nodes, options, readers: readers(nodes), flow: vec![0.0; nodes.len()] };
    let mut sizes = Sizes {
        batches: vec![Batches { input: 0, output: 0 }; nodes.len()],
        rings: vec![Vec::new(); nodes.len()],
    };
    let in_loop = sizer.loops();
    for first in 0..nodes.len() {
        if sizer.flow[first] > 0.0 {
            continue;
        }
        let part = sizer.spread_flow(first)?;
        let quantum = sizer.quantum(&part, device);
        for &node in &part {
            sizes.batches[node] = sizer.batches(node, quantum);
        }
        let lag: f64 =
            part.iter().filter(|node| in_loop[**node]).map(|node| sizer.lag(*node)).sum();
        for &node in &part {
            let ring = |port| sizer.ring(Port { node, port }, &sizes.batches, &in_loop, lag);
            sizes.rings[node] = (0..nodes[node].stage.outputs.len()).map(ring).collect();
        }
    }
    Ok(sizes)
}

impl Sizer<'_> {
    fn output_bytes(&self, Port { node, port }: Port) -> f64 {
        let stage = &self.nodes[node].stage;
        stage.rate.ratio() * stage.outputs[port].item_size() as f64
    }

    fn link(&self, reader: Port) -> &Link {
        &self.nodes[reader.node].inputs[reader.port]
    }

    /// The inputs that read a node, and its own inputs: every edge that touches it.
    fn edges(&self, node: usize) -> impl Iterator<Item = Port> {
        let own = (0..self.nodes[node].inputs.len()).map(move |port| Port { node, port });
        self.readers[node].iter().flatten().copied().chain(own)
    }

    /// Sets the flow of every node joined to `first`, and returns them.
    fn spread_flow(&mut self, first: usize) -> Result<Vec<usize>, GraphError> {
        self.flow[first] = 1.0;
        let (mut part, mut next, mut clash) = (vec![first], 0, None);
        while let Some(&node) = part.get(next) {
            next += 1;
            for reader in self.edges(node).collect::<Vec<_>>() {
                let link = self.link(reader);
                let gain = self.output_bytes(link.from) / link.signal.item_size() as f64;
                let (other, flow) = match reader.node == node {
                    true => (link.from.node, self.flow[node] / gain),
                    false => (reader.node, self.flow[node] * gain),
                };
                if self.flow[other] == 0.0 {
                    self.flow[other] = flow.clamp(1e-150, 1e150);
                    part.push(other);
                } else if (self.flow[other] / flow - 1.0).abs() > 1e-9 {
                    clash = Some(reader);
                }
            }
        }
        match clash.filter(|_| part.iter().all(|node| !self.nodes[*node].stage.rate.variable)) {
            None => Ok(part),
            Some(reader) => {
                let node = &self.nodes[reader.node];
                let site = self.link(reader).connection.map(Site::Connection);
                Err(GraphError::new(
                    site.unwrap_or(Site::Block(node.block.clone())),
                    format!(
                        "the paths through `{}` part and meet again at different rates",
                        node.name
                    ),
                    "decimate and interpolate both by the same amount in all",
                ))
            }
        }
    }

    fn memory(&self, output: Port) -> Memory {
        let writer = &self.nodes[output.node];
        let downloads = writer.crosses_bus && self.nodes[writer.inputs[0].from.node].on_device;
        let copied =
            self.readers[output.node][output.port].iter().any(|r| self.nodes[r.node].crosses_bus);
        match (writer.on_device && !downloads, downloads || copied) {
            (true, _) => Memory::Device,
            (false, true) => Memory::Pinned,
            (false, false) => Memory::Host,
        }
    }

    /// How long the part runs, if all its sinks know the length of their input.
    fn duration(&self, part: &[usize]) -> Option<f64> {
        let (mut longest, mut skipped) = (0f64, 0.0);
        for &node in part {
            let (Node { inputs, stage, .. }, flow) = (&self.nodes[node], self.flow[node]);
            let items = |link: &Link| link.view.skipped() as f64 / link.signal.item_size() as f64;
            skipped += inputs.iter().map(items).sum::<f64>() / flow;
            if stage.outputs.is_empty() {
                let length = inputs.iter().filter_map(|link| link.signal.length).min()?;
                longest = longest.max((length as f64 + 1.0) / flow);
            }
        }
        Some(longest + skipped)
    }

    fn quantum(&self, part: &[usize], device: &Device) -> f64 {
        let gpu = device.info().gpu.as_ref();
        let cpu_batch = CPU_BATCH * Team::processors() as f64;
        let batch_bytes = |on_device| match (gpu, on_device) {
            (Some(_), true) => DEVICE_BATCH,
            (Some(_), false) => BUS_BATCH,
            (None, _) => cpu_batch,
        };
        let mut quantum = f64::INFINITY;
        let (mut widest, mut device_bytes) = (0f64, 0.0);
        for &node in part {
            let (Node { inputs, stage, .. }, flow) = (&self.nodes[node], self.flow[node]);
            for port in 0..stage.outputs.len() {
                let bytes = flow * self.output_bytes(Port { node, port });
                let memory = self.memory(Port { node, port });
                quantum = quantum.min(batch_bytes(memory == Memory::Device) / bytes);
                widest = widest.max(bytes);
                device_bytes += if memory == Memory::Device { bytes } else { 0.0 };
            }
            // A generator fused into a decimator has no ring on its wide side to bound its work.
            let Node { inner_item_size, on_device, .. } = self.nodes[node];
            let inner_bytes = if inputs.is_empty() { flow * inner_item_size as f64 } else { 0.0 };
            quantum = quantum.min(batch_bytes(on_device) / inner_bytes);
            widest = widest.max(inner_bytes);
            let tagged = stage.hints.tag_spacing.map(|items| (items * BATCH_TAGS).ceil() as usize);
            for cap in [stage.hints.most_items, tagged, self.options.batch].into_iter().flatten() {
                let items = if inputs.is_empty() { 0.0 } else { flow };
                let output_items =
                    if stage.outputs.is_empty() { 0.0 } else { flow * stage.rate.ratio() };
                quantum = quantum.min(cap as f64 / items.max(output_items));
            }
        }
        if let Some(duration) = self.duration(part) {
            let part_of_it = (duration / FEWEST_BATCHES).max(MIB / widest).min(duration);
            quantum = quantum.min(part_of_it);
        }
        if let Some(gpu) = gpu {
            let depth = self.options.ring_batches.map_or(RING_BATCHES, |depth| depth.max(1) as f64);
            quantum = quantum.min(MEMORY_SHARE * gpu.memory_bytes as f64 / (depth * device_bytes));
        }
        if self.options.batch.is_some() {
            return quantum;
        }
        // A round batch on the widest edge keeps windows aligned. And in a whole number of the
        // slowest block's multiples, every batch is the same size.
        let round = |count: f64| count * (1.0 + 1e-9);
        let quantum = round(quantum * widest).log2().floor().exp2() / widest;
        let units =
            part.iter().map(|node| self.nodes[*node].stage.rate.multiple as f64 / self.flow[*node]);
        let unit = units.filter(|unit| *unit <= quantum).fold(f64::MIN_POSITIVE.sqrt(), f64::max);
        let unit = if quantum >= 1024.0 * unit { 32.0 * unit } else { unit };
        round(quantum / unit).floor() * unit
    }

    fn batches(&self, node: usize, quantum: f64) -> Batches {
        let rate = self.nodes[node].stage.rate;
        let multiple = rate.multiple.max(1);
        let cap = self.options.batch.map_or(u64::MAX, |batch| batch as u64);
        let wanted = (self.flow[node] * quantum * (1.0 - 1e-12)).ceil() as u64;
        if rate.variable {
            // It may need to see its minimum again beyond what it left last time.
            let batch = |wanted: u64, min: u64| wanted.max(2 * min).min(cap).max(min).max(1);
            let output = batch((wanted as f64 * rate.ratio()).ceil() as u64, rate.min_output);
            return Batches { input: batch(wanted, rate.multiple), output };
        }
        let most = cap.min(rate.fitting(0, cap));
        let input = wanted.next_multiple_of(multiple).min(most - most % multiple).max(multiple);
        let output =
            (u128::from(input) * u128::from(rate.interpolation)).div_ceil(rate.decimation.into());
        Batches { input, output: output as u64 }
    }

    /// Which nodes lie on a diamond, or between two. What is left when leaves are pruned is.
    fn loops(&self) -> Vec<bool> {
        let mut degree: Vec<usize> = (0..self.nodes.len()).map(|n| self.edges(n).count()).collect();
        let mut in_loop = vec![true; self.nodes.len()];
        let mut leaves: Vec<usize> =
            (0..self.nodes.len()).filter(|node| degree[*node] <= 1).collect();
        while let Some(leaf) = leaves.pop() {
            in_loop[leaf] = false;
            for reader in self.edges(leaf) {
                let other =
                    if reader.node == leaf { self.link(reader).from.node } else { reader.node };
                degree[other] -= 1;
                if degree[other] == 1 {
                    leaves.push(other);
                }
            }
        }
        in_loop
    }

    /// The longest that a node can keep items from those after it.
    fn lag(&self, node: usize) -> f64 {
        let Node { inputs, stage, .. } = &self.nodes[node];
        let hidden = |link: &Link| {
            (link.view.held_back() + link.view.skipped()) as f64 / link.signal.item_size() as f64
        };
        let decimation = if stage.rate.variable { 1 } else { stage.rate.decimation };
        let items = stage.rate.multiple.max(decimation) as f64
            + stage.rate.min_output as f64 / stage.rate.ratio()
            + inputs.iter().map(hidden).fold(0.0, f64::max);
        items / self.flow[node]
    }

    /// Rule 9. The arms of a diamond drain into the rings where they meet, so those hold the lag.
    fn ring(&self, output: Port, batches: &[Batches], in_loop: &[bool], lag: f64) -> RingSize {
        let (writer, readers) = (&self.nodes[output.node], &self.readers[output.node][output.port]);
        let item = writer.stage.outputs[output.port].item_size() as f64;
        let mut batch = batches[output.node].output as f64 * item;
        let (mut held, mut slack) = (0f64, 0.0);
        for reader in readers {
            let (node, link) = (&self.nodes[reader.node], self.link(*reader));
            let item = link.signal.item_size() as f64;
            let items = node.stage.history as f64 + node.stage.rate.multiple.max(1) as f64;
            held = held.max(items * item - 1.0 + link.view.held_back() as f64);
            // A batch that was raised to its minimum is counted in `held` already.
            if batches[reader.node].input > node.stage.rate.multiple {
                batch = batch.max(batches[reader.node].input as f64 * item);
            }
            if node.inputs.len() > 1 && in_loop[reader.node] && in_loop[output.node] {
                slack = lag * self.flow[output.node] * self.output_bytes(output);
            }
        }
        let input_batch =
            |link: &Link| batches[output.node].input as f64 * link.signal.item_size() as f64;
        let slots =
            (SMALL_RING / writer.inputs.iter().map(input_batch).fold(batch, f64::max)) as usize;
        let slots = slots.clamp(*SLOTS.start(), *SLOTS.end());
        let memory = self.memory(output);
        let depth = match self.options.ring_batches {
            Some(depth) => depth as f64,
            // With room for every slot, a writer has freed what it overwrites and need not wait.
            None if memory == Memory::Device && slots > *SLOTS.start() => slots as f64 - 1.0,
            None => RING_BATCHES,
        };
        let room = (writer.stage.rate.min_output as f64 * item)
            .max(depth * batch)
            .max(writer.stage.hints.buffer_items as f64 * item);
        // Out of slots, a live source would await a stalled device with its buffer still empty.
        let least = match writer.stage.hints.most_items {
            Some(_) => (2.0 * room / batch).min(MOST_LIVE_SLOTS) as usize,
            None => 0,
        };
        // The batches that a reader gathers keep their slots, and only half are freed at a time.
        let gathered = held / (batches[output.node].output as f64 * item);
        let least = least.max(((2.0 * gathered) as usize).saturating_add(slots).min(*SLOTS.end()));
        RingSize {
            memory,
            span: (room + held + slack).ceil().min(1e18) as usize,
            slots: self.options.slots.unwrap_or(slots.max(least)).max(1),
            readers: readers.clone(),
        }
    }
}
