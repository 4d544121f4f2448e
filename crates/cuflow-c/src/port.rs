//! The program's ends of the app blocks.

use std::ffi::{CString, c_char, c_void};
use std::ptr::{copy_nonoverlapping, null_mut};
use std::sync::{Mutex, MutexGuard};

use cuflow::{AppEnd, AppLease, lock};

use crate::run::cuflow_run;
use crate::status::{
    self, Outcome, answer, bad_argument, cuflow_status, output, shared, text, to_c,
};

/// The program's end of an `app_source` or an `app_sink`. It has one lease out at a time.
pub struct cuflow_port {
    // First, so that it is given back before the port closes.
    lease: Mutex<Option<AppLease>>,
    end: AppEnd,
    dtype: CString,
}

/// What a port carries.
#[repr(C)]
pub struct cuflow_format {
    /// The type of an element, as a flowgraph file names it. It lasts as long as the port.
    pub dtype: *const c_char,
    /// The elements in an item.
    pub item_len: usize,
    /// The bytes in an item.
    pub item_size: usize,
    /// Items a second, or NaN if that is not known.
    pub rate: f64,
    /// The centre frequency in Hz, or NaN.
    pub frequency: f64,
    /// Whether the program writes it, rather than reads it.
    pub is_source: bool,
    /// Whether its ring is in a card's memory, and so is reached by `cuflow_lease_on`.
    pub is_on_gpu: bool,
}

/// A part of a port's ring: room in a source's, or items in a sink's, which must not be written.
#[repr(C)]
pub struct cuflow_window {
    /// The first item, on the host or on the card.
    pub data: *mut c_void,
    /// How many there are, which is at least 1.
    pub items: usize,
    /// The place of the first in the stream.
    pub index: u64,
}

impl cuflow_port {
    fn lease(&self) -> MutexGuard<'_, Option<AppLease>> {
        lock(&self.lease)
    }

    /// Copies between the caller's memory and one lease, and gives the count of items.
    fn copy(
        &self,
        (is_source, most): (bool, usize),
        timeout: f64,
        copy: impl FnOnce(*mut u8, usize),
    ) -> Outcome<usize> {
        if self.end.is_source() != is_source {
            return Err(bad_argument("a source is written, and a sink is read"));
        }
        // SAFETY: there is no stream.
        let lease = unsafe { self.end.lease(None, status::timeout(timeout)) }?;
        let (address, items, _) = lease.extent();
        copy(address as *mut u8, items.min(most) * self.end.signal().item_size());
        lease.end(items.min(most))?;
        Ok(items.min(most))
    }
}

/// Takes the end of the `app_source` or `app_sink` of this name, which can be done once.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuflow_open(
    run: *const cuflow_run,
    name: *const c_char,
    port: *mut *mut cuflow_port,
) -> cuflow_status {
    // SAFETY: the caller's contract.
    answer(|| unsafe {
        let result = output("port", port, null_mut())?;
        let end = shared("run", run)?.handle.app_end(text("name", name)?)?;
        let dtype = to_c(end.signal().dtype.name());
        *result = Box::into_raw(Box::new(cuflow_port { lease: None.into(), end, dtype }));
        Ok(())
    })
}

/// Says what a port carries.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuflow_describe(
    port: *const cuflow_port,
    format: *mut cuflow_format,
) -> cuflow_status {
    // SAFETY: the caller's contract.
    answer(|| unsafe {
        let cuflow_port { end, dtype, .. } = shared("port", port)?;
        let signal = end.signal();
        let described = cuflow_format {
            dtype: dtype.as_ptr(),
            item_len: signal.item_len(),
            item_size: signal.item_size(),
            rate: signal.rate.unwrap_or(f64::NAN),
            frequency: signal.frequency.unwrap_or(f64::NAN),
            is_source: end.is_source(),
            is_on_gpu: end.is_on_gpu(),
        };
        output("format", format, described).map(drop)
    })
}

unsafe fn lease(
    port: *const cuflow_port,
    stream: Option<u64>,
    timeout: f64,
    window: *mut cuflow_window,
) -> cuflow_status {
    // SAFETY: the caller's contract.
    answer(|| unsafe {
        let empty = cuflow_window { data: null_mut(), items: 0, index: 0 };
        let (window, port) = (output("window", window, empty)?, shared("port", port)?);
        let lease = port.end.lease(stream, status::timeout(timeout))?;
        let (address, items, index) = lease.extent();
        *window = cuflow_window { data: address as *mut c_void, items, index };
        *port.lease() = Some(lease);
        Ok(())
    })
}

/// Lends the next window of a ring on the host, until `cuflow_commit`. A source's is pinned if a
/// GPU is to read it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuflow_lease(
    port: *const cuflow_port,
    timeout: f64,
    window: *mut cuflow_window,
) -> cuflow_status {
    // SAFETY: the caller's contract.
    unsafe { lease(port, None, timeout, window) }
}

/// As `cuflow_lease`, for a ring on the card. Work that is queued on `stream` before the commit may
/// use the window, and the host waits for none of it. `stream` is a `cudaStream_t` or a `CUstream`
/// of the card's primary context, which this makes current.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuflow_lease_on(
    port: *const cuflow_port,
    stream: *mut c_void,
    timeout: f64,
    window: *mut cuflow_window,
) -> cuflow_status {
    // SAFETY: the caller's contract.
    unsafe { lease(port, Some(stream as u64), timeout, window) }
}

/// Ends the lease, whatever it gives. The first `items` have been written to a source, or read from
/// a sink, where the rest come again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuflow_commit(port: *const cuflow_port, items: usize) -> cuflow_status {
    answer(|| {
        // SAFETY: the caller's contract.
        let lease = unsafe { shared("port", port) }?.lease().take();
        Ok(lease.ok_or_else(|| bad_argument("no lease is out"))?.end(items)?)
    })
}

/// Copies `items` into a source from host memory, waiting up to `timeout` for each part of the
/// room. `written` is how many were taken, which is all of them if it gives `CUFLOW_OK`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuflow_write(
    port: *const cuflow_port,
    data: *const c_void,
    items: usize,
    timeout: f64,
    written: *mut usize,
) -> cuflow_status {
    // SAFETY: the caller's contract; and a lease holds the bytes that are copied.
    answer(|| unsafe {
        let (written, port) = (output("written", written, 0)?, shared("port", port)?);
        while *written < items {
            shared("data", data)?;
            let from = data.cast::<u8>().add(*written * port.end.signal().item_size());
            let copy = |ring, bytes| copy_nonoverlapping(from, ring, bytes);
            *written += port.copy((true, items - *written), timeout, copy)?;
        }
        Ok(())
    })
}

/// Copies from 1 to `most` items out of a sink to host memory. `read` is how many.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuflow_read(
    port: *const cuflow_port,
    data: *mut c_void,
    most: usize,
    timeout: f64,
    read: *mut usize,
) -> cuflow_status {
    // SAFETY: the caller's contract; and a lease holds the bytes that are copied.
    answer(|| unsafe {
        let (read, port) = (output("read", read, 0)?, shared("port", port)?);
        if most == 0 || data.is_null() {
            return Err(bad_argument("there is no room to read into"));
        }
        let copy = |ring: *mut u8, bytes| copy_nonoverlapping(ring, data.cast(), bytes);
        *read = port.copy((false, most), timeout, copy)?;
        Ok(())
    })
}

/// Ends a source's stream after what has been committed, or says that no more of a sink will be
/// read, and frees the port. Null is allowed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuflow_close(port: *mut cuflow_port) {
    answer(|| {
        // SAFETY: `cuflow_open` made it from a box.
        drop((!port.is_null()).then(|| unsafe { Box::from_raw(port) }));
        Ok(())
    });
}
