//! Slices of a run whose source is a sequence, or whose sink rotates.

use std::collections::BTreeMap;
use std::fs;

use cuflow::Options;
use serde_json::json;

use super::Case;
use crate::support::measure::assert_mentions;
use crate::support::scratch::Scratch;
use crate::support::{Suite, Target};

pub fn add(suite: &mut Suite) {
    crate::tests! { suite, "slices":
        a_stretch_of_a_sequence_rotates_into_the_same_files on &Target::PLAIN,
        gaps_are_refused_or_filled_as_in_a_single_run on &Target::PLAIN,
        a_sequence_that_loses_its_first_part_is_not_joined on &[Target::Cpu],
        a_sequence_with_a_time_may_grow on &[Target::Cpu],
    }
}

/// Ten seconds at 100 items/s, with a retune and a jump of the clock, in parts of 130 items.
fn sequence(extension: &str) -> Scratch {
    let (scratch, mut random) = (Scratch::new(), fastrand::Rng::with_seed(5));
    let annotation =
        |n: u64| json!({"core:sample_start": 47 * n, "core:sample_count": 1 + n % 4 * 90});
    let metadata = json!({
        "global": {"core:datatype": "ci16_le", "core:sample_rate": 100.0},
        "captures": [
            {"core:sample_start": 0, "core:frequency": 1e6, "core:datetime": "2026-01-02T03:00:00Z"},
            {"core:sample_start": 520, "core:frequency": 2e6, "core:datetime": "2026-01-02T04:00:00Z"},
        ],
        "annotations": Vec::from_iter((0..16).map(annotation)),
    });
    scratch.write("in.sigmf-meta", metadata.to_string().as_bytes());
    scratch.write("in.sigmf-data", &Vec::from_iter((0..2000).map(|_| random.i16(..))));
    let sketch =
        format!("<in.sigmf-meta(scale = false) | >p_{{part}}.{extension}(part_duration = 1.3)");
    scratch.run(&sketch, &Target::Cpu.device(0), &Options::default());
    scratch
}

/// The files whose names begin so.
fn files(scratch: &Scratch, prefix: &str) -> BTreeMap<String, Vec<u8>> {
    let entries = fs::read_dir(scratch.folder()).unwrap();
    let names = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let names = names.filter(|name| name.starts_with(prefix));
    names.map(|name| (name.clone(), scratch.read(&name))).collect()
}

fn take_outputs(scratch: &Scratch) -> BTreeMap<String, Vec<u8>> {
    let outputs = files(scratch, "out");
    outputs.keys().for_each(|name| fs::remove_file(scratch.path(name)).unwrap());
    outputs
}

fn remove_part(scratch: &Scratch, number: usize) -> (String, Vec<u8>) {
    let part = files(scratch, "p_").into_iter().nth(number).unwrap();
    fs::remove_file(scratch.path(&part.0)).unwrap();
    part
}

/// Nothing in `chain` may round.
fn assert_same_parts(scratch: &Scratch, chain: &str, target: Target) {
    let sketch = format!(
        "{chain} | >out_{{part}}.sigmf-meta(part_duration = 0.7)
         x | >out_{{part}}.ci16(part_size = 250)
         x | >out.sigmf-meta"
    );
    let case = Case::new(scratch, &sketch, target);
    scratch.run(&sketch, &case.device, &case.options);
    let single = take_outputs(scratch);
    assert!(single.len() > 10, "{:?}", single.keys());
    for count in [2, 11] {
        let slices = case.slicing().cut(count);
        assert_eq!(slices.len() as u64, count);
        case.run_sliced(&slices);
        let joined = take_outputs(scratch);
        assert_eq!(Vec::from_iter(joined.keys()), Vec::from_iter(single.keys()), "{chain}");
        for (name, bytes) in &single {
            let [single, joined] = [bytes, &joined[name]].map(|b| String::from_utf8_lossy(b));
            assert_eq!(joined, single, "{name}, in {count} slices of {chain}");
        }
        assert!(joined == single, "{count} slices of {chain}");
    }
}

fn a_stretch_of_a_sequence_rotates_into_the_same_files(target: Target) {
    for extension in ["sigmf-meta", "ci16"] {
        let scratch = sequence(extension);
        for chain in [
            format!("x = <p_{{part}}.{extension}"),
            format!("<p_*.{extension}(skip = 1.29, duration = 7) | x = keep_one_in_n(n = 2)"),
            format!("<p_*.{extension}(offset = 7) | x = skiphead(items = 140)"),
            format!(
                "<p_*.{extension}(from = '2026-01-02T03:00:02Z', until = '2026-01-02T04:00:03Z') \
                 | x = delay(delay = 31)"
            ),
            format!(
                "<p_*.{extension}(offset = 400, length = 270, repeat = true) \
                 | x = head(items = 900)"
            ),
        ] {
            assert_same_parts(&scratch, &chain, target);
        }
    }
}

fn gaps_are_refused_or_filled_as_in_a_single_run(target: Target) {
    let scratch = sequence("ci16");
    remove_part(&scratch, 2);
    let refusal = Case::new(&scratch, "<p_* | >out.ci16", target).try_slicing().err();
    assert_mentions(&refusal.unwrap(), &["130 items are missing before"]);
    for chain in [
        "x = <p_*(fill_gaps = true)",
        "<p_*(fill_gaps = true, offset = 300) | x = delay(delay = 31)",
        "<p_*(fill_gaps = true) | x = skiphead(items = 100)",
    ] {
        assert_same_parts(&scratch, chain, target);
    }
}

fn a_sequence_that_loses_its_first_part_is_not_joined(target: Target) {
    let numbered = Scratch::new();
    (0..8).for_each(|part| numbered.write(&format!("p_{part}.ci16"), &[part as i16; 260]));
    for scratch in [sequence("ci16"), numbered] {
        let case = Case::new(&scratch, "<p_* | >out.ci16", target);
        let slices = case.slicing().cut(2);
        let first = case.run_slice(slices[0]);
        remove_part(&scratch, 0);
        let folders = [first, case.run_slice(slices[1])];
        assert_mentions(&case.join(&folders).unwrap_err(), &["a recording has changed"]);
        assert!(files(&scratch, "out").is_empty());
    }
}

fn a_sequence_with_a_time_may_grow(target: Target) {
    let scratch = sequence("ci16");
    let (name, bytes) = remove_part(&scratch, 7);
    let case = Case::new(&scratch, "<p_* | >out.ci16", target);
    let slices = case.slicing().cut(2);
    let first = case.run_slice(slices[0]);
    scratch.write(&name, &bytes);
    case.join(&[first, case.run_slice(slices[1])]).unwrap();
    assert_eq!(scratch.read::<i16>("out.ci16"), scratch.read::<i16>("in.sigmf-data"));
}
