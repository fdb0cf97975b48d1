//! The rows of a region, as copies see them.

use std::ops::Range;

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

    /// The plane that the CPU sees of a region, and its format.
    pub fn packing(&self, region: &Region) -> (Plane, Format) {
        let format = self.copied_format(region);
        let plane = planes_of(format, region.aspect)
            .last()
            .unwrap_or(Plane::Main);
        (plane, format)
    }

    /// The planes that a copy to another texture takes along.
    pub fn copied_planes(&self, region: &Region) -> impl Iterator<Item = Plane> {
        let format = self.desc.format;
        planes_of(format, region.aspect)
            .filter(move |&plane| !format.is_compressed() || plane == Plane::Blocks)
    }

    /// The bytes of each row of each picture of a region.
    pub fn rows(
        &self,
        plane: Plane,
        region: &Region,
    ) -> impl Iterator<Item = Range<usize>> + use<> {
        let layout = self.level_layout(plane, region.level);
        let [across, down] = match plane {
            Plane::Blocks => self.desc.format.block_size(),
            _ => [1; 2],
        };
        let Region {
            origin: [x, y, layer],
            size: [width, height, layers],
            ..
        } = *region;
        let length = (width.div_ceil(across) * layout.texel_bytes) as usize;
        (layer * layout.samples..(layer + layers) * layout.samples).flat_map(move |picture| {
            (y / down..(y + height).div_ceil(down)).map(move |row| {
                let start = layout.byte(x / across, row, picture);
                start..start + length
            })
        })
    }
}
