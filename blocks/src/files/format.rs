//! Which kind of file a path or a `format` parameter names.

use std::path::Path;

use cuflow_core::{Problem, suggest};

use super::sample::SampleFormat;

/// A kind of file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Format {
    Raw(SampleFormat),
    Wav,
    SigmfPair,
    SigmfArchive,
    /// Only written.
    Npy,
}

const USUAL_NAMES: [&str; 13] = [
    "cu8",
    "ci8",
    "ci16",
    "cf32",
    "u8",
    "i8",
    "i16",
    "i32",
    "f32",
    "wav",
    "sigmf",
    "sigmf-meta",
    "npy",
];

impl Format {
    /// The value of a `format` parameter, or `None` for "auto".
    pub fn from_param(text: &str) -> Result<Option<Self>, Problem> {
        if text.eq_ignore_ascii_case("auto") {
            return Ok(None);
        }
        let format = Self::from_name(text.trim_start_matches('.')).ok_or_else(|| {
            Problem::new(format!("there is no file format `{text}`"))
                .help(suggest(text, USUAL_NAMES))
                .param("format")
        })?;
        Ok(Some(format))
    }

    pub fn from_extension(path: &Path) -> Option<Self> {
        Self::from_name(path.extension()?.to_str()?)
    }

    fn from_name(name: &str) -> Option<Self> {
        match &*name.to_ascii_lowercase() {
            "wav" | "wave" | "rf64" => Some(Self::Wav),
            "sigmf-meta" | "sigmf-data" => Some(Self::SigmfPair),
            "sigmf" => Some(Self::SigmfArchive),
            "npy" => Some(Self::Npy),
            raw => SampleFormat::from_name(raw).map(Self::Raw),
        }
    }
}

/// Refuses a name that promises compression, which would otherwise pass for raw samples.
pub(super) fn refuse_compressed(path: &Path) -> Result<(), Problem> {
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    let compressed = ["gz", "xz", "bz2", "zst", "zip", "7z", "tgz", "ziq", "flac", "mp3", "ogg"];
    if compressed.iter().any(|known| extension == *known) {
        let message = format!("`{}` names a compressed file", path.display());
        return Err(Problem::new(message)
            .help("use an uncompressed file, or pipe raw samples through `-`")
            .param("path"));
    }
    Ok(())
}
