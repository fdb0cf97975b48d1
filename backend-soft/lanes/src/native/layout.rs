//! Arranges the steps of a program as branches, loops and calls, and orders the instructions of
//! each run.
//!
//! Where a vector register holds less than a chunk, the chunk is cut into *slices* of that length.

use std::ops::Range;

use smallvec::SmallVec;

use super::allocator::{Allocator, Moves, Virtual};
use super::context::{Callback, call_on_halves, call_routine, check_time};
use super::halves::stretches;
use crate::bytecode::{Bytecode, Entry, Instruction, Rate, Step, Test};
use crate::chunk::{CHUNK_LANES, Line};
use crate::routine::{Callee, Pause};

/// The vector registers that an access, or an operation across lanes, may need at once.
const MOST_NEEDED: usize = 16;
/// The same for any other operation.
const MOST_NEEDED_TO_COMPUTE: usize = 7;

/// What a bit of the active set, or of the votes, stands for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Unit {
    Chunk,
    Half,
}

/// The instructions of one instruction set.
pub(super) trait Target {
    type Label: Copy;

    /// How many vector registers it has.
    fn vector_registers(&self) -> usize;
    /// How many lanes one of them holds.
    fn lanes(&self) -> usize;

    /// Emits a [`Function`](super::context::Function) around `body`, and gives where it starts.
    fn function(&mut self, body: impl FnOnce(&mut Self)) -> usize;
    /// Restores the active chunks after `body`.
    fn keeping_active_chunks(&mut self, body: impl FnOnce(&mut Self));
    /// Makes the active set one of halves: each of its low 32 bits becomes two.
    fn split_active_chunks(&mut self);
    /// Clears the votes, and repeats `body` for each active unit. The registers of a second half
    /// start where a chunk's would if they lay 32 bytes further on.
    fn for_each(&mut self, unit: Unit, body: impl FnOnce(&mut Self));

    fn new_label(&mut self) -> Self::Label;
    /// Puts a label here.
    fn bind(&mut self, label: Self::Label);
    fn jump(&mut self, label: Self::Label);
    /// Narrows the active chunks to those that pass a test, and jumps if there are none.
    fn jump_unless(&mut self, test: Test, label: Self::Label);
    /// Tells the watchdog that a loop is entered.
    fn enter_loop(&mut self, index: usize);
    /// Takes one from the fuel, and jumps if any is left.
    fn jump_while_fuel_lasts(&mut self, label: Self::Label);
    /// Calls back into Rust, and returns from the function if it is told to.
    fn call(&mut self, callback: Callback, index: usize);

    /// Where vectors are moved outside any run.
    fn moves(&mut self) -> &mut impl Moves;
    /// Emits one instruction of a run.
    fn instruction(&mut self, vectors: &mut Allocator, item: &Item<'_>);
    /// Comes after the last instruction of each run.
    fn end_run(&mut self) {}

    /// The bytes and the constant vectors, unless the code is too large for its jumps.
    fn finish(self) -> Option<(Vec<u8>, Vec<Line>)>;
}

/// An instruction for some slices of a chunk. Its operands are listed slice by slice.
pub(super) struct Item<'a> {
    pub instruction: &'a Instruction,
    /// The first of those slices.
    #[cfg_attr(not(target_arch = "x86_64"), allow(dead_code))]
    pub slice: usize,
    pub reads: SmallVec<[Virtual; 6]>,
    pub writes: SmallVec<[Option<Virtual>; 4]>,
}

/// Machine code that is not yet executable.
pub(super) struct Assembly {
    pub text: Vec<u8>,
    /// Where each [`Entry`] starts.
    pub entries: [usize; 2],
    pub constants: Vec<Line>,
    /// Whether any of it goes by halves.
    pub has_halves: bool,
}

/// `None` if the program is too large for the displacements of its registers or jumps. `finest` is
/// the smallest unit that the active set has room for.
pub(super) fn assemble(code: &Bytecode, mut target: impl Target, finest: Unit) -> Option<Assembly> {
    i32::try_from(code.uniform_registers.max(code.varying_registers) * size_of::<Line>()).ok()?;
    let mut layout = Layout {
        code,
        may_split: finest == Unit::Half && target.lanes() < CHUNK_LANES,
        unit: Unit::Chunk,
        has_halves: false,
    };
    let entries = [Entry::Prologue, Entry::Body]
        .map(|entry| target.function(|it| layout.steps(it, code.steps(entry), None)));
    let (text, constants) = target.finish()?;
    Some(Assembly {
        text,
        entries,
        constants,
        has_halves: layout.has_halves,
    })
}

struct Layout<'a> {
    code: &'a Bytecode,
    may_split: bool,
    /// What the active set counts in the code at hand.
    unit: Unit,
    has_halves: bool,
}

impl Layout<'_> {
    /// `test` comes after the steps.
    fn steps(&mut self, target: &mut impl Target, steps: &[Step], test: Option<Test>) {
        if !self.may_split || self.unit == Unit::Half {
            return steps.iter().for_each(|step| self.step(target, step));
        }
        for (stretch, by_halves) in stretches(self.code, steps, test) {
            if by_halves {
                (self.unit, self.has_halves) = (Unit::Half, true);
                target.keeping_active_chunks(|it| {
                    it.split_active_chunks();
                    self.steps(it, stretch, None);
                });
                self.unit = Unit::Chunk;
            } else {
                stretch.iter().for_each(|step| self.step(target, step));
            }
        }
    }

    fn step(&mut self, target: &mut impl Target, step: &Step) {
        let (lanes, callback): (_, Callback) = match self.unit {
            Unit::Chunk => (CHUNK_LANES, call_routine),
            Unit::Half => (CHUNK_LANES / 2, call_on_halves),
        };
        match step {
            Step::Run(Rate::Uniform, instructions) => {
                let (mut vectors, items) = plan_run(target, instructions, 1);
                emit_run(target, &mut vectors, &items);
            }
            Step::Run(Rate::Varying { .. }, instructions) => {
                let slices = lanes / target.lanes();
                let (mut vectors, items) = plan_run(target, instructions, slices);
                let is_plain = |it: &Instruction| {
                    !it.crosses_lanes()
                        && !matches!(it, Instruction::Load { .. } | Instruction::Store { .. })
                };
                let reserved = match instructions.iter().all(is_plain) {
                    true => MOST_NEEDED_TO_COMPUTE,
                    false => MOST_NEEDED,
                };
                vectors.pin_uniforms(target.moves(), reserved);
                target.for_each(self.unit, |it| emit_run(it, &mut vectors, &items));
            }
            Step::Call(index) => match self.code.calls[*index].callee {
                // Native code runs only batches that are in lock-step.
                Callee::Pause(Pause::Barrier) => {}
                _ => target.call(callback, *index),
            },
            Step::If(test, body) => narrowing(target, *test, |it, done| {
                it.jump_unless(*test, done);
                self.steps(it, body, None);
            }),
            Step::Loop(index, body, test) => narrowing(target, *test, |it, done| {
                let turn = it.new_label();
                it.enter_loop(*index);
                it.bind(turn);
                self.steps(it, body, Some(*test));
                it.jump_unless(*test, done);
                it.jump_while_fuel_lasts(turn);
                it.call(check_time, *index);
                it.jump(turn);
            }),
        }
    }
}

/// Emits code that may narrow the active set by a test, and may jump to its own end.
fn narrowing<T: Target>(target: &mut T, test: Test, emit: impl FnOnce(&mut T, T::Label)) {
    let body = |it: &mut T| {
        let done = it.new_label();
        emit(it, done);
        it.bind(done);
    };
    match test {
        Test::Votes => target.keeping_active_chunks(body),
        Test::Uniform(_) => body(target),
    }
}

fn plan_run<'a>(
    target: &impl Target,
    instructions: &'a [Instruction],
    slices: usize,
) -> (Allocator, Vec<Item<'a>>) {
    let mut vectors = Allocator::new(target.vector_registers(), target.lanes());
    let mut items = Vec::new();
    for (time, (instruction, slices)) in (0..).zip(order(instructions, slices)) {
        let (args, outputs) = instruction.operands();
        let (mut reads, mut writes) = (SmallVec::new(), SmallVec::new());
        for slice in slices.clone() {
            reads.extend(args.iter().map(|&arg| vectors.plan_read(arg, slice, time)));
        }
        for slice in slices.clone() {
            let plan = |output: &Option<_>| output.map(|it| vectors.plan_write(it, slice, time));
            writes.extend(outputs.iter().map(plan));
        }
        items.push(Item {
            instruction,
            slice: slices.start,
            reads,
            writes,
        });
    }
    (vectors, items)
}

fn emit_run(target: &mut impl Target, vectors: &mut Allocator, items: &[Item<'_>]) {
    for item in items {
        target.instruction(vectors, item);
        vectors.advance(&item.reads);
    }
    target.end_run();
}

/// The order in which to emit each instruction for each slice.
fn order(instructions: &[Instruction], slices: usize) -> Vec<(&Instruction, Range<usize>)> {
    let joins_slices = |it: &Instruction| it.crosses_lanes() || matches!(it, Instruction::Vote(_));
    // A store stands alone, so that all slices' loads before it are done, and none after it.
    let stands_alone =
        |it: &Instruction| joins_slices(it) || matches!(it, Instruction::Store { .. });
    let mut order = Vec::new();
    for stretch in instructions.chunk_by(|a, b| !stands_alone(a) && !stands_alone(b)) {
        if joins_slices(&stretch[0]) {
            order.push((&stretch[0], 0..slices));
            continue;
        }
        for slice in 0..slices {
            order.extend(stretch.iter().map(|it| (it, slice..slice + 1)));
        }
    }
    order
}
