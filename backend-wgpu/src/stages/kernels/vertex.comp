// Runs the vertex shader for each element of each instance.

#include "common.glsl"

layout(local_size_x = GROUP) in;

int in_VertexIndex, in_InstanceIndex, in_DrawIndex, in_BaseVertex, in_BaseInstance;

void run_shader() {}
void save_outputs(uint address) {}

// The address of an element of a vertex buffer.
uint element_address(uint slot, int element, uint stride) {
    bool inside = uint(element) < draw.buffer_elements[slot];
    return inside ? draw.buffer_starts[slot] + uint(element) * stride : NOWHERE;
}

// A channel of each numeric kind, as the bits of what the shader sees.

uint decode_Uint(uint word, int shift, int bits) {
    return bitfieldExtract(word, shift, bits);
}

uint decode_Sint(uint word, int shift, int bits) {
    return uint(bitfieldExtract(int(word), shift, bits));
}

uint decode_Unorm(uint word, int shift, int bits) {
    return floatBitsToUint(float(decode_Uint(word, shift, bits)) / float((1 << bits) - 1));
}

uint decode_Snorm(uint word, int shift, int bits) {
    float value = float(int(decode_Sint(word, shift, bits))) / float((1 << bits - 1) - 1);
    return floatBitsToUint(max(value, -1.0));
}

uint decode_Float(uint word, int shift, int bits) {
    return bits == 32 ? word : floatBitsToUint(unpackHalf2x16(word >> shift).x);
}

// The vertex buffers and `fetch_attribute`.
#include "attributes.glsl"

void main() {
    in_ViewIndex = int(draw.view_index);
    uint number = item_number();
    uint element = number % draw.elements, instance = number / draw.elements;
    if (instance >= draw.instances || restarts_at(element)) {
        return;
    }
    bool indexed = draw.index_bytes != 0u;
    in_VertexIndex = int(indexed ? index_at(element) + draw.base_vertex : draw.first_element + element);
    in_InstanceIndex = int(draw.first_instance + instance);
    in_DrawIndex = int(draw.draw_index);
    in_BaseVertex = int(draw.bases[0]);
    in_BaseInstance = int(draw.bases[1]);
    run_shader();
    uint address = draw.vertices + number * OUTPUT_WORDS;
    clear(address, CLEARED_WORDS);
    save_outputs(address);
}
