//! Fences, semaphores and events. Each is one atomic value, and is waited for through the queue.

mod event;
mod fence;
mod semaphore;

pub use event::Event;
pub use fence::Fence;
pub use semaphore::Semaphore;

use crate::ffi::EntryPoint;

pub static TABLES: &[&[EntryPoint]] = &[
    event::ENTRY_POINTS,
    fence::ENTRY_POINTS,
    semaphore::ENTRY_POINTS,
];
