//! Matrix algebra, and operations over whole composites.

use smallvec::SmallVec;

use super::Builder;
use crate::ir::{Binary, Type, Unary, ValueId};

impl Builder {
    /// A matrix from its columns.
    pub(crate) fn matrix(&mut self, columns: &[ValueId]) -> ValueId {
        let ty = Type::Matrix {
            scalar: self.scalar(columns[0]),
            columns: columns.len() as u8,
            rows: self.width(columns[0]),
        };
        self.compose(ty, columns)
    }

    /// The matrix whose columns `map` makes from each part of `value` and its position.
    pub(super) fn map_columns(
        &mut self,
        value: ValueId,
        map: impl Fn(&mut Self, ValueId, u32) -> ValueId,
    ) -> ValueId {
        let parts = self.parts(value).into_iter().zip(0..);
        let columns: SmallVec<[_; 4]> = parts.map(|(part, index)| map(self, part, index)).collect();
        self.matrix(&columns)
    }

    pub(super) fn binary_of_matrices(
        &mut self,
        op: Binary,
        left: ValueId,
        right: ValueId,
    ) -> ValueId {
        if let Type::Scalar(_) = self.ty(left) {
            return self.map_columns(right, |b, column, _| b.binary(op, left, column));
        }
        self.map_columns(left, |b, column, index| {
            let other = b.extract(right, index);
            b.binary(op, column, other)
        })
    }

    /// The `*` of GLSL and WGSL: linear algebra where a matrix meets a matrix or a vector, and
    /// otherwise the product of each pair of components.
    pub(crate) fn multiply(&mut self, left: ValueId, right: ValueId) -> ValueId {
        match (self.ty(left), self.ty(right)) {
            (Type::Matrix { .. }, Type::Matrix { .. }) => {
                self.map_columns(right, |b, column, _| b.multiply(left, column))
            }
            (Type::Matrix { .. }, Type::Vector(..)) => {
                let pairs = self.parts(left).into_iter().zip(self.parts(right));
                let terms =
                    pairs.map(|(column, weight)| self.binary(Binary::Multiply, column, weight));
                let terms: SmallVec<[_; 4]> = terms.collect();
                self.combine(Binary::Add, &terms)
            }
            (Type::Vector(..), Type::Matrix { .. }) => {
                let columns = self.parts(right).into_iter();
                let dots: SmallVec<[_; 4]> = columns.map(|column| self.dot(left, column)).collect();
                self.vector(&dots)
            }
            _ => self.binary(Binary::Multiply, left, right),
        }
    }

    /// The dot product of two scalars or vectors.
    pub(crate) fn dot(&mut self, left: ValueId, right: ValueId) -> ValueId {
        // Scalar products, so that a back end sees each one feed its sum and can fuse the two.
        let pairs = self.parts(left).into_iter().zip(self.parts(right));
        let products = pairs.map(|(left, right)| self.binary(Binary::Multiply, left, right));
        let products: SmallVec<[_; 4]> = products.collect();
        self.combine(Binary::Add, &products)
    }

    /// A matrix with its rows as columns.
    pub(crate) fn transpose(&mut self, matrix: ValueId) -> ValueId {
        let columns = self.parts(matrix);
        let rows = (0..self.width(columns[0]).into()).map(|row| {
            let components = columns.iter().map(|&column| self.extract(column, row));
            let components: SmallVec<[_; 4]> = components.collect();
            self.vector(&components)
        });
        let rows: SmallVec<[_; 4]> = rows.collect();
        self.matrix(&rows)
    }

    /// The matrix with one column for each component of `row`.
    pub(crate) fn outer_product(&mut self, column: ValueId, row: ValueId) -> ValueId {
        self.map_columns(row, |b, weight, _| {
            b.binary(Binary::Multiply, column, weight)
        })
    }

    /// One or more values, combined from left to right.
    fn combine(&mut self, op: Binary, values: &[ValueId]) -> ValueId {
        values[1..]
            .iter()
            .fold(values[0], |sum, &value| self.binary(op, sum, value))
    }

    /// The components of a scalar or vector, combined from left to right.
    pub(crate) fn reduce(&mut self, op: Binary, value: ValueId) -> ValueId {
        let components = self.parts(value);
        self.combine(op, &components)
    }

    /// One `bool`: whether two values of one type, which holds no handle, are equal throughout.
    pub(crate) fn equal(&mut self, left: ValueId, right: ValueId) -> ValueId {
        if self.ty(left).width().is_some() {
            let each = self.binary(Binary::Equal, left, right);
            return self.reduce(Binary::And, each);
        }
        let pairs = self.parts(left).into_iter().zip(self.parts(right));
        let each: Vec<_> = pairs.map(|(left, right)| self.equal(left, right)).collect();
        self.combine(Binary::And, &each)
    }

    /// The opposite of [`equal`](Self::equal).
    pub(crate) fn not_equal(&mut self, left: ValueId, right: ValueId) -> ValueId {
        if let Type::Scalar(_) = self.ty(left) {
            return self.binary(Binary::NotEqual, left, right);
        }
        let equal = self.equal(left, right);
        self.unary(Unary::Not, equal)
    }
}
