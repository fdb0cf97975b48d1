// Follows the vertices of each geometry shader invocation back, and lists its primitives in order.

#include "common.glsl"
#include "link.glsl"

layout(local_size_x = GROUP) in;

void main() {
    uint item = item_number();
    if (item >= draw.counted.items) {
        return;
    }
    uvec2 through = made_through(item), before = item == 0u ? uvec2(0) : made_through(item - 1u);
    uint size = draw.emitted_corners, address = draw.corners + through.y * size;
    uint vertex = words[draw.counted.entries + item * 3u + 2u];
    for (uint number = before.x; number < through.x; number++) {
        uint flags = link_of(vertex), previous = previous_of(vertex);
        if ((flags & COMPLETES) != 0u) {
            address -= size;
            if (size == 1u) {
                words[address] = vertex;
            } else if (size == 2u) {
                store_pair(address, uvec2(previous, vertex));
            } else {
                words[address] = previous_of(previous);
                store_pair(address + 1u, (flags & TURNED) != 0u ? uvec2(vertex, previous) : uvec2(previous, vertex));
            }
        }
        vertex = previous;
    }
}
