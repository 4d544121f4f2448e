//! A sink that quantises counts the samples that it stores at the ends of the range.

use cuflow::Options;

use super::{run, tally};
use crate::support::rig::options;
use crate::support::scratch::Scratch;
use crate::support::{Suite, Target};

const CLIPPED: &str = "clipped samples";

pub fn add(suite: &mut Suite) {
    crate::tests! { suite, "long_recordings::clipping":
        the_count_is_exact_for_any_batches on &Target::ALL,
        only_a_sink_that_quantises_counts on &[Target::Cpu],
        the_quantiser_stays_fused on &[Target::CheckedCpu, Target::Gpu],
    }
}

fn the_count_is_exact_for_any_batches(target: Target) {
    let (scratch, mut random) = (Scratch::new(), fastrand::Rng::with_seed(2));
    // Few bits, so that float32 scales them exactly.
    let mut numbers: Vec<f32> =
        (0..80_000).map(|_| random.i32(-5000..5000) as f32 / 4096.0).collect();
    numbers[..6].copy_from_slice(&[f32::NAN, 0.0, f32::INFINITY, f32::NEG_INFINITY, 1.0, -1.0]);
    scratch.write("in.cf32", &numbers);
    for (input, sink, bits, zero, parts) in [
        ("cf32", "out.ci16", 16, 0.0, 2),
        ("cf32", "out.ci16_be", 16, 0.0, 2),
        ("cf32", "out.cu8", 8, 127.5, 2),
        ("cf32", "out.wav(sample_type = 'u8')", 8, 128.0, 2),
        ("cf32", "out.wav(sample_type = 'i24')", 24, 0.0, 2),
        ("f32", "out.i8", 8, 0.0, 1),
        ("f32", "out.u16", 16, 32_768.0, 1),
        ("f32", "out.i32", 32, 0.0, 1),
        ("f32", "out_BATCH_{part}.wav(part_size = 50_000)", 16, 0.0, 1),
    ] {
        let half = f64::from(bits - 1).exp2();
        let (scale, lowest) = if zero == 0.0 { (half, -half) } else { (zero, 0.0) };
        let is_at_an_end = |x: &f32| {
            let code = (f64::from(*x) * scale + zero).round_ties_even();
            code <= lowest || code >= lowest + 2.0 * half - 1.0
        };
        let expected = numbers.chunks(parts).filter(|x| x.iter().any(is_at_an_end)).count();
        for batch in [3001, 1 << 17] {
            let sink = sink.replace("BATCH", &batch.to_string());
            let sketch = format!("<in.cf32(format = '{input}', rate = 8000) | >{sink}");
            let summary = scratch.run(&sketch, &target.device(0), &options(Some(batch), 2));
            assert_eq!(tally(&summary.stages, CLIPPED), Some(expected as u64), "{sketch}");
        }
    }
}

fn only_a_sink_that_quantises_counts(_: Target) {
    let scratch = Scratch::new();
    scratch.write("in.i16", &[i16::MIN, i16::MAX, i16::MAX - 1, 0].repeat(50_000));
    let count = |sketch| tally(&run(&scratch, sketch).stages, CLIPPED);
    assert_eq!(count("<in.i16 | >out.i16"), Some(100_000));
    assert_eq!(count("<in.i16 | multiply_const(k = 0.99) | >out.i16"), Some(0));
    assert_eq!(count("<in.i16 | add_const(k = 3) | >out.i16"), Some(200_000));
    assert_eq!(count("<in.i16(scale = false) | >out.i16"), None);
    assert_eq!(count("<in.i16 | >out.f64"), None);
    scratch.sketch("<in.i16 | >out.i8");
    let printed = scratch.cuflow("run graph.toml --device cpu --fail-on-loss").succeeds();
    assert!(printed.stderr.contains(CLIPPED), "{}", printed.stderr);
}

fn the_quantiser_stays_fused(target: Target) {
    let sketch =
        "null_source() | gain = multiply_const(k = 2) | out = >out_{part}.ci8(part_size = 100)";
    let stages = Scratch::new().plan(sketch, &target.device(0), &Options::default()).stages();
    let names: Vec<&str> = stages.iter().map(|stage| &*stage.name).collect();
    let [fused, copy, "out"] = names[..] else { panic!("{names:?}") };
    assert!(fused.ends_with("gain+out/quantise") && copy.starts_with("d2h("), "{names:?}");
}
