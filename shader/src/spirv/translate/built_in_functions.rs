//! `GLSL.std.450`, and the way to GLSL's built-in functions. Their table checks the operands'
//! types, and has the expansions.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirv::GlslStd450Op as Std;

use super::Translator;
use super::arithmetic::Reading::{self, Floats, Integers, Signed, Unsigned};
use crate::expand::{Formula, Term, float};
use crate::glsl::Spelled;
use crate::glsl::builtins::{self, Argument, Overload};
use crate::ir::{Link, Scalar, Space, Type, ValueId, Varying};
use crate::spirv::{Result, ensure, unit::Operands};

/// GLSL's name for each extended instruction that takes only values.
#[rustfmt::skip]
fn function(op: Std) -> Option<(&'static str, Reading)> {
    let name = match op {
        Std::SAbs => return Some(("abs", Signed)),
        Std::SSign => return Some(("sign", Signed)),
        Std::SMin => return Some(("min", Signed)),
        Std::SMax => return Some(("max", Signed)),
        Std::SClamp => return Some(("clamp", Signed)),
        Std::FindSMsb => return Some(("findMSB", Signed)),
        Std::UMin => return Some(("min", Unsigned)),
        Std::UMax => return Some(("max", Unsigned)),
        Std::UClamp => return Some(("clamp", Unsigned)),
        Std::FindUMsb => return Some(("findMSB", Unsigned)),
        Std::FindILsb => return Some(("findLSB", Integers)),
        Std::PackDouble2x32 => return Some(("packDouble2x32", Unsigned)),
        Std::UnpackSnorm2x16 => return Some(("unpackSnorm2x16", Unsigned)),
        Std::UnpackUnorm2x16 => return Some(("unpackUnorm2x16", Unsigned)),
        Std::UnpackHalf2x16 => return Some(("unpackHalf2x16", Unsigned)),
        Std::UnpackSnorm4x8 => return Some(("unpackSnorm4x8", Unsigned)),
        Std::UnpackUnorm4x8 => return Some(("unpackUnorm4x8", Unsigned)),

        Std::Round => "round", Std::RoundEven => "roundEven", Std::Trunc => "trunc",
        Std::Floor => "floor", Std::Ceil => "ceil", Std::Fract => "fract",
        Std::FAbs => "abs", Std::FSign => "sign", Std::Fma => "fma",
        Std::FMin | Std::NMin => "min", Std::FMax | Std::NMax => "max",
        Std::FClamp | Std::NClamp => "clamp",
        Std::FMix => "mix", Std::Step => "step", Std::SmoothStep => "smoothstep",
        Std::Radians => "radians", Std::Degrees => "degrees",
        Std::Sin => "sin", Std::Cos => "cos", Std::Tan => "tan",
        Std::Asin => "asin", Std::Acos => "acos", Std::Atan | Std::Atan2 => "atan",
        Std::Sinh => "sinh", Std::Cosh => "cosh", Std::Tanh => "tanh",
        Std::Asinh => "asinh", Std::Acosh => "acosh", Std::Atanh => "atanh",
        Std::Pow => "pow", Std::Exp => "exp", Std::Log => "log",
        Std::Exp2 => "exp2", Std::Log2 => "log2",
        Std::Sqrt => "sqrt", Std::InverseSqrt => "inversesqrt",
        Std::Determinant => "determinant", Std::MatrixInverse => "inverse",
        Std::PackSnorm4x8 => "packSnorm4x8", Std::PackUnorm4x8 => "packUnorm4x8",
        Std::PackSnorm2x16 => "packSnorm2x16", Std::PackUnorm2x16 => "packUnorm2x16",
        Std::PackHalf2x16 => "packHalf2x16", Std::UnpackDouble2x32 => "unpackDouble2x32",
        Std::Length => "length", Std::Distance => "distance", Std::Cross => "cross",
        Std::Normalize => "normalize", Std::FaceForward => "faceforward", Std::Reflect => "reflect",
        _ => return None,
    };
    Some((name, Floats))
}

fn saturate_to_i32(x: Term<'_>) -> Term<'_> {
    match x.scalar() {
        Scalar::I64 => x.clamp(i64::from(i32::MIN), i64::from(i32::MAX)),
        _ => x,
    }
    .to(Scalar::I32)
}

/// The overloads that have been called, by the types of their parameters and then by name.
#[derive(Default)]
pub struct Overloads(FxHashMap<Types, Vec<(String, Rc<Overload>)>>);

type Types = SmallVec<[Type; 4]>;

impl Overloads {
    /// The overload that has exactly these types.
    fn find(&mut self, name: &str, types: Types) -> Result<Rc<Overload>> {
        let mut known = self.0.get(&types).into_iter().flatten();
        if let Some((_, overload)) = known.find(|it| it.0 == name) {
            return Ok(overload.clone());
        }
        let fits = |it: &Overload| it.parameters.iter().map(|it| &it.ty).eq(&types);
        let Some(overload) = builtins::candidates(name, &types).into_iter().find(fits) else {
            let types: Vec<_> = types.iter().map(|ty| Spelled(ty).to_string()).collect();
            let types = types.join(", ");
            return Err(format!(
                "its operands do not fit: there is no `{name}({types})`"
            ));
        };
        let overload = Rc::new(overload);
        self.0
            .entry(types)
            .or_default()
            .push((name.into(), overload.clone()));
        Ok(overload)
    }
}

impl Translator<'_> {
    /// An instruction of `GLSL.std.450`, from its number on.
    pub(super) fn extended(
        &mut self,
        result: &Type,
        mut operands: Operands<'_>,
    ) -> Result<ValueId> {
        let op = operands.choice("instruction of GLSL.std.450", Std::from_u32)?;
        if let Some((name, reading)) = function(op) {
            return self.call_on(name, reading, operands);
        }
        match op {
            Std::Ldexp => {
                let significand = self.read(operands.word()?, Floats)?;
                let exponent = self.read(operands.word()?, Signed)?;
                let exponent = Formula::One(saturate_to_i32).apply(&mut self.b, &[exponent]);
                self.call_built_in("ldexp", &[significand, exponent])
            }
            Std::Refract => {
                let [incident, normal, eta] = operands.words()?.map(|id| self.read(id, Floats));
                let (incident, normal) = (incident?, normal?);
                let eta = self.b.convert(eta?, self.b.scalar(incident));
                self.call_built_in("refract", &[incident, normal, eta])
            }
            Std::Modf | Std::ModfStruct | Std::Frexp | Std::FrexpStruct => {
                self.split_float(op, result, operands)
            }
            Std::InterpolateAtCentroid | Std::InterpolateAtSample | Std::InterpolateAtOffset => {
                self.interpolate(op, operands)
            }
            _ => Err(format!("{op:?} is not supported")),
        }
    }

    fn split_float(
        &mut self,
        op: Std,
        result: &Type,
        mut operands: Operands<'_>,
    ) -> Result<ValueId> {
        let value = self.read(operands.word()?, Floats)?;
        ensure!(
            self.b.ty(value).width().is_some(),
            "its operand cannot be a matrix"
        );
        let formula = if matches!(op, Std::Modf | Std::ModfStruct) {
            float::modf
        } else {
            float::frexp
        };
        let pair = self
            .b
            .expand(&[value], |terms| formula(terms).map(|term| term.id));
        if matches!(op, Std::ModfStruct | Std::FrexpStruct) {
            return self.compose_pair(result, pair);
        }
        let pointer = self.pointer(operands.word()?)?;
        let second = self.with_integers_of(pair[1], &pointer.ty);
        self.store(&pointer, second)?;
        Ok(pair[0])
    }

    fn interpolate(&mut self, op: Std, mut operands: Operands<'_>) -> Result<ValueId> {
        let pointer = self.pointer(operands.word()?)?;
        let place = self.place(&pointer)?;
        ensure!(
            matches!(
                self.space_of(&place),
                Some(Space::Input(Varying {
                    link: Link::Slots(_),
                    ..
                }))
            ),
            "it takes one of the shader's own inputs, or a part of one"
        );
        let (name, point) = match op {
            Std::InterpolateAtCentroid => ("interpolateAtCentroid", None),
            Std::InterpolateAtSample => (
                "interpolateAtSample",
                Some(self.read_as_int(operands.word()?)?),
            ),
            _ => ("interpolateAtOffset", Some(self.value(operands.word()?)?)),
        };
        self.call_with(name, (Argument::Place(place), pointer.ty), point.as_slice())
    }

    /// Calls a built-in function on all the operands.
    pub(super) fn call_on(
        &mut self,
        name: &str,
        reading: Reading,
        operands: Operands<'_>,
    ) -> Result<ValueId> {
        let values = operands.map(|id| self.read(id, reading));
        let values: SmallVec<[_; 4]> = values.collect::<Result<_>>()?;
        self.call_built_in(name, &values)
    }

    pub(super) fn call_built_in(&mut self, name: &str, values: &[ValueId]) -> Result<ValueId> {
        self.call_overload(name, None, values)
    }

    /// Calls a built-in function whose first argument is no plain value, and has this type.
    pub(super) fn call_with(
        &mut self,
        name: &str,
        first: (Argument, Type),
        rest: &[ValueId],
    ) -> Result<ValueId> {
        self.call_overload(name, Some(first), rest)
    }

    /// Calls the overload that has exactly these types. One without a result gives `false`.
    fn call_overload(
        &mut self,
        name: &str,
        first: Option<(Argument, Type)>,
        rest: &[ValueId],
    ) -> Result<ValueId> {
        let rest = rest
            .iter()
            .map(|&value| (Argument::Value(value), self.b.ty(value).clone()));
        let (mut arguments, types): (SmallVec<[_; 4]>, Types) =
            first.into_iter().chain(rest).unzip();
        let overload = self.overloads.find(name, types)?;
        for &variable in overload.variables {
            arguments.push(Argument::Value(self.read_built_in(variable)?));
        }
        let outcome = overload.emit(&mut self.b, self.stage, &arguments)?;
        Ok(outcome.result.unwrap_or_else(|| self.b.bool(false)))
    }
}
