//! Describes the `[vars]` of a file as knobs.

use cuflow_core::Tuning;

use super::variable::{Given, Variable};
use super::{Depths, Names, Vars};
use crate::controls::Knob;
use crate::expr::Budget;
use crate::setting::{Reading, Setting};

impl Vars {
    /// In the order of the file.
    pub fn knobs(&self, tuning: &Tuning) -> Vec<Knob> {
        let observed = |(depth, feeder)| {
            let (_, signal) = tuning.observed.iter().find(|(name, _)| name == feeder)?;
            Some((depth, signal.clone()))
        };
        let inputs: Vec<_> = self.feeders(Depths::MAX).filter_map(observed).collect();
        let sets = &tuning.variables;
        let Ok(values) = self.values(sets, &inputs).or_else(|_| self.values(sets, &[])) else {
            return Vec::new();
        };
        let own_input = inputs.iter().find(|(depth, _)| *depth == self.depth);
        let input = self.input(own_input.map(|(_, signal)| signal));
        let scope = Names { vars: self, values: &values, input };

        let mut variables: Vec<_> = self.variables.iter().zip(&*values).collect();
        variables.retain(|(variable, _)| self.is_knob(variable));
        variables.sort_by_key(|(variable, _)| variable.declaration.span.start);
        let knob = |(Variable { declaration, .. }, value): (&Variable, &Option<_>)| {
            Some(Knob {
                doc: declaration.doc.clone(),
                unit: declaration.unit.clone(),
                limits: declaration.limits(&scope, &mut Budget::new()).ok()?,
                ..Knob::new(self.name_in_run(&declaration.name), value.clone()?)
            })
        };
        variables.into_iter().filter_map(knob).collect()
    }

    /// A variable that follows others is a step on the way, unless the file says what it is for.
    fn is_knob(&self, variable: &Variable) -> bool {
        let Variable { declaration, given, .. } = variable;
        match (given, &self.outer, &declaration.default) {
            (Some(Given::Key(key)), Some(outer), _) => {
                !outer.is_followed_by(&key.setting, variable.reading())
            }
            (None, _, Some(default)) => {
                declaration.is_described() || !self.is_followed_by(default, Reading::Text)
            }
            _ => true,
        }
    }

    fn is_followed_by(&self, setting: &Setting, reading: Reading) -> bool {
        let mut names = Vec::new();
        setting.find_names(reading, &mut names).is_ok()
            && names.iter().any(|(name, _)| self.index.contains_key(name))
    }
}
