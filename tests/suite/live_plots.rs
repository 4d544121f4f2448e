//! What the plot sinks show to a viewer while they run.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;

use base64::prelude::{BASE64_STANDARD, Engine};
use cuflow::{Complex32, Display, Dtype, Options, Run, Viewport};
use serde_json::{Value as Json, json};

use crate::plots::every_plot;
use crate::support::blocks::memory_source;
use crate::support::measure::assert_near;
use crate::support::patience::{wait_for, wait_until};
use crate::support::picture::charts;
use crate::support::rig::options;
use crate::support::scratch::{Scratch, items};
use crate::support::{Suite, Target};

const USUAL: &[Target] = &[Target::Cpu, Target::CheckedCpu, Target::Gpu, Target::CheckedGpu];
const WHOLE: Viewport = Viewport { since: 0, x: None, columns: 4096 };
/// A tone at -20 dBFS, in the middle of a bin of 100 Hz.
const TONE: &str = "tone = sig_source(rate = 102400, frequency = 8000, amplitude = 0.1)
                    tone | x = throttle()";

pub fn add(suite: &mut Suite) {
    crate::tests! { suite, "live_plots":
        a_tone_is_at_its_frequency_and_level_and_follows_changes on USUAL,
        a_retune_moves_the_axis on USUAL,
        a_zoom_gives_detail_and_columns_keep_peaks on &Target::PLAIN,
        only_what_is_newer_is_given on &Target::PLAIN,
        every_plot_of_a_slow_stream_shows_the_present on USUAL,
        each_input_has_its_own_traces on USUAL,
        a_waveform_has_true_times_and_keeps_its_spikes on &Target::PLAIN,
        nan_is_left_out on &Target::PLAIN,
        any_viewport_is_safe on &Target::PLAIN,
        a_mean_of_unknown_length_counts_every_item on &[Target::Cpu, Target::CheckedCpu, Target::Gpu],
        a_viewer_changes_no_output on &Target::ALL,
        a_viewed_stream_keeps_its_last_part_of_a_frame on &Target::ALL,
        a_slow_file_keeps_its_levels_in_the_picture on USUAL,
        little_of_an_endless_stream_reaches_the_host on &Target::ALL,
    }
    suite.test("live_plots::a_run_that_is_not_viewed_offers_nothing", &[], || {
        let scratch = Scratch::new();
        let plan = scratch.plan(&every_plot(TONE), &Target::Cpu.device(1), &options(None, 3));
        assert!(plan.start().unwrap().handle().displays().is_empty());
    });
}

pub fn viewed(batch: Option<usize>) -> Options {
    let mut options = options(batch, 3);
    options.viewed = true;
    options
}

fn start(scratch: &Scratch, sketch: &str, target: Target) -> (Run, Vec<Arc<dyn Display>>) {
    let sketch = sketch.replace("PATH", "path = '${here}/plot.png'");
    let run = scratch.plan(&sketch, &target.device(1), &viewed(None)).start().unwrap();
    let displays = run.handle().displays();
    (run, displays)
}

/// The one chart of `sketch`, once it has read all these samples from `in.cf32` at 1 MS/s.
fn after(target: Target, samples: &[Complex32], sketch: &str) -> Arc<dyn Display> {
    let scratch = Scratch::new();
    scratch.write("in.cf32", samples);
    let (run, mut displays) = start(&scratch, &format!("<in.cf32(rate = 1e6) | {sketch}"), target);
    wait_for(run).unwrap();
    displays.remove(0)
}

fn stop(run: Run) {
    run.handle().stop();
    wait_for(run).unwrap();
}

pub fn frame(display: &Arc<dyn Display>, viewport: &Viewport) -> Json {
    serde_json::from_str(&display.frame(viewport)).unwrap()
}

fn frame_where(display: &Arc<dyn Display>, what: &str, holds: impl Fn(&Json) -> bool) -> Json {
    let mut last = Json::Null;
    wait_until(&format!("`{}` shows {what}", display.block()), || {
        last = frame(display, &WHOLE);
        last["excuse"].is_null() && holds(&last)
    });
    last
}

fn zoomed(x: Range<f64>, columns: usize) -> Viewport {
    Viewport { since: 0, x: Some(x), columns }
}

fn real(number: &Json) -> f64 {
    number.as_f64().unwrap()
}

/// A frame's map, or else its first trace.
fn series(frame: &Json) -> &Json {
    if frame["map"].is_null() { &frame["traces"][0] } else { &frame["map"] }
}

fn values(series: &Json) -> Vec<f32> {
    bytemuck::pod_collect_to_vec(
        &BASE64_STANDARD.decode(series["values"].as_str().unwrap()).unwrap(),
    )
}

fn rows(frame: &Json) -> Vec<Vec<f32>> {
    let width = real(&series(frame)["width"]) as usize;
    values(series(frame)).chunks(width).map(<[f32]>::to_vec).collect()
}

/// The place and height of the greatest of `row`, which is one of the frame's.
fn peak_in(frame: &Json, row: &[f32]) -> (f64, f64) {
    let finite = (0..).zip(row).filter(|(_, value)| value.is_finite());
    let (column, value) = finite.max_by(|a, b| a.1.total_cmp(b.1)).unwrap_or((0, &f32::NAN));
    let series = series(frame);
    (real(&series["first"]) + real(&series["step"]) * f64::from(column), (*value).into())
}

fn peak(frame: &Json) -> (f64, f64) {
    peak_in(frame, rows(frame).last().unwrap())
}

fn is_at(frame: &Json, hertz: f64, db: f64) -> bool {
    let peak = peak(frame);
    (peak.0 - hertz).abs() < 1e-3 && (peak.1 - db).abs() < 0.01
}

fn tone(count: usize, cycles: f64, amplitude: f32) -> Vec<Complex32> {
    let phase = |n| (std::f64::consts::TAU * (cycles * n as f64).fract()) as f32;
    (0..count).map(|n| Complex32::from_polar(amplitude, phase(n))).collect()
}

fn a_tone_is_at_its_frequency_and_level_and_follows_changes(target: Target) {
    for (sink, kind) in [("freq_sink", "spectrum"), ("waterfall_sink", "waterfall")] {
        let scratch = Scratch::new();
        let sketch = format!("{TONE}\nx | plot = {sink}(frequency = 100e6, PATH)");
        let (run, displays) = start(&scratch, &sketch, target);
        let levels = |frame: &Json| match kind {
            "spectrum" => frame["y"].clone(),
            _ => frame["map"]["scale"].clone(),
        };
        let first = frame_where(&displays[0], "anything", |_| true);
        assert!(is_at(&first, 100_008_000.0, -20.0), "{:?}", peak(&first));
        assert_eq!((&first["kind"], &first["title"]), (&json!(kind), &json!("plot")));
        let (from, to) = (100e6 - 51_250.0, 100e6 + 51_150.0);
        let x = json!({"name": "Frequency", "unit": "Hz", "from": from, "to": to, "fixed": false});
        assert_eq!(first["x"], x);
        assert_eq!(levels(&first)["fixed"], false);

        run.handle().set("tone.frequency", -30e3).unwrap();
        run.handle().set("tone.amplitude", 0.01).unwrap();
        frame_where(&displays[0], "the new tone", |frame| is_at(frame, 99_970_000.0, -40.0));
        for (name, value) in [("min_db", -90.0), ("max_db", -5.0), ("frequency", 7e6)] {
            run.handle().set(&format!("plot.{name}"), value).unwrap();
        }
        let last =
            frame_where(&displays[0], "the centre", |frame| is_at(frame, 6_970_000.0, -40.0));
        let y = json!({"name": "Power", "unit": "dBFS", "from": -90.0, "to": -5.0, "fixed": true});
        assert_eq!(levels(&last), y);
        stop(run);
    }
}

fn a_retune_moves_the_axis(target: Target) {
    let scratch = Scratch::new();
    scratch.write("in.cf32", &tone(1024, 80.0 / 1024.0, 0.1));
    let sketch = "<in.cf32(rate = 102400, frequency = 100e6, repeat = true) | throttle() | tuner
                  tuner = freq_xlating_fir_filter(center_freq = 0, taps = [1]) | plot = overview_sink(PATH)";
    let (run, displays) = start(&scratch, sketch, target);
    let of_kind = |kind| displays.iter().find(|one| frame(one, &WHOLE)["kind"] == kind).unwrap();
    let (spectrum, waterfall) = (of_kind("spectrum"), of_kind("waterfall"));
    frame_where(waterfall, "a few rows", |frame| rows(frame).len() > 2);
    run.handle().set("tuner.center_freq", 20e3).unwrap();
    // This builds the plot again, from an input whose centre has already moved.
    run.handle().set("plot.title", "moved").unwrap();
    let has_moved = |frame: &Json| {
        frame["title"] == "moved"
            && frame["x"]["from"] == 100_020_000.0 - 51_250.0
            && is_at(frame, 100_008_000.0, -20.0)
    };
    let lines = frame_where(spectrum, "the new centre", has_moved);
    assert_eq!(peak_in(&lines, &rows(&lines)[0]).0.round(), 100_008_000.0);
    let map = frame_where(waterfall, "the new centre", has_moved);
    let oldest = &rows(&map)[0];
    assert_eq!(peak_in(&map, oldest).0.round(), 100_008_000.0);
    // It did not reach the 200 bins that the retune has brought in.
    assert_eq!(oldest.iter().position(|level| level.is_nan()), Some(1024 - 200));
    stop(run);
}

fn a_zoom_gives_detail_and_columns_keep_peaks(target: Target) {
    // Tones in bins 1000 and 1010, of 1e6 / 65536 Hz each.
    let (size, bin) = (65_536, 1e6 / 65_536.0);
    let [strong, weak] = [(1000.0, 0.1), (1010.0, 0.01)].map(|(n, a)| tone(size, n / 65_536.0, a));
    let both: Vec<Complex32> = strong.iter().zip(weak).map(|(a, b)| a + b).collect();
    for sink in ["freq_sink", "waterfall_sink"] {
        let display = after(target, &both, &format!("{sink}(fft_size = 65536, PATH)"));
        let wide = frame(&display, &Viewport { columns: 100, ..WHOLE });
        assert_eq!(series(&wide)["width"], 100);
        assert_near("the carrier's column", peak(&wide).0, 1000.0 * bin, 5e3);
        assert_near("its level", peak(&wide).1, -20.0, 0.01);

        let close = frame(&display, &zoomed(989.5 * bin..1019.5 * bin, 100));
        assert_eq!(close["x"], wide["x"]);
        assert_near("the first bin", real(&series(&close)["first"]), 989.0 * bin, 1e-6);
        let row = &rows(&close)[0];
        assert_eq!(row.len(), 32);
        assert!(is_at(&close, 1000.0 * bin, -20.0) && row[16] < -100.0, "{row:?}");
        assert_near("the weak tone", row[21].into(), -40.0, 0.01);
    }
}

fn only_what_is_newer_is_given(target: Target) {
    for (sink, most_rows) in [("freq_sink", 32), ("waterfall_sink", 512)] {
        let scratch = Scratch::new();
        let (run, displays) = start(&scratch, &format!("{TONE}\nx | {sink}(PATH)"), target);
        frame_where(&displays[0], "40 rows", |frame| real(&frame["sequence"]) >= 40.0);
        let handle = run.handle().clone();
        stop(run);
        let since = |since| frame(&displays[0], &Viewport { since, ..WHOLE });
        let (all, sequence) = (since(0), since(0)["sequence"].as_u64().unwrap());
        assert_eq!(rows(&all).len() as u64, sequence.min(most_rows));
        assert_eq!(rows(&since(sequence - 3)).len(), 3);
        assert_eq!(since(sequence), json!({"sequence": sequence}));
        assert_eq!(since(u64::MAX), since(sequence));
        if let Some(times) = all["map"]["times"].as_array() {
            assert!(times.len() == rows(&all).len() && times.iter().map(real).is_sorted());
            assert_eq!(since(sequence - 3)["map"]["times"], json!(times[times.len() - 3..]));
            assert_eq!((&all["y"]["unit"], Some(&all["y"]["to"])), (&json!("s"), times.last()));
            let counts = handle.counts();
            let passed = counts.iter().find(|count| count.stage.name == "x").unwrap().items;
            let seconds = passed as f64 / 102_400.0;
            // A run of up to three FFTs may be open, and as many again left waiting.
            assert_near("the last row's time", real(&all["y"]["to"]), seconds, 0.1);
        }
    }
}

/// Cut down as its length alone calls for, such a stream would take minutes to show anything.
fn every_plot_of_a_slow_stream_shows_the_present(target: Target) {
    type Shows = fn(&Json, f32) -> bool;
    let is_flat: Shows = |frame, level| values(series(frame)).iter().all(|x| *x == level);
    let is_tone: Shows = |frame, level| is_at(frame, 0.0, 20.0 * f64::from(level).log10());
    let plots: [(&str, Shows); 11] = [
        ("x | freq_sink(", is_tone),
        ("x | waterfall_sink(", is_tone),
        ("x | time_sink(", is_flat),
        ("x | time_sink(trigger = 'rising', trigger_level = 9, ", is_flat),
        ("re | number_sink(units = ['V'], factors = [2], ", |frame, level| {
            frame["readings"] == json!([["Value", format!("{} V", 2.0 * level)]])
        }),
        ("x | constellation_sink(", |frame, level| {
            values(series(frame)) == [level, 0.0].repeat(4096)
        }),
        ("re | histogram_sink(", |frame, level| peak(frame) == (level.into(), 100.0)),
        ("x | eye_sink(samples_per_symbol = 4, ", is_flat),
        ("re | stream_to_vector(items = 64) | vector_plot_sink(", is_flat),
        ("re | stream_to_vector(items = 64) | vector_plot_sink(show = 'last', ", is_flat),
        ("re | raster_sink(columns = 32, rows = 16, ", is_flat),
    ];
    for length in ["head(items = 1_000_000_000_000) | ", ""] {
        let scratch = Scratch::new();
        let mut sketch = format!(
            "level = sig_source(rate = 16384, amplitude = 2) | {length}x = throttle()
             x | re = complex_to_real()"
        );
        for (n, (plot, _)) in plots.iter().enumerate() {
            sketch += &format!("\n{plot}title = '{n}', path = '${{here}}/{n}.png')");
        }
        let (run, displays) = start(&scratch, &sketch, target);
        assert_eq!(displays.len(), plots.len());
        for level in [2.0, 3.0] {
            run.handle().set("level.amplitude", f64::from(level)).unwrap();
            for display in &displays {
                frame_where(display, &format!("only {level}"), |frame| {
                    let n: usize = frame["title"].as_str().unwrap().parse().unwrap();
                    plots[n].1(frame, level)
                });
            }
        }
        stop(run);
    }
}

fn each_input_has_its_own_traces(target: Target) {
    let scratch = Scratch::new();
    let sketch = "sig_source(rate = 102400, amplitude = 2, offset = '3j') | x = throttle() | plot:0
                  x | complex_to_real() | multiply_const(k = -2) | plot:1
                  plot = time_sink(labels = ['a'], PATH)";
    let (run, displays) = start(&scratch, sketch, target);
    let traces = frame_where(&displays[0], "anything", |_| true)["traces"].take();
    let expected = [("a", 2.0), ("Input 0, imaginary", 3.0), ("Input 1", -4.0)];
    for (n, (label, level)) in expected.into_iter().enumerate() {
        assert_eq!((&traces[n]["label"], values(&traces[n])), (&json!(label), vec![level; 1024]));
    }
    stop(run);
}

fn a_waveform_has_true_times_and_keeps_its_spikes(target: Target) {
    let mut x = vec![Complex32::ZERO; 30_000];
    (x[100].re, x[25_003].re, x[25_004].re) = (5.0, 0.9, -0.4);
    let display = after(target, &x, "time_sink(points = 10000, PATH)");
    let wide = frame(&display, &Viewport { columns: 100, ..WHOLE });
    assert_eq!((&series(&wide)["marks"], &wide["x"]["unit"]), (&json!("band"), &json!("s")));
    assert_near("the axis's end", real(&wide["x"]["to"]), 9999.5e-6, 1e-12);
    let mut pairs = vec![[0.0; 2]; 100];
    pairs[50] = [-0.4, 0.9];
    assert_eq!(values(series(&wide)), pairs.as_flattened());
    let close = frame(&display, &zoomed(5e-3..5.01e-3, 100));
    assert_eq!(series(&close)["marks"], "line");
    assert_near("the spike's time", peak(&close).0, 5003e-6, 1e-12);

    let sink = "time_sink(points = 100, trigger = 'rising', trigger_level = 0.5, PATH)";
    let (time, height) = peak(&frame(&after(target, &x, sink), &WHOLE));
    assert_near("the time from the trigger", time, 0.0, 1e-12);
    assert_near("the last pulse", height, 0.9, 1e-6);
}

fn nan_is_left_out(target: Target) {
    // Vectors of 4, with one NaN in their first element, and only infinity in their third.
    let mut x = [1.0, 2.0, f32::INFINITY, 4.0].map(Complex32::from).repeat(50);
    x[4 * 48].re = f32::NAN;
    let display = after(target, &x, "stream_to_vector(items = 4) | vector_plot_sink(PATH)");
    let means = frame(&display, &WHOLE);
    assert_eq!(format!("{:?}", values(series(&means))), "[1.0, 2.0, NaN, 4.0]");
    assert_eq!(means["notes"], json!(["NaN and infinity are left out"]));

    let lost = after(target, &[f32::NAN.into(); 1024], "freq_sink(PATH)");
    assert_eq!(frame(&lost, &WHOLE)["excuse"], "Only NaN or infinity came");
    let silent = frame(&after(target, &[Complex32::ZERO; 1024], "waterfall_sink(PATH)"), &WHOLE);
    assert_eq!(rows(&silent), [[real(&silent["map"]["scale"]["from"]) as f32; 1024]]);
}

fn any_viewport_is_safe(target: Target) {
    let ends = [f64::NAN, -1e300, 1e-4, f64::INFINITY];
    for count in [0, 2048] {
        let scratch = Scratch::new();
        scratch.write("in.cf32", &tone(count, 0.01, 1.0));
        let (run, displays) = start(&scratch, &every_plot("x = <in.cf32(rate = 1e6)"), target);
        wait_for(run).unwrap();
        assert_eq!(displays.len(), 14);
        let ranges = ends.iter().flat_map(|from| ends.map(|to| *from..to));
        for (x, columns) in ranges.flat_map(|x| [0, 7, usize::MAX].map(|n| (x.clone(), n))) {
            for display in &displays {
                let frame = frame(display, &zoomed(x.clone(), columns));
                assert_eq!(frame["excuse"] == "Waiting for samples", count == 0);
                let width = real(&series(&frame)["width"]) as usize;
                let fits = width <= columns.max(1) || frame["kind"] == "constellation";
                assert!(fits && (width > 0 || count == 0), "{x:?} in {columns}: {frame}");
            }
        }
    }
}

/// A short file goes to the host whole, and a pipe in runs that lengthen.
fn a_mean_of_unknown_length_counts_every_item(target: Target) {
    let (scratch, mut random) = (Scratch::new(), fastrand::Rng::with_seed(3));
    let x: Vec<f32> = (0..8 * 10_007).map(|_| random.i8(..).into()).collect();
    scratch.write("in.f32", &x);
    let picture = |path: &str, options: &str| {
        scratch.sketch(&format!(
            "file_source(path = '{path}', format = 'f32') | stream_to_vector(items = 8) \
             | vector_plot_sink(path = 'mean.png')"
        ));
        let command =
            format!("run graph.toml {options} {}", crate::support::process::flags(target));
        scratch.cuflow(&command).input(bytemuck::cast_slice(&x)).succeeds();
        scratch.read::<u8>("mean.png")
    };
    let whole = picture("in.f32", "");
    for options in ["", "--batch 100", "--ui=0"] {
        assert!(picture("-", options) == whole, "{options}");
    }
}

fn a_viewer_changes_no_output(target: Target) {
    // Long enough to be thinned, and a whole number of each plot's runs.
    let mut random = fastrand::Rng::with_seed(2);
    let x: Vec<i8> = (0..2 << 22).map(|_| random.i8(-9..=9)).collect();
    let sinks = [
        // So few FFTs are not summed, which would round differently with the batches.
        "x | freq_sink(fft_size = 2048, ",
        "re | waterfall_sink(fft_size = 2048, ",
        "x | time_sink(points = 256, ",
        "re | number_sink(",
        "x | constellation_sink(",
        "re | histogram_sink(",
        "re | eye_sink(samples_per_symbol = 5, ",
        "v | vector_plot_sink(",
        "v | vector_plot_sink(show = 'last', ",
        "re | raster_sink(columns = 32, rows = 16, ",
    ];
    let mut sketch =
        "x = <in.ci8(rate = 1e6) | re = complex_to_real() | v = stream_to_vector(items = 64)
                      v | integrate(decimation = 64) | >out.f32"
            .to_owned();
    for (n, sink) in sinks.iter().enumerate() {
        sketch += &format!("\n{sink}path = '${{here}}/{n}.png')");
    }
    let outputs = |options: &Options, hammers: bool| {
        let scratch = Scratch::new();
        scratch.write("in.ci8", &x);
        let run = scratch.plan(&sketch, &target.device(1), options).start().unwrap();
        let (displays, is_over) = (run.handle().displays(), AtomicBool::new(false));
        let outcome = thread::scope(|scope| {
            scope.spawn(|| {
                while hammers && !is_over.load(Relaxed) {
                    displays.iter().for_each(|display| _ = display.frame(&WHOLE));
                }
            });
            let outcome = run.wait();
            is_over.store(true, Relaxed);
            outcome
        });
        outcome.unwrap();
        let names = (0..sinks.len()).map(|n| format!("{n}.png")).chain(["out.f32".into()]);
        names.map(|name| scratch.read::<u8>(&name)).collect::<Vec<_>>()
    };
    let alone = outputs(&options(Some(99_991), 3), false);
    for hammers in [false, true] {
        for (n, output) in outputs(&viewed(Some(99_991)), hammers).iter().enumerate() {
            assert!(*output == alone[n], "{:?} differs", sinks.get(n));
        }
    }
}

/// With a rate and no length, a viewed stream goes to the host in frames.
fn a_viewed_stream_keeps_its_last_part_of_a_frame(target: Target) {
    let sketch = "feed() | x = multiply_const(k = 1) | time:0
        longer() | multiply_const(k = 1) | time:1
        time = time_sink(points = 300, path = '${here}/time.png')
        x | constellation_sink(path = '${here}/0.png')
        x | re = complex_to_real() | histogram_sink(path = '${here}/1.png')
        re | eye_sink(samples_per_symbol = 5, path = '${here}/2.png')
        re | raster_sink(columns = 8, rows = 16, path = '${here}/3.png')";
    for count in [100, 5003] {
        let (mut scratch, x) = (Scratch::new(), tone(count + 700, 0.0123, 1.0));
        for (name, x) in [("feed", &x[..count]), ("longer", &x[..])] {
            let bytes = bytemuck::pod_collect_to_vec(x);
            scratch.registry.add(memory_source(name, bytes, Dtype::Complex64, Some(1)));
        }
        let pictures = || [0, 1, 2, 3].map(|n| scratch.read::<u8>(&format!("{n}.png")));
        scratch.run(sketch, &target.device(1), &options(None, 3));
        let unviewed = pictures();
        let (run, displays) = start(&scratch, sketch, target);
        assert_eq!(items(&wait_for(run).unwrap(), "time"), count.div_ceil(300) as u64);
        assert!(pictures() == unviewed, "the pictures of {count} samples differ");
        let time = displays.iter().find(|display| display.block() == "time").unwrap();
        let (traces, last) = (frame(time, &WHOLE)["traces"].take(), count.saturating_sub(300));
        for trace in [&traces[0], &traces[2]] {
            assert_eq!(values(trace), Vec::from_iter(x[last..count].iter().map(|x| x.re)));
        }
    }
}

/// For a viewer's sake its FFTs are summed in two steps.
fn a_slow_file_keeps_its_levels_in_the_picture(target: Target) {
    let scratch = Scratch::new();
    scratch.write("in.cf32", &[tone(3 << 17, -0.25, 0.1), tone(1 << 17, 0.125, 1.0)].concat());
    let sketch = "x = <in.cf32(rate = 1000)
        x | plot = freq_sink(fft_size = 64, min_db = -60, max_db = 0, PATH)
        x | waterfall_sink(fft_size = 64, min_db = -10, max_db = 0, path = '${here}/map.png')";
    let summary = wait_for(start(&scratch, sketch, target).0).unwrap();
    assert!(items(&summary, "plot") < 8192 / 2);
    let ink = charts(&scratch.read("plot.png"))[0].ink(0, [-32.5, 31.5], [-60.0, 0.0]);
    for (bin, power) in [(-16.0, 0.01 * 0.75), (8.0, 0.25f64)] {
        let near = ink.iter().filter(|(x, _)| (x - bin).abs() < 1.0);
        let level = near.map(|(_, y)| *y).fold(f64::MIN, f64::max);
        assert_near("a mean level", level, 10.0 * power.log10(), 0.4);
    }
    let (bin, time) = charts(&scratch.read("map.png"))[0].brightest([-32.5, 31.5], [0.0, 1.0]);
    assert_near("the strong tone", bin, 8.0, 0.1);
    assert_near("the middle of its time", time, 0.875, 0.003);
}

fn little_of_an_endless_stream_reaches_the_host(target: Target) {
    // Of 64000 vectors, the first quarter hold an 8, and one near the end a -9.
    let mut x = vec![0f32; 250 * 64_000];
    x[..250 * 16_000].chunks_mut(250).for_each(|vector| vector[10] = 8.0);
    x[250 * 57_600 + 3] = -9.0;
    let mut scratch = Scratch::new();
    scratch.registry.add(memory_source(
        "feed",
        bytemuck::pod_collect_to_vec(&x),
        Dtype::Float32,
        Some(1),
    ));
    let sketch = "feed() | x = multiply_const(k = 1) | stream_to_vector(items = 250) | plot
        plot = vector_plot_sink(min = -1, max = 5, path = '${here}/mean.png')
        x | time = time_sink(points = 256, min = -10, max = 10, path = '${here}/time.png')";
    for options in [options(Some(9973), 3), viewed(None)] {
        let summary = scratch.run(sketch, &target.device(1), &options);
        // 64 of one vector, 32 for each doubling up to 32768, and 30.5 of 1024. A viewer also gets
        // some by the clock.
        let runs = 64 + 9 * 32 + 31;
        let given = items(&summary, "plot");
        assert!(
            given == runs || (options.viewed && (runs..runs + 8000).contains(&given)),
            "{given}"
        );
        assert!(!options.viewed || items(&summary, "time") < 40_000);

        let ink = charts(&scratch.read("mean.png"))[0].ink(0, [-0.5, 249.5], [-1.0, 5.0]);
        let top = ink.into_iter().max_by(|a, b| a.1.total_cmp(&b.1)).unwrap();
        assert_near("the peak's place", top.0, 10.0, 0.3);
        assert_near("its mean", top.1, 2.0, 0.05);
        let ink = charts(&scratch.read("time.png"))[1].ink(0, [0.0, 1.0], [-10.0, 10.0]);
        let spike = ink.into_iter().min_by(|a, b| a.1.total_cmp(&b.1)).unwrap();
        assert_near("the spike's place", spike.0, 0.9, 0.002);
        assert_near("its depth", spike.1, -9.0, 0.2);
    }
}
