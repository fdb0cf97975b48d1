//! Copies, clears, blits and resolves.

use ash::vk::{self, ImageLayout as Layout};
use isogfx_api::Dimension;
use isogfx_api::backend::{
    BufferTexels, ClearValue, ExtraStep, Pitch, ResolveMode, Step, TextureRegion,
};

use super::{Command, CommandBuffer, append};
use crate::convert;
use crate::ffi::{Mut, Ref, entry_points};
use crate::resource::{Buffer, Image};

impl CommandBuffer {
    fn transfer(&mut self, step: Step) {
        if !is_empty(&step) {
            self.record(Command::Transfer(self.transfers.len()));
            self.transfers.push(step);
        }
    }

    fn clear_image(&mut self, image: &Image, range: &vk::ImageSubresourceRange, value: ClearValue) {
        for level in image.levels(range) {
            let mut region = image.desc.level_region(level);
            if image.desc.dimension != Dimension::D3 {
                let layers = image.layers(range);
                (region.origin[2], region.size[2]) = (layers.start, layers.end - layers.start);
            }
            let texture = image.texture().clone();
            self.transfer(Step::Extra(ExtraStep::ClearTexture {
                to: TextureRegion { texture, region },
                format: image.desc.format,
                value,
            }));
        }
    }
}

/// Whether a transfer has nothing to move, which the back end does not allow.
fn is_empty(step: &Step) -> bool {
    let has_no_texel = |texels: &TextureRegion| texels.region.size.contains(&0);
    match step {
        Step::CopyBuffer { from: range, .. } | Step::Extra(ExtraStep::FillBuffer { range, .. }) => {
            range.size == 0
        }
        Step::CopyBufferToTexture { to: texels, .. }
        | Step::CopyTextureToBuffer { from: texels, .. }
        | Step::CopyTexture { from: texels, .. }
        | Step::Extra(ExtraStep::Resolve { from: texels, .. }) => has_no_texel(texels),
        Step::Extra(ExtraStep::Blit { from, to, .. }) => has_no_texel(from) || has_no_texel(to),
        _ => false,
    }
}

/// The two sides of a copy between a buffer and an image.
fn sides(
    buffer: &Buffer,
    image: &Image,
    copy: &vk::BufferImageCopy,
) -> (BufferTexels, TextureRegion) {
    let texels = image.region(copy.image_subresource, copy.image_offset, copy.image_extent);
    let format = image.desc.format.aspect(texels.region.aspect);
    let format = format.expect("the image has the aspect that is copied");
    // Zero stands for the size of the box.
    let width = copy.buffer_row_length.max(copy.image_extent.width);
    let height = copy.buffer_image_height.max(copy.image_extent.height);
    let range = buffer.rest(copy.buffer_offset);
    let rows = BufferTexels {
        buffer: range.buffer,
        offset: range.offset,
        pitch: Pitch::packed(format, [width, height, 1]),
    };
    (rows, texels)
}

/// The extent of a copy counts the source's texels. The target's box has as many blocks, and as many
/// slices or layers.
fn copy_image(source: &Image, target: &Image, copy: &vk::ImageCopy) -> Step {
    let from = source.region(copy.src_subresource, copy.src_offset, copy.extent);
    let mut to = target.region(copy.dst_subresource, copy.dst_offset, copy.extent);
    let [from_side, to_side] = [source, target].map(|image| image.desc.format.info().block_side);
    let level_size = target.desc.level_size(to.region.level);
    to.region.size = std::array::from_fn(|axis| match from.region.size[axis] {
        depth if axis == 2 => depth,
        size => (size.div_ceil(from_side) * to_side).min(level_size[axis] - to.region.origin[axis]),
    });
    Step::CopyTexture { from, to }
}

/// The box between two corners of a blit, and the axes along which they are swapped.
fn blit_box(
    image: &Image,
    part: vk::ImageSubresourceLayers,
    [a, b]: [vk::Offset3D; 2],
) -> (TextureRegion, [bool; 3]) {
    let offset = vk::Offset3D {
        x: a.x.min(b.x),
        y: a.y.min(b.y),
        z: a.z.min(b.z),
    };
    let extent = vk::Extent3D {
        width: a.x.abs_diff(b.x),
        height: a.y.abs_diff(b.y),
        depth: a.z.abs_diff(b.z),
    };
    let swapped = [a.x > b.x, a.y > b.y, a.z > b.z];
    (image.region(part, offset, extent), swapped)
}

entry_points!(
    fn vkCmdCopyBuffer(
        recording: Mut<CommandBuffer>,
        source: Ref<Buffer>,
        target: Ref<Buffer>,
        count: u32,
        #[len(count)] copies: &[vk::BufferCopy],
    ) {
        for copy in copies {
            let to = target.range(copy.dst_offset, copy.size);
            recording.transfer(Step::CopyBuffer {
                from: source.range(copy.src_offset, to.size),
                to: to.buffer,
                to_offset: to.offset,
            });
        }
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
        let mut range = buffer.range(offset, size);
        range.size -= range.size % 4;
        recording.transfer(Step::Extra(ExtraStep::FillBuffer { range, word }));
    }

    fn vkCmdCopyBufferToImage(
        recording: Mut<CommandBuffer>,
        buffer: Ref<Buffer>,
        image: Ref<Image>,
        _layout: Layout,
        count: u32,
        #[len(count)] copies: &[vk::BufferImageCopy],
    ) {
        for (from, to) in copies.iter().map(|copy| sides(&buffer, &image, copy)) {
            recording.transfer(Step::CopyBufferToTexture { from, to });
        }
    }

    fn vkCmdCopyImageToBuffer(
        recording: Mut<CommandBuffer>,
        image: Ref<Image>,
        _layout: Layout,
        buffer: Ref<Buffer>,
        count: u32,
        #[len(count)] copies: &[vk::BufferImageCopy],
    ) {
        for (to, from) in copies.iter().map(|copy| sides(&buffer, &image, copy)) {
            recording.transfer(Step::CopyTextureToBuffer { from, to });
        }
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
        for copy in copies {
            recording.transfer(copy_image(&source, &target, copy));
        }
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
        for blit in blits {
            let (from, from_swapped) = blit_box(&source, blit.src_subresource, blit.src_offsets);
            let (to, to_swapped) = blit_box(&target, blit.dst_subresource, blit.dst_offsets);
            recording.transfer(Step::Extra(ExtraStep::Blit {
                from,
                to,
                flip: std::array::from_fn(|axis| from_swapped[axis] != to_swapped[axis]),
                filter: convert::filter(filter),
            }));
        }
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
        for resolve in resolves {
            recording.transfer(Step::Extra(ExtraStep::Resolve {
                from: source.region(resolve.src_subresource, resolve.src_offset, resolve.extent),
                to: target.region(resolve.dst_subresource, resolve.dst_offset, resolve.extent),
                mode: ResolveMode::Mean,
            }));
        }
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
        for range in ranges {
            recording.clear_image(&image, range, value);
        }
    }

    fn vkCmdClearDepthStencilImage(
        recording: Mut<CommandBuffer>,
        image: Ref<Image>,
        _layout: Layout,
        value: &vk::ClearDepthStencilValue,
        count: u32,
        #[len(count)] ranges: &[vk::ImageSubresourceRange],
    ) {
        for range in ranges {
            let value = convert::clear_depth_stencil(*value, image.desc.format, range.aspect_mask);
            recording.clear_image(&image, range, value);
        }
    }
);
