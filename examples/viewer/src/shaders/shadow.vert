layout(push_constant) uniform Object { mat4 toWorld, toShadow; };
layout(location = 1) in vec3 position;
layout(location = 3) in vec2 uvIn;
layout(location = 0) out vec2 uv;

void main() {
  uv = uvIn;
  gl_Position = toShadow * toWorld * vec4(position, 1);
}
