//! The `--check` layer: it follows every record, wait and declared access with vector clocks, and
//! fails the first access that the protocol leaves unordered, whatever the timing was.

mod clock;
mod model;
mod shadow;

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::backend::{Backend, Call, Handle, Kind, Question, Resource};
use crate::{Device, DeviceInfo, Error, Result};
use model::Model;

/// The most queries that a record on the CPU answers with "not yet".
const MOST_REFUSALS: u32 = 3;

pub struct Checker {
    inner: Device,
    info: DeviceInfo,
    state: Mutex<State>,
}

struct State {
    model: Model,
    kernels: HashMap<Handle, String>,
    /// Queries that each event has yet to refuse.
    lateness: HashMap<Handle, u32>,
    random: fastrand::Rng,
}

impl Checker {
    pub fn new(inner: Device, seed: u64) -> Self {
        let info = DeviceInfo { discrete: true, checked: true, ..inner.info().clone() };
        let state = Mutex::new(State {
            model: Model::default(),
            kernels: HashMap::new(),
            lateness: HashMap::new(),
            random: fastrand::Rng::with_seed(seed),
        });
        Self { inner, info, state }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits for a kernel, unseen by the clocks, so that a fault is laid at the right one.
    /// The lock is held meanwhile, so that no other thread meets the fault first.
    ///
    /// # Safety
    /// `stream` is alive.
    unsafe fn pin_fault(&self, state: &State, stream: Handle, kernel: &str) -> Result<()> {
        // SAFETY: the caller's stream is alive.
        match unsafe { self.inner.backend().call(stream, Call::Synchronize) } {
            Err(Error::Fault(cause)) => {
                let owner = state.model.owner(stream);
                Err(Error::Fault(format!("`{kernel}` of `{owner}`: {cause}")))
            }
            other => other,
        }
    }
}

impl Backend for Checker {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn create(&self, resource: Resource<'_>) -> Result<Handle> {
        let handle = self.inner.backend().create(resource)?;
        let mut state = self.state();
        match resource {
            Resource::Stream { owner, .. } => state.model.add_actor(handle, owner, false),
            Resource::HostStream { owner } => state.model.add_actor(handle, owner, true),
            Resource::Event(role) => state.model.add_event(handle, role),
            Resource::Ring { edge, bytes, .. } => state.model.add_ring(handle, edge, bytes as u64),
            Resource::Kernel(source) => drop(state.kernels.insert(handle, source.entry.clone())),
            Resource::Buffer { .. } | Resource::FftPlan { .. } => {}
        }
        Ok(handle)
    }

    unsafe fn destroy(&self, kind: Kind, handle: Handle) {
        let mut state = self.state();
        state.model.remove(handle);
        state.kernels.remove(&handle);
        state.lateness.remove(&handle);
        // SAFETY: as the caller promised.
        unsafe { self.inner.backend().destroy(kind, handle) }
    }

    unsafe fn call(&self, stream: Handle, call: Call<'_>) -> Result<()> {
        let state = &mut *self.state();
        match &call {
            Call::Wait(event) => state.model.wait(stream, *event),
            Call::Record(event) => {
                if self.info.gpu.is_none() {
                    state.lateness.insert(*event, state.random.u32(..=MOST_REFUSALS));
                }
                state.model.record(stream, *event)
            }
            Call::Open(access) => state.model.open(stream, access),
            Call::Close => state.model.close(stream),
            Call::Recycle(event) => state.model.recycle(stream, *event),
            _ => Ok(()),
        }
        .map_err(Error::Hazard)?;

        let kernel = match &call {
            Call::Launch { kernel, .. } => state.kernels.get(kernel).map(String::as_str),
            Call::Fft { .. } => Some("cuFFT"),
            _ => None,
        };
        // SAFETY: as the caller promised.
        unsafe {
            self.inner.backend().call(stream, call)?;
            kernel.map_or(Ok(()), |kernel| self.pin_fault(state, stream, kernel))
        }
    }

    unsafe fn query(&self, asker: Handle, event: Handle) -> Result<bool> {
        let mut state = self.state();
        if let Some(refusals @ 1..) = state.lateness.get_mut(&event) {
            *refusals -= 1;
            return Ok(false);
        }
        // SAFETY: as the caller promised.
        let complete = unsafe { self.inner.backend().query(asker, event) }?;
        if complete {
            state.model.observe(asker, event).map_err(Error::Hazard)?;
        }
        Ok(complete)
    }

    unsafe fn ask(&self, question: Question) -> Result<i64> {
        // SAFETY: as the caller promised.
        unsafe { self.inner.backend().ask(question) }
    }
}
