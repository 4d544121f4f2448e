//! The program's end of an app block, which `_app.py` wraps in arrays.

use std::sync::Mutex;

use cuflow::{AppEnd, AppError, AppLease, Signal, Tag, lock};
use pyo3::exceptions::{PyEOFError, PyRuntimeError, PyTimeoutError, PyValueError};
use pyo3::prelude::*;

use crate::RunError;
use crate::interpreter::patiently;
use crate::value::{PyTag, from_python, part_of, tag_to_python};

fn raise(error: AppError) -> PyErr {
    let text = error.to_string();
    match error {
        AppError::TimedOut => PyTimeoutError::new_err(text),
        AppError::Ended => PyEOFError::new_err(text),
        AppError::Misuse(_) => PyValueError::new_err(text),
        _ => RunError::new_err(text),
    }
}

/// It keeps all the memory of its leases mapped.
#[pyclass(frozen, module = "cuflow._native")]
pub struct Port {
    end: AppEnd,
    /// The ordinal of the card that its ring is on.
    #[pyo3(get)]
    gpu: Option<u32>,
}

impl Port {
    pub fn new(end: AppEnd, card: Option<u32>) -> Self {
        Self { gpu: card.filter(|_| end.is_on_gpu()), end }
    }
}

#[pymethods]
impl Port {
    #[getter]
    fn is_source(&self) -> bool {
        self.end.is_source()
    }

    /// NumPy's type and the shape of an item, then the rate and the frequency.
    fn describe(&self) -> (&'static str, Vec<usize>, Option<f64>, Option<f64>) {
        let Signal { dtype, shape, rate, frequency, .. } = self.end.signal();
        let part = part_of(*dtype);
        let shape = shape.iter().copied().chain(part.map(|_| 2)).collect();
        (part.unwrap_or(*dtype).name(), shape, *rate, *frequency)
    }

    #[getter]
    fn position(&self) -> u64 {
        self.end.position()
    }

    /// `stream` is a `CUstream` and the object that keeps it alive.
    fn lease(
        &self,
        py: Python<'_>,
        stream: Option<(u64, Py<PyAny>)>,
        timeout: Option<f64>,
    ) -> PyResult<Lease> {
        let (pointer, stream) = stream.unzip();
        let loan = patiently(py, timeout, |time| {
            // SAFETY: the lease holds the stream's owner for longer than the loan.
            let loan = py.detach(|| unsafe { self.end.lease(pointer, Some(time)) });
            (!matches!(loan, Err(AppError::TimedOut))).then_some(loan)
        })?;
        let loan = loan.unwrap_or(Err(AppError::TimedOut)).map_err(raise)?;
        Ok(Lease { extent: loan.extent(), loan: Some(loan).into(), _stream: stream })
    }

    fn add_tag(
        &self,
        offset: u64,
        key: &str,
        value: &Bound<'_, PyAny>,
        length: u64,
    ) -> PyResult<()> {
        let AppEnd::Source(source) = &self.end else {
            return Err(PyValueError::new_err("only a source takes tags"));
        };
        source.add_tag(Tag::new(offset, key, from_python(value)?).covering(length)).map_err(raise)
    }

    fn close(&self) {
        self.end.close();
    }
}

#[pyclass(frozen, module = "cuflow._native")]
pub struct Lease {
    loan: Mutex<Option<AppLease>>,
    /// The address, the count of items, and the index of the first.
    #[pyo3(get)]
    extent: (u64, usize, u64),
    _stream: Option<Py<PyAny>>,
}

#[pymethods]
impl Lease {
    fn tags<'py>(&self, py: Python<'py>) -> PyResult<Vec<PyTag<'py>>> {
        let tags = match &*lock(&self.loan) {
            Some(AppLease::Sink(lease)) => lease.tags(),
            _ => Vec::new(),
        };
        tags.into_iter().map(|tag| tag_to_python(py, tag)).collect()
    }

    #[getter]
    fn is_open(&self) -> bool {
        lock(&self.loan).is_some()
    }

    /// Commits or releases so many items.
    fn end(&self, py: Python<'_>, items: usize) -> PyResult<()> {
        let loan = lock(&self.loan).take();
        let loan = loan.ok_or_else(|| PyRuntimeError::new_err("the lease has ended"))?;
        py.detach(|| loan.end(items)).map_err(raise)
    }

    /// Ends it with no item used, if it is open.
    fn abandon(&self) {
        let loan = lock(&self.loan).take();
        drop(loan);
    }
}
