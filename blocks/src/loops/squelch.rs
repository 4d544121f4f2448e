//! Muting of a channel that is idle.

use std::f64::consts::PI;
use std::ops::Mul;

use anyhow::Result;
use cuflow_core::{
    BlockType, Builder, Dtype, Element, Kind, Param, Rate, Stage, Tag, Value, each_batch,
};
use num_complex::Complex32;

use crate::refusal::refuse;

pub fn block_type() -> BlockType {
    let doc = "Mutes complex64 or float32 while its smoothed power is below a threshold. It tags \
               the item after it has opened `squelch_sob`, and the first that is muted \
               `squelch_eob`.";
    let alpha = "The weight of each new sample in the smoothed power.";
    let ramp = "The items over which it fades in and out.";
    let gate = "Drops muted items, rather than giving zeros.";
    BlockType::new("pwr_squelch", doc, |builder| {
        match builder.expect(0, &[Dtype::Complex64, Dtype::Float32])? {
            Dtype::Float32 => build(builder, |x: f32| x * x),
            _ => build(builder, |x: Complex32| x.norm_sqr()),
        }
    })
    .param(Param::new("threshold", Kind::Real, "The least power that passes.").unit("dB").live())
    .param(Param::new("alpha", Kind::Real, alpha).default(1e-4).live())
    .param(Param::new("ramp", Kind::Int(0, i32::MAX as i64), ramp).default(0))
    .param(Param::new("gate", Kind::Bool, gate).default(false))
    .param(Param::new("tags", Kind::Bool, "Whether it adds those tags.").default(true))
}

fn build<T: Element + Mul<f32, Output = T>>(
    builder: &mut Builder<'_>,
    power_of: impl Fn(T) -> f32 + Send + 'static,
) -> Result<()> {
    let (mut signal, alpha): (_, f64) = (builder.expect_plain::<T>(0)?, builder.get("alpha")?);
    if !(0.0..=1.0).contains(&alpha) {
        let message = format!("`alpha` must be from 0 to 1, not {alpha}");
        return Err(refuse("alpha", message, "to smooth over n items, use 1 / n"));
    }
    let levels = builder.live((alpha, 10f64.powf(builder.get::<f64>("threshold")? / 10.0)));
    let mut fader = Fader { ramp: builder.get("ramp")?, state: State::Shut };
    let (gate, mut power, mut tags): (bool, _, _) = (builder.get("gate")?, 0.0, Vec::new());
    let is_tagging: bool = builder.get("tags")?;
    signal.length = signal.length.filter(|_| !gate);
    let stage = Stage::host(vec![signal], move |_| {
        Ok(each_batch(move |work| {
            let ((alpha, threshold), first) = (*levels.get(), work.output_index(0));
            let (inputs, mut outputs) = work.split();
            let (input, output, mut given) = (inputs.get::<T>(0), outputs.get::<T>(0), 0);
            let taken = input.len().min(output.len());
            for x in &input[..taken] {
                // The floor keeps it off the subnormal numbers, which are very slow.
                let next = alpha * f64::from(power_of(*x)) + (1.0 - alpha) * power + 1e-200;
                // One bad sample would otherwise hold it open for good.
                power = if next.is_finite() { next } else { power };
                if let Some(key) = fader.step(power < threshold).filter(|_| is_tagging) {
                    tags.push(Tag::new(first + given as u64, key, Value::None));
                }
                output[given] = fader.gain().map_or(T::zeroed(), |gain| *x * gain);
                given += usize::from(!gate || fader.state != State::Shut);
            }
            work.consume(0, taken);
            work.produce(0, given);
            tags.drain(..).try_for_each(|tag| work.add_tag(0, tag))
        }))
    });
    builder.push(stage.rate(if gate { Rate::variable(1, 1).roughly(1, 1) } else { Rate::ONE }))
}

/// A fade, once begun, runs to its end.
#[derive(Clone, Copy, PartialEq)]
enum State {
    Shut,
    Rising(usize),
    JustOpen,
    Open,
    Falling(usize),
}

struct Fader {
    ramp: usize,
    state: State,
}

impl Fader {
    /// Moves on by an item, and gives the key of any tag for it.
    fn step(&mut self, is_quiet: bool) -> Option<&'static str> {
        let rising = |n| if n < self.ramp { State::Rising(n) } else { State::JustOpen };
        let falling = |n| if n > 0 { State::Falling(n) } else { State::Shut };
        let before = self.state;
        self.state = match (before, is_quiet) {
            (State::Shut, true) => return None,
            (State::Shut, false) => rising(0),
            (State::Rising(n), _) => rising(n + 1),
            (State::JustOpen | State::Open, false) => State::Open,
            (State::JustOpen | State::Open, true) => falling(self.ramp),
            (State::Falling(n), _) => falling(n - 1),
        };
        match (before, self.state) {
            // It was open for one item, which has gone.
            (State::JustOpen, State::Shut) => None,
            (State::JustOpen, _) => Some("squelch_sob"),
            (_, State::Shut) => Some("squelch_eob"),
            _ => None,
        }
    }

    fn gain(&self) -> Option<f32> {
        match self.state {
            State::Shut => None,
            State::JustOpen | State::Open => Some(1.0),
            State::Rising(n) | State::Falling(n) => {
                Some((0.5 - 0.5 * (PI * n as f64 / self.ramp as f64).cos()) as f32)
            }
        }
    }
}
