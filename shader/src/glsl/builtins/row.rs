//! A generic signature, as GLSL's specification writes them, and the overloads that it stands for.

use super::{Action, Overload, Passing};
use crate::{
    expand::Formula,
    ir::{BuiltIn, Scalar, Stage, Type},
};

/// A family of overloads over one generic type.
pub(super) struct Row {
    pub(super) name: &'static str,
    /// The component types that the generic type may have.
    scalars: &'static [Scalar],
    form: Form,
    parameters: &'static [Shape],
    result: Shape,
    action: Action,
    stages: &'static [Stage],
    variables: &'static [BuiltIn],
    extension: Option<&'static str>,
}

/// The shapes that a row's generic type may have.
#[derive(Clone, Copy)]
pub(super) enum Form {
    /// A scalar or a vector.
    Any,
    Vector,
    /// This many components.
    Width(u8),
    Matrix,
    Square,
}

/// A parameter or result, in terms of the generic type.
#[derive(Clone, Copy)]
pub(super) enum Shape {
    Void,
    /// The generic type.
    T,
    /// One of its components.
    S,
    /// As many components as it has, of another type.
    Of(Scalar),
    /// As many signed integers as it has components, of their size.
    Signed,
    /// As many unsigned integers as it has components, of their size.
    Unsigned,
    /// One of its integer components, widened to at least 32 bits.
    Wide,
    /// This many components of this type, whatever the generic type is.
    Fixed(Scalar, u8),
    /// As many components of this type as its bits fill.
    Bits(Scalar),
    /// Its transpose.
    Transposed,
    /// A vector of its components, as long as the second argument.
    RowVector,
    /// The matrix that has it as a column and `RowVector` as a row.
    Outer,
    /// Another shape, passed otherwise than `in`.
    By(Passing, &'static Shape),
}

pub(super) const fn row(
    name: &'static str,
    scalars: &'static [Scalar],
    parameters: &'static [Shape],
    result: Shape,
    action: Action,
) -> Row {
    Row {
        name,
        scalars,
        form: Form::Any,
        parameters,
        result,
        action,
        stages: &[],
        variables: &[],
        extension: None,
    }
}

pub(super) const fn pure(
    name: &'static str,
    scalars: &'static [Scalar],
    parameters: &'static [Shape],
    result: Shape,
    formula: Formula,
) -> Row {
    row(name, scalars, parameters, result, Action::Pure(formula))
}

impl Row {
    pub(super) const fn form(self, form: Form) -> Self {
        Self { form, ..self }
    }

    pub(super) const fn only_in(self, stages: &'static [Stage]) -> Self {
        Self { stages, ..self }
    }

    pub(super) const fn reading(self, variables: &'static [BuiltIn]) -> Self {
        Self { variables, ..self }
    }

    pub(super) const fn needs(self, extension: &'static str) -> Self {
        let extension = Some(extension);
        Self { extension, ..self }
    }

    pub(super) fn overloads(&self, arguments: &[Type], overloads: &mut Vec<Overload>) {
        if arguments.len() != self.parameters.len() {
            return;
        }
        // Implicit conversions keep a type's shape, so the first generic argument decides it.
        let mut pairs = self.parameters.iter().zip(arguments);
        let model = pairs.find(|(shape, _)| matches!(shape, Shape::T | Shape::By(_, Shape::T)));
        let model = model.map_or(&Type::BOOL, |(_, argument)| argument);
        if !self.form.admits(model) {
            return;
        }
        let offered = self
            .scalars
            .iter()
            .filter(|&&scalar| self.offers(scalar, arguments));
        overloads.extend(
            offered.filter_map(|&scalar| self.overload(&with_scalar(model, scalar), arguments)),
        );
    }

    /// Whether a component type is worth a look. One of an unusual size is only where an argument
    /// has that size, since it could otherwise only lose to a 32-bit one.
    fn offers(&self, scalar: Scalar, arguments: &[Type]) -> bool {
        let mut given = arguments.iter().filter_map(Type::scalar);
        match self.parameters.first() {
            Some(Shape::By(..)) => given.next() == Some(scalar),
            _ => {
                self.scalars.len() == 1
                    || scalar.size() == 4
                    || given.any(|given| given.size() == scalar.size())
            }
        }
    }

    fn overload(&self, generic: &Type, arguments: &[Type]) -> Option<Overload> {
        let resolve = |shape: &Shape| shape.resolve(generic, arguments);
        let parameters: Vec<_> = self.parameters.iter().map(resolve).collect::<Option<_>>()?;
        let result = match self.result {
            Shape::Void => None,
            shape => Some(resolve(&shape)?),
        };
        let mut overload = Overload {
            stages: self.stages,
            variables: self.variables,
            extension: self.extension,
            ..Overload::new(self.name, &parameters, result, self.action.clone())
        };
        for (parameter, shape) in overload.parameters.iter_mut().zip(self.parameters) {
            if let Shape::By(passing, _) = shape {
                parameter.passing = *passing;
            }
        }
        Some(overload)
    }
}

impl Form {
    fn admits(self, ty: &Type) -> bool {
        match (self, ty) {
            (Self::Any, _) => ty.width().is_some(),
            (Self::Width(width), _) => ty.width() == Some(width),
            (Self::Vector, Type::Vector(..)) | (Self::Matrix, Type::Matrix { .. }) => true,
            (Self::Square, Type::Matrix { columns, rows, .. }) => columns == rows,
            _ => false,
        }
    }
}

impl Shape {
    fn resolve(self, generic: &Type, arguments: &[Type]) -> Option<Type> {
        let scalar = generic.scalar()?;
        let row_width = || arguments[1].width().filter(|&width| width > 1);
        Some(match (self, generic) {
            (Self::T, _) => generic.clone(),
            (Self::S, _) => Type::Scalar(scalar),
            (Self::Of(other), _) => with_scalar(generic, other),
            (Self::Signed, _) => with_scalar(generic, signed_like(scalar)),
            (Self::Unsigned, _) => with_scalar(generic, scalar.with_sign(false)),
            (Self::Wide, _) => Type::Scalar(widened(scalar)),
            (Self::Fixed(other, width), _) => Type::vector(other, width),
            (Self::Bits(other), _) => {
                let bytes = scalar.size() * u32::from(generic.width()?);
                Type::vector(other, (bytes / other.size()) as u8)
            }
            (Self::Transposed, &Type::Matrix { columns, rows, .. }) => {
                matrix(scalar, rows, columns)
            }
            (Self::RowVector, _) => Type::Vector(scalar, row_width()?),
            (Self::Outer, _) => matrix(scalar, row_width()?, generic.width()?),
            (Self::By(_, shape), _) => shape.resolve(generic, arguments)?,
            (Self::Void | Self::Transposed, _) => return None,
        })
    }
}

pub(super) fn signed_like(scalar: Scalar) -> Scalar {
    match scalar.size() {
        1 => Scalar::I8,
        2 => Scalar::I16,
        4 => Scalar::I32,
        _ => Scalar::I64,
    }
}

pub(super) fn widened(scalar: Scalar) -> Scalar {
    match scalar {
        Scalar::I8 | Scalar::I16 => Scalar::I32,
        Scalar::U8 | Scalar::U16 => Scalar::U32,
        _ => scalar,
    }
}

fn matrix(scalar: Scalar, columns: u8, rows: u8) -> Type {
    Type::Matrix {
        scalar,
        columns,
        rows,
    }
}

fn with_scalar(ty: &Type, scalar: Scalar) -> Type {
    match *ty {
        Type::Matrix { columns, rows, .. } => matrix(scalar, columns, rows),
        _ => Type::vector(scalar, ty.width().unwrap_or(1)),
    }
}
