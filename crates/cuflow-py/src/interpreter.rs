//! Calls Python from threads that Python did not start.

use std::cell::Cell;
use std::fmt;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::{Duration, Instant};

use anyhow::Result;
use cuflow::lock;
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use pyo3::{ffi, intern};

/// How often a wait looks for Ctrl-C.
pub const SIGNAL_CHECKS: Duration = Duration::from_millis(50);

static ABANDONED: AtomicBool = AtomicBool::new(false);

thread_local! {
    static RESIDENCE: Cell<Option<(ffi::PyGILState_STATE, *mut ffi::PyThreadState)>> =
        const { Cell::new(None) };
}

/// Calls `attempt` with short times to wait, looking for Ctrl-C between them, until it gives
/// something or `timeout` seconds have passed.
pub fn patiently<T>(
    py: Python<'_>,
    timeout: Option<f64>,
    attempt: impl Fn(Duration) -> Option<T>,
) -> PyResult<Option<T>> {
    let timeout = timeout.and_then(|seconds| Duration::try_from_secs_f64(seconds.max(0.0)).ok());
    let began = Instant::now();
    loop {
        let left = timeout.map_or(Duration::MAX, |time| time.saturating_sub(began.elapsed()));
        if let Some(result) = attempt(left.min(SIGNAL_CHECKS)) {
            return Ok(Some(result));
        }
        py.check_signals()?;
        if left <= SIGNAL_CHECKS {
            return Ok(None);
        }
    }
}

/// The interpreter is to end under runs that would not. Their threads must keep away from it.
pub fn abandon_threads() {
    ABANDONED.store(true, SeqCst);
}

fn park_for_ever() -> ! {
    loop {
        std::thread::park();
    }
}

fn keep_away_if_abandoned() {
    if ABANDONED.load(SeqCst) {
        park_for_ever();
    }
}

/// Runs `body` in the interpreter. An exception comes back as [`Raised`].
pub fn attach<T>(body: impl FnOnce(Python<'_>) -> Result<T>) -> Result<T> {
    keep_away_if_abandoned();
    Python::attach(|py| {
        body(py).map_err(|error| match error.downcast::<PyErr>() {
            Ok(exception) => Raised::new(py, exception).into(),
            Err(other) => other,
        })
    })
}

/// Keeps this thread's Python state from one [`attach`] to the next, until [`move_out`]. CuPy holds
/// its current stream and its FFT plans there, and each attachment would otherwise start afresh.
pub fn move_in() {
    keep_away_if_abandoned();
    // SAFETY: the interpreter is running, and the state that is saved is the one just made.
    RESIDENCE.set(Some(unsafe { (ffi::PyGILState_Ensure(), ffi::PyEval_SaveThread()) }));
}

pub fn move_out() {
    let Some((before, state)) = RESIDENCE.take() else {
        return;
    };
    keep_away_if_abandoned();
    // SAFETY: this undoes `move_in`, on its thread, which is detached.
    unsafe {
        ffi::PyEval_RestoreThread(state);
        ffi::PyGILState_Release(before);
    }
}

/// A Rust tuple of values that Python can be given.
pub trait Arguments<'py>: IntoPyObject<'py, Output = Bound<'py, PyTuple>> {}

impl<'py, T: IntoPyObject<'py, Output = Bound<'py, PyTuple>>> Arguments<'py> for T {}

unsafe extern "C-unwind" {
    fn PyObject_CallObject(f: *mut ffi::PyObject, args: *mut ffi::PyObject) -> *mut ffi::PyObject;
}

/// Calls Python code that may still be running when the interpreter ends. Before Python 3.14 that
/// unwinds the thread by force, which would abort the process if it went on through our frames.
pub fn call<'py>(
    function: &Bound<'py, PyAny>,
    arguments: impl Arguments<'py>,
) -> PyResult<Bound<'py, PyAny>> {
    struct ParkIfUnwound;

    impl Drop for ParkIfUnwound {
        fn drop(&mut self) {
            park_for_ever();
        }
    }

    let py = function.py();
    let arguments = arguments.into_pyobject(py).map_err(Into::into)?;
    let guard = ParkIfUnwound;
    // SAFETY: the thread is attached, and both objects are borrowed.
    let result = unsafe { PyObject_CallObject(function.as_ptr(), arguments.as_ptr()) };
    std::mem::forget(guard);
    // SAFETY: that gave a new reference, or null with an exception set.
    unsafe { Bound::from_owned_ptr_or_err(py, result) }
}

/// An exception, with its text ready for a thread that is not attached.
#[derive(Debug)]
pub struct Raised {
    exception: Mutex<Option<PyErr>>,
    summary: String,
    /// Empty, or lines that start with a line break.
    pub traceback: String,
}

impl Raised {
    fn new(py: Python<'_>, exception: PyErr) -> Self {
        let exception = PyErr::from_value(exception.into_value(py).into_bound(py).into_any());
        let explain = |module: Bound<'_, PyModule>| {
            module.call_method1(intern!(py, "explain"), (exception.value(py),))?.extract()
        };
        let explained = py.import("cuflow._loading").and_then(explain);
        let (summary, traceback) = explained.unwrap_or((exception.to_string(), String::new()));
        Self { exception: Some(exception).into(), summary, traceback }
    }

    /// Only once: its frames may lead back to the flowgraph, in a cycle that the collector could
    /// not see from here.
    pub fn take_exception(&self) -> Option<PyErr> {
        lock(&self.exception).take()
    }
}

impl fmt::Display for Raised {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.summary, self.traceback)
    }
}

impl std::error::Error for Raised {}
