//! `audio_source`.

use std::time::Duration;

use anyhow::{Result, anyhow};
use cuflow_core::{BlockType, Builder, Dtype, Interface, Kind, Param, Signal, Stage, Tally, Work};

use super::pcm::{Direction, Pcm};
use super::{FULL_SCALE, MOST_CHANNELS, pcm_param, whole_rate};
use crate::convert::push_to_float;
use crate::live_source::Pacing;
use crate::radio::feed::{Fed, Feed, overrun, tag_all};
use crate::radio::port_names;
use crate::radio::silence::Silence;

/// The card's own buffer need only last while this block's thread is not running.
const CARD_SECONDS: f64 = 0.1;

pub fn block_type() -> BlockType {
    let doc = "Records from a sound card, through ALSA. Gives float32 at full scale 1. Overflows \
               are counted and tagged.";
    let channels = Kind::Int(1, MOST_CHANNELS as i64);
    let source = BlockType::new("audio_source", doc, build)
        .inputs(&[])
        .interface_from(|inquiry| {
            Ok(Interface::new(Vec::new(), port_names("out", inquiry.get("channels")?)))
        })
        .param(pcm_param())
        .param(Param::new("rate", Kind::Positive, "The sample rate.").unit("S/s").default(48_000))
        .param(Param::new("channels", channels, "How many; each has an output.").default(1))
        .param(Silence::param("How long the card may give nothing before it counts as gone."));
    Pacing::params().into_iter().fold(source, BlockType::param)
}

fn build(builder: &mut Builder<'_>) -> Result<()> {
    let (name, ports): (String, usize) = (builder.get("pcm")?, builder.get("channels")?);
    let rate = whole_rate(builder.get("rate")?)?;
    let (pacing, silence) = (Pacing::of(builder)?, Silence::of(builder)?);
    let mut signal = Signal::new(Dtype::Int16);
    signal.rate = Some(rate.into());
    let stage = Stage::host(vec![signal; ports], move |setup| {
        let feed = Recorder {
            pcm: Pcm::open(&name, Direction::Capture, ports, rate, CARD_SECONDS)?,
            silence,
            overflows: setup.loss("overflows"),
            overflowed: false,
            ports,
            frames: vec![0; ports * setup.batch()],
        };
        Ok(Fed { feed, ports, latency: pacing.latency })
    });
    builder.push(pacing.size(stage, Some(rate.into())))?;
    builder.branch(0..ports, |builder, _| push_to_float(builder, Some("scale"), 0.0, FULL_SCALE))
}

struct Recorder {
    pcm: Pcm,
    silence: Silence,
    overflows: Tally,
    /// Whether items were lost after the last that came.
    overflowed: bool,
    ports: usize,
    frames: Vec<i16>,
}

impl Feed for Recorder {
    fn start(&mut self) -> Result<()> {
        self.pcm.start_capture()
    }

    fn read(&mut self, work: &mut Work<'_>, at: usize, timeout: Duration) -> Result<usize> {
        let room = &mut self.frames[..self.ports * (work.items() - at)];
        let given = self.pcm.read(room, timeout)?;
        self.overflowed |= given.is_none();
        self.overflows.add(given.is_none().into())?;
        let Some(count @ 1..) = given else {
            if self.silence.is_too_long() {
                let cause = anyhow!("nothing came for its `timeout` of {:?}", self.silence.limit);
                return Err(cause.context(self.pcm.lost()));
            }
            return Ok(0);
        };
        self.silence.end();
        if std::mem::take(&mut self.overflowed) {
            tag_all(work, self.ports, overrun(at))?;
        }
        for port in 0..self.ports {
            let samples = self.frames[port..].iter().step_by(self.ports);
            let places = work.output::<i16>(port)[at..at + count].iter_mut();
            places.zip(samples).for_each(|(place, sample)| *place = *sample);
        }
        Ok(count)
    }
}
