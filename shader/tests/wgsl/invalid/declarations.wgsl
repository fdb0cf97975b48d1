const A = B;
const B = A; // error: `A` depends on itself
const A = 1; // error: already declared
override SIZE = 4;
override pair: vec2f; // error: must be a scalar
@id(1) override first = 1;
@id(1) override second = 2; // error: another override has `@id(1)`

alias Whole = mat2x2<i32>; // error: expected a float
alias Bare = vec3; // error: write this type as `vec3<TYPE>`
alias Empty = array<f32, 0>; // error: must be from 1
alias Ragged = array<array<f32>, 2>; // error: an array cannot hold
alias Wide = f64; // error: needs `enable wgpu_f64;`
alias Image = texture_storage_2d<rgb8, write>; // error: is not a texel format
struct None {} // error: needs at least one member
struct Faulty {
    open: array<f32>, // error: only the last member
    @align(3) a: f32, // error: must be a power of two
    @size(4) b: vec2f, // error: must be at least 8
    b: f32, // error: already has a member `b`
    @group(0) c: f32, // error: does not apply to a member
    @packed d: f32, // error: `@packed` is not supported
    e: sampler, // error: a structure cannot hold
}
struct Inner { x: f32 }
struct Outer { inner: Inner, next: f32 }

var loose: f32; // error: needs an address space
var<uniform> unbound: f32; // error: needs `@group` and `@binding`
var<push_constant> pushed: f32; // error: address space `immediate`
var<workgroup> started = 1; // error: only a `private` variable
var<private> sized: array<f32, SIZE>; // error: arrays whose length is an override
fn copies(whole: array<f32, SIZE>) {} // error: pass a pointer
fn points(whole: ptr<workgroup, array<f32, SIZE>>) {}
var<private, read> fixed: f32; // error: only `storage` takes an access mode
@group(0) @binding(0) var<storage> flag: bool; // error: cannot hold a `bool`
@group(0) @binding(0) var<uniform> tight: array<f32, 4>; // error: 4 bytes apart
@group(0) @binding(0) var<uniform> crowded: Outer; // error: `next` is at offset 4

@group(0) @binding(0) var colour: texture_2d<f32>;
@group(0) @binding(0) var how: sampler; // error: has the same binding as `colour`
var<workgroup> tile: f32; // error: which a fragment shader lacks

fn sampled() -> vec4f { return textureSample(colour, how, vec2(0)); } // error: cannot be used in a vertex shader
fn marked(@location(0) x: f32) {} // error: no entry point
fn pointer() -> ptr<private, f32> {} // error: cannot return
fn textures() {
    _ = textureLoad(colour, vec2(0.5), 0); // error: takes 2 integer coordinates
    _ = textureLoad(colour, vec2(0)); // error: lacks an integer level
    _ = textureSampleCompare(colour, how, vec2(0), 0); // error: cannot take `texture_2d<f32>`
    _ = textureGather(4, colour, how, vec2(0)); // error: must be from 0 to 3
    _ = textureSample(colour, how, vec2(0), vec2(SIZE)); // error: must be constant
}

@vertex fn corner() -> @builtin(position) vec4f { return sampled(); }
@vertex fn nowhere() {} // error: must return `@builtin(position)`
@compute fn unsized_group() {} // error: needs `@workgroup_size`
@compute @workgroup_size(0) fn empty_group() {} // error: must be from 1
fn calls() { corner(); } // error: is an entry point
@fragment fn paint(
    plain: f32, // error: needs `@location` or `@builtin`
    @location(0) id: u32, // error: needs `@interpolate(flat)`
    @location(0) again: f32, // error: is given twice
    @location(1) matrix: mat2x2f, // error: holds a number or a vector
    @builtin(vertex_index) index: u32, // error: is not an input of a fragment shader
    @builtin(front_facing) front: u32, // error: must be `bool`
) { tile = 1; }
@fragment fn weights(@builtin(barycentric) at: vec3f) {} // error: barycentric coordinates are not supported
