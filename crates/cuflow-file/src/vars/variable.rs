//! One variable in one use of its file, and where its value comes from.

use std::sync::OnceLock;

use cuflow_core::Value;
use num_complex::Complex64;

use super::Depths;
use super::declaration::Declaration;
use super::overrides::{conform, interpret};
use super::scope::{AUTO, Names};
use crate::expr::{Budget, Error, Object};
use crate::setting::{Entry, Reading};
use crate::source::Fault;

/// What replaces the value in the file.
pub(super) enum Given {
    /// The text of a `--set`.
    Option(String),
    /// A key of the block that uses the subgraph.
    Key(Entry),
}

pub(super) struct Variable {
    pub declaration: Declaration,
    pub given: Option<Given>,
    /// The value in the file, whose type any other is given. It is `None` if that is left open.
    pub example: Object,
    /// The subgraphs on whose inputs it depends.
    pub needs: Depths,
    /// A setting that uses it to shape the graph.
    pub shapes: OnceLock<String>,
}

impl Variable {
    pub fn new(declaration: Declaration, given: Option<Given>) -> Self {
        Self { declaration, given, example: Object::None, needs: 0, shapes: OnceLock::new() }
    }

    /// Finds its [`example`](Self::example).
    pub fn find_example(&self, own: &Names<'_>, budget: &mut Budget) -> Object {
        let default = self.declaration.default.as_ref();
        // A default that fails, under another `--set` perhaps, is no fault once it is replaced.
        match default.and_then(|default| default.evaluate(Reading::Text, own, budget).ok()) {
            None | Some(Object::None) if self.declaration.is_numeric() => {
                Object::Complex(Complex64::ZERO)
            }
            example => example.unwrap_or(Object::None),
        }
    }

    /// How a string that is given for it as a key is read.
    pub fn reading(&self) -> Reading {
        let is_text = match &self.example {
            Object::Str(_) => true,
            Object::Sequence(list) => matches!(list.items.first(), Some(Object::Str(_))),
            Object::None => self.declaration.default.is_none(),
            _ => false,
        };
        if is_text { Reading::Text } else { Reading::Expression }
    }

    /// Its value: what was `set` during the run, or else what it was given, or else its own.
    pub fn evaluate(
        &self,
        set: Option<&Value>,
        own: &Names<'_>,
        outer: Option<&Names<'_>>,
        budget: &mut Budget,
    ) -> Result<Object, Fault> {
        let Self { declaration, example, .. } = self;
        let (name, source) = (&declaration.name, &own.vars.source);
        let here = source.place(declaration.span.clone());
        let limits = declaration.limits(own, budget).map_err(|error| here.fault(error))?;
        let within = |value| declaration.within(value, &limits);
        let prefixed = |prefix: String, error: Error| {
            Error::new(format!("{prefix}: {}", error.message), error.help)
        };
        match (set, &self.given, outer) {
            (Some(set), ..) => {
                let value = match set {
                    Value::Text(text) => interpret(text, example, budget),
                    set => Object::from_value(set).and_then(|set| conform(set, example, budget)),
                };
                let value = value.map_err(|error| prefixed(format!("`{name}`"), error));
                return value.and_then(within).map_err(|error| here.fault(error));
            }
            (_, Some(Given::Option(text)), _) => {
                let value = interpret(text, example, budget).and_then(within);
                return value.map_err(|e| here.fault(prefixed(format!("--set {name}={text}"), e)));
            }
            (_, Some(Given::Key(key)), Some(outer)) => {
                let there = outer.vars.source.place(key.span.clone());
                let value = key.setting.evaluate(self.reading(), outer, budget);
                let value = value.map_err(|error| there.fault(error))?;
                let is_auto = matches!(&value, Object::Str(word) if &**word == AUTO);
                if !is_auto || self.reading() == Reading::Text {
                    let value = conform(value, example, budget);
                    let value = value.map_err(|error| prefixed(format!("`{name}`"), error));
                    return value.and_then(within).map_err(|error| there.fault(error));
                }
            }
            _ => {}
        }
        let Some(default) = &declaration.default else {
            return Err(here.fault(declaration.missing(&match source.used {
                Some(_) => format!("where the subgraph is used, as {name} = VALUE"),
                None => format!("with --set {name}=VALUE"),
            })));
        };
        let value = default.evaluate(Reading::Text, own, budget).and_then(within);
        value.map_err(|error| source.fault(error.at(&default.span)))
    }
}
