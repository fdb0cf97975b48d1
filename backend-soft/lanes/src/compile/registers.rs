//! Gives values as few registers as will do, so that a batch stays in the first-level cache.

use crate::bytecode::{Bytecode, Instruction, Step, Test};
use crate::graph::Value;
use crate::registers::Register;
use crate::routine::Call;

/// Renumbers the registers of a program in which each value has its own.
pub(super) fn allocate(constants: impl Iterator<Item = (Value, u32)>, code: &mut Bytecode) {
    let mut lives = Lives {
        of: vec![Life::default(); code.varying_registers],
        ..Lives::default()
    };
    walk(&mut code.prologue, &mut code.calls, &mut lives);
    // The body runs many times, so what it takes from the prologue must outlive it.
    lives.enter_loop();
    walk(&mut code.body, &mut code.calls, &mut lives);
    lives.leave_loop();

    let mut numbers = vec![0; lives.of.len()];
    let mut is_placed = vec![false; numbers.len()];
    is_placed[Value::LANE.index()] = true;
    for (constant, bits) in constants.filter(|(it, _)| lives.of[it.index()].mentioned) {
        numbers[constant.index()] = code.constants.len() as u32;
        is_placed[constant.index()] = true;
        code.constants.push(bits);
    }
    let mut to_place: Vec<_> = (0..numbers.len())
        .filter(|&index| lives.of[index].mentioned && !is_placed[index])
        .collect();

    let mut by_end = to_place.clone();
    by_end.sort_by_key(|&index| lives.of[index].end);
    to_place.sort_by_key(|&index| lives.of[index].start);
    let mut ended = by_end.into_iter().peekable();
    let mut counts = [code.constants.len() as u32, 1];
    let mut free: [Vec<u32>; 3] = Default::default();
    for index in to_place {
        let life = &lives.of[index];
        while let Some(old) = ended.next_if(|&old| lives.of[old].end < life.start) {
            free[lives.of[old].pool()].push(numbers[old]);
        }
        numbers[index] = free[life.pool()].pop().unwrap_or_else(|| {
            let count = &mut counts[usize::from(life.varying)];
            *count += 1;
            *count - 1
        });
    }
    [code.uniform_registers, code.varying_registers] = counts.map(|count| count as usize);

    let mut renumber = Renumber {
        numbers,
        lives: lives.of,
    };
    walk(&mut code.prologue, &mut code.calls, &mut renumber);
    walk(&mut code.body, &mut code.calls, &mut renumber);
}

/// Sees every mention of a register, in the order of execution.
pub(super) trait Walker {
    fn read(&mut self, register: &mut Register);
    /// Gives whether the value is needed after its run.
    fn write(&mut self, register: &mut Register) -> bool;
    /// What is written after this may share a register with what was last read before it.
    fn tick(&mut self) {}
    fn next_step(&mut self) {}
    fn enter_loop(&mut self) {}
    fn leave_loop(&mut self) {}
}

pub(super) fn walk(steps: &mut [Step], calls: &mut [Call], walker: &mut impl Walker) {
    for step in steps {
        walker.next_step();
        match step {
            Step::Run(_, code) => code.iter_mut().for_each(|it| walk_instruction(it, walker)),
            Step::Call(index) => {
                let Call {
                    mask,
                    args,
                    results,
                    ..
                } = &mut calls[*index];
                args.iter_mut()
                    .chain([mask])
                    .for_each(|arg| walker.read(arg));
                for result in results {
                    walker.write(result);
                }
            }
            Step::If(test, body) => {
                walk_test(test, walker);
                walk(body, calls, walker);
            }
            Step::Loop(_, body, test) => {
                walker.enter_loop();
                walk(body, calls, walker);
                walker.next_step();
                walk_test(test, walker);
                walker.leave_loop();
            }
        }
    }
}

fn walk_test(test: &mut Test, walker: &mut impl Walker) {
    if let Test::Uniform(mask) = test {
        walker.read(mask);
    }
}

fn walk_instruction(instruction: &mut Instruction, walker: &mut impl Walker) {
    match instruction {
        Instruction::Compute { output, args, .. } => {
            args.iter_mut().for_each(|arg| walker.read(arg));
            walker.tick();
            output.escapes = walker.write(&mut output.register);
        }
        Instruction::Load {
            address, outputs, ..
        } => {
            walker.read(address);
            for output in outputs.iter_mut().flatten() {
                output.escapes = walker.write(&mut output.register);
            }
        }
        Instruction::Store {
            address,
            mask,
            words,
            ..
        } => {
            words
                .iter_mut()
                .chain([address, mask])
                .for_each(|arg| walker.read(arg));
        }
        Instruction::Vote(mask) => walker.read(mask),
    }
    walker.tick();
}

#[derive(Clone, Default)]
struct Life {
    mentioned: bool,
    varying: bool,
    escapes: bool,
    start: u32,
    end: u32,
    /// The step that first mentions it.
    step: u32,
    /// The start of the loop that it was last stretched over.
    stretched: Option<u32>,
}

impl Life {
    /// Values that native code never stores have registers of their own, which it never touches.
    fn pool(&self) -> usize {
        usize::from(self.varying) + usize::from(self.varying && self.escapes)
    }
}

#[derive(Default)]
struct Lives {
    of: Vec<Life>,
    now: u32,
    step: u32,
    /// For each loop entered, its start and the values that must live to its end.
    loops: Vec<(u32, Vec<usize>)>,
}

impl Lives {
    fn mention(&mut self, register: Register, reads: bool) {
        let number = register.number();
        let life = &mut self.of[number as usize];
        if !life.mentioned {
            let varying = matches!(register, Register::Varying(_));
            *life = Life {
                mentioned: true,
                varying,
                start: self.now,
                step: self.step,
                ..Life::default()
            };
            // A latch reads what the turn before left in it, so it lives through its whole loop.
            if reads && let Some(&(loop_start, _)) = self.loops.last() {
                (life.start, life.escapes) = (loop_start - 1, true);
            }
        }
        life.end = self.now;
        life.escapes |= life.step != self.step;
        let outermost_entered_since = self.loops.iter_mut().find(|(start, _)| *start > life.start);
        if let Some((start, stretched)) = outermost_entered_since
            && life.stretched.replace(*start) != Some(*start)
        {
            stretched.push(number as usize);
        }
    }
}

impl Walker for Lives {
    fn read(&mut self, register: &mut Register) {
        self.mention(*register, true);
    }

    fn write(&mut self, register: &mut Register) -> bool {
        self.mention(*register, false);
        false
    }

    fn tick(&mut self) {
        self.now += 1;
    }

    fn next_step(&mut self) {
        self.step += 1;
        self.now += 1;
    }

    fn enter_loop(&mut self) {
        self.now += 2;
        self.loops.push((self.now, Vec::new()));
    }

    fn leave_loop(&mut self) {
        self.now += 1;
        for index in self
            .loops
            .pop()
            .into_iter()
            .flat_map(|(_, stretched)| stretched)
        {
            self.of[index].end = self.now;
        }
    }
}

struct Renumber {
    numbers: Vec<u32>,
    lives: Vec<Life>,
}

impl Walker for Renumber {
    fn read(&mut self, register: &mut Register) {
        self.write(register);
    }

    fn write(&mut self, register: &mut Register) -> bool {
        let (Register::Uniform(number) | Register::Varying(number)) = register;
        let escapes = self.lives[*number as usize].escapes;
        *number = self.numbers[*number as usize];
        escapes
    }
}
