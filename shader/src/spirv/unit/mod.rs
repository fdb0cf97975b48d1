//! Reads a module once, and indexes what does not depend on the entry point or on specialization.

mod binary;
mod blocks;
mod capabilities;
mod decorations;
mod lines;

use rustc_hash::FxHashMap;
use spirv::{
    AddressingModel, Capability, Decoration, ExecutionModel, NonsemanticShaderDebuginfo100Op, Op,
};

pub use binary::Operands;
pub use blocks::{BasicBlock, FunctionCode, Merge, Phi};
pub use decorations::Decorations;

use super::{Id, Result, ensure, limits::MAX_ENTRY_POINTS};
use crate::ir::{Scalar, Source, Span, Stage};
use crate::specialization::Specializer;
use crate::{Diagnostic, Diagnostics, ShaderSource};
use binary::Instruction;
use decorations::{DecorationTable, Target};
use lines::Lines;

/// A module whose layout is right. Its instructions are named by their positions.
#[derive(Default)]
pub(crate) struct Unit {
    words: Vec<u32>,
    /// Those that only carry debug information have become `OpNop`.
    instructions: Vec<Instruction>,
    pub(super) spans: Vec<Span>,
    /// The listing, and then the user's files.
    pub(super) sources: Vec<Source>,
    pub(super) entry_points: Vec<EntryPoint>,
    /// The instructions that set an execution mode.
    pub(super) modes: Vec<usize>,
    /// The instructions that declare a type, a constant or a global variable.
    pub(super) declarations: Vec<usize>,
    pub(super) functions: FxHashMap<Id, FunctionCode>,
    pub(super) decorations: DecorationTable,
    pub(super) instruction_sets: FxHashMap<Id, InstructionSet>,
    pub(super) layered_subpass_inputs: bool,
    pub(super) for_driver: bool,
    /// The instruction that holds each name, and each `OpString`.
    names: FxHashMap<Target, usize>,
    strings: FxHashMap<Id, usize>,
}

pub(super) struct EntryPoint {
    pub name: String,
    pub stage: Stage,
    pub function: Id,
    /// The global variables that it lists.
    pub interface: Vec<Id>,
    /// The position of its `OpEntryPoint`.
    pub position: usize,
}

/// A set of extended instructions.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum InstructionSet {
    Glsl,
    DebugPrintf,
    DebugInfo,
    /// One that has no effect on what the shader does.
    Ignored,
}

/// Reads a module, and declares its specialization constants.
pub(crate) fn parse(
    source: &ShaderSource,
    specializer: &mut Specializer<'_>,
) -> std::result::Result<Unit, Diagnostics> {
    let general =
        |message| Diagnostics::new(vec![Diagnostic::general(message)], vec![source.root()]);
    let words = binary::words(&source.binary).map_err(general)?;
    let instructions = binary::instructions(&words).map_err(general)?;
    let (listing, spans) = lines::listing(source.root(), &instructions);
    let mut reader = Reader {
        words: &words,
        unit: Unit {
            spans,
            sources: vec![listing],
            instructions,
            layered_subpass_inputs: source.layered_subpass_inputs,
            for_driver: source.for_driver,
            ..Unit::default()
        },
        lines: Lines::default(),
        function: None,
        integers: FxHashMap::default(),
        constants: Vec::new(),
    };
    for position in 0..reader.unit.instructions.len() {
        let read = reader.read(position);
        read.map_err(|message| reader.unit.error(position, &message))?;
    }
    if reader.function.is_some() {
        return Err(general("the module is cut short, in a function".into()));
    }
    if reader.unit.entry_points.is_empty() {
        return Err(general("the module has no entry point".into()));
    }
    let (mut unit, constants) = (reader.unit, reader.constants);
    reader.lines.finish(&mut unit.sources, &mut unit.spans);
    unit.words = words;
    for id in constants {
        if let Some(number) = unit.decorations.of(id).get(Decoration::SpecId) {
            let name = unit.name(id, None);
            (specializer.declare(Some(number), name.as_deref(), Scalar::U32)).map_err(general)?;
        }
    }
    Ok(unit)
}

impl Unit {
    /// The name and the stage of each entry point.
    pub(crate) fn entry_points(&self) -> impl Iterator<Item = (&str, Stage)> {
        let entry_points = self.entry_points.iter();
        entry_points.map(|entry| (entry.name.as_str(), entry.stage))
    }

    pub(super) fn instruction(&self, position: usize) -> (Op, Operands<'_>) {
        let instruction = self.instructions[position];
        (instruction.op, instruction.operands(&self.words))
    }

    /// What debug information calls an id, or a member of that structure.
    pub(super) fn name(&self, id: Id, member: Option<u32>) -> Option<String> {
        let (_, mut operands) = self.instruction(*self.names.get(&(id, member))?);
        operands.nth(member.is_some().into());
        operands.string().ok().filter(|name| !name.is_empty())
    }

    /// The name of an id, or else its number.
    pub(super) fn label(&self, id: Id) -> String {
        self.name(id, None).unwrap_or_else(|| format!("%{id}"))
    }

    pub(super) fn string(&self, id: Id) -> Result<String> {
        self.string_operands(&self.words, id)?.string()
    }

    fn string_operands<'w>(&self, words: &'w [u32], id: Id) -> Result<Operands<'w>> {
        let position = self.strings.get(&id);
        let position = *position.ok_or_else(|| format!("%{id} is no string"))?;
        let mut operands = self.instructions[position].operands(words);
        operands.next();
        Ok(operands)
    }

    /// An error in one instruction.
    pub(super) fn error(&self, position: usize, message: &str) -> Diagnostics {
        let (op, number) = (self.instructions[position].op, position + 1);
        let message = format!("Op{op:?}, instruction {number}: {message}");
        let error = Diagnostic::new(self.spans[position], message);
        Diagnostics::new(vec![error], self.sources.clone())
    }
}

struct Reader<'w> {
    words: &'w [u32],
    unit: Unit,
    lines: Lines,
    /// The function that is being read.
    function: Option<FunctionCode>,
    /// The first word of each constant, by which `DebugLine` gives its numbers.
    integers: FxHashMap<Id, u32>,
    /// The scalar specialization constants.
    constants: Vec<Id>,
}

impl Reader<'_> {
    fn read(&mut self, position: usize) -> Result {
        let instruction = self.unit.instructions[position];
        let (op, operands) = (instruction.op, instruction.operands(self.words));
        if self.read_debug_information(op, operands)? {
            self.unit.instructions[position].op = Op::Nop;
            return Ok(());
        }
        match (op, &mut self.function) {
            (Op::FunctionEnd, function @ Some(_)) => {
                self.lines.forget();
                let code = function.take().map(FunctionCode::finish).transpose()?;
                self.unit.functions.extend(code.map(|code| (code.id, code)));
            }
            (_, Some(function)) => {
                self.lines.mark(position);
                function.add(position, op, operands)?;
            }
            (Op::Function, None) => self.function = Some(FunctionCode::new(operands)?),
            (_, None) => self.read_global(position, op, operands)?,
        }
        Ok(())
    }

    /// Reads an instruction that is outside all functions.
    fn read_global(&mut self, position: usize, op: Op, mut operands: Operands<'_>) -> Result {
        let unit = &mut self.unit;
        match op {
            Op::Capability => {
                let capability = operands.choice("capability", Capability::from_u32)?;
                ensure!(
                    capabilities::is_supported(capability),
                    "the capability {capability:?} is not supported"
                );
            }
            Op::ExtInstImport => {
                let id = operands.word()?;
                let set = instruction_set(&operands.string()?)?;
                unit.instruction_sets.insert(id, set);
            }
            Op::MemoryModel => {
                let model = operands.choice("addressing model", AddressingModel::from_u32)?;
                ensure!(
                    matches!(
                        model,
                        AddressingModel::Logical | AddressingModel::PhysicalStorageBuffer64
                    ),
                    "the addressing model {model:?} is not supported"
                );
            }
            Op::EntryPoint => {
                ensure!(
                    unit.entry_points.len() < MAX_ENTRY_POINTS,
                    "the module has more than {MAX_ENTRY_POINTS} entry points"
                );
                unit.entry_points.push(EntryPoint {
                    stage: stage(operands.choice("execution model", ExecutionModel::from_u32)?)?,
                    function: operands.word()?,
                    name: operands.string()?,
                    interface: operands.collect(),
                    position,
                });
            }
            Op::ExecutionMode | Op::ExecutionModeId => unit.modes.push(position),
            Op::String => _ = unit.strings.insert(operands.word()?, position),
            Op::Name => _ = unit.names.insert((operands.word()?, None), position),
            Op::MemberName => _ = unit.names.insert(member(&mut operands)?, position),
            Op::Decorate => unit.decorations.add((operands.word()?, None), operands)?,
            Op::MemberDecorate => unit.decorations.add(member(&mut operands)?, operands)?,
            Op::GroupDecorate | Op::GroupMemberDecorate => {
                let group = operands.word()?;
                while !operands.is_empty() {
                    let target = match op {
                        Op::GroupDecorate => (operands.word()?, None),
                        _ => member(&mut operands)?,
                    };
                    unit.decorations.add_group(target, group);
                }
            }
            // An extension matters only through its capabilities and instructions.
            Op::Extension
            | Op::SourceExtension
            | Op::ModuleProcessed
            | Op::DecorationGroup
            | Op::DecorateId
            | Op::DecorateString
            | Op::MemberDecorateString => {}
            Op::Constant => {
                let [_, id, word] = operands.words()?;
                self.integers.insert(id, word);
                unit.declarations.push(position);
            }
            Op::SpecConstant | Op::SpecConstantTrue | Op::SpecConstantFalse => {
                self.constants.extend(operands.nth(1));
                unit.declarations.push(position);
            }
            _ => unit.declarations.push(position),
        }
        Ok(())
    }

    /// Gives whether the instruction has no other effect.
    fn read_debug_information(&mut self, op: Op, mut operands: Operands<'_>) -> Result<bool> {
        match op {
            Op::Nop | Op::NoLine => {}
            Op::Line => {
                let [file, line] = operands.words()?;
                let file = self.file(file);
                self.lines.go_to(file, line);
            }
            Op::Source => {
                if let Some(file) = operands.nth(2).filter(|_| !operands.is_empty()) {
                    let file = self.file(file);
                    self.lines.set_text(file, operands.bytes()?);
                }
            }
            Op::SourceContinued => self.lines.continue_text(&operands.bytes()?),
            Op::ExtInst | Op::ExtInstWithForwardRefsKHR => {
                let [_, id, set, number] = operands.words()?;
                match self.unit.instruction_sets.get(&set) {
                    Some(InstructionSet::DebugInfo) => {
                        self.read_debug_info(id, number, operands)?
                    }
                    Some(InstructionSet::Ignored) => {}
                    _ => return Ok(false),
                }
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Reads an instruction of `NonSemantic.Shader.DebugInfo`, whose versions agree on these.
    fn read_debug_info(&mut self, id: Id, number: u32, mut operands: Operands<'_>) -> Result {
        use NonsemanticShaderDebuginfo100Op::{DebugLine, DebugSource, DebugSourceContinued};
        match NonsemanticShaderDebuginfo100Op::from_u32(number) {
            Some(DebugSource) => {
                let file = self.file(operands.word()?);
                self.lines.alias(id, file);
                if let Some(text) = operands.next() {
                    let text = self.take_string(text);
                    self.lines.set_text(file, text);
                }
            }
            Some(DebugSourceContinued) => {
                let text = self.take_string(operands.word()?);
                self.lines.continue_text(&text);
            }
            Some(DebugLine) => {
                let [file, line] = operands.words()?;
                let file = self.file(file);
                let line = self.integers.get(&line).copied();
                self.lines.go_to(file, line.unwrap_or(0));
            }
            _ => {}
        }
        Ok(())
    }

    /// The text of a file. It is given only once, so that the files are no larger than the module.
    fn take_string(&mut self, id: Id) -> Vec<u8> {
        let operands = self.unit.string_operands(self.words, id);
        self.unit.strings.remove(&id);
        operands.and_then(|mut it| it.bytes()).unwrap_or_default()
    }

    /// The file that an id names. One without a name takes the module's.
    fn file(&mut self, id: Id) -> usize {
        self.lines.file(id, || {
            let operands = self.unit.string_operands(self.words, id);
            let name = operands.and_then(|mut it| it.string()).ok();
            let name = name.filter(|name| !name.is_empty());
            name.unwrap_or_else(|| self.unit.sources[0].name.clone())
        })
    }
}

fn member(operands: &mut Operands<'_>) -> Result<Target> {
    Ok((operands.word()?, Some(operands.word()?)))
}

fn instruction_set(name: &str) -> Result<InstructionSet> {
    Ok(match name {
        "GLSL.std.450" => InstructionSet::Glsl,
        "NonSemantic.DebugPrintf" => InstructionSet::DebugPrintf,
        _ if name.starts_with("NonSemantic.Shader.DebugInfo.") => InstructionSet::DebugInfo,
        "DebugInfo" | "OpenCL.DebugInfo.100" => InstructionSet::Ignored,
        _ if name.starts_with("NonSemantic.") => InstructionSet::Ignored,
        _ => return Err(format!("the instruction set `{name}` is not supported")),
    })
}

fn stage(model: ExecutionModel) -> Result<Stage> {
    Ok(match model {
        ExecutionModel::Vertex => Stage::Vertex,
        ExecutionModel::TessellationControl => Stage::TessellationControl,
        ExecutionModel::TessellationEvaluation => Stage::TessellationEvaluation,
        ExecutionModel::Geometry => Stage::Geometry,
        ExecutionModel::Fragment => Stage::Fragment,
        ExecutionModel::GLCompute => Stage::Compute,
        _ => return Err(format!("the execution model {model:?} is not supported")),
    })
}
