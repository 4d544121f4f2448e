//! The Python blocks of one run, for those who watch it from outside.

use std::collections::HashMap;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{Arc, Mutex, OnceLock};
use std::thread::{self, ThreadId};

use anyhow::Result;
use cuflow::lock;
use pyo3::prelude::*;

use crate::declaration::Declaration;
use crate::interpreter::attach;

#[derive(Default)]
pub struct Roster {
    /// Those that were made from a class that a file names.
    instances: Mutex<HashMap<String, Arc<Declaration>>>,
    members: Mutex<Vec<Arc<Member>>>,
}

pub struct Member {
    name: String,
    thread: OnceLock<ThreadId>,
    /// Counts its entries to the interpreter and its exits, so it is odd while it is in there.
    crossings: AtomicU64,
}

impl Member {
    /// As [`attach`], from the block's thread. The first call is the one that starts the block.
    pub fn attach<T>(&self, body: impl FnOnce(Python<'_>) -> Result<T>) -> Result<T> {
        self.thread.get_or_init(|| thread::current().id());
        self.crossings.fetch_add(1, Relaxed);
        let result = attach(body);
        self.crossings.fetch_add(1, Release);
        result
    }
}

impl Roster {
    pub fn note_instance(&self, name: &str, declaration: &Arc<Declaration>) {
        lock(&self.instances).entry(name.into()).or_insert_with(|| declaration.clone());
    }

    pub fn instance(&self, py: Python<'_>, name: &str) -> Option<Py<PyAny>> {
        lock(&self.instances).get(name).map(|declaration| declaration.block.clone_ref(py))
    }

    pub fn enrol(&self, name: String) -> Arc<Member> {
        let member = Arc::new(Member { name, thread: OnceLock::new(), crossings: 0.into() });
        lock(&self.members).push(member.clone());
        member
    }

    pub fn have_all_started(&self) -> bool {
        lock(&self.members).iter().all(|member| member.crossings.load(Acquire) >= 2)
    }

    pub fn has_this_thread(&self) -> bool {
        let this = thread::current().id();
        lock(&self.members).iter().any(|member| member.thread.get() == Some(&this))
    }

    /// Each block that is in Python code, with a number that is the same for the same call.
    pub fn calls(&self) -> Vec<(String, u64)> {
        let call = |member: &Arc<Member>| (member.name.clone(), member.crossings.load(Relaxed));
        lock(&self.members).iter().map(call).filter(|(_, count)| count % 2 == 1).collect()
    }
}
