//! The interpreter. It runs one instruction over every active chunk before the next, in loops of
//! 16 lanes that the compiler vectorizes for each SIMD level.

use std::sync::atomic::Ordering::Relaxed;

use crate::bytecode::{Entry, Instruction, Rate, Step, Test};
use crate::chunk::{CHUNK_LANES, Chunk, Chunks};
use crate::lane_set::LaneSet;
use crate::memory::Reach;
use crate::op::{Visitor, map_lanes};
use crate::registers::{Register, Registers};
use crate::state::{State, Stop, TURNS_PER_CHECK};

/// Runs a whole batch from an entry.
pub(crate) fn interpret(state: &mut State<'_, '_>, entry: Entry) -> Result<(), Stop> {
    let (steps, chunks) = (state.code.steps(entry), state.chunks);
    Interpreter { state, votes: 0 }.steps(steps, chunks)
}

/// Runs a fork from after the call at which it stopped.
pub(crate) fn resume(state: &mut State<'_, '_>, call: usize) -> Result<(), Stop> {
    let (code, lanes) = (state.code, state.lanes());
    let narrow = |lanes: &mut LaneSet, &condition| {
        *lanes = state.narrowed(*lanes, condition);
        Some(lanes.chunks())
    };
    let inside: Vec<_> = code.calls[call]
        .conditions()
        .iter()
        .scan(lanes, narrow)
        .collect();
    let path = path_to(&code.body, call).expect("a pause is in the body");
    Interpreter { state, votes: 0 }.resume(&code.body, lanes.chunks(), &path, &inside)
}

/// The position of a call among its steps, then that of each branch and loop around it.
fn path_to(steps: &[Step], call: usize) -> Option<Vec<usize>> {
    steps.iter().enumerate().find_map(|(position, step)| {
        let mut path = match step {
            Step::Call(index) if *index == call => Vec::new(),
            Step::If(_, body) | Step::Loop(_, body, _) => path_to(body, call)?,
            _ => return None,
        };
        path.push(position);
        Some(path)
    })
}

struct Interpreter<'s, 'a, 'host> {
    state: &'s mut State<'a, 'host>,
    votes: u64,
}

impl Interpreter<'_, '_, '_> {
    fn steps(&mut self, steps: &[Step], active: Chunks) -> Result<(), Stop> {
        for step in steps {
            match step {
                Step::Run(Rate::Uniform, code) => _ = self.run(code, Chunks::first(1), true),
                Step::Run(Rate::Varying { in_order_from }, code) => {
                    let (at_once, in_order) = code.split_at(*in_order_from);
                    self.votes = self.run(at_once, active, false);
                    for chunk in active.filter(|_| !in_order.is_empty()) {
                        self.run(in_order, Chunks(1 << chunk), false);
                    }
                }
                Step::Call(index) => self.state.call(*index, active)?,
                Step::If(test, body) => {
                    if let Some(taken) = self.passing(*test, active) {
                        self.steps(body, taken)?;
                    }
                }
                Step::Loop(index, body, test) => {
                    self.state.watchdog.entered[*index] = 0;
                    self.repeat(*index, body, *test, Some(active))?;
                }
            }
        }
        Ok(())
    }

    fn repeat(
        &mut self,
        index: usize,
        body: &[Step],
        test: Test,
        mut next: Option<Chunks>,
    ) -> Result<(), Stop> {
        while let Some(turning) = next {
            self.steps(body, turning)?;
            next = self.end_turn(index, test, turning)?;
        }
        Ok(())
    }

    /// Gives the chunks that go round a loop again.
    fn end_turn(
        &mut self,
        index: usize,
        test: Test,
        turning: Chunks,
    ) -> Result<Option<Chunks>, Stop> {
        let turns = &mut self.state.watchdog.turns;
        *turns = (*turns + 1) % TURNS_PER_CHECK;
        if *turns == 0 {
            self.state.check_time(index)?;
        }
        Ok(self.passing(test, turning))
    }

    /// Goes on from the call at the start of `path`. `inside` has the chunks of each branch and loop
    /// around that call, outermost first; one that has none is left at once.
    fn resume(
        &mut self,
        steps: &[Step],
        active: Chunks,
        path: &[usize],
        inside: &[Chunks],
    ) -> Result<(), Stop> {
        let (&position, path) = path.split_last().expect("a path ends at a call");
        match (&steps[position], inside) {
            (_, [] | [Chunks(0), ..]) => {}
            (Step::If(_, body), &[taken, ref deeper @ ..]) => {
                self.resume(body, taken, path, deeper)?
            }
            (Step::Loop(index, body, test), &[turning, ref deeper @ ..]) => {
                self.resume(body, turning, path, deeper)?;
                let next = self.end_turn(*index, *test, turning)?;
                self.repeat(*index, body, *test, next)?;
            }
            _ => unreachable!("the verifier counts the conditions"),
        }
        self.steps(&steps[position + 1..], active)
    }

    fn passing(&self, test: Test, active: Chunks) -> Option<Chunks> {
        match test {
            Test::Uniform(mask) => (self.state.registers.get(mask, 0)[0] != 0).then_some(active),
            Test::Votes => (self.votes != 0).then_some(Chunks(self.votes)),
        }
    }

    /// Gives the run's votes.
    fn run(&mut self, code: &[Instruction], chunks: Chunks, once: bool) -> u64 {
        let level = self.state.code.level.simd;
        let State {
            registers,
            memories,
            split,
            ..
        } = self.state;
        let fork = split.as_ref().filter(|_| !once);
        let running = fork.map_or(&LaneSet::ALL, |split| &split.own);
        fearless_simd::dispatch!(level, _ => execute(code, chunks, running, registers, *memories))
    }
}

#[inline(always)]
fn execute(
    code: &[Instruction],
    chunks: Chunks,
    running: &LaneSet,
    registers: &mut Registers<'_>,
    memories: Reach<'_>,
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
                let words = memories.get(access.memory);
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
                let words = memories.get(access.memory);
                for chunk in chunks {
                    let address = registers.get(address, chunk);
                    let live = registers.lanes(mask, chunk) & running.0[chunk];
                    for lane in (0..CHUNK_LANES).filter(|&lane| live >> lane & 1 != 0) {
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
                    let live = registers.lanes(mask, chunk) & running.0[chunk];
                    votes |= u64::from(live != 0) << chunk;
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
