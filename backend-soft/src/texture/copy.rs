//! Moves texels between textures and tightly packed bytes.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use isogfx_api::Region;

use super::{Plane, Texture, planes_of};

impl Texture {
    /// Writes tightly packed texels, or blocks.
    pub fn write(&self, region: &Region, data: &[u8]) {
        self.write_rows(region, |row, bytes| {
            bytes.copy_from_slice(&data[row * bytes.len()..][..bytes.len()])
        });
    }

    /// Reads tightly packed texels, or blocks.
    pub fn read(&self, region: &Region, into: &mut [u8]) {
        self.read_rows(region, |row, bytes| {
            into[row * bytes.len()..][..bytes.len()].copy_from_slice(bytes)
        });
    }

    /// Writes each row of a region with the bytes that `fill` gives for its number.
    pub fn write_rows(&self, region: &Region, mut fill: impl FnMut(usize, &mut [u8])) {
        let (plane, texel_bytes, mut bytes) = self.packed_row(region);
        for (row, words) in self.rows(plane, region).enumerate() {
            fill(row, &mut bytes);
            match texel_bytes {
                1 => widen::<1>(&bytes, words),
                2 => widen::<2>(&bytes, words),
                _ => widen::<4>(&bytes, words),
            }
        }
        if plane == Plane::Blocks {
            self.decompress(region);
        }
    }

    /// Gives `take` the number and the bytes of each row of a region.
    pub fn read_rows(&self, region: &Region, mut take: impl FnMut(usize, &[u8])) {
        let (plane, texel_bytes, mut bytes) = self.packed_row(region);
        for (row, words) in self.rows(plane, region).enumerate() {
            match texel_bytes {
                1 => narrow::<1>(words, &mut bytes),
                2 => narrow::<2>(words, &mut bytes),
                _ => narrow::<4>(words, &mut bytes),
            }
            take(row, &bytes);
        }
    }

    /// Copies a region to one of the same size and layout, with all its samples.
    pub fn copy_to(&self, region: &Region, target: &Self, target_region: &Region) {
        let format = self.desc.format;
        let copied = |plane: &Plane| !format.is_compressed() || *plane == Plane::Blocks;
        for plane in planes_of(format, region.aspect).filter(copied) {
            for (from, to) in self
                .rows(plane, region)
                .zip(target.rows(plane, target_region))
            {
                from.iter()
                    .zip(to)
                    .for_each(|(from, to)| to.store(from.load(Relaxed), Relaxed));
            }
        }
        if format.is_compressed() {
            target.decompress(target_region);
        }
    }

    /// The plane that the CPU sees of a region, the bytes in one of its texels, and room for a row.
    fn packed_row(&self, region: &Region) -> (Plane, u32, Vec<u8>) {
        let format = self
            .desc
            .format
            .aspect(region.aspect)
            .unwrap_or(self.desc.format);
        let plane = planes_of(format, region.aspect)
            .last()
            .unwrap_or(Plane::Main);
        (
            plane,
            format.info().block_bytes,
            vec![0; format.row_bytes(region.size[0]) as usize],
        )
    }

    /// The words of each row of each picture of a region.
    pub(super) fn rows(&self, plane: Plane, region: &Region) -> impl Iterator<Item = &[AtomicU32]> {
        let surface = self.surface(plane, region.level);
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
        let length = (width.div_ceil(side) * surface.texel_words) as usize;
        (layer * surface.samples..(layer + layers) * surface.samples).flat_map(move |picture| {
            (y / side..(y + height).div_ceil(side)).map(move |row| {
                &self.words()[surface.address(x / side, row, picture) as usize..][..length]
            })
        })
    }
}

/// Gives each `N` bytes a word.
fn widen<const N: usize>(bytes: &[u8], words: &[AtomicU32]) {
    for (piece, word) in bytes.as_chunks::<N>().0.iter().zip(words) {
        let mut whole = [0; 4];
        whole[..N].copy_from_slice(piece);
        word.store(u32::from_le_bytes(whole), Relaxed);
    }
}

/// Takes the low `N` bytes of each word.
fn narrow<const N: usize>(words: &[AtomicU32], bytes: &mut [u8]) {
    for (piece, word) in bytes.as_chunks_mut::<N>().0.iter_mut().zip(words) {
        piece.copy_from_slice(&word.load(Relaxed).to_le_bytes()[..N]);
    }
}
