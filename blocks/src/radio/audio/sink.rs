//! `audio_sink`.

use anyhow::{Result, anyhow};
use cuflow_core::{
    Batch, Block, BlockType, Builder, Done, Dtype, Kind, Outbox, Param, Problem, Stage, Tally,
};

use super::pcm::{Direction, Pcm};
use super::{FULL_SCALE, MOST_CHANNELS, pcm_param, whole_rate};
use crate::convert::push_quantise;
use crate::live_source::STOP_CHECK;
use crate::radio::playing_rate;
use crate::radio::silence::Silence;

/// The card's buffer holds this many batches, so that it lasts while the next is made.
const BATCHES_IN_BUFFER: f64 = 4.0;

pub fn block_type() -> BlockType {
    let doc = "Plays float32 at full scale 1 on a sound card, through ALSA. Each input, or each \
               element of one input's items, is a channel. Underruns are counted.";
    let rate = "The sample rate; by default, that of its edge.";
    let latency = "The length of the card's buffer. A longer one has fewer underruns.";
    BlockType::new("audio_sink", doc, build)
        .outputs(&[])
        .most_inputs(MOST_CHANNELS)
        .param(pcm_param())
        .param(Param::new("rate", Kind::Positive, rate).unit("S/s").optional())
        .param(Param::new("latency", Kind::Positive, latency).unit("s").default(0.2))
        .param(Silence::param("How long the card may take nothing before it counts as gone."))
}

fn build(builder: &mut Builder<'_>) -> Result<()> {
    let ports = builder.input_count();
    builder.expect(0, &[Dtype::Float32])?;
    if ports > 1 {
        (0..ports).try_for_each(|port| builder.expect_plain::<f32>(port).map(drop))?;
    }
    let channels = ports * builder.input(0).item_len();
    if channels > MOST_CHANNELS {
        let problem = Problem::new(format!("it plays {MOST_CHANNELS} channels, not {channels}"));
        return Err(problem.help("if they are one channel, use vector_to_stream").input(0).into());
    }
    let (name, latency): (String, f64) = (builder.get("pcm")?, builder.get("latency")?);
    let (rate, silence) = (whole_rate(playing_rate(builder)?)?, Silence::of(builder)?);
    builder.branch(0..ports, |builder, _| {
        push_quantise(builder, Some("quantise"), Dtype::Int16, 0.0, FULL_SCALE)
    })?;
    let stage = Stage::host(Vec::new(), move |setup| {
        Ok(Player {
            pcm: Pcm::open(&name, Direction::Playback, channels, rate, latency)?,
            silence,
            underruns: setup.loss("underruns"),
            ports,
            channels,
            frames: vec![0; if ports > 1 { ports * setup.batch() } else { 0 }],
        })
    });
    builder.push(stage.most_items((f64::from(rate) * latency / BATCHES_IN_BUFFER).ceil() as usize))
}

struct Player {
    pcm: Pcm,
    silence: Silence,
    underruns: Tally,
    ports: usize,
    channels: usize,
    /// Where several inputs are interleaved.
    frames: Vec<i16>,
}

impl Block for Player {
    fn work(&mut self, batch: Batch<'_>) -> Result<Done> {
        let work = batch.wait_for_work()?;
        let mut rest = work.input::<i16>(0);
        if self.ports > 1 {
            for port in 0..self.ports {
                let places = self.frames[port..].iter_mut().step_by(self.ports);
                places.zip(work.input(port)).for_each(|(place, sample)| *place = *sample);
            }
            rest = &self.frames[..self.ports * work.items()];
        }
        while !rest.is_empty() {
            let taken = self.pcm.write(rest, STOP_CHECK)?;
            self.underruns.add(taken.is_none().into())?;
            if let Some(frames @ 1..) = taken {
                rest = &rest[frames * self.channels..];
                self.silence.end();
            } else if self.silence.has_stalled(work.stopping()) {
                let cause = anyhow!("it took nothing for {:.1?}", self.silence.length());
                return Err(cause.context(self.pcm.lost()));
            }
        }
        work.mark_work_done()
    }

    fn streams_ended(&mut self, _: &Outbox) -> Result<()> {
        self.pcm.drain()
    }
}
