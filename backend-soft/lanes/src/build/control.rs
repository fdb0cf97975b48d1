//! Branches and loops.

use super::{Builder, OpenBlock};
use crate::graph::{BlockId, Kind, Loop, Value};
use crate::host::Position;

/// A loop that [`Builder::begin_loop`] began.
pub struct OpenLoop {
    /// What each carried value is on this turn.
    pub carried: Vec<Value>,
    pub(super) live: Value,
}

impl Builder {
    /// The lanes that are live here.
    pub fn mask(&self) -> Value {
        self.open.last().expect("the main block stays open").mask
    }

    /// Builds code for the lanes where `condition` is set. In the other lanes, the values that it
    /// makes hold anything, so use them outside only through `select` or `and` with `condition`.
    pub fn when<T>(&mut self, condition: Value, body: impl FnOnce(&mut Self) -> T) -> T {
        self.begin_region(condition);
        let result = body(self);
        self.end_region(condition);
        result
    }

    /// As [`when`](Self::when), for code that few chunks need, and so is worth skipping however short.
    pub fn rarely<T>(&mut self, condition: Value, body: impl FnOnce(&mut Self) -> T) -> T {
        self.when(condition, |b| {
            if condition != Value::ALL {
                b.graph.rare.push(b.here().0);
            }
            body(b)
        })
    }

    /// The values of `accept` where `condition` is set, and those of `reject` elsewhere. A chunk
    /// runs only the sides that it needs.
    pub fn branch<const N: usize>(
        &mut self,
        condition: Value,
        accept: impl FnOnce(&mut Self) -> [Value; N],
        reject: impl FnOnce(&mut Self) -> [Value; N],
    ) -> [Value; N] {
        match condition {
            Value::ALL => accept(self),
            Value::ZERO => reject(self),
            _ => {
                let accepted = self.when(condition, accept);
                let otherwise = self.not(condition);
                let rejected = self.when(otherwise, reject);
                std::array::from_fn(|i| self.select(condition, accepted[i], rejected[i]))
            }
        }
    }

    /// Runs `turn` once, and again in each lane while the mask that it gives is set. It takes the
    /// values of this turn and gives those of the next. The result is what each lane gave last.
    pub fn repeat(
        &mut self,
        initial: &[Value],
        turn: impl FnOnce(&mut Self, &[Value]) -> (Vec<Value>, Value),
    ) -> Vec<Value> {
        let open = self.begin_loop(initial);
        let (next, again) = turn(self, &open.carried);
        self.end_loop(open, &next, again, &next, Position::default())
    }

    /// Builds code that finishes each chunk before it starts the next, so that a chunk sees the
    /// stores of those before it. It may use `when` and `branch`, but no loop, call or atomic.
    pub fn in_order(&mut self, body: impl FnOnce(&mut Self)) {
        self.epoch += 1;
        self.open_block(self.mask(), Value::ALL);
        body(self);
        let block = self.close_block().block;
        self.place(Kind::InOrder(block), &[], self.here());
    }

    /// The first half of [`when`](Self::when).
    pub fn begin_region(&mut self, condition: Value) {
        if condition != Value::ALL {
            let mask = self.and(self.mask(), condition);
            self.open_block(mask, condition);
        }
    }

    /// The second half of [`when`](Self::when), with the same condition.
    pub fn end_region(&mut self, condition: Value) {
        if condition != Value::ALL {
            let OpenBlock { block, mask, .. } = self.close_block();
            self.place(Kind::Region(block), &[condition, mask], self.here());
        }
    }

    /// The first half of [`repeat`](Self::repeat).
    pub fn begin_loop(&mut self, initial: &[Value]) -> OpenLoop {
        self.epoch += 1;
        let outer = self.mask();
        self.around_loops.push(self.here().0);
        self.open_block(outer, Value::ALL);
        let open = OpenLoop {
            carried: initial.iter().map(|&first| self.carry(first)).collect(),
            live: self.carry(Value::ALL),
        };
        let mask = self.and(outer, open.live);
        let body = self.open.last_mut().expect("it was just opened");
        (body.mask, body.condition) = (mask, open.live);
        open
    }

    /// The second half of [`repeat`](Self::repeat). Gives `kept` as each lane had it on its last
    /// turn; no other value of the loop may be used after it. `position` names the loop if it is endless.
    pub fn end_loop(
        &mut self,
        open: OpenLoop,
        next: &[Value],
        again: Value,
        kept: &[Value],
        position: Position,
    ) -> Vec<Value> {
        let OpenLoop { mut carried, live } = open;
        let still_live = self.and(live, again);
        let inside = self.mask();
        let mask = self.and(inside, again);
        carried.push(live);
        for (&value, &next) in carried.iter().zip(next.iter().chain([&still_live])) {
            self.graph.nodes[value.index()].args[1] = next;
        }
        carried.sort_unstable();
        let body = self.close_block().block;
        self.around_loops.pop();

        let outside = self.here();
        let mut latches = Vec::new();
        let mut latch_of = rustc_hash::FxHashMap::default();
        let mut results = kept.to_vec();
        for value in &mut results {
            if self.graph.node(*value).depth > outside.1 {
                *value = *latch_of.entry(*value).or_insert_with(|| {
                    latches.push(self.add_node(Kind::Latch, &[*value, live], outside));
                    latches[latches.len() - 1]
                });
            }
        }
        let info = Box::new(Loop {
            body,
            carried,
            latches,
            live,
            position,
        });
        let entering = self.mask();
        self.place(Kind::Loop(info), &[again, mask, entering, inside], outside);
        results
    }

    /// A value that the innermost loop carries from turn to turn.
    pub(super) fn carry(&mut self, first: Value) -> Value {
        self.add_node(Kind::Carried, &[first, first], self.here())
    }

    pub(super) fn open_block(&mut self, mask: Value, condition: Value) {
        let block = BlockId(self.graph.blocks.len() as u32);
        self.graph.blocks.push(Vec::new());
        self.is_open.push(true);
        self.open.push(OpenBlock {
            block,
            mask,
            condition,
        });
    }

    pub(super) fn close_block(&mut self) -> OpenBlock {
        let closed = self.open.pop().expect("a block is open");
        self.is_open[closed.block.0 as usize] = false;
        closed
    }
}
