//! Fork and join over a few threads, with no allocation once they exist.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};
use std::thread::JoinHandle;

use crossbeam_channel::{Receiver, Sender, bounded};

use crate::sync::lock_plain;

type Job = &'static (dyn Fn(usize) + Sync);
type Outcome = Result<(), Box<dyn Any + Send>>;

/// Threads that share out the parts of one batch. They sleep between batches.
pub struct Team {
    /// Held for a whole job, so that outcomes belong to one caller.
    channels: Mutex<Option<Channels>>,
    helpers: Vec<JoinHandle<()>>,
}

struct Channels {
    jobs: Sender<Job>,
    untaken: Receiver<Job>,
    outcomes: Receiver<Outcome>,
}

impl Team {
    /// The processors that this process may use.
    pub fn processors() -> usize {
        std::thread::available_parallelism().map_or(1, usize::from)
    }

    /// A team of `size` threads, the caller's among them.
    pub fn new(size: usize) -> std::io::Result<Self> {
        let (jobs, untaken) = bounded::<Job>(size);
        let (report, outcomes) = bounded(size);
        let helper = |member| {
            let (jobs, report) = (untaken.clone(), report.clone());
            std::thread::Builder::new().name(format!("team {member}")).spawn(move || {
                for job in jobs {
                    let _ = report.send(catch_unwind(AssertUnwindSafe(|| job(member))));
                }
            })
        };
        Ok(Self {
            helpers: (1..size).map(helper).collect::<Result<_, _>>()?,
            channels: Mutex::new(Some(Channels { jobs, untaken, outcomes })),
        })
    }

    /// How many threads it has.
    pub fn size(&self) -> usize {
        self.helpers.len() + 1
    }

    /// Calls `work(member, part)` once for each of `parts`, and returns when all are done.
    /// `member`, below [`size`](Self::size), tells the threads apart.
    pub fn run(&self, parts: usize, work: impl Fn(usize, usize) + Sync) {
        let next = AtomicUsize::new(0);
        let job = |member| {
            std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed))
                .take_while(|part| *part < parts)
                .for_each(|part| work(member, part));
        };
        let invited = self.helpers.len().min(parts.saturating_sub(1));
        if invited == 0 {
            return job(0);
        }
        let channels = lock_plain(&self.channels);
        let channels = channels.as_ref().expect("only drop closes the channels");
        // SAFETY: below, every copy is taken back or its outcome awaited, even after a panic.
        let shared = unsafe { std::mem::transmute::<&(dyn Fn(usize) + Sync), Job>(&job) };
        let sent = (0..invited).filter(|_| channels.jobs.send(shared).is_ok()).count();
        let own = catch_unwind(AssertUnwindSafe(|| job(0)));
        let taken = sent - channels.untaken.try_iter().count();
        let outcome = channels.outcomes.iter().take(taken).fold(own, Result::and);
        outcome.unwrap_or_else(|panic| resume_unwind(panic));
    }

    /// Calls `work(offset, chunk)` on each `chunk_len` of `values`, and returns an error if any did.
    pub fn for_each_chunk<T: Send, E: Send>(
        &self,
        values: &mut [T],
        chunk_len: usize,
        work: impl Fn(usize, &mut [T]) -> Result<(), E> + Sync,
    ) -> Result<(), E> {
        let parts = values.len().div_ceil(chunk_len);
        let chunks = Mutex::new(values.chunks_mut(chunk_len).enumerate());
        let outcome = Mutex::new(Ok(()));
        self.run(parts, |_, _| {
            let next = lock_plain(&chunks).next();
            if let Some(Err(error)) = next.map(|(index, chunk)| work(index * chunk_len, chunk)) {
                *lock_plain(&outcome) = Err(error);
            }
        });
        outcome.into_inner().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Team {
    fn drop(&mut self) {
        self.channels = Mutex::new(None);
        for helper in self.helpers.drain(..) {
            let _ = helper.join();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_chunk_is_done_once() {
        let team = Team::new(4).unwrap();
        for len in [0, 1, 7, 8, 1000] {
            let mut values = vec![0; len];
            let done = team.for_each_chunk(&mut values, 7, |offset, chunk| {
                (offset..).zip(chunk).for_each(|(index, value)| *value += index + 1);
                Ok::<_, ()>(())
            });
            assert_eq!((done, values), (Ok(()), (1..=len).collect()));
        }
    }

    #[test]
    fn an_error_or_panic_reaches_the_caller_and_leaves_the_team_usable() {
        let team = Team::new(3).unwrap();
        let failing = |offset, _: &mut [u8]| if offset == 40 { Err("no") } else { Ok(()) };
        assert_eq!(team.for_each_chunk(&mut [0; 100], 1, failing), Err("no"));
        let run = AssertUnwindSafe(|| team.run(100, |_, part| assert_ne!(part, 60)));
        assert!(catch_unwind(run).is_err());
        let count = AtomicUsize::new(0);
        team.run(100, |_, _| _ = count.fetch_add(1, Ordering::Relaxed));
        assert_eq!(count.into_inner(), 100);
    }
}
