//! GLSL's built-in functions.
//!
//! The type checker asks for the [`candidates`] of a call, picks one by the rule that it has for
//! every function, converts the arguments, and has the overload [`emit`](Overload::emit) itself.

mod image;
pub(crate) mod memory_model;
mod row;
mod table;
#[cfg(test)]
mod tests;
mod texture;

use smallvec::SmallVec;

use self::{image::ImageFunction, texture::Lookup};
use crate::{
    builder::Builder,
    expand::{
        Formula, PairFormula,
        common::{self, Axis},
        subgroup,
    },
    ir::{
        Access, AtomicOp, AtomicTarget, Binary, BuiltIn, Domain, ImageType, InterpolationPoint, Op,
        Place, Scan, Stage, StatementKind, Type, ValueId,
    },
};

/// One signature of a built-in function.
#[derive(Clone)]
pub(crate) struct Overload {
    pub(crate) parameters: SmallVec<[Parameter; 4]>,
    /// `None` for `void`.
    pub(crate) result: Option<Type>,
    /// What it does to the storage image that is its first argument, if that is one.
    pub(crate) image_access: Access,
    /// Built-in variables whose values the caller appends to the arguments.
    pub(crate) variables: &'static [BuiltIn],
    /// The extension that the shader must have enabled.
    pub(crate) extension: Option<&'static str>,
    name: &'static str,
    /// The stages that may call it; empty for all.
    stages: &'static [Stage],
    action: Action,
}

/// A parameter of an [`Overload`].
#[derive(Clone)]
pub(crate) struct Parameter {
    pub(crate) ty: Type,
    pub(crate) passing: Passing,
}

/// How an argument is passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Passing {
    /// As a value, converted to the parameter's type.
    In,
    /// As [`Argument::Out`]. The caller stores one of [`Outcome::outputs`] to it afterwards.
    Out,
    /// As a place of exactly the parameter's type, in a buffer or in shared memory.
    Atomic,
    /// As a place in a fragment input. The caller applies any swizzle to the result instead.
    Interpolant,
}

/// An argument of a built-in function.
#[derive(Clone)]
pub(crate) enum Argument {
    Value(ValueId),
    /// `sampler2D(image, sampler)` and its kin. Its type is that of the constructor.
    Combined {
        image: ValueId,
        sampler: ValueId,
    },
    Place(Place),
    Out,
}

/// What a call gives.
#[derive(Default)]
pub(crate) struct Outcome {
    pub(crate) result: Option<ValueId>,
    /// One value for each `out` parameter, in order.
    pub(crate) outputs: SmallVec<[ValueId; 2]>,
}

/// What a built-in function does.
#[derive(Clone)]
enum Action {
    Pure(Formula),
    /// Its two values are the result, if there is one, and then the `out` parameters.
    Pair(PairFormula),
    Statement(fn() -> StatementKind),
    Derivative(Axis, Option<bool>),
    Interpolate(fn(&[ValueId]) -> InterpolationPoint),
    Atomic(AtomicFunction),
    /// A barrier whose arguments give its scopes and semantics.
    Barrier,
    Combine(Binary, Scan),
    Clustered(Binary),
    Lookup(Lookup, ImageType),
    Image(ImageFunction, ImageType),
}

/// Makes an atomic's operation from the operands that follow its target.
type AtomicFunction = fn(&[ValueId]) -> AtomicOp;

/// Whether a built-in function has this name.
pub(crate) fn exists(name: &str) -> bool {
    table::ROWS.iter().any(|row| row.name == name)
        || texture::find(name).is_some()
        || image::find(name).is_some()
}

/// The overloads that arguments of these types might match, with implicit conversions. Those that
/// plainly cannot are left out, so the list may be empty.
pub(crate) fn candidates(name: &str, arguments: &[Type]) -> Vec<Overload> {
    let mut overloads = Vec::new();
    if let Some(&Type::Image(ty)) = arguments.first() {
        if let Some((name, lookup)) = texture::find(name) {
            lookup.overloads(name, ty, &mut overloads);
        } else if let Some((name, function)) = image::find(name) {
            function.overloads(name, ty, &mut overloads);
        }
    } else {
        for row in table::ROWS.iter().filter(|row| row.name == name) {
            row.overloads(arguments, &mut overloads);
        }
    }
    overloads
}

impl Overload {
    /// An overload for every stage, whose parameters are all `in`.
    fn new(name: &'static str, parameters: &[Type], result: Option<Type>, action: Action) -> Self {
        let parameters = parameters.iter().map(|ty| Parameter {
            ty: ty.clone(),
            passing: Passing::In,
        });
        Self {
            parameters: parameters.collect(),
            result,
            image_access: Access::default(),
            variables: &[],
            extension: None,
            name,
            stages: &[],
            action,
        }
    }

    /// Emits a call, which is folded if it can be.
    ///
    /// # Errors
    ///
    /// A message, if the function is not for this stage, or an argument that must be a constant is
    /// not one or is out of range.
    pub(crate) fn emit(
        &self,
        builder: &mut Builder,
        stage: Stage,
        arguments: &[Argument],
    ) -> Result<Outcome, String> {
        if !self.stages.is_empty() && !self.stages.contains(&stage) {
            return Err(format!(
                "`{}` cannot be called in a {stage} shader",
                self.name
            ));
        }
        let (mut values, mut sampler, mut place) = (SmallVec::<[_; 6]>::new(), None, None);
        for argument in arguments {
            match argument {
                Argument::Value(value) => values.push(*value),
                Argument::Combined {
                    image,
                    sampler: apart,
                } => {
                    values.push(*image);
                    sampler = Some(*apart);
                }
                Argument::Place(target) => place = Some(target.clone()),
                Argument::Out => {}
            }
        }
        let place = || place.ok_or_else(|| format!("`{}` needs a variable", self.name));
        let ty = || self.parameters[0].ty.clone();
        let result = match self.action {
            Action::Pure(formula) => {
                let expand = |builder: &mut Builder| formula.apply(builder, &values);
                Some(match domain(builder, self.name, &values) {
                    Some((domain, operands)) => builder.checked(domain, operands, expand),
                    None => expand(builder),
                })
            }
            Action::Pair(formula) => {
                let pair = builder.expand(&values, |terms| formula(terms).map(|term| term.id));
                let mut pair = pair.into_iter();
                let result = self.result.as_ref().and_then(|_| pair.next());
                let outputs = pair.collect();
                return Ok(Outcome { result, outputs });
            }
            Action::Statement(kind) => {
                builder.statement(kind());
                None
            }
            Action::Derivative(axis, fine) => {
                Some(builder.expand(&values, |terms| common::derivative(terms[0], axis, fine).id))
            }
            Action::Interpolate(point) => {
                Some(builder.emit(Op::Interpolate(place()?, point(&values)), ty()))
            }
            Action::Atomic(function) => {
                let target = (AtomicTarget::Place(place()?), ty());
                memory_model::atomic(builder, target, function, &values)?
            }
            Action::Barrier => {
                memory_model::barrier(builder, stage, &values)?;
                None
            }
            Action::Combine(op, scan) => {
                Some(builder.expand(&values, |terms| subgroup::combine(terms[0], op, scan).id))
            }
            Action::Clustered(op) => Some(clustered(builder, op, &values)?),
            Action::Lookup(lookup, ty) => Some(lookup.emit(builder, stage, ty, sampler, &values)?),
            Action::Image(function, ty) => function.emit(builder, ty, &values)?,
        };
        let outputs = SmallVec::new();
        Ok(Outcome { result, outputs })
    }
}

/// The arguments for which a function may be undefined.
fn domain<'a>(
    builder: &Builder,
    name: &str,
    values: &'a [ValueId],
) -> Option<(Domain, &'a [ValueId])> {
    Some(match name {
        "clamp" => (Domain::Clamp, &values[1..]),
        "smoothstep" => (Domain::Smoothstep, &values[..2]),
        "bitfieldExtract" | "bitfieldInsert" => {
            let bits = builder.scalar(values[0]).size() * 8;
            (Domain::BitField(bits), &values[values.len() - 2..])
        }
        _ => return None,
    })
}

fn clustered(builder: &mut Builder, op: Binary, values: &[ValueId]) -> Result<ValueId, String> {
    let size = builder
        .integer_of(values[1])
        .filter(|&size| size.count_ones() == 1 && size <= 128);
    let size = size.ok_or("a cluster's size must be a constant power of two, up to 128")?;
    Ok(builder.expand(values, |terms| {
        subgroup::clustered(terms[0], op, size as i64, terms[2]).id
    }))
}
