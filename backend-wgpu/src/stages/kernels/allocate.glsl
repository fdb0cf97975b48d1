// Allocates the scratch memory and sizes the dispatches. One invocation at a time uses this.
//
// What the render pass will draw is kept at the bottom of the memory. What a draw needs only on the
// way there is taken from the top, and is free again for the next draw.

layout(set = 4, binding = 2) buffer Allocator {
    // After an overflow, a size that would not have been too much; else 0.
    uint overflow;
    uint kept;
} allocator;

// In the order of `DispatchSize`.
const uint VERTICES = 0u, COUNT = 1u, SUM = 2u, EMIT = 3u;

layout(set = 4, binding = 3) buffer Arguments {
    uvec3 workgroups[4];
    uint index_count, instance_count, first_index;
} arguments;

// Whether there is room for `size` more words. Once there is not, the pass runs no more stages.
bool fits(uint size) {
    if (allocator.overflow == 0u && size > draw.temporaries - allocator.kept) {
        allocator.overflow = allocator.kept + size + (uint(words.length()) - draw.temporaries);
    }
    return allocator.overflow == 0u;
}

// Room for `count` records of `size` words. It gives the number of the first.
uint allocate(uint count, uint size, bool keep) {
    if (!fits(saturating_product(count + 1u, size))) {
        return 0u;
    }
    if (keep) {
        uint first = (allocator.kept + size - 1u) / size;
        allocator.kept = (first + count) * size;
        return first;
    }
    uint first = draw.temporaries / size - count;
    draw.temporaries = first * size;
    return first;
}

// Room until the end of the draw. It gives the address.
uint allocate_temporary(uint count, uint size) {
    return allocate(count, size, false) * size;
}

void dispatch(uint slot, uint items, uint per_group) {
    uint groups = allocator.overflow == 0u ? (items + per_group - 1u) / per_group : 0u;
    arguments.workgroups[slot] = uvec3(min(groups, ROW), (groups + ROW - 1u) / ROW, 1);
}

void begin_counting(uint items, uint per_group) {
    uint blocks = (items + GROUP - 1u) / GROUP;
    draw.counting = Table(items, allocate_temporary(items, 3u), allocate_temporary(blocks, 2u));
    dispatch(COUNT, items, per_group);
    dispatch(SUM, blocks, GROUP);
}

// The geometry shader may fill all the memory that is left.
void begin_geometry(uint primitives) {
    draw.next_emitted = allocate(0u, draw.emitted_words, true);
    begin_counting(saturating_product(primitives, draw.invocations), GROUP);
    draw.emitted_limit = draw.temporaries / draw.emitted_words;
}
