//! Draws and dispatches, and the conditions on them.

use ash::vk;

use super::{Command, CommandBuffer, Draw, IndirectDraws};
use crate::ffi::{Given, Mut, Ref, entry_points, fields};
use crate::resource::Buffer;

impl CommandBuffer {
    fn draw_indirect(
        &mut self,
        is_indexed: bool,
        (buffer, offset): (Ref<Buffer>, u64),
        counter: Option<(Ref<Buffer>, u64)>,
        count: u32,
        stride: u32,
    ) {
        self.record(Command::DrawIndirect(Box::new(IndirectDraws {
            is_indexed,
            buffer,
            offset,
            stride,
            count,
            counter,
        })));
    }
}

fields! {
    vk::ConditionalRenderingBeginInfoEXT<'_> {
        buffer: Ref<Buffer> = buffer;
    }
}

entry_points!(
    fn vkCmdDraw(
        recording: Mut<CommandBuffer>,
        count: u32,
        instance_count: u32,
        first: u32,
        first_instance: u32,
    ) {
        recording.record(Command::Draw(Draw {
            count,
            instance_count,
            first,
            base_vertex: None,
            first_instance,
        }));
    }

    fn vkCmdDrawIndexed(
        recording: Mut<CommandBuffer>,
        count: u32,
        instance_count: u32,
        first: u32,
        base_vertex: i32,
        first_instance: u32,
    ) {
        recording.record(Command::Draw(Draw {
            count,
            instance_count,
            first,
            base_vertex: Some(base_vertex),
            first_instance,
        }));
    }

    fn vkCmdDrawIndirect(
        recording: Mut<CommandBuffer>,
        buffer: Ref<Buffer>,
        offset: u64,
        count: u32,
        stride: u32,
    ) {
        recording.draw_indirect(false, (buffer, offset), None, count, stride);
    }

    fn vkCmdDrawIndexedIndirect(
        recording: Mut<CommandBuffer>,
        buffer: Ref<Buffer>,
        offset: u64,
        count: u32,
        stride: u32,
    ) {
        recording.draw_indirect(true, (buffer, offset), None, count, stride);
    }

    #[alias(KHR, khr::draw_indirect_count)]
    fn vkCmdDrawIndirectCount(
        recording: Mut<CommandBuffer>,
        buffer: Ref<Buffer>,
        offset: u64,
        counter: Ref<Buffer>,
        counter_offset: u64,
        count: u32,
        stride: u32,
    ) {
        recording.draw_indirect(
            false,
            (buffer, offset),
            Some((counter, counter_offset)),
            count,
            stride,
        );
    }

    #[alias(KHR, khr::draw_indirect_count)]
    fn vkCmdDrawIndexedIndirectCount(
        recording: Mut<CommandBuffer>,
        buffer: Ref<Buffer>,
        offset: u64,
        counter: Ref<Buffer>,
        counter_offset: u64,
        count: u32,
        stride: u32,
    ) {
        recording.draw_indirect(
            true,
            (buffer, offset),
            Some((counter, counter_offset)),
            count,
            stride,
        );
    }

    fn vkCmdDispatch(recording: Mut<CommandBuffer>, x: u32, y: u32, z: u32) {
        recording.record(Command::Dispatch {
            base: [0; 3],
            count: [x, y, z],
        });
    }

    #[alias(KHR, khr::device_group)]
    fn vkCmdDispatchBase(
        recording: Mut<CommandBuffer>,
        base_x: u32,
        base_y: u32,
        base_z: u32,
        x: u32,
        y: u32,
        z: u32,
    ) {
        recording.record(Command::Dispatch {
            base: [base_x, base_y, base_z],
            count: [x, y, z],
        });
    }

    fn vkCmdDispatchIndirect(recording: Mut<CommandBuffer>, buffer: Ref<Buffer>, offset: u64) {
        recording.record(Command::DispatchIndirect { buffer, offset });
    }

    #[extension(ext::conditional_rendering)]
    fn vkCmdBeginConditionalRenderingEXT(
        recording: Mut<CommandBuffer>,
        info: &Given<vk::ConditionalRenderingBeginInfoEXT>,
    ) {
        recording.record(Command::BeginCondition {
            buffer: info.buffer(),
            offset: info.offset,
            is_inverted: info
                .flags
                .contains(vk::ConditionalRenderingFlagsEXT::INVERTED),
        });
    }

    #[extension(ext::conditional_rendering)]
    fn vkCmdEndConditionalRenderingEXT(recording: Mut<CommandBuffer>) {
        recording.record(Command::EndCondition);
    }
);
