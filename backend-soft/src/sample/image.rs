//! The shape of a bound image, and single texels of it.

use isogfx_api::backend::Swizzle;
use isogfx_lanes::{Builder, Memory, Op, Value};
use isogfx_shader::ir::{Dimension, ImageType};

use super::{Descriptor, Property};
use crate::texel::{Codec, Parts};

/// The part of a view or texel buffer that code is specialized on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ImageState {
    /// How its texels are stored.
    pub codec: Codec,
    /// Whether it has several levels.
    pub mipmapped: bool,
    /// Whether it leaves out its texture's first layer.
    pub skips_layers: bool,
    /// Whether its texels share words. Their addresses then count bytes.
    pub is_packed: bool,
    /// Where the components that are read come from.
    pub swizzle: [Swizzle; 4],
}

impl ImageState {
    /// From the address of one texel to that of the next.
    fn texel_step(&self) -> u32 {
        if self.is_packed {
            self.codec.bytes()
        } else {
            self.codec.words()
        }
    }

    /// The components that a shader sees of a texel.
    pub(super) fn swizzled(&self, b: &mut Builder, texel: [Value; 4]) -> [Value; 4] {
        self.swizzle.map(|source| match source {
            Swizzle::Zero => Value::ZERO,
            Swizzle::One => b.uint(self.codec.one()),
            channel => texel[channel as usize],
        })
    }
}

/// A bound view or texel buffer, as a program sees it.
#[derive(Clone, Copy, Debug)]
pub struct Image {
    /// How the shader declares it.
    pub ty: ImageType,
    /// What code is specialized on.
    pub state: ImageState,
    /// The rest.
    pub descriptor: Descriptor,
    /// All the words of its texture, or its range of a buffer.
    pub memory: Memory,
}

/// One texel, in integers. What the image does not have is zero.
#[derive(Clone, Copy)]
pub struct Position {
    /// The position in a layer.
    pub coordinate: [Value; 3],
    /// The layer, or the face plus six for each cube before it.
    pub layer: Value,
    /// The mip level.
    pub level: Value,
    /// The sample.
    pub sample: Value,
}

/// Where a texel is.
#[derive(Clone, Copy)]
pub struct Location {
    /// The memory that holds the texel.
    pub memory: Memory,
    /// The texel's address, which is in no memory if there is no such texel.
    pub address: Value,
    /// The lanes in which there is such a texel.
    pub inside: Value,
}

/// One mip level of an image.
#[derive(Clone, Copy)]
pub(super) struct Level {
    /// Its width, its height and, in a volume, its depth.
    pub size: [Value; 3],
    start: Value,
    texel_step: u32,
}

impl Level {
    /// The same level, starting so many pictures further on.
    pub fn picture(self, b: &mut Builder, index: Value) -> Self {
        let pitch = self.pitch(b);
        let picture_step = b.imul(pitch, self.size[1]);
        let skipped = b.imul(index, picture_step);
        Self {
            start: b.iadd(self.start, skipped),
            ..self
        }
    }

    /// From the address of one row to that of the next.
    pub fn pitch(self, b: &mut Builder) -> Value {
        b.with(Op::IMul, self.size[0], self.texel_step)
    }

    /// The address of a row of the first picture.
    pub fn row(self, b: &mut Builder, y: Value) -> Value {
        let pitch = self.pitch(b);
        let above = b.imul(y, pitch);
        b.iadd(self.start, above)
    }

    /// The address of a texel of the row at that address.
    pub fn texel(self, b: &mut Builder, row: Value, x: Value) -> Value {
        let before = b.with(Op::IMul, x, self.texel_step);
        b.iadd(row, before)
    }
}

impl Image {
    /// The components of a texel, or zeros if there is no such texel. With `keeps_alpha`, an alpha that the
    /// format lacks is one even then.
    pub fn fetch(&self, b: &mut Builder, position: &Position, keeps_alpha: bool) -> [Value; 4] {
        let Location {
            address, inside, ..
        } = self.locate(b, position);
        let words = self.load(b, address, 1);
        let mut texel = self.state.codec.decode(b, &words);
        // The words are zeros, but a missing alpha is not among them.
        if !keeps_alpha && b.constant(texel[3]).is_some() {
            texel[3] = b.and(texel[3], inside);
        }
        self.state.swizzled(b, texel)
    }

    /// The words of `count` texels in a row, from an address on.
    pub(super) fn load(&self, b: &mut Builder, address: Value, count: u32) -> Parts {
        let codec = self.state.codec;
        if !self.state.is_packed {
            return b.load_words(self.memory, address, (count * codec.words()) as usize);
        }
        let load = |texel| {
            let address = b.with(Op::IAdd, address, texel * codec.bytes());
            codec.load_packed(b, self.memory, address)
        };
        (0..count).flat_map(load).collect()
    }

    /// Writes a texel from the live lanes, if there is such a texel.
    pub fn store(&self, b: &mut Builder, position: &Position, texel: [Value; 4]) {
        let Location {
            memory, address, ..
        } = self.locate(b, position);
        let codec = self.state.codec;
        let words = codec.encode(b, texel);
        if self.state.is_packed {
            codec.store_packed(b, memory, address, &words);
        } else {
            b.store(memory, address, &words);
        }
    }

    /// Finds a texel.
    pub fn locate(&self, b: &mut Builder, position: &Position) -> Location {
        let mut inside = Value::ALL;
        for (index, count) in self.bounds(b, position) {
            // Nothing that is bound is empty.
            if index != Value::ZERO {
                let last = b.with(Op::ISub, count, 1);
                let fits = b.ule(index, last);
                inside = b.and(inside, fits);
            }
        }
        let address = match self.ty.dimension {
            Dimension::Buffer => b.with(Op::IMul, position.coordinate[0], self.state.texel_step()),
            _ => self.locate_in_texture(b, position),
        };
        Location {
            memory: self.memory,
            address: b.guarded(address, inside),
            inside,
        }
    }

    /// What messages call each pair of [`bounds`](Self::bounds).
    pub const BOUND_NAMES: [(&str, &str); 6] = [
        ("level", "level count"),
        ("sample", "sample count"),
        ("layer", "layer count"),
        ("x =", "width"),
        ("y =", "height"),
        ("z =", "depth"),
    ];

    /// Each part of a position, and what it must be below.
    pub fn bounds(&self, b: &mut Builder, position: &Position) -> [(Value, Value); 6] {
        let Position {
            coordinate: [x, y, z],
            layer,
            level,
            sample,
        } = *position;
        let [width, height, depth] = self.level(b, level).size;
        let layers = self.descriptor.get(b, Property::Depth);
        [
            (level, self.levels(b)),
            (sample, self.samples(b)),
            (layer, layers),
            (x, width),
            (y, height),
            (z, depth),
        ]
    }

    fn locate_in_texture(&self, b: &mut Builder, position: &Position) -> Value {
        let Position {
            coordinate: [x, y, z],
            layer,
            level,
            sample,
        } = *position;
        let (level, samples) = (self.level(b, level), self.samples(b));
        let layer = self.texture_layer(b, layer);
        let first_sample = b.imul(layer, samples);
        let picture = b.iadd(first_sample, sample);
        let picture = b.iadd(picture, z);
        let level = level.picture(b, picture);
        let row = level.row(b, y);
        level.texel(b, row, x)
    }

    /// The size of a layer at a level.
    pub fn size(&self, b: &mut Builder, level: Value) -> [Value; 3] {
        [Property::Width, Property::Height, Property::Depth].map(|side| {
            let side = self.descriptor.get(b, side);
            let halved = b.shr_u(side, level);
            b.with(Op::UMax, halved, 1)
        })
    }

    /// The number of layers, or of cubes.
    pub fn layers(&self, b: &mut Builder) -> Value {
        let layers = self.descriptor.get(b, Property::Depth);
        match self.ty.dimension {
            Dimension::Cube => b.with(Op::UMulHigh, layers, u32::MAX.div_ceil(6)),
            _ => layers,
        }
    }

    /// The number of mip levels.
    pub fn levels(&self, b: &mut Builder) -> Value {
        match self.state.mipmapped {
            true => self.descriptor.get(b, Property::Levels),
            false => b.uint(1),
        }
    }

    /// The number of samples in a texel.
    pub fn samples(&self, b: &mut Builder) -> Value {
        match self.ty.multisampled {
            true => self.descriptor.get(b, Property::Samples),
            false => b.uint(1),
        }
    }

    /// A level, at the texture's first layer.
    pub(super) fn level(&self, b: &mut Builder, number: Value) -> Level {
        let number = if self.state.mipmapped {
            number
        } else {
            Value::ZERO
        };
        let limit = self.descriptor.get(b, Property::LevelLimit);
        let span = self.descriptor.get(b, Property::LevelSpan);
        let rest = b.shr_u(span, number);
        let first_word = b.isub(limit, rest);
        Level {
            size: self.size(b, number),
            start: b.with(
                Op::IMul,
                first_word,
                if self.state.is_packed { 4 } else { 1 },
            ),
            texel_step: self.state.texel_step(),
        }
    }

    /// The texture's number for a layer of the view.
    pub(super) fn texture_layer(&self, b: &mut Builder, layer: Value) -> Value {
        if !self.state.skips_layers {
            return layer;
        }
        let first = self.descriptor.get(b, Property::FirstLayer);
        b.iadd(first, layer)
    }
}
