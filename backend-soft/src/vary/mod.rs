//! What a device with a [`Variation`](isogfx_api::Variation) does otherwise, so that a comparison can
//! tell which values are unstable. A device without one builds none of this into its programs.
//!
//! Each deviation is one that Vulkan allows, and is somewhat larger than those of real GPUs, so that
//! a few runs move whatever a GPU would. `lower::varied` applies them to arithmetic, and
//! `sample::varied` to lookups.

mod leeway;
mod order;

pub use leeway::{Choice, Leeway};
pub use order::{shuffled_workgroup, waves};

use isogfx_lanes::{Builder, Op, Value};

/// The steps of a hash of a word: each folds the high bits down, and then multiplies.
const HASH_STEPS: [(u32, u32); 3] = [(16, 0x9e37_79b1), (15, 0x85eb_ca77), (13, 0xc2b2_ae3d)];

/// Mixes the bits of a word. The high bits of the result are the best.
fn hash(word: u32) -> u32 {
    let step = |word: u32, (shift, factor): (u32, u32)| (word ^ word >> shift).wrapping_mul(factor);
    HASH_STEPS.into_iter().fold(word.wrapping_add(1), step)
}

/// Builds a hash of each lane's word, which is another one for each seed.
fn hash_lanes(b: &mut Builder, word: Value, seed: u32) -> Value {
    let seeded = b.with(Op::Xor, word, hash(seed));
    HASH_STEPS
        .into_iter()
        .fold(seeded, |word, (shift, factor)| {
            let high = b.with(Op::ShrU, word, shift);
            let folded = b.xor(word, high);
            b.with(Op::IMul, folded, factor)
        })
}
