#version 450
layout(binding = 0) uniform Block { float given; };

float taken;
int taken;                       // error: already declared
void taken() {}                  // error: already declared
struct taken { int a; };         // error: already declared
float Block;                     // error: already declared
float gl_mine;                   // error: reserved
in int gl_VertexIndex;           // error: reserved
void nothing;                    // error: `void` can only
const float late = given;        // error: a constant expression
const const int doubled = 1;     // error: given twice
highp bool exact;                // error: cannot have a precision
precision highp vec2;            // error: have a default precision
inout float both;                // error: only be used on a parameter
shared float common_;            // error: only a compute shader
centroid float loose;            // error: `centroid` cannot be used
readonly float locked;           // error: `readonly` cannot be used
layout(location = 0) float placed; // error: `layout(location)`
invariant taken;                 // error: only an output
layout(constant_id = 0) const vec2 wide = vec2(1); // error: only a scalar
layout(constant_id = 1) const int first = 1;
layout(constant_id = 1) const int second = 1; // error: already in use
layout(constant_id = 2) int variable = 1; // error: `layout(constant_id)`

struct Twice { int a; float a; };        // error: already a member
struct Nested { struct Inner { int a; } b; }; // error: cannot be defined inside
struct Qualified { const int a; };       // error: `const` cannot be used
struct Comma { int , a; };               // error: a name must follow
struct Open { int a[]; };                // error: needs an array length

float growing[];
float inner[2][];                // error: only the first dimension
void grow(int i) {
    growing[3] = 1;
    growing[i] = 1;              // error: before indexing it with a variable
    growing.length();            // error: declared with a length
}
float growing[2];                // error: already indexed past

layout(location = 0) in bool yes;        // error: `bool`
layout(location = 1) flat in float level; // error: `flat` cannot be used on a vertex input
layout(location = 2) in float preset = 1; // error: cannot have an initializer
in float nowhere;                        // error: needs `layout(location = N)`
layout(location = 3) in Attributes { float a; }; // error: cannot be in a block
struct Plain { float a; };
layout(location = 4) in Plain whole;     // error: cannot have the type `Plain`
layout(location = -1) in float negative; // error: cannot be negative
layout(location) in float valueless;     // error: needs a value

layout(location = 0) out mat2 wide2;
layout(location = 1) out float overlap;  // error: overlaps another output at location 1
layout(location = 2) out dvec3 spill;
layout(location = 3) out double under;   // error: overlaps another output at location 3
layout(location = 4, component = 2) out vec3 past; // error: does not fit
layout(location = 5, component = 1) out double odd; // error: odd component
layout(location = 6, component = 0) out mat2 columns; // error: on a matrix
layout(location = 8) out float low;
layout(location = 8, component = 1) out int mixed; // error: of another type
layout(location = 8, component = 2) flat out float still; // error: or interpolation
layout(location = 9) flat smooth out float undecided; // error: cannot be combined
layout(location = 10) patch out float early; // error: `patch` cannot be used
layout(location = 11) flat out Flat { float b; }; // error: `flat` cannot be used on this block
out Partial { layout(location = 12) float c; float d; }; // error: `d` needs `layout(location = N)`
layout(location = 14) out Many { layout(location = 15) float e; } many[2]; // error: a location of its own
layout(location = 20) out Contrary { in float f; }; // error: `in` cannot be used

out gl_PerVertex { vec4 gl_Position; };
void main() {
    gl_PointSize = 1;            // error: left out of this shader's `gl_PerVertex`
}
