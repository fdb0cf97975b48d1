//! Runs a job on its caller's thread and on rayon's workers at once.
//!
//! A job often lasts under a millisecond, and waking its threads takes a good part of that. So a worker
//! looks for the next job for a while before it goes back to rayon and sleeps.
//!
//! A caller waits only for the workers that have joined its job. On a busy machine the others may not
//! get a core for many milliseconds, so it cannot use one of rayon's scopes, which wait for every task.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use parking_lot::{Condvar, Mutex, MutexGuard};
use rayon::{ThreadPool, ThreadPoolBuildError, ThreadPoolBuilder};

use super::poll::{poll, poll_idly};

/// Waking a worker is a system call, so each thread that starts on a job wakes only this many more.
const WOKEN_AT_ONCE: usize = 2;

pub struct Workers {
    pool: ThreadPool,
    board: Arc<Board>,
}

/// Where callers and workers meet.
#[derive(Default)]
struct Board {
    state: Mutex<State>,
    /// How many more workers the open jobs take. It only changes under the lock.
    vacancies: AtomicUsize,
    /// Notified when the last worker leaves a job.
    left: Condvar,
}

#[derive(Default)]
struct State {
    /// The jobs that workers may join, each with how many more it takes.
    open: Vec<(Arc<Job>, usize)>,
    /// The workers that have no task of ours.
    asleep: usize,
    /// The workers that look for a job, or were woken to.
    looking: usize,
}

struct Job {
    /// Good only while the job is open, or has workers.
    work: *const (dyn Fn() + Sync),
    /// It only changes under the board's lock.
    workers: AtomicUsize,
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

// SAFETY: `work` stands for a shared reference to what is `Sync`.
unsafe impl Send for Job {}
// SAFETY: as above.
unsafe impl Sync for Job {}

impl Workers {
    pub fn start(count: usize) -> Result<Self, ThreadPoolBuildError> {
        let builder = ThreadPoolBuilder::new()
            .num_threads(count)
            .thread_name(|index| format!("isogfx-{index}"));
        let board = Arc::<Board>::default();
        board.state.lock().asleep = count;
        Ok(Self {
            pool: builder.build()?,
            board,
        })
    }

    /// Runs `work` on this thread, and on up to `count` workers: those that come before it has
    /// returned on any thread. A panic on a worker resumes on this thread.
    pub fn run(&self, count: usize, work: &(dyn Fn() + Sync)) {
        struct FinishOnDrop<'a>(&'a Board, &'a Arc<Job>);
        impl Drop for FinishOnDrop<'_> {
            fn drop(&mut self) {
                self.0.finish(self.1);
            }
        }
        let job = Arc::new(Job {
            // SAFETY: only the lifetime changes, and `finish` ends every use of it in time.
            work: unsafe { std::mem::transmute::<&(dyn Fn() + Sync), &'static _>(work) },
            workers: AtomicUsize::new(0),
            panic: Mutex::default(),
        });
        let guard = FinishOnDrop(&self.board, &job);
        let mut state = self.board.state.lock();
        state.open.push((job.clone(), count));
        self.board.vacancies.fetch_add(count, Relaxed);
        for _ in 0..self.board.count_woken(state) {
            let board = self.board.clone();
            self.pool.spawn(move || board.serve());
        }
        work();
        drop(guard);
        if let Some(panic) = job.panic.lock().take() {
            resume_unwind(panic);
        }
    }
}

impl std::fmt::Debug for Workers {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.pool.fmt(f)
    }
}

impl Board {
    /// How many workers this thread must wake. They count as looking from now on.
    fn count_woken(&self, mut state: MutexGuard<'_, State>) -> usize {
        let missing = self.vacancies.load(Relaxed).saturating_sub(state.looking);
        let count = missing.min(state.asleep).min(WOKEN_AT_ONCE);
        (state.asleep, state.looking) = (state.asleep - count, state.looking + count);
        count
    }

    /// Joins jobs on a worker, until none has come for a while.
    fn serve(self: Arc<Self>) {
        loop {
            let has_come = poll_idly(|| self.vacancies.load(Relaxed) > 0);
            let mut state = self.state.lock();
            match state.open.iter_mut().find(|(_, vacancies)| *vacancies > 0) {
                Some((job, vacancies)) => {
                    *vacancies -= 1;
                    let job = job.clone();
                    self.join(state, &job);
                }
                None if has_come => {}
                None => {
                    (state.asleep, state.looking) = (state.asleep + 1, state.looking - 1);
                    return;
                }
            }
        }
    }

    fn join(self: &Arc<Self>, mut state: MutexGuard<'_, State>, job: &Arc<Job>) {
        self.vacancies.fetch_sub(1, Relaxed);
        job.workers.fetch_add(1, Relaxed);
        state.looking -= 1;
        for _ in 0..self.count_woken(state) {
            let board = self.clone();
            rayon::spawn(move || board.serve());
        }
        // SAFETY: the job was open when this worker was counted, so its caller waits for it to leave.
        if let Err(panic) = catch_unwind(AssertUnwindSafe(|| unsafe { (*job.work)() })) {
            *job.panic.lock() = Some(panic);
        }
        let mut state = self.state.lock();
        state.looking += 1;
        self.close(&mut state, job);
        if job.workers.fetch_sub(1, Release) == 1 {
            self.left.notify_all();
        }
    }

    /// Lets no more workers join a job.
    fn close(&self, state: &mut State, job: &Arc<Job>) {
        if let Some(position) = state.open.iter().position(|it| Arc::ptr_eq(&it.0, job)) {
            (self.vacancies).fetch_sub(state.open.remove(position).1, Relaxed);
        }
    }

    /// Closes a job, and waits until its workers have left.
    fn finish(&self, job: &Arc<Job>) {
        self.close(&mut self.state.lock(), job);
        let have_left = || job.workers.load(Acquire) == 0;
        if !poll(have_left) {
            (self.left).wait_while(&mut self.state.lock(), |_| !have_left());
        }
    }
}

#[cfg(test)]
mod tests {
    use std::panic::{AssertUnwindSafe, catch_unwind};
    use std::sync::Barrier;

    use super::*;
    use crate::parallel::poll::IDLE_POLL_TIME;

    #[test]
    fn every_worker_comes_to_a_job_that_lasts_whether_it_slept_or_not() {
        let workers = Workers::start(7).unwrap();
        for pause in (0..40).map(|step| IDLE_POLL_TIME * step / 20) {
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
    fn a_job_does_not_wait_for_a_worker_that_gets_no_core() {
        let (workers, released) = (Workers::start(1).unwrap(), Arc::new(Barrier::new(2)));
        let (stalled, ran) = (released.clone(), AtomicUsize::new(0));
        workers.pool.spawn(move || _ = stalled.wait());
        (0..3).for_each(|_| workers.run(1, &|| _ = ran.fetch_add(1, Relaxed)));
        released.wait();
        assert_eq!(ran.into_inner(), 3);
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
