//! Value constructors, conversions and `bitcast`.

use super::Checker;
use super::operands::{Operand, Phase, Value, mismatch};
use super::type_specifiers::Generator;
use crate::builder::fold;
use crate::errors::fault;
use crate::ir::{Scalar, Span, ValueId};
use crate::wgsl::Result;
use crate::wgsl::types::{Leaf, Length, Ty};

/// The components that all these values convert to.
pub fn common_leaf<'v>(mut values: impl Iterator<Item = &'v Value>) -> Option<Leaf> {
    let first = values.next()?.ty.leaf()?;
    values.try_fold(first, |leaf, value| leaf.common(value.ty.leaf()?))
}

impl Checker<'_, '_, '_> {
    pub(super) fn values_of(&mut self, operands: Vec<Operand>) -> Result<Vec<Value>> {
        operands
            .into_iter()
            .map(|operand| self.value_of(operand))
            .collect()
    }

    /// `T(...)`.
    pub(super) fn construct(
        &mut self,
        ty: Ty,
        arguments: Vec<Operand>,
        span: Span,
    ) -> Result<Value> {
        if !ty.is_constructible() {
            return fault!(span, "`{ty}` cannot be constructed");
        }
        let values = self.values_of(arguments)?;
        self.construct_from(ty, values, span)
    }

    /// `vec3(...)` and its like, where the arguments decide the type.
    pub(super) fn construct_inferred(
        &mut self,
        generator: Generator,
        arguments: Vec<Operand>,
        span: Span,
    ) -> Result<Value> {
        let values = self.values_of(arguments)?;
        // Without a common type, that of the first concrete argument shows which one is at odds.
        let mut leaves = values.iter().filter_map(|value| value.ty.leaf());
        let leaf = common_leaf(values.iter()).or_else(|| leaves.find(|leaf| !leaf.is_abstract()));
        let leaf = leaf.unwrap_or(Leaf::AbstractInt);
        let ty = match (generator, values.first()) {
            (Generator::Vector(width), _) => Ty::Numbers(leaf, width),
            (_, None) => return fault!(span, "with no arguments, this needs its type in `<...>`"),
            (Generator::Matrix(columns, rows), _) => match leaf.common(Leaf::AbstractFloat) {
                Some(leaf) => Ty::Matrix(leaf, columns, rows),
                None => return fault!(span, "a matrix is made of floats, not of `{leaf}`"),
            },
            (Generator::Array, Some(first)) => {
                let length = Length::Fixed(values.len() as u32);
                self.array_of(first.ty.with_leaf(leaf), length, span)?
            }
        };
        self.construct_from(ty, values, span)
    }

    fn construct_from(&mut self, ty: Ty, mut values: Vec<Value>, span: Span) -> Result<Value> {
        let phase = Phase::of(&values);
        let id = match (&ty, &values[..]) {
            (_, []) => self.at(span).zero(ty.ir()),
            (&Ty::Numbers(leaf, _) | &Ty::Matrix(leaf, ..), [only])
                if only.ty.with_leaf(leaf) == ty =>
            {
                return self.cast(values.remove(0), ty, span);
            }
            (Ty::Numbers(_, 1), [only]) => return mismatch(only.span, &ty, &only.ty),
            (&Ty::Numbers(leaf, width), _) => self.vector(leaf, width, values, span)?,
            (
                &Ty::Matrix(leaf, columns, rows),
                [
                    Value {
                        ty: Ty::Numbers(_, 1),
                        ..
                    },
                    ..,
                ],
            ) => {
                let scalars = self.parts(
                    &ty,
                    (columns * rows).into(),
                    |_| Ty::Numbers(leaf, 1),
                    values,
                    span,
                )?;
                let builder = self.at(span);
                let columns: Vec<_> = scalars
                    .chunks(rows.into())
                    .map(|it| builder.vector(it))
                    .collect();
                builder.matrix(&columns)
            }
            _ => {
                let whole = ty.ir();
                let count = whole.part_count().unwrap_or(1);
                let parts = self.parts(&ty, count, |index| ty.part(index), values, span)?;
                self.at(span).compose(whole, &parts)
            }
        };
        Ok(Value::new(id, ty, phase, span))
    }

    /// The arguments of a constructor that takes `count` values of given types.
    fn parts(
        &mut self,
        whole: &Ty,
        count: u32,
        part: impl Fn(u32) -> Ty,
        values: Vec<Value>,
        span: Span,
    ) -> Result<Vec<ValueId>> {
        if values.len() != count as usize {
            return fault!(span, "`{whole}` takes {count} values, not {}", values.len());
        }
        let values = values.into_iter().zip(0..);
        values
            .map(|(value, index)| Ok(self.convert(value, &part(index))?.id))
            .collect()
    }

    fn vector(&mut self, leaf: Leaf, width: u8, values: Vec<Value>, span: Span) -> Result<ValueId> {
        let mut components = Vec::new();
        for value in values {
            let count = value.ty.numbers().map_or(1, |(_, count)| count);
            let value = self.convert(value, &Ty::Numbers(leaf, count))?;
            components.extend(self.at(span).parts(value.id));
        }
        match components.len() {
            1 => Ok(self.at(span).splat(components[0], width)),
            count if count == width.into() => Ok(self.at(span).vector(&components)),
            count => fault!(
                span,
                "`{}` takes {width} components, not {count}",
                Ty::Numbers(leaf, width)
            ),
        }
    }

    /// The numbers of a scalar, vector or matrix, in a type of the same shape.
    fn cast(&mut self, value: Value, ty: Ty, span: Span) -> Result<Value> {
        let scalar = ty.leaf().map_or(Scalar::Bool, Leaf::scalar);
        if value.ty.is_abstract() && scalar != Scalar::Bool {
            return self.convert_abstract(&Value { span, ..value }, &ty);
        }
        let id = self.at(span).convert(value.id, scalar);
        self.finite_or_runtime(Value::new(id, ty, value.phase, span))
    }

    pub(super) fn bitcast(&mut self, ty: Ty, value: Value, span: Span) -> Result<Value> {
        let refusal = || fault!(span, "the bits of `{}` cannot be read as `{ty}`", value.ty);
        let (Some((from, width)), Some((to, count))) = (value.ty.numbers(), ty.numbers()) else {
            return refusal();
        };
        let is_word_of_float =
            from == Leaf::AbstractInt && matches!(to.scalar(), Scalar::F32 | Scalar::F64);
        let fits_i32 = |numbers: &[i128]| numbers.iter().all(|&it| fold::fits(Scalar::I32, it));
        let from = match self.known_integers(&value) {
            _ if width == count && from.converts_to(to) && !is_word_of_float => to,
            Some(numbers) if from.is_abstract() && !fits_i32(&numbers) => Leaf::U32,
            _ => from.concrete(),
        };
        let sizes = [from, to].map(|leaf| leaf.scalar().size());
        let regroups_halves =
            sizes[0].max(sizes[1]) == 4 && [from, to].contains(&Leaf::Concrete(Scalar::F16));
        if [from, to].contains(&Leaf::BOOL)
            || sizes[0] * u32::from(width) != sizes[1] * u32::from(count)
            || width != count && !regroups_halves
        {
            return refusal();
        }
        let value = self.convert_leaf(value, from)?;
        let id = self.at(span).bitcast(value.id, to.scalar());
        self.finite_or_runtime(Value::new(id, ty, value.phase, span))
    }
}
