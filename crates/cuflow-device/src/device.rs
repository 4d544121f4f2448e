use std::fmt;
use std::sync::Arc;

use crate::backend::{Backend, Handle, Kind, Question, Resource};
use crate::check::Checker;
use crate::cpu::Cpu;
use crate::cuda::Cuda;
use crate::{Memory, Result, host_memory, host_ring};

/// What a device is.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// A name to show.
    pub name: String,
    /// The card, if kernels run on one.
    pub gpu: Option<GpuInfo>,
    /// Whether device memory is apart from the host's, so that data is copied between them.
    pub discrete: bool,
    /// Whether the checker is watching.
    pub checked: bool,
}

/// The properties of a card that launches and rings are shaped by.
#[derive(Clone, Debug)]
pub struct GpuInfo {
    /// Its number among the driver's cards.
    pub ordinal: u32,
    /// Compute capability, as in `sm_90`.
    pub arch: u32,
    /// Streaming multiprocessors.
    pub multiprocessors: u32,
    /// The most shared memory that a block can be given, in bytes.
    pub shared_bytes: u32,
    /// The size of the L2 cache in bytes.
    pub l2_bytes: usize,
    /// Device memory in bytes.
    pub memory_bytes: usize,
    /// Device rings are multiples of this many bytes.
    pub ring_granularity: usize,
}

/// Where a flowgraph runs. Clones share the device.
#[derive(Clone)]
pub struct Device(Arc<Described<dyn Backend>>);

/// Every window asks what its device is, so the answer is kept at hand.
struct Described<B: ?Sized> {
    info: DeviceInfo,
    backend: B,
}

impl Device {
    /// The host's processors.
    pub fn cpu() -> Self {
        Self::from_backend(Cpu::new())
    }

    /// The NVIDIA card with this ordinal, through its primary context.
    pub fn cuda(ordinal: u32) -> Result<Self> {
        Cuda::open(ordinal).map(Self::from_backend)
    }

    /// This device under the checker, which fails any call that the protocol leaves unordered.
    /// Over the CPU it also stands in for a card, whose completions come late in an order that
    /// `seed` decides.
    #[must_use]
    pub fn checked(&self, seed: u64) -> Self {
        Self::from_backend(Checker::new(self.clone(), seed))
    }

    /// What the device is.
    pub fn info(&self) -> &DeviceInfo {
        &self.0.info
    }

    /// Rings in `memory` are multiples of this many bytes.
    pub fn ring_granularity(&self, memory: Memory) -> usize {
        match (memory, &self.info().gpu) {
            (Memory::Device, Some(gpu)) => gpu.ring_granularity,
            _ => host_ring::page_size(),
        }
    }

    /// The most that rings in `memory` can come to: what the card has free, or all that the host
    /// lets this process have.
    pub fn room(&self, memory: Memory) -> Result<usize> {
        if memory != Memory::Device || self.info().gpu.is_none() {
            return Ok(host_memory::limit());
        }
        // SAFETY: the question holds no handle.
        unsafe { self.backend().ask(Question::FreeBytes) }.map(|bytes| bytes as usize)
    }

    /// Wraps a back end or a layer.
    #[doc(hidden)]
    pub fn from_backend(backend: impl Backend + 'static) -> Self {
        Self(Arc::new(Described { info: backend.info().clone(), backend }))
    }

    /// What a layer passes its calls on to.
    #[doc(hidden)]
    pub fn backend(&self) -> &dyn Backend {
        &self.0.backend
    }

    pub(crate) fn create(&self, resource: Resource<'_>) -> Result<Owned> {
        Ok(Owned {
            handle: self.backend().create(resource)?,
            kind: resource.kind(),
            device: self.clone(),
        })
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.info().fmt(f)
    }
}

/// A resource that is destroyed on drop.
pub(crate) struct Owned {
    pub handle: Handle,
    pub kind: Kind,
    pub device: Device,
}

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: the handle is ours, and whoever queued work on it promised to let that finish.
        unsafe { self.device.backend().destroy(self.kind, self.handle) }
    }
}
