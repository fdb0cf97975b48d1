//! The memories of a program, and its accesses to them.

mod words;

pub(crate) use words::Reach;
pub use words::{Elements, Memories, Words};

use crate::chunk::ROW_LANES;

/// The most words that one load or store moves.
pub const WIDEST_ACCESS: usize = 4;

/// An array of words that a program reads or writes. A load gives zero for each word that is past
/// the end; a store does nothing unless all its words are in range.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Memory(pub(crate) u32);

impl Memory {
    /// Its position among the memories of its program, in the order declared.
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Any number of memories, among which a program chooses as it runs. The host binds [`Elements`] to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MemoryArray(pub(crate) Memory);

/// An address that is in no memory, with any offset that a valid one could have.
pub const OUT_OF_RANGE: u32 = 1 << 31;

/// Who may write a memory while a program runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sharing {
    /// Nobody, for a whole [`Session`](crate::Session).
    Constant,
    /// The host, between batches.
    Batch,
    /// The program, but no two lanes touch one word, except inside
    /// [`Builder::in_order`](crate::Builder::in_order).
    PerLane,
    /// Any lane of the batch.
    Workgroup,
    /// Any lane of any thread. Such memories may overlap each other.
    Device,
}

/// How the addresses in a chunk's accesses to a memory relate, in dead lanes too.
///
/// It is a promise that lets native code skip most of them. If it is broken, lanes reach other words
/// of the same memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Pattern {
    /// In no known way.
    Any,
    /// In no known way, and so seldom close together that it is not worth a look.
    Scattered,
    /// Each odd lane's address is so many words after the address of the lane before.
    Pairs(u16),
    /// In each half, each lane's address is so many words after the address of the lane before.
    Rows(u16),
    /// They are all the same. Only for loads that are not by quads.
    Chunks,
    /// In each half, they are likely to lie at these distances. This alone is no promise.
    Likely(Distances),
    /// Each is likely to be one more than on the last turn of a loop. Only for loads from a constant
    /// memory, which may keep the next words in the read-ahead buffer with this number.
    Steps(u8),
}

/// Words from the address of a row's first lane to that of each of its lanes.
pub type Distances = [i16; ROW_LANES as usize];

/// Varying registers in which a load with [`Pattern::Steps`] keeps the next words of each lane.
#[derive(Clone, Copy)]
#[cfg_attr(not(target_arch = "x86_64"), allow(dead_code))]
pub(crate) struct ReadAhead {
    /// The register that tells how many words are left. It is zero as a session starts.
    pub left: usize,
    /// The one that has the address of each lane's next word.
    pub next: usize,
    /// The first of those that have the words, last word first.
    pub words: usize,
}

impl ReadAhead {
    /// How many words it takes for each lane.
    pub const WORDS: usize = 8;
    pub const REGISTERS: usize = Self::WORDS + 2;

    /// The one with this number, in a program with so many varying registers.
    pub fn new(number: u8, registers: usize) -> Self {
        let first = registers - (usize::from(number) + 1) * Self::REGISTERS;
        Self {
            left: first,
            next: first + 1,
            words: first + 2,
        }
    }
}

/// Where the words of a memory come from.
#[derive(Debug)]
pub(crate) enum Backing {
    /// The host binds them.
    Bound,
    /// They are part of the program.
    Table(Vec<u32>),
    /// The machine has this many for each lane.
    Scratch(u32),
    /// They are those of one of an array's memories.
    Element(MemoryArray),
}

#[derive(Debug)]
pub(crate) struct MemoryInfo {
    pub sharing: Sharing,
    pub backing: Backing,
    pub pattern: Pattern,
    /// Whether no other thread touches any of its words.
    pub is_private: bool,
}

/// Consecutive words of a memory, at a fixed distance from an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Access {
    pub memory: Memory,
    pub offset: u32,
    pub words: u8,
    /// Whether each quad uses the address of its first lane.
    pub per_quad: bool,
    /// Whether later batches are likely to go on through the same memory.
    pub streams: bool,
    /// Whether each lane is likely to go on through it on the next turns of a loop. The compiler finds that.
    pub walks: bool,
    /// Whether no other thread touches the memory, so that a dead lane may store what it finds.
    pub is_private: bool,
    pub pattern: Pattern,
}
