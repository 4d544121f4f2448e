//! Recordings in parts, clipping, files that are kept, and sinks that drop.

mod clipping;
mod dropping;
mod keeping;
mod page;
mod reading;
mod rotating;

use cuflow::{Options, StageCount};
use serde_json::{Value as Json, json};

use crate::support::scratch::Scratch;
use crate::support::{Suite, Target};

const ITEMS: usize = 1000;

pub fn add(suite: &mut Suite) {
    clipping::add(suite);
    dropping::add(suite);
    keeping::add(suite);
    page::add(suite);
    reading::add(suite);
    rotating::add(suite);
}

/// A folder with `in.sigmf-meta`: ten seconds of ci16 noise at 100 items/s, and their numbers.
fn recording(captures: Json, annotations: Json) -> (Scratch, Vec<i16>) {
    let (scratch, mut random) = (Scratch::new(), fastrand::Rng::with_seed(1));
    let numbers: Vec<i16> = (0..2 * ITEMS).map(|_| random.i16(..)).collect();
    let global = json!({"core:datatype": "ci16_le", "core:sample_rate": 100.0});
    let meta = json!({"global": global, "captures": captures, "annotations": annotations});
    scratch.write("in.sigmf-meta", meta.to_string().as_bytes());
    scratch.write("in.sigmf-data", &numbers);
    (scratch, numbers)
}

fn capture(sample: u64, frequency: f64, time_of_day: &str) -> Json {
    let time = format!("2026-01-02T{time_of_day}Z");
    json!({"core:sample_start": sample, "core:frequency": frequency, "core:datetime": time})
}

fn plain_recording() -> (Scratch, Vec<i16>) {
    recording(json!([capture(0, 1e6, "03:04:05.000123")]), json!([]))
}

fn meta(scratch: &Scratch, name: &str) -> Json {
    serde_json::from_slice(&scratch.read::<u8>(name)).unwrap()
}

/// The files whose names begin so, in the order of their bytes.
fn names(scratch: &Scratch, prefix: &str) -> Vec<String> {
    let entries = std::fs::read_dir(scratch.folder()).unwrap();
    let names = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let mut names: Vec<String> = names.filter(|name| name.starts_with(prefix)).collect();
    names.sort();
    names
}

/// The sum of all the tallies of this name, if there are any.
fn tally(stages: &[StageCount], name: &str) -> Option<u64> {
    let tallies = stages.iter().flat_map(|stage| &stage.tallies);
    tallies.filter(|tally| tally.name == name).map(|tally| tally.count).reduce(|a, b| a + b)
}

fn run(scratch: &Scratch, sketch: &str) -> cuflow::Summary {
    scratch.run(sketch, &Target::Cpu.device(0), &Options::default())
}

#[track_caller]
fn assert_refused(scratch: &Scratch, sketch: &str, why: &str) {
    let plan = scratch.try_plan(sketch, &Target::Cpu.device(0), &Options::default());
    let refusal = plan.err().unwrap_or_else(|| panic!("`{sketch}` was planned"));
    assert!(refusal.contains(why), "{refusal}");
}
