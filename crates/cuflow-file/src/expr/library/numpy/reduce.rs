//! Sums, products and extremes of arrays.

use crate::expr::array::combine;
use crate::expr::ast::{Binary, Comparison};
use crate::expr::element::Element as E;
use crate::expr::library::function::{Call, Function, define};
use crate::expr::{Object, Result, compare};

pub const FUNCTIONS: &[Function] = &[
    define("sum", "a", sum),
    define("prod", "a", |call| fold(call, Binary::Multiply, 1, E::Int64)),
    define("cumsum", "a", cumsum),
    define("mean", "a", mean),
    define("max", "a", max),
    define("amax", "a", max),
    define("min", "a", min),
    define("amin", "a", min),
    define("argmax", "a", |call| Ok(Object::Int(extreme(call, Comparison::Greater)?.0 as i64))),
    define("argmin", "a", |call| Ok(Object::Int(extreme(call, Comparison::Less)?.0 as i64))),
    define("size", "a", |call| Ok(Object::Int(call.operand(0)?.items().len() as i64))),
    define("dot", "a b", dot),
];

/// The type that a total is kept in, so that it neither wraps early nor gathers rounding errors.
fn widened(element: E) -> E {
    element.promote(E::Int64)
}

/// The result is of the array's type, or of `narrowest` if that is wider.
fn fold(call: &mut Call<'_>, operator: Binary, start: i64, narrowest: E) -> Result<Object> {
    let array = call.operand(0)?;
    call.budget.spend(array.items().len())?;
    let element = array.element.max(narrowest);
    let step = |total, number| combine(operator, widened(element), &total, number);
    element.cast(&array.items().iter().try_fold(Object::Int(start), step)?)
}

pub fn sum(call: &mut Call<'_>) -> Result<Object> {
    fold(call, Binary::Add, 0, E::Int64)
}

pub fn mean(call: &mut Call<'_>) -> Result<Object> {
    let array = call.operand(0)?;
    let element = if array.element < E::Float32 { E::Float64 } else { array.element };
    let total = fold(call, Binary::Add, 0, element)?;
    combine(Binary::Divide, element, &total, &Object::Int(array.items().len() as i64))
}

pub fn cumsum(call: &mut Call<'_>) -> Result<Object> {
    let array = call.operand(0)?;
    let (element, mut total) = (array.element.max(E::Int64), Object::Int(0));
    element.array(array.items().len(), call.budget, |at| {
        total = combine(Binary::Add, element, &total, &array.items()[at])?;
        Ok(total.clone())
    })
}

pub fn max(call: &mut Call<'_>) -> Result<Object> {
    Ok(extreme(call, Comparison::Greater)?.1)
}

pub fn min(call: &mut Call<'_>) -> Result<Object> {
    Ok(extreme(call, Comparison::Less)?.1)
}

/// The first NaN, or else the first number that no other beats, and its place.
fn extreme(call: &mut Call<'_>, beats: Comparison) -> Result<(usize, Object)> {
    let array = call.operand(0)?;
    call.budget.spend(array.items().len())?;
    let mut best = (0, array.items().first().ok_or_else(|| call.refuse("the array is empty"))?);
    for (at, number) in array.items().iter().enumerate() {
        if number.as_float().is_some_and(f64::is_nan) {
            return Ok((at, number.clone()));
        }
        if compare::holds(beats, number, best.1, call.budget)? {
            best = (at, number);
        }
    }
    Ok((best.0, best.1.clone()))
}

pub fn sum_of_products<'a>(
    element: E,
    mut pairs: impl Iterator<Item = (&'a Object, &'a Object)>,
) -> Result<Object> {
    let wide = widened(element);
    element.cast(&pairs.try_fold(Object::Int(0), |total, (a, b)| {
        combine(Binary::Add, wide, &total, &combine(Binary::Multiply, wide, a, b)?)
    })?)
}

pub fn dot(call: &mut Call<'_>) -> Result<Object> {
    let (a, b) = (call.operand(0)?, call.operand(1)?);
    let element = a.common_type(&b);
    if a.is_scalar() || b.is_scalar() {
        return a.zip(&b, element, call.budget, |a, b| combine(Binary::Multiply, element, a, b));
    }
    if a.items().len() != b.items().len() {
        return Err(call.refuse("the arrays must be equally long"));
    }
    call.budget.spend(a.items().len())?;
    sum_of_products(element, a.items().iter().zip(b.items()))
}
