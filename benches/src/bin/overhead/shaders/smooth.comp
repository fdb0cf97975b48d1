#version 450
layout(local_size_x = 128) in;
layout(binding = 0) uniform samplerBuffer rough;
layout(binding = 1, rgba8) uniform writeonly imageBuffer even;

void main() {
  int at = int(gl_GlobalInvocationID.x), last = textureSize(rough) - 1;
  vec4 sum = vec4(0);
  for (int step = -16; step < 17; step++) sum += texelFetch(rough, clamp(at + step * 3, 0, last));
  imageStore(even, at, sum / 33.0);
}
