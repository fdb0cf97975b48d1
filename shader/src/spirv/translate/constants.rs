//! Constants, and specialization constants with their operations.

use spirv::{Decoration, Op};

use super::types::{Declared, have_one_shape, is_empty_struct};
use super::{Declaration, Translator};
use crate::ir::{Constant, Scalar, Type, ValueId};
use crate::specialization::Specializer;
use crate::spirv::{Id, Result, ensure, unit::Operands};

impl Translator<'_> {
    pub(super) fn declare_constant(
        &mut self,
        op: Op,
        mut operands: Operands<'_>,
        specializer: &mut Specializer<'_>,
    ) -> Result<(Id, Declaration)> {
        let is_constant =
            (Op::ConstantTrue as u32..=Op::SpecConstantOp as u32).contains(&(op as u32));
        ensure!(
            is_constant || op == Op::Undef,
            "it is not supported outside a function"
        );
        let [ty, id] = operands.words()?;
        let ty = self.ty(ty)?;
        self.undefined.extend((op == Op::Undef).then_some(id));
        let constant = match op {
            Op::Undef | Op::ConstantNull => Constant::Zero,
            _ if is_empty_struct(&ty.ir) => Constant::Zero,
            Op::ConstantComposite | Op::SpecConstantComposite => self.composite(&ty, operands)?,
            Op::SpecConstantOp => self.evaluate(&ty, operands)?,
            _ => {
                let (scalar, default) = literal(op, ty.data()?, operands)?;
                let number = self.unit.decorations.of(id).get(Decoration::SpecId);
                let chosen = match number {
                    Some(_) if op as u32 >= Op::SpecConstantTrue as u32 => {
                        specializer.declare(number, self.unit.name(id, None).as_deref(), scalar)?
                    }
                    _ => None,
                };
                Constant::Scalar(chosen.unwrap_or(default))
            }
        };
        Ok((id, Declaration::Constant(ty, constant)))
    }

    /// An `OpUndef`. It is zero, but is read from a variable that nothing writes, so that a checker can
    /// follow it. In a constant expression, or where that variable would be large, it is a plain zero.
    pub(super) fn undefined_value(&mut self, ty: &Declared) -> Result<ValueId> {
        const MOST_SCALARS: u64 = 64;
        let (data, (op, _)) = (ty.data()?.clone(), self.unit.instruction(self.position));
        if op == Op::SpecConstantOp || ty.scalars > MOST_SCALARS {
            return Ok(self.b.zero(data));
        }
        let unwritten = self.b.temporary(data.clone());
        self.b.synthetic = true;
        let value = self.b.load(unwritten, data);
        self.b.synthetic = false;
        Ok(value)
    }

    fn composite(&mut self, ty: &Declared, operands: Operands<'_>) -> Result<Constant> {
        let (whole, count) = (ty.data()?, operands.count() as u32);
        ensure!(
            whole.part_count() == Some(count),
            "the type %{} does not have {count} parts",
            ty.id
        );
        let parts = operands
            .zip(0..)
            .map(|(id, index)| match self.declarations.get(&id) {
                // An integer may have the other sign, which leaves its bits as they are.
                Some(Declaration::Constant(ty, part))
                    if have_one_shape(&ty.ir, &whole.part(index)) =>
                {
                    Ok(part.clone())
                }
                _ => Err(format!("%{id} is no constant of the type of part {index}")),
            });
        parts.collect::<Result<_>>().map(Constant::Composite)
    }

    /// An `OpSpecConstantOp`, which the builder folds as it does any other instruction.
    fn evaluate(&mut self, ty: &Declared, mut operands: Operands<'_>) -> Result<Constant> {
        let op = operands.choice("opcode", Op::from_u32)?;
        let value = self.compute(op, ty, operands)?;
        let constant = self.b.constant_of(value).cloned();
        constant.ok_or_else(|| format!("this Op{op:?} does not give a constant"))
    }
}

/// The type and the bits of a scalar constant.
fn literal(op: Op, ty: &Type, mut operands: Operands<'_>) -> Result<(Scalar, u64)> {
    match (op, ty) {
        (Op::ConstantTrue | Op::SpecConstantTrue, &Type::BOOL) => Ok((Scalar::Bool, 1)),
        (Op::ConstantFalse | Op::SpecConstantFalse, &Type::BOOL) => Ok((Scalar::Bool, 0)),
        (Op::Constant | Op::SpecConstant, &Type::Scalar(scalar)) if scalar != Scalar::Bool => {
            Ok((scalar, operands.number(scalar.size())?))
        }
        _ => Err("it cannot make a constant of this type".into()),
    }
}
