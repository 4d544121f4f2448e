//! Runs one Python block by the protocol: `wait_for_work`, its method, then `mark_work_done`.
//!
//! The waits and the records are made outside the interpreter.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use cuflow::{Batch, Block, Done, Interface, Live, Outbox, Setup, Signal, Value, Work};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::arrays::{Hold, Side};
use crate::declaration::{Declaration, TAGS_ONE_TO_ONE};
use crate::interpreter::{Arguments, attach, call, move_in, move_out};
use crate::link::{Deferred, Link};
use crate::roster::{Member, Roster};
use crate::value::to_python;
use crate::window::{Answer, Window};

/// A state machine may change state and return 0, counting on another call. After this many it is
/// taken to want larger windows.
const CALLS_WITHOUT_PROGRESS: usize = 8;
/// How long a source that had nothing is left alone.
const IDLE: Duration = Duration::from_millis(1);
/// The same for a block with no work method, which only has to notice the end of the run.
const DORMANT: Duration = Duration::from_millis(50);

pub type Args = Vec<(String, Value)>;

/// What planning leaves for the run.
pub struct Parts {
    pub name: String,
    pub declaration: Arc<Declaration>,
    pub ports: Interface,
    pub inputs: Live<Vec<Signal>>,
    pub args: Live<Args>,
    pub roster: Arc<Roster>,
}

pub struct Driver {
    declaration: Arc<Declaration>,
    member: Arc<Member>,
    session: Py<PyAny>,
    link: Py<Link>,
    inputs: Side,
    outputs: Side,
    message_inputs: Vec<String>,
    args: Live<Args>,
    given_args: Arc<Args>,
    /// `sys.modules`, on a GPU, until PyTorch has appeared in it.
    modules: Option<Py<PyDict>>,
    started: bool,
    last_answer: Option<Answer>,
    was_idle: bool,
}

impl Driver {
    pub fn new(parts: Parts, setup: &Setup<'_>) -> Result<Self> {
        let Parts { name, declaration, ports, inputs, args, roster } = parts;
        let stream = setup.stream();
        let gpu = setup.gpu().zip(stream.raw());
        let gpu = gpu.map(|(gpu, raw)| (gpu.ordinal, raw, Hold::new(stream.keep_alive())));
        attach(|py| {
            let modules = py.import("sys")?.getattr("modules")?.cast_into().map_err(PyErr::from)?;
            let modules = gpu.is_some().then(|| modules.unbind());
            let link = Link::new(inputs, declaration.outputs.len(), ports.message_outputs);
            let link = Py::new(py, link)?;
            let session = py.import("cuflow._session")?.getattr("Session")?;
            Ok(Self {
                session: call(&session, (&declaration.block, &link, gpu))?.unbind(),
                member: roster.enrol(name),
                link,
                inputs: Side::new(declaration.inputs.len(), false),
                outputs: Side::new(declaration.outputs.len(), true),
                declaration,
                message_inputs: ports.message_inputs,
                given_args: args.get(),
                args,
                modules,
                started: false,
                last_answer: None,
                was_idle: false,
            })
        })
    }

    fn tell<'py>(
        &self,
        py: Python<'py>,
        method: &str,
        arguments: impl Arguments<'py>,
    ) -> Result<()> {
        call(&self.session.bind(py).getattr(method)?, arguments)?;
        Ok(())
    }

    /// Runs the block's own code, with its stream current and its settings up to date.
    fn enter<T>(&mut self, body: impl FnOnce(&mut Self, Python<'_>) -> Result<T>) -> Result<T> {
        self.member.clone().attach(|py| {
            self.follow_torch(py)?;
            self.catch_up(py)?;
            let result = body(self, py)?;
            self.follow_torch(py)?;
            Ok(result)
        })
    }

    fn follow_torch(&mut self, py: Python<'_>) -> Result<()> {
        if let Some(modules) = &self.modules
            && modules.bind(py).get_item(intern!(py, "torch"))?.is_some_and(|m| !m.is_none())
        {
            self.modules = None;
            self.tell(py, "adopt_torch", ())?;
        }
        Ok(())
    }

    fn catch_up(&mut self, py: Python<'_>) -> Result<()> {
        if let Some(args) = self.args.changed() {
            let given = std::mem::replace(&mut self.given_args, args.clone());
            for (name, value) in args.iter().filter(|arg| !given.contains(arg)) {
                self.tell(py, "set", (name, to_python(py, value)?))?;
            }
        }
        let deferred = self.link.get().notes().deferred.as_mut().map(std::mem::take);
        self.apply(py, deferred)
    }

    fn apply(&self, py: Python<'_>, deferred: Option<Vec<Deferred>>) -> Result<()> {
        deferred.into_iter().flatten().try_for_each(|setting| self.tell(py, "apply", setting))
    }

    /// From here on, whoever sets a value calls the setter.
    fn stop_deferring(&self, py: Python<'_>) -> Result<()> {
        let deferred = self.link.get().notes().deferred.take();
        self.apply(py, deferred)
    }

    /// Calls the work method until it moves something, and says whether it did.
    fn call_work(&mut self, py: Python<'_>, method: &Py<PyAny>, work: &Work<'_>) -> Result<bool> {
        let (block, link, session) = (&*self.declaration, self.link.get(), self.session.bind(py));
        let history = block.settings.history - 1;
        for _ in 0..if block.inputs.is_empty() { 1 } else { CALLS_WITHOUT_PROGRESS } {
            let Some(window) = Window::choose(py, block, work)? else {
                break;
            };
            let inputs = |port| history + window.input_items(work, port);
            let inputs = self.inputs.arrays(session, work, inputs)?;
            let outputs = self.outputs.arrays(session, work, |_| window.output_items)?;
            link.notes().in_work = true;
            let returned = call(method.bind(py), (inputs, &outputs));
            link.notes().in_work = false;
            let answer = Answer::read(&returned?)?;
            self.outputs.check_kept(session, &outputs)?;
            self.last_answer = Some(answer);

            let notes = &mut *link.notes();
            window.count(answer, block, work, notes)?;
            if notes.inputs.iter().chain(&notes.outputs).any(|port| port.count > 0)
                || !matches!(answer, Answer::Items(0) | Answer::CalledProduce)
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn stop(&mut self) -> Result<()> {
        if !std::mem::take(&mut self.started) {
            return Ok(());
        }
        // Even if a last setting fails, the block is stopped.
        let settled = self.enter(|this, py| this.stop_deferring(py));
        settled.and(self.member.attach(|py| self.tell(py, "stop", ())))
    }
}

impl Block for Driver {
    fn begin(&mut self, outbox: &Outbox) -> Result<()> {
        self.link.get().notes().outbox = Some(outbox.clone());
        move_in();
        self.member.clone().attach(|py| {
            self.tell(py, "enter_thread", ())?;
            self.follow_torch(py)?;
            self.tell(py, "start", ())?;
            self.started = true;
            Ok(())
        })
    }

    fn work(&mut self, batch: Batch<'_>) -> Result<Done> {
        let block = self.declaration.clone();
        let Some(method) = &block.work else {
            if !block.message_inputs.is_empty() {
                return Ok(batch.await_message());
            }
            batch.sleep_until(Instant::now() + DORMANT);
            return batch.wait_for_work()?.mark_work_done();
        };
        if self.last_answer.take() == Some(Answer::AwaitMessage) {
            return Ok(batch.await_message());
        }
        if self.was_idle {
            batch.sleep_until(Instant::now() + IDLE);
        }

        let mut work = batch.wait_for_work()?;
        self.link.get().notes().open_batch(&work);
        let moved = self.enter(|this, py| this.call_work(py, method, &work))?;
        self.was_idle = !moved && block.inputs.is_empty();
        let mut notes = self.link.get().notes();
        if block.settings.tag_policy == TAGS_ONE_TO_ONE {
            notes.pass_tags_one_to_one();
        }
        notes.close_batch(&mut work)?;
        drop(notes);
        if self.last_answer == Some(Answer::Done) {
            work.end_stream();
        }
        work.mark_work_done()
    }

    fn message(&mut self, port: usize, message: Value, _: &Outbox) -> Result<()> {
        (self.last_answer, self.was_idle) = (None, false);
        self.enter(|this, py| {
            this.tell(py, "handle", (&this.message_inputs[port], to_python(py, &message)?))
        })
    }

    /// Here it can still post.
    fn end(&mut self, _: &Outbox) -> Result<()> {
        self.stop()
    }

    fn finish(&mut self) -> Result<()> {
        let stopped = self.stop();
        move_out();
        stopped
    }
}

impl Drop for Driver {
    /// Freeing device memory stalls the card, so this waits for the end of the whole run.
    fn drop(&mut self) {
        let closed = attach(|py| {
            self.inputs.release();
            self.outputs.release();
            self.stop_deferring(py).and(self.tell(py, "close", ()))
        });
        if let Err(error) = closed {
            tracing::debug!("closing a Python block: {error:#}");
        }
    }
}
