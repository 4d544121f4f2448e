//! Indexing and slicing.

use std::sync::Arc;

use super::element::Element;
use super::object::{Sequence, SequenceKind};
use super::{Budget, Error, Object, Result};

pub(super) fn index(base: &Object, index: &Object, budget: &mut Budget) -> Result<Object> {
    if let Object::Dict(_) = base {
        return base.entry(index, budget)?.ok_or_else(|| {
            Error::new(format!("no key is {}", index.describe()), "check the keys of the dict")
        });
    }
    if let (Some((element, _)), Object::Sequence(places)) = (base.as_array(), index) {
        return gather(base, element, places, budget);
    }
    let items = &elements(base, budget)?.items;
    let index = integer(index)?;
    let from_start = if index < 0 { index + items.len() as i64 } else { index };
    let item = usize::try_from(from_start).ok().and_then(|at| items.get(at));
    item.cloned().ok_or_else(|| {
        let message = format!("index {index} is out of range for {}", base.describe());
        Error::new(message, "the first element is 0 and the last is -1")
    })
}

/// The elements of an array at these places, or where a mask is true.
fn gather(
    array: &Object,
    element: Element,
    places: &Sequence,
    budget: &mut Budget,
) -> Result<Object> {
    budget.allocate(places.items.len())?;
    let is_mask = !places.items.is_empty()
        && places.items.iter().all(|place| matches!(place, Object::Bool(_)));
    if places.kind == SequenceKind::Tuple || is_mask && places.items.len() != array.size() {
        let message = format!("this index does not fit {}", array.describe());
        return Err(Error::new(message, "give a list of places, or a mask as long as the array"));
    }
    let picked = (0..).zip(&places.items).filter(|(_, place)| !is_mask || place.is_true());
    let picked = picked.map(|(at, place)| {
        index(array, &Object::Int(if is_mask { at } else { integer(place)? }), budget)
    });
    Object::sequence(SequenceKind::Array(element), picked.collect::<Result<_>>()?)
}

/// `bounds` holds the start, the stop and the step.
pub(super) fn slice(base: &Object, bounds: &[Object], budget: &mut Budget) -> Result<Object> {
    let sequence = elements(base, budget)?;
    let len = sequence.items.len() as i64;
    let bound = |which: usize| match &bounds[which] {
        Object::None => Ok(None),
        given => integer(given).map(Some),
    };
    let step = bound(2)?.unwrap_or(1);
    let (first, past_last) = if step > 0 { (0, len) } else { (len - 1, -1) };
    let clamp = |index: i64| {
        let from_start = if index < 0 { index + len } else { index };
        from_start.clamp(first.min(past_last), first.max(past_last))
    };
    let (start, stop) = (bound(0)?.map_or(first, clamp), bound(1)?.map_or(past_last, clamp));
    let picked =
        progression(start, stop, step, budget)?.map(|at| sequence.items[at as usize].clone());
    match base {
        Object::Str(_) => {
            let letters = picked.map(|letter| letter.to_text(budget));
            Ok(Object::str(letters.collect::<Result<String>>()?))
        }
        _ => Object::sequence(sequence.kind, picked.collect()),
    }
}

/// The integers of Python's `range`, paid for.
pub(super) fn progression(
    start: i64,
    stop: i64,
    step: i64,
    budget: &mut Budget,
) -> Result<impl Iterator<Item = i64> + use<>> {
    if step == 0 {
        return Err(Error::new("the step is zero", "give a step other than 0"));
    }
    let runs = if step > 0 { start < stop } else { start > stop };
    let len = if runs { start.abs_diff(stop).div_ceil(step.unsigned_abs()) } else { 0 };
    budget.allocate(len.try_into().unwrap_or(usize::MAX))?;
    // The product may wrap, but the sum lies between `start` and `stop`.
    Ok((0..len as i64).map(move |count| start.wrapping_add(count.wrapping_mul(step))))
}

/// Unlike a loop over a list, a look into one does not pay for its whole length.
fn elements(base: &Object, budget: &mut Budget) -> Result<Arc<Sequence>> {
    match base {
        Object::Sequence(sequence) => Ok(sequence.clone()),
        Object::Dict(_) => Err(Error::new("a dict cannot be sliced", "look up one key")),
        other => other.iterate(budget),
    }
}

fn integer(index: &Object) -> Result<i64> {
    index.as_int().ok_or_else(|| {
        Error::new(
            format!("an index must be an integer, not {}", index.describe()),
            index.number_help(),
        )
    })
}
