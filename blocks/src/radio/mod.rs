//! Radios and sound cards. None is opened, and no library is loaded, until a run starts.

mod audio;
mod feed;
mod rtl_tcp;
mod silence;
mod soapy;

use anyhow::Result;
use cuflow_core::{BlockType, Builder};

use crate::rate::known_rate;

pub fn types() -> Vec<BlockType> {
    vec![audio::sink(), audio::source(), rtl_tcp::source(), soapy::sink(), soapy::source()]
}

/// The rate at which a sink plays: its `rate`, or else its input's.
fn playing_rate(builder: &Builder<'_>) -> Result<f64> {
    let rate = known_rate(builder)?;
    let differs = |input: &f64| (rate / input - 1.0).abs() > 1e-6 && !builder.is_update();
    if let Some(input) = builder.input(0).rate.filter(differs) {
        let name = builder.name();
        tracing::warn!("`{name}` plays {rate} samples a second, and its input has {input}");
    }
    Ok(rate)
}

/// The names of one port for each channel.
fn port_names(only: &str, channels: usize) -> Vec<String> {
    match channels {
        1 => vec![only.into()],
        _ => (0..channels).map(|port| port.to_string()).collect(),
    }
}
