//! `soapy_source` and `soapy_sink`, for any radio that SoapySDR has a driver for.

mod api;
mod clock;
mod device;
mod format;
mod radio;
mod sink;
mod source;
mod stream;
mod tuning;

pub use sink::block_type as sink;
pub use source::block_type as source;

/// The pairs of SoapySDR's `key=value,key=value`.
fn pairs(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let entries = text.split(',').map(|entry| entry.split_once('=').unwrap_or((entry, "")));
    entries.map(|(key, value)| (key.trim(), value.trim())).filter(|(key, _)| !key.is_empty())
}
