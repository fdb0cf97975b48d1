//! Entry points, branches, loops, calls, and the loop over the chunks of each run.

use std::mem::offset_of;
use std::ops::Range;

use dynasmrt::{AssemblyOffset, DynamicLabel, DynasmApi, DynasmLabelApi};
use smallvec::SmallVec;

use super::cache::{Cache, Piece};
use super::encode::{Code, Isa};
use super::{Callback, Context, call_routine, check_time};
use crate::program::{Instruction, Rate, Register, Step, Test};
use crate::run::Line;
use crate::{CHUNK_LANES, Pattern, Program};

/// Assembles general-register instructions.
macro_rules! assemble {
    ($code:expr; $($instructions:tt)*) => {
        dynasmrt::dynasm!($code.asm; .arch x64; $($instructions)*)
    };
}
pub(super) use assemble;

/// With two halves to a chunk, each takes this many instructions in turn: enough that short-lived
/// values do not need twice the registers, and few enough that the CPU overlaps the two.
const TURN_LENGTH: usize = 12;

const CALLERS_CONTROL: i32 = offset_of!(Context, control_words) as i32;
const OWN_CONTROL: i32 = CALLERS_CONTROL + 4;

/// The code, the entries of the prologue and the body, and the constant vectors. `None` if the
/// registers are beyond the reach of a displacement.
pub(super) fn generate(
    program: &Program,
    isa: Isa,
) -> Option<(Vec<u8>, [AssemblyOffset; 2], Vec<Line>)> {
    i32::try_from(program.uniform_registers.max(program.varying_registers) * size_of::<Line>())
        .ok()?;
    let mut code = Code::new(isa);
    let exit = code.asm.new_dynamic_label();
    let mut generator = Generator {
        code,
        exit,
        stride: (program.varying_registers * size_of::<Line>()) as i32,
    };
    let entries = [&program.prologue, &program.body].map(|steps| generator.entry(steps));
    let Generator { mut code, .. } = generator;
    assemble!(code
        ; =>exit
        ; ldmxcsr [rbx + CALLERS_CONTROL]
        ; mov rsp, [rbx + offset_of!(Context, stack) as i32]
        ; pop rax; pop r15; pop r14; pop r13; pop r12; pop rbp; pop rbx
        ; vzeroupper
        ; ret
    );
    Some((code.asm.finalize().ok()?, entries, code.constants))
}

struct Generator {
    code: Code,
    exit: DynamicLabel,
    /// Bytes from the registers of one chunk to those of the next.
    stride: i32,
}

impl Generator {
    fn entry(&mut self, steps: &[Step]) -> AssemblyOffset {
        let start = self.code.asm.offset();
        assemble!(self.code
            ; push rbx; push rbp; push r12; push r13; push r14; push r15; push rax
            ; mov rbx, rdi
            ; mov r14, rsi
            ; stmxcsr [rbx + CALLERS_CONTROL]
            ; ldmxcsr [rbx + OWN_CONTROL]
            ; mov [rbx + offset_of!(Context, stack) as i32], rsp
            ; mov rbp, [rbx + offset_of!(Context, memories) as i32]
            ; mov r12, [rbx + offset_of!(Context, uniform) as i32]
            ; mov r13, [rbx + offset_of!(Context, varying) as i32]
            ; mov r15, [rbx + offset_of!(Context, constants) as i32]
        );
        self.steps(steps);
        assemble!(self.code; jmp =>self.exit);
        start
    }

    fn steps(&mut self, steps: &[Step]) {
        for step in steps {
            match step {
                Step::Run(Rate::Uniform, instructions) => emit_run(&mut self.code, instructions, 1),
                Step::Run(Rate::Varying { .. }, instructions) => self.varying_run(instructions),
                Step::Call(index) => self.call(call_routine, *index),
                Step::If(test, body) => self.narrowing(*test, |it, done| {
                    it.test(*test, done);
                    it.steps(body);
                }),
                Step::Loop(index, body, test) => {
                    self.narrowing(*test, |it, done| it.repeat(*index, body, *test, done))
                }
            }
        }
    }

    /// Emits code that may narrow the active chunks, and may jump to its own end.
    fn narrowing(&mut self, test: Test, emit: impl FnOnce(&mut Self, DynamicLabel)) {
        let (done, narrows) = (
            self.code.asm.new_dynamic_label(),
            matches!(test, Test::Votes),
        );
        if narrows {
            // Twice, to keep the stack aligned for calls.
            assemble!(self.code; push r14; push r14);
        }
        emit(self, done);
        assemble!(self.code; =>done);
        if narrows {
            assemble!(self.code; pop r14; pop r14);
        }
    }

    fn test(&mut self, test: Test, failed: DynamicLabel) {
        match test {
            Test::Uniform(Register::Uniform(number) | Register::Varying(number)) => {
                assemble!(self.code; cmp DWORD [r12 + (number as usize * size_of::<Line>()) as i32], 0);
            }
            Test::Votes => assemble!(self.code; mov r14, r8; test r8, r8),
        }
        assemble!(self.code; jz =>failed);
    }

    fn repeat(&mut self, index: usize, body: &[Step], test: Test, done: DynamicLabel) {
        let turn = self.code.asm.new_dynamic_label();
        assemble!(self.code
            ; mov rax, [rbx + offset_of!(Context, entered) as i32]
            ; mov QWORD [rax + 8 * index as i32], 0
            ; =>turn
        );
        self.steps(body);
        self.test(test, done);
        assemble!(self.code; dec DWORD [rbx + offset_of!(Context, fuel) as i32]; jnz =>turn);
        self.call(check_time, index);
        assemble!(self.code; jmp =>turn);
    }

    fn call(&mut self, callback: Callback, index: usize) {
        assemble!(self.code
            ; vzeroupper
            ; mov rdi, rbx
            ; mov esi, index as i32
            ; mov rdx, r14
            ; mov rax, QWORD callback as usize as i64
            ; ldmxcsr [rbx + CALLERS_CONTROL]
            ; call rax
            ; ldmxcsr [rbx + OWN_CONTROL]
            ; test al, al
            ; jz =>self.exit
        );
    }

    fn varying_run(&mut self, instructions: &[Instruction]) {
        let next_chunk = self.code.asm.new_dynamic_label();
        assemble!(self.code
            ; mov rsi, r14
            ; xor r8d, r8d
            ; =>next_chunk
            ; tzcnt r9, rsi
            ; imul rdi, r9, self.stride
            ; add rdi, r13
        );
        let halves = CHUNK_LANES / self.code.lanes();
        emit_run(&mut self.code, instructions, halves);
        assemble!(self.code; blsr rsi, rsi; jnz =>next_chunk);
    }
}

/// Chooses the machine instructions of one run.
pub(super) struct Emitter<'a> {
    pub code: &'a mut Code,
    pub cache: Cache,
}

/// An instruction for some halves of a chunk. Its pieces are listed half by half.
struct Item<'a> {
    instruction: &'a Instruction,
    reads: SmallVec<[Piece; 6]>,
    writes: SmallVec<[Option<Piece>; 4]>,
}

fn emit_run(code: &mut Code, instructions: &[Instruction], halves: usize) {
    let mut cache = Cache::new(code.isa);
    let mut items = Vec::new();
    for (instruction, halves) in order(instructions, halves) {
        let (args, outputs) = instruction.operands();
        let mut item = Item {
            instruction,
            reads: SmallVec::new(),
            writes: SmallVec::new(),
        };
        for half in halves.clone() {
            item.reads.extend(
                args.iter()
                    .map(|&arg| cache.plan_read(arg, half, items.len() as u32)),
            );
        }
        for half in halves {
            item.writes.extend(
                outputs
                    .iter()
                    .map(|output| output.map(|it| cache.plan_write(it, half))),
            );
        }
        items.push(item);
    }

    let mut emitter = Emitter { code, cache };
    for Item {
        instruction,
        reads,
        writes,
    } in &items
    {
        match **instruction {
            Instruction::Compute { op, .. } => {
                let results: SmallVec<[Piece; 2]> = writes.iter().flatten().copied().collect();
                emitter.compute(op, reads, &results);
            }
            Instruction::Load {
                access,
                address: Register::Uniform(_),
                ..
            } => emitter.load_uniform(access, reads[0], writes),
            Instruction::Load { access, .. } if access.pattern == Pattern::Chunks => {
                emitter.load_uniform(access, reads[0], writes)
            }
            Instruction::Load { access, .. } if access.per_quad => {
                emitter.load_quads(access, reads[0], writes)
            }
            Instruction::Load { access, .. } => emitter.load(access, reads[0], writes),
            Instruction::Store { access, .. } => {
                emitter.store(access, reads[0], reads[1], &reads[2..])
            }
            Instruction::Vote(_) => emitter.vote(reads),
        }
        emitter.cache.advance(reads);
    }
}

/// The order in which to emit each instruction for each half.
fn order(instructions: &[Instruction], halves: usize) -> Vec<(&Instruction, Range<usize>)> {
    let joins_halves = |instruction: &Instruction| match instruction {
        Instruction::Compute { op, .. } => op.crosses_lanes(),
        Instruction::Load { access, .. } => access.per_quad,
        Instruction::Store { .. } => false,
        Instruction::Vote(_) => true,
    };
    // A store stands alone, so that both halves' loads before it are done, and none after it.
    let stands_alone =
        |it: &Instruction| joins_halves(it) || matches!(it, Instruction::Store { .. });
    let mut order = Vec::new();
    let stretches = instructions.chunk_by(|a, b| !stands_alone(a) && !stands_alone(b));
    for turn in stretches.flat_map(|stretch| stretch.chunks(TURN_LENGTH)) {
        if joins_halves(&turn[0]) {
            order.push((&turn[0], 0..halves));
            continue;
        }
        for half in 0..halves {
            order.extend(turn.iter().map(|instruction| (instruction, half..half + 1)));
        }
    }
    order
}
