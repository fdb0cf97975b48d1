//! Accesses in which each lane has words of its own, a fixed distance after those of the lane before.
//! Most kernels go through memory so, and such an access is remembered as a whole.

use std::ops::Range;

use isogfx_lanes::{CHUNK_LANES, Chunks};

use super::access::{ChunkAccess, Stamp};

/// Lanes that are further apart share too few pages to gain from a run.
const MAX_STRIDE: u32 = 256;

/// An access of consecutive lanes.
#[derive(Clone, Copy)]
pub struct Run {
    /// The first lane's access.
    pub stamp: Stamp,
    /// Its first word, counted from the start of a memory or of a page, which it may lie before.
    pub first: i64,
    lanes: u16,
    /// The words of each lane.
    words: u16,
    /// From one lane to the next. It is no less than `words`.
    stride: u16,
}

impl Run {
    /// The run that an access is, if it is one.
    #[inline(always)]
    pub fn of(access: &ChunkAccess) -> Option<Self> {
        let &ChunkAccess {
            ref addresses,
            stamp,
            lanes: Chunks(live),
            words,
        } = access;
        let (first, end) = (live.trailing_zeros() as usize, live.ilog2() as usize + 1);
        let stride = match end - first {
            1 => words,
            _ => addresses[first + 1].wrapping_sub(addresses[first]),
        };
        let astray =
            |all, lane: usize| all | addresses[lane + 1].wrapping_sub(addresses[lane]) ^ stride;
        // With constant bounds this is a few vector instructions.
        let is_even = match live {
            0xffff => (0..CHUNK_LANES - 1).fold(0, astray) == 0,
            _ => live == (1 << end) - (1 << first) && (first..end - 1).fold(0, astray) == 0,
        };
        (is_even && (words..=MAX_STRIDE).contains(&stride)).then(|| Self {
            stamp: stamp.plus(first),
            first: addresses[first].into(),
            lanes: (end - first) as u16,
            words: words as u16,
            stride: stride as u16,
        })
    }

    /// Takes in the next lanes of the same access, if they go on from these.
    #[inline(always)]
    pub fn extend(&mut self, next: &Self) -> bool {
        let goes_on = next.stamp == self.stamp.plus(self.lanes.into())
            && next.stride == self.stride
            && next.origin() == self.origin();
        self.lanes += next.lanes * u16::from(goes_on);
        goes_on
    }

    /// Where the words of the batch's lane 0 would start.
    #[inline(always)]
    fn origin(&self) -> i64 {
        self.first - self.stamp.lane() as i64 * i64::from(self.stride)
    }

    /// One past its last word.
    #[inline(always)]
    pub fn end(&self) -> i64 {
        self.first + i64::from(self.lanes - 1) * i64::from(self.stride) + i64::from(self.words)
    }

    #[inline(always)]
    pub fn overlaps(&self, other: &Self) -> bool {
        self.first < other.end() && other.first < self.end()
    }

    /// Whether each word that both reach is reached by the same lane in both.
    #[inline(always)]
    pub fn has_same_owners(&self, other: &Self) -> bool {
        let spare = |run: &Self| i64::from(run.stride - run.words);
        self.stride == other.stride
            && (-spare(self)..=spare(other)).contains(&(other.origin() - self.origin()))
    }

    /// Whether it does the same to the same words.
    #[inline(always)]
    pub fn repeats(&self, other: &Self) -> bool {
        let shape = |run: &Self| (run.first, run.lanes, run.words, run.stamp.kind());
        shape(self) == shape(other)
    }

    /// Visits each of its words within a range: its number, its stamp, and its position among the
    /// words of its lane.
    #[inline(always)]
    pub fn each_word(&self, within: Range<i64>, mut visit: impl FnMut(usize, Stamp, u32)) {
        let stride = i64::from(self.stride);
        if within.start <= self.first && self.end() <= within.end {
            let mut visit_all = |words: u32| {
                for lane in 0..self.lanes as usize {
                    let first = self.first as usize + lane * stride as usize;
                    let stamp = self.stamp.plus(lane);
                    (0..words).for_each(|word| visit(first + word as usize, stamp, word));
                }
            };
            // So short a loop costs more than its body, unless it is unrolled.
            return match self.words {
                1 => visit_all(1),
                2 => visit_all(2),
                words => visit_all(words.into()),
            };
        }
        for lane in ((within.start - self.first) / stride).max(0)..self.lanes.into() {
            let first = self.first + lane * stride;
            if first >= within.end {
                break;
            }
            for word in first.max(within.start)..(first + i64::from(self.words)).min(within.end) {
                visit(
                    word as usize,
                    self.stamp.plus(lane as usize),
                    (word - first) as u32,
                );
            }
        }
    }
}
