//! Streams, events, memory and kernels for cuflow.
//!
//! A [`Device`] is a [`Backend`](backend::Backend) behind owning handles. CUDA and the CPU are
//! back ends; the checker is a layer over either. Every driver call and every mapping in cuflow
//! is in this crate.

pub mod backend;
mod bridge;
mod check;
mod cpu;
pub mod cuda;
mod device;
mod error;
pub mod host_memory;
mod host_ring;
mod kernel;
mod memory;
mod readback;
mod stream;

pub use bridge::Bridge;
pub use device::{Device, DeviceInfo, GpuInfo};
pub use error::{Error, Result};
pub use kernel::{FftPlan, Kernel, KernelArg, KernelSource, LaunchShape};
pub use memory::{DeviceBuffer, DeviceSlice, Memory, Ring};
pub use readback::Readback;
pub use stream::{Event, Stream};
