//! Descriptions of textures, of views and of boxes of texels.

use std::{fmt, ops::Range};

use super::{Aspect, Format};

bitflags::bitflags! {
    /// What a texture may be used for. A write from the CPU needs no usage.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct TextureUsage: u8 {
        /// Shaders sample or fetch it.
        const SAMPLED = 1;
        /// Shaders read and write it as an image.
        const STORAGE = 1 << 1;
        /// Render passes draw or resolve into it.
        const RENDER_TARGET = 1 << 2;
        /// It is copied from, or read by the CPU.
        const COPY_SRC = 1 << 3;
        /// It is copied to.
        const COPY_DST = 1 << 4;
        /// Its views may have the sRGB twin of its format. Some GPUs then compress it less.
        const FORMAT_VIEWS = 1 << 5;
    }
}
super::flags_as_text!(TextureUsage);

/// The shape of a texture or of a view.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dimension {
    /// A row.
    D1,
    /// Layers of rows.
    D1Array,
    /// A rectangle.
    D2,
    /// Layers of rectangles.
    D2Array,
    /// Six square layers: +x, -x, +y, -y, +z, -z.
    Cube,
    /// Six layers for each cube.
    CubeArray,
    /// A volume.
    D3,
}

impl fmt::Display for Dimension {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::D1 => "1D",
            Self::D1Array => "1D array",
            Self::D2 => "2D",
            Self::D2Array => "2D array",
            Self::Cube => "cube",
            Self::CubeArray => "cube array",
            Self::D3 => "3D",
        })
    }
}

/// What a texture is made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TextureDesc {
    /// Its shape.
    pub dimension: Dimension,
    /// Its width, its height (1 for a row), and its layers or, in 3D, its depth.
    pub size: [u32; 3],
    /// The format of its texels.
    pub format: Format,
    /// The number of mip levels.
    pub levels: u32,
    /// Samples in each texel: 1 or 4.
    pub samples: u32,
    /// What it may be used for.
    pub usage: TextureUsage,
}

impl TextureDesc {
    /// A texture of any shape, with one level and one sample.
    pub fn new(dimension: Dimension, size: [u32; 3], format: Format, usage: TextureUsage) -> Self {
        Self {
            dimension,
            size,
            format,
            levels: 1,
            samples: 1,
            usage,
        }
    }

    /// A 2D texture with one level and one sample.
    pub fn d2(width: u32, height: u32, format: Format, usage: TextureUsage) -> Self {
        Self::new(Dimension::D2, [width, height, 1], format, usage)
    }

    /// The same with `levels` mip levels.
    #[must_use]
    pub fn with_levels(self, levels: u32) -> Self {
        Self { levels, ..self }
    }

    /// The same with mip levels down to one texel.
    #[must_use]
    pub fn with_all_levels(self) -> Self {
        let [width, height, depth] = self.size;
        let depth = if self.dimension == Dimension::D3 {
            depth
        } else {
            1
        };
        self.with_levels(width.max(height).max(depth).max(1).ilog2() + 1)
    }

    /// The same with `samples` samples in each texel.
    #[must_use]
    pub fn with_samples(self, samples: u32) -> Self {
        Self { samples, ..self }
    }

    /// The number of layers: 1 for a volume.
    pub fn layers(&self) -> u32 {
        if self.dimension == Dimension::D3 {
            1
        } else {
            self.size[2]
        }
    }

    /// The width, height, and layers or depth of a mip level.
    pub fn level_size(&self, level: u32) -> [u32; 3] {
        let [width, height, depth] = self.size.map(|side| side.unbounded_shr(level).max(1));
        let volume = self.dimension == Dimension::D3;
        [width, height, if volume { depth } else { self.size[2] }]
    }

    /// The box that is all of a mip level.
    pub fn level_region(&self, level: u32) -> Region {
        Region {
            level,
            origin: [0; 3],
            size: self.level_size(level),
            aspect: Aspect::All,
        }
    }
}

/// The part of a texture that a view shows, and the shape that it gives it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ViewDesc {
    /// The shape that shaders see.
    pub dimension: Dimension,
    /// The mip levels.
    pub levels: Range<u32>,
    /// The layers: `0..1` for a volume.
    pub layers: Range<u32>,
    /// The part of each texel.
    pub aspect: Aspect,
}

/// A box of texels in one mip level.
///
/// In a compressed texture it starts on a block, and ends on one or at the level's edge.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Region {
    /// The mip level.
    pub level: u32,
    /// The first column, row, and layer or slice.
    pub origin: [u32; 3],
    /// The number of columns, rows, and layers or slices.
    pub size: [u32; 3],
    /// The part of each texel.
    pub aspect: Aspect,
}
