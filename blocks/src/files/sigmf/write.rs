//! Writes SigMF metadata: what is known at the start, and then what the tags say.

use cuflow_core::{FromValue, Tag, Value};
use serde_json::{Map, Value as Json, json};

use super::limits::{MOST_EXTENSIONS, Size};
use super::{
    ANNOTATION, CAPTURE, DATETIME, EXTENSIONS, FREQUENCY, GLOBAL_INDEX, PLACE, SAMPLE_COUNT,
    SAMPLE_RATE, SAMPLE_START,
};
use crate::files::recording::Metadata;
use crate::files::timeline::Timeline;
use crate::json::{object, to_json};

type Object = Map<String, Json>;

/// The most that a capture or an annotation has besides the fields of its tag.
const PLACE_OF_CAPTURE: Size = Size { bytes: 192, containers: 1, values: 5 };
const PLACE_OF_ANNOTATION: Size = Size { bytes: 90, containers: 0, values: 2 };
/// How much of the limits each may fill. Samples are misread without their captures, so
/// annotations stop sooner.
const PERCENT_FOR_CAPTURES: u64 = 98;
const PERCENT_FOR_ANNOTATIONS: u64 = 90;

#[derive(Clone)]
struct Annotation {
    start: u64,
    /// 0 if it has none.
    length: u64,
    /// The rest, as a JSON object. Text takes a tenth of the memory.
    fields: Box<str>,
}

impl Annotation {
    fn size(&self) -> Size {
        Size::of(self.fields.as_bytes()).plus(PLACE_OF_ANNOTATION)
    }

    fn end(&self) -> u64 {
        self.start.saturating_add(self.length)
    }
}

/// What a `.sigmf-meta` file is to say. It names no length or checksum, so it can be written before
/// the samples and stays true however the run ends.
pub(in crate::files) struct Ledger {
    global: Object,
    /// Each with its first sample.
    captures: Vec<(u64, Object)>,
    annotations: Vec<Annotation>,
    timeline: Timeline,
    /// The place in the stream of the file's first sample.
    first: u64,
    /// Whether the one capture only goes on from the file before.
    is_inherited: bool,
    /// At most what the tags have added.
    added: Size,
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
            added: Size::default(),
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
        let rest = |annotation: &Annotation| {
            let length = annotation.end().saturating_sub(samples);
            (length > 0).then(|| Annotation { start: 0, length, ..annotation.clone() })
        };
        let annotations: Vec<_> = self.annotations.iter().filter_map(rest).collect();
        let carried = Size::of(json!([self.global, capture]).to_string().as_bytes());
        Self {
            added: annotations.iter().map(Annotation::size).fold(carried, Size::plus),
            global: self.global.clone(),
            captures: vec![(0, capture)],
            annotations,
            timeline: self.timeline.clone(),
            first,
            is_inherited: true,
        }
    }

    /// Gives false if there is no room for it. Tags come in order. One that SigMF has no place for
    /// becomes an annotation with its key as the label and its value as the comment.
    pub fn note(&mut self, tag: &Tag) -> bool {
        self.timeline.note(tag);
        let sample = tag.index - self.first;
        match (&*tag.key, &tag.value, f64::from_value(&tag.value)) {
            (Tag::RETUNE, _, Some(_)) => {
                self.timeline.frequency().is_none() || self.capture_from(sample).is_some()
            }
            (Tag::CLOCK_JUMP, _, Some(_)) => self.timeline.time_at(tag.index).is_none_or(|time| {
                let stamp =
                    |capture: &mut Object| capture.insert(DATETIME.into(), time.to_string().into());
                self.capture_from(sample).map(stamp).is_some()
            }),
            (CAPTURE, Value::Map(fields), _) => self.note_capture(tag.index, placeless(fields)),
            (ANNOTATION, Value::Map(fields), _) => self.annotate(tag, placeless(fields)),
            (EXTENSIONS, Value::List(extensions), _) => {
                extensions.iter().all(|extension| self.note_extension(to_json(extension)))
            }
            (key, given, _) => {
                let comment = match given {
                    Value::None => None,
                    Value::Text(text) => Some(text.clone()),
                    other => Some(to_json(other).to_string()),
                };
                self.annotate(
                    tag,
                    known([("core:label", json!(key)), ("core:comment", json!(comment))]),
                )
            }
        }
    }

    /// Metadata that could not be read again would cost the samples too.
    fn reserve(&mut self, size: Size, percent: u64) -> bool {
        let fits = self.added.plus(size).is_within(percent);
        if fits {
            self.added = self.added.plus(size);
        }
        fits
    }

    fn annotate(&mut self, tag: &Tag, fields: Object) -> bool {
        let (start, fields) = (tag.index - self.first, Json::from(fields).to_string().into());
        let annotation = Annotation { start, length: tag.length, fields };
        let fits = self.reserve(annotation.size(), PERCENT_FOR_ANNOTATIONS);
        self.annotations.extend(fits.then_some(annotation));
        fits
    }

    fn note_extension(&mut self, extension: Json) -> bool {
        let known = self.global.get("core:extensions").and_then(Json::as_array);
        let known = known.map_or(&[][..], |known| known);
        if known.contains(&extension) {
            return true;
        }
        // It is indented by two more levels in the file.
        let size = Size::of(format!("{:#}", json!([[[extension]]])).as_bytes());
        let fits = known.len() < MOST_EXTENSIONS && self.reserve(size, PERCENT_FOR_ANNOTATIONS);
        if let Json::Array(all) = self.global.entry("core:extensions").or_insert(json!([])) {
            all.extend(fits.then_some(extension));
        }
        fits
    }

    fn note_capture(&mut self, index: u64, mut fields: Object) -> bool {
        // Its frequency is the recording's, which blocks may have moved since.
        fields.shift_remove(FREQUENCY);
        let old_rate = fields.shift_remove(SAMPLE_RATE).and_then(|rate| rate.as_f64());
        if let Some(old_rate) = old_rate.filter(|old| Some(*old) != self.timeline.rate) {
            let old_index = fields.shift_remove(GLOBAL_INDEX).and_then(|index| index.as_f64());
            let scaled = old_index
                .zip(self.timeline.rate)
                .map(|(index, rate)| (index * rate / old_rate) as u64);
            fields.extend(scaled.map(|index| (GLOBAL_INDEX.into(), index.into())));
        }
        // The braces are counted with its place.
        let size = Size::of(&json!(fields).to_string().as_bytes()[1..]);
        let sample = index - self.first;
        let replaces = std::mem::take(&mut self.is_inherited) && sample == 0;
        let Some(capture) =
            self.reserve(size, PERCENT_FOR_CAPTURES).then(|| self.capture_from(sample)).flatten()
        else {
            return false;
        };
        capture.retain(|key, _| !replaces || key == FREQUENCY || key == DATETIME);
        // Its own time is exact, but the signal's start may have been set since.
        if index > 0 && fields.contains_key(DATETIME) {
            capture.shift_remove(DATETIME);
        }
        for (key, value) in fields {
            capture.entry(key).or_insert(value);
        }
        true
    }

    /// The capture that begins at this sample, at the frequency in force, if there is room for it.
    fn capture_from(&mut self, sample: u64) -> Option<&mut Object> {
        if self.captures.last().is_none_or(|last| last.0 < sample) {
            self.reserve(PLACE_OF_CAPTURE, PERCENT_FOR_CAPTURES).then_some(())?;
            self.captures.push((sample, Object::new()));
        }
        let (_, capture) = self.captures.last_mut()?;
        let frequency = self.timeline.frequency();
        capture.extend(frequency.map(|frequency| (FREQUENCY.into(), frequency.into())));
        Some(capture)
    }

    /// The sample after the last that any annotation covers.
    pub fn end(&self) -> u64 {
        self.annotations.iter().map(Annotation::end).fold(0, u64::max)
    }

    /// The file's text, once it has this many samples. Each capture and annotation has a line.
    pub fn text(&self, samples: u64) -> String {
        let line = |start: u64, length: u64, fields: &str| {
            let count = match length.min(samples - start) {
                0 => String::new(),
                length => format!(",\"{SAMPLE_COUNT}\":{length}"),
            };
            let comma = if fields == "{}" { "" } else { "," };
            format!("\n    {{\"{SAMPLE_START}\":{start}{count}{comma}{}", &fields[1..])
        };
        let list = |lines: Vec<String>| {
            format!("[{}{}]", lines.join(","), if lines.is_empty() { "" } else { "\n  " })
        };
        // After a failed write, some tags are on samples that the file lacks.
        let captures = self.captures.iter().filter(|(start, _)| *start < samples.max(1));
        let captures = captures.map(|(start, fields)| line(*start, 0, &json!(fields).to_string()));
        let annotations = self.annotations.iter().filter(|annotation| annotation.start < samples);
        let annotations = annotations.map(|note| line(note.start, note.length, &note.fields));
        format!(
            "{{\n  \"global\": {},\n  \"captures\": {},\n  \"annotations\": {}\n}}\n",
            format!("{:#}", json!(self.global)).replace('\n', "\n  "),
            list(captures.collect()),
            list(annotations.collect()),
        )
    }
}

fn known<const N: usize>(fields: [(&str, Json); N]) -> Object {
    let given = fields.into_iter().filter(|(_, value)| !value.is_null());
    given.map(|(key, value)| (key.into(), value)).collect()
}

/// Where an entry lies is the tag's to say. No field of SigMF's own may be null.
fn placeless(fields: &[(String, Value)]) -> Object {
    let mut fields = object(fields);
    let is_void = |key: &str, value: &Json| value.is_null() && key.starts_with("core:");
    fields.retain(|key, value| !PLACE.contains(&&**key) && !is_void(key, value));
    fields
}
