//! Converts between the words of a texel and the four components that a shader sees.
//!
//! Textures, storage images, texel buffers, vertex attributes and targets all come through here,
//! and so do clear colours, by constant folding.

mod decode;
mod encode;
mod srgb;
#[cfg(test)]
mod tests;

use isogfx_api::{Aspect, Channel, Format, Numeric};
use isogfx_lanes::{Builder, Memory, Op, Value};
use smallvec::SmallVec;

/// Up to four words of a texel, or up to four of its channels.
pub type Parts = SmallVec<[Value; 4]>;

/// The values, and zeros after them.
pub fn padded<const N: usize>(values: &[Value]) -> [Value; N] {
    std::array::from_fn(|index| values.get(index).copied().unwrap_or(Value::ZERO))
}

/// The mask of the lanes in which the words of some texels are not all the same.
pub fn texels_differ(b: &mut Builder, texels: &[Parts]) -> Value {
    let pairs = texels.iter().flat_map(|words| words.iter().zip(&texels[0]));
    let differences = pairs.fold(Value::ZERO, |any, (&word, &of_first)| {
        let difference = b.xor(word, of_first);
        b.or(any, difference)
    });
    b.ult(Value::ZERO, differences)
}

/// How the texels of one plane are stored: in whole words, with any spare bits zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Codec(Format);

impl Codec {
    /// That of a stencil plane.
    pub const STENCIL: Self = Self(Format::Stencil8);

    /// That of a format. Depth with stencil gives the depth's, and a compressed format gives that of
    /// its decoded texels.
    pub fn of(format: Format) -> Self {
        use Format::*;
        Self(match format {
            Bc1RgbUnorm | Etc2Rgb8Unorm => Rgb8Unorm,
            Bc1RgbUnormSrgb | Etc2Rgb8UnormSrgb => Rgb8UnormSrgb,
            Bc4RUnorm | EacR11Unorm => R16Unorm,
            Bc4RSnorm | EacR11Snorm => R16Snorm,
            Bc5RgUnorm | EacRg11Unorm => Rg16Unorm,
            Bc5RgSnorm | EacRg11Snorm => Rg16Snorm,
            Bc6hRgbUfloat | Bc6hRgbFloat => Rgb16Float,
            _ if !format.is_compressed() => format.aspect(Aspect::Depth).unwrap_or(format),
            _ if format.info().numeric == Numeric::Srgb => Rgba8UnormSrgb,
            Bc1RgbaUnorm | Bc2RgbaUnorm | Bc3RgbaUnorm | Bc7RgbaUnorm => Rgba8Unorm,
            Etc2Rgb8a1Unorm | Etc2Rgba8Unorm => Rgba8Unorm,
            // What is left is ASTC.
            _ => Rgba16Float,
        })
    }

    /// The format of what is stored.
    pub fn format(self) -> Format {
        self.0
    }

    /// Bytes in a tightly packed texel.
    pub fn bytes(self) -> u32 {
        self.0.info().block_bytes
    }

    /// Words in a texel.
    pub fn words(self) -> u32 {
        self.bytes().div_ceil(4)
    }

    /// How its channels are read.
    pub fn numeric(self) -> Numeric {
        self.0.info().numeric
    }

    /// Whether shaders see integers.
    pub fn is_integer(self) -> bool {
        matches!(self.numeric(), Numeric::Uint | Numeric::Sint)
    }

    /// The bits of a component that is one.
    pub fn one(self) -> u32 {
        if self.is_integer() { 1 } else { 1f32.to_bits() }
    }

    /// The bits of each word that belong to the channels in `write_mask`, whose bit 0 is red.
    pub fn channel_masks(self, write_mask: u8) -> [u32; 4] {
        let mut masks = [0; 4];
        for (index, field) in self.fields().enumerate() {
            if write_mask >> index & 1 == 1 {
                masks[field.word] |= field.largest() << field.shift;
            }
        }
        masks
    }

    /// The words of a texel whose components have these bits.
    pub fn encode_constant(self, components: [u32; 4]) -> [u32; 4] {
        let mut b = Builder::new();
        let components = components.map(|bits| b.uint(bits));
        let mut words = [0; 4];
        for (word, value) in words.iter_mut().zip(self.encode(&mut b, components)) {
            *word = b.constant(value).expect("constants fold");
        }
        words
    }

    /// The words of a texel with this colour, or these integers.
    pub fn encode_clear(self, color: [f64; 4]) -> [u32; 4] {
        self.encode_constant(color.map(|channel| match self.numeric() {
            Numeric::Uint => channel as u32,
            Numeric::Sint => channel as i32 as u32,
            _ => (channel as f32).to_bits(),
        }))
    }

    /// The words of a tightly packed texel that starts `byte` bytes into the word at `address`. Their spare
    /// bits may be anything.
    pub fn load_unaligned(
        self,
        b: &mut Builder,
        memory: Memory,
        address: Value,
        byte: Value,
    ) -> Parts {
        let latest = b.constant(byte).unwrap_or(3);
        self.load_shifted(b, memory, (address, byte), latest)
    }

    /// The words of a texel among tightly packed ones, at an address in bytes.
    pub fn load_packed(self, b: &mut Builder, memory: Memory, address: Value) -> Parts {
        let place = (b.with(Op::ShrU, address, 2), b.with(Op::And, address, 3));
        self.load_shifted(b, memory, place, 4 - self.piece_bytes())
    }

    /// `byte` is at most `latest`.
    fn load_shifted(
        self,
        b: &mut Builder,
        memory: Memory,
        (address, byte): (Value, Value),
        latest: u32,
    ) -> Parts {
        let count = (latest + self.bytes()).div_ceil(4) as usize;
        let words = b.load_words(memory, address, count);
        if latest == 0 {
            return words;
        }
        let (down, word_bits) = (b.with(Op::Shl, byte, 3), b.uint(u32::BITS));
        let up = b.isub(word_bits, down);
        let join = |at: usize| {
            let next = words.get(at + 1).copied().unwrap_or(Value::ZERO);
            let (low, high) = (b.shr_u(words[at], down), b.shl(next, up));
            b.or(low, high)
        };
        (0..self.words() as usize).map(join).collect()
    }

    /// Writes the words of a texel where [`load_packed`](Self::load_packed) reads them, and leaves its
    /// neighbours alone.
    pub fn store_packed(self, b: &mut Builder, memory: Memory, address: Value, words: &[Value]) {
        let piece_bytes = self.piece_bytes();
        for first in (0..self.bytes()).step_by(piece_bytes as usize) {
            let piece = b.with(Op::ShrU, words[first as usize / 4], first % 4 * 8);
            let at = b.with(Op::IAdd, address, first);
            let (word, byte) = (b.with(Op::ShrU, at, 2), b.with(Op::And, at, 3));
            let shift = b.with(Op::Shl, byte, 3);
            b.store_bytes(memory, (word, shift), piece, piece_bytes);
        }
    }

    /// The largest pieces of a packed texel that never straddle words.
    fn piece_bytes(self) -> u32 {
        2 - self.bytes() % 2
    }

    fn fields(self) -> impl Iterator<Item = Field> {
        self.0
            .info()
            .channels
            .iter()
            .map(|&Channel { shift, bits }| Field {
                word: usize::from(shift / 32),
                shift: u32::from(shift % 32),
                bits: bits.into(),
            })
    }

    /// How one channel is read: the alpha of an sRGB format is linear.
    fn numeric_of(self, channel: usize) -> Numeric {
        match self.numeric() {
            Numeric::Srgb if channel == 3 => Numeric::Unorm,
            numeric => numeric,
        }
    }
}

/// Where a channel lies in the words of a texel.
#[derive(Clone, Copy)]
struct Field {
    word: usize,
    shift: u32,
    bits: u32,
}

impl Field {
    /// The largest unsigned value.
    fn largest(self) -> u32 {
        u32::MAX >> (32 - self.bits)
    }

    /// The largest signed value.
    fn largest_signed(self) -> u32 {
        self.largest() >> 1
    }
}

/// Where the exponent of `rgb9e5ufloat` starts.
const SHARED_EXPONENT_SHIFT: u32 = 27;
/// That exponent plus this is the biased `f32` exponent of one step of a mantissa.
const SHARED_EXPONENT_TO_STEP: u32 = 127 - 15 - 9;
