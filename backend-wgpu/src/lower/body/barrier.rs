//! Barriers and fences.

use isogfx_shader::ir::{Barrier, Global, GlobalId, Memory, Space, Stage};
use naga::{Barrier as Flags, Statement};

use super::Body;
use crate::lower::{Lowering, Use};

impl Body<'_> {
    pub(super) fn barrier(&self, barrier: Barrier) {
        let Lowering {
            module,
            target,
            ordering,
            ..
        } = *self.shader;
        if barrier.memory.intersects(Memory::BUFFERS | Memory::IMAGES) {
            ordering.fence(self.code);
        }
        if module.stage != Stage::Compute {
            return;
        }
        let flags = self.ordered_memory(barrier);
        self.code.push(match barrier.waits_for {
            _ if barrier.waits_for_workgroup() => Statement::ControlBarrier(flags),
            Some(_) if target.fences && target.subgroup_barriers => {
                Statement::ControlBarrier(flags | Flags::SUB_GROUP)
            }
            _ if target.fences => Statement::MemoryBarrier(flags),
            None if !barrier.memory.contains(Memory::WORKGROUP) || !self.has_shared_atomics() => {
                return;
            }
            // For any other flag, naga makes Metal wait for the whole workgroup.
            _ if target.subgroup_barriers => Statement::ControlBarrier(Flags::SUB_GROUP),
            // The next barrier that waits orders what this one would.
            None if module.has_barrier(Barrier::waits_for_workgroup) => return,
            _ => {
                return self
                    .shader
                    .refuse("a fence on shared memory, on this adapter");
            }
        });
    }

    fn has_shared_atomics(&self) -> bool {
        let mut used = self.shader.usage.used(self.shader.module);
        used.any(|(_, global, uses)| global.space == Space::Shared && uses.contains(Use::ATOMIC))
    }

    /// Shared memory, and the resources that the shader writes and that need ordering here: those
    /// that the barrier or any fence names, and those that are read back, which `soft` orders too.
    /// Ordering them is slow, so the rest are left out.
    fn ordered_memory(&self, barrier: Barrier) -> Flags {
        let Lowering { module, usage, .. } = *self.shader;
        let is_read = |written: &Global| {
            let is_same = |(_, other, uses): (GlobalId, &Global, Use)| {
                uses.contains(Use::READ) && other.binding() == written.binding()
            };
            usage.used(module).any(is_same)
        };
        let mut flags = Flags::WORK_GROUP;
        for (_, global, uses) in usage.used(module) {
            let (memory, its_flags) = match global.space {
                Space::Storage(..) => (Memory::BUFFERS, Flags::STORAGE),
                // Texel buffers and mirrors are storage buffers to the driver.
                Space::Handle { .. } => (Memory::IMAGES, Flags::STORAGE | Flags::TEXTURE),
                _ => continue,
            };
            if uses.contains(Use::WRITE)
                && ((barrier.memory | usage.fenced).contains(memory) || is_read(global))
            {
                flags |= its_flags;
            }
        }
        flags
    }
}
