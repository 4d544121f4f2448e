//! Gets the text of a flowgraph file from the disk.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use cuflow_core::suggest;

use crate::expr::{Error, Result};
use crate::quota::{MAX_BYTES, check_bytes};
use crate::source::{Fault, Source, Use};

const CHECK_THE_PATH: &str = "check the path, which is taken from the working directory";
const NOT_A_RECORDING: &str =
    "a flowgraph is a TOML or a .grc file; a recording goes in the `path` of its `file_source`";

/// Reads the flowgraph at `path`, or the subgraph that `used` names.
pub(crate) fn read_source(
    path: &Path,
    used: Option<Use>,
) -> std::result::Result<Arc<Source>, Fault> {
    let bytes = read_bytes(path, &path.display().to_string()).map_err(|mut error| match &used {
        None => Fault::nowhere(error),
        Some(used) => {
            if error.help == CHECK_THE_PATH {
                error.help = "check the path, which is taken from this file's folder".into();
            }
            used.place.fault(error)
        }
    })?;
    match String::from_utf8(bytes) {
        Ok(text) => Ok(Source::new(path, &text, used)),
        Err(invalid) => {
            let source = Source::new(path, &String::from_utf8_lossy(invalid.as_bytes()), used);
            let mark_len =
                if invalid.as_bytes().starts_with("\u{feff}".as_bytes()) { 3 } else { 0 };
            let start = invalid.utf8_error().valid_up_to() - mark_len;
            let error = Error::new(
                "this character is not UTF-8, so the file has another encoding",
                "save the file as UTF-8",
            );
            Err(source.fault(error.at(&(start..start + char::REPLACEMENT_CHARACTER.len_utf8()))))
        }
    }
}

pub(crate) fn check_file_size(name: &str, bytes: usize) -> Result<()> {
    check_bytes(bytes, &format!("{name} is"), NOT_A_RECORDING)
}

fn read_bytes(path: &Path, name: &str) -> Result<Vec<u8>> {
    if path.is_dir() {
        return Err(Error::new(
            format!("{name} is a directory"),
            "name a flowgraph file within it",
        ));
    }
    let mut bytes = Vec::new();
    // A pipe or a device has no length to ask for.
    File::open(path)
        .and_then(|file| file.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes))
        .map_err(|error| unreadable(path, name, &error))?;
    check_file_size(name, bytes.len())?;
    match bytes[..] {
        [0xff, 0xfe, ..] => from_utf16(&bytes, u16::from_le_bytes),
        [0xfe, 0xff, ..] => from_utf16(&bytes, u16::from_be_bytes),
        [0, 1..0x80, 0, 1..0x80, ..] | [1..0x80, 0, 1..0x80, 0, ..] => {
            let message = format!("{name} is UTF-16 with no byte-order mark");
            return Err(Error::new(message, "save the file as UTF-8"));
        }
        _ => Some(bytes),
    }
    .filter(|bytes| !bytes.contains(&0))
    .ok_or_else(|| Error::new(format!("{name} is not a text file"), NOT_A_RECORDING))
}

/// As UTF-8, if it is whole. Notepad and PowerShell write it.
fn from_utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Option<Vec<u8>> {
    let (pairs, []) = bytes.as_chunks() else {
        return None;
    };
    let text = char::decode_utf16(pairs.iter().copied().map(unit));
    text.map(|letter| letter.ok()).collect::<Option<String>>().map(String::into_bytes)
}

fn unreadable(path: &Path, name: &str, error: &io::Error) -> Error {
    if error.kind() != io::ErrorKind::NotFound {
        return Error::new(
            format!("cannot read {name}: {error}"),
            "check the path and its permissions",
        );
    }
    let neighbours = flowgraphs_beside(path);
    let help = match path.file_name() {
        Some(wanted) if !neighbours.is_empty() => {
            suggest(&wanted.to_string_lossy(), neighbours.iter().map(String::as_str))
        }
        _ => CHECK_THE_PATH.into(),
    };
    Error::new(format!("{name} does not exist"), help)
}

fn flowgraphs_beside(path: &Path) -> Vec<String> {
    let folder = Path::new(".").join(path.parent().unwrap_or(path));
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let is_flowgraph =
        |name: &str| (name.ends_with(".toml") || name.ends_with(".grc")) && name != "cargo.toml";
    let mut names: Vec<String> = entries
        .filter_map(|entry| entry.file_name().into_string().ok())
        .filter(|name| is_flowgraph(&name.to_lowercase()))
        .collect();
    names.sort_unstable();
    names
}
