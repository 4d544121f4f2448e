//! Joins the connections of every file, through the ports of subgraphs, from block to block.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use cuflow_core::suggest;

use crate::connect::Arrow;
use crate::expr::Error;
use crate::ports::{Carries, Port, Side};
use crate::quota::{check_connections, check_name_length};
use crate::source::{Fault, Place, Source};

const DECLARE: &str = "a subgraph declares its ports at the top of its file, above the first \
                       [header], as in inputs = [\"in\"] and outputs = [\"out\"]";

/// A connection between two blocks.
pub(crate) struct Route {
    pub from: String,
    pub to: String,
    /// Where its first and last steps are written, the innermost first.
    pub places: Vec<Place>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum End {
    /// A block's full name, with its port if one is given.
    Block(String),
    Junction(usize),
}

struct Wire {
    from: End,
    to: End,
    place: Place,
}

/// A subgraph's port, where wires from inside and from outside meet.
struct Junction {
    port: Port,
    subgraph: String,
    /// The header of the block that uses the subgraph.
    header: Place,
    incoming: Vec<usize>,
    outgoing: Vec<usize>,
}

#[derive(Default)]
pub(crate) struct Wiring {
    blocks: HashSet<String>,
    /// The junctions of each.
    subgraphs: HashMap<String, Vec<usize>>,
    junctions: Vec<Junction>,
    wires: Vec<Wire>,
}

impl Wiring {
    pub fn add_block(&mut self, name: &str) {
        self.blocks.insert(name.into());
    }

    pub fn add_subgraph(&mut self, name: &str, header: &Place, ports: Vec<Port>) {
        let first = self.junctions.len();
        self.junctions.extend(ports.into_iter().map(|port| Junction {
            port,
            subgraph: name.into(),
            header: header.clone(),
            incoming: Vec::new(),
            outgoing: Vec::new(),
        }));
        self.subgraphs.insert(name.into(), (first..self.junctions.len()).collect());
    }

    /// Adds a connection of a file whose blocks have all been added.
    pub fn connect(&mut self, source: &Arc<Source>, arrow: Arrow) -> Result<(), Fault> {
        let place = source.place(arrow.span);
        check_connections(self.wires.len() + 1).map_err(|e| place.fault(e))?;
        let from = self.find(source, &arrow.from, Side::Output).map_err(|e| place.fault(e))?;
        let to = self.find(source, &arrow.to, Side::Input).map_err(|e| place.fault(e))?;
        if let (End::Junction(from), End::Junction(to)) = (&from, &to)
            && self.junctions[*from].port.carries != self.junctions[*to].port.carries
        {
            let message = "this joins a stream port and a message port";
            return Err(place.fault(Error::new(message, "connect each to a port of its own kind")));
        }
        if let End::Junction(index) = from {
            self.junctions[index].outgoing.push(self.wires.len());
        }
        if let End::Junction(index) = to {
            self.junctions[index].incoming.push(self.wires.len());
        }
        self.wires.push(Wire { from, to, place });
        Ok(())
    }

    /// The port on this `side` of a block that `text` names in `source`.
    fn find(&self, source: &Source, text: &str, side: Side) -> Result<End, Error> {
        let own = source.used.as_ref().map_or(&[][..], |used| &self.subgraphs[&used.block]);
        let port = |index: &usize| &self.junctions[*index].port;
        // From within, the subgraph's input is something to read from, as a block's output is.
        let namesakes = || own.iter().filter(|index| port(index).name == text);
        if let Some(index) = namesakes().find(|index| port(index).side != side) {
            return Ok(End::Junction(*index));
        }
        if namesakes().next().is_some() {
            let role = if side == Side::Input { "start" } else { "end" };
            let message = format!("`{text}` is an {} of this subgraph", side.name());
            return Err(Error::new(message, format!("it can only {role} a chain")));
        }
        let (name, label) = text.split_once(':').map_or((text, None), |(a, b)| (a, Some(b)));
        label.map_or(Ok(()), check_name_length)?;
        let full_name = source.full_name(name);
        if let Some(junctions) = self.subgraphs.get(&full_name) {
            return self.find_port(name, junctions, label, side).map(End::Junction);
        }
        // With no subgraphs, the planner knows the same names as the file does.
        if self.subgraphs.is_empty() || self.blocks.contains(&full_name) {
            return Ok(End::Block(source.full_name(text)));
        }
        let prefix = source.full_name("");
        let known = self.blocks.iter().chain(self.subgraphs.keys());
        let known = known.filter_map(|known| known.strip_prefix(&prefix));
        let known = known.filter(|known| name.contains('/') || !known.contains('/'));
        let mut known: Vec<&str> =
            known.chain(own.iter().map(|index| &*port(index).name)).collect();
        known.sort_unstable();
        let help = match source.used.is_some() && own.is_empty() {
            true => format!("{}; {DECLARE}", suggest(name, known)),
            false => suggest(name, known),
        };
        Err(Error::new(format!("there is no block named `{name}`"), help))
    }

    fn find_port(
        &self,
        name: &str,
        all: &[usize],
        label: Option<&str>,
        side: Side,
    ) -> Result<usize, Error> {
        let port = |index: &usize| &self.junctions[*index].port;
        let ports = || all.iter().filter(|index| port(index).side == side);
        let mut streams = ports().filter(|index| port(index).carries == Carries::Stream);
        let found = match label {
            None => ports().next(),
            Some(label) => ports()
                .find(|index| port(index).name == label)
                .or_else(|| streams.nth(label.parse().ok()?)),
        };
        if let Some(index) = found {
            return Ok(*index);
        }
        let names: Vec<String> =
            ports().map(|index| format!("`{name}:{}`", port(index).name)).collect();
        Err(match names.is_empty() {
            true => Error::new(format!("`{name}` has no {}", side.name()), DECLARE),
            false => Error::new(
                format!("`{name}` has no {} `{}`", side.name(), label.unwrap_or_default()),
                format!("choose from {}", names.join(", ")),
            ),
        })
    }

    /// Every connection from a block to a block.
    pub fn routes(&self) -> Result<Vec<Route>, Fault> {
        self.junctions.iter().try_for_each(|junction| self.check(junction))?;
        let (mut routes, mut steps) = (Vec::new(), 0);
        for first in &self.wires {
            let End::Block(from) = &first.from else {
                continue;
            };
            let (mut pending, mut reached) = (vec![first], HashSet::new());
            while let Some(wire) = pending.pop() {
                // Message ports multiply what is written.
                steps += 1;
                check_connections(steps).map_err(|error| first.place.fault(error))?;
                match &wire.to {
                    End::Block(to) => {
                        let mut places = vec![wire.place.clone()];
                        places.extend((!std::ptr::eq(wire, first)).then(|| first.place.clone()));
                        places.sort_by_key(|place| Reverse(place.source.uses().count()));
                        routes.push(Route { from: from.clone(), to: to.clone(), places });
                    }
                    // Message ports may lead round in a loop, or meet again.
                    End::Junction(index) if !reached.insert(index) => {}
                    End::Junction(index) => {
                        let onward = &self.junctions[*index].outgoing;
                        pending.extend(onward.iter().rev().map(|wire| &self.wires[*wire]));
                    }
                }
            }
        }
        Ok(routes)
    }

    /// Refuses a port that is loose, or a stream port that is fed twice.
    fn check(&self, junction: &Junction) -> Result<(), Fault> {
        let Junction { port, subgraph, header, incoming, outgoing } = junction;
        let (name, side) = (&port.name, port.side.name());
        let local = subgraph.rsplit('/').next().unwrap_or(subgraph);
        let (inside, outside, inner_chain, outer_chain) = match port.side {
            Side::Input => {
                (outgoing, incoming, format!("{name} -> ..."), format!("... -> {local}:{name}"))
            }
            Side::Output => {
                (incoming, outgoing, format!("... -> {name}"), format!("{local}:{name} -> ..."))
            }
        };
        if inside.is_empty() {
            let message = format!("{side} `{name}` is not connected within its subgraph");
            let help = format!("remove it, or connect it: \"{inner_chain}\"");
            return Err(port.place.fault(Error::new(message, help)));
        }
        if port.carries == Carries::Messages {
            return Ok(());
        }
        if outside.is_empty() {
            let message = format!("{side} `{name}` of `{subgraph}` is not connected");
            let spare =
                if port.side == Side::Output { ", to a null_sink if it is not wanted" } else { "" };
            let help = format!("connect it{spare}: \"{outer_chain}\"");
            return Err(header.fault(Error::new(message, help)));
        }
        if let [first, second, ..] = incoming[..] {
            return Err(Fault {
                message: format!("{side} `{name}` of `{subgraph}` is fed twice"),
                help: "a stream port takes one connection; to mix streams, use an add block".into(),
                places: [second, first].map(|wire| self.wires[wire].place.clone()).into(),
            });
        }
        Ok(())
    }

    /// The block output that feeds a subgraph's first input, once [`routes`](Self::routes) has
    /// checked the ports.
    pub fn feeder(&self, subgraph: &str) -> Result<Option<&str>, Fault> {
        let mut ports = self.subgraphs[subgraph].iter().map(|index| &self.junctions[*index]);
        let is_first =
            |at: &&Junction| (at.port.side, at.port.carries) == (Side::Input, Carries::Stream);
        let Some(first) = ports.find(is_first) else {
            return Ok(None);
        };
        let mut junction = first;
        for _ in 0..self.junctions.len() {
            match &self.wires[junction.incoming[0]].from {
                End::Block(output) => return Ok(Some(output)),
                End::Junction(index) => junction = &self.junctions[*index],
            }
        }
        let error = Error::new(
            format!("the connections to `{subgraph}` form a cycle"),
            "remove one of them; only messages may form a loop",
        );
        Err(self.wires[first.incoming[0]].place.fault(error))
    }
}
