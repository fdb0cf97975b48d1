#version 330
#extension GL_ARB_separate_shader_objects : require
layout(location = 0) in vec2 corner[];
float first() { return corner[2].x; }
layout(triangles) in;
layout(line_strip, max_vertices = 3) out;

void main() {
    for (int sample = 0; sample < gl_in.length(); sample++) {
        gl_Position = gl_in[sample].gl_Position * first();
        gl_PrimitiveID = gl_PrimitiveIDIn;
        EmitVertex();
    }
}
