//! Starting, watching and ending a run.

use std::ffi::{CStr, OsStr, c_char, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::null_mut;
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

use cuflow::{AppError, DeviceChoice, Flowfile, Handle, Options, Plan, Run, Value};

use crate::status::cuflow_status::{self, *};
use crate::status::{self, Outcome, Refusal, answer, bad_argument, output, shared, text, to_c};

/// A timeout that has no limit. Timeouts are seconds, and 0 does not wait.
pub const CUFLOW_FOREVER: f64 = -1.0;
/// A flag: gives each block its own stream and kernel.
pub const CUFLOW_NO_FUSE: u32 = 1;
/// A flag: fails on any access that the protocol leaves unordered.
pub const CUFLOW_CHECK: u32 = 2;
/// A flag: fails if any item is lost, rather than counting it.
pub const CUFLOW_FAIL_ON_LOSS: u32 = 4;

const ALL_FLAGS: u32 = CUFLOW_NO_FUSE | CUFLOW_CHECK | CUFLOW_FAIL_ON_LOSS;
const END_CHECKS: Duration = Duration::from_millis(2);

/// A running flowgraph, which any thread may use.
pub struct cuflow_run {
    pub(crate) handle: Handle,
    run: Mutex<Option<Run>>,
    outcome: OnceLock<Outcome>,
}

fn refused(error: impl ToString) -> Refusal {
    Refusal(CUFLOW_BAD_FLOWGRAPH, error.to_string())
}

unsafe fn assignments(mut list: *const *const c_char) -> Outcome<Vec<(String, String)>> {
    let mut assignments = Vec::new();
    // SAFETY: the list is null, or ends with a null.
    unsafe {
        while let Some(entry) = list.as_ref().filter(|entry| !entry.is_null()) {
            let entry = text("variables", *entry)?;
            let unfit = || bad_argument(format!("write the variable `{entry}` as NAME=VALUE"));
            let (name, value) = entry.split_once('=').ok_or_else(unfit)?;
            assignments.push((name.trim().into(), value.into()));
            list = list.add(1);
        }
    }
    Ok(assignments)
}

fn start(file: &Flowfile, device: Option<&str>, flags: u32) -> Outcome<Run> {
    if flags & !ALL_FLAGS != 0 {
        return Err(bad_argument(format!("the flags {flags:#x} are not all known")));
    }
    let name = device.or(file.device()).unwrap_or("auto");
    let unknown = |help| bad_argument(format!("there is no device `{name}`; {help}"));
    let (mut device, fallback) = name.parse::<DeviceChoice>().map_err(unknown)?.open()?;
    if flags & CUFLOW_CHECK != 0 {
        device = device.checked(0);
    }
    let mut options = Options::default();
    options.fuse = flags & CUFLOW_NO_FUSE == 0;
    options.fail_on_loss = flags & CUFLOW_FAIL_ON_LOSS != 0;
    let plan = Plan::new(file.graph(), &cuflow::standard_blocks(), &device, &options);
    let plan = plan.map_err(|error| refused(file.explain(&error)))?;
    fallback.iter().for_each(|line| tracing::warn!("{line}"));
    Ok(plan.start()?)
}

/// Loads a flowgraph file and starts it. Warnings go to standard error.
///
/// `variables` is null, or a list of "NAME=VALUE" that ends with a null. `device` is "auto", "cpu",
/// "cuda", "cuda:N", or null for the file's own. `flags` is 0, or some of the flags above.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuflow_start(
    path: *const c_char,
    variables: *const *const c_char,
    device: *const c_char,
    flags: u32,
    run: *mut *mut cuflow_run,
) -> cuflow_status {
    // SAFETY: the caller's contract.
    answer(|| unsafe {
        let result = output("run", run, null_mut())?;
        let path =
            shared("path", path).map(|_| OsStr::from_bytes(CStr::from_ptr(path).to_bytes()))?;
        let device = (!device.is_null()).then(|| text("device", device)).transpose()?;
        cuflow::log_to_stderr(0);
        let file = Flowfile::load(Path::new(path), &assignments(variables)?).map_err(refused)?;
        let run = start(&file, device, flags)?;
        let (handle, run) = (run.handle(), Some(run).into());
        *result = Box::into_raw(Box::new(cuflow_run { handle, run, outcome: OnceLock::new() }));
        Ok(())
    })
}

/// Ends the sources, and returns at once. What they have given still reaches the sinks.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuflow_stop(run: *const cuflow_run) -> cuflow_status {
    // SAFETY: the caller's contract.
    answer(|| unsafe { shared("run", run) }.map(|run| run.handle.stop()))
}

/// Waits until the run has ended and every output is complete. It may be called again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuflow_wait(run: *const cuflow_run, timeout: f64) -> cuflow_status {
    answer(|| {
        // SAFETY: the caller's contract.
        let (run, began) = (unsafe { shared("run", run) }?, Instant::now());
        while let Some(time) = status::timeout(timeout).filter(|_| run.handle.is_running()) {
            let left = time.checked_sub(began.elapsed()).ok_or(AppError::TimedOut)?;
            std::thread::sleep(left.min(END_CHECKS));
        }
        let wait = || {
            let taken = run.run.lock().ok().and_then(|mut run| run.take());
            taken.ok_or(AppError::Failed)?.wait()?;
            Ok(())
        };
        run.outcome.get_or_init(wait).clone()
    })
}

/// Sets a variable, or a live parameter that is named as "block.parameter", to one number or to a
/// list of them. If any block cannot take it, nothing changes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuflow_set(
    run: *const cuflow_run,
    name: *const c_char,
    values: *const f64,
    count: usize,
) -> cuflow_status {
    // SAFETY: the caller's contract.
    answer(|| unsafe {
        shared("values", values)?;
        let value: Value = match std::slice::from_raw_parts(values, count) {
            [one] => (*one).into(),
            list => list.to_vec().into(),
        };
        shared("run", run)?.handle.set(text("name", name)?, value).map_err(refused)
    })
}

/// Calls `each` with every count so far: a stage's name, what is counted, and how many. Every stage
/// has "items" and "batches", and some have others, such as "dropped items". The strings last for
/// the call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuflow_statistics(
    run: *const cuflow_run,
    each: Option<
        unsafe extern "C" fn(
            context: *mut c_void,
            stage: *const c_char,
            what: *const c_char,
            count: u64,
        ),
    >,
    context: *mut c_void,
) -> cuflow_status {
    // SAFETY: the caller's contract.
    answer(|| unsafe {
        let each = each.ok_or_else(|| bad_argument("`each` is null"))?;
        for counts in shared("run", run)?.handle.counts() {
            let stage = to_c(&counts.stage.name);
            let usual = [("items", counts.items), ("batches", counts.batches)];
            let tallies = counts.tallies.iter().map(|tally| (tally.name, tally.count));
            for (what, count) in usual.into_iter().chain(tallies) {
                each(context, stage.as_ptr(), to_c(what).as_ptr(), count);
            }
        }
        Ok(())
    })
}

/// Stops the run, waits for it, and frees it. No lease of a sink's may be out. Its ports stay valid
/// until they are closed. Null is allowed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuflow_free(run: *mut cuflow_run) {
    answer(|| {
        // SAFETY: `cuflow_start` made it from a box.
        drop((!run.is_null()).then(|| unsafe { Box::from_raw(run) }));
        Ok(())
    });
}
