//! SigMF captures and annotations come in as tags, and go out again.

use serde_json::{Value as Json, json};

use crate::support::rig::options;
use crate::support::scratch::Scratch;
use crate::support::{Need, Suite, Target};

pub fn add(suite: &mut Suite) {
    crate::tests! { suite, "sigmf_tags":
        a_copy_keeps_them on &Target::PLAIN,
        they_follow_a_shift_and_a_decimation on &Target::PLAIN,
        a_stretch_that_repeats_has_its_own on &[Target::Cpu],
        a_skip_and_a_join_keep_the_frequency_and_the_time on &[Target::Cpu],
        only_raw_files_are_appended_to on &[Target::Cpu],
        other_tags_become_annotations on &[Target::Cpu],
        bad_annotations_do_not_cost_the_samples on &[Target::Cpu],
    }
    suite.test("sigmf_tags::tar_unpacks_an_annotated_archive", &[Need::Program("tar")], || {
        let scratch = recording();
        scratch.run("<in.sigmf-meta | >out.sigmf", &Target::Cpu.device(0), &options(None, 3));
        let listing = scratch.program("tar", "-xvf out.sigmf").succeeds();
        assert_eq!(listing.text(), "out/\nout/out.sigmf-data\nout/out.sigmf-meta\n");
        assert_eq!(meta(&scratch, "out/out")["annotations"], metadata()["annotations"]);
        assert_eq!(scratch.read::<f32>("out/out.sigmf-data"), scratch.read::<f32>("in.sigmf-data"));
    });
}

fn metadata() -> Json {
    json!({
        "global": {
            "core:datatype": "cf32_le", "core:version": "1.2.0", "core:sample_rate": 1000.0,
            "core:extensions": [{"name": "signal", "version": "1.0.0", "optional": true}],
        },
        "captures": [
            {"core:sample_start": 0, "core:frequency": 1e6, "core:datetime": "2026-01-02T03:04:05Z"},
            {"core:sample_start": 600, "core:frequency": 2e6, "core:datetime": "2026-01-02T04:00:00Z",
             "core:global_index": 9000},
        ],
        "annotations": [
            {"core:sample_start": 101, "core:sample_count": 50, "core:label": "burst",
             "core:freq_lower_edge": 999_900.0, "core:freq_upper_edge": 1_000_100.0,
             "signal:detail": {"type": "digital", "order": 2}},
            {"core:sample_start": 550, "core:sample_count": 300, "core:comment": "é \"long\""},
            {"core:sample_start": 999},
        ],
    })
}

fn recording() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("in.sigmf-meta", metadata().to_string().as_bytes());
    scratch.write("in.sigmf-data", &Vec::from_iter((0..2000).map(|n| n as f32)));
    scratch
}

fn meta(scratch: &Scratch, stem: &str) -> Json {
    serde_json::from_slice(&scratch.read::<u8>(&format!("{stem}.sigmf-meta"))).unwrap()
}

fn column(entries: &Json, key: &str) -> Json {
    entries.as_array().unwrap().iter().map(|entry| entry[key].clone()).collect()
}

fn a_copy_keeps_them(target: Target) {
    let scratch = recording();
    let device = target.device(0);
    scratch.run(
        "<in.sigmf-meta | multiply_const(k = 1) | >between.sigmf",
        &device,
        &options(Some(64), 1),
    );
    scratch.run("<between.sigmf | >out.sigmf-meta", &device, &options(None, 3));
    let (written, original) = (meta(&scratch, "out"), metadata());
    assert_eq!(written["captures"], original["captures"]);
    assert_eq!(written["annotations"], original["annotations"]);
    assert_eq!(written["global"]["core:extensions"], original["global"]["core:extensions"]);
    assert_eq!(scratch.read::<f32>("out.sigmf-data"), scratch.read::<f32>("in.sigmf-data"));
}

fn they_follow_a_shift_and_a_decimation(target: Target) {
    let scratch = recording();
    let sketch = "<in.sigmf-meta | f = freq_xlating_fir_filter(taps = [1], decimation = 4, center_freq = 100)
                  f | >out.sigmf-meta
                  f | quadrature_demod() | head(items = 160) | >audio.sigmf-meta";
    scratch.run(sketch, &target.device(0), &options(Some(97), 1));
    let written = meta(&scratch, "out");
    assert_eq!(column(&written["captures"], "core:sample_start"), json!([0, 150]));
    assert_eq!(column(&written["captures"], "core:frequency"), json!([1_000_100.0, 2_000_100.0]));
    assert_eq!(column(&written["captures"], "core:global_index"), json!([null, 2250]));
    assert_eq!(column(&written["annotations"], "core:sample_start"), json!([25, 137, 249]));
    assert_eq!(column(&written["annotations"], "core:sample_count"), json!([13, 76, null]));
    let audio = meta(&scratch, "audio");
    assert_eq!(column(&audio["captures"], "core:frequency"), json!([null, null]));
    assert_eq!(column(&audio["annotations"], "core:sample_count"), json!([13, 23]));
}

fn a_stretch_that_repeats_has_its_own(target: Target) {
    let scratch = recording();
    let sketch = "<in.sigmf-meta(offset = 580, length = 100, repeat = true) | head(items = 150) | >a.sigmf-meta
                  <in.sigmf-meta(offset = 700) | >b.sigmf-meta";
    scratch.run(sketch, &target.device(0), &options(Some(33), 1));
    let (repeated, late) = (meta(&scratch, "a"), meta(&scratch, "b"));
    assert_eq!(column(&repeated["captures"], "core:sample_start"), json!([0, 20, 100, 120]));
    assert_eq!(column(&repeated["captures"], "core:frequency"), json!([1e6, 2e6, 1e6, 2e6]));
    assert_eq!(repeated["captures"][0]["core:datetime"], "2026-01-02T03:04:05.58Z");
    assert_eq!(column(&repeated["annotations"], "core:sample_start"), json!([0, 100]));
    assert_eq!(column(&repeated["annotations"], "core:sample_count"), json!([100, 50]));
    let capture = json!({"core:sample_start": 0, "core:frequency": 2e6,
        "core:datetime": "2026-01-02T04:00:00.1Z", "core:global_index": 9100});
    assert_eq!(late["captures"], json!([capture]));
}

fn a_skip_and_a_join_keep_the_frequency_and_the_time(target: Target) {
    let scratch = recording();
    let sketch = "<in.sigmf-meta | sum = add() | >sum.sigmf-meta
                  x = <in.sigmf-meta | sum:1
                  x | skiphead(items = 700) | >late.sigmf-meta";
    scratch.run(sketch, &target.device(0), &options(Some(33), 1));
    assert_eq!(meta(&scratch, "sum")["captures"], metadata()["captures"]);
    let late = meta(&scratch, "late");
    assert_eq!(column(&late["captures"], "core:frequency"), json!([2e6]));
    assert_eq!(column(&late["captures"], "core:datetime"), json!(["2026-01-02T04:00:00.1Z"]));
    assert_eq!(late["global"]["core:extensions"], metadata()["global"]["core:extensions"]);
}

fn only_raw_files_are_appended_to(target: Target) {
    let scratch = recording();
    for name in ["x.npy", "x.wav", "x.sigmf", "x.sigmf-meta"] {
        let sketch = format!("<in.sigmf-meta | >{name}(append = true)");
        let refusal =
            scratch.try_plan(&sketch, &target.device(0), &options(None, 3)).err().unwrap();
        assert!(refusal.contains("only raw samples can be appended to"), "{refusal}");
    }
}

fn other_tags_become_annotations(target: Target) {
    let scratch = Scratch::new();
    let sketch = "null_source() | head(items = 10) | stream_to_tagged_stream(packet_len = 6) | >out.sigmf-meta";
    scratch.run(sketch, &target.device(0), &options(None, 3));
    let note =
        |at| json!({"core:sample_start": at, "core:label": "packet_len", "core:comment": "6"});
    assert_eq!(meta(&scratch, "out")["annotations"], json!([note(0), note(6)]));
}

fn bad_annotations_do_not_cost_the_samples(_: Target) {
    let scratch = recording();
    let mut damaged = metadata();
    damaged["annotations"][1]["core:sample_start"] = json!("soon");
    scratch.write("in.sigmf-meta", damaged.to_string().as_bytes());
    scratch.sketch("<in.sigmf-meta | >out.cf32");
    let printed = scratch.cuflow("run graph.toml --device cpu").succeeds();
    assert!(printed.stderr.contains("ignoring 1 of 3 SigMF annotations"));
    assert!(printed.stderr.contains("`core:sample_start` must be a whole number"));
    assert_eq!(scratch.read::<f32>("out.cf32").len(), 2000);
}
