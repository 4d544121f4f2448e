//! Values as JSON, for SigMF and for the blocks that print.

use cuflow_core::{Dtype, Pdu, Value};
use serde_json::{Map, Value as Json, json};

/// A complex number becomes a pair, and NaN and infinity become null.
pub fn to_json(value: &Value) -> Json {
    match value {
        Value::Bool(value) => json!(value),
        Value::Int(value) => json!(value),
        Value::Real(value) => json!(value),
        Value::Complex(value) => json!([value.re, value.im]),
        Value::Text(value) => json!(value),
        Value::List(values) => values.iter().map(to_json).collect(),
        Value::Map(entries) => object(entries).into(),
        Value::Pdu(pdu) => {
            json!({"meta": object(&pdu.meta), "dtype": pdu.dtype().name(), "data": samples(pdu)})
        }
        _ => Json::Null,
    }
}

pub fn object(entries: &[(String, Value)]) -> Map<String, Json> {
    entries.iter().map(|(key, value)| (key.clone(), to_json(value))).collect()
}

/// Bytes are hexadecimal text. Other types are a list of numbers, I then Q if they are complex.
fn samples(pdu: &Pdu) -> Json {
    fn numbers<T: bytemuck::Pod + Into<Json>>(pdu: &Pdu) -> Json {
        bytemuck::cast_slice::<_, T>(pdu.bytes()).iter().copied().collect()
    }
    match pdu.dtype() {
        Dtype::ComplexUint8 => numbers::<u8>(pdu),
        Dtype::Int8 | Dtype::ComplexInt8 => numbers::<i8>(pdu),
        Dtype::Uint16 => numbers::<u16>(pdu),
        Dtype::Int16 | Dtype::ComplexInt16 => numbers::<i16>(pdu),
        Dtype::Uint32 => numbers::<u32>(pdu),
        Dtype::Int32 => numbers::<i32>(pdu),
        Dtype::Int64 => numbers::<i64>(pdu),
        Dtype::Float32 | Dtype::Complex64 => numbers::<f32>(pdu),
        Dtype::Float64 | Dtype::Complex128 => numbers::<f64>(pdu),
        _ => pdu.bytes().iter().map(|byte| format!("{byte:02x}")).collect::<String>().into(),
    }
}

pub fn from_json(json: &Json) -> Value {
    match json {
        Json::Null => Value::None,
        Json::Bool(value) => Value::Bool(*value),
        Json::Number(number) => number
            .as_i64()
            .map(Value::Int)
            .or(number.as_f64().map(Value::Real))
            .unwrap_or(Value::None),
        Json::String(text) => Value::Text(text.clone()),
        Json::Array(items) => Value::List(items.iter().map(from_json).collect()),
        Json::Object(entries) => from_object(entries),
    }
}

pub fn from_object(entries: &Map<String, Json>) -> Value {
    Value::map(entries.iter().map(|(key, value)| (&**key, from_json(value))))
}
