// The vertex shader of the real draw. Its index is the number of a record of the last stage.

#define READ_ONLY
#include "common.glsl"

layout(location = ID_LOCATION) flat out int primitive_id;

void run_shader() {}

uint input_vertex(uint vertex) {
    return uint(gl_VertexIndex) * RECORD_WORDS;
}

void main() {
    run_shader();
    primitive_id = int(words[input_vertex(0u) + INPUT_WORDS]);
}
