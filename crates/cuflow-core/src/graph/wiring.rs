//! Checks connections, and puts the blocks in an order that can be built.

use std::collections::HashSet;
use std::sync::Arc;

use super::Graph;
use super::ports::{Directory, End, Side};
use crate::block::{BlockType, Interface, Registry};
use crate::problem::{GraphError, Site};

/// An output that a block reads, or only observes.
#[derive(Clone, Copy)]
pub struct Wire {
    pub block: usize,
    pub port: usize,
    pub connection: Option<usize>,
}

impl Wire {
    pub fn site(&self, reader: &str) -> Site {
        self.connection.map_or(Site::Block(reader.into()), Site::Connection)
    }
}

/// A connection between message ports. Each end is a block and a port.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct MessageWire {
    pub from: (usize, usize),
    pub to: (usize, End),
}

pub struct Wiring {
    pub types: Vec<Arc<BlockType>>,
    pub interfaces: Vec<Interface>,
    /// By block, then by port.
    pub inputs: Vec<Vec<Wire>>,
    /// By block, then as the block lists them.
    pub observed: Vec<Vec<Wire>>,
    pub messages: Vec<MessageWire>,
    /// By block, the outputs that nothing reads.
    pub loose: Vec<Vec<usize>>,
    /// Every block, each after all that feed it.
    pub order: Vec<usize>,
}

impl Wiring {
    pub fn new(graph: &Graph, registry: &Registry) -> Result<Self, GraphError> {
        if graph.blocks.is_empty() {
            let help = "add a source and a sink, and connect them";
            return Err(GraphError::new(Site::Graph, "the flowgraph has no blocks", help));
        }
        let directory = Directory::new(graph, registry)?;
        let interfaces = &directory.interfaces;
        let mut inputs: Vec<Vec<Option<Wire>>> =
            interfaces.iter().map(|ports| vec![None; ports.inputs.len()]).collect();
        let mut used: Vec<Vec<bool>> =
            interfaces.iter().map(|ports| vec![false; ports.outputs.len()]).collect();
        let (mut messages, mut joined) = (Vec::new(), HashSet::new());
        for (connection, (from, to)) in graph.connections.iter().enumerate() {
            let refuse = |(message, help): (String, String)| {
                GraphError::new(Site::Connection(connection), message, help)
            };
            let from = directory.find(from, Side::Output).map_err(refuse)?;
            let to = directory.find(to, Side::Input).map_err(refuse)?;
            let ((block, End::Stream(port)), (reader, End::Stream(input))) = (from, to) else {
                let ((block, End::Message(port)), End::Message(_) | End::Set) = (from, to.1) else {
                    return Err(refuse(directory.mismatch(from, to)));
                };
                let wire = MessageWire { from: (block, port), to };
                if !joined.insert(wire) {
                    let message = "these message ports are already connected";
                    return Err(refuse((message.into(), "remove one of the two".into())));
                }
                messages.push(wire);
                continue;
            };
            used[block][port] = true;
            let ports = &mut inputs[reader];
            ports.resize(ports.len().max(input + 1), None);
            let wire = Wire { block, port, connection: Some(connection) };
            if let Some(first) = ports[input].replace(wire) {
                let name = &graph.blocks[reader].name;
                let help = match interfaces[reader].most_inputs {
                    1 => "an input takes one connection; to mix streams, use an add block".into(),
                    _ => {
                        format!("an input takes one connection; the next is `{name}:{}`", input + 1)
                    }
                };
                let first = &graph.blocks[first.block].name;
                let message = format!("input {input} of `{name}` is already fed by `{first}`");
                return Err(refuse((message, help)));
            }
        }
        let unused = |used: &Vec<bool>| (0..used.len()).filter(|port| !used[*port]).collect();
        let loose = used.iter().map(unused).collect();
        for (index, block) in graph.blocks.iter().enumerate() {
            // A source that nothing reads would only spin.
            if graph.is_lenient && (!inputs[index].is_empty() || used[index].contains(&true)) {
                used[index].fill(true);
            }
            check_connected(&block.name, &interfaces[index], &inputs[index], &used[index])?;
        }
        let inputs: Vec<Vec<Wire>> =
            inputs.into_iter().map(|ports| ports.into_iter().flatten().collect()).collect();
        let observed = observed(graph, &directory)?;
        let before = inputs.iter().zip(&observed).map(|(read, seen)| [&read[..], seen].concat());
        let order = sort(graph, &before.collect::<Vec<_>>())?;
        let Directory { types, interfaces, .. } = directory;
        Ok(Self { types, interfaces, inputs, observed, messages, loose, order })
    }
}

fn check_connected(
    name: &str,
    ports: &Interface,
    inputs: &[Option<Wire>],
    used: &[bool],
) -> Result<(), GraphError> {
    let loose = |side: &str, port: usize, names: &[String], help: String| {
        let port = names.get(port).map_or(port.to_string(), |name| format!("`{name}`"));
        let message = format!("{side} {port} of `{name}` is not connected");
        Err(GraphError::new(Site::Block(name.into()), message, help))
    };
    let address = |port| if port == 0 { name.into() } else { format!("{name}:{port}") };
    if let Some(port) = inputs.iter().position(Option::is_none) {
        let help = format!("connect something to it: \"... -> {}\"", address(port));
        return loose("input", port, &ports.inputs, help);
    }
    if let Some(port) = used.iter().position(|used| !used) {
        let from = address(port);
        let help = format!("connect it, to a null_sink if it is not wanted: \"{from} -> ...\"");
        return loose("output", port, &ports.outputs, help);
    }
    Ok(())
}

fn observed(graph: &Graph, directory: &Directory<'_>) -> Result<Vec<Vec<Wire>>, GraphError> {
    let wire = |name: &str, output: &str| {
        let (message, help) = match directory.find(output, Side::Output) {
            Ok((block, End::Stream(port))) => return Ok(Wire { block, port, connection: None }),
            Ok(_) => (format!("`{output}` carries no samples"), "name a stream output".into()),
            Err(refusal) => refusal,
        };
        Err(GraphError::new(Site::Block(name.into()), message, help))
    };
    let blocks = graph.blocks.iter();
    blocks.map(|block| block.observes.iter().map(|out| wire(&block.name, out)).collect()).collect()
}

/// A depth-first walk upstream, with its own stack so that a long chain cannot overflow ours.
fn sort(graph: &Graph, inputs: &[Vec<Wire>]) -> Result<Vec<usize>, GraphError> {
    let mut order = Vec::new();
    let (mut entered, mut placed) = (vec![false; inputs.len()], vec![false; inputs.len()]);
    for root in 0..inputs.len() {
        let mut path = vec![root];
        while let Some(&block) = path.last().filter(|_| !placed[root]) {
            entered[block] = true;
            match inputs[block].iter().find(|wire| !placed[wire.block]) {
                None => {
                    placed[block] = true;
                    order.push(block);
                    path.pop();
                }
                Some(wire) if entered[wire.block] => {
                    let within = path.iter().rev().take_while(|block| **block != wire.block);
                    let cycle = [&wire.block].into_iter().chain(within).chain([&wire.block]);
                    let cycle: Vec<&str> = cycle.map(|block| &*graph.blocks[*block].name).collect();
                    return Err(GraphError::new(
                        wire.site(&graph.blocks[block].name),
                        format!("the connections form a cycle: {}", cycle.join(" -> ")),
                        "remove one of them; only messages may form a loop",
                    ));
                }
                Some(wire) => path.push(wire.block),
            }
        }
    }
    Ok(order)
}
