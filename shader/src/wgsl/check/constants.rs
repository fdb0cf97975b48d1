//! Constant expressions: where they are needed, their numbers, and the errors in their evaluation.

use std::fmt::Display;
use std::ops::RangeInclusive;

use smallvec::SmallVec;

use super::operands::{Phase, Value};
use super::{Checker, Evaluation};
use crate::builder::fold;
use crate::errors::fault;
use crate::ir::{Constant, Span};
use crate::wgsl::Result;
use crate::wgsl::syntax::tree::Expression;
use crate::wgsl::types::{Leaf, Ty};

/// The numbers in a scalar, vector or matrix.
pub type Numbers<T> = SmallVec<[T; 4]>;

/// The number at a position, where a scalar stands for all.
pub fn at<T: Copy>(numbers: &[T], position: usize) -> T {
    numbers[position % numbers.len()]
}

impl<'a> Checker<'a, '_, '_> {
    pub(super) fn evaluating<T>(
        &mut self,
        evaluation: Evaluation,
        work: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer = std::mem::replace(&mut self.evaluation, evaluation);
        let outcome = work(self);
        self.evaluation = outer;
        outcome
    }

    /// An expression that must be known by `phase`. `what` names its use.
    pub(super) fn early(
        &mut self,
        expression: &'a Expression,
        phase: Phase,
        what: &dyn Display,
    ) -> Result<Value> {
        let value = self.evaluating(Evaluation::Required, |this| this.value(expression))?;
        match (value.phase > phase, value.phase) {
            (false, _) => Ok(value),
            (_, Phase::Override) => fault!(
                value.span,
                "{what} must be constant, so it cannot depend on an override"
            ),
            _ => fault!(
                value.span,
                "{what} must be constant, but this is known only at run time"
            ),
        }
    }

    /// The number in an integer scalar that must lie in a range, if it is known yet.
    pub(super) fn integer_in(
        &self,
        value: &Value,
        range: RangeInclusive<u32>,
        what: &dyn Display,
    ) -> Result<Option<u32>> {
        if !matches!(value.ty, Ty::Numbers(leaf, 1) if leaf.scalar().is_integer()) {
            return fault!(value.span, "{what} must be an integer, not `{}`", value.ty);
        }
        let Some(number) = self.builder.integer_of(value.id) else {
            return Ok(None);
        };
        match u32::try_from(number) {
            Ok(number) if range.contains(&number) => Ok(Some(number)),
            _ => fault!(
                value.span,
                "{what} must be from {} to {}, not {number}",
                range.start(),
                range.end()
            ),
        }
    }

    /// A constant integer that must lie in a range.
    pub(super) fn constant_in(
        &mut self,
        expression: &'a Expression,
        range: RangeInclusive<u32>,
        what: &dyn Display,
    ) -> Result<u32> {
        let value = self.early(expression, Phase::Const, what)?;
        Ok(self.integer_in(&value, range, what)?.unwrap_or_default())
    }

    pub(super) fn assertion(&mut self, condition: &'a Expression) -> Result {
        let value = self.early(condition, Phase::Const, &"an assertion")?;
        let value = self.convert(value, &Ty::BOOL)?;
        if self.builder.integer_of(value.id) == Some(0) {
            return fault!(value.span, "this assertion fails");
        }
        Ok(())
    }

    /// An error in evaluating a constant expression, unless that is skipped.
    pub(super) fn cannot_evaluate(&self, span: Span, message: impl Display) -> Result {
        match self.evaluation {
            Evaluation::Skipped => Ok(()),
            _ => fault!(span, "{message}"),
        }
    }

    /// The bits in a scalar, vector or matrix that WGSL evaluates early, if they are known yet.
    fn known(&self, value: &Value) -> Option<Numbers<u64>> {
        let constant = self.builder.constant_of(value.id);
        let constant = constant.filter(|_| value.phase != Phase::Runtime)?;
        let (columns, rows) = match value.ty {
            Ty::Numbers(_, width) => (width, 1),
            Ty::Matrix(_, columns, rows) => (columns, rows),
            _ => return None,
        };
        let columns = (0..columns.into()).map(|column| constant.part(column));
        let bits = columns.flat_map(|column| (0..rows.into()).map(|row| column.part(row).bits()));
        Some(bits.collect())
    }

    pub(super) fn known_integers(&self, value: &Value) -> Option<Numbers<i128>> {
        let scalar = value
            .ty
            .leaf()
            .map(Leaf::scalar)
            .filter(|scalar| !scalar.is_float())?;
        let bits = self.known(value)?.into_iter();
        Some(bits.map(|bits| fold::to_integer(scalar, bits)).collect())
    }

    pub(super) fn known_floats(&self, value: &Value) -> Option<Numbers<f64>> {
        let scalar = value
            .ty
            .leaf()
            .map(Leaf::scalar)
            .filter(|scalar| scalar.is_float())?;
        let bits = self.known(value)?.into_iter();
        Some(bits.map(|bits| fold::to_float(scalar, bits)).collect())
    }

    /// A scalar or vector with the type, phase and place of `model`, and other bits.
    pub(super) fn with_bits(&mut self, model: Value, bits: impl Fn(usize) -> u64) -> Value {
        let width = model.ty.numbers().map_or(1, |(_, width)| width);
        let constant = fold::gather((0..width.into()).map(bits));
        let id = self.at(model.span).constant(model.ty.ir(), constant);
        Value { id, ..model }
    }

    /// `function` of each pair of components, in `f64`, if both operands are known. The result is
    /// like `model`.
    pub(super) fn fold_floats(
        &mut self,
        model: Value,
        operands: [&Value; 2],
        function: impl Fn(f64, f64) -> f64,
    ) -> Option<Value> {
        let (left, right) = (
            self.known_floats(operands[0])?,
            self.known_floats(operands[1])?,
        );
        let scalar = model.ty.leaf()?.scalar();
        let bits = |index| fold::from_float(scalar, function(at(&left, index), at(&right, index)));
        Some(self.with_bits(model, bits))
    }

    fn is_finite(&self, value: &Value) -> bool {
        let floats = self.known_floats(value);
        floats.is_none_or(|floats| floats.iter().all(|float| float.is_finite()))
    }

    /// Refuses a constant expression that gives an infinity or a NaN.
    pub(super) fn finite(&self, value: Value) -> Result<Value> {
        if !self.is_finite(&value) {
            let message = format_args!("this constant has no finite value in `{}`", value.ty);
            self.cannot_evaluate(value.span, message)?;
        }
        Ok(value)
    }

    /// As [`finite`](Self::finite), but where no constant is needed it becomes a run-time value.
    pub(super) fn finite_or_runtime(&mut self, value: Value) -> Result<Value> {
        if self.evaluation == Evaluation::Optional
            && !value.ty.is_abstract()
            && !self.is_finite(&value)
        {
            return Ok(Value::runtime(value.id, value.ty, value.span));
        }
        self.finite(value)
    }

    /// An abstract value in a type of the same shape. Floats become integers toward zero.
    pub(super) fn convert_abstract(&mut self, value: &Value, ty: &Ty) -> Result<Value> {
        let constant = self.builder.constant_of(value.id).cloned();
        let constant = constant.expect("abstract values are constants");
        let constant = self.convert_constant(&constant, &value.ty, ty, value.span)?;
        let id = self.at(value.span).constant(ty.ir(), constant);
        Ok(Value::new(id, ty.clone(), value.phase, value.span))
    }

    fn convert_constant(
        &mut self,
        constant: &Constant,
        from: &Ty,
        to: &Ty,
        span: Span,
    ) -> Result<Constant> {
        self.spend(1)?;
        match (constant, from.leaf(), to.leaf()) {
            (Constant::Composite(parts), ..) => {
                let parts = parts.iter().zip(0..).map(|(part, index)| {
                    self.convert_constant(part, &from.part(index), &to.part(index), span)
                });
                parts.collect::<Result<_>>().map(Constant::Composite)
            }
            (&Constant::Scalar(bits), Some(from), Some(to)) => self
                .convert_number(bits, from, to, span)
                .map(Constant::Scalar),
            _ => Ok(Constant::Zero),
        }
    }

    fn convert_number(&self, bits: u64, from: Leaf, to: Leaf, span: Span) -> Result<u64> {
        let (source, target) = (from.scalar(), to.scalar());
        let converted = fold::convert(source, target, bits);
        let fits = match (source.is_float(), target.is_float()) {
            (_, true) => fold::to_float(target, converted).is_finite(),
            (true, false) => true,
            (false, false) => fold::fits(target, fold::to_integer(source, bits)),
        };
        if !fits {
            let number = match source.is_float() {
                true => format!("{:?}", fold::to_float(source, bits)),
                false => fold::to_integer(source, bits).to_string(),
            };
            self.cannot_evaluate(span, format_args!("{number} does not fit in `{to}`"))?;
        }
        Ok(converted)
    }
}
