#version 450
struct Inner { float a; };
layout(location = 0) in int count;       // error: must be `flat`
layout(location = 1) in dvec2 exact;     // error: must be `flat`
layout(location = 2) invariant in float same; // error: `invariant` cannot be used
layout(location = 3) in Inner inner;
layout(location = 0) out mat2 columns;   // error: cannot have the type `mat2`
layout(location = 2) out double wide;    // error: cannot have the type `double`
layout(location = 3) flat out vec4 still; // error: `flat` cannot be used on a fragment output
layout(location = 4, index = 2) out vec4 third; // error: must be 0 or 1
layout(location = 5) out Colors { vec4 a; }; // error: cannot be in a block
layout(location = 7) out vec4 color;
layout(binding = 0) uniform subpassInput before; // error: input_attachment_index
out float gl_ClipDistance[2];            // error: only be redeclared as `in`
in float gl_CullDistance[9];             // error: at most 8
layout(depth_less) out float gl_FragDepth;
layout(depth_any) out float gl_FragDepth; // error: conflicts with an earlier layout
out vec2 gl_FragDepth;                   // error: must keep its type

void main() {
    interpolateAtCentroid(color);        // error: own inputs
    interpolateAtCentroid(inner.a + 1);  // error: own inputs
    interpolateAtCentroid(gl_FragCoord); // error: own inputs
    gl_FragColor = vec4(0);              // error: declare `layout(location = 0) out vec4 color;`
    demote;                              // error: GL_EXT_demote_to_helper_invocation
}
