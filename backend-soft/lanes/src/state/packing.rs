//! Packs the live lanes of divergent code into fewer chunks, or halves of chunks.
//!
//! A live lane of a unit that is nearly empty swaps its registers with a dead lane of a fuller one.
//! The swaps are logged, and undone when the code ends. No result depends on any of it.

use std::cmp::Reverse;

use fearless_simd::{i32x16, prelude::*};

use super::State;
use crate::chunk::{CHUNK_LANES, Chunks, MAX_CHUNKS};
use crate::registers::Register;
use crate::routine::{Call, Packing};

/// What it costs to swap a lane of one register, in operations on a whole unit.
const SWAP_COST: usize = 16;
/// A loop that only computes is packed if that frees one unit for every so many that go on.
const KEPT_PER_FREED: usize = 4;
/// A loop is looked at less often if fewer units than this share the cost of the look.
const FEW_UNITS: usize = 8;

/// Two lanes of a batch that have changed places.
pub(crate) type Swap = [u16; 2];

/// Some consecutive lanes of which any are live.
#[derive(Clone, Copy, Default)]
struct Unit {
    first: u16,
    live: u16,
    /// How many are live.
    count: u8,
}

impl Unit {
    fn lanes(self, bits: u16) -> impl Iterator<Item = u16> {
        Chunks(bits.into()).map(move |lane| self.first + lane as u16)
    }
}

impl State<'_, '_> {
    /// Runs a call that packs or unpacks. `active` has a bit for each unit of `width` lanes.
    pub fn repack(&mut self, packing: Packing, call: &Call, active: Chunks, width: usize) {
        // Packing scatters the addresses of neighbours, so where those count it must at least halve the work.
        let (cost, period, kept_per_freed) = match packing {
            Packing::Region { cost, moves } => (Some([cost, moves].map(|it| it as usize)), 0, 1),
            Packing::Loop {
                turns,
                has_rows: true,
            } => (None, turns, 1),
            Packing::Loop { turns, .. } => (None, turns, KEPT_PER_FREED),
            Packing::Undo => {
                let count = self.registers.get(call.mask, 0)[0] as usize;
                let kept = self.swaps.len() - count;
                self.swaps[kept..].reverse();
                self.registers.swap_lanes(&call.args, &self.swaps[kept..]);
                return self.swaps.truncate(kept);
            }
        };
        let all = u16::MAX >> (CHUNK_LANES - width);
        let mut units = [Unit::default(); MAX_CHUNKS];
        let (length, lanes) = fearless_simd::dispatch!(self.code.level.simd, simd => {
            self.find_units(simd, call.mask, (active, width), &mut units)
        });
        let (units, needed) = (&mut units[..length], lanes.div_ceil(width));
        let freed = units.len() - needed;

        let repays = |moved: usize| {
            cost.is_none_or(|[cost, moves]| freed * cost > moved * moves * SWAP_COST)
        };
        // A fork knows its lanes by their places.
        if freed * kept_per_freed >= needed.max(1) && repays(freed) && self.split.is_none() {
            units.sort_unstable_by_key(|unit| Reverse(unit.count));
            let (kept, emptied) = units.split_at(needed);
            if repays(emptied.iter().map(|unit| usize::from(unit.count)).sum()) {
                let holes = kept.iter().flat_map(|unit| unit.lanes(!unit.live & all));
                let strays = emptied.iter().flat_map(|unit| unit.lanes(unit.live));
                let before = self.swaps.len();
                self.swaps.extend(holes.zip(strays).map(<[_; 2]>::from));
                self.registers.swap_lanes(&call.args, &self.swaps[before..]);
                let swaps = self.registers.get_mut(call.results[0], 0);
                *swaps = [swaps[0] + (self.swaps.len() - before) as u32; CHUNK_LANES];
            }
        }
        if let Some(&countdown) = call.results.get(1) {
            let turns = match needed {
                ..2 => u32::MAX,
                _ => period * FEW_UNITS.div_ceil(needed) as u32,
            };
            *self.registers.get_mut(countdown, 0) = [turns; CHUNK_LANES];
        }
    }

    /// Lists the active units that have any lane of a mask. Gives how many those are, and how many
    /// such lanes they have.
    #[inline(always)]
    fn find_units<S: Simd>(
        &self,
        simd: S,
        mask: Register,
        (active, width): (Chunks, usize),
        units: &mut [Unit; MAX_CHUNKS],
    ) -> (usize, usize) {
        let (mut length, mut lanes) = (0, 0);
        for first in active.map(|number| number * width) {
            let words = self.registers.get(mask, first / CHUNK_LANES);
            let words = i32x16::from_slice(simd, bytemuck::cast_slice(words));
            let chunk = words.simd_lt(0).to_bitmask() as u16;
            let live = chunk >> (first % CHUNK_LANES) & u16::MAX >> (CHUNK_LANES - width);
            let count = live.count_ones() as u8;
            let first = first as u16;
            units[length] = Unit { first, live, count };
            (length, lanes) = (length + usize::from(live != 0), lanes + usize::from(count));
        }
        (length, lanes)
    }
}
