struct Item { place: vec3f, weights: array<f32, 2>, turn: mat2x2f }
struct Varyings { @builtin(position) position: vec4f, @location(0) @interpolate(flat) index: u32 }

override scale: f32 = 2.0;
@group(0) @binding(0) var<storage, read_write> items: array<Item>;
@group(0) @binding(1) var<uniform> tint: vec4f;
@group(1) @binding(0) var picture: texture_2d<f32>;
@group(1) @binding(1) var linear: sampler;
var<workgroup> total: atomic<i32>;

fn bump(value: ptr<function, f32>, by: i32) -> bool {
  switch by {
    case 0, 1: { *value *= scale; }
    default: { *value += f32(by % 3); }
  }
  return *value > 1.0;
}

@compute @workgroup_size(4)
fn update(@builtin(local_invocation_index) id: u32) {
  var weight = items[id].weights[id & 1u];
  for (var i = 0; i < 3 && !bump(&weight, i); i++) { atomicAdd(&total, i); }
  workgroupBarrier();
  items[arrayLength(&items) - 1u].turn *= weight;
}

@vertex
fn place(@location(0) corner: vec2f, @builtin(vertex_index) index: u32) -> Varyings {
  return Varyings(vec4f(corner, 0, 1), index << 1u);
}

@fragment
fn shade(given: Varyings) -> @location(0) vec4f {
  let texel = textureSample(picture, linear, given.position.xy);
  if texel.a < 0.5 { discard; }
  return select(texel, tint, given.index == 0u);
}
