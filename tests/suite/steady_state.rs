//! What a run costs once it is going. Each test measures its whole process.

use std::alloc::{GlobalAlloc, Layout, System};
use std::io::Write;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use cuflow::{Device, Options, Viewport};

use crate::live_plots::{frame, viewed};
use crate::plots::every_plot;
use crate::support::patience::{wait_for, wait_until};
use crate::support::rig::options;
use crate::support::scratch::{Scratch, items};
use crate::support::{Suite, Target, layers};

static ALLOCATIONS: AtomicU64 = AtomicU64::new(0);
static DEVICE_CALLS: AtomicU64 = AtomicU64::new(0);

struct Counting;

// SAFETY: every request goes to the system's allocator as it is.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.fetch_add(1, Relaxed);
        // SAFETY: as the caller promised.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as the caller promised.
        unsafe { System.dealloc(block, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

pub fn add(suite: &mut Suite) {
    suite.alone(&Target::PLAIN, "steady_state::a_longer_run_allocates_no_more", |target| {
        assert_no_growth(&ALLOCATIONS, &target.device(0));
    });
    let targets = [Target::Cpu, Target::CheckedCpu, Target::Gpu];
    suite.alone(
        &targets,
        "steady_state::a_longer_run_creates_and_synchronises_no_more",
        |target| {
            let note = || _ = DEVICE_CALLS.fetch_add(1, Relaxed);
            assert_no_growth(&DEVICE_CALLS, &layers::watched(&target.device(0), note));
        },
    );
    suite.alone(&Target::PLAIN, "steady_state::an_idle_graph_uses_no_cpu", idle_graph_uses_no_cpu);
    suite.alone(&Target::PLAIN, "steady_state::viewed_plots_allocate_nothing", viewed_plots);
}

/// Every kind of kernel, between files.
fn receiver(source: &str) -> String {
    format!(
        "source = {source} | channel
         channel = freq_xlating_fir_filter(center_freq = 1e4, decimation = 4, taps = '[0.1] * 33')
         channel | quadrature_demod() | fir_filter(taps = '[0.1] * 700') | audio
         audio = rational_resampler(interpolation = 2, decimation = 5) | >audio.wav
         audio | frequency_modulator(sensitivity = 1) | >again.ci16
         channel | fft(fft_size = 256) | power = complex_to_mag_squared()
         power | integrate(decimation = 3) | nlog10() | >rows.f32
         channel | fft(fft_size = 100) | null_sink()"
    )
}

fn assert_no_growth(counter: &AtomicU64, device: &Device) {
    // Large enough for the CPU's threads to share.
    const BATCH: u64 = 1 << 17;
    let scratch = Scratch::new();
    let mut bytes = vec![0u8; 2 * 200 * BATCH as usize];
    fastrand::Rng::with_seed(1).fill(&mut bytes);
    scratch.write("in.cu8", &bytes);
    let count = |batches: u64| {
        let length = batches * BATCH;
        let sketch = receiver(&format!("<in.cu8(rate = 1e6, length = {length})"));
        let plan = scratch.plan(&sketch, device, &options(Some(BATCH as usize), 3));
        let before = counter.load(Relaxed);
        let summary = plan.start().unwrap().wait().unwrap();
        let count = counter.load(Relaxed) - before;
        assert_eq!(items(&summary, "source"), length);
        count
    };
    // The first run fills caches. After it, counts differ only in that a thread allocates when it
    // first sleeps, if it ever does.
    count(20);
    let (mut short, mut long) = (Vec::new(), Vec::new());
    let is_flat = (0..5).any(|_| {
        short.push(count(20));
        long.push(count(200));
        long.iter().min() <= short.iter().max()
    });
    assert!(is_flat && short[0] > 0, "{short:?} in short runs, {long:?} in long ones");
}

fn viewed_plots(target: Target) {
    let (scratch, sketch) =
        (Scratch::new(), "sig_source(rate = 1e5, frequency = 1e3) | x = throttle()");
    let run = scratch.plan(&every_plot(sketch), &target.device(0), &viewed(None)).start().unwrap();
    let (displays, newest) =
        (run.handle().displays(), Viewport { since: u64::MAX, x: None, columns: 1 });
    let sequences =
        || Vec::from_iter(displays.iter().map(|x| frame(x, &newest)["sequence"].as_u64()));
    wait_until("every plot moves and nothing is allocated", || {
        let (shown, before) = (sequences(), ALLOCATIONS.load(Relaxed));
        thread::sleep(Duration::from_millis(500));
        let is_flat = ALLOCATIONS.load(Relaxed) == before;
        is_flat && sequences().iter().zip(&shown).all(|(now, then)| now > then)
    });
}

fn processor_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: it writes one `timespec`.
    let status = unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) };
    assert_eq!(status, 0);
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

fn idle_graph_uses_no_cpu(target: Target) {
    const WATCHED: Duration = Duration::from_secs(2);
    let scratch = Scratch::new();
    let mut pipe = scratch.fifo("in.cu8");
    let plan =
        scratch.plan(&receiver("<in.cu8(rate = 1e6)"), &target.device(0), &Options::default());
    let run = plan.start().unwrap();
    pipe.write_all(&[7; 40_000]).unwrap();
    wait_until("the burst is read", || run.handle().counts()[0].items == 20_000);
    thread::sleep(Duration::from_millis(200));

    let before = processor_time();
    thread::sleep(WATCHED);
    let used = processor_time() - before;
    drop(pipe);
    assert_eq!(items(&wait_for(run).unwrap(), "source"), 20_000);
    assert!(used < WATCHED / 50, "it used {used:?} in {WATCHED:?}");
}
