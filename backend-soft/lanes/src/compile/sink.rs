//! Moves what only one region uses into that region, so that the chunks which skip it pay nothing.
//!
//! Shaders often look up textures before the branch that needs them. A region that has no effect
//! moves as a whole. Nothing moves into a loop.

use crate::graph::{BlockId, Graph, Kind, Value};
use crate::memory::Sharing;

pub(super) fn sink(graph: &mut Graph) {
    let mut sinker = Sinker {
        users: vec![None; graph.nodes.len()],
        places: vec![Place::MAIN; graph.blocks.len()],
        arrivals: vec![Vec::new(); graph.blocks.len()],
        graph,
    };
    // What passes from turn to turn, or out of a loop, stays where it is.
    for node in &sinker.graph.nodes {
        if matches!(node.kind, Kind::Carried | Kind::Latch) {
            for arg in &node.args {
                sinker.users[arg.index()] = Some(BlockId::MAIN);
            }
        }
    }
    sinker.block(BlockId::MAIN);
    for (block, arrivals) in sinker.graph.blocks.iter_mut().zip(sinker.arrivals) {
        block.splice(..0, arrivals.into_iter().rev());
    }
}

/// Where a block lies among the others.
#[derive(Clone, Copy)]
struct Place {
    parent: BlockId,
    /// How many blocks are around it.
    depth: u32,
    /// Whether it is a region that chunks are likely to skip.
    is_skippable: bool,
}

impl Place {
    const MAIN: Self = Self {
        parent: BlockId::MAIN,
        depth: 0,
        is_skippable: false,
    };
}

/// Goes through the program backward, so that it meets each value after all its users.
struct Sinker<'a> {
    graph: &'a mut Graph,
    /// For each value, the innermost block around all its users so far.
    users: Vec<Option<BlockId>>,
    /// Known for the blocks that have been reached.
    places: Vec<Place>,
    /// What moves to the start of each block, last first.
    arrivals: Vec<Vec<Value>>,
}

impl Sinker<'_> {
    fn place(&self, block: BlockId) -> Place {
        self.places[block.0 as usize]
    }

    fn block(&mut self, block: BlockId) {
        let mut kept = Vec::new();
        for value in std::mem::take(self.graph.block_mut(block))
            .into_iter()
            .rev()
        {
            let mut users = None;
            let is_pure = self.add_users(value, &mut users);
            let home = match users {
                Some(users) if is_pure => self.deepest_region(block, users),
                _ => block,
            };
            if home == block {
                kept.push(value);
            } else {
                self.arrivals[home.0 as usize].push(value);
                self.graph.nodes[value.index()].block = home;
            }
            if users.is_some() || !is_pure {
                self.settle(value, home);
            }
        }
        kept.reverse();
        *self.graph.block_mut(block) = kept;
    }

    /// Notes that a node uses its arguments in the block `home`, and goes through its body.
    fn settle(&mut self, value: Value, home: BlockId) {
        let node = self.graph.node(value);
        let body = node.kind.body();
        if let Some(body) = body {
            // A region of one store only gives that store a mask, and most chunks enter it.
            let is_store = |&it: &Value| matches!(self.graph.node(it).kind, Kind::Store(_));
            let only_stores = self.graph.block(body).iter().all(is_store);
            self.places[body.0 as usize] = Place {
                parent: home,
                depth: self.place(home).depth + 1,
                is_skippable: matches!(node.kind, Kind::Region(_)) && !only_stores,
            };
        }
        for &arg in &node.args {
            self.users[arg.index()] = self.around_both(self.users[arg.index()], Some(home));
        }
        body.inspect(|&body| self.block(body));
    }

    /// Widens `users` to those of all that a node computes, as long as the node may run later and in
    /// fewer chunks. Tells whether it may.
    fn add_users(&self, value: Value, users: &mut Option<BlockId>) -> bool {
        let node = self.graph.node(value);
        let parts = match node.kind {
            Kind::Region(body) => {
                let mut inside = self.graph.block(body).iter();
                return inside.all(|&inner| self.add_users(inner, users));
            }
            Kind::Pure(op) if !op.crosses_lanes() => 0,
            Kind::Load(access)
                if node.args.len() == 1
                    && !access.per_quad
                    && self.graph.sharing(access.memory) == Sharing::Constant =>
            {
                access.words.into()
            }
            _ => return false,
        };
        for result in Graph::parts(value, parts).chain([value]) {
            *users = self.around_both(*users, self.users[result.index()]);
        }
        true
    }

    /// The innermost block that is, or is around, each of two.
    fn around_both(&self, one: Option<BlockId>, other: Option<BlockId>) -> Option<BlockId> {
        let (Some(mut one), Some(mut other)) = (one, other) else {
            return one.or(other);
        };
        while one != other {
            if self.place(one).depth < self.place(other).depth {
                std::mem::swap(&mut one, &mut other);
            }
            one = self.place(one).parent;
        }
        Some(one)
    }

    /// The last block on the way from `block` in to `users` that only skippable regions lead to.
    fn deepest_region(&self, block: BlockId, users: BlockId) -> BlockId {
        let (mut deepest, mut at) = (users, users);
        while self.place(at).depth > self.place(block).depth {
            let Place {
                parent,
                is_skippable,
                ..
            } = self.place(at);
            if !is_skippable {
                deepest = parent;
            }
            at = parent;
        }
        if at == block { deepest } else { block }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::build::Builder;
    use crate::op::Op;

    #[test]
    fn only_what_has_no_effect_and_no_other_user_moves_into_a_region() {
        let mut b = Builder::new();
        let [table, output] = [Sharing::Constant, Sharing::Device].map(|it| b.memory(it));
        let [inner, outer] = [1, 2].map(|bit| b.with(Op::IEq, Value::LANE, bit));
        let shared = b.with(Op::IMul, Value::LANE, 3);
        let looked_up = b.when(inner, |b| b.load(table, shared));
        let chosen = b.and(inner, looked_up);
        let before_store = b.load(output, Value::LANE);
        let invariant = b.with(Op::IMul, Value::LANE, 5);
        b.store(output, Value::LANE, &[shared]);
        let in_region = b.when(outer, |b| {
            let sum = b.iadd(chosen, before_store);
            b.repeat(&[], |b, _| {
                b.store(output, sum, &[invariant]);
                (Vec::new(), Value::ZERO)
            });
            sum
        });

        let mut graph = b.into_graph();
        sink(&mut graph);
        let region = graph.block(graph.node(in_region).block);
        let is_lookup =
            |&value: &Value| graph.node(value).kind.body() == Some(graph.node(looked_up).block);
        assert!(region.contains(&chosen) && region.contains(&invariant));
        assert!(region.iter().any(is_lookup));
        let load = graph.node(before_store).args[0];
        assert!(
            [shared, load]
                .iter()
                .all(|it| graph.block(BlockId::MAIN).contains(it))
        );
    }
}
