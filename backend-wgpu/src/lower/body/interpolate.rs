//! `interpolateAt*`, which naga lacks.
//!
//! The centroid is a second copy of the input, interpolated there. Any other point is reached from
//! where the fragment is evaluated: `value / w` and `1 / w` are linear on the screen, so their
//! derivatives carry them there exactly. Those are taken before any branch can spoil them.

use isogfx_shader::ir::{
    Global, GlobalId, Interpolation, InterpolationPoint, Link, Place, Scalar, Space, Step, Type,
    Variable,
};
use naga::{DerivativeControl, GlobalVariable, Handle};

use super::Body;
use crate::lower::Lowering;
use crate::lower::code::{Code, Val};
use crate::lower::varyings::{Cell, assemble, cells};

/// Vulkan's standard positions of four samples, from the corner of the pixel.
const SAMPLE_POSITIONS: [[f32; 2]; 4] = [
    [0.375, 0.125],
    [0.875, 0.375],
    [0.125, 0.625],
    [0.625, 0.875],
];

/// The private variables that an input is interpolated from.
#[derive(Clone, Copy)]
pub struct Copies {
    pub centroid: Handle<GlobalVariable>,
    /// The input at the base point, and the derivatives of `input / w`, times `w`.
    plane: [Handle<GlobalVariable>; 3],
    /// The base point in the pixel, and the derivatives of `1 / w`, times `w`.
    base: Handle<GlobalVariable>,
}

/// The position of a sample in its pixel.
pub fn sample_position(index: Val<'_>, samples: u32) -> Val<'_> {
    let code = index.code;
    let position = |at: [f32; 2]| code.vector(at.map(|coordinate| code.f32(coordinate)));
    let choices = (0..).zip(SAMPLE_POSITIONS).filter(|_| samples > 1);
    choices.fold(position([0.5; 2]), |other, (sample, at)| {
        index.eq(sample).select(position(at), other)
    })
}

impl Copies {
    pub fn declare(shader: &Lowering<'_>, global: &Global) -> Self {
        let copy = || shader.private(&global.ty);
        let base = shader.private(&Type::Vector(Scalar::F32, 4));
        Self {
            centroid: copy(),
            plane: [copy(), copy(), copy()],
            base,
        }
    }

    /// Takes the derivatives of an input whose scalars at the point `base` are `at_base`.
    pub fn prepare<'c>(
        self,
        code: &'c Code,
        global: &Global,
        at_base: &dyn Fn(Cell) -> Val<'c>,
        (base, inverse_w): (Val<'c>, Val<'c>),
    ) {
        let slopes = |value: Val<'c>| value.gradient(DerivativeControl::Fine);
        let planes: Vec<_> = cells(global)
            .into_iter()
            .map(|cell| {
                let value = at_base(cell);
                let single = || value.convert(naga::Scalar::F32);
                let [x, y] = match cell.slot.interpolation {
                    Interpolation::Flat => [value.like(0); 2],
                    Interpolation::Linear => slopes(single()),
                    Interpolation::Perspective => {
                        slopes(single() * inverse_w).map(|slope| slope / inverse_w)
                    }
                };
                [value, x.convert(value.scalar()), y.convert(value.scalar())]
            })
            .collect();
        for (index, variable) in self.plane.into_iter().enumerate() {
            let scalars = &mut planes.iter().map(|plane| plane[index]);
            code.global(variable)
                .store(assemble(code, &global.ty, scalars));
        }
        let [x, y] = slopes(inverse_w).map(|slope| slope / inverse_w);
        code.global(self.base)
            .store(code.vector([base.at(0), base.at(1), x, y]));
    }
}

impl<'c> Body<'c> {
    pub fn interpolate(&self, place: &Place, point: InterpolationPoint, ty: &Type) -> Val<'c> {
        let code = self.code;
        let Some((id, copies)) = self.copies_of(place) else {
            return self.load(place, ty);
        };
        let global = self.shader.module.global(id);
        let load = |copy| self.load_from(code.global(copy), &global.ty, &place.path);
        let target = match point {
            InterpolationPoint::Centroid => return load(copies.centroid),
            InterpolationPoint::Sample(index) => {
                sample_position(self.value(index), self.shader.raster.samples)
            }
            InterpolationPoint::Offset(offset) => {
                self.value(offset).convert(naga::Scalar::F32) + 0.5
            }
        };
        let [value, along_x, along_y] = copies.plane.map(load);
        let interpolation = interpolation_at(global, &place.path);
        if interpolation == Interpolation::Flat {
            return value;
        }
        let base = code.global(copies.base).load();
        let [x, y] = [0, 1].map(|axis| target.at(axis) - base.at(axis));
        let narrow = |factor: Val<'c>| factor.convert(value.scalar());
        let moved = value + along_x * narrow(x) + along_y * narrow(y);
        match interpolation {
            Interpolation::Perspective => moved / narrow(base.at(2) * x + base.at(3) * y + 1),
            _ => moved,
        }
    }

    fn copies_of(&self, place: &Place) -> Option<(GlobalId, Copies)> {
        let Variable::Global(id) = place.root else {
            return None;
        };
        Some((id, *self.shader.copies.get(&id)?))
    }
}

fn interpolation_at(global: &Global, path: &[Step]) -> Interpolation {
    let (mut ty, mut first_slot) = (global.ty.clone(), 0);
    for step in path {
        // The elements of an array are all interpolated alike.
        let index = match (step, &ty) {
            (&Step::Constant(index), Type::Struct(_)) => index,
            _ => 0,
        };
        first_slot += (0..index)
            .map(|before| slot_count(&ty.part(before)))
            .sum::<usize>();
        ty = ty.part(index);
    }
    match &global.space {
        Space::Input(varying) if let Link::Slots(slots) = &varying.link => {
            slots[first_slot].interpolation
        }
        _ => Interpolation::Perspective,
    }
}

fn slot_count(ty: &Type) -> usize {
    match ty.width() {
        Some(_) => 1,
        None => (0..ty.part_count().unwrap_or(0))
            .map(|index| slot_count(&ty.part(index)))
            .sum(),
    }
}
