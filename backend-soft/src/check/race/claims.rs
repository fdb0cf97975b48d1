//! Spares most accesses to shared variables their stamps.
//!
//! Between two barriers, most words have one lane, or readers alone. A few bits for each word show that.
//! Such accesses are put off: a barrier drops them, and the shadow gets them only if rivals meet before it.

use isogfx_lanes::{CHUNK_LANES, MAX_CHUNKS};

use super::access::{ChunkAccess, Role};

/// No more accesses than this are put off, so that they stay in the cache.
const MAX_PUT_OFF: usize = 1024;

/// The halves of a claim, which join the marks of the lanes that have read the word and that have changed it.
const READERS: u32 = 0xffff;
const WRITERS: u32 = !READERS;

/// Each lane's mark, in both halves. All have as many bits, so any other mark has a bit that this one lacks.
static MARKS: [[u32; CHUNK_LANES]; MAX_CHUNKS] = {
    let mut marks = [[0; CHUNK_LANES]; MAX_CHUNKS];
    let (mut lane, mut bits) = (0, 0u32);
    while lane < MAX_CHUNKS * CHUNK_LANES {
        if bits.count_ones() == 6 {
            marks[lane / CHUNK_LANES][lane % CHUNK_LANES] = bits << 16 | bits;
            lane += 1;
        }
        bits += 1;
    }
    marks
};

/// Who has accessed the shared variables of a batch since they last settled.
#[derive(Default)]
pub struct Claims {
    words: Vec<u32>,
    is_clear: bool,
    put_off: Vec<ChunkAccess>,
}

impl Claims {
    /// Forgets everything, and stands for `length` words.
    pub fn reset(&mut self, length: usize) {
        self.words.resize(length, 0);
        self.settle();
    }

    /// Forgets the accesses so far, once nothing can race with them.
    pub fn settle(&mut self) {
        if !std::mem::replace(&mut self.is_clear, true) {
            self.words.fill(0);
        }
        self.put_off.clear();
    }

    /// Notes an access, and tells whether it has met no rival.
    #[inline(always)]
    pub fn claim(&mut self, access: &ChunkAccess, role: Role) -> bool {
        let (half, rivals) = match role {
            Role::Read | Role::Peek => (READERS, WRITERS),
            Role::Write | Role::Update => (WRITERS, READERS | WRITERS),
        };
        self.is_clear = false;
        // So short a loop costs more than its body, unless it is unrolled.
        let others = match access.words {
            1 => mark(&mut self.words, access, 1, half),
            2 => mark(&mut self.words, access, 2, half),
            4 => mark(&mut self.words, access, 4, half),
            words => mark(&mut self.words, access, words as usize, half),
        };
        others & rivals == 0
    }

    /// Keeps an access for later if there is room, and tells whether it did.
    #[inline(always)]
    pub fn put_off(&mut self, access: &ChunkAccess) -> bool {
        let has_room = self.put_off.len() < MAX_PUT_OFF;
        if has_room {
            self.put_off.push(*access);
        }
        has_room
    }

    /// Gives up the accesses that were put off, in their order.
    pub fn catch_up(&mut self) -> impl Iterator<Item = ChunkAccess> {
        self.put_off.drain(..)
    }
}

/// Adds each lane's mark to one half of its claims. Gives the bits that other lanes had left there.
#[inline(always)]
fn mark(claims: &mut [u32], access: &ChunkAccess, words: usize, half: u32) -> u32 {
    let (marks, addresses) = (&MARKS[access.stamp.lane() / CHUNK_LANES], &access.addresses);
    let mut others = 0;
    let mut add = |claims: &mut [u32], mark: u32| {
        for claim in claims {
            others |= *claim & !mark;
            *claim |= mark & half;
        }
    };
    let span = |address: u32, words| address as usize..(address as usize).wrapping_add(words);
    // If the lanes' words follow each other, these are all the same.
    let starts = (0..CHUNK_LANES).map(|lane| addresses[lane].wrapping_sub((lane * words) as u32));
    let (in_any, in_all) = starts.fold((0, !0), |(any, all), it| (any | it, all & it));
    if access.lanes.0 == 0xffff
        && in_any == in_all
        && let Some(claims) = claims.get_mut(span(addresses[0], CHUNK_LANES * words))
    {
        for (claims, &mark) in claims.chunks_exact_mut(words).zip(marks) {
            add(claims, mark);
        }
        return others;
    }
    for lane in access.lanes.map(|lane| lane % CHUNK_LANES) {
        match claims.get_mut(span(addresses[lane], words)) {
            Some(claims) => add(claims, marks[lane]),
            // Its first words may still be inside.
            None => add(
                claims
                    .get_mut(addresses[lane] as usize..)
                    .unwrap_or_default(),
                marks[lane],
            ),
        }
    }
    others
}
