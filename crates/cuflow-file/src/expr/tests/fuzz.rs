//! Random expressions never panic, and their errors have a place and help.

use fastrand::Rng;

use super::*;

const EXTREMES: &[&str] = &[
    "9223372036854775807",
    "(-9223372036854775807 - 1)",
    "1e308",
    "5e-324",
    "math.nan",
    "-math.inf",
    "-1",
    "0",
    "2",
    "0.5",
    "True",
    "[]",
    "''",
    "'é%s{}'",
    "b''",
    "None",
    "{}",
    "np.ones(0)",
    "np.int8([-128])",
    "np.array([1j, math.nan])",
    "abs",
    "1j",
];
const SPLINTERS: &[&str] = &["", "", "é", "\\", "${"];
/// Each `_` is an expression.
const FORMS_OF_SYNTAX: &str = "_ + _; _ - _; _ * _; _ / _; _ // _; _ % _; _ ** _; _ << _; _ >> _; \
    _ & _; _ ^ _; -_; ~_; _ < _; _ == _; _ in _; _ and _; _ if _ else _; _[_]; _[_:_]; _[_:_:_]; \
    [_, _]; (_,); {_: _}; [_ for x in _ if _]; [x for x, y in _]; map(lambda x: _, _); max(*_); \
    f\"{_:{_}}\"";

fn seeds() -> Vec<&'static str> {
    let tables = [EXACT, ROUNDED, DESIGN, FORMS, NUMPY, NUMPY_ROUNDED, GNU_RADIO];
    tables.into_iter().flat_map(rows).map(|(text, _)| text).collect()
}

/// Tries what `make` gives in each dialect. `CUFLOW_FUZZ` multiplies the rounds.
fn fuzz(rounds: u64, make: impl Fn(&mut Rng) -> String) {
    let rounds = rounds * std::env::var("CUFLOW_FUZZ").map_or(1, |times| times.parse().unwrap());
    let (imports, mut rng, mut values) = (grc::as_recorded(), Rng::with_seed(1), 0);
    let check = |text: &str, parsed: Result<Expr>| {
        match parsed.and_then(|expr| expr.evaluate(&OneVariable, &mut Budget::of(10_000))) {
            Ok(value) => return !format!("{value} {}", value.to_value()).is_empty(),
            Err(error) => {
                assert!(text.get(error.span.unwrap()).is_some() && !error.help.is_empty())
            }
        }
        false
    };
    let mut panicked = Vec::new();
    for _ in 0..rounds {
        let text = make(&mut rng);
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            check(&text, Expr::parse(&text));
            check(&text, Expr::parse_template(&text));
            check(&text, Expr::parse_python(&text, &imports))
        }));
        match outcome {
            Ok(has_value) => values += u64::from(has_value),
            Err(_) => panicked.push(text),
        }
    }
    assert!(panicked.is_empty(), "{panicked:#?}");
    assert!(values > rounds / 20, "only {values} had a value, so little was reached");
}

#[test]
fn mutated_expressions() {
    let seeds = seeds();
    fuzz(50_000, |rng| {
        let mut text = rng.choice(&seeds).unwrap().to_string();
        for _ in 0..rng.usize(1..4) {
            // Changed numbers still parse, and so reach the library.
            let only_digits = rng.bool();
            let places = text.char_indices().filter(|(_, c)| !only_digits || c.is_ascii_digit());
            let Some((at, letter)) = rng.choice(places.collect::<Vec<_>>()) else {
                continue;
            };
            let pool = match rng.u8(..4) {
                0 => SPLINTERS,
                _ if letter.is_ascii_digit() => EXTREMES,
                _ => &seeds,
            };
            text.replace_range(at..at + letter.len_utf8(), rng.choice(pool).unwrap());
        }
        text
    });
}

struct Grammar {
    values: Vec<&'static str>,
    /// Those that the seeds call. A method starts with its dot.
    functions: Vec<&'static str>,
    forms: Vec<&'static str>,
}

impl Grammar {
    fn new() -> Self {
        let is_in_name = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '.';
        let before_brackets = seeds().into_iter().flat_map(|seed| seed.rsplit('(').skip(1));
        let mut functions: Vec<&str> =
            before_brackets.filter_map(|text| text.rsplit(|c| !is_in_name(c)).next()).collect();
        functions.sort_unstable();
        functions.dedup();
        let is_small = |seed: &&str| evaluate(seed).is_ok_and(|value| value.size() < 20);
        let values = seeds().into_iter().filter(is_small).collect();
        Self { values, functions, forms: FORMS_OF_SYNTAX.split("; ").collect() }
    }

    fn expression(&self, rng: &mut Rng, depth: u8) -> String {
        let inner = |rng: &mut Rng| {
            let depth = rng.u8(..depth);
            format!("({})", self.expression(rng, depth))
        };
        match (depth, rng.bool()) {
            (0, true) => rng.choice(EXTREMES).unwrap().to_string(),
            (0, false) => rng.choice(&self.values).unwrap().to_string(),
            (_, true) => {
                let mut parts = rng.choice(&self.forms).unwrap().split('_');
                let first = parts.next().unwrap().to_owned();
                parts.fold(first, |text, part| text + &inner(rng) + part)
            }
            (_, false) => {
                let function = rng.choice(&self.functions).unwrap();
                let owner = if function.starts_with('.') { inner(rng) } else { String::new() };
                let count = rng.choice([0, 1, 1, 1, 2, 2, 3, 4, 5, 6]).unwrap();
                let arguments = Vec::from_iter((0..count).map(|_| inner(rng)));
                format!("{owner}{function}({})", arguments.join(", "))
            }
        }
    }
}

#[test]
fn generated_expressions() {
    let grammar = Grammar::new();
    fuzz(20_000, |rng| {
        let depth = rng.u8(1..4);
        grammar.expression(rng, depth)
    });
}
