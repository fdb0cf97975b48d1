const BIG = 9223372036854775807;
override SIZE = 4;
var<private> counter: i32;
struct Light { colour: vec3f }
fn nothing() {}
fn twice(x: f32) -> f32 { return 2 * x; }

fn constants() {
    _ = BIG + 1; // error: does not fit in `AbstractInt`
    _ = dot(vec2(BIG), vec2(1)); // error: more than fits
    _ = counter / 0; // error: divides by zero
    _ = i32(-2147483648) % -1; // error: does not fit in `i32`
    _ = counter << 32; // error: shifted by less than 32
    _ = 1i << 31; // error: does not fit in `i32`
    _ = u32(-1); // error: -1 does not fit in `u32`
    _ = 1e38f * 10; // error: no finite value in `f32`
    _ = f32(1e39); // error: 1e39 does not fit in `f32`
    _ = sqrt(vec2(1, -1)); // error: no finite value
    _ = pow(-2.0, 2.0); // error: no value for this base
    _ = clamp(1, 3, 2); // error: lower bound above
    _ = smoothstep(vec2(0, 1), vec2(1), vec2(1)); // error: the same two edges
    _ = extractBits(counter, 30, 3); // error: runs past the last bit
    _ = array(1, 2)[2]; // error: the index 2 is out of range
    _ = false && 1; // error: expected `bool`, found `AbstractInt`
    _ = counter > 0 && 1 / 0 > 0; // error: divides by zero
    const a = counter; // error: known only at run time
    const b = SIZE; // error: cannot depend on an override
    const c = bitcast<f32>(0x7f800000u); // error: no finite value
    const_assert 1 > 2; // error: this assertion fails
    _ = a + b + c;
}

fn types(light: Light, v: vec3f) {
    _ = countr; // error: did you mean `counter`?
    _ = counter + 1u; // error: `+` cannot take `i32` and `u32`
    _ = counter * 0.5; // error: `*` cannot take `i32` and `AbstractFloat`
    _ = v < 1; // error: `<` cannot take
    _ = mat2x3f() * v; // error: `*` cannot take `mat2x3<f32>` and `vec3<f32>`
    _ = -1u; // error: `-` cannot take `u32`
    _ = light.color; // error: `Light` has no member `color`
    _ = v.w; // error: has no member `w`
    _ = v.xg; // error: has no member `xg`
    _ = v[1.0]; // error: an index must be an integer
    _ = light[0]; // error: cannot be indexed
    _ = &v; // error: `&` takes a variable
    _ = *counter; // error: `*` takes a pointer
    _ = &counter + 1; // error: expected a value, found `ptr<private, i32>`
    _ = Light; // error: is a type, not a value
    _ = 1h; // error: needs `enable f16;`
    _ = "text"; // error: a string can only be
    let f: f32 = counter; // error: does not convert without `f32(...)`
    let u: u32 = select(1, 2, counter > 0); // error: expected `u32`, found `i32`
}

fn calls(v: vec3f) {
    _ = nothing(); // error: returns no value
    _ = twice(1, 2); // error: takes 1 arguments, not 2
    _ = twice(v); // error: expected `f32`, found `vec3<f32>`
    _ = counter(1); // error: is not a function or a type
    _ = missing(1); // error: the function `missing` is not declared
    _ = cross(v.xy, v.xy); // error: vectors of 3 components
    _ = max(v, 1); // error: cannot take `(vec3<f32>, AbstractInt)`
    _ = sin<f32>(1); // error: takes no template arguments
    _ = vec4(v, v); // error: takes 4 components, not 6
    _ = vec3f(1i, 2, 3); // error: expected `f32`, found `i32`
    _ = mat2x2(1, 2, 3); // error: takes 4 values, not 3
    _ = array(); // error: needs its type
    _ = array<f32>(); // error: cannot be constructed
    _ = bitcast<u32>(v); // error: cannot be read as `u32`
    _ = arrayLength(&counter); // error: an array without a length
    sin(1.0); // error: the result of `sin` must be used
}
