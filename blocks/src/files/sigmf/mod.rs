//! SigMF recordings: a pair of files, or a tar archive of the pair.

mod archive;
mod limits;
mod notes;
mod read;
mod write;

use std::path::{Path, PathBuf};

pub(super) use archive::{ArchiveFraming, describe_archive};
pub(super) use notes::Notes;
pub(super) use read::describe_pair;
pub(super) use write::Ledger;

use super::format::Format;

const META: &str = "sigmf-meta";
const DATA: &str = "sigmf-data";

// The keys of tags.
const CAPTURE: &str = "capture";
const ANNOTATION: &str = "annotation";
const EXTENSIONS: &str = "sigmf_extensions";

const FREQUENCY: &str = "core:frequency";
const DATETIME: &str = "core:datetime";
const GLOBAL_INDEX: &str = "core:global_index";
const SAMPLE_RATE: &str = "core:sample_rate";
const SAMPLE_START: &str = "core:sample_start";
const SAMPLE_COUNT: &str = "core:sample_count";
/// The fields that say where an entry lies in one dataset, and so do not travel.
const PLACE: [&str; 3] = [SAMPLE_START, SAMPLE_COUNT, "core:header_bytes"];

/// The metadata and data files of the pair that `path` names: either of them, or their stem.
pub(super) fn pair_paths(path: &Path) -> [PathBuf; 2] {
    let stem = match Format::from_extension(path) {
        Some(Format::SigmfPair) => path.with_extension(""),
        _ => path.into(),
    };
    let extension = path.extension().unwrap_or_default();
    [META, DATA].map(|wanted| {
        if extension.eq_ignore_ascii_case(wanted) {
            return path.into();
        }
        let mut name = stem.clone().into_os_string();
        name.push(".");
        if extension == "SIGMF-META" || extension == "SIGMF-DATA" {
            name.push(wanted.to_ascii_uppercase());
        } else {
            name.push(wanted);
        }
        name.into()
    })
}
