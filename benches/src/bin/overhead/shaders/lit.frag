#version 450
layout(binding = 1) uniform sampler2D surface;
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 color;

void main() {
  vec3 albedo = texture(surface, uv).rgb;
  vec3 normal = normalize(texture(surface, uv * 0.5).xyz + vec3(-0.5, -0.5, 1));
  vec3 sum = vec3(0);
  for (int light = 0; light < 4; light++) {
    vec3 way = normalize(vec3(vec2(light & 1, light >> 1) - uv, 1));
    float gloss = pow(max(dot(normal, normalize(way + vec3(0, 0, 1))), 0.001), 32.0);
    sum += mix(albedo * max(dot(normal, way), 0.0), vec3(gloss), 0.2);
  }
  color = vec4(sum * 0.25, 0.5);
}
