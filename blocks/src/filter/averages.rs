//! Averages that run as parallel scans, with their state in double precision.

use anyhow::Result;
use cuflow_core::{
    BlockType, Builder, CpuBody, Dtype, Element, KernelCode, Kind, Launcher, Live, Param, Problem,
    Setup, Stage, Template,
};
use num_complex::Complex64;

use crate::design::MAX_TAPS;
use crate::math::{push_integer_sum, push_multiply};
use crate::number::Number;
use crate::scan::{self, Scan};

pub fn types() -> [BlockType; 2] {
    let pole = "Smooths complex64 or float32: y = alpha * x + (1 - alpha) * y, from y = 0.";
    let average = "Gives scale times the sum of the last items. It gives NaN for as long as a NaN \
                   or an infinity is among them. Integers wrap, and need a whole scale.";
    [
        BlockType::new("single_pole_iir_filter", pole, single_pole).param(
            Param::new("alpha", Kind::Real, "The weight of each new item, from 0 to 1.").live(),
        ),
        BlockType::new("moving_average", average, moving_average)
            .param(Param::new(
                "length",
                Kind::Int(1, MAX_TAPS as i64),
                "How many items are summed.",
            ))
            .param(
                Param::new("scale", Kind::Number, "The factor; by default, 1 / length.")
                    .optional()
                    .live(),
            ),
    ]
}

#[derive(Clone, Copy)]
struct Layout {
    channels: usize,
    /// Floats in an element.
    floats: usize,
}

fn layout(builder: &Builder<'_>) -> Result<Layout> {
    let dtype = builder.expect(0, &[Dtype::Complex64, Dtype::Float32])?;
    Ok(Layout { channels: builder.input(0).item_len(), floats: dtype.size() / size_of::<f32>() })
}

fn single_pole(builder: &mut Builder<'_>) -> Result<()> {
    push_single_pole(builder, None, builder.get("alpha")?)
}

pub(crate) fn push_single_pole(
    builder: &mut Builder<'_>,
    label: Option<&'static str>,
    alpha: f64,
) -> Result<()> {
    if !(0.0..=1.0).contains(&alpha) {
        let problem = Problem::new(format!("`alpha` must be from 0 to 1, not {alpha}"));
        return Err(problem
            .help("for a time constant of n items, use 1 / n")
            .param("alpha")
            .into());
    }
    let pole = SinglePole { alpha: builder.live(alpha), layout: layout(builder)? };
    builder.push(Stage::template(builder.input(0).clone(), pole).label(label))
}

struct SinglePole {
    alpha: Live<f64>,
    layout: Layout,
}

impl Template for SinglePole {
    fn cuda(&self, setup: &Setup<'_>, hooks: KernelCode) -> Result<Launcher> {
        let code = hooks.include(kernel_file!("wide.cuh")).include(kernel_file!("single_pole.cuh"));
        let Layout { channels, floats } = self.layout;
        scan::launcher(
            setup,
            code,
            Scan { k: self.alpha.clone(), channels, state_bytes: 8 * floats, window: 0 },
        )
    }

    fn cpu(&self) -> CpuBody {
        let (alpha, width) = (self.alpha.clone(), self.layout.channels * self.layout.floats);
        let mut states = vec![0f64; width];
        Box::new(move |input, output| {
            let alpha = *alpha.get();
            let inputs = bytemuck::cast_slice::<_, f32>(input).chunks_exact(width);
            for (input, output) in
                inputs.zip(bytemuck::cast_slice_mut::<_, f32>(output).chunks_exact_mut(width))
            {
                for ((x, y), state) in input.iter().zip(output).zip(&mut states) {
                    *state = alpha * f64::from(*x) + (1.0 - alpha) * *state;
                    *y = *state as f32;
                }
            }
            // After silence a state would settle among the subnormal numbers, which are very slow.
            states.iter_mut().filter(|state| state.abs() < 1e-100).for_each(|state| *state = 0.0);
        })
    }

    fn is_serial(&self) -> bool {
        true
    }
}

fn moving_average(builder: &mut Builder<'_>) -> Result<()> {
    let length: usize = builder.get("length")?;
    let scale = builder.get::<Option<Complex64>>("scale")?;
    let scale = scale.unwrap_or((length as f64).recip().into());
    let dtype = with_input_type!(builder, T in numbers => T::DTYPE);
    let whole = i32::exactly(scale);
    match dtype {
        Dtype::Complex64 if scale.im != 0.0 => {
            push_moving_sum(builder, length, 1.0)?;
            push_multiply(builder, Some("scale"), &[scale])
        }
        Dtype::Complex64 | Dtype::Float32 if scale.im == 0.0 => {
            push_moving_sum(builder, length, scale.re)
        }
        _ => {
            let problem = Problem::new(format!("`scale` is not of the input's type, {dtype}"));
            let problem =
                problem.help("set one that is, or convert the input first").param("scale");
            push_integer_sum(builder, length, 1, whole.ok_or(problem)?)
        }
    }
}

fn push_moving_sum(builder: &mut Builder<'_>, length: usize, scale: f64) -> Result<()> {
    let sum = MovingSum { length, scale: builder.live(scale), layout: layout(builder)? };
    builder.push(Stage::template(builder.input(0).clone(), sum).history(length).finite_memory())
}

#[derive(Clone)]
struct MovingSum {
    length: usize,
    scale: Live<f64>,
    layout: Layout,
}

impl Template for MovingSum {
    fn cuda(&self, setup: &Setup<'_>, hooks: KernelCode) -> Result<Launcher> {
        let Layout { channels, floats } = self.layout;
        let code = hooks.define("WINDOW", self.length).define("CHANNELS", channels);
        let code = code.include(kernel_file!("wide.cuh")).include(kernel_file!("moving_sum.cuh"));
        scan::launcher(
            setup,
            code,
            Scan {
                k: self.scale.clone(),
                channels,
                state_bytes: 8 * floats + 8,
                window: self.length,
            },
        )
    }

    fn cpu(&self) -> CpuBody {
        let Self { length, scale, layout: Layout { channels, floats } } = self.clone();
        let mut sums = vec![Sum::default(); channels];
        Box::new(move |input, output| {
            let (scale, input): (_, &[f32]) = (*scale.get(), bytemuck::cast_slice(input));
            let (history, new) = input.split_at(length * channels * floats);
            // Each tile adds up its window afresh, so that rounding cannot build up.
            sums.fill(Sum::default());
            for (x, channel) in history.chunks_exact(floats).zip((0..channels).cycle()) {
                sums[channel].add(x, 1);
            }
            let terms = new.chunks_exact(floats).zip(input.chunks_exact(floats));
            let outputs = bytemuck::cast_slice_mut::<_, f32>(output).chunks_exact_mut(floats);
            for (((entering, leaving), y), channel) in terms.zip(outputs).zip((0..channels).cycle())
            {
                let sum = &mut sums[channel];
                sum.add(entering, 1);
                sum.add(leaving, -1);
                let factor = if sum.not_finite > 0 { f64::NAN } else { scale };
                y.iter_mut().zip(sum.parts).for_each(|(y, part)| *y = (part * factor) as f32);
            }
        })
    }
}

/// As in the kernel, what is not finite is counted rather than added.
#[derive(Clone, Copy, Default)]
struct Sum {
    parts: [f64; 2],
    not_finite: i32,
}

impl Sum {
    fn add(&mut self, x: &[f32], sign: i32) {
        if x.iter().all(|part| part.is_finite()) {
            self.parts
                .iter_mut()
                .zip(x)
                .for_each(|(sum, part)| *sum += f64::from(sign) * f64::from(*part));
        } else {
            self.not_finite += sign;
        }
    }
}
