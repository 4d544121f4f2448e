//! Gives a value that replaces a variable's own the type of that one.

use std::mem::discriminant;

use super::scope::AUTO;
use crate::expr::{Budget, Error, Expr, Object, Result, Scope};

/// The value that `text` stands for, in a variable whose value would otherwise be `default`.
pub(crate) fn interpret(text: &str, default: &Object, budget: &mut Budget) -> Result<Object> {
    match default {
        Object::Str(word) if &**word == AUTO => Ok(guess(text, budget)),
        Object::Str(_) => Ok(Object::str(text)),
        Object::Bool(_) => boolean(text),
        Object::Sequence(list)
            if matches!(list.items.first(), Some(Object::Str(_))) && !text.starts_with('[') =>
        {
            Object::list(text.split(',').map(Object::str).collect())
        }
        Object::None => Ok(guess(text, budget)),
        _ => conform(constant(text, budget)?, default, budget),
    }
}

/// The value of an expression that uses no variables.
pub(crate) fn constant(text: &str, budget: &mut Budget) -> Result<Object> {
    Expr::parse(text)?.evaluate(&NoVariables, budget)
}

/// `value`, as the type of `default`.
pub(crate) fn conform(value: Object, default: &Object, budget: &mut Budget) -> Result<Object> {
    let unfit = |wanted: &str, help| {
        Err(Error::new(format!("expected {wanted}, not {}", value.describe()), help))
    };
    let is_number = matches!(value, Object::Int(_) | Object::Float(_) | Object::Complex(_));
    match (default, &value) {
        (Object::Str(word), _) if &**word == AUTO => Ok(value),
        (Object::None, _) | (Object::Bool(_), Object::Bool(_)) => Ok(value),
        (Object::Bool(_), _) => unfit("true or false", "write `true` or `false`"),
        (Object::Str(_), Object::Sequence(_)) => unfit("text", "give one piece of text"),
        (Object::Str(_), _) => value.to_text(budget).map(Object::str),
        _ if default.is_array() => value.to_array(budget),
        (Object::Sequence(_), Object::Sequence(_)) => value.into_list(budget),
        (Object::Sequence(_), _) => Object::list(vec![value]),
        (Object::Dict(_) | Object::Pdu(_) | Object::Time(_) | Object::Callable(_), _) => {
            if discriminant(default) == discriminant(&value) {
                return Ok(value);
            }
            let wanted = format!("the same type as {}", default.describe());
            unfit(&wanted, "write it as the file writes the variable's own value")
        }
        _ if !is_number => unfit("a number", "write a number as in 2400000, 2.4e6 or 2.4M"),
        (Object::Int(_), _) => Ok(value.as_whole().map_or(value, Object::Int)),
        (Object::Float(_), _) => Ok(value.as_float().map_or(value, Object::Float)),
        _ => Ok(value),
    }
}

fn boolean(text: &str) -> Result<Object> {
    match text.trim().to_lowercase().as_str() {
        "true" | "yes" | "on" | "1" => Ok(Object::Bool(true)),
        "false" | "no" | "off" | "0" => Ok(Object::Bool(false)),
        _ => Err(Error::new("expected true or false", "write `true` or `false`")),
    }
}

/// Only a literal counts, so that a name such as `2024-10-11` is not taken for a subtraction.
fn guess(text: &str, budget: &mut Budget) -> Object {
    Expr::parse(text)
        .ok()
        .filter(|expr| expr.is_literal() && !text.contains("${"))
        .and_then(|expr| expr.evaluate(&NoVariables, budget).ok())
        .unwrap_or_else(|| Object::str(text))
}

struct NoVariables;

impl Scope for NoVariables {
    fn get(&self, name: &str) -> Option<Result<Object>> {
        // As TOML writes it, and as Python prints it.
        (name == "inf").then_some(Ok(Object::Float(f64::INFINITY)))
    }

    fn unknown(&self, name: &str) -> Error {
        Error::new(
            format!("expected a number, not `{name}`"),
            "give a number such as 2.4M, or an expression that uses no variables",
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_default_decides_the_type() {
        let cases = [
            ("'in.cu8'", "1e3.cu8", "'1e3.cu8'"),
            ("'in.cu8'", "a${b}", "'a${b}'"),
            ("'in.cu8'", "30k", "'30k'"),
            ("'auto'", "2.4M", "2400000.0"),
            ("'auto'", "cu8", "'cu8'"),
            ("1.0", "30k", "30000.0"),
            ("1.0", "-2.4M / 4", "-600000.0"),
            ("1.0", "-inf", "-inf"),
            ("1", "1e3", "1000"),
            ("1", "0.5", "0.5"),
            ("1j", "1 - 2j", "(1-2j)"),
            ("True", "OFF", "False"),
            ("[1]", "1k, 2", "[1000, 2]"),
            ("[1]", "[0.5] * 2", "[0.5, 0.5]"),
            ("[1]", "3", "[3]"),
            ("np.ones(1)", "1, 2", "np.array([1, 2], 'int64')"),
            ("['a']", "b.wav,c.wav", "['b.wav', 'c.wav']"),
            ("{'a': 1}", "{'b': 2k}", "{'b': 2000}"),
            (
                "pmt.cons({}, np.uint8([1]))",
                "pmt.cons({}, np.int8([2]))",
                "pmt.cons({}, np.array([2], 'int8'))",
            ),
            ("None", "inf", "'inf'"),
            ("None", "-30k", "-30000"),
            ("None", "[1, 2]", "[1, 2]"),
            ("None", "'30k'", "'30k'"),
            ("None", "1e3.cu8", "'1e3.cu8'"),
            ("None", "2024-10-11", "'2024-10-11'"),
            ("None", "${1}", "'${1}'"),
            ("None", "-", "'-'"),
        ];
        for (default, text, expected) in cases {
            let budget = &mut Budget::new();
            let default = Expr::parse(default).unwrap().evaluate(&NoVariables, budget).unwrap();
            assert_eq!(interpret(text, &default, budget).unwrap().to_string(), expected);
        }
    }

    #[test]
    fn a_number_does_not_replace_a_dict() {
        let budget = &mut Budget::new();
        let error = interpret("3", &constant("{'a': 1}", budget).unwrap(), budget).unwrap_err();
        assert_eq!(error.message, "expected the same type as a dict of 1, not the integer 3");
    }
}
