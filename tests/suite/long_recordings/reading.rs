//! A source reads a sequence, or a stretch of it, as one stream.

use std::fs;

use cuflow::Options;
use serde_json::json;

use super::{assert_refused, capture, meta, names, plain_recording, recording, run, tally};
use crate::support::patience::wait_for;
use crate::support::rig::options;
use crate::support::scratch::Scratch;
use crate::support::{Suite, Target};

pub fn add(suite: &mut Suite) {
    crate::tests! { suite, "long_recordings::reading":
        any_stretch_of_any_format_is_exact on &Target::PLAIN,
        large_reads_cross_parts on &Target::PLAIN,
        shaped_items_and_audio_come_back on &[Target::Cpu],
        times_follow_the_clock_over_a_jump on &[Target::Cpu],
        bad_stretches_are_refused on &[Target::Cpu],
        a_missing_part_is_an_error_or_a_gap on &Target::PLAIN,
        a_part_that_goes_during_the_run_is_named on &[Target::Cpu],
        other_programs_parts_are_joined_by_number_or_time on &[Target::Cpu],
        strangers_are_refused on &[Target::Cpu],
    }
    let name = "long_recordings::reading::thousands_of_parts_need_few_descriptors";
    suite.alone(&[Target::Cpu], name, thousands_of_parts_need_few_descriptors);
}

/// The plain recording, in parts of 130 items.
fn sequence(extension: &str) -> (Scratch, Vec<i16>) {
    let (scratch, numbers) = plain_recording();
    run(&scratch, &format!("<in.sigmf-meta | >p_{{part}}.{extension}(part_duration = 1.3)"));
    (scratch, numbers)
}

fn any_stretch_of_any_format_is_exact(target: Target) {
    for extension in ["ci16", "ci24_be", "wav", "sigmf-meta", "sigmf"] {
        let (scratch, numbers) = sequence(extension);
        for (params, items, second) in [
            ("offset = 0", 0..1000, "05.000123"),
            ("offset = 260, length = 130", 260..390, "07.600123"),
            ("offset = 129, length = 600", 129..729, "06.290123"),
            ("skip = 4.5, duration = 99", 450..1000, "09.500123"),
            (
                "from = '2026-01-02T03:04:07Z', until = '2026-01-02T04:04:12+01:00'",
                200..700,
                "07.000123",
            ),
        ] {
            let sketch =
                format!("<p_{{part}}.{extension}({params}) | >out.sigmf-meta(sample_type = 'i16')");
            scratch.run(&sketch, &target.device(0), &options(Some(97), 2));
            let expected = &numbers[2 * items.start..2 * items.end];
            assert_eq!(scratch.read::<i16>("out.sigmf-data"), expected, "{sketch}");
            let captures = json!([capture(0, 1e6, &format!("03:04:{second}"))]);
            assert_eq!(meta(&scratch, "out.sigmf-meta")["captures"], captures, "{sketch}");
        }
        let source = format!("<p_*.{extension}(offset = 100, length = 200, repeat = true)");
        run(&scratch, &format!("{source} | head(items = 600) | >out.ci16"));
        assert_eq!(scratch.read::<i16>("out.ci16"), numbers[200..600].repeat(3));
    }
}

fn large_reads_cross_parts(target: Target) {
    let (scratch, mut bytes) = (Scratch::new(), vec![0u8; 6_000_000]);
    fastrand::Rng::with_seed(3).fill(&mut bytes);
    scratch.write("in.cu8", &bytes);
    for sketch in
        ["<in.cu8(rate = 2.4e6) | >p_{part}.cu8(part_size = 700_001)", "<p_*.cu8 | >out.cu8"]
    {
        scratch.run(sketch, &target.device(0), &Options::default());
    }
    assert_eq!(names(&scratch, "p_").len(), 9);
    assert!(scratch.read::<u8>("out.cu8") == bytes);
    // Times that are not whole nanoseconds must not pass for jumps.
    run(&scratch, "<p_*.cu8(scale = false) | >out.sigmf-meta");
    assert_eq!(meta(&scratch, "out.sigmf-meta")["captures"].as_array().unwrap().len(), 1);
}

fn shaped_items_and_audio_come_back(_: Target) {
    let (scratch, numbers) = plain_recording();
    let sketch =
        "x = <in.sigmf-data(format = 'i16', shape = 4, rate = 50) | >r_{part}.i16(part_size = 999)
                  x | >w_{part}.wav(part_size = 999)";
    run(&scratch, sketch);
    for source in ["r_{part}.i16(shape = 4, skip = 3)", "w_{part}.wav(skip = 3)"] {
        run(&scratch, &format!("<{source} | >out.sigmf-meta(sample_type = 'i16')"));
        assert_eq!(scratch.read::<i16>("out.sigmf-data"), numbers[600..]);
        let out = meta(&scratch, "out.sigmf-meta");
        assert_eq!(out["global"]["core:num_channels"], 4);
        assert_eq!(out["captures"].as_array().unwrap().len(), 1);
    }
}

fn times_follow_the_clock_over_a_jump(_: Target) {
    let captures = json!([capture(0, 1e6, "03:00:00"), capture(250, 2e6, "04:00:00")]);
    let (scratch, numbers) = recording(captures, json!([]));
    run(&scratch, "<in.sigmf-meta | >p_{part}.sigmf(part_duration = 1)");
    for path in ["in.sigmf-meta", "p_{part}.sigmf"] {
        for (from, until, items) in [
            ("03:00:01", "03:30:00", 100..250),
            ("03:30:00", "04:00:01", 250..350),
            ("04:00:02", "09:00:00", 450..1000),
        ] {
            let params = format!("from = '2026-01-02T{from}Z', until = '2026-01-02T{until}Z'");
            run(&scratch, &format!("<{path}({params}) | >out.ci16"));
            assert_eq!(scratch.read::<i16>("out.ci16"), numbers[2 * items.start..2 * items.end]);
        }
    }
}

fn bad_stretches_are_refused(_: Target) {
    let (scratch, _) = sequence("ci16");
    for (source, why) in [
        ("p_*(offset = 1001)", "holds only 1000 items"),
        ("p_*(skip = 11)", "which lasts 10 s"),
        ("p_*(skip = -1)", "is negative"),
        ("p_*(offset = 1, skip = 1)", "`skip` cannot be set with `offset`"),
        ("p_*(length = 1, duration = 1)", "`duration` cannot be set with `length`"),
        ("p_*(from = '2026-01-02T03:04:06')", "is not a time with a zone"),
        ("p_*(from = '2026-01-02T03:00:00Z')", "starts at 2026-01-02T03:04:05.000123Z"),
        ("p_*(skip = 5, until = '2026-01-02T03:04:06Z')", "is before the start"),
        ("in.sigmf-data(format = 'ci16', skip = 1)", "needs the rate"),
        (
            "in.sigmf-data(format = 'ci16', from = '2026-01-02T03:00:00Z')",
            "needs the recording's time",
        ),
        ("q_*", "no file matches"),
        ("q_{part}.ci16", "no file matches"),
    ] {
        assert_refused(&scratch, &format!("<{source} | null_sink()"), why);
    }
}

fn a_missing_part_is_an_error_or_a_gap(target: Target) {
    let (scratch, mut numbers) = sequence("ci16");
    let parts = names(&scratch, "p_");
    fs::remove_file(scratch.path(&parts[2])).unwrap();
    scratch.write(&parts[5], &numbers[1300..1500]);
    assert_refused(&scratch, "<p_* | null_sink()", "130 items are missing before");
    assert_refused(&scratch, "<p_*(offset = 390) | null_sink()", "30 items are missing before");
    run(&scratch, "<p_*(offset = 390, length = 360) | >out.ci16");
    assert_eq!(scratch.read::<i16>("out.ci16"), numbers[780..1500]);

    let sketch = "<p_*(offset = 300, fill_gaps = true) | >out.sigmf-meta(sample_type = 'i16')";
    let mut options = options(Some(64), 2);
    let summary = scratch.run(sketch, &target.device(0), &options);
    assert_eq!(tally(&summary.stages, "missing items"), Some(120));
    numbers[520..780].fill(0);
    numbers[1500..1560].fill(0);
    assert_eq!(scratch.read::<i16>("out.sigmf-data"), numbers[600..]);
    let gap = |start: u64, count: u64| {
        json!({"core:sample_start": start, "core:sample_count": count, "core:label": "gap",
               "core:comment": count.to_string()})
    };
    let out = meta(&scratch, "out.sigmf-meta");
    assert_eq!(out["annotations"], json!([gap(0, 90), gap(450, 30)]));
    assert_eq!(out["captures"], json!([capture(0, 1e6, "03:04:08.000123")]));

    options.fail_on_loss = true;
    let run = scratch.plan(sketch, &target.device(0), &options).start().unwrap();
    let error = format!("{:#}", wait_for(run).unwrap_err());
    assert!(error.contains("missing items: 90"), "{error}");

    fs::remove_file(scratch.path(&parts[0])).unwrap();
    scratch.sketch("<p_*(length = 10) | null_sink()");
    let printed = scratch.cuflow("run graph.toml --device cpu").succeeds();
    assert!(printed.stderr.contains("was not the first part written"), "{}", printed.stderr);
}

fn a_part_that_goes_during_the_run_is_named(target: Target) {
    let (scratch, _) = sequence("wav");
    let part = &names(&scratch, "p_")[4];
    let plan = scratch.plan("<p_* | >out.cf32", &target.device(0), &Options::default());
    fs::remove_file(scratch.path(part)).unwrap();
    let error = format!("{:#}", wait_for(plan.start().unwrap()).unwrap_err());
    assert!(error.contains(part), "{error}");
}

fn other_programs_parts_are_joined_by_number_or_time(_: Target) {
    let scratch = Scratch::new();
    (0..12).for_each(|part| scratch.write(&format!("n_{part}.u8"), &[part as u8; 2]));
    run(&scratch, "<n_*.u8 | >out.u8");
    assert_eq!(scratch.read::<u8>("out.u8"), Vec::from_iter((0..24).map(|n| n / 2)));
    fs::remove_file(scratch.path("n_7.u8")).unwrap();
    assert_refused(&scratch, "<n_*.u8 | null_sink()", "a number is missing between them");

    // Each lasts 2.5 s, and its name gives only whole seconds.
    let write =
        |second: u8| scratch.write(&format!("t_20260102_0304{second}Z_4sps.u8"), &[second; 10]);
    [10, 12, 15, 20].into_iter().for_each(write);
    assert_refused(&scratch, "<t_* | null_sink()", "10 items are missing before");
    run(&scratch, "<t_*(fill_gaps = true, scale = false) | >out.sigmf-meta");
    let expected = [10, 12, 15, 128, 20].map(|byte| [byte; 10]);
    assert_eq!(scratch.read::<u8>("out.sigmf-data"), expected.as_flattened());
    assert_eq!(meta(&scratch, "out.sigmf-meta")["captures"].as_array().unwrap().len(), 1);
    write(21);
    assert_refused(&scratch, "<t_* | null_sink()", "it starts 1.5 s too soon");

    for name in ["r_20260102_030410Z.u8", "r_20260102_030415Z.u8"] {
        scratch.write(name, &[0u8; 10]);
    }
    assert_refused(&scratch, "<r_*(rate = 4) | null_sink()", "10 items are missing before");

    scratch.write("odd[1].u8", &[7u8]);
    run(&scratch, "<odd[1].u8 | >out.u8");
    assert_eq!(scratch.read::<u8>("out.u8"), [7]);
}

fn strangers_are_refused(_: Target) {
    for (stranger, why) in [
        ("p_z_100sps.ci8", "it holds 1 x ci8 at 100 items/s, not 1 x ci16"),
        ("p_z_200sps.ci16", "at 200 items/s, not"),
        ("p_z_100sps.ci16", "only one of them has a part's stamp"),
        ("p_notes.txt", "does not say how its samples are stored"),
    ] {
        let (scratch, numbers) = sequence("ci16");
        scratch.write(stranger, &[0u8; 8]);
        assert_refused(&scratch, "<p_* | null_sink()", why);
        run(&scratch, "<p_{part}.ci16 | >out.ci16");
        assert_eq!(scratch.read::<i16>("out.ci16"), numbers);
    }
    let scratch = Scratch::new();
    ["a1.ci16", "a2.ci16"].iter().for_each(|name| scratch.write(name, &[0u8; 6]));
    assert_refused(&scratch, "<a?.ci16 | null_sink()", "ends within an item");
}

fn thousands_of_parts_need_few_descriptors(_: Target) {
    let limit = libc::rlimit { rlim_cur: 64, rlim_max: 64 };
    // SAFETY: it reads one `rlimit`.
    assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_NOFILE, &limit) }, 0);
    let (scratch, mut bytes) = (Scratch::new(), vec![0u8; 30_000]);
    fastrand::Rng::with_seed(4).fill(&mut bytes);
    scratch.write("in.u8", &bytes);
    run(&scratch, "<in.u8(rate = 7e3, scale = false) | >p_{part}.sigmf-meta(part_size = 10)");
    assert_eq!(names(&scratch, "p_").len(), 2 * 3000);
    run(&scratch, "<p_{part}.sigmf-meta(scale = false) | >out.sigmf-meta");
    assert!(scratch.read::<u8>("out.sigmf-data") == bytes);
    assert_eq!(meta(&scratch, "out.sigmf-meta")["captures"].as_array().unwrap().len(), 1);
}
