//! The back end's command list, which is filled for one step and then run.

use std::cell::Cell;
use std::ops::Range;
use std::sync::{Arc, LazyLock};

use isogfx_api::backend::{BufferRange, Command, CommandList, Handle, ObjectId, Step};

use crate::command::append;
use crate::engine::Engine;
use crate::error::Result;

/// The name of every pass in the back end's messages.
pub static PASS_LABEL: LazyLock<Arc<str>> = LazyLock::new(|| "pass".into());

thread_local! {
    /// An empty list, whose memory a queue's thread keeps from one submission to the next.
    static SPARE: Cell<CommandList> = Cell::default();
}

/// The commands of the pass that is being put together.
pub struct List<'a> {
    pub engine: &'a Engine,
    list: CommandList,
    object_count: u32,
}

impl<'a> List<'a> {
    pub fn new(engine: &'a Engine) -> Self {
        Self {
            engine,
            list: SPARE.take(),
            object_count: 0,
        }
    }

    /// All the commands so far.
    pub fn commands(&self) -> Range<usize> {
        0..self.list.commands.len()
    }

    #[inline]
    pub fn push(&mut self, command: Command) {
        self.list.commands.push(command);
    }

    /// An id by which commands can name an object.
    #[inline]
    pub fn name(&mut self, object: Handle) -> ObjectId {
        let id = ObjectId::new(self.object_count);
        self.object_count += 1;
        self.list.objects.replace(id, Some(object));
        id
    }

    /// A range as commands name it.
    #[inline]
    pub fn name_range(&mut self, range: BufferRange) -> BufferRange<ObjectId> {
        BufferRange {
            buffer: self.name(range.buffer),
            offset: range.offset,
            size: range.size,
        }
    }

    pub fn add_offsets(&mut self, offsets: &[u32]) -> Range<usize> {
        append(&mut self.list.offsets, offsets)
    }

    pub fn add_bytes(&mut self, bytes: &[u8]) -> Range<usize> {
        append(&mut self.list.bytes, bytes)
    }

    /// Runs the pass that the commands belong to, or with none a transfer, and empties the list.
    pub fn run(&mut self, step: Step) -> Result {
        self.list.steps.push(step);
        let ran = self.engine.run(&self.list);
        self.discard();
        ran
    }

    /// Empties the list.
    fn discard(&mut self) {
        self.list.clear();
        self.object_count = 0;
    }
}

impl Drop for List<'_> {
    fn drop(&mut self) {
        self.discard();
        SPARE.set(std::mem::take(&mut self.list));
    }
}
