//! What an entry point's inputs and outputs can be connected to.

use crate::ir::{BuiltIn, Scalar, Slot, Stage};

/// What `@location` or `@builtin` say, with the attributes that go with them.
#[derive(Clone, Copy)]
pub enum Connection {
    Location { slot: Slot, blends: bool },
    BuiltIn { name: &'static str, invariant: bool },
}

/// A built-in value in one stage and direction.
pub struct BuiltInValue {
    pub name: &'static str,
    pub stage: Stage,
    pub output: bool,
    /// Its components and its width. That of `clip_distances` is an array of these.
    pub ty: (Scalar, u8),
    pub source: Source,
}

/// Where the IR has a built-in value.
#[derive(Clone, Copy, PartialEq)]
pub enum Source {
    /// In a variable of the same type.
    Same(BuiltIn),
    /// In an `i32`, though it is a `u32` in WGSL.
    Signed(BuiltIn),
    /// Nowhere: it is the position in linear order of this vector of ids.
    Linear(BuiltIn),
}

macro_rules! values {
    ($($name:literal $stage:ident $output:literal $scalar:ident $width:literal $how:ident $ir:ident,)*) => {
        &[$(BuiltInValue {
            name: $name,
            stage: Stage::$stage,
            output: $output,
            ty: (Scalar::$scalar, $width),
            source: Source::$how(BuiltIn::$ir),
        }),*]
    };
}

/// The name, stage, whether it is an output, type and source of each built-in value.
pub const BUILT_IN_VALUES: &[BuiltInValue] = values! {
    "vertex_index"            Vertex   false U32  1 Signed VertexIndex,
    "instance_index"          Vertex   false U32  1 Signed InstanceIndex,
    "draw_index"              Vertex   false U32  1 Signed DrawIndex,
    "view_index"              Vertex   false U32  1 Signed ViewIndex,
    "position"                Vertex   true  F32  4 Same   Position,
    "clip_distances"          Vertex   true  F32  1 Same   ClipDistance,
    "position"                Fragment false F32  4 Same   FragCoord,
    "front_facing"            Fragment false Bool 1 Same   FrontFacing,
    "primitive_index"         Fragment false U32  1 Signed PrimitiveId,
    "view_index"              Fragment false U32  1 Signed ViewIndex,
    "sample_index"            Fragment false U32  1 Signed SampleId,
    "sample_mask"             Fragment false U32  1 Signed SampleMask,
    "subgroup_invocation_id"  Fragment false U32  1 Same   SubgroupInvocationId,
    "subgroup_size"           Fragment false U32  1 Same   SubgroupSize,
    "sample_mask"             Fragment true  U32  1 Signed SampleMask,
    "frag_depth"              Fragment true  F32  1 Same   FragDepth,
    "local_invocation_id"     Compute  false U32  3 Same   LocalInvocationId,
    "local_invocation_index"  Compute  false U32  1 Same   LocalInvocationIndex,
    "global_invocation_id"    Compute  false U32  3 Same   GlobalInvocationId,
    "global_invocation_index" Compute  false U32  1 Linear GlobalInvocationId,
    "workgroup_id"            Compute  false U32  3 Same   WorkGroupId,
    "workgroup_index"         Compute  false U32  1 Linear WorkGroupId,
    "num_workgroups"          Compute  false U32  3 Same   NumWorkGroups,
    "subgroup_invocation_id"  Compute  false U32  1 Same   SubgroupInvocationId,
    "subgroup_size"           Compute  false U32  1 Same   SubgroupSize,
    "subgroup_id"             Compute  false U32  1 Same   SubgroupId,
    "num_subgroups"           Compute  false U32  1 Same   NumSubgroups,
};
