//! Fetching the objects of commands into the cache before their turn.

use std::sync::Arc;

use super::{Command, Objects};

/// The commands that are looked at together.
const BATCH: usize = 8;
/// The commands that run while memory answers.
const LEAD: usize = 16;
const CACHE_LINE: usize = 64;

/// Runs ahead of a walk over commands. Where thousands of draws each have their own group or
/// buffers, waiting for those one at a time is most of what a draw costs.
///
/// It fetches the start of each object, so that is where what a draw reads belongs.
#[derive(Debug)]
pub struct Prefetcher<'l> {
    commands: &'l [Command],
    objects: &'l Objects,
    next: usize,
}

impl<'l> Prefetcher<'l> {
    /// For a walk that starts at the first of `commands`.
    pub fn new(commands: &'l [Command], objects: &'l Objects) -> Self {
        Self {
            commands,
            objects,
            next: 0,
        }
    }

    /// Tells that the walk is at `commands[at]`. It is enough to do so where a group or a buffer is set.
    #[inline]
    pub fn reach(&mut self, at: usize) {
        if at >= self.next {
            self.next = at + BATCH;
            self.fetch(at + LEAD);
        }
    }

    fn fetch(&self, first: usize) {
        let fetch = |id, lines: usize| {
            let start = Arc::as_ptr(&self.objects[id].0).cast::<u8>();
            for line in 0..lines {
                branches::prefetch_read_data::<u8, 0>(start.wrapping_add(line * CACHE_LINE));
            }
        };
        for command in self.commands.iter().skip(first).take(BATCH) {
            match *command {
                Command::SetBindGroup { group, .. } => fetch(group, 2),
                Command::SetVertexBuffer { range, .. } | Command::SetIndexBuffer { range, .. } => {
                    fetch(range.buffer, 1)
                }
                _ => {}
            }
        }
    }
}
