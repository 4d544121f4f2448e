//! Reads SigMF metadata.

use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::time::{Duration, SystemTime};

use anyhow::{Context, ensure};
use cuflow_core::Problem;
use jiff::Timestamp;
use serde_json::Value;

use super::limits::{MOST_EXTENSIONS, Size};
use super::{Notes, pair_paths};
use crate::files::format::Format;
use crate::files::recording::{Metadata, Recording, Storage, open, unreadable};
use crate::files::sample::SampleFormat;

const MAX_CHANNELS: u64 = 1 << 24;

pub(in crate::files) fn describe_pair(path: &Path) -> Result<Recording, Problem> {
    let [meta_path, data_path] = pair_paths(path);
    let (file, size) = open(&meta_path)
        .map_err(|problem| problem.help("to read the samples without it, set `format`"))?;
    let document = Document::read(&meta_path, &file, 0..size)?;
    let data_path = match &document.dataset {
        Some(name) => meta_path.with_file_name(name),
        None => data_path,
    };
    let (_, size) = open(&data_path).map_err(|problem| problem.help(document.missing_data()))?;
    Ok(Recording {
        format: Format::SigmfPair,
        storage: document.storage(&data_path, 0..size),
        metadata: document.metadata,
        notes: document.notes,
        data_path,
    })
}

/// What we use of a `.sigmf-meta` file.
pub(super) struct Document {
    pub metadata: Metadata,
    pub notes: Notes,
    /// The data file's name, where it is not the usual one.
    pub dataset: Option<String>,
    metadata_only: bool,
    /// The bytes to skip before a sample, in order of sample.
    headers: Vec<Header>,
    trailing_bytes: u64,
}

struct Header {
    sample: u64,
    bytes: u64,
}

impl Document {
    pub fn read(path: &Path, file: &File, bytes: Range<u64>) -> Result<Self, Problem> {
        let read = || {
            let size = bytes.end - bytes.start;
            Size { bytes: size, ..Size::default() }.check()?;
            let mut text = vec![0; size as usize];
            file.read_exact_at(&mut text, bytes.start)?;
            Size::of(&text).check()?;
            let is_wide =
                matches!(text[..], [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [0, ..] | [_, 0, ..]);
            ensure!(!is_wide, "it is not UTF-8 text");
            let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text);
            Self::parse(path, serde_json::from_slice(text)?)
        };
        read().map_err(|error| {
            unreadable(path, format_args!("bad SigMF metadata: {error:#}"))
                .help("mend it, or name the data file and set `format`")
        })
    }

    fn parse(path: &Path, root: Value) -> anyhow::Result<Self> {
        let global = &root["global"];
        let captures = get(&root, "captures", "a list", Value::as_array)?.map_or(&[][..], |c| c);
        let channels = count(global, "core:num_channels")?.unwrap_or(1);
        ensure!(
            (1..=MAX_CHANNELS).contains(&channels),
            "`core:num_channels` must be from 1 to {MAX_CHANNELS}"
        );
        let positive = |value: &Value| value.as_f64().filter(|rate| *rate > 0.0);
        let rate = get(global, "core:sample_rate", "a number above 0", positive)?;
        let dataset = get(global, "core:dataset", "a file name", |value| {
            value.as_str().filter(|name| !name.contains('/'))
        })?;

        let offset = count(global, "core:offset")?.unwrap_or(0);
        let mut headers = parse_headers(captures)?;
        // Indices should count from `core:offset`, but some writers count from the file's start.
        let offset =
            if headers.first().is_none_or(|first| first.sample >= offset) { offset } else { 0 };
        headers.iter_mut().for_each(|header| header.sample -= offset);
        let start = match (captures.first(), headers.first()) {
            (Some(capture), Some(header)) => start_time(path, capture, header.sample, rate),
            _ => None,
        };
        let frequency = match captures.first() {
            Some(capture) => get(capture, "core:frequency", "a number", Value::as_f64)?,
            None => None,
        };
        check_extensions(path, global)?;
        Ok(Self {
            metadata: Metadata {
                sample: parse_datatype(path, global)?,
                channels: channels as usize,
                rate,
                frequency,
                start,
            },
            dataset: dataset.map(String::from),
            metadata_only: global["core:metadata_only"] == true,
            headers,
            trailing_bytes: count(global, "core:trailing_bytes")?.unwrap_or(0),
            notes: Notes::parse(root, offset)?,
        })
    }

    /// Advice for when the data file cannot be found.
    pub fn missing_data(&self) -> &'static str {
        if self.metadata_only {
            "the recording is marked `core:metadata_only`: it comes without samples"
        } else {
            "a SigMF recording needs its data file beside its metadata"
        }
    }

    /// Where the samples are, given where the whole dataset is.
    pub fn storage(&self, path: &Path, dataset: Range<u64>) -> Storage {
        let item_size = (self.metadata.channels * self.metadata.sample.size()) as u64;
        let end = dataset.end.saturating_sub(self.trailing_bytes);
        let mut extents = Vec::new();
        let (mut at, mut sample) = (dataset.start, 0);
        for header in self.headers.iter().filter(|header| header.bytes > 0) {
            let header_at = at.saturating_add((header.sample - sample).saturating_mul(item_size));
            extents.push(at..header_at.min(end));
            (at, sample) = (header_at.saturating_add(header.bytes), header.sample);
        }
        if at > end {
            tracing::warn!("`{}` is shorter than its metadata says", path.display());
        }
        extents.push(at..end);
        extents.retain(|extent| !extent.is_empty());
        Storage::Extents(extents)
    }
}

/// A field that may be absent, but not of the wrong kind.
pub(super) fn get<'a, T>(
    object: &'a Value,
    key: &str,
    kind: &str,
    convert: impl Fn(&'a Value) -> Option<T>,
) -> anyhow::Result<Option<T>> {
    match &object[key] {
        Value::Null => Ok(None),
        value => Ok(Some(convert(value).with_context(|| format!("`{key}` must be {kind}"))?)),
    }
}

pub(super) fn count(object: &Value, key: &str) -> anyhow::Result<Option<u64>> {
    get(object, key, "a whole number", |value| {
        let whole = |real: &f64| *real >= 0.0 && real.fract() == 0.0;
        let from_real = || value.as_f64().filter(whole).map(|real| real as u64);
        value.as_u64().or_else(from_real)
    })
}

fn parse_datatype(path: &Path, global: &Value) -> anyhow::Result<SampleFormat> {
    let name = get(global, "core:datatype", "text", Value::as_str)?
        .context("`core:datatype` is missing")?
        .to_ascii_lowercase();
    let sample = SampleFormat::from_name(&name)
        .with_context(|| format!("`{name}` is not a SigMF datatype"))?;
    if sample.scalar.size() > 1 && !name.contains('_') {
        let path = path.display();
        tracing::warn!("`{path}` gives no byte order for `{name}`; reading it as `{name}_le`");
    }
    Ok(sample)
}

/// One header, perhaps of no bytes, for each capture.
fn parse_headers(captures: &[Value]) -> anyhow::Result<Vec<Header>> {
    let mut headers = Vec::new();
    for capture in captures {
        headers.push(Header {
            sample: count(capture, "core:sample_start")?.unwrap_or(0),
            bytes: count(capture, "core:header_bytes")?.unwrap_or(0),
        });
    }
    ensure!(
        headers.is_sorted_by_key(|header| header.sample),
        "`captures` must be in order of `core:sample_start`"
    );
    Ok(headers)
}

/// The time of sample 0, from that of the first capture, which begins at `sample`.
fn start_time(path: &Path, capture: &Value, sample: u64, rate: Option<f64>) -> Option<SystemTime> {
    let text = capture["core:datetime"].as_str()?;
    let Ok(time) = text.parse::<Timestamp>() else {
        let path = path.display();
        tracing::warn!("`{path}`: ignoring `core:datetime`, since `{text}` is not a UTC time");
        return None;
    };
    let lead = match sample {
        0 => Duration::ZERO,
        _ => Duration::try_from_secs_f64(sample as f64 / rate?).ok()?,
    };
    time.checked_sub(lead).ok()?.try_into().ok()
}

fn check_extensions(path: &Path, global: &Value) -> anyhow::Result<()> {
    let extensions = global["core:extensions"].as_array().map_or(&[][..], |all| all);
    ensure!(extensions.len() <= MOST_EXTENSIONS, "it has more than {MOST_EXTENSIONS} extensions");
    for extension in extensions.iter().filter(|extension| extension["optional"] == false) {
        let (path, name) = (path.display(), &extension["name"]);
        tracing::warn!("`{path}` requires the SigMF extension {name}, which is ignored");
    }
    Ok(())
}
