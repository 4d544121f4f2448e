//! The plot sinks, judged by where known signals land in their pictures.

use std::f64::consts::TAU;

use bytemuck::Pod;
use cuflow::{Complex32, Complex64};

use crate::support::measure::{assert_mentions, assert_near};
use crate::support::patience::{wait_for, wait_until};
use crate::support::picture::{Chart, centre, charts};
use crate::support::rig::options;
use crate::support::scratch::{Scratch, items};
use crate::support::{Suite, Target};

/// Enough to be thinned on the device.
const LONG: usize = 1 << 22;

const EVERY_PLOT: [&str; 11] = [
    "freq_sink(",
    "waterfall_sink(",
    "time_sink(",
    "time_sink(trigger = 'rising', points = 1, ",
    "number_sink(",
    "constellation_sink(",
    "histogram_sink(",
    "eye_sink(samples_per_symbol = 1, ",
    "vector_plot_sink(",
    "complex_to_real() | raster_sink(columns = 7, ",
    "overview_sink(",
];

pub fn add(suite: &mut Suite) {
    let mut add = |name: &str, body: fn(Target)| {
        suite.on(&Target::ALL[..4], &format!("plots::{name}"), &[], body);
    };
    add("tones_land_at_their_frequency_and_level", tones);
    add("a_waveform_shows_its_end_and_every_spike", waveform);
    add("a_trigger_lands_a_tenth_of_the_way_in", triggers);
    add("symbols_land_at_their_points", constellation);
    add("bars_have_the_shares_of_their_values", histogram);
    add("an_eye_is_open_where_the_symbols_are", eye);
    add("vectors_show_their_mean_or_their_last", vectors);
    add("a_raster_shows_its_last_rows", raster);
    suite.on(&Target::PLAIN, "plots::any_values_make_a_picture", &[], odd_values);
    suite.on(&Target::PLAIN, "plots::a_stop_makes_a_picture_with_any_live_change", &[], stopped);
    suite.test("plots::mistakes_are_explained", &[], mistakes);
    let name = "plots::a_probe_behind_slow_work_shows_only_what_was_written";
    suite.on(&[Target::CheckedCpu, Target::DelayedGpu], name, &[], probe);
}

/// Runs `sink`, which lacks its path and its closing bracket, on these inputs at 1 MS/s. Gives its
/// charts, and the items that reached the host.
fn draw<T: Pod>(target: Target, format: &str, inputs: &[&[T]], sink: &str) -> (Vec<Chart>, u64) {
    let scratch = Scratch::new();
    let mut sketch = format!("plot = {sink}, path = '${{here}}/plot.png')");
    for (port, input) in inputs.iter().enumerate() {
        scratch.write(&format!("{port}.bin"), input);
        sketch += &format!("\n<{port}.bin(rate = 1e6, format = {format}) | plot:{port}");
    }
    let batch = matches!(target, Target::CheckedCpu | Target::CheckedGpu).then_some(9973);
    let summary = scratch.run(&sketch, &target.device(1), &options(batch, 3));
    (charts(&scratch.read("plot.png")), items(&summary, "plot"))
}

fn highest(points: impl IntoIterator<Item = (f64, f64)>) -> (f64, f64) {
    points.into_iter().max_by(|a, b| a.1.total_cmp(&b.1)).expect("nothing was drawn")
}

fn tones(target: Target) {
    let tone = |hertz: f64, amplitude: f64| -> Vec<Complex32> {
        let sample = |n| Complex64::from_polar(amplitude, TAU * hertz / 1e6 * f64::from(n));
        (0..20_000).map(sample).map(|x| Complex32::new(x.re as f32, x.im as f32)).collect()
    };
    let (a, mut b) = (tone(-250e3, 0.1), tone(125e3, 0.01));
    b[5000].re = f32::NAN;
    for (size, window) in [(1024, "blackman_harris"), (1000, "hann")] {
        let sink =
            format!("freq_sink(fft_size = {size}, window = '{window}', min_db = -60, max_db = 0");
        let (charts, _) = draw(target, "'cf32'", &[&a, &b], &sink);
        for (trace, hertz, db) in [(0, -250e3, -20.0), (1, 125e3, -40.0)] {
            let peak = highest(charts[0].ink(trace, [-500.5e3, 499.5e3], [-60.0, 0.0]));
            assert_near("the frequency", peak.0, hertz, 1000.0);
            assert_near("the level", peak.1, db, 0.25);
        }
    }
}

fn waveform(target: Target) {
    for (length, most_items) in [(8192, 8192), (LONG, 4096)] {
        let mut x = vec![Complex32::new(0.0, -0.5); length];
        (x[length / 4 + 1].re, x[length / 2 + 2].im) = (0.9, -0.9);
        (x[length / 4].re, x[length / 4 + 257].re) = (f32::NAN, f32::INFINITY);
        x[length - 50].re = 0.6;
        let (charts, items) =
            draw(target, "'cf32'", &[&x], "time_sink(points = 256, min = -1, max = 1");
        assert!(items <= most_items, "{items} items came to the host");
        let last = highest(charts[0].ink(0, [-256.5, -0.5], [-1.0, 1.0]));
        assert_near("the last spike's place", last.0, -50.0, 0.7);
        assert_near("its height", last.1, 0.6, 0.02);
        for (trace, ends, place) in [(0, [-1.0, 1.0], 0.25), (1, [1.0, -1.0], 0.5)] {
            let spike = highest(charts[1].ink(trace, [0.0, 1.0], ends));
            assert_near("a lone spike's place", spike.0, place, 0.002);
            assert_near("its size", spike.1, 0.9, 0.02);
        }
    }
    // Integers are shown as they are, and each has its own factor.
    let sink = "number_sink(factors = [0.5, -1], min = -100, max = 100";
    let (charts, _) = draw(target, "'i16', scale = false", &[&[80i16; 9], &[30; 9]], sink);
    for (trace, value) in [(0, 40.0), (1, -30.0)] {
        let line = charts[0].ink(trace, [0.0, 1.0], [-100.0, 100.0]);
        assert_near("a number", centre(line.into_iter()).1, value, 1.0);
    }
}

fn triggers(target: Target) {
    // The last pulse straddles two batches, and a later one leaves no room for a whole sweep.
    let mut x = vec![0f32; 30_000];
    for (first, height) in [(100, 0.7), (19_940, 0.9), (29_990, 0.6)] {
        x[first..30_000.min(first + 20)].fill(height);
    }
    for (edge, first) in [("rising", 30.0), ("falling", 10.0)] {
        let sink = format!(
            "time_sink(points = 300, trigger = '{edge}', trigger_level = 0.5, min = -1, max = 1"
        );
        let ink = draw(target, "'f32'", &[&x], &sink).0[0].ink(0, [-0.5, 299.5], [-1.0, 1.0]);
        let top = centre(ink.into_iter().filter(|(_, y)| *y > 0.88));
        assert_near("the middle of the pulse", top.0, first + 9.5, 0.4);
    }
    let scratch = Scratch::new();
    scratch.write("in.f32", &x[..20_300]);
    let sketch = "<in.f32 | stream_to_tagged_stream(packet_len = 9950) | time_sink(path = \
                  '${here}/tag.png', points = 300, trigger = 'tag', trigger_key = 'packet_len')";
    scratch.run(sketch, &target.device(1), &options(Some(97), 3));
    let ink = charts(&scratch.read("tag.png"))[0].ink(0, [-30.5, 269.5], [0.0, 1.0]);
    let top = centre(ink.into_iter().filter(|(_, y)| *y > 0.94));
    assert_near("the pulse, from the tag at 19900", top.0, 49.5, 0.4);
}

fn constellation(target: Target) {
    let points = [(1.0, 0.5), (-1.5, 0.25), (0.0, -1.0), (f32::NAN, 0.0)];
    for length in [40, LONG] {
        let x: Vec<_> =
            (0..length).map(|n| Complex32::new(points[n % 4].0, points[n % 4].1)).collect();
        let (charts, items) = draw(target, "'cf32'", &[&x], "constellation_sink(max = 2");
        assert!(items <= 4200, "{items} items came to the host");
        let mut ink = charts[0].ink(0, [-2.0, 2.0], [-2.0, 2.0]);
        for (re, im) in points[..3].iter().map(|(re, im)| (f64::from(*re), f64::from(*im))) {
            let dot = centre(ink.extract_if(.., |(x, y)| (*x - re).hypot(*y - im) < 0.05));
            assert_near("a point's error", (dot.0 - re).hypot(dot.1 - im), 0.0, 0.007);
        }
        assert_eq!(ink, []);
    }
}

fn histogram(target: Target) {
    for length in [700, LONG] {
        let x: Vec<f32> =
            (0..length).map(|n| [-0.75, 0.25, 0.25, 0.25, 0.25, 0.85, 0.85][n % 7]).collect();
        let (charts, _) =
            draw(target, "'f32'", &[&x], "histogram_sink(bins = 20, min = -1, max = 1");
        let mut ink = charts[0].ink(0, [-1.0, 1.0], [0.0, 1.05 * 4.0]);
        for (value, sevenths) in [(-0.75, 1.0), (0.25, 4.0), (0.85, 2.0)] {
            let bar = ink.extract_if(.., |(x, _)| (*x - value).abs() < 0.05);
            assert_near("a bar's height", highest(bar).1, sevenths, 0.03);
        }
        assert_eq!(ink, []);
    }
}

fn eye(target: Target) {
    let mut random = fastrand::Rng::with_seed(3);
    let symbols: Vec<f32> = (0..120).map(|_| if random.bool() { 1.0 } else { -1.0 }).collect();
    let ramp = |pair: &[f32]| [0.0, 0.2, 0.4, 0.6, 0.8].map(|t| pair[0] + t * (pair[1] - pair[0]));
    let x: Vec<f32> = symbols.windows(2).flat_map(ramp).collect();
    let (charts, _) =
        draw(target, "'f32'", &[&x], "eye_sink(samples_per_symbol = 5, min = -2, max = 2");
    let ink = charts[0].ink(0, [0.0, 2.0], [-2.0, 2.0]);
    for (half, time) in [(0.0, 0.5), (1.0, 1.5)] {
        let zeros = || ink.iter().filter(|(x, y)| x.floor() == half && y.abs() < 0.02);
        assert!(zeros().count() > 0 && zeros().all(|(x, _)| (x - time).abs() < 0.03));
    }
}

fn vectors(target: Target) {
    for count in [2, LONG / 64] {
        let mut x = vec![0f32; 64 * count];
        x.chunks_mut(128).for_each(|pair| (pair[10], pair[64 + 50]) = (8.0, 3.0));
        for (show, element, value) in [("mean", 10.0, 4.0), ("last", 50.0, 3.0)] {
            let sink = format!("vector_plot_sink(show = '{show}', min = -1, max = 5");
            let (charts, items) = draw(target, "'f32', shape = 64", &[&x], &sink);
            assert!(items <= 1 << 14, "{items} items came to the host");
            let peak = highest(charts[0].ink(0, [-0.5, 63.5], [-1.0, 5.0]));
            assert_near("the peak's place", peak.0, element, 0.2);
            assert_near("its height", peak.1, value, 0.05);
        }
    }
}

fn raster(target: Target) {
    for length in [2048, LONG] {
        let mut x = vec![0f32; length];
        (x[0], x[length - 32 * 16 + 32 * 3 + 20]) = (9.0, 1.0);
        let (charts, _) = draw(target, "'f32'", &[&x], "raster_sink(columns = 32, rows = 16");
        assert_eq!(charts[0].brightest([-0.5, 31.5], [-0.5, 15.5]), (20.0, 3.0));
    }
}

pub fn every_plot(source: &str) -> String {
    let line = |(n, sink)| format!("\nx | {sink}path = '${{here}}/{n}.png')");
    source.to_owned() + &EVERY_PLOT.iter().enumerate().map(line).collect::<String>()
}

fn odd_values(target: Target) {
    let (nan, inf) = (f32::NAN, f32::INFINITY);
    // Each with whether a waveform of it has anything to show.
    let cases: [(&[f32], bool); 6] = [
        (&[], false),
        (&[nan, inf, -inf], false),
        (&[0.0], true),
        (&[7.0, 7.0, nan], true),
        (&[f32::MAX, f32::MIN, 1.0], true),
        (&[1e-44, 0.0, 0.0], true),
    ];
    for (values, shows) in cases {
        let scratch = Scratch::new();
        scratch.write("in.cf32", &values.repeat(2400));
        scratch.run(&every_plot("x = <in.cf32"), &target.device(1), &options(None, 3));
        for (n, sink) in EVERY_PLOT.iter().enumerate() {
            let charts = charts(&scratch.read(&format!("{n}.png")));
            if ["time_sink(", "histogram_sink(", "constellation_sink("].contains(sink) {
                assert_eq!(charts[0].has_colour(), shows, "{sink}) of {values:?}");
            }
        }
    }
}

fn stopped(target: Target) {
    let scratch = Scratch::new();
    let source = "x = sig_source(rate = 1e7, frequency = 1e6)\n\
                  x | keep_one_in_n(n = 1000) | >all.cf32\n\
                  x | live = constellation_sink(path = '${here}/live.png', max = 9)";
    let run = scratch.plan(&every_plot(source), &target.device(1), &options(Some(50_000), 3));
    let run = run.start().unwrap();
    run.handle().set("live.max", 2.0).unwrap();
    let written = || scratch.path("all.cf32").metadata().unwrap().len();
    let before = written();
    wait_until("samples flow", || written() > before + 8000);
    run.handle().stop();
    wait_for(run).unwrap();
    let overview = charts(&scratch.read("10.png"));
    assert_eq!(overview.len(), 5);
    let peak = highest(overview[0].ink(0, [-5e6, 5e6], [0.0, 1.0]));
    assert_near("the tone", peak.0, 1e6, 2e4);
    assert_near("the waterfall's", overview[1].brightest([-5e6, 5e6], [0.0, 1.0]).0, 1e6, 2e4);
    for (chart, reach) in [(&overview[4], 1.25), (&charts(&scratch.read("live.png"))[0], 2.0)] {
        let circle = chart.ink(0, [-reach, reach], [-reach, reach]);
        assert!(!circle.is_empty() && circle.iter().all(|(x, y)| (x.hypot(*y) - 1.0).abs() < 0.06));
    }
}

fn mistakes() {
    let scratch = Scratch::new();
    scratch.write("in.f32", &[0f32; 8]);
    for (shape, sink, advice) in [
        ("[4]", "time_sink(", "vector_to_stream"),
        ("[]", "time_sink(min = 1, max = 1, ", "must be below"),
        ("[]", "time_sink(trigger_trace = 1, ", "from 0 to 0"),
        ("[]", "constellation_sink(", "float_to_complex"),
        ("[]", "raster_sink(", "set `columns`"),
        ("[4]", "vector_plot_sink(x_step = 0, ", "no length"),
    ] {
        let sketch = format!("<in.f32(shape = {shape}) | {sink}path = '${{here}}/out.png')");
        let plan = scratch.try_plan(&sketch, &Target::Cpu.device(1), &options(None, 3));
        assert_mentions(&plan.err().expect(&sketch), &[advice]);
    }
}

/// HoloHub 1697. Each batch's last item is posted, and what the ring held before is another number.
fn probe(target: Target) {
    let scratch = Scratch::new();
    scratch.write("in.f32", &Vec::from_iter((1..=200 * 4096).map(|n| n as f32)));
    let sketch =
        "<in.f32(shape = 4096) | multiply_const(k = 2) | vector_select(indices = -1) | probe
        probe = probe_signal(period = 0)
        probe:level | log:in
        log = message_debug(path = '${here}/levels.jsonl')";
    scratch.run(sketch, &target.device(8), &options(Some(1), 2));
    let log = String::from_utf8(scratch.read("levels.jsonl")).unwrap();
    let levels = Vec::from_iter(log.lines().map(|line| line.parse::<f64>().unwrap()));
    assert_eq!(levels, Vec::from_iter((1..=200).map(|n| f64::from(n * 2 * 4096))));
}
