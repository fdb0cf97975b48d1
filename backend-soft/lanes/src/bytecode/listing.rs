//! A program as text, which the `trace` log level shows for each one that is compiled.

use std::fmt::{Debug, Formatter, Result};

use super::{Bytecode, Instruction, Rate, Step, Test};
use crate::registers::Register;
use crate::routine::Callee;

impl Debug for Bytecode {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        writeln!(f, "prologue:")?;
        self.list(f, &self.prologue, 1)?;
        writeln!(f, "body:")?;
        self.list(f, &self.body, 1)
    }
}

impl Bytecode {
    fn list(&self, f: &mut Formatter<'_>, steps: &[Step], depth: usize) -> Result {
        let indent = "  ".repeat(depth);
        let test = |test: &Test| match *test {
            Test::Uniform(mask) => self.names([mask]),
            Test::Votes => "voted".into(),
        };
        for step in steps {
            match step {
                Step::Run(rate, code) => {
                    writeln!(
                        f,
                        "{indent}{}:",
                        if *rate == Rate::Uniform {
                            "once"
                        } else {
                            "each chunk"
                        }
                    )?;
                    code.iter()
                        .try_for_each(|it| writeln!(f, "{indent}  {}", self.line(it)))?;
                }
                Step::Call(index) => {
                    let call = &self.calls[*index];
                    let [results, args] =
                        [&call.results, &call.args].map(|it| self.names(it.iter().copied()));
                    match call.callee {
                        Callee::Routine(_) => writeln!(f, "{indent}{results} = call {args}")?,
                        Callee::Packing(packing) => writeln!(f, "{indent}{packing:?} {args}")?,
                        Callee::Pause(pause) => writeln!(f, "{indent}{pause:?} {args}")?,
                    }
                }
                Step::If(condition, body) => {
                    writeln!(f, "{indent}if {}:", test(condition))?;
                    self.list(f, body, depth + 1)?;
                }
                Step::Loop(_, body, again) => {
                    writeln!(f, "{indent}repeat while {}:", test(again))?;
                    self.list(f, body, depth + 1)?;
                }
            }
        }
        Ok(())
    }

    fn line(&self, instruction: &Instruction) -> String {
        let (args, outputs) = instruction.operands();
        let action = match instruction {
            Instruction::Compute { op, .. } => format!("{op:?}"),
            Instruction::Load { access, .. } => {
                format!("load m{}+{}", access.memory.index(), access.offset)
            }
            Instruction::Store { access, .. } => {
                format!("store m{}+{}", access.memory.index(), access.offset)
            }
            Instruction::Vote(_) => "vote".into(),
        };
        let escapes = if outputs.iter().flatten().any(|output| output.escapes) {
            "!"
        } else {
            ""
        };
        let outputs = self.names(outputs.iter().flatten().map(|output| output.register));
        format!("{outputs}{escapes} = {action} {}", self.names(args))
    }

    fn names(&self, registers: impl IntoIterator<Item = Register>) -> String {
        let name = |register: Register| match (register.constant(&self.constants), register) {
            (Some(bits), _) => format!("{bits:#x}"),
            (None, Register::Uniform(number)) => format!("u{number}"),
            (None, Register::Varying(number)) => format!("v{number}"),
        };
        registers
            .into_iter()
            .map(name)
            .collect::<Vec<_>>()
            .join(" ")
    }
}
