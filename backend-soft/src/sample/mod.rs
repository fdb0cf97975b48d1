//! Reads and writes textures, storage images and texel buffers.
//!
//! Code is specialized on an [`ImageState`] and a [`SamplerState`]. Sizes and level-of-detail
//! bounds are read from a bind group's [`Descriptor`]s, so one program serves every texture of a
//! format.
//!
//! A filtered read goes through `lod`, which picks levels; `cube`, which picks a face; `axis`,
//! which wraps coordinates; `texels`, which loads; and `filter` or `cubic`, which blend. `image`
//! addresses single texels.

mod axis;
mod cube;
mod cubic;
mod description;
mod filter;
mod image;
mod lod;
mod on_demand;
mod texels;
mod varied;

use isogfx_api::backend::{ExtraSampling, Reduction};
use isogfx_api::{AddressMode, BorderColor, Compare, Filter, SamplerDesc};
use isogfx_lanes::{Builder, Memory, Op, Value};

pub use description::{Description, SamplerObject};
pub use image::{Image, ImageState, Position};
pub use on_demand::Choices;

/// One word of a [`Descriptor`].
#[derive(Clone, Copy)]
pub enum Property {
    /// Texels in a row of the first level, or in a texel buffer; bytes in any other buffer.
    Width,
    /// Rows in the first level.
    Height,
    /// Slices in the first level of a volume; else layers.
    Depth,
    /// The texture's layer that is the view's first.
    FirstLayer,
    /// The number of mip levels.
    Levels,
    /// Samples in a texel.
    Samples,
    /// Level `n` starts at the address `LevelLimit - (LevelSpan >> n)`.
    LevelLimit,
    /// See `LevelLimit`.
    LevelSpan,
    /// In an array, the number of its kind of image and sampler; 0 if nothing is bound.
    Kind,
    /// The lowest level of detail, as a float.
    MinLod,
    /// The highest level of detail, as a float.
    MaxLod,
    /// What is added to the level of detail, as a float.
    LodBias,
    /// The most anisotropy, as a float.
    Anisotropy,
    /// The first of the four components of a custom border colour.
    Border,
}

/// Where the numbers that describe one bound resource are.
#[derive(Clone, Copy, Debug)]
pub struct Descriptor {
    /// The descriptors of a bind group.
    pub memory: Memory,
    /// The address of this one's first word.
    pub start: Value,
}

impl Descriptor {
    /// Words in a descriptor.
    pub const WORDS: usize = Property::Border as usize + 4;

    /// One of the numbers.
    pub fn get(self, b: &mut Builder, property: Property) -> Value {
        self.word(b, property as u32)
    }

    /// The custom border colour.
    fn border(self, b: &mut Builder) -> [Value; 4] {
        [0, 1, 2, 3].map(|component| self.word(b, Property::Border as u32 + component))
    }

    fn word(self, b: &mut Builder, word: u32) -> Value {
        let address = b.with(Op::IAdd, self.start, word);
        b.load(self.memory, address)
    }
}

/// The part of a sampler that code is specialized on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct SamplerState {
    mag_filter: Filter,
    min_filter: Filter,
    mip_filter: Filter,
    cubic: [bool; 2],
    address: [AddressMode; 3],
    border: BorderColor,
    has_custom_border: bool,
    anisotropic: bool,
    compare: Option<Compare>,
    biased: bool,
    unnormalized: bool,
    mirror_once: [bool; 3],
    reduction: Reduction,
}

impl SamplerState {
    /// The state of a sampler with this description.
    pub fn of(desc: &SamplerDesc, extra: &ExtraSampling) -> Self {
        Self {
            mag_filter: desc.mag_filter,
            min_filter: desc.min_filter,
            mip_filter: desc.mip_filter,
            cubic: extra.cubic,
            address: desc.address,
            border: desc.border,
            has_custom_border: extra.custom_border.is_some(),
            anisotropic: desc.anisotropy > 1 && extra.reduction == Reduction::Weighted,
            compare: desc.compare,
            biased: extra.lod_bias != 0.0,
            unnormalized: extra.unnormalized,
            mirror_once: extra.mirror_once,
            reduction: extra.reduction,
        }
    }

    /// Whether it compares depths.
    pub fn compares(self) -> bool {
        self.compare.is_some()
    }

    /// This state with no blending of texels, for a format of integers.
    fn unfiltered(self) -> Self {
        Self {
            mag_filter: Filter::Nearest,
            min_filter: Filter::Nearest,
            mip_filter: Filter::Nearest,
            cubic: [false; 2],
            anisotropic: false,
            ..self
        }
    }
}

/// A bound sampler, as a program sees it.
#[derive(Clone, Copy, Debug)]
pub struct Sampler {
    /// What code is specialized on.
    pub state: SamplerState,
    /// The rest.
    pub descriptor: Descriptor,
}

/// The operands of a filtered read or a gather, as [`isogfx_shader::ir::Sample`] describes them.
#[derive(Clone, Copy)]
pub struct Lookup<'a> {
    /// One to three floats.
    pub coordinate: &'a [Value],
    /// The layer, or the cube, of an array.
    pub layer: Option<Value>,
    /// How the level is chosen.
    pub lod: Lod,
    /// The lowest level of detail.
    pub min_lod: Option<Value>,
    /// Texels to add along each axis.
    pub offset: Option<[Value; 3]>,
    /// What depths are compared with. The result is then the first component.
    pub compare: Option<Value>,
    /// The component to gather.
    pub gather: Option<u8>,
}

/// Where a level of detail comes from.
#[derive(Clone, Copy)]
pub enum Lod {
    /// From the differences across a quad.
    Implicit {
        /// A float to add.
        bias: Value,
    },
    /// From this float.
    Explicit(Value),
    /// From the derivatives of the coordinates along x and y.
    Gradient([Value; 3], [Value; 3]),
}

/// Bits in the weight of a texel or of a mip level, as on GPUs.
const WEIGHT_BITS: u32 = 8;
/// The steps from one texel, or level, to the next.
const WEIGHT_STEPS: f32 = (1 << WEIGHT_BITS) as f32;

/// How far a position lies between two texels or two levels.
#[derive(Clone, Copy)]
struct Weight {
    /// The steps toward the second one.
    steps: Value,
    /// The share of the second one, as a float.
    share: Value,
    /// Where that is zero.
    is_zero: Value,
}

impl Weight {
    /// Splits a float that counts steps into the first texel or level, and the weight of the next.
    fn split(b: &mut Builder, steps: Value) -> (Value, Self) {
        let steps = b.ftoi_round(steps);
        let fraction = b.with(Op::And, steps, (1 << WEIGHT_BITS) - 1);
        let share = b.itof(fraction);
        let weight = Self {
            steps: fraction,
            share: b.with_float(Op::FDiv, share, WEIGHT_STEPS),
            is_zero: b.ieq(fraction, Value::ZERO),
        };
        (b.with(Op::ShrS, steps, WEIGHT_BITS), weight)
    }
}
