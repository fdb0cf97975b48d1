@group(0) @binding(0) var<storage> input: array<u32>;
var<workgroup> count: atomic<u32>;

fn assignments(p: ptr<function, vec2f>, x: f32) {
    x = 1; // error: declare it with `var`
    p = vec2(1); // error: a pointer cannot be assigned
    p.xy = vec2(1); // error: a swizzle of several components
    p.x++; // error: `++` takes an integer
    p.x += *p; // error: expected `f32`, found `vec2<f32>`
    let q = &p.x; // error: a component of a vector has no address
    input[0] = 1; // error: `input` is read-only
    count = 1; // error: only be written by `atomicStore
    let n = count; // error: only be read by `atomicLoad
    let x = 2; // error: already declared
    var<private> y = 1; // error: can only be `var<function>`
    var z; // error: needs a type or an initializer
    var t: atomic<u32>; // error: cannot hold `atomic<u32>`
    atomicAdd(&count, 1, 2); // error: one argument too many
}

fn control(x: i32) {
    if x {} // error: expected `bool`, found `i32`
    break; // error: in a loop or a `switch`
    switch x { default { continue; } } // error: only be used in a loop
    switch x { case 1 {} } // error: needs a `default`
    switch x { case 1, 1, default {} } // error: already has this label
    switch x { case 1u, default {} } // error: expected `i32`, found `u32`
    switch x { case x, default {} } // error: must be constant
    switch 1.5 { default {} } // error: expected `i32`
    loop { continuing { return; } } // error: only `break if` can leave
    for (var i = 0; i < 2; i++) {}
    _ = i; // error: the name `i` is not declared
    return 1; // error: returns no value
}

fn empty() -> i32 { return; } // error: must return `i32`
fn one_side(x: bool) -> i32 { if x { return 1; } } // error: can reach its end
fn breaks(x: bool) -> i32 { loop { if x { break; } return 1; } } // error: can reach its end
fn tested() -> i32 { while true { return 1; } } // error: can reach its end
fn leaves(x: i32) -> i32 { switch x { default { if x > 0 { break; } return 1; } } } // error: can reach its end

fn ping() { pong(); }
fn pong() { ping(); } // error: recursion is not allowed

fn faulty_header(x: float) -> f32 { // error: `float`
    let a: u32 = 1.5; // error: expected `u32`
    if x > 0 { return x; }
    return missing; // error: `missing`
}
