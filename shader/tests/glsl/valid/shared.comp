#version 330
#extension GL_ARB_compute_shader : require
#extension GL_EXT_null_initializer : require
layout(local_size_x = 2) in;
shared int counts[2] = {};

void main() {
    // These are keywords only in later versions.
    int sample = {}, buffer = 1;
    counts[sample] = buffer;
}
