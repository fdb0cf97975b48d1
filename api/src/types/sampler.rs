//! Descriptions of samplers.

/// How texels, or mip levels, are combined.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Filter {
    /// The nearest is taken.
    #[default]
    Nearest,
    /// The neighbours are weighted by distance.
    Linear,
}

/// What lies beyond a texture's edge.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum AddressMode {
    /// The texel at the edge.
    #[default]
    ClampToEdge,
    /// The texture again.
    Repeat,
    /// The texture again, mirrored each time.
    Mirror,
    /// The sampler's [`BorderColor`].
    ClampToBorder,
}

/// The colour beyond the edge, for [`AddressMode::ClampToBorder`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum BorderColor {
    /// (0, 0, 0, 0)
    #[default]
    TransparentBlack,
    /// (0, 0, 0, 1)
    OpaqueBlack,
    /// (1, 1, 1, 1)
    OpaqueWhite,
}

/// A test of a new value, or a reference, on the left against the stored one on the right.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "the names are the operators")]
pub enum Compare {
    Never,
    Less,
    Equal,
    LessEqual,
    Greater,
    NotEqual,
    GreaterEqual,
    Always,
}

/// How a texture is sampled. The default is [`SamplerDesc::NEAREST`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SamplerDesc {
    /// The filter where a texel is larger than a pixel.
    pub mag_filter: Filter,
    /// The filter where a texel is smaller than a pixel.
    pub min_filter: Filter,
    /// The filter between mip levels.
    pub mip_filter: Filter,
    /// What lies beyond the edges along u, v and w.
    pub address: [AddressMode; 3],
    /// The colour of the border.
    pub border: BorderColor,
    /// The lowest level of detail.
    pub min_lod: f32,
    /// The highest level of detail.
    pub max_lod: f32,
    /// The most anisotropy, from 1 to 16. Above 1, every filter must be linear.
    pub anisotropy: u32,
    /// The test that makes this a shadow sampler.
    pub compare: Option<Compare>,
}

impl SamplerDesc {
    /// Takes the nearest texel of the nearest level, clamped to the edge.
    pub const NEAREST: Self = Self {
        mag_filter: Filter::Nearest,
        min_filter: Filter::Nearest,
        mip_filter: Filter::Nearest,
        address: [AddressMode::ClampToEdge; 3],
        border: BorderColor::TransparentBlack,
        min_lod: 0.0,
        max_lod: 32.0,
        anisotropy: 1,
        compare: None,
    };

    /// Filters trilinearly, clamped to the edge.
    pub const LINEAR: Self = Self {
        mag_filter: Filter::Linear,
        min_filter: Filter::Linear,
        mip_filter: Filter::Linear,
        ..Self::NEAREST
    };

    /// The same with one address mode along every axis.
    #[must_use]
    pub fn with_address(self, mode: AddressMode) -> Self {
        Self {
            address: [mode; 3],
            ..self
        }
    }

    /// The same as a shadow sampler.
    #[must_use]
    pub fn with_compare(self, compare: Compare) -> Self {
        Self {
            compare: Some(compare),
            ..self
        }
    }

    /// Whether any of its filters is linear.
    pub fn is_filtering(&self) -> bool {
        [self.mag_filter, self.min_filter, self.mip_filter].contains(&Filter::Linear)
    }
}

impl Default for SamplerDesc {
    fn default() -> Self {
        Self::NEAREST
    }
}
