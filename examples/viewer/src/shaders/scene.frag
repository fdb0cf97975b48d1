layout(location = 0) in Surface { vec4 color; vec3 position, normal; vec2 uvs[MAPS]; } surface;
layout(location = 0) out vec4 result;

const float PI = 3.14159265;
const vec3 SUNLIGHT = vec3(3.4, 3.2, 2.9), SKY = vec3(0.3, 0.42, 0.6), GROUND = vec3(0.16, 0.14, 0.12);

// The mesh's normal on the side that is seen, or that of the face if it has none.
vec3 smoothNormal() {
  vec3 face = cross(dFdy(surface.position), dFdx(surface.position));
  return normalize(surface.normal == vec3(0) ? face : gl_FrontFacing ? surface.normal : -surface.normal);
}

// Tangents come from how the texture coordinates change on the screen.
vec3 mappedNormal(vec3 normal) {
  vec3 alongX = cross(normal, dFdy(surface.position)), alongY = cross(dFdx(surface.position), normal);
  vec2 stepX = dFdx(surface.uvs[NORMAL]), stepY = dFdy(surface.uvs[NORMAL]);
  vec3 tangent = alongX * stepX.x + alongY * stepY.x, bitangent = -(alongX * stepX.y + alongY * stepY.y);
  float scale = material.normalScale * inversesqrt(max(max(dot(tangent, tangent), dot(bitangent, bitangent)), 1e-30));
  vec3 texel = 2.0 * texture(normalMap, surface.uvs[NORMAL]).xyz - 1.0;
  return normalize(scale * (tangent * texel.x + bitangent * texel.y) + normal * texel.z);
}

// The share of the sun that is seen, from four filtered comparisons a little above the surface.
float sunshine(vec3 normal) {
  vec3 at = (view.toShadow * vec4(surface.position + 2.5 * view.shadowTexel * normal, 1)).xyz;
  float halfTexel = 0.5 / float(textureSize(shadowMap, 0).x), sum = 0.0;
  for (int tap = 0; tap < 4; tap++) {
    vec2 offset = halfTexel * (2.0 * vec2(tap % 2, tap / 2) - 1.0);
    sum += textureLod(shadowMap, vec3(0.5 + 0.5 * at.xy + offset, at.z), 0.0);
  }
  return sum / 4.0;
}

vec3 fresnel(vec3 facing, float cosine) {
  return mix(facing, vec3(1), pow(clamp(1.0 - cosine, 0.0, 1.0), 5.0));
}

vec3 surroundings(vec3 direction, float roughness) {
  return mix(GROUND, SKY, smoothstep(-roughness, roughness, direction.y));
}

void main() {
  vec4 base = surface.color * texture(baseColorMap, surface.uvs[BASE_COLOR]);
  vec2 finish = texture(metallicRoughnessMap, surface.uvs[METALLIC_ROUGHNESS]).gb * vec2(material.roughness, material.metallic);
  float roughness = max(finish.x, 0.05);
  vec3 diffuse = base.rgb * (1.0 - finish.y), specular = mix(vec3(0.04), base.rgb, finish.y);

  vec3 smoothed = smoothNormal(), n = material.normalScale == 0.0 ? smoothed : mappedNormal(smoothed);
  vec3 v = normalize(view.eye.xyz - surface.position), h = normalize(v + view.toSun);
  float nl = max(dot(n, view.toSun), 0.0), nv = max(dot(n, v), 0.01), nh = max(dot(n, h), 0.0);

  // GGX, with an approximation of Smith's term for the facets that are hidden.
  float a = roughness * roughness, d = nh * nh * (a * a - 1.0) + 1.0;
  float highlight = a * a / (PI * d * d) * 0.5 / mix(2.0 * nl * nv, nl + nv, a);
  vec3 color = mix(diffuse / PI, vec3(highlight), fresnel(specular, dot(v, h))) * SUNLIGHT * nl * sunshine(smoothed);

  vec3 reflected = mix(fresnel(specular, nv), specular, roughness) * surroundings(reflect(-v, n), roughness);
  float openness = mix(1.0, texture(occlusionMap, surface.uvs[OCCLUSION]).r, material.occlusionStrength);
  color += openness * (diffuse * surroundings(n, 1.0) + reflected);
  color += material.emissive * texture(emissiveMap, surface.uvs[EMISSIVE]).rgb;

  if (IS_CUT_OUT && base.a < material.alphaCutoff) discard;
  result = vec4(1.0 - exp(-1.3 * color), IS_BLENDED ? base.a : 1.0);
}
