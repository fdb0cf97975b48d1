//! The optional features that a module needs.

use super::Reflection;
use crate::ir::{BuiltIn, Module, Op, Scalar, Scope, Space, Stage, StatementKind, Type};

bitflags::bitflags! {
    /// What a shader uses that not every device has.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct ShaderFeatures: u32 {
        /// `double`.
        const F64 = 1;
        /// Half-precision values.
        const F16 = 1 << 1;
        /// 64-bit integers.
        const INT64 = 1 << 2;
        /// 16-bit integers.
        const INT16 = 1 << 3;
        /// 8-bit integers.
        const INT8 = 1 << 4;
        /// Subgroup operations or variables.
        const SUBGROUPS = 1 << 5;
        /// Several resources in one binding.
        const BINDING_ARRAYS = 1 << 6;
        /// `gl_ClipDistance`.
        const CLIP_DISTANCES = 1 << 7;
        /// `gl_CullDistance`.
        const CULL_DISTANCES = 1 << 8;
        /// `gl_PrimitiveID` in a fragment shader.
        const PRIMITIVE_ID = 1 << 9;
        /// Stores or atomics in a stage before the rasterizer.
        const VERTEX_STORES = 1 << 10;
        /// A second blend source.
        const DUAL_SOURCE_BLENDING = 1 << 11;
        /// The geometry stage.
        const GEOMETRY = 1 << 12;
        /// The tessellation stages.
        const TESSELLATION = 1 << 13;
        /// Atomics on floats.
        const FLOAT_ATOMICS = 1 << 14;
        /// Atomics on 64-bit integers.
        const INT64_ATOMICS = 1 << 15;
        /// `gl_BaseVertex`, `gl_BaseInstance` or `gl_DrawID`.
        const DRAW_PARAMETERS = 1 << 16;
        /// `gl_ViewIndex`.
        const VIEW_INDEX = 1 << 17;
        /// `gl_Layer` as an output.
        const LAYER_OUTPUT = 1 << 18;
        /// `gl_ViewportIndex`, as an input or an output.
        const VIEWPORT_INDEX = 1 << 19;
        /// Accesses through device addresses. It includes 64-bit integers, which addresses are.
        const BUFFER_ADDRESSES = 1 << 20;
    }
}

pub(super) fn needed(module: &Module, reflection: &Reflection) -> ShaderFeatures {
    let mut features = match module.stage {
        Stage::Geometry => ShaderFeatures::GEOMETRY,
        Stage::TessellationControl | Stage::TessellationEvaluation => ShaderFeatures::TESSELLATION,
        _ => ShaderFeatures::empty(),
    };
    for function in &module.functions {
        for statement in function.statements() {
            features |= match &statement.kind {
                StatementKind::Let(value) => {
                    let value = function.value(*value);
                    of_type(&value.ty) | of_op(&value.op, &value.ty)
                }
                StatementKind::Store(_, value) => of_type(&function.value(*value).ty),
                StatementKind::Barrier(barrier) if barrier.waits_for == Some(Scope::Subgroup) => {
                    ShaderFeatures::SUBGROUPS
                }
                _ => ShaderFeatures::empty(),
            };
        }
    }
    for global in module.globals.iter().filter(|global| global.used) {
        if matches!(global.space, Space::Input(_) | Space::Output(_)) {
            features |= of_type(&global.ty);
        }
    }
    for &built_in in reflection
        .built_in_inputs
        .iter()
        .chain(&reflection.built_in_outputs)
    {
        features |= of_built_in(built_in, module.stage);
    }
    for resource in &reflection.resources {
        if resource.binding.count.is_some() {
            features |= ShaderFeatures::BINDING_ARRAYS;
        }
    }
    if reflection.writes() && module.stage < Stage::Fragment {
        features |= ShaderFeatures::VERTEX_STORES;
    }
    if module.uses_addresses() {
        features = (features - ShaderFeatures::INT64) | ShaderFeatures::BUFFER_ADDRESSES;
    }
    if reflection
        .outputs
        .iter()
        .any(|output| output.slot.blend_source == 1)
    {
        features |= ShaderFeatures::DUAL_SOURCE_BLENDING;
    }
    features
}

fn of_type(ty: &Type) -> ShaderFeatures {
    match (ty, ty.scalar()) {
        (Type::Array(element, _), _) => of_type(element),
        (Type::Struct(ty), _) => ty
            .members
            .iter()
            .map(|member| of_type(&member.ty))
            .collect(),
        (_, Some(Scalar::F64)) => ShaderFeatures::F64,
        (_, Some(Scalar::F16)) => ShaderFeatures::F16,
        (_, Some(Scalar::I64 | Scalar::U64)) => ShaderFeatures::INT64,
        (_, Some(Scalar::I16 | Scalar::U16)) => ShaderFeatures::INT16,
        (_, Some(Scalar::I8 | Scalar::U8)) => ShaderFeatures::INT8,
        _ => ShaderFeatures::empty(),
    }
}

fn of_op(op: &Op, ty: &Type) -> ShaderFeatures {
    match (op, ty.scalar()) {
        (Op::Subgroup(_), _) => ShaderFeatures::SUBGROUPS,
        (Op::Atomic(..), Some(scalar)) if scalar.is_float() => ShaderFeatures::FLOAT_ATOMICS,
        (Op::Atomic(..), Some(Scalar::I64 | Scalar::U64)) => ShaderFeatures::INT64_ATOMICS,
        _ => ShaderFeatures::empty(),
    }
}

fn of_built_in(built_in: BuiltIn, stage: Stage) -> ShaderFeatures {
    match built_in {
        BuiltIn::ClipDistance => ShaderFeatures::CLIP_DISTANCES,
        BuiltIn::CullDistance => ShaderFeatures::CULL_DISTANCES,
        BuiltIn::PrimitiveId if stage == Stage::Fragment => ShaderFeatures::PRIMITIVE_ID,
        BuiltIn::BaseVertex | BuiltIn::BaseInstance | BuiltIn::DrawIndex => {
            ShaderFeatures::DRAW_PARAMETERS
        }
        BuiltIn::ViewIndex => ShaderFeatures::VIEW_INDEX,
        BuiltIn::Layer if stage != Stage::Fragment => ShaderFeatures::LAYER_OUTPUT,
        BuiltIn::ViewportIndex => ShaderFeatures::VIEWPORT_INDEX,
        BuiltIn::SubgroupSize
        | BuiltIn::SubgroupInvocationId
        | BuiltIn::NumSubgroups
        | BuiltIn::SubgroupId => ShaderFeatures::SUBGROUPS,
        _ => ShaderFeatures::empty(),
    }
}
