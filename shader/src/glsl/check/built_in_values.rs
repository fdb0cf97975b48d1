//! The `gl_` names that need no variable: constants, and masks that are computed on the spot.

use super::built_in_variables::MAX_DISTANCES;
use super::modes::{
    MAX_GEOMETRY_INVOCATIONS, MAX_GEOMETRY_VERTICES, MAX_PATCH_VERTICES, MAX_WORKGROUP_SIZE,
};
use super::{Checker, Name, Result};
use crate::expand::subgroup::{Relation, mask};
use crate::glsl::builtins::memory_model;
use crate::glsl::directives::Extensions;
use crate::glsl::fault;
use crate::ir::{BuiltIn, Scalar, Stage, Type, ValueId};

/// The `gl_Max` constants, by the rest of their names. They are the values that glslang gives, so
/// that a shader means the same here; a device's true limits are its own.
fn limit(name: &str) -> Option<u32> {
    Some(match name {
        "VertexImageUniforms"
        | "TessControlImageUniforms"
        | "TessEvaluationImageUniforms"
        | "GeometryImageUniforms"
        | "ImageSamples"
        | "VertexAtomicCounters"
        | "TessControlAtomicCounters"
        | "TessEvaluationAtomicCounters"
        | "GeometryAtomicCounters"
        | "VertexAtomicCounterBuffers"
        | "TessControlAtomicCounterBuffers"
        | "TessEvaluationAtomicCounterBuffers"
        | "GeometryAtomicCounterBuffers" => 0,
        "AtomicCounterBindings"
        | "FragmentAtomicCounterBuffers"
        | "CombinedAtomicCounterBuffers"
        | "ComputeAtomicCounterBuffers"
        | "DualSourceDrawBuffersEXT" => 1,
        "Samples" | "TransformFeedbackBuffers" => 4,
        "ProgramTexelOffset" => 7,
        "ClipDistances" | "CullDistances" | "CombinedClipAndCullDistances" => MAX_DISTANCES,
        "ImageUnits"
        | "CombinedImageUnitsAndFragmentOutputs"
        | "CombinedShaderOutputResources"
        | "FragmentImageUniforms"
        | "CombinedImageUniforms"
        | "ComputeImageUniforms"
        | "VaryingVectors"
        | "FragmentAtomicCounters"
        | "CombinedAtomicCounters"
        | "ComputeAtomicCounters" => 8,
        "FragmentInputVectors" => 15,
        "Viewports"
        | "VertexOutputVectors"
        | "FragmentUniformVectors"
        | "GeometryTextureImageUnits"
        | "TessControlTextureImageUnits"
        | "TessEvaluationTextureImageUnits"
        | "ComputeTextureImageUnits" => 16,
        "DrawBuffers" | "TextureImageUnits" | "VertexTextureImageUnits" => 32,
        "PatchVertices" => MAX_PATCH_VERTICES,
        "GeometryShaderInvocations" => MAX_GEOMETRY_INVOCATIONS,
        "VaryingComponents" => 60,
        "VertexAttribs"
        | "VaryingFloats"
        | "VertexOutputComponents"
        | "GeometryInputComponents"
        | "GeometryVaryingComponents"
        | "TessGenLevel"
        | "TransformFeedbackInterleavedComponents" => 64,
        "CombinedTextureImageUnits" => 80,
        "TessPatchComponents" => 120,
        "VertexUniformVectors"
        | "FragmentInputComponents"
        | "GeometryOutputComponents"
        | "TessControlInputComponents"
        | "TessControlOutputComponents"
        | "TessEvaluationInputComponents"
        | "TessEvaluationOutputComponents" => 128,
        "GeometryOutputVertices" => MAX_GEOMETRY_VERTICES,
        "GeometryTotalOutputComponents"
        | "GeometryUniformComponents"
        | "TessControlUniformComponents"
        | "TessEvaluationUniformComponents"
        | "ComputeUniformComponents" => 1024,
        "VertexUniformComponents"
        | "FragmentUniformComponents"
        | "TessControlTotalOutputComponents" => 4096,
        "AtomicCounterBufferSize" => 16384,
        _ => return None,
    })
}

impl<'a> Checker<'a, '_, '_> {
    /// A built-in that is a constant, or is computed from others.
    pub(super) fn built_in_value(&mut self, name: Name<'a>) -> Result<Option<ValueId>> {
        let (scalar, components) = match name.text {
            "gl_WorkGroupSize" if self.stage == Stage::Compute => {
                let Some((size, specialized)) = self.modes.workgroup_size() else {
                    return fault!(
                        name.span,
                        "{name} cannot be used before `layout(local_size_x = N) in;`"
                    );
                };
                self.uses.specialized += u32::from(specialized);
                (Scalar::U32, size)
            }
            "gl_MaxComputeWorkGroupSize" => (Scalar::I32, MAX_WORKGROUP_SIZE),
            "gl_MaxComputeWorkGroupCount" => (Scalar::I32, [65535; 3]),
            "gl_MinProgramTexelOffset" => return Ok(Some(self.builder.int(-8))),
            "gl_SubgroupEqMask" | "gl_SubgroupGeMask" | "gl_SubgroupGtMask"
            | "gl_SubgroupLeMask" | "gl_SubgroupLtMask" => {
                return self.subgroup_mask(name).map(Some);
            }
            other if let Some(value) = memory_model::constant(other) => {
                self.directives
                    .require(Extensions::MEMORY_MODEL, &name.to_string(), name.span)?;
                return Ok(Some(self.builder.int(value as i32)));
            }
            other => {
                return Ok(other
                    .strip_prefix("gl_Max")
                    .and_then(limit)
                    .map(|value| self.builder.int(value as i32)));
            }
        };
        let components =
            components.map(|component| self.builder.bits(Type::Scalar(scalar), component.into()));
        Ok(Some(self.builder.vector(&components)))
    }

    fn subgroup_mask(&mut self, name: Name<'a>) -> Result<ValueId> {
        self.directives
            .require(Extensions::SUBGROUP_BALLOT, &name.to_string(), name.span)?;
        let own = self.read_built_in(BuiltIn::SubgroupInvocationId, name.span)?;
        let size = self.read_built_in(BuiltIn::SubgroupSize, name.span)?;
        let relation = match &name.text["gl_Subgroup".len()..] {
            "EqMask" => Relation::Equal,
            "GeMask" => Relation::GreaterEqual,
            "GtMask" => Relation::Greater,
            "LeMask" => Relation::LessEqual,
            _ => Relation::Less,
        };
        Ok(self
            .builder
            .expand(&[own, size], |terms| mask(relation, terms[0], terms[1]).id))
    }
}
