// The second half of the prefix sum: over the blocks. It then makes room for what was counted.

#include "common.glsl"
#include "allocate.glsl"

layout(local_size_x = GROUP) in;

shared uvec2 totals[GROUP];

void begin_emitting(uvec2 total) {
    draw.counted = draw.counting;
    draw.vertex_count = total.x;
    draw.primitive_count = total.y;
    bool is_last = !draw.tessellating || draw.invocations == 0u;
    uint corners = draw.tessellating ? draw.evaluated_corners : draw.emitted_corners;
    if (draw.tessellating) {
        draw.first_evaluated = allocate(total.x, draw.evaluated_words, is_last);
    } else {
        // Each vertex has its record already, unless this finds that they did not fit.
        allocate(total.x, draw.emitted_words, true);
    }
    draw.corners = allocate(total.y, corners, is_last) * corners;
    if (!is_last) {
        begin_geometry(total.y);
    }
    dispatch(EMIT, draw.tessellating ? max(total.x, total.y) : draw.counted.items, GROUP);
    draw.tessellating = false;
    if (is_last && allocator.overflow == 0u) {
        arguments.index_count = total.y * corners;
        arguments.instance_count = 1u;
        arguments.first_index = draw.corners;
    }
}

void main() {
    uint thread = gl_LocalInvocationIndex, table = draw.counting.blocks;
    uint blocks = allocator.overflow == 0u ? (draw.counting.items + GROUP - 1u) / GROUP : 0u;
    uvec2 stretch = min((thread + uvec2(0, 1)) * ((blocks + GROUP - 1u) / GROUP), blocks);
    uvec2 total = uvec2(0);
    for (uint block = stretch.x; block < stretch.y; block++) {
        total = saturating_sum(total, load_pair(table + block * 2u));
    }
    totals[thread] = total;
    barrier();
    total = uvec2(0);
    for (uint other = 0u; other < thread; other++) {
        total = saturating_sum(total, totals[other]);
    }
    for (uint block = stretch.x; block < stretch.y; block++) {
        uvec2 own = load_pair(table + block * 2u);
        store_pair(table + block * 2u, total);
        total = saturating_sum(total, own);
    }
    if (thread == GROUP - 1u) {
        begin_emitting(total);
    }
}
