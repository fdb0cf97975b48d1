//! The short, busy wait that comes before a sleep.

use std::time::Duration;

use isogfx_lanes::Instant;

/// How long a thread polls for others before it sleeps.
pub const POLL_TIME: Duration = Duration::from_micros(200);
/// How long one polls for more work.
pub const IDLE_POLL_TIME: Duration = Duration::from_micros(500);
/// Polls between two looks at the clock.
const POLLS_PER_ROUND: u32 = 128;

/// Whether a condition comes to hold within [`POLL_TIME`]. The thread keeps its core: on a busy
/// machine, one that offers it to another process loses it for milliseconds.
pub fn poll(condition: impl Fn() -> bool) -> bool {
    poll_in_rounds(condition, POLL_TIME, || ())
}

/// The same within [`IDLE_POLL_TIME`], for a thread that nothing waits for. It lets others have its core.
pub fn poll_idly(condition: impl Fn() -> bool) -> bool {
    poll_in_rounds(condition, IDLE_POLL_TIME, std::thread::yield_now)
}

fn poll_in_rounds(condition: impl Fn() -> bool, limit: Duration, between: impl Fn()) -> bool {
    let mut start = None;
    loop {
        for _ in 0..POLLS_PER_ROUND {
            if condition() {
                return true;
            }
            std::hint::spin_loop();
        }
        if start.get_or_insert_with(Instant::now).elapsed() > limit {
            return false;
        }
        between();
    }
}
