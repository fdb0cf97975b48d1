//! Machine instructions for loads with a [`Pattern::Steps`](crate::Pattern::Steps).
//!
//! Where lanes are far apart, several words of each cost little more than one. And if the lanes are a
//! power of two apart, they push each other's lines out of the cache, so that every load misses.

use std::mem::offset_of;

use dynasmrt::{DynasmApi, DynasmLabelApi};

use super::Emitter;
use super::access::PART;
use super::encode::gpr::{CHUNK, LENGTH, RAX};
use super::encode::*;
use crate::chunk::Line;
use crate::memory::{Access, ReadAhead, Words};
use crate::native::allocator::Vector;
use crate::native::layout::Item;

const LINE_BYTES: i32 = size_of::<Line>() as i32;

impl Emitter<'_> {
    /// Takes each lane's word from the buffer, which is first filled unless it has those words next.
    pub(super) fn load_ahead(&mut self, (access, buffer): (Access, ReadAhead), item: &Item<'_>) {
        let slice_bytes = (item.slice * self.code.lanes() * size_of::<u32>()) as i32;
        let [left, next, words] =
            [buffer.left, buffer.next, buffer.words].map(|it| it as i32 * LINE_BYTES + slice_bytes);
        let address = self.vectors.register(self.code, item.reads[0]);
        let (records, [index, spare, other]) = (self.temporaries::<PART>(), self.temporaries());
        let ([scattered, fill, hit, take, done], target) = (self.labels(), records[0]);
        let (next, one) = (Operand::At(CHUNK, next), self.code.constant(|_| 1));
        self.add_offset(index, address, access.offset);
        self.code.three(VPXOR, target, index, next);
        self.code.test(target, target);
        assemble!(self.code; jz =>hit);

        self.select_memory(access, offset_of!(Words<'_>, readable));
        let only_word = [(0, target)].into_iter();
        self.load_windows((access, address), only_word, [index, spare], scattered);
        assemble!(self.code; jmp =>done; =>scattered);
        // A lane that stays out of range need not step.
        self.limit_to_length([index, other], address, access.offset);
        self.code.three(VPMINUD, target, other, next);
        self.code.three(VPXOR, target, target, index);
        self.code.test(target, target);
        assemble!(self.code; jz =>hit; =>fill);

        self.select_memory(access, offset_of!(Words<'_>, readable));
        for first in (0..ReadAhead::WORDS).step_by(PART) {
            let record = Access {
                words: PART as u8,
                walks: first == 0,
                ..access
            };
            self.limit_to_length([index, other], address, access.offset);
            self.add_offset(index, index, first as u32);
            self.load_records(record, index, records, [spare, other], (0..).zip(records));
            for (word, register) in (first..).zip(records) {
                let line = (ReadAhead::WORDS - 1 - word) as i32;
                let place = Operand::At(CHUNK, words + line * LINE_BYTES);
                self.code.two(VMOVUPS_STORE, register, place);
            }
        }
        self.limit_to_length([index, other], address, access.offset);
        // What is left counts in the bytes of its lines.
        assemble!(self.code
            ; mov eax, (ReadAhead::WORDS as i32 - 1) * LINE_BYTES
            ; jmp =>take
            ; =>hit
            ; mov eax, [rdi + left]
            ; sub eax, LINE_BYTES
            ; js =>fill
            ; =>take
            ; mov [rdi + left], eax
            ; add rax, rdi
        );
        self.code.three(VPADDD, index, index, one);
        self.code.two(VMOVUPS_STORE, index, next);
        self.code.two(VMOVUPS, target, Operand::At(RAX, words));
        assemble!(self.code; =>done);
        self.define_all(&item.writes, &[target]);
    }

    /// Makes every address that is out of range the length, from which on all words are zero.
    fn limit_to_length(&mut self, [index, length]: [Vector; 2], address: Vector, offset: u32) {
        self.add_offset(index, address, offset);
        self.code.two(VMOVD_FROM_GPR, length, LENGTH);
        self.code.two(VPBROADCASTD, length, length);
        self.code.three(VPMINUD, index, index, length);
    }
}
