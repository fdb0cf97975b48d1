//! Entry points, branches, loops and calls.

use std::mem::offset_of;

use dynasmrt::{DynamicLabel, DynasmApi, DynasmLabelApi};

use super::Emitter;
use super::encode::{Code, Isa};
use super::likely::Pending;
use crate::bytecode::{Bytecode, Test};
use crate::chunk::Line;
use crate::native::allocator::{Allocator, Moves};
use crate::native::context::{Callback, Context};
use crate::native::layout::{Item, Target, Unit};
use crate::registers::Register;

/// MXCSR with every exception masked, and with flush-to-zero and denormals-are-zero.
const FLUSH_DENORMALS: i32 = 0x9fc0;

const CALLERS_CONTROL: i32 = offset_of!(Context, control_words) as i32;
const OWN_CONTROL: i32 = CALLERS_CONTROL + 4;

/// The code of one program, as it is written.
pub(in crate::native) struct Generator {
    code: Code,
    pending: Pending,
    exit: DynamicLabel,
    /// Bytes from the registers of one chunk to those of the next.
    stride: i32,
    constants: Vec<u32>,
}

impl Generator {
    pub fn new(isa: Isa, program: &Bytecode) -> Self {
        let mut code = Code::new(isa);
        Self {
            exit: code.asm.new_dynamic_label(),
            stride: (program.varying_registers * size_of::<Line>()) as i32,
            constants: program.constants.clone(),
            code,
            pending: Pending::default(),
        }
    }

    fn emitter<'a>(&'a mut self, vectors: &'a mut Allocator) -> Emitter<'a> {
        Emitter {
            code: &mut self.code,
            vectors,
            constants: &self.constants,
            varying_registers: self.stride as usize / size_of::<Line>(),
            pending: &mut self.pending,
        }
    }
}

impl Target for Generator {
    type Label = DynamicLabel;

    fn vector_registers(&self) -> usize {
        match self.code.isa {
            Isa::Avx2 => 16,
            Isa::Avx512 => 32,
        }
    }

    fn lanes(&self) -> usize {
        self.code.lanes()
    }

    fn function(&mut self, body: impl FnOnce(&mut Self)) -> usize {
        let start = self.code.asm.offset();
        assemble!(self.code
            ; push rbx; push rbp; push r12; push r13; push r14; push r15; push rax
            ; mov rbx, rdi
            ; mov r14, rsi
            ; stmxcsr [rbx + CALLERS_CONTROL]
            ; mov DWORD [rbx + OWN_CONTROL], FLUSH_DENORMALS
            ; ldmxcsr [rbx + OWN_CONTROL]
            ; mov [rbx + offset_of!(Context, stack) as i32], rsp
            ; mov rbp, [rbx + offset_of!(Context, memories) as i32]
            ; mov r12, [rbx + offset_of!(Context, uniform) as i32]
            ; mov r13, [rbx + offset_of!(Context, varying) as i32]
            ; mov r15, [rbx + offset_of!(Context, constants) as i32]
        );
        body(self);
        assemble!(self.code; jmp =>self.exit);
        start.0
    }

    fn keeping_active_chunks(&mut self, body: impl FnOnce(&mut Self)) {
        // Twice, to keep the stack aligned for calls.
        assemble!(self.code; push r14; push r14);
        body(self);
        assemble!(self.code; pop r14; pop r14);
    }

    fn split_active_chunks(&mut self) {
        assemble!(self.code
            ; mov rax, QWORD 0x5555_5555_5555_5555
            ; pdep r14, r14, rax
            ; lea r14, [r14 + r14 * 2]
        );
    }

    fn for_each(&mut self, unit: Unit, body: impl FnOnce(&mut Self)) {
        let next_unit = self.code.asm.new_dynamic_label();
        assemble!(self.code; mov rsi, r14; xor r8d, r8d; =>next_unit; tzcnt r9, rsi);
        match unit {
            Unit::Chunk => assemble!(self.code; imul rdi, r9, self.stride; add rdi, r13),
            // Each half takes 32 bytes, and each chunk the rest of its stride.
            Unit::Half => assemble!(self.code
                ; mov edi, r9d
                ; shr edi, 1
                ; imul rdi, rdi, self.stride - size_of::<Line>() as i32
                ; lea eax, [r9 * 8]
                ; add rdi, r13
                ; lea rdi, [rdi + rax * 4]
            ),
        }
        body(self);
        assemble!(self.code; blsr rsi, rsi; jnz =>next_unit);
    }

    fn new_label(&mut self) -> DynamicLabel {
        self.code.asm.new_dynamic_label()
    }

    fn bind(&mut self, label: DynamicLabel) {
        assemble!(self.code; =>label);
    }

    fn jump(&mut self, label: DynamicLabel) {
        assemble!(self.code; jmp =>label);
    }

    fn jump_unless(&mut self, test: Test, label: DynamicLabel) {
        match test {
            Test::Uniform(Register::Uniform(number)) => {
                assemble!(self.code; cmp DWORD [r12 + (number as usize * size_of::<Line>()) as i32], 0);
            }
            Test::Uniform(Register::Varying(_)) => unreachable!("the verifier refuses it"),
            Test::Votes => assemble!(self.code; mov r14, r8; test r8, r8),
        }
        assemble!(self.code; jz =>label);
    }

    fn enter_loop(&mut self, index: usize) {
        assemble!(self.code
            ; mov rax, [rbx + offset_of!(Context, entered) as i32]
            ; mov QWORD [rax + 8 * index as i32], 0
        );
    }

    fn jump_while_fuel_lasts(&mut self, label: DynamicLabel) {
        assemble!(self.code; dec DWORD [rbx + offset_of!(Context, fuel) as i32]; jnz =>label);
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

    fn moves(&mut self) -> &mut impl Moves {
        &mut self.code
    }

    fn instruction(&mut self, vectors: &mut Allocator, item: &Item<'_>) {
        self.emitter(vectors).emit(item);
    }

    fn end_run(&mut self) {
        self.pending.end_run();
    }

    fn finish(mut self) -> Option<(Vec<u8>, Vec<Line>)> {
        self.emitter(&mut Allocator::default()).detours();
        let Self { mut code, exit, .. } = self;
        assemble!(code
            ; =>exit
            ; ldmxcsr [rbx + CALLERS_CONTROL]
            ; mov rsp, [rbx + offset_of!(Context, stack) as i32]
            ; pop rax; pop r15; pop r14; pop r13; pop r12; pop rbp; pop rbx
            ; vzeroupper
            ; ret
        );
        Some((code.asm.finalize().ok()?, code.constants.lines))
    }
}
