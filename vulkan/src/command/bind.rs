//! Commands that bind pipelines, descriptor sets, push constants and buffers.

use ash::vk;

use super::{BindPoint, Command, CommandBuffer, append};
use crate::convert::conversions;
use crate::descriptor::{self, DescriptorSet, UpdateTemplate};
use crate::ffi::{Given, Mut, Owned, Ref, entry_points};
use crate::pipeline::{ModeChange, Pipeline, PipelineLayout};
use crate::resource::Buffer;

conversions! {
    fn bind_point(vk::PipelineBindPoint) -> BindPoint {
        GRAPHICS => Graphics,
        COMPUTE => Compute,
    }
}

impl CommandBuffer {
    /// Binds a new set, and gives it to be written.
    fn push_set(
        &mut self,
        point: vk::PipelineBindPoint,
        layout: &PipelineLayout,
        index: u32,
    ) -> Ref<DescriptorSet> {
        let (point, layout) = (bind_point(point), layout.sets[index as usize].clone());
        let pushed = &mut self.pushed[point as usize];
        let owned = Owned::new(DescriptorSet::after(pushed.last().map(|it| &**it), layout));
        let set = owned.lend();
        pushed.push(owned);
        self.record(Command::BindSet {
            point,
            index,
            set,
            offsets: 0..0,
        });
        set
    }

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
            ty,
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

    #[extension(khr::push_descriptor)]
    fn vkCmdPushDescriptorSetKHR(
        recording: Mut<CommandBuffer>,
        point: vk::PipelineBindPoint,
        layout: Ref<PipelineLayout>,
        index: u32,
        count: u32,
        #[len(count)] writes: &[Given<vk::WriteDescriptorSet>],
    ) {
        let set = recording.push_set(point, &layout, index);
        for write in writes {
            // SAFETY: the set is new.
            unsafe { descriptor::apply_write(&set, true, write) };
        }
    }

    #[extension(khr::push_descriptor)]
    fn vkCmdPushDescriptorSetWithTemplateKHR(
        recording: Mut<CommandBuffer>,
        template: Ref<UpdateTemplate>,
        layout: Ref<PipelineLayout>,
        index: u32,
        data: *const u8,
    ) {
        let set = recording.push_set(template.point, &layout, index);
        // SAFETY: the set is new, and the data is laid out as the template says.
        unsafe { template.write(&set, true, data) };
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
