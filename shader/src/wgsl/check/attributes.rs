//! Attributes, and the connections of inputs and outputs that they describe.

use super::Checker;
use crate::errors::fault;
use crate::ir::{Interpolation, Sampling, Slot, Span};
use crate::scopes::Name;
use crate::wgsl::syntax::tree::Attribute;
use crate::wgsl::varying::{BUILT_IN_VALUES, Connection};
use crate::wgsl::{Result, text_of};

/// Those that connect an input or an output.
pub const CONNECTING: &[&str] = &[
    "location",
    "builtin",
    "interpolate",
    "invariant",
    "blend_src",
];

/// The least and the most arguments that an attribute takes.
fn arity(name: &str) -> Option<(usize, usize)> {
    Some(match name {
        "coherent" | "compute" | "fragment" | "invariant" | "must_use" | "vertex" | "volatile" => {
            (0, 0)
        }
        "align" | "binding" | "blend_src" | "early_depth_test" | "group" | "id" | "location"
        | "size" => (1, 1),
        "builtin" | "interpolate" => (1, 2),
        "workgroup_size" => (1, 3),
        _ => return None,
    })
}

/// A list of attributes in which each is allowed, is there once, and has its number of arguments.
#[derive(Clone, Copy)]
pub struct Attributes<'a> {
    text: &'a str,
    list: &'a [Attribute],
}

impl<'a> Attributes<'a> {
    pub fn get(self, name: &str) -> Option<&'a Attribute> {
        self.list
            .iter()
            .find(|it| text_of(self.text, it.name) == name)
    }
}

impl<'a> Checker<'a, '_, '_> {
    /// Checks the attributes of `what`, which takes those in any of the `allowed` lists.
    pub(super) fn attributes(
        &self,
        list: &'a [Attribute],
        allowed: &[&[&str]],
        what: &str,
    ) -> Result<Attributes<'a>> {
        let attributes = Attributes {
            text: self.text,
            list,
        };
        for attribute in list {
            let Name { text, span } = self.name(attribute.name);
            let Some((least, most)) = arity(text) else {
                return fault!(span, "the attribute `@{text}` is not supported");
            };
            if !allowed.iter().any(|names| names.contains(&text)) {
                return fault!(span, "`@{text}` does not apply to {what}");
            }
            if attributes.get(text).is_some_and(|first| first.name != span) {
                return fault!(span, "`@{text}` is given twice");
            }
            let count = attribute.arguments.len() + attribute.words.len();
            if !(least..=most).contains(&count) {
                return fault!(span, "`@{text}` cannot take {count} arguments");
            }
        }
        Ok(attributes)
    }

    /// The argument of an attribute that takes one integer, up to `most`.
    pub(super) fn number(
        &mut self,
        attributes: Attributes<'a>,
        name: &str,
        most: u32,
    ) -> Result<Option<u32>> {
        let argument = attributes
            .get(name)
            .map(|attribute| &attribute.arguments[0]);
        let what = format_args!("the argument of `@{name}`");
        argument
            .map(|argument| self.constant_in(argument, 0..=most, &what))
            .transpose()
    }

    pub(super) fn connection(&mut self, attributes: Attributes<'a>) -> Result<Option<Connection>> {
        let needs = |name, other, present: bool| match attributes.get(name) {
            Some(attribute) if !present => fault!(attribute.name, "`@{name}` needs {other}"),
            _ => Ok(()),
        };
        let location = self.number(attributes, "location", i32::MAX as u32)?;
        let built_in = attributes
            .get("builtin")
            .map(|it| self.built_in_name(&it.words))
            .transpose()?;
        needs("interpolate", "`@location`", location.is_some())?;
        needs("blend_src", "`@location(0)`", location == Some(0))?;
        needs(
            "invariant",
            "`@builtin(position)`",
            built_in == Some("position"),
        )?;
        needs("builtin", "to be without `@location`", location.is_none())?;
        let Some(location) = location else {
            let invariant = attributes.get("invariant").is_some();
            return Ok(built_in.map(|name| Connection::BuiltIn { name, invariant }));
        };
        if let Some(attribute) = attributes.get("blend_src") {
            self.tree
                .directives
                .check("dual_source_blending", attribute.name)?;
        }
        let blend_source = self.number(attributes, "blend_src", 1)?;
        let interpolate = attributes
            .get("interpolate")
            .map(|it| self.interpolation(&it.words));
        let (interpolation, sampling) = interpolate.transpose()?.unwrap_or_default();
        let slot = Slot {
            location,
            component: 0,
            interpolation,
            sampling,
            blend_source: blend_source.unwrap_or(0) as u8,
        };
        let blends = blend_source.is_some();
        Ok(Some(Connection::Location { slot, blends }))
    }

    fn built_in_name(&self, words: &[Span]) -> Result<&'static str> {
        let word = self.name(words[0]);
        let Some(value) = BUILT_IN_VALUES.iter().find(|value| value.name == word.text) else {
            return match word.text.starts_with("barycentric") {
                true => fault!(word.span, "barycentric coordinates are not supported"),
                false => fault!(word.span, "{word} is not a supported built-in value"),
            };
        };
        if let "clip_distances" | "primitive_index" | "draw_index" = value.name {
            self.tree.directives.check(value.name, word.span)?;
        }
        match (value.name, words.get(1).map(|&mode| self.name(mode))) {
            (_, None)
            | (
                "frag_depth",
                Some(Name {
                    text: "less" | "greater",
                    ..
                }),
            ) => Ok(value.name),
            (_, Some(mode)) => fault!(mode.span, "{word} cannot take {mode}"),
        }
    }

    fn interpolation(&self, words: &[Span]) -> Result<(Interpolation, Sampling)> {
        let kind = self.name(words[0]);
        let interpolation = match kind.text {
            "perspective" => Interpolation::Perspective,
            "linear" => Interpolation::Linear,
            "flat" => Interpolation::Flat,
            _ => {
                return fault!(
                    kind.span,
                    "expected `perspective`, `linear` or `flat`, found {kind}"
                );
            }
        };
        let Some(sampling) = words.get(1).map(|&word| self.name(word)) else {
            return Ok((interpolation, Sampling::Center));
        };
        let sampling = match (interpolation == Interpolation::Flat, sampling.text) {
            (true, "first" | "either") | (false, "center") => Sampling::Center,
            (false, "centroid") => Sampling::Centroid,
            (false, "sample") => Sampling::Sample,
            _ => return fault!(sampling.span, "{kind} interpolation cannot take {sampling}"),
        };
        Ok((interpolation, sampling))
    }
}
