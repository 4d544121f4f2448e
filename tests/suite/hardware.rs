//! Radios and sound cards, through the real libraries with no hardware behind them.

mod audio;
mod grc;
pub mod peers;
mod rtl_tcp;
mod soapy;

use serde_json::Value;

use crate::support::scratch::Scratch;
use crate::support::{Suite, Target};

const USUAL: &[Target] = &[Target::Cpu, Target::CheckedCpu, Target::Gpu];
const CPU: &[Target] = &[Target::Cpu];

/// As `tests!`, for bodies that all have the same needs.
macro_rules! needing {
    ($suite:expr, $group:literal, $needs:expr; $($body:ident on $targets:expr,)*) => {$(
        $suite.on($targets, concat!("hardware::", $group, "::", stringify!($body)), $needs, $body);
    )*};
}
use needing;

pub fn add(suite: &mut Suite) {
    audio::add(suite);
    grc::add(suite);
    rtl_tcp::add(suite);
    soapy::add(suite);
}

/// A `tag_debug` whose lines [`tags`] reads.
const TAGS: &str = "tag_debug(path = '${here}/tags.json')";

/// Each as `key=value@index`, and `+length` if it has one.
fn tags(scratch: &Scratch) -> Vec<String> {
    let describe = |line: &str| {
        let tag: Value = serde_json::from_str(line).unwrap();
        let length = tag.get("length").map_or(String::new(), |length| format!("+{length}"));
        format!("{}={}@{}{length}", tag["key"].as_str().unwrap(), tag["value"], tag["index"])
    };
    String::from_utf8(scratch.read("tags.json")).unwrap().lines().map(describe).collect()
}

/// Integers from `-limit` up to `limit`, in no order.
fn noise(count: usize, limit: i32) -> Vec<i16> {
    let mut random = fastrand::Rng::with_seed(count as u64);
    (0..count).map(|_| random.i32(-limit..limit) as i16).collect()
}

fn scaled(integers: &[i16], full_scale: f32) -> Vec<f32> {
    integers.iter().map(|x| f32::from(*x) / full_scale).collect()
}
