//! The `file_sink` block.

mod body;
mod choice;
mod clipping;
mod layout;
mod rotation;
mod sidecar;
mod writer;

use std::path::{Path, PathBuf};

use anyhow::Result;
use cuflow_core::{BlockType, Builder, Kind, Param, Problem, Stage};

use super::name::NameHints;
use super::output::{declare_appended, declare_output, is_stream};
use super::stamp::{PLACEHOLDER, Pattern};
use layout::Layout;

const SAMPLE_TYPES: &[&str] = &["auto", "u8", "i8", "i16", "i24", "i32", "f32", "f64"];
/// A name may round its rate by this fraction.
const RATE_TOLERANCE: f64 = 1e-4;

pub(super) fn file_sink() -> BlockType {
    let doc = "Writes a recording: raw samples, WAV, SigMF or a NumPy array. Floats at full scale 1 \
               are rounded and clipped to fit an integer format, and integers are \
               written as they are.";
    let params = [
        Param::new(
            "path",
            Kind::Text,
            "The file, or \"-\" for standard output. With `{part}` in its name it is a sequence \
             of files, each named for its time.",
        ),
        Param::new(
            "format",
            Kind::Text,
            "Such as cu8, ci8, ci16, cf32, i16, f32, wav, sigmf, sigmf-meta or npy. By default \
             it comes from the extension, or else is the stream's own type.",
        )
        .default("auto"),
        Param::new(
            "sample_type",
            Kind::Choice(SAMPLE_TYPES),
            "The numbers in a WAV or SigMF file. By default they are the stream's own, except \
             that floats go into WAV as i16.",
        )
        .default("auto"),
        Param::new("append", Kind::Bool, "Whether raw samples go after those that the file has.")
            .default(false),
        Param::new(
            "overwrite",
            Kind::Bool,
            "Whether a file that exists may be replaced. By default it may, unless it is a part.",
        )
        .optional(),
        Param::new("part_size", Kind::Int(1, i64::MAX), "The most samples in a part, by size.")
            .unit("bytes")
            .optional(),
        Param::new("part_duration", Kind::Positive, "The most samples in a part, by their time.")
            .unit("s")
            .optional(),
    ];
    let sink = BlockType::new("file_sink", doc, build).outputs(&[]);
    params.into_iter().fold(sink, BlockType::param)
}

fn build(builder: &mut Builder<'_>) -> Result<()> {
    let path: PathBuf = builder.get("path")?;
    let layout = Layout::choose(builder, &path)?;
    if let (Some(named), Some(rate)) = (NameHints::of(&path).rate, layout.signal.rate)
        && (named / rate - 1.0).abs() > RATE_TOLERANCE
        && !builder.is_update()
    {
        let name = path.display();
        tracing::warn!("the name `{name}` says {named} items/s, but the stream has {rate}");
    }
    match Pattern::of(&path)? {
        Some(pattern) => rotation::build(builder, &path, pattern, layout),
        None => build_one_file(builder, &path, layout),
    }
}

fn build_one_file(builder: &mut Builder<'_>, path: &Path, layout: Layout) -> Result<()> {
    for param in ["part_size", "part_duration"] {
        if builder.get::<Option<f64>>(param)?.is_some() {
            return Err(Problem::new(format!("`{param}` needs a name for each part"))
                .help(format!("put `{PLACEHOLDER}` in it, as in `pass_{PLACEHOLDER}.ci16`"))
                .param("path")
                .into());
        }
    }
    let appends: bool = builder.get("append")?;
    // Neither appending nor writing to a pipe replaces anything.
    let may_exist =
        builder.get::<Option<bool>>("overwrite")?.unwrap_or(true) || appends || is_stream(path);
    let draft = layout.draft(path, None)?;
    for path in draft.paths() {
        if appends {
            declare_appended(builder, path)?;
        } else {
            declare_output(builder, path)?;
        }
        // A later build would find the run's own file.
        if !may_exist && !builder.is_update() && path.symlink_metadata().is_ok() {
            return Err(Problem::new(format!("`{}` already exists", path.display()))
                .help("change `path`, or remove the file or `overwrite = false`")
                .param("path")
                .into());
        }
    }
    if appends && !builder.is_update() && !is_stream(path) {
        refuse_broken_end(path, layout.sample_size())?;
    }
    layout.push_quantiser(builder)?;
    builder.push(Stage::host(Vec::new(), move |setup| {
        let mut writer = draft.open(may_exist, layout.counts(setup))?;
        writer.appends = appends;
        writer.outputs().for_each(|output| output.count_unwritten(setup));
        Ok(writer)
    }))
}

/// Samples that followed part of one would all be misread.
fn refuse_broken_end(path: &Path, sample_size: u64) -> Result<(), Problem> {
    match path.metadata().map_or(0, |file| file.len() % sample_size) {
        0 => Ok(()),
        extra => {
            let name = path.display();
            Err(Problem::new(format!("`{name}` has {extra} bytes after its last whole sample"))
                .help(format!("check its format, or cut them off with `truncate -s -{extra}`"))
                .param("append"))
        }
    }
}
