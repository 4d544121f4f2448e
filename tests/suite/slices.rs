//! Time slices, joined, give what a single run gives.

mod random;
mod refusals;
mod sequences;

use std::fs;
use std::path::PathBuf;

use cuflow::{Complex32, Complex64, Device, Flowfile, Options, Slice, Slicing};
use fastrand::Rng;
use serde_json::json;

use crate::support::rig::options;
use crate::support::scratch::Scratch;
use crate::support::sketch::to_toml;
use crate::support::{Suite, Target};

pub fn add(suite: &mut Suite) {
    crate::tests! { suite, "slices":
        a_mixer_and_a_filter_match_their_formula on &Target::ALL,
        integers_and_cuts_are_exact on &Target::ALL,
        receivers_and_spectrometers_match on &Target::PLAIN,
        every_format_is_joined_with_its_tags on &Target::PLAIN,
        each_tag_comes_through_a_resampler_once on &[Target::Cpu],
        a_plot_is_drawn_from_the_whole_stream on &[Target::Cpu],
        the_period_and_the_lead_in_follow_the_rates on &[Target::Cpu],
        a_slice_reads_only_its_stretch on &[Target::Cpu],
    }
    random::add(suite);
    refusals::add(suite);
    sequences::add(suite);
}

/// A sketch, and how it is to run.
struct Case<'a> {
    scratch: &'a Scratch,
    sketch: &'a str,
    device: Device,
    options: Options,
}

impl<'a> Case<'a> {
    fn new(scratch: &'a Scratch, sketch: &'a str, target: Target) -> Self {
        Self { scratch, sketch, device: target.device(0), options: Options::default() }
    }

    fn try_slicing(&self) -> Result<Slicing, String> {
        let here = [("here".into(), self.scratch.folder().to_str().unwrap().into())];
        let file = Flowfile::parse("sketch.toml", &to_toml(self.sketch), &here).unwrap();
        Slicing::new(file.graph(), &self.scratch.registry, &self.device, &self.options)
            .map_err(|error| error.to_string())
    }

    fn slicing(&self) -> Slicing {
        self.try_slicing().unwrap_or_else(|error| panic!("{error}\n{}", self.sketch))
    }

    /// Gives the folder that holds its parts.
    fn run_slice(&self, slice: Slice) -> PathBuf {
        let folder = self.scratch.path(&format!("from-{}", slice.start));
        fs::create_dir_all(&folder).unwrap();
        let run = self.slicing().plan_slice(slice, &folder).unwrap().start();
        run.and_then(|run| run.wait()).unwrap_or_else(|e| panic!("{e:#}\n{}", self.sketch));
        folder
    }

    fn join(&self, folders: &[PathBuf]) -> Result<(), String> {
        let run = self.slicing().plan_join(folders).unwrap().start();
        run.and_then(|run| run.wait()).map(drop).map_err(|error| format!("{error:#}"))
    }

    fn run_sliced(&self, slices: &[Slice]) {
        let folders: Vec<_> = slices.iter().map(|slice| self.run_slice(*slice)).collect();
        self.join(&folders).unwrap_or_else(|error| panic!("{error}\n{}", self.sketch));
    }

    /// What a single run puts in each of these files, and what the slices do.
    fn both_ways(&self, slices: &[Slice], files: &[&str]) -> Vec<[Vec<u8>; 2]> {
        let take = |name: &&str| {
            let bytes = self.scratch.read::<u8>(name);
            fs::remove_file(self.scratch.path(name)).unwrap();
            bytes
        };
        self.scratch.run(self.sketch, &self.device, &Options::default());
        let single: Vec<_> = files.iter().map(take).collect();
        self.run_sliced(slices);
        single.into_iter().zip(files.iter().map(take)).map(Into::into).collect()
    }

    fn assert_identical(&self, count: u64, files: &[&str]) {
        let slices = self.slicing().cut(count);
        assert_eq!(slices.len() as u64, count, "{}", self.sketch);
        for ([single, joined], name) in self.both_ways(&slices, files).iter().zip(files) {
            assert!(!single.is_empty(), "{name} is empty\n{}", self.sketch);
            assert!(single == joined, "{name} differs in {count} slices\n{}", self.sketch);
        }
    }

    /// For files of floats, which may differ by rounding. Gives how many there were.
    fn assert_close(&self, slices: &[Slice], files: &[&str]) -> usize {
        let mut count = 0;
        for (both, name) in self.both_ways(slices, files).into_iter().zip(files) {
            let [single, joined]: [Vec<f32>; 2] = both.map(|b| bytemuck::pod_collect_to_vec(&b));
            let what = format!("{name}, in {slices:?}, of\n{}", self.sketch);
            assert_eq!(joined.len(), single.len(), "the length of {what}");
            let peak = single.iter().fold(0f32, |peak, x| peak.max(x.abs()));
            let is_close = |(a, b): (&f32, &f32)| (a - b).abs() <= 1e-5 * peak;
            let wrong = single.iter().zip(&joined).position(|pair| !is_close(pair));
            assert_eq!(wrong, None, "the first wrong float of {what}");
            count += single.len();
        }
        count
    }
}

fn noise(random: &mut Rng, items: usize) -> Vec<Complex32> {
    (0..items).map(|_| Complex32::new(random.f32() - 0.5, random.f32() - 0.5)).collect()
}

fn with_noise(items: usize) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("in.cf32", &noise(&mut Rng::with_seed(1), items));
    scratch
}

fn a_mixer_and_a_filter_match_their_formula(target: Target) {
    let (scratch, taps) = (with_noise(10_001), [0.5, -1.0, 2.0, 0.25, 1.0, -0.75, 1.5]);
    let sketch = format!(
        "<in.cf32 | rotator(phase_inc = 0.25) | fir_filter(taps = {taps:?}, decimation = 3) \
         | >out.cf32"
    );
    let case = Case::new(&scratch, &sketch, target);
    case.run_sliced(&case.slicing().cut(7));

    let (input, output) = (scratch.read::<Complex32>("in.cf32"), scratch.read("out.cf32"));
    let widen = |x: Complex32| Complex64::new(x.re.into(), x.im.into());
    let mixed = |n: usize| widen(input[n]) * Complex64::cis(0.25 * n as f64);
    assert_eq!(output.len(), 3333);
    for (m, got) in output.into_iter().enumerate() {
        let expected: Complex64 =
            taps.iter().zip((0..=3 * m).rev()).map(|(h, n)| h * mixed(n)).sum();
        assert!((widen(got) - expected).norm() < 1e-5, "item {m} is {got}, not {expected}");
    }
}

fn integers_and_cuts_are_exact(target: Target) {
    let (scratch, mut random) = (Scratch::new(), Rng::with_seed(2));
    scratch.write("in.u8", &Vec::from_iter((0..3001).map(|_| random.u8(..))));
    scratch.write("short.u8", &Vec::from_iter((0..700).map(|_| random.u8(..))));
    let sketch = "x = <in.u8(scale = false, offset = 5) | delay(delay = 900) | >late.u8
        x | skiphead(items = 1234) | head(items = 1000) | delay(delay = 3) | >middle.u8
        x | head(items = 10) | >first.u8
        x | unpack_k_bits(k = 8) | diff_decoder(modulus = 2) | pack_k_bits(k = 5) | >bits.u8
        x | repack_bits(k = 8, l = 3) | >repacked.u8
        x | moving_average(length = 40, scale = 1) | null_sink()
        x | both = xor() | >both.u8
        <short.u8(scale = false, repeat = true) | both:1
        <short.u8(scale = false) | keep_one_in_n(n = 2) | >other.u8";
    let files =
        ["late.u8", "middle.u8", "first.u8", "bits.u8", "repacked.u8", "both.u8", "other.u8"];
    for count in [1, 2, 9] {
        Case::new(&scratch, sketch, target).assert_identical(count, &files);
    }
}

fn receivers_and_spectrometers_match(target: Target) {
    let scratch = with_noise(60_000);
    let chains = [
        "quadrature_demod() | fir_filter(taps = [1, 2, 3, 2, 1], decimation = 5) | hilbert()",
        "freq_xlating_fir_filter(taps = 'firdes.low_pass(1, 1e6, 5e4, 4e3)', center_freq = 1.23e5)",
        "fft(fft_size = 256, overlap = 64) | complex_to_mag_squared() | integrate(decimation = 7)",
        "pfb_channelizer(channels = 8) | correlator(decimation = 50)",
        "doppler_correction(times = [0, 0.06], frequencies = [-2e4, 3e4]) | dc_blocker()",
        "channel_model(noise_voltage = 0.5, frequency_offset = 0.01, taps = [1, 0.5])",
    ];
    for chain in chains {
        let sketch = format!("<in.cf32(rate = 1e6) | {chain} | >out.bin");
        let case = Case::new(&scratch, &sketch, target);
        let slices = case.slicing().cut(4);
        assert_eq!(slices.len(), 4, "{chain}");
        assert!(case.assert_close(&slices, &["out.bin"]) > 1000, "{chain}");
    }
}

fn every_format_is_joined_with_its_tags(target: Target) {
    let scratch = Scratch::new();
    let annotation = |n: u64| {
        json!({"core:sample_start": 37 * n, "core:sample_count": 1 + n % 5 * 200,
               "core:comment": format!("é {n}"), "x:detail": [n, 0.5, true, null]})
    };
    let metadata = json!({
        "global": {
            "core:datatype": "cf32_le", "core:version": "1.2.0", "core:sample_rate": 48000.0,
            "core:extensions": [{"name": "x", "version": "1.0.0", "optional": true}],
        },
        "captures": [
            {"core:sample_start": 0, "core:frequency": 1e6, "core:datetime": "2026-01-02T03:04:05Z"},
            {"core:sample_start": 600, "core:frequency": 2e6, "core:datetime": "2026-01-02T04:00:00Z"},
        ],
        "annotations": Vec::from_iter((0..50).map(annotation)),
    });
    scratch.write("in.sigmf-meta", metadata.to_string().as_bytes());
    scratch.write("in.sigmf-data", &noise(&mut Rng::with_seed(3), 2000));
    // Nothing here rounds, so the files must be the same to the byte.
    let sketch =
        "<in.sigmf-meta | skiphead(items = 50) | x = keep_one_in_n(n = 3) | >out.sigmf-meta
        x | delay(delay = 20) | repeat(interpolation = 2) | >late.sigmf-meta(sample_type = 'i16')
        x | >out.wav
        x | stream_to_vector(items = 4) | >out.npy
        x | >out.ci8";
    let files = [
        "out.sigmf-meta",
        "out.sigmf-data",
        "late.sigmf-meta",
        "late.sigmf-data",
        "out.wav",
        "out.npy",
        "out.ci8",
    ];
    let case = Case::new(&scratch, sketch, target);
    for count in [2, 41] {
        case.assert_identical(count, &files);
    }
    case.run_sliced(&case.slicing().cut(5));
    let joined = String::from_utf8(scratch.read("out.sigmf-meta")).unwrap();
    assert!(joined.contains("é 49") && joined.contains("2026-01-02T04:00:00"), "{joined}");
}

fn each_tag_comes_through_a_resampler_once(target: Target) {
    let scratch = Scratch::new();
    let annotation = |n: u64| json!({"core:sample_start": n, "core:label": n.to_string()});
    let metadata = json!({
        "global": {"core:datatype": "cf32_le", "core:version": "1.2.0"},
        "captures": [],
        "annotations": Vec::from_iter((0..300).map(annotation)),
    });
    scratch.write("in.sigmf-meta", metadata.to_string().as_bytes());
    scratch.write("in.sigmf-data", &noise(&mut Rng::with_seed(4), 300));
    let chains = [
        "rational_resampler(interpolation = 2, decimation = 5, taps = [1, 1])",
        "rational_resampler(interpolation = 3, decimation = 2, taps = [1, 2, 3, 4, 3, 2, 1])",
        "pfb_arb_resampler(ratio = 0.5, filters = 2, taps = [1, 1])",
        "skiphead(items = 70) | mmse_resampler(step = 1.25)",
        "delay(delay = 9) | skiphead(items = 20) | integrate(decimation = 4)",
    ];
    for chain in chains {
        let sketch = format!("<in.sigmf-meta | {chain} | >out.sigmf-meta");
        Case::new(&scratch, &sketch, target).assert_identical(7, &["out.sigmf-meta"]);
    }
}

fn a_plot_is_drawn_from_the_whole_stream(target: Target) {
    let scratch = with_noise(5000);
    let sketch = "<in.cf32(rate = 1e3) | skiphead(items = 3) \
                  | waterfall_sink(path = '${here}/out.png', fft_size = 64)";
    Case::new(&scratch, sketch, target).assert_identical(5, &["out.png"]);
}

fn the_period_and_the_lead_in_follow_the_rates(target: Target) {
    let scratch = with_noise(100_000);
    let fir = |taps: usize, down: usize| {
        format!("fir_filter(taps = {:?}, decimation = {down})", vec![1; taps])
    };
    let cases = [
        ("rotator(phase_inc = 1)".into(), 1, 0),
        (fir(11, 1), 1, 10),
        (fir(11, 4), 4, 12),
        // The first spoils 3 outputs. With 20 of history they spoil 5 of the second's.
        (format!("{} | {}", fir(11, 4), fir(21, 5)), 20, 100),
        (format!("{} | skiphead(items = 7)", fir(11, 1)), 1, 3),
        ("repeat(interpolation = 4) | keep_one_in_n(n = 6)".into(), 3, 0),
        ("stream_to_vector(items = 6) | vector_to_stream() | keep_one_in_n(n = 4)".into(), 12, 0),
        ("fft(fft_size = 64) | integrate(decimation = 10)".into(), 640, 0),
        ("fft(fft_size = 64, overlap = 48)".into(), 16, 48),
    ];
    for (chain, period, lead_in) in cases {
        let sketch = format!("<in.cf32 | {chain} | >out.bin");
        let slicing = Case::new(&scratch, &sketch, target).slicing();
        assert_eq!((slicing.period(), slicing.lead_in()), (period, lead_in), "{chain}");
    }
    let sketch = "<in.cf32 | integrate(decimation = 40000) | >out.bin";
    let halves = [Slice { start: 0, end: Some(40_000) }, Slice { start: 40_000, end: None }];
    assert_eq!(Case::new(&scratch, sketch, target).slicing().cut(8), halves);
}

fn a_slice_reads_only_its_stretch(target: Target) {
    let scratch = with_noise(100_000);
    let sketch = "in = <in.cf32 | fir_filter(taps = [1, 1, 1]) | >out.cf32";
    let case = Case { options: options(Some(100), 3), ..Case::new(&scratch, sketch, target) };
    let slice = Slice { start: 60_000, end: Some(61_000) };
    let run = case.slicing().plan_slice(slice, scratch.folder()).unwrap().start().unwrap();
    let summary = run.wait().unwrap();
    let source = summary.stages.iter().find(|count| count.stage.name == "in").unwrap();
    // It reads ahead by what the rings hold.
    assert!((61_000..70_000).contains(&source.items), "it read up to item {}", source.items);
    assert!(source.batches < 500, "it read {} batches", source.batches);
    assert!(!scratch.path("out.cf32").exists());
}
