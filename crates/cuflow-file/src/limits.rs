//! The values that a variable may take.

use crate::expr::{Error, Object, Result};

/// Numbers this close, for their size, differ only by rounding.
const ROUNDING: f64 = 1e-12;
const LISTED_CHOICES: usize = 12;

pub(crate) struct Choice {
    pub label: Option<String>,
    pub value: Object,
}

#[derive(Default)]
pub(crate) struct Limits {
    pub min: Option<f64>,
    pub max: Option<f64>,
    /// The distance between values, which count from `min`, or else from 0.
    pub step: Option<f64>,
    /// If there are none, any value will do.
    pub choices: Vec<Choice>,
}

impl Limits {
    /// Refuses a `value` for the variable `name`. The range and the step hold for each of a list.
    pub fn check(&self, name: &str, unit: Option<&str>, value: &Object) -> Result<()> {
        if !self.choices.is_empty() && !self.values().any(|choice| is_same(choice, value)) {
            let shown =
                self.values().take(LISTED_CHOICES).map(|value| value.to_value().to_string());
            let more = (self.choices.len() > LISTED_CHOICES).then(|| "...".into());
            let shown = shown.chain(more).collect::<Vec<_>>().join(", ");
            let message = format!("`{name}` must be one of {shown}, not {}", value.to_value());
            return Err(Error::new(message, "choose one of those"));
        }
        if self.min.or(self.max).or(self.step).is_none() {
            return Ok(());
        }
        let unit = unit.map_or(String::new(), |unit| format!(" {unit}"));
        for element in elements(value) {
            let Some(number) = element.as_float() else {
                let message = format!("`{name}` must be a real number, not {}", element.describe());
                return Err(Error::new(message, element.number_help()));
            };
            let broken = self.broken_range(number).map(|range| (range, "in that range"));
            let broken = broken.or(self.broken_step(number).map(|step| (step, "on those steps")));
            if let Some((rule, place)) = broken {
                let message = format!("`{name}` must be {rule}{unit}, not {number}");
                return Err(Error::new(message, format!("choose a value {place}")));
            }
        }
        Ok(())
    }

    /// The choice or the bound that `value` is, but for its type or for rounding.
    pub fn exact(&self, value: &Object) -> Option<Object> {
        let bounds = self.min.into_iter().chain(self.max).map(Object::Float);
        let bounds = bounds.filter(|_| matches!(value, Object::Float(_)));
        self.values().cloned().chain(bounds).find(|exact| is_same(exact, value))
    }

    pub fn values(&self) -> impl Iterator<Item = &Object> {
        self.choices.iter().map(|choice| &choice.value)
    }

    fn broken_range(&self, number: f64) -> Option<String> {
        match (self.min, self.max) {
            (Some(min), None) if !(min..).contains(&number) => Some(format!("at least {min}")),
            (None, Some(max)) if !(..=max).contains(&number) => Some(format!("at most {max}")),
            (Some(min), Some(max)) if !(min..=max).contains(&number) => {
                Some(format!("from {min} to {max}"))
            }
            _ => None,
        }
    }

    fn broken_step(&self, number: f64) -> Option<String> {
        let (step, origin) = (self.step?, self.min.filter(|min| min.is_finite()).unwrap_or(0.0));
        let nearest = origin + ((number - origin) / step).round() * step;
        let is_on = (number - nearest).abs() <= ROUNDING * (number.abs() + origin.abs() + step);
        (!is_on).then(|| match origin {
            0.0 => format!("a multiple of {step}"),
            _ => format!("{origin} plus a multiple of {step}"),
        })
    }
}

/// The items of a list, or a lone value as a list of one.
pub(crate) fn elements(value: &Object) -> &[Object] {
    match value {
        Object::Sequence(list) => &list.items,
        lone => std::slice::from_ref(lone),
    }
}

/// As Python's `==`, but for rounding, and for the difference between a list and a tuple.
pub(crate) fn is_same(a: &Object, b: &Object) -> bool {
    match (a, b, a.as_complex().zip(b.as_complex())) {
        (Object::Int(a), Object::Int(b), _) => a == b,
        (.., Some((a, b))) => a == b || (a - b).norm() <= ROUNDING * a.norm().min(b.norm()),
        (Object::Sequence(a), Object::Sequence(b), _) => {
            a.items.len() == b.items.len()
                && a.items.iter().zip(&b.items).all(|(a, b)| is_same(a, b))
        }
        _ => a.to_value() == b.to_value(),
    }
}
