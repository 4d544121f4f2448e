//! Recordings that GNU Radio's File Meta Sink made: see `tests/oracles/file_meta`.

use serde_json::{Value as Json, json};

use crate::support::measure::assert_mentions;
use crate::support::rig::options;
use crate::support::scratch::Scratch;
use crate::support::{Suite, Target};

const INLINE: &[u8] = include_bytes!("../oracles/file_meta/inline.dat");
const DETACHED: &[u8] = include_bytes!("../oracles/file_meta/detached.dat");
const HEADERS: &[u8] = include_bytes!("../oracles/file_meta/detached.dat.hdr");

pub fn add(suite: &mut Suite) {
    crate::tests! { suite, "file_meta":
        gives_the_samples_and_the_tags on &[Target::Cpu],
        a_killed_writer_loses_no_samples on &[Target::Cpu],
        damage_is_an_error_or_a_shorter_stream on &[Target::Cpu],
    }
}

const SKETCH: &str = "s = file_meta_source(path = '${here}/in.dat'PARAMS) | >out.bin
                      s | tag_debug(path = '${here}/tags')";

fn read(scratch: &Scratch, params: &str) -> (Vec<i16>, Vec<Json>) {
    scratch.run(&SKETCH.replace("PARAMS", params), &Target::Cpu.device(0), &options(Some(2), 1));
    (scratch.read("out.bin"), scratch.json_lines("tags"))
}

fn gives_the_samples_and_the_tags(_: Target) {
    let scratch = Scratch::new();
    let tag = |index, key, value: Json| json!({"index": index, "key": key, "value": value});
    scratch.write("in.dat", INLINE);
    let (samples, tags) = read(&scratch, "");
    assert_eq!(samples, Vec::from_iter(1..=12));
    let rate = |index| tag(index, "rx_rate", json!(1000.0));
    let time = |index, seconds: f64| tag(index, "rx_time", json!([0, seconds]));
    let retune = tag(4, "rx_freq", json!(1e6));
    assert_eq!(
        tags,
        [rate(0), time(0, 0.0), rate(3), time(3, 0.003), retune, rate(4), time(4, 0.003)]
    );

    scratch.write("in.dat", DETACHED);
    scratch.write("in.hdr", HEADERS);
    let (samples, tags) = read(&scratch, ", header = '${here}/in.hdr'");
    assert_eq!(samples, Vec::from_iter(1..=12));
    let extras = [
        ("small", json!(-5)),
        ("large", json!(1u64 << 40)),
        ("complex", json!([1.0, 2.0])),
        ("bytes", json!({"meta": {}, "dtype": "uint8", "data": "0708"})),
        ("floats", json!({"meta": {}, "dtype": "float32", "data": [1.5]})),
        ("list", json!([false])),
    ];
    for (key, value) in extras {
        assert!(tags.contains(&tag(3, key, value)), "{key} in {tags:?}");
    }
}

fn a_killed_writer_loses_no_samples(_: Target) {
    let (scratch, mut bytes) = (Scratch::new(), INLINE.to_vec());
    let length = bytes.windows(6).rposition(|key| key == b"bytes\x0b").unwrap() + 6;
    bytes[length..length + 8].fill(0);
    scratch.write("in.dat", &bytes);
    assert_eq!(read(&scratch, "").0, Vec::from_iter(1..=12));
    scratch.write("in.dat", &INLINE[..length]);
    assert_eq!(read(&scratch, "").0, Vec::from_iter(1..=8));
    scratch.write("in.dat", &INLINE[..INLINE.len() - 3]);
    scratch.sketch(&SKETCH.replace("PARAMS", ""));
    let printed = scratch.cuflow("run graph.toml --device cpu").succeeds();
    assert_mentions(&printed.stderr, &["is cut off: 3 bytes are missing", "left over"]);
}

fn damage_is_an_error_or_a_shorter_stream(target: Target) {
    let (scratch, mut random) = (Scratch::new(), fastrand::Rng::with_seed(1));
    let plan =
        || scratch.try_plan(&SKETCH.replace("PARAMS", ""), &target.device(0), &options(Some(2), 1));
    scratch.write("in.dat", DETACHED);
    assert_mentions(&plan().err().unwrap(), &["bad header at byte 0", "set `header`"]);
    for _ in 0..300 {
        let mut bytes = INLINE[..random.usize(100..=INLINE.len())].to_vec();
        let at = random.usize(..bytes.len());
        bytes[at] = random.u8(..);
        scratch.write("in.dat", &bytes);
        if let Ok(plan) = plan() {
            plan.start().unwrap().wait().unwrap();
            assert!(scratch.read::<u8>("out.bin").len() < bytes.len());
        }
    }
}
