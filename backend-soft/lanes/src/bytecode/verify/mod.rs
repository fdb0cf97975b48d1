//! Checks bytecode before it runs.
//!
//! Generated code trusts every register number and index, and takes a uniform register's first lane
//! for all. A fault of the compiler would so become a stray access, or a result that differs between
//! SIMD levels. One pass over the steps rules both out.

#[cfg(test)]
mod tests;

use super::{Bytecode, Instruction, Rate, Step, Test};
use crate::memory::{Access, Backing, Pattern, ReadAhead, WIDEST_ACCESS};
use crate::op::Op;
use crate::registers::Register;
use crate::routine::Callee;

/// What must hold of all bytecode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Rule {
    /// Each register, memory, call and loop that it names exists.
    Exists,
    /// Nothing writes a constant or the lane's number.
    FixedRegistersStay,
    /// A register is written before it is read.
    WrittenBeforeRead,
    /// A value that is read after its run is marked as escaping.
    EscapesToLaterSteps,
    /// What happens once for the batch reads and writes only uniform registers.
    UniformStaysUniform,
    /// What happens for each chunk writes only varying registers.
    VaryingStaysVarying,
    /// A run votes at most once, for each chunk, and before its part that runs in order.
    VoteIsPlaced,
    /// A test of votes comes right after a vote, but for uniform runs, and for uniform branches
    /// that end with another vote.
    VotesAreFresh,
    /// An access moves one to four words, and has a register for no other.
    AccessFitsItsWords,
    /// Only a load that is not by quads has one address for a chunk.
    PatternSuitsAccess,
    /// Nothing stores into a table.
    TablesStay,
    /// No result of a call shares a register with an argument.
    ResultsAreApart,
    /// A pause has its own arguments, and one condition for each branch and loop around it.
    PauseKnowsItsPlace,
    /// The prologue has only uniform runs and uniform calls of routines.
    PrologueIsUniform,
}

type Verdict = Result<(), Rule>;

fn require(holds: bool, rule: Rule) -> Verdict {
    if holds { Ok(()) } else { Err(rule) }
}

/// What a register holds, at one point of the steps in their written order.
#[derive(Clone, Copy, PartialEq)]
enum Contents {
    Nothing,
    /// A constant, or the lane's number.
    Fixed,
    /// A value that is in memory.
    Stored,
    /// A value that only the step with this number may read.
    Local(u32),
}

impl Bytecode {
    /// Gives the first rule that is broken.
    pub fn verify(&self) -> Verdict {
        let is_uniform = |step: &Step| match *step {
            Step::Call(index) => (self.calls.get(index))
                .is_some_and(|call| call.uniform && matches!(call.callee, Callee::Routine(_))),
            _ => matches!(step, Step::Run(Rate::Uniform, _)),
        };
        require(
            self.prologue.iter().all(is_uniform),
            Rule::PrologueIsUniform,
        )?;
        let mut verifier = Verifier {
            code: self,
            uniform: vec![Contents::Nothing; self.uniform_registers],
            varying: vec![Contents::Nothing; self.varying_registers],
            step: 0,
            depth: 0,
            has_votes: false,
        };
        let constants = (0..self.constants.len() as u32).map(Register::Uniform);
        for register in constants.chain([Register::LANE]) {
            *verifier.contents(register)? = Contents::Fixed;
        }
        verifier.steps(&self.prologue)?;
        verifier.steps(&self.body)
    }
}

struct Verifier<'a> {
    code: &'a Bytecode,
    uniform: Vec<Contents>,
    varying: Vec<Contents>,
    /// Counts the steps and tests so far.
    step: u32,
    /// How many branches and loops are open.
    depth: usize,
    has_votes: bool,
}

impl Verifier<'_> {
    fn steps(&mut self, steps: &[Step]) -> Verdict {
        for step in steps {
            self.step += 1;
            let had_votes = self.has_votes;
            match step {
                Step::Run(rate, instructions) => self.run(*rate, instructions)?,
                Step::Call(index) => self.call(*index)?,
                Step::If(test, body) => {
                    self.test(*test)?;
                    self.nested(body)?;
                }
                Step::Loop(index, body, test) => {
                    require(*index < self.code.loops.len(), Rule::Exists)?;
                    self.has_votes = false;
                    self.nested(body)?;
                    self.test(*test)?;
                }
            }
            self.has_votes &= match step {
                Step::Run(..) => true,
                Step::If(Test::Uniform(_), _) => had_votes,
                _ => false,
            };
        }
        Ok(())
    }

    fn nested(&mut self, steps: &[Step]) -> Verdict {
        self.depth += 1;
        self.steps(steps)?;
        self.depth -= 1;
        Ok(())
    }

    fn test(&mut self, test: Test) -> Verdict {
        self.step += 1;
        let had_votes = std::mem::take(&mut self.has_votes);
        match test {
            Test::Uniform(mask) => self.read(mask, true),
            Test::Votes => require(had_votes, Rule::VotesAreFresh),
        }
    }

    fn run(&mut self, rate: Rate, instructions: &[Instruction]) -> Verdict {
        let (once, mut votes_end) = match rate {
            Rate::Uniform => (true, 0),
            Rate::Varying { in_order_from } => {
                require(in_order_from <= instructions.len(), Rule::Exists)?;
                self.has_votes = false;
                (false, in_order_from)
            }
        };
        for (position, instruction) in instructions.iter().enumerate() {
            let (mut args, outputs) = instruction.operands();
            match instruction {
                // On the first turn of its loop, a latch selects from what it held before.
                Instruction::Compute {
                    op: Op::Select,
                    output,
                    ..
                } if args[2] == output.register => _ = args.pop(),
                Instruction::Compute { .. } => {}
                Instruction::Load { access, .. } => {
                    self.access(access, !access.per_quad)?;
                    let mut spare = outputs.iter().skip(access.words.into());
                    require(spare.all(Option::is_none), Rule::AccessFitsItsWords)?;
                }
                Instruction::Store { access, words, .. } => {
                    let is_table = matches!(self.access(access, false)?, Backing::Table(_));
                    require(!is_table, Rule::TablesStay)?;
                    require(words.len() == access.words.into(), Rule::AccessFitsItsWords)?;
                }
                Instruction::Vote(_) => {
                    require(
                        position < std::mem::take(&mut votes_end),
                        Rule::VoteIsPlaced,
                    )?;
                    self.has_votes = true;
                }
            }
            args.into_iter().try_for_each(|arg| self.read(arg, once))?;
            for output in outputs.into_iter().flatten() {
                self.write(output.register, once, output.escapes)?;
            }
        }
        Ok(())
    }

    /// Gives where the words of the access's memory come from.
    fn access(&self, access: &Access, may_be_by_chunks: bool) -> Result<&Backing, Rule> {
        let width = usize::from(access.words);
        require(
            (1..=WIDEST_ACCESS).contains(&width),
            Rule::AccessFitsItsWords,
        )?;
        require(
            may_be_by_chunks || access.pattern != Pattern::Chunks,
            Rule::PatternSuitsAccess,
        )?;
        if let Pattern::Steps(number) = access.pattern {
            let (count, registers) = (self.code.read_aheads, self.code.varying_registers);
            let exists = number < count && usize::from(count) * ReadAhead::REGISTERS < registers;
            require(exists, Rule::Exists)?;
        }
        let memory = self.code.memories.get(access.memory.index());
        Ok(&memory.ok_or(Rule::Exists)?.backing)
    }

    fn call(&mut self, index: usize) -> Verdict {
        let call = self.code.calls.get(index).ok_or(Rule::Exists)?;
        if let Callee::Pause(pause) = call.callee {
            require(
                call.args.len() == pause.own_args() + self.depth,
                Rule::PauseKnowsItsPlace,
            )?;
        }
        for &arg in call.args.iter().chain([&call.mask]) {
            self.read(arg, call.uniform)?;
            require(!call.results.contains(&arg), Rule::ResultsAreApart)?;
        }
        let once = call.uniform || matches!(call.callee, Callee::Packing(_));
        let mut results = call.results.iter();
        results.try_for_each(|&result| self.write(result, once, true))
    }

    fn contents(&mut self, register: Register) -> Result<&mut Contents, Rule> {
        let contents = match register {
            Register::Uniform(number) => self.uniform.get_mut(number as usize),
            Register::Varying(number) => self.varying.get_mut(number as usize),
        };
        contents.ok_or(Rule::Exists)
    }

    fn read(&mut self, register: Register, once: bool) -> Verdict {
        require(!once || register.is_uniform(), Rule::UniformStaysUniform)?;
        match *self.contents(register)? {
            Contents::Nothing => Err(Rule::WrittenBeforeRead),
            Contents::Local(step) => require(step == self.step, Rule::EscapesToLaterSteps),
            Contents::Fixed | Contents::Stored => Ok(()),
        }
    }

    fn write(&mut self, register: Register, once: bool, escapes: bool) -> Verdict {
        require(!once || register.is_uniform(), Rule::UniformStaysUniform)?;
        require(once || !register.is_uniform(), Rule::VaryingStaysVarying)?;
        let written = if escapes {
            Contents::Stored
        } else {
            Contents::Local(self.step)
        };
        let before = std::mem::replace(self.contents(register)?, written);
        require(before != Contents::Fixed, Rule::FixedRegistersStay)
    }
}
