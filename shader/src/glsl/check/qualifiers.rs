//! Qualifiers. Each kind of declaration takes the ones that it understands, and any that are left
//! over are errors, so none is ever ignored by accident.

use glsl_lang::ast::{
    self, InterpolationQualifierData, LayoutQualifierSpecData, StorageQualifierData,
    TypeQualifierSpecData,
};

use super::{Checker, Name, Result};
use crate::glsl::{fault, types};
use crate::ir::{Access, Scalar, Span, Type};

pub const STORAGE: &[&str] = &["in", "out", "inout", "uniform", "buffer", "shared"];
pub const INTERPOLATION: &[&str] = &["smooth", "flat", "noperspective"];
const AUXILIARY: &[&str] = &["centroid", "sample", "patch"];
const PRECISION: &[&str] = &["highp", "mediump", "lowp"];
const MEMORY: &[&str] = &["readonly", "writeonly", "coherent", "volatile", "restrict"];

/// The qualifiers of a declaration that have not been taken yet.
#[derive(Clone, Default)]
pub struct Qualifiers<'a> {
    words: Vec<Name<'static>>,
    /// The items of `layout(...)`, in order, with their values.
    layout: Vec<(Name<'a>, Option<u32>)>,
}

impl<'a> Qualifiers<'a> {
    /// Takes these words, and gives the one that was there.
    pub fn take_one(&mut self, words: &[&str]) -> Option<Name<'static>> {
        self.words
            .extract_if(.., |word| words.contains(&word.text))
            .last()
    }

    pub fn take(&mut self, word: &str) -> bool {
        self.take_one(&[word]).is_some()
    }

    /// Takes `coherent` and `volatile`, and gives whether either was there.
    pub fn take_coherent(&mut self) -> bool {
        self.take_one(&["coherent", "volatile"]).is_some()
    }

    /// Takes the memory qualifiers, and gives what they allow.
    pub fn take_access(&mut self) -> Access {
        let access = Access {
            read: !self.take("writeonly"),
            write: !self.take("readonly"),
        };
        self.take_one(MEMORY);
        access
    }

    /// Takes the layout items of these names, which have no value, and gives the last.
    pub fn take_choice(&mut self, names: &[&'static str]) -> Result<Option<Name<'static>>> {
        let known = |item: &Name<'_>| {
            names
                .iter()
                .find(|name| name.eq_ignore_ascii_case(item.text))
        };
        let mut last = None;
        for (item, value) in self
            .layout
            .extract_if(.., |(item, _)| known(item).is_some())
        {
            if value.is_some() {
                return fault!(item.span, "{item} takes no value");
            }
            last = known(&item).map(|&text| Name {
                text,
                span: item.span,
            });
        }
        Ok(last)
    }

    pub fn take_flag(&mut self, name: &'static str) -> Result<bool> {
        Ok(self.take_choice(&[name])?.is_some())
    }

    /// Takes `layout(name = value)`, and gives the last value and its place.
    pub fn take_value_at(&mut self, name: &str) -> Result<Option<(u32, Span)>> {
        match self
            .layout
            .extract_if(.., |(item, _)| item.text.eq_ignore_ascii_case(name))
            .last()
        {
            Some((item, None)) => fault!(item.span, "{item} needs a value, as in `{name} = 0`"),
            Some((item, Some(value))) => Ok(Some((value, item.span))),
            None => Ok(None),
        }
    }

    pub fn take_value(&mut self, name: &str) -> Result<Option<u32>> {
        Ok(self.take_value_at(name)?.map(|(value, _)| value))
    }

    /// Fails if any is left. `what` is the thing that they qualify.
    pub fn finish(&self, what: impl std::fmt::Display) -> Result {
        match (self.words.first(), self.layout.first()) {
            (Some(word), _) => fault!(word.span, "{word} cannot be used on {what}"),
            (_, Some((item, _))) => {
                let feature = match item.text {
                    "xfb_buffer" | "xfb_offset" | "xfb_stride" => "transform feedback",
                    "stream" => "a geometry stream other than 0",
                    "shared" | "packed" => "a layout that the driver chooses",
                    "pixel_center_integer" => "a pixel centre at whole coordinates",
                    _ => {
                        return fault!(
                            item.span,
                            "`layout({})` is unknown, or cannot be used on {what}",
                            item.text
                        );
                    }
                };
                fault!(
                    item.span,
                    "{item} asks for {feature}, which is not supported"
                )
            }
            (None, None) => Ok(()),
        }
    }

    fn add_word(&mut self, word: Name<'static>) -> Result {
        let groups = [STORAGE, INTERPOLATION, AUXILIARY, PRECISION];
        let group = groups
            .into_iter()
            .find(|group| group.contains(&word.text))
            .unwrap_or_default();
        match self
            .words
            .iter()
            .find(|other| other.text == word.text || group.contains(&other.text))
        {
            Some(other) if other.text == word.text => fault!(word.span, "{word} is given twice"),
            Some(other) => fault!(word.span, "{word} cannot be combined with {other}"),
            None => {
                self.words.push(word);
                Ok(())
            }
        }
    }
}

impl<'a> Checker<'a, '_, '_> {
    pub(super) fn qualifiers(
        &mut self,
        written: Option<&'a ast::TypeQualifier>,
    ) -> Result<Qualifiers<'a>> {
        let mut qualifiers = Qualifiers::default();
        for qualifier in written.iter().flat_map(|written| &written.qualifiers) {
            let text = match &qualifier.content {
                TypeQualifierSpecData::Layout(layout) => {
                    self.layout_items(layout, &mut qualifiers)?;
                    continue;
                }
                TypeQualifierSpecData::Storage(storage) => storage_word(storage),
                TypeQualifierSpecData::Precision(precision) => match precision.content {
                    ast::PrecisionQualifierData::High => "highp",
                    ast::PrecisionQualifierData::Medium => "mediump",
                    ast::PrecisionQualifierData::Low => "lowp",
                },
                TypeQualifierSpecData::Interpolation(interpolation) => {
                    match interpolation.content {
                        InterpolationQualifierData::Smooth => "smooth",
                        InterpolationQualifierData::Flat => "flat",
                        InterpolationQualifierData::NoPerspective => "noperspective",
                    }
                }
                TypeQualifierSpecData::Invariant => "invariant",
                TypeQualifierSpecData::Precise => "precise",
            };
            qualifiers.add_word(Name {
                text,
                span: self.span(qualifier),
            })?;
        }
        self.precise |= qualifiers
            .words
            .iter()
            .any(|word| matches!(word.text, "precise" | "invariant"));
        Ok(qualifiers)
    }

    fn layout_items(
        &mut self,
        layout: &'a ast::LayoutQualifier,
        qualifiers: &mut Qualifiers<'a>,
    ) -> Result {
        if layout.ids.is_empty() {
            return fault!(self.span(layout), "`layout()` needs at least one item");
        }
        for item in &layout.ids {
            let span = self.span(item);
            let (text, value) = match &item.content {
                LayoutQualifierSpecData::Shared => ("shared", None),
                LayoutQualifierSpecData::Identifier(name, value) => {
                    (self.name(name).text, value.as_deref())
                }
            };
            let name = Name { text, span };
            let value = match value {
                None if text == "invariant" => {
                    qualifiers.add_word(Name {
                        text: "invariant",
                        span,
                    })?;
                    continue;
                }
                None => None,
                Some(value) => match self.constant_integer(value, &name)? {
                    value @ 0..=0x7fff_ffff => Some(value as u32),
                    ..0 => return fault!(span, "{name} cannot be negative"),
                    _ => return fault!(span, "{name} is too large"),
                },
            };
            // There is only the one stream, so naming it changes nothing.
            if (text, value) != ("stream", Some(0)) || self.stage != crate::ir::Stage::Geometry {
                qualifiers.layout.push((name, value));
            }
        }
        Ok(())
    }

    /// Takes the qualifiers that any declaration of this type may have: `precise`, and a precision,
    /// which changes nothing since every type has its full precision.
    pub(super) fn take_precision(
        &self,
        qualifiers: &mut Qualifiers<'a>,
        ty: &Type,
        span: Span,
    ) -> Result {
        qualifiers.take("precise");
        let element = types::innermost(ty);
        let has_precision = !matches!(element, Type::Struct(_))
            && !matches!(element.scalar(), Some(Scalar::Bool | Scalar::F64));
        let needs_precision = self.directives.es
            && self.stage == crate::ir::Stage::Fragment
            && element.scalar() == Some(Scalar::F32)
            && !self.float_precision;
        match qualifiers.take_one(PRECISION) {
            Some(word) if !has_precision => fault!(
                word.span,
                "`{}` cannot have a precision",
                types::Spelled(ty)
            ),
            None if needs_precision => {
                fault!(
                    span,
                    "GLSL ES has no default precision here: add `precision highp float;`"
                )
            }
            _ => Ok(()),
        }
    }

    /// `precision highp float;`
    pub(super) fn default_precision(&mut self, specifier: &'a ast::TypeSpecifier) -> Result {
        match self.type_specifier(specifier)? {
            Type::F32 => self.float_precision = true,
            Type::I32 | Type::Image(_) | Type::Sampler { .. } => {}
            _ => {
                return fault!(
                    self.span(specifier),
                    "only `float`, `int` and opaque types have a default precision"
                );
            }
        }
        Ok(())
    }
}

fn storage_word(storage: &StorageQualifierData) -> &'static str {
    match storage {
        StorageQualifierData::Const => "const",
        StorageQualifierData::InOut => "inout",
        StorageQualifierData::In => "in",
        StorageQualifierData::Out => "out",
        StorageQualifierData::Centroid => "centroid",
        StorageQualifierData::Patch => "patch",
        StorageQualifierData::Sample => "sample",
        StorageQualifierData::Uniform => "uniform",
        StorageQualifierData::Buffer => "buffer",
        StorageQualifierData::Shared => "shared",
        StorageQualifierData::Coherent => "coherent",
        StorageQualifierData::Volatile => "volatile",
        StorageQualifierData::Restrict => "restrict",
        StorageQualifierData::ReadOnly => "readonly",
        StorageQualifierData::WriteOnly => "writeonly",
        StorageQualifierData::Attribute => "attribute",
        StorageQualifierData::Varying => "varying",
        StorageQualifierData::Subroutine(_) => "subroutine",
    }
}
