// The first kernel of a draw: reads indirect arguments, finds the primitives and makes room.

#include "common.glsl"
#include "allocate.glsl"

#define THREADS 256u
layout(local_size_x = THREADS) in;

layout(set = 4, binding = 5) readonly buffer Indirect { uint indirect[]; };

// For the stretch of elements of each thread: where its last strip starts, and its primitives.
shared uint strip_starts[THREADS], primitive_counts[THREADS];

bool is_within(uint first, uint count, uint limit) {
    return count <= limit && first <= limit - count;
}

void read_indirect_arguments() {
    uint at = draw.indirect_arguments;
    bool indexed = draw.index_bytes != 0u;
    draw.elements = indirect[at];
    draw.instances = indirect[at + 1u];
    draw.first_element = indirect[at + 2u];
    draw.base_vertex = indexed ? indirect[at + 3u] : 0u;
    draw.first_instance = indirect[at + 3u + uint(indexed)];
    draw.bases = uint[](indexed ? draw.base_vertex : draw.first_element, draw.first_instance);
    if (draw.instances == 0u
        || !is_within(draw.first_element, draw.elements, indexed ? draw.index_count : draw.vertex_limit)
        || !is_within(draw.first_instance, draw.instances, draw.instance_limit)) {
        draw.elements = 0u;
    }
}

// Goes through a stretch of elements, in which `strip` starts the first strip, and counts the
// primitives that end there on from `number`.
uint find_primitives(uvec2 stretch, uint strip, uint number, bool list) {
    for (uint element = stretch.x; element < stretch.y; element++) {
        if (restarts_at(element)) {
            strip = element + 1u;
        } else if (element + 1u - strip >= draw.primitive_size) {
            uint first = element + 1u - draw.primitive_size;
            if ((first - strip) % draw.primitive_step == 0u) {
                if (list) {
                    store_pair(draw.strips + 2u * number, uvec2(first, (first - strip) / draw.primitive_step));
                }
                number++;
            }
        }
    }
    return number;
}

void main() {
    uint thread = gl_LocalInvocationIndex;
    if (thread == 0u) {
        draw.temporaries = uint(words.length());
        if (draw.indirect_arguments != NONE) {
            read_indirect_arguments();
        }
        uint vertices = saturating_product(draw.elements, draw.instances);
        draw.vertices = allocate_temporary(vertices, draw.vertex_words);
        draw.strips = allocate_temporary(min(draw.elements * draw.restarts, NOWHERE), 2u);
        dispatch(VERTICES, vertices, GROUP);
        if (allocator.overflow != 0u) {
            draw.elements = 0u;
        }
    }
    memoryBarrierBuffer();
    barrier();

    uint searched = draw.elements * draw.restarts;
    uvec2 stretch = min((thread + uvec2(0, 1)) * ((searched + THREADS - 1u) / THREADS), searched);
    // Threads with nothing to search skip the sums below, but for the last, which needs the total.
    uint before = stretch.x < stretch.y || thread == THREADS - 1u ? thread : 0u;
    uint strip = 0u, number = 0u;
    for (uint element = stretch.x; element < stretch.y; element++) {
        strip = restarts_at(element) ? element + 1u : strip;
    }
    strip_starts[thread] = strip;
    barrier();
    strip = 0u;
    for (uint other = 0u; other < before; other++) {
        strip = max(strip, strip_starts[other]);
    }
    primitive_counts[thread] = find_primitives(stretch, strip, 0u, false);
    barrier();
    for (uint other = 0u; other < before; other++) {
        number += primitive_counts[other];
    }
    number = find_primitives(stretch, strip, number, true);

    if (thread == THREADS - 1u) {
        if (draw.restarts == 0u && draw.elements >= draw.primitive_size) {
            number = (draw.elements - draw.primitive_size) / draw.primitive_step + 1u;
        }
        draw.primitives_per_instance = number;
        uint primitives = saturating_product(number, draw.instances);
        draw.tessellating = draw.patch_words != 0u;
        if (draw.tessellating) {
            draw.patches = allocate_temporary(primitives, draw.patch_words);
            begin_counting(primitives, draw.patches_per_group);
        } else {
            begin_geometry(primitives);
        }
    }
}
