//! Decodes compressed blocks when they are written, so that sampling them costs nothing extra.

mod astc;
mod bc;
mod etc;
#[cfg(test)]
mod tests;

use std::sync::atomic::Ordering::Relaxed;

use isogfx_api::{Dimension, Format, Numeric, Region};

use super::{Plane, Texture, View, is_signed};

/// Texels along each side of a block, in all formats but ASTC.
const SIDE: usize = 4;

/// The texels of such a block, row by row.
type Square<T> = [T; SIDE * SIDE];

impl Texture {
    /// Brings the texels of a region up to date with its blocks.
    pub fn decompress(&self, region: &Region) {
        let is_signed = is_signed(self.desc.format);
        self.decompress_into(Plane::Main, is_signed, region);
        if self.extra.has_both_signs {
            self.decompress_into(Plane::OtherSign, !is_signed, region);
        }
    }

    /// As [`decompress`](Self::decompress), for a region that counts blocks as texels.
    pub fn decompress_blocks(&self, region: &Region) {
        let ([across, down], mut texels) = (self.desc.format.block_size(), *region);
        for [x, y, _] in [&mut texels.origin, &mut texels.size] {
            (*x, *y) = (*x * across, *y * down);
        }
        self.decompress(&texels);
    }

    fn decompress_into(&self, plane: Plane, is_signed: bool, region: &Region) {
        let format = self.desc.format;
        let [across, down] = format.block_size().map(|texels| texels as usize);
        let (layout, texels) = (self.level_layout(plane, region.level), self.words());
        let [left, top, first_layer] = region.origin;
        let tops = (top..top + region.size[1]).step_by(down);
        let places = (first_layer..).flat_map(|layer| tops.clone().map(move |top| (layer, top)));
        for (row, (layer, top)) in self.rows(Plane::Blocks, region).zip(places) {
            let blocks =
                texels[row.start / 4..row.end / 4].chunks(format.info().block_bytes as usize / 4);
            for (words, left) in blocks.zip((left..).step_by(across)) {
                let mut block = [0; 16];
                for (bytes, word) in block.as_chunks_mut().0.iter_mut().zip(words) {
                    *bytes = word.load(Relaxed).to_le_bytes();
                }
                decode(format, is_signed, &block, |x, y, texel| {
                    let (x, y) = (left + x, top + y);
                    if x < layout.width && y < layout.height {
                        let words = &texels[layout.address(x, y, layer) as usize..];
                        for (word, shift) in
                            words[..layout.texel_words as usize].iter().zip([0, 32])
                        {
                            word.store((texel >> shift) as u32, Relaxed);
                        }
                    }
                });
            }
        }
    }
}

impl View {
    /// Brings the texels up to date with what was written through this view, if it shows blocks.
    pub fn decompress(&self) {
        let is_gone = || self.texture.is_released.load(Relaxed) || self.texture.words().is_empty();
        if self.plane() == Plane::Blocks && !is_gone() {
            let mut region = self.texture.desc.level_region(self.desc.levels.start);
            if self.desc.dimension != Dimension::D3 {
                (region.origin[2], region.size[2]) =
                    (self.desc.layers.start, self.desc.layers.len() as u32);
            }
            self.texture.decompress(&region);
        }
    }
}

/// Calls `put` with the column, the row and the bits of each texel of a block, as
/// [`Codec::of`](crate::texel::Codec::of) stores them.
fn decode(format: Format, is_signed: bool, block: &[u8; 16], mut put: impl FnMut(u32, u32, u64)) {
    use Format::*;
    let (first, second) = block.split_at(8);
    let both = |channel: fn(&[u8], bool) -> Square<u16>| {
        let (red, green) = (channel(first, is_signed), channel(second, is_signed));
        std::array::from_fn(|at| u64::from(red[at]) | u64::from(green[at]) << 16)
    };
    let texels = match format {
        Bc1RgbUnorm | Bc1RgbUnormSrgb | Bc1RgbaUnorm | Bc1RgbaUnormSrgb => {
            bc::color(bcdec_rs::bc1, block)
        }
        Bc2RgbaUnorm | Bc2RgbaUnormSrgb => bc::color(bcdec_rs::bc2, block),
        Bc3RgbaUnorm | Bc3RgbaUnormSrgb => bc::color(bcdec_rs::bc3, block),
        Bc4RUnorm | Bc4RSnorm => bc::channel(first, is_signed).map(u64::from),
        Bc5RgUnorm | Bc5RgSnorm => both(bc::channel),
        Bc6hRgbUfloat | Bc6hRgbFloat => bc::halves(block, is_signed),
        Bc7RgbaUnorm | Bc7RgbaUnormSrgb => bc::color(bcdec_rs::bc7, block),
        Etc2Rgb8Unorm | Etc2Rgb8UnormSrgb => etc::color(first, false),
        Etc2Rgb8a1Unorm | Etc2Rgb8a1UnormSrgb => etc::color(first, true),
        Etc2Rgba8Unorm | Etc2Rgba8UnormSrgb => etc::color_with_alpha(second, first),
        EacR11Unorm | EacR11Snorm => etc::channel(first, is_signed).map(u64::from),
        EacRg11Unorm | EacRg11Snorm => both(etc::channel),
        _ => {
            let is_srgb = format.info().numeric == Numeric::Srgb;
            return astc::decode(block, format.block_size(), is_srgb, put);
        }
    };
    for (at, texel) in texels.into_iter().enumerate() {
        put((at % SIDE) as u32, (at / SIDE) as u32, texel);
    }
}
