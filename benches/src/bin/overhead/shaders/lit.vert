#version 450
layout(binding = 0) uniform Object { mat4 transform; };
layout(location = 0) in vec2 corner;
layout(location = 0) out vec2 uv;

void main() {
  uv = corner;
  gl_Position = transform * vec4(uv * 2.0 - 1.0, 0, 1) * vec4(1, -1, 1, 1);
}
