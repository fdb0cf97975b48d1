//! What is true of each value, which can only be known once every loop is closed.

use rustc_hash::FxHashMap;

use crate::bytecode::ACCESS_COST;
use crate::graph::{BlockId, Graph, Kind, Node, Value};
use crate::memory::{Access, Memory, Sharing};
use crate::op::Op;
use crate::routine::{AtomicOp, Callee, Contention, Pause};

/// A divergent region that costs no more than this many operations is cheaper to run than to skip.
const CHEAP_DIVERGENT: u32 = 24;
/// The highest such cost of a region that all lanes take or none.
const CHEAP_UNIFORM: u32 = 6;
/// What such a region saves for each select that it takes in, whose operands are mostly in memory.
const MERGE_COST: u32 = 2;

pub(super) struct Facts {
    /// Whether lanes may differ.
    pub varying: Vec<bool>,
    /// Whether anything needs it. A region is needed only if it is worth skipping.
    pub needed: Vec<bool>,
    /// How other threads' atomics meet this program's in device memory.
    pub contention: Contention,
    /// Whether the result depends on the order of those atomics.
    pub ordered_atomics: bool,
    /// The device memories that it compares and swaps in.
    swapped: Vec<Memory>,
    /// Whether live lanes look at dead ones, as a derivative in divergent code does. What a skipped
    /// region leaves in a register depends on earlier batches, so no dead lane may then pick it up.
    pub dead_lanes_matter: bool,
}

pub(super) fn analyze(graph: &mut Graph) -> Facts {
    let varying = spread(graph, varies);
    drop_no_ops(graph, &varying);

    let mut facts = Facts {
        varying,
        needed: Vec::new(),
        contention: Contention::None,
        ordered_atomics: false,
        swapped: graph.updated.clone(),
        dead_lanes_matter: false,
    };
    for node in &graph.nodes {
        if let Kind::Atomic(memory, AtomicOp::CompareExchange, _) = node.kind
            && graph.sharing(memory) == Sharing::Device
        {
            facts.swapped.push(graph.whole(memory));
        }
    }
    let in_divergent_code = |&(value, mask): &(Value, Value)| {
        facts.varying[value.index()] && facts.varying[mask.index()]
    };
    facts.dead_lanes_matter = graph.crossings.iter().any(in_divergent_code);
    facts.find_needed(graph);
    facts.ordered_atomics = !graph.updated.is_empty() || facts.atomics_need_order(graph);
    let polls_device = graph
        .polled
        .iter()
        .any(|&memory| graph.sharing(memory) == Sharing::Device);
    facts.contention = if graph.takes_turns || facts.ordered_atomics || polls_device {
        Contention::InTurn
    } else if facts.has_plain_device_access(graph) {
        Contention::Concurrent
    } else {
        Contention::Unobserved
    };
    facts
}

/// Whether a node's lanes may differ, if those of the values in `varying` may.
pub(super) fn varies(node: &Node, varying: &[bool]) -> bool {
    match node.kind {
        Kind::Lane | Kind::Atomic(..) | Kind::Call { pure: false, .. } => true,
        Kind::Region(_) | Kind::Loop(_) => varying[node.args[0].index()],
        _ => node.args.iter().any(|arg| varying[arg.index()]),
    }
}

/// The least solution of a property that passes from arguments to their users.
pub(super) fn spread(graph: &Graph, holds: impl Fn(&Node, &[bool]) -> bool) -> Vec<bool> {
    let mut found = vec![false; graph.nodes.len()];
    loop {
        for (index, node) in graph.nodes.iter().enumerate() {
            found[index] = found[index] || holds(node, &found);
        }
        // Only a carried value has an argument that comes after it.
        let behind = |(node, &done): (&Node, &bool)| {
            matches!(node.kind, Kind::Carried) && !done && holds(node, &found)
        };
        if !graph.nodes.iter().zip(&found).any(behind) {
            return found;
        }
    }
}

/// Makes the users of each value that turns out to equal another use that one.
fn drop_no_ops(graph: &mut Graph, varying: &[bool]) {
    let computed_nan = spread(graph, |node, computed| match node.kind {
        Kind::Pure(op) if op.makes_nan() => true,
        Kind::Pure(Op::CanonicalNan | Op::FEq | Op::FNe | Op::FLt | Op::FLe) => false,
        Kind::Pure(Op::FToI | Op::FToIRound) => false,
        Kind::Pure(_) | Kind::Carried | Kind::Latch => {
            node.args.iter().any(|arg| computed[arg.index()])
        }
        _ => false,
    });

    let mut same: Vec<Value> = (0..graph.nodes.len() as u32).map(Value).collect();
    for node in &graph.nodes {
        if let Kind::Loop(info) = &node.kind
            && !varying[info.live.index()]
        {
            same[info.live.index()] = Value::ALL;
        }
    }
    for (index, node) in graph.nodes.iter().enumerate() {
        let arg = |position: usize| same[node.args[position].index()];
        same[index] = match node.kind {
            Kind::Carried if node.args[1].index() == index => arg(0),
            Kind::Pure(Op::CanonicalNan) if !computed_nan[arg(0).index()] => arg(0),
            Kind::Pure(op) if op.crosses_lanes() && !varying[arg(0).index()] => arg(0),
            Kind::Pure(Op::IAdd) if arg(0) == Value::ZERO => arg(1),
            Kind::Pure(Op::IAdd) if arg(1) == Value::ZERO => arg(0),
            Kind::Pure(Op::And) if arg(0) == Value::ALL => arg(1),
            Kind::Pure(Op::And) if arg(1) == Value::ALL => arg(0),
            _ => same[index],
        };
    }
    graph.replace_arguments(&same);
}

impl Facts {
    /// Finds anew what the program's effects need.
    pub fn find_needed(&mut self, graph: &Graph) {
        self.needed = vec![false; graph.nodes.len()];
        for (value, node) in (0..).map(Value).zip(&graph.nodes) {
            let has_effect = match node.kind {
                Kind::Call {
                    callee: Callee::Pause(Pause::Barrier),
                    ..
                } => graph.has_waits,
                Kind::Call { pure, .. } => !pure,
                Kind::Store(_) | Kind::Atomic(..) | Kind::Loop(_) => true,
                _ => false,
            };
            if has_effect {
                self.need(graph, value);
            }
        }
        self.choose_regions(graph, BlockId::MAIN, true);
    }

    /// Adds a node that is needed, and is in no block yet.
    pub fn add(&mut self, graph: &mut Graph, node: Node, varying: bool) -> Value {
        graph.nodes.push(node);
        self.needed.push(true);
        self.varying.push(varying);
        Value(graph.nodes.len() as u32 - 1)
    }

    /// Whether a plain access must wait for its batch's turn.
    pub fn takes_turn(&self, graph: &Graph, memory: Memory, writes: bool) -> bool {
        let memory = graph.whole(memory);
        // A guess that is out of date makes a swap fail, and so changes the order of swaps.
        if self.swapped.contains(&memory) {
            return !writes;
        }
        // How long a loop waits, and so what it finds, must not depend on other threads.
        graph.sharing(memory) == Sharing::Device && graph.polled.contains(&memory)
    }

    /// The value that decides whether a region or another turn of a loop runs.
    pub fn test_of(&self, graph: &Graph, control: Value) -> Value {
        let node = graph.node(control);
        let for_dead_lanes_too = self.dead_lanes_matter && matches!(node.kind, Kind::Region(_));
        node.args[usize::from(self.varying[control.index()] && !for_dead_lanes_too)]
    }

    /// Those of some values that anything needs.
    pub fn those_needed(&self, values: &[Value]) -> impl Iterator<Item = Value> {
        values.iter().copied().filter(|it| self.needed[it.index()])
    }

    /// Whether anything needs one of a node's `count` results.
    pub fn needs_any_part(&self, node: Value, count: u32) -> bool {
        Graph::parts(node, count).any(|part| self.needed[part.index()])
    }

    fn need(&mut self, graph: &Graph, root: Value) {
        let mut pending = vec![root];
        while let Some(value) = pending.pop() {
            if std::mem::replace(&mut self.needed[value.index()], true) {
                continue;
            }
            let node = graph.node(value);
            match node.kind {
                Kind::Region(_) | Kind::Loop(_) => pending.push(self.test_of(graph, value)),
                _ => pending.extend(&node.args),
            }
        }
    }

    /// Keeps the regions of a block that are worth a test, and gives the block's cost.
    fn choose_regions(&mut self, graph: &Graph, block: BlockId, may_skip: bool) -> u32 {
        let mut total = 0u32;
        // The selects by each mask, which would move into its region.
        let mut selects = FxHashMap::<Value, u32>::default();
        // Backward, since keeping a region makes its condition needed.
        for &value in graph.block(block).iter().rev() {
            let varying = self.varying[value.index()];
            let cost = match &graph.node(value).kind {
                Kind::Region(body) => {
                    let cost = self.choose_regions(graph, *body, may_skip);
                    let merges = selects.remove(&graph.node(value).args[0]).unwrap_or(0);
                    let cheap = match varying {
                        true if graph
                            .rare
                            .binary_search_by_key(&body.0, |block| block.0)
                            .is_ok() =>
                        {
                            0
                        }
                        true => CHEAP_DIVERGENT,
                        false => CHEAP_UNIFORM,
                    };
                    let saved = if varying { 0 } else { merges * MERGE_COST };
                    if may_skip && cost.saturating_add(saved) > cheap {
                        self.need(graph, value);
                    }
                    cost
                }
                Kind::InOrder(body) => self.choose_regions(graph, *body, false),
                Kind::Loop(info) => {
                    self.choose_regions(graph, info.body, may_skip);
                    u32::MAX
                }
                _ if !self.needed[value.index()] => 0,
                Kind::Call { .. } | Kind::Atomic(..) | Kind::Choose(..) => u32::MAX,
                Kind::Load(_) | Kind::Store(_) if varying => ACCESS_COST,
                Kind::Pure(Op::Select) if varying => {
                    *selects.entry(graph.node(value).args[0]).or_default() += 1;
                    1
                }
                _ => varying.into(),
            };
            total = total.saturating_add(cost);
        }
        total
    }

    fn has_plain_device_access(&self, graph: &Graph) -> bool {
        graph
            .nodes
            .iter()
            .zip(&self.needed)
            .any(|(node, &needed)| match node.kind {
                Kind::Load(Access { memory, .. })
                | Kind::Store(Access { memory, .. })
                | Kind::Atomic(memory, AtomicOp::StoreBytes(_), _) => {
                    needed && graph.sharing(memory) == Sharing::Device
                }
                _ => false,
            })
    }

    /// Atomics may run in any order only if all are one commuting operation of one width, with no result.
    fn atomics_need_order(&self, graph: &Graph) -> bool {
        let mut only = None;
        graph
            .nodes
            .iter()
            .enumerate()
            .any(|(index, node)| match node.kind {
                Kind::Atomic(_, AtomicOp::StoreBytes(_), _) => false,
                Kind::Atomic(memory, op, words) if graph.sharing(memory) == Sharing::Device => {
                    self.needs_any_part(Value(index as u32), words)
                        || !op.commutes()
                        || *only.get_or_insert((op, words)) != (op, words)
                }
                _ => false,
            })
    }
}
