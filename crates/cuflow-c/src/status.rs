//! Error codes and their messages, and the checks on what a caller passes.

use std::cell::RefCell;
use std::ffi::{CStr, CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use cuflow::AppError;

/// What came of a call. Errors are negative, and `cuflow_message` says more.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum cuflow_status {
    /// It was done.
    CUFLOW_OK = 0,
    /// A sink has no more items, or a source takes no more.
    CUFLOW_END = 1,
    /// The time ran out with nothing done. The call may be made again.
    CUFLOW_TIMED_OUT = 2,
    /// The call was wrong, and changed nothing.
    CUFLOW_BAD_ARGUMENT = -1,
    /// The flowgraph, or a change to it, was refused.
    CUFLOW_BAD_FLOWGRAPH = -2,
    /// The run could not start, or has failed. `cuflow_wait` gives the cause of a failure.
    CUFLOW_FAILED = -3,
    /// A fault in cuflow itself.
    CUFLOW_INTERNAL = -4,
}

use cuflow_status::*;

/// Any outcome but success.
#[derive(Clone)]
pub struct Refusal(pub cuflow_status, pub String);

pub type Outcome<T = ()> = Result<T, Refusal>;

impl From<AppError> for Refusal {
    fn from(error: AppError) -> Self {
        let status = match error {
            AppError::TimedOut => CUFLOW_TIMED_OUT,
            AppError::Ended => CUFLOW_END,
            AppError::Misuse(_) => CUFLOW_BAD_ARGUMENT,
            _ => CUFLOW_FAILED,
        };
        Self(status, error.to_string())
    }
}

impl From<anyhow::Error> for Refusal {
    fn from(error: anyhow::Error) -> Self {
        Self(CUFLOW_FAILED, format!("{error:#}"))
    }
}

pub fn bad_argument(message: impl Into<String>) -> Refusal {
    Refusal(CUFLOW_BAD_ARGUMENT, message.into())
}

thread_local! {
    static MESSAGE: RefCell<CString> = RefCell::default();
}

/// Explains this thread's latest call that did not give `CUFLOW_OK`. It lasts until the next such.
#[unsafe(no_mangle)]
pub extern "C" fn cuflow_message() -> *const c_char {
    MESSAGE.try_with(|message| message.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

/// The library's version, such as "0.1.0".
#[unsafe(no_mangle)]
pub extern "C" fn cuflow_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// Runs the body of a call, which no panic leaves.
pub fn answer(body: impl FnOnce() -> Outcome) -> cuflow_status {
    let outcome = catch_unwind(AssertUnwindSafe(body))
        .unwrap_or_else(|_| Err(Refusal(CUFLOW_INTERNAL, "cuflow panicked".into())));
    let Err(Refusal(status, message)) = outcome else { return CUFLOW_OK };
    // A thread that is exiting has nowhere to keep it.
    let _ = MESSAGE.try_with(|kept| kept.replace(to_c(&message)));
    status
}

pub fn to_c(text: &str) -> CString {
    CString::new(text.replace('\0', " ")).unwrap_or_default()
}

fn null(name: &str) -> Refusal {
    bad_argument(format!("`{name}` is null"))
}

pub unsafe fn shared<'a, T>(name: &str, pointer: *const T) -> Outcome<&'a T> {
    // SAFETY: the caller's contract.
    unsafe { pointer.as_ref() }.ok_or_else(|| null(name))
}

/// Where a result goes, which is first set to `empty`.
pub unsafe fn output<'a, T>(name: &str, pointer: *mut T, empty: T) -> Outcome<&'a mut T> {
    if pointer.is_null() {
        return Err(null(name));
    }
    // SAFETY: the caller's contract.
    unsafe {
        pointer.write(empty);
        Ok(&mut *pointer)
    }
}

pub unsafe fn text<'a>(name: &str, pointer: *const c_char) -> Outcome<&'a str> {
    // SAFETY: the caller's contract.
    let text = unsafe { shared(name, pointer).map(|_| CStr::from_ptr(pointer)) }?;
    text.to_str().map_err(|_| bad_argument(format!("`{name}` is not UTF-8")))
}

/// A negative time has no limit.
pub fn timeout(seconds: f64) -> Option<Duration> {
    Duration::try_from_secs_f64(seconds).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_a_status() {
        assert_eq!(answer(|| panic!("planted")), CUFLOW_INTERNAL);
        // SAFETY: the message is a C string, which no call has replaced.
        assert_eq!(unsafe { CStr::from_ptr(cuflow_message()) }, c"cuflow panicked");
    }
}
