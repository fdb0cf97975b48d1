#version 460
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
layout(local_size_x = 1) in;

layout(buffer_reference) buffer Later;
layout(buffer_reference) readonly buffer Given { uint word; uint rest[]; };
layout(buffer_reference) buffer Given { uint other; };              // error: already a block
layout(buffer_reference) uniform Fixed { uint word; };              // error: only a `buffer` block
layout(buffer_reference, binding = 0) buffer Bound { uint word; };  // error: `layout(binding)`
layout(buffer_reference, buffer_reference_align = 3) buffer Odd { uint word; }; // error: a power of 2
layout(push_constant) uniform Constants { Given given; Later later; };

void main() {
    given.word = 1;          // error: is `readonly`
    given.rest.length();     // error: behind a reference
    given.missing;           // error: has no member
    later.word;              // error: must be defined before
    Given(1);                // error: not `int`
    float(given);            // error: not `float`
    Given(uvec2(0));         // error: GL_EXT_buffer_reference_uvec2
    given + 1;               // error: GL_EXT_buffer_reference2
    given * 2;               // error: cannot be applied
    Given copy = later;      // error: expected `Given`, found `Later`
    Given braced = { 0ul };  // error: with braces
}
