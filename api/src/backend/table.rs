//! The objects that commands and writes name.

use std::{fmt, ops::Index, sync::Arc};

use super::{BufferRange, Handle};

/// A copy of the table shares its pages, so that it costs little however many objects there are.
const PAGE: usize = 512;

/// A pipeline, a group or a buffer in a command list: its place in [`Objects`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ObjectId(pub(crate) u32);

impl ObjectId {
    /// The id of this place in a table.
    pub const fn new(index: u32) -> Self {
        Self(index)
    }

    #[inline(always)]
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

/// The handle of each [`ObjectId`]. Indexing panics for an id that the list does not name.
#[derive(Clone, Default)]
pub struct Objects {
    pages: Vec<Arc<[Option<Handle>; PAGE]>>,
}

impl Objects {
    /// Puts a handle at `id`, or none, and gives the one that was there.
    pub fn replace(&mut self, id: ObjectId, handle: Option<Handle>) -> Option<Handle> {
        let (page, at) = (id.index() / PAGE, id.index() % PAGE);
        if page >= self.pages.len() {
            self.pages
                .resize(page + 1, Arc::new([const { None }; PAGE]));
        }
        std::mem::replace(&mut Arc::make_mut(&mut self.pages[page])[at], handle)
    }

    /// A command's range, with the handle of its buffer.
    #[inline]
    pub fn range(&self, range: &BufferRange<ObjectId>) -> BufferRange<&Handle> {
        BufferRange {
            buffer: &self[range.buffer],
            offset: range.offset,
            size: range.size,
        }
    }

    /// Makes it a copy of `other`, in the memory that it has.
    pub(crate) fn copy_from(&mut self, other: &Self) {
        self.pages.clone_from(&other.pages);
    }

    pub(crate) fn clear(&mut self) {
        self.pages.clear();
    }
}

impl Index<ObjectId> for Objects {
    type Output = Handle;

    #[inline]
    fn index(&self, id: ObjectId) -> &Handle {
        let handle = &self.pages[id.index() / PAGE][id.index() % PAGE];
        handle.as_ref().expect("a list's object is in the table")
    }
}

impl fmt::Debug for Objects {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Objects").finish_non_exhaustive()
    }
}
