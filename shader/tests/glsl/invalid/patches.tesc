#version 450
layout(location = 0) in float single;    // error: must be an array
layout(location = 1) in float few[3];    // error: input vertices, which is 32
layout(location = 2) patch in float early; // error: must be an array
layout(location = 0) out float each[];
layout(location = 1) out float five[5];  // error: output vertices, which is 4
layout(location = 2) flat patch out float still; // error: `flat` cannot be used
layout(vertices = 4) out;
layout(vertices = 3) out;                // error: conflicts with an earlier layout
in gl_PerVertex { vec4 gl_Position; } vertices[]; // error: the instance `gl_in[]`

void helper() {
    barrier();                           // error: must be in `main`
}

void main() {
    each[0] = 1;                         // error: at the index `gl_InvocationID`
    gl_out[1].gl_PointSize = 1;          // error: at the index `gl_InvocationID`
    gl_Position = vec4(0);               // error: has no `gl_Position`
    if (gl_InvocationID == 0) barrier(); // error: outside all control flow
}
