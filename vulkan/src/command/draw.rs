//! Draws and dispatches, and the conditions on them.

use ash::vk;

use super::{Command, CommandBuffer, Draw, IndirectDraws};
use crate::ffi::{Given, Mut, Ref, entry_points, fields};
use crate::resource::Buffer;

/// A place in a buffer.
type Place = (Ref<Buffer>, u64);

impl CommandBuffer {
    #[inline(always)]
    fn draw(
        &mut self,
        [first, count]: [u32; 2],
        base_vertex: Option<i32>,
        instances: [u32; 2],
        index: u32,
    ) {
        let [first_instance, instance_count] = instances;
        let draw = Draw {
            count,
            instance_count,
            first,
            base_vertex,
            first_instance,
        };
        self.record(Command::Draw(draw, index));
    }

    fn draw_indirect(
        &mut self,
        is_indexed: bool,
        (buffer, offset): Place,
        counter: Option<Place>,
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

/// Structures that lie `stride` bytes apart, each with its position.
///
/// # Safety
///
/// `first` must lead to `count` of them, which outlast the result.
unsafe fn strided<T>(first: *const T, count: u32, stride: u32) -> impl Iterator<Item = (u32, T)> {
    // SAFETY: the caller vouches for it.
    let read = move |index| unsafe { first.byte_add(index as usize * stride as usize).read() };
    (0..count).map(move |index: u32| (index, read(index)))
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
        recording.draw([first, count], None, [first_instance, instance_count], 0);
    }

    fn vkCmdDrawIndexed(
        recording: Mut<CommandBuffer>,
        count: u32,
        instance_count: u32,
        first: u32,
        base_vertex: i32,
        first_instance: u32,
    ) {
        recording.draw(
            [first, count],
            Some(base_vertex),
            [first_instance, instance_count],
            0,
        );
    }

    #[extension(ext::multi_draw)]
    fn vkCmdDrawMultiEXT(
        recording: Mut<CommandBuffer>,
        count: u32,
        draws: *const vk::MultiDrawInfoEXT,
        instance_count: u32,
        first_instance: u32,
        stride: u32,
    ) {
        // SAFETY: the application passes that many draws.
        for (index, draw) in unsafe { strided(draws, count, stride) } {
            let vertices = [draw.first_vertex, draw.vertex_count];
            recording.draw(vertices, None, [first_instance, instance_count], index);
        }
    }

    #[extension(ext::multi_draw)]
    fn vkCmdDrawMultiIndexedEXT(
        recording: Mut<CommandBuffer>,
        count: u32,
        draws: *const vk::MultiDrawIndexedInfoEXT,
        instance_count: u32,
        first_instance: u32,
        stride: u32,
        common_base: Option<&i32>,
    ) {
        // SAFETY: the application passes that many draws.
        for (index, draw) in unsafe { strided(draws, count, stride) } {
            let indices = [draw.first_index, draw.index_count];
            let base = *common_base.unwrap_or(&draw.vertex_offset);
            recording.draw(indices, Some(base), [first_instance, instance_count], index);
        }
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
        let counter = Some((counter, counter_offset));
        recording.draw_indirect(false, (buffer, offset), counter, count, stride);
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
        let counter = Some((counter, counter_offset));
        recording.draw_indirect(true, (buffer, offset), counter, count, stride);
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
