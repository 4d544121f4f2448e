//! Evaluates one block's parameters and builds it into stages.

use anyhow::{Result, anyhow, ensure};

use super::wiring::Wire;
use super::{BlockSpec, ParamContext};
use crate::block::{BlockType, Builder, Conditions, Effects, Interface, Place, TagRule};
use crate::live::Recall;
use crate::param::{Kind, Param};
use crate::plan::{Link, Retune};
use crate::problem::{GraphError, Problem, Site, suggest};
use crate::signal::Signal;
use crate::value::Value;

/// The most blocks in a row that become part of a view. Each has a list of those before it, and the
/// reader goes through them all in every batch, so a longer row is broken by a copy.
const MOST_VIEWS: usize = 64;

/// A value for each of a type's own parameters, and then for the common ones.
pub type Params = Vec<(&'static str, Value)>;

/// The parameters that every block takes besides its own.
pub fn common_params() -> [Param; 3] {
    let device = "Where the block runs. `cpu` keeps it on the host in a GPU run, and `cuda` \
                  refuses to run without a GPU.";
    let priority = "Its stream's priority: the GPU starts waiting work of a higher one first.";
    let on_full = "For a sink that cannot keep up: whether the graph waits for it, or it loses \
                   items, which are counted.";
    [
        Param::new("device", Kind::Choice(&["auto", "cpu", "cuda"]), device).default("auto"),
        Param::new("priority", Kind::Int(0, 100), priority).default(0),
        Param::new("on_full", Kind::Choice(&["wait", "drop"]), on_full).default("wait"),
    ]
}

/// A block, and all that its parameters may depend on.
pub struct Surroundings<'a> {
    pub block: &'a BlockSpec,
    pub block_type: &'a BlockType,
    pub inputs: Vec<Signal>,
    pub observed: Vec<(&'a str, Signal)>,
    pub variables: &'a [(String, Value)],
}

impl<'a> Surroundings<'a> {
    pub fn unconnected(block: &'a BlockSpec, block_type: &'a BlockType) -> Self {
        Self { block, block_type, inputs: Vec::new(), observed: Vec::new(), variables: &[] }
    }

    pub fn declared(&self) -> impl Iterator<Item = Param> + use<'a> {
        self.block_type.params.iter().cloned().chain(common_params())
    }

    pub fn find(&self, name: &str) -> Result<Param, Problem> {
        self.declared().find(|param| param.name == name).ok_or_else(|| {
            let message = format!("{} has no parameter `{name}`", self.block_type.name);
            let help = suggest(name, self.declared().map(|param| param.name));
            Problem::new(message).help(help).param(name)
        })
    }

    pub fn check_names(&self) -> Result<(), Problem> {
        self.block.params.iter().try_for_each(|(name, _)| self.find(name).map(drop))
    }

    pub fn evaluate(&self) -> Result<Params, Problem> {
        self.check_names()?;
        self.declared().map(|param| Ok((param.name, self.value(&param)?))).collect()
    }

    pub fn evaluate_named(&self, name: &str) -> Result<Value> {
        self.check_names()?;
        Ok(self.value(&self.find(name)?)?)
    }

    fn value(&self, param: &Param) -> Result<Value, Problem> {
        let name = param.name;
        let Some((_, given)) = self.block.params.iter().rfind(|(given, _)| given == name) else {
            return param.default.clone().ok_or_else(|| {
                let help = format!("set it to {}. {}", param.kind, param.doc);
                Problem::new(format!("`{name}` is required")).help(help).param(name)
            });
        };
        let Self { inputs, observed, variables, .. } = self;
        let value = given(&ParamContext { kind: &param.kind, inputs, variables, observed });
        param.validate(value.map_err(|error| problem(error).param(name))?)
    }
}

/// One call of a type's build function.
pub struct Build<'a> {
    pub block: &'a BlockSpec,
    pub block_type: &'a BlockType,
    pub interface: &'a Interface,
    pub params: &'a Params,
    pub conditions: Conditions,
    pub first_node: usize,
    pub is_lenient: bool,
}

impl Build<'_> {
    /// Gives the block's outputs, and all else that came of it.
    pub fn run(self, inputs: Vec<Link>, recall: Recall) -> Result<(Vec<Link>, Effects)> {
        let Self { block, block_type, interface, params, conditions, first_node, is_lenient } =
            self;
        let input_frequency = inputs.first().map_or(Some(0.0), |link| link.signal.frequency);
        let mut builder = Builder {
            block: &block.name,
            params,
            priority: 0,
            on_cpu: false,
            current: inputs,
            interface,
            code_folder: &block.code_folder,
            conditions,
            first_node,
            is_lenient,
            effects: Effects { recall, ..Effects::default() },
        };
        let device: String = builder.get("device")?;
        builder.priority = builder.get::<i64>("priority")? as i32;
        builder.on_cpu = device == "cpu";
        let drops = builder.get::<String>("on_full")? == "drop";
        if drops {
            builder.push_valve()?;
        }
        (block_type.build)(&mut builder)?;
        if builder.effects.unchecked {
            return Ok((builder.current, builder.effects));
        }
        let (built, declared) = (builder.current.len(), interface.outputs.len());
        ensure!(built == declared, "its type builds {built} outputs and declares {declared}");
        if builder.current.iter().any(|link| link.via.len() > MOST_VIEWS) {
            builder.copy_inputs()?;
        }

        builder.effects.gives_live_values = builder.effects.recall.has_staged();
        let output_frequency = builder.current.first().and_then(|link| link.signal.frequency);
        let shift = output_frequency.zip(input_frequency).map(|(output, input)| output - input);
        let shift = shift.filter(|_| block_type.is_live()).map(|shift| builder.live(shift));
        let Builder { current: outputs, mut effects, .. } = builder;
        if let Some(first) = effects.nodes.first_mut() {
            first.cells.append(&mut effects.loose_cells);
            let outputs = (0..first.stage.outputs.len()).collect();
            let tags_itself = first.inputs.is_empty() && first.stage.tags == TagRule::Own;
            let shift = shift.filter(|_| !tags_itself);
            first.retunes.extend(shift.map(|shift| Retune { shift, outputs }));
        }

        let stages = &effects.nodes[usize::from(drops)..];
        let host_only = !stages.is_empty() && stages.iter().all(|n| n.stage.place == Place::Host);
        if device == "cuda" && (host_only || conditions.arch.is_none()) {
            let message =
                if host_only { "it runs only on the host" } else { "this run has no GPU" };
            return Err(anyhow!(Problem::new(message).help("remove its `device`").param("device")));
        }
        Ok((outputs, effects))
    }
}

pub fn problem(error: anyhow::Error) -> Problem {
    error.downcast().unwrap_or_else(|error| Problem::new(format!("{error:#}")))
}

pub fn locate(
    error: anyhow::Error,
    block: &BlockSpec,
    known: &BlockType,
    wires: &[Wire],
) -> GraphError {
    let Problem { message, help, param, input } = problem(error);
    let site = match (param, input.and_then(|port| wires.get(port))) {
        (Some(param), _) => Site::Param(block.name.clone(), param),
        (None, Some(wire)) => wire.site(&block.name),
        (None, None) => Site::Block(block.name.clone()),
    };
    let help = help.unwrap_or_else(|| format!("see `cuflow blocks {}`", known.name));
    GraphError::new(site, format!("block `{}`: {message}", block.name), help)
}
