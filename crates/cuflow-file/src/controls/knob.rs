//! One variable as its file describes it, and as a viewer is to show it.

use cuflow_core::Value;

use crate::expr::Object;
use crate::limits::Limits;

/// How a [`Control`] is shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Widget {
    /// A number with both its bounds.
    Slider,
    /// A number to type.
    Number,
    /// One of its choices.
    Choice,
    /// Its choices are for off and on.
    Switch,
    /// Its choices are for released and pressed.
    Button,
    /// Anything else, typed as for `--set`.
    Text,
    /// It can only be read.
    Label,
}

/// A variable of a running flowgraph.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct Control {
    pub name: String,
    pub label: String,
    pub doc: Option<String>,
    pub unit: Option<String>,
    pub value: Value,
    pub widget: Widget,
    pub min: Option<f64>,
    pub max: Option<f64>,
    pub step: Option<f64>,
    pub is_integer: bool,
    /// Each label, and its value.
    pub choices: Vec<(String, Value)>,
}

/// A variable that becomes a control, if it proves to be live.
pub(crate) struct Knob {
    pub name: String,
    pub label: Option<String>,
    pub doc: Option<String>,
    pub unit: Option<String>,
    pub value: Object,
    /// Without one, the value and the limits decide.
    pub widget: Option<Widget>,
    pub limits: Limits,
    /// A step that binds nobody.
    pub increment: Option<f64>,
    pub is_integer: bool,
    /// Whether the variable refuses what is beyond its limits, whoever sets it.
    pub is_self_checking: bool,
}

impl Knob {
    pub fn new(name: String, value: Object) -> Self {
        Self {
            name,
            label: None,
            doc: None,
            unit: None,
            value,
            widget: None,
            limits: Limits::default(),
            increment: None,
            is_integer: false,
            is_self_checking: true,
        }
    }

    pub fn into_control(self) -> Control {
        let Limits { min, max, step, choices } = self.limits;
        let [min, max] = [min, max].map(|bound| bound.filter(|bound| bound.is_finite()));
        let widget = self.widget.unwrap_or(match self.value {
            _ if !choices.is_empty() => Widget::Choice,
            Object::Bool(_) => Widget::Switch,
            Object::Int(_) | Object::Float(_) if min.and(max).is_some() => Widget::Slider,
            Object::Int(_) | Object::Float(_) => Widget::Number,
            _ => Widget::Text,
        });
        let choices = match widget {
            Widget::Switch if choices.is_empty() => {
                vec![("off".into(), false.into()), ("on".into(), true.into())]
            }
            _ => Vec::from_iter(choices.into_iter().map(|choice| {
                (choice.label.unwrap_or_else(|| label(&choice.value)), choice.value.to_value())
            })),
        };
        let is_whole = |number: f64| number.fract() == 0.0;
        Control {
            label: self.label.unwrap_or_else(|| self.name.clone()),
            name: self.name,
            doc: self.doc,
            unit: self.unit,
            value: self.value.to_value(),
            widget,
            min,
            max,
            step: step.or(self.increment),
            is_integer: self.is_integer || step.is_some_and(is_whole) && min.is_none_or(is_whole),
            choices,
        }
    }
}

fn label(value: &Object) -> String {
    match value {
        Object::Str(text) => text.to_string(),
        Object::Float(number) => number.to_string(),
        other => other.to_value().to_string(),
    }
}
