// What every kernel of a draw is bound to. Addresses and sizes count words of the scratch memory.

// Invocations in a workgroup, and items in a block of a table.
#define GROUP 64u
// Workgroups in a row of a dispatch.
#define ROW 1024u
// Past the end of any buffer, and the most that a count grows to.
#define NOWHERE 0x3fff0000u
#define NONE 0xffffffffu

#ifdef READ_ONLY
readonly
#endif
layout(set = 4, binding = 0) buffer Scratch { uint words[]; };

// What a stage makes of each of its items: patches, or invocations of the geometry shader.
struct Table {
    uint items;
    // Three words for each item: its vertices, its primitives, and the last vertex that it emitted.
    // The first two then become sums over its block, up to and with the item.
    uint entries;
    // The two sums for each block: at first its own, then those of all the blocks before it.
    uint blocks;
};

layout(set = 4, binding = 1) buffer Draw {
    // From the CPU, in the order of `Parameters`.
    uint elements, instances, first_element, base_vertex, first_instance;
    uint indirect_arguments, first_primitive, draw_index, view_index, bases[2];
    uint index_bytes, first_index, index_count;
    uint vertex_limit, instance_limit;
    uint buffer_starts[8], buffer_elements[8];
    uint primitive_size, primitive_step, restarts;
    uint vertex_words;
    uint patch_words, patches_per_group, evaluated_words, evaluated_corners;
    uint invocations, emitted_words, emitted_corners;

    // Memory from here on is in use until the end of the draw.
    uint temporaries;
    uint primitives_per_instance;
    // The vertex shader's records: one for each element of each instance.
    uint vertices;
    // Where strips restart, two words for each primitive: its first element and its number in its strip.
    uint strips;
    uint patches;
    // The table of the stage that is counting, and that of the stage that is emitting.
    Table counting, counted;
    // The latter's vertices and primitives, and where the corners of those go.
    uint vertex_count, primitive_count, corners;
    // Records by number, which is their address divided by their size.
    uint first_evaluated, next_emitted, emitted_limit;
    bool tessellating;
} draw;

layout(set = 4, binding = 4) readonly buffer Indices { uint indices[]; };

// The index at a position of the draw.
uint index_at(uint element) {
    uint at = draw.first_index + draw.first_element + element;
    return draw.index_bytes == 2u ? indices[at / 2u] >> (at % 2u * 16u) & 0xffffu : indices[at];
}

bool restarts_at(uint element) {
    return draw.restarts != 0u && index_at(element) == (draw.index_bytes == 2u ? 0xffffu : NONE);
}

uint saturating_product(uint a, uint b) {
    return b != 0u && a > NOWHERE / b ? NOWHERE : a * b;
}

uvec2 saturating_sum(uvec2 a, uvec2 b) {
    return min(a + b, NOWHERE);
}

uvec2 load_pair(uint address) {
    return uvec2(words[address], words[address + 1u]);
}

// The vertices and primitives of the counted items up to and with this one.
uvec2 made_through(uint item) {
    return load_pair(draw.counted.blocks + item / GROUP * 2u) + load_pair(draw.counted.entries + item * 3u);
}

// The levels at the start of a patch's record.
vec4 outer_levels(uint address) {
    return uintBitsToFloat(uvec4(load_pair(address), load_pair(address + 2u)));
}

vec2 inner_levels(uint address) {
    return uintBitsToFloat(load_pair(address + 4u));
}

#ifndef READ_ONLY

int in_ViewIndex;

void store_pair(uint address, uvec2 pair) {
    words[address] = pair.x;
    words[address + 1u] = pair.y;
}

void clear(uint address, uint size) {
    for (uint word = 0u; word < size; word++) {
        words[address + word] = 0u;
    }
}

uint group_number() {
    return gl_WorkGroupID.y * ROW + gl_WorkGroupID.x;
}

uint item_number() {
    return group_number() * GROUP + gl_LocalInvocationIndex;
}

#endif
