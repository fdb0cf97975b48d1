//! Cuts a graph into steps. Until registers are allocated, each value is its own register.
//!
//! A run is as long as it can be, since native code keeps a run's values in CPU registers. It ends
//! at control flow, at a call, and where running chunk by chunk could differ from running
//! instruction by instruction: between a store and another access that may touch the same word.
//! It also ends where its instructions have waited long on each other, because the CPU overlaps
//! chunks only while several fit in its window.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::analyze::Facts;
use crate::bytecode::{Bytecode, Instruction, LoopInfo, Output, Rate, Step, Test};
use crate::chunk::Grouping;
use crate::graph::{BlockId, Graph, Kind, Loop, Node, Value};
use crate::level::Level;
use crate::memory::{Access, Memory, MemoryArray, Sharing};
use crate::op::Op;
use crate::registers::Register;
use crate::routine::{Atomic, AtomicOp, Batch, Call, Callee, Contention, element};

/// The cycles of one chain of instructions after which a run ends. From 40 to 90 does about as well.
const LONGEST_CHAIN: u32 = 60;

pub(super) fn schedule(graph: &Graph, facts: &Facts, level: Level) -> Bytecode {
    let mut scheduler = Scheduler {
        graph,
        facts,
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
        has_waits: graph.has_waits,
        grouping: graph.grouping.unwrap_or(Grouping::LOCK_STEP),
    }
}

/// Finished steps, and the two runs after them that are still growing.
#[derive(Default)]
struct StepList {
    steps: Vec<Step>,
    /// Runs before `varying`: nothing uniform depends on anything that varies.
    uniform: Vec<Instruction>,
    varying: Vec<Instruction>,
    /// The kinds of memory that `varying` reaches, each with whether it writes.
    touched: Vec<(Sharing, bool)>,
    /// Where in `varying` the part that must run in order starts.
    in_order_from: Option<usize>,
    /// Roughly the cycle at which each value of `varying` is ready.
    ready: FxHashMap<Value, u32>,
}

impl StepList {
    fn end_runs(&mut self) {
        let in_order_from = self.in_order_from.as_mut().map(std::mem::take);
        let varying = Rate::Varying {
            in_order_from: in_order_from.unwrap_or(self.varying.len()),
        };
        for (rate, code) in [
            (Rate::Uniform, &mut self.uniform),
            (varying, &mut self.varying),
        ] {
            if !code.is_empty() {
                self.steps.push(Step::Run(rate, std::mem::take(code)));
            }
        }
        self.touched.clear();
        self.ready.clear();
    }

    /// Comes before a varying instruction, and ends the run if its operands come too late.
    fn limit_chain(&mut self, value: Value, node: &Node) {
        let operands = node.args.iter().filter_map(|arg| self.ready.get(arg));
        let mut start = operands.copied().max().unwrap_or(0);
        if start > LONGEST_CHAIN && self.in_order_from.is_none() {
            self.end_runs();
            start = 0;
        }
        let (latency, parts) = match node.kind {
            Kind::Load(access) => (25, access.words.into()),
            Kind::Pure(Op::FDiv | Op::FSqrt) => (13, 0),
            Kind::Pure(op) if op.makes_nan() => (4, 0),
            _ => (2, 0),
        };
        let results = Graph::parts(value, parts).chain([value]);
        self.ready
            .extend(results.map(|result| (result, start + latency)));
    }

    fn push(&mut self, varying: bool, instruction: Instruction) {
        if varying {
            &mut self.varying
        } else {
            &mut self.uniform
        }
        .push(instruction);
    }

    fn push_step(&mut self, step: Step) {
        self.end_runs();
        self.steps.push(step);
    }

    fn before_access(&mut self, sharing: Sharing, varying: bool, writes: bool) {
        let conflicts =
            |&(other, written): &(Sharing, bool)| other == sharing && (written || writes);
        let keeps_its_order =
            varying && (sharing == Sharing::PerLane || self.in_order_from.is_some());
        if !keeps_its_order && self.touched.iter().any(conflicts) {
            self.end_runs();
        }
        if varying && !self.touched.contains(&(sharing, writes)) {
            self.touched.push((sharing, writes));
        }
    }
}

/// See [`Scheduler::unbound`].
type Unbound = (Memory, MemoryArray, Register);

struct Scheduler<'a> {
    graph: &'a Graph,
    facts: &'a Facts,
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
            Register::Varying(value.0)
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
                Kind::Region(body) if self.needed(value) => {
                    let test = self.test(value);
                    let body = self.nested(|it| it.block(body));
                    self.list.push_step(Step::If(test, body));
                }
                Kind::Region(body) => self.block(body),
                Kind::InOrder(body) => {
                    // What is pending may join it, if it does not matter when that runs.
                    let changes =
                        |&(sharing, _): &_| !matches!(sharing, Sharing::Constant | Sharing::Batch);
                    if self.list.touched.iter().any(changes) {
                        self.list.end_runs();
                    }
                    self.list.in_order_from = Some(self.list.varying.len());
                    self.block(body);
                    self.list.end_runs();
                    self.list.in_order_from = None;
                }
                Kind::Loop(ref info) => self.repeat(value, info),
                _ if self.needed(value) => self.instruction(value),
                _ => {}
            }
        }
    }

    fn instruction(&mut self, value: Value) {
        let (node, varying) = (self.graph.node(value), self.varies(value));
        if varying {
            self.list.limit_chain(value, node);
        }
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
            Kind::Load(access) => {
                // Only the words from the first that is needed to the last are loaded.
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
                        address: args[0],
                        outputs,
                    },
                );
            }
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
                    (&args, unbound),
                    if returns { words } else { 0 },
                );
            }
            Kind::Call {
                ref callee,
                results,
                ..
            } => self.call_on(value, callee.clone(), (&args, unbound), results),
            _ => unreachable!("no other kind of node is listed in a block"),
        }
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
        let carried: Vec<_> = info
            .carried
            .iter()
            .copied()
            .filter(|&it| self.needed(it))
            .collect();
        for &it in &carried {
            self.compute(
                Op::Copy,
                self.register(it),
                &[self.register(graph.node(it).args[0])],
            );
        }
        let index = self.loops.len();
        let parent = self.enclosing_loop.replace(index);
        self.loops.push(LoopInfo {
            position: info.position,
            parent,
        });

        let mut test = Test::Votes;
        let body = self.nested(|it| {
            it.block(info.body);
            test = match it.test(value) {
                Test::Uniform(again) => Test::Uniform(it.saved(again, &carried)),
                Test::Votes => Test::Votes,
            };
            it.end_turn(info, &carried);
        });
        self.enclosing_loop = parent;
        self.list.push_step(Step::Loop(index, body, test));
    }

    /// Fills the latches, then gives the carried values those of the next turn, all at once.
    fn end_turn(&mut self, info: &Loop, carried: &[Value]) {
        let graph = self.graph;
        for &latch in info
            .latches
            .iter()
            .filter(|&&latch| self.facts.needed[latch.index()])
        {
            let [value, live] = [0, 1].map(|position| graph.node(latch).args[position]);
            let (own, value) = (self.register(latch), self.register(value));
            match live {
                Value::ALL => self.compute(Op::Copy, own, &[value]),
                _ => self.compute(Op::Select, own, &[self.register(live), value, own]),
            }
        }
        let next = |it: &Value| self.saved(self.register(graph.node(*it).args[1]), carried);
        let next: Vec<_> = carried.iter().map(next).collect();
        for varying in [true, false] {
            for (&it, &next) in carried.iter().zip(&next) {
                if self.varies(it) == varying {
                    self.compute(Op::Copy, self.register(it), &[next]);
                }
            }
            self.list.end_runs();
        }
    }

    /// The same value in a register that the end of the turn does not overwrite.
    fn saved(&mut self, register: Register, carried: &[Value]) -> Register {
        let (Register::Uniform(number) | Register::Varying(number)) = register;
        if carried.binary_search(&Value(number)).is_err() {
            return register;
        }
        let spare = match register {
            Register::Uniform(_) => Register::Uniform(self.next_spare),
            Register::Varying(_) => Register::Varying(self.next_spare),
        };
        self.next_spare += 1;
        self.compute(Op::Copy, spare, &[register]);
        spare
    }
}
