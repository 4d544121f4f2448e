//! Writes SigMF metadata: what is known at the start, and then what the tags say.

use cuflow_core::{FromValue, Tag, Value};
use serde_json::{Map, Value as Json, json};

use super::read::MAX_METADATA_BYTES;
use super::{
    ANNOTATION, CAPTURE, DATETIME, EXTENSIONS, FREQUENCY, GLOBAL_INDEX, PLACE, SAMPLE_COUNT,
    SAMPLE_RATE, SAMPLE_START,
};
use crate::files::recording::Metadata;
use crate::files::timeline::Timeline;
use crate::json::{object, to_json};

type Object = Map<String, Json>;

/// What a `.sigmf-meta` file is to say. It names no length or checksum, so it can be written before
/// the samples and stays true however the run ends.
pub(in crate::files) struct Ledger {
    global: Object,
    /// Each with its first sample.
    captures: Vec<(u64, Object)>,
    /// Each with its first sample, and its length or 0.
    annotations: Vec<(u64, u64, Object)>,
    timeline: Timeline,
    /// The place in the stream of the file's first sample.
    first: u64,
    /// Whether the one capture only goes on from the file before.
    is_inherited: bool,
    /// At most how many bytes the tags have added.
    bytes: u64,
}

impl Ledger {
    pub fn new(metadata: &Metadata) -> Self {
        let sample = metadata.sample;
        let kind = if sample.complex { "c" } else { "r" };
        let order = if sample.scalar.size() > 1 { "_le" } else { "" };
        let global = [
            ("core:datatype", json!(format!("{kind}{}{order}", sample.scalar.name()))),
            ("core:version", json!("1.2.0")),
            ("core:recorder", json!(concat!("cuflow ", env!("CARGO_PKG_VERSION")))),
            (SAMPLE_RATE, json!(metadata.rate)),
            ("core:num_channels", json!((metadata.channels > 1).then_some(metadata.channels))),
        ];
        let timeline = Timeline::new(metadata.rate, metadata.frequency, metadata.start);
        let capture = [
            (FREQUENCY, json!(metadata.frequency)),
            (DATETIME, json!(timeline.start.map(|start| start.to_string()))),
        ];
        Self {
            global: known(global),
            captures: vec![(0, known(capture))],
            annotations: Vec::new(),
            timeline,
            first: 0,
            is_inherited: false,
            bytes: 0,
        }
    }

    /// For a file that goes on after so many samples of this one, with all that is still in force.
    pub fn following(&self, samples: u64) -> Self {
        let first = self.first + samples;
        let (since, mut capture) = self.captures[self.captures.len() - 1].clone();
        capture.shift_remove(DATETIME);
        let time = self.timeline.time_at(first);
        capture.extend(time.map(|time| (DATETIME.into(), time.to_string().into())));
        if let Some(index) = capture.get_mut(GLOBAL_INDEX) {
            *index = index.as_u64().map(|index| index.saturating_add(samples - since)).into();
        }
        let rest = |(start, length, fields): &(u64, u64, Object)| {
            let rest = start.saturating_add(*length).saturating_sub(samples);
            (rest > 0).then(|| (0, rest, fields.clone()))
        };
        Self {
            global: self.global.clone(),
            captures: vec![(0, capture)],
            annotations: self.annotations.iter().filter_map(rest).collect(),
            timeline: self.timeline.clone(),
            first,
            is_inherited: true,
            bytes: 0,
        }
    }

    /// Tags come in order. One that SigMF has no place for becomes an annotation with its key as
    /// the label and its value as the comment.
    pub fn note(&mut self, tag: &Tag) {
        self.timeline.note(tag);
        // A file that we could not read again would cost the samples too.
        const MOST_BYTES: u64 = MAX_METADATA_BYTES - (1 << 20);
        if self.bytes > MOST_BYTES {
            return;
        }
        let value = to_json(&tag.value).to_string();
        self.bytes += (2 * (tag.key.len() + value.len()) + 128) as u64;
        if self.bytes > MOST_BYTES {
            let index = tag.index;
            return tracing::warn!(
                "the SigMF metadata is full: tags from item {index} on are lost"
            );
        }
        let sample = tag.index - self.first;
        match (&*tag.key, &tag.value, f64::from_value(&tag.value)) {
            (Tag::RETUNE, _, Some(_)) => {
                if self.timeline.frequency().is_some() {
                    self.capture_from(sample);
                }
            }
            (Tag::CLOCK_JUMP, _, Some(_)) => {
                if let Some(time) = self.timeline.time_at(tag.index) {
                    self.capture_from(sample).insert(DATETIME.into(), time.to_string().into());
                }
            }
            (CAPTURE, Value::Map(fields), _) => {
                // Its frequency is the recording's, which blocks may have moved since.
                let mut fields = placeless(fields);
                let old_rate = fields.shift_remove(SAMPLE_RATE).and_then(|rate| rate.as_f64());
                if let Some(old_rate) = old_rate.filter(|old| Some(*old) != self.timeline.rate) {
                    let index = fields.shift_remove(GLOBAL_INDEX).and_then(|index| index.as_f64());
                    let scaled = index
                        .zip(self.timeline.rate)
                        .map(|(index, rate)| (index * rate / old_rate) as u64);
                    fields.extend(scaled.map(|index| (GLOBAL_INDEX.into(), index.into())));
                }
                let replaces = std::mem::take(&mut self.is_inherited) && sample == 0;
                let capture = self.capture_from(sample);
                capture.retain(|key, _| !replaces || key == FREQUENCY || key == DATETIME);
                // Its own time is exact, but the signal's start may have been set since.
                if tag.index > 0 && fields.contains_key(DATETIME) {
                    capture.shift_remove(DATETIME);
                }
                for (key, value) in fields.into_iter().filter(|f| f.0 != FREQUENCY) {
                    capture.entry(key).or_insert(value);
                }
            }
            (ANNOTATION, Value::Map(fields), _) => {
                self.annotations.push((sample, tag.length, placeless(fields)));
            }
            (EXTENSIONS, Value::List(extensions), _) => {
                let all = self.global.entry("core:extensions").or_insert(json!([]));
                for extension in extensions.iter().map(to_json) {
                    if let Some(all) = all.as_array_mut().filter(|all| !all.contains(&extension)) {
                        all.push(extension);
                    }
                }
            }
            (key, given, _) => {
                let comment = match given {
                    Value::None => None,
                    Value::Text(text) => Some(text.clone()),
                    _ => Some(value),
                };
                let fields = known([("core:label", json!(key)), ("core:comment", json!(comment))]);
                self.annotations.push((sample, tag.length, fields));
            }
        }
    }

    /// The capture that begins at this sample, at the frequency in force.
    fn capture_from(&mut self, sample: u64) -> &mut Object {
        if self.captures.last().is_none_or(|last| last.0 < sample) {
            self.captures.push((sample, Object::new()));
        }
        let last = self.captures.len() - 1;
        let capture = &mut self.captures[last].1;
        let frequency = self.timeline.frequency();
        capture.extend(frequency.map(|frequency| (FREQUENCY.into(), frequency.into())));
        capture
    }

    /// The sample after the last that any annotation covers.
    pub fn end(&self) -> u64 {
        self.annotations
            .iter()
            .map(|(start, length, _)| start.saturating_add(*length))
            .fold(0, u64::max)
    }

    /// The file's text, once it has this many samples. Each capture and annotation has a line.
    pub fn text(&self, samples: u64) -> String {
        let line = |start: u64, length: u64, fields: &Object| {
            let length = length.min(samples.saturating_sub(start));
            let length = json!((length > 0).then_some(length));
            let mut entry = known([(SAMPLE_START, json!(start)), (SAMPLE_COUNT, length)]);
            entry.extend(fields.clone());
            format!("\n    {}", Json::from(entry))
        };
        let list = |lines: Vec<String>| {
            format!("[{}{}]", lines.join(","), if lines.is_empty() { "" } else { "\n  " })
        };
        let captures = self.captures.iter().map(|(start, fields)| line(*start, 0, fields));
        let annotations =
            self.annotations.iter().map(|(at, length, rest)| line(*at, *length, rest));
        format!(
            "{{\n  \"global\": {},\n  \"captures\": {},\n  \"annotations\": {}\n}}\n",
            format!("{:#}", Json::from(self.global.clone())).replace('\n', "\n  "),
            list(captures.collect()),
            list(annotations.collect()),
        )
    }
}

fn known<const N: usize>(fields: [(&str, Json); N]) -> Object {
    let given = fields.into_iter().filter(|(_, value)| !value.is_null());
    given.map(|(key, value)| (key.into(), value)).collect()
}

/// Where an entry lies is the tag's to say.
fn placeless(fields: &[(String, Value)]) -> Object {
    let mut fields = object(fields);
    fields.retain(|key, _| !PLACE.contains(&&**key));
    fields
}
