//! The memories that belong to one batch: its parameters and its shared variables.

use isogfx_lanes::{CHUNK_LANES, Memory, Words};
use smallvec::SmallVec;

use super::lanes::parameter;

/// Zeros after each memory of shared variables: room for a vector load at its last word.
const PADDING: usize = 2 * CHUNK_LANES;

#[derive(Clone)]
pub struct BatchMemories {
    parameters: (Memory, [u32; parameter::WORDS]),
    shared: Vec<(Memory, Vec<u32>)>,
}

impl BatchMemories {
    /// The memories of so many workgroups, each of which has the given words in each `shared` memory.
    pub fn new(
        parameters: (Memory, [u32; parameter::WORDS]),
        shared: &[(Memory, usize)],
        groups: usize,
    ) -> Self {
        let zeros = |&(memory, words): &(_, usize)| (memory, vec![0; words * groups + PADDING]);
        Self {
            parameters,
            shared: shared.iter().map(zeros).collect(),
        }
    }

    pub fn parameters(&mut self) -> &mut [u32] {
        &mut self.parameters.1
    }

    pub fn clear_shared(&mut self) {
        self.shared.iter_mut().for_each(|(_, words)| words.fill(0));
    }

    pub fn shared_bytes(&self) -> usize {
        self.shared.iter().map(|(_, words)| 4 * words.len()).sum()
    }

    /// Each memory with its words, as a session takes them.
    pub fn bound(&mut self) -> SmallVec<[(Memory, Words<'_>); 8]> {
        let mut bound = SmallVec::new();
        bound.push((self.parameters.0, self.parameters.1[..].into()));
        for (memory, words) in &mut self.shared {
            bound.push((
                *memory,
                Words::from(&mut words[..]).with_padding(PADDING as u32),
            ));
        }
        bound
    }
}
