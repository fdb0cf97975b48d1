//! Sets of the lanes of a batch.

use std::ops::{BitAnd, BitOr, Sub};

use crate::chunk::{CHUNK_LANES, Chunks, MAX_CHUNKS};

/// One bit for each lane of each chunk.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct LaneSet(pub [u16; MAX_CHUNKS]);

impl LaneSet {
    pub const NONE: Self = Self([0; MAX_CHUNKS]);
    pub const ALL: Self = Self([!0; MAX_CHUNKS]);

    /// All the lanes of some chunks.
    pub fn of(chunks: Chunks) -> Self {
        let mut lanes = Self::NONE;
        chunks.for_each(|chunk| lanes.0[chunk] = !0);
        lanes
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::NONE
    }

    /// The chunks that have any of the lanes.
    pub fn chunks(&self) -> Chunks {
        let bit = |(chunk, &lanes): (usize, &u16)| u64::from(lanes != 0) << chunk;
        Chunks(self.0.iter().enumerate().map(bit).sum())
    }

    /// With the batch cut into groups of `size` consecutive lanes, each group that has any of these.
    pub fn groups(self, size: usize) -> impl Iterator<Item = Self> {
        let lanes_of = move |chunk: usize| {
            Chunks(self.0[chunk].into()).map(move |lane| chunk * CHUNK_LANES + lane)
        };
        let mut last = None;
        let starts = self
            .chunks()
            .flat_map(lanes_of)
            .map(move |lane| lane / size * size);
        starts
            .filter(move |&start| last.replace(start) != Some(start))
            .map(move |start| {
                let mut group = Self::NONE;
                for lane in start..(start + size).min(MAX_CHUNKS * CHUNK_LANES) {
                    group.0[lane / CHUNK_LANES] |= 1 << (lane % CHUNK_LANES);
                }
                group
            })
    }

    /// All the lanes of those groups.
    pub fn widened(self, size: usize) -> Self {
        if size == 1 {
            return self;
        }
        self.groups(size).fold(Self::NONE, BitOr::bitor)
    }

    fn zip(self, other: Self, combine: impl Fn(u16, u16) -> u16) -> Self {
        Self(std::array::from_fn(|chunk| {
            combine(self.0[chunk], other.0[chunk])
        }))
    }
}

impl BitAnd for LaneSet {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        self.zip(other, |a, b| a & b)
    }
}

impl BitOr for LaneSet {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        self.zip(other, |a, b| a | b)
    }
}

impl Sub for LaneSet {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self.zip(other, |a, b| a & !b)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn groups_may_start_inside_a_chunk() {
        let mut lanes = LaneSet::NONE;
        lanes.0[..4].copy_from_slice(&[0b101, 0, 0, 1 << 15]);
        let groups: Vec<_> = lanes
            .groups(24)
            .map(|group| group.0[..5].to_vec())
            .collect();
        assert_eq!(groups, [[0xffff, 0xff, 0, 0, 0], [0, 0, 0, 0xffff, 0xff]]);
        assert_eq!(lanes.widened(CHUNK_LANES), LaneSet::of(Chunks(0b1001)));
    }
}
