//! The kinds of access, which of them race, and what is remembered of one.

use isogfx_lanes::{AtomicOp, Chunk, Chunks, Memory, Value};

use crate::check::Line;

/// What an access does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AccessKind {
    /// A load.
    Read,
    /// A store.
    Write,
    /// An atomic that changes a word.
    Update,
    /// A read that allows for updates: an atomic that changes nothing, or the guess before a
    /// compare-and-swap.
    Peek,
    /// An atomic store to a shared variable. It undoes what others do to the word meanwhile.
    Store,
    /// An exchange in a shared variable whose result is dropped, which is how GLSL stores atomically.
    Swap,
    /// An atomic on a shared variable by which invocations wait for each other.
    Signal,
    /// A load from a buffer or an image that is atomic only within its workgroup.
    NarrowPeek,
    /// An update of a buffer or an image that is atomic only within its workgroup.
    NarrowUpdate,
}

/// A set of kinds that a word's shadow remembers together.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Read,
    Write,
    Update,
    Peek,
}

impl Role {
    /// The roles of all that can race with an access in this one.
    #[inline(always)]
    pub fn rivals(self) -> &'static [Self] {
        match self {
            Self::Read => &[Self::Write, Self::Update],
            Self::Write => &[Self::Write, Self::Read, Self::Update, Self::Peek],
            Self::Update => &[Self::Write, Self::Read],
            Self::Peek => &[Self::Write],
        }
    }
}

impl AccessKind {
    const ALL: [Self; 9] = {
        use AccessKind::*;
        [
            Read,
            Write,
            Update,
            Peek,
            Store,
            Swap,
            Signal,
            NarrowPeek,
            NarrowUpdate,
        ]
    };

    #[inline(always)]
    pub(super) fn role(self) -> Role {
        match self {
            Self::Read | Self::NarrowPeek => Role::Read,
            Self::Write | Self::Store | Self::Swap | Self::NarrowUpdate => Role::Write,
            Self::Update => Role::Update,
            Self::Peek | Self::Signal => Role::Peek,
        }
    }

    /// Whether it replaces a word by a value of its own.
    pub fn overwrites(self) -> bool {
        matches!(self, Self::Write | Self::Store | Self::Swap)
    }

    /// Whether it races with an access to the same word that nothing orders it with.
    pub fn races_with(self, other: Self, in_one_workgroup: bool) -> bool {
        use AccessKind::*;
        self.role().rivals().contains(&other.role())
            && match (self, other) {
                (Read | Write, _) | (_, Read | Write) => true,
                (NarrowPeek | NarrowUpdate, _) | (_, NarrowPeek | NarrowUpdate) => {
                    !in_one_workgroup
                }
                (Signal, _) | (_, Signal) | (Swap, Swap) => false,
                _ => true,
            }
    }

    pub(super) fn noun(self) -> &'static str {
        match self {
            Self::Read | Self::Peek => "a read",
            Self::Write => "a write",
            Self::Update | Self::Signal => "an atomic",
            Self::Store | Self::Swap => "an atomic store",
            Self::NarrowPeek | Self::NarrowUpdate => "an atomic of workgroup scope",
        }
    }
}

/// The kinds of memory that barriers tell apart, in the order of their flags in the IR.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Class {
    /// Shared variables, and the outputs of a patch.
    Shared,
    /// Storage buffers.
    Buffer,
    /// Storage images and storage texel buffers.
    Image,
}

impl Class {
    pub(super) const ALL: [Self; 3] = [Self::Shared, Self::Buffer, Self::Image];

    /// The classes that a barrier names.
    pub(super) fn each(memory: isogfx_shader::ir::Memory) -> impl Iterator<Item = Self> {
        let is_named = move |&class: &Self| memory.bits() >> class as u8 & 1 != 0;
        Self::ALL.into_iter().filter(is_named)
    }
}

/// Consecutive words.
#[derive(Clone, Copy)]
pub struct Extent {
    /// Their memory.
    pub memory: Memory,
    /// What kind of memory that is.
    pub class: Class,
    /// The first of them.
    pub address: Value,
    /// If it takes only a part of that word: the first byte, and the number of bytes.
    pub part: Option<(Value, u32)>,
    /// How many there are.
    pub words: usize,
}

/// An access of each live lane.
pub struct Access {
    /// What it does.
    pub kind: AccessKind,
    /// The words.
    pub extent: Extent,
    /// What it overwrites each with, or the operand of `update`.
    pub values: Vec<Value>,
    /// The operation of an atomic that may well change nothing.
    pub update: Option<AtomicOp>,
}

/// What the live lanes of one chunk access, each from its address on.
#[derive(Clone, Copy)]
pub struct ChunkAccess {
    pub addresses: Chunk,
    /// That of the chunk's lane 0.
    pub stamp: Stamp,
    pub lanes: Chunks,
    /// The words of each lane.
    pub words: u32,
}

const LANE_BITS: u32 = 10;
const LINE_BITS: u32 = 20;
const KIND_BITS: u32 = 4;
const TIME_SHIFT: u32 = LANE_BITS + LINE_BITS + KIND_BITS;

/// The time, the kind, the line and the lane of an access, or zero for none. Later ones are higher.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Stamp(u64);

impl Stamp {
    pub const NONE: Self = Self(0);
    /// Later times would wrap.
    pub const LAST_TIME: u32 = (u64::MAX >> TIME_SHIFT) as u32;

    /// The stamp of an access by lane 0.
    pub fn new(time: u32, kind: AccessKind, line: Line) -> Self {
        let place = (kind as u64) << LINE_BITS | u64::from(line.0.min((1 << LINE_BITS) - 1));
        Self(u64::from(time) << TIME_SHIFT | place << LANE_BITS)
    }

    /// The lowest stamp of a time.
    #[inline(always)]
    pub fn first_at(time: u32) -> Self {
        Self(u64::from(time) << TIME_SHIFT)
    }

    /// The stamp of the same access, so many lanes on.
    #[inline(always)]
    pub fn plus(self, lanes: usize) -> Self {
        Self(self.0 + lanes as u64)
    }

    #[inline(always)]
    pub fn time(self) -> u32 {
        (self.0 >> TIME_SHIFT) as u32
    }

    #[inline(always)]
    pub fn kind(self) -> AccessKind {
        AccessKind::ALL[(self.0 >> (LANE_BITS + LINE_BITS)) as usize % (1 << KIND_BITS)]
    }

    pub fn line(self) -> Line {
        Line((self.0 >> LANE_BITS) as u32 % (1 << LINE_BITS))
    }

    #[inline(always)]
    pub fn lane(self) -> usize {
        self.0 as usize % (1 << LANE_BITS)
    }
}
