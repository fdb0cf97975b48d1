//! Expressions: names, literals, subscripts and selections.

use std::fmt::Display;

use glsl_lang::ast::{self, ExprData};

use super::buffer_references::is_reference;
use super::references::{Reference, Swizzle};
use super::scope::Symbol;
use super::{Checker, Name, Result};
use crate::glsl::syntax::Literal;
use crate::glsl::types::Spelled;
use crate::glsl::{Fault, fault};
use crate::ir::{Binary, Constant, ImageType, Op, Scalar, Space, Span, Type, ValueId, Variable};

/// What an expression gives.
pub enum Operand<'a> {
    Void,
    Value(ValueId),
    Reference(Box<Reference<'a>>),
    /// `sampler2D(image, sampler)`, which only a built-in function can take.
    Combined {
        ty: ImageType,
        image: ValueId,
        sampler: ValueId,
    },
}

impl<'a> Checker<'a, '_, '_> {
    pub(super) fn expression(&mut self, expression: &'a ast::Expr) -> Result<Operand<'a>> {
        let span = self.span(expression);
        self.descend(span)?;
        let operand = match &expression.content {
            ExprData::Variable(name) => self.variable(self.name(name)),
            ExprData::Bracket(base, index) => self.subscript(base, index, span),
            ExprData::Dot(base, field) => self.selection(base, field, span),
            ExprData::FunCall(callee, arguments) => self.call(callee, arguments, span),
            ExprData::Unary(operator, operand) => self.unary(operator, operand, span),
            ExprData::PostInc(target) => self.increment(target, "++", true, span),
            ExprData::PostDec(target) => self.increment(target, "--", true, span),
            ExprData::Binary(..) => self.binary_run(expression),
            ExprData::Ternary(condition, accept, reject) => {
                self.ternary(condition, accept, reject, span)
            }
            ExprData::Assignment(target, operator, value) => {
                self.assignment(target, operator, value)
            }
            ExprData::Comma(first, second) => self.sequence(first, second),
            literal => self.literal(literal, span),
        };
        self.nesting -= 1;
        operand
    }

    /// The value of an expression, read now.
    pub(super) fn value(&mut self, expression: &'a ast::Expr) -> Result<ValueId> {
        let operand = self.expression(expression)?;
        self.value_of(&operand, self.span(expression))
    }

    pub(super) fn value_of(&mut self, operand: &Operand<'a>, span: Span) -> Result<ValueId> {
        match operand {
            Operand::Value(value) => Ok(*value),
            Operand::Reference(reference) => self.read(reference, span),
            Operand::Void => fault!(span, "this is `void`: it has no value"),
            Operand::Combined { .. } => {
                fault!(
                    span,
                    "a texture and a sampler can only be combined in the call of a built-in function"
                )
            }
        }
    }

    pub(super) fn type_of(&self, operand: &Operand<'a>, span: Span) -> Result<Type> {
        match operand {
            Operand::Value(value) => Ok(self.builder.ty(*value).clone()),
            Operand::Reference(reference) => Ok(reference.value_type()),
            Operand::Combined { ty, .. } => Ok(Type::Image(*ty)),
            Operand::Void => fault!(span, "this is `void`: it has no value"),
        }
    }

    /// A value's type, for a message.
    pub(super) fn spelled(&self, value: ValueId) -> Spelled<'_> {
        Spelled(self.builder.ty(value))
    }

    /// The value of an expression that must be one `bool`.
    pub(super) fn condition(&mut self, expression: &'a ast::Expr) -> Result<ValueId> {
        let value = self.value(expression)?;
        self.check_condition(value, self.span(expression))
    }

    pub(super) fn check_condition(&self, value: ValueId, span: Span) -> Result<ValueId> {
        match *self.builder.ty(value) {
            Type::BOOL => Ok(value),
            _ => fault!(
                span,
                "a condition must be a `bool`, but this is `{}`",
                self.spelled(value)
            ),
        }
    }

    /// A value made by `work`, and what it is if that was a constant expression. Folding alone does
    /// not tell: `(f(), 1)` folds, but is not one.
    pub(super) fn maybe_constant(
        &mut self,
        work: impl FnOnce(&mut Self) -> Result<ValueId>,
    ) -> Result<(ValueId, Option<Constant>)> {
        let before = self.uses.variables;
        let value = work(self)?;
        let constant = self
            .builder
            .constant_of(value)
            .filter(|_| self.uses.variables == before);
        Ok((value, constant.cloned()))
    }

    /// The value of an expression that must be a constant integer. `what` is its role.
    pub(super) fn constant_integer(
        &mut self,
        expression: &'a ast::Expr,
        what: &dyn Display,
    ) -> Result<i128> {
        let span = self.span(expression);
        let (value, constant) = self.maybe_constant(|this| this.value(expression))?;
        if !matches!(self.builder.ty(value), Type::Scalar(scalar) if scalar.is_integer()) {
            return fault!(
                span,
                "{what} must be an integer, but this is `{}`",
                self.spelled(value)
            );
        }
        match constant.and(self.builder.integer_of(value)) {
            Some(integer) => Ok(integer),
            None => fault!(span, "{what} must be a constant expression"),
        }
    }

    fn literal(&mut self, literal: &ExprData, span: Span) -> Result<Operand<'a>> {
        let (scalar, bits) = match (literal, self.table_literal(literal)) {
            (ExprData::BoolConst(value), _) => (Scalar::Bool, u64::from(*value)),
            (_, Some(&Literal::Number(scalar, bits))) => (scalar, bits),
            _ => return fault!(span, "a string can only be the format of `debugPrintfEXT`"),
        };
        Ok(Operand::Value(
            self.at(span).bits(Type::Scalar(scalar), bits),
        ))
    }

    /// The number or string that an expression is, if it is one.
    pub(super) fn table_literal(&self, expression: &ExprData) -> Option<&'a Literal> {
        match *expression {
            ExprData::IntConst(index) => self.unit.literals.get(index as usize),
            _ => None,
        }
    }

    pub(super) fn variable(&mut self, name: Name<'a>) -> Result<Operand<'a>> {
        let symbol = match self.scopes.get(name.text) {
            Some(symbol) => symbol.clone(),
            None if name.text.starts_with("gl_") => return self.built_in_variable(name),
            None => return Err(self.undeclared("name", name)),
        };
        match symbol {
            Symbol::Variable(mut reference) => {
                self.uses.variables += 1;
                if reference.per_vertex
                    && let Type::Array(_, length @ None) = &mut reference.ty
                {
                    *length = self.vertex_count(reference.origin.class);
                }
                self.interface.note_use(&reference);
                Ok(Operand::Reference(reference))
            }
            Symbol::Constant {
                ty,
                value,
                specialized,
            } => {
                self.uses.specialized += u32::from(specialized);
                Ok(Operand::Value(self.at(name.span).constant(ty, value)))
            }
            Symbol::Struct(_) => fault!(name.span, "{name} is a type, not a value"),
            Symbol::Function => fault!(name.span, "{name} is a function: call it with `(...)`"),
            Symbol::Block => fault!(
                name.span,
                "{name} is the name of a block: use its instance or its members"
            ),
            Symbol::Faulty => Err(Fault::CONSEQUENCE),
        }
    }

    fn sequence(&mut self, mut first: &'a ast::Expr, last: &'a ast::Expr) -> Result<Operand<'a>> {
        let mut earlier = Vec::new();
        while let ExprData::Comma(left, right) = &first.content {
            earlier.push(&**right);
            first = left;
        }
        for expression in std::iter::once(first).chain(earlier.into_iter().rev()) {
            self.expression(expression)?;
        }
        self.uses.variables += 1;
        match self.expression(last)? {
            Operand::Void => Ok(Operand::Void),
            operand => self.value_of(&operand, self.span(last)).map(Operand::Value),
        }
    }

    fn subscript(
        &mut self,
        base: &'a ast::Expr,
        index: &'a ast::Expr,
        span: Span,
    ) -> Result<Operand<'a>> {
        let operand = self.expression(base)?;
        let before = self.uses;
        let value = self.value(index)?;
        if self
            .type_of(&operand, span)
            .is_ok_and(|ty| is_reference(&ty))
        {
            let first = self.value_of(&operand, span)?;
            if let Some(element) = self.reference_arithmetic(Binary::Add, [first, value], span)? {
                return Ok(Operand::Value(element));
            }
        }
        // What specialization can change may be out of range in a branch that is never taken.
        let fixed =
            (self.uses.variables, self.uses.specialized) == (before.variables, before.specialized);
        let index = self.checked_index(&operand, value, fixed, self.span(index))?;
        match operand {
            Operand::Reference(mut reference) => {
                self.select_element(&mut reference, index, span)?;
                Ok(Operand::Reference(reference))
            }
            other => {
                let whole = self.value_of(&other, span)?;
                Ok(Operand::Value(self.at(span).index(whole, index)))
            }
        }
    }

    /// The index as a 32-bit integer.
    fn checked_index(
        &mut self,
        whole: &Operand<'a>,
        index: ValueId,
        fixed: bool,
        span: Span,
    ) -> Result<ValueId> {
        let ty = self.type_of(whole, span)?;
        if !matches!(ty, Type::Array(..) | Type::Vector(..) | Type::Matrix { .. }) {
            return fault!(
                span,
                "only an array, a vector or a matrix can be indexed, not `{}`",
                Spelled(&ty)
            );
        }
        let scalar = match *self.builder.ty(index) {
            Type::Scalar(scalar) if scalar.is_signed() => Scalar::I32,
            Type::Scalar(scalar) if scalar.is_integer() => Scalar::U32,
            _ => {
                return fault!(
                    span,
                    "an index must be an integer, but this is `{}`",
                    self.spelled(index)
                );
            }
        };
        let length = match ty {
            Type::Array(..) if self.specialized_lengths => None,
            _ => ty.part_count(),
        };
        match self.builder.integer_of(index) {
            Some(index) if fixed && !(0..length.unwrap_or(u32::MAX).into()).contains(&index) => {
                fault!(
                    span,
                    "the index {index} is out of range for `{}`",
                    Spelled(&ty)
                )
            }
            _ => Ok(self.at(span).convert(index, scalar)),
        }
    }

    fn selection(
        &mut self,
        base: &'a ast::Expr,
        field: &'a ast::Identifier,
        span: Span,
    ) -> Result<Operand<'a>> {
        let mut operand = self.expression(base)?;
        if is_reference(&self.type_of(&operand, span)?) {
            let reference = self.value_of(&operand, span)?;
            operand = Operand::Reference(Box::new(self.dereference(reference, span)?));
        }
        self.select(operand, self.name(field), span)
    }

    fn select(&mut self, operand: Operand<'a>, field: Name<'a>, span: Span) -> Result<Operand<'a>> {
        let ty = self.type_of(&operand, span)?;
        if let Some(width) = ty.width() {
            let picked = swizzle(field, &ty, width)?;
            return match operand {
                Operand::Reference(mut reference) if width > 1 => {
                    reference.select_components(picked);
                    Ok(Operand::Reference(reference))
                }
                _ if width == 1 && picked.len() == 1 => Ok(operand),
                _ => {
                    let whole = self.value_of(&operand, span)?;
                    Ok(Operand::Value(self.at(span).swizzle(whole, &picked)))
                }
            };
        }
        let index = match &ty {
            Type::Struct(ty) => ty
                .members
                .iter()
                .position(|member| member.name == field.text),
            _ if field.text == "length" => {
                return fault!(field.span, "`length` is a method: write `.length()`");
            }
            _ => None,
        };
        match (operand, index) {
            (Operand::Reference(mut reference), Some(index)) => {
                reference.select_member(index as u32);
                Ok(Operand::Reference(reference))
            }
            (Operand::Value(whole), Some(index)) => {
                Ok(Operand::Value(self.at(span).extract(whole, index as u32)))
            }
            _ => fault!(field.span, "`{}` has no member {field}", Spelled(&ty)),
        }
    }

    /// `base.length()`
    pub(super) fn length(&mut self, base: &'a ast::Expr, span: Span) -> Result<Operand<'a>> {
        let before = self.uses.variables;
        let operand = self.expression(base)?;
        let ty = self.type_of(&operand, span)?;
        let length = match (&operand, &ty, ty.part_count()) {
            (_, Type::Array(..) | Type::Vector(..) | Type::Matrix { .. }, Some(length)) => {
                self.uses.variables = before;
                self.uses.specialized += u32::from(self.specialized_lengths);
                self.at(span).uint(length)
            }
            (Operand::Reference(array), ..) if array.runtime_sized => {
                let place = array.place(span)?;
                if matches!(place.root, Variable::Global(id) if matches!(self.globals[id.index()].space, Space::Addressed(_)))
                {
                    return fault!(
                        span,
                        "an array without a length has no `.length()` behind a reference"
                    );
                }
                self.at(span).emit(Op::ArrayLength(place), Type::U32)
            }
            (_, Type::Array(..), _) => {
                return fault!(
                    span,
                    "this array must be declared with a length to use `.length()`"
                );
            }
            _ => {
                return fault!(
                    span,
                    "only an array, a vector or a matrix has a `.length()`, not `{}`",
                    Spelled(&ty)
                );
            }
        };
        Ok(Operand::Value(self.builder.convert(length, Scalar::I32)))
    }
}

fn swizzle(field: Name<'_>, ty: &Type, width: u8) -> Result<Swizzle> {
    let within = |set: &str| {
        field
            .text
            .chars()
            .map(|letter| Some(set.find(letter)? as u8))
            .collect::<Option<Swizzle>>()
    };
    let Some(picked) = ["xyzw", "rgba", "stpq"].into_iter().find_map(within) else {
        return fault!(
            field.span,
            "{field} is no swizzle: take the letters from one of `xyzw`, `rgba` and `stpq`"
        );
    };
    if picked.len() > 4 {
        return fault!(field.span, "a swizzle has at most four components");
    }
    if picked.iter().any(|&index| index >= width) {
        return fault!(
            field.span,
            "the swizzle {field} is out of range for `{}`",
            Spelled(ty)
        );
    }
    Ok(picked)
}
