//! Numbers the nodes of a graph in the order in which a batch reaches them.

use std::ops::Range;

use crate::graph::{BlockId, Graph, Kind, Value};

/// A point in a batch's way through the program, as if it took every branch and one turn of each
/// loop. What the prologue computes has time 0.
pub(super) type Time = u32;

pub(super) struct Timeline {
    spans: Vec<Range<Time>>,
    now: Time,
}

impl Timeline {
    pub fn of(graph: &Graph) -> Self {
        let mut timeline = Self {
            spans: vec![0..0; graph.nodes.len()],
            now: 0,
        };
        timeline.block(graph, BlockId::MAIN);
        timeline
    }

    /// When a value is computed, or a region or a loop is entered.
    pub fn start(&self, value: Value) -> Time {
        self.spans[value.index()].start
    }

    /// When a region or a turn of a loop ends. No node has this time, or the next.
    pub fn end(&self, control: Value) -> Time {
        self.spans[control.index()].end
    }

    /// Notes that a value, which may be new, is computed at another time.
    pub fn set(&mut self, value: Value, time: Time) {
        if self.spans.len() <= value.index() {
            self.spans.resize(value.index() + 1, 0..0);
        }
        self.spans[value.index()] = time..time;
    }

    fn block(&mut self, graph: &Graph, block: BlockId) {
        for &value in graph.block(block) {
            self.now += 2;
            let start = self.now;
            // The results of a load or a call may be written before its operands are read.
            let parts = (value.0 + 1..graph.nodes.len() as u32).map(Value);
            for part in parts.take_while(|&it| matches!(graph.node(it).kind, Kind::Part)) {
                self.set(part, start - 1);
            }
            let kind = &graph.node(value).kind;
            if let Kind::Loop(info) = kind {
                for &kept in info.carried.iter().chain(&info.latches) {
                    self.set(kept, start + 1);
                }
            }
            if let Some(body) = kind.body() {
                self.block(graph, body);
                self.now += 2;
            }
            self.spans[value.index()] = start..self.now;
        }
    }
}
