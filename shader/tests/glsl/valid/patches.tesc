#version 450
layout(location = 0) in Block { vec2 a; } given[];
layout(location = 0) out vec2 each[];
layout(location = 1) patch out Whole { float b; } whole[2];
in gl_PerVertex { vec4 gl_Position; float gl_ClipDistance[2]; } gl_in[gl_MaxPatchVertices];
layout(vertices = 3) out;

void main() {
    each[gl_InvocationID] = given[gl_InvocationID].a;
    gl_out[gl_InvocationID].gl_ClipDistance[1] = gl_in[0].gl_ClipDistance[1];
    barrier();
    whole[1].b = each[each.length() - 1].x;
    gl_TessLevelInner = float[](1, 2);
}
