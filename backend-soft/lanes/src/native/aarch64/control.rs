//! Entry points, branches, loops and calls.
//!
//! A conditional branch reaches only 1 MB, so each one here skips an unconditional branch.

use std::mem::offset_of;

use dynasmrt::{DynamicLabel, DynasmApi, DynasmLabelApi};
use rustc_hash::FxHashSet;

use super::Emitter;
use super::encode::{Code, PAIR_BYTES, PAIR_LANES, PAIRS, gpr};
use super::replay::Replays;
use crate::bytecode::{Bytecode, Instruction, Test};
use crate::chunk::Line;
use crate::native::allocator::{Allocator, Bank, Moves, Virtual};
use crate::native::context::{Callback, Context};
use crate::native::layout::{Item, Target, Unit};
use crate::registers::Register;

/// The system register of the floating-point mode.
const FPCR: u32 = 0x5a20;
/// Its bit for flushing denormals, with all others clear: to nearest, with NaNs' payloads and no trap.
const FLUSH_DENORMALS: u64 = 1 << 24;

const CALLERS_CONTROL: u32 = offset_of!(Context, control_words) as u32;
/// Bytes for the registers that a function must keep for its caller.
const FRAME_BYTES: i32 = 160;

/// The code of one program, as it is written.
pub(in crate::native) struct Generator<'a> {
    program: &'a Bytecode,
    text: Code,
    /// The latest instructions of the current run, which are not yet in `text`.
    stretch: Code,
    replays: Replays,
    tidy: FxHashSet<Virtual>,
    exit: DynamicLabel,
}

impl<'a> Generator<'a> {
    pub fn new(program: &'a Bytecode) -> Self {
        let mut text = Code::new();
        Self {
            program,
            exit: text.asm.new_dynamic_label(),
            text,
            stretch: Code::new(),
            replays: Replays::default(),
            tidy: FxHashSet::default(),
        }
    }

    /// Sets the windows after the first, as far as a bank of so many registers needs them.
    fn open_windows(&mut self, bank: Bank, registers: usize) {
        let needed = gpr::window_of((registers * size_of::<Line>()).saturating_sub(1) as u32);
        for window in gpr::windows(bank).skip(1).take(needed as usize) {
            assemble!(self.text; add XSP(window), XSP(window - 1), gpr::WINDOW_BYTES);
        }
    }

    fn flush_denormals(&mut self) {
        assemble!(self.text; mov x1, FLUSH_DENORMALS; msr FPCR, x1);
    }

    fn restore_callers_mode(&mut self) {
        assemble!(self.text; ldr w1, [x19, CALLERS_CONTROL]; msr FPCR, x1);
    }

    fn cut_stretch(&mut self, vectors: &Allocator) {
        self.replays.end(&mut self.stretch, &mut self.text);
        self.replays.begin(vectors.contents());
    }
}

impl Target for Generator<'_> {
    type Label = DynamicLabel;

    fn vector_registers(&self) -> usize {
        PAIRS
    }

    fn lanes(&self) -> usize {
        PAIR_LANES as usize
    }

    fn function(&mut self, body: impl FnOnce(&mut Self)) -> usize {
        let start = self.text.asm.offset();
        let [uniform, varying] = [Bank::Uniform, Bank::FirstChunk].map(|it| gpr::windows(it).start);
        assemble!(self.text
            ; stp x29, x30, [sp, -FRAME_BYTES]!
            ; mov x29, sp
            ; stp x19, x20, [sp, 16]; stp x21, x22, [sp, 32]; stp x23, x24, [sp, 48]
            ; stp x25, x26, [sp, 64]; stp x27, x28, [sp, 80]
            ; stp d8, d9, [sp, 96]; stp d10, d11, [sp, 112]
            ; stp d12, d13, [sp, 128]; stp d14, d15, [sp, 144]
            ; mov x19, x0
            ; mov x21, x1
            ; mrs x1, FPCR
            ; str w1, [x19, CALLERS_CONTROL]
            ; ldr X(gpr::MEMORIES), [x19, offset_of!(Context, memories) as u32]
            ; ldr X(gpr::CONSTANTS), [x19, offset_of!(Context, constants) as u32]
            ; ldr X(uniform), [x19, offset_of!(Context, uniform) as u32]
            ; ldr X(varying), [x19, offset_of!(Context, varying) as u32]
        );
        self.open_windows(Bank::Uniform, self.program.uniform_registers);
        self.open_windows(Bank::FirstChunk, self.program.varying_registers);
        self.flush_denormals();
        body(self);
        assemble!(self.text; b =>self.exit);
        start.0
    }

    fn keeping_active_chunks(&mut self, body: impl FnOnce(&mut Self)) {
        assemble!(self.text; str x21, [sp, -16]!);
        body(self);
        assemble!(self.text; ldr x21, [sp], 16);
    }

    fn split_active_chunks(&mut self) {
        // Each step moves the upper half of every group of bits into the gap above it.
        for shift in [16, 8, 4, 2, 1] {
            let groups = u64::MAX / ((1 << shift) + 1);
            assemble!(self.text; orr x21, x21, x21, lsl shift; and x21, x21, groups);
        }
        assemble!(self.text; orr x21, x21, x21, lsl 1);
    }

    fn for_each(&mut self, unit: Unit, body: impl FnOnce(&mut Self)) {
        let [current, first] =
            [Bank::CurrentChunk, Bank::FirstChunk].map(|it| gpr::windows(it).start);
        let stride = self.program.varying_registers * size_of::<Line>();
        let next_unit = self.new_label();
        self.text.number(7, stride as u64);
        assemble!(self.text; mov x4, x21; mov x5, xzr; =>next_unit);
        let start = self.text.asm.offset().0;
        assemble!(self.text; rbit x6, x4; clz x6, x6);
        match unit {
            Unit::Chunk => assemble!(self.text; madd X(current), x6, x7, X(first)),
            Unit::Half => assemble!(self.text
                ; lsr x0, x6, 1
                ; and x1, x6, 1
                ; madd X(current), x0, x7, X(first)
                ; add X(current), X(current), x1, lsl PAIR_BYTES.ilog2()
            ),
        }
        self.open_windows(Bank::CurrentChunk, self.program.varying_registers);
        body(self);
        assemble!(self.text; sub x0, x4, 1; ands x4, x4, x0);
        match self.text.asm.offset().0 - start < 1 << 20 {
            true => assemble!(self.text; b.ne =>next_unit),
            false => assemble!(self.text; b.eq 8; b =>next_unit),
        }
    }

    fn new_label(&mut self) -> DynamicLabel {
        self.text.asm.new_dynamic_label()
    }

    fn bind(&mut self, label: DynamicLabel) {
        assemble!(self.text; =>label);
    }

    fn jump(&mut self, label: DynamicLabel) {
        assemble!(self.text; b =>label);
    }

    fn jump_unless(&mut self, test: Test, label: DynamicLabel) {
        match test {
            Test::Uniform(Register::Uniform(number)) => {
                let uniform = gpr::windows(Bank::Uniform).start;
                let (base, bytes) = self.text.reach(uniform, number * size_of::<Line>() as u32);
                assemble!(self.text; ldr w0, [XSP(base), bytes]; cbnz w0, 8);
            }
            Test::Uniform(Register::Varying(_)) => unreachable!("the verifier refuses it"),
            Test::Votes => assemble!(self.text; mov x21, x5; cbnz x5, 8),
        }
        self.jump(label);
    }

    fn enter_loop(&mut self, index: usize) {
        assemble!(self.text; ldr x0, [x19, offset_of!(Context, entered) as u32]);
        let (base, bytes) = self.text.reach(0, (index * size_of::<u64>()) as u32);
        assemble!(self.text; str xzr, [XSP(base), bytes]);
    }

    fn jump_while_fuel_lasts(&mut self, label: DynamicLabel) {
        let fuel = offset_of!(Context, fuel) as u32;
        assemble!(self.text; ldr w0, [x19, fuel]; subs w0, w0, 1; str w0, [x19, fuel]; b.eq 8);
        self.jump(label);
    }

    fn call(&mut self, callback: Callback, index: usize) {
        self.restore_callers_mode();
        self.text.number(1, index as u64);
        self.text.number(3, callback as usize as u64);
        assemble!(self.text; mov x0, x19; mov x2, x21; blr x3);
        self.flush_denormals();
        assemble!(self.text; tbnz w0, 0, 8; b =>self.exit);
    }

    fn moves(&mut self) -> &mut impl Moves {
        &mut self.text
    }

    fn instruction(&mut self, vectors: &mut Allocator, item: &Item<'_>) {
        // What has a side effect must never be replayed, so it is a stretch of its own.
        let stands_alone = matches!(
            item.instruction,
            Instruction::Store { .. } | Instruction::Vote(_)
        );
        if stands_alone {
            self.cut_stretch(vectors);
        }
        let start = self.stretch.asm.offset().0;
        let mut emitter = Emitter {
            code: &mut self.stretch,
            vectors,
            constants: &self.program.constants,
            tidy: &mut self.tidy,
        };
        emitter.emit(item);
        if stands_alone
            || !self
                .replays
                .follow(&self.stretch, start, vectors.contents())
        {
            self.cut_stretch(vectors);
        }
    }

    fn end_run(&mut self) {
        self.replays.end(&mut self.stretch, &mut self.text);
        self.tidy.clear();
    }

    fn finish(mut self) -> Option<(Vec<u8>, Vec<Line>)> {
        self.bind(self.exit);
        self.restore_callers_mode();
        assemble!(self.text
            ; mov sp, x29
            ; ldp x19, x20, [sp, 16]; ldp x21, x22, [sp, 32]; ldp x23, x24, [sp, 48]
            ; ldp x25, x26, [sp, 64]; ldp x27, x28, [sp, 80]
            ; ldp d8, d9, [sp, 96]; ldp d10, d11, [sp, 112]
            ; ldp d12, d13, [sp, 128]; ldp d14, d15, [sp, 144]
            ; ldp x29, x30, [sp], FRAME_BYTES
            ; ret
        );
        self.replays.finish(&mut self.text);
        Some((self.text.asm.finalize().ok()?, self.stretch.constants.lines))
    }
}
