//! Turns a graph into steps. Until registers are allocated, a register has the number of the value
//! that owns it.

use std::sync::Arc;

use super::analyze::Facts;
use super::runs::StepList;
use crate::bytecode::{Bytecode, Instruction, LoopInfo, Output, Step, Test};
use crate::chunk::Grouping;
use crate::graph::{BlockId, Graph, Kind, Loop, Value};
use crate::level::Level;
use crate::memory::{Access, Memory, MemoryArray, Sharing};
use crate::op::Op;
use crate::registers::Register;
use crate::routine::{Atomic, AtomicOp, Batch, Call, Callee, Contention, element};

pub(super) fn schedule(graph: &Graph, facts: &Facts, owners: &[Value], level: Level) -> Bytecode {
    let mut scheduler = Scheduler {
        graph,
        facts,
        owners,
        divergence: 0,
        list: StepList::default(),
        calls: Vec::new(),
        loops: Vec::new(),
        enclosing_loop: None,
        next_spare: graph.nodes.len() as u32,
    };
    Bytecode {
        level,
        prologue: scheduler.nested(|it| it.block(BlockId::PROLOGUE)),
        body: scheduler.nested(|it| it.block(BlockId::MAIN)),
        constants: Vec::new(),
        uniform_registers: scheduler.next_spare as usize,
        varying_registers: scheduler.next_spare as usize,
        memories: Vec::new(),
        calls: scheduler.calls,
        loops: scheduler.loops,
        order_dependent: facts.contention == Contention::InTurn,
        ordered_atomics: facts.ordered_atomics,
        read_aheads: 0,
        has_waits: graph.has_waits,
        grouping: graph.grouping.unwrap_or(Grouping::LOCK_STEP),
    }
}

/// See [`Scheduler::unbound`].
type Unbound = (Memory, MemoryArray, Register);

struct Scheduler<'a> {
    graph: &'a Graph,
    facts: &'a Facts,
    owners: &'a [Value],
    /// How many divergent regions and loops are open.
    divergence: usize,
    list: StepList,
    calls: Vec<Call>,
    loops: Vec<LoopInfo>,
    enclosing_loop: Option<usize>,
    /// The next register number that is no value's.
    next_spare: u32,
}

impl Scheduler<'_> {
    fn needed(&self, value: Value) -> bool {
        self.facts.needed[value.index()]
    }

    fn varies(&self, value: Value) -> bool {
        self.facts.varying[value.index()]
    }

    fn register(&self, value: Value) -> Register {
        if self.varies(value) {
            Register::Varying(self.owners[value.index()].0)
        } else {
            Register::Uniform(value.0)
        }
    }

    fn nested(&mut self, fill: impl FnOnce(&mut Self)) -> Vec<Step> {
        let outer = std::mem::take(&mut self.list);
        fill(self);
        self.list.end_runs();
        std::mem::replace(&mut self.list, outer).steps
    }

    fn block(&mut self, block: BlockId) {
        for &value in self.graph.block(block) {
            match self.graph.node(value).kind {
                Kind::Region(body) => self.region(value, body),
                Kind::InOrder(body) => {
                    self.list.begin_in_order();
                    self.block(body);
                    self.list.end_in_order();
                }
                Kind::Loop(ref info) => self.repeat(value, info),
                _ => self.instruction(value),
            }
        }
    }

    /// The steps inside a region or a loop.
    fn inside(&mut self, control: Value, fill: impl FnOnce(&mut Self)) -> Vec<Step> {
        let diverges = usize::from(self.varies(control));
        self.divergence += diverges;
        let steps = self.nested(fill);
        self.divergence -= diverges;
        steps
    }

    fn region(&mut self, region: Value, body: BlockId) {
        for &value in self.graph.block(body) {
            let node = self.graph.node(value);
            if let Kind::Merge { .. } = node.kind {
                self.copy(self.register(value), self.register(node.args[0]));
            }
        }
        let test = self.test(region);
        let body = self.inside(region, |it| it.block(body));
        self.list.push_step(Step::If(test, body));
    }

    fn instruction(&mut self, value: Value) {
        let (node, varying) = (self.graph.node(value), self.varies(value));
        let args: smallvec::SmallVec<[Register; 6]> = (node.args.iter())
            .filter(|&&arg| !matches!(self.graph.node(arg).kind, Kind::Choose(..)))
            .map(|&arg| self.register(arg))
            .collect();
        let unbound = node.args.last().and_then(|&last| self.unbound(last));
        if let Kind::Load(access) | Kind::Store(access) = node.kind
            && self.facts.takes_turn(
                self.graph,
                access.memory,
                matches!(node.kind, Kind::Store(_)),
            )
        {
            let take_turn = |batch: &mut Batch<'_, '_>| batch.host.take_turn();
            self.call(value, Callee::Routine(Arc::new(take_turn)), &args[..1], 0);
        }
        match node.kind {
            Kind::Pure(op) => self.compute(op, self.register(value), &args),
            Kind::Choose(memory, array) => {
                if self.unbound(value).is_none() {
                    let callee = Callee::Routine(element::choose(memory, array));
                    self.call(value, callee, &[self.register(Value::ALL), args[0]], 0);
                }
            }
            Kind::Load(access) if let Some((_, array, index)) = unbound => {
                let callee = Callee::Routine(element::load(access, array));
                let args = [self.register(Value::ALL), args[0], index];
                self.call(value, callee, &args, access.words.into());
            }
            Kind::Store(access) if let Some((_, array, index)) = unbound => {
                let callee = Callee::Routine(element::store(access, array));
                let args = [&[args[1], args[0]], &args[2..], &[index]].concat();
                self.call(value, callee, &args, 0);
            }
            Kind::Merge { inverted } => {
                let own = self.register(value);
                match args[1..] {
                    [new, mask] if inverted => self.compute(Op::Select, own, &[mask, own, new]),
                    [new, mask] => self.compute(Op::Select, own, &[mask, new, own]),
                    _ => self.copy(own, args[1]),
                }
            }
            Kind::Load(access) => self.load(value, access, args[0]),
            Kind::Store(access) => {
                self.list
                    .before_access(self.graph.sharing(access.memory), varying, true);
                let (address, mask, words) = (args[0], args[1], args[2..].into());
                self.list.push(
                    varying,
                    Instruction::Store {
                        access,
                        address,
                        mask,
                        words,
                    },
                );
            }
            Kind::Atomic(memory, op, words) => {
                self.atomic(value, (memory, op, words), (&args, unbound))
            }
            Kind::Call {
                ref callee,
                results,
                ..
            } => self.call_on(value, callee.clone(), (&args, unbound), results),
            _ => unreachable!("no other kind of node is listed in a block"),
        }
    }

    /// Loads the words from the first that is needed to the last.
    fn load(&mut self, value: Value, access: Access, address: Register) {
        let varying = self.varies(value);
        let parts: Vec<_> = Graph::parts(value, access.words.into()).collect();
        let first = parts
            .iter()
            .position(|&part| self.needed(part))
            .unwrap_or(0);
        let last = parts
            .iter()
            .rposition(|&part| self.needed(part))
            .unwrap_or(0);
        let outputs = std::array::from_fn(|word| {
            let part = parts.get(first + word).filter(|&&part| self.needed(part));
            part.map(|&part| Output {
                register: self.register(part),
                escapes: false,
            })
        });
        let offset = access.offset.wrapping_add(first as u32);
        let access = Access {
            offset,
            words: (last + 1 - first) as u8,
            ..access
        };
        self.list
            .before_access(self.graph.sharing(access.memory), varying, false);
        self.list.push(
            varying,
            Instruction::Load {
                access,
                address,
                outputs,
            },
        );
    }

    fn atomic(
        &mut self,
        value: Value,
        (memory, op, words): (Memory, AtomicOp, u32),
        operands: (&[Register], Option<Unbound>),
    ) {
        let contention = match self.graph.sharing(memory) {
            _ if matches!(op, AtomicOp::StoreBytes(_)) => Contention::None,
            Sharing::Device => self.facts.contention,
            _ => Contention::None,
        };
        let returns = self.facts.needs_any_part(value, words);
        let atomic = Atomic {
            memory,
            op,
            is_wide: words == 2,
            contention,
            returns,
        };
        self.call_on(
            value,
            Callee::Routine(Arc::new(atomic)),
            operands,
            if returns { words } else { 0 },
        );
    }

    fn compute(&mut self, op: Op, register: Register, operands: &[Register]) {
        let args = std::array::from_fn(|position| *operands.get(position).unwrap_or(&operands[0]));
        let output = Output {
            register,
            escapes: false,
        };
        let varying = matches!(register, Register::Varying(_));
        self.list
            .push(varying, Instruction::Compute { op, output, args });
    }

    /// If a value is the choice of an element that no one binding can stand for: its memory, its array and
    /// its index. The forks of a batch share their bindings, but not their uniform registers.
    fn unbound(&self, value: Value) -> Option<Unbound> {
        let node = self.graph.node(value);
        let Kind::Choose(memory, array) = node.kind else {
            return None;
        };
        let may_fork = self.graph.has_waits && node.block != BlockId::PROLOGUE;
        (self.varies(value) || may_fork).then(|| (memory, array, self.register(node.args[0])))
    }

    /// Calls a routine, once for each element if its memory is unbound.
    fn call_on(
        &mut self,
        value: Value,
        callee: Callee,
        (args, unbound): (&[Register], Option<Unbound>),
        results: u32,
    ) {
        match (callee, unbound) {
            (Callee::Routine(routine), Some((memory, array, index))) => {
                let callee = Callee::Routine(element::for_each(memory, array, routine));
                self.call(value, callee, &[args, &[index]].concat(), results);
            }
            (callee, _) => self.call(value, callee, args, results),
        }
    }

    fn copy(&mut self, target: Register, source: Register) {
        if target != source {
            self.compute(Op::Copy, target, &[source]);
        }
    }

    fn call(&mut self, value: Value, callee: Callee, args: &[Register], results: u32) {
        self.list.push_step(Step::Call(self.calls.len()));
        self.calls.push(Call {
            callee,
            uniform: !self.varies(value),
            mask: args[0],
            args: args[1..].to_vec(),
            results: Graph::parts(value, results)
                .map(|part| self.register(part))
                .collect(),
        });
    }

    fn test(&mut self, control: Value) -> Test {
        let register = self.register(self.facts.test_of(self.graph, control));
        if !self.varies(control) {
            return Test::Uniform(register);
        }
        self.list.push(true, Instruction::Vote(register));
        Test::Votes
    }

    fn repeat(&mut self, value: Value, info: &Loop) {
        let graph = self.graph;
        // The copies at the end of a turn, in the order of their targets.
        let mut copies = Vec::new();
        for carried in self.facts.those_needed(&info.carried) {
            let [first, next] = [0, 1].map(|it| self.register(graph.node(carried).args[it]));
            self.copy(self.register(carried), first);
            copies.push((self.register(carried), next));
        }
        copies.sort_unstable();
        let index = self.loops.len();
        let parent = self.enclosing_loop.replace(index);
        self.loops.push(LoopInfo {
            position: info.position,
            parent,
            shows_dead_lanes: self.facts.dead_lanes_matter
                && self.divergence > 0
                && self.varies(value),
        });

        let mut test = Test::Votes;
        let body = self.inside(value, |it| {
            it.fill_latches(info, true, &[]);
            it.block(info.body);
            test = match it.test(value) {
                Test::Uniform(again) => Test::Uniform(it.saved(again, &copies)),
                Test::Votes => Test::Votes,
            };
            it.end_turn(info, &copies);
        });
        self.enclosing_loop = parent;
        self.list.push_step(Step::Loop(index, body, test));
    }

    /// Fills the latches that are `early`, or the others. The target of a copy is filled by that.
    fn fill_latches(&mut self, info: &Loop, early: bool, copies: &[(Register, Register)]) {
        let (graph, latches) = (self.graph, self.facts.those_needed(&info.latches));
        for latch in latches.filter(|&latch| info.is_early(graph, latch) == early) {
            let [value, live] = [0, 1].map(|position| graph.node(latch).args[position]);
            let (own, value) = (self.register(latch), self.register(value));
            match live {
                Value::ALL if source_of(own, copies).is_some() => {}
                Value::ALL => self.copy(own, value),
                _ => self.compute(Op::Select, own, &[self.register(live), value, own]),
            }
        }
    }

    /// Fills the latches, then gives the carried values those of the next turn, all at once.
    fn end_turn(&mut self, info: &Loop, copies: &[(Register, Register)]) {
        self.fill_latches(info, false, copies);
        let copies: Vec<_> = (copies.iter().filter(|(target, next)| target != next))
            .map(|&(target, next)| (target, self.saved(next, copies)))
            .collect();
        for is_uniform in [false, true] {
            for &(target, next) in copies.iter().filter(|it| it.0.is_uniform() == is_uniform) {
                self.copy(target, next);
            }
            self.list.end_runs();
        }
    }

    /// The same value in a register that the end of the turn does not overwrite.
    fn saved(&mut self, register: Register, copies: &[(Register, Register)]) -> Register {
        if source_of(register, copies).is_none_or(|source| source == register) {
            return register;
        }
        let spare = match register {
            Register::Uniform(_) => Register::Uniform(self.next_spare),
            Register::Varying(_) => Register::Varying(self.next_spare),
        };
        self.next_spare += 1;
        self.copy(spare, register);
        spare
    }
}

/// What the end of a turn copies into a register, if that is a carried one.
fn source_of(target: Register, copies: &[(Register, Register)]) -> Option<Register> {
    let position = copies.binary_search_by_key(&target, |copy| copy.0).ok()?;
    Some(copies[position].1)
}
