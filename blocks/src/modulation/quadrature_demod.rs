use anyhow::Result;
use cuflow_core::{
    BlockType, Builder, CpuBody, Dtype, KernelCode, Kind, LaunchShape, Launcher, Live, Param,
    Setup, Stage, Template,
};
use num_complex::Complex32;

use crate::elementary::{arg, vectorised};

const THREADS: usize = 256;
const EACH: usize = 4;

pub fn block_type() -> BlockType {
    let doc = "Demodulates FM: gives gain times the angle from each sample to the next.";
    let gain = "Output for a radian a sample. `input_rate / (2 * pi * deviation)` gives 1 at full \
                deviation.";
    BlockType::new("quadrature_demod", doc, |builder| {
        push_demod(builder, None, builder.get("gain")?)
    })
    .param(Param::new("gain", Kind::Real, gain).default(1.0).live())
}

pub fn push_demod(builder: &mut Builder<'_>, label: Option<&'static str>, gain: f32) -> Result<()> {
    builder.expect(0, &[Dtype::Complex64])?;
    let mut output = builder.input(0).with_dtype(Dtype::Float32);
    output.frequency = None;
    let demod = Demod { gain: builder.live(gain), channels: output.item_len() };
    builder.push(Stage::template(output, demod).history(1).finite_memory().label(label))
}

#[derive(Clone)]
struct Demod {
    gain: Live<f32>,
    channels: usize,
}

impl Template for Demod {
    fn cuda(&self, setup: &Setup<'_>, hooks: KernelCode) -> Result<Launcher> {
        let Self { gain, channels } = self.clone();
        let code =
            hooks.define("CHANNELS", channels).define("THREADS", THREADS).define("EACH", EACH);
        let kernel = setup
            .compile("quadrature_demod", &code.include(kernel_file!("quadrature_demod.cu")))?;
        Ok(Box::new(move |launch| {
            let shape =
                LaunchShape::new((launch.inputs * channels).div_ceil(THREADS * EACH), THREADS);
            // SAFETY: these are its parameters, and it reaches one item of history.
            Ok(unsafe { launch.stream.launch(&kernel, shape, &[launch.hooks, &*gain.get()]) }?)
        }))
    }

    fn cpu(&self) -> CpuBody {
        let Self { gain, channels } = self.clone();
        Box::new(move |input, output| {
            let gain = *gain.get();
            let input: &[Complex32] = bytemuck::cast_slice(input);
            let output: &mut [f32] = bytemuck::cast_slice_mut(output);
            vectorised(
                #[inline(always)]
                || {
                    for (y, (x, before)) in
                        output.iter_mut().zip(input[channels..].iter().zip(input))
                    {
                        *y = gain * arg(x * before.conj());
                    }
                },
            );
        })
    }
}
