//! The built-in functions that are only arithmetic, written once for all languages in terms of the
//! IR's few operations.

pub(crate) mod common;
pub(crate) mod float;
pub(crate) mod geometric;
pub(crate) mod integer;
pub(crate) mod integer_dot;
pub(crate) mod packing;
pub(crate) mod subgroup;
mod term;
#[cfg(test)]
mod tests;
pub(crate) mod transcendental;

pub(crate) use term::Term;

use crate::{
    builder::Builder,
    ir::{Binary, Scalar, Unary, ValueId},
};

/// How a pure built-in function is computed from its arguments.
#[derive(Clone, Copy)]
pub(crate) enum Formula {
    Unary(Unary),
    Binary(Binary),
    /// The argument's bits, as components of this type.
    Bitcast(Scalar),
    One(fn(Term<'_>) -> Term<'_>),
    /// As `One`, for a formula that is made for `f32` and serves the other floats too.
    InF32(fn(Term<'_>) -> Term<'_>),
    Two(for<'a> fn(Term<'a>, Term<'a>) -> Term<'a>),
    Three(for<'a> fn(Term<'a>, Term<'a>, Term<'a>) -> Term<'a>),
    Four(for<'a> fn(Term<'a>, Term<'a>, Term<'a>, Term<'a>) -> Term<'a>),
}

/// How a pure built-in function with two results is computed from its arguments.
pub(crate) type PairFormula = for<'a> fn(&[Term<'a>]) -> [Term<'a>; 2];

impl Formula {
    pub(crate) fn apply(self, builder: &mut Builder, arguments: &[ValueId]) -> ValueId {
        match self {
            Self::Unary(op) => builder.unary(op, arguments[0]),
            Self::Binary(op) => builder.binary(op, arguments[0], arguments[1]),
            Self::Bitcast(to) => builder.bitcast(arguments[0], to),
            Self::One(formula) => builder.expand(arguments, |a| formula(a[0]).id),
            Self::InF32(formula) => builder.expand(arguments, |a| {
                formula(a[0].to(Scalar::F32)).to(a[0].scalar()).id
            }),
            Self::Two(formula) => builder.expand(arguments, |a| formula(a[0], a[1]).id),
            Self::Three(formula) => builder.expand(arguments, |a| formula(a[0], a[1], a[2]).id),
            Self::Four(formula) => {
                builder.expand(arguments, |a| formula(a[0], a[1], a[2], a[3]).id)
            }
        }
    }
}
