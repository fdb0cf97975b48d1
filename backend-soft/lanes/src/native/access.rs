//! What the loads and stores of every instruction set go by.

use crate::chunk::ROW_LANES;
use crate::memory::{Access, Pattern};

/// How far ahead of a contiguous access its memory is fetched: two batches. The CPU's own prefetcher
/// starts again at each batch, since it sees other accesses between.
pub(super) const PREFETCH_BYTES: i32 = 2048;

/// The lanes that are neighbours in memory, and the words from each of them to the next.
#[derive(Clone, Copy)]
pub(super) struct Neighbours {
    pub lanes: u32,
    pub stride: u32,
}

impl Neighbours {
    /// The neighbours in an access, if its pattern has any, their records do not overlap, and its offset
    /// fits a displacement.
    pub fn of(access: Access) -> Option<Self> {
        let (lanes, stride) = match access.pattern {
            Pattern::Pairs(stride) => (2, stride.into()),
            Pattern::Rows(stride) => (ROW_LANES, stride.into()),
            _ => return None,
        };
        let fits = access.offset < 1 << 24 && stride >= u32::from(access.words);
        fits.then_some(Self { lanes, stride })
    }
}
