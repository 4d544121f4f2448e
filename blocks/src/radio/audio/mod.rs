//! `audio_sink` and `audio_source`, on ALSA.

mod pcm;
mod sink;
mod source;

use anyhow::Result;
use cuflow_core::{Kind, Param};

use crate::refusal::refuse;

pub use sink::block_type as sink;
pub use source::block_type as source;

const MOST_CHANNELS: usize = 32;
/// Samples travel as int16, which every card takes.
const FULL_SCALE: f64 = 32768.0;

fn pcm_param() -> Param {
    let doc = "ALSA's name for the sound card, such as `plughw:1` or `pulse`.";
    Param::new("pcm", Kind::Text, doc).default("default")
}

fn whole_rate(rate: f64) -> Result<u32> {
    let whole = rate.round() as u32;
    if (f64::from(whole) / rate - 1.0).abs() > 1e-6 {
        let message = format!("a sound card cannot run at {rate} samples a second");
        let help = "use a usual rate, such as 48000, with a rational_resampler";
        return Err(refuse("rate", message, help));
    }
    Ok(whole)
}
