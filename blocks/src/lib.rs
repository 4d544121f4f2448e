//! The standard blocks of cuflow. They use only the API that any other block gets.

/// Embeds a file from `kernels/`.
macro_rules! kernel_file {
    ($name:literal) => {
        cuflow_core::KernelFile {
            name: $name,
            text: include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/../kernels/", $name)),
        }
    };
}

#[macro_use]
mod library;
#[macro_use]
mod number;

mod adsb;
mod app;
mod bits;
mod convert;
mod custom;
pub mod design;
mod each_output;
mod elementary;
mod files;
mod filter;
mod fourier;
mod json;
mod live_source;
mod loops;
mod math;
mod messages;
mod modulation;
#[cfg(test)]
#[path = "../../tests/mutation.rs"]
mod mutation;
mod network;
mod phase;
mod plots;
mod pmt;
#[doc(hidden)]
pub mod python;
mod radio;
mod rate;
mod refusal;
mod runs;
mod scan;
mod serial;
mod sources;
mod stream;

use cuflow_core::Registry;

/// Every standard block type.
pub fn registry() -> Registry {
    let families = [
        adsb::types(),
        app::types(),
        bits::types(),
        convert::types(),
        custom::types(),
        files::types(),
        filter::types(),
        fourier::types(),
        loops::types(),
        math::types(),
        messages::types(),
        modulation::types(),
        network::types(),
        plots::types(),
        python::types(),
        radio::types(),
        sources::types(),
        stream::types(),
    ];
    let mut registry = Registry::default();
    for block_type in families.into_iter().flatten() {
        registry.add(block_type);
    }
    registry
}
