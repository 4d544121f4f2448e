//! `--stats` and `--trace`.

use std::collections::{HashMap, HashSet};
use std::io::Read;
use std::ops::Range;
use std::time::Duration;

use cuflow::{BlockType, Measure, Options, Stage, each_batch};
use serde_json::Value;

use crate::support::measure::assert_mentions;
use crate::support::process::flags;
use crate::support::scratch::Scratch;
use crate::support::{Suite, Target};

pub fn add(suite: &mut Suite) {
    let (once, gpu) = (&[Target::Cpu], &[Target::Gpu]);
    let discrete = &[Target::CheckedCpu, Target::Gpu, Target::CheckedGpu];
    crate::tests! { suite, "statistics":
        time_is_laid_at_the_block_that_spent_it on &Target::ALL,
        a_slow_sink_is_named on &Target::PLAIN,
        a_throttle_sets_the_pace on &Target::PLAIN,
        only_a_stage_that_keeps_time_is_said_to on once,
        stages_and_edges_have_names_of_their_own on &[Target::CheckedCpu, Target::Gpu],
        a_slow_kernel_is_named on gpu,
        batches_that_are_not_timed_are_estimated on gpu,
        a_trace_has_every_batch_and_follows_the_events on discrete,
        copies_and_kernels_overlap_in_a_trace on gpu,
        a_trace_is_bounded on &Target::PLAIN,
        a_trace_spoils_no_file on once,
        a_failed_run_leaves_its_trace on once,
    }
}

/// Passes its input on, in no less than `a.nanoseconds` for each block of threads.
const LINGER: &str = r#"
int64 now() {
  int64 time;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
  return time;
}
void linger(const Args& a, int64 i) {
  if (i < a.threads) for (const int64 start = now(); now() - start < a.nanoseconds;) {}
  a.out[i] = a.in[i];
}"#;

fn linger(scratch: &Scratch, nanoseconds: u32, threads: u32) -> String {
    scratch.write("linger.cu", LINGER.as_bytes());
    let (file, params) = (scratch.path("linger.cu"), format!("nanoseconds = {nanoseconds}"));
    format!(
        "slow = kernel(file = {file:?}, inputs = 'complex64', \
         params = {{ {params}, threads = {threads} }})"
    )
}

fn measured(batch: usize) -> Options {
    let mut options = Options::default();
    (options.batch, options.measure) = (Some(batch), Measure::Usage);
    options
}

fn time_is_laid_at_the_block_that_spent_it(target: Target) {
    const NAP: Duration = Duration::from_millis(20);
    let mut scratch = Scratch::new();
    scratch.registry.add(BlockType::new("nap", "", |builder| {
        builder.push(Stage::host(vec![builder.input(0).clone()], |_| {
            Ok(each_batch(|work| {
                std::thread::sleep(NAP);
                work.copy(0, 0)
            }))
        }))
    }));
    let sketch = "noise = noise_source() | head(items = 50000) | slow = nap() \
                  | thin = keep_one_in_n(n = 10) | null_sink()";
    let run = scratch.plan(sketch, &target.device(0), &measured(1000)).start().unwrap();
    let (handle, summary) = (run.handle(), run.wait().unwrap());
    let usage = handle.usage().unwrap();
    let place = |name| summary.stages.iter().position(|count| count.stage.name == name).unwrap();
    let (slow, thin) = (&usage.stages[place("slow")], &usage.stages[place("thin")]);
    let napped = summary.stages[place("slow")].batches as f64 * NAP.as_secs_f64();
    assert!(napped <= slow.host && slow.host <= usage.seconds, "{usage:?}");
    assert_eq!((slow.device, thin.device.is_some()), (None, target.is_gpu()));
    assert_eq!((slow.edges[0].items, thin.edges[0].items), (50_000, 5000));
    // The checker's CPU reports completions late, so there every ring looks full.
    let before = &usage.stages[place("slow") - 1].edges[0];
    assert!(before.fill > slow.edges[0].fill || target == Target::CheckedCpu, "{usage:?}");
    assert!(before.fill <= usage.seconds, "{usage:?}");
}

fn a_slow_sink_is_named(target: Target) {
    let scratch = Scratch::new();
    scratch.sketch(
        "noise_source() | head(items = 1000000) | gain = multiply_const(k = 2) \
         | out = file_sink(path = '-')",
    );
    let command = format!("run graph.toml --stats --batch 10000 {}", flags(target));
    let mut running = scratch.cuflow(&command).spawn();
    let (mut samples, mut piece) = (running.0.stdout.take().unwrap(), vec![0; 80_000]);
    while samples.read_exact(&mut piece).is_ok() {
        std::thread::sleep(Duration::from_millis(20));
    }
    let (status, said) = running.finish();
    assert_eq!(status, Some(0), "{said}");
    assert_mentions(&said, &["GPU time", "bottleneck: `out`"]);
    assert_eq!(said.contains("overlapped with kernels"), target.is_gpu(), "{said}");
}

fn a_throttle_sets_the_pace(target: Target) {
    let scratch = Scratch::new();
    scratch
        .sketch("null_source(rate = 1000) | head(items = 1000) | clock = throttle() | null_sink()");
    let printed = scratch.cuflow(&format!("run graph.toml --stats {}", flags(target))).succeeds();
    assert_mentions(&printed.stderr, &["no bottleneck: `clock` sets the pace"]);
}

fn only_a_stage_that_keeps_time_is_said_to(_: Target) {
    let verdict = |sketch: &str| {
        let scratch = Scratch::new();
        scratch.sketch(sketch);
        scratch.cuflow("run graph.toml --stats --duration 1 --device cpu").succeeds().stderr
    };
    let hopeless = verdict("null_source(rate = 1e14) | throttle() | null_sink()");
    assert_mentions(&hopeless, &["\nbottleneck: "]);
    let racing = "file_source(path = '/dev/zero', format = 'cf32', rate = 1e3) | null_sink()";
    assert_mentions(&verdict(racing), &["\nbottleneck: "]);
    let idle = verdict("message_strobe(period = 0.4, message = 1) | message_debug()");
    assert!(idle.contains("host time") && !idle.contains("bottleneck"), "{idle}");
}

fn stages_and_edges_have_names_of_their_own(target: Target) {
    let sketch = "x = noise_source(rate = 1e6) | overview_sink(path = '${here}/all.png')
                  x | two = freq_sink(path = '${here}/two.png')
                  x | two:1";
    let options = crate::live_plots::viewed(None);
    let stages = Scratch::new().plan(sketch, &target.device(0), &options).stages();
    let names = Vec::from_iter(stages.iter().map(|stage| &stage.name));
    let edges = Vec::from_iter(stages.iter().flat_map(|stage| &stage.outputs).map(|out| &out.edge));
    for all in [names, edges] {
        assert_eq!(HashSet::<_>::from_iter(&all).len(), all.len(), "{all:?}");
    }
}

/// One that fills the card keeps its neighbours' kernels queued, and one that does not, does not.
fn a_slow_kernel_is_named(target: Target) {
    for (nanoseconds, threads) in [(20_000_000, 1), (1_000_000, 1 << 22)] {
        let scratch = Scratch::new();
        scratch.sketch(&format!(
            "noise_source() | head(items = {}) | before = multiply_const(k = 2) | {} \
             | after = multiply_const(k = 3) | null_sink()",
            50 << 22,
            linger(&scratch, nanoseconds, threads),
        ));
        let command = format!("run graph.toml --stats --no-fuse --batch 4194304 {}", flags(target));
        assert_mentions(&scratch.cuflow(&command).succeeds().stderr, &["bottleneck: `slow`"]);
    }
}

fn batches_that_are_not_timed_are_estimated(target: Target) {
    let scratch = Scratch::new();
    let slow = linger(&scratch, 100_000, 1);
    let sketch = format!("null_source() | head(items = 5000000) | {slow} | null_sink()");
    let run = scratch.plan(&sketch, &target.device(0), &measured(1000)).start().unwrap();
    let (handle, summary) = (run.handle(), run.wait().unwrap());
    let slow = summary.stages.iter().position(|count| count.stage.name == "slow").unwrap();
    let seconds = handle.usage().unwrap().stages[slow].device.unwrap();
    assert!(seconds >= 5000.0 * 100e-6, "{seconds}");
}

/// A track, and the time of a span on it.
type End = (String, Range<f64>);

/// A trace file, read as Perfetto would. Times are microseconds.
struct Timeline {
    tracks: HashMap<String, Vec<(Range<f64>, u64)>>,
    /// Each with the name of its event.
    arrows: Vec<(String, [End; 2])>,
}

impl Timeline {
    fn read(scratch: &Scratch) -> Self {
        let file: Value = serde_json::from_slice(&scratch.read::<u8>("trace.json")).unwrap();
        let of = |phase: &'static str| {
            file["traceEvents"].as_array().unwrap().iter().filter(move |event| event["ph"] == phase)
        };
        let thread = |event: &Value| (event["pid"].as_u64(), event["tid"].as_u64());
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        let names: HashMap<_, _> =
            of("M").map(|event| (thread(event), text(&event["args"]["name"]))).collect();
        let mut tracks = HashMap::<_, Vec<_>>::new();
        for span in of("X") {
            let (start, length) = (span["ts"].as_f64().unwrap(), span["dur"].as_f64().unwrap());
            let track = tracks.entry(names[&thread(span)].clone()).or_default();
            track.push((start..start + length, span["args"]["items"].as_u64().unwrap()));
        }
        let enclosing = |end: &Value| {
            let (name, time) = (&names[&thread(end)], end["ts"].as_f64().unwrap());
            let before = tracks[name].partition_point(|(span, _)| span.start <= time);
            let span = tracks[name][before - 1].0.clone();
            assert!(time <= span.end + 1e-3, "{end} is in no span");
            (name.clone(), span)
        };
        let arrows = of("s").zip(of("f")).map(|(from, to)| {
            assert_eq!(from["id"], to["id"]);
            (text(&from["name"]), [enclosing(from), enclosing(to)])
        });
        Self { arrows: arrows.collect(), tracks }
    }

    fn track(&self, part_of_name: &str) -> &[(Range<f64>, u64)] {
        let mut named = self.tracks.iter().filter(|(name, _)| name.contains(part_of_name));
        named.next().unwrap_or_else(|| panic!("{part_of_name}: {:?}", self.tracks.keys())).1
    }
}

fn a_trace_has_every_batch_and_follows_the_events(target: Target) {
    let scratch = Scratch::new();
    scratch.write("in.f32", &vec![1f32; 1_000_000]);
    scratch.sketch(
        "in = file_source(path = 'in.f32') | a = multiply_const(k = 2) | b = add_const(k = 1) \
         | out = file_sink(path = 'out.f32')",
    );
    let command =
        format!("run graph.toml --trace trace.json --no-fuse --batch 70k {}", flags(target));
    scratch.cuflow(&command).succeeds();
    assert!(scratch.read::<f32>("out.f32") == vec![3.0; 1_000_000]);

    let timeline = Timeline::read(&scratch);
    assert_eq!(timeline.tracks.len(), 6);
    for (name, spans) in &timeline.tracks {
        assert!(spans.windows(2).all(|pair| pair[0].0.end <= pair[1].0.start + 1e-3), "{name}");
        // A source is offered room, of which it may use less.
        let items: u64 = spans.iter().map(|(_, items)| items).sum();
        assert!(items == 1_000_000 || name == "in" && items > 1_000_000, "{name}: {items}");
    }
    let between = |event: &'static str, ends: [&'static str; 2]| {
        let arrows = timeline.arrows.iter();
        arrows.filter(move |(name, [from, to])| name == event && [&*from.0, &*to.0] == ends)
    };
    let (a, b) = (&timeline.tracks["a"], &timeline.tracks["b"]);
    let ready = between("DEV_READY", ["a", "b"]).map(|(_, [from, to])| [&from.1, &to.1]);
    assert!(ready.eq(a.iter().zip(b).map(|(a, b)| [&a.0, &b.0])));
    assert!(timeline.arrows.iter().any(|(event, [_, to])| event == "READ_DONE" && to.0 == "in"));
    // The card's clock and the host's agree only roughly.
    let on_host = |name: &str| ["in", "out"].contains(&name);
    for (event, [from, to]) in timeline.arrows.iter().filter(|(_, [_, to])| !on_host(&to.0)) {
        assert!(from.1.end <= to.1.start + 0.1, "{event} from {from:?} to {to:?}");
    }
}

fn copies_and_kernels_overlap_in_a_trace(target: Target) {
    let scratch = Scratch::new();
    scratch.write("in.cf32", &vec![1f32; 1 << 22]);
    scratch.sketch(&format!(
        "file_source(path = 'in.cf32', repeat = true) | head(items = {}) | {} \
         | file_sink(path = '/dev/null', format = 'cf32')",
        200 << 21,
        linger(&scratch, 3_000_000, 1),
    ));
    let command = format!("run graph.toml --trace trace.json --stats {}", flags(target));
    let said = scratch.cuflow(&command).succeeds().stderr;
    let timeline = Timeline::read(&scratch);
    let covers = |name, time| timeline.track(name).iter().any(|(span, _)| span.contains(&time));
    let mut uploads = timeline.track("h2d").iter().map(|(span, _)| span.start.midpoint(span.end));
    assert!(uploads.any(|time| covers("d2h", time)
        && timeline.tracks["slow"].iter().any(|(span, _)| span.contains(&time))));

    let copies = || timeline.track("h2d").iter().chain(timeline.track("d2h")).map(|(span, _)| span);
    let shared = copies().flat_map(|copy| {
        let kernels = timeline.tracks["slow"].iter();
        kernels
            .map(|(kernel, _)| (copy.end.min(kernel.end) - copy.start.max(kernel.start)).max(0.0))
    });
    let share = shared.sum::<f64>() / copies().map(|copy| copy.end - copy.start).sum::<f64>();
    assert_mentions(&said, &[&format!("\n{:.0}% of the copies' time overlapped", 100.0 * share)]);
}

fn a_trace_is_bounded(target: Target) {
    let scratch = Scratch::new();
    // They fuse, into a stage with a name of over 800 bytes.
    let name = "long".repeat(31);
    let gains = String::from_iter((0..6).map(|n| format!("{name}{n} = multiply_const(k = 2) | ")));
    scratch.sketch(&format!("{name} = noise_source() | {gains}head(items = 300000) | null_sink()"));
    let command = format!("run graph.toml --trace trace.json --batch 1 {}", flags(target));
    assert_mentions(&scratch.cuflow(&command).succeeds().stderr, &["trace.json is full"]);
    assert!(scratch.path("trace.json").metadata().unwrap().len() < 25 << 20);
    assert_eq!(Timeline::read(&scratch).track("long").len(), 100_000);
}

fn a_trace_spoils_no_file(_: Target) {
    let scratch = Scratch::new();
    scratch.write("in.f32", &[1f32; 10]);
    scratch.write("part.toml", b"version = 1");
    scratch.write("old.json", b"kept");
    scratch.sketch("file_source(path = 'in.f32') | file_sink(path = 'out.f32')");
    let refusals = [
        ("in.f32", "itself uses"),
        ("./out.f32", "itself uses"),
        ("graph.toml", "itself uses"),
        ("part.toml", "only a .json"),
        ("-", "standard output"),
        ("nowhere/trace.json", "cannot write"),
        (".", "cannot write"),
    ];
    for (path, cause) in refusals {
        let printed = scratch.cuflow(&format!("run graph.toml --trace {path}")).exits(2);
        assert_mentions(&printed.stderr, &["--trace", cause]);
    }
    assert_eq!(scratch.read::<f32>("in.f32"), [1.0; 10]);
    scratch.cuflow("plan graph.toml --trace new.json --stats").succeeds();
    assert!(!scratch.path("out.f32").exists() && !scratch.path("new.json").exists());

    let printed = scratch.cuflow("run graph.toml --trace /dev/full").exits(1);
    assert_mentions(&printed.stderr, &["cannot write /dev/full"]);
    scratch.sketch("no_such_type()");
    scratch.cuflow("run graph.toml --trace old.json").exits(2);
    assert_eq!(scratch.read::<u8>("old.json"), b"kept");
}

fn a_failed_run_leaves_its_trace(target: Target) {
    let scratch = Scratch::new();
    scratch.sketch("noise = noise_source() | file_sink(path = '/dev/full', format = 'cf32')");
    scratch.cuflow(&format!("run graph.toml --trace trace.json {}", flags(target))).exits(1);
    assert!(!Timeline::read(&scratch).track("noise").is_empty());
}
