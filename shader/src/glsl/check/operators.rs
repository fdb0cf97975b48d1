//! Unary, binary and conditional operators, and assignments.

use glsl_lang::ast::{self, AssignmentOpData, BinaryOpData, ExprData, UnaryOpData};

use super::expressions::Operand;
use super::references::Reference;
use super::{Checker, Result};
use crate::glsl::fault;
use crate::glsl::types::{self, Spelled};
use crate::ir::{Binary, Block, Scalar, Span, StatementKind, Type, Unary, ValueId};

/// The rule that a binary operator follows.
#[derive(Clone, Copy, PartialEq)]
enum Rule {
    Arithmetic(Binary),
    Integer(Binary),
    Shift(Binary),
    Less(Binary),
    Greater(Binary),
    Equality(Binary),
    Logical(Binary),
}

fn rule(operator: &BinaryOpData) -> (&'static str, Rule) {
    match operator {
        BinaryOpData::Add => ("+", Rule::Arithmetic(Binary::Add)),
        BinaryOpData::Sub => ("-", Rule::Arithmetic(Binary::Subtract)),
        BinaryOpData::Mult => ("*", Rule::Arithmetic(Binary::Multiply)),
        BinaryOpData::Div => ("/", Rule::Arithmetic(Binary::Divide)),
        BinaryOpData::Mod => ("%", Rule::Integer(Binary::Remainder)),
        BinaryOpData::BitAnd => ("&", Rule::Integer(Binary::And)),
        BinaryOpData::BitOr => ("|", Rule::Integer(Binary::Or)),
        BinaryOpData::BitXor => ("^", Rule::Integer(Binary::Xor)),
        BinaryOpData::LShift => ("<<", Rule::Shift(Binary::ShiftLeft)),
        BinaryOpData::RShift => (">>", Rule::Shift(Binary::ShiftRight)),
        BinaryOpData::Lt => ("<", Rule::Less(Binary::Less)),
        BinaryOpData::Lte => ("<=", Rule::Less(Binary::LessEqual)),
        BinaryOpData::Gt => (">", Rule::Greater(Binary::Less)),
        BinaryOpData::Gte => (">=", Rule::Greater(Binary::LessEqual)),
        BinaryOpData::Equal => ("==", Rule::Equality(Binary::Equal)),
        BinaryOpData::NonEqual => ("!=", Rule::Equality(Binary::NotEqual)),
        BinaryOpData::And => ("&&", Rule::Logical(Binary::And)),
        BinaryOpData::Or => ("||", Rule::Logical(Binary::Or)),
        BinaryOpData::Xor => ("^^", Rule::Logical(Binary::Xor)),
    }
}

/// The operator in a compound assignment.
fn compound(operator: &AssignmentOpData) -> Option<BinaryOpData> {
    Some(match operator {
        AssignmentOpData::Equal => return None,
        AssignmentOpData::Mult => BinaryOpData::Mult,
        AssignmentOpData::Div => BinaryOpData::Div,
        AssignmentOpData::Mod => BinaryOpData::Mod,
        AssignmentOpData::Add => BinaryOpData::Add,
        AssignmentOpData::Sub => BinaryOpData::Sub,
        AssignmentOpData::LShift => BinaryOpData::LShift,
        AssignmentOpData::RShift => BinaryOpData::RShift,
        AssignmentOpData::And => BinaryOpData::BitAnd,
        AssignmentOpData::Xor => BinaryOpData::BitXor,
        AssignmentOpData::Or => BinaryOpData::BitOr,
    })
}

fn is_number(scalar: Scalar) -> bool {
    scalar != Scalar::Bool
}

/// Whether the shapes of two scalars, vectors or matrices suit an arithmetic operator.
fn shapes_fit(op: Binary, left: &Type, right: &Type) -> bool {
    match (left, right, op) {
        (Type::Scalar(_), ..) | (_, Type::Scalar(_), _) => true,
        (
            Type::Matrix { columns: a, .. },
            Type::Matrix { rows: b, .. } | Type::Vector(_, b),
            Binary::Multiply,
        )
        | (Type::Vector(_, a), Type::Matrix { rows: b, .. }, Binary::Multiply) => a == b,
        _ => types::with_scalar(left, Scalar::F32) == types::with_scalar(right, Scalar::F32),
    }
}

impl<'a> Checker<'a, '_, '_> {
    pub(super) fn unary(
        &mut self,
        operator: &UnaryOpData,
        operand: &'a ast::Expr,
        span: Span,
    ) -> Result<Operand<'a>> {
        let (symbol, op) = match operator {
            UnaryOpData::Inc => return self.increment(operand, "++", false, span),
            UnaryOpData::Dec => return self.increment(operand, "--", false, span),
            UnaryOpData::Add => ("+", None),
            UnaryOpData::Minus => ("-", Some(Unary::Negate)),
            UnaryOpData::Not => ("!", Some(Unary::Not)),
            UnaryOpData::Complement => ("~", Some(Unary::Not)),
        };
        let value = self.value(operand)?;
        self.check_unary(symbol, value, span)?;
        Ok(Operand::Value(
            op.map_or(value, |op| self.at(span).unary(op, value)),
        ))
    }

    fn check_unary(&self, symbol: &str, value: ValueId, span: Span) -> Result {
        let ty = self.builder.ty(value);
        let (valid, wanted) = match symbol {
            "!" => (*ty == Type::BOOL, "one `bool`"),
            "~" => (ty.scalar().is_some_and(Scalar::is_integer), "integers"),
            _ => (ty.scalar().is_some_and(is_number), "numbers"),
        };
        if !valid {
            return fault!(span, "`{symbol}` takes {wanted}, not `{}`", Spelled(ty));
        }
        Ok(())
    }

    /// `++` or `--`, which gives the old value if it stands `after` its target.
    pub(super) fn increment(
        &mut self,
        target: &'a ast::Expr,
        symbol: &str,
        after: bool,
        span: Span,
    ) -> Result<Operand<'a>> {
        let target = self.target(target)?;
        let old = self.read(&target, span)?;
        self.check_unary(symbol, old, span)?;
        let one = self
            .builder
            .number(Type::Scalar(self.builder.scalar(old)), 1.0);
        let op = if symbol == "++" {
            Binary::Add
        } else {
            Binary::Subtract
        };
        let new = self.builder.binary(op, old, one);
        self.write(&target, new, span)?;
        Ok(Operand::Value(if after { old } else { new }))
    }

    /// An expression that is about to be written to.
    fn target(&mut self, expression: &'a ast::Expr) -> Result<Box<Reference<'a>>> {
        let operand = self.expression(expression)?;
        self.writable(operand, self.span(expression))
    }

    pub(super) fn writable(&self, operand: Operand<'a>, span: Span) -> Result<Box<Reference<'a>>> {
        match operand {
            Operand::Reference(reference) => {
                self.check_writable(&reference, span).map(|()| reference)
            }
            Operand::Value(value) if self.builder.constant_of(value).is_some() => {
                fault!(span, "this is a constant, and cannot be written")
            }
            _ => fault!(span, "this is not a variable, and cannot be written"),
        }
    }

    pub(super) fn assignment(
        &mut self,
        target: &'a ast::Expr,
        operator: &ast::AssignmentOp,
        source: &'a ast::Expr,
    ) -> Result<Operand<'a>> {
        let reference = self.target(target)?;
        let value = self.value(source)?;
        let span = self.span(target);
        let value = match compound(operator) {
            None => self.coerce(value, &reference.value_type(), self.span(source))?,
            Some(inner) => self.updated(&reference, &inner, value, span)?,
        };
        self.write(&reference, value, span)?;
        Ok(Operand::Value(value))
    }

    /// What a compound assignment stores.
    fn updated(
        &mut self,
        target: &Reference<'a>,
        operator: &BinaryOpData,
        operand: ValueId,
        span: Span,
    ) -> Result<ValueId> {
        let old = self.read(target, span)?;
        let new = self.binary(operator, old, operand, span)?;
        if self.builder.ty(new) != self.builder.ty(old) {
            let (symbol, new, old) = (rule(operator).0, self.spelled(new), self.spelled(old));
            return fault!(
                span,
                "`{symbol}=` gives `{new}` here, which cannot be stored in `{old}`"
            );
        }
        Ok(new)
    }

    /// `a + b * c - d`: a loop goes down the left side, so that a long sum needs no stack.
    pub(super) fn binary_run(&mut self, mut first: &'a ast::Expr) -> Result<Operand<'a>> {
        let mut rest = Vec::new();
        while let ExprData::Binary(operator, left, right) = &first.content {
            rest.push((operator, &**right));
            first = left;
        }
        let mut left = self.value(first)?;
        while let Some((operator, right)) = rest.pop() {
            let span = self.span(operator);
            left = match rule(operator).1 {
                Rule::Logical(op @ (Binary::And | Binary::Or)) => {
                    self.short_circuit(op, left, right, span)
                }
                _ => self
                    .value(right)
                    .and_then(|right| self.binary(operator, left, right, span)),
            }?;
        }
        Ok(Operand::Value(left))
    }

    fn short_circuit(
        &mut self,
        op: Binary,
        left: ValueId,
        right: &'a ast::Expr,
        span: Span,
    ) -> Result<ValueId> {
        let (right, block) = self.in_block(|this| this.value(right));
        let right = right?;
        if [left, right]
            .iter()
            .any(|&value| *self.builder.ty(value) != Type::BOOL)
        {
            return self.mismatch(
                if op == Binary::And { "&&" } else { "||" },
                left,
                right,
                span,
            );
        }
        Ok(self.at(span).short_circuit(op, left, (right, block)))
    }

    fn binary(
        &mut self,
        operator: &BinaryOpData,
        left: ValueId,
        right: ValueId,
        span: Span,
    ) -> Result<ValueId> {
        let (symbol, rule) = rule(operator);
        if let Rule::Arithmetic(op) = rule
            && let Some(result) = self.reference_arithmetic(op, [left, right], span)?
        {
            return Ok(result);
        }
        let (a, b) = (self.builder.ty(left), self.builder.ty(right));
        let common = self.common_scalar(a, b);
        let integers = [a, b]
            .iter()
            .all(|ty| ty.scalar().is_some_and(Scalar::is_integer));
        let valid = match rule {
            Rule::Arithmetic(op) => common.is_some_and(is_number) && shapes_fit(op, a, b),
            Rule::Integer(op) => integers && common.is_some() && shapes_fit(op, a, b),
            Rule::Shift(_) => integers && (b.width() == Some(1) || a.width() == b.width()),
            Rule::Less(_) | Rule::Greater(_) => {
                common.is_some_and(is_number) && (a.width(), b.width()) == (Some(1), Some(1))
            }
            Rule::Equality(_) => self.common_type(a, b).is_some(),
            Rule::Logical(_) => (a, b) == (&Type::BOOL, &Type::BOOL),
        };
        if !valid {
            return self.mismatch(symbol, left, right, span);
        }
        // A comparison of arrays takes a few values for each element.
        self.reserve_values(4 * a.scalar_count())?;
        let builder = self.at(span);
        let [left, right] = match (rule, common) {
            (Rule::Shift(_), _) | (_, None) => [left, right],
            (_, Some(scalar)) => [left, right].map(|value| builder.convert(value, scalar)),
        };
        Ok(match rule {
            Rule::Arithmetic(Binary::Multiply) => builder.multiply(left, right),
            Rule::Equality(Binary::Equal) => builder.equal(left, right),
            Rule::Equality(_) => builder.not_equal(left, right),
            Rule::Greater(op) => builder.binary(op, right, left),
            Rule::Arithmetic(op)
            | Rule::Integer(op)
            | Rule::Shift(op)
            | Rule::Less(op)
            | Rule::Logical(op) => builder.binary(op, left, right),
        })
    }

    fn mismatch<T>(&self, symbol: &str, left: ValueId, right: ValueId, span: Span) -> Result<T> {
        let vectors = matches!(self.builder.ty(left), Type::Vector(..));
        let advice = match symbol {
            "%" if self.builder.ty(left).scalar().is_some_and(Scalar::is_float) => {
                ": use `mod` for floats"
            }
            "<" | "<=" | ">" | ">=" if vectors => ": use `lessThan` and its kin for vectors",
            _ => "",
        };
        let (left, right) = (self.spelled(left), self.spelled(right));
        fault!(
            span,
            "`{symbol}` cannot be applied to `{left}` and `{right}`{advice}"
        )
    }

    pub(super) fn ternary(
        &mut self,
        condition: &'a ast::Expr,
        accept: &'a ast::Expr,
        reject: &'a ast::Expr,
        span: Span,
    ) -> Result<Operand<'a>> {
        let condition = self.condition(condition)?;
        self.enclosing.branches += 1;
        let (accept, reject) = (self.side(accept), self.side(reject));
        self.enclosing.branches -= 1;
        self.join_sides(condition, [accept?, reject?], span)
    }

    /// One side of `?:`: its value unless it is `void`, and the statements that make it.
    fn side(&mut self, expression: &'a ast::Expr) -> Result<(Option<ValueId>, Block)> {
        let (value, block) = self.in_block(|this| match this.expression(expression)? {
            Operand::Void => Ok(None),
            operand => this.value_of(&operand, this.span(expression)).map(Some),
        });
        Ok((value?, block))
    }

    fn join_sides(
        &mut self,
        condition: ValueId,
        sides: [(Option<ValueId>, Block); 2],
        span: Span,
    ) -> Result<Operand<'a>> {
        let mut sides = match sides {
            [(Some(a), accept), (Some(b), reject)] => [(a, accept), (b, reject)],
            [(None, accept), (None, reject)] => {
                self.at(span)
                    .statement(StatementKind::If(condition, accept, reject));
                return Ok(Operand::Void);
            }
            _ => return fault!(span, "only one side of this `?:` is `void`"),
        };
        let (a, b) = (sides[0].0, sides[1].0);
        let Some(ty) = self.common_type(self.builder.ty(a), self.builder.ty(b)) else {
            return self.mismatch("?:", a, b, span);
        };
        for (value, block) in &mut sides {
            let (converted, conversion) = self.in_block(|this| this.coerce(*value, &ty, span));
            *value = converted?;
            block.extend(conversion);
        }
        Ok(Operand::Value(self.at(span).branch(condition, sides)))
    }
}
