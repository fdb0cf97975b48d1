//! The descriptor sets and push constants of one bind point.
//!
//! Vulkan keeps them from pass to pass, and the back end does not. So they are passed on at each draw or
//! dispatch, as far as the current pass has not seen them.

use isogfx_api::backend::{Command, Handle, MAX_GROUPS};

use super::list::List;
use crate::descriptor::DescriptorSet;
use crate::engine::lost;
use crate::error::Result;
use crate::physical_device::limits::PUSH_CONSTANT_BYTES;
use crate::pipeline::Usage;

/// What is bound for draws, or for dispatches.
pub struct Bindings<'a> {
    /// Each set, with its dynamic offsets.
    sets: [Option<(&'a DescriptorSet, &'a [u32])>; MAX_GROUPS],
    push_constants: [u8; PUSH_CONSTANT_BYTES],
    seen: Seen,
}

/// What the current pass has been given.
#[derive(Default)]
struct Seen {
    pipeline: Option<Handle>,
    /// A bit for each set.
    sets: u32,
    /// A bit for each set's dynamic offsets.
    offsets: u32,
    push_constants: bool,
}

impl Default for Bindings<'_> {
    fn default() -> Self {
        Self {
            sets: [None; MAX_GROUPS],
            push_constants: [0; PUSH_CONSTANT_BYTES],
            seen: Seen::default(),
        }
    }
}

impl<'a> Bindings<'a> {
    pub fn bind_set(&mut self, index: u32, set: &'a DescriptorSet, offsets: &'a [u32]) {
        let earlier = self.sets[index as usize].replace((set, offsets));
        if !earlier.is_some_and(|(earlier, _)| std::ptr::eq(earlier, set)) {
            self.seen.sets &= !(1 << index);
        } else if offsets.is_empty() {
            return;
        }
        self.seen.offsets &= !(1 << index);
    }

    pub fn push_constants(&mut self, offset: u32, data: &[u8]) {
        self.push_constants[offset as usize..][..data.len()].copy_from_slice(data);
        self.seen.push_constants = false;
    }

    /// Takes note that a pass has ended.
    pub fn forget_pass(&mut self) {
        self.seen = Seen::default();
    }

    /// Passes on a pipeline, and tells whether the pass had another.
    pub fn flush_pipeline(&mut self, pipeline: &Handle, list: &mut List<'_>) -> bool {
        let is_new = self.seen.pipeline.as_ref() != Some(pipeline);
        if is_new {
            let id = list.name(pipeline.clone());
            list.push(Command::SetPipeline(id));
            (self.seen.pipeline, self.seen.push_constants) = (Some(pipeline.clone()), false);
        }
        is_new
    }

    /// Passes on what that pipeline reads.
    #[inline]
    pub fn flush(&mut self, usage: Usage, list: &mut List<'_>) -> Result {
        let stale_sets = usage.sets & !self.seen.offsets;
        if stale_sets != 0 {
            self.flush_sets(stale_sets, list)?;
        }
        let size = usage.push_constant_size;
        if !std::mem::replace(&mut self.seen.push_constants, true) && size > 0 {
            let bytes = list.add_bytes(&self.push_constants[..size]);
            list.push(Command::SetPushConstants(bytes));
        }
        Ok(())
    }

    fn flush_sets(&mut self, stale: u32, list: &mut List<'_>) -> Result {
        for index in super::set_bits(stale) {
            let Some((set, offsets)) = self.sets[index as usize] else {
                continue;
            };
            let offsets = list.add_offsets(offsets);
            let command = if self.seen.sets & (1 << index) != 0 {
                Command::SetOffsets { index, offsets }
            } else {
                let group = set.group(&*list.engine.backend).map_err(lost)?;
                Command::SetBindGroup {
                    index,
                    group: list.name(group),
                    offsets,
                }
            };
            list.push(command);
            self.seen.sets |= 1 << index;
        }
        self.seen.offsets |= stale;
        Ok(())
    }
}
