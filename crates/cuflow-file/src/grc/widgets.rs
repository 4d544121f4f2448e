//! Describes the Qt widgets of a file as knobs.

use super::document::Block;
use super::scope::{Params, Variables, is_variable};
use super::table;
use crate::controls::{Knob, Widget};
use crate::expr::{Expr, Object, Scope};
use crate::limits::{Choice, Limits, elements};

/// Its widgets, as they are laid out. If none of them sets anything, its plain variables too.
pub fn knobs<'a>(variables: &Variables<'a>) -> Vec<Knob> {
    let blocks = variables.document.blocks.iter().filter(|block| is_variable(block));
    let params =
        |block: &'a Block| Some(Params { variables, block, row: table::row(&block.id)?, lane: 0 });
    let (mut widgets, plain): (Vec<_>, Vec<_>) =
        blocks.filter_map(params).partition(|params| !params.row.widget.is_empty());
    widgets.sort_by_key(|params| position(params.block));
    let mut knobs: Vec<Knob> = widgets.iter().filter_map(widget).collect();
    if knobs.iter().all(|knob| knob.widget == Some(Widget::Label)) {
        knobs.extend(plain.iter().filter(|params| is_stated(params)).filter_map(bare));
    }
    knobs
}

/// Orders by `gui_hint`, which is `TAB@PAGE: ROW, COLUMN, ...`. One that has none comes last.
fn position(block: &Block) -> (bool, &str, Vec<u32>) {
    let hint = block.word("gui_hint");
    let (tab, numbers) = hint.split_once('@').unwrap_or(("", hint));
    let numbers = numbers.split(|c: char| !c.is_ascii_digit()).filter_map(|n| n.parse().ok());
    (hint.is_empty(), tab, numbers.collect())
}

/// Whether its value is written out, rather than designed or made of other variables.
fn is_stated(Params { variables, block, row, .. }: &Params<'_, '_>) -> bool {
    let is_declared = |name: &str| variables.document.block(name).is_some_and(is_variable);
    let follows = |expr: Expr| expr.free_names().iter().any(|(name, _)| is_declared(name));
    row.parameters().iter().any(|table| table.contains_key("value"))
        && !Expr::parse_python(block.word("value"), &variables.document.imports).is_ok_and(follows)
}

fn bare(Params { variables, block, .. }: &Params<'_, '_>) -> Option<Knob> {
    variables.resolve(&block.name);
    Some(Knob::new(block.name.clone(), variables.get(&block.name)?.ok()?))
}

/// An option that cannot be evaluated is left out, which leaves a plainer control.
fn widget(params: &Params<'_, '_>) -> Option<Knob> {
    let knob = bare(params)?;
    let option = |key: &str| params.evaluate(params.row.widget.get(key)?).ok();
    let number = |key| option(key)?.as_float().filter(|number| number.is_finite());
    let list = |key| option(key).filter(|list| matches!(list, Object::Sequence(_)));

    let (labels, values) = (list("labels"), list("choices"));
    let choice = |(index, value)| Choice {
        label: labels.as_ref().and_then(|labels| text(elements(labels).get(index)?)),
        value: with_truth_of(value, &knob.value),
    };
    let choices: Vec<_> = values.iter().flat_map(elements).enumerate().map(choice).collect();
    let widget = match option("kind").as_ref().and_then(text).as_deref() {
        Some("label") => Some(Widget::Label),
        Some("number") => Some(Widget::Number),
        Some("switch") if !choices.is_empty() => Some(Widget::Switch),
        Some("button") if !choices.is_empty() => Some(Widget::Button),
        _ => None,
    };
    let (min, max) = match (number("min"), number("max")) {
        (Some(start), Some(stop)) if start > stop => (Some(stop), Some(start)),
        ends => ends,
    };
    Some(Knob {
        label: option("label").as_ref().and_then(text),
        widget,
        // Qt lets a value be typed between two steps.
        limits: Limits { min, max, step: None, choices },
        increment: number("step").map(f64::abs).filter(|step| *step > 0.0),
        is_integer: option("is_integer").is_some_and(|is| is.is_true())
            && matches!(knob.value, Object::Int(_)),
        is_self_checking: false,
        ..knob
    })
}

fn text(value: &Object) -> Option<String> {
    match value {
        Object::Str(text) => Some(text.to_string()).filter(|text| !text.is_empty()),
        other => Some(other.to_string()),
    }
}

/// Files mix `True` with 1, as Python may, but a variable keeps to the one that it starts with.
fn with_truth_of(choice: &Object, value: &Object) -> Object {
    match (choice, value) {
        (Object::Int(bit @ (0 | 1)), Object::Bool(_)) => Object::Bool(*bit == 1),
        (Object::Bool(truth), Object::Int(_) | Object::Float(_)) => Object::Int((*truth).into()),
        _ => choice.clone(),
    }
}
