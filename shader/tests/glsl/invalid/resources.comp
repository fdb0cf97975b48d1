#version 450
const uvec3 early = gl_WorkGroupSize;   // error: cannot be used before
layout(local_size_x = 4) in;
layout(local_size_x = 8) in;            // error: conflicts with an earlier layout
layout(local_size_y = 0) in;            // error: must be from 1 to 1024
layout(triangles) in;                   // error: `layout(triangles)`
layout(location = 0) in float input_;   // error: has no inputs
shared float preset = 1;                // error: cannot have an initializer

uniform float loose;                    // error: must be a member of a block
buffer float alone;                     // error: must be a member of a block
uniform Unbound { float a; };           // error: needs `layout(binding = N)`
uniform sampler2D unbound;              // error: needs `layout(binding = N)`
layout(binding = 0) uniform Holder { sampler2D b; }; // error: cannot hold
layout(binding = 0, std430) uniform Tight { float c; }; // error: GL_EXT_scalar_block_layout
layout(binding = 0, packed) uniform Packed { float d; }; // error: not supported
layout(binding = 0) uniform Askew { layout(offset = 2) vec2 e; }; // error: a multiple of 8
layout(binding = 0) uniform Aligned { layout(align = 12) float f; }; // error: a power of 2
layout(binding = 0) uniform Smooth { smooth float g; }; // error: `smooth` cannot be used
layout(binding = 0) uniform Member { layout(binding = 1) float h; }; // error: `layout(binding)`
layout(binding = 0) uniform Smooth { float i; }; // error: already a block
layout(binding = 0) buffer Inner { float j[2][]; }; // error: only the first dimension
layout(push_constant, binding = 0) uniform Bound { float l; }; // error: `layout(binding)`
layout(push_constant) uniform Second { float m; }; // error: only one `push_constant`
layout(binding = 0) uniform image2D formatless; // error: needs a format
layout(binding = 0, r32ui) uniform image2D mismatched; // error: is for the `uimage` types
layout(binding = 0, rgba8) uniform sampler2D sampled; // error: `layout(rgba8)`
layout(binding = 0) uniform Overlap { vec4 n; layout(offset = 8) float o; }; // error: overlaps another member

layout(binding = 1) readonly buffer Given { uint given[]; };
layout(binding = 2) buffer Mixed { writeonly uint sink; uint rest[]; } mixed;
layout(binding = 3, rgba8) readonly uniform image2D source;
layout(binding = 4, rgba8ui) writeonly uniform uimage2D target;
layout(binding = 5, rgba8ui) uniform uimage2D counters;
layout(binding = 6) uniform texture2D bare;
layout(binding = 7) uniform sampler linear;
layout(binding = 8) uniform sampler2D open[];
void takesImage(image2D image) {}
void takesSampler(sampler2D picture) {}

void main() {
    uint local;
    given[0] = 1;                       // error: is `readonly`
    local = mixed.sink;                 // error: is `writeonly`
    mixed.rest = mixed.rest;            // error: cannot be used as a whole
    imageStore(source, ivec2(0), vec4(0)); // error: is `readonly`
    imageLoad(target, ivec2(0));        // error: is `writeonly`
    takesImage(source);                 // error: is `readonly`
    imageAtomicAdd(counters, ivec2(0), 1); // error: `r32ui`
    atomicAdd(local, 1);                // error: a buffer block or a `shared` variable
    atomicAdd(given[0], 1);             // error: is `readonly`
    texelFetch(bare, ivec2(0), 0);      // error: GL_EXT_samplerless_texture_functions
    takesSampler(sampler2D(bare, linear)); // error: in the call of a built-in function
    sampler3D(bare, linear);            // error: is made from a `texture3D`
    textureSize(open[local], 0);        // error: GL_EXT_nonuniform_qualifier
    gl_SubgroupSize;                    // error: GL_KHR_shader_subgroup_basic
    uint64_t(1);                        // error: GL_EXT_shader_explicit_arithmetic_types_int64
}
