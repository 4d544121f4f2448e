//! The values of variables once inputs are known, and once some have been set during a run.

use std::collections::HashMap;
use std::sync::Arc;

use cuflow_core::{Problem, Signal, Value, lock, suggest};

use super::{Depths, Names, Values, Vars};
use crate::expr::{Account, Budget};
use crate::source::Fault;

/// The variables set so far in a run.
type Sets = [(String, Value)];

/// The first inputs of some of the subgraphs around a variable, each with its depth.
type Inputs = [(usize, Signal)];

/// The latest values, which every parameter in the file asks for in turn.
#[derive(Default)]
pub(super) struct Cache {
    sets: Vec<(String, Value)>,
    /// The values for each choice of inputs.
    entries: HashMap<Depths, Cached>,
}

struct Cached {
    inputs: Box<Inputs>,
    values: Arc<Values>,
    _cost: Account,
}

impl Vars {
    /// The values of all the variables that need no more than these `inputs`.
    pub fn values(&self, sets: &Sets, inputs: &Inputs) -> Result<Arc<Values>, Fault> {
        let inputs: Box<Inputs> =
            inputs.iter().filter(|(depth, _)| *depth <= self.depth).cloned().collect();
        let known = inputs.iter().fold(0, |known, (depth, _)| known | 1 << depth);
        if sets.is_empty() && known == 0 {
            return Ok(self.initial.clone());
        }
        let early = match known {
            0 => None,
            _ => Some(self.values(sets, &[])?),
        };
        let mut cache = lock(&self.cache);
        if cache.sets != sets {
            *cache = Cache { sets: sets.to_vec(), entries: HashMap::new() };
        }
        if let Some(cached) = cache.entries.get(&known).filter(|cached| cached.inputs == inputs) {
            return Ok(cached.values.clone());
        }
        cache.entries.remove(&known);
        let early = early.map_or(vec![None; self.variables.len()], Arc::unwrap_or_clone);
        let cost = self.account.share();
        let values =
            Arc::new(cost.pay(|budget| self.complete(early, sets, &inputs, known, budget))?);
        cache.entries.insert(known, Cached { inputs, values: values.clone(), _cost: cost });
        Ok(values)
    }

    /// Evaluates each variable that is missing from `values`, and needs no more than is `known`.
    fn complete(
        &self,
        mut values: Values,
        sets: &Sets,
        inputs: &Inputs,
        known: Depths,
        budget: &mut Budget,
    ) -> Result<Values, Fault> {
        let own_input = inputs.iter().find(|(depth, _)| *depth == self.depth);
        let input = self.input(own_input.map(|(_, signal)| signal));
        let outer_values = self.outer.as_ref().map(|vars| vars.values(sets, inputs)).transpose()?;
        let outer = self.outer.as_deref().zip(outer_values.as_deref());
        let outer = outer.map(|(vars, values)| Names { vars, values, input });
        let sets: HashMap<usize, &Value> =
            sets.iter().filter_map(|(name, value)| Some((self.find(name)?, value))).collect();
        for (index, variable) in self.variables.iter().enumerate() {
            if values[index].is_none() && variable.needs & !known == 0 {
                let own = Names { vars: self, values: &values, input };
                let set = sets.get(&index).copied();
                values[index] = Some(variable.evaluate(set, &own, outer.as_ref(), budget)?);
            }
        }
        Ok(values)
    }

    /// The variable that a run knows by `name`: `gain`, or in the subgraph `rx`, `rx.gain`.
    fn find(&self, name: &str) -> Option<usize> {
        let name = match &self.source.used {
            Some(used) => name.strip_prefix(&used.block)?.strip_prefix('.')?,
            None => name,
        };
        self.index.get(name).copied()
    }

    pub(super) fn name_in_run(&self, name: &str) -> String {
        self.source.used.as_ref().map_or(name.into(), |used| format!("{}.{name}", used.block))
    }

    pub fn names_in_run(&self) -> impl Iterator<Item = String> {
        self.names().map(|name| self.name_in_run(name))
    }

    fn check_shape(&self, values: &Values) -> Result<(), Problem> {
        for (variable, (now, before)) in
            self.variables.iter().zip(values.iter().zip(&*self.initial))
        {
            // As text, a NaN equals itself.
            if let Some(setting) = variable.shapes.get()
                && format!("{now:?}") != format!("{before:?}")
            {
                let name = self.name_in_run(&variable.declaration.name);
                let message =
                    format!("`{name}` cannot change during a run: {setting} depends on it");
                return Err(Problem::new(message).help("start a new run with the new value"));
            }
        }
        Ok(())
    }
}

/// Refuses `sets` unless they suit the variables of a flowgraph and of all its subgraphs.
pub(crate) fn check_set(files: &[Arc<Vars>], sets: &Sets) -> Result<(), Problem> {
    let is_known = |name: &str| files.iter().any(|vars| vars.find(name).is_some());
    if let Some((name, _)) = sets.iter().find(|(name, _)| !is_known(name)) {
        let mut known: Vec<String> = files.iter().flat_map(|vars| vars.names_in_run()).collect();
        known.sort_unstable();
        let help = match known.is_empty() {
            true => "the flowgraph has none; name a parameter as `block.parameter`".into(),
            false => suggest(name, known.iter().map(String::as_str)),
        };
        return Err(Problem::new(format!("there is no variable `{name}`")).help(help));
    }
    files.iter().try_for_each(|vars| vars.check_shape(&*vars.values(sets, &[])?))
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::load::flatten;
    use crate::source::Source;

    #[test]
    fn one_set_costs_one_evaluation() {
        let source = Source::new(Path::new("a.toml"), "vars.k = 1\nblocks.a.type = 'x'", None);
        let files = flatten(&source, &[]).ok().unwrap().vars;
        let values = |k: i64| files[0].values(&[("k".into(), k.into())], &[]).ok().unwrap();
        let first = values(2);
        assert!(Arc::ptr_eq(&first, &values(2)));
        assert!(!Arc::ptr_eq(&first, &values(3)));
    }
}
