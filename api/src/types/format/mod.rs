//! Formats, and what the table says about each.

mod table;

pub use table::*;

use super::Features;

/// One row of the format table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FormatInfo {
    /// WebGPU's name: `rgba8unorm-srgb`.
    pub name: &'static str,
    /// The name in a GLSL `layout`, for a format that has one: `rgba8`.
    pub glsl_name: Option<&'static str>,
    /// Bytes in a texel, or in a compressed block.
    pub block_bytes: u32,
    /// Texels along each side of a block: 4 if compressed, else 1.
    pub block_side: u32,
    /// Rows of texels in a block. Only formats that the Vulkan driver alone has are wider than they are high.
    pub block_height: u32,
    /// How the channels' bits are read. For depth with stencil, this is about the depth.
    pub numeric: Numeric,
    /// Red, green, blue and alpha, in that order, as far as the format has them. Depth, or else
    /// stencil, is red. A compressed format has none.
    pub channels: &'static [Channel],
    /// Whether it holds depth.
    pub depth: bool,
    /// Whether it holds stencil: always 8 bits, in the last byte of the texel.
    pub stencil: bool,
    /// What it can be used for.
    pub capabilities: FormatCapabilities,
    /// What a device needs for textures of it. Vertices and texel buffers need nothing.
    pub features: Features,
}

/// Where a channel lies in a texel that is read as one little-endian integer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Channel {
    /// Its lowest bit.
    pub shift: u8,
    /// Its width.
    pub bits: u8,
}

/// How a channel's bits become a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Numeric {
    /// 0 to 1, in equal steps.
    Unorm,
    /// -1 to 1, in equal steps.
    Snorm,
    /// As `Unorm`, with the sRGB curve on all but alpha.
    Srgb,
    /// An unsigned integer.
    Uint,
    /// A signed integer.
    Sint,
    /// An IEEE float of 16 or 32 bits.
    Float,
    /// A float with no sign and five bits of exponent.
    Ufloat,
    /// Nine-bit mantissas that share the exponent in the texel's top five bits.
    SharedExponent,
    /// An unsigned integer that shaders see as a float. Only the Vulkan driver has it.
    #[doc(hidden)]
    Uscaled,
    /// The same with a sign.
    #[doc(hidden)]
    Sscaled,
}

bitflags::bitflags! {
    /// What a format can be used for, on every back end.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct FormatCapabilities: u16 {
        /// Textures may have it.
        const TEXTURE = 1;
        /// It can be sampled with a linear filter.
        const FILTER = 1 << 1;
        /// It can be drawn into.
        const RENDER = 1 << 2;
        /// It can be blended.
        const BLEND = 1 << 3;
        /// It can have four samples in a texel.
        const MULTISAMPLE = 1 << 4;
        /// Its samples can be resolved.
        const RESOLVE = 1 << 5;
        /// Storage textures may have it.
        const STORAGE = 1 << 6;
        /// Vertex attributes may have it.
        const VERTEX = 1 << 7;
        /// Uniform texel buffers may have it.
        const UNIFORM_TEXEL = 1 << 8;
        /// Storage texel buffers may have it.
        const STORAGE_TEXEL = 1 << 9;
    }
}
super::flags_as_text!(FormatCapabilities);

/// A part of each texel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Aspect {
    /// All that the format has.
    #[default]
    All,
    /// The depth alone.
    Depth,
    /// The stencil alone.
    Stencil,
}

impl Format {
    /// The format that a GLSL `layout`, or WGSL, calls `name`.
    pub fn from_shader_name(name: &str) -> Option<Self> {
        let named =
            |format: &Self| format.info().glsl_name == Some(name) || format.info().name == name;
        Self::ALL.iter().copied().find(named)
    }

    /// Whether it has all of `capabilities`.
    pub fn supports(self, capabilities: FormatCapabilities) -> bool {
        self.info().capabilities.contains(capabilities)
    }

    /// Whether it holds colour, as opposed to depth or stencil.
    pub fn is_color(self) -> bool {
        !self.info().depth && !self.info().stencil
    }

    /// Whether it is stored in compressed blocks.
    pub fn is_compressed(self) -> bool {
        self.info().block_side > 1
    }

    /// The format that differs from it only in being sRGB or not, if there is one.
    pub fn srgb_twin(self) -> Option<Self> {
        let stem = |format: Self| format.info().name.trim_end_matches("-srgb");
        let mut all = Self::ALL.iter().copied();
        all.find(|&other| other != self && stem(other) == stem(self))
    }

    /// What a shader reads from it: `F32`, `I32` or `U32`.
    pub fn scalar(self) -> isogfx_shader::ir::Scalar {
        use isogfx_shader::ir::Scalar;
        match self.info().numeric {
            Numeric::Uint => Scalar::U32,
            Numeric::Sint => Scalar::I32,
            _ => Scalar::F32,
        }
    }

    /// The format of one aspect alone, as shaders and copies see it, or `None` if there is no such
    /// aspect. [`Aspect::All`] gives the format itself.
    pub fn aspect(self, aspect: Aspect) -> Option<Self> {
        match (aspect, self) {
            (Aspect::All, _) => Some(self),
            (Aspect::Depth, Self::Depth24PlusStencil8) => Some(Self::Depth24Plus),
            (Aspect::Depth, Self::Depth32FloatStencil8) => Some(Self::Depth32Float),
            (Aspect::Depth, Self::Depth16UnormStencil8) => Some(Self::Depth16Unorm),
            (Aspect::Depth, _) => self.info().depth.then_some(self),
            (Aspect::Stencil, _) => self.info().stencil.then_some(Self::Stencil8),
        }
    }

    /// The width and the height of a block, in texels.
    pub fn block_size(self) -> [u32; 2] {
        [self.info().block_side, self.info().block_height]
    }

    /// Bytes in a tightly packed row of `width` texels; if compressed, in a row of blocks.
    pub fn row_bytes(self, width: u32) -> u64 {
        u64::from(width.div_ceil(self.info().block_side)) * u64::from(self.info().block_bytes)
    }

    /// Bytes in a tightly packed box of texels.
    pub fn packed_bytes(self, [width, height, depth]: [u32; 3]) -> u64 {
        let rows = u64::from(height.div_ceil(self.info().block_height)) * u64::from(depth);
        self.row_bytes(width).saturating_mul(rows)
    }
}

impl std::fmt::Display for Format {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.info().name)
    }
}
