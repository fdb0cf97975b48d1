//! How lanes are grouped: into chunks, and those into a batch.

/// Lanes in a chunk. It is also the size of a subgroup.
pub const CHUNK_LANES: usize = 16;

/// Lanes in half a chunk. Generated code loads and stores this many neighbouring words at once.
pub const ROW_LANES: u32 = 8;

/// The most chunks that a batch can have.
pub const MAX_CHUNKS: usize = 64;

/// Chunks in a full batch, unless a workgroup needs more. It is the same on every CPU, since it
/// decides the order of atomics.
pub const BATCH_CHUNKS: usize = 16;

/// Lanes in a full batch.
pub const BATCH_LANES: u32 = (BATCH_CHUNKS * CHUNK_LANES) as u32;

/// One word for each lane of a chunk.
pub type Chunk = [u32; CHUNK_LANES];

/// How the lanes of a batch belong together, as counts of consecutive lanes.
#[derive(Clone, Copy, Debug)]
pub struct Grouping {
    /// The lanes that meet at a barrier.
    pub workgroup: usize,
    /// The lanes that stay in lock-step even when one of them waits. It divides `workgroup`.
    pub indivisible: usize,
    /// The most lanes that go on together from a barrier that held them. The lowest go first.
    pub released: usize,
}

impl Grouping {
    /// The whole batch as one.
    pub(crate) const LOCK_STEP: Self = Self {
        workgroup: MAX_CHUNKS * CHUNK_LANES,
        indivisible: MAX_CHUNKS * CHUNK_LANES,
        released: MAX_CHUNKS * CHUNK_LANES,
    };

    /// The grouping of a batch with no workgroups, whose one barrier puts its chunks in order for
    /// [`Builder::in_order`](crate::Builder::in_order).
    pub fn ordered_chunks(indivisible: usize) -> Self {
        Self {
            indivisible,
            released: CHUNK_LANES,
            ..Self::LOCK_STEP
        }
    }
}

/// A chunk that fills one cache line.
#[derive(Clone, Copy, Debug, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub(crate) struct Line(pub Chunk);

/// A set of chunks, or of the lanes of one, which iterates in ascending order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Chunks(pub u64);

impl Chunks {
    /// The first `count`, from 1 to 64.
    pub(crate) fn first(count: usize) -> Self {
        Self(u64::MAX >> (64 - count))
    }
}

impl Iterator for Chunks {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        let lowest = (self.0 != 0).then(|| self.0.trailing_zeros() as usize)?;
        self.0 &= self.0 - 1;
        Some(lowest)
    }
}
