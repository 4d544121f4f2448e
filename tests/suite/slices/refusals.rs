//! What cannot be sliced, or joined, is refused with its reason.

use std::fs;

use cuflow::{BlockType, Slice, Stage, each_batch};

use super::{Case, with_noise};
use crate::support::measure::assert_mentions;
use crate::support::{Suite, Target};

pub fn add(suite: &mut Suite) {
    crate::tests! { suite, "slices":
        unbounded_or_unknown_memory_is_refused on &[Target::Cpu],
        a_new_block_is_refused_until_it_declares_its_memory on &[Target::Cpu],
        a_cut_off_the_period_is_refused on &[Target::Cpu],
        a_join_refuses_parts_that_make_no_whole_run on &[Target::Cpu],
    }
}

fn unbounded_or_unknown_memory_is_refused(target: Target) {
    let scratch = with_noise(1000);
    let _pipe = scratch.fifo("pipe.cf32");
    let refused = |sketch: &str, parts: &[&str]| {
        let error = Case::new(&scratch, sketch, target).try_slicing().err();
        assert_mentions(&error.unwrap_or_else(|| panic!("it slices {sketch}")), parts);
    };
    let real = |block: &str| format!("complex_to_real() | {block}");
    let chains = [
        ("it = single_pole_iir_filter(alpha = 0.1)".into(), "unbounded"),
        (real("it = frequency_modulator(sensitivity = 1)"), "unbounded"),
        (real("it = fm_deemph(rate = 48e3)"), "unbounded"),
        ("it = iir_filter(b = [1], a = [1, 0.5, 0.25])".into(), "no known bound"),
        ("it = agc()".into(), "no known bound"),
        ("it = costas_loop(loop_bw = 0.01, order = 2)".into(), "no known bound"),
        ("it = symbol_sync(sps = 4)".into(), "rate may vary"),
        ("it = pwr_squelch(threshold = -10, gate = true)".into(), "rate may vary"),
        (
            "mmse_resampler(step = 1.0000001) | mmse_resampler(step = 1.0000004) \
             | it = mmse_resampler(step = 1.0000006)"
                .into(),
            "never in step",
        ),
    ];
    for (chain, reason) in chains {
        refused(&format!("<in.cf32 | {chain} | >out.bin"), &["block `it` cannot run in", reason]);
    }
    let graphs = [
        ("it = <pipe.cf32 | >out.cf32", "cannot start in the middle"),
        ("it = app_source(dtype = 'float32') | >out.f32", "cannot start in the middle"),
        ("<in.cf32(repeat = true) | it = >out.cf32", "never ends"),
        ("<in.cf32 | >out.cf32\nnoise_source() | it = null_sink()", "never ends"),
        ("<in.cf32 | it = >out.cf32(on_full = 'drop')", "depends on timing"),
        ("<in.cf32 | it = app_sink()", "a running program"),
        (
            "<in.cf32 | k = multiply_const(k = 1) | >out.cf32
             it = message_strobe(message = { k = 2 }, period = 1) | k:set",
            "messages to `k:set`",
        ),
        (
            "x = <in.cf32 | it = add() | >out.cf32\nx | mmse_resampler(step = 1.5) | it:1",
            "different rates",
        ),
    ];
    for (sketch, reason) in graphs {
        refused(sketch, &["block `it` cannot run in time slices", reason]);
    }
    refused("<in.cf32 | null_sink()", &["nothing to join", "add a file_sink"]);
}

fn a_new_block_is_refused_until_it_declares_its_memory(target: Target) {
    let mut scratch = with_noise(1000);
    for (name, declares) in [("silent", false), ("declared", true)] {
        scratch.registry.add(BlockType::new(name, "Copies.", move |builder| {
            let outputs = vec![builder.input(0).clone()];
            let stage = Stage::host(outputs, |_| Ok(each_batch(|work| work.copy(0, 0))));
            builder.push(if declares { stage.finite_memory() } else { stage })
        }));
    }
    let error = Case::new(&scratch, "<in.cf32 | it = silent() | >out.cf32", target).try_slicing();
    assert_mentions(&error.err().unwrap(), &["`it`", "no known bound"]);
    let sketch = "<in.cf32 | declared() | >out.cf32";
    Case::new(&scratch, sketch, target).assert_identical(3, &["out.cf32"]);
}

fn a_cut_off_the_period_is_refused(target: Target) {
    let scratch = with_noise(1000);
    let case = Case::new(&scratch, "<in.cf32 | keep_one_in_n(n = 10) | >out.cf32", target);
    for (start, end) in [(5, None), (0, Some(15)), (20, Some(20)), (30, Some(20)), (1010, None)] {
        let error = case.slicing().plan_slice(Slice { start, end }, scratch.folder()).err();
        assert_mentions(&error.unwrap().to_string(), &["multiples of 10 items, up to 1000"]);
    }
}

fn a_join_refuses_parts_that_make_no_whole_run(target: Target) {
    let scratch = with_noise(900);
    scratch.write("out.cf32", b"precious");
    let case = Case::new(&scratch, "<in.cf32 | >out.cf32", target);
    let slices = case.slicing().cut(3);
    let folders: Vec<_> = slices.iter().map(|slice| case.run_slice(*slice)).collect();
    let refused = |order: &[usize], reason: &str| {
        let chosen: Vec<_> = order.iter().map(|n| folders[*n].clone()).collect();
        assert_mentions(&case.join(&chosen).unwrap_err(), &[reason]);
        assert_eq!(scratch.read::<u8>("out.cf32"), b"precious");
    };
    refused(&[0, 2], "out of turn");
    refused(&[0, 1, 1, 2], "out of turn");
    refused(&[0, 1], "the last slice is missing");
    refused(&[], "the last slice is missing");

    // The middle slice of another graph ends early.
    let early = "x = <in.cf32 | head(items = 500) | >out.cf32\nx | null_sink()";
    Case::new(&scratch, early, target).run_slice(slices[1]);
    refused(&[0, 1, 2], "does not follow on");

    let part = fs::read_dir(&folders[1]).unwrap().next().unwrap().unwrap().path();
    for length in [1000, 0] {
        fs::File::options().write(true).open(&part).unwrap().set_len(length).unwrap();
        refused(&[0, 1, 2], "did not finish");
    }
}
