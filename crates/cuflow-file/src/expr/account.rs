//! A bound on all of a flowgraph's evaluations together, since each could use a whole budget.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use cuflow_core::Value;

use super::budget::MAX_STEPS;
use super::{Budget, Error, Object, Result};

const MAX_STEPS_IN_ALL: usize = 2 * MAX_STEPS;

/// One user's share of the steps that a flowgraph has taken. Dropping it gives them back.
#[derive(Default)]
pub(crate) struct Account {
    all: Arc<AtomicUsize>,
    own: AtomicUsize,
    is_overdrawn: AtomicBool,
}

pub(super) fn overdraft() -> Error {
    Error::new(
        format!("the flowgraph's values take over the limit of {MAX_STEPS_IN_ALL} steps in all"),
        "use shorter lists, or fewer of them; one block can filter many channels as a shaped item",
    )
}

impl Account {
    /// Another user of the same flowgraph.
    pub fn share(&self) -> Self {
        Self { all: self.all.clone(), own: 0.into(), is_overdrawn: false.into() }
    }

    /// Gives `work` a budget, and pays for what it uses.
    pub fn pay<T>(&self, work: impl FnOnce(&mut Budget) -> T) -> T {
        let left = MAX_STEPS_IN_ALL.saturating_sub(self.all.load(Relaxed));
        let steps = if self.is_overdrawn.load(Relaxed) { 0 } else { left.min(MAX_STEPS) };
        let mut budget = Budget::of(steps);
        budget.is_remainder = steps < MAX_STEPS;
        let result = work(&mut budget);
        self.all.fetch_add(steps - budget.steps_left, Relaxed);
        self.own.fetch_add(steps - budget.steps_left, Relaxed);
        self.is_overdrawn.fetch_or(budget.is_remainder && budget.is_overdrawn(), Relaxed);
        result
    }

    pub fn spend(&self, steps: usize) -> Result<()> {
        self.pay(|budget| budget.spend(steps))
    }

    /// Pays for a block's own copy of `object`, which costs nothing to name.
    pub fn copy(&self, object: &Object) -> Result<Value> {
        self.spend(object.size()).map(|()| object.to_value())
    }

    /// Fails if it has been refused steps that a budget of its own would have had.
    pub fn check(&self) -> Result<()> {
        if self.is_overdrawn.load(Relaxed) { Err(overdraft()) } else { Ok(()) }
    }

    /// Gives back its steps, before the same work is done again.
    pub fn refund(&self) {
        self.all.fetch_sub(self.own.swap(0, Relaxed), Relaxed);
        self.is_overdrawn.store(false, Relaxed);
    }
}

impl Drop for Account {
    fn drop(&mut self) {
        self.refund();
    }
}
