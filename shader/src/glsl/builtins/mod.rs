//! GLSL's built-in functions.
//!
//! The type checker asks for the [`candidates`] of a call, picks one by the rule that it has for
//! every function, converts the arguments, and has the overload [`emit`](Overload::emit) itself.

use smallvec::SmallVec;

use crate::{
    builder::Builder,
    ir::{Access, BuiltIn, Place, Stage, Type, ValueId},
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

/// Whether a built-in function has this name.
pub(crate) fn exists(_name: &str) -> bool {
    false
}

/// The overloads that arguments of these types might match, with implicit conversions. Those that
/// plainly cannot are left out, so the list may be empty.
pub(crate) fn candidates(_name: &str, _arguments: &[Type]) -> Vec<Overload> {
    Vec::new()
}

impl Overload {
    /// Emits a call, which is folded if it can be.
    ///
    /// # Errors
    ///
    /// A message, if the function is not for this stage, or an argument that must be a constant is
    /// not one or is out of range.
    pub(crate) fn emit(
        &self,
        _builder: &mut Builder,
        _stage: Stage,
        _arguments: &[Argument],
    ) -> Result<Outcome, String> {
        Ok(Outcome::default())
    }
}
