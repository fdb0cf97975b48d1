//! Hands each instruction inside a block to the code for its kind.

use spirv::{Decoration, FPRoundingMode, Op};

use super::pointers::Root;
use super::types::{self, Declared, Kind};
use super::{Item, Translator};
use crate::ir::{self, Stage, StatementKind, ValueId};
use crate::spirv::unit::{InstructionSet, Operands};
use crate::spirv::{Id, Result, ensure};

impl Translator<'_> {
    /// Translates an instruction that is no call, phi or terminator.
    pub(super) fn instruction(&mut self, op: Op, mut operands: Operands<'_>) -> Result {
        self.spend(1)?;
        match op {
            Op::Nop | Op::SelectionMerge | Op::LoopMerge | Op::AssumeTrueKHR => Ok(()),
            Op::Variable => self.local_variable(operands),
            Op::Store => {
                let pointer = self.pointer(operands.word()?)?;
                let value = self.value(operands.word()?)?;
                self.store(&pointer, value)
            }
            Op::CopyMemory => self.copy_memory(operands),
            Op::ImageWrite => self.write_texel(operands),
            Op::AtomicStore => self.atomic(op, operands).map(drop),
            Op::ControlBarrier | Op::MemoryBarrier => self.barrier(op, operands),
            Op::EmitVertex => self.only_in(Stage::Geometry, StatementKind::EmitVertex),
            Op::EndPrimitive => self.only_in(Stage::Geometry, StatementKind::EndPrimitive),
            Op::DemoteToHelperInvocation => self.only_in(Stage::Fragment, StatementKind::Demote),
            _ => {
                let [ty, id] = operands.words()?;
                let ty = self.ty(ty)?;
                self.b.precise = self.is_precise(id);
                match self.result(op, &ty, id, operands)? {
                    Some(item) => self.define(id, item),
                    None => Ok(()),
                }
            }
        }
    }

    fn only_in(&mut self, stage: Stage, statement: StatementKind) -> Result {
        ensure!(self.stage == stage, "only a {stage} shader can have it");
        self.b.statement(statement);
        Ok(())
    }

    /// What an instruction with a result gives, if anything.
    fn result(
        &mut self,
        op: Op,
        ty: &Declared,
        id: Id,
        mut operands: Operands<'_>,
    ) -> Result<Option<Item>> {
        Ok(Some(match op {
            Op::AccessChain
            | Op::InBoundsAccessChain
            | Op::PtrAccessChain
            | Op::InBoundsPtrAccessChain => {
                let mut base = self.pointer(operands.word()?)?;
                if matches!(op, Op::PtrAccessChain | Op::InBoundsPtrAccessChain) {
                    let count = operands.word()?;
                    base = match &base.root {
                        Root::Address(address) => self.advance_physical(&base, address, count)?,
                        _ => {
                            let count = self.index(count)?;
                            self.advance(base, count)?
                        }
                    };
                }
                if let Root::Address(address) = &mut base.root {
                    address.pointer_type = ty.id;
                }
                Item::Pointer(self.chain(base, operands)?)
            }
            Op::CopyObject | Op::ExpectKHR => self.item(operands.word()?)?,
            // No valid instruction can use an undefined image or sampler.
            Op::Undef if ty.data().is_err() => return Ok(None),
            Op::Load if ty.is_handle() => Item::Pointer(self.pointer(operands.word()?)?),
            Op::CompositeExtract if ty.is_handle() => {
                let mut pointer = self.pointer(operands.word()?)?;
                for index in operands {
                    let index = self.b.uint(index);
                    let step = self.step(&pointer.ty, index)?;
                    pointer.push(step);
                }
                Item::Pointer(pointer)
            }
            Op::SampledImage => {
                let [image, sampler] = operands.words()?;
                Item::SampledImage([self.pointer(image)?, self.pointer(sampler)?].into())
            }
            Op::Image => match self.item(operands.word()?)? {
                Item::SampledImage(pair) => Item::Pointer(pair[0].clone()),
                combined => combined,
            },
            Op::ImageTexelPointer => {
                let [image, coordinate, sample] = operands.words()?;
                let position = [self.value(coordinate)?, self.value(sample)?];
                Item::TexelPointer(self.pointer(image)?.into(), position)
            }
            Op::ExtInst if matches!(ty.kind, Kind::Void) => {
                self.print(operands)?;
                return Ok(None);
            }
            Op::FConvert if self.rounds_toward_zero(id) => {
                let wide = self.value({ operands }.word()?)?;
                let nearest = self.compute(op, ty, operands)?;
                Item::Value(self.toward_zero(wide, nearest))
            }
            _ => Item::of(self.compute(op, ty, operands)?, ty),
        }))
    }

    fn rounds_toward_zero(&self, id: Id) -> bool {
        let mode = self.unit.decorations.of(id).get(Decoration::FPRoundingMode);
        mode == Some(FPRoundingMode::RTZ as u32)
    }

    /// The value that an instruction gives, which has the type `ty`.
    pub(super) fn compute(
        &mut self,
        op: Op,
        ty: &Declared,
        mut operands: Operands<'_>,
    ) -> Result<ValueId> {
        let result = ty.data()?;
        self.spend(ty.scalars - 1)?;
        let in_range = |first: Op, last: Op| (first as u32..=last as u32).contains(&(op as u32));
        let value = match op {
            _ if types::is_empty_struct(result) => self.b.zero(result.clone()),
            Op::Undef => self.undefined_value(ty)?,
            Op::Load => self.load_instruction(result, operands)?,
            Op::ArrayLength => self.array_length(operands)?,
            Op::PtrEqual | Op::PtrNotEqual | Op::PtrDiff => {
                self.compare_pointers(op, result, operands)?
            }
            Op::ConvertUToPtr | Op::ConvertPtrToU => {
                self.convert_address(result, operands.word()?)?
            }
            Op::IsHelperInvocationEXT => self.read_built_in(ir::BuiltIn::HelperInvocation)?,
            Op::ExtInst => {
                let set = self.unit.instruction_sets.get(&operands.word()?);
                ensure!(
                    set == Some(&InstructionSet::Glsl),
                    "its set has no such instruction"
                );
                self.extended(result, operands)?
            }
            Op::AtomicFAddEXT => self.atomic(op, operands)?,
            _ if in_range(Op::AtomicLoad, Op::AtomicXor) => self.atomic(op, operands)?,
            Op::Select | Op::CopyLogical => self.composite_operation(op, result, operands)?,
            _ if in_range(Op::VectorExtractDynamic, Op::CompositeInsert) => {
                self.composite_operation(op, result, operands)?
            }
            _ if in_range(Op::ImageSampleImplicitLod, Op::ImageQuerySamples) => {
                self.image_operation(op, result, operands)?
            }
            _ if in_range(Op::GroupNonUniformElect, Op::GroupNonUniformQuadSwap)
                || in_range(Op::SubgroupBallotKHR, Op::SubgroupReadInvocationKHR) =>
            {
                self.subgroup_operation(op, operands)?
            }
            _ => self.arithmetic(op, result, operands)?,
        };
        // An integer result may have either sign.
        if !types::have_one_shape(self.b.ty(value), result) {
            self.check_type(value, result)?;
        }
        Ok(self.reshape(value, result))
    }

    /// `DebugPrintf`.
    fn print(&mut self, mut operands: Operands<'_>) -> Result {
        let [set, _, format] = operands.words()?;
        let set = self.unit.instruction_sets.get(&set);
        ensure!(
            set == Some(&InstructionSet::DebugPrintf),
            "its set has no such instruction"
        );
        let format = self.unit.string(format)?;
        self.spend(format.len() as u64 / 4)?;
        let values: Vec<_> = operands.map(|id| self.value(id)).collect::<Result<_>>()?;
        ensure!(
            values
                .iter()
                .all(|&value| self.b.ty(value).width().is_some()),
            "only scalars and vectors can be printed"
        );
        self.b.statement(StatementKind::Print(format, values));
        Ok(())
    }
}
