use std::marker::PhantomData;
use std::ops::Range;

use crate::backend::{Handle, Resource};
use crate::device::Owned;
use crate::{Device, Result};

/// Where a ring lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Memory {
    /// Ordinary host memory.
    Host,
    /// Host memory that the device can copy to and from while the host carries on.
    Pinned,
    /// The device's own memory.
    Device,
}

/// Memory mapped twice in a row, so that any window of up to its capacity is contiguous.
pub struct Ring {
    owned: Owned,
    memory: Memory,
    capacity: usize,
}

impl Ring {
    /// A ring of at least `bytes` for the edge of that name.
    pub fn new(device: &Device, edge: &str, memory: Memory, bytes: usize) -> Result<Self> {
        let bytes = bytes.max(1).next_multiple_of(device.ring_granularity(memory));
        Ok(Self {
            owned: device.create(Resource::Ring { edge, memory, bytes })?,
            memory,
            capacity: bytes,
        })
    }

    /// Its size in bytes.
    pub fn capacity(&self) -> usize {
        self.capacity
    }

    /// The bytes at these positions, which count on past the capacity.
    #[inline]
    pub fn window(&self, range: Range<u64>) -> DeviceSlice<'_> {
        let len = (range.end - range.start) as usize;
        assert!(len <= self.capacity, "a window is larger than its ring");
        DeviceSlice {
            address: self.owned.handle.0 + range.start % self.capacity as u64,
            len,
            on_device: self.memory == Memory::Device,
            host_visible: self.memory != Memory::Device || self.device().info().gpu.is_none(),
            owner: PhantomData,
        }
    }

    pub(crate) fn device(&self) -> &Device {
        &self.owned.device
    }

    pub(crate) fn handle(&self) -> Handle {
        self.owned.handle
    }
}

/// Device memory that a block keeps: taps, state, scratch space.
pub struct DeviceBuffer {
    owned: Owned,
    len: usize,
}

impl DeviceBuffer {
    /// `bytes` of memory, with whatever it held before.
    pub fn new(device: &Device, bytes: usize) -> Result<Self> {
        Ok(Self { owned: device.create(Resource::Buffer { bytes: bytes.max(1) })?, len: bytes })
    }

    /// All of it.
    pub fn slice(&self) -> DeviceSlice<'_> {
        DeviceSlice {
            address: self.owned.handle.0,
            len: self.len,
            on_device: true,
            host_visible: self.owned.device.info().gpu.is_none(),
            owner: PhantomData,
        }
    }

    pub(crate) fn address(&self) -> &u64 {
        &self.owned.handle.0
    }
}

/// Bytes that device work can be given. As a kernel argument it is a pointer.
#[derive(Clone, Copy, Debug)]
pub struct DeviceSlice<'a> {
    pub(crate) address: u64,
    len: usize,
    on_device: bool,
    host_visible: bool,
    owner: PhantomData<&'a ()>,
}

impl<'a> From<&'a DeviceBuffer> for DeviceSlice<'a> {
    fn from(buffer: &'a DeviceBuffer) -> Self {
        buffer.slice()
    }
}

impl<'a> DeviceSlice<'a> {
    pub(crate) fn of_host(bytes: &'a [u8]) -> Self {
        Self {
            address: bytes.as_ptr() as u64,
            len: bytes.len(),
            on_device: false,
            host_visible: true,
            owner: PhantomData,
        }
    }

    /// The address of its first byte.
    pub fn address(self) -> u64 {
        self.address
    }

    /// Its length in bytes.
    pub fn len(self) -> usize {
        self.len
    }

    /// Whether it holds nothing.
    pub fn is_empty(self) -> bool {
        self.len == 0
    }

    /// These bytes of it.
    #[must_use]
    pub fn part(self, range: Range<usize>) -> Self {
        assert!(range.start <= range.end && range.end <= self.len, "out of bounds");
        Self { address: self.address + range.start as u64, len: range.len(), ..self }
    }

    /// Whether it is device memory, rather than the host's.
    pub fn on_device(self) -> bool {
        self.on_device
    }

    /// The bytes, for the host to read.
    ///
    /// # Safety
    /// Nothing writes them while the slice lives.
    ///
    /// # Panics
    /// If they are on a card.
    pub unsafe fn as_host(self) -> &'a [u8] {
        assert!(self.host_visible, "the host cannot read GPU memory");
        // SAFETY: the memory is mapped for `'a`, and the caller excludes writers.
        unsafe { std::slice::from_raw_parts(self.address as *const u8, self.len) }
    }

    /// The bytes, for the host to write.
    ///
    /// # Safety
    /// Nothing else uses them while the slice lives.
    ///
    /// # Panics
    /// If they are on a card.
    pub unsafe fn as_host_mut(self) -> &'a mut [u8] {
        assert!(self.host_visible, "the host cannot write GPU memory");
        // SAFETY: the memory is mapped for `'a`, and the caller excludes other users.
        unsafe { std::slice::from_raw_parts_mut(self.address as *mut u8, self.len) }
    }
}
