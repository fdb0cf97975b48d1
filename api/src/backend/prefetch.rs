//! Fetching the objects of commands into the cache before their turn.

use std::sync::Arc;

use super::{Command, Handle};

/// The commands that are looked at together.
const BATCH: usize = 8;
/// The commands that run while memory answers.
const LEAD: usize = 16;
const CACHE_LINE: usize = 64;
/// How much of a back end's object is fetched.
const HOT_BYTES: usize = 2 * CACHE_LINE;

/// Runs ahead of a walk over commands. Where thousands of draws each have their own group or
/// buffers, waiting for those one at a time is most of what a draw costs.
#[derive(Debug, Default)]
pub struct Prefetcher {
    next: usize,
}

impl Prefetcher {
    /// Tells that the walk is at `commands[at]`. It is enough to do so where a group or a buffer is set.
    #[inline]
    pub fn reach(&mut self, commands: &[Command], at: usize) {
        if at >= self.next {
            self.next = at + BATCH;
            fetch_ahead(&commands[at..]);
        }
    }
}

fn fetch_ahead(commands: &[Command]) {
    // The user's group holds the back end's, so it is asked for earlier.
    for command in commands.iter().skip(2 * LEAD).take(BATCH) {
        if let Command::SetBindGroup { group, .. } = command
            && let Some(group) = group.group()
        {
            fetch(Arc::as_ptr(&group.0).cast(), 0);
        }
    }
    for command in commands.iter().skip(LEAD).take(BATCH) {
        let handle: &Handle = match command {
            Command::SetBindGroup { group, .. } => group,
            Command::SetVertexBuffer { range, .. } | Command::SetIndexBuffer { range, .. } => {
                &range.buffer
            }
            _ => continue,
        };
        fetch(Arc::as_ptr(&handle.0).cast(), HOT_BYTES);
    }
}

#[inline(always)]
fn fetch(start: *const u8, last_byte: usize) {
    for offset in (0..=last_byte).step_by(CACHE_LINE) {
        branches::prefetch_read_data::<u8, 0>(start.wrapping_add(offset));
    }
}
