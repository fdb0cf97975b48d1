#version 460
#extension GL_EXT_nonuniform_qualifier : require
#extension GL_EXT_samplerless_texture_functions : require
#extension GL_EXT_scalar_block_layout : require
#extension GL_EXT_demote_to_helper_invocation : require
#extension GL_EXT_debug_printf : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_KHR_shader_subgroup_ballot : require
#define SHOW(value) debugPrintfEXT(#value, value)

layout(constant_id = 0) const int COUNT = 2;
layout(early_fragment_tests) in;
layout(origin_upper_left) in vec4 gl_FragCoord;
layout(depth_greater) out float gl_FragDepth;
layout(location = 0) in Varyings { vec3 place; flat int which; } given;
layout(location = 0, index = 0) out vec4 color;
layout(location = 0, index = 1) out vec4 weight;

layout(set = 1, binding = 0) uniform texture2D pictures[];
layout(set = 1, binding = 1) uniform sampler linear;
layout(set = 1, binding = 2) uniform sampler2D grid[2][3];
layout(set = 1, binding = 3) uniform utexture2D numbers;
layout(set = 1, binding = 4) writeonly uniform image2D target;
layout(set = 1, binding = 5, input_attachment_index = 0) uniform subpassInput before;
layout(binding = 0, scalar) buffer Small { u8vec3 bytes; float16_t half_; i64vec2 wide[]; } small[2];
layout(push_constant) uniform Push { layout(offset = 16) float few[COUNT]; };

vec4 sum(sampler2D row[3]) {
    vec4 total = vec4(0);
    for (int i = 0; i < row.length(); i++) total += texture(row[i], given.place.xy);
    return total;
}

void main() {
    nonuniformEXT int which = given.which;
    color = texture(sampler2D(pictures[nonuniformEXT(which)], linear), interpolateAtCentroid(given.place.zx));
    color += sum(grid[1]) + texelFetch(numbers, ivec2(0), 0) + subpassLoad(before);
    if (COUNT > 2) color.x = few[COUNT];
    small[1].wide[small[1].wide.length() - 1].x = int64_t(1ul << 40) + 1s + small[0].bytes.x;
    weight = vec4(small[0].half_ * 0.5hf, gl_SubgroupLtMask.xyz);
    imageStore(target, ivec2(0), color);
    SHOW(which + 1);
    if (which < 0) demote;
}
