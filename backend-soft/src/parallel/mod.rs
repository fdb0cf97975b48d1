//! Spreads work over threads without letting their timing show in any result.

mod crew;

use std::cell::Cell;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use crate::lane::Machine;
use crew::Crew;

/// The threads of a device. Devices that ask for the same number share them, so that many tests
/// with a device each do not oversubscribe the machine.
#[derive(Debug)]
pub struct Pool {
    threads: usize,
    /// Started by the first job that is large enough. `None` if the system refused the threads.
    crew: OnceLock<Option<Arc<Crew>>>,
}

impl Pool {
    /// The pool with this many threads, or with one for each core.
    pub fn shared(threads: Option<usize>) -> Arc<Self> {
        static POOLS: Mutex<Vec<Arc<Pool>>> = Mutex::new(Vec::new());
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        let threads = threads.unwrap_or_else(cores).max(1);
        let mut pools = POOLS.lock();
        if let Some(pool) = pools.iter().find(|pool| pool.threads == threads) {
            return pool.clone();
        }
        pools.push(Arc::new(Self {
            threads,
            crew: OnceLock::new(),
        }));
        pools[pools.len() - 1].clone()
    }

    /// How many threads work on one job, the caller's among them.
    pub fn threads(&self) -> usize {
        self.threads
    }

    /// Calls `work` on the caller's thread and on up to `threads - 1` others at once. Each takes
    /// items from one [`Queue`] of `count`, until none is left or one of them fails.
    pub fn run<E: Send>(
        &self,
        count: usize,
        threads: usize,
        work: impl Fn(&Queue) -> Result<(), E> + Sync,
    ) -> Result<(), E> {
        let threads = threads.min(self.threads).min(count).max(1);
        let queue = Queue {
            count,
            threads,
            next: AtomicUsize::new(0),
            finished: AtomicUsize::new(0),
            abandoned: AtomicBool::new(false),
        };
        let error = Mutex::new(None);
        self.on_threads(threads, &|| {
            let guard = AbandonOnDrop(&queue);
            match work(&queue) {
                Ok(()) => std::mem::forget(guard),
                Err(failure) => _ = error.lock().get_or_insert(failure),
            }
        });
        error.into_inner().map_or(Ok(()), Err)
    }

    fn on_threads(&self, threads: usize, work: &(dyn Fn() + Sync)) {
        let start = || {
            Crew::start(self.threads - 1)
                .inspect_err(|error| log::warn!("running on one thread: {error}"))
                .ok()
        };
        match (threads > 1).then(|| self.crew.get_or_init(start)) {
            Some(Some(crew)) => crew.run(threads - 1, work),
            _ => work(),
        }
    }
}

/// Numbered items, handed out in ascending order.
#[derive(Debug)]
pub struct Queue {
    count: usize,
    threads: usize,
    next: AtomicUsize,
    /// How many items have ended their turn.
    finished: AtomicUsize,
    abandoned: AtomicBool,
}

impl Queue {
    /// The next item.
    pub fn take(&self) -> Option<usize> {
        self.take_up_to(1).map(|items| items.start)
    }

    /// Some next items: many at first, which is cheaper and kinder to caches, and fewer toward the
    /// end, so that all threads finish together.
    pub fn take_up_to(&self, most: usize) -> Option<Range<usize>> {
        let left = self.count.saturating_sub(self.next.load(Ordering::Relaxed));
        let size = (left / (8 * self.threads)).clamp(1, most);
        let first = self.next.fetch_add(size, Ordering::Relaxed);
        let wanted = first < self.count && !self.is_abandoned();
        wanted.then(|| first..self.count.min(first + size))
    }

    /// Whether a thread has failed or panicked.
    pub fn is_abandoned(&self) -> bool {
        self.abandoned.load(Ordering::Relaxed)
    }

    /// Whether every item before this one has ended its turn.
    pub fn is_turn_of(&self, item: usize) -> bool {
        self.finished.load(Ordering::Acquire) >= item
    }

    /// Returns once every item before this one has ended its turn. Those were taken earlier, so each
    /// has a thread, and the wait ends.
    pub fn wait_for_turn(&self, item: usize) {
        const SPINS_BEFORE_YIELDING: u32 = 200;
        let mut spins = 0;
        while !self.is_turn_of(item) && !self.is_abandoned() {
            if spins < SPINS_BEFORE_YIELDING {
                spins += 1;
                std::hint::spin_loop();
            } else {
                std::thread::yield_now();
            }
        }
    }

    /// Lets the next item have its turn. If any item waits for its turn, every item must call this.
    pub fn end_turn(&self, item: usize) {
        self.wait_for_turn(item);
        self.finished.store(item + 1, Ordering::Release);
    }
}

/// Releases the other threads when one fails or panics.
struct AbandonOnDrop<'a>(&'a Queue);

impl Drop for AbandonOnDrop<'_> {
    fn drop(&mut self) {
        self.0.abandoned.store(true, Ordering::Relaxed);
    }
}

/// Lends this thread's machine, whose storage is kept from one job to the next.
pub fn with_machine<T>(run: impl FnOnce(&mut Machine) -> T) -> T {
    thread_local!(static MACHINE: Cell<Machine> = Cell::default());
    let mut machine = MACHINE.take();
    let result = run(&mut machine);
    MACHINE.set(machine);
    result
}
