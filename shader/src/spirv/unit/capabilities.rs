//! The capabilities that a module may declare.

use spirv::Capability::{self, *};

/// Whether the front end reads all that a capability allows. What the device must offer follows
/// from the code that an entry point runs, as in the other languages.
#[rustfmt::skip]
pub fn is_supported(capability: Capability) -> bool {
    matches!(
        capability,
        // Stages and their variables
        Matrix | Shader | Geometry | Tessellation | TessellationPointSize | GeometryPointSize
        | ClipDistance | CullDistance | SampleRateShading | DerivativeControl
        | InterpolationFunction | MultiViewport | ShaderLayer | ShaderViewportIndex
        | ShaderViewportIndexLayerEXT | DrawParameters | MultiView | DeviceGroup
        | DemoteToHelperInvocation | StencilExportEXT
        // Numbers
        | Float16 | Float64 | Int8 | Int16 | Int64 | StorageBuffer16BitAccess
        | UniformAndStorageBuffer16BitAccess | StoragePushConstant16 | StorageInputOutput16
        | StorageBuffer8BitAccess | UniformAndStorageBuffer8BitAccess | StoragePushConstant8
        | DenormFlushToZero | SignedZeroInfNanPreserve | RoundingModeRTE | FMAKHR
        | DotProduct | DotProductInputAll | DotProductInput4x8Bit | DotProductInput4x8BitPacked
        // Memory
        | Int64Atomics | AtomicFloat32AddEXT | VariablePointers | VariablePointersStorageBuffer
        | VulkanMemoryModel | VulkanMemoryModelDeviceScope | PhysicalStorageBufferAddresses
        // Images
        | Sampled1D | Image1D | SampledBuffer | ImageBuffer | SampledCubeArray | ImageCubeArray
        | StorageImageMultisample | ImageMSArray | StorageImageExtendedFormats | InputAttachment
        | StorageImageReadWithoutFormat | StorageImageWriteWithoutFormat | ImageQuery
        | ImageGatherExtended | MinLod | Int64ImageEXT
        // Arrays of resources
        | ShaderNonUniform | RuntimeDescriptorArray
        | UniformBufferArrayDynamicIndexing | UniformBufferArrayNonUniformIndexing
        | StorageBufferArrayDynamicIndexing | StorageBufferArrayNonUniformIndexing
        | SampledImageArrayDynamicIndexing | SampledImageArrayNonUniformIndexing
        | StorageImageArrayDynamicIndexing | StorageImageArrayNonUniformIndexing
        | InputAttachmentArrayDynamicIndexing | InputAttachmentArrayNonUniformIndexing
        | UniformTexelBufferArrayDynamicIndexing | UniformTexelBufferArrayNonUniformIndexing
        | StorageTexelBufferArrayDynamicIndexing | StorageTexelBufferArrayNonUniformIndexing
        // Subgroups
        | GroupNonUniform | GroupNonUniformVote | GroupNonUniformArithmetic | GroupNonUniformBallot
        | GroupNonUniformShuffle | GroupNonUniformShuffleRelative | GroupNonUniformClustered
        | GroupNonUniformQuad | SubgroupBallotKHR | SubgroupVoteKHR
        // Hints
        | UniformDecoration | ExpectAssumeKHR
    )
}
