//! The variables of a running flowgraph, for someone who is not its author to read and to set.

mod knob;
mod probe;

use std::collections::HashMap;
use std::sync::OnceLock;

use cuflow_core::{Handle, Value, suggest};

use crate::Flowfile;
use crate::expr::{self, Budget, Error, Object};
use crate::limits::elements;
use crate::vars::{conform, constant, interpret};
pub(crate) use knob::Knob;
pub use knob::{Control, Widget};

/// A variable's text is evaluated again at every later change, so it must be cheap.
const MOST_STEPS: usize = 1 << 18;

/// Why a value was not set. The run is as it was.
#[derive(Debug)]
#[non_exhaustive]
pub struct Refusal {
    /// Whether it is the name that is wrong, rather than the value.
    pub is_unknown: bool,
    /// The cause.
    pub message: String,
    /// What to do about it.
    pub help: Option<String>,
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self { is_unknown: false, message: error.message, help: Some(error.help) }
    }
}

/// The controls of one run of a file.
pub struct Controls {
    file: Flowfile,
    handle: Handle,
    /// The knobs that are listed, each with whether it takes only whole numbers.
    listed: OnceLock<HashMap<String, bool>>,
}

impl Controls {
    /// `handle` is that of a run of `file`'s graph.
    pub fn new(file: Flowfile, handle: Handle) -> Self {
        Self { file, handle, listed: OnceLock::new() }
    }

    /// The live variables, and the labels, with their present values.
    pub fn list(&self) -> Vec<Control> {
        let knobs = self.file.knobs(&self.handle.tuning());
        let listed = self.listed.get_or_init(|| self.choose(&knobs));
        let control = |knob: Knob| {
            let is_integer = *listed.get(&knob.name)?;
            Some(Knob { is_integer, ..knob }.into_control())
        };
        knobs.into_iter().filter_map(control).collect()
    }

    /// As [`Handle::set`], but within a widget's limits. A `block.parameter` takes no text: that
    /// might be a path or an order to a driver, which only a variable of the file can offer.
    pub fn set(&self, name: &str, value: Value) -> Result<(), Refusal> {
        let variables = self.file.variable_names();
        let value = match variables.iter().any(|known| known == name) {
            true => self.for_variable(name, value),
            false => {
                self.check_parameter(name, variables)?;
                for_parameter(name, &value)
            }
        };
        self.handle.set(name, value?).map_err(|error| Refusal {
            is_unknown: false,
            message: error.message,
            help: error.help,
        })
    }

    fn choose(&self, knobs: &[Knob]) -> HashMap<String, bool> {
        let handle = &self.handle;
        // The end of a run must not wait for this.
        let knobs = knobs.iter().take_while(|_| handle.is_running());
        knobs
            .filter(|knob| knob.widget == Some(Widget::Label) || probe::is_live(knob, handle))
            .map(|knob| (knob.name.clone(), knob.is_integer || probe::needs_integer(knob, handle)))
            .collect()
    }

    fn check_parameter(&self, name: &str, mut known: Vec<String>) -> Result<(), Refusal> {
        let parameters = self.handle.parameter_names();
        if parameters.iter().any(|known| known == name) {
            return Ok(());
        }
        known.sort_unstable();
        if name.contains('.') {
            known.extend(parameters);
        }
        Err(Refusal {
            is_unknown: true,
            message: format!("there is no variable or parameter `{name}`"),
            help: Some(suggest(name, known.iter().map(String::as_str))),
        })
    }

    fn for_variable(&self, name: &str, mut value: Value) -> expr::Result<Value> {
        let knob =
            self.file.knobs(&self.handle.tuning()).into_iter().find(|knob| knob.name == name);
        let takes_text = knob.as_ref().is_some_and(|knob| matches!(knob.value, Object::Str(_)));
        let given = Object::from_value(&value)?;
        match &given {
            Object::Str(text) => match evaluate(text)? {
                Ok(meant) if !takes_text => check_finite(name, &meant)?,
                _ => {}
            },
            given => check_finite(name, given)?,
        }
        let Some(knob) = knob else {
            return Ok(value);
        };
        if knob.widget == Some(Widget::Label) {
            let message = format!("`{name}` is a label, which can only be read");
            return Err(Error::new(message, "set a variable that it shows"));
        }
        if let Some(exact) = knob.limits.exact(&given) {
            value = exact.to_value();
        }
        if !knob.is_self_checking {
            check_widget(&knob, &value)?;
        }
        Ok(value)
    }
}

fn check_widget(knob: &Knob, value: &Value) -> expr::Result<()> {
    let (name, budget) = (&knob.name, &mut Budget::new());
    let value = match value {
        Value::Text(text) => interpret(text, &knob.value, budget),
        other => conform(Object::from_value(other)?, &knob.value, budget),
    };
    let value = value.map_err(|e| Error::new(format!("`{name}`: {}", e.message), e.help))?;
    if knob.is_integer && value.as_whole().is_none() {
        let message = format!("`{name}` must be a whole number, not {value}");
        return Err(Error::new(message, "round it"));
    }
    knob.limits.check(name, None, &value)
}

fn for_parameter(name: &str, value: &Value) -> expr::Result<Value> {
    let value = match value {
        Value::Text(text) => evaluate(text)?.ok(),
        other => Some(Object::from_value(other)?),
    };
    let is_numbers = |value: &Object| elements(value).iter().all(|x| x.as_complex().is_some());
    let Some(value) = value.filter(is_numbers) else {
        let message = format!("from here, `{name}` takes only numbers, true or false");
        return Err(Error::new(message, "for text, give it a variable in the file, and set that"));
    };
    check_finite(name, &value).map(|()| value.to_value())
}

/// What `text` is as an expression, if it is one. The outer error is for one that costs too much.
fn evaluate(text: &str) -> expr::Result<expr::Result<Object>> {
    let budget = &mut Budget::of(MOST_STEPS);
    let value = constant(text, budget);
    if budget.is_overdrawn() {
        let message = format!("evaluating this takes more than the limit of {MOST_STEPS} steps");
        return Err(Error::new(message, "put the expression in the file, and set its variables"));
    }
    Ok(value)
}

fn check_finite(name: &str, value: &Object) -> expr::Result<()> {
    match value {
        Object::Sequence(held) | Object::Dict(held) | Object::Pdu(held) => {
            held.items.iter().try_for_each(|item| check_finite(name, item))
        }
        number if number.as_complex().is_some_and(|number| !number.is_finite()) => {
            Err(Error::new(format!("`{name}` must be finite, not {number}"), "give a number"))
        }
        _ => Ok(()),
    }
}
