#version 450
layout(local_size_x = 128) in;
layout(binding = 0) readonly buffer Bodies { vec4 bodies[]; };
layout(binding = 1) writeonly buffer Pulls { vec4 pulls[]; };
shared vec4 tile[128];

void main() {
  vec3 here = bodies[gl_GlobalInvocationID.x].xyz, pull = vec3(0);
  for (uint first = 0u; first < uint(bodies.length()); first += 128u) {
    tile[gl_LocalInvocationIndex] = bodies[first + gl_LocalInvocationIndex];
    barrier();
    for (uint i = 0u; i < 128u; i++) {
      vec4 other = tile[i];
      vec3 way = other.xyz - here;
      float nearness = inversesqrt(dot(way, way) + 0.1);
      pull += way * (other.w * nearness * nearness * nearness);
    }
    barrier();
  }
  pulls[gl_GlobalInvocationID.x] = vec4(pull / 1024.0, 0);
}
