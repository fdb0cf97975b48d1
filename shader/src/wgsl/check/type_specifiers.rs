//! The types that a shader writes, and the predeclared ones.

use super::operands::Phase;
use super::{Checker, Declared, Symbol};
use crate::errors::{Fault, fault};
use crate::ir::{Access, Dimension, ImageClass, ImageType, Scalar, Span};
use crate::limits::MAX_TYPE_DEPTH;
use crate::scopes::Name;
use crate::wgsl::Result;
use crate::wgsl::limits::{MAX_MEMBERS, MAX_TYPE_BYTES};
use crate::wgsl::syntax::tree::{Expression, ExpressionKind, Ident};
use crate::wgsl::types::{AddressSpace, Facts, Holds, Leaf, Length, Texture, Ty};

/// A name that makes a type from template arguments, or from those of a constructor.
#[derive(Clone, Copy)]
pub enum Generator {
    Vector(u8),
    Matrix(u8, u8),
    Array,
}

impl Generator {
    /// The generator that a name starts with, and the rest of the name.
    pub fn starting(name: &str) -> Option<(Self, &str)> {
        Some(match *name.as_bytes() {
            [b'v', b'e', b'c', width @ b'2'..=b'4', ..] => (Self::Vector(width - b'0'), &name[4..]),
            [
                b'm',
                b'a',
                b't',
                columns @ b'2'..=b'4',
                b'x',
                rows @ b'2'..=b'4',
                ..,
            ] => (Self::Matrix(columns - b'0', rows - b'0'), &name[6..]),
            _ if name == "array" => (Self::Array, ""),
            _ => return None,
        })
    }
}

#[rustfmt::skip]
const TEXEL_FORMATS: &[&str] = &[
    "r8unorm", "r8snorm", "r8uint", "r8sint",
    "rg8unorm", "rg8snorm", "rg8uint", "rg8sint",
    "rgba8unorm", "rgba8snorm", "rgba8uint", "rgba8sint", "bgra8unorm",
    "r16unorm", "r16snorm", "r16uint", "r16sint", "r16float",
    "rg16unorm", "rg16snorm", "rg16uint", "rg16sint", "rg16float",
    "rgba16unorm", "rgba16snorm", "rgba16uint", "rgba16sint", "rgba16float",
    "r32uint", "r32sint", "r32float",
    "rg32uint", "rg32sint", "rg32float",
    "rgba32uint", "rgba32sint", "rgba32float",
    "rgb10a2uint", "rgb10a2unorm", "rg11b10ufloat",
];

fn scalar_named(name: &str) -> Option<Scalar> {
    Some(match name {
        "bool" => Scalar::Bool,
        "i16" => Scalar::I16,
        "u16" => Scalar::U16,
        "i32" => Scalar::I32,
        "u32" => Scalar::U32,
        "i64" => Scalar::I64,
        "u64" => Scalar::U64,
        "f16" => Scalar::F16,
        "f32" => Scalar::F32,
        "f64" => Scalar::F64,
        _ => return None,
    })
}

/// The type that a texture's name gives, before its template arguments.
fn image_named(name: &str) -> Option<ImageType> {
    let mut rest = name.strip_prefix("texture_")?;
    let mut take = |word| rest.strip_prefix(word).map(|after| rest = after).is_some();
    let (storage, depth, multisampled) = (take("storage_"), take("depth_"), take("multisampled_"));
    let (dimension, arrayed) = match rest {
        _ if storage && (depth || multisampled) => return None,
        "2d" => (Dimension::D2, false),
        _ if multisampled => return None,
        "2d_array" => (Dimension::D2, true),
        "1d" if !depth => (Dimension::D1, false),
        "3d" if !depth => (Dimension::D3, false),
        "cube" if !storage => (Dimension::Cube, false),
        "cube_array" if !storage => (Dimension::Cube, true),
        _ => return None,
    };
    Some(ImageType {
        class: if storage {
            ImageClass::Storage
        } else {
            ImageClass::Sampled
        },
        dimension,
        arrayed,
        multisampled,
        scalar: Scalar::F32,
        depth,
    })
}

/// Refuses a type that is past a limit.
pub fn check_size(facts: Facts, span: Span) -> Result {
    if facts.depth > MAX_TYPE_DEPTH {
        return fault!(
            span,
            "types are nested deeper than the limit of {MAX_TYPE_DEPTH}"
        );
    }
    if facts.members > MAX_MEMBERS {
        return fault!(
            span,
            "this type has more than the limit of {MAX_MEMBERS} members"
        );
    }
    if facts.size > MAX_TYPE_BYTES {
        return fault!(
            span,
            "this type is larger than the limit of {MAX_TYPE_BYTES} bytes"
        );
    }
    Ok(())
}

impl<'a> Checker<'a, '_, '_> {
    pub(super) fn type_of(&mut self, ident: &'a Ident) -> Result<Ty> {
        let name = self.name(ident.name);
        let declared = match self.scopes.get(name.text) {
            Some(&Symbol::Declaration(index)) => Some(self.declaration(index, name.span)?),
            Some(Symbol::Local(_)) => None,
            Some(Symbol::Faulty) => return Err(Fault::CONSEQUENCE),
            None => {
                return self
                    .predeclared_type(ident)?
                    .ok_or_else(|| self.undeclared("type", name));
            }
        };
        match declared {
            Some(Declared::Type(ty)) => self.without_template(ident).map(|()| ty),
            _ => fault!(name.span, "{name} is not a type here"),
        }
    }

    pub(super) fn type_argument(&mut self, argument: &'a Expression) -> Result<Ty> {
        match &argument.kind {
            ExpressionKind::Ident(ident) => self.type_of(ident),
            _ => fault!(argument.span, "expected a type"),
        }
    }

    /// The predeclared type with this name, if there is one.
    pub(super) fn predeclared_type(&mut self, ident: &'a Ident) -> Result<Option<Ty>> {
        let name = self.name(ident.name);
        if let Some(ty) = self.plain_type(name)? {
            self.without_template(ident)?;
            return Ok(Some(ty));
        }
        let form = |form| fault!(name.span, "write this type as `{}<{form}>`", name.text);
        let generator = Generator::starting(name.text).filter(|(_, rest)| rest.is_empty());
        let ty = match (generator.map(|it| it.0), name.text, &ident.template[..]) {
            (Some(Generator::Vector(width)), _, [component]) => Ty::Numbers(
                Leaf::Concrete(self.scalar_argument(component, |_| true, "a scalar")?),
                width,
            ),
            (Some(Generator::Matrix(columns, rows)), _, [component]) => {
                let scalar = self.scalar_argument(component, Scalar::is_float, "a float")?;
                Ty::Matrix(Leaf::Concrete(scalar), columns, rows)
            }
            (_, "atomic", [held]) => {
                let fits = |it: Scalar| it == Scalar::F32 || it.is_integer() && it.size() >= 4;
                Ty::Atomic(self.scalar_argument(
                    held,
                    fits,
                    "`f32` or an integer of 32 or 64 bits",
                )?)
            }
            (_, "array", [element, length @ ..]) if length.len() < 2 => {
                self.array(element, length.first(), name.span)?
            }
            (_, "binding_array", [element, count @ ..]) if count.len() < 2 => {
                self.binding_array(element, count.first(), name.span)?
            }
            (_, "ptr", [space, target, access @ ..]) if access.len() < 2 => {
                self.pointer(space, target, access.first())?
            }
            (_, "array" | "binding_array", _) => return form("TYPE, LENGTH"),
            (_, "ptr", _) => return form("ADDRESS_SPACE, TYPE"),
            (Some(_), ..) | (_, "atomic", _) => return form("TYPE"),
            (_, _, template) => match (image_named(name.text), template) {
                (None, _) => return Ok(None),
                (Some(image), [format, access]) if image.class == ImageClass::Storage => {
                    self.storage_texture(image, format, access)?
                }
                (Some(image), _) if image.class == ImageClass::Storage => {
                    return form("FORMAT, ACCESS");
                }
                (Some(image), [sampled]) => {
                    let fits = |it: Scalar| it != Scalar::Bool && it.size() == 4;
                    let scalar = self.scalar_argument(sampled, fits, "`f32`, `i32` or `u32`")?;
                    Ty::Texture(Texture::sampled(ImageType { scalar, ..image }))
                }
                (Some(_), _) => return form("TYPE"),
            },
        };
        Ok(Some(ty))
    }

    /// A predeclared type that takes no template arguments.
    fn plain_type(&self, name: Name<'_>) -> Result<Option<Ty>> {
        let (leaf, half) = (Leaf::Concrete, Leaf::Concrete(Scalar::F16));
        let ty = match (name.text, Generator::starting(name.text)) {
            (_, Some((Generator::Vector(width), "i"))) => Ty::Numbers(Leaf::I32, width),
            (_, Some((Generator::Vector(width), "u"))) => Ty::Numbers(Leaf::U32, width),
            (_, Some((Generator::Vector(width), "f"))) => Ty::Numbers(Leaf::F32, width),
            (_, Some((Generator::Vector(width), "h"))) => Ty::Numbers(half, width),
            (_, Some((Generator::Matrix(columns, rows), "f"))) => {
                Ty::Matrix(Leaf::F32, columns, rows)
            }
            (_, Some((Generator::Matrix(columns, rows), "h"))) => Ty::Matrix(half, columns, rows),
            ("sampler", _) => Ty::Sampler { comparison: false },
            ("sampler_comparison", _) => Ty::Sampler { comparison: true },
            ("texture_external", _) => {
                let plane = image_named("texture_2d").map(Texture::sampled);
                return Ok(plane.map(|plane| {
                    Ty::Texture(Texture {
                        external: true,
                        ..plane
                    })
                }));
            }
            (text, _) => match (scalar_named(text), image_named(text)) {
                (Some(scalar), _) => Ty::Numbers(leaf(scalar), 1),
                (_, Some(image)) if image.depth => Ty::Texture(Texture::sampled(image)),
                _ => return Ok(None),
            },
        };
        self.check_enabled(ty.leaf(), name.span)?;
        Ok(Some(ty))
    }

    /// Fails if components of this type need an extension that is not enabled.
    pub(super) fn check_enabled(&self, leaf: Option<Leaf>, span: Span) -> Result {
        let extension = match leaf {
            Some(Leaf::Concrete(Scalar::F16)) => "f16",
            Some(Leaf::Concrete(Scalar::F64)) => "wgpu_f64",
            Some(Leaf::Concrete(Scalar::I16 | Scalar::U16)) => "wgpu_int16",
            _ => return Ok(()),
        };
        self.tree.directives.check(extension, span)
    }

    fn scalar_argument(
        &mut self,
        argument: &'a Expression,
        fits: fn(Scalar) -> bool,
        wanted: &str,
    ) -> Result<Scalar> {
        match self.type_argument(argument)? {
            Ty::Numbers(leaf, 1) if fits(leaf.scalar()) => Ok(leaf.scalar()),
            ty => fault!(argument.span, "expected {wanted}, found `{ty}`"),
        }
    }

    fn array(
        &mut self,
        element: &'a Expression,
        length: Option<&'a Expression>,
        span: Span,
    ) -> Result<Ty> {
        let element = self.type_argument(element)?;
        let Some(length) = length else {
            return self.array_of(element, Length::Runtime, span);
        };
        let what = "the length of an array";
        let value = self.early(length, Phase::Override, &what)?;
        let count = self.integer_in(&value, 1..=u32::MAX, &what)?;
        let length = match (value.phase, count) {
            (Phase::Const, Some(count)) => Length::Fixed(count),
            _ => Length::Override(self.override_named(length).unwrap_or(length.span), count),
        };
        self.array_of(element, length, span)
    }

    /// The name in the declaration that an expression consists of. Arrays whose lengths come from
    /// overrides have one type only if both just name the same one.
    fn override_named(&self, expression: &Expression) -> Option<Span> {
        let ExpressionKind::Ident(ident) = &expression.kind else {
            return None;
        };
        match self.scopes.get(self.name(ident.name).text)? {
            Symbol::Declaration(index) => self.tree.declarations[*index].name(),
            _ => None,
        }
    }

    pub(super) fn array_of(&self, element: Ty, length: Length, span: Span) -> Result<Ty> {
        if element
            .facts()
            .holds
            .intersects(Holds::NO_VALUE - Holds::ATOMIC)
        {
            return fault!(span, "an array cannot hold `{element}`");
        }
        let ty = Ty::Array(element.into(), length);
        check_size(ty.facts(), span)?;
        Ok(ty)
    }

    fn binding_array(
        &mut self,
        element: &'a Expression,
        count: Option<&'a Expression>,
        span: Span,
    ) -> Result<Ty> {
        self.tree.directives.check("wgpu_binding_array", span)?;
        let ty = self.type_argument(element)?;
        if !matches!(
            ty,
            Ty::Struct(_)
                | Ty::Sampler { .. }
                | Ty::Texture(Texture {
                    external: false,
                    ..
                })
        ) {
            return fault!(element.span, "a binding array cannot hold `{ty}`");
        }
        let Some(count) = count else {
            return Ok(Ty::BindingArray(ty.into(), 0));
        };
        let what = "the length of a binding array";
        let count = self.early(count, Phase::Override, &what)?;
        let count = self.integer_in(&count, 1..=u32::MAX, &what)?;
        Ok(Ty::BindingArray(ty.into(), count.unwrap_or(0)))
    }

    fn pointer(
        &mut self,
        space: &'a Expression,
        target: &'a Expression,
        access: Option<&'a Expression>,
    ) -> Result<Ty> {
        let (space, access) = self.address_space(space, access)?;
        let ty = self.type_argument(target)?;
        let holds = ty.facts().holds;
        if holds.contains(Holds::OPAQUE)
            || holds.contains(Holds::RUNTIME_ARRAY) && space != AddressSpace::Storage
        {
            return fault!(
                target.span,
                "a pointer into `{}` memory cannot point to `{ty}`",
                space.name()
            );
        }
        Ok(Ty::Pointer(ty.into(), space, access))
    }

    /// An address space, and the access mode that may follow it.
    pub(super) fn address_space(
        &self,
        space: &Expression,
        access: Option<&Expression>,
    ) -> Result<(AddressSpace, Access)> {
        let word = self.name(space.span);
        let Some(space) = AddressSpace::NAMED
            .into_iter()
            .find(|it| it.name() == word.text)
        else {
            return match word.text {
                "push_constant" => fault!(
                    word.span,
                    "push constants are in the address space `immediate`"
                ),
                _ => fault!(word.span, "{word} is not an address space"),
            };
        };
        let Some(written) = access else {
            return Ok((space, space.default_access()));
        };
        match self.access_mode(written)? {
            _ if space != AddressSpace::Storage => {
                fault!(written.span, "only `storage` takes an access mode")
            }
            Access { read: false, .. } => {
                fault!(written.span, "a storage buffer is `read` or `read_write`")
            }
            access => Ok((space, access)),
        }
    }

    fn access_mode(&self, written: &Expression) -> Result<Access> {
        let word = self.name(written.span);
        match word.text {
            "read" => Ok(Access::READ),
            "write" => Ok(Access::WRITE),
            "read_write" | "atomic" => Ok(Access::READ_WRITE),
            _ => fault!(word.span, "{word} is not an access mode"),
        }
    }

    fn storage_texture(
        &self,
        image: ImageType,
        format: &Expression,
        access: &Expression,
    ) -> Result<Ty> {
        let word = self.name(format.span);
        let Some(&format) = TEXEL_FORMATS.iter().find(|it| **it == word.text) else {
            return match word.text {
                "r64uint" => fault!(word.span, "textures of 64-bit integers are not supported"),
                _ => fault!(word.span, "{word} is not a texel format"),
            };
        };
        let scalar = match &format[format.len() - 4..] {
            "uint" => Scalar::U32,
            "sint" => Scalar::I32,
            _ => Scalar::F32,
        };
        Ok(Ty::Texture(Texture {
            image: ImageType { scalar, ..image },
            external: false,
            format: Some(format),
            access: self.access_mode(access)?,
            atomic: self.name(access.span).text == "atomic",
        }))
    }
}
