//! The flowgraphs in `flowgraphs/` give the right answers.

use std::f64::consts::TAU;

use cuflow::{Complex32, Complex64};

use crate::support::checkout::{IN_CHECKOUT, checkout};
use crate::support::measure::{Audio, Waterfall, assert_mentions, assert_near, mean, widen};
use crate::support::process::{Process, flags};
use crate::support::scratch::Scratch;
use crate::support::{Suite, Target};

const QUICKSTART: &str = include_str!("../../flowgraphs/quickstart.toml");
const NBFM: &str = include_str!("../../flowgraphs/nbfm.toml");
const TWO_CHANNELS: &str = include_str!("../../flowgraphs/two_channels.toml");
const NBFM_CHANNEL: &str = include_str!("../../flowgraphs/parts/nbfm_channel.toml");
const OVERLAP: &str = include_str!("../../flowgraphs/overlap.toml");
const MANUAL: &str = include_str!("../../docs/flowgraphs.md");
const SPECTROMETER: &str = include_str!("../../flowgraphs/spectrometer.toml");

pub fn add(suite: &mut Suite) {
    let usual = &[Target::Cpu, Target::CheckedCpu, Target::Gpu];
    crate::tests! { suite, "examples":
        quickstart_receives_the_chosen_station on usual,
        nbfm_receives_a_file on usual,
        nbfm_receives_a_pipe on &Target::PLAIN,
        nbfm_takes_any_common_rate on &[Target::Cpu],
        two_channels_receives_both on usual,
        a_subgraph_has_the_plan_and_the_bytes_of_its_flat_twin on usual,
        the_subgraph_in_the_manual_measures_a_station on &Target::PLAIN,
        spectrometer_gives_levels_in_db on usual,
        overlap_crosses_the_bus_both_ways on &[Target::CheckedCpu, Target::Gpu],
        the_command_lists_them on &[Target::Cpu],
        writing_them_keeps_what_is_there on &[Target::Cpu],
    }
    suite.test("examples::the_command_writes_every_file", &[IN_CHECKOUT], every_file_is_written);
}

fn the_command_lists_them(_: Target) {
    let scratch = Scratch::new();
    let list = scratch.cuflow("examples").succeeds();
    assert_mentions(list.text(), &["adsb/adsb.toml ", " A spectrometer for a recording\n"]);
    assert!(!list.text().contains("parts/"));
    assert_eq!(scratch.folder().read_dir().unwrap().count(), 0);
}

fn every_file_is_written() {
    let scratch = Scratch::new();
    scratch.cuflow("examples new/déjà").succeeds();
    scratch.link("source", &checkout().join("flowgraphs"));
    // A new file goes in the list in `crates/cuflow/src/command/examples.rs`.
    scratch.shell("diff -r -x __pycache__ source/ new/déjà >&2").succeeds();
}

fn writing_them_keeps_what_is_there(_: Target) {
    let scratch = Scratch::new();
    scratch.write("nbfm.toml", b"mine");
    std::os::unix::fs::symlink("elsewhere", scratch.path("live.toml")).unwrap();
    for written in ["\nwrote ", "\nwrote 0 of"] {
        let said = scratch.cuflow("examples .").succeeds().stderr;
        assert_mentions(&said, &["kept ./nbfm.toml", "kept ./live.toml", written]);
        assert_eq!(said.matches("kept").count(), 2, "{said}");
    }
    assert_eq!(scratch.read::<u8>("quickstart.toml"), QUICKSTART.as_bytes());
    assert_mentions(&scratch.cuflow("examples nbfm.toml").exits(1).stderr, &["cannot write nbfm"]);
    assert_eq!(scratch.read::<u8>("nbfm.toml"), b"mine");
    assert!(!scratch.path("elsewhere").exists());
}

/// `cuflow run` on an example, with each word of `settings` as a `--set`.
fn example(scratch: &Scratch, text: &str, settings: &str, target: Target) -> Process {
    scratch.write("example.toml", text.as_bytes());
    let settings = settings.replace(' ', " --set ");
    scratch.cuflow(&format!("run example.toml --set {settings} {}", flags(target)))
}

/// Asserts that `file` is 48 kS/s audio of a tone, with all else 40 dB down.
fn assert_tone(scratch: &Scratch, file: &str, hertz: f64, amplitude: f64) -> Audio {
    let audio = Audio::parse(&scratch.read(file));
    assert_eq!(audio.rate, 48_000);
    let (tone, rest) = audio.tone(hertz);
    assert_near("the tone's amplitude", tone, amplitude, 0.01 * amplitude);
    assert_near("all but the tone", rest, 0.0, 0.01 * amplitude / 2f64.sqrt());
    audio
}

fn quickstart_receives_the_chosen_station(target: Target) {
    let scratch = Scratch::new();
    let receive = |station: &str| {
        let settings = format!("station={station} seconds=0.5");
        let said = example(&scratch, QUICKSTART, &settings, target).succeeds().stderr;
        assert!(!said.contains("clipped"), "{said}");
    };
    receive("100k");
    receive("-300k");
    // Half of full deviation, through an audio gain of 0.5.
    let audio = assert_tone(&scratch, "quickstart.wav", 440.0, 0.25);
    assert_eq!(audio.samples.len(), 24_000);

    let picture = Waterfall::parse(&scratch.read("quickstart.png"));
    let brightness = |khz: f64| picture.brightness(Waterfall::column(khz / 960.0));
    for (station, gap) in [(-300.0, -100.0), (100.0, 220.0), (320.0, 450.0)] {
        assert!(brightness(station) > 2.0 * brightness(gap), "no station at {station} kHz");
    }

    // The beeper is keyed on for the second quarter of a second.
    receive("320k");
    assert_tone(&scratch, "quickstart.wav", 1000.0, 0.7 * 0.5);
}

/// A quarter of a second of cu8: 1 kHz at +30 kHz, and 700 Hz on a neighbour 25 kHz above it.
/// Both have a deviation of 2.5 kHz, which is half the receiver's full scale.
fn two_stations(rate: f64) -> Vec<u8> {
    let station = |time: f64, offset: f64, tone: f64| {
        0.4 * Complex64::cis(TAU * offset * time + 2500.0 / tone * (TAU * tone * time).sin())
    };
    let times = (0..rate as usize / 4).map(|n| n as f64 / rate);
    let band = times.map(|time| station(time, 30e3, 1000.0) + station(time, 55e3, 700.0));
    let byte = |part: f64| (127.5 + 127.5 * part).round() as u8;
    band.flat_map(|sample| [byte(sample.re), byte(sample.im)]).collect()
}

fn assert_first_station(scratch: &Scratch) {
    let audio = assert_tone(scratch, "nbfm.wav", 1000.0, 0.5);
    // The resampler gives nothing until its filter is full.
    assert_near("the length", audio.samples.len() as f64, 12_000.0, 40.0);
}

fn nbfm_receives_a_file(target: Target) {
    let scratch = Scratch::new();
    // The name gives the format and the rate.
    scratch.write("band_144470k_250k.cu8", &two_stations(250e3));
    example(&scratch, NBFM, "input=band_144470k_250k.cu8 offset=30k", target).succeeds();
    assert_first_station(&scratch);
}

fn nbfm_receives_a_pipe(target: Target) {
    let scratch = Scratch::new();
    let command = example(&scratch, NBFM, "input=- format=cu8 rate=1.024M offset=30k", target);
    command.input(&two_stations(1.024e6)).succeeds();
    assert_first_station(&scratch);
}

fn nbfm_takes_any_common_rate(target: Target) {
    for rate in [192e3, 1.024e6, 1.4e6, 2.048e6, 2.4e6, 2.56e6, 10e6] {
        let scratch = Scratch::new();
        scratch.write("band.cu8", &two_stations(rate));
        example(&scratch, NBFM, &format!("input=band.cu8 rate={rate} offset=30k"), target)
            .succeeds();
        assert_first_station(&scratch);
    }
}

fn with_a_band_and_a_subgraph() -> Scratch {
    let scratch = Scratch::new();
    std::fs::create_dir(scratch.path("parts")).unwrap();
    scratch.write("parts/nbfm_channel.toml", NBFM_CHANNEL.as_bytes());
    scratch.write("band_144470k_250k.cu8", &two_stations(250e3));
    scratch
}

fn two_channels_receives_both(target: Target) {
    let scratch = with_a_band_and_a_subgraph();
    example(&scratch, TWO_CHANNELS, "input=band_144470k_250k.cu8 offset=30k", target).succeeds();
    assert_tone(&scratch, "lower.wav", 1000.0, 0.5);
    assert_tone(&scratch, "upper.wav", 700.0, 0.5);
}

fn a_subgraph_has_the_plan_and_the_bytes_of_its_flat_twin(target: Target) {
    let scratch = with_a_band_and_a_subgraph();
    scratch.write("flat.toml", NBFM.as_bytes());
    scratch.sketch(
        "iq = <band_144470k_250k.cu8 | rx = parts/nbfm_channel.toml(offset = 30e3)
        rx | audio = >nested.f32",
    );
    let flat = "flat.toml --set input=band_144470k_250k.cu8 --set offset=30k --set output=flat.f32";
    let [flat, nested] = [flat, "graph.toml"].map(|arguments| {
        let cuflow = |verb| scratch.cuflow(&format!("{verb} {arguments} {}", flags(target)));
        cuflow("run").succeeds();
        cuflow("plan").succeeds().text().to_owned()
    });
    assert!(nested.contains("iq/scale+rx/channel"), "it is not fused:\n{nested}");
    assert_eq!(nested.replace("rx/", ""), flat);
    let [flat, nested] = ["flat.f32", "nested.f32"].map(|file| scratch.read::<u32>(file));
    assert!(flat.len() > 11_900 && nested == flat);
}

fn the_subgraph_in_the_manual_measures_a_station(target: Target) {
    let scratch = with_a_band_and_a_subgraph();
    for file in ["parts/channel.toml", "monitor.toml"] {
        let (_, rest) = MANUAL.split_once(&format!("```toml\n# {file}")).unwrap();
        let (text, _) = rest.split_once("```").unwrap();
        scratch.write(file, text.replace("capture.sigmf", "band_144470k_250k.cu8").as_bytes());
    }
    scratch.cuflow(&format!("run monitor.toml {}", flags(target))).succeeds();
    let levels = widen(&scratch.read("levels.f32"));
    assert_near("the power", mean(levels.into_iter()), 0.4 * 0.4, 0.003);
}

fn spectrometer_gives_levels_in_db(target: Target) {
    const SIZE: usize = 4096;
    let scratch = Scratch::new();
    let tone = |n: usize, bin: f64, amplitude: f64| {
        amplitude * Complex64::cis(TAU * bin * n as f64 / SIZE as f64)
    };
    // Two rows of 64 frames, and part of a third.
    let samples = (0..150 * SIZE).map(|n| tone(n, -1000.0, 0.1) + tone(n, 300.0, 0.001));
    let samples: Vec<Complex32> =
        samples.map(|x| Complex32::new(x.re as f32, x.im as f32)).collect();
    scratch.write("tones.cf32", &samples);
    example(&scratch, SPECTROMETER, "input=tones.cf32", target).succeeds();

    let levels: Vec<f32> = scratch.read("spectra.f32");
    assert_eq!(levels.len(), 2 * SIZE);
    for row in levels.chunks(SIZE) {
        let (strong, weak) = (SIZE / 2 - 1000, SIZE / 2 + 300);
        assert_near("the strong tone", row[strong].into(), -20.0, 1e-3);
        assert_near("the weak tone", row[weak].into(), -60.0, 1e-3);
        let mut elsewhere =
            (0..SIZE).filter(|bin| bin.abs_diff(strong).min(bin.abs_diff(weak)) > 10);
        assert!(elsewhere.all(|bin| row[bin] < -100.0));
    }
    let picture = Waterfall::parse(&scratch.read("spectra.png"));
    assert_eq!(picture.brightest_column(), Waterfall::column(-1000.0 / SIZE as f64));
}

fn overlap_crosses_the_bus_both_ways(target: Target) {
    let scratch = Scratch::new();
    scratch.write("example.toml", OVERLAP.as_bytes());
    let command = format!("run example.toml --set samples=100k --stats {}", flags(target));
    let said = scratch.cuflow(&command).succeeds().stderr;
    assert_mentions(&said, &["sink: 100000 items", "\nh2d(source) ", "\nd2h(filter) "]);
}
