//! The X of an FX correlator.

use anyhow::Result;
use cuflow_core::{
    BlockType, Builder, CpuBody, Dtype, KernelCode, Kind, Launcher, Param, Problem, Rate, Setup,
    Stage, Template,
};
use num_complex::{Complex32, Complex64};

use crate::elementary::vectorised;
use crate::runs::{Runs, summing_launcher};
use crate::stream::{MOST_LANES, streams_to_vector};

pub fn block_type() -> BlockType {
    let doc = "Gives the sum of x[i] * conj(x[j]) over each run of items, for each pair of \
               complex64 inputs. The first axis of an output item is the pair, in the order (0, \
               0), (0, 1), ... (1, 1), (1, 2), ..., and the rest are those of an input. With one \
               connection, the first axis of its items holds the inputs. N items give floor(N / \
               decimation).";
    let decimation = "How many items go into each sum.";
    BlockType::new("correlator", doc, build).most_inputs(MOST_LANES).param(Param::new(
        "decimation",
        Kind::Int(1, 1 << 48),
        decimation,
    ))
}

fn build(builder: &mut Builder<'_>) -> Result<()> {
    builder.expect(0, &[Dtype::Complex64])?;
    if builder.input_count() > 1 {
        streams_to_vector(builder)?;
    }
    let mut output = builder.input(0).clone();
    let Some(&inputs) = output.shape.first().filter(|inputs| **inputs <= MOST_LANES) else {
        let problem = Problem::new(format!("it is given only {output}"));
        let help = format!("connect from 2 to {MOST_LANES} inputs, or one with such a first axis");
        return Err(problem.help(help).input(0).into());
    };
    let (length, bins) = (builder.get("decimation")?, output.item_len() / inputs);
    output.shape[0] = inputs * (inputs + 1) / 2;
    let correlator = Correlator { length, inputs, bins, len: output.item_len() };
    let stage = Stage::template(output, correlator).rate(Rate::accumulating(length));
    builder.push(stage.finite_memory().label("sum"))
}

#[derive(Clone, Copy)]
struct Correlator {
    length: usize,
    inputs: usize,
    bins: usize,
    /// Elements in an item out.
    len: usize,
}

impl Template for Correlator {
    fn cuda(&self, setup: &Setup<'_>, hooks: KernelCode) -> Result<Launcher> {
        let code = hooks.define("INPUTS", self.inputs).define("BINS", self.bins);
        let code =
            Runs::code(code, self.len, "Result", "store").include(kernel_file!("correlate.cu"));
        summing_launcher(setup, "correlate", &code, self.length, (self.len, 2))
    }

    fn cpu(&self) -> CpuBody {
        let Self { length, inputs, bins, len } = *self;
        let (mut sums, mut count) = (vec![Complex64::ZERO; len], 0);
        Box::new(move |input, output| {
            let mut outputs =
                bytemuck::cast_slice_mut::<_, Complex32>(output).chunks_exact_mut(len);
            for item in bytemuck::cast_slice(input).chunks_exact(inputs * bins) {
                vectorised(
                    #[inline(always)]
                    || add_products(&mut sums, item, bins),
                );
                count = (count + 1) % length;
                if count == 0
                    && let Some(output) = outputs.next()
                {
                    for (y, sum) in output.iter_mut().zip(sums.iter_mut().map(std::mem::take)) {
                        *y = Complex32::new(sum.re as f32, sum.im as f32);
                    }
                }
            }
        })
    }

    fn is_serial(&self) -> bool {
        true
    }

    fn refuses_loads(&self) -> Option<&'static str> {
        Some("the correlator loads each sample several times")
    }
}

#[inline(always)]
fn add_products(sums: &mut [Complex64], item: &[Complex32], bins: usize) {
    let mut rows = sums.chunks_exact_mut(bins);
    for (number, first) in item.chunks_exact(bins).enumerate() {
        for (second, row) in item[number * bins..].chunks_exact(bins).zip(&mut rows) {
            for (sum, (a, b)) in row.iter_mut().zip(first.iter().zip(second)) {
                let product = a * b.conj();
                *sum += Complex64::new(product.re.into(), product.im.into());
            }
        }
    }
}
