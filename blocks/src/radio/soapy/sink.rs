//! `soapy_sink`.

use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use cuflow_core::{
    Batch, Block, BlockType, Builder, Done, Dtype, Interface, Kind, Outbox, Param, Pointwise,
    Problem, Stage, Tally,
};
use num_complex::Complex32;

use super::api::Direction::Transmit;
use super::format::Format;
use super::radio::{Radio, Request, channel_numbers};
use super::stream::Status;
use crate::convert::push_quantise;
use crate::live_source::STOP_CHECK;
use crate::radio::silence::Silence;
use crate::radio::{playing_rate, port_names};

/// The length of a batch, which is how late a live change or a stop may be.
const BATCH_SECONDS: f64 = 0.02;
/// How long the radio is given to send what it holds, at the end.
const LAST_SAMPLES: Duration = Duration::from_millis(500);
/// So that a driver that reports without end cannot hold up the samples.
const MOST_REPORTS: usize = 64;

pub fn block_type() -> BlockType {
    let doc = "Transmits with a radio, through SoapySDR. Takes complex64 at full scale 1, or the \
               radio's own integers. Underruns are counted.";
    let rate = "The sample rate; by default, that of its edge.";
    let rate = Param::new("rate", Kind::Positive, rate).unit("S/s").optional();
    let sink = BlockType::new("soapy_sink", doc, build).outputs(&[]).interface_from(|inquiry| {
        let channels = channel_numbers(inquiry.get("channels")?)?;
        Ok(Interface::new(port_names("in", channels.len()), Vec::new()))
    });
    Request::params(Transmit, rate).fold(sink, BlockType::param)
}

fn build(builder: &mut Builder<'_>) -> Result<()> {
    use Dtype::{Complex64, ComplexInt8, ComplexInt16, ComplexUint8};
    let dtype = builder.expect(0, &[Complex64, ComplexInt16, ComplexInt8, ComplexUint8])?;
    for port in 0..builder.input_count() {
        builder.expect(port, &[dtype])?;
        let signal = builder.input(port);
        if signal.item_len() > 1 {
            let problem = Problem::new(format!("it takes a plain stream, but is given {signal}"));
            return Err(problem.help("put vector_to_stream before it").input(port).into());
        }
    }
    let unscaled = (dtype != Complex64).then_some(dtype);
    let mut format = Format::of(builder, Transmit, unscaled)?;
    if unscaled.is_some() {
        builder.expect(0, &[format.dtype, Complex64])?;
        format = format.unscaled();
    } else if format.is_integer() {
        builder.branch(0..builder.input_count(), |builder, _| quantise(builder, format))?;
    }
    let (rate, silence) = (playing_rate(builder)?, Silence::of(builder)?);
    let request = Request::of(builder, Transmit, rate, format)?;
    let stage = Stage::host(Vec::new(), move |setup| {
        let underruns = setup.loss("underruns");
        Ok(Transmitter { radio: request.open()?, silence, underruns, reports: true })
    });
    builder.push(stage.most_items((rate * BATCH_SECONDS).ceil() as usize))
}

fn quantise(builder: &mut Builder<'_>, format: Format) -> Result<()> {
    // A 12-bit converter would wrap what still fits in 16 bits.
    if format.has_headroom() {
        let top = (1.0 - format.full_scale.recip()).max(0.0) as f32;
        let code =
            |part| format!("in0.{part} > top ? top : in0.{part} < -1.0f ? -1.0f : in0.{part}");
        let clip = move |x: Complex32| Complex32::new(x.re.clamp(-1.0, top), x.im.clamp(-1.0, top));
        let op = Pointwise::map(&format!("{{{}, {}}}", code("re"), code("im")), clip);
        builder.pointwise(Some("clip"), op.scalar("top", top))?;
    }
    push_quantise(builder, Some("quantise"), format.dtype, format.zero.into(), format.full_scale)
}

struct Transmitter {
    radio: Radio,
    silence: Silence,
    underruns: Tally,
    /// Whether the driver may have a status to report.
    reports: bool,
}

impl Transmitter {
    fn count_underruns(&mut self, timeout: Duration) -> Result<()> {
        for _ in 0..if self.reports { MOST_REPORTS } else { 0 } {
            match self.radio.stream.status(timeout) {
                Status::Underflow => self.underruns.add(1)?,
                status => {
                    self.reports = !matches!(status, Status::NotReported);
                    break;
                }
            }
        }
        Ok(())
    }
}

impl Block for Transmitter {
    fn start(&mut self) -> Result<()> {
        self.radio.stream.activate()
    }

    fn work(&mut self, batch: Batch<'_>) -> Result<Done> {
        let work = batch.wait_for_work()?;
        self.radio.update()?;
        let (size, mut sent) = (self.radio.request.format.dtype.size(), 0);
        while sent < work.items() {
            let rest = |port| &work.input::<u8>(port)[sent * size..];
            let taken = self.radio.stream.write(rest, false, STOP_CHECK);
            let taken = taken.with_context(|| self.radio.lost())?;
            self.underruns.add(taken.is_none().into())?;
            if let Some(count @ 1..) = taken {
                sent += count;
                self.silence.end();
            } else if self.silence.has_stalled(work.stopping()) {
                let cause = anyhow!("it took nothing for {:.1?}", self.silence.length());
                return Err(cause.context(self.radio.lost()));
            }
        }
        self.count_underruns(Duration::ZERO)?;
        work.mark_work_done()
    }

    fn streams_ended(&mut self, _: &Outbox) -> Result<()> {
        let ended = self.radio.stream.write(|_| &[], true, LAST_SAMPLES);
        ended.with_context(|| self.radio.lost())?;
        self.count_underruns(LAST_SAMPLES)?;
        if !self.reports {
            std::thread::sleep(LAST_SAMPLES);
        }
        Ok(())
    }
}
