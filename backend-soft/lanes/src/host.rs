//! The caller's side of a running program.

use std::time::Duration;

use crate::clock::Instant;

/// One thread's view of a queue whose numbered items take turns, in ascending order.
pub trait Turns {
    /// Returns once every item before this one has ended its turn, or the queue is abandoned.
    fn wait_for_turn(&self, item: usize);

    /// How long this thread has waited for turns. The time limit leaves that out.
    fn waited(&self) -> Duration;

    /// Whether another thread has failed, so that nobody wants this work any more.
    fn is_abandoned(&self) -> bool;
}

/// What a running program can ask of its caller.
pub struct Host<'a> {
    /// The queue that the work came from, and its number there.
    item: Option<(&'a dyn Turns, usize)>,
    /// How long the loops of one batch may run.
    pub time_limit: Duration,
}

impl<'a> Host<'a> {
    /// The host of a caller that runs its batches one after another, or has no ordered atomics.
    #[inline]
    pub fn new(time_limit: Duration) -> Self {
        Self {
            item: None,
            time_limit,
        }
    }

    /// The host of one item of a queue that several threads work on.
    #[inline]
    pub fn queued(queue: &'a dyn Turns, item: usize, time_limit: Duration) -> Self {
        Self {
            item: Some((queue, item)),
            ..Self::new(time_limit)
        }
    }

    /// Returns once every batch that comes before this one has finished.
    #[inline]
    pub fn take_turn(&self) {
        if let Some((queue, item)) = self.item {
            queue.wait_for_turn(item);
        }
    }

    /// A clock that stands still during a wait for the turn, which grows with the number of threads.
    pub(crate) fn now(&self) -> Instant {
        Instant::now()
            - self
                .item
                .map_or(Duration::ZERO, |(queue, _)| queue.waited())
    }

    /// Whether another thread has failed, so that nobody wants this work any more.
    pub fn is_abandoned(&self) -> bool {
        self.item.is_some_and(|(queue, _)| queue.is_abandoned())
    }
}

/// A batch ran past its time limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TimedOut {
    /// The innermost loop that ran for most of that time.
    pub position: Position,
}

/// A place in the caller's source text. It names a loop that does not end.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Position {
    /// The number of the file.
    pub file: u32,
    /// Bytes from the start of the file.
    pub offset: u32,
}
