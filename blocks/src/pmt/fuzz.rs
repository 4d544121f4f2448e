//! PMTs, written at random and then damaged.

use cuflow_core::{Pdu, Value};
use fastrand::Rng;
use num_complex::Complex64;

use super::read::{MAX_DEPTH, MOST_VALUES};
use super::*;
use crate::mutation::{fuzz, mutated};

pub fn random_text(random: &mut Rng) -> String {
    (0..random.usize(..6)).map(|_| random.char(..='\u{800}')).collect()
}

fn random_entries(random: &mut Rng, least: usize, depth: usize) -> Vec<(String, Value)> {
    let count = random.usize(least..4);
    (0..count).map(|_| (random_text(random), random_value(random, depth))).collect()
}

/// One that GNU Radio has a form for, with up to `depth` levels within it.
pub fn random_value(random: &mut Rng, depth: usize) -> Value {
    match random.u8(..if depth == 0 { 6 } else { 9 }) {
        0 => Value::None,
        1 => random.bool().into(),
        2 => (random.i64(..) >> random.u8(..64)).into(),
        3 => random.f64().into(),
        4 => Complex64::new(random.f64(), random.f64()).into(),
        5 => random_text(random).into(),
        6 => Value::List((0..random.u8(..4)).map(|_| random_value(random, depth - 1)).collect()),
        7 => Value::Map(random_entries(random, 1, depth - 1)),
        _ => {
            let (dtype, _) = SAMPLE_TYPES[random.usize(..SAMPLE_TYPES.len())];
            let mut bytes = vec![0; random.usize(..4) * dtype.size()];
            random.fill(&mut bytes);
            Pdu::from_bytes(random_entries(random, 0, depth - 1), dtype, &bytes).into()
        }
    }
}

/// How deep it is, and how many values and bytes of samples it holds.
pub fn depth_and_size(value: &Value) -> (usize, usize) {
    let of_entries = |entries: &[(String, Value)]| -> Vec<_> {
        entries.iter().map(|(_, value)| depth_and_size(value)).collect()
    };
    let (within, bytes) = match value {
        Value::List(values) => (values.iter().map(depth_and_size).collect(), 0),
        Value::Map(entries) => (of_entries(entries), 0),
        Value::Pdu(pdu) => (of_entries(&pdu.meta), pdu.bytes().len()),
        _ => (Vec::new(), 0),
    };
    within.iter().fold((1, 1 + bytes), |all, one| (all.0.max(1 + one.0), all.1 + one.1))
}

fn written(value: &Value) -> Vec<u8> {
    let mut bytes = Vec::new();
    Writer(&mut bytes).message(value).unwrap();
    bytes
}

#[test]
fn fuzzed_pmts_are_refused_or_can_be_sent_on() {
    fuzz(1, |random| {
        let value = random_value(random, 3);
        let bytes = written(&value);
        let mut reader = Reader(&bytes);
        assert_eq!((reader.value().unwrap(), reader.0), (value, &[][..]));

        let damaged = mutated(random, &bytes);
        let Ok(value) = Reader(&damaged).value() else { return };
        let (depth, size) = depth_and_size(&value);
        assert!(depth <= MAX_DEPTH && size <= damaged.len());
        // As text, in which NaN equals itself.
        let again = Reader(&written(&value)).value().unwrap();
        assert_eq!(format!("{again:?}"), format!("{value:?}"));
    });
}

#[test]
fn nesting_and_the_count_of_values_have_limits() {
    let read = |bytes: Vec<u8>| Reader(&bytes).value().map_err(|error| error.to_string());
    let nested = |depth: usize| [[TUPLE, 0, 0, 0, 1].repeat(depth - 1), vec![NIL]].concat();
    assert_eq!(depth_and_size(&read(nested(MAX_DEPTH)).unwrap()).0, MAX_DEPTH);
    assert_eq!(read(nested(MAX_DEPTH + 1)).unwrap_err(), "it is nested over 32 deep");

    let wide = [&[TUPLE][..], &u32::MAX.to_be_bytes(), &vec![NIL; MOST_VALUES]].concat();
    assert_eq!(read(wide).unwrap_err(), "it has over 4194304 values; send a PDU");
}
