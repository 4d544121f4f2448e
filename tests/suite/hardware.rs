//! Tests.

use crate::support::Suite;

pub fn add(_: &mut Suite) {}
