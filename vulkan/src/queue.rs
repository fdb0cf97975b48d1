//! The one queue of a device. Its jobs run in order, on a thread of its own: work may wait for a
//! signal that the application has yet to give.

use std::collections::VecDeque;
use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use ash::vk;
use parking_lot::{Condvar, Mutex, MutexGuard};

use crate::engine::Engine;
use crate::error::{Result, UNREPORTED_FAULTS, catch, ensure};
use crate::ffi::{Object, Ref, entry_points};

/// The timeout, in nanoseconds, of a wait that has none.
pub const FOREVER: u64 = u64::MAX;

/// How long a thread polls before it sleeps: about as long as waking it twice would take.
const POLL_TIME: Duration = Duration::from_micros(50);

/// An application that asks about one object this often, with nothing submitted between, is spinning.
const SPINNING_QUESTIONS: u32 = 4;
/// Unless it takes longer than this from one question to the next.
const SPINNING_GAP: Duration = Duration::from_micros(100);
/// The longest that it is then kept waiting for an answer.
const SPINNING_SLEEP: Duration = Duration::from_millis(1);

/// A `VkQueue`.
pub struct Queue {
    scheduler: Arc<Scheduler>,
    thread: Option<JoinHandle<()>>,
}

impl Object for Queue {
    type Handle = vk::Queue;
}

impl Queue {
    pub fn start(engine: Engine) -> Result<Self> {
        let scheduler = Arc::new(Scheduler {
            engine,
            state: Mutex::default(),
            unfinished: AtomicUsize::new(0),
            polls: std::thread::available_parallelism().is_ok_and(|cores| cores.get() > 1),
            has_work: Condvar::new(),
            changed: Condvar::new(),
        });
        let (shared, faults) = (scheduler.clone(), UNREPORTED_FAULTS.count());
        let thread = crate::thread::spawn("isogfx-queue", move || shared.work(faults))?;
        Ok(Self {
            scheduler,
            thread: Some(thread),
        })
    }
}

impl Deref for Queue {
    type Target = Scheduler;

    fn deref(&self) -> &Scheduler {
        &self.scheduler
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        self.state.lock().is_closing = true;
        self.has_work.notify_one();
        self.changed.notify_all();
        _ = self.thread.take().map(JoinHandle::join);
    }
}

/// Work for the queue's thread. An error loses the device.
type Job = Box<dyn FnOnce(&Scheduler) -> Result + Send>;

/// What a queue shares with its thread. Every wait of a device, for whatever, sleeps here.
pub struct Scheduler {
    pub engine: Engine,
    state: Mutex<State>,
    /// The jobs that wait or run. It only changes under the lock of `state`.
    unfinished: AtomicUsize,
    /// Whether another core can make progress while a thread polls.
    polls: bool,
    has_work: Condvar,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    jobs: VecDeque<Job>,
    /// Only the queue's thread sets it, between jobs: the application may then destroy what they use.
    is_lost: bool,
    is_closing: bool,
    /// Whether the queue's thread waits for the application.
    is_held: bool,
    questions: Option<Questions>,
}

/// Questions in quick succession, none of which had the answer that the application waits for.
struct Questions {
    /// The address of the object that the first was about, and how many were about it.
    object: usize,
    count: u32,
    last: Instant,
}

impl State {
    fn check(&self) -> Result {
        ensure(
            !self.is_lost && !self.is_closing,
            vk::Result::ERROR_DEVICE_LOST,
        )
    }
}

impl Scheduler {
    /// Fails if the device is lost.
    pub fn check(&self) -> Result {
        self.state.lock().check()
    }

    /// Whether every job so far has ended.
    #[inline]
    pub fn is_idle(&self) -> bool {
        self.unfinished.load(Acquire) == 0
    }

    /// Runs a job after all earlier ones.
    pub fn push(&self, job: impl FnOnce(&Self) -> Result + Send + 'static) -> Result {
        self.push_locked(self.state.lock(), Box::new(job))
    }

    /// As [`push`](Self::push), for a job that is brief and never waits. An idle queue's thread is not
    /// woken for it.
    pub fn push_brief(&self, job: impl FnOnce(&Engine) + Send + 'static) -> Result {
        let state = self.state.lock();
        if self.is_idle() && !state.is_lost {
            job(&self.engine);
            self.changed.notify_all();
            return Ok(());
        }
        let job = |scheduler: &Self| {
            job(&scheduler.engine);
            Ok(())
        };
        self.push_locked(state, Box::new(job))
    }

    fn push_locked(&self, mut state: MutexGuard<'_, State>, job: Job) -> Result {
        state.check()?;
        state.jobs.push_back(job);
        state.questions = None;
        self.unfinished.fetch_add(1, Relaxed);
        drop(state);
        self.has_work.notify_one();
        Ok(())
    }

    /// Makes every wait look at its condition again. The end of a job does so too.
    pub fn notify(&self) {
        // With the lock, no waiter is between its look and its sleep.
        drop(self.state.lock());
        self.changed.notify_all();
    }

    /// Waits until a condition holds, the device is lost, or `timeout` nanoseconds have passed.
    pub fn wait_until(&self, timeout: u64, condition: impl Fn() -> bool) -> Result {
        if self.poll(timeout, &condition) {
            return Ok(());
        }
        self.wait(timeout, |_| condition())
    }

    /// On the queue's thread, waits for something that only the application can bring about.
    pub fn hold_until(&self, condition: impl Fn() -> bool) -> Result {
        if condition() {
            return Ok(());
        }
        self.state.lock().is_held = true;
        let waited = self.wait_until(FOREVER, condition);
        self.state.lock().is_held = false;
        waited
    }

    /// Whether a condition of an object holds, for an application that does not mean to wait. One that
    /// spins on the answer takes a core from the very work that it waits for, so it sleeps for a moment.
    pub fn ask<T>(&self, object: &T, condition: impl Fn(&T) -> bool) -> Result<bool> {
        if condition(object) {
            return Ok(true);
        }
        let (mut state, address) = (self.state.lock(), std::ptr::from_ref(object).addr());
        state.check()?;
        let (first, mut count) = match state.questions.take() {
            Some(it) if it.last.elapsed() < SPINNING_GAP => (it.object, it.count),
            _ => (address, 0),
        };
        if first == address {
            count = count.saturating_add(1);
            if count > SPINNING_QUESTIONS && !self.is_idle() && !state.is_held && !condition(object)
            {
                self.changed.wait_for(&mut state, SPINNING_SLEEP);
            }
        }
        let holds = condition(object);
        state.questions = (!holds).then(|| Questions {
            object: first,
            count,
            last: Instant::now(),
        });
        Ok(holds)
    }

    /// Waits until every job has run.
    pub fn wait_idle(&self) -> Result {
        self.poll(FOREVER, || self.is_idle());
        self.wait(FOREVER, |state| self.is_idle() && !state.is_lost)
    }

    /// Whether a condition holds, or comes to within a brief, busy wait.
    fn poll(&self, timeout: u64, condition: impl Fn() -> bool) -> bool {
        let (mut start, limit) = (None, POLL_TIME.min(Duration::from_nanos(timeout)));
        while !condition() {
            if !self.polls || start.get_or_insert_with(Instant::now).elapsed() >= limit {
                return false;
            }
            std::hint::spin_loop();
        }
        true
    }

    fn wait(&self, timeout: u64, condition: impl Fn(&State) -> bool) -> Result {
        let deadline = Instant::now().checked_add(Duration::from_nanos(timeout));
        let mut state = self.state.lock();
        while !condition(&state) {
            state.check()?;
            match deadline.filter(|_| timeout != FOREVER) {
                None => self.changed.wait(&mut state),
                Some(deadline) => {
                    ensure(Instant::now() < deadline, vk::Result::TIMEOUT)?;
                    self.changed.wait_until(&mut state, deadline);
                }
            }
        }
        Ok(())
    }

    /// The life of the queue's thread. `faults` is the count from before the device was opened.
    fn work(&self, faults: u64) {
        let mut state = self.state.lock();
        while !state.is_closing {
            let Some(job) = state.jobs.pop_front() else {
                self.has_work.wait(&mut state);
                continue;
            };
            let succeeded = MutexGuard::unlocked(&mut state, || {
                UNREPORTED_FAULTS.count() == faults
                    && catch("the work of a queue", || job(self)) == Ok(Ok(()))
            });
            if !succeeded {
                state.is_lost = true;
                state.jobs.clear();
            }
            self.unfinished.store(state.jobs.len(), Release);
            self.changed.notify_all();
            // A program that waits for its work often has the next at once.
            MutexGuard::unlocked(&mut state, || self.poll(FOREVER, || !self.is_idle()));
        }
    }
}

entry_points!(
    fn vkQueueWaitIdle(queue: Ref<Queue>) -> Result {
        queue.wait_idle()
    }
);
