//! Names streams and batches for NVIDIA's profilers. Without one, nothing is loaded or called.

use std::ffi::{CString, c_char, c_int};
use std::sync::OnceLock;

use super::CudaLibrary;
use crate::Result;

/// What a profiler sets, to have NVTX report to it.
const PROFILER: &str = "NVTX_INJECTION64_PATH";

struct Api {
    name_stream: unsafe extern "C" fn(u64, *const c_char),
    push: unsafe extern "C" fn(*const c_char) -> c_int,
    pop: unsafe extern "C" fn() -> c_int,
}

impl Api {
    fn load() -> Result<Self> {
        let (nvtx, library) = (CudaLibrary::Nvtx, CudaLibrary::Nvtx.load()?);
        // SAFETY: these are their types in nvToolsExt.h and nvToolsExtCuda.h.
        unsafe {
            Ok(Self {
                name_stream: nvtx.symbol(library, "nvtxNameCuStreamA")?,
                push: nvtx.symbol(library, "nvtxRangePushA")?,
                pop: nvtx.symbol(library, "nvtxRangePop")?,
            })
        }
    }

    fn get() -> Option<&'static Self> {
        static API: OnceLock<Option<Api>> = OnceLock::new();
        let load = || {
            std::env::var_os(PROFILER)?;
            Self::load()
                .inspect_err(|error| tracing::warn!("the profile has no names: {error}"))
                .ok()
        };
        API.get_or_init(load).as_ref()
    }
}

/// A name that a profiler shows.
pub struct ProfilerLabel {
    api: &'static Api,
    text: CString,
}

/// A range on this thread's timeline, which ends when it is dropped.
pub struct ProfilerRange(&'static Api);

impl ProfilerLabel {
    /// `None` unless a profiler is watching.
    pub fn new(name: &str) -> Option<Self> {
        Some(Self { api: Api::get()?, text: CString::new(name.replace('\0', "")).ok()? })
    }

    /// Begins a range of this name.
    pub fn enter(&self) -> ProfilerRange {
        // SAFETY: the text ends in a zero, and is copied.
        unsafe { (self.api.push)(self.text.as_ptr()) };
        ProfilerRange(self.api)
    }

    /// # Safety
    /// `stream` is a live `CUstream`.
    pub(super) unsafe fn name_stream(&self, stream: u64) {
        // SAFETY: as the caller promised, and the text is copied.
        unsafe { (self.api.name_stream)(stream, self.text.as_ptr()) }
    }
}

impl Drop for ProfilerRange {
    fn drop(&mut self) {
        // SAFETY: it takes nothing.
        unsafe { (self.0.pop)() };
    }
}
