//! The `file_meta_source` block, which reads what GNU Radio's File Meta Sink wrote.
//!
//! The samples lie in segments. Each has a header, before it or in a file of their own: a dict of
//! fixed size, and then a dict of extras.

use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, ensure};
use cuflow_core::{BlockType, Builder, FromValue, Kind, Param, Signal, Tag, Value};

use super::{Selection, regular};
use crate::files::recording::{open, unreadable};
use crate::files::sample::{SampleFormat, Scalar};
use crate::pmt::Reader;

const FIXED_BYTES: u64 = 149;
const MAX_HEADER_BYTES: u64 = 16 << 20;
/// All the tags are held in memory.
const MAX_BYTES_IN_ALL: u64 = 256 << 20;
const MAX_ITEM_BYTES: u64 = 1 << 28;

pub(in crate::files) fn file_meta_source() -> BlockType {
    let doc = "Reads a recording of GNU Radio's File Meta Sink, as it is stored. Each segment starts \
               with the tags `rx_rate` and `rx_time`, and with its extras.";
    let header = "The file of headers, if they are detached.";
    BlockType::new("file_meta_source", doc, build)
        .inputs(&[])
        .param(Param::new("path", Kind::Text, "The file of samples."))
        .param(Param::new("header", Kind::Text, header).optional())
        .param(
            Param::new("repeat", Kind::Bool, "Whether to start again at the end.").default(false),
        )
}

struct Segment {
    sample: SampleFormat,
    item_size: u64,
    bytes: Range<u64>,
    tags: Vec<(String, Value)>,
}

/// The segment whose header is at `at`, with its bytes counted from the header's start.
fn read_header(file: &File, at: u64) -> Result<Segment> {
    let dict = |bytes: Range<u64>| {
        let mut text = vec![0; (bytes.end - bytes.start) as usize];
        file.read_exact_at(&mut text, at + bytes.start).context("it is cut off")?;
        Reader(&text).dict()
    };
    let fixed = Value::Map(dict(0..FIXED_BYTES)?);
    let count = |key| fixed.get::<u64>(key).with_context(|| format!("it has no `{key}`"));
    let (start, item_size) = (count("strt")?, count("size")?);
    ensure!((FIXED_BYTES..=MAX_HEADER_BYTES).contains(&start), "it claims {start} bytes");
    let scalar = match count("type")? {
        0 => Scalar::U8,
        1 => Scalar::I16,
        2 => Scalar::I32,
        5 => Scalar::F32,
        _ => anyhow::bail!("its samples have 64 bits, which is not supported"),
    };
    let sample = SampleFormat::new(scalar, fixed.get("cplx") == Some(true));
    ensure!((1..=MAX_ITEM_BYTES).contains(&item_size), "it claims items of {item_size} bytes");
    let mut tags = if start > FIXED_BYTES { dict(FIXED_BYTES..start)? } else { Vec::new() };
    tags.extend(
        ["rx_rate", "rx_time"].iter().filter_map(|key| Some((key.to_string(), fixed.get(key)?))),
    );
    Ok(Segment { sample, item_size, bytes: start..start.saturating_add(count("bytes")?), tags })
}

fn read_segments(path: &Path, header_path: Option<&Path>) -> Result<Vec<Segment>> {
    let (size, name) = (open(path)?.1, header_path.unwrap_or(path));
    let (headers, headers_size) = open(name)?;
    let (mut segments, mut at, mut data_end, mut header_bytes) = (Vec::new(), 0, 0, 0);
    let mut missing = 0u64;
    while at < headers_size || segments.is_empty() {
        let header = read_header(&headers, at);
        if let (Err(error), false) = (&header, segments.is_empty()) {
            tracing::warn!(
                "`{}` is read up to a bad header at byte {at}: {error:#}",
                name.display()
            );
            break;
        }
        let mut segment = header.map_err(|error| {
            unreadable(name, format_args!("bad header at byte {at}: {error:#}")).help(
                "if its headers are detached, set `header`; to read plain samples, use file_source",
            )
        })?;
        let Range { start: header_len, end } = segment.bytes;
        header_bytes += header_len;
        ensure!(
            header_bytes <= MAX_BYTES_IN_ALL,
            "its headers pass {} MiB",
            MAX_BYTES_IN_ALL >> 20
        );
        let start = if header_path.is_some() { data_end } else { at + header_len };
        let claimed_end = start.saturating_add(end - header_len);
        data_end = claimed_end.min(size);
        missing = missing.saturating_add(claimed_end - data_end.max(start));
        let is_last = || match header_path {
            Some(_) => at + header_len >= headers_size,
            None => read_header(&headers, data_end).is_err(),
        };
        // A writer that was killed never went back to give its last segment a length.
        if end == header_len && is_last() {
            data_end = size;
        }
        at = if header_path.is_some() { at + header_len } else { data_end.max(start) };
        segment.bytes = start.min(size)..data_end;
        segments.push(segment);
    }
    if missing > 0 {
        tracing::warn!("`{}` is cut off: {missing} bytes are missing", path.display());
    }
    Ok(segments)
}

fn time_of(value: &Value) -> Option<SystemTime> {
    let [whole, fraction] = Vec::<f64>::from_value(value)?[..] else {
        return None;
    };
    let since = Duration::try_from_secs_f64(whole)
        .ok()?
        .checked_add(Duration::try_from_secs_f64(fraction).ok()?)?;
    SystemTime::UNIX_EPOCH.checked_add(since).filter(|_| whole > 0.0)
}

fn build(builder: &mut Builder<'_>) -> Result<()> {
    let (path, header): (PathBuf, Option<PathBuf>) = (builder.get("path")?, builder.get("header")?);
    let segments = read_segments(&path, header.as_deref())?;
    header.iter().chain([&path]).for_each(|path| builder.reads_file(path));
    let (item_size, known) = (segments[0].item_size, Value::Map(segments[0].tags.clone()));
    // Its flag for complex samples is often left on for real ones.
    let fits = |sample: &SampleFormat| {
        item_size.is_multiple_of(sample.size() as u64) && sample.dtype().is_some()
    };
    let real = SampleFormat::new(segments[0].sample.scalar, false);
    let sample = [segments[0].sample, real]
        .into_iter()
        .find(fits)
        .unwrap_or(SampleFormat::new(Scalar::U8, false));
    let mut signal = Signal::new(sample.stream_dtype());
    signal.shape = Vec::from_iter(Some(item_size as usize / sample.size()).filter(|len| *len > 1));
    signal.rate = known.get("rx_rate").filter(|rate: &f64| rate.is_finite() && *rate > 0.0);
    signal.frequency = known.get("rx_freq").filter(|frequency: &f64| frequency.is_finite());
    signal.start = known.get("rx_time").as_ref().and_then(time_of);

    let (mut tags, mut extents, mut stored) = (Vec::new(), Vec::new(), 0);
    let mut moved = 0.0;
    for Segment { bytes, tags: own, .. } in segments.into_iter().filter(|s| !s.bytes.is_empty()) {
        let frequency =
            own.iter().find(|tag| tag.0 == "rx_freq").and_then(|tag| f64::from_value(&tag.1));
        let now = frequency.zip(signal.frequency).map_or(moved, |(now, centre)| now - centre);
        if std::mem::replace(&mut moved, now) != now {
            tags.push(Tag::new(stored / item_size, Tag::RETUNE, now));
        }
        tags.extend(own.into_iter().map(|(key, value)| Tag::new(stored / item_size, key, value)));
        stored += bytes.end - bytes.start;
        extents.push(bytes);
    }
    let selection =
        Selection { item_size, offset: 0, length: None, repeat: builder.get("repeat")? };
    builder.push(regular::stage(&path, None, sample, &extents, signal, selection, |_| tags)?)
}
