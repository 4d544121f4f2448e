//! Changes variables and parameters while a graph runs.
//!
//! Each block whose values change is built again. If its stages come out in the same form, their
//! live values go to the run. A change is made whole or not at all.

use std::sync::{Arc, Mutex};

use anyhow::Result;

use super::build::{Params, Surroundings, problem};
use super::expand::Blueprint;
use super::wiring::Wire;
use crate::block::{Body, Pointwise, Rate};
use crate::live::{Cell, Changes, Recall, Shared};
use crate::plan::{Link, Node};
use crate::problem::{GraphError, Problem, Site};
use crate::run::guarded;
use crate::signal::Signal;
use crate::sync::lock_plain;
use crate::value::Value;

const RESTART: &str = "stop the flowgraph, and start it with the new value";

/// One block, as it was last built.
#[derive(Clone, Default)]
pub struct Built {
    /// What its closures gave.
    stated: Arc<Params>,
    /// That, but for what has been set directly since. Until then the two are one, as taps may be many.
    pub params: Arc<Params>,
    inputs: Vec<Signal>,
    pub outputs: Vec<Link>,
    pub first_node: usize,
    pub stages: Vec<Outline>,
    pub recall: Arc<Recall>,
}

impl Built {
    pub fn new(params: Params, inputs: Vec<Signal>) -> Self {
        let params = Arc::new(params);
        Self { stated: params.clone(), params, inputs, ..Self::default() }
    }
}

/// What a running stage is made for.
#[derive(Clone)]
pub struct Outline {
    rate: Rate,
    history: usize,
    outputs: Vec<Signal>,
    function: Option<Arc<Pointwise>>,
}

impl Outline {
    pub fn of(Node { stage, .. }: &Node) -> Self {
        let function = if let Body::Pointwise(op) = &stage.body { Some(op.get()) } else { None };
        Self { rate: stage.rate, history: stage.history, outputs: stage.outputs.clone(), function }
    }

    fn difference(&self, new: &Self) -> Option<&'static str> {
        let same_code = match (&self.function, &new.function) {
            (Some(old), Some(new)) => old.has_form_of(new),
            (old, new) => old.is_none() && new.is_none(),
        };
        let outputs = self.outputs.iter().zip(&new.outputs);
        (self.rate != new.rate)
            .then_some("its rate")
            .or((self.history != new.history).then_some("its history"))
            .or(outputs.filter_map(|(old, new)| signal_difference(old, new)).next())
            .or((!same_code).then_some("its code, or the size of a table"))
    }
}

/// Only the centre frequency may move.
fn signal_difference(old: &Signal, new: &Signal) -> Option<&'static str> {
    ((old.dtype, &old.shape) != (new.dtype, &new.shape))
        .then_some("the type of its output")
        .or((old.rate != new.rate).then_some("its rate"))
}

pub struct Tuner {
    pub blueprint: Blueprint,
    pub changes: Changes,
    state: Mutex<State>,
}

struct State {
    variables: Vec<(String, Value)>,
    built: Vec<Option<Built>>,
}

impl State {
    fn output(&self, wire: &Wire) -> Option<Link> {
        Some(self.built[wire.block].as_ref()?.outputs[wire.port].clone())
    }
}

/// What a run's parameters now depend on, besides their own blocks' inputs.
pub struct Tuning {
    /// The variables that have been set, each with its latest value.
    pub variables: Vec<(String, Value)>,
    /// The signal at each output that a block observes.
    pub observed: Vec<(String, Signal)>,
}

/// What a new value of a variable would do. Where it would do several things, the last counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    /// No parameter would change.
    Nothing,
    /// Live parameters would.
    Live,
    /// The variable, or a parameter, would not take it.
    Unfit,
    /// A parameter that is not live would change.
    Fixed,
}

/// A change that is being worked out.
#[derive(Default)]
struct Draft {
    variables: Vec<(String, Value)>,
    sets_variables: bool,
    /// A block, and one of its parameters.
    direct: Vec<(usize, String, Value)>,
    built: Vec<Option<Built>>,
    staged: Vec<(Arc<Cell>, Shared)>,
}

impl Tuner {
    pub fn new(blueprint: Blueprint, built: Vec<Option<Built>>) -> Self {
        let state = Mutex::new(State { variables: Vec::new(), built });
        Self { blueprint, changes: Changes::default(), state }
    }

    /// Each name is a variable or `block.parameter`.
    pub fn set(&self, values: Vec<(String, Value)>) -> Result<(), GraphError> {
        let state = &mut *lock_plain(&self.state);
        let mut draft = self.draft(values, state)?;
        for &index in &self.blueprint.wiring.order {
            let update = guarded(|| self.update(index, state, &mut draft));
            update.map_err(|error| self.blueprint.locate(index, error))?;
        }
        state.variables = draft.variables;
        for (old, new) in state.built.iter_mut().zip(draft.built) {
            *old = new.or(old.take());
        }
        self.changes.stage(draft.staged);
        Ok(())
    }

    pub fn tuning(&self) -> Tuning {
        let state = lock_plain(&self.state);
        let Blueprint { graph, wiring, .. } = &self.blueprint;
        let names = graph.blocks.iter().flat_map(|block| &block.observes);
        let observed = names.zip(wiring.observed.iter().flatten());
        let observed =
            observed.filter_map(|(name, wire)| Some((name.clone(), state.output(wire)?.signal)));
        Tuning { variables: state.variables.clone(), observed: observed.collect() }
    }

    /// Every `block.parameter` that [`set`](Self::set) knows, live or not.
    pub fn parameter_names(&self) -> Vec<String> {
        let state = lock_plain(&self.state);
        let mut names = Vec::new();
        for (block, built) in self.blueprint.graph.blocks.iter().zip(&state.built) {
            for (param, value) in built.iter().flat_map(|built| &*built.params) {
                let entries = if let Value::Map(entries) = value { &entries[..] } else { &[] };
                let own = entries.iter().map(|(entry, _)| &**entry).chain([*param]);
                names.extend(own.map(|name| format!("{}.{name}", block.name)));
            }
        }
        names
    }

    /// It only evaluates parameters: no block is built, so nothing can come of asking.
    pub fn reach(&self, variable: &str, value: Value) -> Reach {
        let state = lock_plain(&self.state);
        let Ok(draft) = self.draft(vec![(variable.into(), value)], &state) else {
            return Reach::Unfit;
        };
        let of_block = |(index, old): (usize, &Option<Built>)| {
            let output = |wire: &Wire| state.output(wire);
            let (_, surroundings) = self.blueprint.surround(index, output, &draft.variables)?;
            let Ok(stated) = surroundings.evaluate() else {
                return Some(Reach::Unfit);
            };
            let changed = changed_param(&surroundings, &old.as_ref()?.stated, &stated);
            changed.map_or(Some(Reach::Fixed), |param| param.and(Some(Reach::Live)))
        };
        state.built.iter().enumerate().filter_map(of_block).max().unwrap_or(Reach::Nothing)
    }

    fn draft(&self, values: Vec<(String, Value)>, state: &State) -> Result<Draft, GraphError> {
        let graph = &self.blueprint.graph;
        let mut draft = Draft {
            variables: state.variables.clone(),
            built: vec![None; graph.blocks.len()],
            ..Draft::default()
        };
        for (name, value) in values {
            if let Some((block, param)) = name.rsplit_once('.') {
                let names = || graph.blocks.iter().map(|block| &*block.name);
                if let Some(index) = names().position(|known| known == block) {
                    draft.direct.push((index, param.into(), value));
                    continue;
                }
                // A subgraph is the blocks named `block/...`, and its parameters are variables.
                let is_within =
                    |name: &str| name.strip_prefix(block).is_some_and(|n| n.starts_with('/'));
                if graph.variables.is_none() || !names().any(is_within) {
                    let (message, help) = graph.no_such_block(block);
                    return Err(GraphError::new(Site::Graph, message, help));
                }
            }
            let Some(check) = &graph.variables else {
                let help = "to set a parameter, name it as `block.parameter`";
                let message = format!("there is no variable `{name}`");
                return Err(GraphError::new(Site::Graph, message, help));
            };
            draft.variables.retain(|(known, _)| *known != name);
            draft.variables.push((name, value));
            draft.sets_variables = true;
            check(&draft.variables).map_err(|error| {
                let Problem { message, help, .. } = problem(error);
                GraphError { site: Site::Graph, message, help }
            })?;
        }
        Ok(draft)
    }

    fn update(&self, index: usize, state: &State, draft: &mut Draft) -> Result<()> {
        let wiring = &self.blueprint.wiring;
        let mut upstream = wiring.inputs[index].iter().chain(&wiring.observed[index]);
        let is_restated =
            draft.sets_variables || upstream.any(|wire| draft.built[wire.block].is_some());
        let mut direct = draft.direct.iter().filter(|(block, ..)| *block == index).peekable();
        if !is_restated && direct.peek().is_none() {
            return Ok(());
        }
        let output = |wire: &Wire| {
            let built = draft.built[wire.block].as_ref().or(state.built[wire.block].as_ref());
            Some(built?.outputs[wire.port].clone())
        };
        let (Some(old), Some((links, surroundings))) =
            (&state.built[index], self.blueprint.surround(index, output, &draft.variables))
        else {
            return Ok(());
        };
        let mut new = Built { inputs: surroundings.inputs.clone(), ..old.clone() };
        if is_restated {
            new.stated = Arc::new(surroundings.evaluate()?);
            for (place, (now, before)) in new.stated.iter().zip(&*old.stated).enumerate() {
                if now != before {
                    Arc::make_mut(&mut new.params)[place].clone_from(now);
                }
            }
        }
        for (_, name, value) in direct {
            assign(&surroundings, Arc::make_mut(&mut new.params), name, value)?;
        }
        let changed = changed_param(&surroundings, &old.params, &new.params)?;
        // A sink's build may look at its file, which the run has changed since.
        if changed.is_some() || (new.inputs != old.inputs && !old.outputs.is_empty()) {
            let staged = self.rebuild(index, &mut new, links, changed)?;
            draft.staged.extend(staged);
        } else if new.stated == old.stated {
            return Ok(());
        }
        draft.built[index] = Some(new);
        Ok(())
    }

    fn rebuild(
        &self,
        index: usize,
        built: &mut Built,
        links: Vec<Link>,
        changed: Option<&str>,
    ) -> Result<Vec<(Arc<Cell>, Shared)>> {
        let (outputs, effects) =
            self.blueprint.build(index, built).run(links, built.recall.for_update())?;
        let refuse = |message: String| {
            let problem = Problem::new(message).help(RESTART);
            Err(changed.into_iter().fold(problem, Problem::param).into())
        };
        let stages: Vec<Outline> = effects.nodes.iter().map(Outline::of).collect();
        let output_difference = |(old, new): (&Link, &Link)| {
            signal_difference(&old.signal, &new.signal)
                .or((old.view != new.view).then_some("which items it passes"))
        };
        let staged = effects.recall.into_staged();
        let difference = (stages.len() != built.stages.len())
            .then_some("its stages")
            .or(built.stages.iter().zip(&stages).find_map(|(old, new)| old.difference(new)))
            .or(built.outputs.iter().zip(&outputs).find_map(output_difference));
        match (difference, staged, changed) {
            (Some(what), ..) => refuse(format!("this would change {what}, which a run cannot")),
            (None, None, _) => refuse("this would change its stages, which a run cannot".into()),
            (None, _, Some(name)) if !effects.gives_live_values => {
                refuse(format!("`{name}` is declared live, but never given to `Builder::live`"))
            }
            (None, Some(staged), _) => {
                built.outputs = outputs;
                Ok(staged)
            }
        }
    }
}

/// Sets a parameter, or failing that the entry of this name in a table of them.
pub fn assign(
    surroundings: &Surroundings<'_>,
    params: &mut Params,
    name: &str,
    value: &Value,
) -> Result<(), Problem> {
    let holder = params.iter().find(|(_, table)| table.get::<Value>(name).is_some());
    let (param, value) = match (surroundings.find(name), holder) {
        (Err(_), Some((table, Value::Map(entries)))) => {
            let mut entries = entries.clone();
            entries.iter_mut().filter(|entry| entry.0 == name).for_each(|e| e.1 = value.clone());
            (surroundings.find(table)?, Value::Map(entries))
        }
        (param, _) => (param?, value.clone()),
    };
    let value = param.validate(value)?;
    params.iter_mut().filter(|known| known.0 == param.name).for_each(|p| p.1 = value.clone());
    Ok(())
}

/// A parameter whose value differs, if any. All that do must be live.
fn changed_param(
    surroundings: &Surroundings<'_>,
    old: &Params,
    new: &Params,
) -> Result<Option<&'static str>, Problem> {
    let mut changed = None;
    for (param, _) in surroundings.declared().zip(old.iter().zip(new)).filter(|(_, (a, b))| a != b)
    {
        if !param.live {
            let message = format!("`{}` cannot change while the flowgraph runs", param.name);
            return Err(Problem::new(message).help(RESTART).param(param.name));
        }
        changed = changed.or(Some(param.name));
    }
    Ok(changed)
}
