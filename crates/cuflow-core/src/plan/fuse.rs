//! Gathers pointwise stages into groups around at most one template. Each group becomes one node.

use std::collections::HashMap;
use std::sync::Arc;

use super::node::{Link, Node, Port, Retune, readers};
use crate::block::{Body, Rate, Template};
use crate::fused::{Core, Group, Op};

/// Bounds a group's kernel arguments, at 8 bytes each, and its compile time.
const MOST_ARGUMENTS: usize = 200;
/// A group with loads copies its history on every batch, and on the CPU has scratch space for that
/// and a multiple. Past this many bytes, a ring serves better.
const MOST_LOADED_BYTES: f64 = (4 << 20) as f64;

/// Replaces every pointwise and template node with an opaque one. With `merge` off, each is a
/// group of its own.
pub fn fuse(mut nodes: Vec<Node>, merge: bool, has_gpu: bool) -> Vec<Node> {
    let mut fusion = Fusion {
        readers: readers(&nodes),
        root: (0..nodes.len()).collect(),
        members: (0..nodes.len()).map(|node| vec![node]).collect(),
        summing: HashMap::new(),
        has_gpu,
        nodes: &mut nodes,
    };
    if merge {
        for node in 0..fusion.nodes.len() {
            fusion.merge_into_writer(node);
        }
        for node in (0..fusion.nodes.len()).rev() {
            fusion.merge_into_reader(node);
        }
    }
    let Fusion { readers, members, summing, .. } = fusion;
    collapse(nodes, &readers, members, &summing)
}

/// A group goes by its root: its template, or else the stage that the others were merged into.
struct Fusion<'a> {
    nodes: &'a mut [Node],
    readers: Vec<Vec<Vec<Port>>>,
    root: Vec<usize>,
    /// For a root, the group's nodes, writers first. Empty for any other node.
    members: Vec<Vec<usize>>,
    /// For a root whose group ends in a sum, the template that does both.
    summing: HashMap<usize, Arc<dyn Template>>,
    has_gpu: bool,
}

fn template(node: &Node) -> Option<&Arc<dyn Template>> {
    match &node.stage.body {
        Body::Template(template) => Some(template),
        _ => None,
    }
}

fn is_opaque(node: &Node) -> bool {
    matches!(node.stage.body, Body::Opaque(_))
}

impl Fusion<'_> {
    fn runs_on_gpu(&self, node: usize) -> bool {
        self.has_gpu && self.nodes[node].on_device
    }

    /// The inputs outside a group that read from it.
    fn outside_readers(&self, root: usize) -> impl Iterator<Item = Port> {
        let outputs = self.members[root].iter().flat_map(|node| &self.readers[*node]);
        outputs.flatten().copied().filter(move |reader| self.root[reader.node] != root)
    }

    /// Why two groups cannot be one, whatever they compute.
    fn obstacle(&self, writer: usize, reader: usize) -> Option<String> {
        let (first, second) = (&self.nodes[writer], &self.nodes[reader]);
        let arguments = |node: &usize| {
            let Node { inputs, stage, .. } = &self.nodes[*node];
            let constants =
                if let Body::Pointwise(op) = &stage.body { op.get().constants.len() } else { 0 };
            inputs.len() + stage.outputs.len() + constants
        };
        let members = self.members[writer].iter().chain(&self.members[reader]);
        let cause = if is_opaque(second) {
            "is neither pointwise nor a kernel template"
        } else if first.on_device != second.on_device {
            "is on another device"
        } else if first.priority != second.priority {
            "has another priority"
        } else if members.map(arguments).sum::<usize>() > MOST_ARGUMENTS {
            "would make the kernel too large"
        } else {
            return None;
        };
        Some(format!("`{}` {cause}", second.name))
    }

    /// Fuses a node into the stores of the group that gives all its inputs.
    fn merge_into_writer(&mut self, node: usize) {
        let Some(link) = self.nodes[node].inputs.first() else {
            return;
        };
        let root = self.root[link.from.node];
        if is_opaque(&self.nodes[root]) {
            return;
        }
        match self.store_obstacle(root, node) {
            Some(cause) => self.nodes[root].boundary = Some(cause),
            None => {
                self.members[node].clear();
                self.members[root].push(node);
                self.root[node] = root;
                self.nodes[root].boundary = None;
            }
        }
    }

    fn store_obstacle(&mut self, root: usize, node: usize) -> Option<String> {
        if let Some(cause) = self.obstacle(root, node) {
            return Some(cause);
        }
        let (reader, writer) = (&self.nodes[node], &self.nodes[root]);
        let name = &reader.name;
        let refusal = template(writer).and_then(|template| template.refuses_stores());
        if let Some(cause) = refusal.filter(|_| self.runs_on_gpu(root)) {
            return Some(cause.into());
        }
        if self.summing.contains_key(&root) {
            return Some("it ends in a sum".into());
        }
        if reader.inputs.iter().any(|link| self.root[link.from.node] != root) {
            return Some(format!("`{name}` has other inputs"));
        }
        if let Some(link) =
            reader.inputs.iter().find(|link| link.retyped || !link.view.0.is_empty())
        {
            return Some(format!("`{}` regroups or drops items", link.via.join("`, `")));
        }
        let heavy = template(reader)?;
        let same_items = reader.inputs[0].signal.item_len() == writer.stage.outputs[0].item_len();
        let alone = self.outside_readers(root).take(2).count() == 1;
        let summing = heavy
            .sums()
            .filter(|_| {
                same_items && alone && self.runs_on_gpu(root) && writer.stage.rate == Rate::ONE
            })
            .and_then(|items| template(writer)?.summing(items));
        match summing {
            Some(summing) => self.summing.insert(root, summing).and(None),
            None => Some(format!("`{name}` is a kernel of its own")),
        }
    }

    /// Fuses a pointwise group into the loads of the one group that reads it.
    fn merge_into_reader(&mut self, root: usize) {
        if self.root[root] != root || !matches!(self.nodes[root].stage.body, Body::Pointwise(_)) {
            return;
        }
        let readers: Vec<Port> = self.outside_readers(root).collect();
        let target = self.root[readers[0].node];
        if let Some(cause) = self.load_obstacle(root, target, &readers) {
            self.nodes[root].boundary = Some(cause);
            return;
        }
        // Cutting a stream commutes with a pointwise function, so the cuts move to its inputs.
        let link = &mut self.nodes[readers[0].node].inputs[readers[0].port];
        let (view, size) = (std::mem::take(&mut link.view), link.signal.dtype.size() as u64);
        let via = std::mem::take(&mut link.via);
        for input in &mut self.nodes[root].inputs {
            input.view.0.extend(view.rescaled(size, input.signal.dtype.size() as u64));
            input.via.extend(via.iter().cloned());
        }
        let mut members = std::mem::take(&mut self.members[root]);
        members.iter().for_each(|member| self.root[*member] = target);
        members.append(&mut self.members[target]);
        self.members[target] = members;
    }

    fn load_obstacle(&self, root: usize, target: usize, readers: &[Port]) -> Option<String> {
        if readers.iter().any(|reader| self.root[reader.node] != target) {
            return Some("its output has several readers".into());
        }
        if let Some(cause) = self.obstacle(root, target) {
            return Some(cause);
        }
        let refusal = template(&self.nodes[target]).and_then(|template| template.refuses_loads());
        if let Some(cause) = refusal.filter(|_| self.runs_on_gpu(target)) {
            return Some(cause.into());
        }
        let Node { name, inputs, stage, .. } = &self.nodes[target];
        let reach = (stage.history as f64 + stage.rate.multiple as f64)
            * inputs[0].signal.item_size() as f64;
        if template(&self.nodes[target]).is_some() && reach > MOST_LOADED_BYTES {
            return Some(format!("`{name}` needs too much of its input at once"));
        }
        let link = |reader: &Port| &self.nodes[reader.node].inputs[reader.port];
        let immovable = readers.iter().map(link).find(|link| {
            link.retyped
                || link.view.skipped() > 0
                || (readers.len() > 1 && !link.view.0.is_empty())
                || (link.view.is_limited() && self.nodes[root].inputs.is_empty())
        });
        immovable.map(|link| format!("`{}` retypes or drops items", link.via.join("`, `")))
    }
}

/// Makes a node of each group. A group takes its root's place: all that it reads from comes
/// before the root, and all that reads from it comes after.
fn collapse(
    nodes: Vec<Node>,
    readers: &[Vec<Vec<Port>>],
    members: Vec<Vec<usize>>,
    summing: &HashMap<usize, Arc<dyn Template>>,
) -> Vec<Node> {
    let mut stage_counts = HashMap::new();
    for node in &nodes {
        *stage_counts.entry(node.block.clone()).or_insert(0) += 1;
    }
    let mut nodes: Vec<Option<Node>> = nodes.into_iter().map(Some).collect();
    let mut moved: HashMap<Port, Port> = HashMap::new();
    let mut collapsed = Vec::new();
    for (root, members) in members.iter().enumerate().filter(|(_, members)| !members.is_empty()) {
        let mut group: Vec<(usize, Node)> =
            members.iter().filter_map(|member| Some((*member, nodes[*member].take()?))).collect();
        let exported: Vec<Port> = group
            .iter()
            .flat_map(|(node, member)| {
                (0..member.stage.outputs.len()).map(|port| Port { node: *node, port })
            })
            .filter(|port| readers[port.node][port.port].iter().any(|r| !members.contains(&r.node)))
            .collect();
        let mut node = match is_opaque(&group[0].1) {
            true => group.remove(0).1,
            false => Node {
                name: group_name(&group, &stage_counts),
                ..fused_node(group, root, &exported, summing.get(&root))
            },
        };
        node.inputs.iter_mut().for_each(|link| link.from = moved[&link.from]);
        for (port, old) in exported.into_iter().enumerate() {
            moved.insert(old, Port { node: collapsed.len(), port });
        }
        collapsed.push(node);
    }
    collapsed
}

fn fused_node(
    mut members: Vec<(usize, Node)>,
    root: usize,
    exported: &[Port],
    summing: Option<&Arc<dyn Template>>,
) -> Node {
    let position = |node| members.iter().position(|(member, _)| *member == node);
    let at = position(root).expect("a root is in its group");
    let head = &members[at].1;
    // The group works in its root's items, whatever shape the other members see.
    let output_items = &head.stage.outputs[0];
    let input_items = head.inputs.first().map_or(output_items, |link| &link.signal);
    let (input_shape, output_shape) = (input_items.shape.clone(), output_items.shape.clone());

    let inner_item_size = input_items.item_size();
    let length = head.inputs.iter().filter_map(|link| link.signal.length).min();

    let mut group = Group::new(input_items.item_len(), output_items.item_len());
    let mut inputs: Vec<Link> = Vec::new();
    let mut values: HashMap<Port, usize> = HashMap::new();
    let mut rate = head.stage.rate;
    for (node, member) in &members {
        let mut argument = |link: &Link| {
            if position(link.from.node).is_some() {
                return values[&link.from];
            }
            let same = |known: &Link| {
                (known.from, &known.view, known.signal.dtype)
                    == (link.from, &link.view, link.signal.dtype)
            };
            if let Some(known) = inputs.iter().position(same) {
                return group.inputs[known];
            }
            let mut link = link.clone();
            link.signal = link.signal.regrouped(link.signal.dtype, input_shape.clone());
            link.signal.length = length.or(link.signal.length);
            let value = group.add_value(link.signal.dtype);
            group.inputs.push(value);
            inputs.push(link);
            value
        };
        let arguments: Vec<usize> = member.inputs.iter().map(&mut argument).collect();
        let outputs = &member.stage.outputs;
        let is_fused_sum = template(member).is_some() && *node != root;
        let results: Vec<usize> = match is_fused_sum {
            true => arguments.clone(),
            false => outputs.iter().map(|signal| group.add_value(signal.dtype)).collect(),
        };
        values
            .extend((0..).zip(&results).map(|(port, value)| (Port { node: *node, port }, *value)));
        match &member.stage.body {
            Body::Pointwise(function) => {
                let ops = if group.core.is_some() { &mut group.stores } else { &mut group.loads };
                let item_len = outputs[0].item_len();
                ops.push(Op::new(function.clone(), arguments, results, item_len));
            }
            Body::Template(_) if is_fused_sum => rate = member.stage.rate,
            Body::Template(template) => {
                group.core = Some(Core {
                    template: summing.unwrap_or(template).clone(),
                    input: arguments[0],
                    output: results[0],
                    rate: member.stage.rate,
                    history: member.stage.history,
                });
            }
            Body::Opaque(_) => unreachable!("opaque nodes are never grouped"),
        }
    }
    group.outputs = exported.iter().map(|port| values[port]).collect();

    let output = |port: &Port| {
        let signal = &members[position(port.node).expect("a member")].1.stage.outputs[port.port];
        signal.regrouped(signal.dtype, output_shape.clone())
    };
    let outputs = exported.iter().map(output).collect();
    let cells = members.iter().flat_map(|(_, member)| member.cells.clone()).collect();
    let retunes = retunes(&members, exported);
    let mut node = members.swap_remove(at).1;
    node.stage.history = group.ring_history();
    node.stage.body = Body::Opaque(group.into_factory());
    node.stage.outputs = outputs;
    node.stage.rate = rate;
    Node { inputs, inner_item_size, cells, retunes, ..node }
}

/// The members' retunes, each on the outputs of the group that come after its member.
fn retunes(members: &[(usize, Node)], exported: &[Port]) -> Vec<Retune> {
    let mut retunes = Vec::new();
    for (first, member) in members.iter().filter(|(_, member)| !member.retunes.is_empty()) {
        let mut after = vec![*first];
        for (node, later) in members {
            if later.inputs.iter().any(|link| after.contains(&link.from.node)) {
                after.push(*node);
            }
        }
        let outputs = || (0..exported.len()).filter(|port| after.contains(&exported[*port].node));
        let moved = |own: &Retune| Retune { outputs: outputs().collect(), ..own.clone() };
        retunes.extend(member.retunes.iter().map(moved));
    }
    retunes
}

/// A block that is wholly in the group goes by its own name, and any other by its stages'.
fn group_name(members: &[(usize, Node)], stage_counts: &HashMap<String, usize>) -> String {
    let mut names: Vec<&str> = Vec::new();
    for (_, node) in members {
        let here = members.iter().filter(|(_, other)| other.block == node.block).count();
        let name = if here == stage_counts[&node.block] { &node.block } else { &node.name };
        if !names.contains(&&**name) {
            names.push(name);
        }
    }
    names.join("+")
}
