//! Calls of the built-in functions that only compute: overload resolution, and constant arguments.

use super::Checker;
use super::constructors::common_leaf;
use super::operands::{Phase, Value};
use crate::Diagnostic;
use crate::builder::{Builder, fold};
use crate::errors::fault;
use crate::expand::{Formula, PairFormula, float, geometric};
use crate::ir::{Domain, Span, ValueId};
use crate::scopes::Name;
use crate::wgsl::Result;
use crate::wgsl::numeric::{Folding, Numeric, Outcome, Parameter, Rule, Shape};
use crate::wgsl::types::{Leaf, Pair, Ty};

/// The type of each parameter in the best overload for these arguments. The first is `T`.
fn overload(function: &Numeric, arguments: &[Value]) -> Option<Vec<Ty>> {
    use Parameter::{Component, Condition, Count, Exponents, T, TOrComponent};
    let pairs = || function.parameters.iter().zip(arguments);
    let generic = pairs().filter(|(it, _)| matches!(it, T | Component | TOrComponent));
    let mut leaf = function
        .class
        .choose(common_leaf(generic.map(|(_, argument)| argument))?)?;
    let has_concrete_exponents =
        pairs().any(|(it, argument)| *it == Exponents && !argument.ty.is_abstract());
    if Phase::of(arguments) != Phase::Const || has_concrete_exponents {
        leaf = leaf.concrete();
    }
    let generic = arguments[0].ty.with_leaf(leaf);
    let width = match (function.shape, &generic) {
        (Shape::ScalarOrVector, Ty::Numbers(_, width))
        | (Shape::Vector, Ty::Numbers(_, width @ 2..)) => *width,
        (Shape::Width(wanted), Ty::Numbers(_, width)) if wanted == *width => wanted,
        (Shape::Matrix, Ty::Matrix(..)) => 1,
        (Shape::Square, Ty::Matrix(_, columns, rows)) if columns == rows => 1,
        _ => return None,
    };
    let types = pairs().map(|(parameter, argument)| {
        let is_scalar = matches!(argument.ty, Ty::Numbers(_, 1));
        let ty = match parameter {
            Component | TOrComponent if is_scalar => Ty::Numbers(leaf, 1),
            Component => return None,
            T | TOrComponent => generic.clone(),
            Count => Ty::U32,
            Exponents => Ty::Numbers(Leaf::I32, width),
            Condition => Ty::Numbers(Leaf::BOOL, if is_scalar { 1 } else { width }),
        };
        argument.ty.converts_to(&ty).then_some(ty)
    });
    types.collect()
}

impl Checker<'_, '_, '_> {
    pub(super) fn call_numeric(
        &mut self,
        name: Name<'_>,
        function: Numeric,
        arguments: Vec<Value>,
        span: Span,
    ) -> Result<Value> {
        let wanted = function.parameters.len();
        if arguments.len() != wanted {
            return fault!(
                span,
                "{name} takes {wanted} arguments, not {}",
                arguments.len()
            );
        }
        let Some(types) = overload(&function, &arguments) else {
            let found: Vec<_> = arguments.iter().map(|it| it.ty.to_string()).collect();
            let error =
                Diagnostic::new(span, format!("{name} cannot take `({})`", found.join(", ")));
            return Err(error
                .note(format!("it works on {}", function.describe()))
                .into());
        };
        let arguments = arguments
            .into_iter()
            .zip(&types)
            .map(|(argument, ty)| self.convert(argument, ty));
        let arguments = arguments.collect::<Result<Vec<_>>>()?;
        if let Some(message) = self.broken_rule(function.rule, &arguments) {
            self.cannot_evaluate(span, format_args!("{name} {message}"))?;
        }
        let result = self.apply_numeric(function, &arguments, span);
        match function.rule {
            Rule::MayOverflow => self.finite_or_runtime(result),
            _ => self.finite(result),
        }
    }

    fn apply_numeric(&mut self, function: Numeric, arguments: &[Value], span: Span) -> Value {
        let (first, phase) = (&arguments[0], Phase::of(arguments));
        let ids: Vec<_> = arguments.iter().map(|argument| argument.id).collect();
        let leaf = first.ty.leaf().expect("`T` is numeric");
        let (ty, mut formula) = match (function.result, &first.ty) {
            (Outcome::Component(formula), _) => (Ty::Numbers(leaf, 1), formula),
            (Outcome::Fixed(leaf, width, formula), _) => (Ty::Numbers(leaf, width), formula),
            (Outcome::Transposed, &Ty::Matrix(_, columns, rows)) => (
                Ty::Matrix(leaf, rows, columns),
                Formula::One(geometric::transpose),
            ),
            (Outcome::Pair(pair), &Ty::Numbers(_, width)) => {
                let ty = Ty::Pair(pair, leaf, width);
                return Value::new(self.pair(pair, &ty, &ids, span), ty, phase, span);
            }
            (Outcome::T(formula), ty) => (ty.clone(), formula),
            (Outcome::Transposed | Outcome::Pair(_), _) => {
                unreachable!("the overload has this shape")
            }
        };
        let result = Value::new(first.id, ty, phase, span);
        let operands = [first, &arguments[arguments.len() - 1]];
        let folded = match function.folding {
            Folding::Unary(exact) => self.fold_floats(result.clone(), operands, |x, _| exact(x)),
            Folding::Binary(exact) => self.fold_floats(result.clone(), operands, exact),
            Folding::Formula(early) if phase != Phase::Runtime => {
                formula = early;
                None
            }
            _ => None,
        };
        let domain = match function.rule {
            _ if phase != Phase::Runtime => None,
            // Only for floats may a device give either the median or `min(max(x, low), high)`.
            Rule::OrderedBounds if leaf.scalar().is_float() => Some((Domain::Clamp, &ids[1..])),
            Rule::DistinctEdges => Some((Domain::DistinctEdges, &ids[..2])),
            _ => None,
        };
        let expand = |builder: &mut Builder| formula.apply(builder, &ids);
        folded.unwrap_or_else(|| Value {
            id: match domain {
                Some((domain, operands)) => self.at(span).checked(domain, operands, expand),
                None => expand(self.at(span)),
            },
            ..result
        })
    }

    /// `frexp` or `modf`, whose two results come as a structure.
    fn pair(&mut self, pair: Pair, ty: &Ty, arguments: &[ValueId], span: Span) -> ValueId {
        let formula: PairFormula = if pair == Pair::Frexp {
            float::frexp
        } else {
            float::modf
        };
        let second = ty.part(1).leaf().expect("its members are numeric").scalar();
        let members = self.at(span).expand(arguments, |terms| {
            let [first, other] = formula(terms);
            [first.id, other.to(second).id]
        });
        self.builder.compose(ty.ir(), &members)
    }

    /// What is wrong with the arguments of a constant expression.
    fn broken_rule(&self, rule: Rule, arguments: &[Value]) -> Option<&'static str> {
        // As in wgpu, only a bit field is looked at where another argument varies.
        if Phase::of(arguments) == Phase::Runtime && rule != Rule::BitField {
            return None;
        }
        let scalar = arguments[0].ty.leaf()?.scalar();
        let [.., a, b] = arguments else {
            return None;
        };
        let integers = || {
            self.known_integers(a)
                .zip(self.known_integers(b))
                .map(|(a, b)| a.into_iter().zip(b))
        };
        let floats = || {
            self.known_floats(a)
                .zip(self.known_floats(b))
                .map(|(a, b)| a.into_iter().zip(b))
        };
        let (is_broken, message) = match rule {
            Rule::OrderedBounds => {
                let crossed = match scalar.is_float() {
                    true => floats()?.any(|(low, high)| low > high),
                    false => integers()?.any(|(low, high)| low > high),
                };
                (crossed, "has a lower bound above its upper one")
            }
            Rule::DistinctEdges => {
                let (lows, highs) = (self.known_floats(&arguments[0])?, self.known_floats(a)?);
                let coincide = lows.into_iter().zip(highs).any(|(low, high)| low == high);
                (coincide, "has the same two edges")
            }
            Rule::Power => (
                floats()?.any(|(base, exponent)| base < 0.0 || base == 0.0 && exponent == 0.0),
                "has no value for this base",
            ),
            Rule::BitField => {
                let bits = i128::from(8 * scalar.size());
                (
                    integers()?.any(|(offset, count)| offset + count > bits),
                    "has a field that runs past the last bit",
                )
            }
            Rule::Dot if a.ty.is_abstract() => {
                let fitting = |number| fold::fits(scalar, number).then_some(number);
                let sum = integers()?.try_fold(0, |sum, (a, b)| fitting(sum + fitting(a * b)?));
                (sum.is_none(), "gives more than fits in `AbstractInt`")
            }
            _ => return None,
        };
        is_broken.then_some(message)
    }
}
