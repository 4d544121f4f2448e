//! Lays the connections between message ports.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::bail;

use super::ports::{End, SET};
use super::tuner::Tuner;
use super::wiring::MessageWire;
use crate::block::{Stage, each_message};
use crate::plan::Node;
use crate::value::Value;

/// Each end is the `mailbox` of a node, and one of its ports.
#[derive(Clone)]
pub struct Route {
    pub from: (usize, usize),
    pub to: (usize, usize),
    /// The two ends, as `block:port`.
    pub names: (String, String),
    /// Whether it leads to a stage that only sets the parameters of a block.
    pub sets: bool,
}

/// Adds a stage for each `set` port that is used. The block's own stages may be fused away, and
/// the thread that submits a card's work must not stop to design a filter.
pub fn add_routes(nodes: &mut Vec<Node>, tuner: &Arc<Tuner>) -> Vec<Route> {
    let (blocks, wiring) = (&tuner.blueprint.graph.blocks, &tuner.blueprint.wiring);
    let mut routes: Vec<Route> = Vec::new();
    let mut mailboxes: HashSet<usize> = nodes.iter().filter_map(|node| node.mailbox).collect();
    for &MessageWire { from, to: (block, end) } in &wiring.messages {
        let (to, port) = match end {
            End::Message(port) => ((block, port), &*wiring.interfaces[block].message_inputs[port]),
            _ => ((blocks.len() + block, 0), SET),
        };
        if end == End::Set && mailboxes.insert(to.0) {
            let stage = setter(tuner.clone(), blocks[block].name.clone()).label(SET);
            let node = Node::new(&blocks[block].name, 0, Vec::new(), stage);
            nodes.push(Node { mailbox: Some(to.0), ..node });
        }
        let output = &wiring.interfaces[from.0].message_outputs[from.1];
        let names =
            (format!("{}:{output}", blocks[from.0].name), format!("{}:{port}", blocks[block].name));
        // An unchecked block has no stage.
        if mailboxes.contains(&from.0) && mailboxes.contains(&to.0) {
            routes.push(Route { from, to, names, sets: end == End::Set });
        }
    }
    routes
}

fn setter(tuner: Arc<Tuner>, block: String) -> Stage {
    let handle = move |_, message: Value, _: &_| {
        let Value::Map(entries) = message else {
            bail!("it takes a table of parameters and their values, not {message}");
        };
        let change = entries.into_iter().map(|(param, value)| (format!("{block}.{param}"), value));
        Ok(tuner.set(change.collect())?)
    };
    Stage::host(Vec::new(), |_| Ok(each_message(handle))).driven_by_messages()
}
