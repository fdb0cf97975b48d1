//! The built-in inputs and outputs. Each is a global of its own from its first access on, also if
//! the module has it in a block.

use spirv::{BuiltIn as Spirv, Decoration, StorageClass};

use super::pointers::{Pointer, Root};
use super::types::{self, Declared, Kind};
use super::{Translator, resources::Initializer, varyings};
use crate::expand::subgroup::{Relation, mask};
use crate::glsl::{MAX_DISTANCES, Spelled, built_in_type, has_built_in};
use crate::ir::{
    BuiltIn, GlobalId, Link, Place, Scalar, Space, Stage, Step, Type, ValueId, Variable, Varying,
};
use crate::spirv::{Id, Result, ensure};

const VARIABLES: &[(Spirv, BuiltIn)] = &[
    (Spirv::Position, BuiltIn::Position),
    (Spirv::PointSize, BuiltIn::PointSize),
    (Spirv::ClipDistance, BuiltIn::ClipDistance),
    (Spirv::CullDistance, BuiltIn::CullDistance),
    (Spirv::VertexIndex, BuiltIn::VertexIndex),
    (Spirv::InstanceIndex, BuiltIn::InstanceIndex),
    (Spirv::BaseVertex, BuiltIn::BaseVertex),
    (Spirv::BaseInstance, BuiltIn::BaseInstance),
    (Spirv::DrawIndex, BuiltIn::DrawIndex),
    (Spirv::ViewIndex, BuiltIn::ViewIndex),
    (Spirv::PrimitiveId, BuiltIn::PrimitiveId),
    (Spirv::InvocationId, BuiltIn::InvocationId),
    (Spirv::PatchVertices, BuiltIn::PatchVerticesIn),
    (Spirv::TessLevelOuter, BuiltIn::TessLevelOuter),
    (Spirv::TessLevelInner, BuiltIn::TessLevelInner),
    (Spirv::TessCoord, BuiltIn::TessCoord),
    (Spirv::Layer, BuiltIn::Layer),
    (Spirv::ViewportIndex, BuiltIn::ViewportIndex),
    (Spirv::FragCoord, BuiltIn::FragCoord),
    (Spirv::FrontFacing, BuiltIn::FrontFacing),
    (Spirv::PointCoord, BuiltIn::PointCoord),
    (Spirv::SampleId, BuiltIn::SampleId),
    (Spirv::SamplePosition, BuiltIn::SamplePosition),
    (Spirv::SampleMask, BuiltIn::SampleMask),
    (Spirv::HelperInvocation, BuiltIn::HelperInvocation),
    (Spirv::FragDepth, BuiltIn::FragDepth),
    (Spirv::FragStencilRefEXT, BuiltIn::FragStencilRef),
    (Spirv::NumWorkgroups, BuiltIn::NumWorkGroups),
    (Spirv::WorkgroupId, BuiltIn::WorkGroupId),
    (Spirv::LocalInvocationId, BuiltIn::LocalInvocationId),
    (Spirv::GlobalInvocationId, BuiltIn::GlobalInvocationId),
    (Spirv::LocalInvocationIndex, BuiltIn::LocalInvocationIndex),
    (Spirv::SubgroupSize, BuiltIn::SubgroupSize),
    (
        Spirv::SubgroupLocalInvocationId,
        BuiltIn::SubgroupInvocationId,
    ),
    (Spirv::NumSubgroups, BuiltIn::NumSubgroups),
    (Spirv::SubgroupId, BuiltIn::SubgroupId),
];

/// Those that a stage may have for each vertex.
const PER_VERTEX: &[(Spirv, BuiltIn)] = VARIABLES.split_at(4).0;

fn mask_relation(built_in: Spirv) -> Option<Relation> {
    Some(match built_in {
        Spirv::SubgroupEqMask => Relation::Equal,
        Spirv::SubgroupGeMask => Relation::GreaterEqual,
        Spirv::SubgroupGtMask => Relation::Greater,
        Spirv::SubgroupLeMask => Relation::LessEqual,
        Spirv::SubgroupLtMask => Relation::Less,
        _ => return None,
    })
}

impl Translator<'_> {
    /// The place that a pointer into a built-in variable names, unless it covers a whole block.
    pub(super) fn built_in_place(
        &mut self,
        variable: Id,
        ty: &Declared,
        pointer: &Pointer,
    ) -> Result<Option<Place>> {
        let table = &self.unit.decorations;
        let (mut decorations, mut own_type) = (table.of(variable), ty.ir.clone());
        let mut path = pointer.path.to_vec();
        if !decorations.has(Decoration::BuiltIn) {
            let is_array = matches!(ty.kind, Kind::Array(_));
            let block = if is_array {
                varyings::without_vertices(ty)?
            } else {
                ty
            };
            ensure!(
                matches!(block.kind, Kind::Struct(_)),
                "a block of built-ins cannot be in an array of arrays"
            );
            let Some(&Step::Constant(member)) = path.get(usize::from(is_array)) else {
                return Ok(None);
            };
            path.remove(is_array.into());
            decorations = table.of_member(block.id, member);
            own_type = block.ir.part(member);
            if is_array {
                own_type = Type::Array(own_type.into(), ty.ir.part_count());
            }
        }
        let built_in = decorations
            .get(Decoration::BuiltIn)
            .and_then(Spirv::from_u32);
        let built_in = built_in.ok_or("the variable is not one of the known built-ins")?;
        // naga declares the mask's one word as a scalar, and drivers take that.
        if built_in == Spirv::SampleMask && matches!(own_type, Type::Scalar(_)) {
            own_type = Type::Array(own_type.into(), Some(1));
            path.insert(0, Step::Constant(0));
        }
        let invariant = decorations.has(Decoration::Invariant);
        let global = self.built_in_global(built_in, pointer.class, &own_type, invariant)?;
        let root = Variable::Global(global);
        Ok(Some(Place { root, path }))
    }

    /// The global of a built-in that the module declares with the type `declared`.
    fn built_in_global(
        &mut self,
        built_in: Spirv,
        class: StorageClass,
        declared: &Type,
        invariant: bool,
    ) -> Result<GlobalId> {
        let global = match self.built_ins.get(&(built_in, class)) {
            Some(&global) => global,
            None => {
                let (ty, space) = self.built_in_space(built_in, class, declared, invariant)?;
                let is_computed = space == Space::Private;
                let global = self.add_global(0, format!("{built_in:?}"), ty.clone(), space);
                if is_computed {
                    let root = Root::Variable(Variable::Global(global));
                    let pointer = Pointer::new(root, StorageClass::Private, ty);
                    self.initializers
                        .push((pointer, Initializer::BuiltIn(built_in)));
                }
                self.built_ins.insert((built_in, class), global);
                global
            }
        };
        let own = &self.globals[global.index()].ty;
        ensure!(
            types::have_one_shape(own, declared),
            "the built-in {built_in:?} must have the type `{}`",
            Spelled(own)
        );
        Ok(global)
    }

    fn built_in_space(
        &self,
        built_in: Spirv,
        class: StorageClass,
        declared: &Type,
        invariant: bool,
    ) -> Result<(Type, Space)> {
        if mask_relation(built_in).is_some() {
            return Ok((Type::Vector(Scalar::U32, 4), Space::Private));
        }
        if built_in == Spirv::DeviceIndex {
            return Ok((Type::U32, Space::Private));
        }
        let found = VARIABLES.iter().find(|entry| entry.0 == built_in);
        let entry = found.ok_or_else(|| format!("the built-in {built_in:?} is not supported"))?;
        let per_vertex = PER_VERTEX.contains(entry) && self.has_vertex_arrays(class);
        let is_stencil_export = (self.stage, class, entry.1)
            == (
                Stage::Fragment,
                StorageClass::Output,
                BuiltIn::FragStencilRef,
            );
        ensure!(
            per_vertex
                || is_stencil_export && self.unit.for_driver
                || has_built_in(self.stage, entry.1, class == StorageClass::Output),
            "a {} shader has no {class:?} {built_in:?}",
            self.stage
        );
        // The module chooses the number of vertices, and that of clip or cull distances.
        let sized_like = |element: Type, model: &Type, most: u32| {
            let length = model.part_count().map_or(most, |length| length.min(most));
            Type::Array(element.into(), Some(length))
        };
        let one = match declared {
            Type::Array(element, _) if per_vertex => element,
            _ => declared,
        };
        let mut ty = match built_in_type(entry.1) {
            Type::Array(_, None) => sized_like(Type::F32, one, MAX_DISTANCES),
            ty => ty,
        };
        if per_vertex {
            ty = sized_like(ty, declared, crate::glsl::MAX_PATCH_VERTICES);
        }
        let varying = Varying {
            per_vertex,
            patch: matches!(entry.1, BuiltIn::TessLevelOuter | BuiltIn::TessLevelInner),
            invariant,
            link: Link::BuiltIn(entry.1),
        };
        Ok((ty, varyings::space(class, varying)))
    }

    /// The value of an input that an instruction needs, whether or not the module declares it.
    pub(super) fn read_built_in(&mut self, variable: BuiltIn) -> Result<ValueId> {
        let found = VARIABLES.iter().find(|entry| entry.1 == variable);
        let &(built_in, _) = found.ok_or_else(|| format!("{variable:?} is not supported"))?;
        let ty = built_in_type(variable);
        let global = self.built_in_global(built_in, StorageClass::Input, &ty, false)?;
        Ok(self.b.load(Variable::Global(global).into(), ty))
    }

    /// The value of an input that the IR lacks: a subgroup mask, or the index of the only device.
    pub(super) fn computed_built_in(&mut self, built_in: Spirv) -> Result<ValueId> {
        let Some(relation) = mask_relation(built_in) else {
            return Ok(self.b.uint(0));
        };
        let id = self.read_built_in(BuiltIn::SubgroupInvocationId)?;
        let size = self.read_built_in(BuiltIn::SubgroupSize)?;
        Ok((self.b).expand(&[id, size], |terms| mask(relation, terms[0], terms[1]).id))
    }
}
