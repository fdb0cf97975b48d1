//! Runs a job on its caller's thread and on rayon's workers at once.
//!
//! A job often lasts under a millisecond, and waking its threads takes a good part of that. So workers
//! ask rayon for the next task a little longer than rayon would before they sleep.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use rayon::{Scope, ThreadPool, ThreadPoolBuildError, ThreadPoolBuilder, Yield};

use super::poll::poll;

#[derive(Debug)]
pub struct Workers {
    pool: ThreadPool,
    /// How many workers have no task. A scope waits for each task that it spawns, so none is spawned
    /// behind another device's job, whose shader may run until its time limit.
    idle: AtomicUsize,
    /// How many workers are in [`stay_awake`]. Only speed depends on it.
    awake: Arc<AtomicUsize>,
}

impl Workers {
    pub fn start(count: usize) -> Result<Self, ThreadPoolBuildError> {
        let builder = ThreadPoolBuilder::new()
            .num_threads(count)
            .thread_name(|index| format!("isogfx-{index}"));
        Ok(Self {
            pool: builder.build()?,
            idle: count.into(),
            awake: Arc::default(),
        })
    }

    /// Runs `work` on this thread, and on up to `count` idle workers: those that start before it has
    /// returned on any thread. A panic on a worker resumes on this thread.
    pub fn run(&self, count: usize, work: &(dyn Fn() + Sync)) {
        if self.awake.load(Relaxed) < count {
            let awake = self.awake.clone();
            self.pool
                .spawn(|| rayon::spawn_broadcast(move |_| stay_awake(&awake)));
        }
        let tasks = Tasks {
            work,
            last: count,
            idle_workers: &self.idle,
            unfinished: AtomicUsize::new(0),
            is_ending: AtomicBool::new(false),
        };
        self.pool.in_place_scope(|scope| {
            tasks.run(scope, 0);
            // The scope's own wait sleeps at once, and waking takes a good part of a short job.
            poll(|| (tasks.unfinished.load(Relaxed) == 0).then_some(()));
        });
    }
}

/// Runs rayon's tasks on this worker until none has come for a while.
fn stay_awake(awake: &AtomicUsize) {
    thread_local!(static IS_AWAKE: Cell<bool> = const { Cell::new(false) });
    if IS_AWAKE.replace(true) {
        return;
    }
    awake.fetch_add(1, Relaxed);
    while poll(|| rayon::yield_now().filter(|&found| found == Yield::Executed)).is_some() {}
    awake.fetch_sub(1, Relaxed);
    IS_AWAKE.set(false);
}

/// The tasks of one job. Waking a worker is a system call, so they form a binary tree in which each
/// spawns its two children. Task 0 is the caller's.
struct Tasks<'a> {
    work: &'a (dyn Fn() + Sync),
    last: usize,
    idle_workers: &'a AtomicUsize,
    /// How many tasks were spawned and have not returned.
    unfinished: AtomicUsize,
    is_ending: AtomicBool,
}

impl Tasks<'_> {
    fn run<'scope>(&'scope self, scope: &Scope<'scope>, task: usize) {
        if self.is_ending.load(Relaxed) {
            return;
        }
        for child in 2 * task + 1..=self.last.min(2 * task + 2) {
            if let Some(reservation) = self.reserve_worker() {
                scope.spawn(move |scope| {
                    self.run(scope, child);
                    drop(reservation);
                });
            }
        }
        (self.work)();
        self.is_ending.store(true, Relaxed);
    }

    fn reserve_worker(&self) -> Option<Reservation<'_>> {
        let one_less = |idle: usize| idle.checked_sub(1);
        self.idle_workers
            .try_update(Relaxed, Relaxed, one_less)
            .ok()?;
        self.unfinished.fetch_add(1, Relaxed);
        Some(Reservation(self))
    }
}

/// A worker that counts as busy until its task returns or panics.
struct Reservation<'a>(&'a Tasks<'a>);

impl Drop for Reservation<'_> {
    fn drop(&mut self) {
        self.0.idle_workers.fetch_add(1, Relaxed);
        self.0.unfinished.fetch_sub(1, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use std::panic::{AssertUnwindSafe, catch_unwind};
    use std::sync::Barrier;

    use super::*;
    use crate::parallel::poll::POLL_TIME;

    #[test]
    fn every_worker_comes_to_a_job_that_lasts_whether_it_slept_or_not() {
        let workers = Workers::start(7).unwrap();
        for pause in (0..40).map(|step| POLL_TIME * step / 20) {
            let (all, came) = (Barrier::new(8), AtomicUsize::new(0));
            workers.run(7, &|| {
                came.fetch_add(1, Relaxed);
                all.wait();
            });
            assert_eq!(came.into_inner(), 8);
            std::thread::sleep(pause);
        }
    }

    #[test]
    fn a_workers_panic_reaches_the_caller_and_leaves_the_pool_whole() {
        let (workers, both) = (Workers::start(1).unwrap(), Barrier::new(2));
        let caller = std::thread::current().id();
        let work = || {
            both.wait();
            assert_eq!(std::thread::current().id(), caller);
        };
        assert!(catch_unwind(AssertUnwindSafe(|| workers.run(1, &work))).is_err());
        workers.run(1, &|| _ = both.wait());
    }

    #[test]
    fn a_job_does_not_wait_for_workers_that_another_job_holds() {
        let workers = Workers::start(1).unwrap();
        let (held, released) = (Barrier::new(3), Barrier::new(3));
        let ran = AtomicUsize::new(0);
        let hold = || {
            held.wait();
            released.wait();
        };
        std::thread::scope(|scope| {
            scope.spawn(|| workers.run(1, &hold));
            held.wait();
            workers.run(1, &|| _ = ran.fetch_add(1, Relaxed));
            released.wait();
        });
        assert_eq!(ran.into_inner(), 1);
    }
}
