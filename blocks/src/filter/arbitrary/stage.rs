//! The stage that reads a polyphase filter at any ratio. Its place is kept in integers, so the host
//! knows each batch's counts without asking the GPU.

use std::ops::{Add, Mul};

use anyhow::Result;
use cuflow_core::{
    Builder, Dtype, Element, KernelArg, KernelCode, Live, Setup, Signal, Stage, Work, each_batch,
};
use num_complex::{Complex32, Complex64};

use crate::elementary::vectorised;
use crate::rate::about;

const FRACTION_BITS: u32 = 32;
/// The kernel multiplies an output's number by a fraction, in 64 bits.
const MOST_OUTPUTS: usize = 1 << 31;

pub struct Bank {
    pub arms: usize,
    /// The impulse response at `arms` times the input's rate: each tap, and its rise to the next.
    pub taps: Vec<[Complex64; 2]>,
    /// Where the first output lies, and how far apart the rest do, in arms.
    pub start: f64,
    pub step: f64,
}

impl Bank {
    /// Resamples the current signal. Only `step` may change live, and the output's rate is said
    /// to be `ratio` times the input's.
    pub fn push(mut self, builder: &mut Builder<'_>, ratio: f64) -> Result<()> {
        let dtype = builder.expect(0, &[Dtype::Complex64, Dtype::Float32])?;
        self.taps.resize(self.taps.len().next_multiple_of(self.arms), Default::default());
        let complex_taps = self.taps.iter().any(|[tap, _]| tap.im != 0.0);
        let mut output =
            builder.input(0).with_dtype(if complex_taps { Dtype::Complex64 } else { dtype });
        let (arms, history) = (self.arms, self.taps.len() / self.arms - 1);
        output.rate = output.rate.map(|rate| rate * ratio);
        let most_ratio = builder.initial(arms as f64 / self.step);
        output.length = output.length.map(|length| (length as f64 * most_ratio * 1.001) as u64 + 1);
        let mut walk = Walk {
            arms,
            place: fixed(self.start),
            step: builder.live(fixed(self.step)),
            tagged: 0,
        };
        let cycle = cycle(arms, fixed(self.step));
        let stage = Stage::device(vec![output.clone()], move |setup| {
            let narrow = |tap: Complex64| Complex32::new(tap.re as f32, tap.im as f32);
            let real = |tap: Complex64| tap.re as f32;
            let mut filter = match (dtype, complex_taps) {
                (Dtype::Float32, false) => self.filter::<f32, _, _>(setup, &output, real),
                (Dtype::Float32, true) => self.filter::<f32, _, _>(setup, &output, narrow),
                (_, false) => self.filter::<Complex32, _, _>(setup, &output, real),
                (_, true) => self.filter::<Complex32, _, _>(setup, &output, narrow),
            }?;
            Ok(each_batch(move |work| walk.advance(work, &mut filter)))
        });
        let stage = stage.steady(cycle, 0);
        builder.push(stage.rate(about(most_ratio)).history(history).own_tags().label("resample"))
    }

    fn filter<X, T, Y>(
        &self,
        setup: &Setup<'_>,
        output: &Signal,
        convert: impl Fn(Complex64) -> T,
    ) -> Result<Filter>
    where
        X: Element,
        T: Element + Add<Output = T> + Mul<f32, Output = T> + Mul<X, Output = Y>,
        Y: Element + Add<Output = Y>,
    {
        let (arms, length, channels) = (self.arms, self.taps.len() / self.arms, output.item_len());
        let taps: Vec<[T; 2]> = self.taps.iter().map(|pair| pair.map(&convert)).collect();
        if setup.gpu().is_none() {
            let oldest_first =
                |arm: usize| taps[arm..].iter().step_by(arms).rev().copied().collect();
            let by_arm: Vec<Vec<_>> = (0..arms).map(oldest_first).collect();
            return Ok(Box::new(move |work, stretch| {
                let (inputs, mut outputs) = work.split();
                on_cpu(&by_arm, channels, stretch, inputs.get::<X>(0), outputs.get::<Y>(0));
                Ok(())
            }));
        }
        let types = format!("typedef {} Sample; typedef {} Tap;", X::DTYPE, T::DTYPE);
        let code = KernelCode::default().line(types).line(format!("typedef {} Result;", Y::DTYPE));
        let code = code.define("ARMS", arms).define("LENGTH", length).define("CHANNELS", channels);
        let kernel = setup.compile("resample", &code.include(kernel_file!("resample.cu")))?;
        let taps = setup.stream().upload(taps.as_flattened())?;
        Ok(Box::new(move |work, Stretch { start, step, items }| {
            let (x, y, count) = (work.device_input(0), work.device_output(0), items * channels);
            let parts = |place: u128| [(place >> FRACTION_BITS) as u64, (place as u32).into()];
            let ([a, b], [c, d]) = (parts(start), parts(step));
            let args: [&dyn KernelArg; 8] = [&x, &y, &taps, &(count as u64), &a, &b, &c, &d];
            // SAFETY: these are its parameters, and each output of a stretch lies in the windows.
            Ok(unsafe { work.stream().launch(&kernel, kernel.shape_for(count), &args) }?)
        }))
    }
}

fn fixed(arms: f64) -> u128 {
    (arms * (1u64 << FRACTION_BITS) as f64).round() as u128
}

/// Counts of outputs and of inputs that span exactly the same time.
fn cycle(arms: usize, step: u128) -> (u64, u64) {
    let item = (arms as u128) << FRACTION_BITS;
    let twos = (item | step).trailing_zeros();
    ((item >> twos) as u64, (step >> twos) as u64)
}

/// The outputs of one batch.
#[derive(Clone, Copy)]
struct Stretch {
    start: u128,
    step: u128,
    items: usize,
}

type Filter = Box<dyn FnMut(&mut Work<'_>, Stretch) -> Result<()> + Send>;

struct Walk {
    arms: usize,
    /// Of the next output, from the first item that has not been consumed.
    place: u128,
    step: Live<u128>,
    /// The items before this have had their tags passed on.
    tagged: u64,
}

impl Walk {
    fn advance(&mut self, work: &mut Work<'_>, filter: &mut Filter) -> Result<()> {
        let (start, step, item) =
            (self.place, *self.step.get(), (self.arms as u128) << FRACTION_BITS);
        let outputs_before =
            |n: u64| (u128::from(n) * item).saturating_sub(start).div_ceil(step) as u64;
        let (first, offered) = (work.input_index(0), work.input_items(0) as u64);
        let items = (outputs_before(offered) as usize).min(work.output_items(0)).min(MOST_OUTPUTS);
        if items > 0 {
            filter(work, Stretch { start, step, items })?;
        }
        let fresh = work.tags(0).iter().filter(|tag| tag.index >= self.tagged);
        for mut tag in fresh.cloned().collect::<Vec<_>>() {
            let [from, to] =
                [0, tag.length].map(|n| outputs_before((tag.index - first).saturating_add(n)));
            tag.index = work.output_index(0) + from;
            tag.length = if tag.length > 1 { (to - from).max(1) } else { tag.length };
            work.add_tag(0, tag)?;
        }
        self.tagged = self.tagged.max(first + offered);
        let next = start + items as u128 * step;
        let consumed = (next / item).min(offered.into());
        self.place = next - consumed * item;
        work.consume(0, consumed as usize);
        work.produce(0, items);
        Ok(())
    }
}

fn on_cpu<X, T, Y>(arms: &[Vec<[T; 2]>], channels: usize, stretch: Stretch, x: &[X], y: &mut [Y])
where
    X: Element,
    T: Element + Add<Output = T> + Mul<f32, Output = T> + Mul<X, Output = Y>,
    Y: Element + Add<Output = Y>,
{
    const LANES: usize = 4;
    vectorised(
        #[inline(always)]
        || {
            for (n, item) in y.chunks_exact_mut(channels).take(stretch.items).enumerate() {
                let place = stretch.start + n as u128 * stretch.step;
                let whole = (place >> FRACTION_BITS) as usize;
                let blend = place as u32 as f32 / (1u64 << FRACTION_BITS) as f32;
                let (runs, rest) = arms[whole % arms.len()].as_chunks::<LANES>();
                for (channel, y) in item.iter_mut().enumerate() {
                    let mut at = whole / arms.len() * channels + channel;
                    let mut sums = [Y::zeroed(); LANES];
                    let mut add = |taps: &[[T; 2]]| {
                        for (sum, [tap, rise]) in sums.iter_mut().zip(taps) {
                            *sum = *sum + (*tap + *rise * blend) * x[at];
                            at += channels;
                        }
                    };
                    runs.iter().for_each(|run| add(run));
                    add(rest);
                    *y = (sums[0] + sums[1]) + (sums[2] + sums[3]);
                }
            }
        },
    );
}
