//! The primitives that threads share. Under test they are shuttle's, so that the real scheduler is
//! what gets model-checked.

use std::sync::PoisonError;
use std::time::Duration;

#[cfg(not(test))]
pub use {
    crossbeam_channel::{Receiver, Sender, bounded},
    std::sync::atomic::{AtomicBool, AtomicUsize},
    std::sync::{Mutex, MutexGuard},
    std::thread,
};

#[cfg(test)]
pub use shuttle::{
    sync::atomic::{AtomicBool, AtomicUsize},
    sync::mpsc::{Receiver, SyncSender as Sender, sync_channel as bounded},
    sync::{Mutex, MutexGuard},
    thread,
};

/// A block's panic ends the run, which must still be able to shut down.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Locks a mutex that the model does not follow, even if a panic has poisoned it.
pub fn lock_plain<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Sleeps until `bell` rings or `limit` passes.
pub fn nap(bell: &Receiver<()>, limit: Duration) {
    if cfg!(test) {
        // The model has no clock.
        thread::yield_now();
    } else {
        let _ = bell.recv_timeout(limit);
    }
}
