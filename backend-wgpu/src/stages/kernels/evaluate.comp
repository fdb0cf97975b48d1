// Each invocation lists the corners of one tessellated primitive, and runs the tessellation
// evaluation shader for one vertex. A record ends with the id of its patch.

#include "common.glsl"
#include "tessellator.glsl"

layout(local_size_x = GROUP) in;

int in_PrimitiveId, in_PatchVerticesIn;
vec3 in_TessCoord;
// The record of the patch, and the vertices and primitives of those before it.
uint address;
uvec2 before;

void run_shader() {}
void save_outputs(uint address) {}

uint input_patch() {
    return address;
}

uint input_vertex(uint vertex) {
    return vertex < INPUT_VERTICES ? address + PATCH_WORDS + vertex * INPUT_WORDS : NOWHERE;
}

// Turns to the patch that has a vertex (`kind` 0) or a primitive (1), and gives its number.
uint find_patch(uint kind, uint number) {
    uint low = 0u;
    before = uvec2(0);
    for (int bit = findMSB(draw.counted.items); bit >= 0; bit--) {
        uint guess = low + (1u << bit);
        uvec2 made = made_through(guess - 1u);
        if (guess <= draw.counted.items && made[kind] <= number) {
            low = guess;
            before = made;
        }
    }
    address = draw.patches + low * draw.patch_words;
    return low;
}

void main() {
    in_ViewIndex = int(draw.view_index);
    uint number = item_number();
    if (number < draw.primitive_count) {
        find_patch(1u, number);
        uvec3 corners = tessellated_primitive(outer_levels(address), inner_levels(address), number - before.y);
        for (uint corner = 0u; corner < OUTPUT_CORNERS; corner++) {
            words[draw.corners + number * OUTPUT_CORNERS + corner] = draw.first_evaluated + before.x + corners[corner];
        }
    }
    if (number < draw.vertex_count) {
        in_PrimitiveId = int(draw.first_primitive + find_patch(0u, number) % draw.primitives_per_instance);
        in_PatchVerticesIn = int(INPUT_VERTICES);
        in_TessCoord = tessellated_vertex(outer_levels(address), inner_levels(address), number - before.x);
        run_shader();
        uint record = (draw.first_evaluated + number) * draw.evaluated_words;
        clear(record, CLEARED_WORDS);
        save_outputs(record);
        words[record + OUTPUT_WORDS] = uint(in_PrimitiveId);
    }
}
