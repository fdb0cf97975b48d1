@group(0) @binding(0) var<uniform> transform: mat4x4f;
@group(0) @binding(1) var surface: texture_2d<f32>;
@group(0) @binding(2) var linear: sampler;

struct Corner {
    @builtin(position) position: vec4f,
    @location(0) uv: vec2f,
}

@vertex
fn place(@location(0) uv: vec2f) -> Corner {
    return Corner(transform * vec4f(uv * 2.0 - 1.0, 0, 1), uv);
}

@fragment
fn shade(@location(0) uv: vec2f) -> @location(0) vec4f {
    let albedo = textureSample(surface, linear, uv).rgb;
    let normal = normalize(textureSample(surface, linear, uv * 0.5).xyz + vec3f(-0.5, -0.5, 1));
    var sum = vec3f(0);
    for (var light = 0; light < 4; light++) {
        let way = normalize(vec3f(vec2f(vec2i(light & 1, light >> 1)) - uv, 1));
        let gloss = pow(max(dot(normal, normalize(way + vec3f(0, 0, 1))), 0.001), 32.0);
        sum += mix(albedo * max(dot(normal, way), 0.0), vec3f(gloss), 0.2);
    }
    return vec4f(sum * 0.25, 0.5);
}
