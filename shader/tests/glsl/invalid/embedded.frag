#version 310 es
float unstated;                  // error: no default precision
precision mediump float;
layout(binding = 0) uniform Block { float given; };
float copied = given;            // error: a global initializer that is not constant
float open[];                    // error: needs a length
float sin(float a, float b);     // error: to be overloaded

layout(binding = 1) buffer Early { float a[]; float b; }; // error: only the last member

void main() {
    float converted = 1;         // error: expected `float`, found `int`
    const float late = given;    // error: a constant expression
}
