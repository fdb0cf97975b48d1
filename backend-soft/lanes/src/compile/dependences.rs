//! Finds which instructions of a run must keep their order.

use smallvec::SmallVec;

use crate::bytecode::Instruction;
use crate::memory::{MemoryInfo, Sharing};

/// How an instruction is tied to the others of its run, which are named by their positions.
#[derive(Clone, Default)]
pub(super) struct Dependences {
    /// Those whose results it reads, each once.
    pub sources: SmallVec<[u32; 4]>,
    /// How many read its results.
    pub readers: u32,
    /// Those that must come after it.
    pub followers: SmallVec<[u32; 4]>,
    /// How often it is among the followers of others.
    pub blockers: u32,
}

/// The instruction that last wrote a register or memory, and those that have read it since.
#[derive(Clone, Default)]
struct Uses {
    writer: Option<u32>,
    readers: SmallVec<[u32; 4]>,
}

impl Uses {
    /// Gives the instruction that must come before a read.
    fn read(&mut self, reader: u32) -> Option<u32> {
        self.readers.push(reader);
        self.writer
    }

    /// Gives the instructions that must come before a write.
    fn write(&mut self, writer: u32) -> impl Iterator<Item = u32> {
        self.readers.drain(..).chain(self.writer.replace(writer))
    }
}

/// Goes through the varying runs of one program.
pub(super) struct Tracker<'a> {
    memories: &'a [MemoryInfo],
    /// Those of each varying register, with the number of the run that they are of.
    registers: Vec<(u32, Uses)>,
    run: u32,
}

impl<'a> Tracker<'a> {
    pub fn new(memories: &'a [MemoryInfo], varying_registers: usize) -> Self {
        Self {
            memories,
            registers: vec![Default::default(); varying_registers],
            run: 0,
        }
    }

    fn uses(&mut self, register: u32) -> &mut Uses {
        let (run, uses) = &mut self.registers[register as usize];
        if std::mem::replace(run, self.run) != self.run {
            *uses = Uses::default();
        }
        uses
    }

    /// Those of each instruction of a run.
    pub fn dependences(&mut self, code: &[Instruction]) -> Vec<Dependences> {
        self.run += 1;
        let mut all = vec![Dependences::default(); code.len()];
        // Memories may overlap, so all that can change count as one.
        let mut memory = Uses::default();
        let mut before = Vec::new();
        for (index, instruction) in (0..).zip(code) {
            let (args, outputs) = instruction.operands();
            for arg in args.iter().filter(|it| !it.is_uniform()) {
                let source = self.uses(arg.number()).read(index);
                if let Some(source) = source.filter(|it| !before.contains(it)) {
                    all[source as usize].readers += 1;
                    all[index as usize].sources.push(source);
                    before.push(source);
                }
            }
            for output in outputs.iter().flatten() {
                before.extend(self.uses(output.register.number()).write(index));
            }
            match instruction {
                Instruction::Store { .. } => before.extend(memory.write(index)),
                Instruction::Load { access, .. } => {
                    let sharing = self.memories[access.memory.index()].sharing;
                    if !matches!(sharing, Sharing::Constant | Sharing::Batch) {
                        before.extend(memory.read(index));
                    }
                }
                Instruction::Compute { .. } | Instruction::Vote(_) => {}
            }
            for earlier in before.drain(..).filter(|&it| it != index) {
                all[earlier as usize].followers.push(index);
                all[index as usize].blockers += 1;
            }
        }
        all
    }
}
