layout(push_constant) uniform Object { mat4 toWorld; };
layout(location = 0) in vec4 color;
layout(location = 1) in vec3 position;
layout(location = 2) in vec3 normal;
layout(location = 3) in vec2 uvs[MAPS];
layout(location = 0) out Surface { vec4 color; vec3 position, normal; vec2 uvs[MAPS]; } surface;

void main() {
  surface.color = color * material.baseColor;
  surface.position = (toWorld * vec4(position, 1)).xyz;
  surface.normal = normal * inverse(mat3(toWorld));
  surface.uvs = uvs;
  gl_Position = view.toScreen * vec4(surface.position, 1);
}
