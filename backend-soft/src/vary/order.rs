//! Other orders of atomics. The first variation reverses the usual order, and the others shuffle it.

use isogfx_api::Variation;
use isogfx_lanes::{Builder, Op, Value};

use super::{hash, hash_lanes};

/// Bits in the number of a wave.
const WAVE_BITS: u32 = 3;

/// The masks of the sets of lanes that make an atomic access one after another.
pub fn waves(b: &mut Builder, variation: Variation) -> Vec<Value> {
    let last = (1 << WAVE_BITS) - 1;
    let wave = if variation.index() == 0 {
        let reversed = b.not(Value::LANE);
        b.with(Op::And, reversed, last)
    } else {
        let random = hash_lanes(b, Value::LANE, variation.index());
        b.with(Op::ShrU, random, u32::BITS - WAVE_BITS)
    };
    (0..=last).map(|it| b.with(Op::IEq, wave, it)).collect()
}

/// Which of `count` workgroups runs in the place of this one.
pub fn shuffled_workgroup(variation: Variation, group: u64, count: u64) -> u64 {
    if variation.index() == 0 {
        return count - 1 - group;
    }
    // Each round is a permutation of the next power of two. Walking its cycle leads back into range.
    let mask = count.next_power_of_two() - 1;
    let round = |place: u64, round: u32| {
        let random = u64::from(hash(variation.index() << 8 | round));
        let moved = place.wrapping_mul(random | 1).wrapping_add(random >> 16) & mask;
        moved ^ moved >> (mask.count_ones() / 2 + 1)
    };
    let permute = |&place: &u64| Some((0..3).fold(place, round));
    let mut cycle = std::iter::successors(permute(&group), permute);
    cycle.find(|&it| it < count).unwrap_or(group)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_workgroup_runs_once() {
        for variation in Variation::all() {
            for count in [1, 2, 128, 131] {
                let shuffle = |group| shuffled_workgroup(variation, group, count);
                let mut groups: Vec<_> = (0..count).map(shuffle).collect();
                assert!(count < 100 || !groups.is_sorted());
                groups.sort_unstable();
                assert!(groups.into_iter().eq(0..count));
            }
        }
    }
}
