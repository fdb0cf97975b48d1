// Turns what a driver wrote for each query into what the API promises. Both are 64-bit numbers.

@group(0) @binding(0) var<storage, read_write> results: array<vec2<u32>>;
// Whether each occlusion query saw a sample in the layers before the last.
@group(0) @binding(1) var<storage, read> earlier: array<vec2<u32>>;

// The nanoseconds of a tick, with 32 bits on either side of the point.
override period_whole: u32 = 1;
override period_fraction: u32 = 0;

@compute @workgroup_size(64)
fn occlusion(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x < arrayLength(&results) {
        let seen = any((results[id.x] | earlier[id.x]) != vec2(0));
        results[id.x] = vec2(u32(seen), 0);
    }
}

fn product(a: u32, b: u32) -> vec2<u32> {
    let low = (a & 0xffff) * (b & 0xffff);
    let middle = (a >> 16) * (b & 0xffff) + (low >> 16);
    let other = (a & 0xffff) * (b >> 16) + (middle & 0xffff);
    return vec2(a * b, (a >> 16) * (b >> 16) + (middle >> 16) + (other >> 16));
}

fn sum(a: vec2<u32>, b: vec2<u32>) -> vec2<u32> {
    let low = a.x + b.x;
    return vec2(low, a.y + b.y + u32(low < a.x));
}

@compute @workgroup_size(64)
fn nanoseconds(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x < arrayLength(&results) {
        let ticks = results[id.x];
        let whole = product(ticks.x, period_whole) + vec2(0, ticks.y * period_whole);
        let rest = sum(product(ticks.y, period_fraction), vec2(product(ticks.x, period_fraction).y, 0));
        results[id.x] = sum(whole, rest);
    }
}

// Work for a pass that is there only for its timestamp.
@compute @workgroup_size(1)
fn nothing() {}
