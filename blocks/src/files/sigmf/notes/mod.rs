//! The captures and annotations of a recording, as tags.

mod join;

use std::ops::Range;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use cuflow_core::{Tag, Value};
use jiff::Timestamp;
use serde_json::{Map, Value as Json};

use super::read::count;
use super::{
    ANNOTATION, CAPTURE, DATETIME, EXTENSIONS, FREQUENCY, GLOBAL_INDEX, PLACE, SAMPLE_COUNT,
    SAMPLE_RATE, SAMPLE_START,
};
use crate::json::{from_json, from_object};

/// Times are stored to the nanosecond, so a smaller step, in seconds, may be only rounding.
const LEAST_JUMP: f64 = 4e-9;

/// A capture or an annotation.
#[derive(Clone, Debug)]
struct Note {
    sample: u64,
    /// 0 if it gives none.
    length: u64,
    /// All but where it lies.
    fields: Map<String, Json>,
}

#[derive(Clone, Debug, Default)]
pub(in crate::files) struct Notes {
    captures: Vec<Note>,
    annotations: Vec<Note>,
    extensions: Vec<Json>,
    /// The samples that are zeros in place of a missing part.
    gaps: Vec<Range<u64>>,
}

fn parse_note(entry: Json, first_sample: u64) -> Result<Note> {
    let sample = count(&entry, SAMPLE_START)?.unwrap_or(0).saturating_sub(first_sample);
    let length = count(&entry, SAMPLE_COUNT)?.unwrap_or(0);
    let Json::Object(mut fields) = entry else {
        bail!("each entry of a list must be an object");
    };
    fields.retain(|key, _| !PLACE.contains(&&**key));
    Ok(Note { sample, length, fields })
}

/// The samples matter more than what is said of them, so one that is bad is only left out.
fn parse_annotations(list: Json, first_sample: u64) -> Vec<Note> {
    let entries = match list {
        Json::Array(entries) => entries,
        Json::Null => Vec::new(),
        _ => {
            tracing::warn!("ignoring the SigMF annotations, which must be a list");
            Vec::new()
        }
    };
    let (mut notes, given, mut first_error) = (Vec::new(), entries.len(), None);
    for entry in entries {
        // An error is slow to make, and only objects are few enough to make one for each.
        if first_error.is_some() && !entry.is_object() {
            continue;
        }
        match parse_note(entry, first_sample) {
            Ok(note) => notes.push(note),
            Err(error) => _ = first_error.get_or_insert(error),
        }
    }
    if let Some(error) = first_error {
        tracing::warn!("ignoring {} of {given} SigMF annotations: {error}", given - notes.len());
    }
    notes
}

impl Note {
    fn frequency(&self) -> Option<f64> {
        self.fields.get(FREQUENCY)?.as_f64()
    }

    fn time(&self) -> Option<Timestamp> {
        self.fields.get(DATETIME)?.as_str()?.parse().ok()
    }

    fn tag(&self, index: u64, key: &str) -> Tag {
        Tag::new(index, key, from_object(&self.fields))
    }

    /// The same capture, from a later sample on.
    fn advanced_to(&self, sample: u64, rate: Option<f64>) -> Self {
        let (mut fields, lead) = (self.fields.clone(), sample - self.sample);
        let later = |time: &Json| {
            let lead = Duration::try_from_secs_f64(lead as f64 / rate?).ok()?;
            time.as_str()?.parse::<Timestamp>().ok()?.checked_add(lead).ok()
        };
        if lead > 0 {
            let time = fields.shift_remove(DATETIME).as_ref().and_then(later);
            fields.extend(time.map(|time| (DATETIME.into(), time.to_string().into())));
            if let Some(index) = fields.get_mut(GLOBAL_INDEX) {
                *index = index.as_u64().map(|index| index.saturating_add(lead)).into();
            }
        }
        Self { sample, length: 0, fields }
    }
}

impl Notes {
    /// `first_sample` is the index that the metadata gives to the dataset's first sample.
    pub fn parse(mut root: Json, first_sample: u64) -> Result<Self> {
        let extensions = root["global"]["core:extensions"].as_array().cloned().unwrap_or_default();
        let mut take = |key| root.get_mut(key).map(Json::take).unwrap_or_default();
        let annotations = parse_annotations(take("annotations"), first_sample);
        let captures =
            if let Json::Array(entries) = take("captures") { entries } else { Vec::new() };
        let captures = captures.into_iter().map(|entry| parse_note(entry, first_sample));
        let captures = captures.collect::<Result<_>>().context("in `captures`")?;
        Ok(Self { captures, annotations, extensions, gaps: Vec::new() })
    }

    /// Which capture holds this sample.
    fn capture_at(&self, sample: u64) -> Option<usize> {
        self.captures.iter().rposition(|capture| capture.sample <= sample)
    }

    /// The latest centre frequency that is given, up to this sample or the first capture.
    pub fn frequency_at(&self, sample: u64) -> Option<f64> {
        self.captures
            .get(..=self.capture_at(sample).unwrap_or(0))?
            .iter()
            .rev()
            .find_map(Note::frequency)
    }

    /// The time of this sample, if a capture after the first holds it.
    pub fn later_time_at(&self, sample: u64, rate: Option<f64>) -> Option<Timestamp> {
        self.capture_at(sample).filter(|capture| *capture > 0)?;
        self.time_at(sample, rate)
    }

    /// The first sample and the time of each capture that gives one.
    pub fn times(&self) -> impl DoubleEndedIterator<Item = (u64, Timestamp)> {
        self.captures.iter().filter_map(|capture| Some((capture.sample, capture.time()?)))
    }

    /// The time of this sample, from the last that is given up to it.
    pub fn time_at(&self, sample: u64, rate: Option<f64>) -> Option<Timestamp> {
        let (since, time) = self.times().rfind(|(since, _)| *since <= sample)?;
        let lead = if since == sample { 0.0 } else { (sample - since) as f64 / rate? };
        time.checked_add(Duration::try_from_secs_f64(lead).ok()?).ok()
    }

    /// The tags on these samples, in order, with indices that count from the first of them.
    pub fn tags(&self, samples: Range<u64>, rate: Option<f64>) -> Vec<Tag> {
        let (first, mut tags) = (samples.start, Vec::new());
        if !self.extensions.is_empty() {
            let extensions = Value::List(self.extensions.iter().map(from_json).collect());
            tags.push(Tag::new(0, EXTENSIONS, extensions).lasting());
        }
        let opening = self.capture_at(first).map(|at| self.captures[at].advanced_to(first, rate));
        let within = |note: &&Note| first < note.sample && note.sample < samples.end;
        let (centre, start) = (self.frequency_at(first), self.time_at(first, rate));
        let (mut moved, mut jump) = (0.0, 0.0);
        for capture in opening.iter().chain(self.captures.iter().filter(within)) {
            let index = capture.sample - first;
            let now = capture.frequency().zip(centre).map_or(moved, |(now, centre)| now - centre);
            if std::mem::replace(&mut moved, now) != now {
                tags.push(Tag::new(index, Tag::RETUNE, now));
            }
            let now = capture.time().zip(start).zip(rate).map_or(jump, |((time, start), rate)| {
                time.duration_since(start).as_secs_f64() - index as f64 / rate
            });
            if (now - jump).abs() > LEAST_JUMP {
                jump = now;
                tags.push(Tag::new(index, Tag::CLOCK_JUMP, now).lasting());
            }
            // The index counts at this rate, which the stream may leave.
            let mut capture = capture.clone();
            if capture.fields.contains_key(GLOBAL_INDEX) {
                capture.fields.insert(SAMPLE_RATE.into(), rate.into());
            }
            tags.push(capture.tag(index, CAPTURE));
        }
        for note in &self.annotations {
            let (start, end) = (note.sample.max(first), note.sample.saturating_add(note.length));
            if start < samples.end && (note.sample >= first || end > first) {
                tags.push(
                    note.tag(start - first, ANNOTATION).covering(end.min(samples.end) - start),
                );
            }
        }
        for gap in &self.gaps {
            let (start, end) = (gap.start.max(first), gap.end.min(samples.end));
            if start < end {
                let count = end - start;
                tags.push(Tag::new(start - first, Tag::GAP, count as i64).covering(count));
            }
        }
        tags.sort_by_key(|tag| tag.index);
        tags
    }
}
