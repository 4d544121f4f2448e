//! A sink cuts its stream into parts, each of them a whole recording.

use cuflow::{BlockType, Options, Stage, Tag, each_batch};
use serde_json::json;

use super::{ITEMS, assert_refused, capture, meta, names, plain_recording, recording, run};
use crate::support::rig::options;
use crate::support::scratch::Scratch;
use crate::support::{Suite, Target};

pub fn add(suite: &mut Suite) {
    crate::tests! { suite, "long_recordings::rotating":
        parts_have_every_sample_and_their_own_time on &Target::ALL,
        npy_parts_count_their_own_items on &[Target::Cpu],
        a_duration_of_broken_items_does_not_drift on &[Target::Cpu],
        sigmf_parts_share_out_the_tags on &Target::PLAIN,
        names_follow_the_tags_and_sort_though_the_clock_goes_back on &[Target::Cpu],
        a_jump_of_the_clock_starts_a_capture on &[Target::Cpu],
        a_stream_with_no_time_takes_the_clocks on &[Target::Cpu],
        an_empty_stream_leaves_one_part_and_a_failed_start_none on &[Target::Cpu],
        bad_requests_are_refused on &[Target::Cpu],
    }
}

fn parts_have_every_sample_and_their_own_time(target: Target) {
    for (extension, figures, batch) in [
        ("ci16", "_1000000Hz_100sps", 7),
        ("wav", "_1000000Hz_100sps", 125),
        ("sigmf-data", "", 333),
        ("sigmf", "", 4096),
    ] {
        let (scratch, numbers) = plain_recording();
        let sample_type = if extension == "ci16" { "auto" } else { "i16" };
        let sketch = format!(
            "<in.sigmf-meta | >p_{{part}}.{extension}(part_duration = 2.5, sample_type = '{sample_type}')"
        );
        scratch.run(&sketch, &target.device(0), &options(Some(batch), 2));
        let mut written = names(&scratch, "p_");
        written.retain(|name| name.ends_with(extension));
        assert_eq!(written.len(), 4, "{written:?}");
        for (part, second) in ["05.0", "07.5", "10.0", "12.5"].into_iter().enumerate() {
            let (name, own) = (&written[part], &numbers[500 * part..][..500]);
            let stamp = format!("20260102_0304{second}00123000Z_{:016}", 1000 * part);
            assert_eq!(*name, format!("p_{stamp}{figures}.{extension}"));
            let stored = scratch.read::<i16>(name);
            assert!(stored.windows(500).any(|window| window == own), "{name}");

            run(&scratch, &format!("<{name}(scale = false) | >alone.sigmf-meta"));
            assert_eq!(scratch.read::<i16>("alone.sigmf-data"), own);
            let alone = meta(&scratch, "alone.sigmf-meta");
            assert_eq!(alone["global"]["core:sample_rate"], 100.0);
            assert_eq!(
                alone["captures"],
                json!([capture(0, 1e6, &format!("03:04:{second}00123"))])
            );
        }
    }
}

fn npy_parts_count_their_own_items(_: Target) {
    let (scratch, numbers) = plain_recording();
    let sketch = "<in.sigmf-meta(scale = false) | stream_to_vector(items = 10) | >p_{part}.npy(part_size = 1639)";
    run(&scratch, sketch);
    let written = names(&scratch, "p_");
    assert_eq!(written.len(), 3);
    for (name, own) in written.iter().zip(numbers.chunks(800)) {
        let bytes = scratch.read::<u8>(name);
        let (header, data) = bytes.split_at(10 + usize::from(bytes[8]));
        let header = String::from_utf8_lossy(header).replace(' ', "");
        assert!(header.contains(&format!("'shape':({},10,2)", own.len() / 20)), "{header}");
        assert_eq!(data, bytemuck::cast_slice::<i16, u8>(own));
    }
}

fn a_duration_of_broken_items_does_not_drift(_: Target) {
    let (scratch, _) = plain_recording();
    run(&scratch, "<in.sigmf-meta | >p_{part}.ci16(part_duration = '1 / 3')");
    let items = |name: &String| scratch.read::<u32>(name).len();
    assert_eq!(Vec::from_iter(names(&scratch, "p_").iter().map(items)), [33, 34, 33].repeat(10));
}

fn sigmf_parts_share_out_the_tags(target: Target) {
    let with = |mut capture: serde_json::Value, key: &str, value: u64| {
        capture[key] = value.into();
        capture
    };
    let note = |start: u64, count: u64, label: &str| json!({"core:sample_start": start, "core:sample_count": count, "core:label": label});
    let point = |start: u64| json!({"core:sample_start": start, "core:label": "point"});
    let index = "core:global_index";
    let captures = json!([
        with(capture(0, 1e6, "03:00:00"), "my:gain", 3),
        with(capture(250, 2e6, "04:00:00"), index, 9000),
        capture(600, 3e6, "05:00:00"),
    ]);
    let annotations =
        json!([note(150, 300, "long"), point(199), point(200), note(700, 100, "flush")]);
    let expected = [
        (json!([captures[0]]), json!([note(150, 50, "long"), point(199)])),
        (
            json!([
                with(capture(0, 1e6, "03:00:02"), "my:gain", 3),
                with(capture(50, 2e6, "04:00:00"), index, 9000)
            ]),
            json!([note(0, 200, "long"), point(0)]),
        ),
        (json!([with(capture(0, 2e6, "04:00:01.5"), index, 9150)]), json!([note(0, 50, "long")])),
        (json!([capture(0, 3e6, "05:00:00")]), json!([note(100, 100, "flush")])),
        (json!([capture(0, 3e6, "05:00:02")]), json!([])),
    ];
    for batch in [50, 777] {
        let (scratch, _) = recording(captures.clone(), annotations.clone());
        let sketch = "x = <in.sigmf-meta | >p_{part}.sigmf-meta(part_duration = 2)
                      x | >a_{part}.sigmf(part_duration = 2)";
        scratch.run(sketch, &target.device(0), &options(Some(batch), 2));
        let parts = names(&scratch, "p_").into_iter().filter(|name| name.ends_with("meta"));
        let parts = parts.map(|name| meta(&scratch, &name));
        let parts = parts.map(|part| (part["captures"].clone(), part["annotations"].clone()));
        assert_eq!(Vec::from_iter(parts), expected);

        for sequence in ["p_{part}.sigmf-data", "p_*", "a_*.sigmf"] {
            let sketch = format!("<{sequence} | >joined.sigmf-meta");
            scratch.run(&sketch, &target.device(0), &options(Some(batch), 2));
            let joined = meta(&scratch, "joined.sigmf-meta");
            assert_eq!((&joined["captures"], &joined["annotations"]), (&captures, &annotations));
        }
    }
}

fn names_follow_the_tags_and_sort_though_the_clock_goes_back(_: Target) {
    let captures =
        [capture(0, 1e6, "03:00:00"), capture(250, 2e6, "04:00:00"), capture(600, 3e6, "02:00:00")];
    let (scratch, numbers) = recording(json!(captures), json!([]));
    run(&scratch, "<in.sigmf-meta | >p_{part}.ci16(part_size = 1000)");
    let expected = [
        "p_20260102_030000.000000000Z_0000000000000000_1000000Hz_100sps.ci16",
        "p_20260102_040000.000000000Z_0000000000001000_2000000Hz_100sps.ci16",
        "p_20260102_040002.500000000Z_0000000000002000_2000000Hz_100sps.ci16",
        "p_20260102_040002.500000000Z_0000000000003000_3000000Hz_100sps.ci16",
    ];
    assert_eq!(names(&scratch, "p_"), expected);
    run(&scratch, "<p_{part}.ci16(length = 750, scale = false) | >joined.sigmf-meta");
    assert_eq!(meta(&scratch, "joined.sigmf-meta")["captures"], json!(captures[..2]));
    assert_eq!(scratch.read::<i16>("joined.sigmf-data"), numbers[..1500]);
}

/// As a sink that drops sees it: with no capture to tell the time.
fn a_jump_of_the_clock_starts_a_capture(_: Target) {
    let (mut scratch, _) = recording(json!([capture(0, 1e6, "03:00:00")]), json!([]));
    scratch.registry.add(BlockType::new("jump", "", |builder| {
        builder.push(Stage::host(vec![builder.input(0).clone()], |_| {
            Ok(each_batch(|work| {
                if work.index() == 0 {
                    work.add_tag(0, Tag::new(300, Tag::CLOCK_JUMP, 20.5).lasting())?;
                }
                work.copy(0, 0)
            }))
        }))
    }));
    let sketch = "<in.sigmf-meta | x = jump() | >p_{part}.sigmf(part_duration = 5)
                  x | >w_{part}.wav(part_duration = 5)";
    run(&scratch, sketch);
    for (sequence, sample, time) in [("p_*", 300, "03:00:23.5"), ("w_*", 500, "03:00:25.5")] {
        run(&scratch, &format!("<{sequence} | >joined.sigmf-meta"));
        let captures = json!([capture(0, 1e6, "03:00:00"), capture(sample, 1e6, time)]);
        assert_eq!(meta(&scratch, "joined.sigmf-meta")["captures"], captures);
    }
    assert!(names(&scratch, "p_")[1].starts_with("p_20260102_030025.500000000Z_"));
}

fn a_stream_with_no_time_takes_the_clocks(_: Target) {
    let scratch = Scratch::new();
    let bytes = Vec::from_iter((0..ITEMS).map(|n| n as u8));
    scratch.write("in.u8", &bytes);
    let now = || scratch.program("date", "-u +p_%Y%m%d_%H%M%S.%NZ").succeeds().text().to_owned();
    let before = now();
    for _ in 0..2 {
        run(&scratch, "<in.u8 | >p_{part}.u8(part_size = 300)");
    }
    let (written, after) = (names(&scratch, "p_"), now());
    assert!(before < written[0] && written[7] < after, "{before} {written:?} {after}");
    let stored = written.iter().flat_map(|name| scratch.read::<u8>(name));
    assert_eq!(Vec::from_iter(stored), bytes.repeat(2));
    assert_refused(&scratch, "<p_{part}.u8 | null_sink()", "they are of different runs");
    let firsts = [0, 4].map(|part| scratch.path(&written[part]).display().to_string());
    let advice = format!("2 runs begin at `{}`, `{}`;", firsts[0], firsts[1]);
    assert_refused(&scratch, "<p_{part}.u8 | null_sink()", &advice);
}

fn an_empty_stream_leaves_one_part_and_a_failed_start_none(target: Target) {
    let (scratch, _) = plain_recording();
    let sketch = "x = <in.sigmf-meta(length = 0) | >p_{part}.wav(part_size = 100)";
    let failing = format!("{sketch}\nx | >late.wav(overwrite = false)");
    let plan = scratch.plan(&failing, &target.device(0), &Options::default());
    scratch.write("late.wav", b"x");
    assert!(plan.start().is_err() && names(&scratch, "p_").is_empty());
    run(&scratch, sketch);
    assert_eq!(names(&scratch, "p_").len(), 1);
    run(&scratch, "<p_{part}.wav | >out.cf32");
    assert!(scratch.read::<u8>("out.cf32").is_empty());
}

fn bad_requests_are_refused(_: Target) {
    let (scratch, _) = plain_recording();
    for (sink, why) in [
        ("p.ci16(part_size = 100)", "put `{part}` in it"),
        ("p.ci16(part_duration = 1)", "put `{part}` in it"),
        ("p_{part}_{part}.ci16", "may stand once"),
        ("{part}/p.ci16", "may stand once"),
        ("absent/p_{part}.ci16", "there is no directory"),
        ("p_{part}.ci16(part_size = 3)", "one item takes 4 bytes"),
        ("p_{part}.ci16(part_duration = 0.001)", "one item lasts 0.01 s"),
        ("p_{part}.ci16(append = true)", "always new files"),
        ("p_{part}.ci16(overwrite = true)", "always new files"),
    ] {
        assert_refused(&scratch, &format!("<in.sigmf-meta | >{sink}"), why);
    }
    let rateless = "<in.sigmf-data(format = 'ci16')";
    assert_refused(
        &scratch,
        &format!("{rateless} | >{{part}}.ci16(part_duration = 1)"),
        "rate is unknown",
    );
    assert_refused(&scratch, &format!("{rateless} | >{{part}}.wav"), "needs a sample rate");
}
