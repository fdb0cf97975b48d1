#version 450
layout(location = 0) in int choice;

int twice(int a, int a) { return a; } // error: `a` is already declared
void shadow(int a) { int a; }        // error: `a` is already declared
int silent() {}                      // error: has no `return`
int empty() { return; }              // error: must return `int`
int narrow() { return 1.5; }         // error: expected `int`
void loud() { return 1; }            // error: cannot return a value
void again() {}
void again() {}                      // error: already has a body
float again(void);                   // error: another result type
void direction(in int a);
void direction(out int a) {}         // error: other qualifiers
void hollow(void a);                 // error: `void` can only
void open(float a[]);                // error: needs a length
float[] openResult();                // error: needs a length
void handle(out sampler2D a);        // error: cannot be an `out`
sampler2D returnsHandle();           // error: cannot return
void both(const out int a);          // error: `const` cannot be used
void stored(uniform int a);          // error: `uniform` cannot be used
out int qualified();                 // error: `out` cannot be used
const int frozen();                  // error: `const` cannot be used
int gl_mine();                       // error: reserved

void either(int a, float b) {}
void either(float a, int b) {}
void fill(out float a) {}
void update(inout float a) {}

void main() {
    int i;
    either(1, 1);   // error: is ambiguous
    either(1);      // error: no overload of `either` takes `(int)`
    fill(1.0);      // error: this is a constant
    fill(i);        // error: no overload
    update(i);      // error: no overload
    missing();      // error: the function `missing` is not declared
    i(1);           // error: is not a function here
    sin(true);      // error: no overload of `sin`
    dFdx(1.0);      // error: vertex shader
    if (i) {}       // error: a condition must be a `bool`
    while (1.0) {}  // error: a condition must be a `bool`
    do {} while (bvec2(true)); // error: a condition must be a `bool`
    for (int j = 0; j < 2; j++) { int j; } // error: `j` is already declared
    j = 1;          // error: the name `j` is not declared
    do { bool inner; } while (inner); // error: `inner` is not declared
    break;          // error: only be used in a loop or a `switch`
    discard;        // error: only be used in a fragment shader
    switch (1.0) { default: break; } // error: takes an `int` or a `uint`
    switch (choice) {
        i = 1;           // error: before its first label
        case 1: continue; // error: only be used in a loop
        case 2 - 1: break; // error: already has this label
        case choice: break; // error: must be a constant expression
        case 3: { case 4: break; } // error: directly in the braces
    }
    switch (choice) {
        default: break;
        default: break;  // error: already has this label
    }
    uniform float local; // error: `uniform` cannot be used on a local variable
    sampler2D picture;   // error: can only be a `uniform` or a parameter
    invariant gl_Position; // error: `invariant` cannot be used
    gl_VertexID;         // error: `gl_VertexIndex` instead
    gl_FragCoord;        // error: a vertex shader has no `gl_FragCoord`
}
