//! Moves the `Select` that takes a value out of a region into that region.
//!
//! There it updates the value from before the region in place. So a chunk that skips the region
//! pays nothing for the variables that the region writes, however many they are.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::analyze::Facts;
use super::timeline::{Time, Timeline};
use crate::graph::{BlockId, Graph, Kind, Node, Value};
use crate::op::Op;

/// The most operations in a row that are repeated in a region, to have a mask there.
const DEEPEST_MASK: u32 = 3;

/// Drops what is not needed from the blocks, and turns selects into [`Kind::Merge`].
pub(super) fn move_into_regions(graph: &mut Graph, facts: &mut Facts) {
    flatten(graph, facts, BlockId::PROLOGUE);
    flatten(graph, facts, BlockId::MAIN);
    let mut mover = Mover {
        timeline: Timeline::of(graph),
        graph,
        facts,
        masks: FxHashMap::default(),
    };
    mover.block(BlockId::MAIN);
}

/// Leaves only what is needed in a block, with the contents of each region that is not worth a test
/// in that region's place.
fn flatten(graph: &mut Graph, facts: &Facts, block: BlockId) {
    let mut kept = Vec::new();
    for value in std::mem::take(graph.block_mut(block)) {
        let kind = &graph.node(value).kind;
        let is_kept = facts.needed[value.index()] || matches!(kind, Kind::InOrder(_));
        if let Some(body) = kind.body() {
            flatten(graph, facts, body);
            if !is_kept {
                kept.append(graph.block_mut(body));
            }
        }
        kept.extend(is_kept.then_some(value));
    }
    *graph.block_mut(block) = kept;
}

struct Mover<'a> {
    graph: &'a mut Graph,
    facts: &'a mut Facts,
    /// The times from before any select moved.
    timeline: Timeline,
    /// The copy that a region has of a mask.
    masks: FxHashMap<(Value, Value), Value>,
}

impl Mover<'_> {
    fn block(&mut self, block: BlockId) {
        let mut regions = Vec::new();
        let mut values = std::mem::take(self.graph.block_mut(block));
        values.retain(|&value| {
            let kind = &self.graph.node(value).kind;
            if matches!(kind, Kind::Pure(Op::Select)) && self.facts.varying[value.index()] {
                return self.merge(value, &regions).is_none();
            }
            regions.extend(matches!(kind, Kind::Region(_)).then_some(value));
            kind.body().inspect(|&body| self.block(body));
            self.carry_through_exit(value);
            true
        });
        *self.graph.block_mut(block) = values;
    }

    /// Moves a select into one of the regions before it, if one gives it its new value.
    fn merge(&mut self, select: Value, regions: &[Value]) -> Option<()> {
        let args = &self.graph.node(select).args;
        let (mask, sides) = (args[0], [args[1], args[2]]);
        let made_in = |side: usize| Some((self.around(sides[side], regions)?, side));
        let chosen_by = |&region: &Value| Some((region, self.side_taken_in(region, mask)?));
        let later_side = usize::from(self.timeline.start(sides[1]) > self.timeline.start(sides[0]));
        // What a region makes counts only in its lanes, so the others can keep the other side.
        let (region, side) =
            made_in(later_side).or_else(|| regions.iter().rev().take(2).find_map(chosen_by))?;

        let (new, old, end) = (sides[side], sides[1 - side], self.timeline.end(region));
        if self.timeline.start(old) >= self.timeline.start(region) || self.timeline.start(new) > end
        {
            return None;
        }
        let is_for_all =
            !self.facts.varying[region.index()] && self.side_taken_in(region, mask) == Some(side);
        let mut args = SmallVec::from_slice(&[old, new]);
        if !is_for_all {
            args.push(self.mask_in(region, mask, DEEPEST_MASK)?);
        }
        let node = &mut self.graph.nodes[select.index()];
        (node.kind, node.args) = (
            Kind::Merge {
                inverted: side == 1,
            },
            args,
        );
        self.append(region, select, end + 1);
        Some(())
    }

    /// If all lanes leave a loop at once, before a region that makes their next values, those can
    /// be merges of that region. What the lanes keep is then what they would have carried on.
    fn carry_through_exit(&mut self, repeat: Value) -> Option<()> {
        let node = self.graph.node(repeat);
        let Kind::Loop(info) = &node.kind else {
            return None;
        };
        let is_rest = |&value: &Value| {
            let region = self.graph.node(value);
            matches!(region.kind, Kind::Region(_))
                && region.args[0] == node.args[0]
                && !self.facts.varying[value.index()]
        };
        let rest = self.graph.block(info.body).iter().copied().find(is_rest)?;
        let latches: Vec<_> = (self.facts.those_needed(&info.latches))
            .filter(|&latch| info.is_early(self.graph, latch))
            .collect();
        for latch in latches {
            let [carried, live] = [0, 1].map(|it| self.graph.node(latch).args[it]);
            let next = self.graph.node(carried).args[1];
            if live == Value::ALL
                && self.facts.varying[carried.index()]
                && self.around(next, &[rest]).is_some()
            {
                let merge = Node {
                    kind: Kind::Merge { inverted: false },
                    args: SmallVec::from_slice(&[carried, next]),
                    ..*self.graph.node(carried)
                };
                let merge = self.facts.add(self.graph, merge, true);
                self.append(rest, merge, self.timeline.end(rest) + 1);
                self.graph.nodes[carried.index()].args[1] = merge;
                self.graph.nodes[latch.index()].args[0] = merge;
            }
        }
        Some(())
    }

    /// The region in which a value is computed.
    fn around(&self, value: Value, regions: &[Value]) -> Option<Value> {
        let time = self.timeline.start(value);
        let entered = regions.partition_point(|&region| self.timeline.start(region) < time);
        let region = *regions[..entered].last()?;
        (time <= self.timeline.end(region)).then_some(region)
    }

    /// The side of a select by `mask` that exactly the lanes of a region take.
    fn side_taken_in(&self, region: Value, mask: Value) -> Option<usize> {
        let condition = self.graph.node(region).args[0];
        let node = self.graph.node(condition);
        let is_opposite =
            matches!(node.kind, Kind::Pure(Op::Xor)) && node.args[..] == [mask, Value::ALL];
        [condition == mask, is_opposite].iter().position(|&it| it)
    }

    /// A value that equals `mask` at the end of a region, though that may be computed after it.
    fn mask_in(&mut self, region: Value, mask: Value, depth: u32) -> Option<Value> {
        let end = self.timeline.end(region);
        if self.timeline.start(mask) <= end {
            return Some(mask);
        }
        if let Some(&copy) = self.masks.get(&(region, mask)) {
            return Some(copy);
        }
        let node = self.graph.node(mask);
        let Kind::Pure(op @ (Op::And | Op::AndNot | Op::Or | Op::Xor)) = node.kind else {
            return None;
        };
        let mut node = Node {
            kind: Kind::Pure(op),
            args: node.args.clone(),
            ..*node
        };
        for arg in &mut node.args {
            *arg = self.mask_in(region, *arg, depth.checked_sub(1)?)?;
        }
        let varying = self.facts.varying[mask.index()];
        let copy = self.facts.add(self.graph, node, varying);
        self.masks.insert((region, mask), copy);
        self.append(region, copy, end);
        Some(copy)
    }

    fn append(&mut self, region: Value, value: Value, time: Time) {
        let body = self.graph.node(region).kind.body();
        let body = body.expect("a region has a body");
        self.graph.block_mut(body).push(value);
        self.timeline.set(value, time);
    }
}
