//! The C library. `include/cuflow.h` is generated from these files, and has their comments.
//!
//! Every function trusts its caller for what C cannot check: a pointer is null, or is what the
//! header says. That is the one safety contract of them all.

#![allow(non_camel_case_types, clippy::missing_safety_doc)]

mod port;
mod run;
mod status;

pub use run::CUFLOW_FOREVER;
