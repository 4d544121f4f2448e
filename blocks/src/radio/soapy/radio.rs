//! What the source and the sink share: opening a radio, and keeping it as it was asked to be.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use cuflow_core::{Builder, Kind, Live, Param, Value};

use super::api::Direction;
use super::device::{Channel, Device};
use super::format::Format;
use super::stream::{MOST_CHANNELS, Stream};
use super::tuning::{Tuning, expect_among};
use crate::radio::silence::Silence;
use crate::refusal::refuse;

/// A rate that is off by less than this is within the error of a radio's crystal.
const RATE_TOLERANCE: f64 = 1e-5;
/// In Hz.
const TUNING_TOLERANCE: f64 = 1.0;

/// A radio as it is planned.
pub struct Request {
    block: String,
    direction: Direction,
    args: String,
    stream_args: String,
    clock_rate: Option<f64>,
    clock_source: Option<String>,
    pub channels: Vec<usize>,
    pub rate: f64,
    pub format: Format,
    pub tunings: Vec<Tuning>,
    live: Live<Vec<Tuning>>,
}

/// The numbers in the parameter `channels`.
pub fn channel_numbers(value: Value) -> Result<Vec<usize>> {
    let numbers: Vec<usize> = cuflow_core::FromValue::from_value(&value).unwrap_or_default();
    let repeats = (0..numbers.len()).any(|at| numbers[..at].contains(&numbers[at]));
    if repeats || !(1..=MOST_CHANNELS).contains(&numbers.len()) {
        let help = format!("list up to {MOST_CHANNELS} different channels, counting from 0");
        let message = format!("`channels` cannot be {value}");
        return Err(refuse("channels", message, help));
    }
    Ok(numbers)
}

impl Request {
    pub fn params(direction: Direction, rate: Param) -> impl Iterator<Item = Param> {
        let args =
            "Which radio, as in `driver=rtlsdr,serial=42`. By default it is the first found.";
        let channels = "The radio's channels, each of which has a port. A live parameter that \
                        takes a list has one value for all of them, or one for each.";
        let first = [Param::new("args", Kind::Text, args).default(""), rate];
        let last = [
            Param::new("channels", Kind::Reals, channels).default(0),
            Param::new("stream_args", Kind::Text, "The driver's options for the stream.")
                .default(""),
            Param::new("clock_source", Kind::Text, "Its reference, such as external.").optional(),
            Param::new("clock_rate", Kind::Positive, "Its master clock.").unit("Hz").optional(),
            Silence::param("How long the radio may move no samples before it counts as gone."),
        ];
        first.into_iter().chain(Tuning::params(direction)).chain(Format::params()).chain(last)
    }

    /// For the next stage that is pushed.
    pub fn of(
        builder: &mut Builder<'_>,
        direction: Direction,
        rate: f64,
        format: Format,
    ) -> Result<Self> {
        let channels = channel_numbers(builder.get("channels")?)?;
        let tunings = Tuning::of(builder, direction, channels.len())?;
        Ok(Self {
            block: builder.name().into(),
            direction,
            args: builder.get("args")?,
            stream_args: builder.get("stream_args")?,
            clock_rate: builder.get("clock_rate")?,
            clock_source: builder.get("clock_source")?,
            channels,
            rate,
            format,
            live: builder.live(tunings.clone()),
            tunings,
        })
    }

    pub fn open(self) -> Result<Radio> {
        let device = Device::open(&self.args)?;
        if let Some(name) = &self.clock_source {
            expect_among("clock source", name, &device.clock_sources()?)?;
            device.set_clock_source(name).context("the radio refuses `clock_source`")?;
        }
        if let Some(rate) = self.clock_rate {
            device.set_clock_rate(rate).context("the radio refuses `clock_rate`")?;
        }
        let (count, mut rate) = (device.channel_count(self.direction)?, self.rate);
        for &number in &self.channels {
            let verb = if self.direction == Direction::Receive { "receive" } else { "transmit" };
            ensure!(number < count, "the radio has {count} channels to {verb} on, so no {number}");
            let channel = Channel { device: &device, direction: self.direction, number };
            self.format.check(&self.block, channel)?;
            rate = self.set_rate(channel)?;
        }
        let mut frequencies = vec![0.0; self.channels.len()];
        let untouched = vec![Tuning::default(); self.channels.len()];
        self.tune(&device, &untouched, &self.tunings, &mut frequencies)?;
        let stream =
            Stream::new(device, self.direction, self.format, &self.channels, &self.stream_args)
                .context("the radio cannot stream as asked")?;
        Ok(Radio { stream, rate, frequencies, tunings: self.live.get(), request: self })
    }

    fn set_rate(&self, channel: Channel<'_>) -> Result<f64> {
        const ADVICE: &str = "`SoapySDRUtil --probe` lists the rates that it has";
        let wanted = self.rate;
        let taken = channel
            .set_rate(wanted)
            .with_context(|| format!("the radio refuses {wanted} samples a second; {ADVICE}"))?;
        let message = format!("the radio runs at {taken} samples a second, not {wanted}");
        let miss = (taken / wanted - 1.0).abs();
        ensure!(miss <= RATE_TOLERANCE, "{message}; set `rate` to that, or to another: {ADVICE}");
        if miss > 0.0 {
            tracing::warn!("`{}`: {message}", self.block);
        }
        Ok(taken)
    }

    fn tune(
        &self,
        device: &Device,
        old: &[Tuning],
        new: &[Tuning],
        frequencies: &mut [f64],
    ) -> Result<()> {
        for (place, &number) in self.channels.iter().enumerate() {
            let channel = Channel { device, direction: self.direction, number };
            let taken = new[place].apply(&old[place], &self.block, channel)?;
            let Some((taken, wanted)) = taken.zip(new[place].frequency) else { continue };
            let message = format!("the radio tunes to {taken} Hz, not {wanted}");
            let miss = (taken - wanted).abs();
            ensure!(miss < self.rate / 2.0, "{message}; `SoapySDRUtil --probe` gives its range");
            frequencies[place] = wanted;
            if miss > TUNING_TOLERANCE {
                tracing::warn!("`{}`: {message}", self.block);
                frequencies[place] = taken;
            }
        }
        Ok(())
    }
}

pub struct Radio {
    pub request: Request,
    pub stream: Stream,
    /// The rate and each channel's frequency, as the radio has them.
    pub rate: f64,
    pub frequencies: Vec<f64>,
    tunings: Arc<Vec<Tuning>>,
}

impl Radio {
    /// Passes on any live change.
    pub fn update(&mut self) -> Result<()> {
        let Some(new) = self.request.live.changed() else { return Ok(()) };
        let old = std::mem::replace(&mut self.tunings, new);
        self.request.tune(&self.stream.device, &old, &self.tunings, &mut self.frequencies)
    }

    /// The message for a radio that has stopped streaming.
    pub fn lost(&self) -> String {
        format!("the radio `{}` has gone; check its cable and its power", self.request.args)
    }
}
