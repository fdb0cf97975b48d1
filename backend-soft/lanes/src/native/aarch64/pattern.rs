//! Machine instructions for loads and stores whose addresses follow a [`Pattern`](crate::Pattern).
//!
//! They look only at the first address of each pair or row. They jump to the general code when one of
//! those is out of range; what was stored before that is stored again, which is harmless.

use dynasmrt::{DynamicLabel, DynasmApi, DynasmLabelApi};
use smallvec::SmallVec;

use super::Emitter;
use super::encode::*;
use crate::memory::Access;
use crate::native::access::Neighbours;

/// The words of a record that are wanted, each with the registers that get it.
pub(super) type Targets = SmallVec<[(u8, Pair); 4]>;

/// An access, with its pattern and its addresses.
type Patterned = (Access, Neighbours, Pair);

impl Emitter<'_> {
    pub(super) fn load_neighbours(
        &mut self,
        source: Patterned,
        targets: &Targets,
        otherwise: DynamicLabel,
    ) {
        self.prepare_groups(source);
        if let (true, [(_, target)]) = (is_one_vector(source.0, source.1), &targets[..]) {
            self.start_group(source, 0, otherwise);
            return self.code.move_pair(Direction::Load, *target, 0, 0);
        }
        for half in 0..2 {
            self.move_half(Direction::Load, source, half, otherwise);
            for &(word, target) in targets {
                self.code
                    .three(ORR, target.0[half], RECORD + word, RECORD + word);
            }
        }
    }

    /// Stores every lane.
    pub(super) fn store_neighbours(
        &mut self,
        target: Patterned,
        words: &[Pair],
        otherwise: DynamicLabel,
    ) {
        self.prepare_groups(target);
        for half in 0..2 {
            self.line_up(words, half);
            self.move_half(Direction::Store, target, half, otherwise);
        }
    }

    /// Puts the highest address that a group of neighbours may start at in `x10`, the place of address 0
    /// in `x2`, and the bytes from one record to the next in `x3`.
    fn prepare_groups(&mut self, (access, neighbours, _): Patterned) {
        let length = (neighbours.lanes - 1) * neighbours.stride + u32::from(access.words);
        self.code
            .add_number(10, 9, -i64::from(access.offset + length));
        self.code.add_number(2, 8, 4 * i64::from(access.offset));
        if !is_dense(access, neighbours) {
            self.code.number(3, (4 * neighbours.stride).into());
        }
    }

    /// Points `x0` at the record of the first lane of a group.
    fn start_group(&mut self, (_, _, address): Patterned, lane: u32, otherwise: DynamicLabel) {
        let register = address.0[(lane / REGISTER_LANES) as usize];
        assemble!(self.code
            ; umov w0, V(register).S[lane % REGISTER_LANES]
            ; cmp x0, x10
            ; b.gt =>otherwise
            ; add x0, x2, x0, lsl 2
        );
    }

    /// Moves the records of four lanes.
    fn move_half(
        &mut self,
        direction: Direction,
        patterned: Patterned,
        half: usize,
        otherwise: DynamicLabel,
    ) {
        let (access, neighbours, _) = patterned;
        for within in 0..REGISTER_LANES {
            let lane = half as u32 * REGISTER_LANES + within;
            if lane.is_multiple_of(neighbours.lanes) {
                self.start_group(patterned, lane, otherwise);
            }
            if is_dense(access, neighbours) {
                return self
                    .code
                    .move_records(direction, Records::Four, access.words, 0);
            }
            self.code
                .move_records(direction, Records::LaneAndStep(within), access.words, 0);
        }
    }
}

/// Whether the records of a row follow one another with no gap.
fn is_dense(access: Access, neighbours: Neighbours) -> bool {
    neighbours.lanes == PAIR_LANES && neighbours.stride == access.words.into()
}

/// Whether the words of a row lie as they do in a vector.
pub(super) fn is_one_vector(access: Access, neighbours: Neighbours) -> bool {
    is_dense(access, neighbours) && access.words == 1
}
