//! The registers in which a batch keeps its values.

use crate::chunk::{Chunk, Line};

/// Where a value is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Register {
    /// One for the whole batch.
    Uniform(u32),
    /// One for each chunk.
    Varying(u32),
}

impl Register {
    /// Always holds the number of the lane.
    pub const LANE: Self = Self::Varying(0);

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
}
