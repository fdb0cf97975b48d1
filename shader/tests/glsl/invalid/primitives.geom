#version 450
layout(location = 0) in float shade[];
layout(location = 1) in float pair[2];   // error: input vertices, which is 3

void early(int i) {
    shade[i];                            // error: declare the primitive's layout
    shade.length();                      // error: declared with a length
}

layout(triangles) in;
layout(lines) in;                        // error: conflicts with an earlier layout
layout(triangles) out;                   // error: `layout(triangles)`
layout(invocations = 0) in;              // error: must be from 1 to 32
layout(max_vertices = 257) out;          // error: must be from 0 to 256
layout(points, max_vertices = 1) out;
out gl_PerVertex { vec3 gl_Position; };  // error: must keep its type

void main() {
    EmitStreamVertex(1);                 // error: streams are not supported
    shade[3];                            // error: out of range
    gl_in[0].gl_PointSize = 1;           // error: is an input
}
