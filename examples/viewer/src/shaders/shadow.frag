layout(location = 0) in vec2 uv;

void main() {
  if (IS_CUT_OUT && material.baseColor.a * texture(baseColorMap, uv).a < material.alphaCutoff) discard;
}
