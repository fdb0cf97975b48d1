//! Texels in a storage buffer, converted by the shader.
//!
//! That is how texel buffers are bound, which wgpu lacks. It is also how a storage image is bound
//! to a shader with atomics on it, since naga's give no result: the buffer is then a *mirror*,
//! which the image is copied to before the shader runs and back from afterwards.

use isogfx_api::{Channel, Format, Numeric};
use naga::{GlobalVariable, Handle, MathFunction, Scalar, TypeInner};

use super::arithmetic::{is_nan, pack_half, unpack_half};
use super::code::{Code, Val, intern, numeric};
use super::fence::Ordering;
use super::types::{SizedType, held_as};
use super::usage::Use;

/// A mirror starts with its width, its height, its layers and its texels from row to row.
pub const MIRROR_HEADER_BYTES: u32 = 512;

/// A buffer of texels.
#[derive(Clone, Copy)]
pub struct Texels {
    pub variable: Handle<GlobalVariable>,
    pub format: Format,
    /// The bytes at the end of the binding that are not the user's.
    pub padding: u8,
    pub mirror: bool,
    pub ordering: Ordering,
}

/// The words in each element of the array: all of a texel, if a vector can be so aligned.
fn element_words(format: Format) -> u32 {
    match format.info().block_bytes {
        bytes @ (8 | 16) => bytes / 4,
        _ => 1,
    }
}

impl Texels {
    pub fn declared_type(
        module: &mut naga::Module,
        format: Format,
        uses: Use,
        ordering: Ordering,
    ) -> Handle<naga::Type> {
        let (words, bytes) = (element_words(format), format.info().block_bytes);
        let atomic = words == 1
            && (ordering.is_emulated()
                || uses.contains(Use::ATOMIC)
                || (uses.contains(Use::WRITE) && bytes < 4));
        let element = if atomic {
            TypeInner::Atomic(Scalar::U32)
        } else {
            numeric(Scalar::U32, words as u8)
        };
        SizedType {
            handle: intern(module, element),
            size: 4 * words,
            align: 4 * words,
        }
        .array(module, None)
        .handle
    }

    fn bytes(self) -> u32 {
        self.format.info().block_bytes
    }

    /// The `u32` width, height and layers. A texel buffer is one row.
    pub fn size(self, code: &Code) -> [Val<'_>; 3] {
        let array = code.global(self.variable);
        if self.mirror {
            return [0, 1, 2].map(|word| array.at(word).load());
        }
        let count = match self.bytes() {
            bytes @ (1 | 2) => (array.array_length() * 4 - u32::from(self.padding)) / bytes,
            12 => array.array_length() / 3,
            _ => array.array_length(),
        };
        [count, code.u32(1), code.u32(1)]
    }

    /// The number of the texel at a `u32` position, and whether there is such a texel.
    pub fn locate<'c>(self, position: &[Val<'c>]) -> (Val<'c>, Val<'c>) {
        let code = position[0].code;
        let size = self.size(code);
        let [x, y, z] = [0, 1, 2].map(|axis| position.get(axis).copied().unwrap_or(code.u32(0)));
        if !self.mirror {
            return (x, x.lt(size[0]));
        }
        let pitch = code.global(self.variable).at(3).load();
        (
            (z * size[1] + y) * pitch + x + MIRROR_HEADER_BYTES / 4,
            x.lt(size[0]) & y.lt(size[1]) & z.lt(size[2]),
        )
    }

    /// Whether an access past the end may be left to a driver that checks buffers.
    pub fn is_plain_array(self) -> bool {
        !self.mirror && self.bytes() == 4 * element_words(self.format)
    }

    /// A pointer to an element of the array.
    pub fn element(self, index: Val<'_>) -> Val<'_> {
        self.ordering
            .element(index.code.global(self.variable), index)
    }

    fn load_element(self, index: Val<'_>) -> Val<'_> {
        self.ordering.observe(self.element(index).load())
    }

    /// The word that holds a small texel, and the texel's first byte in it.
    fn subword(self, index: Val<'_>) -> (Val<'_>, Val<'_>) {
        let per_word = 4 / self.bytes();
        (
            self.element(index >> per_word.ilog2()),
            (index & (per_word - 1)) * self.bytes(),
        )
    }

    /// The components of a texel, and whether each is stored at all.
    pub fn load(self, index: Val<'_>) -> [(Val<'_>, bool); 4] {
        let words = match self.bytes() {
            1 | 2 => {
                let (word, byte) = self.subword(index);
                vec![self.ordering.observe(word.load()) >> (byte * 8)]
            }
            12 => (0..3)
                .map(|word| self.load_element(index * 3 + word))
                .collect(),
            _ => self.load_element(index).components(),
        };
        let info = self.format.info();
        std::array::from_fn(|at| match info.channels.get(at) {
            Some(&channel) => (
                decode(
                    words[usize::from(channel.shift / 32)],
                    channel,
                    info.numeric,
                ),
                true,
            ),
            None => (
                index
                    .code
                    .number(held_as(self.format.scalar()), f64::from(at == 3)),
                false,
            ),
        })
    }

    pub fn store<'c>(self, index: Val<'c>, value: Val<'c>) {
        let info = self.format.info();
        let mut words = vec![None; self.bytes().div_ceil(4) as usize];
        for (at, &channel) in (0..).zip(info.channels) {
            let bits = encode(value.at(at), channel.bits.into(), info.numeric)
                << u32::from(channel.shift % 32);
            let word = &mut words[usize::from(channel.shift / 32)];
            *word = Some(word.map_or(bits, |lower: Val<'c>| lower | bits));
        }
        let texel = index.code.vector(words.into_iter().flatten());
        match self.bytes() {
            bytes @ (1 | 2) => {
                let (word, byte) = self.subword(index);
                self.ordering.store_subword(word, byte, bytes, texel);
            }
            _ => self.ordering.store(self.element(index), texel),
        }
    }
}

fn decode(word: Val<'_>, channel: Channel, numeric: Numeric) -> Val<'_> {
    let (shift, bits) = (u32::from(channel.shift % 32), u32::from(channel.bits));
    let largest = u32::MAX >> (32 - bits);
    let unsigned = || word >> shift & largest;
    let signed = || (word << (32 - shift - bits)).cast(Scalar::I32) >> (32 - bits);
    match numeric {
        Numeric::Uint => unsigned(),
        Numeric::Sint => signed(),
        Numeric::Snorm => (signed().convert(Scalar::F32) / (largest / 2)).max(-1),
        Numeric::Float if bits == 32 => word.cast(Scalar::F32),
        Numeric::Float => unpack_half(unsigned()),
        Numeric::Ufloat => unpack_half(unsigned() << (15 - bits)),
        _ => unsigned().convert(Scalar::F32) / largest,
    }
}

fn encode(value: Val<'_>, bits: u32, numeric: Numeric) -> Val<'_> {
    let largest = u32::MAX >> (32 - bits);
    let scaled =
        |lowest: i32, steps: u32| (value.clamp(lowest, 1) * steps).apply(MathFunction::Round);
    match numeric {
        Numeric::Uint => value.min(largest),
        Numeric::Sint => {
            value
                .clamp(!(largest / 2) as i32, largest / 2)
                .cast(Scalar::U32)
                & largest
        }
        Numeric::Snorm => {
            scaled(-1, largest / 2)
                .convert(Scalar::I32)
                .cast(Scalar::U32)
                & largest
        }
        Numeric::Float if bits == 32 => value.cast(Scalar::U32),
        Numeric::Float => pack_half(value),
        Numeric::Ufloat => encode_unsigned_float(value, bits - 5),
        _ => scaled(0, largest).convert(Scalar::U32),
    }
}

/// The nearest float with no sign and five bits of exponent. A finite value stays finite.
///
/// It works on the bits, which order as positive floats do, so that it needs no driver to keep NaNs.
fn encode_unsigned_float(value: Val<'_>, mantissa_bits: u32) -> Val<'_> {
    const SMALLEST_NORMAL: f32 = 1.0 / 16384.0;
    let (code, bits) = (value.code, value.cast(Scalar::U32));
    let (dropped, infinity) = (23 - mantissa_bits, 31_u32 << mantissa_bits);
    let largest = 65536.0 - (32768 >> mantissa_bits) as f32;
    let finite = bits
        .cast(Scalar::I32)
        .max(0)
        .cast(Scalar::U32)
        .min(largest.to_bits());
    let to_even = (finite >> dropped & 1) + ((1_u32 << (dropped - 1)) - 1);
    let normal = (finite + to_even - ((127_u32 - 15) << 23)) >> dropped;
    let steps = finite.cast(Scalar::F32) * (1_u32 << (14 + mantissa_bits));
    let denormal = steps.apply(MathFunction::Round).convert(Scalar::U32);
    let cases = [
        (finite.lt(SMALLEST_NORMAL.to_bits()), denormal),
        (bits.eq(f32::INFINITY.to_bits()), code.u32(infinity)),
        (is_nan(value), code.u32(infinity | 1 << (mantissa_bits - 1))),
    ];
    cases
        .into_iter()
        .fold(normal, |other, (applies, bits)| applies.select(bits, other))
}
