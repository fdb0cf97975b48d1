//! Optional features and limits.

/// The number of bind groups that a pipeline can have.
pub const MAX_BIND_GROUPS: usize = 4;
/// The number of colour targets that a render pass can have.
pub const MAX_COLOR_TARGETS: usize = 8;
/// The number of vertex buffers that a pipeline can have.
pub const MAX_VERTEX_BUFFERS: usize = 8;
/// The number of vertices that a patch can have.
pub const MAX_PATCH_VERTICES: u32 = 32;
/// The number of views that a multiview pass can have.
pub const MAX_VIEWS: u32 = 8;
/// The number of draws that one multi-draw can make.
pub const MAX_MULTI_DRAWS: u32 = 1 << 20;
/// The offset of a buffer in a bind group, and a dynamic offset, is a multiple of this.
pub const BUFFER_OFFSET_ALIGNMENT: u64 = 256;

bitflags::bitflags! {
    /// What a device can do beyond the defaults. `soft` offers all.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Features: u32 {
        /// Geometry shaders and the adjacency topologies.
        const GEOMETRY = 1;
        /// Tessellation shaders and patches.
        const TESSELLATION = 1 << 1;
        /// 64-bit floats in shaders.
        const F64 = 1 << 2;
        /// 16-bit floats in shaders and their buffers.
        const F16 = 1 << 3;
        /// 64-bit integers in shaders.
        const I64 = 1 << 4;
        /// 8- and 16-bit integers in shaders and their buffers.
        const SMALL_INTEGERS = 1 << 5;
        /// Subgroup operations.
        const SUBGROUPS = 1 << 6;
        /// Arrays of textures, samplers or buffers in one binding.
        const BINDING_ARRAYS = 1 << 7;
        /// `gl_ClipDistance`.
        const CLIP_DISTANCES = 1 << 8;
        /// `gl_CullDistance`.
        const CULL_DISTANCES = 1 << 9;
        /// `gl_PrimitiveID` in a fragment shader.
        const PRIMITIVE_ID = 1 << 10;
        /// Stores and atomics in the stages before the rasterizer.
        const VERTEX_STORES = 1 << 11;
        /// Triangles drawn as their edges.
        const WIREFRAME = 1 << 12;
        /// Triangles drawn as their corners.
        const POLYGON_POINTS = 1 << 13;
        /// Depth clamped to the viewport's range instead of clipped.
        const DEPTH_CLAMP = 1 << 14;
        /// Textures of 16-bit normalized formats.
        const NORM16_FORMATS = 1 << 15;
        /// BC-compressed textures.
        const BC_FORMATS = 1 << 16;
        /// Timestamp queries.
        const TIMESTAMP_QUERIES = 1 << 17;
        /// Occlusion queries.
        const OCCLUSION_QUERIES = 1 << 18;
        /// Blend factors that read a fragment shader's second colour.
        const DUAL_SOURCE_BLENDING = 1 << 19;
        /// Atomics on floats.
        const FLOAT_ATOMICS = 1 << 20;
        /// Atomics on 64-bit integers.
        const I64_ATOMICS = 1 << 21;
        /// Render passes that draw everything into each layer, and `gl_ViewIndex`.
        const MULTIVIEW = 1 << 22;
        /// Multisampled storage textures. Only `soft` offers it.
        const MULTISAMPLED_STORAGE = 1 << 23;
        /// [`Buffer::address`](crate::Buffer::address), and shaders that follow such addresses. Only `soft` offers it.
        const BUFFER_ADDRESSES = 1 << 24;
    }
}
super::flags_as_text!(Features);

macro_rules! limits {
    ($($(#[$doc:meta])* $name:ident: $ty:ty = $default:expr, $highest:expr;)*) => {
        /// How much a device accepts. The defaults are the same on every back end.
        ///
        /// A limit "per stage" counts the bindings that the stage's shader uses.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub struct Limits {
            $($(#[$doc])* pub $name: $ty,)*
        }

        impl Limits {
            /// What a device has unless it is asked for more.
            pub const DEFAULT: Self = Self { $($name: $default,)* };
            /// The most that any device has, and what `soft` offers.
            pub const HIGHEST: Self = Self { $($name: $highest,)* };

            /// The lower of each pair of limits.
            #[must_use]
            pub fn min(&self, other: &Self) -> Self {
                Self { $($name: self.$name.min(other.$name),)* }
            }

            /// Each limit's name and value.
            pub fn iter(&self) -> impl Iterator<Item = (&'static str, u64)> {
                [$((stringify!($name), u64::from(self.$name)),)*].into_iter()
            }
        }
    };
}

limits! {
    /// The width and height of a 1D, 2D or cube texture.
    max_texture_size: u32 = 8192, 16384;
    /// Each side of a 3D texture.
    max_texture_size_3d: u32 = 2048, 2048;
    /// Layers in a texture.
    max_texture_layers: u32 = 256, 2048;
    /// Bytes in a texture, with all its levels, layers and samples.
    max_texture_bytes: u64 = 1 << 31, 1 << 31;
    /// Bytes in a buffer.
    max_buffer_size: u64 = 256 << 20, 1 << 31;
    /// Bytes in the bound range of a uniform buffer.
    max_uniform_binding_size: u64 = 64 << 10, 1 << 20;
    /// Bytes in the bound range of a storage or texel buffer.
    max_storage_binding_size: u64 = 128 << 20, 1 << 30;
    /// Uniform buffers per stage.
    max_uniform_buffers: u32 = 12, 64;
    /// Storage and texel buffers per stage.
    max_storage_buffers: u32 = 8, 64;
    /// Sampled textures per stage.
    max_sampled_textures: u32 = 16, 128;
    /// Samplers per stage, combined ones too.
    max_samplers: u32 = 16, 128;
    /// Storage textures per stage.
    max_storage_textures: u32 = 4, 64;
    /// Resources in one binding array, which count against no other limit.
    max_binding_array_size: u32 = 128, 4096;
    /// Uniform buffers with a dynamic offset, in a pipeline.
    max_dynamic_uniform_buffers: u32 = 8, 16;
    /// Storage buffers with a dynamic offset, in a pipeline.
    max_dynamic_storage_buffers: u32 = 4, 16;
    /// Bytes of push constants.
    max_push_constant_size: u32 = 128, 256;
    /// Locations of vertex attributes.
    max_vertex_attributes: u32 = 16, 32;
    /// Bytes from one vertex to the next.
    max_vertex_stride: u32 = 2048, 2048;
    /// Locations passed from one stage to the next.
    max_varying_locations: u32 = 16, 32;
    /// Bytes in one sample of all the colour targets of a pass, as WebGPU counts them.
    max_color_bytes_per_sample: u32 = 32, 128;
    /// Invocations in a workgroup, and so along its x and y.
    max_workgroup_invocations: u32 = 256, 1024;
    /// Invocations along a workgroup's z.
    max_workgroup_size_z: u32 = 64, 64;
    /// Bytes of shared variables in a workgroup.
    max_shared_memory: u32 = 16 << 10, 64 << 10;
    /// Workgroups along each axis of a dispatch.
    max_workgroups: u32 = 65535, 65535;
}

impl Default for Limits {
    fn default() -> Self {
        Self::DEFAULT
    }
}
