//! Machine instructions for stores.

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
use crate::native::access::{Neighbours, PREFETCH_BYTES};
use crate::native::allocator::{Vector, Virtual};

impl Emitter<'_> {
    pub(super) fn store(
        &mut self,
        access: Access,
        address: Virtual,
        mask: Virtual,
        words: &[Virtual],
    ) {
        let [address, mask] = [address, mask].map(|value| self.vectors.register(self.code, value));
        let words: Vec<_> = words
            .iter()
            .map(|&value| self.vectors.register(self.code, value))
            .collect();
        let count = if words.len() == 1 { 1 } else { 4 };
        let records: Vec<_> = (0..count)
            .map(|_| self.vectors.temporary(self.code))
            .collect();
        let ([index, spare, live], [scattered, done]) = (self.temporaries(), self.labels());
        self.select_memory(access, offset_of!(Words<'_>, writable));

        let neighbours = Neighbours::in_parts(access).filter(|it| it.suits_store(words.len()));
        if let (Some(neighbours), &[a, b, c, d]) = (neighbours, &records[..]) {
            self.store_neighbours(
                (access, neighbours, address),
                (mask, &words),
                ([a, b, c, d], [index, spare]),
                scattered,
            );
            assemble!(self.code; jmp =>done; =>scattered);
        }
        if let [value] = words[..] {
            if neighbours.is_none() {
                self.distances_in_rows(index, address);
                let in_line = self.code.constant(|lane| lane % ROW_LANES);
                self.code.three(VPXOR, index, index, in_line);
                self.code.test(index, mask);
                assemble!(self.code; jnz =>scattered);
            }
            self.row_starts(access, address, spare, ROW_LANES, scattered);
            if access.streams {
                assemble!(self.code; prefetcht0 [r10 + rax * 4 + PREFETCH_BYTES]);
            }
            self.store_rows(access, (value, mask), spare, done);
            assemble!(self.code; jmp =>done; =>scattered);
        }

        self.add_offset(index, address, access.offset);
        self.signs_of_range(live, index, spare, access.words.into());
        self.code.three(VPAND, live, live, mask);
        let to_mask = self.code.constant(|_| 31);
        self.code.three(VPSRAVD, live, live, to_mask);
        self.lane_bits(live);
        // A dead lane repeats the store of the last live one, so there is no branch to mispredict.
        assemble!(self.code; bsr ecx, eax; jz =>done);
        if let [value] = words[..] {
            self.store_two_lanes(index, value, done);
        }
        self.code.two(VMOVD_FROM_GPR, spare, RCX);
        self.code.two(VPBROADCASTD, spare, spare);
        let own_lanes = self.code.constant(|lane| lane);
        self.code.blend(spare, live, own_lanes);
        self.code.three(VPERMD, index, spare, index);
        self.code.two(VMOVUPS_STORE, index, scratch(0, 0));
        for (&record, &word) in records.iter().zip(&words) {
            self.code.three(VPERMD, record, spare, word);
        }
        if let [a, b, c, d] = records[..] {
            self.transpose([a, b, c, d], [spare, live], 4);
        }
        for (line, &record) in (1..).zip(&records) {
            self.code.two(VMOVUPS_STORE, record, scratch(line, 0));
        }
        for lane in 0..self.code.lanes() {
            assemble!(self.code; mov eax, [rbx + scratch_offset(0, 4 * lane)]);
            let record = scratch_offset(1 + lane % 4, 16 * (lane / 4));
            match words.len() {
                1 => {
                    assemble!(self.code; mov edx, [rbx + scratch_offset(1, 4 * lane)]; mov [r10 + rax * 4], edx)
                }
                4 => {
                    self.code
                        .two(VMOVUPS.xmm(), spare, Operand::At(gpr::CONTEXT, record));
                    self.code
                        .two(VMOVUPS_STORE.xmm(), spare, Operand::Word(RAX, 0));
                }
                _ => assemble!(self.code; mov rdx, [rbx + record]; mov [r10 + rax * 4], rdx),
            }
            if words.len() == 3 {
                assemble!(self.code; mov edx, [rbx + record + 8]; mov [r10 + rax * 4 + 8], edx);
            }
        }
        assemble!(self.code; =>done);
    }

    /// If the lanes in `eax` are just the last, which is in `ecx`, and perhaps one more, stores their
    /// words and jumps.
    fn store_two_lanes(&mut self, index: Vector, value: Vector, done: DynamicLabel) {
        let [more] = self.labels();
        assemble!(self.code; popcnt edx, eax; cmp edx, 2; ja =>more; tzcnt eax, eax);
        self.code.two(VMOVUPS_STORE, index, scratch(0, 0));
        self.code.two(VMOVUPS_STORE, value, scratch(1, 0));
        for lane in [RAX, RCX] {
            assemble!(self.code
                ; mov edx, [rbx + Rq(lane) * 4 + scratch_offset(1, 0)]
                ; mov eax, [rbx + Rq(lane) * 4 + scratch_offset(0, 0)]
                ; mov [r10 + rax * 4], edx
            );
        }
        assemble!(self.code; jmp =>done; =>more);
    }

    /// Stores the live lanes of each row, at the starts that [`row_starts`](Self::row_starts) found.
    fn store_rows(
        &mut self,
        access: Access,
        (value, mask): (Vector, Vector),
        spare: Vector,
        done: DynamicLabel,
    ) {
        if self.code.isa == Isa::Avx512 {
            self.code.three(VPTESTMD, 1, mask, mask);
            self.code.two(KSHIFTRW.with(ROW_LANES as u8), 2, 1);
            self.code.two(VEXTRACTF32X8.with(1), value, spare);
            self.code
                .two(VMOVUPS_STORE.ymm().masked(1), value, Operand::Word(RAX, 0));
            self.code
                .two(VMOVUPS_STORE.ymm().masked(2), spare, Operand::Word(RCX, 0));
            return;
        }
        // A masked store is slow on AMD's CPUs.
        if access.is_private {
            self.code.two(VMOVUPS, spare, Operand::Word(RAX, 0));
            self.code.blend(spare, mask, value.into());
            return self.code.two(VMOVUPS_STORE, spare, Operand::Word(RAX, 0));
        }
        let [partial] = self.labels();
        self.code.two(VMOVMSKPS, RDX, mask);
        assemble!(self.code; cmp edx, 0xff; jne =>partial);
        self.code.two(VMOVUPS_STORE, value, Operand::Word(RAX, 0));
        assemble!(self.code; jmp =>done; =>partial; test edx, edx; jz =>done);
        self.code
            .three(VPMASKMOVD_STORE, value, mask, Operand::Word(RAX, 0));
    }
}
