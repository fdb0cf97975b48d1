//! Prefix and binary operators.

use super::constants::at;
use super::operands::{Operand, Phase, Value};
use super::{Checker, Evaluation};
use crate::builder::fold;
use crate::errors::fault;
use crate::expand::{Formula, common};
use crate::ir::{Binary, Scalar, Span, Unary, ValueId};
use crate::wgsl::Result;
use crate::wgsl::syntax::tree::{Expression, Operator, Prefix};
use crate::wgsl::types::{AddressSpace, Leaf, Ty};

impl<'a> Checker<'a, '_, '_> {
    pub(super) fn prefix(
        &mut self,
        prefix: Prefix,
        operand: &'a Expression,
        span: Span,
    ) -> Result<Operand> {
        let operand = self.expression(operand)?;
        self.apply_prefix(prefix, operand, span)
    }

    fn apply_prefix(&mut self, prefix: Prefix, operand: Operand, span: Span) -> Result<Operand> {
        let (symbol, op, accepts): (_, _, fn(Scalar) -> bool) = match (prefix, &operand) {
            (Prefix::Negate, _) => ('-', Unary::Negate, |it| it.is_float() || it.is_signed()),
            (Prefix::Not, _) => ('!', Unary::Not, |it| it == Scalar::Bool),
            (Prefix::Complement, _) => ('~', Unary::Not, Scalar::is_integer),
            (Prefix::Indirection, Operand::Pointer(target)) => {
                return Ok(Operand::Reference(target.clone()).with_span(span));
            }
            (Prefix::Indirection, _) => {
                return fault!(span, "`*` takes a pointer, not `{}`", operand.ty());
            }
            (Prefix::AddressOf, Operand::Reference(target)) if target.is_component => {
                return fault!(span, "a component of a vector has no address");
            }
            (Prefix::AddressOf, Operand::Reference(target))
                if target.space != AddressSpace::Handle =>
            {
                return Ok(Operand::Pointer(target.clone()).with_span(span));
            }
            (Prefix::AddressOf, _) => {
                return fault!(
                    span,
                    "`&` takes a variable in memory, and this `{}` is none",
                    operand.ty()
                );
            }
        };
        let value = self.value_of(operand)?;
        if !matches!(value.ty, Ty::Numbers(leaf, _) if accepts(leaf.scalar())) {
            return fault!(span, "`{symbol}` cannot take `{}`", value.ty);
        }
        let id = self.at(span).unary(op, value.id);
        Ok(Operand::Value(Value { id, span, ..value }))
    }

    pub(super) fn run(
        &mut self,
        first: &'a Expression,
        rest: &'a [(Operator, Expression)],
    ) -> Result<Operand> {
        let mut left = self.value(first)?;
        for (operator, right) in rest {
            let span = Span {
                end: right.span.end,
                ..first.span
            };
            left = match operator {
                Operator::LogicalAnd => self.short_circuit(Binary::And, left, right, span),
                Operator::LogicalOr => self.short_circuit(Binary::Or, left, right, span),
                _ => self
                    .value(right)
                    .and_then(|right| self.binary(*operator, left, right, span)),
            }?;
        }
        Ok(Operand::Value(left))
    }

    fn short_circuit(
        &mut self,
        op: Binary,
        left: Value,
        right: &'a Expression,
        span: Span,
    ) -> Result<Value> {
        let left = self.convert(left, &Ty::BOOL)?;
        let evaluation = match self.known_integers(&left) {
            Some(known) if (known[0] != 0) == (op == Binary::Or) => Evaluation::Skipped,
            _ => self.evaluation,
        };
        let outer = self.builder.begin_block();
        let right = self.evaluating(evaluation, |this| this.value_as(right, &Ty::BOOL));
        let (block, right) = (self.builder.end_block(outer), right?);
        let id = self.at(span).short_circuit(op, left.id, (right.id, block));
        Ok(Value::new(id, Ty::BOOL, left.phase.max(right.phase), span))
    }

    /// Any operator that evaluates both its operands.
    pub(super) fn binary(
        &mut self,
        operator: Operator,
        left: Value,
        right: Value,
        span: Span,
    ) -> Result<Value> {
        let phase = left.phase.max(right.phase);
        let left = match operator {
            Operator::ShiftLeft | Operator::ShiftRight if phase != Phase::Const => {
                self.concrete(left)?
            }
            _ => left,
        };
        let Some((leaves, ty)) = overload(operator, &left.ty, &right.ty) else {
            let (symbol, left, right) = (operator.symbol(), left.ty, right.ty);
            return fault!(span, "`{symbol}` cannot take `{left}` and `{right}`");
        };
        let left = self.convert_leaf(left, leaves[0])?;
        let right = self.convert_leaf(right, leaves[1])?;
        let result = Value::new(left.id, ty, phase, span);
        let folded = match leaves[0].scalar().is_float() {
            true => None,
            false => self.check_integers(operator, &left, &right, &result)?,
        };
        let result = folded.unwrap_or_else(|| {
            let id = self.emit_binary(operator, left.id, right.id, span);
            Value { id, ..result }
        });
        self.finite(result)
    }

    fn emit_binary(
        &mut self,
        operator: Operator,
        left: ValueId,
        right: ValueId,
        span: Span,
    ) -> ValueId {
        let builder = self.at(span);
        let op = match operator {
            Operator::Multiply => return builder.multiply(left, right),
            Operator::Greater => return builder.binary(Binary::Less, right, left),
            Operator::GreaterEqual => return builder.binary(Binary::LessEqual, right, left),
            Operator::Remainder if builder.scalar(left).is_float() => {
                return Formula::Two(common::remainder).apply(builder, &[left, right]);
            }
            Operator::Add => Binary::Add,
            Operator::Subtract => Binary::Subtract,
            Operator::Divide => Binary::Divide,
            Operator::Remainder => Binary::Remainder,
            Operator::Equal => Binary::Equal,
            Operator::NotEqual => Binary::NotEqual,
            Operator::Less => Binary::Less,
            Operator::LessEqual => Binary::LessEqual,
            Operator::And | Operator::LogicalAnd => Binary::And,
            Operator::Or | Operator::LogicalOr => Binary::Or,
            Operator::Xor => Binary::Xor,
            Operator::ShiftLeft => Binary::ShiftLeft,
            Operator::ShiftRight => Binary::ShiftRight,
        };
        builder.binary(op, left, right)
    }

    /// Refuses what WGSL forbids of constant integers. An abstract result is computed here too,
    /// since it neither wraps nor takes a shift count modulo 64.
    fn check_integers(
        &mut self,
        operator: Operator,
        left: &Value,
        right: &Value,
        result: &Value,
    ) -> Result<Option<Value>> {
        let (Some(rights), Some((leaf, width))) = (self.known_integers(right), result.ty.numbers())
        else {
            return Ok(None);
        };
        let (scalar, span) = (leaf.scalar(), result.span);
        let bits = i128::from(8 * scalar.size());
        let (divides, shifts) = (
            matches!(operator, Operator::Divide | Operator::Remainder),
            matches!(operator, Operator::ShiftLeft | Operator::ShiftRight),
        );
        if divides && rights.contains(&0) {
            self.cannot_evaluate(span, "this divides by zero")?;
        }
        if shifts && !leaf.is_abstract() && rights.iter().any(|&count| count >= bits) {
            self.cannot_evaluate(
                span,
                format_args!("`{leaf}` can only be shifted by less than {bits}"),
            )?;
        }
        let Some(lefts) = self.known_integers(left) else {
            return Ok(None);
        };
        let exact = |operator, index| exact(operator, at(&lefts, index), at(&rights, index));
        let must_fit = match operator {
            Operator::Divide | Operator::Remainder => Operator::Divide,
            // wgpu lets its 64-bit integers lose bits.
            Operator::ShiftLeft if bits < 64 => operator,
            _ if leaf.is_abstract() => operator,
            _ => return Ok(None),
        };
        let overflows = |index| exact(must_fit, index).is_some_and(|it| !fold::fits(scalar, it));
        if (0..width.into()).any(overflows) {
            self.cannot_evaluate(span, format_args!("this constant does not fit in `{leaf}`"))?;
        }
        let bits = |index| fold::from_integer(scalar, exact(operator, index).unwrap_or(0));
        let is_arithmetic = divides || exact(operator, 0).is_some();
        Ok(is_arithmetic.then(|| self.with_bits(result.clone(), bits)))
    }
}

/// The result of arithmetic on integers of up to 64 bits, before it is cut to their type.
fn exact(operator: Operator, left: i128, right: i128) -> Option<i128> {
    match operator {
        Operator::Add => Some(left + right),
        Operator::Subtract => Some(left - right),
        Operator::Multiply => Some(left.saturating_mul(right)),
        Operator::Divide => left.checked_div(right),
        Operator::Remainder => left.checked_rem(right),
        Operator::ShiftLeft => Some(left.saturating_mul(1 << right.min(64))),
        Operator::ShiftRight => Some(left >> right.min(64)),
        _ => None,
    }
}

/// The components that each operand converts to, and the type of the result.
fn overload(operator: Operator, left: &Ty, right: &Ty) -> Option<([Leaf; 2], Ty)> {
    use Operator::*;
    use Ty::{Matrix, Numbers};
    if let ShiftLeft | ShiftRight = operator {
        let ((leaf, width), (count, counts)) = (left.numbers()?, right.numbers()?);
        let fits = leaf.scalar().is_integer() && count.converts_to(Leaf::U32) && width == counts;
        return fits.then_some(([leaf, Leaf::U32], Numbers(leaf, width)));
    }
    let leaf = left.leaf()?.common(right.leaf()?)?;
    let (is_number, is_integer) = (leaf != Leaf::BOOL, leaf.scalar().is_integer());
    let ty = match (operator, left, right) {
        (_, &Numbers(_, a), &Numbers(_, b)) => match operator {
            Add | Subtract | Multiply | Divide | Remainder
                if is_number && (a == b || a.min(b) == 1) =>
            {
                Numbers(leaf, a.max(b))
            }
            _ if a != b => return None,
            Equal | NotEqual => Numbers(Leaf::BOOL, a),
            Less | LessEqual | Greater | GreaterEqual if is_number => Numbers(Leaf::BOOL, a),
            And | Or if is_integer || !is_number => Numbers(leaf, a),
            Xor if is_integer => Numbers(leaf, a),
            _ => return None,
        },
        (Add | Subtract, &Matrix(_, a, b), &Matrix(_, c, d)) if (a, b) == (c, d) => {
            Matrix(leaf, a, b)
        }
        (Multiply, &Matrix(_, columns, rows), Numbers(_, 1))
        | (Multiply, Numbers(_, 1), &Matrix(_, columns, rows)) => Matrix(leaf, columns, rows),
        (Multiply, &Matrix(_, columns, rows), &Numbers(_, width)) if width == columns => {
            Numbers(leaf, rows)
        }
        (Multiply, &Numbers(_, width), &Matrix(_, columns, rows)) if width == rows => {
            Numbers(leaf, columns)
        }
        (Multiply, &Matrix(_, a, rows), &Matrix(_, columns, b)) if a == b => {
            Matrix(leaf, columns, rows)
        }
        _ => return None,
    };
    Some(([leaf; 2], ty))
}
