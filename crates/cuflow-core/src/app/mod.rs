//! The two ends by which a program feeds a running flowgraph and drains it.
//!
//! A block's thread makes the protocol's waits, and then lends its window to the program. When
//! that comes back, it makes the records. So the program works in the ring itself.

mod blocks;
mod either;
mod exchange;
mod sink;
mod source;

use std::fmt;
use std::sync::{Arc, Mutex};

use crate::problem::suggest;
use crate::sync::lock_plain;

pub use either::{AppEnd, AppLease};
pub(crate) use exchange::{Exchange, Role};
pub use sink::{AppSink, SinkLease};
pub use source::{AppSource, SourceLease};

/// Why a call on an [`AppSource`] or an [`AppSink`] did nothing.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum AppError {
    /// The time ran out. The call may be made again.
    TimedOut,
    /// The source takes no more: it was finished, the run was stopped, or nothing reads it now.
    Ended,
    /// The run has failed, and [`Run::wait`](crate::Run::wait) says why.
    Failed,
    /// The call was wrong, as this says.
    Misuse(String),
    /// The device refused a call.
    Device(cuflow_device::Error),
}

impl fmt::Display for AppError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TimedOut => f.write_str("the time ran out"),
            Self::Ended => f.write_str("the stream has ended"),
            Self::Failed => f.write_str("the run has failed"),
            Self::Misuse(message) => f.write_str(message),
            Self::Device(error) => error.fmt(f),
        }
    }
}

impl std::error::Error for AppError {}

impl From<cuflow_device::Error> for AppError {
    fn from(error: cuflow_device::Error) -> Self {
        Self::Device(error)
    }
}

/// A run's app blocks, until the program takes each.
pub(crate) struct Endpoints(Vec<Endpoint>);

struct Endpoint {
    name: String,
    role: Role,
    untaken: Mutex<Option<Arc<Exchange>>>,
}

impl Endpoints {
    pub fn new(exchanges: impl Iterator<Item = Arc<Exchange>>) -> Self {
        let endpoint = |exchange: Arc<Exchange>| Endpoint {
            name: exchange.name.clone(),
            role: exchange.role,
            untaken: Some(exchange).into(),
        };
        Self(exchanges.map(endpoint).collect())
    }

    /// With no `role`, either will do.
    pub fn take(&self, role: Option<Role>, name: &str) -> Result<Arc<Exchange>, AppError> {
        let mut alike = self.0.iter().filter(|end| role.is_none_or(|role| role == end.role));
        let names = alike.clone().map(|endpoint| &*endpoint.name);
        let Some(endpoint) = alike.find(|endpoint| endpoint.name == name) else {
            let kind = role.map_or("app block".into(), |role| role.to_string());
            let help = suggest(name, names);
            return Err(AppError::Misuse(format!("there is no {kind} named `{name}`; {help}")));
        };
        let taken = || AppError::Misuse(format!("`{name}` has been taken already"));
        lock_plain(&endpoint.untaken).take().ok_or_else(taken)
    }
}
