//! Finds whether a variable is live, by asking what other values of it would do.

use cuflow_core::{Handle, Reach};

use super::Knob;
use crate::expr::Object;
use crate::limits::is_same;

const MOST_CHOICES_TRIED: usize = 8;

/// Whether some parameter follows it, and only live ones do.
pub fn is_live(knob: &Knob, handle: &Handle) -> bool {
    let reach = |value: &Object| handle.reach(&knob.name, value.to_value());
    let reaches: Vec<Reach> = other_values(knob).iter().map(reach).collect();
    reaches.contains(&Reach::Live) && !reaches.contains(&Reach::Fixed)
}

/// A file may write any number without a point, so only what follows it can tell.
pub fn needs_integer(knob: &Knob, handle: &Handle) -> bool {
    let Object::Int(value) = knob.value else {
        return false;
    };
    let is_unfit =
        |half: f64| handle.reach(&knob.name, (value as f64 + half).into()) == Reach::Unfit;
    let Knob { limits, .. } = knob;
    let mut bounds = limits.min.into_iter().chain(limits.max).chain(limits.step);
    bounds.all(|number| number.fract() == 0.0)
        && limits.choices.is_empty()
        && [-0.5, 0.5].into_iter().all(is_unfit)
}

fn other_values(knob: &Knob) -> Vec<Object> {
    if knob.limits.choices.is_empty() {
        return nudged(&knob.value, knob);
    }
    let others = knob.limits.values().filter(|choice| !is_same(choice, &knob.value));
    others.take(MOST_CHOICES_TRIED).cloned().collect()
}

fn nudged(value: &Object, knob: &Knob) -> Vec<Object> {
    match value {
        Object::Bool(truth) => vec![Object::Bool(!truth)],
        Object::Int(whole) => either_side(*whole as f64, knob.limits.step.or(Some(1.0)), knob),
        Object::Float(real) => either_side(*real, knob.limits.step, knob),
        Object::Complex(complex) => vec![Object::Complex(complex + 1.0)],
        // The number is for an "auto" that stands for one.
        Object::Str(text) => vec![Object::str(format!("{text}_")), Object::Int(1)],
        Object::None => vec![Object::Int(1)],
        Object::Sequence(list) => {
            let Some((first, rest)) = list.items.split_first() else {
                return Vec::from_iter(Object::list(vec![Object::Int(1)]));
            };
            let with_rest = |first| Object::list([&[first], rest].concat()).ok();
            nudged(first, knob).into_iter().filter_map(with_rest).collect()
        }
        _ => Vec::new(),
    }
}

/// Halfway to each bound. That is far enough to outlast any rounding on the way to a parameter,
/// and the bound itself might call for a filter of millions of taps.
fn either_side(value: f64, step: Option<f64>, knob: &Knob) -> Vec<Object> {
    let towards = |(bound, sign): (Option<f64>, f64)| {
        let room = bound.map(|bound| (bound - value).abs()).filter(|room| room.is_finite());
        let distance = room.unwrap_or(if value == 0.0 { 1.0 } else { value.abs() }) / 2.0;
        let distance = step.map_or(distance, |step| (distance / step).ceil() * step);
        Object::Float(value + sign * room.map_or(distance, |room| distance.min(room)))
    };
    [(knob.limits.min, -1.0), (knob.limits.max, 1.0)].map(towards).into()
}
