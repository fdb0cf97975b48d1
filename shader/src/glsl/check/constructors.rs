//! Constructors and initializer lists.

use glsl_lang::ast::{self, InitializerData};

use super::buffer_references::is_reference;
use super::expressions::Operand;
use super::type_specifiers::check_size;
use super::{Checker, Result};
use crate::glsl::directives::Extensions;
use crate::glsl::fault;
use crate::glsl::types::{self, Spelled};
use crate::ir::{ImageClass, ImageType, Scalar, Span, Type, ValueId};

/// An argument's value and place.
type GivenValue = (ValueId, Span);

impl<'a> Checker<'a, '_, '_> {
    /// `ty(arguments)`
    pub(super) fn construct(
        &mut self,
        ty: &Type,
        written: &'a [ast::Expr],
        span: Span,
    ) -> Result<Operand<'a>> {
        let mut arguments = Vec::with_capacity(written.len());
        for argument in written {
            arguments.push((self.value(argument)?, self.span(argument)));
        }
        if let [(only, _)] = arguments[..]
            && (is_reference(ty) || ty.width().is_some() && is_reference(self.builder.ty(only)))
        {
            return self.convert_reference(ty, only, span).map(Operand::Value);
        }
        match (ty, ty.scalar()) {
            (&Type::Image(image), _) => self.combine(image, &arguments, span),
            _ if types::is_opaque(ty) => fault!(span, "`{}` cannot be constructed", Spelled(ty)),
            (_, Some(scalar)) => self
                .construct_numeric(ty, scalar, &arguments, span)
                .map(Operand::Value),
            (_, None) => self
                .construct_from_parts(ty, &arguments, span)
                .map(Operand::Value),
        }
    }

    /// The value that initializes a `ty`. Array lengths that `ty` leaves open are the value's.
    pub(super) fn initializer(
        &mut self,
        ty: &Type,
        initializer: &'a ast::Initializer,
    ) -> Result<ValueId> {
        let span = self.span(initializer);
        let list = match &initializer.content {
            InitializerData::Simple(expression) => {
                let value = self.value(expression)?;
                return self.coerce(value, ty, span);
            }
            InitializerData::List(list) if list.is_empty() && types::is_sized(ty) => {
                self.directives
                    .require(Extensions::NULL_INITIALIZER, "`{}`", span)?;
                return Ok(self.at(span).zero(ty.clone()));
            }
            InitializerData::List(list) => list,
        };
        if !matches!(ty, Type::Array(..)) && ty.part_count().is_none() || is_reference(ty) {
            return fault!(span, "`{}` cannot be initialized with braces", Spelled(ty));
        }
        check_count(ty, list.len(), span)?;
        let mut parts = Vec::with_capacity(list.len());
        for (item, index) in list.iter().zip(0..) {
            parts.push((self.initializer(&ty.part(index), item)?, self.span(item)));
        }
        self.construct_from_parts(ty, &parts, span)
    }

    /// A composite from one argument for each of its direct parts.
    fn construct_from_parts(
        &mut self,
        ty: &Type,
        arguments: &[GivenValue],
        span: Span,
    ) -> Result<ValueId> {
        check_count(ty, arguments.len(), span)?;
        let ty = match ty {
            Type::Array(element, _) => {
                let first = self.builder.ty(arguments[0].0);
                let element = if types::fills(element, first) {
                    first
                } else {
                    element
                };
                let ty = types::array(element.clone(), Some(arguments.len() as u32));
                check_size(&ty, span)?;
                ty
            }
            _ => ty.clone(),
        };
        let parts = arguments
            .iter()
            .zip(0..)
            .map(|(&(value, span), index)| self.coerce(value, &ty.part(index), span));
        let parts = parts.collect::<Result<Vec<_>>>()?;
        Ok(self.at(span).compose(ty, &parts))
    }

    fn construct_numeric(
        &mut self,
        ty: &Type,
        scalar: Scalar,
        arguments: &[GivenValue],
        span: Span,
    ) -> Result<ValueId> {
        let (name, needed) = (Spelled(ty), ty.scalar_count());
        let is_matrix = |ty: &Type| matches!(ty, Type::Matrix { .. });
        let mut given = 0;
        for &(value, span) in arguments {
            let argument = self.builder.ty(value);
            if argument.scalar().is_none() {
                return fault!(
                    span,
                    "`{name}` cannot be constructed from `{}`",
                    Spelled(argument)
                );
            }
            if is_matrix(ty) && is_matrix(argument) && arguments.len() > 1 {
                return fault!(
                    span,
                    "a matrix must be the only argument of a matrix's constructor"
                );
            }
            if given >= needed {
                return fault!(
                    span,
                    "too many arguments: `{name}` already has its {needed} components"
                );
            }
            given += argument.scalar_count();
        }
        let builder = self.at(span);
        if let [(only, _)] = *arguments {
            let from = builder.ty(only);
            if types::with_scalar(from, scalar).as_ref() == Some(ty) {
                return Ok(builder.convert(only, scalar));
            }
            if given == 1 || (is_matrix(ty) && is_matrix(from)) {
                let only = builder.convert(only, scalar);
                return Ok(match ty.width() {
                    Some(width) => builder.splat(only, width),
                    None => self.matrix_around(ty, only),
                });
            }
        }
        if given < needed {
            return fault!(span, "`{name}` needs {needed} components, but gets {given}");
        }
        let mut components = Vec::with_capacity(needed as usize);
        for &(value, _) in arguments {
            for column in if is_matrix(builder.ty(value)) {
                builder.parts(value)
            } else {
                smallvec::smallvec![value]
            } {
                let missing = needed as usize - components.len();
                for index in (0..builder.width(column).into()).take(missing) {
                    let component = builder.extract(column, index);
                    components.push(builder.convert(component, scalar));
                }
            }
        }
        let Type::Matrix { rows, .. } = *ty else {
            return Ok(builder.vector(&components));
        };
        let columns: Vec<_> = components
            .chunks(rows.into())
            .map(|column| builder.vector(column))
            .collect();
        Ok(builder.matrix(&columns))
    }

    /// A matrix with a scalar on its diagonal, or the identity with a matrix in its corner.
    fn matrix_around(&mut self, ty: &Type, source: ValueId) -> ValueId {
        let builder = &mut self.builder;
        let component = Type::Scalar(builder.scalar(source));
        let (diagonal, corner) = match builder.ty(source) {
            Type::Scalar(_) => (source, Default::default()),
            _ => (
                builder.number(component.clone(), 1.0),
                builder.parts(source),
            ),
        };
        let zero = builder.zero(component);
        let rows = ty.part(0).part_count().unwrap_or(0) as usize;
        let columns = (0..ty.part_count().unwrap_or(0) as usize).map(|column| {
            let given = corner
                .get(column)
                .map(|&given| builder.parts(given))
                .unwrap_or_default();
            let rest = |row| if row == column { diagonal } else { zero };
            let components: Vec<_> = (0..rows)
                .map(|row| given.get(row).copied().unwrap_or(rest(row)))
                .collect();
            builder.vector(&components)
        });
        let columns: Vec<_> = columns.collect();
        builder.matrix(&columns)
    }

    /// `sampler2D(texture, sampler)`
    fn combine(&self, ty: ImageType, arguments: &[GivenValue], span: Span) -> Result<Operand<'a>> {
        let (whole, texture) = (
            Type::Image(ty),
            Type::Image(ImageType {
                class: ImageClass::Sampled,
                depth: false,
                ..ty
            }),
        );
        match *arguments {
            _ if ty.class != ImageClass::Combined => {
                fault!(span, "`{}` cannot be constructed", Spelled(&whole))
            }
            [(image, _), (sampler, _)]
                if *self.builder.ty(image) == texture
                    && matches!(self.builder.ty(sampler), Type::Sampler { .. }) =>
            {
                Ok(Operand::Combined { ty, image, sampler })
            }
            _ => fault!(
                span,
                "`{}` is made from a `{}` and a `sampler`",
                Spelled(&whole),
                Spelled(&texture)
            ),
        }
    }
}

fn check_count(ty: &Type, given: usize, span: Span) -> Result {
    let parts = match ty {
        Type::Array(..) => "elements",
        Type::Struct(_) => "members",
        Type::Matrix { .. } => "columns",
        _ => "components",
    };
    match ty.part_count() {
        Some(count) if count as usize != given => fault!(
            span,
            "`{}` has {count} {parts}, but gets {given}",
            Spelled(ty)
        ),
        None if given == 0 => fault!(span, "an array needs at least one element"),
        _ => Ok(()),
    }
}
