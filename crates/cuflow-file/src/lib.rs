//! Flowgraph files and the expression language of cuflow.
//!
//! ```
//! use cuflow_file::Flowfile;
//!
//! let text = r#"
//! version = 1
//! connect = ["zeros -> drain"]
//!
//! [vars]
//! rate = 2.4e6
//!
//! [blocks]
//! zeros = { type = "null_source", rate = "rate" }
//! drain = { type = "null_sink" }
//! "#;
//! let error = Flowfile::parse("idle.toml", text, &[("rat".into(), "1M".into())]).unwrap_err();
//! assert!(error.to_string().contains("did you mean `rate`?"));
//! ```

mod block;
mod connect;
mod controls;
mod diagnostic;
mod document;
mod expr;
mod flowfile;
mod grc;
mod limits;
mod load;
mod options;
mod parameter;
mod ports;
mod quota;
mod read;
mod setting;
mod source;
mod syntax;
mod vars;
mod wiring;

#[doc(hidden)]
pub use controls::{Control, Controls, Refusal, Widget};
pub use diagnostic::Diagnostic;
pub use flowfile::Flowfile;
#[doc(hidden)]
pub use grc::supported_ids as grc_ids;
pub use options::LoadOptions;
