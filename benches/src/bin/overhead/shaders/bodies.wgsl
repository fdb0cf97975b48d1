@group(0) @binding(0) var<storage, read> bodies: array<vec4f>;
@group(0) @binding(1) var<storage, read_write> pulls: array<vec4f>;
var<workgroup> tile: array<vec4f, 128>;

@compute @workgroup_size(128)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) lane: u32) {
    let here = bodies[id.x].xyz;
    var pull = vec3f(0);
    for (var first = 0u; first < arrayLength(&bodies); first += 128u) {
        tile[lane] = bodies[first + lane];
        workgroupBarrier();
        for (var i = 0u; i < 128u; i++) {
            let other = tile[i];
            let way = other.xyz - here;
            let nearness = inverseSqrt(dot(way, way) + 0.1);
            pull += way * (other.w * nearness * nearness * nearness);
        }
        workgroupBarrier();
    }
    pulls[id.x] = vec4f(pull / 1024.0, 0);
}
