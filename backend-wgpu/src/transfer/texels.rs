//! Copies of texels whose rows may be tightly packed.

use isogfx_api::backend::{BufferTexels, Pitch, TextureRegion};
use isogfx_api::{Error, Region, Result};

use super::Readback;
use crate::gpu::Gpu;
use crate::resource::{Buffer, Texture};

const ROW_ALIGNMENT: u64 = wgpu::COPY_BYTES_PER_ROW_ALIGNMENT as u64;

#[derive(Clone, Copy)]
pub enum Direction {
    ToTexture,
    ToBuffer,
}

/// The rows of texels, or of blocks, in a region.
#[derive(Clone, Copy)]
struct Rows {
    bytes: u64,
    per_layer: u32,
    count: u64,
}

impl Rows {
    fn of(texture: &Texture, region: &Region) -> Self {
        let format = texture.format_of(region);
        let per_layer = region.size[1].div_ceil(format.info().block_side);
        Self {
            bytes: format.row_bytes(region.size[0]),
            per_layer,
            count: u64::from(per_layer) * u64::from(region.size[2]),
        }
    }

    /// The same rows, with no gap between layers.
    fn spaced(self, bytes_per_row: u64) -> Pitch {
        Pitch {
            bytes_per_row,
            rows_per_image: self.per_layer,
        }
    }

    /// The bytes from the first row to another, counting through the layers.
    fn offset(self, row: u64, pitch: Pitch) -> u64 {
        let (layer, row) = (
            row / u64::from(self.per_layer),
            row % u64::from(self.per_layer),
        );
        (layer * u64::from(pitch.rows_per_image) + row) * pitch.bytes_per_row
    }
}

fn layout(offset: u64, pitch: Pitch) -> wgpu::TexelCopyBufferLayout {
    wgpu::TexelCopyBufferLayout {
        offset,
        bytes_per_row: Some(pitch.bytes_per_row as u32),
        rows_per_image: Some(pitch.rows_per_image),
    }
}

pub fn write_texture(
    gpu: &Gpu,
    texture: &Texture,
    region: &Region,
    data: &[u8],
    pitch: Pitch,
) -> Result<()> {
    texture.require(wgpu::TextureUsages::COPY_DST, "a write")?;
    let (corner, size) = texture.locate(region);
    gpu.queue
        .write_texture(corner, data, layout(0, pitch), size);
    Ok(())
}

pub fn read_texture(gpu: &Gpu, texture: &Texture, region: &Region, into: &mut [u8]) -> Result<()> {
    let ((corner, size), rows) = (texture.locate(region), Rows::of(texture, region));
    let pitch = rows.bytes.next_multiple_of(ROW_ALIGNMENT);
    let readback = Readback::start(gpu, pitch * rows.count, |encoder, buffer| {
        encoder.copy_texture_to_buffer(
            corner,
            wgpu::TexelCopyBufferInfo {
                buffer,
                layout: layout(0, rows.spaced(pitch)),
            },
            size,
        );
        Ok(())
    })?;
    readback.finish(gpu, |bytes| {
        for (row, padded) in into
            .chunks_mut(rows.bytes as usize)
            .zip(bytes.chunks(pitch as usize))
        {
            row.copy_from_slice(&padded[..row.len()]);
        }
    })
}

pub fn copy_texels(
    gpu: &Gpu,
    encoder: &mut wgpu::CommandEncoder,
    texels: &BufferTexels,
    target: &TextureRegion,
    direction: Direction,
) -> Result<()> {
    let (buffer, start) = texels.buffer.get::<Buffer>().locate(texels.offset);
    let texture = target.texture.get::<Texture>();
    let ((corner, size), rows) = (
        texture.locate(&target.region),
        Rows::of(texture, &target.region),
    );
    let copy = |encoder: &mut wgpu::CommandEncoder, buffer, layout, corner, size| {
        let texels = wgpu::TexelCopyBufferInfo { buffer, layout };
        match direction {
            Direction::ToTexture => encoder.copy_buffer_to_texture(texels, corner, size),
            Direction::ToBuffer => encoder.copy_texture_to_buffer(corner, texels, size),
        }
    };
    let pitch = texels.pitch;
    if pitch.bytes_per_row.is_multiple_of(ROW_ALIGNMENT)
        || gpu
            .features
            .contains(wgpu::Features::UNRESTRICTED_BYTES_PER_ROW)
    {
        copy(encoder, buffer, layout(start, pitch), corner, size);
    } else if texture.desc.format.is_color() {
        let side = texture.desc.format.info().block_side;
        for row in 0..rows.count {
            let (y, z) = (
                (row % u64::from(rows.per_layer)) as u32 * side,
                (row / u64::from(rows.per_layer)) as u32,
            );
            let origin = wgpu::Origin3d {
                y: corner.origin.y + y,
                z: corner.origin.z + z,
                ..corner.origin
            };
            let layout = wgpu::TexelCopyBufferLayout {
                offset: start + rows.offset(row, pitch),
                ..Default::default()
            };
            let one_row = wgpu::Extent3d {
                height: side,
                depth_or_array_layers: 1,
                ..size
            };
            copy(
                encoder,
                buffer,
                layout,
                wgpu::TexelCopyTextureInfo { origin, ..corner },
                one_row,
            );
        }
    } else if pitch.bytes_per_row.is_multiple_of(4) && rows.bytes.is_multiple_of(4) {
        // Depth and stencil are only copied whole, so their rows are spread out in a second buffer.
        let wide = rows.bytes.next_multiple_of(ROW_ALIGNMENT);
        let spread = gpu.buffer(
            "the rows of a copy",
            wide * rows.count,
            wgpu::BufferUsages::COPY_SRC | wgpu::BufferUsages::COPY_DST,
        )?;
        let offsets = (0..rows.count).map(|row| (start + rows.offset(row, pitch), row * wide));
        if let Direction::ToTexture = direction {
            offsets.clone().for_each(|(tight, at)| {
                encoder.copy_buffer_to_buffer(buffer, tight, &spread, at, rows.bytes)
            });
        }
        copy(encoder, &spread, layout(0, rows.spaced(wide)), corner, size);
        if let Direction::ToBuffer = direction {
            offsets.for_each(|(tight, at)| {
                encoder.copy_buffer_to_buffer(&spread, at, buffer, tight, rows.bytes)
            });
        }
    } else {
        let what = "copying depth or stencil rows that are neither whole words nor 256 bytes apart"
            .to_owned();
        return Err(Error::Unsupported { what });
    }
    Ok(())
}
