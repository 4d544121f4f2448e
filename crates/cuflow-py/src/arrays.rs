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

struct Array {
    array: Py<PyAny>,
    shape: Py<PyAny>,
}

impl Array {
    fn new(array: Bound<'_, PyAny>) -> PyResult<Self> {
        Ok(Self { shape: array.getattr("shape")?.unbind(), array: array.unbind() })
    }

    /// A block can change nothing of a CuPy array in place but its shape.
    fn is_as_made(&self, py: Python<'_>) -> PyResult<bool> {
        self.array.bind(py).getattr(intern!(py, "shape"))?.eq(&self.shape)
    }
}

#[derive(Default)]
struct Ring {
    /// What owns its arrays, once there are any.
    lease: Option<Py<PyAny>>,
    /// By address and length, since making one costs about as much as launching a kernel.
    arrays: HashMap<(u64, usize), Array>,
    given: Option<Py<PyAny>>,
}

/// The rings of a block's inputs, or those of its outputs.
pub struct Side {
    rings: Vec<Ring>,
    is_output: bool,
    is_on_gpu: bool,
}

impl Side {
    pub fn new(ports: usize, is_output: bool, is_on_gpu: bool) -> Self {
        Self { rings: (0..ports).map(|_| Ring::default()).collect(), is_output, is_on_gpu }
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
            if !arrays.get(&key).map_or(Ok(false), |known| known.is_as_made(py))? {
                if arrays.len() == MOST_KEPT {
                    arrays.clear();
                }
                let arguments = (lease.as_ref(), key.0, key.1, port, is_output);
                let array = call(&session.getattr(intern!(py, "wrap"))?, arguments)?;
                arrays.insert(key, Array::new(array)?);
            }
            // Much of a NumPy array can be changed, but a view of one is cheap. CuPy's is not.
            let array = &arrays[&key].array;
            list.append(&*given.insert(match self.is_on_gpu {
                true => array.clone_ref(py),
                false => array.call_method0(py, intern!(py, "view"))?,
            }))?;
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
