//! What a block's methods reach of its run. They only take notes, which the driver acts on.

use std::sync::{Mutex, MutexGuard};

use cuflow::{Live, Outbox, Signal, Tag, Work, lock};
use pyo3::exceptions::{PyIndexError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;

use crate::value::{PyTag, from_python, tag_to_python, whole_number};

/// A setter, and the value for it.
pub type Deferred = (Py<PyAny>, Py<PyAny>);

#[derive(Clone, Default)]
pub struct Port {
    /// The items before this batch.
    pub index: u64,
    /// Those consumed or produced in it.
    pub count: u64,
    /// At an input, those in the window; at an output, those that have been added.
    pub tags: Vec<Tag>,
}

#[derive(Default)]
pub struct Notes {
    pub inputs: Vec<Port>,
    pub outputs: Vec<Port>,
    pub in_work: bool,
    pub outbox: Option<Outbox>,
    /// `None` once the block's thread will take no more.
    pub deferred: Option<Vec<Deferred>>,
}

impl Notes {
    pub fn open_batch(&mut self, work: &Work<'_>) {
        for (port, input) in self.inputs.iter_mut().enumerate() {
            input.tags.extend_from_slice(work.tags(port));
        }
    }

    /// Hands the counts and the new tags to the batch.
    pub fn close_batch(&mut self, work: &mut Work<'_>) -> anyhow::Result<()> {
        for (port, input) in self.inputs.iter_mut().enumerate() {
            work.consume(port, input.count as usize);
            input.tags.clear();
        }
        for (port, output) in self.outputs.iter_mut().enumerate() {
            work.produce(port, output.count as usize);
            output.tags.drain(..).try_for_each(|tag| work.add_tag(port, tag))?;
        }
        for port in self.inputs.iter_mut().chain(&mut self.outputs) {
            port.index += std::mem::take(&mut port.count);
        }
        Ok(())
    }

    /// Gives each output the tags on what its own input consumed, placed as the core would.
    pub fn pass_tags_one_to_one(&mut self) {
        for (input, output) in self.inputs.iter().zip(&mut self.outputs) {
            let (given, taken) = (u128::from(output.count), u128::from(input.count));
            let scaled = |items: u64| (u128::from(items) * given / taken) as u64;
            for tag in input.tags.iter().filter(|tag| tag.index < input.index + input.count) {
                let mut tag = tag.clone();
                tag.index = output.index + scaled(tag.index - input.index);
                tag.length = scaled(tag.length).max(tag.length.min(1));
                output.tags.push(tag);
            }
        }
    }
}

#[pyclass(frozen, module = "cuflow._native")]
pub struct Link {
    notes: Mutex<Notes>,
    signals: Live<Vec<Signal>>,
    /// Those that the flowgraph knows of. A file's are only those that it connects.
    message_outputs: Vec<String>,
}

fn at<'a, T>(ports: &'a mut [T], side: &str, port: i64) -> PyResult<&'a mut T> {
    let count = ports.len();
    let missing = || PyIndexError::new_err(format!("there is no {side} {port}; it has {count}"));
    usize::try_from(port).ok().and_then(|port| ports.get_mut(port)).ok_or_else(missing)
}

fn count(items: &Bound<'_, PyAny>) -> PyResult<u64> {
    whole_number(items).and_then(|items| items.try_into().ok()).ok_or_else(|| {
        PyValueError::new_err(format!("a count must be a whole number from 0 up, not {items:?}"))
    })
}

impl Link {
    pub fn new(signals: Live<Vec<Signal>>, outputs: usize, message_outputs: Vec<String>) -> Self {
        let notes = Notes {
            inputs: vec![Port::default(); signals.get().len()],
            outputs: vec![Port::default(); outputs],
            deferred: Some(Vec::new()),
            ..Notes::default()
        };
        Self { notes: notes.into(), signals, message_outputs }
    }

    pub fn notes(&self) -> MutexGuard<'_, Notes> {
        lock(&self.notes)
    }

    fn counting(&self) -> PyResult<MutexGuard<'_, Notes>> {
        let refusal = "items can be consumed and produced only in the work method";
        Some(self.notes()).filter(|notes| notes.in_work).ok_or(PyRuntimeError::new_err(refusal))
    }
}

#[pymethods]
impl Link {
    /// With no port, from every input.
    fn consume(&self, port: Option<i64>, items: &Bound<'_, PyAny>) -> PyResult<()> {
        let items = count(items)?;
        let inputs = &mut self.counting()?.inputs;
        let inputs = match port {
            Some(port) => std::slice::from_mut(at(inputs, "input", port)?),
            None => inputs,
        };
        inputs.iter_mut().for_each(|input| input.count = input.count.saturating_add(items));
        Ok(())
    }

    fn produce(&self, port: i64, items: &Bound<'_, PyAny>) -> PyResult<()> {
        let items = count(items)?;
        let mut notes = self.counting()?;
        let output = at(&mut notes.outputs, "output", port)?;
        output.count = output.count.saturating_add(items);
        Ok(())
    }

    fn items_read(&self, port: i64) -> PyResult<u64> {
        Ok(at(&mut self.notes().inputs, "input", port)?.index)
    }

    fn items_written(&self, port: i64) -> PyResult<u64> {
        Ok(at(&mut self.notes().outputs, "output", port)?.index)
    }

    fn input_signal(&self, port: i64) -> PyResult<(Option<f64>, Option<f64>)> {
        let mut known: Vec<_> = self.signals.get().iter().map(|s| (s.rate, s.frequency)).collect();
        at(&mut known, "input", port).copied()
    }

    fn tags<'py>(
        &self,
        py: Python<'py>,
        port: i64,
        start: i64,
        end: i64,
    ) -> PyResult<Vec<PyTag<'py>>> {
        let found = {
            let mut notes = self.notes();
            let tags = &at(&mut notes.inputs, "input", port)?.tags;
            let before = |item: i64| tags.partition_point(|tag| tag.index < item.max(0) as u64);
            tags[before(start)..before(end.max(start))].to_vec()
        };
        found.into_iter().map(|tag| tag_to_python(py, tag)).collect()
    }

    fn add_tag(
        &self,
        port: i64,
        offset: &Bound<'_, PyAny>,
        key: &str,
        value: &Bound<'_, PyAny>,
        length: &Bound<'_, PyAny>,
    ) -> PyResult<()> {
        let tag = Tag::new(count(offset)?, key, from_python(value)?).covering(count(length)?);
        let mut notes = self.notes();
        let output = at(&mut notes.outputs, "output", port)?;
        if tag.index < output.index {
            return Err(PyValueError::new_err(format!(
                "it is too late for tag `{key}` on item {}; count from nitems_written({port}), \
                 which is {}",
                tag.index, output.index
            )));
        }
        output.tags.push(tag);
        Ok(())
    }

    fn post(&self, port: &str, message: &Bound<'_, PyAny>) -> PyResult<()> {
        let message = from_python(message)?;
        let outbox = self.notes().outbox.clone();
        let port = self.message_outputs.iter().position(|known| known == port);
        let posted = outbox.zip(port).map_or(Ok(()), |(outbox, port)| outbox.post(port, message));
        posted.map_err(|error| PyRuntimeError::new_err(error.to_string()))
    }

    /// Has the block's thread call `setter` before its next work or message, unless it has ended.
    fn defer(&self, setter: &Bound<'_, PyAny>, value: &Bound<'_, PyAny>) -> bool {
        let entry = || (setter.clone().unbind(), value.clone().unbind());
        self.notes().deferred.as_mut().map(|deferred| deferred.push(entry())).is_some()
    }
}
