//! The memory in which the stages of a pass leave their output.

use std::sync::Arc;

use isogfx_api::backend::{BufferRange, GroupEntry, Handle, Resource};
use isogfx_api::{BindingKind, BufferUsage, LayoutEntry, Result};

use super::binding;
use crate::binding::Group;
use crate::gpu::Gpu;
use crate::resource::Buffer;

const LABEL: &str = "the output of tessellation and geometry stages";
/// The memory starts at this many bytes, and doubles.
const SMALLEST: u64 = 1 << 20;

/// A device's scratch memory. It grows to the most that a pass could need, up to a limit.
#[derive(Default)]
pub struct Scratch {
    pub(super) limit: u64,
    memory: Option<ScratchBuffer>,
    /// The label and the allocator of each pass since the last submission that could overflow.
    pub(super) at_risk: Vec<(String, Handle)>,
}

/// The scratch buffer of a pass.
#[derive(Clone)]
pub struct ScratchBuffer {
    pub(super) buffer: Handle,
    pub(super) size: u64,
    /// What is bound in place of a buffer that a draw does not have.
    pub(super) placeholder: Handle,
    /// The internal group of the render pass.
    pub group: Arc<Group>,
}

/// An internal group of these storage buffers.
pub(super) fn group_of(mut buffers: Vec<(u32, BufferRange)>) -> Group {
    buffers.sort_by_key(|(binding, _)| *binding);
    let entry = |(binding, range)| GroupEntry {
        layout: LayoutEntry::new(binding, BindingKind::StorageBuffer),
        resources: vec![Resource::Buffer(range)],
    };
    Group::new(LABEL, buffers.into_iter().map(entry).collect())
}

impl Scratch {
    /// Nothing is allocated until a pass needs it, and never more than `limit` bytes.
    pub fn new(limit: u64) -> Self {
        Self {
            limit: limit / 16 * 16,
            ..Self::default()
        }
    }

    /// The most words that it grows to.
    pub fn capacity(&self) -> u64 {
        self.limit / 4
    }

    /// Memory for a pass that needs at most `words`. If that is above the limit, the pass may still
    /// fit, and its allocator will tell.
    pub(super) fn reserve(
        &mut self,
        gpu: &Gpu,
        words: u64,
        pass: &str,
        allocator: &Handle,
    ) -> Result<ScratchBuffer> {
        let wanted = words.saturating_mul(4);
        if wanted > self.limit {
            self.at_risk.push((pass.to_owned(), allocator.clone()));
        }
        let size = wanted.min(self.limit).next_power_of_two();
        let size = size.max(SMALLEST).min(self.limit);
        if let Some(memory) = self.memory.as_ref().filter(|memory| memory.size >= size) {
            return Ok(memory.clone());
        }
        let allocate = |size| Buffer::new(gpu, LABEL, size, BufferUsage::INDEX).map(Handle::new);
        let buffer = allocate(size)?;
        let whole = BufferRange {
            buffer: buffer.clone(),
            offset: 0,
            size,
        };
        let memory = ScratchBuffer {
            buffer,
            size,
            placeholder: allocate(4)?,
            group: Arc::new(group_of(vec![(binding::SCRATCH, whole)])),
        };
        Ok(self.memory.insert(memory).clone())
    }
}
