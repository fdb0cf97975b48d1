//! Commands that bind pipelines, descriptor sets, push constants and buffers.

use ash::vk;
use isogfx_api::IndexFormat;

use super::{BindPoint, Command, CommandBuffer, append};
use crate::convert::conversions;
use crate::descriptor::DescriptorSet;
use crate::ffi::{Mut, Ref, entry_points};
use crate::pipeline::{ModeChange, Pipeline, PipelineLayout};
use crate::resource::Buffer;

conversions! {
    fn bind_point(vk::PipelineBindPoint) -> BindPoint {
        GRAPHICS => Graphics,
        COMPUTE => Compute,
    }
    fn index_format(vk::IndexType) -> IndexFormat {
        UINT16 => U16,
        UINT32 => U32,
    }
}

impl CommandBuffer {
    /// A buffer that `sizes` leaves out is bound to its end.
    #[inline]
    fn bind_vertex_buffers(
        &mut self,
        first: u32,
        buffers: &[Option<Ref<Buffer>>],
        offsets: &[u64],
        sizes: &[u64],
    ) {
        for (index, (&buffer, &offset)) in buffers.iter().zip(offsets).enumerate() {
            self.record(Command::BindVertexBuffer {
                slot: first + index as u32,
                buffer,
                offset,
                size: sizes.get(index).copied().unwrap_or(vk::WHOLE_SIZE),
            });
        }
    }

    #[inline]
    fn bind_index_buffer(
        &mut self,
        buffer: Ref<Buffer>,
        offset: u64,
        size: u64,
        ty: vk::IndexType,
    ) {
        self.record(Command::BindIndexBuffer {
            buffer,
            offset,
            size,
            format: index_format(ty),
        });
    }
}

entry_points!(
    fn vkCmdBindPipeline(
        recording: Mut<CommandBuffer>,
        _point: vk::PipelineBindPoint,
        pipeline: Ref<Pipeline>,
    ) {
        recording.record(Command::BindPipeline(pipeline));
    }

    fn vkCmdBindDescriptorSets(
        recording: Mut<CommandBuffer>,
        point: vk::PipelineBindPoint,
        _layout: Ref<PipelineLayout>,
        first: u32,
        count: u32,
        #[len(count)] sets: &[Ref<DescriptorSet>],
        offset_count: u32,
        #[len(offset_count)] offsets: &[u32],
    ) {
        let mut end = append(&mut recording.offsets, offsets).start;
        for (index, &set) in (first..).zip(sets) {
            let start = end;
            end += set.layout.dynamic_offsets;
            recording.record(Command::BindSet {
                point: bind_point(point),
                index,
                set,
                offsets: start..end,
            });
        }
    }

    fn vkCmdPushConstants(
        recording: Mut<CommandBuffer>,
        _layout: Ref<PipelineLayout>,
        stages: vk::ShaderStageFlags,
        offset: u32,
        size: u32,
        #[len(size)] data: &[u8],
    ) {
        let data = append(&mut recording.bytes, data);
        let points = [
            (BindPoint::Graphics, vk::ShaderStageFlags::ALL_GRAPHICS),
            (BindPoint::Compute, vk::ShaderStageFlags::COMPUTE),
        ];
        for (point, _) in points.into_iter().filter(|it| stages.intersects(it.1)) {
            recording.record(Command::PushConstants {
                point,
                offset,
                data: data.clone(),
            });
        }
    }

    fn vkCmdBindVertexBuffers(
        recording: Mut<CommandBuffer>,
        first: u32,
        count: u32,
        #[len(count)] buffers: &[Option<Ref<Buffer>>],
        #[len(count)] offsets: &[u64],
    ) {
        recording.bind_vertex_buffers(first, buffers, offsets, &[]);
    }

    #[alias(EXT, ext::extended_dynamic_state)]
    fn vkCmdBindVertexBuffers2(
        recording: Mut<CommandBuffer>,
        first: u32,
        count: u32,
        #[len(count)] buffers: &[Option<Ref<Buffer>>],
        #[len(count)] offsets: &[u64],
        #[len(count)] sizes: &[u64],
        #[len(count)] strides: &[u64],
    ) {
        recording.bind_vertex_buffers(first, buffers, offsets, sizes);
        for (slot, &stride) in (first..).zip(strides) {
            let stride = stride as u32;
            recording.record(Command::SetMode(ModeChange::Stride { slot, stride }));
        }
    }

    fn vkCmdBindIndexBuffer(
        recording: Mut<CommandBuffer>,
        buffer: Ref<Buffer>,
        offset: u64,
        ty: vk::IndexType,
    ) {
        recording.bind_index_buffer(buffer, offset, vk::WHOLE_SIZE, ty);
    }

    #[extension(khr::maintenance5)]
    fn vkCmdBindIndexBuffer2KHR(
        recording: Mut<CommandBuffer>,
        buffer: Ref<Buffer>,
        offset: u64,
        size: u64,
        ty: vk::IndexType,
    ) {
        recording.bind_index_buffer(buffer, offset, size, ty);
    }
);
