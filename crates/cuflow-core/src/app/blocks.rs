//! The flowgraph's side of an app source and an app sink.

use std::sync::Arc;

use anyhow::{Result, ensure};
use cuflow_device::{Bridge, DeviceBuffer, DeviceSlice};

use super::exchange::{Exchange, Extent, Role, Saved, State, Window};
use crate::block::{Batch, Block, Builder, Done, Place, Setup, Stage, Work};
use crate::signal::Signal;

impl Builder<'_> {
    /// The stage of an `app_source` that gives `signal`, or with none, of an `app_sink`.
    #[doc(hidden)]
    pub fn app_stage(&self, gives: Option<Signal>, on_device: bool) -> Stage {
        let exchange = match &gives {
            Some(signal) => Exchange::new(self.name(), Role::Source, signal.clone()),
            None => Exchange::new(self.name(), Role::Sink, self.input(0).clone()),
        };
        let shared = exchange.clone();
        let make = move |setup: &Setup<'_>| {
            shared.state().bridge = setup.gpu().map(|_| Bridge::new(setup.stream())).transpose()?;
            Ok(AppBlock(shared))
        };
        let place = if on_device { Place::Device } else { Place::Host };
        Stage { place, exchange: Some(exchange), ..Stage::host(Vec::from_iter(gives), make) }
    }
}

struct AppBlock(Arc<Exchange>);

impl AppBlock {
    fn give(&self, mut work: Work<'_>) -> Result<Done> {
        let exchange = &self.0;
        let (address, items) = (work.device_output(0).address(), work.items());
        let extent = Extent { address, items, index: work.index() };
        let mut state = exchange.state();
        state.ring.get_or_insert_with(|| work.keep_output(0));
        state.windows.push_back(Window { extent, tags: Vec::new() });
        drop(state);
        exchange.wake_program();

        let mut state = work.await_outside(|| {
            let state = exchange.state();
            (state.committed.is_some() || state.closed || work.stopping()).then_some(state)
        });
        state.windows.clear();
        let committed = state.committed.take();
        state.ended = committed.is_none();
        state.tags.drain(..).try_for_each(|tag| work.add_tag(0, tag))?;
        drop(state);
        work.produce(0, committed.unwrap_or(0));
        if committed.is_none() {
            work.end_stream();
        }
        work.mark_work_done()
    }

    fn take(&self, mut work: Work<'_>) -> Result<Done> {
        let exchange = &self.0;
        let (address, items) = (work.device_input(0).address(), work.items());
        let extent = Extent { address, items, index: work.index() };
        let mut state = exchange.state();
        state.ring.get_or_insert_with(|| work.keep_input(0));
        state.windows.push_back(Window { extent, tags: work.tags(0).to_vec() });
        drop(state);
        exchange.wake_program();

        let is_lent = |state: &State| state.leased && state.windows.len() == 1;
        let mut state = work.await_outside(|| {
            let state = exchange.state();
            let may_leave = !is_lent(&state) && (state.closed || work.stopping());
            let has_failed = exchange.has_failed(is_lent(&state));
            (state.windows.is_empty() || may_leave || has_failed).then_some(state)
        });
        // Without the records the window is never overwritten, so a lease on it stays good.
        ensure!(!exchange.has_failed(is_lent(&state)), "the run has failed");
        if state.closed {
            state.windows.pop_back();
            work.end_stream();
        } else {
            save_unread(&mut state, &work)?;
        }
        drop(state);
        work.mark_work_done()
    }
}

/// Moves what the program has not read out of the ring, so that a run that is stopped can end
/// without waiting for the program, and without losing anything.
fn save_unread(state: &mut State, work: &Work<'_>) -> Result<()> {
    let Some(window) = state.windows.back_mut() else { return Ok(()) };
    let whole = work.device_input(0);
    let unread = whole.part((window.extent.address - whole.address()) as usize..whole.len());
    let (address, saved) = if state.bridge.is_some() {
        let buffer = DeviceBuffer::new(work.stream().device(), unread.len())?;
        // SAFETY: the protocol keeps the window until the copy is complete, and the buffer goes
        // only after the stream has been awaited.
        unsafe { work.stream().copy(DeviceSlice::from(&buffer), unread) }?;
        (buffer.slice().address(), Saved::Device(buffer))
    } else {
        let mut words = vec![0u64; unread.len().div_ceil(size_of::<u64>())];
        let bytes = &work.input::<u8>(0)[whole.len() - unread.len()..];
        bytemuck::cast_slice_mut(&mut words)[..bytes.len()].copy_from_slice(bytes);
        (words.as_ptr() as u64, Saved::Host(words))
    };
    window.extent.address = address;
    state.saved.push(saved);
    Ok(())
}

impl Block for AppBlock {
    fn work(&mut self, batch: Batch<'_>) -> Result<Done> {
        let work = batch.wait_for_work()?;
        match self.0.role {
            Role::Source => self.give(work),
            Role::Sink => self.take(work),
        }
    }

    fn finish(&mut self) -> Result<()> {
        self.0.state().ended = true;
        self.0.wake_program();
        Ok(())
    }
}
