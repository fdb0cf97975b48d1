// The first half of the prefix sum: within each block of the table.

#include "common.glsl"

layout(local_size_x = GROUP) in;

void main() {
    uint block = item_number(), end = min((block + 1u) * GROUP, draw.counting.items);
    uvec2 total = uvec2(0);
    for (uint item = block * GROUP; item < end; item++) {
        uint entry = draw.counting.entries + item * 3u;
        total += load_pair(entry);
        store_pair(entry, total);
    }
    if (block * GROUP < end) {
        store_pair(draw.counting.blocks + block * 2u, total);
    }
}
