layout(set = 1, binding = 0) uniform View {
  mat4 toScreen, toShadow;
  vec4 eye;
  vec3 toSun;
  float shadowTexel;
} view;
layout(set = 1, binding = 1) uniform sampler2DShadow shadowMap;
