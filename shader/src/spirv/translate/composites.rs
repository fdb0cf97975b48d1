//! The instructions that build composites, take them apart and choose between them.

use smallvec::SmallVec;
use spirv::Op;

use super::{Translator, types};
use crate::ir::{Binary, Scalar, Type, ValueId};
use crate::spirv::{Result, ensure, unit::Operands};

/// The component of an `OpVectorShuffle` that is undefined.
const UNDEFINED_COMPONENT: u32 = u32::MAX;

impl Translator<'_> {
    pub(super) fn composite_operation(
        &mut self,
        op: Op,
        result: &Type,
        mut operands: Operands<'_>,
    ) -> Result<ValueId> {
        if op == Op::CompositeConstruct {
            return self.construct(result, operands);
        }
        let first = self.value(operands.word()?)?;
        match op {
            // spirv-opt can make this of a block's `uint` that stands for a `bool`.
            Op::CopyLogical if *result == Type::BOOL && types::is_integer(self.b.ty(first)) => {
                Ok(self.b.convert(first, Scalar::Bool))
            }
            Op::CopyLogical => Ok(first),
            Op::CompositeExtract => {
                operands.try_fold(first, |whole, index| self.extract(whole, index))
            }
            Op::CompositeInsert => {
                let whole = self.value_as(operands.word()?, result)?;
                self.insert(whole, first, operands)
            }
            Op::Select => {
                let accept = self.value_as(operands.word()?, result)?;
                let reject = self.value_as(operands.word()?, result)?;
                if *self.b.ty(first) != Type::BOOL {
                    let width = result.width().unwrap_or(1);
                    self.check_type(first, &Type::vector(Scalar::Bool, width))?;
                }
                Ok(self.b.select(first, accept, reject))
            }
            _ => self.vector_operation(op, first, operands),
        }
    }

    fn vector_operation(
        &mut self,
        op: Op,
        vector: ValueId,
        mut operands: Operands<'_>,
    ) -> Result<ValueId> {
        let &Type::Vector(scalar, width) = self.b.ty(vector) else {
            return Err("its first operand is no vector".into());
        };
        let second = operands.word()?;
        let components: SmallVec<[_; 4]> = match op {
            Op::VectorExtractDynamic => {
                let index = self.index(second)?;
                return Ok(self.b.index(vector, index));
            }
            Op::VectorInsertDynamic => {
                let new = self.value_as(second, &Type::Scalar(scalar))?;
                let index = self.index(operands.word()?)?;
                let olds = self.b.parts(vector).into_iter().zip(0..);
                let choose = |(old, position)| {
                    let position = self.b.bits(self.b.ty(index).clone(), position);
                    let is_chosen = self.b.binary(Binary::Equal, index, position);
                    self.b.select(is_chosen, new, old)
                };
                olds.map(choose).collect()
            }
            _ => {
                let other = self.value(second)?;
                ensure!(
                    matches!(self.b.ty(other), Type::Vector(same, _) if *same == scalar),
                    "its vectors have different components"
                );
                ensure!(
                    (2..=4).contains(&operands.count()),
                    "it must choose 2 to 4 components"
                );
                let choose = |index: u32| match index.checked_sub(width.into()) {
                    _ if index == UNDEFINED_COMPONENT => Ok(self.b.zero(Type::Scalar(scalar))),
                    Some(index) => self.extract(other, index),
                    None => self.extract(vector, index),
                };
                operands.map(choose).collect::<Result<_>>()?
            }
        };
        Ok(self.b.vector(&components))
    }

    fn construct(&mut self, ty: &Type, operands: Operands<'_>) -> Result<ValueId> {
        let mut parts = SmallVec::<[_; 4]>::new();
        for id in operands {
            let part = self.value(id)?;
            match (ty, self.b.ty(part)) {
                (Type::Vector(..), Type::Vector(..)) => parts.extend(self.b.parts(part)),
                _ => parts.push(part),
            }
        }
        self.compose(ty, &parts)
    }

    /// A composite from parts that are yet to be checked.
    pub(super) fn compose(&mut self, ty: &Type, parts: &[ValueId]) -> Result<ValueId> {
        ensure!(
            ty.part_count() == Some(parts.len() as u32),
            "its result does not have {} parts",
            parts.len()
        );
        for (index, &part) in (0..).zip(parts) {
            self.check_type(part, &ty.part(index))?;
        }
        Ok(self.b.compose(ty.clone(), parts))
    }

    fn extract(&mut self, whole: ValueId, index: u32) -> Result<ValueId> {
        ensure!(
            Some(index) < self.b.ty(whole).part_count(),
            "there is no part {index}"
        );
        Ok(self.b.extract(whole, index))
    }

    fn insert(&mut self, whole: ValueId, new: ValueId, mut path: Operands<'_>) -> Result<ValueId> {
        let Some(index) = path.next() else {
            return Ok(new);
        };
        let old = self.extract(whole, index)?;
        let replaced = self.insert(old, new, path)?;
        let ty = self.b.ty(whole).clone();
        let part = |at| {
            if at == index {
                replaced
            } else {
                self.b.extract(whole, at)
            }
        };
        let parts: SmallVec<[_; 4]> = (0..ty.part_count().unwrap_or(0)).map(part).collect();
        self.compose(&ty, &parts)
    }

    /// A value as another type of the [same shape](types::have_one_shape).
    pub(super) fn reshape(&mut self, value: ValueId, ty: &Type) -> ValueId {
        debug_assert!(types::have_one_shape(self.b.ty(value), ty));
        if self.b.ty(value) == ty {
            return value;
        }
        if let Some(scalar) = ty.scalar() {
            return self.b.convert(value, scalar);
        }
        let parts = self.b.parts(value).into_iter().zip(0..);
        let parts: Vec<_> = parts
            .map(|(part, at)| self.reshape(part, &ty.part(at)))
            .collect();
        self.b.compose(ty.clone(), &parts)
    }
}
