//! A lane program as it is built: values in single-assignment form, in nested blocks.
//!
//! Control flow here is only a way to save work. Values merge by `Select`, and side effects carry
//! their mask, so a region gives the same result whether or not it is skipped.

use smallvec::SmallVec;

use crate::chunk::Grouping;
use crate::host::Position;
use crate::memory::{Access, Backing, Memory, MemoryArray, MemoryInfo, Sharing};
use crate::op::Op;
use crate::routine::{AtomicOp, Callee};

/// One word in each lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(pub(crate) u32);

impl Value {
    /// Zero, which is also `0.0` and the empty mask.
    pub const ZERO: Self = Self(0);
    /// The full mask.
    pub const ALL: Self = Self(1);
    /// The number of the lane in its batch.
    pub const LANE: Self = Self(2);

    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct BlockId(pub u32);

impl BlockId {
    /// Runs once in a session, and holds only uniform values.
    pub const PROLOGUE: Self = Self(0);
    /// Runs for each batch.
    pub const MAIN: Self = Self(1);
}

#[derive(Clone)]
pub(crate) struct Loop {
    pub body: BlockId,
    /// In ascending order.
    pub carried: Vec<Value>,
    pub latches: Vec<Value>,
    /// The carried mask of the lanes that have not left.
    pub live: Value,
    pub position: Position,
}

impl Loop {
    /// Whether a latch keeps a carried value, and so can be filled as the turn starts.
    pub fn is_early(&self, graph: &Graph, latch: Value) -> bool {
        let kept = graph.node(latch).args[0];
        self.carried.binary_search(&kept).is_ok()
    }
}

/// What a node does. The brackets give its arguments.
pub(crate) enum Kind {
    Constant(u32),
    Lane,
    Pure(Op),
    /// `[address]`. Its words are the `Part`s that follow it.
    Load(Access),
    /// `[address, mask, words...]`.
    Store(Access),
    /// `[mask, address, operand, comparand]`, on one word or two. The operands have as many, and as
    /// many `Part`s follow it.
    Atomic(Memory, AtomicOp, u32),
    /// `[index]`: the element of an array that a memory stands for. Each load, store, atomic or call
    /// on that memory has this node as one more argument, the last.
    Choose(Memory, MemoryArray),
    /// `[the lane's own address]`: where a variable starts in its scratch memory. The compiler replaces it.
    Variable(Memory),
    /// `[mask, arguments...]`. Its results are the `Part`s that follow it.
    Call {
        callee: Callee,
        results: u32,
        pure: bool,
    },
    /// `[the node that computes it]`.
    Part,
    /// `[on the first turn, on the next]`.
    Carried,
    /// `[value, live]`: the value in each lane's last turn of a loop.
    Latch,
    /// `[old, new, mask]`, at the end of a region: `new` where the mask is set, or if `inverted`
    /// where it is not. Elsewhere, and in chunks that skip the region, it is `old`. Without a mask,
    /// all lanes take the region or none. Only the compiler makes it.
    Merge {
        inverted: bool,
    },
    /// `[condition, the enclosing mask and the condition]`.
    Region(BlockId),
    /// `[whether to go again, the mask of the lanes that do, that of those that enter, that of those in a turn]`.
    Loop(Box<Loop>),
    InOrder(BlockId),
}

impl Kind {
    /// The block inside it.
    pub fn body(&self) -> Option<BlockId> {
        match self {
            Self::Region(body) | Self::InOrder(body) => Some(*body),
            Self::Loop(info) => Some(info.body),
            _ => None,
        }
    }
}

pub(crate) struct Node {
    pub kind: Kind,
    pub args: SmallVec<[Value; 4]>,
    pub block: BlockId,
    /// How many loops enclose it.
    pub depth: u32,
    /// No live lane holds more than this.
    pub bound: u32,
    /// Whether it is sure to be neither a NaN nor a denormal.
    pub is_number: bool,
}

/// A store to a [`Kind::Variable`].
pub(crate) struct VariableStore {
    pub memory: Memory,
    pub node: Value,
    /// Which of the lanes that have the variable store.
    pub mask: Value,
}

#[derive(Default)]
pub(crate) struct Graph {
    pub nodes: Vec<Node>,
    /// The nodes of each block, in order. Parts, carried values and latches are in none.
    pub blocks: Vec<Vec<Value>>,
    pub memories: Vec<MemoryInfo>,
    pub variable_stores: Vec<VariableStore>,
    /// Each operation that reads other lanes, with the mask that it runs under.
    pub crossings: Vec<(Value, Value)>,
    /// The regions that few chunks enter, in ascending order.
    pub rare: Vec<BlockId>,
    /// Whether a routine waits for its turn.
    pub takes_turns: bool,
    /// The whole device memories in which a routine does the swaps of a loop, in an order that matters.
    pub updated: Vec<Memory>,
    /// Present if loops may wait.
    pub grouping: Option<Grouping>,
    /// Whether any does.
    pub has_waits: bool,
    /// The memories whose words such a loop reads again and again.
    pub polled: Vec<Memory>,
}

impl Graph {
    pub fn node(&self, value: Value) -> &Node {
        &self.nodes[value.index()]
    }

    pub fn block(&self, block: BlockId) -> &[Value] {
        &self.blocks[block.0 as usize]
    }

    pub fn block_mut(&mut self, block: BlockId) -> &mut Vec<Value> {
        &mut self.blocks[block.0 as usize]
    }

    /// Makes the users of each value use the one that is listed for it.
    pub fn replace_arguments(&mut self, replacements: &[Value]) {
        for arg in self.nodes.iter_mut().flat_map(|node| &mut node.args) {
            *arg = replacements[arg.index()];
        }
    }

    /// The bits of a value, if it is a constant.
    pub fn constant(&self, value: Value) -> Option<u32> {
        match self.node(value).kind {
            Kind::Constant(bits) => Some(bits),
            _ => None,
        }
    }

    /// The operands of a value that `op` computes, with zeros after them.
    pub fn operands(&self, value: Value, op: Op) -> Option<[Value; 3]> {
        let node = self.node(value);
        matches!(node.kind, Kind::Pure(found) if found == op).then(|| padded(&node.args))
    }

    /// Each constant, with its bits.
    pub fn constants(&self) -> impl Iterator<Item = (Value, u32)> {
        let values = (0..self.nodes.len() as u32).map(Value);
        values.filter_map(|value| Some((value, self.constant(value)?)))
    }

    pub fn sharing(&self, memory: Memory) -> Sharing {
        self.memories[memory.index()].sharing
    }

    /// The memory that stands for all the elements of this one's array, or else itself.
    pub fn whole(&self, memory: Memory) -> Memory {
        match self.memories[memory.index()].backing {
            Backing::Element(MemoryArray(whole)) => whole,
            _ => memory,
        }
    }

    /// The `count` results of a load, an atomic or a call.
    pub fn parts(node: Value, count: u32) -> impl Iterator<Item = Value> {
        (1..=count).map(move |part| Value(node.0 + part))
    }
}

/// Up to three operands, with zeros after them.
pub(crate) fn padded(operands: &[Value]) -> [Value; 3] {
    let mut args = [Value::ZERO; 3];
    args[..operands.len()].copy_from_slice(operands);
    args
}
