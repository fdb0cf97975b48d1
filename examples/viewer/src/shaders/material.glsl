layout(set = 0, binding = 0) uniform Material {
  vec4 baseColor;
  vec3 emissive;
  float alphaCutoff, metallic, roughness, normalScale, occlusionStrength;
} material;
layout(set = 0, binding = 1) uniform sampler2D baseColorMap;
layout(set = 0, binding = 2) uniform sampler2D metallicRoughnessMap;
layout(set = 0, binding = 3) uniform sampler2D normalMap;
layout(set = 0, binding = 4) uniform sampler2D occlusionMap;
layout(set = 0, binding = 5) uniform sampler2D emissiveMap;
// Each map has its own texture coordinates.
const int BASE_COLOR = 0, METALLIC_ROUGHNESS = 1, NORMAL = 2, OCCLUSION = 3, EMISSIVE = 4, MAPS = 5;

layout(constant_id = 0) const bool IS_CUT_OUT = false;
layout(constant_id = 1) const bool IS_BLENDED = false;
