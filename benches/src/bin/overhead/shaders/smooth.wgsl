@group(0) @binding(0) var<storage, read> rough: array<u32>;
@group(0) @binding(1) var<storage, read_write> even: array<u32>;

@compute @workgroup_size(128)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let last = i32(arrayLength(&rough)) - 1;
    var sum = vec4f(0);
    for (var step = -16; step < 17; step++) {
        sum += unpack4x8unorm(rough[clamp(i32(id.x) + step * 3, 0, last)]);
    }
    even[id.x] = pack4x8unorm(sum / 33.0);
}
