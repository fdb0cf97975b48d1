//! The interpreter. It runs one instruction over every active chunk before the next, in loops of
//! 16 lanes that the compiler vectorizes for each SIMD level.

use std::sync::atomic::Ordering::Relaxed;

use crate::bytecode::{Entry, Instruction, Rate, Step, Test};
use crate::chunk::{CHUNK_LANES, Chunk, Chunks};
use crate::host::TimedOut;
use crate::memory::Words;
use crate::op::{Visitor, map_lanes};
use crate::registers::{Register, Registers};
use crate::state::{State, TURNS_PER_CHECK};

pub(crate) fn interpret(
    state: &mut State<'_, '_>,
    entry: Entry,
    chunks: Chunks,
) -> Result<(), TimedOut> {
    let steps = state.code.steps(entry);
    Interpreter {
        state,
        votes: 0,
        turns: 0,
    }
    .steps(steps, chunks)
}

struct Interpreter<'s, 'a, 'host> {
    state: &'s mut State<'a, 'host>,
    votes: u64,
    turns: u32,
}

impl Interpreter<'_, '_, '_> {
    fn steps(&mut self, steps: &[Step], active: Chunks) -> Result<(), TimedOut> {
        for step in steps {
            match step {
                Step::Run(Rate::Uniform, code) => _ = self.run(code, Chunks::first(1)),
                Step::Run(Rate::Varying { in_order_from }, code) => {
                    let (at_once, in_order) = code.split_at(*in_order_from);
                    self.votes = self.run(at_once, active);
                    for chunk in active.filter(|_| !in_order.is_empty()) {
                        self.run(in_order, Chunks(1 << chunk));
                    }
                }
                Step::Call(index) => self.state.call(*index, active),
                Step::If(test, body) => {
                    if let Some(taken) = self.passing(*test, active) {
                        self.steps(body, taken)?;
                    }
                }
                Step::Loop(index, body, test) => {
                    self.state.watchdog.entered[*index] = 0;
                    let mut next = Some(active);
                    while let Some(turning) = next {
                        self.steps(body, turning)?;
                        next = self.passing(*test, turning);
                        self.turns = (self.turns + 1) % TURNS_PER_CHECK;
                        if self.turns == 0 {
                            self.state.check_time(*index)?;
                        }
                    }
                }
            }
        }
        Ok(())
    }

    fn passing(&self, test: Test, active: Chunks) -> Option<Chunks> {
        match test {
            Test::Uniform(mask) => (self.state.registers.get(mask, 0)[0] != 0).then_some(active),
            Test::Votes => (self.votes != 0).then_some(Chunks(self.votes)),
        }
    }

    /// Gives the run's votes.
    fn run(&mut self, code: &[Instruction], chunks: Chunks) -> u64 {
        let level = self.state.code.level.simd;
        let State {
            registers,
            memories,
            ..
        } = self.state;
        fearless_simd::dispatch!(level, _ => execute(code, chunks, registers, memories))
    }
}

#[inline(always)]
fn execute(
    code: &[Instruction],
    chunks: Chunks,
    registers: &mut Registers<'_>,
    memories: &[Words<'_>],
) -> u64 {
    let mut votes = 0;
    for instruction in code {
        match *instruction {
            Instruction::Compute { op, output, args } => {
                op.visit(Compute {
                    registers,
                    chunks,
                    output: output.register,
                    args,
                });
            }
            Instruction::Load {
                access,
                address,
                outputs,
            } => {
                let words = memories[access.memory.index()];
                let source_lane = if access.per_quad {
                    0b0110
                } else {
                    CHUNK_LANES - 1
                };
                for chunk in chunks {
                    let address = *registers.get(address, chunk);
                    for (word, output) in outputs.iter().enumerate() {
                        let Some(output) = output else { continue };
                        let load = |lane: usize| {
                            let first = address[lane & source_lane].wrapping_add(access.offset);
                            words.load(first.saturating_add(word as u32))
                        };
                        let loaded = registers.get_mut(output.register, chunk);
                        match output.register {
                            Register::Uniform(_) => *loaded = [load(0); CHUNK_LANES],
                            Register::Varying(_) => loaded
                                .iter_mut()
                                .enumerate()
                                .for_each(|(lane, it)| *it = load(lane)),
                        }
                    }
                }
            }
            Instruction::Store {
                access,
                address,
                mask,
                words: ref values,
            } => {
                let words = memories[access.memory.index()];
                for chunk in chunks {
                    let (address, mask) =
                        (registers.get(address, chunk), registers.get(mask, chunk));
                    for lane in (0..CHUNK_LANES).filter(|&lane| mask[lane] != 0) {
                        let first = address[lane].wrapping_add(access.offset);
                        if words
                            .writable(first.saturating_add(values.len() as u32 - 1))
                            .is_none()
                        {
                            continue;
                        }
                        for (word, &value) in values.iter().enumerate() {
                            if let Some(target) = words.writable(first.wrapping_add(word as u32)) {
                                target.store(registers.get(value, chunk)[lane], Relaxed);
                            }
                        }
                    }
                }
            }
            Instruction::Vote(mask) => {
                for chunk in chunks {
                    let any = registers
                        .get(mask, chunk)
                        .iter()
                        .fold(0, |any, lane| any | lane);
                    votes |= u64::from(any != 0) << chunk;
                }
            }
        }
    }
    votes
}

struct Compute<'r, 'a> {
    registers: &'r mut Registers<'a>,
    chunks: Chunks,
    output: Register,
    args: [Register; 3],
}

impl Compute<'_, '_> {
    #[inline(always)]
    fn each_chunk(self, function: impl Fn([&Chunk; 3]) -> Chunk) {
        let [a, b, c] = self.args;
        for chunk in self.chunks {
            let registers = &*self.registers;
            let result = function([
                registers.get(a, chunk),
                registers.get(b, chunk),
                registers.get(c, chunk),
            ]);
            *self.registers.get_mut(self.output, chunk) = result;
        }
    }
}

impl Visitor for Compute<'_, '_> {
    type Output = ();

    #[inline(always)]
    fn each_lane(self, function: impl Fn(u32, u32, u32) -> u32) {
        self.each_chunk(
            #[inline(always)]
            |operands| map_lanes(&function, operands),
        );
    }

    #[inline(always)]
    fn each_pair(self, function: impl Fn(u64, u64, u64) -> u64) {
        self.each_chunk(
            #[inline(always)]
            |[a, b, c]| {
                let mut result = [0; CHUNK_LANES];
                for even in (0..CHUNK_LANES).step_by(2) {
                    let pair =
                        |words: &Chunk| u64::from(words[even]) | u64::from(words[even + 1]) << 32;
                    let bits = function(pair(a), pair(b), pair(c));
                    (result[even], result[even + 1]) = (bits as u32, (bits >> 32) as u32);
                }
                result
            },
        );
    }

    #[inline(always)]
    fn across_lanes(self, source: impl Fn(usize, u32) -> usize) {
        self.each_chunk(
            #[inline(always)]
            |[a, b, _]| {
                let mut result = [0; CHUNK_LANES];
                for lane in 0..CHUNK_LANES {
                    result[lane] = a[source(lane, b[lane])];
                }
                result
            },
        );
    }
}
