//! Machine instructions for loads and stores whose addresses follow a [`Pattern`](crate::Pattern).
//!
//! They look only at the first address of each pair or row, and move whole parts of vectors. They
//! jump to the general code when a part is out of range.

use dynasmrt::{DynamicLabel, DynasmApi, DynasmLabelApi};

use super::encode::gpr::RAX;
use super::encode::*;
use super::{Emitter, scratch, scratch_offset};
use crate::chunk::ROW_LANES;
use crate::memory::Access;
use crate::native::access::Neighbours;
use crate::native::allocator::Vector;

const PART: u32 = super::access::PART as u32;

impl Neighbours {
    /// The neighbours in an access, if there is code here for its pattern.
    pub fn in_parts(access: Access) -> Option<Self> {
        Self::of(access).filter(|it| it.stride != 3)
    }

    /// Whether a store of so many words is cheaper here than in the general code.
    pub fn suits_store(self, words: usize) -> bool {
        self.lanes == ROW_LANES && self.stride.min(PART) == words as u32
    }

    /// How many lanes one part holds.
    fn per_part(self) -> u32 {
        if self.stride < PART { 2 } else { 1 }
    }
}

impl Emitter<'_> {
    /// Calls `emit` with the first lane of each `step` lanes of a vector and with where their
    /// `words` words are, once those are known to be in range of the selected memory.
    fn for_each_part(
        &mut self,
        (access, neighbours, address): (Access, Neighbours, Vector),
        (step, words): (u32, u32),
        otherwise: DynamicLabel,
        mut emit: impl FnMut(&mut Code, u32, Operand),
    ) {
        let reach = access.offset + (neighbours.lanes - step) * neighbours.stride + words;
        if neighbours.lanes < self.code.lanes() as u32 {
            self.code.two(VMOVUPS_STORE, address, scratch(0, 0));
        }
        assemble!(self.code; lea rdx, [r11 - reach as i32]);
        for lane in (0..self.code.lanes() as u32).step_by(step as usize) {
            let within = lane % neighbours.lanes;
            if within == 0 {
                match lane {
                    0 => self.code.two(VMOVD_TO_GPR, address, RAX),
                    _ => {
                        assemble!(self.code; mov eax, [rbx + scratch_offset(0, 4 * lane as usize)])
                    }
                }
                assemble!(self.code; cmp rax, rdx; jg =>otherwise);
            }
            let bytes = 4 * (access.offset + within * neighbours.stride);
            emit(self.code, lane, Operand::Word(RAX, bytes as i32));
        }
    }

    /// Loads into `words`, which has one vector for an access of one word and else four.
    pub(super) fn load_neighbours(
        &mut self,
        source: (Access, Neighbours, Vector),
        words: &[Vector],
        [even, odd]: [Vector; 2],
        otherwise: DynamicLabel,
    ) {
        let (access, neighbours, _) = source;
        if (neighbours.lanes, neighbours.stride) == (ROW_LANES, 1) {
            return self.for_each_part(
                source,
                (ROW_LANES, ROW_LANES),
                otherwise,
                |code, lane, row| match lane {
                    0 => code.two(VMOVUPS.ymm(), words[0], row),
                    _ => code.three(VINSERTF32X8.with(1), words[0], words[0], row),
                },
            );
        }
        if neighbours.per_part() == 1 && words.len() == 1 {
            return assemble!(self.code; jmp =>otherwise);
        }
        let (step, pairs) = (neighbours.per_part(), [even, odd]);
        let gathered = if step == 2 { &pairs } else { words };
        self.for_each_part(source, (step, PART), otherwise, |code, lane, part| {
            let target = gathered[(lane % PART / step) as usize];
            code.load_part(target, (lane / PART) as usize, part);
        });
        match (neighbours.stride, words) {
            (1, _) => self.code.three(VSHUFPS.with(0x44), words[0], even, odd),
            (2, _) => {
                for (&word, picks) in words.iter().zip([0x88, 0xdd]) {
                    self.code.three(VSHUFPS.with(picks), word, even, odd);
                }
            }
            (_, &[a, b, c, d]) => self.transpose([a, b, c, d], pairs, access.words),
            _ => unreachable!("a load of several words has four vectors"),
        }
    }

    /// Stores rows of two or four words for each lane, if every lane is live.
    pub(super) fn store_neighbours(
        &mut self,
        target: (Access, Neighbours, Vector),
        (mask, words): (Vector, &[Vector]),
        (parts, spares): ([Vector; 4], [Vector; 2]),
        otherwise: DynamicLabel,
    ) {
        self.require_all_lanes(mask, otherwise);
        let parts = self.make_records(words, &parts, spares).vectors;
        let step = target.1.per_part();
        // What was stored before a part turns out to be out of range is stored again, which is harmless.
        self.for_each_part(target, (step, PART), otherwise, |code, lane, part| {
            let source = parts[(lane % PART) as usize];
            code.store_part(source, (lane / PART) as usize, part);
        });
    }
}
