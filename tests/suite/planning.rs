//! What the planner makes of a graph.

use std::time::{Duration, UNIX_EPOCH};

use cuflow::{BlockType, Dtype, Memory, Options, Placement, PlannedStage, Signal};

use crate::support::measure::assert_mentions;
use crate::support::rig::options;
use crate::support::scratch::Scratch;
use crate::support::{Suite, Target};

pub fn add(suite: &mut Suite) {
    // The checker gives the CPU a bus.
    let with_a_bus = &[Target::CheckedCpu, Target::Gpu][..];
    let usual = &[Target::Cpu, Target::CheckedCpu, Target::Gpu][..];
    crate::tests! { suite, "planning":
        any_fan_out_takes_one_copy_each_way on with_a_bus,
        integers_cross_the_bus_as_integers on with_a_bus,
        a_graph_with_no_bus_has_no_copies on &[Target::Cpu],
        edges_carry_rate_frequency_and_start on usual,
        pointwise_neighbours_join_a_filter on usual,
        a_group_says_why_it_ends on with_a_bus,
        batch_caps_every_edge_down_to_a_minimum on usual,
        a_long_skip_goes_by_in_large_batches on usual,
        a_fused_generator_does_a_bounded_amount_in_a_batch on usual,
        dense_tags_stay_within_their_limit on &Target::PLAIN,
        a_long_history_stays_in_the_ring on usual,
        a_graph_too_big_for_memory_is_refused on usual,
        a_chain_of_a_thousand_blocks_runs on usual,
        a_long_row_of_views_is_broken_by_copies on usual,
        a_panic_while_a_block_is_built_names_it on &[Target::Cpu],
    }
}

/// Plans a sketch whose input is `in.cu8`.
fn stages(sketch: &str, target: Target, options: &Options) -> Vec<PlannedStage> {
    let scratch = Scratch::new();
    scratch.write("in.cu8", &[0u8; 200_000]);
    scratch.plan(sketch, &target.device(0), options).stages()
}

fn placed(stages: &[PlannedStage], placement: Placement) -> Vec<&str> {
    let there = stages.iter().filter(|stage| stage.placement == placement);
    there.map(|stage| &*stage.name).collect()
}

fn input_of<'a>(stages: &'a [PlannedStage], name: &str) -> &'a Signal {
    &stages.iter().find(|stage| stage.name == name).unwrap().inputs[0].signal
}

fn a_long_skip_goes_by_in_large_batches(target: Target) {
    let sketch = "null_source() | skiphead(items = 1e10) | head(items = 10) | null_sink()";
    assert!(stages(sketch, target, &Options::default())[0].batch >= 100_000);
}

fn a_fused_generator_does_a_bounded_amount_in_a_batch(target: Target) {
    for decimator in ["integrate(decimation = 1e6)", "keep_one_in_n(n = 1e5)"] {
        let sketch = format!("noise_source() | {decimator} | null_sink()");
        let stages = stages(&sketch, target, &Options::default());
        assert!(stages.len() == 2 && stages[0].batch < 3000, "{stages:?}");
    }
}

fn a_long_history_stays_in_the_ring(target: Target) {
    let sketch = "<in.cu8 | moving_average(length = 1e6) | null_sink()";
    let causes: Vec<_> = stages(sketch, target, &Options::default())
        .into_iter()
        .filter_map(|stage| stage.boundary)
        .collect();
    assert_mentions(&causes.concat(), &["needs too much of its input"]);
}

const FAN_OUT: &str = "source = <in.cu8(format = 'cf32') | >raw.cf32
    source | first = fir_filter(taps = [1, 2]) | >one.cf32
    first | >two.cf32
    first | fir_filter(taps = [3, 4]) | null_sink()
    source | quadrature_demod() | null_sink()
    source | complex_to_mag() | null_sink()";

fn any_fan_out_takes_one_copy_each_way(target: Target) {
    let stages = stages(FAN_OUT, target, &Options::default());
    assert_eq!(placed(&stages, Placement::Copy), ["h2d(source)", "d2h(first)"]);
}

fn a_graph_with_no_bus_has_no_copies(target: Target) {
    let stages = stages(FAN_OUT, target, &Options::default());
    assert_eq!(placed(&stages, Placement::Host).len(), stages.len());
}

fn integers_cross_the_bus_as_integers(target: Target) {
    let sketch = "<in.cu8(rate = 48e3) | quadrature_demod() | >out.wav";
    let stages = stages(sketch, target, &Options::default());
    let copies = stages.iter().filter(|stage| stage.placement == Placement::Copy);
    let carried: Vec<_> =
        copies.map(|copy| (copy.outputs[0].signal.dtype, copy.outputs[0].memory)).collect();
    assert_eq!(carried, [(Dtype::ComplexUint8, Memory::Device), (Dtype::Int16, Memory::Pinned)]);
    assert_eq!(stages[0].outputs[0].memory, Memory::Pinned);
}

fn edges_carry_rate_frequency_and_start(target: Target) {
    let scratch = Scratch::new();
    let metadata = r#"{
        "global": {"core:datatype": "ci8", "core:sample_rate": 1e6, "core:version": "1.2.0"},
        "captures": [
            {"core:sample_start": 0, "core:frequency": 100e6,
             "core:datetime": "2001-09-09T01:46:40Z"}
        ]
    }"#;
    scratch.write("in.sigmf-meta", metadata.as_bytes());
    scratch.write("in.sigmf-data", &vec![0u8; 2_000_000]);
    let sketch = "<in.sigmf-meta | skiphead(items = 250e3) | channel | narrow = null_sink()
        channel = freq_xlating_fir_filter(center_freq = -30e3, decimation = 5, taps = [1])
        channel | quadrature_demod() | resample | audio = null_sink()
        resample = rational_resampler(interpolation = 6, decimation = 25, taps = [1])
        channel | fft(fft_size = 100) | integrate(decimation = 4) | rows = null_sink()";
    let stages = scratch.plan(sketch, &target.device(0), &Options::default()).stages();
    let start = UNIX_EPOCH + Duration::from_millis(1_000_000_000_250);
    for (sink, shape, rate, frequency, length) in [
        ("narrow", &[][..], 200e3, Some(99.97e6), 150_000),
        ("audio", &[], 48e3, None, 36_000),
        ("rows", &[100], 500.0, Some(99.97e6), 375),
    ] {
        let signal = input_of(&stages, sink);
        assert_eq!(
            (&*signal.shape, signal.rate, signal.frequency, signal.start, signal.length),
            (shape, Some(rate), frequency, Some(start), Some(length)),
            "at `{sink}`"
        );
    }
}

fn pointwise_neighbours_join_a_filter(target: Target) {
    let sketch = "tone = sig_source(rate = 1) | gain = multiply_const(k = 2) | filter
        filter = fir_filter(taps = [1, 2]) | power = complex_to_mag_squared()
        power | level = nlog10() | end = null_sink()";
    let names = |fuse: bool| {
        let mut options = Options::default();
        options.fuse = fuse;
        let stages = stages(sketch, target, &options);
        stages.into_iter().map(|stage| stage.name).collect::<Vec<_>>()
    };
    assert_eq!(names(true), ["tone+gain+filter+power+level", "end"]);
    assert_eq!(names(false), ["tone", "gain", "filter", "power", "level", "end"]);
}

fn a_group_says_why_it_ends(target: Target) {
    let filter = "first = fir_filter(taps = [1, 2])";
    for (before, after, reason) in [
        (filter, "next = fir_filter(taps = [1, 2])", "`next` is a kernel of its own"),
        (filter, "next = add_const(k = 1, priority = 1)", "`next` has another priority"),
        (filter, "next = add_const(k = 1, device = 'cpu')", "`next` is on another device"),
        (filter, "next = throttle(rate = 1)", "`next` is neither pointwise nor a kernel template"),
        (filter, "cut = skiphead(items = 1) | add_const(k = 1)", "`cut` regroups or drops items"),
        (
            filter,
            "next = add() | null_sink()\nnull_source() | next:1\nnext",
            "`next` has other inputs",
        ),
        (
            "first = add_const(k = 1)",
            "quadrature_demod() | null_sink()\nfirst | fft(fft_size = 64)",
            "several readers",
        ),
    ] {
        let sketch = format!("<in.cu8(format = 'cf32') | {before} | {after} | null_sink()");
        let stages = stages(&sketch, target, &Options::default());
        let group = stages.iter().find(|stage| stage.name == "first");
        let group = group.unwrap_or_else(|| panic!("`first` fused with {after}"));
        assert_mentions(group.boundary.as_deref().unwrap_or_default(), &[reason]);
    }
}

fn batch_caps_every_edge_down_to_a_minimum(target: Target) {
    let scratch = Scratch::new();
    scratch.write("in.f32", &[0f32; 10_000]);
    let sketch = "<in.f32 | rational_resampler(interpolation = 4, taps = [1]) | slow | >out.f32
        slow = fir_filter(taps = [1], decimation = 250)";
    let summary = scratch.run(sketch, &target.device(0), &options(Some(100), 3));
    assert_eq!(scratch.read::<f32>("out.f32").len(), 160);
    for count in &summary.stages {
        let stage = &count.stage;
        match &*stage.name {
            "slow" => assert_eq!(stage.batch, 250),
            _ => assert!(stage.batch <= 100, "{stage:?}"),
        }
        assert!(count.items <= count.batches * stage.batch, "{count:?}");
    }
}

fn dense_tags_stay_within_their_limit(target: Target) {
    // Each byte has a tag, so a ring of usual batches would hold more than may wait on an edge.
    let marked = "null_source(dtype = 'uint8') | stream_to_tagged_stream(packet_len = 1)";
    let repeated = "vector_source(vector = [1], dtype = 'uint8', repeat = true, \
                    tags = [{ offset = 0, key = 'a', value = 1 }])";
    for source in [marked, repeated] {
        let sketch = format!("{source} | sink = null_sink()");
        let plan = Scratch::new().plan(&sketch, &target.device(0), &Options::default());
        let rings = plan.stages().into_iter().flat_map(|stage| stage.outputs);
        assert!(rings.map(|output| output.ring_bytes).max().unwrap() <= 1 << 22);
    }
    if target.is_gpu() {
        let sketch = format!("{marked} | head(items = 1e8) | null_sink()").replace("= 1)", "= 10)");
        Scratch::new().run(&sketch, &target.device(0), &Options::default());
    }
}

fn a_graph_too_big_for_memory_is_refused(target: Target) {
    // The filter needs a million items of 512 MiB at once.
    let sketch = "zeros = null_source() | stream_to_vector(items = '2**26') | \
                  fir_filter(taps = [1], decimation = 1e6) | null_sink()";
    let mut options = Options::default();
    options.fuse = false;
    let planned = Scratch::new().try_plan(sketch, &target.device(0), &options);
    assert_mentions(&planned.err().unwrap(), &["the rings need", "GiB", "after `zeros`", "help: "]);
}

fn a_chain_of_a_thousand_blocks_runs(target: Target) {
    let scratch = Scratch::new();
    let ramp: Vec<i32> = (0..5000).collect();
    scratch.write("in.i32", &ramp);
    let sketch = format!("<in.i32(scale = false) | {}>out.i32", "add_const(k = 3) | ".repeat(1000));
    for fuse in [true, false] {
        let mut options = options(Some(1000), 2);
        options.fuse = fuse;
        scratch.run(&sketch, &target.device(0), &options);
        assert!(scratch.read::<i32>("out.i32").into_iter().eq(3000..8000));
    }
}

fn a_long_row_of_views_is_broken_by_copies(target: Target) {
    let scratch = Scratch::new();
    scratch.write("in.i32", &Vec::from_iter(0..5000i32));
    let views = "skiphead(items = 1) | head(items = 4000) | ".repeat(500);
    let sketch = format!("<in.i32(scale = false) | {views}>out.i32");
    let (device, options) = (target.device(0), options(Some(1000), 2));
    let stages = scratch.plan(&sketch, &device, &options).stages();
    assert!(stages.iter().flat_map(|stage| &stage.inputs).all(|input| input.via.len() < 100));
    scratch.run(&sketch, &device, &options);
    assert!(scratch.read::<i32>("out.i32").into_iter().eq(500..4001));
}

fn a_panic_while_a_block_is_built_names_it(target: Target) {
    let mut scratch = Scratch::new();
    // As `panic!`, but with nothing printed.
    scratch
        .registry
        .add(BlockType::new("frail", "", |_| std::panic::resume_unwind(Box::new("oh"))));
    let sketch = "null_source() | it = frail() | null_sink()";
    let plan = scratch.try_plan(sketch, &target.device(0), &Options::default());
    assert_mentions(&plan.err().unwrap(), &["block `it`: it panicked: oh"]);
}
