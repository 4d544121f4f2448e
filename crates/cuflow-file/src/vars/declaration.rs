//! One entry of the `[vars]` table.

use super::scope::INPUT_NAMES;
use crate::document::{Item, Key, check_keys, wrong_type};
use crate::expr::{Budget, Error, Object, Result, Scope, Span, is_name};
use crate::limits::{Choice, Limits};
use crate::setting::{Entry, Reading, Setting};

pub(super) struct Declaration {
    pub name: String,
    pub span: Span,
    pub default: Option<Setting>,
    min: Option<Setting>,
    max: Option<Setting>,
    step: Option<Setting>,
    choices: Option<Setting>,
    pub unit: Option<String>,
    pub doc: Option<String>,
}

impl Declaration {
    pub fn new(key: &Key<'_>, item: &Item<'_>, source: &str) -> Result<Self> {
        let name = key.get_ref().as_ref();
        if !is_name(name) || INPUT_NAMES.contains(&name) {
            let help = "use letters, digits and _, start with a letter, and avoid the words that \
                        expressions reserve, such as `in` and `input_rate`";
            return Err(Error::new(format!("`{name}` cannot be the name of a variable"), help)
                .at(&key.span()));
        }
        let table = item.get_ref().as_table();
        if let Some(table) = table {
            check_keys(
                table,
                &["value", "min", "max", "step", "choices", "unit", "doc"],
                &format!("in the variable `{name}`"),
            )?;
        }
        let field = |field: &str| table.and_then(|table| table.get(field));
        let setting =
            |item: Option<&Item<'_>>| item.map(|item| Setting::new(item, source)).transpose();
        let text = |name: &str| {
            let read = |item: &Item<'_>| match item.get_ref().as_str() {
                Some(text) => Ok(text.to_owned()),
                None => Err(wrong_type(item, name, "text", "put it in quotes")),
            };
            field(name).map(read).transpose()
        };
        Ok(Self {
            name: name.into(),
            span: key.span(),
            default: setting(if table.is_some() { field("value") } else { Some(item) })?,
            min: setting(field("min"))?,
            max: setting(field("max"))?,
            step: setting(field("step"))?,
            choices: setting(field("choices"))?,
            unit: text("unit")?,
            doc: text("doc")?,
        })
    }

    pub fn names_used(&self) -> Result<Vec<(String, Span)>> {
        let mut found = Vec::new();
        for value in self.default.iter().chain(&self.choices) {
            value.find_names(Reading::Text, &mut found)?;
        }
        for number in self.min.iter().chain(&self.max).chain(&self.step) {
            number.find_names(Reading::Expression, &mut found)?;
        }
        Ok(found)
    }

    /// Whether it is plainly a number, even with no value.
    pub fn is_numeric(&self) -> bool {
        self.unit.is_some() || self.min.is_some() || self.max.is_some() || self.step.is_some()
    }

    /// Whether the file says more of it than its value.
    pub fn is_described(&self) -> bool {
        self.is_numeric() || self.choices.is_some() || self.doc.is_some()
    }

    pub fn limits(&self, scope: &dyn Scope, budget: &mut Budget) -> Result<Limits> {
        let step = number(&self.step, "`step`", scope, budget)?;
        if let Some((step, setting)) = step.zip(self.step.as_ref())
            && !(step > 0.0 && step.is_finite())
        {
            let help = "give the distance between two values, or leave it out to allow any";
            let message = format!("`step` must be a finite number above 0, not {step}");
            return Err(Error::new(message, help).at(&setting.span));
        }
        let choices = self.choices.as_ref().map(|setting| choices(setting, scope, budget));
        Ok(Limits {
            min: number(&self.min, "a bound", scope, budget)?,
            max: number(&self.max, "a bound", scope, budget)?,
            step,
            choices: choices.transpose()?.unwrap_or_default(),
        })
    }

    /// The error for having no value, where `way` is how to give one.
    pub fn missing(&self, way: &str) -> Error {
        let unit = self.unit.as_ref().map_or(String::new(), |unit| format!(", in {unit}"));
        let doc = self.doc.as_ref().map_or(String::new(), |doc| format!(": {doc}"));
        let help = format!("give it {way}{unit}{doc}");
        Error::new(format!("the variable `{}` has no value", self.name), help).at(&self.span)
    }

    pub fn within(&self, value: Object, limits: &Limits) -> Result<Object> {
        let amend = |error: Error| Error {
            help: format!("{}, or change its entry in [vars]", error.help),
            ..error
        };
        limits.check(&self.name, self.unit.as_deref(), &value).map_err(amend)?;
        Ok(value)
    }
}

fn number(
    setting: &Option<Setting>,
    what: &str,
    scope: &dyn Scope,
    budget: &mut Budget,
) -> Result<Option<f64>> {
    let Some(setting) = setting else {
        return Ok(None);
    };
    let value = setting.evaluate(Reading::Expression, scope, budget)?;
    value.as_float().map(Some).ok_or_else(|| {
        let message = format!("{what} must be a real number, not {}", value.describe());
        Error::new(message, value.number_help()).at(&setting.span)
    })
}

fn choices(setting: &Setting, scope: &dyn Scope, budget: &mut Budget) -> Result<Vec<Choice>> {
    let unfit = |message: String| {
        let help = "write them as in choices = [1, 2], or with labels, as in { Low = 1, High = 2 }";
        Err(Error::new(message, help).at(&setting.span))
    };
    let choices = match setting.as_table() {
        Some(entries) => {
            let labelled = |entry: &Entry| {
                let value = entry.setting.evaluate(Reading::Text, scope, budget)?;
                Ok(Choice { label: Some(entry.name.clone()), value })
            };
            entries.iter().map(labelled).collect::<Result<Vec<_>>>()?
        }
        None => match setting.evaluate(Reading::Text, scope, budget)? {
            Object::Sequence(list) => {
                list.items.iter().map(|item| Choice { label: None, value: item.clone() }).collect()
            }
            other => return unfit(format!("`choices` must be a list, not {}", other.describe())),
        },
    };
    if choices.is_empty() { unfit("`choices` is empty".into()) } else { Ok(choices) }
}
