//! The functions that read a texture through its sampler.
//!
//! Their arguments always come in one order: sampler, coordinates, a depth reference that does not
//! fit among those, level or gradients, offset, and last a bias or a component.

use std::ops::RangeInclusive;

use smallvec::{SmallVec, smallvec};

use super::{Action, Overload};
use crate::{
    builder::Builder,
    expand::Term,
    ir::{
        Dimension, ImageClass, ImageType, Level, Op, Sample, Scalar, Stage, Type, Unary, ValueId,
    },
};

/// One of the sampling functions.
#[derive(Clone, Copy)]
pub(super) struct Lookup {
    mode: Mode,
    projective: bool,
    offset: Offset,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mode {
    Implicit,
    Lod,
    Grad,
    Gather,
    QueryLod,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Offset {
    None,
    One,
    /// One for each texel of a gather.
    Four,
}

/// The offsets that every Vulkan device takes.
pub(super) const TEXEL_OFFSETS: RangeInclusive<i128> = -8..=7;
/// The offsets that desktop devices take in a gather.
const GATHER_OFFSETS: RangeInclusive<i128> = -32..=31;

pub(super) const LOOKUPS: &[(&str, Mode, bool, Offset)] = &[
    ("texture", Mode::Implicit, false, Offset::None),
    ("textureOffset", Mode::Implicit, false, Offset::One),
    ("textureProj", Mode::Implicit, true, Offset::None),
    ("textureProjOffset", Mode::Implicit, true, Offset::One),
    ("textureLod", Mode::Lod, false, Offset::None),
    ("textureLodOffset", Mode::Lod, false, Offset::One),
    ("textureProjLod", Mode::Lod, true, Offset::None),
    ("textureProjLodOffset", Mode::Lod, true, Offset::One),
    ("textureGrad", Mode::Grad, false, Offset::None),
    ("textureGradOffset", Mode::Grad, false, Offset::One),
    ("textureProjGrad", Mode::Grad, true, Offset::None),
    ("textureProjGradOffset", Mode::Grad, true, Offset::One),
    ("textureGather", Mode::Gather, false, Offset::None),
    ("textureGatherOffset", Mode::Gather, false, Offset::One),
    ("textureGatherOffsets", Mode::Gather, false, Offset::Four),
    ("textureQueryLod", Mode::QueryLod, false, Offset::None),
    ("textureQueryLOD", Mode::QueryLod, false, Offset::None),
];

pub(super) fn find(name: &str) -> Option<(&'static str, Lookup)> {
    let &(name, mode, projective, offset) = LOOKUPS.iter().find(|lookup| lookup.0 == name)?;
    Some((
        name,
        Lookup {
            mode,
            projective,
            offset,
        },
    ))
}

/// The number of coordinates that find a point in one layer.
fn axes(ty: ImageType) -> u8 {
    ty.dimension.sample_axes()
}

impl Lookup {
    fn applies_to(self, ty: ImageType) -> bool {
        let cube = ty.dimension == Dimension::Cube;
        let refused = ty.multisampled
            || ty.dimension == Dimension::Buffer
            || self.projective && (ty.arrayed || cube)
            || self.offset != Offset::None && cube
            || self.mode == Mode::Gather && !(cube || ty.dimension == Dimension::D2)
            || self.mode == Mode::Grad && cube && ty.arrayed && ty.depth;
        ty.class == ImageClass::Combined && !refused
    }

    /// Which of the coordinates is the depth reference, unless it is an argument of its own.
    fn packed_reference(self, ty: ImageType) -> Option<u8> {
        let position = (axes(ty) + u8::from(ty.arrayed)).max(2);
        (ty.depth && position < 4 && !matches!(self.mode, Mode::Gather | Mode::QueryLod))
            .then_some(position)
    }

    fn has_separate_reference(self, ty: ImageType) -> bool {
        ty.depth && self.mode != Mode::QueryLod && self.packed_reference(ty).is_none()
    }

    fn coordinate_widths(self, ty: ImageType) -> SmallVec<[u8; 2]> {
        match (self.projective, self.packed_reference(ty)) {
            (true, None) if axes(ty) < 3 => smallvec![axes(ty) + 1, 4],
            (true, _) => smallvec![4],
            (false, Some(position)) => smallvec![position + 1],
            (false, None) => {
                smallvec![axes(ty) + u8::from(ty.arrayed && self.mode != Mode::QueryLod)]
            }
        }
    }

    fn result(self, ty: ImageType) -> Type {
        match self.mode {
            Mode::QueryLod => Type::Vector(Scalar::F32, 2),
            Mode::Implicit | Mode::Lod | Mode::Grad if ty.depth => Type::F32,
            _ => Type::Vector(ty.scalar, 4),
        }
    }

    pub(super) fn overloads(
        self,
        name: &'static str,
        ty: ImageType,
        overloads: &mut Vec<Overload>,
    ) {
        if !self.applies_to(ty) {
            return;
        }
        let mut add = |parameters: &[Type], extension| {
            let overload = Overload::new(
                name,
                parameters,
                Some(self.result(ty)),
                Action::Lookup(self, ty),
            );
            let stages: &[_] = if self.mode == Mode::QueryLod {
                &[Stage::Fragment]
            } else {
                &[]
            };
            overloads.push(Overload {
                stages,
                extension,
                ..overload
            });
        };
        let shadow_lod = |needed: bool| (needed && ty.depth).then_some("GL_EXT_texture_shadow_lod");
        let layered = ty.arrayed && axes(ty) > 1;
        for width in self.coordinate_widths(ty) {
            let mut parameters = vec![Type::Image(ty), Type::vector(Scalar::F32, width)];
            parameters.extend(self.has_separate_reference(ty).then_some(Type::F32));
            match self.mode {
                Mode::Lod => parameters.push(Type::F32),
                Mode::Grad => {
                    parameters.extend([(); 2].map(|()| Type::vector(Scalar::F32, axes(ty))))
                }
                _ => {}
            }
            let offset = Type::vector(Scalar::I32, axes(ty));
            match self.offset {
                Offset::None => {}
                Offset::One => parameters.push(offset),
                Offset::Four => parameters.push(Type::Array(offset.into(), Some(4))),
            }
            add(
                &parameters,
                shadow_lod(self.mode == Mode::Lod && (layered || axes(ty) == 3)),
            );
            match self.mode {
                Mode::Implicit => parameters.push(Type::F32),
                Mode::Gather if !ty.depth => parameters.push(Type::I32),
                _ => continue,
            }
            add(&parameters, shadow_lod(layered));
        }
    }

    pub(super) fn emit(
        self,
        builder: &mut Builder,
        stage: Stage,
        ty: ImageType,
        sampler: Option<ValueId>,
        arguments: &[ValueId],
    ) -> Result<ValueId, String> {
        let (coordinate, layer, packed) =
            builder.expand(&arguments[1..2], |terms| self.split(ty, terms[0]));
        let mut rest = arguments[2..].iter().copied();
        let mut next_if = |wanted: bool| wanted.then(|| rest.next()).flatten();
        let compare = packed.or(next_if(self.has_separate_reference(ty)));
        let lod = next_if(self.mode == Mode::Lod);
        let gradients = next_if(self.mode == Mode::Grad).zip(next_if(self.mode == Mode::Grad));
        let offset = next_if(self.offset != Offset::None);
        let bias = next_if(self.mode == Mode::Implicit);
        let component = next_if(self.mode == Mode::Gather);

        let implicit = stage == Stage::Fragment && self.mode != Mode::Gather;
        let level = match (lod, gradients, bias) {
            (Some(lod), ..) => Level::Explicit(lod),
            (_, Some((x, y)), _) => Level::Gradient(x, y),
            (.., Some(bias)) if implicit => Level::Bias(bias),
            (.., Some(_)) => {
                return Err(format!(
                    "a texture bias cannot be given in a {stage} shader"
                ));
            }
            _ if implicit => Level::Implicit,
            _ => Level::Explicit(builder.zero(Type::F32)),
        };
        let gather = match component.map_or(Some(0), |component| builder.integer_of(component)) {
            Some(component @ 0..=3) => (self.mode == Mode::Gather).then_some(component as u8),
            _ => return Err("the component to gather must be a constant from 0 to 3".into()),
        };
        let image = arguments[0];
        let sample = Sample {
            image,
            sampler,
            coordinate,
            layer,
            level,
            min_lod: None,
            offset,
            compare,
            gather,
        };
        self.read(builder, sample, self.result(ty))
    }

    /// The coordinates proper, the layer and the depth reference, from GLSL's one vector.
    fn split(self, ty: ImageType, vector: Term<'_>) -> (ValueId, Option<ValueId>, Option<ValueId>) {
        let component = |index: u8| match self.projective {
            true => vector.at(index.into()) / vector.at(vector.count() - 1),
            false => vector.at(index.into()),
        };
        let coordinate = match vector.count() == axes(ty).into() {
            true => vector,
            false => Term::from_fn(axes(ty).into(), |index| component(index as u8)),
        };
        let layered = ty.arrayed && self.mode != Mode::QueryLod;
        let layer = layered.then(|| {
            component(axes(ty))
                .unary(Unary::RoundEven)
                .to(Scalar::I32)
                .id
        });
        (
            coordinate.id,
            layer,
            self.packed_reference(ty).map(|index| component(index).id),
        )
    }

    fn read(self, builder: &mut Builder, sample: Sample, result: Type) -> Result<ValueId, String> {
        match (self.mode, sample.offset) {
            (Mode::QueryLod, _) => return Ok(builder.emit(Op::QueryLod(sample.into()), result)),
            (Mode::Gather, Some(offsets)) if self.offset == Offset::Four => {
                let mut texels = Vec::new();
                for offset in builder.parts(offsets) {
                    check_offset(builder, offset, GATHER_OFFSETS)?;
                    let sample = Sample {
                        offset: Some(offset),
                        ..sample.clone()
                    };
                    let footprint = builder.emit(Op::Sample(sample.into()), result.clone());
                    // The texel at the offset itself is the last of a footprint.
                    texels.push(builder.extract(footprint, 3));
                }
                return Ok(builder.vector(&texels));
            }
            (Mode::Gather, Some(offset)) if builder.constant_of(offset).is_none() => {}
            (Mode::Gather, Some(offset)) => check_offset(builder, offset, GATHER_OFFSETS)?,
            (_, Some(offset)) => check_offset(builder, offset, TEXEL_OFFSETS)?,
            (_, None) => {}
        }
        Ok(builder.emit(Op::Sample(sample.into()), result))
    }
}

pub(super) fn check_offset(
    builder: &mut Builder,
    offset: ValueId,
    range: RangeInclusive<i128>,
) -> Result<(), String> {
    for component in builder.parts(offset) {
        let texels = builder
            .integer_of(component)
            .ok_or("a texel offset must be a constant expression")?;
        if !range.contains(&texels) {
            let (low, high) = range.into_inner();
            return Err(format!(
                "the texel offset {texels} is out of range: it must be from {low} to {high}"
            ));
        }
    }
    Ok(())
}
