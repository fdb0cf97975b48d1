//! Expressions, but for those on images and the built-in functions.

use naga::{
    BinaryOperator, DerivativeAxis, DerivativeControl, Expression, Literal, RelationalFunction,
    UnaryOperator,
};

use super::{
    function::{Body, Expr, Meaning, Outcome},
    span, types, unsupported,
};
use crate::{
    builder::fold,
    expand::{Formula, common, float},
    ir::{AtomicOp, AtomicTarget, Binary, GlobalId, Op, Scalar, Step, Type, Unary, ValueId},
};

impl Body<'_, '_> {
    /// Translates an expression here, and remembers what it stands for.
    pub(super) fn evaluate(&mut self, expr: Expr) -> Outcome<Meaning> {
        let own = span(self.function.expressions.get_span(expr));
        let outer = std::mem::replace(&mut self.builder.span, own);
        let meaning = match self.function.expressions[expr] {
            Expression::FunctionArgument(position) => self.arguments[position as usize].clone(),
            Expression::GlobalVariable(global) => {
                Meaning::Reference(self.global(GlobalId(global.index() as u32)))
            }
            Expression::LocalVariable(local) => {
                Meaning::Reference(self.locals[local.index()].clone())
            }
            Expression::AccessIndex { base, index } => match self.meaning(base)? {
                Meaning::Value(whole) => Meaning::Value(self.builder.extract(whole, index)),
                Meaning::Reference(whole) => Meaning::Reference(whole.part(Step::Constant(index))),
            },
            Expression::Access { base, index } => match (self.meaning(base)?, self.value(index)?) {
                (Meaning::Value(whole), index) => Meaning::Value(self.builder.index(whole, index)),
                (Meaning::Reference(whole), index) => {
                    Meaning::Reference(whole.part(Step::Dynamic(index)))
                }
            },
            _ => Meaning::Value(self.compute(expr)?),
        };
        self.builder.span = outer;
        self.meanings[expr.index()] = Some(meaning.clone());
        Ok(meaning)
    }

    /// One of the module's constant expressions, which naga has already evaluated.
    pub(super) fn constant(&mut self, expr: Expr) -> Outcome<ValueId> {
        self.construct(&self.shared.module.global_expressions[expr], Self::constant)
    }

    /// An expression that only puts values together.
    fn construct(
        &mut self,
        expression: &Expression,
        operand: fn(&mut Self, Expr) -> Outcome<ValueId>,
    ) -> Outcome<ValueId> {
        Ok(match *expression {
            Expression::Literal(literal) => {
                let scalar = types::scalar(literal.scalar());
                self.builder
                    .bits(Type::Scalar(scalar), bits(literal, scalar))
            }
            Expression::Constant(constant) => {
                self.constant(self.shared.module.constants[constant].init)?
            }
            Expression::ZeroValue(ty) => self.builder.zero(self.shared.types[ty].clone()),
            Expression::Splat { size, value } => {
                let value = operand(self, value)?;
                self.builder.splat(value, size.into())
            }
            Expression::Compose { ty, ref components } => {
                let (ty, mut parts) = (self.shared.types[ty].clone(), Vec::new());
                for &component in components {
                    let component = operand(self, component)?;
                    match ty {
                        Type::Vector(..) => parts.extend(self.builder.parts(component)),
                        _ => parts.push(component),
                    }
                }
                self.builder.compose(ty, &parts)
            }
            _ => return Err(unsupported(self.builder.span, "this expression")),
        })
    }

    fn compute(&mut self, expr: Expr) -> Outcome<ValueId> {
        let expression = &self.function.expressions[expr];
        let (formula, operands) = match *expression {
            Expression::Load { pointer } => return self.load(pointer),
            Expression::ArrayLength(array) => {
                let place = self.reference(array)?.place;
                return Ok(self.builder.emit(Op::ArrayLength(place), Type::U32));
            }
            Expression::Swizzle {
                size,
                vector,
                pattern,
            } => {
                let (vector, pattern) = (
                    self.value(vector)?,
                    pattern.map(|component| component as u8),
                );
                return Ok(self.builder.swizzle(vector, &pattern[..size as usize]));
            }
            Expression::As { expr, target } => {
                let value = self.value(expr)?;
                return Ok(self.builder.convert(value, types::scalar(target)));
            }
            Expression::Binary { op, left, right } => return self.binary(op, left, right),
            Expression::Derivative { axis, ctrl, expr } => {
                return self.derivative(axis, ctrl, expr);
            }
            Expression::Math {
                fun,
                arg,
                arg1,
                arg2,
                arg3,
            } => {
                let arguments = self.values([Some(arg), arg1, arg2, arg3].into_iter().flatten())?;
                return Ok(self.math(expr, fun, &arguments));
            }
            Expression::ImageSample { .. }
            | Expression::ImageLoad { .. }
            | Expression::ImageQuery { .. } => {
                return self.image(expression);
            }
            Expression::Bitcast { expr, ty } => {
                let to = self.shared.types[ty]
                    .scalar()
                    .expect("a bitcast gives numbers");
                (Formula::Bitcast(to), vec![expr])
            }
            Expression::Unary {
                op: UnaryOperator::Negate,
                expr,
            } => (Formula::Unary(Unary::Negate), vec![expr]),
            Expression::Unary { expr, .. } => (Formula::Unary(Unary::Not), vec![expr]),
            Expression::Select {
                condition,
                accept,
                reject,
            } => (
                Formula::Three(common::select),
                vec![reject, accept, condition],
            ),
            Expression::Relational { fun, argument } => {
                let formula = match fun {
                    RelationalFunction::All => common::all,
                    RelationalFunction::Any => common::any,
                    RelationalFunction::IsNan => float::is_nan,
                    RelationalFunction::IsInf => float::is_infinite,
                };
                (Formula::One(formula), vec![argument])
            }
            _ => return self.construct(expression, Self::value),
        };
        let operands = self.values(operands)?;
        Ok(formula.apply(&mut self.builder, &operands))
    }

    fn load(&mut self, pointer: Expr) -> Outcome<ValueId> {
        let reference = self.reference(pointer)?;
        if !self.is_atomic(pointer) {
            return Ok(self.builder.load(reference.place, reference.ty));
        }
        let nothing = self.builder.zero(reference.ty.clone());
        Ok(self.builder.emit(
            Op::Atomic(AtomicTarget::Place(reference.place), AtomicOp::Add, nothing),
            reference.ty,
        ))
    }

    fn binary(&mut self, op: BinaryOperator, left: Expr, right: Expr) -> Outcome<ValueId> {
        let (left, right) = (self.value(left)?, self.value(right)?);
        let builder = &mut self.builder;
        let op = match op {
            BinaryOperator::Multiply => return Ok(builder.multiply(left, right)),
            BinaryOperator::Greater => return Ok(builder.binary(Binary::Less, right, left)),
            BinaryOperator::GreaterEqual => {
                return Ok(builder.binary(Binary::LessEqual, right, left));
            }
            BinaryOperator::Modulo if builder.scalar(left).is_float() => {
                return Ok(Formula::Two(common::remainder).apply(builder, &[left, right]));
            }
            BinaryOperator::Add => Binary::Add,
            BinaryOperator::Subtract => Binary::Subtract,
            BinaryOperator::Divide => Binary::Divide,
            BinaryOperator::Modulo => Binary::Remainder,
            BinaryOperator::Equal => Binary::Equal,
            BinaryOperator::NotEqual => Binary::NotEqual,
            BinaryOperator::Less => Binary::Less,
            BinaryOperator::LessEqual => Binary::LessEqual,
            BinaryOperator::And | BinaryOperator::LogicalAnd => Binary::And,
            BinaryOperator::InclusiveOr | BinaryOperator::LogicalOr => Binary::Or,
            BinaryOperator::ExclusiveOr => Binary::Xor,
            BinaryOperator::ShiftLeft => Binary::ShiftLeft,
            BinaryOperator::ShiftRight => Binary::ShiftRight,
        };
        Ok(builder.binary(op, left, right))
    }

    fn derivative(
        &mut self,
        axis: DerivativeAxis,
        control: DerivativeControl,
        expr: Expr,
    ) -> Outcome<ValueId> {
        let axis = match axis {
            DerivativeAxis::X => common::Axis::X,
            DerivativeAxis::Y => common::Axis::Y,
            DerivativeAxis::Width => common::Axis::Width,
        };
        let fine =
            (control != DerivativeControl::None).then_some(control == DerivativeControl::Fine);
        let value = self.value(expr)?;
        Ok(self.builder.expand(&[value], |terms| {
            common::derivative(terms[0], axis, fine).id
        }))
    }
}

fn bits(literal: Literal, scalar: Scalar) -> u64 {
    match literal {
        Literal::Bool(value) => value.into(),
        Literal::F16(value) => value.to_bits().into(),
        Literal::F32(value) => value.to_bits().into(),
        Literal::F64(value) | Literal::AbstractFloat(value) => value.to_bits(),
        Literal::U16(value) => value.into(),
        Literal::U32(value) => value.into(),
        Literal::U64(value) => value,
        Literal::I16(value) => fold::from_integer(scalar, value.into()),
        Literal::I32(value) => fold::from_integer(scalar, value.into()),
        Literal::I64(value) | Literal::AbstractInt(value) => value.cast_unsigned(),
    }
}
