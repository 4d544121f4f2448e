//! A program feeds a running flowgraph and drains it.

use std::thread;
use std::time::Duration;

use cuflow::{AppError, AppSink, AppSource, Complex32, Options, Run, Tag};

use crate::support::measure::assert_mentions;
use crate::support::patience::{wait_for, wait_until};
use crate::support::rig::options;
use crate::support::scratch::{Scratch, items};
use crate::support::{Suite, Target};

const PAGE: &str = include_str!("../../docs/embedding.md");
const SUMS: &str =
    "x = app_source(dtype = 'float32') | fir_filter(taps = [1, 1, 1]) | y = app_sink()";
const NOW: Option<Duration> = Some(Duration::ZERO);

pub fn add(suite: &mut Suite) {
    let cpu = &[Target::Cpu];
    crate::tests! { suite, "app":
        random_leases_give_the_one_shot_result on &Target::ALL,
        a_stop_at_any_moment_loses_no_committed_item on &Target::ALL,
        tags_go_in_and_come_out on &Target::PLAIN,
        a_closed_sink_ends_the_source on &Target::PLAIN,
        a_lease_outlives_a_stop on &Target::PLAIN,
        a_failure_ends_every_wait on cpu,
        calls_that_cannot_wait_time_out on cpu,
        mistakes_are_named on cpu,
        the_command_refuses_them_unless_they_are_replaced on cpu,
        the_page_shows_the_examples on cpu,
    }
    suite.on(&[Target::Gpu], "app::gpu_memory_needs_a_stream", &[], gpu_memory_needs_a_stream);
}

fn start(sketch: &str, target: Target, options: &Options) -> (Run, AppSource, AppSink) {
    let run = Scratch::new().plan(sketch, &target.device(7), options).start().unwrap();
    let (source, sink) = (run.handle().source("x").unwrap(), run.handle().sink("y").unwrap());
    (run, source, sink)
}

fn ramp(count: usize) -> Vec<f32> {
    (0..count).map(|n| (n % 9973) as f32).collect()
}

fn sums_of_three(x: &[f32]) -> Vec<f32> {
    (0..x.len()).map(|n| x[n.saturating_sub(2)..=n].iter().sum()).collect()
}

fn read_all(sink: &AppSink) -> Vec<f32> {
    let (mut all, mut room) = (Vec::new(), [0.0; 777]);
    while let count @ 1.. = sink.read(&mut room, None).unwrap() {
        all.extend(&room[..count]);
    }
    all
}

fn random_leases_give_the_one_shot_result(target: Target) {
    for seed in 0..6 {
        let mut random = fastrand::Rng::with_seed(seed);
        // The smallest rings pass an item at a time, so only short streams get them.
        let (count, ring_batches) =
            [(0, 0), (1, 2), (1000, 0), (60_000, 1), (60_000, 2), (60_000, 3)][seed as usize];
        let (x, batch) = (ramp(count), random.usize(100..5000));
        let (run, source, sink) = start(SUMS, target, &options(Some(batch), ring_batches));
        let (mut got, mut writer_random, mut left) = (Vec::new(), random.fork(), &x[..]);
        thread::scope(|scope| {
            scope.spawn(move || {
                while !left.is_empty() {
                    let mut lease = source.lease(None).unwrap();
                    let count = writer_random.usize(..=lease.items().min(left.len()));
                    let room = lease.samples().unwrap();
                    room.fill(f32::NAN);
                    room[..count].copy_from_slice(left.split_off(..count).unwrap());
                    lease.commit(count).unwrap();
                }
            });
            while let Some(lease) = sink.lease(None).unwrap() {
                assert_eq!(lease.index(), got.len() as u64);
                let count = random.usize(..=lease.items());
                got.extend_from_slice(&lease.samples::<f32>().unwrap()[..count]);
                lease.release(count).unwrap();
            }
        });
        assert!(got == sums_of_three(&x), "seed {seed}");
        assert_eq!(items(&wait_for(run).unwrap(), "y"), x.len() as u64);
    }
}

fn a_stop_at_any_moment_loses_no_committed_item(target: Target) {
    let x = ramp(2_000_000);
    for seed in 0..12 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (run, source, sink) = start(SUMS, target, &options(Some(1000), 3));
        let mut got = vec![0.0; random.usize(..20_000)];
        thread::scope(|scope| {
            let writer = scope.spawn(|| source.write_all(&x));
            let mut filled = 0;
            while filled < got.len() {
                filled += sink.read(&mut got[filled..], None).unwrap();
            }
            run.handle().stop();
            // Nobody reads, and yet it ends.
            assert!(wait_for(run).unwrap().stopped);
            assert!(matches!(writer.join().unwrap(), Err(AppError::Ended)));
        });
        got.extend(read_all(&sink));
        assert!(got == sums_of_three(&x[..source.position() as usize]), "seed {seed}");
    }
}

fn tags_go_in_and_come_out(target: Target) {
    let sketch = "x = app_source(dtype = 'float32') | keep_one_in_n(n = 1) | y = app_sink()";
    let (run, source, sink) = start(sketch, target, &options(Some(100), 3));
    let tags = [0, 99, 100, 249].map(|index| Tag::new(index, "mark", index as i64));
    tags.iter().for_each(|tag| source.add_tag(tag.clone()).unwrap());
    source.write_all(&ramp(250)).unwrap();
    source.finish();
    let mut got = Vec::new();
    while let Some(lease) = sink.lease(None).unwrap() {
        got.extend(lease.tags().into_iter().filter(|tag| tag.index == lease.index()));
        lease.release(1).unwrap();
    }
    assert_eq!(got, tags);
    wait_for(run).unwrap();
}

fn a_closed_sink_ends_the_source(target: Target) {
    let (run, source, sink) = start(SUMS, target, &options(Some(100), 3));
    drop(sink);
    assert!(matches!(source.write_all(&ramp(50_000_000)), Err(AppError::Ended)));
    assert!(!wait_for(run).unwrap().stopped);
}

fn a_lease_outlives_a_stop(target: Target) {
    let (run, source, sink) = start(SUMS, target, &options(Some(100), 3));
    source.write_all(&ramp(250)).unwrap();
    let (mut room, held) = (source.lease(None).unwrap(), sink.lease(None).unwrap().unwrap());
    let handle = run.handle();
    handle.stop();
    wait_until("the source ends", || source.add_tag(Tag::new(999, "late", 0)).is_err());
    assert!(handle.is_running());
    assert_eq!(held.samples::<f32>().unwrap(), &sums_of_three(&ramp(250))[..held.items()]);
    drop(held);
    wait_for(run).unwrap();
    assert!(!handle.is_running());
    drop((handle, source));
    room.samples().unwrap().fill(1f32);
    assert!(matches!(room.commit(1), Err(AppError::Ended)));
    assert_eq!(read_all(&sink), sums_of_three(&ramp(250)));
}

fn a_failure_ends_every_wait(target: Target) {
    let sketch = "x = app_source(dtype = 'float32') | >/dev/full(format = 'f32')
                  idle = app_source() | y = app_sink()
                  null_source() | held = app_sink()";
    let (run, source, sink) = start(sketch, target, &Options::default());
    let held = run.handle().sink("held").unwrap();
    let lease = held.lease(None).unwrap().unwrap();
    assert!(matches!(source.write_all(&ramp(50_000_000)), Err(AppError::Failed)));
    assert!(matches!(sink.lease(None), Err(AppError::Failed)));
    assert_mentions(&format!("{:#}", wait_for(run).unwrap_err()), &["No space left"]);
    assert!(lease.samples::<Complex32>().unwrap().iter().all(|x| x.norm() == 0.0));
}

fn calls_that_cannot_wait_time_out(target: Target) {
    let (_run, source, sink) = start(SUMS, target, &options(Some(100), 3));
    assert!(matches!(sink.lease(NOW), Err(AppError::TimedOut)));
    let soon = Some(Duration::from_millis(20));
    assert!(matches!(sink.read(&mut [0f32], soon), Err(AppError::TimedOut)));
    source.write_all(&ramp(1)).unwrap();
    wait_until("the rings are full", || {
        matches!(source.write(&ramp(100), soon), Err(AppError::TimedOut))
    });
    wait_until("an item comes", || sink.lease(NOW).is_ok());
}

fn mistakes_are_named(target: Target) {
    let sketch = "x = app_source(dtype = 'float32', shape = 3) | y = app_sink()";
    let (run, source, sink) = start(sketch, target, &Options::default());
    let says =
        |error: Option<AppError>, words| assert_mentions(&error.unwrap().to_string(), &[words]);
    says(run.handle().source("y").err(), "no app_source named `y`; choose from x");
    says(run.handle().sink("y").err(), "taken already");
    says(source.write(&[0i16; 3], None).err(), "not int16");
    says(source.write(&[0f32; 4], None).err(), "4 elements are not whole items");
    says(sink.read::<f32>(&mut [], None).err(), "no room");
    let lease = source.lease(None).unwrap();
    says(source.lease(None).err(), "a lease out already");
    says(lease.commit(usize::MAX).err(), "leased");
    source.write_all(&[0f32; 3]).unwrap();
    says(source.add_tag(Tag::new(0, "late", 0)).err(), "cannot tag 0");
    let unpaced = "app_source(buffer = 1) | null_sink()";
    let refusal = Scratch::new().try_plan(unpaced, &target.device(0), &Options::default());
    assert_mentions(&refusal.err().unwrap(), &["set `rate`"]);
}

fn gpu_memory_needs_a_stream(target: Target) {
    let sketch = "x = app_source(memory = 'device') | y = app_sink(memory = 'device')";
    let (_run, source, sink) = start(sketch, target, &Options::default());
    assert!(source.is_on_gpu() && sink.is_on_gpu());
    assert_mentions(&source.lease(None).err().unwrap().to_string(), &["lease it on a stream"]);
    // SAFETY: 0 is the default stream.
    let mut lease = unsafe { source.lease_on(0, None) }.unwrap();
    assert_mentions(&lease.samples::<Complex32>().unwrap_err().to_string(), &["address"]);
}

fn the_command_refuses_them_unless_they_are_replaced(_: Target) {
    let scratch = Scratch::new();
    scratch.sketch(SUMS);
    scratch.write("in.f32", &ramp(10));
    scratch.cuflow("plan graph.toml --device cpu").succeeds();
    let refusal = scratch.cuflow("run graph.toml --device cpu").exits(2).stderr;
    assert_mentions(&refusal, &["block `x`", "--replace x=FILE"]);
    scratch.cuflow("run graph.toml --device cpu --replace x=in.f32 --replace y=out.f32").succeeds();
    assert_eq!(scratch.read::<f32>("out.f32"), sums_of_three(&ramp(10)));
}

fn the_page_shows_the_examples(_: Target) {
    let files = [
        ("rust", include_str!("../../flowgraphs/embedded/receive.rs")),
        ("c", include_str!("../../flowgraphs/embedded/receive.c")),
    ];
    for (language, file) in files {
        let listing = PAGE.split(&format!("```{language}\n")).nth(1).unwrap();
        let mut lines = listing.split("```").next().unwrap().lines().map(str::trim);
        assert!(lines.all(|line| line == "..." || file.contains(line)), "{language}");
    }
}
