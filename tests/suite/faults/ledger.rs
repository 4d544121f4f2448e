//! A layer that fails one call, and keeps account of what is alive and what is still in use.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};

use cuflow::{Device, DeviceInfo};
use cuflow_device::backend::{Backend, Call, EventRole, Handle, Kind, Question, Resource};
use cuflow_device::{Error, Result};

pub const CAUSE: &str = "a planted failure";

/// A kind of call, and the stream, edge or kernel that it is for.
pub type Site = (&'static str, String);

#[derive(Clone, Debug)]
pub struct Plant {
    pub site: Site,
    /// How many calls at the site succeed first.
    pub after: usize,
    /// Whether it is as a kernel's fault, after which every call fails.
    pub is_fatal: bool,
}

/// How much work each stream had queued.
type Clock = HashMap<Handle, u64>;

fn merge(into: &mut Clock, from: &Clock) {
    for (stream, count) in from {
        into.entry(*stream).and_modify(|own| *own = (*own).max(*count)).or_insert(*count);
    }
}

struct Entry {
    kind: Kind,
    name: String,
    /// What a stream or an event comes after.
    follows: Clock,
    /// The work that uses it.
    uses: Clock,
}

#[derive(Default)]
pub struct Books {
    plant: Option<Plant>,
    pub calls: BTreeMap<Site, usize>,
    pub has_struck: bool,
    /// Whether the run had no need of the call that failed.
    pub was_needless: bool,
    live: HashMap<Handle, Entry>,
    /// What the host has seen complete.
    complete: Clock,
    breaches: Vec<String>,
}

impl Books {
    /// What leaked, was freed while in use, or was used once freed.
    pub fn breaches(&self) -> Vec<String> {
        let leak = |entry: &Entry| format!("{:?} of `{}` leaked", entry.kind, entry.name);
        self.breaches.iter().cloned().chain(self.live.values().map(leak)).collect()
    }

    fn name(&mut self, handle: Handle) -> String {
        self.live.get(&handle).map(|entry| entry.name.clone()).unwrap_or_else(|| {
            self.breaches.push(format!("{handle:?} was used once freed"));
            String::new()
        })
    }

    fn is_busy(&self, handle: Handle) -> bool {
        let mut uses = self.live.get(&handle).into_iter().flat_map(|entry| &entry.uses);
        uses.any(|(stream, count)| self.complete.get(stream) < Some(count))
    }

    fn admit(&mut self, site: Site, is_needless: bool) -> Result<()> {
        let count = self.calls.entry(site.clone()).or_default();
        *count += 1;
        let Some(plant) = &self.plant else { return Ok(()) };
        if !self.has_struck && plant.site == site && plant.after + 1 == *count {
            let is_statistics = std::thread::current().name() == Some("meter");
            (self.has_struck, self.was_needless) = (true, is_needless || is_statistics);
        } else if !(self.has_struck && plant.is_fatal) {
            return Ok(());
        }
        Err(if plant.is_fatal { Error::Fault(CAUSE.into()) } else { Error::Call(CAUSE.into()) })
    }

    fn clock(&self, handle: Handle) -> Clock {
        self.live.get(&handle).map(|entry| entry.follows.clone()).unwrap_or_default()
    }

    fn see_complete(&mut self, handle: Handle) {
        let clock = self.clock(handle);
        merge(&mut self.complete, &clock);
    }

    /// Notes work on `stream` that uses whatever these words name or point into.
    fn queue(&mut self, stream: Handle, words: &[u64]) {
        let count = self.live.get_mut(&stream).unwrap().follows.entry(stream).or_default();
        *count += 1;
        let count = *count;
        for (handle, entry) in &mut self.live {
            let bytes = match entry.kind {
                Kind::Ring { bytes, .. } => 2 * bytes,
                Kind::Buffer { bytes } => bytes,
                _ => continue,
            };
            if words.iter().any(|word| (handle.0..handle.0 + bytes as u64).contains(word)) {
                entry.uses.insert(stream, count);
            }
        }
        self.hold(stream, stream);
    }

    /// Notes that the latest work on `stream` uses this.
    fn hold(&mut self, stream: Handle, handle: Handle) {
        let count = self.clock(stream)[&stream];
        self.name(handle);
        self.live.entry(handle).and_modify(|entry| _ = entry.uses.insert(stream, count));
    }

    fn enter(&mut self, stream: Handle, call: &Call<'_>) {
        match *call {
            Call::Wait(event) => {
                self.name(event);
                let clock = self.clock(event);
                merge(&mut self.live.get_mut(&stream).unwrap().follows, &clock);
            }
            Call::Record(event) => {
                self.name(event);
                let clock = self.clock(stream);
                self.live.entry(event).and_modify(|entry| entry.follows = clock);
            }
            Call::Copy { to, from, .. } => self.queue(stream, &[to, from]),
            Call::Zero { at, .. } => self.queue(stream, &[at]),
            Call::Launch { kernel, args, .. } => {
                let words = args.iter().flat_map(|arg| arg.bytes().chunks_exact(8));
                self.queue(stream, &Vec::from_iter(words.map(bytemuck::pod_read_unaligned)));
                self.hold(stream, kernel);
            }
            Call::Fft { plan, to, from, .. } => {
                self.queue(stream, &[to, from]);
                self.hold(stream, plan);
            }
            _ => {}
        }
    }
}

struct Ledger {
    inner: Device,
    books: Arc<Mutex<Books>>,
}

pub fn ledger(device: &Device, plant: Option<Plant>) -> (Device, Arc<Mutex<Books>>) {
    let books = Arc::new(Mutex::new(Books { plant, ..Books::default() }));
    (Device::from_backend(Ledger { inner: device.clone(), books: books.clone() }), books)
}

impl Backend for Ledger {
    fn info(&self) -> &DeviceInfo {
        self.inner.info()
    }

    fn create(&self, resource: Resource<'_>) -> Result<Handle> {
        let mut books = self.books.lock().unwrap();
        let (what, name) = match resource {
            Resource::Stream { owner, .. } | Resource::HostStream { owner } => {
                ("stream", owner.into())
            }
            Resource::Event(EventRole::DevReady(ring) | EventRole::ReadDone(ring)) => {
                ("event", books.name(ring))
            }
            Resource::Event(_) => ("event", String::new()),
            Resource::Ring { edge, .. } => ("map", edge.into()),
            Resource::Buffer { .. } => ("allocate", String::new()),
            Resource::Kernel(source) => ("compile", source.entry.clone()),
            Resource::FftPlan { .. } => ("plan", String::new()),
        };
        books.admit((what, name.clone()), false)?;
        let (handle, kind) = (self.inner.backend().create(resource)?, resource.kind());
        books.live.insert(handle, Entry { kind, name, follows: Clock::new(), uses: Clock::new() });
        Ok(handle)
    }

    unsafe fn destroy(&self, kind: Kind, handle: Handle) {
        let mut books = self.books.lock().unwrap();
        let name = books.name(handle);
        if books.is_busy(handle) {
            books.breaches.push(format!("{kind:?} of `{name}` was freed while in use"));
        }
        books.live.remove(&handle);
        // SAFETY: as the caller promised.
        unsafe { self.inner.backend().destroy(kind, handle) }
    }

    unsafe fn call(&self, stream: Handle, call: Call<'_>) -> Result<()> {
        // SAFETY: as the caller promised.
        let pass_on = || unsafe { self.inner.backend().call(stream, call.clone()) };
        let mut books = self.books.lock().unwrap();
        let owner = books.name(stream);
        let what = match call {
            Call::Wait(_) => "wait",
            Call::Record(_) => "record",
            Call::Copy { .. } => "copy",
            Call::Zero { .. } => "zero",
            Call::Launch { .. } => "launch",
            Call::Fft { .. } => "transform",
            // When this fails on a card, nothing is running any more.
            Call::Synchronize => {
                let (is_idle, awaited) = (!books.is_busy(stream), pass_on());
                books.see_complete(stream);
                return awaited.and(books.admit(("synchronize", owner), is_idle));
            }
            _ => return pass_on(),
        };
        books.admit((what, owner), false)?;
        books.enter(stream, &call);
        pass_on()
    }

    unsafe fn query(&self, asker: Handle, event: Handle) -> Result<bool> {
        let mut books = self.books.lock().unwrap();
        let (owner, _) = (books.name(asker), books.name(event));
        // SAFETY: as the caller promised.
        let is_complete = unsafe { self.inner.backend().query(asker, event) }?;
        // How often the answer is "not yet" is down to timing, so those are not counted.
        if is_complete {
            books.admit(("query", owner), false)?;
            books.see_complete(event);
        }
        Ok(is_complete)
    }

    unsafe fn ask(&self, question: Question) -> Result<i64> {
        let is_advice = matches!(question, Question::FreeBytes);
        self.books.lock().unwrap().admit(("ask", String::new()), is_advice)?;
        // SAFETY: as the caller promised.
        unsafe { self.inner.backend().ask(question) }
    }
}
