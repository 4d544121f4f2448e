//! A branching graph runs on, with random delays and live changes, and every sample is checked.
//!
//! The samples are small whole numbers that repeat with a prime period, so each branch has an exact
//! answer and no ring comes round in step with it. A live change flips the sign of a gain or of all
//! a filter's taps. A checksum of magnitudes holds whenever that lands, unless it lands in part.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use cuflow::{
    Batch, Block, BlockType, Device, DeviceBuffer, Done, Kernel, KernelArg, KernelCode,
    LaunchShape, Memory, Setup, Stage,
};

use crate::support::patience::wait_for;
use crate::support::rig::options;
use crate::support::scratch::{Scratch, items};
use crate::support::{Need, Suite, Target};

const PERIOD: u64 = 10_007;
const KEPT: u64 = 256;
const FRAME: u64 = 512;

/// The magnitude of each sample of a branch.
type Model<'a> = &'a dyn Fn(i64) -> i64;

fn whole_numbers(seed: u64, count: u64, most: i64) -> Vec<i64> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..count).map(|_| random.i64(1..=most)).collect()
}

static SAMPLES: LazyLock<Vec<i64>> = LazyLock::new(|| whole_numbers(1, PERIOD, 15));
static SHORT_TAPS: LazyLock<Vec<i64>> = LazyLock::new(|| whole_numbers(2, 31, 5));
static LONG_TAPS: LazyLock<Vec<i64>> = LazyLock::new(|| whole_numbers(3, 700, 3));

pub fn add(suite: &mut Suite) {
    let late = [Target::CheckedCpu, Target::DelayedGpu];
    suite.on(&late, "soak::a_short_one_is_exact", &[], |target| {
        let batch = if target.is_gpu() { 100_003 } else { 5003 };
        soak(&target.device(1), batch, Duration::ZERO, 200 * batch as u64);
    });
    let asked_for = Need::That(|| std::env::var_os("CUFLOW_TEST_SOAK").is_some());
    suite.on(&[Target::DelayedGpu], "soak::five_minutes_are_exact", &[asked_for], |target| {
        let readings = soak(&target.device(1), 4_000_037, Duration::from_secs(300), 1 << 40);
        // The first twentieth is left for the rings to be touched.
        let (early, late) = readings[readings.len() / 20..].split_at(readings.len() / 2);
        for (which, name) in ["host", "card"].into_iter().enumerate() {
            let [early, late] =
                [early, late].map(|half| half.iter().map(|used| used[which]).min().unwrap());
            println!("{name}: at least {early} bytes in the first half, and {late} in the second");
            assert!(early > 0 && late <= early + (1 << 20), "the {name}'s memory grew");
        }
    });
}

fn sketch() -> String {
    let (samples, short, long) = (&*SAMPLES, &*SHORT_TAPS, &*LONG_TAPS);
    // Its own priority keeps the source from being fused away, so it has a ring with five readers.
    format!(
        "x = vector_source(vector = {samples:?}, repeat = true, dtype = 'float32', priority = 1)
         x | short = fir_filter(taps = {short:?}) | product = multiply() | diamond = checksum()
         x | delay(delay = 1234) | gain = multiply_const(k = 1) | product:1
         x | long = fir_filter(taps = {long:?}) | filtered = checksum()
         x | fft(fft_size = {FRAME}) | fft(forward = false) | vector_to_stream() | back
         back = complex_to_real() | scale = multiply_const(k = {}) | transformed = checksum()
         x | moving_average(length = 100, scale = 1) | keep_one_in_n(n = {KEPT}) | on_host
         on_host = multiply_const(k = 1, device = 'cpu') | add_const(k = 0) | down
         down = checksum(device = 'cpu')",
        1.0 / FRAME as f64
    )
}

/// Runs for at least this long and this many samples. Gives the bytes in use on the host and the
/// card as it went.
fn soak(device: &Device, batch: usize, time: Duration, samples: u64) -> Vec<[usize; 2]> {
    let (mut scratch, totals) = (Scratch::new(), Arc::new(Totals::default()));
    scratch.registry.add(checksum(totals.clone()));
    let run = scratch.plan(&sketch(), device, &options(Some(batch), 2)).start().unwrap();
    let (handle, began, mut random) = (run.handle(), Instant::now(), fastrand::Rng::with_seed(4));
    let taps = |taps: &[i64]| Vec::from_iter(taps.iter().map(|tap| *tap as f64));
    let live = [
        ("short.taps", taps(&SHORT_TAPS)),
        ("long.taps", taps(&LONG_TAPS)),
        ("gain.k", vec![1.0]),
        ("scale.k", vec![1.0 / FRAME as f64]),
        ("on_host.k", vec![1.0]),
    ];
    let (mut readings, mut changes) = (Vec::with_capacity(1000), 0);
    let is_enough = || began.elapsed() >= time && handle.counts()[0].items >= samples;
    while handle.is_running() && (changes < 200 || !is_enough()) {
        let (name, values) = &live[changes % live.len()];
        let sign = if changes / live.len() % 2 == 0 { -1.0 } else { 1.0 };
        handle.set(name, Vec::from_iter(values.iter().map(|value| sign * value))).unwrap();
        changes += 1;
        thread::sleep(Duration::from_micros(random.u64(..4000)));
        if began.elapsed().as_secs() as usize >= readings.len() {
            readings.push(memory_in_use(device));
        }
    }
    handle.stop();
    let summary = wait_for(run).unwrap();
    let given = summary.stages[0].items;
    println!("{given} samples and {changes} live changes in {:?}", summary.elapsed);
    assert!(given >= samples);

    let sample = |n: i64| if n < 0 { 0 } else { SAMPLES[n as usize % PERIOD as usize] };
    let filter = |taps: &[i64], n: i64| (0..).zip(taps).map(|(k, tap)| tap * sample(n - k)).sum();
    let branches: [(&str, u64, Model<'_>); 4] = [
        ("diamond", given, &|n| sample(n - 1234) * filter(&SHORT_TAPS, n)),
        ("filtered", given, &|n| filter(&LONG_TAPS, n)),
        ("transformed", given / FRAME * FRAME, &sample),
        ("down", given / KEPT, &|n| filter(&[1; 100], (n + 1) * KEPT as i64 - 1)),
    ];
    for ((name, count, model), [sum, negatives]) in branches.into_iter().zip(&*totals) {
        assert_eq!(items(&summary, name), count, "{name}");
        assert_eq!(sum.load(Relaxed), expected_checksum(count, model), "{name}");
        assert!((1..count).contains(&negatives.load(Relaxed)), "no change reached {name}");
    }
    readings
}

fn memory_in_use(device: &Device) -> [usize; 2] {
    let on_card = |gpu: &cuflow::GpuInfo| gpu.memory_bytes - device.room(Memory::Device).unwrap();
    [cuflow_device::host_memory::resident(), device.info().gpu.as_ref().map_or(0, on_card)]
}

/// Makes the checksum depend on where in the period each sample falls.
fn weight(index: u64) -> u64 {
    let z = (index % PERIOD + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (z ^ z >> 29) | 1
}

/// Every period after the first, which has the zeros of history, adds the same.
fn expected_checksum(count: u64, model: Model<'_>) -> u64 {
    let term = |n: u64| weight(n).wrapping_mul(model(n as i64) as u64);
    let sum = |items: std::ops::Range<u64>| items.map(term).fold(0, u64::wrapping_add);
    let rest = count.saturating_sub(PERIOD);
    (sum(0..count.min(PERIOD) + rest % PERIOD))
        .wrapping_add(sum(PERIOD..2 * PERIOD).wrapping_mul(rest / PERIOD))
}

/// For each branch, its checksum and how many of its samples were negative.
type Totals = [[AtomicU64; 2]; 4];

const CHECKSUM: &str = r#"
extern "C" __global__ void checksum(const float* x, uint64 first, int64 count, uint64* totals) {
  uint64 own[2] = {};
  for (int64 i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
    const uint64 z = ((first + i) % PERIOD + 1) * 0x9e3779b97f4a7c15ull;
    own[0] += ((z ^ z >> 29) | 1) * (uint64)rintf(fabsf(x[i]));
    own[1] += x[i] < -0.5f;
  }
  for (int k = 0; k < 2; ++k) {
    for (int apart = 16; apart > 0; apart /= 2) own[k] += __shfl_xor_sync(~0u, own[k], apart);
    if (threadIdx.x % 32 == 0) atomicAdd(totals + k, own[k]);
  }
}"#;

struct Checksum {
    totals: Arc<Totals>,
    branch: usize,
    on_card: Option<(Kernel, DeviceBuffer, cuflow::Stream)>,
}

fn checksum(totals: Arc<Totals>) -> BlockType {
    BlockType::new("checksum", "", move |builder| {
        let names = ["diamond", "filtered", "transformed", "down"];
        let branch = names.iter().position(|name| *name == builder.name()).unwrap();
        let totals = totals.clone();
        builder.push(Stage::device(Vec::new(), move |setup| {
            let on_card = |setup: &Setup<'_>| {
                let code = KernelCode::default().define("PERIOD", PERIOD).line(CHECKSUM);
                let reader = cuflow::Stream::new(setup.stream().device(), "totals", 0)?;
                anyhow::Ok((setup.compile("checksum", &code)?, setup.stream().zeroed(16)?, reader))
            };
            Ok(Checksum {
                totals,
                branch,
                on_card: setup.gpu().map(|_| on_card(setup)).transpose()?,
            })
        }))
    })
    .outputs(&[])
}

impl Checksum {
    fn add(&self, amounts: &[u64]) {
        self.totals[self.branch]
            .iter()
            .zip(amounts)
            .for_each(|(to, n)| _ = to.fetch_add(*n, Relaxed));
    }
}

impl Block for Checksum {
    fn work(&mut self, batch: Batch<'_>) -> Result<Done> {
        let work = batch.wait_for_work()?;
        if let Some((kernel, totals, _)) = &self.on_card {
            let args: [&dyn KernelArg; 4] =
                [&work.device_input(0), &work.index(), &(work.items() as i64), totals];
            // SAFETY: these are its parameters, and it reads only the window.
            unsafe { work.stream().launch(kernel, LaunchShape::new(256, 256), &args) }?;
        } else {
            let (mut sum, mut negatives) = (0u64, 0);
            for (index, x) in (work.index()..).zip(work.input::<f32>(0)) {
                sum = sum.wrapping_add(weight(index).wrapping_mul(x.abs().round() as u64));
                negatives += u64::from(*x < -0.5);
            }
            self.add(&[sum, negatives]);
        }
        work.mark_work_done()
    }

    fn finish(&mut self) -> Result<()> {
        if let Some((_, totals, reader)) = &self.on_card {
            self.add(&reader.download(totals.slice())?);
        }
        Ok(())
    }
}
