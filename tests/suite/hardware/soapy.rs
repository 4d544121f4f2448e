//! The Soapy blocks, through libSoapySDR and `tests/soapy/driver.cpp`.

use std::f64::consts::TAU;

use cuflow::{Complex64, Options};

use super::peers::{ALSA, SOAPY, load_driver};
use super::{CPU, TAGS, USUAL, needing, noise, scaled, tags};
use crate::support::measure::{Audio, assert_mentions, assert_near, mean_and_deviation, widen};
use crate::support::patience::{wait_for, wait_until};
use crate::support::process::Process;
use crate::support::scratch::Scratch;
use crate::support::{Need, Suite, Target, folder};

const RECORDINGS: &str = "CUFLOW_RECORDINGS";
const FM_RADIO: &str = include_str!("../../../flowgraphs/fm_radio.toml");
const TUNED: &str = "args = 'driver=uhd', rate = 1e6, frequency = 100e6";

pub fn add(suite: &mut Suite) {
    needing! { suite, "soapy", SOAPY;
        each_format_is_scaled_to_one on USUAL,
        every_setting_reaches_its_channel on CPU,
        a_retune_is_tagged_on_its_first_item on USUAL,
        only_the_channel_that_moved_is_tagged on CPU,
        a_timed_loss_is_filled_with_zeros on USUAL,
        an_untimed_or_long_loss_is_tagged on CPU,
        a_radio_that_vanishes_leaves_whole_outputs on USUAL,
        a_silent_radio_can_be_stopped on CPU,
        what_the_radio_does_not_take_is_told on CPU,
        the_sink_quantises_and_clips on USUAL,
        the_sink_counts_underruns_and_notices_a_loss on CPU,
    }
    needing! { suite, "soapy", &[SOAPY, &[Need::Folder(RECORDINGS)]].concat();
        a_real_voice_gives_its_known_answer on USUAL,
    }
    needing! { suite, "soapy", &[SOAPY, &[ALSA]].concat();
        the_example_plays_a_station on USUAL,
    }
    needing! { suite, "soapy", &[];
        planning_needs_no_radio on CPU,
    }
}

fn run(scratch: &Scratch, radio: &str, sketch: &str, target: Target) -> Process {
    scratch.sketch(sketch);
    scratch.run_with_radio(radio, "graph.toml", target)
}

fn each_format_is_scaled_to_one(target: Target) {
    const ITEMS: usize = 50_000;
    let (narrow, wide) = (noise(2 * ITEMS, 128), noise(2 * ITEMS, 2048));
    let signed = Vec::from_iter(narrow.iter().map(|x| *x as u8));
    let unsigned = Vec::from_iter(narrow.iter().map(|x| (x + 128) as u8));
    let (shorts, floats) = (bytemuck::cast_slice(&wide), scaled(&wide, 100.0));
    let cases: [(&str, &str, &[u8], Vec<f32>); 6] = [
        ("rtlsdr'", "CS8,scale=128", &signed, scaled(&narrow, 128.0)),
        ("test', format = 'cu8'", "CU8,scale=128", &unsigned, scaled(&narrow, 128.0)),
        ("bladerf'", "CS16,scale=2048", shorts, scaled(&wide, 2048.0)),
        ("uhd'", "CS16,scale=32767", shorts, scaled(&wide, 32768.0)),
        ("uhd', full_scale = 4096", "CS16,scale=4096", shorts, scaled(&wide, 4096.0)),
        ("test'", "CF32,scale=1", bytemuck::cast_slice(&floats), floats.clone()),
    ];
    for (params, native, played, expected) in cases {
        let scratch = Scratch::new();
        scratch.write("rx0.bin", played);
        let sketch = format!(
            "soapy_source(rate = 1e6, frequency = 1e8, args = 'driver={params}) | \
             head(items = {ITEMS}) | >out.cf32"
        );
        run(&scratch, &format!("native={native},script=3000:timeout:20"), &sketch, target)
            .succeeds();
        assert!(scratch.read::<f32>("out.cf32") == expected, "{params}");
        scratch.assert_radio_got(&[&format!("stream rx {}", native.split(',').next().unwrap())]);
    }
}

fn every_setting_reaches_its_channel(target: Target) {
    let (scratch, first, second) = (Scratch::new(), noise(4000, 999), noise(4002, 999));
    scratch.write("rx0.bin", &first);
    scratch.write("rx1.bin", &second);
    let sketch = "radio = soapy_source(args = 'driver=uhd,serial=42', rate = 2e6, \
        channels = [1, 0], frequency = [433e6, 868e6], gain = 20, gains = { LNA = [8, 16] }, \
        antenna = ['RX2', 'RX'], bandwidth = 1.5e6, ppm = -2.5, agc = false, dc_removal = true, \
        settings = ['biastee=true', 'notch=true'], tune_args = ['OFFSET=1e6', ''], \
        stream_args = 'buffers=4', clock_source = 'external', clock_rate = 32e6)
        radio:0 | head(items = 2000) | >a.cf32
        radio:1 | head(items = 2000) | >b.cf32";
    run(&scratch, "", sketch, target).succeeds();
    assert!(scratch.read::<f32>("a.cf32") == scaled(&second[..4000], 32768.0));
    assert!(scratch.read::<f32>("b.cf32") == scaled(&first, 32768.0));
    let expected = "open uhd 42; clock_source external; clock_rate 32000000; rate 1 2000000; \
        rate 0 2000000; setting biastee true; antenna 1 RX2; bandwidth 1 1500000; ppm 1 -2.5; \
        dc_removal 1 1; frequency 1 433000000; tune_args OFFSET=1e6; agc 1 0; gain 1 all 20; \
        gain 1 LNA 8; setting 0 notch true; antenna 0 RX; bandwidth 0 1500000; ppm 0 -2.5; \
        dc_removal 0 1; frequency 0 868000000; agc 0 0; gain 0 all 20; gain 0 LNA 16; \
        stream rx CS16; stream_args buffers=4; activate; deactivate; close_stream; close";
    assert_eq!(scratch.radio_log().join("; "), expected);
}

fn start(scratch: &Scratch, radio: &str, chains: &str, target: Target) -> cuflow::Run {
    load_driver();
    let sketch = format!(
        "radio = soapy_source(args = 'driver=uhd,folder=${{here}},{radio}', rate = 1e5, \
         frequency = 100e6, gain = 10, scale = false, timeout = 600)\n{chains}"
    );
    scratch.plan(&sketch, &target.device(1), &Options::default()).start().unwrap()
}

fn a_retune_is_tagged_on_its_first_item(target: Target) {
    let scratch = Scratch::new();
    let run = start(&scratch, "", &format!("radio | >out.ci16\nradio | {TAGS}"), target);
    let last = || std::fs::read(scratch.path("out.ci16")).unwrap().as_chunks().0.last().copied();
    let await_state = |state: [i16; 2]| {
        wait_until("the change is seen", || last() == Some(bytemuck::cast::<_, [u8; 4]>(state)));
    };
    await_state([100, 10]);
    let changes = [("frequency", 103e6, [103, 10]), ("gain", 30.0, [103, 30])];
    for (name, value, state) in changes.into_iter().chain([("frequency", 99e6, [99, 30])]) {
        run.handle().set(&format!("radio.{name}"), value).unwrap();
        await_state(state);
    }
    let refusal = run.handle().set("radio.rate", 2e5).unwrap_err().to_string();
    assert_mentions(&refusal, &["`rate` cannot change"]);
    run.handle().set("radio.frequency", 5.0).unwrap();
    let error = format!("{:#}", wait_for(run).unwrap_err());
    assert_mentions(&error, &["`radio`", "cannot tune to 5 Hz", "does not lock"]);

    let items: Vec<[i16; 2]> = scratch.read("out.ci16");
    let first = |megahertz| items.iter().position(|item| item[0] == megahertz).unwrap();
    let up = format!("retune=3000000.0@{}", first(103));
    assert_eq!(tags(&scratch), [up, format!("retune=-1000000.0@{}", first(99))]);
    let live = scratch.radio_log().into_iter().skip_while(|line| line != "activate");
    let expected = ["activate", "frequency 0 103000000", "gain 0 all 30", "frequency 0 99000000"];
    assert_eq!(Vec::from_iter(live.take(4)), expected);
}

fn only_the_channel_that_moved_is_tagged(target: Target) {
    let scratch = Scratch::new();
    load_driver();
    let sketch = format!(
        "radio = soapy_source(args = 'driver=uhd,folder=${{here}}', rate = 1e5, channels = [0, 1], \
         frequency = [100e6, 200e6], timeout = 600)
         radio:0 | tag_debug(path = '${{here}}/first.json')
         radio:1 | {TAGS}"
    );
    let run = scratch.plan(&sketch, &target.device(1), &Options::default()).start().unwrap();
    for (frequencies, file) in [([101e6, 200e6], "first.json"), ([101e6, 205e6], "tags.json")] {
        run.handle().set("radio.frequency", frequencies.to_vec()).unwrap();
        wait_until("the tag comes", || !scratch.read::<u8>(file).is_empty());
    }
    run.handle().stop();
    wait_for(run).unwrap();
    assert!(matches!(&tags(&scratch)[..], [only] if only.starts_with("retune=5000000.0@")));
    let first = String::from_utf8(scratch.read("first.json")).unwrap();
    assert!(first.lines().count() == 1 && first.contains(":1000000.0"), "{first}");
}

/// Plays 100,000 items of noise, and runs until `items` have come.
fn with_losses(scratch: &Scratch, radio: &str, rate: f64, items: usize, target: Target) -> Process {
    scratch.write("rx0.bin", &noise(200_000, 32768));
    let sketch = format!(
        "soapy_source(args = 'driver=uhd', rate = {rate}, frequency = 1e8) | \
         kept = head(items = {items}) | >out.cf32\nkept | {TAGS}"
    );
    run(scratch, radio, &sketch, target)
}

fn a_timed_loss_is_filled_with_zeros(target: Target) {
    let scratch = Scratch::new();
    // The second is longer than a batch, and the driver does not report the third.
    let radio = "clock=1,script=1000:overflow:250;5000:overflow:30000;60000:skip:1";
    let printed = with_losses(&scratch, radio, 300e3, 100_000, target).succeeds();
    let mut expected = scaled(&noise(200_000, 32768), 32768.0);
    for gap in [1000..1250, 5000..35_000, 60_000..60_001] {
        expected[2 * gap.start..2 * gap.end].fill(0.0);
    }
    assert!(scratch.read::<f32>("out.cf32") == expected);
    assert_eq!(tags(&scratch), ["gap=250@1000+250", "gap=30000@5000+30000", "gap=1@60000+1"]);
    assert_mentions(&printed.stderr, &["overflows: 2\n", "lost items: 30251\n"]);
}

fn an_untimed_or_long_loss_is_tagged(target: Target) {
    let played = scaled(&noise(200_000, 32768), 32768.0);
    let timed = ["overrun=40000@1000", "clock_jump=1.25@1000"];
    for (clock, expected) in [("", &["overrun=0@1000"][..]), ("clock=1", &timed)] {
        let (scratch, radio) = (Scratch::new(), format!("{clock},script=1000:overflow:40000"));
        let printed = with_losses(&scratch, &radio, 32e3, 60_000, target).succeeds();
        assert!(scratch.read::<f32>("out.cf32") == [&played[..2000], &played[82_000..]].concat());
        assert_eq!(tags(&scratch), expected);
        assert_mentions(&printed.stderr, &["overflows: 1\n"]);

        let strict = scratch.run_with_radio(&radio, "graph.toml --fail-on-loss", target).exits(1);
        assert_mentions(&strict.stderr, &["overflows: 1", "fail on loss"]);
        assert!(scratch.read::<f32>("out.cf32") == played[..2000]);
    }
}

fn a_radio_that_vanishes_leaves_whole_outputs(target: Target) {
    let played = noise(2 * 77_777, 32768);
    let ends =
        [("fail", "STREAM_ERROR"), ("throw", "the cable is out"), ("", "`timeout` of 300ms")];
    for (fault, cause) in ends {
        let scratch = Scratch::new();
        scratch.write("rx0.bin", &played);
        let sketch =
            format!("radio = soapy_source({TUNED}, timeout = 0.3) | complex_to_real() | >out.wav");
        let printed = run(&scratch, &format!("script=77777:{fault}"), &sketch, target).exits(1);
        assert_mentions(&printed.stderr, &["`radio`", "`driver=uhd` has gone", cause]);
        let real_parts = played.iter().step_by(2).map(|x| f64::from(*x) / 32768.0);
        assert!(Audio::parse(&scratch.read("out.wav")).samples.into_iter().eq(real_parts));
        assert_eq!(scratch.radio_log().last().unwrap(), "close");
    }
}

fn a_silent_radio_can_be_stopped(target: Target) {
    let (scratch, played) = (Scratch::new(), noise(20, 999));
    scratch.write("rx0.bin", &played);
    let run = start(&scratch, "", "radio | >out.ci16", target);
    wait_until("a part batch comes", || scratch.read::<u8>("out.ci16").len() == 40);
    run.handle().stop();
    assert!(wait_for(run).unwrap().stopped);
    assert_eq!(scratch.read::<i16>("out.ci16"), played);
}

fn what_the_radio_does_not_take_is_told(target: Target) {
    let cases = [
        ("step=3e5", TUNED.into(), 1, "runs at 900000 samples a second, not 1000000"),
        ("step=1000001", TUNED.into(), 0, "runs at 1000001 samples a second, not 1000000"),
        ("", TUNED.replace("= 1e6", "= 1e9"), 1, "refuses 1000000000 samples a second"),
        ("", TUNED.replace("100e6", "3e9"), 1, "tunes to 2000000000 Hz, not 3000000000"),
        ("", TUNED.replace("uhd", "absent"), 1, "cannot open the radio `driver=absent`"),
        ("scale=2048", TUNED.into(), 1, "set `full_scale = 2048`"),
        (
            "native=CS8",
            TUNED.into(),
            1,
            r#"no ci16 format; set `format` to one of ["ci8", "cf32"]"#,
        ),
        ("", format!("{TUNED}, channels = 2"), 1, "has 2 channels to receive on"),
        ("", format!("{TUNED}, antenna = 'LNAW'"), 1, r#"no antenna `LNAW`; it has ["RX", "#),
        ("", format!("{TUNED}, gains = {{ IF = 3 }}"), 1, "no amplifier `IF`"),
        ("", format!("{TUNED}, clock_source = 'gps'"), 1, "no clock source `gps`"),
        ("", format!("{TUNED}, gain = 90"), 0, "gain is 60 dB, not 90"),
        ("", format!("{TUNED}, settings = 'bias=1'"), 0, "may ignore `bias`"),
        ("", TUNED.replace("100e6", "100000400"), 0, "tunes to 100000000 Hz, not 100000400"),
    ];
    let scratch = Scratch::new();
    for (radio, params, status, expected) in cases {
        let sketch = format!("soapy_source({params}) | head(items = 10) | {TAGS}");
        assert_mentions(&run(&scratch, radio, &sketch, target).exits(status).stderr, &[expected]);
    }
    assert_eq!(tags(&scratch), ["retune=-400.0@0"]);
}

fn the_sink_quantises_and_clips(target: Target) {
    let (scratch, wanted) = (Scratch::new(), noise(100_000, 3000));
    scratch.write("in.cf32", &scaled(&wanted, 2048.0));
    let sketch = "in = <in.cf32(rate = 1e6)
        out = soapy_sink(args = 'driver=bladerf', frequency = 435e6, gain = 5, channels = [0, 1])
        in | out:0
        in | multiply_const(k = -1) | out:1";
    run(&scratch, "scale=2048,script=700:timeout:9", sketch, target).succeeds();
    for (file, sign) in [("tx0.bin", 1), ("tx1.bin", -1)] {
        let clipped = wanted.iter().map(|x| (sign * x).clamp(-2048, 2047));
        assert!(scratch.read::<i16>(file).into_iter().eq(clipped), "{file}");
    }
    scratch.assert_radio_got(&["rate 1 1000000", "frequency 1 435000000", "gain 0 all 5"]);
    let ending = "end_burst 50000; deactivate; close_stream; close";
    assert!(scratch.radio_log().join("; ").ends_with(ending));
}

fn the_sink_counts_underruns_and_notices_a_loss(target: Target) {
    let (scratch, sent) = (Scratch::new(), noise(100_000, 32768));
    scratch.write("in.ci16", &sent);
    let sketch = format!("<in.ci16(scale = false) | out = soapy_sink({TUNED}, timeout = 0.3)");
    let printed = run(&scratch, "script=10:underflow;30000:underflow", &sketch, target).succeeds();
    assert_mentions(&printed.stderr, &["out: underruns: 2"]);
    assert!(scratch.read::<i16>("tx0.bin") == sent);
    for (fault, cause) in [("fail", "STREAM_ERROR"), ("timeout:999999999", "took nothing")] {
        let printed = run(&scratch, &format!("script=5000:{fault}"), &sketch, target).exits(1);
        assert_mentions(&printed.stderr, &["`out`", "has gone", cause]);
        assert!(scratch.read::<i16>("tx0.bin") == sent[..10_000]);
    }
}

/// The answer is that of `recordings::fm_voice`.
fn a_real_voice_gives_its_known_answer(target: Target) {
    let scratch = Scratch::new();
    let bytes = std::fs::read(folder(RECORDINGS).join("nbfm_voice_144470k_280k.cu8")).unwrap();
    // Doubled, so that the centre of 127.5 is a whole number.
    scratch.write("rx0.bin", &Vec::from_iter(bytes.iter().map(|x| 2 * i16::from(*x) - 255)));
    let sketch = format!(
        "soapy_source(args = 'driver=test', format = 'ci16', full_scale = 255, rate = 280e3, \
         frequency = 144.47e6) | head(items = {}) | freq_xlating_fir_filter(center_freq = 30e3, \
         decimation = 5, taps = 'firdes.low_pass(1, input_rate, 6000, 2000)') | \
         quadrature_demod(gain = 'input_rate / (2 * pi * 2500)') | >voice.f32",
        bytes.len() / 2
    );
    run(&scratch, "scale=255,clock=1,script=500000:timeout:30", &sketch, target).succeeds();
    let audio = widen(&scratch.read("voice.f32"));
    assert_eq!(audio.len(), 345_600);
    let (mean, deviation) = mean_and_deviation(&audio[56_000..246_400]);
    assert_near("the mean in Hz", 2500.0 * mean, 271.07, 0.005);
    assert_near("the deviation in Hz", 2500.0 * deviation, 476.0, 0.05);
}

fn the_example_plays_a_station(target: Target) {
    let scratch = Scratch::new();
    // A quarter of a second of 1 kHz at half of full deviation, 300 kHz above the centre.
    let station = (0..600_000).map(|n| f64::from(n) / 2.4e6).flat_map(|time| {
        let x = 100.0 * Complex64::cis(TAU * 300e3 * time + 37.5 * (TAU * 1e3 * time).sin());
        [x.re.round() as i8, x.im.round() as i8]
    });
    scratch.write("rx0.bin", &Vec::from_iter(station));
    scratch.write("radio.toml", FM_RADIO.as_bytes());
    let arguments = "radio.toml --set station=98.8M --set card=wave";
    let radio = "native=CS8,scale=128,script=600000:fail";
    scratch.run_with_radio(radio, arguments, target).exits(1);
    scratch.assert_radio_got(&["open rtlsdr", "frequency 0 98500000", "rate 0 2400000"]);
    let audio = Audio::parse(&scratch.read("card.wav"));
    assert_eq!((audio.rate, audio.samples.len()), (48_000, 12_000));
    // The volume is a half, and a de-emphasis of 75 µs is one pole.
    let expected = 0.5 * 0.5 / (TAU * 1e3 * 75e-6).hypot(1.0);
    let (tone, rest) = audio.tone(1000.0);
    assert_near("the tone's amplitude", tone, expected, 0.01 * expected);
    assert_near("all but the tone", rest, 0.0, 0.01 * expected);
}

fn planning_needs_no_radio(_: Target) {
    let scratch = Scratch::new();
    scratch.write("radio.toml", FM_RADIO.as_bytes());
    // The loader names each library that it opens.
    let plan = scratch.cuflow("plan radio.toml --device cpu").env("LD_DEBUG", "files").succeeds();
    assert_mentions(plan.text(), &["complex_int8", "radio/scale", "int16"]);
    assert_mentions(&plan.stderr, &["libc.so"]);
    assert!(!plan.stderr.contains("libSoapySDR") && !plan.stderr.contains("libasound"));

    let mistakes = [
        ("channels = [0, 0]", "`channels` cannot be [0, 0]"),
        ("channels = 0.5", "counting from 0"),
        ("gain = [1, 2]", "`gain` has 2 values, for 1 channels"),
        ("format = 'cf32', full_scale = 9", "`full_scale` is for integers"),
    ];
    for (params, expected) in mistakes {
        scratch.sketch(&format!("soapy_source({TUNED}, {params}) | null_sink()"));
        let printed = scratch.cuflow("plan graph.toml --device cpu").exits(2);
        assert_mentions(&printed.stderr, &[expected]);
    }
}
