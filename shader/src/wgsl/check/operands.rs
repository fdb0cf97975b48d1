//! What an expression stands for, and how that becomes a value of a wanted type.

use super::{Checker, Evaluation};
use crate::Diagnostic;
use crate::errors::fault;
use crate::ir::{Access, Place, Span, Step, ValueId, Variable};
use crate::wgsl::Result;
use crate::wgsl::syntax::tree::Expression;
use crate::wgsl::types::{AddressSpace, Leaf, Ty};

/// When an expression is evaluated, by WGSL's rules. The builder may know its value sooner.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    Const,
    Override,
    Runtime,
}

impl Phase {
    /// That of an expression made of these values.
    pub fn of(values: &[Value]) -> Self {
        values
            .iter()
            .map(|value| value.phase)
            .max()
            .unwrap_or(Self::Const)
    }
}

/// A value of a constructible type. One whose type is abstract is a constant.
#[derive(Clone)]
pub struct Value {
    pub id: ValueId,
    pub ty: Ty,
    pub phase: Phase,
    pub span: Span,
}

impl Value {
    pub fn new(id: ValueId, ty: Ty, phase: Phase, span: Span) -> Self {
        Self {
            id,
            ty,
            phase,
            span,
        }
    }

    pub fn runtime(id: ValueId, ty: Ty, span: Span) -> Self {
        Self::new(id, ty, Phase::Runtime, span)
    }
}

/// A variable or a resource, or a part of one.
#[derive(Clone)]
pub struct Reference {
    pub place: Place,
    /// The type of what is there.
    pub ty: Ty,
    pub space: AddressSpace,
    pub access: Access,
    /// The name in the declaration of its variable.
    pub variable: Span,
    /// Whether it is a component of a vector, which has no address.
    pub is_component: bool,
    pub span: Span,
}

impl Reference {
    /// A whole variable, with the access that its address space has by default.
    pub fn new(root: Variable, ty: Ty, space: AddressSpace, name: Span) -> Self {
        Self {
            place: root.into(),
            ty,
            space,
            access: space.default_access(),
            variable: name,
            is_component: false,
            span: name,
        }
    }

    pub fn part(mut self, step: Step, span: Span) -> Self {
        self.is_component = matches!(self.ty, Ty::Numbers(..));
        self.ty = self.ty.part(step.typical_index());
        self.place.path.push(step);
        Self { span, ..self }
    }
}

/// What an expression stands for. The IR has no pointers, so a pointer is the place that it names.
#[derive(Clone)]
pub enum Operand {
    Value(Value),
    /// In the handle address space, this is the texture or sampler itself.
    Reference(Reference),
    Pointer(Reference),
}

impl Operand {
    pub fn span(&self) -> Span {
        match self {
            Self::Value(value) => value.span,
            Self::Reference(reference) | Self::Pointer(reference) => reference.span,
        }
    }

    pub fn with_span(mut self, span: Span) -> Self {
        match &mut self {
            Self::Value(value) => value.span = span,
            Self::Reference(reference) | Self::Pointer(reference) => reference.span = span,
        }
        self
    }

    pub fn ty(&self) -> Ty {
        match self {
            Self::Value(Value { ty, .. }) | Self::Reference(Reference { ty, .. }) => ty.clone(),
            Self::Pointer(to) => Ty::Pointer(to.ty.clone().into(), to.space, to.access),
        }
    }
}

/// The error for an expression of type `found` where `wanted` should be.
pub fn mismatch<T>(span: Span, wanted: &Ty, found: &Ty) -> Result<T> {
    let convertible = matches!((wanted, found), (Ty::Numbers(_, a), Ty::Numbers(_, b)) if a == b);
    if convertible && !wanted.is_abstract() {
        return fault!(
            span,
            "expected `{wanted}`, found `{found}`, which does not convert without `{wanted}(...)`"
        );
    }
    fault!(span, "expected `{wanted}`, found `{found}`")
}

impl<'a> Checker<'a, '_, '_> {
    /// An expression, after WGSL's load rule: a value, a pointer or a handle.
    pub(super) fn loaded(&mut self, expression: &'a Expression) -> Result<Operand> {
        let operand = self.expression(expression)?;
        self.load(operand)
    }

    fn load(&mut self, operand: Operand) -> Result<Operand> {
        match operand {
            Operand::Reference(reference) if reference.space != AddressSpace::Handle => {
                self.read(reference).map(Operand::Value)
            }
            _ => Ok(operand),
        }
    }

    pub(super) fn read(&mut self, reference: Reference) -> Result<Value> {
        let Reference {
            place, ty, span, ..
        } = reference;
        if let Ty::Atomic(_) = ty {
            return fault!(span, "an atomic can only be read by `atomicLoad(&...)`");
        }
        if !ty.is_constructible() {
            return fault!(span, "`{ty}` cannot be used as a whole value");
        }
        Ok(Value::runtime(self.at(span).load(place, ty.ir()), ty, span))
    }

    pub(super) fn check_writable(&self, target: &Reference) -> Result {
        if target.access.write {
            return Ok(());
        }
        let error = Diagnostic::new(
            target.span,
            format!("{} is read-only", self.name(target.variable)),
        );
        Err(error.label(target.variable, "declared here").into())
    }

    pub(super) fn value_of(&mut self, operand: Operand) -> Result<Value> {
        match operand {
            Operand::Value(value) => Ok(value),
            Operand::Reference(reference) => self.read(reference),
            Operand::Pointer(_) => {
                fault!(
                    operand.span(),
                    "expected a value, found `{}`; `*` gives what it points to",
                    operand.ty()
                )
            }
        }
    }

    pub(super) fn value(&mut self, expression: &'a Expression) -> Result<Value> {
        let operand = self.expression(expression)?;
        self.value_of(operand)
    }

    pub(super) fn value_as(&mut self, expression: &'a Expression, ty: &Ty) -> Result<Value> {
        let value = self.value(expression)?;
        self.convert(value, ty)
    }

    /// An operand that has been loaded, where one of type `ty` is wanted.
    pub(super) fn operand_as(&mut self, operand: Operand, ty: &Ty) -> Result<Operand> {
        match operand {
            Operand::Value(value) => self.convert(value, ty).map(Operand::Value),
            _ if operand.ty() == *ty => Ok(operand),
            _ => mismatch(operand.span(), ty, &operand.ty()),
        }
    }

    /// WGSL's automatic conversion, which changes only abstract types.
    pub(super) fn convert(&mut self, value: Value, ty: &Ty) -> Result<Value> {
        if value.ty == *ty {
            return Ok(value);
        }
        if !value.ty.converts_to(ty) {
            return mismatch(value.span, ty, &value.ty);
        }
        self.convert_abstract(&value, ty)
    }

    pub(super) fn convert_leaf(&mut self, value: Value, leaf: Leaf) -> Result<Value> {
        match value.ty.leaf() {
            Some(own) if own != leaf => {
                let ty = value.ty.with_leaf(leaf);
                self.convert(value, &ty)
            }
            _ => Ok(value),
        }
    }

    /// The value with the concrete type that it takes by default. As in wgpu, integers that do not
    /// fit in `i32` take the first of `u32` and `f32` that holds them.
    pub(super) fn concrete(&mut self, value: Value) -> Result<Value> {
        match value.ty.leaf() {
            // The type must not depend on whether evaluation is skipped.
            Some(Leaf::AbstractInt) => self.evaluating(Evaluation::Required, |this| {
                let mut convert = |leaf| this.convert_leaf(value.clone(), leaf);
                convert(Leaf::I32)
                    .or_else(|_| convert(Leaf::U32))
                    .or_else(|_| convert(Leaf::F32))
            }),
            Some(Leaf::AbstractFloat) => self.convert_leaf(value, Leaf::F32),
            _ => Ok(value),
        }
    }

    /// The IR's handle of a texture or a sampler.
    pub(super) fn handle(&mut self, resource: &Reference) -> ValueId {
        let Reference { place, ty, .. } = resource;
        let global = place.global().expect("resources are globals");
        self.builder.handle(global, &place.path, ty.ir())
    }
}
