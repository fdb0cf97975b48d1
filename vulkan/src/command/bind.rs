//! Commands that bind pipelines, descriptor sets, push constants and buffers.

use ash::vk;
use isogfx_api::IndexFormat;

use super::{BindPoint, Command, CommandBuffer, append};
use crate::convert::conversions;
use crate::descriptor::DescriptorSet;
use crate::ffi::{Mut, Ref, entry_points};
use crate::pipeline::{Pipeline, PipelineLayout};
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

entry_points!(
    fn vkCmdBindPipeline(
        recording: Mut<CommandBuffer>,
        point: vk::PipelineBindPoint,
        pipeline: Ref<Pipeline>,
    ) {
        recording.record(Command::BindPipeline(bind_point(point), pipeline));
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
        for (slot, (&buffer, &offset)) in (first..).zip(buffers.iter().zip(offsets)) {
            recording.record(Command::BindVertexBuffer {
                slot,
                buffer,
                offset,
            });
        }
    }

    fn vkCmdBindIndexBuffer(
        recording: Mut<CommandBuffer>,
        buffer: Ref<Buffer>,
        offset: u64,
        index_type: vk::IndexType,
    ) {
        recording.record(Command::BindIndexBuffer {
            buffer,
            offset,
            format: index_format(index_type),
        });
    }
);
