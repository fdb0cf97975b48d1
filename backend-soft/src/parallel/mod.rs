//! Spreads work over threads without letting their timing show in any result.

mod poll;
mod queue;
mod workers;

use std::cell::Cell;
use std::sync::{Arc, OnceLock};
use std::thread::LocalKey;

use isogfx_lanes::Machine;
use parking_lot::Mutex;

use queue::Items;
pub use queue::Queue;
use workers::Workers;

/// The threads of a device. Devices that ask for the same number share them, so that many tests
/// with a device each do not oversubscribe the machine.
#[derive(Debug)]
pub struct Pool {
    threads: usize,
    /// Started by the first job that is large enough. `None` if the system refused the threads.
    workers: OnceLock<Option<Workers>>,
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
            workers: OnceLock::new(),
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
        work: impl Fn(&Queue<'_>) -> Result<(), E> + Sync,
    ) -> Result<(), E> {
        let threads = threads.min(self.threads).min(count).max(1);
        let (items, error) = (Items::new(count, threads), Mutex::new(None));
        self.on_threads(threads, &|| {
            if let Err(failure) = items.work(&work) {
                error.lock().get_or_insert(failure);
            }
        });
        error.into_inner().map_or(Ok(()), Err)
    }

    fn on_threads(&self, threads: usize, work: &(dyn Fn() + Sync)) {
        let start = || {
            Workers::start(self.threads - 1)
                .inspect_err(|error| log::warn!("running on one thread: {error}"))
                .ok()
        };
        match (threads > 1).then(|| self.workers.get_or_init(start)) {
            Some(Some(workers)) => workers.run(threads - 1, work),
            _ => work(),
        }
    }
}

/// Lends this thread's machine, whose storage is kept from one job to the next.
pub fn with_machine<T>(run: impl FnOnce(&mut Machine) -> T) -> T {
    thread_local!(static MACHINE: Cell<Machine> = Cell::default());
    lend(&MACHINE, run)
}

/// Lends this thread's value. A nested loan gets a new one.
pub fn lend<V: Default, T>(kept: &'static LocalKey<Cell<V>>, work: impl FnOnce(&mut V) -> T) -> T {
    let mut value = kept.take();
    let result = work(&mut value);
    kept.set(value);
    result
}
