mod fuzz;
mod grc;

use num_complex::Complex64;

use super::*;

// `tests/python/refresh.py` has Python fill these in.
const EXACT: &str = include_str!("../../../tests/python/exact.tsv");
const ROUNDED: &str = include_str!("../../../tests/python/rounded.tsv");
const DESIGN: &str = include_str!("../../../tests/python/design.tsv");
const FORMS: &str = include_str!("../../../tests/python/forms.tsv");
const NUMPY: &str = include_str!("../../../tests/python/numpy.tsv");
const NUMPY_ROUNDED: &str = include_str!("../../../tests/python/numpy_rounded.tsv");
const GNU_RADIO: &str = include_str!("../../../tests/python/gnuradio.tsv");

struct OneVariable;

impl Scope for OneVariable {
    fn get(&self, name: &str) -> Option<Result<Object>> {
        (name == "rate").then_some(Ok(Object::Float(48e3)))
    }

    fn unknown(&self, name: &str) -> Error {
        unknown_name(name, ["rate"].into_iter())
    }
}

fn evaluate(text: &str) -> Result<Object> {
    Expr::parse(text)?.evaluate(&OneVariable, &mut Budget::new())
}

fn shown(result: Result<Object>) -> String {
    result.map_or("error".into(), |value| value.to_string())
}

fn rows(table: &str) -> impl Iterator<Item = (&str, &str)> {
    table.lines().map(|row| row.split_once('\t').unwrap())
}

fn numbers(value: &Object) -> Vec<Complex64> {
    match value {
        Object::Sequence(list) => list.items.iter().flat_map(numbers).collect(),
        number => vec![number.as_complex().unwrap()],
    }
}

fn assert_rows_equal(table: &str, evaluate: fn(&str) -> Result<Object>) {
    let differences: Vec<_> = rows(table)
        .map(|(text, python)| (text, python, shown(evaluate(text))))
        .filter(|(_, python, ours)| python != ours)
        .collect();
    assert!(differences.is_empty(), "{differences:#?}");
}

/// Checks each value to within `tolerance` of the largest in its row.
fn assert_rows_close(table: &str, tolerance: f64, evaluate: fn(&str) -> Result<Object>) {
    for (text, expected) in rows(table) {
        if expected == "error" {
            assert_eq!(shown(evaluate(text)), "error", "{text}");
            continue;
        }
        let [ours, theirs] = [text, expected].map(|text| evaluate(text).unwrap());
        let element = |value: &Object| value.as_array().map(|(element, _)| element);
        assert_eq!(element(&ours), element(&theirs), "{text}");
        let (ours, theirs) = (numbers(&ours), numbers(&theirs));
        assert_eq!(ours.len(), theirs.len(), "{text}");
        let peak = theirs.iter().map(|value| value.norm()).fold(0.0, f64::max);
        for (ours, theirs) in ours.iter().zip(&theirs) {
            assert!((ours - theirs).norm() <= tolerance * peak, "{text}: {ours}, not {theirs}");
        }
    }
}

#[test]
fn values_types_and_errors_match_python() {
    assert_rows_equal(EXACT, evaluate);
}

#[test]
fn transcendental_functions_match_python_to_rounding() {
    assert_rows_close(ROUNDED, 4.0 * f64::EPSILON, evaluate);
}

#[test]
fn filters_windows_and_constellations_match_gnu_radio_to_single_precision() {
    assert_rows_close(DESIGN, 1e-6, evaluate);
}

#[test]
fn additions_to_python() {
    let cases = [
        ("30k", "30000"),
        ("-2.4M", "-2400000.0"),
        ("1.1k == 1.1e3", "True"),
        ("1_0G", "10000000000"),
        ("1e3k", "error"),
        ("2 * ${rate + 1}", "96002.0"),
        ("true and not false", "True"),
        ("firdes.WIN_HANN", "1"),
        ("len(window.hann(rate / 1k))", "48"),
    ];
    for (text, expected) in cases {
        assert_eq!(shown(evaluate(text)), expected, "{text}");
    }
}

#[test]
fn templates_substitute_and_a_lone_one_keeps_its_type() {
    let cases = [
        ("", "''"),
        ("it's $5 {}", "\"it's $5 {}\""),
        ("${rate}", "48000.0"),
        (" ${rate}", "' 48000.0'"),
        ("${1}${2}", "'12'"),
        ("fm_${int(rate / 1k)}k's.wav", "\"fm_48k's.wav\""),
        ("${'}'}!", "'}!'"),
        ("${'$'}{rate}", "'${rate}'"),
        ("${rate", "error"),
        ("${}", "error"),
    ];
    for (text, expected) in cases {
        let value = Expr::parse_template(text)
            .and_then(|template| template.evaluate(&OneVariable, &mut Budget::new()));
        assert_eq!(shown(value), expected, "{text}");
    }
}

#[test]
fn errors_point_at_the_cause_and_suggest_a_cure() {
    let cases = [
        ("2 * rat + 1", "rat", "did you mean `rate`?"),
        ("1 + 2 / (3 - 3) + 4", "2 / (3 - 3)", "divisor"),
        ("firdes.lowpass(1)", "firdes.lowpass", "did you mean `low_pass`?"),
        ("low_pass(1)", "low_pass", "did you mean `firdes.low_pass`?"),
        ("window.WIN_HAMING", "window.WIN_HAMING", "`WIN_HAMMING`"),
        ("WIN_HANN", "WIN_HANN", "`window.WIN_HANN`"),
        ("[round(1, ndigit=2)]", "round(1, ndigit=2)", "`ndigits`"),
        ("1 + atan2(1)", "atan2(1)", "atan2(y, x)"),
        ("sqrt", "sqrt", "call it"),
        ("exp(1j)", "exp(1j)", "`cmath`"),
        ("range(rate)", "range(rate)", "`int(...)`"),
        ("np.load('x')", "np.load", "its value"),
        ("2.4MHz", "2.4MHz", "with no unit"),
        ("2.4 M", "M", "straight after"),
        ("rate ^ 2", "rate ^ 2", "`**`"),
        ("[1, 2] / 2", "[1, 2] / 2", "for v in x"),
        ("1 + “a”", "“", "curly quote"),
        ("f'{rate + }'", "}", "a value"),
        ("(1 + 2", "", "add `)`"),
        ("1 + 2 ** 64", "2 ** 64", "use a float"),
    ];
    for (text, culprit, help) in cases {
        let error = evaluate(text).unwrap_err();
        assert_eq!(&text[error.span.unwrap()], culprit);
        assert!(error.help.contains(help), "{text}: {}", error.help);
    }
}

#[test]
fn free_names_leave_out_loop_variables_functions_and_modules() {
    let expr = Expr::parse("[max(x, a) for x in x if b] + window.hann(n)[x:]").unwrap();
    let names: Vec<&str> = expr.free_names().into_iter().map(|(name, _)| name).collect();
    assert_eq!(names, ["x", "b", "a", "n", "x"]);
}

#[test]
fn runaway_expressions_meet_a_limit() {
    let cases = [
        ("[0] * 10 ** 12", "elements"),
        ("'ab' * 2 ** 62", "elements"),
        ("range(2 ** 62)", "elements"),
        ("[[0] * 10k] * 10k", "elements"),
        ("[x for x in [[0] * 10k] for _ in range(10k)]", "elements"),
        ("[0 for a in range(1M) for b in range(1M) if 0]", "steps"),
        ("sum([[0] * 100] * 100k, [])", "steps"),
        ("window.hann(2 ** 40)", "16777216"),
        ("firdes.low_pass(1, 1G, 1, 1)", "16777216"),
        ("9 ** 9 ** 9", "64 bits"),
        ("1 << 2 ** 62", "64 bits"),
        ("factorial(2 ** 62)", "64 bits"),
    ];
    for (text, limit) in cases {
        let message = evaluate(text).unwrap_err().message;
        assert!(message.contains(limit), "{text}: {message}");
    }
}

#[test]
fn an_equiripple_design_costs_more_than_its_taps() {
    let design = Expr::parse_python("optfir.low_pass(1, 1, 0.1, 0.11, 1, 60)", &Imports::default());
    let within = |steps| design.as_ref().unwrap().evaluate(&OneVariable, &mut Budget::of(steps));
    let taps = within(1 << 20).unwrap().size();
    assert!(within(10 * taps).unwrap_err().message.contains("steps"));
}

#[test]
fn nesting_is_bounded_and_length_is_not() {
    let nestings = [
        ("(", ")"),
        ("lambda: ", ""),
        ("[", "]"),
        ("abs(", ")"),
        ("-", ""),
        ("not ", ""),
        ("1 ** ", ""),
        ("0 if 0 else ", ""),
        ("", ".real"),
        ("[0, 0][", "]"),
        ("(0 or 1 and 1 < 1 | 1 ^ 1 & 1 << 1 + 0 * ", ")"),
    ];
    for (open, close) in nestings {
        let nested = |depth: usize| format!("{}(1){}", open.repeat(depth), close.repeat(depth));
        assert!(evaluate(&nested(45)).is_ok(), "{open}");
        assert!(evaluate(&nested(100_000)).unwrap_err().message.contains("nested"), "{open}");
    }
    let loops = format!("[0 {}]", "for x in [0] ".repeat(100_000));
    assert!(evaluate(&loops).unwrap_err().message.contains("nested"));
    assert_eq!(shown(evaluate(&["1"; 100_000].join(" + "))), "100000");
}
