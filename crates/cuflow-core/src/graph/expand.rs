//! Builds every block of a graph, each after those that feed it.

use std::ops::Range;
use std::sync::Arc;

use anyhow::{Result, ensure};

use super::Graph;
use super::build::{Build, Surroundings, locate};
use super::files::check_files;
use super::footprint::Footprint;
use super::routes::{Route, add_routes};
use super::tuner::{Built, Outline, Tuner, assign};
use super::wiring::{Wire, Wiring};
use crate::block::{Body, Conditions, Effects, FileUse, Registry, Stage, TagRule};
use crate::live::Recall;
use crate::plan::{Link, Node};
use crate::problem::GraphError;
use crate::run::guarded;
use crate::value::Value;

pub struct Expansion {
    /// The graph's stages, each after all that feed it.
    pub nodes: Vec<Node>,
    pub routes: Vec<Route>,
    pub tuner: Arc<Tuner>,
    /// What an inspection could not check, or could not run.
    pub caveats: Vec<String>,
    pub sinks: Vec<Sink>,
    pub files: Vec<FileUse>,
}

/// A block that takes streams and gives none.
pub struct Sink {
    pub block: String,
    /// As the block was given them.
    pub inputs: Vec<Link>,
    pub nodes: Range<usize>,
}

impl Expansion {
    pub fn is_in_sink(&self, node: usize) -> bool {
        self.sinks.iter().any(|sink| sink.nodes.contains(&node))
    }
}

/// What every build of a graph's blocks starts from.
pub struct Blueprint {
    pub graph: Graph,
    pub wiring: Wiring,
    pub conditions: Conditions,
}

impl Blueprint {
    /// A block's inputs and surroundings, if every output that it depends on is known.
    pub fn surround<'a>(
        &'a self,
        index: usize,
        output: impl Fn(&Wire) -> Option<Link>,
        variables: &'a [(String, Value)],
    ) -> Option<(Vec<Link>, Surroundings<'a>)> {
        let block = &self.graph.blocks[index];
        let link = |wire: &Wire| Some(Link { connection: wire.connection, ..output(wire)? });
        let links: Vec<Link> = self.wiring.inputs[index].iter().map(link).collect::<Option<_>>()?;
        let observed = block.observes.iter().zip(&self.wiring.observed[index]);
        let observed = observed.map(|(name, wire)| Some((&**name, output(wire)?.signal)));
        let surroundings = Surroundings {
            inputs: links.iter().map(|link| link.signal.clone()).collect(),
            observed: observed.collect::<Option<_>>()?,
            variables,
            ..Surroundings::unconnected(block, &self.wiring.types[index])
        };
        Some((links, surroundings))
    }

    pub fn build<'a>(&'a self, index: usize, built: &'a Built) -> Build<'a> {
        Build {
            block: &self.graph.blocks[index],
            block_type: &self.wiring.types[index],
            interface: &self.wiring.interfaces[index],
            params: &built.params,
            conditions: self.conditions,
            first_node: built.first_node,
            is_lenient: self.graph.is_lenient,
        }
    }

    pub fn locate(&self, index: usize, error: anyhow::Error) -> GraphError {
        let Wiring { types, inputs, .. } = &self.wiring;
        locate(error, &self.graph.blocks[index], &types[index], &inputs[index])
    }
}

struct Expander<'a> {
    blueprint: &'a Blueprint,
    /// `None` for a block that is left unchecked.
    built: Vec<Option<Built>>,
    all: Effects,
    unreached: Vec<&'a str>,
    sinks: Vec<Sink>,
}

pub fn expand(
    graph: &Graph,
    registry: &Registry,
    conditions: Conditions,
) -> Result<Expansion, GraphError> {
    let wiring = Wiring::new(graph, registry)?;
    let blueprint = Blueprint { graph: graph.clone(), wiring, conditions };
    let mut expander = Expander {
        blueprint: &blueprint,
        built: graph.blocks.iter().map(|_| None).collect(),
        all: Effects::default(),
        unreached: Vec::new(),
        sinks: Vec::new(),
    };
    let mut footprint = Footprint::new();
    for &index in &blueprint.wiring.order {
        let added =
            footprint.check().map_err(Into::into).and_then(|()| guarded(|| expander.add(index)));
        added.map_err(|error| blueprint.locate(index, error))?;
    }
    let Expander { built, all, unreached, sinks, .. } = expander;
    let Effects { mut nodes, files, mut caveats, .. } = all;
    check_files(&files, &graph.flowgraph_files)?;
    if !unreached.is_empty() {
        caveats.push(format!("what follows is unchecked too: `{}`", unreached.join("`, `")));
    }
    let tuner = Arc::new(Tuner::new(blueprint, built));
    let routes = add_routes(&mut nodes, &tuner);
    Ok(Expansion { nodes, routes, tuner, caveats, sinks, files })
}

impl Expander<'_> {
    fn output(&self, wire: &Wire) -> Option<Link> {
        Some(self.built[wire.block].as_ref()?.outputs[wire.port].clone())
    }

    fn add(&mut self, index: usize) -> Result<()> {
        let blueprint = self.blueprint;
        let (block, ports) = (&blueprint.graph.blocks[index], &blueprint.wiring.interfaces[index]);
        let Some((links, surroundings)) = blueprint.surround(index, |wire| self.output(wire), &[])
        else {
            Surroundings::unconnected(block, &blueprint.wiring.types[index]).check_names()?;
            self.unreached.push(&block.name);
            self.stand_in(index);
            return Ok(());
        };
        let mut built = Built::new(surroundings.evaluate()?, surroundings.inputs.clone());
        for (name, value) in &block.assigned {
            assign(&surroundings, Arc::make_mut(&mut built.params), name, value)?;
        }
        built.first_node = self.all.nodes.len();
        let (outputs, mut effects) =
            blueprint.build(index, &built).run(links.clone(), Recall::default())?;
        self.all.caveats.append(&mut effects.caveats);
        if effects.unchecked {
            ensure!(blueprint.conditions.inspecting, "its type left it unchecked in a real run");
            self.stand_in(index);
            return Ok(());
        }
        if ports.message_inputs.len() + ports.message_outputs.len() > 0 {
            let is_own = |node: &&mut Node| {
                matches!(node.stage.body, Body::Opaque(_)) && node.stage.tags != TagRule::ByElement
            };
            let node = effects.nodes.iter_mut().rfind(is_own);
            ensure!(node.is_some(), "it has message ports, but no host or device stage for them");
            node.into_iter().for_each(|node| node.mailbox = Some(index));
        }
        if outputs.is_empty() && !links.is_empty() {
            let nodes = built.first_node..built.first_node + effects.nodes.len();
            self.sinks.push(Sink { block: block.name.clone(), inputs: links, nodes });
        }
        built.stages = effects.nodes.iter().map(Outline::of).collect();
        (built.outputs, built.recall) = (outputs, Arc::new(effects.recall));
        self.built[index] = Some(built);
        self.all.nodes.append(&mut effects.nodes);
        self.all.files.append(&mut effects.files);
        for &port in &blueprint.wiring.loose[index] {
            self.discard(index, &Wire { block: index, port, connection: None }, "unused");
        }
        Ok(())
    }

    /// Gives the inputs of an unchecked block a reader each, so that what feeds it can be planned.
    fn stand_in(&mut self, index: usize) {
        for wire in &self.blueprint.wiring.inputs[index] {
            self.discard(index, wire, "unchecked");
        }
    }

    fn discard(&mut self, index: usize, wire: &Wire, label: &'static str) {
        let name = &self.blueprint.graph.blocks[index].name;
        let node = |link| Node::new(name, 0, vec![link], Stage::discard().label(label));
        let node = self.output(wire).map(node);
        self.all.nodes.extend(node);
    }
}
