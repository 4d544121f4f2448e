//! Sums of runs of items.

use anyhow::Result;
use cuflow_core::{
    BlockType, Builder, CpuBody, Dtype, Element, KernelCode, Kind, Launcher, Param, Rate, Setup,
    Stage, Template,
};

use crate::elementary::vectorised;
use crate::runs::{Runs, summing_launcher};

pub fn integrate() -> BlockType {
    let doc = "Adds up each run of items, element by element. N items give floor(N / decimation). \
               Integers wrap.";
    BlockType::new("integrate", doc, |builder| {
        let length = builder.get("decimation")?;
        match with_input_type!(builder, T in numbers => T::DTYPE) {
            Dtype::Float32 | Dtype::Complex64 => push_integrate(builder, None, length),
            _ => super::push_integer_sum(builder, length, length, 1),
        }
    })
    .param(Param::new(
        "decimation",
        Kind::Int(1, 1 << 48),
        "How many items go into each sum.",
    ))
}

pub(crate) fn push_integrate(
    builder: &mut Builder<'_>,
    label: Option<&'static str>,
    length: usize,
) -> Result<()> {
    let dtype = builder.expect(0, &[Dtype::Float32, Dtype::Complex64])?;
    let signal = builder.input(0).clone();
    let template = Integrate { length, len: signal.item_len(), floats: dtype.size() / 4 };
    let stage = Stage::template(signal, template).rate(Rate::accumulating(length));
    builder.push(stage.finite_memory().label(label))
}

struct Integrate {
    length: usize,
    len: usize,
    /// Floats in an element.
    floats: usize,
}

impl Template for Integrate {
    fn cuda(&self, setup: &Setup<'_>, hooks: KernelCode) -> Result<Launcher> {
        let code =
            Runs::code(hooks, self.len, "Result", "store").include(kernel_file!("integrate.cu"));
        summing_launcher(setup, "integrate", &code, self.length, (self.len, self.floats))
    }

    fn cpu(&self) -> CpuBody {
        let (length, width) = (self.length, self.len * self.floats);
        let (mut sums, mut count) = (vec![0f64; width], 0);
        Box::new(move |input, output| {
            let mut input: &[f32] = bytemuck::cast_slice(input);
            let mut outputs = bytemuck::cast_slice_mut::<_, f32>(output).chunks_exact_mut(width);
            vectorised(
                #[inline(always)]
                || {
                    while !input.is_empty() {
                        let items = (length - count).min(input.len() / width);
                        let (run, rest) = input.split_at(items * width);
                        accumulate(&mut sums, run);
                        (input, count) = (rest, (count + items) % length);
                        if count == 0
                            && let Some(output) = outputs.next()
                        {
                            for (y, sum) in output.iter_mut().zip(&mut sums) {
                                *y = std::mem::take(sum) as f32;
                            }
                        }
                    }
                },
            );
        })
    }

    fn is_serial(&self) -> bool {
        true
    }

    fn sums(&self) -> Option<usize> {
        Some(self.length)
    }
}

#[inline(always)]
fn accumulate(sums: &mut [f64], mut items: &[f32]) {
    // Narrow items are added many side by side, since one at a time would use one vector lane.
    const LANES: usize = 32;
    if LANES.is_multiple_of(sums.len()) && items.len() >= 2 * LANES {
        let mut lanes = [0f64; LANES];
        let (rows, rest) = items.as_chunks::<LANES>();
        for row in rows {
            for lane in 0..LANES {
                lanes[lane] += f64::from(row[lane]);
            }
        }
        for (lane, sum) in lanes.into_iter().enumerate() {
            sums[lane % sums.len()] += sum;
        }
        items = rest;
    }
    for item in items.chunks_exact(sums.len()) {
        for (sum, x) in sums.iter_mut().zip(item) {
            *sum += f64::from(*x);
        }
    }
}
