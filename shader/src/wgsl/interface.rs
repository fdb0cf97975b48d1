//! An entry point's arguments and result, as input and output globals.

use naga::{Handle, TypeInner};

use super::{
    function::{Body, Meaning, Outcome, Reference},
    span, unsupported,
};
use crate::ir::{
    BuiltIn, GlobalId, Interpolation, Link, Sampling, Scalar, Slot, Space, Step, Type, ValueId,
    Varying,
};

/// An argument, a result, or a member of one: its name, type and binding.
type Field<'a> = (
    &'a Option<String>,
    Handle<naga::Type>,
    &'a Option<naga::Binding>,
);

impl<'a> Body<'_, 'a> {
    /// Starts the entry point: initializes the private globals, reads inputs and declares outputs.
    pub(super) fn enter(&mut self) -> Outcome {
        for (handle, variable) in self.shared.module.global_variables.iter() {
            if let Some(init) = variable.init {
                let value = self.constant(init)?;
                self.builder
                    .store(self.global(GlobalId(handle.index() as u32)).place, value);
            }
        }
        for (position, argument) in self.function.arguments.iter().enumerate() {
            let mut expressions = self.function.expressions.iter();
            let own = expressions
                .find(|(_, expr)| **expr == naga::Expression::FunctionArgument(position as u32));
            self.builder.span = own
                .map(|(expr, _)| span(self.function.expressions.get_span(expr)))
                .unwrap_or_default();
            let mut parts = Vec::new();
            for field in self.fields((&argument.name, argument.ty, &argument.binding)) {
                let Reference { place, ty } = self.varying(field, false)?;
                let input = self.builder.load(place, ty);
                parts.push(self.with_components_of(input, &self.shared.types[field.1].clone()));
            }
            let value = match argument.binding {
                Some(_) => parts[0],
                None => self
                    .builder
                    .compose(self.shared.types[argument.ty].clone(), &parts),
            };
            self.arguments.push(Meaning::Value(value));
        }
        if let Some(result) = &self.function.result {
            let fields = self.fields((&self.function.name, result.ty, &result.binding));
            let outputs = fields.into_iter().map(|field| self.varying(field, true));
            self.outputs = Some(outputs.collect::<Outcome<_>>()?);
        }
        Ok(())
    }

    /// Writes the entry point's result to its outputs.
    pub(super) fn leave(&mut self, result: ValueId, outputs: Vec<Reference>) {
        let parts = match self.builder.ty(result) {
            Type::Struct(_) => self.builder.parts(result),
            _ => [result].into_iter().collect(),
        };
        for (part, output) in parts.into_iter().zip(outputs) {
            let value = self.with_components_of(part, &output.ty);
            self.builder.store(output.place, value);
        }
    }

    /// The invocation's number in its subgroup.
    pub(super) fn subgroup_invocation(&mut self) -> Outcome<ValueId> {
        let (name, binding) = (
            "subgroup_invocation_id",
            naga::Binding::BuiltIn(naga::BuiltIn::SubgroupInvocationId),
        );
        let Reference { place, ty } = self.declare_varying(name, Type::U32, &binding, false)?;
        Ok(self.builder.load(place, ty))
    }

    /// Some built-ins are `i32` in the IR and `u32` in WGSL.
    fn with_components_of(&mut self, value: ValueId, ty: &Type) -> ValueId {
        ty.scalar()
            .map_or(value, |scalar| self.builder.convert(value, scalar))
    }

    fn fields(&mut self, whole: Field<'a>) -> Vec<Field<'a>> {
        let types = &self.shared.module.types;
        let TypeInner::Struct { members, .. } = &types[whole.1].inner else {
            return vec![whole];
        };
        self.builder.span = span(types.get_span(whole.1));
        members
            .iter()
            .map(|member| (&member.name, member.ty, &member.binding))
            .collect()
    }

    fn varying(&mut self, (name, ty, binding): Field<'a>, output: bool) -> Outcome<Reference> {
        let binding = binding
            .as_ref()
            .expect("naga has checked that each field has a binding");
        self.declare_varying(
            name.as_deref().unwrap_or_default(),
            self.shared.types[ty].clone(),
            binding,
            output,
        )
    }

    fn declare_varying(
        &mut self,
        name: &str,
        ty: Type,
        binding: &naga::Binding,
        output: bool,
    ) -> Outcome<Reference> {
        let span = self.builder.span;
        let link = link(binding, output)
            .ok_or_else(|| unsupported(span, &format!("the binding of `{name}`")))?;
        let is_mask = link == Link::BuiltIn(BuiltIn::SampleMask);
        let ty = match link {
            Link::BuiltIn(
                BuiltIn::VertexIndex
                | BuiltIn::InstanceIndex
                | BuiltIn::SampleId
                | BuiltIn::PrimitiveId,
            ) => Type::I32,
            _ if is_mask => Type::Array(Type::Scalar(Scalar::I32).into(), Some(1)),
            _ => ty,
        };
        let invariant = output
            && *binding == naga::Binding::BuiltIn(naga::BuiltIn::Position { invariant: true });
        let varying = Varying {
            per_vertex: false,
            patch: false,
            invariant,
            link,
        };
        let space = if output {
            Space::Output(varying)
        } else {
            Space::Input(varying)
        };
        let id = match self
            .shared
            .globals
            .iter()
            .position(|global| global.space == space)
        {
            Some(index) => GlobalId(index as u32),
            None => self.shared.add_global(name, ty, space, span),
        };
        Ok(if is_mask {
            self.global(id).part(Step::Constant(0))
        } else {
            self.global(id)
        })
    }
}

fn link(binding: &naga::Binding, output: bool) -> Option<Link> {
    Some(match *binding {
        naga::Binding::BuiltIn(name) => Link::BuiltIn(built_in(name, output)?),
        naga::Binding::Location {
            location,
            interpolation,
            sampling,
            blend_src,
            ..
        } => Link::Slots(vec![Slot {
            location,
            component: 0,
            interpolation: match interpolation {
                None | Some(naga::Interpolation::Perspective) => Interpolation::Perspective,
                Some(naga::Interpolation::Linear) => Interpolation::Linear,
                Some(naga::Interpolation::Flat) => Interpolation::Flat,
                Some(naga::Interpolation::PerVertex) => return None,
            },
            sampling: match sampling {
                Some(naga::Sampling::Centroid) => Sampling::Centroid,
                Some(naga::Sampling::Sample) => Sampling::Sample,
                _ => Sampling::Center,
            },
            blend_source: blend_src.unwrap_or(0) as u8,
        }]),
    })
}

fn built_in(name: naga::BuiltIn, output: bool) -> Option<BuiltIn> {
    use naga::BuiltIn as Naga;
    Some(match name {
        Naga::Position { .. } if output => BuiltIn::Position,
        Naga::Position { .. } => BuiltIn::FragCoord,
        Naga::VertexIndex => BuiltIn::VertexIndex,
        Naga::InstanceIndex => BuiltIn::InstanceIndex,
        Naga::ClipDistances => BuiltIn::ClipDistance,
        Naga::PrimitiveIndex => BuiltIn::PrimitiveId,
        Naga::FragDepth => BuiltIn::FragDepth,
        Naga::FrontFacing => BuiltIn::FrontFacing,
        Naga::SampleIndex => BuiltIn::SampleId,
        Naga::SampleMask => BuiltIn::SampleMask,
        Naga::GlobalInvocationId => BuiltIn::GlobalInvocationId,
        Naga::LocalInvocationId => BuiltIn::LocalInvocationId,
        Naga::LocalInvocationIndex => BuiltIn::LocalInvocationIndex,
        Naga::WorkGroupId => BuiltIn::WorkGroupId,
        Naga::NumWorkGroups => BuiltIn::NumWorkGroups,
        Naga::NumSubgroups => BuiltIn::NumSubgroups,
        Naga::SubgroupId => BuiltIn::SubgroupId,
        Naga::SubgroupSize => BuiltIn::SubgroupSize,
        Naga::SubgroupInvocationId => BuiltIn::SubgroupInvocationId,
        _ => return None,
    })
}
