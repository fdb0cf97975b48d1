enable clip_distances, dual_source_blending, primitive_index, draw_index, wgpu_binding_array;

@group(0) @binding(0) var colours: binding_array<texture_2d<f32>>;
@group(0) @binding(1) var linear: sampler;
@group(0) @binding(2) var shadows: texture_depth_2d_array;
@group(0) @binding(3) var nearer: sampler_comparison;
@group(0) @binding(4) var video: texture_external;
@group(0) @binding(5) var counts: texture_storage_2d<r32uint, atomic>;
@group(0) @binding(6) var samples: texture_multisampled_2d<i32>;
@group(0) @binding(7) var sky: texture_cube<f32>;

struct Corner {
    @builtin(position) @invariant at: vec4f,
    @builtin(clip_distances) distances: array<f32, 2>,
    @location(0) @interpolate(linear, centroid) uv: vec2f,
    @location(1) @interpolate(flat, either) layer: u32,
}

struct Paint {
    @location(0) @blend_src(0) colour: vec4f,
    @location(0) @blend_src(1) weight: vec4f,
    @builtin(frag_depth, less) depth: f32,
    @builtin(sample_mask) mask: u32,
}

@vertex
fn corner(@builtin(draw_index) draw: u32, @builtin(view_index) view: u32, @location(0) at: vec2f) -> Corner {
    return Corner(vec4(at, 0, 1), array(1, 2), at, draw + view);
}

fn tap(texture: texture_2d<f32>, how: sampler, uv: vec2f) -> vec4f {
    if uv.x > 0 { return textureSampleBias(texture, how, uv, 1, vec2(-1, 1)); }
    discard;
}

@fragment @early_depth_test(less_equal)
fn paint(@location(0) uv: vec2f, @location(1) @interpolate(flat) layer: u32, @builtin(primitive_index) id: u32) -> Paint {
    let chosen = colours[id];
    var out = Paint(tap(chosen, linear, uv), textureGather(2, sky, linear, uv.xyx), fwidthFine(uv.x), 1);
    out.colour *= textureSampleCompare(shadows, nearer, uv, layer, 0.5);
    out.colour += textureSampleBaseClampToEdge(video, linear, uv) + vec4f(textureLoad(samples, vec2(1, 2), 3));
    textureAtomicMax(counts, textureDimensions(chosen, 1) / 2, textureNumLayers(shadows));
    return out;
}
