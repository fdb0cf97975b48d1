//! Lets varying values share a register where one would only be copied to the other: at the start
//! and the end of a region with merges, and of each turn of a loop.

use std::ops::Range;

use super::analyze::Facts;
use super::timeline::{Time, Timeline};
use crate::graph::{BlockId, Graph, Kind, Loop, Value};

/// For each value, the one whose register it has.
pub(super) fn owners(graph: &Graph, facts: &Facts) -> Vec<Value> {
    let timeline = Timeline::of(graph);
    let values = (0..graph.nodes.len() as u32).map(Value);
    let mut coalescer = Coalescer {
        graph,
        facts,
        parents: values.clone().collect(),
        lives: (values.clone().map(|it| timeline.start(it)))
            .map(|start| start..start)
            .collect(),
        timeline,
        loops: Vec::new(),
    };
    coalescer.find_lives(BlockId::MAIN, 0);
    coalescer.block(BlockId::MAIN, 0);
    values.map(|value| coalescer.owner(value)).collect()
}

struct Coalescer<'a> {
    graph: &'a Graph,
    facts: &'a Facts,
    timeline: Timeline,
    /// The values that share a register form a tree, whose root owns it.
    parents: Vec<Value>,
    /// For an owner, from the first write of its register to the last read so far.
    lives: Vec<Range<Time>>,
    /// The loops around the node at hand, outermost first.
    loops: Vec<Value>,
}

impl Coalescer<'_> {
    /// `entered` is the time at which the block's region starts.
    fn find_lives(&mut self, block: BlockId, entered: Time) {
        let graph = self.graph;
        for &value in graph.block(block) {
            let (node, start) = (graph.node(value), self.timeline.start(value));
            match (&node.kind, &node.args[..]) {
                (Kind::Region(body), _) => {
                    self.read(self.facts.test_of(graph, value), start);
                    self.find_lives(*body, start);
                }
                (Kind::InOrder(body), _) => self.find_lives(*body, start),
                (Kind::Loop(info), _) => self.find_lives_in_loop(value, info),
                // Only a batch that skips the region needs the old value.
                (Kind::Merge { .. }, &[old, new]) => {
                    self.read(old, entered);
                    self.read(new, start);
                }
                (_, args) => args.iter().for_each(|&arg| self.read(arg, start)),
            }
        }
    }

    fn find_lives_in_loop(&mut self, repeat: Value, info: &Loop) {
        let (graph, facts) = (self.graph, self.facts);
        let (start, end) = (self.timeline.start(repeat), self.timeline.end(repeat));
        for carried in facts.those_needed(&info.carried) {
            self.read(graph.node(carried).args[0], start);
        }
        self.loops.push(repeat);
        self.find_lives(info.body, start);
        self.read(facts.test_of(graph, repeat), end);
        for carried in facts.those_needed(&info.carried) {
            self.read(graph.node(carried).args[1], end);
        }
        for latch in facts.those_needed(&info.latches) {
            let time = if info.is_early(graph, latch) {
                start + 1
            } else {
                end
            };
            for &arg in &graph.node(latch).args {
                self.read(arg, time);
            }
        }
        self.loops.pop();
    }

    /// A value from before a loop is read again on each turn.
    fn read(&mut self, value: Value, time: Time) {
        let (timeline, life) = (&self.timeline, &mut self.lives[value.index()]);
        let around = (self.loops).partition_point(|&it| timeline.start(it) < life.start);
        let last = self.loops.get(around).map(|&it| timeline.end(it) + 1);
        life.end = life.end.max(last.unwrap_or(time));
    }

    fn block(&mut self, block: BlockId, entered: Time) {
        let graph = self.graph;
        for &value in graph.block(block) {
            let (node, start) = (graph.node(value), self.timeline.start(value));
            match &node.kind {
                Kind::Region(body) | Kind::InOrder(body) => self.block(*body, start),
                Kind::Loop(info) => self.repeat(value, info),
                Kind::Merge { .. } => {
                    let old_end = self.take_over(value, node.args[0], start);
                    let life = self.life(value);
                    life.start = life.start.min(entered - 1);
                    if let [_, new] = node.args[..] {
                        self.compute_in_place(value, new, old_end.unwrap_or(0).max(entered + 1));
                    }
                }
                _ => {}
            }
        }
    }

    fn repeat(&mut self, repeat: Value, info: &Loop) {
        let (graph, facts) = (self.graph, self.facts);
        let (start, end) = (self.timeline.start(repeat), self.timeline.end(repeat));
        for carried in facts.those_needed(&info.carried) {
            self.lives[carried.index()].start = start - 1;
            self.take_over(carried, graph.node(carried).args[0], start);
        }
        self.block(info.body, start);
        for carried in facts.those_needed(&info.carried) {
            let last_read = self.life(carried).end;
            self.compute_in_place(carried, graph.node(carried).args[1], last_read);
            let life = self.life(carried);
            life.end = life.end.max(end + 1);
        }
        // Where all lanes leave at once, what they would have carried on is what they keep.
        for latch in facts.those_needed(&info.latches) {
            let mut carried = facts.those_needed(&info.carried);
            if let [kept, Value::ALL] = graph.node(latch).args[..]
                && self.can_share(kept)
                && !info.is_early(graph, latch)
                && let Some(same) = carried.find(|&it| graph.node(it).args[1] == kept)
            {
                self.join(same, latch);
            }
        }
    }

    /// Gives `heir` the register of `old`, if nothing needs that after `time`. Gives when it was
    /// last needed.
    fn take_over(&mut self, heir: Value, old: Value, time: Time) -> Option<Time> {
        let end = self.life(old).end;
        (self.can_share(old) && end <= time).then(|| {
            self.join(old, heir);
            end
        })
    }

    /// Has `source` computed in the register of `target`, which is free from the time `free` on.
    fn compute_in_place(&mut self, target: Value, source: Value, free: Time) {
        if self.can_share(source) && self.life(source).start >= free {
            self.join(target, source);
        }
    }

    fn can_share(&self, value: Value) -> bool {
        self.facts.varying[value.index()] && value != Value::LANE
    }

    fn join(&mut self, first: Value, second: Value) {
        let other = self.life(second).clone();
        let (first, second) = (self.owner(first), self.owner(second));
        self.parents[second.index()] = first;
        let life = self.life(first);
        *life = life.start.min(other.start)..life.end.max(other.end);
    }

    fn life(&mut self, value: Value) -> &mut Range<Time> {
        let owner = self.owner(value);
        &mut self.lives[owner.index()]
    }

    fn owner(&mut self, mut value: Value) -> Value {
        while self.parents[value.index()] != value {
            let grandparent = self.parents[self.parents[value.index()].index()];
            self.parents[value.index()] = grandparent;
            value = grandparent;
        }
        value
    }
}
