//! Bounds on the time and memory that an evaluation may take.

use jiff::Timestamp;

use super::account::overdraft;
use super::{Error, Result};

/// How deeply an expression, or a list, may nest.
const MAX_DEPTH: usize = 50;
/// The most elements in a list, nested ones included, or bytes in a string.
const MAX_SIZE: usize = cuflow_blocks::design::MAX_TAPS;
/// A step is one operation, or one element made or visited.
pub(super) const MAX_STEPS: usize = 2 * MAX_SIZE;
/// How deeply evaluation may recurse. Only lambdas that call each other get this far.
const MAX_LEVELS: usize = 14 * MAX_DEPTH;

/// The steps that an evaluation has left.
pub(crate) struct Budget {
    pub(super) steps_left: usize,
    /// Whether it is all that its flowgraph has left.
    pub(super) is_remainder: bool,
    levels_left: usize,
    is_overdrawn: bool,
    /// What the clock reads in this evaluation, if it may be read.
    pub(super) now: Option<Timestamp>,
}

impl Budget {
    pub fn new() -> Self {
        Self::of(MAX_STEPS)
    }

    pub fn of(steps: usize) -> Self {
        Self {
            steps_left: steps,
            is_remainder: false,
            levels_left: MAX_LEVELS,
            is_overdrawn: false,
            now: None,
        }
    }

    /// Whether more was asked of it than it had.
    pub fn is_overdrawn(&self) -> bool {
        self.is_overdrawn
    }

    pub(super) fn spend(&mut self, steps: usize) -> Result<()> {
        self.steps_left = self.steps_left.checked_sub(steps).ok_or_else(|| {
            self.is_overdrawn = true;
            if self.is_remainder {
                return overdraft();
            }
            Error::new(
                format!("evaluating this takes more than the limit of {MAX_STEPS} steps"),
                "use shorter lists, or move repeated work out of the loop into a variable",
            )
        })?;
        Ok(())
    }

    pub(super) fn descend(&mut self) -> Result<()> {
        self.levels_left = self.levels_left.checked_sub(1).ok_or_else(|| {
            Error::new("these calls are nested too deeply", "use a list comprehension")
        })?;
        Ok(())
    }

    pub(super) fn ascend(&mut self) {
        self.levels_left += 1;
    }

    /// Pays for `len` new elements. Call it before allocating them.
    pub(super) fn allocate(&mut self, len: usize) -> Result<()> {
        check_size(len)?;
        self.spend(len)
    }
}

pub(super) fn check_size(size: usize) -> Result<()> {
    if size > MAX_SIZE {
        let message = format!("this value is over the limit of {MAX_SIZE} elements");
        return Err(Error::new(message, "make it shorter"));
    }
    Ok(())
}

pub(super) fn check_depth(depth: usize) -> Result<()> {
    if depth > MAX_DEPTH {
        let message = format!("this is nested deeper than the limit of {MAX_DEPTH} levels");
        return Err(Error::new(message, "flatten it"));
    }
    Ok(())
}
