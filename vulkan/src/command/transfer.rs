//! Copies, clears, blits and resolves.

use ash::vk::{self, ImageLayout as Layout};
use isogfx_api::backend::{BlitFilter, ClearValue};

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
    Blit(Ref<Image>, Ref<Image>, vk::ImageBlit, BlitFilter),
    Resolve(Ref<Image>, Ref<Image>, vk::ImageResolve),
    Clear(Ref<Image>, vk::ImageSubresourceRange, ClearValue),
}

impl Transfer {
    /// What makes blits with this filter.
    pub(super) fn blit(
        filter: vk::Filter,
    ) -> impl Fn(Ref<Image>, Ref<Image>, vk::ImageBlit) -> Self {
        move |source, target, blit| Self::Blit(source, target, blit, convert::filter(filter))
    }
}

impl CommandBuffer {
    #[inline]
    fn record_transfers(&mut self, transfers: impl IntoIterator<Item = Transfer>) {
        let first = self.transfers.len();
        self.transfers.extend(transfers);
        self.record(Command::Transfer(first..self.transfers.len()));
    }

    /// Records a transfer of one kind for each region.
    #[inline]
    pub(super) fn transfer<S, T, R>(
        &mut self,
        kind: impl Fn(Ref<S>, Ref<T>, R) -> Transfer,
        source: Ref<S>,
        target: Ref<T>,
        regions: impl Iterator<Item = R>,
    ) {
        self.record_transfers(regions.map(|region| kind(source, target, region)));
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
        recording.transfer(Transfer::CopyBuffer, source, target, copies.iter().copied());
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
        recording.record_transfers([Transfer::FillBuffer {
            buffer,
            offset,
            size,
            word,
        }]);
    }

    fn vkCmdCopyBufferToImage(
        recording: Mut<CommandBuffer>,
        buffer: Ref<Buffer>,
        image: Ref<Image>,
        _layout: Layout,
        count: u32,
        #[len(count)] copies: &[vk::BufferImageCopy],
    ) {
        recording.transfer(
            Transfer::BufferToImage,
            buffer,
            image,
            copies.iter().copied(),
        );
    }

    fn vkCmdCopyImageToBuffer(
        recording: Mut<CommandBuffer>,
        image: Ref<Image>,
        _layout: Layout,
        buffer: Ref<Buffer>,
        count: u32,
        #[len(count)] copies: &[vk::BufferImageCopy],
    ) {
        recording.transfer(
            Transfer::ImageToBuffer,
            image,
            buffer,
            copies.iter().copied(),
        );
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
        recording.transfer(Transfer::CopyImage, source, target, copies.iter().copied());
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
        recording.transfer(
            Transfer::blit(filter),
            source,
            target,
            blits.iter().copied(),
        );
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
        recording.transfer(Transfer::Resolve, source, target, resolves.iter().copied());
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
        recording.record_transfers(
            ranges
                .iter()
                .map(|&range| Transfer::Clear(image, range, value)),
        );
    }

    fn vkCmdClearDepthStencilImage(
        recording: Mut<CommandBuffer>,
        image: Ref<Image>,
        _layout: Layout,
        value: &vk::ClearDepthStencilValue,
        count: u32,
        #[len(count)] ranges: &[vk::ImageSubresourceRange],
    ) {
        recording.record_transfers(ranges.iter().map(|&range| {
            let value = convert::clear_depth_stencil(*value, image.desc.format, range.aspect_mask);
            Transfer::Clear(image, range, value)
        }));
    }
);
