//! Controls and their values, as JSON.

use cuflow_core::Value;
use cuflow_file::{Control, Controls, Refusal, Widget};
use serde_json::{Value as Json, json};

use super::message::{Rejection, Status};

pub const DEEPEST_LIST: usize = 8;

pub fn list(controls: &Controls) -> Json {
    json!({"variables": Json::from_iter(controls.list().iter().map(describe))})
}

pub fn set(controls: &Controls, name: &str, body: &[u8]) -> Result<(), Rejection> {
    controls.set(name, value_in(body)?).map_err(|Refusal { is_unknown, message, help, .. }| {
        let status = if is_unknown { Status::NotFound } else { Status::Unprocessable };
        Rejection { status, message, help }
    })
}

pub fn value_in(body: &[u8]) -> Result<Value, Rejection> {
    let malformed = |message: String| {
        Rejection::new(Status::BadRequest, message).help(r#"send it as in {"value": 2.5}"#)
    };
    let body: Json = serde_json::from_slice(body)
        .map_err(|error| malformed(format!("the body is not JSON: {error}")))?;
    let value = body.as_object().filter(|body| body.len() == 1).and_then(|body| body.get("value"));
    let value = value.ok_or_else(|| malformed("the body must have `value`, and no more".into()))?;
    from_json(value, DEEPEST_LIST).ok_or_else(|| {
        let message = "a value must be a number, true, false, text or a list of those";
        Rejection::new(Status::Unprocessable, message)
            .help(format!("lists may nest {DEEPEST_LIST} deep; null and objects are no values"))
    })
}

fn describe(control: &Control) -> Json {
    let widget = match control.widget {
        Widget::Slider => "slider",
        Widget::Number => "number",
        Widget::Choice => "choice",
        Widget::Switch => "switch",
        Widget::Button => "button",
        Widget::Text => "text",
        Widget::Label => "label",
    };
    let choice =
        |(label, value): &(String, Value)| json!({"label": label, "value": to_json(value)});
    json!({
        "name": control.name,
        "label": control.label,
        "doc": control.doc,
        "unit": control.unit,
        "value": to_json(&control.value),
        "control": widget,
        "min": control.min,
        "max": control.max,
        "step": control.step,
        "is_integer": control.is_integer,
        "choices": Json::from_iter(control.choices.iter().map(choice)),
    })
}

fn from_json(json: &Json, depth_left: usize) -> Option<Value> {
    match json {
        Json::Bool(truth) => Some(Value::Bool(*truth)),
        Json::Number(number) => {
            number.as_i64().map(Value::Int).or(number.as_f64().map(Value::Real))
        }
        Json::String(text) => Some(Value::Text(text.clone())),
        Json::Array(items) => {
            let depth_left = depth_left.checked_sub(1)?;
            let items = items.iter().map(|item| from_json(item, depth_left));
            items.collect::<Option<_>>().map(Value::List)
        }
        Json::Null | Json::Object(_) => None,
    }
}

/// What JSON has no form for becomes an expression, which can be sent back as it is.
pub fn to_json(value: &Value) -> Json {
    plain(value).unwrap_or_else(|| expression(value).into())
}

fn plain(value: &Value) -> Option<Json> {
    match value {
        Value::None => Some(Json::Null),
        Value::Bool(truth) => Some(json!(truth)),
        Value::Int(number) => Some(json!(number)),
        Value::Real(number) => Some(json!(number)),
        Value::Text(text) => Some(json!(text)),
        Value::List(items) => items.iter().map(plain).collect(),
        _ => None,
    }
}

fn expression(value: &Value) -> String {
    match value {
        // Its own `Display` leaves all but the first few out.
        Value::List(items) => {
            format!("[{}]", Vec::from_iter(items.iter().map(expression)).join(", "))
        }
        other => other.to_string(),
    }
}
