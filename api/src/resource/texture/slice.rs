//! Boxes of texels, and the rules for moving them.

use bytemuck::{NoUninit, Pod};

use crate::{
    Aspect, Device, Format, ObjectName, Region, Result, Texture, TextureUsage,
    backend::{Pitch, TextureRegion},
    error::ensure,
    resource::read_target,
};

/// A box of texels in one mip level. A `&Texture` converts to all of its first level.
#[derive(Clone, Copy, Debug)]
pub struct TextureSlice<'a> {
    pub(crate) texture: &'a Texture,
    pub(crate) region: Region,
}

/// The way that texels move between a texture and plain bytes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Transfer {
    IntoTexture,
    OutOfTexture,
}

impl<'a> From<&'a Texture> for TextureSlice<'a> {
    fn from(texture: &'a Texture) -> Self {
        texture.level(0)
    }
}

impl TextureSlice<'_> {
    /// The same, in one layer or slice alone.
    #[must_use]
    pub fn layer(mut self, layer: u32) -> Self {
        (self.region.origin[2], self.region.size[2]) = (layer, 1);
        self
    }

    /// The same, in one rectangle of each layer.
    #[must_use]
    pub fn rect(mut self, x: u32, y: u32, width: u32, height: u32) -> Self {
        self.region.origin[..2].copy_from_slice(&[x, y]);
        self.region.size[..2].copy_from_slice(&[width, height]);
        self
    }

    /// The same, with the depth or the stencil alone.
    #[must_use]
    pub fn aspect(mut self, aspect: Aspect) -> Self {
        self.region.aspect = aspect;
        self
    }

    /// Writes it from tightly packed rows. In a frame, the write lands before that frame's passes.
    pub fn write<T: NoUninit>(&self, texels: &[T]) -> Result<()> {
        let data = bytemuck::cast_slice::<T, u8>(texels);
        let format = self.writable_format()?;
        let (wanted, given) = (format.packed_bytes(self.region.size), data.len());
        let [width, height, depth] = self.region.size;
        ensure!(
            wanted == given as u64,
            self.texture.name(),
            DataSize,
            "{width}x{height}x{depth} texels of {format} take {wanted} bytes, but the data has {given}"
        );
        self.write_bytes(data, Pitch::packed(format, self.region.size))
    }

    /// As [`write`](Self::write), from rows that start `bytes_per_row` apart, such as those of a part
    /// of a larger image. Layers start `rows_per_image` rows apart, or else leave no gap. The data
    /// may go on past the last texel.
    pub fn write_rows<T: NoUninit>(
        &self,
        texels: &[T],
        bytes_per_row: u32,
        rows_per_image: Option<u32>,
    ) -> Result<()> {
        let (data, name) = (bytemuck::cast_slice::<T, u8>(texels), self.texture.name());
        let format = self.writable_format()?;
        let pitch = self.pitch(name, format, Some(bytes_per_row.into()), rows_per_image)?;
        let span = pitch.span(format, self.region.size);
        name.check_span("bytes of data", 0, span, data.len() as u64)?;
        self.write_bytes(&data[..span as usize], pitch)
    }

    fn writable_format(&self) -> Result<Format> {
        self.check(self.texture.device(), TextureUsage::empty(), "a write")?;
        self.byte_format(Transfer::IntoTexture)
    }

    fn write_bytes(&self, data: &[u8], pitch: Pitch) -> Result<()> {
        let (texture, device) = (self.texture, self.texture.device());
        let _queue = device.lock_queue();
        // Only under the queue's lock can no other thread release the memory.
        texture.core().check_alive()?;
        if data.is_empty() {
            return Ok(());
        }
        device.call(|backend| backend.write_texture(texture.handle(), &self.region, data, pitch))
    }

    /// Checks how its rows are spaced in the memory of `owner`. A distance that is not given, or
    /// that separates nothing, is that of tightly packed rows.
    pub(crate) fn pitch(
        &self,
        owner: &ObjectName,
        format: Format,
        bytes_per_row: Option<u64>,
        rows_per_image: Option<u32>,
    ) -> Result<Pitch> {
        let packed = Pitch::packed(format, self.region.size);
        let (row, rows) = (packed.bytes_per_row, packed.rows_per_image);
        let bytes_per_row = bytes_per_row.unwrap_or(row);
        let rows_per_image = rows_per_image.unwrap_or(rows);
        ensure!(
            bytes_per_row >= row,
            owner,
            RowPitch,
            "its rows are {bytes_per_row} bytes apart, but each takes {row}"
        );
        ensure!(
            rows_per_image >= rows,
            owner,
            ImagePitch,
            "its layers are {rows_per_image} rows apart, but each takes {rows}"
        );
        Ok(match (rows, self.region.size[2]) {
            (..=1, ..=1) => packed,
            (_, ..=1) => Pitch {
                bytes_per_row,
                ..packed
            },
            _ => Pitch {
                bytes_per_row,
                rows_per_image,
            },
        })
    }

    /// Waits for earlier work, and reads it as tightly packed rows. It needs copy-src, and is an
    /// error during a frame.
    pub fn read<T: Pod>(&self) -> Result<Vec<T>> {
        let (texture, device) = (self.texture, self.texture.device());
        let queue = device.lock_queue();
        self.check(device, TextureUsage::COPY_SRC, "a read")?;
        let format = self.byte_format(Transfer::OutOfTexture)?;
        queue.check_between_frames(format_args!("read {}", texture.name()))?;
        let mut elements = read_target(texture.name(), format.packed_bytes(self.region.size))?;
        if !elements.is_empty() {
            let into = bytemuck::cast_slice_mut(&mut elements);
            device.call(|backend| backend.read_texture(texture.handle(), &self.region, into))?;
        }
        Ok(elements)
    }

    pub(crate) fn check(&self, device: &Device, usage: TextureUsage, purpose: &str) -> Result<()> {
        self.texture.check(device, usage, purpose)?;
        let (name, desc, region) = (self.texture.name(), self.texture.desc(), &self.region);
        name.check_span("mip levels", region.level.into(), 1, desc.levels.into())?;
        self.texture.aspect_format(region.aspect)?;
        let extent = desc.level_size(region.level);
        let block = desc.format.info().block_side.into();
        for (axis, unit) in ["columns", "rows", "layers"].into_iter().enumerate() {
            let [start, count, size] =
                [region.origin, region.size, extent].map(|at| u64::from(at[axis]));
            name.check_span(unit, start, count, size)?;
            if axis < 2 {
                name.check_aligned(format_args!("the first of the {unit}"), start, block)?;
            }
            if axis < 2 && start + count < size {
                name.check_aligned(format_args!("the number of {unit}"), count, block)?;
            }
        }
        ensure!(
            (desc.format.is_color() && desc.samples == 1) || region.size[..2] == extent[..2],
            name,
            WholeLayers,
            "depth, stencil and multisampled texels move by whole layers; give all {}x{}",
            extent[0],
            extent[1]
        );
        Ok(())
    }

    /// The format that its texels have as plain bytes, if they can move that way.
    pub(crate) fn byte_format(&self, transfer: Transfer) -> Result<Format> {
        let name = self.texture.name();
        ensure!(
            self.texture.samples() == 1,
            name,
            MultisampledBytes,
            "its samples have no bytes to move; resolve it first"
        );
        let format = self.texture.aspect_format(self.region.aspect)?;
        ensure!(
            !(format.info().depth && format.info().stencil),
            name,
            OneAspect,
            "depth and stencil move one at a time; choose an aspect"
        );
        ensure!(
            format != Format::Depth24Plus,
            name,
            OpaqueDepth,
            "{format} has no bytes to move; use depth32float"
        );
        ensure!(
            format != Format::Depth32Float || transfer == Transfer::OutOfTexture,
            name,
            FloatDepthWrite,
            "{format} cannot be filled from bytes; clear it, draw into it, or use depth16unorm"
        );
        Ok(format)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.region.size.contains(&0)
    }

    pub(crate) fn raw(&self) -> TextureRegion {
        TextureRegion {
            texture: self.texture.handle().clone(),
            region: self.region,
        }
    }
}
