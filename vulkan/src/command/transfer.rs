//! Copies, clears, blits and resolves.

use ash::vk::{self, ImageLayout as Layout};
use isogfx_api::Filter;
use isogfx_api::backend::ClearValue;

use super::{Command, CommandBuffer, append};
use crate::convert;
use crate::ffi::{Mut, Ref, entry_points};
use crate::resource::{Buffer, Image};

/// One region of a transfer. The source comes before the target.
pub enum Transfer {
    CopyBuffer(Ref<Buffer>, Ref<Buffer>, vk::BufferCopy),
    FillBuffer {
        buffer: Ref<Buffer>,
        offset: u64,
        size: u64,
        word: u32,
    },
    BufferToImage(Ref<Buffer>, Ref<Image>, vk::BufferImageCopy),
    ImageToBuffer(Ref<Image>, Ref<Buffer>, vk::BufferImageCopy),
    CopyImage(Ref<Image>, Ref<Image>, vk::ImageCopy),
    Blit(Ref<Image>, Ref<Image>, vk::ImageBlit, Filter),
    Resolve(Ref<Image>, Ref<Image>, vk::ImageResolve),
    Clear(Ref<Image>, vk::ImageSubresourceRange, ClearValue),
}

impl CommandBuffer {
    /// Records a transfer for each region.
    fn transfer<T: Copy>(&mut self, regions: &[T], of_region: impl Fn(T) -> Transfer) {
        let first = self.transfers.len();
        self.transfers
            .extend(regions.iter().copied().map(of_region));
        self.record(Command::Transfer(first..self.transfers.len()));
    }
}

entry_points!(
    fn vkCmdCopyBuffer(
        recording: Mut<CommandBuffer>,
        source: Ref<Buffer>,
        target: Ref<Buffer>,
        count: u32,
        #[len(count)] copies: &[vk::BufferCopy],
    ) {
        recording.transfer(copies, |copy| Transfer::CopyBuffer(source, target, copy));
    }

    fn vkCmdUpdateBuffer(
        recording: Mut<CommandBuffer>,
        buffer: Ref<Buffer>,
        offset: u64,
        size: u64,
        #[len(size)] data: &[u8],
    ) {
        let data = append(&mut recording.bytes, data);
        recording.record(Command::UpdateBuffer {
            buffer,
            offset,
            data,
        });
    }

    fn vkCmdFillBuffer(
        recording: Mut<CommandBuffer>,
        buffer: Ref<Buffer>,
        offset: u64,
        size: u64,
        word: u32,
    ) {
        recording.transfer(&[word], |word| Transfer::FillBuffer {
            buffer,
            offset,
            size,
            word,
        });
    }

    fn vkCmdCopyBufferToImage(
        recording: Mut<CommandBuffer>,
        buffer: Ref<Buffer>,
        image: Ref<Image>,
        _layout: Layout,
        count: u32,
        #[len(count)] copies: &[vk::BufferImageCopy],
    ) {
        recording.transfer(copies, |copy| Transfer::BufferToImage(buffer, image, copy));
    }

    fn vkCmdCopyImageToBuffer(
        recording: Mut<CommandBuffer>,
        image: Ref<Image>,
        _layout: Layout,
        buffer: Ref<Buffer>,
        count: u32,
        #[len(count)] copies: &[vk::BufferImageCopy],
    ) {
        recording.transfer(copies, |copy| Transfer::ImageToBuffer(image, buffer, copy));
    }

    fn vkCmdCopyImage(
        recording: Mut<CommandBuffer>,
        source: Ref<Image>,
        _source_layout: Layout,
        target: Ref<Image>,
        _target_layout: Layout,
        count: u32,
        #[len(count)] copies: &[vk::ImageCopy],
    ) {
        recording.transfer(copies, |copy| Transfer::CopyImage(source, target, copy));
    }

    fn vkCmdBlitImage(
        recording: Mut<CommandBuffer>,
        source: Ref<Image>,
        _source_layout: Layout,
        target: Ref<Image>,
        _target_layout: Layout,
        count: u32,
        #[len(count)] blits: &[vk::ImageBlit],
        filter: vk::Filter,
    ) {
        let filter = convert::filter(filter);
        recording.transfer(blits, |blit| Transfer::Blit(source, target, blit, filter));
    }

    fn vkCmdResolveImage(
        recording: Mut<CommandBuffer>,
        source: Ref<Image>,
        _source_layout: Layout,
        target: Ref<Image>,
        _target_layout: Layout,
        count: u32,
        #[len(count)] resolves: &[vk::ImageResolve],
    ) {
        recording.transfer(resolves, |resolve| {
            Transfer::Resolve(source, target, resolve)
        });
    }

    fn vkCmdClearColorImage(
        recording: Mut<CommandBuffer>,
        image: Ref<Image>,
        _layout: Layout,
        color: &vk::ClearColorValue,
        count: u32,
        #[len(count)] ranges: &[vk::ImageSubresourceRange],
    ) {
        let value = ClearValue::Color(convert::clear_color(color, image.desc.format));
        recording.transfer(ranges, |range| Transfer::Clear(image, range, value));
    }

    fn vkCmdClearDepthStencilImage(
        recording: Mut<CommandBuffer>,
        image: Ref<Image>,
        _layout: Layout,
        value: &vk::ClearDepthStencilValue,
        count: u32,
        #[len(count)] ranges: &[vk::ImageSubresourceRange],
    ) {
        recording.transfer(ranges, |range| {
            let value = convert::clear_depth_stencil(*value, image.desc.format, range.aspect_mask);
            Transfer::Clear(image, range, value)
        });
    }
);
