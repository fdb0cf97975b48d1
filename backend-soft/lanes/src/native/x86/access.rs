//! What the machine instructions for loads and for stores have in common.
//!
//! Each looks at its addresses as it runs. Most are close together, and a branch that the CPU
//! predicts finds that out for much less than a gather costs, whatever arithmetic they came from.

#![allow(
    clippy::useless_conversion,
    reason = "dynasm converts the number of every register that is chosen at run time"
)]

use std::mem::offset_of;

use dynasmrt::{DynamicLabel, DynasmApi, DynasmLabelApi};

use super::encode::gpr::{RAX, RCX, RDX};
use super::encode::*;
use super::{Emitter, scratch, scratch_offset};
use crate::chunk::ROW_LANES;
use crate::memory::{Access, Words};
use crate::native::allocator::Vector;
use crate::op::SIGN;

/// Words in the part of a vector that one instruction inserts or extracts. Shuffles within parts are
/// the cheap ones.
pub(super) const PART: usize = 4;

impl Emitter<'_> {
    pub(super) fn labels<const N: usize>(&mut self) -> [DynamicLabel; N] {
        std::array::from_fn(|_| self.code.asm.new_dynamic_label())
    }

    /// Puts the memory's start in `r10`, and the length at `field` of its [`Words`] in `r11`.
    pub(super) fn select_memory(&mut self, access: Access, field: usize) {
        let entry = access.memory.index() * size_of::<Words<'_>>();
        assemble!(self.code
            ; mov r10, [rbp + (entry + offset_of!(Words<'_>, start)) as i32]
            ; mov r11d, [rbp + (entry + field) as i32]
        );
    }

    /// How far each lane's address is from that of the first lane of its row.
    pub(super) fn distances_in_rows(&mut self, distances: Vector, address: Vector) {
        if self.code.isa == Isa::Avx512 {
            let firsts = self.code.constant(|lane| lane / ROW_LANES * ROW_LANES);
            self.code.two(VMOVUPS, distances, firsts);
            self.code.three(VPERMD, distances, distances, address);
        } else {
            self.code.two(VPBROADCASTD, distances, address);
        }
        self.code.three(VPSUBD, distances, address, distances);
    }

    /// Puts the address of each row's first lane in `eax` and `ecx`, and jumps unless `length` words
    /// from there are in range.
    pub(super) fn row_starts(
        &mut self,
        access: Access,
        address: Vector,
        spare: Vector,
        length: u32,
        otherwise: DynamicLabel,
    ) {
        let mut rows = vec![(address, RAX)];
        if self.code.isa == Isa::Avx512 {
            self.code.two(VEXTRACTF128.with(2), address, spare);
            rows.push((spare, RCX));
        }
        for (row, start) in rows {
            self.code.two(VMOVD_TO_GPR, row, start);
            if access.offset != 0 {
                assemble!(self.code; add Rd(start), access.offset as i32);
            }
            assemble!(self.code; lea rdx, [Rq(start) + length as i32]; cmp rdx, r11; ja =>otherwise);
        }
    }

    /// Calls `emit` for each lane in turn, with the general register that then has its index. It
    /// changes `index`, `rax` and `rdx`.
    pub(super) fn for_each_index(
        &mut self,
        index: Vector,
        mut emit: impl FnMut(&mut Code, usize, u8),
    ) {
        if self.code.isa == Isa::Avx512 {
            self.code.two(VMOVUPS_STORE, index, scratch(0, 0));
            for lane in 0..self.code.lanes() {
                assemble!(self.code; mov eax, [rbx + scratch_offset(0, 4 * lane)]);
                emit(self.code, lane, RAX);
            }
            return;
        }
        // On Zen 3, reading single words back from a vector that was just stored takes twice as long.
        for lane in (0..self.code.lanes()).step_by(2) {
            if lane == PART {
                self.code.store_part(index, 1, index.into());
            }
            match lane % PART {
                0 => self.code.two(VMOVD_TO_GPR.on_pairs(), index, RDX),
                _ => self.code.two(VPEXTRD.on_pairs().with(1), index, RDX),
            }
            assemble!(self.code; mov eax, edx; shr rdx, 32);
            emit(self.code, lane, RAX);
            emit(self.code, lane + 1, RDX);
        }
    }

    pub(super) fn add_offset(&mut self, index: Vector, address: Vector, offset: u32) {
        if offset == 0 {
            return self.code.two(VMOVUPS, index, address);
        }
        let offset = self.code.constant(|_| offset);
        self.code.three(VPADDD, index, address, offset);
    }

    /// Sets the sign of each lane of `signs` whose `words` words from `index` are all in range.
    pub(super) fn signs_of_range(
        &mut self,
        signs: Vector,
        index: Vector,
        spare: Vector,
        words: u32,
    ) {
        // The first index that is too high, which is at most 2^31 and here at least 0.
        assemble!(self.code; xor edx, edx; mov rax, r11; sub rax, words as i32 - 1; cmovs eax, edx);
        self.code.two(VMOVD_FROM_GPR, spare, RAX);
        self.code.two(VPBROADCASTD, spare, spare);
        self.code.three(VPSUBD, spare, index, spare);
        self.code.three(VPANDN, signs, index, spare);
    }

    /// Puts one bit for the sign of each lane in `eax`.
    pub(super) fn lane_bits(&mut self, signs: Vector) {
        if self.code.isa == Isa::Avx2 {
            return self.code.two(VMOVMSKPS, RAX, signs);
        }
        self.mask_of_signs(signs);
        self.code.two(KMOVW_TO_GPR, RAX, 1);
    }

    /// Jumps unless the sign of every lane is set. It changes `eax`.
    pub(super) fn require_all_lanes(&mut self, signs: Vector, otherwise: DynamicLabel) {
        let all = (1 << self.code.lanes()) - 1;
        self.lane_bits(signs);
        assemble!(self.code; cmp eax, all; jne =>otherwise);
    }

    pub(super) fn mask_of_signs(&mut self, signs: Vector) {
        let sign = self.code.constant(|_| SIGN);
        self.code.three(VPTESTMD, 1, signs, sign);
    }

    /// Transposes the 4x4 words of each 128 bits, as far as the first `rows` rows of the result need.
    pub(super) fn transpose(
        &mut self,
        [a, b, c, d]: [Vector; 4],
        [first, second]: [Vector; 2],
        rows: u8,
    ) {
        const LOW_PAIRS: Opcode = VSHUFPS.with(0x44);
        const HIGH_PAIRS: Opcode = VSHUFPS.with(0xee);
        self.code.three(VUNPCKLPS, first, a, b);
        self.code.three(VUNPCKLPS, second, c, d);
        if rows > 2 {
            self.code.three(VUNPCKHPS, b, a, b);
            self.code.three(VUNPCKHPS, d, c, d);
            self.code.three(LOW_PAIRS, c, b, d);
            self.code.three(HIGH_PAIRS, d, b, d);
        }
        self.code.three(LOW_PAIRS, a, first, second);
        self.code.three(HIGH_PAIRS, b, first, second);
    }
}
