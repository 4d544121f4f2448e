//! Chooses how a stream is stored, and refuses a choice that would misrepresent it.

use std::path::Path;

use cuflow_core::Problem;

use crate::files::format::{Format, refuse_compressed};
use crate::files::sample::{SampleFormat, Scalar};

/// From the `format` parameter, else the extension, else the stream's `own` layout.
pub(super) fn format(path: &Path, param: &str, own: SampleFormat) -> Result<Format, Problem> {
    match (Format::from_param(param)?, Format::from_extension(path)) {
        (Some(Format::Raw(_)), Some(named)) if !matches!(named, Format::Raw(_)) => {
            let name = path.display();
            Err(Problem::new(format!("`{param}` would leave `{name}` with no header"))
                .help("remove `format`, and choose the numbers with `sample_type`")
                .param("format"))
        }
        (Some(format), _) | (None, Some(format)) => Ok(format),
        (None, None) => {
            refuse_compressed(path).and(refuse_foreign(path, own)).map(|()| Format::Raw(own))
        }
    }
}

/// Refuses a name that promises a format which we do not write.
fn refuse_foreign(path: &Path, own: SampleFormat) -> Result<(), Problem> {
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    let foreign = [
        "csv", "tsv", "txt", "json", "mat", "h5", "hdf5", "npz", "png", "jpg", "jpeg", "w64",
        "aiff", "m4a", "opus", "tar",
    ];
    if !foreign.iter().any(|known| extension == *known) {
        return Ok(());
    }
    let (name, extension) = (path.display(), extension.display());
    Err(Problem::new(format!("`{name}` would hold raw samples: `.{extension}` is not written"))
        .help(format!("use `.{own}`, `.wav`, `.sigmf` or `.npy`, or set `format = \"{own}\"`"))
        .param("path"))
}

/// How `format` is to store a stream laid out as `own`, given the `sample_type` parameter.
pub(super) fn sample_format(
    format: Format,
    asked: Option<Scalar>,
    own: SampleFormat,
) -> Result<SampleFormat, Problem> {
    let refuse = |message: &str, help: &str| {
        let problem = Problem::new(message).help(help);
        Err(if asked.is_some() { problem.param("sample_type") } else { problem.input(0) })
    };
    let scalar = match (format, asked.unwrap_or(own.scalar)) {
        (Format::Raw(_), _) if asked.is_some() => {
            let help = "choose a raw file's numbers with its extension or `format`";
            return refuse("`sample_type` applies only to WAV and SigMF", help);
        }
        (Format::Raw(sample), _) => return check_fit(sample, own),
        (Format::Wav, Scalar::F32) if asked.is_none() => Scalar::I16,
        (Format::Wav, Scalar::U8) => Scalar::WavU8,
        (Format::Wav, Scalar::I8) => {
            return refuse("8-bit WAV is unsigned", "write floats as u8 or i16, or use SigMF");
        }
        (Format::SigmfPair | Format::SigmfArchive, Scalar::I24) => {
            return refuse("SigMF has no 24-bit type", "use i32 or f32");
        }
        (_, scalar) => scalar,
    };
    check_fit(SampleFormat::new(scalar, own.complex), own)
}

fn check_fit(sample: SampleFormat, own: SampleFormat) -> Result<SampleFormat, Problem> {
    let same_kind = SampleFormat { complex: own.complex, ..sample };
    let help = if !own.scalar.is_float() && sample.dtype() != own.dtype() {
        format!(
            "integers are written as they are: store them as `{own}`, or convert them to floats"
        )
    } else if own.complex && !sample.complex {
        format!("store it as `{same_kind}`, or put complex_to_real or complex_to_mag before it")
    } else if sample.complex && !own.complex {
        format!("store it as `{same_kind}`, or put float_to_complex before it")
    } else {
        return Ok(sample);
    };
    let given = own.stream_dtype();
    let message = format!("it is to store `{sample}` samples, but is given {given}");
    Err(Problem::new(message).help(help).input(0))
}
