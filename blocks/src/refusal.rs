//! The error for a parameter that a block cannot take.

use cuflow_core::Problem;

/// What is wrong with a parameter, and how to mend it.
pub fn refuse(param: &str, message: impl Into<String>, help: impl Into<String>) -> anyhow::Error {
    Problem::new(message).help(help).param(param).into()
}
