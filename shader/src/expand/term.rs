//! Values with Rust's operators, so that an expansion reads as its formula.

use std::{cell::RefCell, ops};

use smallvec::SmallVec;

use crate::{
    builder::Builder,
    ir::{Binary, Op, Scalar, Type, Unary, ValueId},
};

/// A value in a function that is being built. Operators work on each component, and a scalar or a
/// Rust number beside a vector is repeated.
#[derive(Clone, Copy)]
pub(crate) struct Term<'a> {
    builder: &'a RefCell<Builder>,
    pub(crate) id: ValueId,
}

impl Builder {
    /// Runs `formula` on the arguments as terms. All that it adds is marked synthetic.
    pub(crate) fn expand<R>(
        &mut self,
        arguments: &[ValueId],
        formula: impl FnOnce(&[Term<'_>]) -> R,
    ) -> R {
        let synthetic = std::mem::replace(&mut self.synthetic, true);
        let builder = RefCell::new(std::mem::take(self));
        let terms = arguments.iter().map(|&id| Term {
            builder: &builder,
            id,
        });
        let result = formula(&terms.collect::<SmallVec<[_; 4]>>());
        *self = builder.into_inner();
        self.synthetic = synthetic;
        result
    }
}

/// The other side of an operator: a term, or a number that takes the term's type.
pub(crate) trait IntoTerm<'a> {
    fn beside(self, term: Term<'a>) -> Term<'a>;
}

impl<'a> IntoTerm<'a> for Term<'a> {
    fn beside(self, _: Self) -> Self {
        self
    }
}

impl<'a> IntoTerm<'a> for f64 {
    fn beside(self, term: Term<'a>) -> Term<'a> {
        let ty = term.ty();
        term.build(|b| b.number(ty, self))
    }
}

impl<'a> IntoTerm<'a> for i64 {
    fn beside(self, term: Term<'a>) -> Term<'a> {
        (self as f64).beside(term)
    }
}

impl<'a> Term<'a> {
    /// The term that `build` adds to this one's function.
    pub(crate) fn build(self, build: impl FnOnce(&mut Builder) -> ValueId) -> Self {
        let id = build(&mut self.builder.borrow_mut());
        Self { id, ..self }
    }

    pub(crate) fn ty(self) -> Type {
        self.builder.borrow().ty(self.id).clone()
    }

    pub(crate) fn scalar(self) -> Scalar {
        self.builder.borrow().scalar(self.id)
    }

    /// The number of components, or of columns.
    pub(crate) fn count(self) -> u32 {
        self.ty().part_count().unwrap_or(1)
    }

    /// A number with this term's type.
    pub(crate) fn like(self, number: impl IntoTerm<'a>) -> Self {
        number.beside(self)
    }

    /// An operation whose result has this term's type.
    pub(crate) fn emit(self, op: Op) -> Self {
        let ty = self.ty();
        self.build(|b| b.emit(op, ty))
    }

    /// A component or a column.
    pub(crate) fn at(self, index: u32) -> Self {
        self.build(|b| b.extract(self.id, index))
    }

    pub(crate) fn swizzle(self, pattern: &[u8]) -> Self {
        self.build(|b| b.swizzle(self.id, pattern))
    }

    /// The vector of the scalars, or the matrix of the columns, that `part` gives.
    pub(crate) fn from_fn(count: u32, part: impl FnMut(u32) -> Self) -> Self {
        let parts: SmallVec<[Self; 4]> = (0..count).map(part).collect();
        let ids: SmallVec<[_; 4]> = parts.iter().map(|part| part.id).collect();
        match parts[0].ty() {
            Type::Scalar(_) => parts[0].build(|b| b.vector(&ids)),
            _ => parts[0].build(|b| b.matrix(&ids)),
        }
    }

    /// The same numbers, with another component type.
    pub(crate) fn to(self, scalar: Scalar) -> Self {
        self.build(|b| b.convert(self.id, scalar))
    }

    /// The same bits, with another component type.
    pub(crate) fn cast(self, scalar: Scalar) -> Self {
        self.build(|b| b.bitcast(self.id, scalar))
    }

    pub(crate) fn unary(self, op: Unary) -> Self {
        self.build(|b| b.unary(op, self.id))
    }

    pub(crate) fn binary(self, op: Binary, other: impl IntoTerm<'a>) -> Self {
        let other = other.beside(self);
        self.build(|b| b.binary(op, self.id, other.id))
    }

    /// The components combined into one.
    pub(crate) fn reduce(self, op: Binary) -> Self {
        self.build(|b| b.reduce(op, self.id))
    }

    pub(crate) fn dot(self, other: Self) -> Self {
        self.build(|b| b.dot(self.id, other.id))
    }

    /// `accept` where `condition` holds, else this term.
    pub(crate) fn unless(self, condition: Self, accept: impl IntoTerm<'a>) -> Self {
        let accept = accept.beside(self);
        self.build(|b| b.select(condition.id, accept.id, self.id))
    }

    /// What `formula` makes of this term, rounded as written whatever the function asks for.
    pub(crate) fn precisely(self, formula: impl FnOnce(Self) -> Self) -> Self {
        let precise = std::mem::replace(&mut self.builder.borrow_mut().precise, true);
        let result = formula(self);
        self.builder.borrow_mut().precise = precise;
        result
    }

    pub(crate) fn abs(self) -> Self {
        self.unary(Unary::Abs)
    }

    pub(crate) fn sqrt(self) -> Self {
        self.unary(Unary::Sqrt)
    }

    pub(crate) fn min(self, other: impl IntoTerm<'a>) -> Self {
        self.binary(Binary::Min, other)
    }

    pub(crate) fn max(self, other: impl IntoTerm<'a>) -> Self {
        self.binary(Binary::Max, other)
    }

    pub(crate) fn clamp(self, low: impl IntoTerm<'a>, high: impl IntoTerm<'a>) -> Self {
        self.max(low).min(high)
    }

    pub(crate) fn equals(self, other: impl IntoTerm<'a>) -> Self {
        self.binary(Binary::Equal, other)
    }

    pub(crate) fn below(self, other: impl IntoTerm<'a>) -> Self {
        self.binary(Binary::Less, other)
    }

    pub(crate) fn above(self, other: impl IntoTerm<'a>) -> Self {
        other.beside(self).below(self)
    }
}

macro_rules! operators {
    ($($name:ident $method:ident $op:ident,)*) => {$(
        impl<'a, O: IntoTerm<'a>> ops::$name<O> for Term<'a> {
            type Output = Self;

            fn $method(self, other: O) -> Self {
                self.binary(Binary::$op, other)
            }
        }
    )*};
}

operators! {
    Add add Add,
    Sub sub Subtract,
    Mul mul Multiply,
    Div div Divide,
    BitAnd bitand And,
    BitOr bitor Or,
    BitXor bitxor Xor,
    Shl shl ShiftLeft,
    Shr shr ShiftRight,
}

impl ops::Neg for Term<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.unary(Unary::Negate)
    }
}

impl ops::Not for Term<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self.unary(Unary::Not)
    }
}
