// Runs the tessellation control shader, and counts what the tessellator will make of each patch.

#include "common.glsl"
#include "tessellator.glsl"

layout(local_size_x = PATCHES_PER_GROUP * OUTPUT_VERTICES) in;

int in_InvocationId, in_PrimitiveId, in_PatchVerticesIn;
uint first_input, address;

void run_shader() {}

uint input_vertex(uint vertex) {
    return vertex < INPUT_VERTICES ? first_input + vertex * INPUT_WORDS : NOWHERE;
}

uint output_patch() {
    return address;
}

uint output_vertex(uint vertex) {
    return vertex < OUTPUT_VERTICES ? address + PATCH_WORDS + vertex * OUTPUT_WORDS : NOWHERE;
}

void main() {
    in_ViewIndex = int(draw.view_index);
    uint number = group_number() * PATCHES_PER_GROUP, invocation = gl_LocalInvocationIndex;
    // A shader with barriers has its workgroup to itself, so that they are in uniform control flow.
#if PATCHES_PER_GROUP > 1
    number += invocation / OUTPUT_VERTICES;
    invocation %= OUTPUT_VERTICES;
#endif
    uint primitive = number % draw.primitives_per_instance, instance = number / draw.primitives_per_instance;
    in_InvocationId = int(invocation);
    in_PrimitiveId = int(draw.first_primitive + primitive);
    in_PatchVerticesIn = int(INPUT_VERTICES);
    first_input = draw.vertices + (instance * draw.elements + primitive * INPUT_VERTICES) * INPUT_WORDS;
    address = draw.patches + number * draw.patch_words;

    bool exists = number < draw.counting.items;
    if (exists) {
        clear(output_vertex(invocation), OUTPUT_WORDS);
        clear(address, invocation == 0u ? PATCH_WORDS : 0u);
    }
    barrier();
    if (exists) {
        run_shader();
    }
    barrier();
    if (exists && invocation == 0u) {
        uvec2 counts = tessellated_counts(outer_levels(address), inner_levels(address));
        store_pair(draw.counting.entries + number * 3u, counts);
    }
}
