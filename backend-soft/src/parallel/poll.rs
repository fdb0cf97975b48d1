//! The short, busy wait that comes before a sleep.

use std::time::Duration;

use isogfx_lanes::Instant;

/// How long a thread polls before it sleeps.
pub const POLL_TIME: Duration = Duration::from_micros(500);
/// Polls between two offers of the core to other threads.
const POLLS_PER_YIELD: u32 = 128;

/// What `look` finds, unless that takes longer than [`POLL_TIME`].
pub fn poll<T>(mut look: impl FnMut() -> Option<T>) -> Option<T> {
    let mut start = None;
    loop {
        for _ in 0..POLLS_PER_YIELD {
            if let Some(found) = look() {
                return Some(found);
            }
            std::hint::spin_loop();
        }
        if start.get_or_insert_with(Instant::now).elapsed() > POLL_TIME {
            return None;
        }
        std::thread::yield_now();
    }
}
