//! Works out each block's ports, and which of them a connection names.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::Graph;
use super::build::{Surroundings, locate};
use crate::block::{BlockType, Inquiry, Interface, Registry};
use crate::problem::{GraphError, Site, suggest};

/// The message input that every block with a live parameter has.
pub const SET: &str = "set";

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum End {
    Stream(usize),
    Message(usize),
    Set,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Input,
    Output,
}

/// A message and help.
pub type Refusal = (String, String);

pub struct Directory<'a> {
    graph: &'a Graph,
    names: HashMap<&'a str, usize>,
    pub types: Vec<Arc<BlockType>>,
    pub interfaces: Vec<Interface>,
}

fn split(text: &str) -> (&str, Option<&str>) {
    text.split_once(':')
        .map_or((text.trim(), None), |(name, port)| (name.trim(), Some(port.trim())))
}

impl<'a> Directory<'a> {
    pub fn new(graph: &'a Graph, registry: &Registry) -> Result<Self, GraphError> {
        let names = index_names(graph)?;
        let types = graph.blocks.iter().map(|block| {
            let known = block.own_type.as_ref().or(registry.shared(&block.type_name));
            known.cloned().ok_or_else(|| {
                let nearest = suggest(&block.type_name, registry.iter().map(|known| &*known.name));
                GraphError::new(
                    Site::BlockType(block.name.clone()),
                    format!("there is no block type `{}`", block.type_name),
                    format!("{nearest} (`cuflow blocks` lists them all)"),
                )
            })
        });
        let types: Vec<_> = types.collect::<Result<_, _>>()?;

        let mut connected = vec![[Vec::new(), Vec::new()]; types.len()];
        let mut seen = HashSet::new();
        for (from, to) in &graph.connections {
            for (side, (name, label)) in [split(to), split(from)].into_iter().enumerate() {
                let label = label.unwrap_or("0");
                if let Some(&block) = names.get(name)
                    && seen.insert((block, side, label))
                {
                    connected[block][side].push(label);
                }
            }
        }
        let interface = |(index, known): (usize, &Arc<BlockType>)| {
            let Some(inquire) = &known.inquire else {
                return Ok(known.interface.clone());
            };
            let block = &graph.blocks[index];
            let surroundings = Surroundings::unconnected(block, known);
            let evaluate = |name: &str| surroundings.evaluate_named(name);
            inquire(&Inquiry { evaluate: &evaluate, connected: &connected[index] })
                .map_err(|error| locate(error, block, known, &[]))
        };
        let interfaces = types.iter().enumerate().map(interface).collect::<Result<_, _>>()?;
        Ok(Self { graph, names, types, interfaces })
    }

    /// The block and port that `text` names.
    pub fn find(&self, text: &str, side: Side) -> Result<(usize, End), Refusal> {
        let (name, label) = split(text);
        let Some(&block) = self.names.get(name) else {
            return Err(self.graph.no_such_block(name));
        };
        let (known, ports) = (&self.types[block], &self.interfaces[block]);
        let (word, streams, count, messages, role) = match side {
            Side::Input => {
                let role = "a source, so it can only start";
                ("input", &ports.inputs, ports.most_inputs, &ports.message_inputs, role)
            }
            Side::Output => {
                let role = "a sink, so it can only end";
                ("output", &ports.outputs, ports.outputs.len(), &ports.message_outputs, role)
            }
        };
        let port = label.unwrap_or("0");
        let position = |names: &[String]| names.iter().position(|named| named == port);
        let stream = position(streams).or_else(|| port.parse().ok()).filter(|port| *port < count);
        let only_messages = (label.is_none() && !messages.is_empty()).then_some(0);
        let end = stream
            .map(End::Stream)
            .or(position(messages).or(only_messages).map(End::Message))
            .or((side == Side::Input && port == SET && known.is_live()).then_some(End::Set));
        if let Some(end) = end {
            return Ok((block, end));
        }
        let names = [&streams[..], messages].concat().join(", ");
        let missing = format!("`{name}` has no {word} `{port}`");
        Err(match (count, messages.len()) {
            _ if side == Side::Input && port == SET => {
                (missing, format!("{} has no parameter that can change live", known.name))
            }
            (0, 0) => {
                (format!("`{name}` has no {word}"), format!("{} is {role} a chain", known.name))
            }
            (0, _) => (missing, format!("use a name: {names}")),
            _ => (missing, format!("use a number below {count}, or a name: {names}")),
        })
    }

    /// Why a stream port and a message port were joined, and which ports might have been meant.
    pub fn mismatch(&self, from: (usize, End), to: (usize, End)) -> Refusal {
        let (gives, takes, block, ports) = match from.1 {
            End::Stream(_) => {
                ("samples", "messages", from.0, &self.interfaces[from.0].message_outputs)
            }
            _ => ("messages", "samples", to.0, &self.interfaces[to.0].message_inputs),
        };
        let name = |block: usize| &self.graph.blocks[block].name;
        let help = match ports.first() {
            Some(port) => format!("name a message port, as in `{}:{port}`", name(block)),
            None => format!("`{}` has no message port on that side", name(block)),
        };
        (format!("`{}` gives {gives} here, and `{}` takes {takes}", name(from.0), name(to.0)), help)
    }
}

fn index_names(graph: &Graph) -> Result<HashMap<&str, usize>, GraphError> {
    let mut names = HashMap::new();
    for (index, block) in graph.blocks.iter().enumerate() {
        let name = block.name.as_str();
        let refuse = |message| Err(GraphError::new(Site::Block(name.into()), message, "rename it"));
        if name.is_empty() || name.contains(':') {
            return refuse(format!("the block name `{name}` is empty or has a colon"));
        }
        if names.insert(name, index).is_some() {
            return refuse(format!("two blocks are named `{name}`"));
        }
    }
    Ok(names)
}
