//! A stage's inputs and outputs.

use std::ops::RangeInclusive;

use rustc_hash::FxHashSet;

use super::blocks::BlockDeclaration;
use super::locations::{Occupied, Traits, can_interpolate, noun};
use super::qualifiers::{INTERPOLATION, Qualifiers};
use super::references::{Class, Origin, Reference, Root};
use super::scope::Symbol;
use super::type_specifiers::Field;
use super::{Checker, Name, Result};
use crate::glsl::fault;
use crate::glsl::types;
use crate::ir::{
    BuiltIn, GlobalId, Interpolation, Link, Op, Place, Sampling, Space, Span, Stage, Step, Type,
    Variable, Varying,
};

/// What is known so far of the inputs and outputs.
#[derive(Default)]
pub struct Interface {
    pub occupied: Occupied,
    /// What declarations and indices say about the number of vertices, checked at the end.
    vertex_claims: Vec<(Class, RangeInclusive<u32>, Span)>,
    /// The inputs and outputs that expressions have named.
    used: FxHashSet<GlobalId>,
}

impl Interface {
    pub fn claim_vertices(&mut self, class: Class, counts: RangeInclusive<u32>, span: Span) {
        self.vertex_claims.push((class, counts, span));
    }

    pub fn note_use(&mut self, reference: &Reference<'_>) {
        if let (Root::Variable(Variable::Global(id)), Class::Input | Class::Output) =
            (&reference.root, reference.origin.class)
        {
            self.used.insert(*id);
        }
    }
}

impl<'a> Checker<'a, '_, '_> {
    /// Whether this side of the stage faces vertex buffers or colour targets, not another stage.
    pub(super) fn is_pipeline_end(&self, class: Class) -> bool {
        matches!(
            (self.stage, class),
            (Stage::Vertex, Class::Input) | (Stage::Fragment, Class::Output)
        )
    }

    /// Whether variables on this side are arrays over vertices, unless they are `patch`.
    pub(super) fn has_vertex_arrays(&self, class: Class) -> bool {
        match self.stage {
            Stage::TessellationControl => true,
            Stage::TessellationEvaluation | Stage::Geometry => class == Class::Input,
            _ => false,
        }
    }

    /// Old versions wanted an input to be `invariant` if the output before it was.
    fn can_be_invariant(&self, class: Class) -> bool {
        class == Class::Output
            || (class == Class::Input
                && self.stage != Stage::Vertex
                && !self.directives.at_least(420, 300))
    }

    fn can_be_patch(&self, class: Class) -> bool {
        matches!(
            (self.stage, class),
            (Stage::TessellationControl, Class::Output)
                | (Stage::TessellationEvaluation, Class::Input)
        )
    }

    pub(super) fn take_traits(
        &self,
        qualifiers: &mut Qualifiers<'a>,
        class: Class,
        mut traits: Traits,
    ) -> Traits {
        if self.can_be_invariant(class) {
            traits.invariant |= qualifiers.take("invariant");
        }
        traits.patch |= self.can_be_patch(class) && qualifiers.take("patch");
        if self.is_pipeline_end(class) || traits.patch {
            return traits;
        }
        traits.interpolation = match qualifiers.take_one(INTERPOLATION).map(|word| word.text) {
            Some("flat") => Interpolation::Flat,
            Some("noperspective") => Interpolation::Linear,
            _ => Interpolation::Perspective,
        };
        if qualifiers.take("centroid") {
            traits.sampling = Sampling::Centroid;
        } else if qualifiers.take("sample") {
            traits.sampling = Sampling::Sample;
        }
        traits
    }

    /// Splits off the array over vertices, if there is to be one, and gives the rest of the type.
    pub(super) fn without_vertices(
        &mut self,
        ty: &Type,
        class: Class,
        patch: bool,
        name: Name<'_>,
    ) -> Result<Option<Type>> {
        match ty {
            _ if self.stage == Stage::Compute => fault!(
                name.span,
                "a compute shader has no {}s of its own",
                noun(class)
            ),
            _ if patch || !self.has_vertex_arrays(class) => Ok(None),
            Type::Array(element, _) if !types::is_sized(element) => fault!(
                name.span,
                "only the first dimension of {name} may lack a length"
            ),
            Type::Array(element, length) => {
                if let Some(length) = *length {
                    self.interface
                        .claim_vertices(class, length..=length, name.span);
                }
                Ok(Some((**element).clone()))
            }
            _ => fault!(
                name.span,
                "the {} {} {name} must be an array, with one element for each vertex",
                self.stage,
                noun(class)
            ),
        }
    }

    /// Adds the global of an input or output. `ty` leaves out the array over vertices.
    pub(super) fn add_varying(
        &mut self,
        name: Name<'_>,
        ty: Type,
        class: Class,
        per_vertex: bool,
        traits: Traits,
        link: Link,
    ) -> Root<'a> {
        let invariant =
            class == Class::Output && (traits.invariant || self.directives.all_invariant);
        let varying = Varying {
            per_vertex,
            patch: traits.patch,
            invariant,
            link,
        };
        let space = if class == Class::Input {
            Space::Input(varying)
        } else {
            Space::Output(varying)
        };
        let ty = if per_vertex {
            types::array(ty, None)
        } else {
            ty
        };
        Root::Variable(Variable::Global(self.add_global(name, ty, space)))
    }

    pub(super) fn declare_varying(
        &mut self,
        name: Name<'a>,
        ty: Type,
        class: Class,
        mut qualifiers: Qualifiers<'a>,
    ) -> Result {
        let origin = Origin::new(class, name);
        let traits = self.take_traits(&mut qualifiers, class, Traits::default());
        let element = self.without_vertices(&ty, class, traits.patch, name)?;
        let per_vertex = element.is_some();
        let location = qualifiers.take_value("location")?;
        let mut placed = self.placed(
            name,
            element.as_ref().unwrap_or(&ty),
            origin,
            traits,
            &mut qualifiers,
        )?;
        let Some(location) = location else {
            return fault!(
                name.span,
                "the {} {name} needs `layout(location = N)`",
                noun(class)
            );
        };
        self.place(&mut placed, class, location)?;
        let root = self.add_varying(
            name,
            placed.ty,
            class,
            per_vertex,
            traits,
            Link::Slots(placed.slots),
        );
        self.declare(
            name,
            Symbol::Variable(Box::new(Reference {
                per_vertex,
                ..Reference::new(root, ty, origin)
            })),
        )
    }

    /// An `in` or `out` block, as one variable for each member.
    pub(super) fn varying_block(
        &mut self,
        block: &mut BlockDeclaration<'a>,
    ) -> Result<Reference<'a>> {
        let (class, name) = (block.class, block.instance.unwrap_or(block.name));
        if self.is_pipeline_end(class) {
            return fault!(
                block.name.span,
                "{} {}s cannot be in a block",
                self.stage,
                noun(class)
            );
        }
        let origin = Origin::new(class, name);
        let patch = self.can_be_patch(class) && block.qualifiers.take("patch");
        let traits = Traits {
            patch,
            ..Traits::default()
        };
        let first_location = block.qualifiers.take_value("location")?;
        self.errors.keep(block.qualifiers.finish("this block"));
        let element = self.without_vertices(&block.shape, class, traits.patch, name)?;
        let per_vertex = element.is_some();
        let shape = self.with_implied_length(element.as_ref().unwrap_or(&block.shape), origin)?;

        let mut members = Vec::new();
        for field in &mut block.fields {
            let mut traits = self.take_traits(&mut field.qualifiers, class, traits);
            // glslang does not insist on `flat` inside a block.
            if !can_interpolate(&field.ty) {
                traits.interpolation = Interpolation::Flat;
            }
            let location = member_location(field, first_location.is_some(), &shape)?;
            let origin = Origin {
                member: field.name.text,
                ..origin
            };
            members.push((
                self.placed(field.name, &field.ty, origin, traits, &mut field.qualifiers)?,
                location,
                origin,
            ));
        }
        let mut next = first_location.unwrap_or(0);
        for _ in 0..shape.scalar_count() {
            for (placed, location, _) in &mut members {
                next = self.place(placed, class, location.unwrap_or(next))?;
            }
        }
        let members = members
            .into_iter()
            .zip(&block.fields)
            .map(|((placed, _, origin), field)| {
                let ty = types::arrayed_like(&shape, placed.ty);
                let root = self.add_varying(
                    placed.name,
                    ty,
                    class,
                    per_vertex,
                    placed.traits,
                    Link::Slots(placed.slots),
                );
                Reference::new(root, field.ty.clone(), origin)
            });
        let root = Root::Members(members.collect());
        Ok(Reference {
            per_vertex,
            ..Reference::new(root, block.ty()?, origin)
        })
    }

    /// Whether an expression has named this input or output.
    pub(super) fn is_used(&self, name: Name<'_>) -> bool {
        matches!(self.scopes.get(name.text), Some(Symbol::Variable(variable))
            if matches!(variable.root, Root::Variable(Variable::Global(id)) if self.interface.used.contains(&id)))
    }

    /// `invariant name;`
    pub(super) fn make_invariant(
        &mut self,
        variable: &Reference<'a>,
        used_before: bool,
        name: Name<'_>,
    ) -> Result {
        match variable.root {
            _ if !self.can_be_invariant(variable.origin.class) => {
                fault!(name.span, "only an output can be `invariant`")
            }
            _ if used_before => fault!(
                name.span,
                "{name} cannot be made `invariant` after it is used"
            ),
            Root::Variable(Variable::Global(id)) => {
                self.interface.used.remove(&id);
                if let Space::Output(varying) = &mut self.globals[id.index()].space {
                    varying.invariant = true;
                }
                Ok(())
            }
            Root::Members(ref members) => members
                .iter()
                .try_for_each(|member| self.make_invariant(member, false, name)),
            Root::Variable(Variable::Local(_)) | Root::Handle(_) => Ok(()),
        }
    }

    /// Fails if a tessellation control shader would write another invocation's vertex.
    pub(super) fn check_own_vertex(&self, target: &Place, span: Span) -> Result {
        let space = |place: &Place| Some(&self.globals[place.global()?.index()].space);
        let is_own = |step: &Step| {
            if let Step::Dynamic(index) = *step
                && let Op::Load(place) = &self.builder.value(index).op
                && let Some(Space::Input(input)) = space(place)
            {
                return input.link == Link::BuiltIn(BuiltIn::InvocationId);
            }
            false
        };
        match (space(target), target.path.first()) {
            (
                Some(Space::Output(Varying {
                    per_vertex: true, ..
                })),
                Some(step),
            ) if !is_own(step) => {
                fault!(
                    span,
                    "an output for each vertex can only be written at the index `gl_InvocationID`"
                )
            }
            _ => Ok(()),
        }
    }

    /// Gives the arrays over vertices their length, now that every layout is known.
    pub(super) fn finish_vertex_arrays(&mut self) {
        for (class, counts, span) in std::mem::take(&mut self.interface.vertex_claims) {
            if let Some(count) = self
                .vertex_count(class)
                .filter(|count| !counts.contains(count))
            {
                let outcome: Result = fault!(
                    span,
                    "this does not fit the number of {} vertices, which is {count}",
                    noun(class)
                );
                self.errors.keep(outcome);
            }
        }
        let (inputs, outputs) = (
            self.vertex_count(Class::Input),
            self.vertex_count(Class::Output),
        );
        for global in &mut self.globals {
            match (&global.space, &mut global.ty) {
                (
                    Space::Input(Varying {
                        per_vertex: true, ..
                    }),
                    Type::Array(_, length),
                ) => *length = inputs,
                (
                    Space::Output(Varying {
                        per_vertex: true, ..
                    }),
                    Type::Array(_, length),
                ) => *length = outputs,
                _ => {}
            }
        }
    }
}

/// Takes the location that a member of an `in` or `out` block has of its own. `shape` tells whether
/// there is an array of such blocks.
fn member_location(
    field: &mut Field<'_>,
    block_has_one: bool,
    shape: &Type,
) -> Result<Option<u32>> {
    let location = field.qualifiers.take_value("location")?;
    let name = field.name;
    match location {
        None if field.qualifiers.take_value("component")?.is_some() => {
            fault!(
                name.span,
                "{name} needs a `location` of its own to have a `component`"
            )
        }
        None if !block_has_one => {
            fault!(
                name.span,
                "{name} needs `layout(location = N)`, on itself or on its block"
            )
        }
        Some(_) if matches!(shape, Type::Array(..)) => fault!(
            name.span,
            "a member of an array of blocks cannot have a location of its own"
        ),
        _ => Ok(location),
    }
}
