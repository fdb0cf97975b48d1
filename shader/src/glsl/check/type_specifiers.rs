//! Types as they are written: names, structures and array lengths.

use std::sync::Arc;

use glsl_lang::ast::{self, ArraySpecifierDimensionData, TypeSpecifierNonArrayData};

use super::qualifiers::Qualifiers;
use super::references::{Origin, UNBOUNDED};
use super::scope::{Symbol, check_unreserved};
use super::{Checker, Name, Result};
use crate::glsl::limits::{MAX_MEMBERS, MAX_TYPE_SCALARS};
use crate::glsl::types::{self, Named};
use crate::glsl::{Fault, fault};
use crate::ir::{Member, Span, Struct, Type};
use crate::limits::MAX_TYPE_DEPTH;

/// A member of a structure or block, as declared.
pub struct Field<'a> {
    pub name: Name<'a>,
    pub ty: Type,
    pub qualifiers: Qualifiers<'a>,
}

impl<'a> Checker<'a, '_, '_> {
    /// A type that is not `void`.
    pub(super) fn type_specifier(&mut self, specifier: &'a ast::TypeSpecifier) -> Result<Type> {
        let span = self.span(&specifier.ty);
        let ty = match &specifier.ty.content {
            TypeSpecifierNonArrayData::Struct(definition) => self.define_struct(definition)?,
            TypeSpecifierNonArrayData::TypeName(name) => {
                let name = Name {
                    text: &name.content.0,
                    span,
                };
                self.type_named(name)?
                    .ok_or_else(|| self.undeclared("type", name))?
            }
            _ => {
                return fault!(
                    span,
                    "`void` can only be a function's result, or stand for no parameters"
                );
            }
        };
        self.arrayed(ty, specifier.array_specifier.as_ref())
    }

    /// The type with this name, or `None` if the name means nothing.
    pub(super) fn type_named(&self, name: Name<'_>) -> Result<Option<Type>> {
        match self.scopes.get(name.text) {
            Some(Symbol::Struct(ty)) => return Ok(Some(ty.clone())),
            Some(Symbol::Faulty) => return Err(Fault::CONSEQUENCE),
            Some(_) => return fault!(name.span, "{name} is not a type here"),
            None => {}
        }
        match types::by_name(name.text) {
            Some(Named::Core(ty)) => {
                if let Some(scalar) = ty.scalar() {
                    self.directives
                        .require_scalar(scalar, name.text, name.span)?;
                }
                Ok(Some(ty))
            }
            Some(Named::Extended(ty, extensions)) => {
                self.directives
                    .require(extensions, &name.to_string(), name.span)?;
                Ok(Some(ty))
            }
            Some(Named::Rectangle) => {
                fault!(name.span, "Vulkan has no rectangle textures: use a 2D one")
            }
            None => Ok(None),
        }
    }

    /// `ty` inside the arrays that brackets declare.
    pub(super) fn arrayed(
        &mut self,
        mut ty: Type,
        brackets: Option<&'a ast::ArraySpecifier>,
    ) -> Result<Type> {
        for dimension in brackets
            .iter()
            .flat_map(|brackets| brackets.dimensions.iter().rev())
        {
            let length = match &dimension.content {
                ArraySpecifierDimensionData::Unsized => None,
                ArraySpecifierDimensionData::ExplicitlySized(length) => {
                    Some(self.array_length(length)?)
                }
            };
            ty = types::array(ty, length);
            check_size(&ty, self.span(dimension))?;
        }
        Ok(ty)
    }

    fn array_length(&mut self, written: &'a ast::Expr) -> Result<u32> {
        let before = self.uses.specialized;
        let length = self.constant_integer(written, &"an array's length")?;
        self.specialized_lengths |= self.uses.specialized != before;
        match length {
            ..=0 => fault!(
                self.span(written),
                "an array's length must be positive, but this is {length}"
            ),
            _ => Ok(length.try_into().unwrap_or(u32::MAX)),
        }
    }

    /// The type as the IR has it: an array without a length gets the one that its uses imply.
    pub(super) fn with_implied_length(&self, ty: &Type, origin: Origin<'a>) -> Result<Type> {
        let span = origin.variable.span;
        match ty {
            Type::Array(element, _) if !types::is_sized(element) => {
                fault!(
                    span,
                    "only the first dimension of `{}` may lack a length",
                    origin.member
                )
            }
            Type::Array(element, None) => {
                let length = self.lengths.get(&origin).copied().unwrap_or(1);
                let ty = Type::Array(element.clone(), (length != UNBOUNDED).then_some(length));
                check_size(&ty, span).map(|()| ty)
            }
            _ => Ok(ty.clone()),
        }
    }

    fn define_struct(&mut self, definition: &'a ast::StructSpecifier) -> Result<Type> {
        let name = match &definition.content.name {
            Some(name) => Name {
                text: &name.content.0,
                span: self.span(name),
            },
            None => Name {
                text: "",
                span: self.span(definition),
            },
        };
        let ty = self.struct_members(name, &definition.fields);
        match &ty {
            _ if name.text.is_empty() => {}
            Ok(ty) => self.declare(name, Symbol::Struct(ty.clone()))?,
            Err(_) => self.declare_faulty(name),
        }
        ty
    }

    fn struct_members(
        &mut self,
        name: Name<'a>,
        written: &'a [ast::StructFieldSpecifier],
    ) -> Result<Type> {
        let fields = self.fields(name, written)?;
        for field in &fields {
            check_unreserved(field.name)?;
            self.errors
                .keep(field.qualifiers.finish("a member of a structure"));
            if !types::is_sized(&field.ty) {
                return fault!(
                    field.name.span,
                    "the member {} needs an array length",
                    field.name
                );
            }
        }
        struct_of(
            name,
            fields.into_iter().map(|field| (field.name.text, field.ty)),
        )
    }

    /// The members of a structure or block.
    pub(super) fn fields(
        &mut self,
        owner: Name<'a>,
        written: &'a [ast::StructFieldSpecifier],
    ) -> Result<Vec<Field<'a>>> {
        let mut fields: Vec<Field<'a>> = Vec::new();
        for line in written {
            let span = self.span(line);
            if let TypeSpecifierNonArrayData::Struct(_) = line.ty.ty.content {
                return fault!(
                    span,
                    "a structure cannot be defined inside a structure or block"
                );
            }
            let after_type = line.ty.span.map(|span| span.range().end());
            if line
                .identifiers
                .first()
                .and_then(|first| first.span)
                .map(|span| span.range().start())
                != after_type
            {
                return fault!(span, "a name must follow this member's type");
            }
            let mut qualifiers = self.qualifiers(line.qualifier.as_ref())?;
            let base = self.type_specifier(&line.ty)?;
            self.take_precision(&mut qualifiers, &base, span)?;
            for declarator in &line.identifiers {
                let name = self.name(&declarator.ident);
                if fields.iter().any(|field| field.name.text == name.text) {
                    return fault!(name.span, "there is already a member {name}");
                }
                if fields.len() == MAX_MEMBERS as usize {
                    return too_many_members(owner.span);
                }
                let ty = self.arrayed(base.clone(), declarator.array_spec.as_ref())?;
                fields.push(Field {
                    name,
                    ty,
                    qualifiers: qualifiers.clone(),
                });
            }
        }
        if fields.is_empty() {
            return fault!(owner.span, "a structure or block needs at least one member");
        }
        Ok(fields)
    }
}

/// A structure type, if it is within the limits.
pub fn struct_of<'m>(
    name: Name<'_>,
    members: impl Iterator<Item = (&'m str, Type)>,
) -> Result<Type> {
    let members = members
        .map(|(name, ty)| Member {
            name: name.to_owned(),
            ty,
        })
        .collect();
    let ty = Type::Struct(Arc::new(Struct {
        name: name.text.to_owned(),
        span: name.span,
        members,
    }));
    check_size(&ty, name.span).map(|()| ty)
}

/// Bounds a type, so that every later walk over it is short.
pub fn check_size(ty: &Type, span: Span) -> Result {
    fn walk(ty: &Type, depth: u32, members: &mut u32, span: Span) -> Result {
        match ty {
            _ if depth > MAX_TYPE_DEPTH => {
                fault!(span, "types are nested more than {MAX_TYPE_DEPTH} deep")
            }
            _ if *members > MAX_MEMBERS => too_many_members(span),
            Type::Array(element, _) => walk(element, depth + 1, members, span),
            Type::Struct(ty) => ty.members.iter().try_for_each(|member| {
                *members += 1;
                walk(&member.ty, depth + 1, members, span)
            }),
            _ => Ok(()),
        }
    }
    walk(ty, 0, &mut 0, span)?;
    if ty.scalar_count() > MAX_TYPE_SCALARS {
        return fault!(
            span,
            "this type has more than {MAX_TYPE_SCALARS} components"
        );
    }
    Ok(())
}

fn too_many_members<T>(span: Span) -> Result<T> {
    fault!(
        span,
        "this has more than {MAX_MEMBERS} members, with those of the structures in it"
    )
}
