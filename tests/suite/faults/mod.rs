//! Each device call fails in turn. The run must end with the cause and the block, and free all that
//! it made, but nothing while it is in use.

mod driver;
pub mod ledger;

use std::collections::BTreeSet;

use cuflow::{
    Batch, Block, BlockType, Builder, Device, DeviceBuffer, Done, Options, Stage, Stream,
    each_batch,
};
use cuflow_core::Measure;

use crate::support::measure::assert_mentions;
use crate::support::patience::{wait_for, wait_until};
use crate::support::rig::options;
use crate::support::scratch::Scratch;
use crate::support::{Suite, Target, layers};
use ledger::{CAUSE, Plant, Site, ledger};

const BATCH: usize = 4000;

const FILTERS: &str = "<in.cu8(rate = 1e6) | channel
    channel = freq_xlating_fir_filter(center_freq = 1e4, decimation = 4, taps = '[0.1] * 33')
    channel | quadrature_demod() | fir_filter(taps = '[0.1] * 700') | >audio.wav
    channel | multiply_const(k = 2, device = 'cpu') | single_pole_iir_filter(alpha = 0.1) | null_sink()";

const SPECTRA: &str = "x = <in.cu8(rate = 1e6) | fft(fft_size = 100) | >frames.cf32
    x | fft(fft_size = 256, window = 'window.hann(256)') | complex_to_mag_squared() | sums
    sums = integrate(decimation = 3) | probe_signal(period = 0)";

const OTHERS: &str = "vector_source(vector = [1, 2, 3], repeat = true) | x = head(items = 12000)
    x | pfb_arb_resampler(ratio = 0.7) | moving_average(length = 5) | null_sink()
    x | delay(delay = 5) | stream_to_vector(items = 2) | correlator(decimation = 3) | null_sink()";

pub fn add(suite: &mut Suite) {
    let plain = &Target::PLAIN;
    suite.alone(plain, "faults::each_call_of_filters_fails", |target| {
        let kinds = fail_each_call(FILTERS, target, Measure::Nothing);
        let making = ["allocate", "map", "compile", "stream", "event"];
        let working = ["launch", "record", "copy", "zero", "wait", "query", "synchronize"];
        assert!(making.iter().chain(&working).all(|kind| kinds.contains(kind)), "{kinds:?}");
    });
    suite.alone(plain, "faults::each_call_of_spectra_fails", |target| {
        let kinds = fail_each_call(SPECTRA, target, Measure::Nothing);
        assert!(kinds.contains("plan") && kinds.contains("transform"), "{kinds:?}");
    });
    suite.alone(plain, "faults::each_call_of_a_traced_run_fails", |target| {
        assert!(fail_each_call(OTHERS, target, Measure::Trace).contains("ask"));
    });
    crate::tests! { suite, "faults":
        a_failed_call_ends_a_run_that_has_no_other_end on plain,
        a_failed_start_awaits_what_other_blocks_have_queued on plain,
        a_failure_to_close_lets_slower_sinks_drain on plain,
        the_ledger_sees_a_leak_and_an_early_free on &[Target::Cpu],
    }
    driver::add(suite);
}

/// Without a GPU it is a pretend one, so that the blocks still take their paths for a card.
fn card(target: Target) -> Device {
    if target.is_gpu() { target.device(0) } else { layers::pretend() }
}

/// So few that they are freed and used again within three batches.
fn few_slots(measure: Measure) -> Options {
    let mut options = options(Some(BATCH), 1);
    (options.slots, options.measure) = (Some(2), measure);
    options
}

fn attempt(scratch: &Scratch, sketch: &str, device: &Device, options: &Options) -> Option<String> {
    let outcome = scratch.plan(sketch, device, options).start().and_then(wait_for);
    outcome.err().map(|error| format!("{error:#}"))
}

fn assert_explained(error: &str, Plant { site: (what, name), is_fatal, .. }: &Plant) {
    assert_mentions(error, &[CAUSE]);
    if *is_fatal {
        assert_mentions(error, &["must restart"]);
        let places = ["in flight were `", "` cannot start", "cannot be measured"];
        assert!(places.iter().any(|place| error.contains(place)), "{error}");
    } else if !error.contains("cannot be measured") {
        let is_a_stage = !["compile", "map", "event"].contains(what) && !name.is_empty();
        let block = if is_a_stage { format!("block `{name}`") } else { "block `".into() };
        assert_mentions(error, &[&block]);
    }
}

/// Open files and threads.
fn held_by_the_process() -> [usize; 2] {
    ["/proc/self/fd", "/proc/self/task"].map(|folder| std::fs::read_dir(folder).unwrap().count())
}

/// Gives the kinds of call that ended a run.
fn fail_each_call(sketch: &str, target: Target, measure: Measure) -> BTreeSet<&'static str> {
    let (scratch, card, options) = (Scratch::new(), card(target), few_slots(measure));
    scratch.write("in.cu8", &[100u8; 2 * 3 * BATCH]);
    let (device, books) = ledger(&card, None);
    assert_eq!(attempt(&scratch, sketch, &device, &options), None);
    assert_eq!(books.lock().unwrap().breaches(), [""; 0]);
    let (calls, held) = (books.lock().unwrap().calls.clone(), held_by_the_process());

    let each = |(site, count): (Site, usize)| {
        let turns = (0..count).flat_map(|after| [(after, false), (after, true)]);
        turns.map(move |(after, is_fatal)| Plant { site: site.clone(), after, is_fatal })
    };
    let (mut kinds, mut ended) = (BTreeSet::new(), 0);
    for plant in calls.into_iter().flat_map(each) {
        println!("{plant:?}");
        let (device, books) = ledger(&card, Some(plant.clone()));
        let error = attempt(&scratch, sketch, &device, &options);
        let books = books.lock().unwrap();
        assert_eq!(books.breaches(), [""; 0]);
        match error {
            Some(error) => assert_explained(&error, &plant),
            // Batches are not cut alike in every run, so the call may not have come.
            None if books.was_needless || !books.has_struck => continue,
            None => panic!("the failure went unnoticed"),
        }
        kinds.insert(plant.site.0);
        ended += 1;
    }
    println!("{ended} runs were ended");
    wait_until("every file and thread has gone", || {
        held_by_the_process().iter().zip(held).all(|(now, before)| *now <= before)
    });
    kinds
}

fn a_failed_call_ends_a_run_that_has_no_other_end(target: Target) {
    let scratch = Scratch::new();
    scratch.write("in.cf32", &[1f32; 2 * BATCH]);
    let _quiet = scratch.fifo("quiet.cf32");
    // One branch is busy, one sleeps and one awaits a pipe.
    let sketch = "<in.cf32(repeat = true) | filter = fir_filter(taps = [1, 2]) | >/dev/null
        null_source() | throttle(rate = 1e-3) | null_sink()
        <quiet.cf32 | multiply_const(k = 2) | null_sink()";
    let (card, options) = (card(target), few_slots(Measure::Nothing));
    for what in ["launch", "record", "wait", "query"] {
        for is_fatal in [false, true] {
            let plant = Plant { site: (what, "filter".into()), after: 50, is_fatal };
            let (device, books) = ledger(&card, Some(plant.clone()));
            let error = attempt(&scratch, sketch, &device, &options).unwrap();
            assert_explained(&error, &plant);
            assert_mentions(&error, &["`filter`"]);
            assert_eq!(books.lock().unwrap().breaches(), [""; 0]);
        }
    }
}

fn a_failed_start_awaits_what_other_blocks_have_queued(target: Target) {
    let mut scratch = Scratch::new();
    scratch.registry.add(BlockType::new("eager", "", |builder| {
        builder.push(Stage::device(vec![builder.input(0).clone()], |setup| {
            let state = DeviceBuffer::new(setup.stream().device(), 8)?;
            // SAFETY: the block keeps the buffer, and its stream is awaited before it goes.
            unsafe { setup.stream().zero(state.slice()) }?;
            Ok(each_batch(move |work| Ok(work.stream().overwrite(&state, &[0u8])?)))
        }))
    }));
    let plant = Plant { site: ("compile", "map".into()), after: 0, is_fatal: false };
    let (device, books) = ledger(&card(target), Some(plant));
    let sketch = "zeros = null_source() | eager() | null_sink()";
    let error = attempt(&scratch, sketch, &device, &few_slots(Measure::Nothing)).unwrap();
    assert_mentions(&error, &["block `zeros` cannot start", CAUSE]);
    assert_eq!(books.lock().unwrap().breaches(), [""; 0]);
}

struct Unclosable;

impl Block for Unclosable {
    fn work(&mut self, batch: Batch<'_>) -> anyhow::Result<Done> {
        batch.discard()
    }

    fn finish(&mut self) -> anyhow::Result<()> {
        anyhow::bail!(CAUSE)
    }
}

fn a_failure_to_close_lets_slower_sinks_drain(target: Target) {
    let mut scratch = Scratch::new();
    let unclosable =
        |builder: &mut Builder<'_>| builder.push(Stage::host(vec![], |_| Ok(Unclosable)));
    scratch.registry.add(BlockType::new("unclosable", "", unclosable).outputs(&[]));
    scratch.registry.add(BlockType::new("slow", "", |builder| {
        builder.push(Stage::host(vec![builder.input(0).clone()], |_| {
            Ok(each_batch(|work| {
                std::thread::sleep(std::time::Duration::from_millis(50));
                work.copy(0, 0)
            }))
        }))
    }));
    scratch.write("in.f32", &[1f32; 3 * BATCH]);
    let sketch = "x = <in.f32 | quick = unclosable()\n x | slow() | >out.f32";
    let error = attempt(&scratch, sketch, &target.device(0), &options(Some(BATCH), 3)).unwrap();
    assert_mentions(&error, &["block `quick` failed", CAUSE]);
    assert_eq!(scratch.read::<f32>("out.f32").len(), 3 * BATCH);
}

fn the_ledger_sees_a_leak_and_an_early_free(target: Target) {
    let (device, books) = ledger(&card(target), None);
    let stream = Stream::new(&device, "careless", 0).unwrap();
    let buffer = DeviceBuffer::new(&device, 8).unwrap();
    // SAFETY: a pretend card does its work as that is queued.
    unsafe { stream.zero(buffer.slice()) }.unwrap();
    drop(buffer);
    let breaches = books.lock().unwrap().breaches().join("\n");
    assert_mentions(&breaches, &["freed while in use", "Stream of `careless` leaked"]);
}
