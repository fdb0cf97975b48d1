//! Which locations and components an input or output takes.

use rustc_hash::FxHashMap;

use super::qualifiers::Qualifiers;
use super::references::{Class, Origin};
use super::{Checker, Name, Result};
use crate::glsl::fault;
use crate::glsl::limits::MAX_LOCATIONS;
use crate::glsl::types::{self, Spelled};
use crate::ir::{Interpolation, Sampling, Scalar, Slot, Stage, Type};

/// For a class, a blend source and a location: the components in use, and what they must share.
pub type Occupied = FxHashMap<(Class, u8, u32), (u8, Sharing)>;

/// Whether a location holds floats, their size, and how they are interpolated.
type Sharing = (bool, u32, Interpolation, Sampling, bool);

/// The qualifiers of an input or output, apart from its layout.
#[derive(Clone, Copy, Default)]
pub struct Traits {
    pub interpolation: Interpolation,
    pub sampling: Sampling,
    pub patch: bool,
    pub invariant: bool,
}

pub fn can_interpolate(ty: &Type) -> bool {
    !types::contains(ty, &|part| {
        !matches!(part.scalar(), None | Some(Scalar::F32 | Scalar::F16))
    })
}

pub fn noun(class: Class) -> &'static str {
    if class == Class::Input {
        "input"
    } else {
        "output"
    }
}

/// One input or output on its way to becoming a global.
pub struct Placed<'a> {
    pub name: Name<'a>,
    /// Without the arrays of its block, or the array over vertices.
    pub ty: Type,
    pub traits: Traits,
    component: u8,
    blend_source: u8,
    pub slots: Vec<Slot>,
}

impl<'a> Checker<'a, '_, '_> {
    /// Checks the type and the remaining qualifiers of an input or output.
    pub(super) fn placed(
        &mut self,
        name: Name<'a>,
        ty: &Type,
        origin: Origin<'a>,
        traits: Traits,
        qualifiers: &mut Qualifiers<'a>,
    ) -> Result<Placed<'a>> {
        let (stage, class) = (self.stage, origin.class);
        let role = format_args!("a {stage} {}", noun(class));
        let component = qualifiers.take_value_at("component")?;
        let is_color = stage == Stage::Fragment && class == Class::Output;
        let blend_source = match if is_color {
            qualifiers.take_value_at("index")?
        } else {
            None
        } {
            Some((2.., span)) => return fault!(span, "`index` must be 0 or 1"),
            index => index.map_or(0, |(index, _)| index as u8),
        };
        self.errors.keep(qualifiers.finish(role));

        let element = types::innermost(ty);
        let has =
            |test: fn(Scalar) -> bool| types::contains(ty, &|part| part.scalar().is_some_and(test));
        if has(|scalar| scalar == Scalar::Bool) {
            return fault!(name.span, "{role} cannot be or hold a `bool`");
        }
        let unfit = match element {
            Type::Struct(_) => self.is_pipeline_end(class),
            Type::Matrix { .. } => is_color,
            _ => is_color && has(|scalar| scalar.size() == 8),
        };
        if unfit {
            return fault!(name.span, "{role} cannot have the type `{}`", Spelled(ty));
        }
        let interpolated = stage == Stage::Fragment
            && class == Class::Input
            && traits.interpolation != Interpolation::Flat;
        if interpolated && !can_interpolate(ty) {
            return fault!(
                name.span,
                "{name} must be `flat`, because `{}` cannot be interpolated",
                Spelled(ty)
            );
        }
        if let Some((component, span)) = component {
            let (Some(width), Some(scalar)) = (element.width(), element.scalar()) else {
                return fault!(
                    span,
                    "`component` cannot be used on a matrix or a structure"
                );
            };
            let step = scalar.size().div_ceil(4);
            if component % step != 0 {
                return fault!(span, "a 64-bit value cannot start at an odd component");
            }
            if component + step * u32::from(width) > 4 {
                return fault!(
                    span,
                    "`{}` at component {component} does not fit in the four components of a location",
                    Spelled(element)
                );
            }
        }
        let component = component.map_or(0, |(component, _)| component as u8);
        Ok(Placed {
            name,
            ty: self.with_implied_length(ty, origin)?,
            traits,
            component,
            blend_source,
            slots: Vec::new(),
        })
    }

    /// Adds slots for one value from `location` on, and gives the location after them.
    pub(super) fn place(
        &mut self,
        placed: &mut Placed<'a>,
        class: Class,
        location: u32,
    ) -> Result<u32> {
        self.place_part(&placed.ty.clone(), placed, class, location)
    }

    fn place_part(
        &mut self,
        ty: &Type,
        placed: &mut Placed<'a>,
        class: Class,
        mut location: u32,
    ) -> Result<u32> {
        let (Some(width), Some(scalar)) = (ty.width(), ty.scalar()) else {
            for index in 0..ty.part_count().unwrap_or(0) {
                location = self.place_part(&ty.part(index), placed, class, location)?;
            }
            return Ok(location);
        };
        let Placed {
            name,
            traits,
            component,
            blend_source,
            ..
        } = *placed;
        let (interpolation, sampling) = (traits.interpolation, traits.sampling);
        placed.slots.push(Slot {
            location,
            component,
            interpolation,
            sampling,
            blend_source,
        });
        let mut wanted =
            ((1u32 << (u32::from(width) * scalar.size().div_ceil(4))) - 1) << component;
        let sharing = (
            scalar.is_float(),
            scalar.size(),
            interpolation,
            sampling,
            traits.patch,
        );
        while wanted != 0 {
            if location >= MAX_LOCATIONS {
                return fault!(
                    name.span,
                    "{name} reaches past location {}",
                    MAX_LOCATIONS - 1
                );
            }
            let (taken, other) = self
                .interface
                .occupied
                .entry((class, blend_source, location))
                .or_insert((0, sharing));
            if *taken & wanted as u8 & 15 != 0 {
                return fault!(
                    name.span,
                    "{name} overlaps another {} at location {location}",
                    noun(class)
                );
            }
            if *other != sharing {
                return fault!(
                    name.span,
                    "{name} shares location {location} with an {} of another type or interpolation",
                    noun(class)
                );
            }
            *taken |= wanted as u8 & 15;
            (wanted, location) = (wanted >> 4, location + 1);
        }
        Ok(location)
    }
}
