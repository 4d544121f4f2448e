//! The `cuflow` command, as a shell sees it.

use std::fs::File;
use std::os::fd::OwnedFd;

use serde_json::{Value, json};

use crate::support::measure::assert_mentions;
use crate::support::process::flags;
use crate::support::scratch::Scratch;
use crate::support::{Suite, Target};

pub fn add(suite: &mut Suite) {
    // These touch no device, or hide the one that there is.
    let once = &[Target::Cpu];
    crate::tests! { suite, "command":
        a_bad_flowgraph_is_explained_and_touches_nothing on once,
        bad_usage_exits_2 on once,
        a_failed_run_exits_1 on once,
        a_missing_gpu_is_an_error_only_if_asked_for on once,
        a_pipe_cannot_be_shared on once,
        samples_are_kept_off_a_terminal on once,
        blocks_lists_and_describes on once,
        the_block_reference_is_up_to_date on once,
        logs_come_only_with_verbose on once,
        a_full_output_fails_and_a_closed_pipe_does_not on once,
        a_run_outlives_its_standard_error on once,
        only_samples_go_to_standard_output on &Target::PLAIN,
        plan_describes_and_writes_nothing on &[Target::CheckedCpu, Target::Gpu],
    }
}

/// `kept.f32` exists before it runs, and `new.f32` does not.
const GOOD: &str = r#"version = 1
connect = [
    "source -> level -> kept",
    "level -> new",
]
[blocks.source]
type = "file_source"
path = "in.cf32"
rate = 1000
[blocks.level]
type = "complex_to_mag"
[blocks.kept]
type = "file_sink"
path = "kept.f32"
[blocks.new]
type = "file_sink"
path = "new.f32"
"#;

fn with_flowgraph(text: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("graph.toml", text.as_bytes());
    scratch.write("in.cf32", &[3f32, 4.0, -5.0, 12.0]);
    scratch.write("kept.f32", b"precious");
    scratch
}

fn assert_untouched(scratch: &Scratch) {
    assert_eq!(scratch.read::<u8>("kept.f32"), b"precious");
    assert!(!scratch.path("new.f32").exists());
}

fn a_bad_flowgraph_is_explained_and_touches_nothing(_: Target) {
    let good = with_flowgraph(GOOD);
    good.cuflow("run graph.toml --device cpu").succeeds();
    assert_eq!([good.read::<f32>("kept.f32"), good.read("new.f32")], [[5.0, 13.0]; 2]);

    let level = "\"complex_to_mag\"";
    let spoil = |good: &str, bad: &str| GOOD.replace(good, bad);
    let cycle =
        spoil(level, "\"add\"").replace("level -> new", "level -> level:1\", \"level -> new");
    // Each with its line, its cause and its help.
    for (text, line, cause, help) in [
        (spoil("\"in.cf32\"", "\"in.cf32"), 8, "string", "close them"),
        (
            spoil(level, "\"complex_to_mga\""),
            11,
            "no block type `complex_to_mga`",
            "`complex_to_mag`",
        ),
        (spoil("rate =", "rat ="), 9, "no parameter `rat`", "did you mean `rate`?"),
        (spoil(level, "\"nlog10\""), 3, "takes float32, but is given complex64", "complex_to_mag"),
        (spoil("\"level -> new\",", ""), 15, "input `in` of `new` is not connected", "-> new"),
        (
            spoil(level, "\"complex_to_float\""),
            10,
            "output `im` of `level` is not connected",
            "null_sink",
        ),
        (cycle, 4, "cycle: level -> level", "remove one"),
        (spoil("in.cf32", "absent.cf32"), 8, "absent.cf32", "path"),
    ] {
        for subcommand in ["run", "plan"] {
            let scratch = with_flowgraph(&text);
            let printed = scratch.cuflow(&format!("{subcommand} graph.toml --device cpu")).exits(2);
            let (first_line, rest) = printed.stderr.split_once('\n').unwrap();
            assert_mentions(first_line, &["error: ", cause]);
            assert_mentions(rest, &[&format!("graph.toml:{line}:"), "help: "]);
            assert_mentions(rest.split_once("help: ").unwrap().1, &[help]);
            assert_eq!(printed.text(), "");
            assert_untouched(&scratch);
        }
    }
}

fn bad_usage_exits_2(_: Target) {
    let scratch = with_flowgraph(GOOD);
    for (arguments, advice) in [
        ("", "Usage:"),
        ("plna graph.toml", "'plan'"),
        ("run", "<FILE>"),
        ("run absent.toml", "absent.toml does not exist"),
        ("run graph.toml --set gain", "NAME=VALUE"),
        ("run graph.toml --set gain=1", "`gain`"),
        ("run graph.toml --device tpu", "auto, cpu, cuda"),
        ("run graph.toml --batch 0", "from 1 up"),
        ("run graph.toml --duration soon", "number of seconds"),
        ("blocks fir_fitler", "did you mean `fir_filter`?"),
    ] {
        assert_mentions(&scratch.cuflow(arguments).exits(2).stderr, &[advice]);
        assert_untouched(&scratch);
    }
}

fn a_failed_run_exits_1(_: Target) {
    let scratch = with_flowgraph(&GOOD.replace("new.f32", "/dev/full"));
    let printed = scratch.cuflow("run graph.toml --device cpu").exits(1);
    assert_mentions(&printed.stderr, &["block `new` failed", "No space left"]);
}

fn a_missing_gpu_is_an_error_only_if_asked_for(_: Target) {
    let scratch = with_flowgraph(GOOD);
    scratch.write("gpu.toml", format!("device = 'cuda'\n{GOOD}").as_bytes());
    let hidden = |arguments| scratch.cuflow(arguments).env("CUDA_VISIBLE_DEVICES", "");
    for arguments in ["run graph.toml --device cuda", "run gpu.toml"] {
        assert_mentions(
            &hidden(arguments).exits(1).stderr,
            &["error: cannot use the GPU", "NVIDIA driver"],
        );
        assert_untouched(&scratch);
    }
    let automatic = hidden("run graph.toml").succeeds().stderr;
    let lines: Vec<&str> = automatic.lines().collect();
    assert_mentions(lines[0], &["using the CPU: ", "NVIDIA driver", "cuflow doctor"]);
    assert_mentions(lines[1], &["done in", "on CPU"]);
    assert!(hidden("run gpu.toml --device cpu").succeeds().stderr.starts_with("done in"));
}

fn a_pipe_cannot_be_shared(_: Target) {
    let scratch = Scratch::new();
    let _pipe = scratch.fifo("pipe.f32");
    let sinks = |path| {
        format!("zeros = null_source(dtype = 'float32') | one = >{path}\nzeros | two = >{path}")
    };
    let sources = |path| {
        format!(
            "one = <{path}(format = 'f32') | null_sink()
             two = <{path}(format = 'f32') | null_sink()"
        )
    };
    for (sketch, cause) in [
        (sinks("-"), "both write to standard output"),
        (sinks("pipe.f32"), "both write to the pipe"),
        (sources("-"), "both read standard input"),
        (sources("pipe.f32"), "both read the pipe"),
    ] {
        scratch.sketch(&sketch);
        let printed = scratch.cuflow("plan graph.toml --device cpu").exits(2);
        assert_mentions(&printed.stderr, &["`one` and `two`", cause]);
    }
}

fn samples_are_kept_off_a_terminal(_: Target) {
    let scratch = with_flowgraph(&GOOD.replace("new.f32", "-"));
    let on_terminal = |arguments| {
        let terminal = File::options().write(true).open("/dev/ptmx").unwrap();
        scratch.cuflow(arguments).output_to(terminal)
    };
    on_terminal("plan graph.toml --device cpu").succeeds();
    let refusal = on_terminal("run graph.toml --device cpu").exits(1).stderr;
    assert_mentions(&refusal, &["standard output is a terminal", "redirect"]);
    assert_untouched(&scratch);
}

fn blocks_lists_and_describes(_: Target) {
    let scratch = Scratch::new();
    let list = scratch.cuflow("blocks").succeeds();
    let names = list.text().lines().map(|line| line.split(' ').next().unwrap());
    assert!(names.eq(scratch.registry.iter().map(|known| &*known.name)));
    let filter = scratch.cuflow("blocks fir_filter").succeeds();
    assert_mentions(
        filter.text(),
        &["Inputs: in", "taps (", "required", "decimation (", "default 1"],
    );
}

fn the_block_reference_is_up_to_date(_: Target) {
    let printed = Scratch::new().cuflow("blocks --markdown").succeeds();
    assert!(
        printed.text() == include_str!("../../docs/blocks.md"),
        "run `cargo run -- blocks --markdown > docs/blocks.md`"
    );
}

fn logs_come_only_with_verbose(_: Target) {
    let scratch = with_flowgraph(GOOD);
    let quiet = scratch.cuflow("run graph.toml --device cpu").succeeds().stderr;
    assert_mentions(&quiet, &["kept: 2 items of float32, 0.002 s of signal"]);
    assert_eq!(quiet.lines().count(), 3, "a line for the run and one for each sink:\n{quiet}");
    let verbose = scratch.cuflow("run graph.toml --device cpu -v").succeeds();
    assert_mentions(&verbose.stderr, &["DEBUG", "rings: ", "`level`: 2 items in 1 batch"]);
    assert_eq!(verbose.text(), "");
}

fn full() -> File {
    File::options().write(true).open("/dev/full").unwrap()
}

fn closed_pipe() -> File {
    let (_, writer) = std::io::pipe().unwrap();
    OwnedFd::from(writer).into()
}

fn a_full_output_fails_and_a_closed_pipe_does_not(_: Target) {
    let scratch = with_flowgraph(GOOD);
    let plan = "plan graph.toml --device cpu";
    for arguments in ["--help", "--version", "help run", "blocks", "examples", "doctor", plan] {
        let command = || scratch.cuflow(arguments).env("CUDA_VISIBLE_DEVICES", "");
        let refusal = command().output_to(full()).exits(1).stderr;
        assert_mentions(&refusal, &["standard output", "No space left"]);
        assert_eq!(command().output_to(closed_pipe()).succeeds().stderr, "");
    }
}

fn a_run_outlives_its_standard_error(_: Target) {
    for errors in [full(), closed_pipe()] {
        let scratch = with_flowgraph(GOOD);
        scratch.cuflow("run graph.toml --device cpu -v").errors_to(errors).succeeds();
        assert_eq!(scratch.read::<f32>("new.f32"), [5.0, 13.0]);
    }
}

fn only_samples_go_to_standard_output(target: Target) {
    let scratch = Scratch::new();
    scratch.sketch("<-(format = 'i8') | multiply_const(k = -128) | >-");
    // More than a pipe holds, so both ends must flow at once.
    let mut input = vec![0; 3_000_001];
    fastrand::Rng::with_seed(1).fill(&mut input);
    let command = scratch.cuflow(&format!("run graph.toml -v {}", flags(target)));
    let printed = command.input(&input).succeeds();
    assert_eq!(printed.stdout.len(), 4 * input.len());
    let output: Vec<f32> = bytemuck::pod_collect_to_vec(&printed.stdout);
    assert!(output.into_iter().eq(input.iter().map(|x| -f32::from(*x as i8))));
}

fn plan_describes_and_writes_nothing(target: Target) {
    let scratch = with_flowgraph(GOOD);
    let plan = |options| {
        scratch.cuflow(&format!("plan graph.toml {options} {}", flags(target))).succeeds()
    };
    assert_mentions(
        plan("").text(),
        &["h2d(source) (copy", "level (device", "float32, 1 kS/s, 2 items", "rings: "],
    );

    let plan: Value = serde_json::from_str(plan("--json --batch 1").text()).unwrap();
    let stages = plan["stages"].as_array().unwrap();
    let outline =
        stages.iter().map(|stage| json!([stage["name"], stage["placement"], stage["batch"]]));
    let expected = json!([
        ["source", "host", 1],
        ["h2d(source)", "copy", 1],
        ["level", "device", 1],
        ["d2h(level)", "copy", 1],
        ["kept", "host", 1],
        ["new", "host", 1],
    ]);
    assert_eq!(Value::from_iter(outline), expected);
    assert_eq!(stages[2]["inputs"][0]["edge"], "h2d(source)");
    let output = &stages[2]["outputs"][0];
    let facts = json!([output["dtype"], output["rate"], output["length"], output["memory"]]);
    assert_eq!(facts, json!(["float32", 1000.0, 2, "device"]));
    let ring = |stage: usize| stages[stage]["outputs"][0]["ring_bytes"].as_u64().unwrap();
    assert_eq!(plan["ring_bytes"]["device"], ring(1) + ring(2));
    assert_untouched(&scratch);
}
