//! Machine instructions for stores.

#![allow(
    clippy::useless_conversion,
    reason = "dynasm converts the number of every register that is chosen at run time"
)]

use std::mem::offset_of;

use dynasmrt::{DynamicLabel, DynasmApi, DynasmLabelApi};

use super::access::PART;
use super::encode::gpr::{RAX, RCX, RDX};
use super::encode::*;
use super::likely::Row;
use super::{Emitter, scratch, scratch_offset};
use crate::chunk::ROW_LANES;
use crate::memory::{Access, Words};
use crate::native::access::{Neighbours, PREFETCH_BYTES};
use crate::native::allocator::{Vector, Virtual};

/// The words of a store, with those of each lane side by side.
pub(super) struct Records {
    /// For each lane of a part, the vector that has its words in that part.
    pub vectors: [Vector; PART],
    words: usize,
    spare: Vector,
}

impl Records {
    /// Stores a lane's words so many bytes past the word that a general register counts to. Lanes must
    /// come in their order.
    pub fn store(&self, code: &mut Code, lane: usize, index: u8, bytes: i32) {
        let (mut source, part, position) = (self.vectors[lane % PART], lane / PART, lane % PART);
        let target = Operand::Word(index, bytes);
        if self.words == PART {
            return code.store_part(source, part, target);
        }
        if part > 0 {
            if position == 0 || self.vectors[position - 1] != source {
                code.store_part(source, part, self.spare.into());
            }
            source = self.spare;
        }
        match (self.words, position as u8) {
            (1, position) => code.two(VPEXTRD.with(position), source, target),
            (2, position) => code.two(VPEXTRD.on_pairs().with(position % 2), source, target),
            _ => {
                code.two(VMOVD_TO_GPR.on_pairs(), source, target);
                code.two(VPEXTRD.with(2), source, Operand::Word(index, bytes + 8));
            }
        }
    }
}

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
        if let Some(row) = Row::of(access, self.code.isa).filter(|it| it.suits_store(words.len())) {
            let (values, spares) = ((&words[..], &records[..]), [index, spare]);
            self.store_likely((row, address, mask), values, spares, scattered);
            assemble!(self.code; jmp =>done; =>scattered);
        } else if let [value] = words[..] {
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
        self.lane_bits(live);
        for (&record, &word) in records.iter().zip(&words) {
            self.code.two(VMOVUPS, record, word);
        }
        let ([all_live], all) = (self.labels(), (1 << self.code.lanes()) - 1);
        assemble!(self.code; cmp eax, all; je =>all_live; bsr ecx, eax; jz =>done);
        if let [value] = words[..] {
            self.store_two_lanes(index, value, done);
        }
        // A dead lane repeats the store of the last live one, so there is no branch to mispredict.
        let to_mask = self.code.constant(|_| 31);
        self.code.three(VPSRAVD, live, live, to_mask);
        self.code.two(VMOVD_FROM_GPR, spare, RCX);
        self.code.two(VPBROADCASTD, spare, spare);
        let own_lanes = self.code.constant(|lane| lane);
        self.code.blend(spare, live, own_lanes);
        let values = &records[..words.len()];
        for &vector in [index].iter().chain(values) {
            self.code.three(VPERMD, vector, spare, vector);
        }
        assemble!(self.code; =>all_live);
        let records = self.make_records(values, &records, [spare, live]);
        self.for_each_index(index, |code, lane, index| {
            records.store(code, lane, index, 0)
        });
        assemble!(self.code; =>done);
    }

    /// Brings each lane's words side by side in `vectors`, which has one for one word and else four. The
    /// words may be the first of those.
    pub(super) fn make_records(
        &mut self,
        words: &[Vector],
        vectors: &[Vector],
        spares: [Vector; 2],
    ) -> Records {
        let vectors = match (words, vectors) {
            (&[word], _) => [word; 4],
            (&[first, second], &[.., low, high]) => {
                self.code.three(VUNPCKLPS, low, first, second);
                self.code.three(VUNPCKHPS, high, first, second);
                [low, low, high, high]
            }
            (_, &[a, b, c, d]) => {
                for (&vector, &word) in vectors.iter().zip(words).filter(|(to, from)| to != from) {
                    self.code.two(VMOVUPS, vector, word);
                }
                self.transpose([a, b, c, d], spares, 4);
                [a, b, c, d]
            }
            _ => unreachable!("a store of several words has four vectors"),
        };
        Records {
            vectors,
            words: words.len(),
            spare: spares[0],
        }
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
