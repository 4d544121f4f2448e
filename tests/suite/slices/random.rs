//! Seeded random graphs, lengths and cuts, against a single run.

use cuflow::Slice;
use fastrand::Rng;

use super::{Case, noise};
use crate::support::rig::options;
use crate::support::scratch::Scratch;
use crate::support::{Suite, Target};

const GROUPS: u64 = 4;

pub fn add(suite: &mut Suite) {
    for group in 0..GROUPS {
        let name = format!("slices::random_{group}");
        suite.on(&Target::ALL, &name, &[], move |target| verify(target, group));
    }
}

fn verify(target: Target, group: u64) {
    // On a GPU each new graph costs several compiles.
    let count = if target.is_gpu() { 3 } else { 40 };
    let mut telling = 0;
    for (done, seed) in (1..=count).zip((group..).step_by(GROUPS as usize)) {
        let (scratch, mut random) = (Scratch::new(), Rng::with_seed(seed));
        let items = if random.u8(..10) == 0 { random.usize(..50) } else { random.usize(500..6000) };
        let samples = noise(&mut random, items);
        scratch.write("in.cf32", &samples);
        let bytes = samples.iter().flat_map(|x| [x.re, x.im].map(|x| (255.0 * x + 128.0) as u8));
        scratch.write("in.cu8", &Vec::from_iter(bytes));

        let (sketch, files) = random_sketch(&mut random, items);
        // The smallest rings pass an item at a time, so only short streams get them.
        let ring_batches = random.usize(usize::from(items > 50)..4);
        let mut options = options(random.bool().then(|| random.usize(100..3000)), ring_batches);
        options.fuse = random.u8(..4) > 0;
        let case =
            Case { scratch: &scratch, sketch: &sketch, device: target.device(seed), options };
        let slices = random_slices(&mut random, &case);
        let floats = case.assert_close(&slices, &Vec::from_iter(files.iter().map(|name| &**name)));
        telling += u64::from(floats > 0 && slices.len() > 1);
        assert!(telling >= done / 2, "only {telling} of {done} graphs had anything to join");
    }
}

/// Some of the cuts of a finer slicing, so that the slices differ in length.
fn random_slices(random: &mut Rng, case: &Case<'_>) -> Vec<Slice> {
    let finer = case.slicing().cut(random.u64(2..400));
    let cuts = (0..random.usize(2..7)).map(|_| finer[random.usize(..finer.len())].start);
    let mut starts: Vec<u64> = cuts.chain([0]).collect();
    starts.sort_unstable();
    starts.dedup();
    let slice = |n: usize| Slice { start: starts[n], end: starts.get(n + 1).copied() };
    (0..starts.len()).map(slice).collect()
}

/// A sketch whose every step takes and gives plain complex64, and the files that it writes.
fn random_sketch(random: &mut Rng, items: usize) -> (String, Vec<String>) {
    let source = if random.bool() { "cf32" } else { "cu8" };
    let mut lines = vec![format!("s0 = <in.{source}(offset = {})", random.usize(..=items / 10))];
    let (steps, mut files) = (random.usize(1..6), Vec::new());
    for step in 0..steps {
        let (from, to) = (format!("s{step}"), format!("s{}", step + 1));
        lines.push(random_step(random, &from, &to, items));
        if step + 1 == steps || random.u8(..5) == 0 {
            lines.push(format!("{to} | >{to}.cf32"));
            files.push(format!("{to}.cf32"));
        }
    }
    (lines.join("\n"), files)
}

fn random_step(random: &mut Rng, from: &str, to: &str, items: usize) -> String {
    let length = if random.u8(..6) == 0 { random.usize(200..400) } else { random.usize(1..30) };
    let taps = Vec::from_iter((0..length).map(|_| random.i8(1..9) * [1, -1][random.usize(..2)]));
    let (up, down, some) = (random.usize(1..4), random.usize(1..6), random.usize(1..300));
    let filter = format!("fir_filter(taps = {taps:?})");
    let add = |other: &str| format!("{from} | {to} = add()\n{other} | {to}:1");
    let block = match random.u8(..22) {
        0 | 1 => format!("fir_filter(taps = {taps:?}, decimation = {down})"),
        2 => format!("interp_fir_filter(taps = {taps:?}, interpolation = {up})"),
        3 => format!(
            "rational_resampler(taps = {taps:?}, interpolation = {up}, decimation = {down})"
        ),
        4 | 5 => format!("rotator(phase_inc = {})", random.f32()),
        6 => format!("keep_one_in_n(n = {down})"),
        7 => format!("keep_m_in_n(m = {up}, n = {}, offset = 1)", up + down),
        8 => format!("skiphead(items = {some})"),
        9 => format!("head(items = {})", random.usize(items / 4..=items)),
        10 => format!("delay(delay = {some})"),
        11 => format!("moving_average(length = {some})"),
        12 => format!("integrate(decimation = {down})"),
        13 => format!("mmse_resampler(step = {}, phase = 0.3)", [0.75, 1.25, 2.0][up - 1]),
        14 => {
            let ratio = [0.5, 0.8, 2.0][up - 1];
            format!("pfb_arb_resampler(ratio = {ratio}, taps = {taps:?}, filters = 4)")
        }
        15 => {
            let (size, overlap) = ([64, 12][random.usize(..2)], [0, 4, 6][up - 1]);
            let fft = format!("fft(fft_size = {size}, overlap = {overlap})");
            return format!("{from} | {fft} | {to} = vector_to_stream()");
        }
        16 => {
            let turn = format!("blocksize = {down}");
            return format!(
                "{from} | {to}_split = deinterleave(streams = 2, {turn})
                 {to}_split:1 | {to} = interleave({turn})
                 {to}_split:0 | {filter} | {to}:1"
            );
        }
        17 => return add(&format!("noise_source(seed = {some})")),
        18 => {
            return add(&format!(
                "vector_source(vector = {taps:?}, dtype = 'complex64', repeat = true)"
            ));
        }
        19 => return add(&format!("{from} | {filter}")),
        20 => return add(&format!("{from} | delay(delay = {some})")),
        _ => return add(&format!("{from} | skiphead(items = {some})")),
    };
    format!("{from} | {to} = {block}")
}
