//! Implicit conversions, and the choice among a function's overloads.

use super::{Checker, Result};
use crate::glsl::directives::Extensions;
use crate::glsl::fault;
use crate::glsl::types::{self, Spelled};
use crate::ir::{Scalar, Span, Type, ValueId};

/// Which way a parameter's value is converted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    In,
    Out,
    /// Both ways, so not at all.
    InOut,
}

/// The parameters of one overload.
pub type Signature<'t> = smallvec::SmallVec<[(&'t Type, Direction); 4]>;

/// Why no overload was chosen.
pub enum NoChoice {
    NoneFits,
    /// These overloads fit, and none is the best.
    Ambiguous(Vec<usize>),
}

impl Checker<'_, '_, '_> {
    /// Whether one component type turns into another without a constructor.
    fn promotes(&self, from: Scalar, to: Scalar) -> bool {
        let allowed = !self.directives.es
            || self.directives.has(Extensions::IMPLICIT_CONVERSIONS)
            || (from.size(), to.size()) != (4, 4);
        // `Scalar` is ordered from the small integers, signed first, to the large floats.
        from == to || (allowed && from != Scalar::Bool && from < to && from.size() <= to.size())
    }

    fn converts(&self, from: &Type, to: &Type) -> bool {
        match (from.scalar(), to.scalar()) {
            (Some(a), Some(b)) => {
                self.promotes(a, b) && types::with_scalar(from, b).as_ref() == Some(to)
            }
            _ => from == to || matches!((from, to), (Type::Sampler { .. }, Type::Sampler { .. })),
        }
    }

    /// The component type that both operands of an operator are converted to.
    pub(super) fn common_scalar(&self, a: &Type, b: &Type) -> Option<Scalar> {
        let (a, b) = (a.scalar()?, b.scalar()?);
        self.promotes(a.min(b), a.max(b)).then_some(a.max(b))
    }

    /// The type that two values are converted to, to be compared or chosen between.
    pub(super) fn common_type(&self, a: &Type, b: &Type) -> Option<Type> {
        let ty = [(a, b), (b, a)]
            .into_iter()
            .find(|(from, to)| self.converts(from, to))?
            .1;
        (!types::is_opaque(ty)).then(|| ty.clone())
    }

    /// Converts a value implicitly. Lengths that `to` leaves open are the value's.
    pub(super) fn coerce(&mut self, value: ValueId, to: &Type, span: Span) -> Result<ValueId> {
        let from = self.builder.ty(value);
        if !self.converts(from, to) && !types::fills(to, from) {
            let (explicit, from, to) = (
                to.scalar()
                    .and_then(|scalar| types::with_scalar(from, scalar))
                    .as_ref()
                    == Some(to),
                Spelled(from),
                Spelled(to),
            );
            return match explicit {
                true => fault!(
                    span,
                    "expected `{to}`, found `{from}`, which does not convert without `{to}(...)`"
                ),
                false => fault!(span, "expected `{to}`, found `{from}`"),
            };
        }
        Ok(match to.scalar() {
            Some(scalar) => self.at(span).convert(value, scalar),
            None => value,
        })
    }

    /// The overload for which no argument converts worse than for any other, and some better.
    pub(super) fn choose(
        &self,
        overloads: &[Signature<'_>],
        arguments: &[Type],
    ) -> std::result::Result<usize, NoChoice> {
        let fits = |&index: &usize| {
            overloads[index].len() == arguments.len()
                && overloads[index].iter().zip(arguments).all(
                    |(&(parameter, direction), argument)| {
                        (direction == Direction::Out || self.converts(argument, parameter))
                            && (direction == Direction::In || self.converts(parameter, argument))
                    },
                )
        };
        let fitting: Vec<_> = (0..overloads.len()).filter(fits).collect();
        let better_somewhere = |a: usize, b: usize| {
            let mut each = arguments.iter().zip(&overloads[a]).zip(&overloads[b]);
            each.any(|((argument, a), b)| is_better(argument, a.0, b.0))
        };
        let beats = |a, b| better_somewhere(a, b) && !better_somewhere(b, a);
        let best = fitting
            .iter()
            .copied()
            .reduce(|best, other| if beats(other, best) { other } else { best });
        match best {
            Some(best)
                if fitting
                    .iter()
                    .all(|&other| other == best || beats(best, other)) =>
            {
                Ok(best)
            }
            Some(_) => Err(NoChoice::Ambiguous(fitting)),
            None => Err(NoChoice::NoneFits),
        }
    }
}

/// Whether an argument matches the parameter `a` better than it does `b`.
fn is_better(argument: &Type, a: &Type, b: &Type) -> bool {
    if argument == a || argument == b {
        return argument != b;
    }
    let (Some(from), Some(a), Some(b)) = (argument.scalar(), a.scalar(), b.scalar()) else {
        return false;
    };
    let is_promotion =
        |to: Scalar| (from.is_float() && to.is_float()) || (from.is_integer() && to == Scalar::I32);
    match (is_promotion(a), is_promotion(b)) {
        (true, false) => true,
        (false, true) => false,
        // `float` beats `double`, but between `uint` and either of those GLSL does not choose.
        _ => a.size() < b.size() && (a.is_float() || b.is_integer()),
    }
}
