//! `time_sink` and `number_sink`, which draw values against time.

use std::sync::Arc;

use anyhow::Result;
use cuflow_core::{BlockType, Builder, Kind, Param, Work};

use super::axis::{Axis, RATES, quantity};
use super::figure::{Chart, Marks, Steps, Trace};
use super::gather::{Scope, Trigger};
use super::inputs::Inputs;
use super::live::{self, Camera, Screen, Shot, Sweep, View};
use super::sheet::Sheet;
use super::{CHANNEL_LABELS, Scale, rate_param, several, sink, thin};
use crate::refusal::refuse;

/// A frame is no shorter, so that a warp reads neighbouring samples.
const LEAST_FRAME: usize = 256;

pub fn time_sink() -> BlockType {
    let doc = "Draws the last samples of each input, over the envelope of the whole stream, as a \
               PNG. With a trigger it draws the last whole sweep, and all samples cross to the host.";
    let build = |builder: &mut Builder<'_>, sheet: &Sheet| {
        let mut waveform = Waveform::new(builder)?;
        waveform.trigger = trigger(builder, &waveform.inputs)?;
        waveform.plot(builder, sheet, builder.get("points")?)
    };
    let trigger = "What starts a sweep: passing `trigger_level`, or a tag with `trigger_key`.";
    let channel = "The trace that triggers, counted as for `labels`, from 0.";
    let params = [
        Param::new("points", Kind::Int(1, 1 << 22), "The samples to show.").default(1024),
        rate_param(),
        Param::new("trigger", Kind::Choice(&["none", "rising", "falling", "tag"]), trigger)
            .default("none"),
        Param::new("trigger_level", Kind::Real, "The level to pass.").default(0.0).live(),
        Param::new("trigger_key", Kind::Text, "The key of the tag.").default("").live(),
        Param::new("trigger_trace", Kind::Int(0, 1 << 16), channel).default(0).live(),
    ];
    let params = params.into_iter().chain(Scale::params("Amplitude"));
    several(sink("time_sink", doc, build, params), CHANNEL_LABELS)
}

pub fn number_sink() -> BlockType {
    let doc = "Writes the last value of each input, over a chart of the whole stream, as a PNG.";
    let build = |builder: &mut Builder<'_>, sheet: &Sheet| {
        let numbers = Numbers { units: builder.get("units")?, factors: builder.get("factors")? };
        let live = numbers.clone();
        let describe = move |waveform: &Waveform, scope: &Scope, step| {
            let readings = numbers.readings(waveform, scope.recent.iter().map(|x| x.back()));
            let chart = waveform.whole(scope, step, |channel| numbers.factor(channel));
            vec![Chart { readings, ..chart }]
        };
        let view = move |waveform: &Waveform, shot: &Shot| Chart {
            readings: live.readings(waveform, shot.values.iter().map(|values| values.last())),
            ..waveform.detail(shot, |channel| live.factor(channel))
        };
        let points = if builder.is_viewed() { LEAST_FRAME } else { 1 };
        Waveform::new(builder)?.gather(builder, sheet, points, describe, view)
    };
    let params = [
        Param::new("units", Kind::Texts, "A unit for each value.").default(Vec::<String>::new()),
        Param::new("factors", Kind::Reals, "What each value is multiplied by.")
            .default(Vec::<f64>::new()),
        rate_param(),
    ];
    let params = params.map(Param::live).into_iter().chain(Scale::params("Value"));
    several(sink("number_sink", doc, build, params), CHANNEL_LABELS)
}

#[derive(Clone)]
struct Numbers {
    units: Vec<String>,
    factors: Vec<f32>,
}

impl Numbers {
    fn factor(&self, channel: usize) -> f32 {
        self.factors.get(channel).copied().unwrap_or(1.0)
    }

    fn readings<'a>(
        &self,
        waveform: &Waveform,
        last: impl Iterator<Item = Option<&'a f32>>,
    ) -> Vec<(String, String)> {
        let reading = |(channel, (label, last)): (usize, (String, Option<&f32>))| {
            let unit = self.units.get(channel).map_or("", |unit| unit);
            let value = |last: &f32| format!("{} {unit}", number(last * self.factor(channel)));
            let label = if label.is_empty() { waveform.scale.label.clone() } else { label };
            (label, last.map_or("no value came".into(), |last| value(last).trim_end().into()))
        };
        waveform.labels().zip(last).enumerate().map(reading).collect()
    }
}

/// With as many digits as tell it from its neighbours.
fn number(value: f32) -> String {
    match value.abs() {
        0.0 | 1e-4..1e10 => value.to_string(),
        _ => format!("{value:e}"),
    }
}

fn trigger(builder: &Builder<'_>, inputs: &Inputs) -> Result<Option<Trigger>> {
    let (channels, trace) = (inputs.channels(&[]), builder.get::<usize>("trigger_trace")?);
    let Some(channel) = channels.get(trace).cloned() else {
        return Err(refuse(
            "trigger_trace",
            format!("there is no trace {trace} to trigger on"),
            format!("choose one from 0 to {}", channels.len() - 1),
        ));
    };
    Ok(match &*builder.get::<String>("trigger")? {
        "none" => None,
        "tag" => Some(Trigger::Tag { port: channel.port, key: builder.get("trigger_key")? }),
        edge => {
            let level = builder.get::<f64>("trigger_level")? as f32;
            Some(Trigger::Level { channel, level, rising: edge == "rising" })
        }
    })
}

pub struct Waveform {
    pub inputs: Inputs,
    pub labels: Vec<String>,
    pub(super) scale: Scale,
    pub trigger: Option<Trigger>,
}

impl Waveform {
    fn new(builder: &mut Builder<'_>) -> Result<Self> {
        let inputs = Inputs::plain(builder)?.with_stated_rate(builder)?;
        let (labels, scale) = (builder.get("labels")?, Scale::new(builder)?);
        Ok(Self { inputs, labels, scale, trigger: None })
    }

    /// Ends the current signals in a chart of so many points, and one of all if there are more.
    pub fn plot(self, builder: &mut Builder<'_>, sheet: &Sheet, points: usize) -> Result<()> {
        let describe = move |waveform: &Self, scope: &Scope, step| {
            let is_longer = scope.samples > points as u64;
            let whole = is_longer.then(|| waveform.whole(scope, step, |_| 1.0));
            let mut last = Shot::default();
            Sweep.shoot(scope, &mut last);
            [waveform.detail(&last, |_| 1.0)].into_iter().chain(whole).collect()
        };
        self.gather(builder, sheet, points, describe, |waveform, shot| {
            waveform.detail(shot, |_| 1.0)
        })
    }

    /// `describe` is also given the samples in a step of the envelopes. A viewer is shown `view`.
    fn gather(
        self,
        builder: &mut Builder<'_>,
        sheet: &Sheet,
        points: usize,
        describe: impl Fn(&Self, &Scope, f64) -> Vec<Chart> + Send + Sync + 'static,
        view: impl Fn(&Self, &Shot) -> Chart + Send + Sync + 'static,
    ) -> Result<()> {
        let frame = points.max(LEAST_FRAME);
        let stride = thin::stride(builder, &self.inputs.signal, frame);
        let pieces = match self.trigger {
            Some(_) => None,
            None => thin::push_envelope(builder, frame, stride)?,
        };
        let (channels, trigger) = (self.inputs.channels(&[]), builder.live(self.trigger.clone()));
        let take = move |scope: &mut Scope, work: &Work<'_>| match pieces {
            None => scope.take(work, Option::as_ref(&trigger.get())),
            Some(pieces) => scope.take_thinned(work, frame, pieces),
        };
        let step = pieces.map_or(1.0, |_| (frame * stride) as f64);
        let waveform = Arc::new(self);
        let shown = waveform.clone();
        let view = move |shot: &Shot| View { kind: live::Kind::Lines, chart: view(&shown, shot) };
        let screen = Screen::of_latest(vec![points; channels.len()], |_| Sweep, view);
        let start = move || Scope::new(channels, points);
        sheet.gather(builder, start, take, move |scope| describe(&waveform, scope, step), screen)
    }

    fn labels(&self) -> impl Iterator<Item = String> {
        self.inputs.channels(&self.labels).into_iter().map(|channel| channel.label)
    }

    fn traces(&self, marks: impl Iterator<Item = Marks>) -> Vec<Trace> {
        self.labels().zip(marks).map(|(label, marks)| Trace { label, marks }).collect()
    }

    /// The last whole sweep, or else the last samples.
    fn detail(&self, shot: &Shot, factor: impl Fn(usize) -> f32) -> Chart {
        let Shot { ref values, end, trigger, .. } = *shot;
        let count = values[0].len();
        let first = end - count as u64;
        let (name, place) = match trigger {
            Some(at) => ("Time from the trigger", format!("triggered at sample {at}")),
            None => ("Time", format!("{count} samples from sample {first}")),
        };
        let steps = Steps { first: trigger.map_or(0.0, |at| -((at - first) as f64)), step: 1.0 };
        let (from, to) = (steps.at(-0.5), steps.at(count.max(1) as f64 - 0.5));
        let traces = self.traces(values.iter().enumerate().map(|(channel, values)| {
            Marks::Line(steps, values.iter().map(|x| x * factor(channel)).collect())
        }));
        let missed = (self.trigger.is_some() && trigger.is_none()).then(|| "no trigger".into());
        let rate = self.inputs.rate.map(|rate| quantity(rate, 6, RATES));
        let x = Axis::time(name, from, to, self.inputs.rate);
        self.scale.chart(traces, x, 360).noting([rate, Some(place), missed])
    }

    fn whole(&self, scope: &Scope, step: f64, factor: impl Fn(usize) -> f32) -> Chart {
        let bands = scope.envelopes.iter().enumerate().map(|(channel, envelope)| {
            let step = step * envelope.span as f64;
            let pairs = envelope.stretches.iter().map(|pair| pair.map(|x| x * factor(channel)));
            Marks::Band(Steps { first: step / 2.0, step }, pairs.collect())
        });
        let x = Axis::time("Time", 0.0, scope.samples.max(1) as f64, self.inputs.rate);
        let note = format!("the range of all {} samples", scope.samples);
        self.scale.chart(self.traces(bands), x, 200).noting([Some(note)])
    }
}
