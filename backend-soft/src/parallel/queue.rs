//! Hands out the numbered items of a job in ascending order, and lets them take turns.

use std::cell::Cell;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use isogfx_lanes::Turns;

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
        }
    }

    /// Lends this thread a queue. If it fails or panics, the others get no more items.
    pub fn work<E>(&self, work: impl FnOnce(&Queue<'_>) -> Result<(), E>) -> Result<(), E> {
        struct AbandonOnDrop<'a>(&'a AtomicBool);
        impl Drop for AbandonOnDrop<'_> {
            fn drop(&mut self) {
                self.0.store(true, Ordering::Relaxed);
            }
        }
        let guard = AbandonOnDrop(&self.abandoned);
        self.takers.fetch_add(1, Ordering::Relaxed);
        work(&Queue {
            items: self,
            waited: Cell::default(),
            reviewed: Cell::default(),
        })?;
        std::mem::forget(guard);
        Ok(())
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
        const SPINS_BEFORE_YIELDING: u32 = 200;
        let has_turn = || self.items.finished.load(Ordering::Acquire) >= item;
        if has_turn() {
            return;
        }
        let (start, mut spins) = (Instant::now(), 0);
        while !has_turn() && !self.is_abandoned() {
            if spins < SPINS_BEFORE_YIELDING {
                spins += 1;
                std::hint::spin_loop();
            } else {
                std::thread::yield_now();
            }
        }
        self.reviewed
            .update(|last| last.or(Some((start, Duration::ZERO))));
        self.waited.update(|waited| waited + start.elapsed());
    }
}

#[cfg(test)]
mod tests {
    use parking_lot::Mutex;

    use super::*;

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
}
