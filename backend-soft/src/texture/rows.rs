//! The rows of a region, as copies see them.

use std::sync::atomic::AtomicU32;

use isogfx_api::backend::Pitch;
use isogfx_api::{Format, Region};

use super::{Plane, Texture, planes_of};

impl Texture {
    /// The format in which copies see a region.
    pub fn copied_format(&self, region: &Region) -> Format {
        let format = self.desc.format;
        format.aspect(region.aspect).unwrap_or(format)
    }

    /// The pitch of a region whose rows are tightly packed.
    pub fn packed(&self, region: &Region) -> Pitch {
        Pitch::packed(self.copied_format(region), region.size)
    }

    /// The plane that the CPU sees of a region, its format, and the bytes in one of its
    /// rows when they are tightly packed.
    pub fn packing(&self, region: &Region) -> (Plane, Format, usize) {
        let format = self.copied_format(region);
        let plane = planes_of(format, region.aspect)
            .last()
            .unwrap_or(Plane::Main);
        (plane, format, format.row_bytes(region.size[0]) as usize)
    }

    /// The planes that a copy to another texture takes along.
    pub fn copied_planes(&self, region: &Region) -> impl Iterator<Item = Plane> {
        let format = self.desc.format;
        planes_of(format, region.aspect)
            .filter(move |&plane| !format.is_compressed() || plane == Plane::Blocks)
    }

    /// The words of each row of each picture of a region.
    pub fn rows(&self, plane: Plane, region: &Region) -> impl Iterator<Item = &[AtomicU32]> {
        let layout = self.level_layout(plane, region.level);
        let side = if plane == Plane::Blocks {
            self.desc.format.info().block_side
        } else {
            1
        };
        let Region {
            origin: [x, y, layer],
            size: [width, height, layers],
            ..
        } = *region;
        let length = (width.div_ceil(side) * layout.texel_words) as usize;
        (layer * layout.samples..(layer + layers) * layout.samples).flat_map(move |picture| {
            (y / side..(y + height).div_ceil(side)).map(move |row| {
                &self.words()[layout.address(x / side, row, picture) as usize..][..length]
            })
        })
    }
}
