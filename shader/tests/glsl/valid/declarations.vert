#version 450
#extension GL_EXT_control_flow_attributes : require
#extension GL_SOME_unknown_extension : enable
#pragma optimize(off)

struct light { float power; };
struct Scene { light light; light others[2]; };
struct { int a; } unnamed;
float measure(light, const light[2]);
float measure(light one, const light two[2]) { return one.power + two[1].power; }

layout(location = 0) in vec4 position;
layout(LOCATION = 0 + 1) out highp invariant vec2 first;
layout(location = 1, component = 2) out vec2 second;
out Block { layout(location = 2) flat int a; layout(location = 3) centroid float b[2]; } block;
layout(binding = 0) uniform Block { float scale; float open[]; };
out gl_PerVertex { vec4 gl_Position; float gl_ClipDistance[]; };
invariant gl_Position, second;

const float table[][2] = {{1, 2}, float[](3, 4), };
float sized[table.length() + int(table[1][0])];
float late[];
float fromUniform = scale * 2;
void fill() { late[2] = open[3]; }
float late[4];
float sin(int own) { return sin(float(own)); }

void main(void) {
    light light = light(1);
    Scene scene;
    scene.light = light;
    float[2] pair, grid[3];
    float redeclared[];
    float redeclared[] = float[](0, 1);
    precise float exact = 1.e2 + .5f + 09.5 + 1E-1F;
    precise exact;
    int sin_ = 0xFFFFFFFF + -2147483648 + 017, length = late.length();
    [[unroll]] for (int i = 0; bool more = i < 2; i++) pair[i] = exact.x;
    [[flatten, dont_flatten]] if (length > 0) fill(); else ;
    switch (length) {}
    switch (length) { int early; case 1: int shared_; default: shared_ = early = 1; }
    length > 0 ? fill() : fill();
    first.yx[length] = sin(1) + exact.xx.y + 1.0.xx.x + 2.f.x;
    gl_ClipDistance[1] = measure(light, scene.others);
    gl_Position = position;
}
