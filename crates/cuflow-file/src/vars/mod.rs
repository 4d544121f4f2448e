//! The `[vars]` table of a flowgraph, or of one use of a subgraph.
//!
//! Most variables get their values as the file is read. Those that depend on a subgraph's input
//! get them during planning, and any may get a new one during the run.

mod declaration;
mod describe;
mod live;
mod order;
mod overrides;
mod scope;
mod variable;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};

use cuflow_core::{Signal, suggest};
use toml::de::DeTable;

use crate::expr::{Account, Budget, Error, Object, Span};
use crate::setting::Entry;
use crate::source::{Fault, Source};
use declaration::Declaration;
use live::Cache;
pub(crate) use live::check_set;
pub(crate) use overrides::{conform, constant, interpret};
use scope::INPUT_NAMES;
pub(crate) use scope::{AUTO, Input, Names, Shaping};
use variable::{Given, Variable};

/// Some of the subgraphs around a variable or a parameter: a bit for each depth.
pub(crate) type Depths = u32;

/// A value for each variable, but those that wait for a subgraph's input.
pub(crate) type Values = Vec<Option<Object>>;

/// The keys that a block has for itself, and which so cannot set a subgraph's variables.
const RESERVED: [&str; 3] = ["type", "device", "priority"];

/// What a file's variables are given from outside it.
pub(crate) enum Arguments<'a> {
    /// The name and the text of each `--set`.
    Options(&'a [(String, String)]),
    /// The keys of the block that uses it, which are written in the variables of `outer`.
    Keys { keys: Vec<Entry>, outer: Arc<Vars>, has_input: bool },
}

#[derive(Default)]
pub(crate) struct Vars {
    pub source: Arc<Source>,
    /// Those of the file that uses this one.
    outer: Option<Arc<Vars>>,
    /// How many subgraphs it lies in.
    depth: usize,
    has_input: bool,
    /// The output that feeds the subgraph's first input, once the connections are known.
    pub feeder: OnceLock<String>,
    /// Each after those that it uses.
    variables: Vec<Variable>,
    index: HashMap<String, usize>,
    initial: Arc<Values>,
    cache: Mutex<Cache>,
    /// What is evaluated after the file is read shares this with all the flowgraph's files.
    pub account: Account,
}

impl Vars {
    /// Reads and evaluates `table`, whose header is at `header`.
    pub fn new(
        source: &Arc<Source>,
        table: &DeTable<'_>,
        header: Span,
        arguments: Arguments<'_>,
        budget: &mut Budget,
    ) -> Result<Self, Fault> {
        let declarations =
            table.iter().map(|(key, item)| Declaration::new(key, item, &source.text));
        let declarations = declarations.collect::<Result<_, _>>().and_then(order::in_order);
        let declarations = declarations.map_err(|error| source.fault(error))?;
        let (mut given, outer, has_input) = match arguments {
            Arguments::Options(options) => {
                let given = by_option(options, table);
                (given.map_err(|error| source.fault(error.at(&header)))?, None, false)
            }
            Arguments::Keys { keys, outer, has_input } => {
                (by_key(keys, table, source, &outer.source)?, Some(outer), has_input)
            }
        };
        let names = declarations.iter().map(|declaration| declaration.name.clone());
        let mut vars = Self {
            source: source.clone(),
            depth: source.uses().count(),
            account: outer.as_ref().map_or_else(Account::default, |outer| outer.account.share()),
            outer,
            has_input,
            feeder: OnceLock::new(),
            index: names.zip(0..).collect(),
            variables: Vec::new(),
            initial: Arc::default(),
            cache: Mutex::default(),
        };
        let mut values = vec![None; declarations.len()];
        for (index, declaration) in declarations.into_iter().enumerate() {
            let given = given.remove(&declaration.name);
            let mut variable = Variable::new(declaration, given);
            values[index] = vars.prepare(&mut variable, &values, budget)?;
            vars.variables.push(variable);
        }
        vars.initial = Arc::new(values);
        Ok(vars)
    }

    /// Finds the type of a variable and what it needs, and gives its value if it needs nothing.
    fn prepare(
        &self,
        variable: &mut Variable,
        values: &Values,
        budget: &mut Budget,
    ) -> Result<Option<Object>, Fault> {
        let input = self.input(None);
        let own = Names { vars: self, values, input };
        let outer = self.outer.as_ref().map(|vars| Names { vars, values: &vars.initial, input });
        if variable.given.is_some() {
            variable.example = variable.find_example(&own, budget);
        }
        let names = variable.declaration.names_used().map_err(|error| self.source.fault(error))?;
        variable.needs = self.needs_within(self, &names);
        if let (Some(Given::Key(key)), Some(outer)) = (&variable.given, &self.outer) {
            let (reading, mut names) = (variable.reading(), Vec::new());
            key.setting
                .find_names(reading, &mut names)
                .map_err(|error| outer.source.fault(error))?;
            variable.needs |= self.needs_within(outer, &names);
        }
        if variable.needs != 0 {
            return Ok(None);
        }
        let value = variable.evaluate(None, &own, outer.as_ref(), budget)?;
        if variable.given.is_none() {
            variable.example = value.clone();
        }
        Ok(Some(value))
    }

    /// What `names` need, where they are the variables of `file`, or this subgraph's input.
    fn needs_within(&self, file: &Self, names: &[(String, Span)]) -> Depths {
        let names = || names.iter().map(|(name, _)| name.as_str());
        let reads_input = self.has_input && names().any(|name| INPUT_NAMES.contains(&name));
        file.needs(names()) | Depths::from(reads_input) << self.depth
    }

    /// The subgraphs on whose inputs the variables among `names` depend.
    pub fn needs<'a>(&self, names: impl Iterator<Item = &'a str>) -> Depths {
        let used = names.filter_map(|name| self.index.get(name));
        used.fold(0, |needs, &index| needs | self.variables[index].needs)
    }

    /// The depth of each of these subgraphs, and the output that feeds it.
    pub fn feeders(&self, depths: Depths) -> impl Iterator<Item = (usize, &str)> {
        std::iter::successors(Some(self), |vars| vars.outer.as_deref())
            .filter(move |vars| depths >> vars.depth & 1 == 1)
            .filter_map(|vars| Some((vars.depth, vars.feeder.get()?.as_str())))
    }

    /// What `input_rate` and its kin mean in these variables, and in the keys that set them.
    fn input<'a>(&self, signal: Option<&'a Signal>) -> Input<'a> {
        match (&self.outer, self.has_input) {
            (None, _) => Input::Meaningless,
            (_, false) => Input::Absent,
            (_, true) => signal.map_or(Input::Pending, Input::Known),
        }
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        self.index.keys().map(String::as_str)
    }
}

fn declared<'a>(table: &'a DeTable<'_>) -> impl Iterator<Item = &'a str> {
    table.keys().map(|key| key.get_ref().as_ref())
}

fn by_option(
    options: &[(String, String)],
    table: &DeTable<'_>,
) -> Result<HashMap<String, Given>, Error> {
    if let Some((name, _)) = options.iter().find(|(name, _)| !table.contains_key(name.as_str())) {
        let help = match table.is_empty() {
            true => format!("the file has no variables: declare `{name}` under [vars]"),
            false => suggest(name, declared(table)),
        };
        return Err(Error::new(format!("--set {name}: there is no such variable"), help));
    }
    Ok(options.iter().map(|(name, text)| (name.clone(), Given::Option(text.clone()))).collect())
}

fn by_key(
    keys: Vec<Entry>,
    table: &DeTable<'_>,
    source: &Arc<Source>,
    outer: &Arc<Source>,
) -> Result<HashMap<String, Given>, Fault> {
    if let Some(key) = table.keys().find(|key| RESERVED.contains(&key.get_ref().as_ref())) {
        let message = format!("a subgraph cannot have a variable named `{}`", key.get_ref());
        let help = "rename it, since the block that uses the subgraph has that key for itself";
        return Err(source.fault(Error::new(message, help).at(&key.span())));
    }
    if let Some(key) = keys.iter().find(|key| !table.contains_key(key.name.as_str())) {
        let message = format!("{} has no parameter `{}`", source.path.display(), key.name);
        let help = suggest(&key.name, declared(table).chain(["device", "priority"]));
        return Err(outer.fault(Error::new(message, help).at(&key.span)));
    }
    Ok(keys.into_iter().map(|key| (key.name.clone(), Given::Key(key))).collect())
}
