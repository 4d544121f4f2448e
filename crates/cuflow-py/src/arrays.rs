//! The arrays that stand for a batch's windows.

use std::collections::HashMap;

use cuflow::Work;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyList;

use crate::interpreter::call;

/// Steady batches come round to the same windows well within this many.
const MOST_KEPT: usize = 256;

/// Keeps a ring or a stream from being freed.
#[pyclass(frozen, module = "cuflow._native")]
pub struct Hold(#[expect(dead_code, reason = "it is only held")] Box<dyn Send + Sync>);

impl Hold {
    pub fn new(held: impl Send + Sync + 'static) -> Self {
        Self(Box::new(held))
    }
}

#[derive(Default)]
struct Ring {
    /// What owns its arrays, once there are any.
    lease: Option<Py<PyAny>>,
    /// By address and length. A view of one of these costs far less than a new array.
    arrays: HashMap<(u64, usize), Py<PyAny>>,
    given: Option<Py<PyAny>>,
}

/// The rings of a block's inputs, or those of its outputs.
pub struct Side {
    rings: Vec<Ring>,
    is_output: bool,
}

impl Side {
    pub fn new(ports: usize, is_output: bool) -> Self {
        Self { rings: (0..ports).map(|_| Ring::default()).collect(), is_output }
    }

    /// An array for each port, over the first `items(port)` of its window.
    pub fn arrays<'py>(
        &mut self,
        session: &Bound<'py, PyAny>,
        work: &Work<'_>,
        items: impl Fn(usize) -> usize,
    ) -> PyResult<Bound<'py, PyList>> {
        let (py, is_output) = (session.py(), self.is_output);
        let list = PyList::empty(py);
        for (port, Ring { lease, arrays, given }) in self.rings.iter_mut().enumerate() {
            let window = if is_output { work.device_output(port) } else { work.device_input(port) };
            let key = (window.address(), items(port));
            if lease.is_none() {
                let ring = if is_output { work.keep_output(port) } else { work.keep_input(port) };
                *lease = Some(call(&session.getattr("lease")?, (Hold::new(ring),))?.unbind());
            }
            if !arrays.contains_key(&key) {
                if arrays.len() == MOST_KEPT {
                    arrays.clear();
                }
                let arguments = (lease.as_ref(), key.0, key.1, port, is_output);
                arrays
                    .insert(key, call(&session.getattr(intern!(py, "wrap"))?, arguments)?.unbind());
            }
            list.append(&*given.insert(arrays[&key].call_method0(py, intern!(py, "view"))?))?;
        }
        Ok(list)
    }

    /// Refuses a list from [`arrays`](Self::arrays) in which an array was put over a window.
    pub fn check_kept(&self, session: &Bound<'_, PyAny>, list: &Bound<'_, PyList>) -> PyResult<()> {
        for (port, (ring, found)) in self.rings.iter().zip(list).enumerate() {
            if let Some(given) = ring.given.as_ref().filter(|given| !given.is(&found)) {
                call(&session.getattr("check_replaced")?, (port, given, found))?;
            }
        }
        Ok(())
    }

    pub fn release(&mut self) {
        self.rings.clear();
    }
}
