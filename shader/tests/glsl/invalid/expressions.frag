#version 450
struct Pair { int a; float b; };
layout(binding = 0) uniform Block { vec4 given; int index; };
layout(binding = 1) uniform sampler2D picture;
layout(location = 0) in vec4 shade;
void nothing() {}

void operators(int i, uint u, float f, bool b, vec2 v2, vec3 v3, mat2 m2, mat2x3 m23, Pair p, float a[2]) {
    i + b;          // error: `+` cannot be applied to `int` and `bool`
    v2 * v3;        // error: `vec2` and `vec3`
    m23 * v3;       // error: `mat2x3` and `vec3`
    m23 * m23;      // error: `mat2x3` and `mat2x3`
    m2 + v2;        // error: `mat2` and `vec2`
    f % f;          // error: use `mod`
    f & i;          // error: `&` cannot
    i << ivec2(1);  // error: `<<` cannot
    v2 < v2;        // error: use `lessThan`
    b < b;          // error: `<` cannot
    v2 == f;        // error: `==` cannot
    b == i;         // error: `==` cannot
    a == float[](1, 2, 3); // error: `float[2]` and `float[3]`
    picture == picture; // error: `==` cannot
    p + p;          // error: `Pair` and `Pair`
    i && b;         // error: `&&` cannot
    b ^^ i;         // error: `^^` cannot
    !i;             // error: `!` takes one `bool`
    !bvec2(b);      // error: `!` takes one `bool`
    ~f;             // error: `~` takes integers
    -b;             // error: `-` takes numbers
    -a;             // error: `-` takes numbers
    b++;            // error: `++` takes numbers
    nothing() + 1;  // error: it has no value
    i ? 1 : 2;      // error: a condition must be a `bool`
    b ? v2 : v3;    // error: `?:` cannot
    b ? picture : picture; // error: `?:` cannot
    b ? nothing() : 1; // error: only one side
}

void assignments(int i, uint u, float f, vec3 v, mat2x3 m, const int fixedValue) {
    const int one = 1;
    i = f;          // error: does not convert without `int(...)`
    i = u;          // error: expected `int`, found `uint`
    v = f;          // error: expected `vec3`, found `float`
    i += f;         // error: `+=` gives `float`
    f *= v;         // error: `*=` gives `vec3`
    v *= m;         // error: `*=` gives `vec2`
    one = 2;        // error: this is a constant
    fixedValue = 2; // error: is `const`
    given.x = f;    // error: `given` is a uniform
    shade.x = f;    // error: `shade` is an input
    gl_FragCoord.x = f; // error: is an input
    v.xx = v.yz;    // error: a component twice
    v.xx.x = f;     // error: a component twice
    i++ = 1;        // error: not a variable
    (i, i) = 1;     // error: not a variable
    (f > 0 ? i : i) = 1; // error: not a variable
}

void selections(float f, vec2 v, mat2 m, Pair p, float a[2]) {
    v.z;            // error: out of range for `vec2`
    v.xg;           // error: is no swizzle
    v.xxxxx;        // error: at most four
    f.y;            // error: out of range for `float`
    m.x;            // error: `mat2` has no member `x`
    p.c;            // error: `Pair` has no member `c`
    f[0];           // error: can be indexed
    a[f];           // error: an index must be an integer
    a[2];           // error: the index 2 is out of range
    v[-1];          // error: the index -1 is out of range
    m[1][2];        // error: the index 2 is out of range
    a.length;       // error: is a method
    a.length(1);    // error: takes no arguments
    f.length();     // error: has a `.length()`
    a.size();       // error: is not a method
    shadee;         // error: did you mean `shade`?
}

void constructors(float f, vec2 v, mat2 m, Pair p, float a[2]) {
    vec3(v);        // error: needs 3 components, but gets 2
    vec2(v, f);     // error: too many arguments
    float(f, f);    // error: too many arguments
    mat3(m, f);     // error: the only argument
    vec2(a);        // error: cannot be constructed from `float[2]`
    int(p);         // error: cannot be constructed from `Pair`
    Pair(1);        // error: has 2 members, but gets 1
    Pair(f, f);     // error: expected `int`, found `float`
    float[3](f, f); // error: has 3 elements, but gets 2
    int[](f, f);    // error: expected `int`
    sampler2D(picture); // error: is made from a `texture2D` and a `sampler`
    vec3 few = {1, 2};          // error: has 3 components, but gets 2
    mat2 flattened = {1, 2, 3, 4}; // error: has 2 columns, but gets 4
    vec2 empty = {};            // error: GL_EXT_null_initializer
    float braced = {1};         // error: cannot be initialized with braces
    float ragged[][] = {{1, 2}, {3}}; // error: expected `float[2]`, found `float[1]`
}

void constants(int i) {
    const int late = i;
    float a[i];            // error: must be a constant expression
    float b[late];         // error: must be a constant expression
    float c[(1, 2)];       // error: must be a constant expression
    float d[true ? 1 : i]; // error: must be a constant expression
    float e[(i = 2)];      // error: must be a constant expression
    float f[1.0];          // error: must be an integer
    float g[0];            // error: must be positive
    const int unset;       // error: needs an initializer
}

void main() {}
