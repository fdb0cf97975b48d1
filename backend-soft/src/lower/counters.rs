//! Foresees which indices become constants once their loops are unrolled.
//!
//! An array that has no other indices can stay in registers. A wrong guess costs only time.

use isogfx_shader::ir::{
    Binary, Block, Function, Loop, Op, Place, StatementKind, Step, ValueId, Variable,
};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

/// The most statements that one loop is unrolled to for the sake of an array.
const MAX_UNROLLED_SIZE: usize = 4096;
/// The most copies that are made of one access.
pub(super) const MAX_COPIES: usize = 512;

/// The loops that must be unrolled for a value to be constant, each named by its condition.
pub(super) type Loops = SmallVec<[ValueId; 2]>;

/// What a walk through a function needs to know of a block.
pub(super) trait Blocks {
    /// Adds the variables that it may write.
    fn add_writes(&self, block: &Block, writes: &mut FxHashSet<Variable>);
    /// How many statements it has once its calls are inlined.
    fn size(&self, block: &Block) -> usize;
}

/// The values of a function that unrolling makes constant.
pub(super) struct Counters<'a, B> {
    function: &'a Function,
    blocks: &'a B,
    values: FxHashMap<ValueId, Loops>,
    /// The value that each variable holds here, if it is such a one.
    held: FxHashMap<Variable, ValueId>,
    turns: FxHashMap<ValueId, usize>,
}

impl<'a, B: Blocks> Counters<'a, B> {
    pub fn of(function: &'a Function, blocks: &'a B) -> Self {
        let mut counters = Self {
            function,
            blocks,
            values: FxHashMap::default(),
            held: FxHashMap::default(),
            turns: FxHashMap::default(),
        };
        counters.block(&function.body);
        counters
    }

    /// The loops that make all the indices of a place constant, if any do.
    pub fn loops_of(&self, place: &Place) -> Option<Loops> {
        let loops = self.merged(place.path.iter().filter_map(|step| match *step {
            Step::Dynamic(index) => Some(index),
            Step::Constant(_) => None,
        }))?;
        let turns = loops.iter().map(|condition| self.turns[condition]);
        (turns.fold(1, usize::saturating_mul) <= MAX_COPIES).then_some(loops)
    }

    fn merged(&self, values: impl IntoIterator<Item = ValueId>) -> Option<Loops> {
        let mut loops = Loops::new();
        for value in values.into_iter().filter(|&it| self.constant(it).is_none()) {
            loops.extend_from_slice(self.values.get(&value)?);
        }
        loops.sort_unstable();
        loops.dedup();
        Some(loops)
    }

    fn block(&mut self, block: &Block) {
        for statement in block {
            match &statement.kind {
                StatementKind::Let(id) => {
                    let loops = match &self.function.value(*id).op {
                        Op::Load(place) => {
                            self.held.get(&place.root).and_then(|&it| self.merged([it]))
                        }
                        &Op::Binary(_, a, b) => self.merged([a, b]),
                        &(Op::Convert(a) | Op::Bitcast(a)) => self.merged([a]),
                        &Op::Select(a, b, c) => self.merged([a, b, c]),
                        _ => None,
                    };
                    self.values.extend(loops.map(|loops| (*id, loops)));
                }
                StatementKind::Store(Place { root, path }, value) => {
                    self.held.remove(root);
                    if matches!(root, Variable::Local(_)) && path.is_empty() {
                        self.held
                            .extend(self.merged([*value]).map(|_| (*root, *value)));
                    }
                }
                StatementKind::Declare(local) => _ = self.held.remove(&Variable::Local(*local)),
                StatementKind::Loop(repeat) => self.repeat(repeat, statement.kind.blocks()),
                other => self.each_apart(other.blocks(), None),
            }
        }
    }

    fn repeat(&mut self, repeat: &Loop, blocks: Vec<&Block>) {
        let size = self.blocks.size(&repeat.body).max(1);
        match (self.count(repeat), &repeat.test) {
            (Some((counter, turns)), Some(test)) if turns <= MAX_UNROLLED_SIZE / size => {
                self.turns.insert(test.condition, turns);
                // The condition stands for the counter, since it needs just this loop.
                self.values
                    .insert(test.condition, [test.condition][..].into());
                self.each_apart(blocks[1..].into(), Some((counter, test.condition)));
            }
            _ => self.each_apart(blocks, None),
        }
    }

    /// Walks blocks that may run any number of times, in which only a counter is known to change.
    fn each_apart(&mut self, blocks: Vec<&Block>, counter: Option<(Variable, ValueId)>) {
        let mut written = FxHashSet::default();
        (blocks.iter()).for_each(|block| self.blocks.add_writes(block, &mut written));
        let forget = |it: &mut Self| {
            written
                .iter()
                .for_each(|variable| _ = it.held.remove(variable))
        };
        for block in blocks {
            forget(self);
            self.held.extend(counter);
            self.block(block);
        }
        forget(self);
    }

    /// The counter and the turns of a loop that goes from one constant to another by equal steps.
    fn count(&self, repeat: &Loop) -> Option<(Variable, usize)> {
        let op = |value| &self.function.value(value).op;
        let test = repeat.test.as_ref().filter(|test| test.before_first_turn)?;
        let (Op::Binary(_, left, right), StatementKind::Store(counter, next)) =
            (op(test.condition), &repeat.continuing.last()?.kind)
        else {
            return None;
        };
        let &Op::Binary(Binary::Add | Binary::Subtract, old, step) = op(*next) else {
            return None;
        };
        let is_counter = |value| op(value).place() == Some(counter);
        let (_, end) = [(*left, *right), (*right, *left)]
            .into_iter()
            .find(|&(tested, _)| is_counter(tested) && is_counter(old))?;
        let mut written = FxHashSet::default();
        self.blocks.add_writes(&repeat.body, &mut written);
        let [start, end, step] =
            [*self.held.get(&counter.root)?, end, step].map(|it| self.constant(it));
        let turns = start?.abs_diff(end?).checked_div(step?.unsigned_abs())?;
        (!written.contains(&counter.root)).then_some((counter.root, turns.max(1) as usize))
    }

    fn constant(&self, value: ValueId) -> Option<i32> {
        match &self.function.value(value).op {
            Op::Constant(constant) => Some(constant.bits() as i32),
            _ => None,
        }
    }
}
