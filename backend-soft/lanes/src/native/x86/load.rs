//! Machine instructions for loads.

#![allow(
    clippy::useless_conversion,
    reason = "dynasm converts the number of every register that is chosen at run time"
)]

use std::mem::offset_of;

use dynasmrt::{DynamicLabel, DynasmApi, DynasmLabelApi};

use super::access::PART;
use super::encode::gpr::{RAX, RCX};
use super::encode::*;
use super::{Emitter, scratch, scratch_offset};
use crate::chunk::ROW_LANES;
use crate::memory::{Access, Pattern, Words};
use crate::native::access::{Neighbours, PREFETCH_BYTES};
use crate::native::allocator::{Location, Vector, Virtual};
use crate::native::context::Context;

/// How far ahead of a lane that walks its memory is fetched.
const WALK_BYTES: i32 = 128;

impl Emitter<'_> {
    pub(super) fn define_all(&mut self, results: &[Option<Virtual>], registers: &[Vector]) {
        for (result, &register) in results.iter().zip(registers) {
            if let Some(result) = *result {
                self.vectors.define(self.code, result, register);
            }
        }
    }

    pub(super) fn load_uniform(
        &mut self,
        access: Access,
        address: Virtual,
        results: &[Option<Virtual>],
    ) {
        match self.vectors.locate(address) {
            Location::Vector(vector) => self.code.two(VMOVD_TO_GPR, vector, RAX),
            Location::Home(home) => {
                let (base, bytes) = gpr::address_of(home);
                assemble!(self.code; mov eax, [Rq(base) + bytes]);
            }
        }
        self.select_memory(access, offset_of!(Words<'_>, readable));
        assemble!(self.code; add eax, access.offset as i32; sub r11, rax);
        for (word, result) in (0..4).cycle().zip(results) {
            let Some(result) = *result else { continue };
            let ([register], [done]) = (self.temporaries(), self.labels());
            self.code.three(VPXOR, register, register, register);
            assemble!(self.code; cmp r11, word; jle =>done);
            self.code
                .two(VPBROADCASTD, register, Operand::Word(RAX, 4 * word));
            assemble!(self.code; =>done);
            self.vectors.define(self.code, result, register);
        }
    }

    pub(super) fn load(&mut self, access: Access, address: Virtual, results: &[Option<Virtual>]) {
        let address = self.vectors.register(self.code, address);
        let count = if access.words == 1 { 1 } else { 4 };
        let words: Vec<_> = (0..count)
            .map(|_| self.vectors.temporary(self.code))
            .collect();
        let wanted = (results.iter().zip(&words).zip(0..))
            .filter_map(|((it, &to), word)| it.map(|_| (word, to)));
        let spares = self.temporaries();
        self.select_memory(access, offset_of!(Words<'_>, readable));
        self.load_anywhere((access, address), &words, wanted, spares);
        self.define_all(results, &words);
    }

    /// Loads from the selected memory into `words`, which has one vector for an access of one word and
    /// else four. Only the `wanted` ones are sure to be filled.
    pub(super) fn load_anywhere(
        &mut self,
        (access, address): (Access, Vector),
        words: &[Vector],
        wanted: impl Iterator<Item = (i32, Vector)> + Clone,
        [index, spare, other]: [Vector; 3],
    ) {
        let [scattered, done] = self.labels();
        if let Some(neighbours) = Neighbours::in_parts(access) {
            let [general] = self.labels();
            self.load_neighbours(
                (access, neighbours, address),
                words,
                [spare, other],
                general,
            );
            assemble!(self.code; jmp =>done; =>general);
        }

        if access.pattern != Pattern::Scattered {
            self.load_windows((access, address), wanted.clone(), [index, spare], scattered);
            assemble!(self.code; jmp =>done; =>scattered);
        }

        self.add_offset(index, address, access.offset);
        if let [a, b, c, d] = words[..] {
            self.load_records(access, index, [a, b, c, d], [spare, other], wanted);
        } else {
            if access.walks {
                self.prefetch_one_lane(index);
            }
            match self.code.isa {
                Isa::Avx2 => self.load_lane_by_lane(words[0], index, [spare, other]),
                Isa::Avx512 => self.gather(index, wanted, [spare, other]),
            }
        }
        assemble!(self.code; =>done);
    }

    /// If each row lies within one vector's length from its first lane, loads that vector and permutes it.
    pub(super) fn load_windows(
        &mut self,
        (access, address): (Access, Vector),
        wanted: impl Iterator<Item = (i32, Vector)>,
        [index, spare]: [Vector; 2],
        scattered: DynamicLabel,
    ) {
        let window = self.code.lanes() as u32;
        self.distances_in_rows(index, address);
        let outside = self.code.constant(|_| !(window - 1));
        self.code.test(index, outside);
        assemble!(self.code; jnz =>scattered);
        self.row_starts(
            access,
            address,
            spare,
            window + u32::from(access.words) - 1,
            scattered,
        );
        if access.streams {
            assemble!(self.code; prefetcht0 [r10 + rax * 4 + PREFETCH_BYTES]);
        }
        if self.code.isa == Isa::Avx512 {
            let second_window = self.code.constant(|lane| lane / ROW_LANES * window);
            self.code.three(VPOR, index, index, second_window);
        }
        for (word, target) in wanted {
            if self.code.isa == Isa::Avx512 {
                self.code.two(VMOVUPS, target, Operand::Word(RAX, 4 * word));
                self.code
                    .three(VPERMT2D, target, index, Operand::Word(RCX, 4 * word));
            } else {
                self.code
                    .three(VPERMD, target, index, Operand::Word(RAX, 4 * word));
            }
        }
    }

    /// Loads each lane's words as one and transposes them, which costs less than two gathers.
    pub(super) fn load_records(
        &mut self,
        access: Access,
        index: Vector,
        words: [Vector; 4],
        [spare, other]: [Vector; 2],
        wanted: impl Iterator<Item = (i32, Vector)> + Clone,
    ) {
        let [again, unsafe_records, at_the_end, clear, done] = self.labels();
        let by_pairs = access.words == 2 && self.code.isa == Isa::Avx2;
        assemble!(self.code; xor ecx, ecx; =>again);
        self.signs_of_range(spare, index, other, if by_pairs { 2 } else { 4 });
        self.require_all_lanes(spare, unsafe_records);
        if by_pairs {
            self.load_pairs(index, words, spare);
        } else {
            self.for_each_index(index, |code, lane, index| {
                code.load_part(words[lane % PART], lane / PART, Operand::Word(index, 0));
                if access.walks {
                    assemble!(code; prefetcht1 [r10 + Rq(index) * 4 + WALK_BYTES]);
                }
            });
            self.transpose(words, [spare, other], access.words);
        }
        assemble!(self.code; test ecx, ecx; jz =>done; jmp =>clear);

        // On a second try, which `ecx` marks, the lanes that are out of range load the first words.
        assemble!(self.code; =>unsafe_records; xor ecx, 1; jz =>at_the_end);
        let to_mask = self.code.constant(|_| 31);
        self.signs_of_range(spare, index, other, 1);
        self.code.three(VPSRAVD, spare, spare, to_mask);
        self.code.two(VMOVUPS_STORE, spare, scratch(1, 0));
        self.code.three(VPAND, index, index, spare);
        assemble!(self.code; jmp =>again; =>at_the_end);
        self.gather(index, wanted.clone(), [spare, other]);
        assemble!(self.code; =>clear);
        for (_, word) in wanted {
            self.code.three(VPAND, word, word, scratch(1, 0));
        }
        assemble!(self.code; =>done);
    }

    /// Loads two words for each lane into the first two vectors.
    fn load_pairs(
        &mut self,
        index: Vector,
        [first, second, even, odd]: [Vector; 4],
        spare: Vector,
    ) {
        self.for_each_index(index, |code, lane, index| {
            let (pairs, position) = ([even, odd][lane / 2 % 2], lane / PART * 2 + lane % 2);
            let pair = Operand::Word(index, 0);
            code.load_into(VPBROADCASTQ, (pairs, 0b11 << (2 * position)), pair, spare);
        });
        self.code.three(VSHUFPS.with(0x88), first, even, odd);
        self.code.three(VSHUFPS.with(0xdd), second, even, odd);
    }

    /// `results` has four for each half.
    pub(super) fn load_quads(
        &mut self,
        access: Access,
        address: Virtual,
        results: &[Option<Virtual>],
    ) {
        let (base, first) = gpr::address_of(self.vectors.in_memory(self.code, address));
        let words: [Vector; 4] = self.temporaries();
        let wanted = || {
            results
                .iter()
                .zip(words)
                .zip(0..)
                .filter_map(|((it, to), word)| it.map(|_| (word, to)))
        };
        let ([index, spare, other], [unsafe_records, done]) = (self.temporaries(), self.labels());
        self.select_memory(access, offset_of!(Words<'_>, readable));
        // An offset that stands for a negative one takes the slow way.
        let bytes =
            i32::try_from(u64::from(access.offset) * 4 + 16).map_or(i32::MAX, |end| end - 16);
        assemble!(self.code; mov eax, access.offset as i32; sub r11, rax; sub r11, 4);
        for quad in 0..4 {
            let (target, part) = match self.code.isa {
                Isa::Avx2 => ([spare, other][quad % 2], quad / 2),
                Isa::Avx512 => (spare, quad),
            };
            assemble!(self.code; mov eax, [Rq(base) + first + 8 * quad as i32]; cmp rax, r11; jg =>unsafe_records);
            if bytes == i32::MAX {
                assemble!(self.code; jmp =>unsafe_records);
            }
            self.code.load_part(target, part, Operand::Word(RAX, bytes));
        }
        for (word, target) in wanted() {
            if self.code.isa == Isa::Avx512 {
                let sources = self
                    .code
                    .constant(|lane| lane % ROW_LANES / 2 * 4 + word as u32);
                self.code.two(VMOVUPS, target, sources);
                self.code.three(VPERMD, target, target, spare);
            } else {
                self.code
                    .three(VSHUFPS.with(0x55 * word as u8), target, spare, other);
            }
        }
        assemble!(self.code; jmp =>done; =>unsafe_records);
        let first_lanes = self.code.constant(|lane| lane & 0b0110);
        self.code.two(VMOVUPS, spare, first_lanes);
        self.code
            .three(VPERMD, index, spare, Operand::At(base, first));
        self.add_offset(index, index, access.offset);
        self.select_memory(access, offset_of!(Words<'_>, readable));
        self.gather(index, wanted(), [spare, other]);
        assemble!(self.code; =>done);

        let (first_half, second_half) = results.split_at(4);
        for (result, word) in second_half.iter().zip(words) {
            if let Some(result) = *result {
                let [copy] = self.temporaries();
                self.code.two(VMOVUPS, copy, word);
                self.vectors.define(self.code, result, copy);
            }
        }
        self.define_all(first_half, &words);
    }

    /// Lanes that each walk their own row are too many streams for the CPU's prefetcher. A lane needs
    /// a new cache line every 16 turns, so each turn of the loop fetches one for another lane.
    fn prefetch_one_lane(&mut self, index: Vector) {
        let last_lane = self.code.lanes() as i32 - 1;
        self.code.two(VMOVUPS_STORE, index, scratch(0, 0));
        assemble!(self.code
            ; mov eax, [rbx + offset_of!(Context, fuel) as i32]
            ; and eax, last_lane
            ; mov eax, [rbx + rax * 4 + scratch_offset(0, 0)]
            ; prefetcht1 [r10 + rax * 4 + WALK_BYTES]
        );
    }

    /// Loads the word at each lane's index, or zero where it is out of range. On AMD's CPUs a
    /// gather takes longer, and nothing else runs beside it.
    fn load_lane_by_lane(&mut self, target: Vector, index: Vector, [outside, word]: [Vector; 2]) {
        let [is_empty] = self.labels();
        self.code.two(VMOVD_FROM_GPR, target, gpr::LENGTH);
        self.code.two(VPBROADCASTD, target, target);
        assemble!(self.code; test r11d, r11d; jz =>is_empty);
        self.code.three(VPMINUD, outside, index, target);
        self.code.three(VPCMPEQD, outside, outside, target);
        self.code.three(VPANDN, index, outside, index);
        self.for_each_index(index, |code, lane, index| {
            code.load_into(
                VPBROADCASTD,
                (target, 1 << lane),
                Operand::Word(index, 0),
                word,
            )
        });
        self.code.three(VPANDN, target, outside, target);
        assemble!(self.code; =>is_empty);
    }

    /// Gathers each wanted word of each lane, or zero where it is out of range.
    fn gather(
        &mut self,
        index: Vector,
        wanted: impl Iterator<Item = (i32, Vector)>,
        [signs, spare]: [Vector; 2],
    ) {
        for (word, target) in wanted {
            self.signs_of_range(signs, index, spare, word as u32 + 1);
            self.code.three(VPXOR, target, target, target);
            if self.code.isa == Isa::Avx512 {
                self.mask_of_signs(signs);
                self.code
                    .two(VPGATHERDD.masked(1), target, Operand::Word(index, 4 * word));
            } else {
                self.code
                    .three(VPGATHERDD, target, signs, Operand::Word(index, 4 * word));
            }
        }
    }
}
