#version 450
layout(location = 0) in vec2 corner[];
float first() { return corner[2].x; }
layout(triangles) in;
layout(line_strip, max_vertices = 3) out;

void main() {
    for (int i = 0; i < gl_in.length(); i++) {
        gl_Position = gl_in[i].gl_Position * first();
        gl_PrimitiveID = gl_PrimitiveIDIn;
        EmitVertex();
    }
    EndStreamPrimitive(0);
}
