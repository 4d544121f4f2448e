//! Describes a recording from its name and header, without reading its samples.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{Read, Seek};
use std::ops::Range;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use cuflow_core::Problem;

use super::format::{Format, refuse_compressed};
use super::name::NameHints;
use super::sample::SampleFormat;
use super::{help_for_missing, is_standard_stream, magic, sigmf, wav};

/// What a file's samples are.
#[derive(Clone, Debug)]
pub(super) struct Metadata {
    pub sample: SampleFormat,
    pub channels: usize,
    pub rate: Option<f64>,
    pub frequency: Option<f64>,
    pub start: Option<SystemTime>,
}

/// Where a recording's samples are.
#[derive(Clone, Debug)]
pub(super) enum Storage {
    /// In these ranges of bytes, in order.
    Extents(Vec<Range<u64>>),
    /// In a pipe or a device, which can be read only once.
    Stream,
}

impl Storage {
    pub fn contiguous(bytes: Range<u64>) -> Self {
        Self::Extents(vec![bytes])
    }
}

#[derive(Clone, Debug)]
pub(super) struct Recording {
    pub format: Format,
    pub metadata: Metadata,
    pub notes: sigmf::Notes,
    /// The file that holds the samples.
    pub data_path: PathBuf,
    pub storage: Storage,
}

impl Recording {
    /// `format` overrides what the name and the first bytes suggest.
    pub fn describe(path: &Path, format: Option<Format>) -> Result<Self, Problem> {
        let hints = NameHints::of(path);
        let named =
            format.or_else(|| Format::from_extension(path)).or(hints.format.map(Format::Raw));
        let raw = |sample, storage| Self {
            format: Format::Raw(sample),
            metadata: Metadata {
                sample,
                channels: 1,
                rate: hints.rate,
                frequency: hints.frequency.filter(|_| sample.complex),
                start: hints.start,
            },
            notes: Default::default(),
            data_path: path.into(),
            storage,
        };
        if is_stream(path)? {
            return match named {
                Some(Format::Raw(sample)) => Ok(raw(sample, Storage::Stream)),
                _ => Err(needs_format("a pipe must carry raw samples of a stated format")),
            };
        }
        let (file, size) = open(path)?;
        refuse_compressed(path)?;
        refuse_collection(path)?;
        let mut head = Vec::new();
        let read = (&file).take(magic::HEAD_BYTES as u64).read_to_end(&mut head);
        read.and_then(|_| (&file).rewind()).map_err(|error| unreadable(path, error))?;
        let is_wav = format.is_none() && wav::is_signature(&head);
        match if is_wav { Some(Format::Wav) } else { named } {
            Some(Format::Raw(sample)) => {
                magic::warn_of_header(path, &head);
                Ok(raw(sample, Storage::contiguous(0..size)))
            }
            Some(Format::Wav) => wav::describe(path, &file, &head, size, &hints),
            Some(Format::Npy) => Err(Problem::new("`.npy` files can be written, but not read")
                .help("save the array with `tofile`, and name its type: `x.tofile('x.cf32')`")
                .param("path")),
            Some(Format::SigmfPair) => sigmf::describe_pair(path),
            Some(Format::SigmfArchive) => sigmf::describe_archive(path, &file, size),
            None => {
                let name = path.display();
                Err(needs_format(format!(
                    "the name `{name}` does not say how its samples are stored"
                )))
            }
        }
    }
}

/// Opens a file that can be read at any position, and gives its size.
pub(super) fn open(path: &Path) -> Result<(File, u64), Problem> {
    let metadata = fs::metadata(path).map_err(|error| missing(path, error))?;
    if !metadata.is_file() {
        return Err(unreadable(path, "it is not a regular file"));
    }
    let file = File::open(path).map_err(|error| unreadable(path, error))?;
    Ok((file, metadata.len()))
}

pub(super) fn unreadable(path: &Path, cause: impl Display) -> Problem {
    Problem::new(format!("cannot read `{}`: {cause}", path.display())).param("path")
}

pub(super) fn missing(path: &Path, cause: impl Display) -> Problem {
    let help = help_for_missing(path, "data paths are relative to the working directory");
    unreadable(path, cause).help(help)
}

/// Decided without opening the file, since opening a FIFO disturbs its writer.
fn is_stream(path: &Path) -> Result<bool, Problem> {
    if is_standard_stream(path) {
        return Ok(true);
    }
    let metadata = fs::metadata(path).map_err(|error| missing(path, error))?;
    Ok(metadata.file_type().is_fifo() || metadata.file_type().is_char_device())
}

fn refuse_collection(path: &Path) -> Result<(), Problem> {
    if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("sigmf-collection"))
    {
        return Err(unreadable(path, "a SigMF collection only lists recordings")
            .help("give each `.sigmf-meta` file of its `core:streams` a file_source of its own"));
    }
    Ok(())
}

fn needs_format(message: impl Into<String>) -> Problem {
    Problem::new(message)
        .help("set `format`: cu8 for rtl_sdr, ci8 for HackRF, ci16, or cf32 for GNU Radio")
        .param("format")
}
