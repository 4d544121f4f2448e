//! Notices a header at the start of what is being read as raw samples.

use std::path::Path;

const TAR_MAGIC_AT: usize = 257;
/// Enough to tell any of them.
pub(super) const HEAD_BYTES: usize = TAR_MAGIC_AT + 6;

/// Gives whether `head` is, or begins with, another format's header.
pub(super) fn warn_of_header(path: &Path, head: &[u8]) -> bool {
    let kind = match head {
        // Its magic number is short, so its flags and its system must be possible too.
        [0x1f, 0x8b, 8, 0..32, _, _, _, _, 0 | 2 | 4, 0..=13 | 19 | 255, ..] => "gzip",
        _ if head.starts_with(b"\x93NUMPY") => "NumPy",
        _ if super::wav::is_signature(head) => "WAV",
        _ if matches!(head.get(TAR_MAGIC_AT..HEAD_BYTES), Some(b"ustar\0" | b"ustar ")) => "tar",
        _ => return false,
    };
    tracing::warn!("`{}` begins with a {kind} header, but is read as raw samples", path.display());
    true
}
