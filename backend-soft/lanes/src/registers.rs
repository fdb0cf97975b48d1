//! The registers in which a batch keeps its values.

use crate::chunk::{CHUNK_LANES, Chunk, Chunks, Line};

/// Where a value is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Register {
    /// One for the whole batch.
    Uniform(u32),
    /// One for each chunk.
    Varying(u32),
}

impl Register {
    /// Always holds the number of the lane.
    pub const LANE: Self = Self::Varying(0);

    /// What it holds, if it is among the first uniform registers, which hold `constants`.
    pub fn constant(self, constants: &[u32]) -> Option<u32> {
        let bits = constants.get(self.number() as usize);
        bits.copied().filter(|_| self.is_uniform())
    }

    pub fn number(self) -> u32 {
        let (Self::Uniform(number) | Self::Varying(number)) = self;
        number
    }

    pub fn is_uniform(self) -> bool {
        matches!(self, Self::Uniform(_))
    }
}

/// The uniform registers, then the varying ones of each chunk in turn.
pub(crate) struct Registers<'a> {
    pub lines: &'a mut [Line],
    pub uniform: usize,
    pub stride: usize,
}

impl Registers<'_> {
    /// The same registers, for a shorter time.
    #[inline(always)]
    pub fn reborrow(&mut self) -> Registers<'_> {
        Registers {
            lines: self.lines,
            ..*self
        }
    }

    /// The register's line for chunk 0, and the distance to that of the next chunk.
    #[inline(always)]
    fn locate(&self, register: Register) -> (usize, usize) {
        match register {
            Register::Uniform(number) => (number as usize, 0),
            Register::Varying(number) => (self.uniform + number as usize, self.stride),
        }
    }

    #[inline(always)]
    pub fn get(&self, register: Register, chunk: usize) -> &Chunk {
        let (first, stride) = self.locate(register);
        &self.lines[first + chunk * stride].0
    }

    #[inline(always)]
    pub fn get_mut(&mut self, register: Register, chunk: usize) -> &mut Chunk {
        let (first, stride) = self.locate(register);
        &mut self.lines[first + chunk * stride].0
    }

    /// One bit for each lane of a chunk in which a mask is set.
    #[inline(always)]
    pub fn lanes(&self, mask: Register, chunk: usize) -> u16 {
        let mut bits = 0;
        for (lane, word) in self.get(mask, chunk).iter().enumerate() {
            bits |= word & (1 << lane);
        }
        bits as u16
    }

    /// Makes pairs of the batch's lanes change places in some varying registers, one pair after another.
    pub fn swap_lanes(&mut self, registers: &[Register], swaps: &[[u16; 2]]) {
        let words: &mut [u32] = bytemuck::cast_slice_mut(&mut self.lines[self.uniform..]);
        for pair in swaps {
            let [first, second] = (pair.map(usize::from))
                .map(|lane| lane / CHUNK_LANES * CHUNK_LANES * self.stride + lane % CHUNK_LANES);
            for register in registers {
                let offset = register.number() as usize * CHUNK_LANES;
                words.swap(first + offset, second + offset);
            }
        }
    }

    /// Fills every lane of the uniform registers, of which native code writes only the first few.
    /// Neighbouring lanes may be the two words of a double.
    pub fn widen_uniforms(&mut self) {
        for Line(words) in &mut self.lines[..self.uniform] {
            *words = std::array::from_fn(|lane| words[lane % 2]);
        }
    }

    /// A copy of the uniform registers, and of those of some chunks.
    pub fn save(&self, chunks: Chunks) -> Vec<Line> {
        let mut saved = self.lines[..self.uniform].to_vec();
        for chunk in chunks {
            saved.extend(&self.lines[self.uniform + chunk * self.stride..][..self.stride]);
        }
        saved
    }

    /// Puts back what [`save`](Self::save) gave for the same chunks.
    pub fn restore(&mut self, chunks: Chunks, saved: &[Line]) {
        let (uniform, varying) = saved.split_at(self.uniform);
        self.lines[..self.uniform].copy_from_slice(uniform);
        for (chunk, lines) in chunks.zip(varying.chunks(self.stride)) {
            self.lines[self.uniform + chunk * self.stride..][..self.stride].copy_from_slice(lines);
        }
    }
}
