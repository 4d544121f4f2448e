//! Decides which side of the bus each node is on, and adds the copies between them.

use std::collections::HashMap;

use super::node::{Link, Node, Port, copy_stage, readers};
use crate::block::Place;

pub fn place(nodes: &mut [Node], discrete: bool) {
    for index in 0..nodes.len() {
        let beside = nodes[index].inputs.first().is_none_or(|link| nodes[link.from.node].on_device);
        nodes[index].on_device = discrete
            && match nodes[index].stage.place {
                Place::Host => false,
                Place::Device => true,
                Place::BesideInput => beside,
            };
    }
}

/// Gives an output one copy if any of its readers is on the other side, and moves those readers
/// to the copy.
pub fn add_copies(nodes: Vec<Node>) -> Vec<Node> {
    let readers = readers(&nodes);
    let sides: Vec<bool> = nodes.iter().map(|node| node.on_device).collect();
    let mut placed: Vec<Node> = Vec::new();
    // An old output, and the side that it is wanted on, to the new output that serves there.
    let mut moved: HashMap<(Port, bool), Port> = HashMap::new();
    for (old, mut node) in nodes.into_iter().enumerate() {
        for link in &mut node.inputs {
            link.from = moved[&(link.from, node.on_device)];
        }
        let new = placed.len();
        placed.push(node);
        for (port, readers) in readers[old].iter().enumerate() {
            let (from, side) = (Port { node: new, port }, sides[old]);
            moved.insert((Port { node: old, port }, side), from);
            if readers.iter().any(|reader| sides[reader.node] != side) {
                moved.insert(
                    (Port { node: old, port }, !side),
                    Port { node: placed.len(), port: 0 },
                );
                placed.push(copy(&placed[new], from));
            }
        }
    }
    placed
}

fn copy(writer: &Node, from: Port) -> Node {
    let signal = &writer.stage.outputs[from.port];
    let inputs = vec![Link::new(from, signal.clone())];
    let stage = copy_stage(signal.clone(), Place::Device);
    let direction = if writer.on_device { "d2h" } else { "h2d" };
    Node {
        name: format!("{direction}({})", edge_name(writer, from.port)),
        on_device: true,
        crosses_bus: true,
        origin: writer.output_origin(),
        ..Node::new(&writer.block, writer.priority, inputs, stage)
    }
}

/// An edge goes by the name of its writer.
pub fn edge_name(writer: &Node, port: usize) -> String {
    match writer.stage.outputs.len() {
        1 => writer.name.clone(),
        _ => format!("{}:{port}", writer.name),
    }
}
