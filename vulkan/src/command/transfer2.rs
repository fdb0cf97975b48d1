//! The copies, blits and resolves of Vulkan 1.3, whose structures only add room for extensions.

use ash::vk;

use super::{CommandBuffer, Transfer};
use crate::ffi::{Given, Mut, Ref, entry_points, fields};
use crate::resource::{Buffer, Image};

/// Declares a command's structure, and a method that gives its regions as Vulkan 1.0 has them.
macro_rules! commands {
    ($($info:ident($source:ident: $from:ty, $target:ident: $to:ty, $region:ident)
        => $older:ident { $($field:ident),+ };)*) => {$(
        fields! {
            vk::$info<'_> {
                source: Ref<$from> = $source;
                target: Ref<$to> = $target;
                given_regions: &[Given<vk::$region>] = p_regions[region_count];
            }
        }

        impl Given<vk::$info<'_>> {
            fn regions(&self) -> impl Iterator<Item = vk::$older> {
                self.given_regions().iter().map(|it| vk::$older { $($field: it.$field),+ })
            }
        }
    )*};
}

commands! {
    CopyBufferInfo2(src_buffer: Buffer, dst_buffer: Buffer, BufferCopy2)
        => BufferCopy { src_offset, dst_offset, size };
    CopyBufferToImageInfo2(src_buffer: Buffer, dst_image: Image, BufferImageCopy2)
        => BufferImageCopy {
            buffer_offset, buffer_row_length, buffer_image_height, image_subresource, image_offset, image_extent
        };
    CopyImageToBufferInfo2(src_image: Image, dst_buffer: Buffer, BufferImageCopy2)
        => BufferImageCopy {
            buffer_offset, buffer_row_length, buffer_image_height, image_subresource, image_offset, image_extent
        };
    CopyImageInfo2(src_image: Image, dst_image: Image, ImageCopy2)
        => ImageCopy { src_subresource, src_offset, dst_subresource, dst_offset, extent };
    BlitImageInfo2(src_image: Image, dst_image: Image, ImageBlit2)
        => ImageBlit { src_subresource, src_offsets, dst_subresource, dst_offsets };
    ResolveImageInfo2(src_image: Image, dst_image: Image, ImageResolve2)
        => ImageResolve { src_subresource, src_offset, dst_subresource, dst_offset, extent };
}

entry_points!(
    #[alias(KHR, khr::copy_commands2)]
    fn vkCmdCopyBuffer2(recording: Mut<CommandBuffer>, info: &Given<vk::CopyBufferInfo2>) {
        recording.transfer(
            Transfer::CopyBuffer,
            info.source(),
            info.target(),
            info.regions(),
        );
    }

    #[alias(KHR, khr::copy_commands2)]
    fn vkCmdCopyBufferToImage2(
        recording: Mut<CommandBuffer>,
        info: &Given<vk::CopyBufferToImageInfo2>,
    ) {
        recording.transfer(
            Transfer::BufferToImage,
            info.source(),
            info.target(),
            info.regions(),
        );
    }

    #[alias(KHR, khr::copy_commands2)]
    fn vkCmdCopyImageToBuffer2(
        recording: Mut<CommandBuffer>,
        info: &Given<vk::CopyImageToBufferInfo2>,
    ) {
        recording.transfer(
            Transfer::ImageToBuffer,
            info.source(),
            info.target(),
            info.regions(),
        );
    }

    #[alias(KHR, khr::copy_commands2)]
    fn vkCmdCopyImage2(recording: Mut<CommandBuffer>, info: &Given<vk::CopyImageInfo2>) {
        recording.transfer(
            Transfer::CopyImage,
            info.source(),
            info.target(),
            info.regions(),
        );
    }

    #[alias(KHR, khr::copy_commands2)]
    fn vkCmdBlitImage2(recording: Mut<CommandBuffer>, info: &Given<vk::BlitImageInfo2>) {
        recording.transfer(
            Transfer::blit(info.filter),
            info.source(),
            info.target(),
            info.regions(),
        );
    }

    #[alias(KHR, khr::copy_commands2)]
    fn vkCmdResolveImage2(recording: Mut<CommandBuffer>, info: &Given<vk::ResolveImageInfo2>) {
        recording.transfer(
            Transfer::Resolve,
            info.source(),
            info.target(),
            info.regions(),
        );
    }
);
