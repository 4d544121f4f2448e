//! A layer above the checker that breaks one block's part in the protocol.

use std::collections::HashMap;
use std::sync::Mutex;

use cuflow_device::backend::{Backend, Call, EventRole, Handle, Kind, Question, Resource};
use cuflow_device::{Device, DeviceInfo, Result};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    DevReady,
    ReadDone,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    DropStreamWait,
    /// Says that the event is complete without asking.
    DropHostWait,
    DropRecord,
    /// Drops the record of the first batch alone, which for a writer is the initial history.
    DropFirstRecord,
    /// Drops all but a batch's first record. A reader records on its newest slot first, so what
    /// is lost is the record on the slot that holds its history.
    DropOldestRecord,
    /// Makes the record before the batch's work is over.
    EarlyRecord,
    /// Keeps the record back until the block next does something, and so until it has produced.
    LateRecord,
    /// Waits on a new event in place of the slot's.
    WaitOnUnrecorded,
    /// Waits on the event of the wait before.
    WaitOnPrevious,
}

/// One fault, in what one block does with one kind of event of one edge.
#[derive(Clone, Copy, Debug)]
pub struct Sabotage {
    pub fault: Fault,
    pub block: &'static str,
    pub role: Role,
    pub edge: &'static str,
    /// Spares the events that any other block records.
    pub recorder: Option<&'static str>,
    /// How many of the block's batches are spared first.
    pub after: usize,
}

pub struct Saboteur {
    inner: Device,
    sabotage: Sabotage,
    state: Mutex<State>,
}

#[derive(Clone, Copy)]
enum Held {
    Close,
    Record(Handle),
}

impl Held {
    fn call<'a>(self) -> Call<'a> {
        match self {
            Self::Close => Call::Close,
            Self::Record(event) => Call::Record(event),
        }
    }
}

#[derive(Default)]
struct State {
    /// Of streams and rings.
    names: HashMap<Handle, String>,
    roles: HashMap<Handle, EventRole>,
    recorders: HashMap<Handle, Handle>,
    batches: usize,
    has_recorded: bool,
    /// Calls kept back until the block next does anything but record.
    held: Vec<Held>,
    /// The last two events that the block has waited on, older first.
    waited: [Option<Handle>; 2],
}

impl Saboteur {
    pub fn over(inner: Device, sabotage: Sabotage) -> Device {
        Device::from_backend(Self { inner, sabotage, state: Mutex::default() })
    }

    /// The fault, if it applies to the block's use of this event now.
    fn fault(&self, state: &State, event: Handle) -> Option<Fault> {
        let (role, ring) = match state.roles[&event] {
            EventRole::DevReady(ring) => (Role::DevReady, ring),
            EventRole::ReadDone(ring) => (Role::ReadDone, ring),
            EventRole::Bridge | EventRole::Timing => return None,
        };
        let recorder = state.recorders.get(&event).map(|by| &*state.names[by]);
        let aim = &self.sabotage;
        let applies = role == aim.role
            && state.names[&ring] == aim.edge
            && state.batches >= aim.after
            && (aim.recorder.is_none() || aim.recorder == recorder);
        applies.then_some(aim.fault)
    }

    fn is_hurrying(&self, state: &State) -> bool {
        self.sabotage.fault == Fault::EarlyRecord && state.batches >= self.sabotage.after
    }

    /// The event that a wait on `event` is sent to.
    fn misdirect(&self, state: &mut State, event: Handle) -> Result<Handle> {
        match self.fault(state, event) {
            Some(Fault::WaitOnUnrecorded) => {
                let role = state.roles[&event];
                self.inner.backend().create(Resource::Event(role))
            }
            Some(Fault::WaitOnPrevious) => {
                // The host asks about one event many times.
                if state.waited[1] != Some(event) {
                    state.waited = [state.waited[1], Some(event)];
                }
                Ok(state.waited[0].unwrap_or(event))
            }
            _ => Ok(event),
        }
    }

    /// The calls that are made in place of one of the block's.
    fn rewrite<'a>(&self, state: &mut State, call: Call<'a>) -> Result<Vec<Call<'a>>> {
        let call = match call {
            Call::Record(event) => return Ok(self.rewrite_record(state, event)),
            Call::Close => {
                state.batches += 1;
                state.has_recorded = false;
                if self.is_hurrying(state) {
                    state.held.push(Held::Close);
                    return Ok(Vec::new());
                }
                Some(call)
            }
            Call::Wait(event) => match self.fault(state, event) {
                Some(Fault::DropStreamWait) => None,
                _ => Some(Call::Wait(self.misdirect(state, event)?)),
            },
            _ => Some(call),
        };
        Ok(state.held.drain(..).map(Held::call).chain(call).collect())
    }

    fn rewrite_record(&self, state: &mut State, event: Handle) -> Vec<Call<'static>> {
        let record = Held::Record(event);
        let is_older = |state: &mut State| std::mem::replace(&mut state.has_recorded, true);
        match self.fault(state, event) {
            Some(Fault::DropRecord) => {}
            Some(Fault::DropFirstRecord) if state.batches == 1 => {}
            Some(Fault::DropOldestRecord) if is_older(state) => {}
            Some(Fault::LateRecord) => state.held.push(record),
            // The batch's other records keep their place behind the `Close` that is held.
            None if self.is_hurrying(state) => {
                state.held.push(record);
            }
            _ => return vec![record.call()],
        }
        Vec::new()
    }
}

impl Backend for Saboteur {
    fn info(&self) -> &DeviceInfo {
        self.inner.info()
    }

    fn create(&self, resource: Resource<'_>) -> Result<Handle> {
        let handle = self.inner.backend().create(resource)?;
        let mut state = self.state.lock().unwrap();
        match resource {
            Resource::Stream { owner: name, .. }
            | Resource::HostStream { owner: name }
            | Resource::Ring { edge: name, .. } => drop(state.names.insert(handle, name.into())),
            Resource::Event(role) => drop(state.roles.insert(handle, role)),
            _ => {}
        }
        Ok(handle)
    }

    unsafe fn destroy(&self, kind: Kind, handle: Handle) {
        // SAFETY: as the caller promised.
        unsafe { self.inner.backend().destroy(kind, handle) }
    }

    unsafe fn call(&self, stream: Handle, call: Call<'_>) -> Result<()> {
        let mut state = self.state.lock().unwrap();
        if let Call::Record(event) = call {
            state.recorders.insert(event, stream);
        }
        let calls = match state.names[&stream] == self.sabotage.block {
            true => self.rewrite(&mut state, call)?,
            false => vec![call],
        };
        for call in calls {
            // SAFETY: only the order of events changes, and the CPU does its work at once.
            unsafe { self.inner.backend().call(stream, call) }?;
        }
        Ok(())
    }

    unsafe fn query(&self, asker: Handle, mut event: Handle) -> Result<bool> {
        let mut state = self.state.lock().unwrap();
        if state.names[&asker] == self.sabotage.block {
            for held in state.held.drain(..) {
                // SAFETY: it is a call that was made on this stream, and touches no memory.
                unsafe { self.inner.backend().call(asker, held.call()) }?;
            }
            if self.fault(&state, event) == Some(Fault::DropHostWait) {
                return Ok(true);
            }
            event = self.misdirect(&mut state, event)?;
        }
        // SAFETY: the event is the caller's, or another that lasts as long as its ring.
        unsafe { self.inner.backend().query(asker, event) }
    }

    unsafe fn ask(&self, question: Question) -> Result<i64> {
        // SAFETY: as the caller promised.
        unsafe { self.inner.backend().ask(question) }
    }
}
