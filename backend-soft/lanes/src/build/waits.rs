//! Loops in which lanes may wait for other lanes, and the barriers that keep those in step.

use rustc_hash::FxHashSet;

use super::{Builder, OpenLoop};
use crate::chunk::Grouping;
use crate::graph::{Kind, Value};
use crate::host::Position;
use crate::memory::{Access, Memory, Sharing};
use crate::op::Op;
use crate::routine::{Callee, Pause};

/// The turns before a loop is looked at. Where one lane wins a word each turn, a full batch is
/// through before that.
const PATIENCE: u32 = 256;
/// The turns before a look at a loop that may be on its way to an end, whatever it reads.
const LONG_PATIENCE: u32 = 4096;

/// What a value of a loop depends on within that loop.
#[derive(Default)]
pub(super) struct Sources {
    /// The memories that it reads and that other lanes can write.
    memories: Vec<Memory>,
    /// Whether it reads a scratch memory, through which any read may have come.
    reads_scratch: bool,
    /// Its positions among the loop's carried values.
    pub carried: Vec<usize>,
}

impl Builder {
    /// Lets loops wait, in batches whose lanes are grouped so. Without it, lanes stay in lock-step.
    pub fn allow_waits(&mut self, grouping: Grouping) {
        self.graph.grouping = Some(grouping);
    }

    /// Holds each live lane until the rest of its workgroup is here. It costs nothing in lock-step.
    pub fn barrier(&mut self) {
        if self.graph.grouping.is_some() {
            self.pause(Pause::Barrier, &[]);
        }
    }

    /// Comes right before [`end_loop`](Self::end_loop), with the same `kept`, and may add to its
    /// `next`. If the loop can be waiting for other lanes, it lets those go on whenever a turn has
    /// the same `observed` as the turn before. That is a checksum of the turn's atomic and coherent
    /// reads, or zero if it has none.
    pub fn yield_when_idle(
        &mut self,
        open: &mut OpenLoop,
        next: &mut Vec<Value>,
        again: Value,
        kept: &[Value],
        observed: Value,
        position: Position,
    ) {
        if let Some(retry) = self.retry(open, next, again) {
            self.swap_beforehand(open, next, kept, retry);
            return;
        }
        if self.graph.grouping.is_none() {
            return;
        }
        let exit = self.sources(open, next, again);
        // With plain reads alone, only a loop that can do nothing but read again is waiting.
        let reads_others = !exit.memories.is_empty();
        let may_wait = match observed {
            Value::ZERO => reads_others && exit.carried.is_empty() && !self.writes_for_others(open),
            _ => reads_others || exit.reads_scratch,
        };
        if !may_wait {
            return;
        }
        let always_changes =
            |&position: &usize| !self.may_keep(open.carried[position], next[position]);
        let patience = if exit.reads_scratch || exit.carried.iter().any(always_changes) {
            LONG_PATIENCE
        } else {
            let polled = [exit, self.sources(open, next, observed)].map(|it| it.memories);
            self.graph.polled.extend(polled.concat());
            PATIENCE
        };

        let [turn, previous, was_idle] = [(); 3].map(|()| self.carry(Value::ZERO));
        open.carried.extend([turn, previous, was_idle]);
        next.extend([
            self.with(Op::IAdd, turn, 1),
            observed,
            self.ieq(observed, previous),
        ]);

        let patience = self.uint(patience);
        let is_late = self.ule(patience, turn);
        self.open_block(is_late, is_late);
        self.pause(Pause::Wait(position), &[was_idle, turn]);
        let block = self.close_block().block;
        self.place(Kind::Region(block), &[is_late, is_late], self.here());
        // The test and its region go to the start of the turn, where they cut no run in two.
        let body = self.here().0;
        self.graph.blocks[body.0 as usize].rotate_right(2);
        self.graph.has_waits = true;
    }

    fn pause(&mut self, pause: Pause, own_args: &[Value]) {
        let conditions = self.open[1..].iter().map(|open| open.condition);
        let args: Vec<_> = [Value::ALL]
            .into_iter()
            .chain(own_args.iter().copied())
            .chain(conditions)
            .collect();
        let kind = Kind::Call {
            callee: Callee::Pause(pause),
            results: 0,
            pure: false,
        };
        self.place(kind, &args, self.here());
    }

    pub(super) fn sources(&self, open: &OpenLoop, next: &[Value], value: Value) -> Sources {
        let depth = self.here().1;
        let (mut sources, mut pending) = (Sources::default(), vec![value]);
        let mut seen = FxHashSet::from_iter([open.live]);
        while let Some(value) = pending.pop() {
            let node = self.graph.node(value);
            if node.depth < depth || !seen.insert(value) {
                continue;
            }
            if let Ok(position) = open.carried.binary_search(&value) {
                sources.carried.push(position);
                pending.push(next[position]);
            }
            if let Kind::Load(Access { memory, .. }) | Kind::Atomic(memory, ..) = node.kind
                && self.is_shared(memory)
            {
                sources.memories.push(self.graph.whole(memory));
            }
            if let Kind::Load(Access { memory, .. }) = node.kind {
                sources.reads_scratch |= self.sharing(memory) == Sharing::PerLane;
            }
            pending.extend(&node.args);
        }
        sources
    }

    /// Whether the loop stores anything that another lane could see.
    fn writes_for_others(&self, open: &OpenLoop) -> bool {
        self.graph.nodes[open.live.index()..]
            .iter()
            .any(|node| match node.kind {
                Kind::Store(Access { memory, .. }) | Kind::Atomic(memory, ..) => {
                    self.is_shared(memory)
                }
                _ => false,
            })
    }

    fn is_shared(&self, memory: Memory) -> bool {
        matches!(self.sharing(memory), Sharing::Workgroup | Sharing::Device)
    }

    /// Whether some path through a turn leaves a carried value as it is.
    fn may_keep(&self, carried: Value, next: Value) -> bool {
        let (mut pending, mut seen) = (vec![next], FxHashSet::default());
        while let Some(value) = pending.pop().filter(|_| !seen.contains(&carried)) {
            let node = self.graph.node(value);
            let merges = matches!(
                node.kind,
                Kind::Pure(Op::Select | Op::And | Op::AndNot | Op::Or)
                    | Kind::Latch
                    | Kind::Carried
            );
            if seen.insert(value) && merges && value > carried {
                pending.extend(&node.args);
            }
        }
        seen.contains(&carried)
    }
}
