use std::f64::consts::TAU;

use anyhow::Result;
use cuflow_core::{BlockType, Builder, Dtype, Kind, Param, Pointwise};
use num_complex::{Complex32, Complex64};

use super::{any_dtype, declared_signal, generator, rate_param};
use crate::convert::push_truncate;
use crate::elementary::phasor;
use crate::number::samples;
use crate::phase::{PHASE, phase_of};
use crate::refusal::refuse;

const QUARTER_TURN: u64 = 1 << 62;

pub fn block_type() -> BlockType {
    let doc = "Gives a periodic wave. Its complex form has the same wave, a quarter turn later, as \
               the imaginary part, so complex cos and sin are both a phasor. Integers are \
               rounded towards zero: cos and sin before the offset is added, the rest after.";
    let waveforms = Kind::Choice(&["cos", "sin", "square", "triangle", "saw", "constant"]);
    let waveform = "The wave. Square, triangle and saw go from 0 to the amplitude.";
    BlockType::new("sig_source", doc, build)
        .inputs(&[])
        .param(rate_param())
        .param(
            Param::new("frequency", Kind::Real, "The wave's frequency.")
                .unit("Hz")
                .default(0.0)
                .live(),
        )
        .param(Param::new("waveform", waveforms, waveform).default("cos"))
        .param(
            Param::new("amplitude", Kind::Real, "What the wave is multiplied by.")
                .default(1.0)
                .live(),
        )
        .param(Param::new("offset", Kind::Number, "What is then added.").default(0.0).live())
        .param(Param::new("phase", Kind::Real, "The phase at sample 0.").unit("rad").default(0.0))
        .param(any_dtype())
}

#[derive(Clone, Copy)]
struct Oscillator {
    is_complex: bool,
    start: u64,
    step: u64,
    amplitude: f32,
    offset: Complex32,
}

fn build(builder: &mut Builder<'_>) -> Result<()> {
    let signal = declared_signal(builder)?;
    let dtype = signal.dtype;
    let is_integer = ![Dtype::Complex64, Dtype::Float32].contains(&dtype);
    let offset: Complex64 = builder.get("offset")?;
    let mut oscillator = Oscillator {
        is_complex: signal.dtype == Dtype::Complex64,
        start: phase_of(builder.get::<f64>("phase")? / TAU),
        step: phase_of(builder.get::<f64>("frequency")? / builder.get::<f64>("rate")?),
        amplitude: builder.get::<f64>("amplitude")? as f32,
        offset: Complex32::new(offset.re as f32, offset.im as f32),
    };
    if !oscillator.is_complex && offset.im != 0.0 {
        let message = format!("a {dtype} source cannot have a complex `offset`");
        return Err(refuse("offset", message, "set dtype = \"complex64\""));
    }
    let turns = |phase: u32| phase as i32 as f32 / 2f32.powi(32);
    let waveform: String = builder.get("waveform")?;
    let adds_later = is_integer && ["cos", "sin"].contains(&&*waveform);
    if adds_later {
        oscillator.offset = Complex32::ZERO;
    }
    let op = match &*waveform {
        "square" => oscillator.of("wave_square", |phase| f32::from((phase as i32) < 0)),
        "triangle" => oscillator.of("wave_triangle", move |phase| 1.0 - 2.0 * turns(phase).abs()),
        "saw" => oscillator.of("wave_saw", move |phase| turns(phase) + 0.5),
        "constant" => {
            oscillator.offset += std::mem::take(&mut oscillator.amplitude);
            oscillator.of("wave_square", |_| 0.0)
        }
        sinusoid => {
            if sinusoid == "sin" && !oscillator.is_complex {
                oscillator.start = oscillator.start.wrapping_sub(QUARTER_TURN);
            }
            oscillator.of(
                "wave_cos",
                #[inline(always)]
                |phase| phasor(phase).re,
            )
        }
    };
    if !is_integer {
        return builder.generate(&signal, op);
    }
    builder.generate(&signal.with_dtype(Dtype::Float32), op)?;
    push_truncate(builder, dtype)?;
    let add = with_type!(dtype, T in [u8, i8, i16, i32] => {
        let whole = samples::<T>(builder, "offset")?[0];
        let k = if adds_later { whole } else { 0 };
        Pointwise::map("(uint32)in0 + (uint32)k", move |x: T| x.wrapping_add(k)).scalar("k", k)
    });
    builder.pointwise(Some("offset"), add)
}

impl Oscillator {
    /// The top half of the phase, `lag` before that of sample `index`.
    #[inline(always)]
    fn phase(&self, index: u64, lag: u64) -> u32 {
        let phase = self.start.wrapping_add(index.wrapping_mul(self.step));
        (phase.wrapping_sub(lag) >> 32) as u32
    }

    #[inline(always)]
    fn real(&self, wave: impl Fn(u32) -> f32, index: u64) -> f32 {
        wave(self.phase(index, 0)) * self.amplitude + self.offset.re
    }

    #[inline(always)]
    fn complex(&self, wave: impl Fn(u32) -> f32, index: u64) -> Complex32 {
        let (re, im) = (self.phase(index, 0), self.phase(index, QUARTER_TURN));
        Complex32::new(wave(re), wave(im)) * self.amplitude + self.offset
    }

    /// `wave` is the device function `name`, given the top half of the phase.
    fn of(self, name: &str, wave: impl Fn(u32) -> f32 + Copy + Send + Sync + 'static) -> Pointwise {
        let real = format!("amplitude * {name}(start + index * step) + offset.re");
        let op = if self.is_complex {
            let imaginary =
                format!("amplitude * {name}(start + index * step - QUARTER_TURN) + offset.im");
            generator(
                &format!("{{{real}, {imaginary}}}"),
                #[inline(always)]
                move |start, index| Self { start, ..self }.complex(wave, index),
            )
        } else {
            generator(
                &real,
                #[inline(always)]
                move |start, index| Self { start, ..self }.real(wave, index),
            )
        };
        op.include(PHASE)
            .ramp(self.start, self.step)
            .scalar("amplitude", self.amplitude)
            .scalar("offset", self.offset)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    // GNU Radio 8195. Only a GPU gets this far in a test of a whole run.
    #[test]
    fn a_slow_tone_keeps_its_phase_after_ten_billion_samples() {
        const RATE: u64 = 100_000_000;
        let oscillator = Oscillator {
            is_complex: true,
            start: 0,
            step: phase_of(1.0 / RATE as f64),
            amplitude: 1.0,
            offset: Complex32::ZERO,
        };
        for index in (100 * RATE..101 * RATE).step_by(1_234_567) {
            let got = oscillator.complex(|phase| phasor(phase).re, index);
            let exact = Complex64::cis(TAU * (index % RATE) as f64 / RATE as f64);
            let error = (Complex64::new(got.re.into(), got.im.into()) - exact).norm();
            assert!(error < 1e-5, "{error} at sample {index}");
        }
    }
}
