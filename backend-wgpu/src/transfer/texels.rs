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
        let packed = Pitch::packed(texture.format_of(region), region.size);
        Self {
            bytes: packed.bytes_per_row,
            per_layer: packed.rows_per_image,
            count: u64::from(packed.rows_per_image) * u64::from(region.size[2]),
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

/// Copies texels between a buffer and a texture, in the best way that the spacing of the rows allows.
pub fn copy_texels(
    gpu: &Gpu,
    encoder: &mut wgpu::CommandEncoder,
    texels: &BufferTexels,
    target: &TextureRegion,
    direction: Direction,
) -> Result<()> {
    let (buffer, start) = texels.buffer.get::<Buffer>().locate(texels.offset);
    let (texture, pitch) = (target.texture.get::<Texture>(), texels.pitch);
    let (corner, size) = texture.locate(&target.region);
    let copy = TexelCopy {
        direction,
        buffer,
        start,
        pitch,
        corner,
        size,
        rows: Rows::of(texture, &target.region),
    };
    let any_pitch = gpu
        .features
        .contains(wgpu::Features::UNRESTRICTED_BYTES_PER_ROW);
    if any_pitch || pitch.bytes_per_row.is_multiple_of(ROW_ALIGNMENT) {
        copy.encode(encoder, buffer, layout(start, pitch));
    } else if texture.desc.format.is_color() {
        copy.row_by_row(encoder, texture.desc.format.info().block_height);
    } else if pitch.bytes_per_row.is_multiple_of(4) && copy.rows.bytes.is_multiple_of(4) {
        copy.through_aligned_rows(gpu, encoder)?;
    } else {
        let what = "copying depth or stencil rows that are neither whole words nor 256 bytes apart";
        return Err(Error::Unsupported { what: what.into() });
    }
    Ok(())
}

/// A copy between the rows of a buffer, from `start` on, and a box of a texture.
#[derive(Clone, Copy)]
struct TexelCopy<'a> {
    direction: Direction,
    buffer: &'a wgpu::Buffer,
    start: u64,
    pitch: Pitch,
    corner: wgpu::TexelCopyTextureInfo<'a>,
    size: wgpu::Extent3d,
    rows: Rows,
}

impl TexelCopy<'_> {
    /// One of wgpu's copies, between the whole box and these rows.
    fn encode(
        self,
        encoder: &mut wgpu::CommandEncoder,
        buffer: &wgpu::Buffer,
        layout: wgpu::TexelCopyBufferLayout,
    ) {
        let texels = wgpu::TexelCopyBufferInfo { buffer, layout };
        match self.direction {
            Direction::ToTexture => encoder.copy_buffer_to_texture(texels, self.corner, self.size),
            Direction::ToBuffer => encoder.copy_texture_to_buffer(self.corner, texels, self.size),
        }
    }

    fn offset_of(self, row: u64) -> u64 {
        self.start + self.rows.offset(row, self.pitch)
    }

    /// wgpu asks for no pitch in a copy of one row, which is `block_height` texels high.
    fn row_by_row(self, encoder: &mut wgpu::CommandEncoder, block_height: u32) {
        let per_layer = u64::from(self.rows.per_layer);
        for row in 0..self.rows.count {
            let mut single = self;
            single.corner.origin.y += (row % per_layer) as u32 * block_height;
            single.corner.origin.z += (row / per_layer) as u32;
            (single.size.height, single.size.depth_or_array_layers) = (block_height, 1);
            let layout = wgpu::TexelCopyBufferLayout {
                offset: self.offset_of(row),
                ..Default::default()
            };
            single.encode(encoder, self.buffer, layout);
        }
    }

    /// Depth and stencil are only copied whole, so their rows are spread out in a second buffer.
    fn through_aligned_rows(self, gpu: &Gpu, encoder: &mut wgpu::CommandEncoder) -> Result<()> {
        let Self { buffer, rows, .. } = self;
        let wide = rows.bytes.next_multiple_of(ROW_ALIGNMENT);
        let usage = wgpu::BufferUsages::COPY_SRC | wgpu::BufferUsages::COPY_DST;
        let spread = gpu.buffer("the rows of a copy", wide * rows.count, usage)?;
        let offsets = (0..rows.count).map(|row| (self.offset_of(row), row * wide));
        if let Direction::ToTexture = self.direction {
            for (tight, at) in offsets.clone() {
                encoder.copy_buffer_to_buffer(buffer, tight, &spread, at, rows.bytes);
            }
        }
        self.encode(encoder, &spread, layout(0, rows.spaced(wide)));
        if let Direction::ToBuffer = self.direction {
            for (tight, at) in offsets {
                encoder.copy_buffer_to_buffer(&spread, at, buffer, tight, rows.bytes);
            }
        }
        Ok(())
    }
}
