//! The repository's own files, which a suite that was copied to another host lacks.

use std::path::{Path, PathBuf};

use super::Need;

pub const IN_CHECKOUT: Need = Need::That(|| checkout().join("README.md").is_file());

pub fn checkout() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap().into()
}
