//! Radios and sound cards. None is opened, and no library is loaded, until a run starts.

mod audio;
mod feed;
mod rtl_tcp;
mod silence;
mod soapy;

use anyhow::Result;
use cuflow_core::{BlockType, Builder, Problem};

pub fn types() -> Vec<BlockType> {
    vec![audio::sink(), audio::source(), rtl_tcp::source(), soapy::sink(), soapy::source()]
}

/// The rate at which a sink plays: its `rate`, or else its input's.
fn playing_rate(builder: &Builder<'_>) -> Result<f64> {
    match (builder.get::<Option<f64>>("rate")?, builder.input(0).rate) {
        (Some(rate), Some(input)) if (rate / input - 1.0).abs() > 1e-6 && !builder.is_update() => {
            let name = builder.name();
            tracing::warn!("`{name}` plays {rate} samples a second, and its input has {input}");
            Ok(rate)
        }
        (Some(rate), _) | (None, Some(rate)) => Ok(rate),
        (None, None) => {
            let problem = Problem::new("the input's rate is not known");
            Err(problem.help("set `rate` on the source, or here").param("rate").into())
        }
    }
}

/// The names of one port for each channel.
fn port_names(only: &str, channels: usize) -> Vec<String> {
    match channels {
        1 => vec![only.into()],
        _ => (0..channels).map(|port| port.to_string()).collect(),
    }
}
