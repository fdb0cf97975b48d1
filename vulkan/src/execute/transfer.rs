//! Turns copies, clears, blits and resolves into the back end's steps.

use ash::vk;
use isogfx_api::Dimension;
use isogfx_api::backend::{
    BufferTexels, ClearValue, ExtraStep, Pitch, ResolveMode, Step, TextureRegion,
};

use super::list::List;
use crate::command::Transfer;
use crate::error::Result;
use crate::resource::{Buffer, Image};

/// Runs a transfer. The list must be empty.
pub fn run(transfer: &Transfer, list: &mut List<'_>) -> Result {
    let step = match transfer {
        Transfer::CopyBuffer(source, target, copy) => {
            let to = target.range(copy.dst_offset, copy.size);
            Step::CopyBuffer {
                from: source.range(copy.src_offset, to.size),
                to: to.buffer,
                to_offset: to.offset,
            }
        }
        &Transfer::FillBuffer {
            buffer,
            offset,
            size,
            word,
        } => {
            let mut range = buffer.range(offset, size);
            range.size -= range.size % 4;
            Step::Extra(ExtraStep::FillBuffer { range, word })
        }
        Transfer::BufferToImage(buffer, image, copy) => {
            let (from, to) = sides(buffer, image, copy);
            Step::CopyBufferToTexture { from, to }
        }
        Transfer::ImageToBuffer(image, buffer, copy) => {
            let (to, from) = sides(buffer, image, copy);
            Step::CopyTextureToBuffer { from, to }
        }
        Transfer::CopyImage(source, target, copy) => copy_image(source, target, copy),
        Transfer::Blit(source, target, blit, filter) => {
            let (from, from_swapped) = blit_box(source, blit.src_subresource, blit.src_offsets);
            let (to, to_swapped) = blit_box(target, blit.dst_subresource, blit.dst_offsets);
            Step::Extra(ExtraStep::Blit {
                from,
                to,
                flip: std::array::from_fn(|axis| from_swapped[axis] != to_swapped[axis]),
                filter: *filter,
            })
        }
        Transfer::Resolve(source, target, resolve) => Step::Extra(ExtraStep::Resolve {
            from: source.region(resolve.src_subresource, resolve.src_offset, resolve.extent),
            to: target.region(resolve.dst_subresource, resolve.dst_offset, resolve.extent),
            mode: ResolveMode::Mean,
        }),
        Transfer::Clear(image, range, value) => {
            let mut levels = image.levels(range);
            return levels.try_for_each(|level| list.run(clear(image, level, range, *value)));
        }
    };
    if is_empty(&step) {
        return Ok(());
    }
    list.run(step)
}

/// A clear of one level, in the layers of `range`.
fn clear(image: &Image, level: u32, range: &vk::ImageSubresourceRange, value: ClearValue) -> Step {
    let mut region = image.desc.level_region(level);
    if image.desc.dimension != Dimension::D3 {
        let layers = image.layers(range);
        (region.origin[2], region.size[2]) = (layers.start, layers.end - layers.start);
    }
    let texture = image.texture().clone();
    Step::Extra(ExtraStep::ClearTexture {
        to: TextureRegion { texture, region },
        format: image.desc.format,
        value,
    })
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
    let [from_block, to_block] = [source, target].map(|image| image.desc.format.block_size());
    let level_size = target.desc.level_size(to.region.level);
    to.region.size = std::array::from_fn(|axis| match from.region.size[axis] {
        depth if axis == 2 => depth,
        size => {
            let texels = size.div_ceil(from_block[axis]) * to_block[axis];
            texels.min(level_size[axis] - to.region.origin[axis])
        }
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
