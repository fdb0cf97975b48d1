//! Machine instructions for loads and stores.
//!
//! NEON has no gather, and no masked access. Addresses that are close together are found out as the
//! code runs, as on x86. Others are taken one by one, with no branch: a lane that must not reach its
//! address loads the memory's first record, or stores to the context.

use std::mem::offset_of;

use dynasmrt::{DynamicLabel, DynasmApi, DynasmLabelApi};
use smallvec::SmallVec;

use super::Emitter;
use super::encode::*;
use super::pattern::{Targets, is_one_vector};
use crate::memory::{Access, Words};
use crate::native::access::{Neighbours, PREFETCH_BYTES};
use crate::native::allocator::Virtual;
use crate::native::context::scratch_offset;

impl Emitter<'_> {
    /// Puts the memory's start in `x8`, and the length at `field` of its [`Words`] in `x9`.
    fn select_memory(&mut self, access: Access, field: usize) {
        let entry = access.memory.index() * size_of::<Words<'_>>();
        let (base, entry) = self.code.reach(gpr::MEMORIES, entry as u32);
        assemble!(self.code
            ; ldr x8, [XSP(base), entry + offset_of!(Words<'_>, start) as u32]
            ; ldr w9, [XSP(base), entry + field as u32]
        );
    }

    fn targets(&mut self, results: &[Option<Virtual>]) -> Targets {
        let wanted = (0..).zip(results).filter(|(_, result)| result.is_some());
        wanted
            .map(|(word, _)| (word, self.temporaries::<1>()[0]))
            .collect()
    }

    fn define_all(&mut self, results: &[Option<Virtual>], targets: &Targets) {
        for (&result, &(_, pair)) in results.iter().flatten().zip(targets) {
            self.define(result, pair);
        }
    }

    /// Puts the index of the first lane's record in `x0`.
    fn first_index(&mut self, access: Access, address: Pair) {
        assemble!(self.code; fmov w0, S(address.low()));
        match access.offset {
            0 => {}
            offset @ ..4096 => assemble!(self.code; add w0, w0, offset),
            offset => {
                self.code.number(1, offset.into());
                assemble!(self.code; add w0, w0, w1);
            }
        }
    }

    pub(super) fn load_uniform(
        &mut self,
        access: Access,
        address: Virtual,
        results: &[Option<Virtual>],
    ) {
        let address = self.source(address);
        self.select_memory(access, offset_of!(Words<'_>, readable));
        self.first_index(access, address);
        assemble!(self.code; sub x9, x9, x0; add x0, x8, x0, lsl 2);
        for (word, result) in (0..4).cycle().zip(results) {
            let Some(result) = *result else { continue };
            let ([target], [done]) = (self.temporaries(), self.labels());
            let loaded = self.code.splat(RECORD, 0);
            assemble!(self.code; cmp x9, word; b.le =>done; ldr S(RECORD), [x0, 4 * word]; =>done);
            self.code.unary(DUP_FIRST, target, loaded);
            self.define(result, target);
        }
    }

    pub(super) fn load(&mut self, access: Access, address: Virtual, results: &[Option<Virtual>]) {
        let (address, targets) = (self.source(address), self.targets(results));
        let ([index, in_range], [scattered, done]) = (self.temporaries(), self.labels());
        self.select_memory(access, offset_of!(Words<'_>, readable));
        match Neighbours::of(access) {
            Some(neighbours) => {
                self.load_neighbours((access, neighbours, address), &targets, scattered)
            }
            None => self.load_window(access, [address, index], &targets, scattered),
        }
        assemble!(self.code; b =>done; =>scattered);
        let indices = self.add_offset(index, address, access.offset);
        self.gather(access.words, &indices.0, [index, in_range], &targets);
        assemble!(self.code; =>done);
        self.define_all(results, &targets);
    }

    /// If each lane is within one vector's length from the first, loads that vector, and permutes it.
    fn load_window(
        &mut self,
        access: Access,
        [address, index]: [Pair; 2],
        targets: &Targets,
        otherwise: DynamicLabel,
    ) {
        self.distances_in_row(index, address);
        self.code.three(ORR, RECORD, index.low(), index.high());
        self.code.reduce(UMAXV, RECORD);
        assemble!(self.code; cmp w0, PAIR_LANES; b.hs =>otherwise);
        let length = PAIR_LANES + u32::from(access.words) - 1;
        self.row_start(access, address, length, otherwise);
        self.lanes_to_bytes(index);
        let mut reached = 0;
        for &(word, target) in targets {
            if word > reached {
                assemble!(self.code; add x0, x0, 4 * u32::from(word - reached));
                reached = word;
            }
            self.code.move_pair(Direction::Load, SPARE[0], 0, 0);
            self.code
                .binary(TBL_TWO, target, Pair::twice(RECORD), index);
        }
    }

    /// `results` has four for each slice.
    pub(super) fn load_quads(
        &mut self,
        access: Access,
        address: Virtual,
        results: &[Option<Virtual>],
    ) {
        let (first_slice, second_slice) = results.split_at(4);
        let (address, targets) = (self.source(address), self.targets(first_slice));
        let [index, in_range] = self.temporaries();
        self.select_memory(access, offset_of!(Words<'_>, readable));
        self.code
            .three(UZP1, index.low(), address.low(), address.high());
        if access.offset != 0 {
            self.code.splat(RECORD, access.offset);
            self.code.three(ADD, index.low(), index.low(), RECORD);
        }
        self.gather(access.words, &[index.low()], [index, in_range], &targets);
        let copies = self.targets(second_slice);
        for (&(_, target), &(_, copy)) in targets.iter().zip(&copies) {
            for Pair([low, high]) in [copy, target] {
                self.code.three(ZIP2, high, target.low(), target.low());
                self.code.three(ZIP1, low, target.low(), target.low());
            }
        }
        self.define_all(first_slice, &targets);
        self.define_all(second_slice, &copies);
    }

    /// Loads the records at one or two registers of indices, with zero for a word that is out of range.
    fn gather(
        &mut self,
        words: u8,
        indices: &[u8],
        [safe, in_range]: [Pair; 2],
        targets: &Targets,
    ) {
        let [straddles, done] = self.labels();
        let (last_word, limit) = (u32::from(words) - 1, SPARE[1].low());
        assemble!(self.code; subs w10, w9, last_word; b.ls =>straddles);
        self.code.two(DUP_GPR, limit, 10);
        if words > 1 {
            for (&index, past) in indices.iter().zip(SPARE[0].0) {
                self.code.three(SUB, past, index, limit);
            }
            if indices.len() == 2 {
                self.code
                    .three(UMIN, RECORD, SPARE[0].low(), SPARE[0].high());
            }
            self.code.reduce(UMINV, RECORD);
            assemble!(self.code; cmp w0, last_word; b.lo =>straddles);
        }
        for (half, &index) in indices.iter().enumerate() {
            self.code.three(CMHI, in_range.0[half], limit, index);
            self.code.three(AND, safe.0[half], index, in_range.0[half]);
        }
        self.spill(safe);
        for half in 0..indices.len() {
            self.unspill(half);
            for lane in 0..REGISTER_LANES {
                assemble!(self.code; add XSP(lane as u8), x8, X(lane as u8), lsl 2);
                self.code
                    .move_records(Direction::Load, Records::Lane(lane), words, lane as u8);
            }
            for &(word, target) in targets {
                self.code
                    .three(AND, target.0[half], RECORD + word, in_range.0[half]);
            }
        }
        assemble!(self.code; b =>done; =>straddles);
        self.gather_word_by_word(Pair([indices[0], indices[indices.len() - 1]]), targets);
        assemble!(self.code; =>done);
    }

    /// For the rare record that is partly in range. Each word is put together in a scratch line.
    fn gather_word_by_word(&mut self, indices: Pair, targets: &Targets) {
        let [next_lane] = self.labels();
        let line_of = |word: u8| scratch_offset(1 + usize::from(word), 0);
        self.spill(indices);
        assemble!(self.code
            ; mov x2, u64::from(PAIR_BYTES)
            ; =>next_lane
            ; sub x2, x2, 4
            ; add x3, x19, x2
            ; ldr w0, [x3, scratch_offset(0, 0) as u32]
        );
        for &(word, _) in targets {
            let [store] = self.labels();
            assemble!(self.code
                ; add x1, x0, u32::from(word)
                ; mov w10, wzr
                ; cmp x1, x9
                ; b.hs =>store
                ; ldr w10, [x8, x1, lsl 2]
                ; =>store
                ; str w10, [x3, line_of(word) as u32]
            );
        }
        assemble!(self.code; cbnz x2, =>next_lane);
        for &(word, target) in targets {
            self.code
                .move_pair(Direction::Load, target, 19, line_of(word));
        }
    }

    pub(super) fn store(
        &mut self,
        access: Access,
        address: Virtual,
        mask: Virtual,
        words: &[Virtual],
    ) {
        let [address, mask] = self.sources([address, mask]);
        let words: SmallVec<[_; 4]> = words.iter().map(|&value| self.source(value)).collect();
        let ([index, live], [scattered, done]) = (self.temporaries(), self.labels());
        self.select_memory(access, offset_of!(Words<'_>, writable));

        match (Neighbours::of(access), &words[..]) {
            (Some(neighbours), _) if !is_one_vector(access, neighbours) => {
                self.require_all(mask, scattered);
                self.store_neighbours((access, neighbours, address), &words, scattered);
                assemble!(self.code; b =>done);
            }
            (neighbours, &[word]) => {
                if neighbours.is_none() {
                    self.require_row(access, [address, mask, index], scattered);
                } else if !access.is_private {
                    self.require_all(mask, scattered);
                }
                self.row_start(access, address, PAIR_LANES, scattered);
                self.store_row(access, word, mask);
                assemble!(self.code; b =>done);
            }
            _ => {}
        }

        assemble!(self.code; =>scattered; subs w10, w9, u32::from(access.words) - 1; b.ls =>done);
        let indices = self.add_offset(index, address, access.offset);
        self.code.two(DUP_GPR, RECORD, 10);
        self.code.binary(CMHI, live, Pair::twice(RECORD), indices);
        self.code.binary(AND, live, live, mask);
        // A dead lane's index becomes -1, which sets the carry when it is added to the start.
        self.code.binary(ORN, index, indices, live);
        self.spill(index);
        assemble!(self.code; add x10, x19, scratch_offset(1, 0) as u32);
        for half in 0..2 {
            self.unspill(half);
            self.line_up(&words, half);
            for lane in 0..REGISTER_LANES {
                let at = lane as u8;
                assemble!(self.code; adds X(at), x8, X(at), lsl 2; csel X(at), x10, X(at), cs);
                self.code
                    .move_records(Direction::Store, Records::Lane(lane), access.words, at);
            }
        }
        assemble!(self.code; =>done);
    }

    /// Jumps unless each live lane's address follows from the first. In a memory that other threads
    /// touch, all lanes must be live too.
    fn require_row(
        &mut self,
        access: Access,
        [address, mask, fits]: [Pair; 3],
        otherwise: DynamicLabel,
    ) {
        self.distances_in_row(fits, address);
        let in_line = self.code.constant(SPARE[0], |lane| lane);
        self.code.binary(CMEQ, fits, fits, in_line);
        let with_mask = if access.is_private { ORN } else { AND };
        self.code.binary(with_mask, fits, fits, mask);
        self.require_all(fits, otherwise);
    }

    /// Stores a row at `x0`. In a private memory, a dead lane stores what it finds.
    fn store_row(&mut self, access: Access, mut word: Pair, mask: Pair) {
        if access.is_private {
            self.code.move_pair(Direction::Load, SPARE[0], 0, 0);
            self.code.binary(BIT, SPARE[0], word, mask);
            word = SPARE[0];
        }
        self.code.move_pair(Direction::Store, word, 0, 0);
    }

    /// Copies one half of each word to the registers from [`RECORD`] on.
    pub(super) fn line_up(&mut self, words: &[Pair], half: usize) {
        for (register, word) in (RECORD..).zip(words) {
            self.code.three(ORR, register, word.0[half], word.0[half]);
        }
    }

    /// Jumps unless every lane of a mask is set.
    fn require_all(&mut self, mask: Pair, otherwise: DynamicLabel) {
        self.code.three(AND, RECORD, mask.low(), mask.high());
        self.code.reduce(UMINV, RECORD);
        assemble!(self.code; cbz w0, =>otherwise);
    }

    /// Stores indices to the first scratch line, which is the quickest way to general registers.
    fn spill(&mut self, indices: Pair) {
        self.code
            .move_pair(Direction::Store, indices, 19, scratch_offset(0, 0));
    }

    /// Loads one half of the spilled indices into `x0` to `x3`, with their signs.
    fn unspill(&mut self, half: usize) {
        let bytes = scratch_offset(0, 16 * half);
        assemble!(self.code; ldpsw x0, x1, [x19, bytes]; ldpsw x2, x3, [x19, bytes + 8]);
    }

    /// How far each lane's address is from that of the first lane.
    fn distances_in_row(&mut self, distances: Pair, address: Pair) {
        self.code.two(DUP_FIRST, RECORD, address.low());
        self.code
            .binary(SUB, distances, address, Pair::twice(RECORD));
    }

    /// Points `x0` at the first lane's record, and jumps unless `length` words from there are in range.
    fn row_start(&mut self, access: Access, address: Pair, length: u32, otherwise: DynamicLabel) {
        self.first_index(access, address);
        assemble!(self.code; add x1, x0, length; cmp x1, x9; b.hi =>otherwise; add x0, x8, x0, lsl 2);
        if access.streams {
            // `prfm pldl1keep, [x0, PREFETCH_BYTES]`, a form that dynasm lacks.
            self.code
                .asm
                .push_u32(0xf980_0000 | (PREFETCH_BYTES as u32 / 8) << 10);
        }
    }

    /// The indices of an access: its addresses, or their sums with its offset in `target`.
    fn add_offset(&mut self, target: Pair, address: Pair, offset: u32) -> Pair {
        if offset == 0 {
            return address;
        }
        let offset = self.code.splat(RECORD, offset);
        self.code.binary(ADD, target, address, offset);
        target
    }
}
