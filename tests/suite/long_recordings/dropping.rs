//! A sink with `on_full = "drop"` loses items, says which, and holds nothing else up.
//!
//! Each item is its own index, so a sink can tell what it was given.

use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use cuflow::{
    AppError, AppSink, AppSource, BlockType, Handle, Options, Run, Stage, Tag, Value, each_batch,
};

use super::{assert_refused, names, tally};
use crate::support::patience::{wait_for, wait_until};
use crate::support::rig::options;
use crate::support::scratch::Scratch;
use crate::support::{Suite, Target};

const DROPPED: &str = "dropped items";
const RATE: f64 = 1000.0;
/// Far more than the rings before a sink hold.
const FLOOD: u64 = 10_000;
const SOURCE: &str = "in = app_source(dtype = 'float32', rate = 1000) | x = multiply_const(k = 1)";

pub fn add(suite: &mut Suite) {
    crate::tests! { suite, "long_recordings::dropping":
        a_stuck_sink_does_not_hold_up_the_recorder on &Target::ALL,
        each_break_is_tagged_and_other_tags_keep_their_items on &Target::ALL,
        tags_that_outlast_their_items_come_after_the_break on &Target::ALL,
        several_inputs_stay_in_step on &Target::ALL,
        a_sink_with_room_loses_nothing on &Target::ALL,
        a_loss_can_be_fatal on &Target::ALL,
        a_sink_that_leaves_or_is_stopped_ends_cleanly on &Target::ALL,
        a_stalled_pipe_fails_the_command_on_request on &[Target::Cpu],
        only_a_sink_may_drop on &[Target::Cpu],
    }
}

/// A flowgraph with a recorder, and beside it what `branch` connects to `x` or `in`.
struct Bench {
    scratch: Scratch,
    handle: Handle,
    source: AppSource,
    run: Run,
}

impl Bench {
    fn start(scratch: Scratch, branch: &str, target: Target, options: &Options) -> Self {
        let sketch = format!("{SOURCE} | recorder = >p_{{part}}.f32(part_duration = 7)\n{branch}");
        let run = scratch.plan(&sketch, &target.device(5), options).start().unwrap();
        let handle = run.handle();
        Self { scratch, source: handle.source("in").unwrap(), handle, run }
    }

    /// With an app sink that drops, after the block `from`.
    fn with_sink(from: &str, target: Target, options: &Options) -> (Self, AppSink) {
        let branch = format!("{from} | slow = app_sink(on_full = 'drop')");
        let bench = Self::start(Scratch::new(), &branch, target, options);
        let sink = bench.handle.sink("slow").unwrap();
        (bench, sink)
    }

    fn try_feed(&self, items: u64) -> Result<(), AppError> {
        let first = self.source.position();
        let numbers = Vec::from_iter((first..first + items).map(|n| n as f32));
        let mut rest = &numbers[..];
        while !rest.is_empty() {
            rest = &rest[self.source.write(rest, Some(Duration::from_secs(60)))?..];
        }
        Ok(())
    }

    /// Returns once each of the items has been dropped or passed on.
    fn feed(&self, items: u64) {
        self.try_feed(items).unwrap();
        wait_until("the valve has taken all", || self.taken("slow/drop") == self.source.position());
    }

    fn taken(&self, stage: &str) -> u64 {
        self.handle.counts().iter().find(|count| count.stage.name == stage).unwrap().items
    }

    fn dropped(&self) -> u64 {
        tally(&self.handle.counts(), DROPPED).unwrap()
    }

    /// Reads all that was not dropped.
    fn drain(&self, sink: &AppSink, seen: &mut Seen) {
        while sink.position() + self.dropped() < self.source.position() {
            seen.read(sink, usize::MAX);
        }
    }

    fn assert_recorded(scratch: &Scratch, items: u64) {
        let recorded = names(scratch, "p_").into_iter().flat_map(|name| scratch.read::<f32>(&name));
        assert!(recorded.eq((0..items).map(|n| n as f32)));
    }

    /// Checks the recording, and gives the count of dropped items.
    fn finish(self) -> u64 {
        self.source.finish();
        let summary = wait_for(self.run).unwrap();
        Self::assert_recorded(&self.scratch, self.source.position());
        tally(&summary.stages, DROPPED).unwrap()
    }
}

/// What a sink was given.
#[derive(Default)]
struct Seen {
    items: Vec<u64>,
    tags: Vec<Tag>,
}

impl Seen {
    fn read(&mut self, sink: &AppSink, most: usize) {
        let lease = sink.lease(Some(Duration::from_secs(60))).unwrap().unwrap();
        let count = lease.items().min(most);
        self.items.extend(lease.samples::<f32>().unwrap()[..count].iter().map(|x| *x as u64));
        let end = self.items.len() as u64;
        self.tags.extend(lease.tags().into_iter().filter(|tag| tag.index < end));
        lease.release(count).unwrap();
    }

    fn keyed(&self, key: &str) -> Vec<(u64, Value)> {
        let tags = self.tags.iter().filter(|tag| tag.key == key);
        tags.map(|tag| (tag.index, tag.value.clone())).collect()
    }

    /// The place of each break, and the items that are missing there.
    fn breaks(&self) -> Vec<(u64, Range<u64>)> {
        let expected = [0].into_iter().chain(self.items.iter().map(|item| item + 1));
        let missing = expected.zip(&self.items).map(|(expected, item)| {
            assert!(expected <= *item, "item {item} is out of order");
            expected..*item
        });
        (0..).zip(missing).filter(|(_, missing)| !missing.is_empty()).collect()
    }

    /// Checks the tags at the breaks, and gives the count of missing items.
    fn assert_breaks_are_tagged(&self) -> u64 {
        let breaks = self.breaks();
        let count = |missing: &Range<u64>| missing.end - missing.start;
        let overruns = breaks.iter().map(|(at, missing)| (*at, (count(missing) as i64).into()));
        assert_eq!(self.keyed(Tag::OVERRUN), Vec::from_iter(overruns));
        let jumps =
            breaks.iter().map(|(at, missing)| (*at, ((missing.end - at) as f64 / RATE).into()));
        assert_eq!(self.keyed(Tag::CLOCK_JUMP), Vec::from_iter(jumps));
        breaks.iter().map(|(_, missing)| count(missing)).sum()
    }
}

fn a_stuck_sink_does_not_hold_up_the_recorder(target: Target) {
    let (bench, sink) = Bench::with_sink("x", target, &options(Some(256), 2));
    bench.feed(10);
    let lease = sink.lease(None).unwrap().unwrap();
    bench.feed(3 * FLOOD);
    bench.source.finish();
    wait_until("all is recorded", || bench.taken("recorder") == 3 * FLOOD + 10);
    Bench::assert_recorded(&bench.scratch, 3 * FLOOD + 10);
    assert_eq!(lease.samples::<f32>().unwrap()[0], 0.0);
    drop(lease);

    let mut seen = Seen::default();
    bench.drain(&sink, &mut seen);
    let (kept, dropped) = (seen.items.len() as u64, bench.finish());
    assert!(dropped > 2 * FLOOD && kept + dropped == 3 * FLOOD + 10, "{kept} and {dropped}");
    assert_eq!(seen.items[..500], Vec::from_iter(0..500), "half a second is held");
    seen.assert_breaks_are_tagged();
}

fn each_break_is_tagged_and_other_tags_keep_their_items(target: Target) {
    // After `in` the valve is on the host, and after `x` on the device.
    for (seed, from, batch, ring, slots) in
        [(1, "x", 256, 3, None), (2, "in", 97, 1, None), (3, "x", 61, 1, Some(1))]
    {
        let (mut options, mut random) =
            (options(Some(batch), ring), fastrand::Rng::with_seed(seed));
        options.slots = slots;
        let ((bench, sink), mut seen) = (Bench::with_sink(from, target, &options), Seen::default());
        let feed_marked = |items| {
            let first = bench.source.position();
            for item in (first..first + items).filter(|item| item % 7 == 0) {
                bench.source.add_tag(Tag::new(item, "mark", item as i64)).unwrap();
            }
            bench.feed(items);
        };
        for round in 0..24 {
            feed_marked(if round % 6 == 0 { FLOOD / 2 } else { random.u64(1..700) });
            for _ in 0..random.usize(..8) {
                if sink.position() + bench.dropped() < bench.source.position() {
                    seen.read(&sink, random.usize(1..300));
                }
            }
        }
        // One more item, to carry the last break's tag.
        bench.drain(&sink, &mut seen);
        feed_marked(1);
        bench.drain(&sink, &mut seen);
        assert!(seen.breaks().len() > 1);
        assert_eq!(seen.assert_breaks_are_tagged(), bench.finish());
        let marked = (0..).zip(&seen.items).filter(|(_, item)| *item % 7 == 0);
        let marks = marked.map(|(at, item)| (at, (*item as i64).into()));
        assert_eq!(seen.keyed("mark"), Vec::from_iter(marks));
    }
}

fn tags_that_outlast_their_items_come_after_the_break(target: Target) {
    let ((bench, sink), mut seen) =
        (Bench::with_sink("x", target, &options(Some(256), 2)), Seen::default());
    for tag in [
        Tag::new(FLOOD - 900, Tag::RETUNE, 1.0),
        Tag::new(FLOOD - 800, Tag::OVERRUN, 5),
        Tag::new(FLOOD - 700, "over", 0).covering(700),
        Tag::new(FLOOD - 600, "reaching", 0).covering(630),
        Tag::new(FLOOD - 500, Tag::CLOCK_JUMP, 64.0).lasting(),
        Tag::new(FLOOD - 400, Tag::OVERRUN, 6),
        Tag::new(FLOOD - 300, Tag::RETUNE, 2.0),
        Tag::new(FLOOD + 50, Tag::CLOCK_JUMP, 128.0).lasting(),
    ] {
        bench.source.add_tag(tag).unwrap();
    }
    for items in [FLOOD, 100] {
        bench.feed(items);
        bench.drain(&sink, &mut seen);
    }
    let dropped = bench.finish();
    let (at, seconds) = (FLOOD - dropped, dropped as f64 / RATE);
    let expected = [
        Tag::new(at, "reaching", 0).covering(30),
        Tag::new(at, Tag::RETUNE, 2.0),
        Tag::new(at, Tag::OVERRUN, 11),
        Tag::new(at, Tag::OVERRUN, dropped as i64),
        Tag::new(at, Tag::CLOCK_JUMP, 64.0 + seconds),
        Tag::new(at + 50, Tag::CLOCK_JUMP, 128.0 + seconds),
    ];
    assert_eq!(seen.tags, expected);
}

fn several_inputs_stay_in_step(target: Target) {
    let (mut scratch, seen) =
        (Scratch::new(), Arc::new(Mutex::new([Seen::default(), Seen::default()])));
    let shared = seen.clone();
    let pair = BlockType::new("pair", "", move |builder| {
        let seen = shared.clone();
        builder.push(Stage::host(Vec::new(), move |_| {
            Ok(each_batch(move |work| {
                // The second input is complex, so that the two rings differ.
                for (port, seen) in seen.lock().unwrap().iter_mut().enumerate() {
                    seen.items.extend(
                        work.input::<f32>(port).iter().step_by(port + 1).map(|x| *x as u64),
                    );
                    seen.tags.extend_from_slice(work.tags(port));
                }
                Ok(())
            }))
        }))
    });
    scratch.registry.add(pair.inputs(&["a", "b"]).outputs(&[]));
    let branch = "x | slow = pair(on_full = 'drop')\nin | float_to_complex() | slow:1";
    let bench = Bench::start(scratch, branch, target, &options(Some(200), 2));
    for _ in 0..3 {
        let stuck = seen.lock().unwrap();
        bench.feed(FLOOD);
        drop(stuck);
        wait_until("the sink has all", || {
            bench.taken("slow") + bench.dropped() == bench.source.position()
        });
    }
    bench.feed(1);
    let dropped = bench.finish();
    let [first, second] = &*seen.lock().unwrap();
    assert!(first.items == second.items && first.breaks().len() >= 3);
    assert_eq!([first, second].map(Seen::assert_breaks_are_tagged), [dropped; 2]);
}

fn a_sink_with_room_loses_nothing(target: Target) {
    for batch in [Some(1), Some(100), None] {
        let mut options = options(batch, 3);
        options.fail_on_loss = true;
        let ((bench, sink), mut seen) = (Bench::with_sink("x", target, &options), Seen::default());
        for _ in 0..3 {
            bench.feed(200);
            bench.drain(&sink, &mut seen);
        }
        assert_eq!((bench.finish(), seen.items, seen.tags), (0, Vec::from_iter(0..600), vec![]));
    }
}

fn a_loss_can_be_fatal(target: Target) {
    let mut options = options(Some(256), 2);
    options.fail_on_loss = true;
    let (bench, _sink) = Bench::with_sink("x", target, &options);
    assert!(matches!(bench.try_feed(10 * FLOOD), Err(AppError::Failed | AppError::Ended)));
    let error = format!("{:#}", wait_for(bench.run).unwrap_err());
    assert!(error.contains("slow/drop") && error.contains(DROPPED), "{error}");
}

fn a_sink_that_leaves_or_is_stopped_ends_cleanly(target: Target) {
    let (bench, sink) = Bench::with_sink("x", target, &options(Some(256), 2));
    bench.feed(FLOOD);
    drop(sink);
    bench.try_feed(FLOOD).unwrap();
    assert!(bench.finish() > 0);

    let (bench, sink) = Bench::with_sink("x", target, &options(Some(256), 2));
    bench.feed(FLOOD);
    bench.handle.stop();
    let (dropped, mut seen) = (bench.finish(), Seen::default());
    while sink.position() + dropped < FLOOD {
        seen.read(&sink, usize::MAX);
    }
    assert!(dropped > 0 && sink.lease(None).unwrap().is_none());
    seen.assert_breaks_are_tagged();
}

fn a_stalled_pipe_fails_the_command_on_request(_: Target) {
    let scratch = Scratch::new();
    let _unread = scratch.fifo("out.cf32");
    scratch.sketch("null_source() | >out.cf32(on_full = 'drop')");
    let (code, printed) =
        scratch.cuflow("run graph.toml --device cpu --fail-on-loss").spawn().finish();
    assert!(code == Some(1) && printed.contains("set to fail on loss"), "{code:?}: {printed}");
}

fn only_a_sink_may_drop(_: Target) {
    for sketch in [
        "null_source(on_full = 'drop') | null_sink()",
        "null_source() | multiply_const(k = 2, on_full = 'drop') | null_sink()",
    ] {
        assert_refused(&Scratch::new(), sketch, "only a sink can drop items");
    }
}
