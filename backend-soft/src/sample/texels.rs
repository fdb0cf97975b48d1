//! Loads the texels that a lookup touches, and turns them into values that can be blended.
//!
//! Two texels side by side are one load.

use isogfx_api::backend::Reduction;
use isogfx_api::{BorderColor, Compare, Format};
use isogfx_lanes::{Builder, Op, Value};

use super::axis::{Pair, Tap};
use super::image::Level;
use super::{Descriptor, Image, SamplerState, Weight};
use crate::math::clamp;
use crate::texel::Parts;

/// A texel as it is stored.
#[derive(Clone)]
pub(super) struct Stored {
    words: Parts,
    /// The lanes in which the border takes its place.
    outside: Value,
}

impl Stored {
    /// This texel where the mask is set, else the other.
    pub fn or_else(&self, b: &mut Builder, mask: Value, other: &Self) -> Self {
        Self {
            words: choose(b, mask, &self.words, &other.words),
            outside: b.select(mask, self.outside, other.outside),
        }
    }

    /// A word that is zero only where two texels are the same.
    pub fn difference(&self, b: &mut Builder, other: &Self) -> Value {
        let borders = b.xor(self.outside, other.outside);
        (self.words.iter().zip(&other.words)).fold(borders, |any, (&own, &other)| {
            let bits = b.xor(own, other);
            b.or(any, bits)
        })
    }
}

/// The texels of an image, as one lookup sees them.
pub(super) struct Texels<'a> {
    pub image: &'a Image,
    pub state: SamplerState,
    pub sampler: Descriptor,
    /// What depths are compared with.
    pub reference: Option<Value>,
}

impl Texels<'_> {
    /// A bilinear footprint, by row and then by column.
    pub fn square(
        &self,
        b: &mut Builder,
        level: Level,
        [x, y]: [Pair; 2],
        outside: Value,
    ) -> [[Stored; 2]; 2] {
        let top = level.row(b, y.taps[0].index);
        let bottom = if y.apart == Value::ZERO {
            let pitch = level.pitch(b);
            b.iadd(top, pitch)
        } else {
            level.row(b, y.taps[1].index)
        };
        let outside = y.taps.map(|tap| b.or(outside, tap.outside));
        self.rows(b, level, [top, bottom], x, outside)
    }

    /// Two texels of each of the rows at these addresses.
    pub fn rows<const N: usize>(
        &self,
        b: &mut Builder,
        level: Level,
        rows: [Value; N],
        x: Pair,
        outside: [Value; N],
    ) -> [[Stored; 2]; N] {
        let count = self.image.state.codec.words() as usize;
        let load = |b: &mut Builder, x: Tap, texels: u32| {
            rows.map(|row| {
                let address = level.texel(b, row, x.index);
                self.image.load(b, address, texels)
            })
        };
        let elsewhere = b.rarely(x.apart, |b| load(b, x.taps[1], 1));
        let together = load(b, x.taps[0], 2);
        std::array::from_fn(|row| {
            let (left, successor) = together[row].split_at(count);
            let right = choose(b, x.apart, &elsewhere[row], successor);
            [(left.into(), x.taps[0]), (right, x.taps[1])].map(|(words, tap)| Stored {
                words,
                outside: b.or(outside[row], tap.outside),
            })
        })
    }

    pub fn single(&self, b: &mut Builder, level: Level, [x, y, z]: [Tap; 3]) -> Parts {
        let row = level.picture(b, z.index).row(b, y.index);
        let address = level.texel(b, row, x.index);
        let words = self.image.load(b, address, 1);
        let outside = b.or(x.outside, y.outside);
        let outside = b.or(outside, z.outside);
        self.channels(b, &Stored { words, outside })
    }

    /// Whether [`blend_bytes`](Self::blend_bytes) can do the work of unpacking and blending.
    pub fn are_bytes(&self) -> bool {
        self.image.state.codec.is_normalized_bytes()
            && self.reference.is_none()
            && self.state.reduction == Reduction::Weighted
            && !self.state.has_custom_border
    }

    /// The unpacked channels of two texels, weighted.
    pub fn blend_bytes(&self, b: &mut Builder, pair: &[Stored; 2], weight: Weight) -> Parts {
        let words = pair.each_ref().map(|texel| self.words(b, texel)[0]);
        self.image.state.codec.blend_bytes(b, words, weight.steps)
    }

    /// The unpacked channels of a texel, or the outcome of its comparison.
    pub fn channels(&self, b: &mut Builder, texel: &Stored) -> Parts {
        let (codec, &Stored { ref words, outside }) = (self.image.state.codec, texel);
        let channels = if outside != Value::ZERO && self.state.has_custom_border {
            let color = self.sampler.border(b);
            let (border, inside) = (codec.denormalize(b, color), codec.unpack(b, words));
            choose(b, outside, &border, &inside)
        } else {
            let words = self.words(b, texel);
            codec.unpack(b, &words)
        };
        match self.reference {
            Some(reference) => Parts::from_slice(&[self.compare(b, reference, &channels)]),
            None => channels,
        }
    }

    /// The words of a texel, or of a border that is not custom.
    fn words(&self, b: &mut Builder, texel: &Stored) -> Parts {
        if texel.outside == Value::ZERO {
            return texel.words.clone();
        }
        let one = b.uint(self.image.state.codec.one());
        let color = match self.state.border {
            BorderColor::OpaqueWhite => [one; 4],
            BorderColor::TransparentBlack => [Value::ZERO; 4],
            BorderColor::OpaqueBlack => [Value::ZERO, Value::ZERO, Value::ZERO, one],
        };
        let border = self.image.state.codec.encode(b, color);
        choose(b, texel.outside, &border, &texel.words)
    }

    /// 1.0 where a texel passes the sampler's test, else zero.
    fn compare(&self, b: &mut Builder, mut reference: Value, channels: &[Value]) -> Value {
        if matches!(
            self.image.state.codec.format(),
            Format::Depth16Unorm | Format::Depth24Plus | Format::R16Unorm
        ) {
            reference = clamp(b, reference, 0.0, 1.0);
        }
        let depth = self.image.state.codec.normalize(b, channels)[0];
        let passes = match self.state.compare.unwrap_or(Compare::Always) {
            Compare::Never => Value::ZERO,
            Compare::Less => b.flt(reference, depth),
            Compare::Equal => b.feq(reference, depth),
            Compare::LessEqual => b.fle(reference, depth),
            Compare::Greater => b.flt(depth, reference),
            Compare::NotEqual => b.fne(reference, depth),
            Compare::GreaterEqual => b.fle(depth, reference),
            Compare::Always => Value::ALL,
        };
        b.with_float(Op::And, passes, 1.0)
    }
}

/// `accept` where the mask is set, else `reject`.
pub(super) fn choose(b: &mut Builder, mask: Value, accept: &[Value], reject: &[Value]) -> Parts {
    accept
        .iter()
        .zip(reject)
        .map(|(&accept, &reject)| b.select(mask, accept, reject))
        .collect()
}
