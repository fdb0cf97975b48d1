//! Hands out the numbered items of a job in ascending order, and lets them take turns.

use std::cell::Cell;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

use isogfx_lanes::{Instant, Turns};
use parking_lot::{Condvar, Mutex};

use super::poll::poll;

/// A thread judges whether it is of use each time that it has waited this long for turns.
const REVIEW_AFTER: Duration = Duration::from_micros(200);
/// It is not if it waited for more than this part of the time.
const MOST_WAITING: f32 = 0.3;

/// The items of one job.
pub(super) struct Items {
    count: usize,
    threads: usize,
    next: AtomicUsize,
    /// How many items have ended their turn.
    finished: AtomicUsize,
    /// The threads that have come, less those that left early.
    takers: AtomicUsize,
    abandoned: AtomicBool,
    /// Where threads sleep whose turn is long in coming. It is notified after a change of
    /// `finished` or `abandoned`.
    changed: (Mutex<()>, Condvar),
}

impl Items {
    pub fn new(count: usize, threads: usize) -> Self {
        Self {
            count,
            threads,
            next: AtomicUsize::new(0),
            finished: AtomicUsize::new(0),
            takers: AtomicUsize::new(0),
            abandoned: AtomicBool::new(false),
            changed: Default::default(),
        }
    }

    /// Lends this thread a queue. If it fails or panics, the others get no more items.
    pub fn work<E>(&self, work: impl FnOnce(&Queue<'_>) -> Result<(), E>) -> Result<(), E> {
        struct AbandonOnDrop<'a>(&'a Items);
        impl Drop for AbandonOnDrop<'_> {
            fn drop(&mut self) {
                self.0.abandoned.store(true, Ordering::Relaxed);
                self.0.notify();
            }
        }
        let guard = AbandonOnDrop(self);
        self.takers.fetch_add(1, Ordering::Relaxed);
        work(&Queue {
            items: self,
            waited: Cell::default(),
            reviewed: Cell::default(),
        })?;
        std::mem::forget(guard);
        Ok(())
    }

    fn notify(&self) {
        // A sleeper holds the lock from its last look until it sleeps, so it misses no change.
        drop(self.changed.0.lock());
        self.changed.1.notify_all();
    }
}

/// One thread's way to the items of a job.
pub struct Queue<'a> {
    items: &'a Items,
    waited: Cell<Duration>,
    /// When it first waited or was last reviewed, and how long it had waited by then.
    reviewed: Cell<Option<(Instant, Duration)>>,
}

impl Queue<'_> {
    /// The next item.
    pub fn take(&self) -> Option<usize> {
        self.take_up_to(1).map(|items| items.start)
    }

    /// Some next items: many at first, which is cheaper and kinder to caches, and fewer toward the
    /// end, so that all threads finish together.
    pub fn take_up_to(&self, most: usize) -> Option<Range<usize>> {
        let &Items {
            count,
            threads,
            ref next,
            ..
        } = self.items;
        if self.leaves_early() {
            return None;
        }
        let left = count.saturating_sub(next.load(Ordering::Relaxed));
        let size = (left / (8 * threads)).clamp(1, most);
        let first = next.fetch_add(size, Ordering::Relaxed);
        let wanted = first < count && !self.is_abandoned();
        wanted.then(|| first..count.min(first + size))
    }

    /// Threads that mostly wait for turns only pass memory to and fro, so all but the last may leave.
    fn leaves_early(&self) -> bool {
        let Some((since, before)) = self.reviewed.get() else {
            return false;
        };
        let waited = self.waited() - before;
        if waited < REVIEW_AFTER {
            return false;
        }
        self.reviewed.set(Some((Instant::now(), self.waited())));
        let one_less = |takers: usize| (takers > 1).then(|| takers - 1);
        waited > since.elapsed().mul_f32(MOST_WAITING)
            && (self.items.takers)
                .try_update(Ordering::Relaxed, Ordering::Relaxed, one_less)
                .is_ok()
    }

    /// Lets the next item have its turn. If any item waits for its turn, every item must call this.
    pub fn end_turn(&self, item: usize) {
        self.wait_for_turn(item);
        self.items.finished.store(item + 1, Ordering::Release);
        self.items.notify();
    }
}

impl Turns for Queue<'_> {
    /// Whether a thread has failed or panicked.
    fn is_abandoned(&self) -> bool {
        self.items.abandoned.load(Ordering::Relaxed)
    }

    /// How long this thread has waited for turns.
    fn waited(&self) -> Duration {
        self.waited.get()
    }

    /// Returns once every item before this one has ended its turn. Those were taken earlier, so each
    /// has a thread, and the wait ends.
    fn wait_for_turn(&self, item: usize) {
        let may_go = || self.items.finished.load(Ordering::Acquire) >= item || self.is_abandoned();
        if may_go() {
            return;
        }
        let start = Instant::now();
        if !poll(may_go) {
            let (lock, changed) = &self.items.changed;
            changed.wait_while(&mut lock.lock(), |()| !may_go());
        }
        self.reviewed
            .update(|last| last.or(Some((start, Duration::ZERO))));
        self.waited.update(|waited| waited + start.elapsed());
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::parallel::poll::POLL_TIME;

    #[test]
    fn every_item_has_its_turn_in_order_though_threads_leave_early() {
        let (items, order) = (Items::new(300, 6), Mutex::new(Vec::new()));
        let take_turns = |queue: &Queue<'_>| {
            while let Some(item) = queue.take() {
                queue.wait_for_turn(item);
                order.lock().push(item);
                std::thread::sleep(REVIEW_AFTER / 2);
                queue.end_turn(item);
            }
            Ok::<_, ()>(())
        };
        std::thread::scope(|scope| (0..6).for_each(|_| _ = scope.spawn(|| items.work(take_turns))));
        assert!(order.into_inner().into_iter().eq(0..300));
    }

    #[test]
    fn a_thread_that_sleeps_until_its_turn_wakes_when_the_turn_comes_or_the_job_fails() {
        for fails in [false, true] {
            let (items, order) = (Items::new(2, 2), Mutex::new(Vec::new()));
            let take_one = |queue: &Queue<'_>| {
                let item = queue.take().unwrap_or(1);
                queue.wait_for_turn(item);
                std::thread::sleep(POLL_TIME * 20);
                order.lock().push(item);
                if fails {
                    return Err(());
                }
                queue.end_turn(item);
                Ok(())
            };
            std::thread::scope(|scope| {
                (0..2).for_each(|_| _ = scope.spawn(|| items.work(take_one)))
            });
            assert_eq!(order.into_inner(), [0, 1]);
        }
    }
}
