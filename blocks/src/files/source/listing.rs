//! Finds the files that a pattern or a glob stands for, and puts them in order.

use std::path::{Path, PathBuf};

use cuflow_core::Problem;

use crate::files::recording::{missing, unreadable};
use crate::files::stamp::Pattern;

/// A longer number may be a time of day.
const MOST_COUNTER_DIGITS: usize = 5;

/// `None` where `path` names one file.
pub(super) fn list(path: &Path) -> Result<Option<Vec<PathBuf>>, Problem> {
    let text = path.to_string_lossy();
    let mut paths: Vec<PathBuf> = if path.symlink_metadata().is_ok() {
        return Ok(None);
    } else if let Some(pattern) = Pattern::of(path)? {
        let parts = pattern.existing().map_err(|error| unreadable(path, error))?;
        parts.into_iter().map(|(path, _)| path).collect()
    } else if text.contains(['*', '?', '[']) {
        matching(path).map_err(|error| unreadable(path, error))?
    } else {
        return Ok(None);
    };
    if paths.is_empty() {
        return Err(missing(path, "no file matches it"));
    }
    paths.sort_by_cached_key(|path| words(path));
    Ok(Some(paths))
}

/// The paths that a glob matches. The library's own walk panics at a name that is not UTF-8.
fn matching(glob: &Path) -> anyhow::Result<Vec<PathBuf>> {
    // As in a shell, so that hidden and half-written files are left out.
    let options =
        glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
    let mut found = vec![PathBuf::new()];
    for wanted in glob {
        for folder in std::mem::take(&mut found) {
            let (listed, literal) = (Path::new(".").join(&folder), folder.join(wanted));
            if literal.symlink_metadata().is_ok() {
                found.push(literal);
            } else if listed.is_dir() {
                let pattern = glob::Pattern::new(&wanted.to_string_lossy())?;
                for entry in listed.read_dir()? {
                    let name = entry?.file_name();
                    let is_match = pattern.matches_with(&name.to_string_lossy(), options);
                    found.extend(is_match.then(|| folder.join(name)));
                }
            }
        }
    }
    Ok(found)
}

/// In this order `x_9` comes before `x_10`.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Word {
    Number { value: u128, digits: usize },
    Text(Vec<u8>),
}

fn words(path: &Path) -> Vec<Word> {
    let word = |bytes: &[u8]| {
        let value = str::from_utf8(bytes).ok().and_then(|text| text.parse().ok());
        value.map_or_else(
            || Word::Text(bytes.into()),
            |value| Word::Number { value, digits: bytes.len() },
        )
    };
    let bytes = path.as_os_str().as_encoded_bytes();
    bytes.chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()).map(word).collect()
}

/// Whether two names differ only in a counter, which does not go up by one.
pub(super) fn counter_skips(earlier: &Path, later: &Path) -> bool {
    let (earlier, later) = (words(earlier), words(later));
    let differences: Vec<_> = earlier.iter().zip(&later).filter(|(a, b)| a != b).collect();
    match differences[..] {
        [(Word::Number { value: from, .. }, Word::Number { value: to, digits })] => {
            *digits <= MOST_COUNTER_DIGITS && from.checked_add(1) != Some(*to)
        }
        _ => false,
    }
}
