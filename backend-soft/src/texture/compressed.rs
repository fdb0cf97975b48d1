//! Decodes BC blocks when they are written, so that sampling them costs nothing extra.

use std::sync::atomic::Ordering::Relaxed;

use half::f16;
use isogfx_api::{Dimension, Format, Numeric, Region};

use super::{Plane, Texture, View};

/// Texels along each side of a block.
const SIDE: usize = 4;

/// The words of each texel of a block, row by row, as [`Codec::of`](crate::texel::Codec::of) stores
/// them.
type Texels = [[u32; 2]; SIDE * SIDE];

impl Texture {
    /// Brings the texels of a region up to date with its blocks.
    pub fn decompress(&self, region: &Region) {
        let format = self.desc.format;
        let layout = self.level_layout(Plane::Main, region.level);
        let [left, top, first_layer] = region.origin;
        let tops = (top..top + region.size[1]).step_by(SIDE);
        let places = (first_layer..).flat_map(|layer| tops.clone().map(move |top| (layer, top)));
        for (row, (layer, top)) in self.rows(Plane::Blocks, region).zip(places) {
            for (words, left) in row
                .chunks(format.info().block_bytes as usize / 4)
                .zip((left..).step_by(SIDE))
            {
                let mut block = [[0; 4]; 4];
                for (bytes, word) in block.iter_mut().zip(words) {
                    *bytes = word.load(Relaxed).to_le_bytes();
                }
                for (index, texel) in decode(format, block.as_flattened()).into_iter().enumerate() {
                    let (x, y) = (left + (index % SIDE) as u32, top + (index / SIDE) as u32);
                    if x < layout.width && y < layout.height {
                        let words = &self.words()[layout.address(x, y, layer) as usize..]
                            [..layout.texel_words as usize];
                        words
                            .iter()
                            .zip(texel)
                            .for_each(|(word, bits)| word.store(bits, Relaxed));
                    }
                }
            }
        }
    }
}

impl View {
    /// Brings the texels up to date with what was written through this view, if it shows blocks.
    pub fn decompress(&self) {
        if self.plane() == Plane::Blocks {
            let mut region = self.texture.desc.level_region(self.desc.levels.start);
            if self.desc.dimension != Dimension::D3 {
                (region.origin[2], region.size[2]) =
                    (self.desc.layers.start, self.desc.layers.len() as u32);
            }
            self.texture.decompress(&region);
        }
    }
}

fn decode(format: Format, block: &[u8]) -> Texels {
    use Format::*;
    let is_signed = matches!(format.info().numeric, Numeric::Snorm | Numeric::Float);
    match format {
        Bc1RgbUnorm | Bc1RgbUnormSrgb => {
            bytes(bcdec_rs::bc1, block).map(|[texel, _]| [texel | 0xff << 24, 0])
        }
        Bc1RgbaUnorm | Bc1RgbaUnormSrgb => bytes(bcdec_rs::bc1, block),
        Bc2RgbaUnorm | Bc2RgbaUnormSrgb => bytes(bcdec_rs::bc2, block),
        Bc3RgbaUnorm | Bc3RgbaUnormSrgb => bytes(bcdec_rs::bc3, block),
        Bc4RUnorm | Bc4RSnorm => channel(block, is_signed).map(|red| [red, 0]),
        Bc5RgUnorm | Bc5RgSnorm => {
            let (red, green) = (channel(block, is_signed), channel(&block[8..], is_signed));
            std::array::from_fn(|index| [red[index] | green[index] << 16, 0])
        }
        Bc6hRgbUfloat | Bc6hRgbFloat => {
            let mut halves = [[0; 3]; SIDE * SIDE];
            bcdec_rs::bc6h_half(block, halves.as_flattened_mut(), SIDE * 3, is_signed);
            let pair = |low: u16, high: u16| u32::from(low) | u32::from(high) << 16;
            halves.map(|[red, green, blue]| [pair(red, green), pair(blue, f16::ONE.to_bits())])
        }
        _ => bytes(bcdec_rs::bc7, block),
    }
}

fn bytes(decoder: fn(&[u8], &mut [u8], usize), block: &[u8]) -> Texels {
    let mut texels = [[0; 4]; SIDE * SIDE];
    decoder(block, texels.as_flattened_mut(), SIDE * 4);
    texels.map(|texel| [u32::from_le_bytes(texel), 0])
}

/// A BC4 block in 16 bits, since GPUs keep more than 8 of the values between its ends.
fn channel(block: &[u8], is_signed: bool) -> [u32; SIDE * SIDE] {
    let mut values = [0.0; SIDE * SIDE];
    bcdec_rs::bc4_float(block, &mut values, SIDE, is_signed);
    let one = if is_signed {
        f32::from(i16::MAX)
    } else {
        f32::from(u16::MAX)
    };
    values.map(|value| ((value * one).round().max(-one) as i32).cast_unsigned() & 0xffff)
}
