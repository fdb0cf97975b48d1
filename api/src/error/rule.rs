//! The identity of each rule that shares an error variant with others.

/// The rule that a call broke. Messages may be reworded, so tests match this: see
/// [`Error::rule`](crate::Error::rule).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Rule {
    // Devices and buffers
    /// A device has 1 to 16 frames in flight.
    FramesInFlight,
    /// A buffer, and each side of a texture, has a size of 1 or more.
    EmptySize,
    /// A buffer or a texture has a usage.
    EmptyUsage,
    /// A bound range of a buffer has 1 byte or more.
    EmptyRange,

    // Textures and views
    /// The size and layers of a texture or a view suit its shape.
    ShapeSize,
    /// A 1D or 3D texture is not compressed, and a 3D one holds colour.
    ShapeFormat,
    /// A texture has from one mip level to as many as its size allows.
    LevelCount,
    /// A pixel has 1 or 4 samples.
    SampleCount,
    /// A multisampled texture is 2D, with one layer and one level.
    MultisampledShape,
    /// A multisampled texture is a render target. It is a storage texture only with that feature.
    MultisampledUsage,
    /// The format has the aspect that is asked for.
    MissingAspect,
    /// A view has a mip level and a layer.
    EmptyView,
    /// A view's shape suits its texture's.
    ViewShape,
    /// The texture of a cube view has a multiple of 6 layers.
    CubeViewLayers,
    /// A view has its texture's format or the sRGB twin of that.
    ViewFormat,
    /// Mip levels are generated only for colour.
    MipmapFormat,

    // Samplers, queries and surfaces
    /// A sampler's levels of detail rise from 0 or more.
    LodRange,
    /// Anisotropy is 1 to 16.
    AnisotropyRange,
    /// An anisotropic sampler has three linear filters.
    AnisotropyFilters,
    /// A set has 1 to 4,096 queries.
    QueryCount,
    /// A query set is of the kind that the call writes.
    QueryKind,
    /// A surface has one of [`SurfaceDesc::FORMATS`](crate::SurfaceDesc::FORMATS).
    SurfaceFormat,

    // Writes, reads and copies
    /// Tightly packed data has exactly the bytes of its box.
    DataSize,
    /// Rows in memory do not overlap.
    RowPitch,
    /// Layers in memory do not overlap.
    ImagePitch,
    /// Depth, stencil and multisampled texels move by whole layers.
    WholeLayers,
    /// A multisampled texture does not move as bytes.
    MultisampledBytes,
    /// Depth and stencil move as bytes one at a time.
    OneAspect,
    /// `Depth24Plus` does not move as bytes.
    OpaqueDepth,
    /// `Depth32Float` is not filled from bytes.
    FloatDepthWrite,
    /// A copy goes to another buffer, or to another level or layer.
    CopyOverlap,
    /// The formats of a copy differ at most in being sRGB.
    CopyFormat,
    /// The textures of a copy have the same samples.
    CopySamples,
    /// The boxes of a copy have one size.
    CopySize,
    /// A copy between textures moves every aspect.
    CopyAspect,

    // Layouts and bind groups
    /// A binding number is below 65,536.
    BindingNumber,
    /// Only uniform and storage buffers have dynamic offsets.
    DynamicOffsetKind,
    /// A binding array has elements, which are not external textures.
    BindingArray,
    /// A group gives a binding array as many resources as the layout does.
    ArrayLength,
    /// A storage texture is bound as one mip level.
    StorageLevels,
    /// A plane of an external texture is 2D, of one sample and of a fitting format.
    ExternalPlane,
    /// A group's index is below [`MAX_BIND_GROUPS`](crate::MAX_BIND_GROUPS).
    GroupIndex,
    /// A group has the entries of the pipeline's layout.
    GroupLayout,
    /// A group is set with one offset for each dynamic resource.
    DynamicOffsetCount,
    /// A dynamic offset is a multiple of 256.
    DynamicOffsetAlignment,
    /// A dynamic offset keeps its range within the buffer.
    DynamicOffsetRange,

    // Shaders and what is bound to them
    /// A constant that is given a value exists: by name in that shader, by id in the pipeline.
    UnknownConstant,
    /// An array of resources gets a size from its shader or its layout.
    UnsizedArray,
    /// The layout has each binding that a shader uses.
    BindingMissing,
    /// A binding is of the same kind in the layout and in the shader.
    BindingKind,
    /// A binding is visible to the stages that use it.
    BindingVisibility,
    /// A binding array in the layout is at least as long as the shader's.
    BindingCount,
    /// A bound range holds the shader's whole block.
    BoundSize,
    /// A sampler compares if and only if the shader does.
    BoundSampler,
    /// A bound view has the shape that the shader declares.
    BoundShape,
    /// A bound view has the samples that the shader declares.
    BoundSamples,
    /// A bound format suits the shader's declaration and what it does.
    BoundFormat,

    // Render pipelines
    /// A vertex buffer's slot is below [`MAX_VERTEX_BUFFERS`](crate::MAX_VERTEX_BUFFERS).
    VertexBufferSlot,
    /// An attribute ends within the stride.
    AttributeExtent,
    /// Each attribute has its own location.
    AttributeRepeated,
    /// Each vertex input has an attribute.
    AttributeMissing,
    /// An attribute has the kind of number of its vertex input, of at most 32 bits.
    AttributeType,
    /// Tessellation shaders and patches come together.
    PatchTopology,
    /// A patch has 1 to [`MAX_PATCH_VERTICES`](crate::MAX_PATCH_VERTICES) vertices.
    PatchSize,
    /// Tessellation and geometry shaders declare their primitives and vertices.
    StageModes,
    /// A geometry shader takes the primitive that it gets.
    GeometryInput,
    /// No shader uses `gl_ViewportIndex`.
    ViewportIndex,
    /// A depth bias is finite.
    DepthBias,
    /// The format has each aspect that a pipeline tests.
    TestedAspect,
    /// Alpha to coverage has samples, and an alpha at location 0.
    AlphaToCoverage,
    /// A fragment output has the kind of number of its target.
    OutputType,
    /// Dual-source blending has one target and two outputs.
    DualSource,

    // Targets
    /// There is a target, and at most [`MAX_COLOR_TARGETS`](crate::MAX_COLOR_TARGETS) of colour.
    TargetCount,
    /// A colour target holds colour, and a depth and stencil target does not.
    TargetFormat,
    /// A target has one mip level.
    TargetLevels,
    /// A 3D target has a slice, and no other does.
    TargetSlice,
    /// A depth and stencil target has every aspect.
    TargetAspects,
    /// The targets of a pass have one size and number of samples.
    TargetSize,
    /// The targets of a pass have one number of layers.
    TargetLayers,
    /// The targets of a pass do not overlap.
    TargetRepeated,
    /// A pipeline or a bundle has the formats and samples of the pass's targets.
    TargetMismatch,
    /// A target can hold its clear value.
    ClearValue,
    /// A target that is resolved has 4 samples.
    ResolveSamples,
    /// A resolve keeps the format.
    ResolveFormat,
    /// Nothing clears or writes a read-only aspect.
    ReadOnlyAspect,
    /// A multiview pass has at most [`MAX_VIEWS`](crate::MAX_VIEWS) layers.
    ViewCount,
    /// No pipeline of a multiview pass writes `gl_Layer`.
    LayerInMultiview,

    // Commands
    /// A viewport's sides and edges are in range.
    ViewportSize,
    /// A viewport's depths are within 0 to 1.
    ViewportDepth,
    /// A multi-draw makes at most [`MAX_MULTI_DRAWS`](crate::MAX_MULTI_DRAWS) draws.
    MultiDrawCount,
    /// An occlusion query begins only when none is open.
    QueryOpen,
    /// Only an open occlusion query ends.
    QueryNotOpen,
    /// A pass uses each occlusion query once.
    QueryRepeated,
    /// Only an open debug group is popped.
    DebugGroupNotOpen,
}
