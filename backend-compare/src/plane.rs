//! The bytes that a step may write, as the two sides read and write them.

use isogfx_api::{
    Aspect, Format, Region, Result,
    backend::{BufferRange, Device, Handle, Pitch, TextureRegion},
};

use super::objects::{Details, Pair, side_of};

/// A range of a buffer, or one aspect of some texels that have one sample.
#[derive(Clone)]
pub enum Plane {
    Buffer(BufferRange),
    Texels(TextureRegion, Format),
}

impl Plane {
    /// The planes of some texels. A multisampled texture has none.
    pub fn of_texels(texels: &TextureRegion) -> Vec<Self> {
        let Details::Texture(_, desc, _) = Pair::details(&texels.texture) else {
            return Vec::new();
        };
        let aspects: &[_] = match desc.format.is_color() {
            _ if desc.samples > 1 => &[],
            true => &[Aspect::All],
            false => &[Aspect::Depth, Aspect::Stencil],
        };
        let plane = |&aspect| {
            let texels = TextureRegion {
                texture: texels.texture.clone(),
                region: Region {
                    aspect,
                    ..texels.region
                },
            };
            Some(Self::Texels(texels, desc.format.aspect(aspect)?))
        };
        aspects.iter().filter_map(plane).collect()
    }

    pub fn object(&self) -> &Handle {
        match self {
            Self::Buffer(range) => &range.buffer,
            Self::Texels(texels, _) => &texels.texture,
        }
    }

    /// How many bytes it has.
    pub fn size(&self) -> usize {
        match self {
            Self::Buffer(range) => range.size as usize,
            Self::Texels(texels, format) => format.packed_bytes(texels.region.size) as usize,
        }
    }

    /// Whether a GPU has bytes for it. `soft` always has.
    pub fn is_readable_on_gpu(&self) -> bool {
        !matches!(self, Self::Texels(_, Format::Depth24Plus))
    }

    pub fn is_depth(&self) -> bool {
        matches!(self, Self::Texels(texels, _) if texels.region.aspect == Aspect::Depth)
    }

    /// Reads it into `bytes`, whose memory is reused.
    pub fn read(&self, device: &dyn Device, side: usize, mut bytes: Vec<u8>) -> Result<Vec<u8>> {
        let object = side_of(self.object(), side);
        bytes.resize(self.size(), 0);
        match self {
            Self::Buffer(range) => device.read_buffer(object, range.offset, &mut bytes)?,
            Self::Texels(texels, _) => device.read_texture(object, &texels.region, &mut bytes)?,
        }
        Ok(bytes)
    }

    pub fn write(&self, device: &dyn Device, side: usize, bytes: &[u8]) -> Result<()> {
        let object = side_of(self.object(), side);
        match self {
            Self::Buffer(range) => device.write_buffer(object, range.offset, bytes),
            Self::Texels(TextureRegion { region, .. }, format) => {
                device.write_texture(object, region, bytes, Pitch::packed(*format, region.size))
            }
        }
    }
}
