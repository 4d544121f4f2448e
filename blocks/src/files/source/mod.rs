//! The `file_source` block.

mod extents;
mod listing;
mod meta;
mod regular;
mod sequence;
mod store;
mod stream;
mod stretch;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use cuflow_core::{BlockType, Builder, Kind, Param, Problem, Signal};

use super::format::Format;
use super::name::NameHints;
use super::recording::{Recording, Storage};
use super::{is_standard_stream, sigmf};
use crate::live_source::Pacing;
pub(super) use meta::file_meta_source;
use store::Parts;

const MAX_ITEM_ELEMENTS: usize = 1 << 26;

pub(super) fn file_source() -> BlockType {
    let count = || Kind::Int(0, i64::MAX);
    let doc = "Reads a recording: raw samples, WAV or SigMF. Gives complex64 or float32 at full \
               scale 1. A pipe is a live source.";
    let params = [
        Param::new(
            "path",
            Kind::Text,
            "The file, or \"-\" for standard input. A glob, or a sink's name with `{part}`, is a \
             sequence of files, read as one.",
        ),
        Param::new(
            "format",
            Kind::Text,
            "Such as cu8, ci8, ci16, cf32, i16, f32, wav or sigmf. By default it comes from the \
             name.",
        )
        .default("auto"),
        Param::new(
            "rate",
            Kind::Positive,
            "The sample rate, if not the one in the header or the name.",
        )
        .unit("items/s")
        .optional(),
        Param::new(
            "frequency",
            Kind::Real,
            "The centre frequency, if not the one in the header or the name.",
        )
        .unit("Hz")
        .optional(),
        Param::new("offset", count(), "How much to skip at the start.").unit("items").default(0),
        Param::new("length", count(), "The most to read, in each repetition.")
            .unit("items")
            .optional(),
        Param::new("repeat", Kind::Bool, "Whether to go back to `offset` at the end, for ever.")
            .default(false),
        Param::new(
            "scale",
            Kind::Bool,
            "Whether integers become floats at full scale 1, or stay as stored.",
        )
        .default(true),
        Param::new(
            "iq",
            Kind::Bool,
            "Whether a WAV file's channels are pairs of I and Q. By default they are if there \
             are two, unless the name is a receiver's for its audio.",
        )
        .optional(),
        Param::new(
            "shape",
            Kind::Shape,
            "The shape of an item, whose elements are the interleaved channels.",
        )
        .optional(),
        Param::new(
            "fill_gaps",
            Kind::Bool,
            "Whether zeros, counted and tagged, stand for a sequence's missing parts.",
        )
        .default(false),
    ];
    let source = BlockType::new("file_source", doc, build).inputs(&[]);
    params
        .into_iter()
        .chain(stretch::params())
        .chain(Pacing::params())
        .fold(source, BlockType::param)
}

/// The part of a recording to give.
#[derive(Clone, Copy)]
struct Selection {
    /// Stored bytes in one item.
    item_size: u64,
    offset: u64,
    length: Option<u64>,
    repeat: bool,
}

fn build(builder: &mut Builder<'_>) -> Result<()> {
    let path: PathBuf = builder.get("path")?;
    let (recording, parts) = describe(builder, &path)?;
    let (offset, length) = stretch::choose(builder, &recording)?;

    let sample = recording.metadata.sample;
    let scale: bool = builder.get("scale")?;
    if !scale && !sample.scalar.is_float() && sample.dtype().is_none() {
        let message = format!("no stream type holds {sample} samples as they are stored");
        return Err(Problem::new(message).help("remove `scale`").param("scale").into());
    }
    let signal = stored_signal(builder, &recording, offset)?;
    warn_of_name(builder, &path, &recording, &signal)?;
    let selection = Selection {
        item_size: item_size(builder, &recording)?,
        offset,
        length,
        repeat: builder.get("repeat")?,
    };
    let stage = match &recording.storage {
        Storage::Extents(extents) => {
            let rate = signal.rate;
            let tags = |items| recording.notes.tags(items, rate);
            regular::stage(&recording.data_path, parts, sample, extents, signal, selection, tags)?
                .finite_memory()
        }
        Storage::Stream => stream::stage(&recording, signal, selection, Pacing::of(builder)?)?,
    };
    builder.push(stage)?;
    if scale && sample.is_stream_integer() {
        sample.push_scaling(builder)?;
    }
    Ok(())
}

fn describe(builder: &mut Builder<'_>, path: &Path) -> Result<(Recording, Option<Parts>)> {
    let Some(paths) = listing::list(path)? else {
        return Ok((describe_file(builder, path)?, None));
    };
    sequence::describe(builder, path, paths).map(|(recording, parts)| (recording, Some(parts)))
}

fn describe_file(builder: &mut Builder<'_>, path: &Path) -> Result<Recording> {
    let format = Format::from_param(&builder.get::<String>("format")?)?;
    let mut recording = Recording::describe(path, format)?;
    pair_channels(&mut recording, builder.get("iq")?)?;
    declare_files(builder, path, &recording);
    Ok(recording)
}

/// Makes complex samples of a WAV file's pairs of channels.
fn pair_channels(recording: &mut Recording, iq: Option<bool>) -> Result<(), Problem> {
    let metadata = &mut recording.metadata;
    let refuse = |message: String| Err(Problem::new(message).help("remove `iq`").param("iq"));
    if recording.format != Format::Wav {
        return iq.map_or(Ok(()), |_| refuse("`iq` applies only to WAV files".into()));
    }
    let channels = metadata.channels;
    if !iq.unwrap_or_else(|| channels == 2 && !NameHints::of(&recording.data_path).is_audio) {
        // Audio is named after the station that it came from, but is not centred on it.
        metadata.frequency = None;
    } else if channels.is_multiple_of(2) {
        metadata.sample.complex = true;
        metadata.channels /= 2;
    } else {
        return refuse(format!("IQ needs an even number of channels, not {channels}"));
    }
    Ok(())
}

fn declare_files(builder: &mut Builder<'_>, path: &Path, recording: &Recording) {
    if is_standard_stream(path) {
        // The shell may have redirected it from a file that a sink names.
        return builder.reads_file(Path::new("/dev/stdin"));
    }
    builder.reads_file(&recording.data_path);
    // A dataset that is read as raw samples still needs its metadata afterwards.
    let is_pair =
        [Some(recording.format), Format::from_extension(path)].contains(&Some(Format::SigmfPair));
    let [meta_path, _] = sigmf::pair_paths(path);
    if is_pair && meta_path.exists() {
        builder.reads_file(&meta_path);
    }
}

/// Says where the name leaves room for a misreading that no parameter has settled.
fn warn_of_name(
    builder: &Builder<'_>,
    path: &Path,
    recording: &Recording,
    signal: &Signal,
) -> Result<()> {
    let (hints, name, sample) = (NameHints::of(path), path.display(), recording.metadata.sample);
    if hints.doubtful_rate && signal.rate.is_none() {
        tracing::warn!("the name `{name}` leaves the rate in doubt; set `rate`");
    }
    if hints.doubtful_frequency && signal.frequency.is_none() && sample.complex {
        tracing::warn!("the name `{name}` leaves the centre in doubt; set `frequency`");
    }
    let is_stated = Format::from_param(&builder.get::<String>("format")?)?.is_some();
    let is_real = matches!(recording.format, Format::Raw(_)) && !sample.complex;
    if hints.suggests_iq && is_real && !is_stated {
        tracing::warn!(
            "`{name}` is read as real, but may be IQ; set `format` to c{sample} or {sample}"
        );
    }
    Ok(())
}

/// What the host stage gives, its length apart.
fn stored_signal(builder: &Builder<'_>, recording: &Recording, offset: u64) -> Result<Signal> {
    let metadata = &recording.metadata;
    let mut signal = Signal::new(metadata.sample.stream_dtype());
    signal.shape = item_shape(builder.get("shape")?, recording)?;
    signal.rate = builder.get::<Option<f64>>("rate")?.or(metadata.rate);
    let notes = &recording.notes;
    let frequency = builder.get::<Option<f64>>("frequency")?;
    signal.frequency = frequency.or(notes.frequency_at(offset)).or(metadata.frequency);
    let later_time = notes.later_time_at(offset, signal.rate).and_then(|time| time.try_into().ok());
    signal.start = later_time.or(match offset {
        0 => metadata.start,
        offset => signal.rate.and_then(|rate| {
            let skipped = Duration::try_from_secs_f64(offset as f64 / rate).ok()?;
            metadata.start?.checked_add(skipped)
        }),
    });
    Ok(signal)
}

/// Stored bytes in one item.
fn item_size(builder: &Builder<'_>, recording: &Recording) -> Result<u64> {
    let elements: usize = item_shape(builder.get("shape")?, recording)?.iter().product();
    Ok((elements * recording.metadata.sample.size()) as u64)
}

fn item_shape(shape: Option<Vec<usize>>, recording: &Recording) -> Result<Vec<usize>, Problem> {
    let channels = recording.metadata.channels;
    let Some(shape) = shape else {
        return Ok(Vec::from_iter((channels > 1).then_some(channels)));
    };
    let elements = shape.iter().fold(1, |product: usize, n| product.saturating_mul(*n));
    let problem = if elements > MAX_ITEM_ELEMENTS {
        Problem::new(format!("an item may have {MAX_ITEM_ELEMENTS} elements at most"))
            .help("use a smaller shape")
    } else if !matches!(recording.format, Format::Raw(_)) && elements != channels {
        Problem::new(format!("the shape has {elements} elements, for {channels} channels"))
            .help("to group samples, use stream_to_vector")
    } else {
        return Ok(shape);
    };
    Err(problem.param("shape"))
}
