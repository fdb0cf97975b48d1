//! The inputs and outputs that have locations.

use spirv::{Decoration, StorageClass};

use super::types::{Declared, Kind};
use super::{Translator, pointers::Root, resources::VariableDeclaration};
use crate::glsl::{MAX_PATCH_VERTICES, limits::MAX_LOCATIONS};
use crate::ir::{
    Interpolation, Link, Sampling, Scalar, Slot, Space, Stage, Type, Variable, Varying,
};
use crate::spirv::{Result, ensure, unit::Decorations};

/// An input or output whose slots are being found.
struct Placement {
    class: StorageClass,
    /// Whether it faces vertex buffers or colour targets, not another stage.
    is_pipeline_end: bool,
    next_location: Option<u32>,
    slots: Vec<Slot>,
}

impl Translator<'_> {
    /// Whether the variables of a class are arrays over vertices, unless they are for a patch.
    pub(super) fn has_vertex_arrays(&self, class: StorageClass) -> bool {
        match self.stage {
            Stage::TessellationControl => true,
            Stage::TessellationEvaluation | Stage::Geometry => class == StorageClass::Input,
            _ => false,
        }
    }

    pub(super) fn varying(&mut self, variable: &VariableDeclaration) -> Result<Root> {
        let (table, class) = (&self.unit.decorations, variable.class);
        variable.ty.data()?;
        // A block has these decorations on its members.
        let own = table.of(variable.id);
        let first_member = own.or(table.of_member(variable.ty.innermost().id, 0));
        if first_member.has(Decoration::BuiltIn) {
            return Ok(Root::BuiltIn(variable.id, variable.ty.clone()));
        }
        ensure!(
            self.stage != Stage::Compute,
            "a compute shader has only built-in inputs"
        );
        let patch = first_member.has(Decoration::Patch)
            && matches!(
                (self.stage, class),
                (Stage::TessellationControl, StorageClass::Output)
                    | (Stage::TessellationEvaluation, StorageClass::Input)
            );
        let per_vertex = !patch && self.has_vertex_arrays(class);
        let element = match per_vertex {
            true => without_vertices(&variable.ty)?,
            false => &variable.ty,
        };
        let mut placement = Placement {
            class,
            is_pipeline_end: matches!(
                (self.stage, class),
                (Stage::Vertex, StorageClass::Input) | (Stage::Fragment, StorageClass::Output)
            ),
            next_location: own.get(Decoration::Location),
            slots: Vec::new(),
        };
        self.place_parts(&mut placement, element, own)?;
        let varying = Varying {
            per_vertex,
            patch,
            invariant: first_member.has(Decoration::Invariant),
            link: Link::Slots(placement.slots),
        };
        let (name, ty) = (self.variable_name(variable), variable.ty.ir.clone());
        let global = self.add_global(variable.id, name, ty, space(class, varying));
        Ok(Root::Variable(Variable::Global(global)))
    }

    fn place_parts(
        &mut self,
        placement: &mut Placement,
        ty: &Declared,
        decorations: &Decorations,
    ) -> Result {
        let count = ty.ir.part_count().unwrap_or(0);
        match (&ty.kind, &ty.ir) {
            (Kind::Array(element), _) => {
                (0..count).try_for_each(|_| self.place_parts(placement, element, decorations))
            }
            (Kind::Struct(members), _) if !members.is_empty() && !placement.is_pipeline_end => {
                (0..).zip(members).try_for_each(|(index, member)| {
                    let own = self.unit.decorations.of_member(ty.id, index);
                    placement.next_location =
                        own.get(Decoration::Location).or(placement.next_location);
                    self.place_parts(placement, member, &own.or(decorations))
                })
            }
            (_, &Type::Matrix { scalar, rows, .. }) => {
                (0..count).try_for_each(|_| self.place_vector(placement, scalar, rows, decorations))
            }
            (Kind::Numeric, &Type::Vector(scalar, width)) => {
                self.place_vector(placement, scalar, width, decorations)
            }
            (Kind::Numeric, &Type::Scalar(scalar)) => {
                self.place_vector(placement, scalar, 1, decorations)
            }
            _ => Err(format!(
                "an input or output cannot have the type %{}",
                ty.id
            )),
        }
    }

    fn place_vector(
        &mut self,
        placement: &mut Placement,
        scalar: Scalar,
        width: u8,
        decorations: &Decorations,
    ) -> Result {
        let is_color = self.stage == Stage::Fragment && placement.is_pipeline_end;
        ensure!(
            scalar != Scalar::Bool && !(is_color && scalar.size() == 8),
            "an input or output of this stage cannot hold {scalar:?}"
        );
        let mut location = placement
            .next_location
            .ok_or("it lacks a decoration Location")?;
        let component = decorations.get(Decoration::Component).unwrap_or(0);
        let step = scalar.size().div_ceil(4);
        let words = step * u32::from(width);
        ensure!(
            component == 0
                || component < 4 && component.is_multiple_of(step) && component + words <= 4,
            "it cannot start at component {component}"
        );
        let blend_source = u8::from(is_color && decorations.get(Decoration::Index) > Some(0));
        let (interpolation, sampling) = match placement.is_pipeline_end {
            true => Default::default(),
            false => (interpolation(scalar, decorations), sampling(decorations)),
        };
        placement.slots.push(Slot {
            location,
            component: component as u8,
            interpolation,
            sampling,
            blend_source,
        });
        let mut wanted = ((1u32 << words) - 1) << component;
        while wanted != 0 {
            ensure!(
                location < MAX_LOCATIONS,
                "it reaches past location {}",
                MAX_LOCATIONS - 1
            );
            let taken = (self
                .occupied
                .entry((placement.class, blend_source, location)))
            .or_default();
            let here = wanted as u8 & 15;
            ensure!(
                *taken & here == 0,
                "it overlaps another variable at location {location}"
            );
            *taken |= here;
            (wanted, location) = (wanted >> 4, location + 1);
        }
        placement.next_location = Some(location);
        Ok(())
    }
}

/// The element of an array over vertices.
pub fn without_vertices(ty: &Declared) -> Result<&Declared> {
    match &ty.kind {
        Kind::Array(element) if ty.ir.part_count() <= Some(MAX_PATCH_VERTICES) => Ok(element),
        _ => Err("the variable must be an array, with one element for each vertex".into()),
    }
}

pub fn space(class: StorageClass, varying: Varying) -> Space {
    match class {
        StorageClass::Input => Space::Input(Varying {
            invariant: false,
            ..varying
        }),
        _ => Space::Output(varying),
    }
}

fn interpolation(scalar: Scalar, decorations: &Decorations) -> Interpolation {
    if decorations.has(Decoration::Flat) || !matches!(scalar, Scalar::F16 | Scalar::F32) {
        Interpolation::Flat
    } else if decorations.has(Decoration::NoPerspective) {
        Interpolation::Linear
    } else {
        Interpolation::Perspective
    }
}

fn sampling(decorations: &Decorations) -> Sampling {
    if decorations.has(Decoration::Sample) {
        Sampling::Sample
    } else if decorations.has(Decoration::Centroid) {
        Sampling::Centroid
    } else {
        Sampling::Center
    }
}
