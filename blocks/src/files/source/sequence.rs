//! Describes the parts of a sequence as one recording, and refuses those that do not join.

use std::path::{Path, PathBuf};

use anyhow::Result;
use cuflow_core::{Builder, Problem};
use jiff::Timestamp;

use super::listing::counter_skips;
use super::store::Parts;
use super::{describe_file, item_size};
use crate::files::codec::Codec;
use crate::files::format::Format;
use crate::files::recording::{Metadata, Recording, Storage, unreadable};
use crate::files::sample::SampleFormat;
use crate::files::sigmf::{self, Notes};
use crate::files::stamp::Stamp;

/// Other programs give the time of a part to the second.
const ROUGH_SECONDS: f64 = 1.0;
const MOST_RUNS_NAMED: usize = 10;

struct Part {
    recording: Recording,
    /// From its stamp, if it has one.
    position: Option<u64>,
    bytes: u64,
}

impl Part {
    fn describe(builder: &mut Builder<'_>, path: &Path) -> Result<Self> {
        let recording = describe_file(builder, path)?;
        let Storage::Extents(extents) = &recording.storage else {
            return Err(unreadable(path, "a pipe cannot be part of a sequence").into());
        };
        let bytes = extents.iter().map(|extent| extent.end - extent.start).sum();
        let stamp = Stamp::find(&path.file_name().unwrap_or_default().to_string_lossy());
        Ok(Self { recording, position: stamp.map(|(stamp, _)| stamp.position), bytes })
    }

    fn path(&self) -> &Path {
        &self.recording.data_path
    }

    fn start(&self) -> Option<Timestamp> {
        self.recording.metadata.start?.try_into().ok()
    }

    /// What it says of itself. Only SigMF has notes of its own.
    fn notes(&self) -> Notes {
        match self.recording.format {
            Format::SigmfPair | Format::SigmfArchive => self.recording.notes.clone(),
            _ => Notes::of_capture(self.recording.metadata.frequency, self.start()),
        }
    }
}

/// The recording's one extent counts the bytes of the [`Parts`].
pub(super) fn describe(
    builder: &mut Builder<'_>,
    pattern: &Path,
    mut paths: Vec<PathBuf>,
) -> Result<(Recording, Parts)> {
    builder.reads_file(pattern);
    // A glob may find both files of a pair.
    paths.dedup_by_key(|path| data_path(path));
    let mut parts = Vec::new();
    for (index, path) in paths.iter().enumerate() {
        match Part::describe(builder, path) {
            // A recorder that is killed as it opens a part leaves that part without a header.
            Err(_) if index > 0 && index + 1 == paths.len() && is_empty(path) => {
                tracing::warn!("ignoring the last part, `{}`, which is empty", path.display());
            }
            part => parts.push(part?),
        }
    }
    let first = &parts[0];
    if first.position.is_some_and(|position| position > 0) {
        let name = first.path().display();
        tracing::warn!("the stream begins at `{name}`, which was not the first part written");
    }
    let Metadata { sample, rate, .. } = first.recording.metadata;
    // A sink that knew no rate named its parts for when it wrote them, which no rate bears out.
    let rate = rate.or(builder.get::<Option<f64>>("rate")?.filter(|_| first.position.is_none()));
    let item_size = item_size(builder, &first.recording)?;
    let mut store = Parts::new(builder.get::<bool>("fill_gaps")?.then(|| stored_zero(sample)));
    let (mut notes, mut earlier, mut jumps) = (Notes::default(), None, Vec::new());
    for part in &parts {
        let expected = notes.time_at(store.bytes() / item_size, rate);
        let missing = match earlier.replace(part) {
            Some(earlier) => missing_between(earlier, part, item_size, expected.zip(rate))
                .map_err(|problem| name_runs(problem, &parts))?,
            None => 0,
        };
        let gap_start = store.bytes() / item_size;
        store.push_missing(missing, part.path());
        if missing > 0 {
            notes.add_gap(gap_start..store.bytes().div_ceil(item_size));
        }
        let is_rough = part.position.is_none() && part.recording.notes.is_empty();
        let tolerance = if is_rough { ROUGH_SECONDS } else { 0.0 };
        let jump = notes.append(part.notes(), store.bytes() / item_size, rate, tolerance);
        jumps.extend(jump.map(|seconds| (seconds, part.path().display())));
        if let Storage::Extents(extents) = &part.recording.storage {
            extents.iter().for_each(|extent| store.push(part.path(), extent));
        }
    }
    if let [(seconds, name), others @ ..] = &jumps[..] {
        let others = others.len();
        tracing::warn!("the clock jumps by {seconds} s at `{name}`, and at {others} later parts");
    }
    let storage = Storage::contiguous(0..store.bytes());
    Ok((Recording { notes, storage, data_path: pattern.into(), ..first.recording.clone() }, store))
}

/// Where the parts are of several runs, says where each begins.
fn name_runs(problem: Problem, parts: &[Part]) -> Problem {
    let firsts = Vec::from_iter(parts.iter().filter(|part| part.position == Some(0)));
    let runs = firsts.len();
    if runs < 2 {
        return problem;
    }
    let name = |part: &&Part| format!("`{}`", part.path().display());
    let names = Vec::from_iter(firsts.iter().take(MOST_RUNS_NAMED).map(name)).join(", ");
    let more = if runs > MOST_RUNS_NAMED { ", ..." } else { "" };
    problem.help(format!(
        "{runs} runs begin at {names}{more}; match the times of one with a glob, or move its \
         parts to a folder of their own"
    ))
}

fn data_path(part: &Path) -> PathBuf {
    match (Format::from_extension(part), sigmf::pair_paths(part)) {
        (Some(Format::SigmfPair), [_, data_path]) => data_path,
        _ => part.into(),
    }
}

fn is_empty(part: &Path) -> bool {
    data_path(part).metadata().is_ok_and(|file| file.is_file() && file.len() == 0)
}

fn stored_zero(sample: SampleFormat) -> Vec<u8> {
    let mut stored = vec![0; sample.scalar.size()];
    Codec::Float(sample).encode(&0f32.to_ne_bytes(), &mut stored);
    stored
}

/// The bytes that should lie between two parts. `clock` is when the earlier ends, and the rate.
fn missing_between(
    earlier: &Part,
    later: &Part,
    item_size: u64,
    clock: Option<(Timestamp, f64)>,
) -> Result<u64, Problem> {
    let refuse = |cause: &str| {
        let (earlier, later) = (earlier.path().display(), later.path().display());
        Problem::new(format!("`{later}` does not follow `{earlier}`: {cause}"))
            .help("use a glob that matches the parts of one recording")
            .param("path")
    };
    let (before, after) = (&earlier.recording.metadata, &later.recording.metadata);
    let describe = |Metadata { sample, channels, rate, .. }: &Metadata| {
        let rate = rate.map_or("an unknown rate".into(), |rate| format!("{rate} items/s"));
        format!("{channels} x {sample} at {rate}")
    };
    if (before.sample, before.channels, before.rate) != (after.sample, after.channels, after.rate) {
        return Err(refuse(&format!("it holds {}, not {}", describe(after), describe(before))));
    }
    match (earlier.position, later.position) {
        (Some(from), Some(to)) => {
            return to
                .checked_sub(from.saturating_add(earlier.bytes))
                .ok_or_else(|| refuse("they are of different runs, or they overlap"));
        }
        (None, None) => {}
        _ => return Err(refuse("only one of them has a part's stamp in its name")),
    }
    if !earlier.bytes.is_multiple_of(item_size) {
        return Err(refuse("that ends within an item"));
    }
    let skips = counter_skips(earlier.path(), later.path());
    let (Some((expected, rate)), Some(start)) = (clock, later.start()) else {
        return if skips { Err(refuse("a number is missing between them")) } else { Ok(0) };
    };
    match start.duration_since(expected).as_secs_f64() {
        late if late <= -ROUGH_SECONDS => Err(refuse(&format!("it starts {} s too soon", -late))),
        late if late >= ROUGH_SECONDS || skips && late > 0.0 => {
            Ok(((late * rate).round() as u64).saturating_mul(item_size))
        }
        _ => Ok(0),
    }
}
