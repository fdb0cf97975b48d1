//! Builds the graph of a lane program, and simplifies it on the way.

mod control;
mod divide;
mod fields;
mod fold;
mod memory;
mod nans;
mod neighbours;
mod retries;
mod waits;

use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::chunk::{CHUNK_LANES, MAX_CHUNKS};
use crate::compile::compile;
use crate::graph::{BlockId, Graph, Kind, Node, Value, padded};
use crate::level::Level;
use crate::memory::{Access, Memory, MemoryArray};
use crate::op::{Op, SIGN, builder_methods};
use crate::program::Program;
use crate::routine::{Callee, Routine};

pub use control::OpenLoop;

/// Makes a [`Program`].
///
/// Constants fold, equal computations are shared, what a loop or a whole draw does not change is
/// moved out of it, and what nothing uses is dropped. Callers need not avoid any of these.
pub struct Builder {
    graph: Graph,
    /// The blocks being built, outermost first.
    open: Vec<OpenBlock>,
    is_open: Vec<bool>,
    /// For each loop being built, the block around it.
    around_loops: Vec<BlockId>,
    known: FxHashMap<Key, Value>,
    /// The [`Kind::Choose`] of each memory that is an element of an array.
    choices: FxHashMap<Memory, Value>,
    /// For the memory of each variable, how many blocks were open when it last began.
    variables: FxHashMap<Memory, usize>,
    /// The operands of each result of [`extreme`](Self::extreme).
    extremes: FxHashMap<Value, [Value; 2]>,
    /// Changes whenever memory may have, so that loads are shared only between two changes.
    epoch: u32,
    /// Present if quads are emulated.
    neighbours: Option<neighbours::Neighbours>,
}

struct OpenBlock {
    block: BlockId,
    mask: Value,
    /// Which of the lanes of the block around it are in it.
    condition: Value,
}

#[derive(PartialEq, Eq, Hash)]
enum Key {
    Constant(u32),
    Pure(Op, [Value; 3]),
    Element(MemoryArray, Value),
    /// The latest load from a memory that never changes, at any distance from an address.
    Record(Memory, Value),
    Load {
        access: Access,
        address: Value,
        epoch: u32,
    },
}

impl Default for Builder {
    fn default() -> Self {
        Self::new()
    }
}

impl Builder {
    /// An empty program, in which every lane is live.
    pub fn new() -> Self {
        let mut builder = Self {
            graph: Graph {
                blocks: vec![Vec::new(), Vec::new()],
                ..Graph::default()
            },
            open: vec![OpenBlock {
                block: BlockId::MAIN,
                mask: Value::ALL,
                condition: Value::ALL,
            }],
            is_open: vec![true, true],
            around_loops: Vec::new(),
            known: FxHashMap::default(),
            choices: FxHashMap::default(),
            variables: FxHashMap::default(),
            extremes: FxHashMap::default(),
            epoch: 0,
            neighbours: None,
        };
        builder.uint(0);
        builder.uint(!0);
        let lane = builder.add_node(Kind::Lane, &[], (BlockId::MAIN, 0));
        builder.graph.nodes[lane.index()].bound = (MAX_CHUNKS * CHUNK_LANES - 1) as u32;
        builder
    }

    /// Compiles what was built.
    pub fn finish(self, level: Level) -> Program {
        Program::new(compile(self.graph, level))
    }

    /// What was built, for the tests of single passes.
    #[cfg(test)]
    pub(crate) fn into_graph(self) -> Graph {
        self.graph
    }

    /// How many values were made so far: a measure of the program's size.
    pub fn size(&self) -> usize {
        self.graph.nodes.len()
    }

    /// A constant.
    pub fn uint(&mut self, bits: u32) -> Value {
        if let Some(&value) = self.known.get(&Key::Constant(bits)) {
            return value;
        }
        let value = self.add_node(Kind::Constant(bits), &[], (BlockId::PROLOGUE, 0));
        self.graph.nodes[value.index()].bound = bits;
        self.known.insert(Key::Constant(bits), value);
        value
    }

    /// A constant.
    pub fn float(&mut self, value: f32) -> Value {
        self.uint(value.to_bits())
    }

    /// A value of which nothing is known, for trying out what folds. No effect may depend on it.
    pub fn unknown(&mut self) -> Value {
        self.place(Kind::Pure(Op::Copy), &[Value::LANE], self.here())
    }

    /// The bits of a value that is a constant.
    pub fn constant(&self, value: Value) -> Option<u32> {
        self.graph.constant(value)
    }

    /// An unsigned number that the value never exceeds.
    pub fn bound(&self, value: Value) -> u32 {
        self.graph.node(value).bound
    }

    /// The operands of a value that `op` computes.
    pub fn operands(&self, value: Value, op: Op) -> Option<[Value; 3]> {
        self.graph.operands(value, op)
    }

    /// Applies a pure operation.
    pub fn op(&mut self, op: Op, operands: &[Value]) -> Value {
        let mut args = padded(operands);
        let rank = |value: Value| (self.constant(value).is_some(), value);
        if op.commutes() && rank(args[0]) > rank(args[1]) {
            args.swap(0, 1);
        }
        if let Some(simpler) = (self.fold(op, args)).or_else(|| self.of_neighbour(op, args[0])) {
            return simpler;
        }
        let key = Key::Pure(op, args);
        if let Some(value) = self.visible(&key) {
            return value;
        }
        let operands = &args[..operands.len()];
        let value = self.place(Kind::Pure(op), operands, self.home(operands, true));
        self.graph.nodes[value.index()].bound = self.bound_of(op, args);
        self.graph.nodes[value.index()].is_number = self.gives_number(op, args);
        self.known.insert(key, value);
        if op.crosses_lanes() {
            self.graph.crossings.push((value, self.mask()));
        }
        value
    }

    builder_methods!();

    /// Applies an operation whose second operand is a constant.
    pub fn with(&mut self, op: Op, a: Value, bits: u32) -> Value {
        let b = self.uint(bits);
        self.op(op, &[a, b])
    }

    /// Applies an operation whose second operand is a constant float.
    pub fn with_float(&mut self, op: Op, a: Value, b: f32) -> Value {
        self.with(op, a, b.to_bits())
    }

    /// `!a`.
    pub fn not(&mut self, a: Value) -> Value {
        self.xor(a, Value::ALL)
    }

    /// The mask of unsigned `a < b`.
    pub fn ult(&mut self, a: Value, b: Value) -> Value {
        match self.constant(b) {
            Some(limit @ 1..) => self.with(Op::ULe, a, limit - 1),
            _ => {
                let at_least = self.ule(b, a);
                self.not(at_least)
            }
        }
    }

    /// `-a` of a float.
    pub fn fneg(&mut self, a: Value) -> Value {
        self.with(Op::Xor, a, SIGN)
    }

    /// `|a|` of a float.
    pub fn fabs(&mut self, a: Value) -> Value {
        self.with(Op::And, a, !SIGN)
    }

    /// The float nearest to an unsigned integer.
    pub fn utof(&mut self, a: Value) -> Value {
        if self.bound(a) < SIGN {
            return self.itof(a);
        }
        let (high, low) = (self.with(Op::ShrU, a, 16), self.with(Op::And, a, 0xffff));
        let (high, low, scale) = (self.itof(high), self.itof(low), self.float(65536.0));
        self.fma(high, scale, low)
    }

    /// Runs Rust code for the lanes that are live here, in program order.
    pub fn call(&mut self, routine: Arc<dyn Routine>, args: &[Value], results: u32) -> Vec<Value> {
        self.epoch += 1;
        self.add_call(routine, args, results, false)
    }

    /// As [`call`](Self::call), for a routine that looks at the words of `memory`. If that is an
    /// [`element`](Self::element), the routine may run several times, each for some of the lanes.
    pub fn call_on(
        &mut self,
        memory: Memory,
        routine: Arc<dyn Routine>,
        args: &[Value],
        results: u32,
    ) -> Vec<Value> {
        self.call(routine, &self.with_choice(memory, args), results)
    }

    /// Runs Rust code whose results in a lane depend on nothing but its arguments there. It sees
    /// every lane as live, and is dropped if nothing uses it.
    pub fn call_pure(
        &mut self,
        routine: Arc<dyn Routine>,
        args: &[Value],
        results: u32,
    ) -> Vec<Value> {
        self.add_call(routine, args, results, true)
    }

    /// Makes batches run in a fixed order, for a routine that calls
    /// [`Host::take_turn`](crate::Host).
    pub fn take_turns(&mut self) {
        self.graph.takes_turns = true;
    }

    fn add_call(
        &mut self,
        routine: Arc<dyn Routine>,
        args: &[Value],
        results: u32,
        pure: bool,
    ) -> Vec<Value> {
        let mask = if pure { Value::ALL } else { self.mask() };
        let args: SmallVec<[Value; 8]> = [mask].into_iter().chain(args.iter().copied()).collect();
        let home = if pure {
            self.home(&args, false)
        } else {
            self.here()
        };
        let call = self.place(
            Kind::Call {
                callee: Callee::Routine(routine),
                results,
                pure,
            },
            &args,
            home,
        );
        self.add_parts(call, results);
        Graph::parts(call, results).collect()
    }

    /// An equal computation that is sure to have run.
    fn visible(&self, key: &Key) -> Option<Value> {
        let value = *self.known.get(key)?;
        self.is_open[self.graph.node(value).block.0 as usize].then_some(value)
    }

    fn here(&self) -> (BlockId, u32) {
        let innermost = self.open.last().expect("the main block stays open");
        (innermost.block, self.around_loops.len() as u32)
    }

    /// The block in which a computation on `args` runs least often, and its depth.
    fn home(&self, args: &[Value], may_run_once: bool) -> (BlockId, u32) {
        let nodes = || args.iter().map(|&arg| self.graph.node(arg));
        if may_run_once && nodes().all(|node| node.block == BlockId::PROLOGUE) {
            return (BlockId::PROLOGUE, 0);
        }
        let depth = nodes().map(|node| node.depth).max().unwrap_or(0);
        match self.around_loops.get(depth as usize) {
            Some(&block) => (block, depth),
            None => self.here(),
        }
    }

    /// Adds a node to the end of a block.
    fn place(&mut self, kind: Kind, args: &[Value], home: (BlockId, u32)) -> Value {
        let value = self.add_node(kind, args, home);
        self.graph.blocks[home.0.0 as usize].push(value);
        value
    }

    fn add_node(&mut self, kind: Kind, args: &[Value], (block, depth): (BlockId, u32)) -> Value {
        self.graph.nodes.push(Node {
            kind,
            args: args.into(),
            block,
            depth,
            bound: u32::MAX,
            is_number: false,
        });
        Value(self.graph.nodes.len() as u32 - 1)
    }

    fn add_parts(&mut self, whole: Value, count: u32) {
        let Node { block, depth, .. } = *self.graph.node(whole);
        for _ in 0..count {
            self.add_node(Kind::Part, &[whole], (block, depth));
        }
    }
}
