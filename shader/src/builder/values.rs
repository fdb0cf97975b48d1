//! The pure operations, each folded where its operands are constants.

use smallvec::SmallVec;

use super::{Builder, fold};
use crate::ir::{Binary, Constant, Domain, GlobalId, Op, Scalar, Step, Type, Unary, ValueId};

impl Builder {
    /// A constant of any type.
    pub(crate) fn constant(&mut self, ty: Type, constant: Constant) -> ValueId {
        let constant = match ty {
            Type::Scalar(_) => Constant::Scalar(constant.bits()),
            _ => constant,
        };
        self.define(Op::Constant(constant), ty)
    }

    /// Zero in every component.
    pub(crate) fn zero(&mut self, ty: Type) -> ValueId {
        self.constant(ty, Constant::Zero)
    }

    /// A scalar or vector with these bits in every component.
    pub(crate) fn bits(&mut self, ty: Type, bits: u64) -> ValueId {
        let width = ty.width().unwrap_or(1);
        self.constant(ty, fold::gather((0..width).map(|_| bits)))
    }

    /// A scalar or vector with this number in every component. Integers wrap.
    pub(crate) fn number(&mut self, ty: Type, number: f64) -> ValueId {
        let bits = match ty.scalar() {
            Some(scalar) if scalar.is_float() => fold::from_float(scalar, number),
            scalar => fold::from_integer(scalar.unwrap_or(Scalar::U64), number as i128),
        };
        self.bits(ty, bits)
    }

    /// A `bool` constant.
    pub(crate) fn bool(&mut self, value: bool) -> ValueId {
        self.bits(Type::BOOL, value.into())
    }

    /// An `i32` constant.
    pub(crate) fn int(&mut self, value: i32) -> ValueId {
        self.uint_as(Type::I32, value.cast_unsigned())
    }

    /// A `u32` constant.
    pub(crate) fn uint(&mut self, value: u32) -> ValueId {
        self.uint_as(Type::U32, value)
    }

    fn uint_as(&mut self, ty: Type, bits: u32) -> ValueId {
        self.bits(ty, bits.into())
    }

    /// The component type of a scalar, vector or matrix.
    pub(crate) fn scalar(&self, value: ValueId) -> Scalar {
        self.ty(value).scalar().expect("a numeric value")
    }

    /// The number of components of a scalar or vector.
    pub(crate) fn width(&self, value: ValueId) -> u8 {
        self.ty(value).width().expect("a scalar or vector")
    }

    /// A composite from exactly its direct parts; a scalar from itself.
    pub(crate) fn compose(&mut self, ty: Type, parts: &[ValueId]) -> ValueId {
        if let Type::Scalar(_) = ty {
            return parts[0];
        }
        let constants = parts.iter().map(|&part| self.constant_of(part).cloned());
        match constants.collect() {
            Some(constants) => self.constant(ty, Constant::Composite(constants)),
            None => self.emit(Op::Compose(parts.to_vec()), ty),
        }
    }

    /// A vector from two to four scalars, or a scalar from one.
    pub(crate) fn vector(&mut self, components: &[ValueId]) -> ValueId {
        let ty = Type::vector(self.scalar(components[0]), components.len() as u8);
        self.compose(ty, components)
    }

    /// A scalar repeated to `width` components. A vector is left as it is.
    pub(crate) fn splat(&mut self, value: ValueId, width: u8) -> ValueId {
        match self.ty(value) {
            Type::Scalar(_) => self.vector(&[value; 4][..width.into()]),
            _ => value,
        }
    }

    /// A direct part of a composite, which must be in range; part 0 of a scalar is itself.
    pub(crate) fn extract(&mut self, value: ValueId, index: u32) -> ValueId {
        let whole = self.value(value);
        if let Type::Scalar(_) = whole.ty {
            return value;
        }
        let ty = whole.ty.part(index);
        match &whole.op {
            Op::Constant(constant) => self.constant(ty, constant.part(index).clone()),
            Op::Compose(parts) => parts[index as usize],
            _ => self.emit(Op::Extract(value, index), ty),
        }
    }

    /// All the direct parts of a composite; a scalar is its own only part.
    pub(crate) fn parts(&mut self, value: ValueId) -> SmallVec<[ValueId; 4]> {
        let count = self.ty(value).part_count().unwrap_or(1);
        (0..count).map(|index| self.extract(value, index)).collect()
    }

    /// A part of a vector, matrix or array by an integer of any type. Out of range, it is zero.
    pub(crate) fn index(&mut self, value: ValueId, index: ValueId) -> ValueId {
        let count = self.ty(value).part_count().unwrap_or(0);
        let ty = self.ty(value).part(0);
        match self.integer_of(index) {
            Some(index) if (0..count.into()).contains(&index) => self.extract(value, index as u32),
            Some(_) => self.zero(ty),
            None if self.scalar(index).size() == 4 => self.emit(Op::Index(value, index), ty),
            None => {
                let index = self.convert(index, Scalar::U32);
                self.emit(Op::Index(value, index), ty)
            }
        }
    }

    /// The index that a step takes, as a `u32`.
    pub(crate) fn step_index(&mut self, step: Step) -> ValueId {
        match step {
            Step::Constant(index) => self.uint(index),
            Step::Dynamic(index) => self.convert(index, Scalar::U32),
        }
    }

    /// The handle of an image or a sampler. In an array of them, `path` is the step to one.
    pub(crate) fn handle(&mut self, global: GlobalId, path: &[Step], ty: Type) -> ValueId {
        // A signed index stays signed, so that a finding can say that it is negative.
        let index = path.first().map(|&step| match step {
            Step::Constant(index) => self.uint(index),
            Step::Dynamic(index) => index,
        });
        self.emit(Op::Resource(global, index), ty)
    }

    /// One to four chosen components of a scalar or vector.
    pub(crate) fn swizzle(&mut self, value: ValueId, pattern: &[u8]) -> ValueId {
        let components = pattern
            .iter()
            .map(|&index| self.extract(value, index.into()));
        let components: SmallVec<[_; 4]> = components.collect();
        self.vector(&components)
    }

    /// The same numbers with another component type, in a scalar, vector or matrix.
    /// A `bool` becomes 0 or 1, and a number becomes whether it is not 0.
    pub(crate) fn convert(&mut self, value: ValueId, to: Scalar) -> ValueId {
        let from = self.scalar(value);
        if from == to {
            return value;
        }
        let Some(width) = self.ty(value).width() else {
            return self.map_columns(value, |b, column, _| b.convert(column, to));
        };
        let ty = Type::vector(to, width);
        if to == Scalar::Bool {
            let zero = self.zero(Type::vector(from, width));
            return self.binary(Binary::NotEqual, value, zero);
        }
        if from == Scalar::Bool {
            let (one, zero) = (self.number(ty.clone(), 1.0), self.zero(ty));
            return self.select(value, one, zero);
        }
        let result = self.component_wise(Op::Convert(value), ty, [value], |[x]| {
            fold::convert(from, to, x)
        });
        if from.is_float() && to.is_integer() {
            self.check_folded(result, Domain::Conversion(to), &[value]);
        }
        result
    }

    /// The same bits as a scalar or vector of `to`, with as many components as they fill.
    pub(crate) fn bitcast(&mut self, value: ValueId, to: Scalar) -> ValueId {
        let (from, width) = (self.scalar(value), self.width(value));
        if from == to {
            return value;
        }
        let ty = Type::vector(to, (from.size() * u32::from(width) / to.size()) as u8);
        match self.constant_of(value) {
            Some(constant) => self.constant(ty, fold::bitcast(from, width, to, constant)),
            None => self.emit(Op::Bitcast(value), ty),
        }
    }

    /// An operation on each component of a scalar, vector or matrix.
    pub(crate) fn unary(&mut self, op: Unary, value: ValueId) -> ValueId {
        let Some(width) = self.ty(value).width() else {
            return self.map_columns(value, |b, column, _| b.unary(op, column));
        };
        let scalar = self.scalar(value);
        if matches!(op, Unary::Exp2 | Unary::Log2 | Unary::Sin | Unary::Cos)
            && scalar != Scalar::F32
        {
            let single = self.convert(value, Scalar::F32);
            let result = self.unary(op, single);
            return self.convert(result, scalar);
        }
        let result = match op {
            Unary::PackHalf => Scalar::U32,
            Unary::UnpackHalf => Scalar::F32,
            _ => scalar,
        };
        let ty = Type::vector(result, width);
        self.component_wise(Op::Unary(op, value), ty, [value], |[x]| {
            fold::unary(op, scalar, x)
        })
    }

    /// An operation on each pair of components, of matrices too. A scalar beside a vector or matrix
    /// is repeated, and a shift count may be of any integer type.
    pub(crate) fn binary(&mut self, op: Binary, left: ValueId, right: ValueId) -> ValueId {
        let (Some(left_width), Some(right_width)) = (self.ty(left).width(), self.ty(right).width())
        else {
            return self.binary_of_matrices(op, left, right);
        };
        let right = match op {
            Binary::ShiftLeft | Binary::ShiftRight => self.convert(right, Scalar::U32),
            _ => right,
        };
        let width = left_width.max(right_width);
        let (left, right) = (self.splat(left, width), self.splat(right, width));
        let scalar = self.scalar(left);
        if op == Binary::Pow && scalar != Scalar::F32 {
            let [base, exponent] = [left, right].map(|value| self.convert(value, Scalar::F32));
            let result = self.binary(op, base, exponent);
            return self.convert(result, scalar);
        }
        let result = match op {
            Binary::Equal | Binary::NotEqual | Binary::Less | Binary::LessEqual => Scalar::Bool,
            _ => scalar,
        };
        let ty = Type::vector(result, width);
        let result =
            self.component_wise(Op::Binary(op, left, right), ty, [left, right], |[a, b]| {
                fold::binary(op, scalar, a, b)
            });
        if scalar.is_integer() && op.is_partial() {
            self.check_folded(result, Domain::Integers(op), &[left, right]);
        }
        result
    }

    /// `a * b + c`, on floats of one type.
    pub(crate) fn fma(&mut self, a: ValueId, b: ValueId, c: ValueId) -> ValueId {
        let (ty, scalar) = (self.ty(a).clone(), self.scalar(a));
        self.component_wise(Op::Fma(a, b, c), ty, [a, b, c], |bits| {
            fold::fma(scalar, bits)
        })
    }

    /// `condition ? accept : reject`, with both sides already evaluated.
    pub(crate) fn select(
        &mut self,
        condition: ValueId,
        accept: ValueId,
        reject: ValueId,
    ) -> ValueId {
        if let Some(known) = self.integer_of(condition) {
            return if known == 0 { reject } else { accept };
        }
        let (op, ty) = (
            Op::Select(condition, accept, reject),
            self.ty(accept).clone(),
        );
        self.component_wise(
            op,
            ty,
            [condition, accept, reject],
            |[condition, accept, reject]| {
                if condition == 0 { reject } else { accept }
            },
        )
    }

    /// Emits `op`, or evaluates it on the bits of each component if all its operands are constants.
    fn component_wise<const N: usize>(
        &mut self,
        op: Op,
        ty: Type,
        operands: [ValueId; N],
        evaluate: impl Fn([u64; N]) -> u64,
    ) -> ValueId {
        let constants = operands.map(|operand| self.constant_of(operand));
        let Some(width) = ty.width().filter(|_| constants.iter().all(Option::is_some)) else {
            return self.emit(op, ty);
        };
        let component = |index| constants.map(|whole| whole.map_or(0, |c| c.part(index).bits()));
        let constant = fold::gather((0..u32::from(width)).map(|index| evaluate(component(index))));
        self.constant(ty, constant)
    }
}
