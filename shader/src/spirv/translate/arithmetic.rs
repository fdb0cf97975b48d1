//! The core instructions that compute with numbers.

use smallvec::SmallVec;
use spirv::Op;

use super::{Translator, types};
use crate::builder::fold;
use crate::expand::{Formula, PairFormula, Term, common, float, integer, integer_dot};
use crate::glsl::Spelled;
use crate::ir::{Binary, Domain, Scalar, Type, Unary, ValueId};
use crate::spirv::{Id, Result, ensure, unit::Operands};

/// What an instruction takes the components of an operand for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reading {
    Floats,
    Booleans,
    /// Integers whose sign does not matter.
    Integers,
    Signed,
    Unsigned,
    /// Any numbers or booleans.
    Anything,
}
use Reading::*;

/// The instructions whose operands have one type, and that work on each component.
#[rustfmt::skip]
fn formula(op: Op) -> Option<(Reading, Formula)> {
    use Formula::{Binary as B, One, Two, Unary as U};
    Some(match op {
        Op::SNegate => (Signed, U(Unary::Negate)),
        Op::Not => (Integers, U(Unary::Not)),
        Op::IAdd => (Integers, B(Binary::Add)),
        Op::ISub => (Integers, B(Binary::Subtract)),
        Op::IMul => (Integers, B(Binary::Multiply)),
        Op::UDiv => (Unsigned, B(Binary::Divide)),
        Op::SDiv => (Signed, B(Binary::Divide)),
        Op::UMod => (Unsigned, B(Binary::Remainder)),
        Op::SRem => (Signed, B(Binary::Remainder)),
        Op::BitwiseAnd => (Integers, B(Binary::And)),
        Op::BitwiseOr => (Integers, B(Binary::Or)),
        Op::BitwiseXor => (Integers, B(Binary::Xor)),
        Op::IEqual => (Integers, B(Binary::Equal)),
        Op::INotEqual => (Integers, B(Binary::NotEqual)),
        Op::ULessThan | Op::UGreaterThan => (Unsigned, B(Binary::Less)),
        Op::SLessThan | Op::SGreaterThan => (Signed, B(Binary::Less)),
        Op::ULessThanEqual | Op::UGreaterThanEqual => (Unsigned, B(Binary::LessEqual)),
        Op::SLessThanEqual | Op::SGreaterThanEqual => (Signed, B(Binary::LessEqual)),

        Op::FNegate => (Floats, U(Unary::Negate)),
        Op::FAdd => (Floats, B(Binary::Add)),
        Op::FSub => (Floats, B(Binary::Subtract)),
        Op::FMul => (Floats, B(Binary::Multiply)),
        Op::FDiv => (Floats, B(Binary::Divide)),
        Op::FRem => (Floats, Two(common::remainder)),
        Op::FMod => (Floats, Two(common::modulo)),
        Op::QuantizeToF16 => (Floats, One(quantize)),
        Op::FOrdEqual => (Floats, B(Binary::Equal)),
        Op::FUnordNotEqual => (Floats, B(Binary::NotEqual)),
        Op::FOrdLessThan | Op::FOrdGreaterThan => (Floats, B(Binary::Less)),
        Op::FOrdLessThanEqual | Op::FOrdGreaterThanEqual => (Floats, B(Binary::LessEqual)),
        Op::FOrdNotEqual => (Floats, Two(|a, b| a.below(b) | b.below(a))),
        Op::FUnordEqual => (Floats, Two(|a, b| !(a.below(b) | b.below(a)))),
        Op::FUnordLessThan => (Floats, Two(|a, b| !b.binary(Binary::LessEqual, a))),
        Op::FUnordGreaterThan => (Floats, Two(|a, b| !a.binary(Binary::LessEqual, b))),
        Op::FUnordLessThanEqual => (Floats, Two(|a, b| !b.below(a))),
        Op::FUnordGreaterThanEqual => (Floats, Two(|a, b| !a.below(b))),

        Op::LogicalNot => (Booleans, U(Unary::Not)),
        // Compilers make these of `&&` and `||`. As a choice, an unwritten right side counts for the
        // checker only where it decides.
        Op::LogicalAnd => (Booleans, Two(|a, b| a.like(0).unless(a, b))),
        Op::LogicalOr => (Booleans, Two(|a, b| b.unless(a, 1))),
        Op::LogicalEqual => (Booleans, B(Binary::Equal)),
        Op::LogicalNotEqual => (Booleans, B(Binary::NotEqual)),
        _ => return None,
    })
}

/// Whether [`formula`] takes the operands in reverse order.
fn is_mirrored(op: Op) -> bool {
    use Op::*;
    matches!(
        op,
        UGreaterThan
            | SGreaterThan
            | FOrdGreaterThan
            | UGreaterThanEqual
            | SGreaterThanEqual
            | FOrdGreaterThanEqual
    )
}

/// The instructions that GLSL has as a built-in function.
fn function(op: Op) -> Option<(&'static str, Reading)> {
    Some(match op {
        Op::Dot => ("dot", Floats),
        Op::OuterProduct => ("outerProduct", Floats),
        Op::Transpose => ("transpose", Floats),
        Op::FmaKHR => ("fma", Floats),
        Op::IsNan => ("isnan", Floats),
        Op::IsInf => ("isinf", Floats),
        Op::Any => ("any", Booleans),
        Op::All => ("all", Booleans),
        Op::BitReverse => ("bitfieldReverse", Integers),
        Op::DPdx => ("dFdx", Floats),
        Op::DPdy => ("dFdy", Floats),
        Op::Fwidth => ("fwidth", Floats),
        Op::DPdxFine => ("dFdxFine", Floats),
        Op::DPdyFine => ("dFdyFine", Floats),
        Op::FwidthFine => ("fwidthFine", Floats),
        Op::DPdxCoarse => ("dFdxCoarse", Floats),
        Op::DPdyCoarse => ("dFdyCoarse", Floats),
        Op::FwidthCoarse => ("fwidthCoarse", Floats),
        _ => return None,
    })
}

/// What each conversion reads, and what it gives.
fn conversion(op: Op) -> Option<(Reading, Reading)> {
    Some(match op {
        Op::ConvertFToU => (Floats, Unsigned),
        Op::ConvertFToS => (Floats, Signed),
        Op::ConvertUToF => (Unsigned, Floats),
        Op::ConvertSToF => (Signed, Floats),
        Op::UConvert => (Unsigned, Integers),
        Op::SConvert => (Signed, Integers),
        Op::FConvert => (Floats, Floats),
        _ => return None,
    })
}

/// SPIR-V, unlike WGSL, flushes what would be a denormal half.
fn quantize(x: Term<'_>) -> Term<'_> {
    let half = float::quantize_to_f16(x.to(Scalar::F32));
    let least_normal = half::f16::MIN_POSITIVE.to_f64();
    let sign = (half.cast(Scalar::U32) & 0x8000_0000).cast(Scalar::F32);
    half.unless(half.abs().below(least_normal), sign)
        .to(x.scalar())
}

impl Reading {
    /// The type that components of the type `scalar` are read as, if they can be.
    pub fn of(self, scalar: Scalar) -> Option<Scalar> {
        let fits = match self {
            Floats => scalar.is_float(),
            Booleans => scalar == Scalar::Bool,
            Integers | Signed | Unsigned => scalar.is_integer(),
            Anything => true,
        };
        match self {
            Signed | Unsigned if fits => Some(scalar.with_sign(self == Signed)),
            _ => fits.then_some(scalar),
        }
    }
}

impl Translator<'_> {
    /// A scalar, vector or matrix operand, as an instruction reads it.
    pub(super) fn read(&mut self, id: Id, reading: Reading) -> Result<ValueId> {
        let value = self.value(id)?;
        self.read_value(value, reading)
    }

    pub(super) fn read_value(&mut self, value: ValueId, reading: Reading) -> Result<ValueId> {
        let ty = self.b.ty(value);
        match ty.scalar().and_then(|scalar| reading.of(scalar)) {
            Some(scalar) => Ok(self.b.convert(value, scalar)),
            None => Err(format!("an operand cannot have the type `{}`", Spelled(ty))),
        }
    }

    /// The same for a scalar or vector.
    fn read_vector(&mut self, id: Id, reading: Reading) -> Result<ValueId> {
        let value = self.read(id, reading)?;
        ensure!(
            self.b.ty(value).width().is_some(),
            "an operand cannot be a matrix"
        );
        Ok(value)
    }

    /// An operand with the type of `model`, which it may have with the other sign.
    fn read_like(&mut self, id: Id, model: ValueId) -> Result<ValueId> {
        let (value, ty) = (self.value(id)?, self.b.ty(model).clone());
        if !types::have_one_shape(self.b.ty(value), &ty) {
            self.check_type(value, &ty)?;
        }
        Ok(self.reshape(value, &ty))
    }

    fn read_pair(&mut self, operands: &mut Operands<'_>, reading: Reading) -> Result<[ValueId; 2]> {
        let left = self.read_vector(operands.word()?, reading)?;
        Ok([left, self.read_like(operands.word()?, left)?])
    }

    pub(super) fn arithmetic(
        &mut self,
        op: Op,
        result: &Type,
        mut operands: Operands<'_>,
    ) -> Result<ValueId> {
        if let Some((reading, formula)) = formula(op) {
            let mut values = match formula {
                Formula::Unary(_) | Formula::One(_) => {
                    [self.read_vector(operands.word()?, reading)?; 2]
                }
                _ => self.read_pair(&mut operands, reading)?,
            };
            values.rotate_left(is_mirrored(op).into());
            return Ok(formula.apply(&mut self.b, &values));
        }
        if let Some((name, reading)) = function(op) {
            return self.call_on(name, reading, operands);
        }
        if let Some((from, to)) = conversion(op) {
            let value = self.read_vector(operands.word()?, from)?;
            return Ok(self.b.convert(value, result_scalar(result, to)?));
        }
        match op {
            Op::Bitcast => self.bitcast(result, operands.word()?),
            Op::ShiftLeftLogical => self.shift(Binary::ShiftLeft, Integers, operands),
            Op::ShiftRightLogical => self.shift(Binary::ShiftRight, Unsigned, operands),
            Op::ShiftRightArithmetic => self.shift(Binary::ShiftRight, Signed, operands),
            Op::SMod => {
                let [left, right] = self.read_pair(&mut operands, Signed)?;
                Ok(self.signed_modulo(left, right))
            }
            Op::BitCount => {
                let value = self.read_vector(operands.word()?, Integers)?;
                let count = self.call_built_in("bitCount", &[value])?;
                Ok(self.b.convert(count, result_scalar(result, Integers)?))
            }
            Op::BitFieldInsert | Op::BitFieldSExtract | Op::BitFieldUExtract => {
                self.bit_field(op, operands)
            }
            Op::IAddCarry => self.pair(integer::add_carry, Unsigned, result, operands),
            Op::ISubBorrow => self.pair(integer::subtract_borrow, Unsigned, result, operands),
            Op::UMulExtended => self.pair(low_and_high_product, Unsigned, result, operands),
            Op::SMulExtended => self.pair(low_and_high_product, Signed, result, operands),
            Op::VectorTimesScalar
            | Op::MatrixTimesScalar
            | Op::VectorTimesMatrix
            | Op::MatrixTimesVector
            | Op::MatrixTimesMatrix => self.product(operands),
            Op::SDot | Op::UDot | Op::SUDot | Op::SDotAccSat | Op::UDotAccSat | Op::SUDotAccSat => {
                self.integer_dot(op, result, operands)
            }
            _ => Err("this instruction is not supported".into()),
        }
    }

    /// The remainder with the sign of the divisor. glslang makes this of every `%`, so the usual
    /// divisors are worth their cheaper ways.
    fn signed_modulo(&mut self, left: ValueId, right: ValueId) -> ValueId {
        let scalar = self.b.scalar(right);
        let divisors = self.b.constant_of(right).map(|constant| {
            let components = 0..self.b.width(right).into();
            components.map(|index| fold::to_integer(scalar, constant.part(index).bits()))
        });
        let all_are = |test: fn(i128) -> bool| divisors.clone().is_some_and(|mut it| it.all(test));
        let is_positive = all_are(|it| it > 0);
        if is_positive && all_are(|it| it.count_ones() == 1) {
            let (domain, operands) = (Domain::Integers(Binary::Remainder), [left, right]);
            let mask = Formula::Two(|x, y| x & (y - 1));
            return self
                .b
                .checked(domain, &operands, |b| mask.apply(b, &operands));
        }
        let remainder = self.b.binary(Binary::Remainder, left, right);
        let with_sign = match is_positive {
            true => {
                Formula::Two(|rest, y| rest + (y & rest >> i64::from(8 * y.scalar().size() - 1)))
            }
            false => {
                Formula::Two(|rest, y| rest.unless((rest ^ y).below(0) & !rest.equals(0), rest + y))
            }
        };
        with_sign.apply(&mut self.b, &[remainder, right])
    }

    fn bitcast(&mut self, result: &Type, operand: Id) -> Result<ValueId> {
        let value = self.read_vector(operand, Anything)?;
        let (from, to) = (self.b.scalar(value), result_scalar(result, Anything)?);
        let size = |scalar: Scalar, width: u8| {
            (scalar != Scalar::Bool).then(|| scalar.size() * u32::from(width))
        };
        let bytes = size(from, self.b.width(value));
        ensure!(
            bytes.is_some() && bytes == result.width().and_then(|width| size(to, width)),
            "its operand and its result differ in size"
        );
        // Back ends see through a conversion when they look for counters and their ranges.
        Ok(match types::have_one_shape(self.b.ty(value), result) {
            true => self.b.convert(value, to),
            false => self.b.bitcast(value, to),
        })
    }

    fn shift(
        &mut self,
        op: Binary,
        reading: Reading,
        mut operands: Operands<'_>,
    ) -> Result<ValueId> {
        let value = self.read_vector(operands.word()?, reading)?;
        let count = self.read_vector(operands.word()?, Unsigned)?;
        ensure!(
            self.b.width(value) == self.b.width(count),
            "its operands differ in width"
        );
        Ok(self.b.binary(op, value, count))
    }

    fn bit_field(&mut self, op: Op, mut operands: Operands<'_>) -> Result<ValueId> {
        let reading = if op == Op::BitFieldSExtract {
            Signed
        } else {
            Unsigned
        };
        let (name, mut values) = match op {
            Op::BitFieldInsert => (
                "bitfieldInsert",
                self.read_pair(&mut operands, reading)?.to_vec(),
            ),
            _ => (
                "bitfieldExtract",
                vec![self.read_vector(operands.word()?, reading)?],
            ),
        };
        for id in operands.words::<2>()? {
            values.push(self.read_as_int(id)?);
        }
        self.call_built_in(name, &values)
    }

    /// An operand of any integers, as one of `i32`.
    pub(super) fn read_as_int(&mut self, id: Id) -> Result<ValueId> {
        let value = self.read(id, Signed)?;
        Ok(self.b.convert(value, Scalar::I32))
    }

    /// An instruction that gives a structure of two values.
    fn pair(
        &mut self,
        formula: PairFormula,
        reading: Reading,
        result: &Type,
        mut operands: Operands<'_>,
    ) -> Result<ValueId> {
        let values = self.read_pair(&mut operands, reading)?;
        let pair = self
            .b
            .expand(&values, |terms| formula(terms).map(|term| term.id));
        self.compose_pair(result, pair)
    }

    /// A structure of two values. An integer among them takes the type of its member.
    pub(super) fn compose_pair(&mut self, result: &Type, pair: [ValueId; 2]) -> Result<ValueId> {
        ensure!(
            result.part_count() == Some(2),
            "its result must have two members"
        );
        let members = pair.into_iter().zip(0..);
        let members = members.map(|(value, at)| self.with_integers_of(value, &result.part(at)));
        let members: SmallVec<[_; 2]> = members.collect();
        self.compose(result, &members)
    }

    /// A numeric value, converted if both it and `ty` are made of integers.
    pub(super) fn with_integers_of(&mut self, value: ValueId, ty: &Type) -> ValueId {
        match ty.scalar() {
            Some(scalar) if scalar.is_integer() && self.b.scalar(value).is_integer() => {
                self.b.convert(value, scalar)
            }
            _ => value,
        }
    }

    fn product(&mut self, mut operands: Operands<'_>) -> Result<ValueId> {
        let left = self.read(operands.word()?, Floats)?;
        let right = self.read(operands.word()?, Floats)?;
        let (a, b) = (self.b.ty(left), self.b.ty(right));
        let rows = match *b {
            Type::Matrix { rows, .. } | Type::Vector(_, rows) => Some(rows.into()),
            _ => a.part_count(),
        };
        ensure!(
            a.scalar() == b.scalar() && a.part_count() == rows,
            "`{}` cannot be multiplied by `{}`",
            Spelled(a),
            Spelled(b)
        );
        Ok(self.b.multiply(left, right))
    }

    fn integer_dot(
        &mut self,
        op: Op,
        result: &Type,
        mut operands: Operands<'_>,
    ) -> Result<ValueId> {
        let readings = match op {
            Op::SDot | Op::SDotAccSat => [Signed, Signed],
            Op::UDot | Op::UDotAccSat => [Unsigned, Unsigned],
            _ => [Signed, Unsigned],
        };
        let sum = result_scalar(result, readings[0])?;
        let mut factors = SmallVec::<[_; 3]>::new();
        for reading in readings {
            let factor = self.read_vector(operands.word()?, reading)?;
            factors.push(match self.b.ty(factor) {
                Type::Scalar(Scalar::I32 | Scalar::U32) => {
                    Formula::One(integer_dot::unpack).apply(&mut self.b, &[factor])
                }
                _ => factor,
            });
        }
        ensure!(
            self.b.width(factors[0]) == self.b.width(factors[1]),
            "its operands differ in width"
        );
        if matches!(op, Op::SDot | Op::UDot | Op::SUDot) {
            return Ok(self
                .b
                .expand(&factors, |it| integer_dot::dot(it[0], it[1], sum).id));
        }
        let model = self.b.zero(Type::Scalar(sum));
        factors.push(self.read_like(operands.word()?, model)?);
        Ok(Formula::Three(integer_dot::dot_saturating).apply(&mut self.b, &factors))
    }

    /// `wide` rounded toward zero, from `nearest`, which is `wide` rounded to the nearest float.
    pub(super) fn toward_zero(&mut self, wide: ValueId, nearest: ValueId) -> ValueId {
        self.b.expand(&[wide, nearest], |terms| {
            let (wide, nearest) = (terms[0], terms[1]);
            let bits =
                nearest.cast(types::integer(nearest.scalar().size(), false).unwrap_or(Scalar::U32));
            let is_too_far = wide.abs().below(nearest.to(wide.scalar()).abs());
            bits.unless(is_too_far, bits - 1).cast(nearest.scalar()).id
        })
    }
}

fn result_scalar(result: &Type, reading: Reading) -> Result<Scalar> {
    let scalar = result.scalar().and_then(|scalar| reading.of(scalar));
    scalar.ok_or_else(|| format!("its result cannot have the type `{}`", Spelled(result)))
}

fn low_and_high_product<'a>(factors: &[Term<'a>]) -> [Term<'a>; 2] {
    let [high, low] = integer::multiply_extended(factors);
    [low, high]
}
