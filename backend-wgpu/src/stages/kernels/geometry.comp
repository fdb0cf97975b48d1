// Runs the geometry shader, once. Each vertex takes the next free record, in whatever order the
// invocations come, and ends with its primitive's id and a link to the vertex emitted before it.

#include "common.glsl"
#include "link.glsl"

layout(local_size_x = GROUP) in;

int in_InvocationId, in_PrimitiveId, out_PrimitiveId;
// The records of the input primitive.
uint inputs[INPUT_VERTICES];
uint vertices = 0u, primitives = 0u, strip_length = 0u, latest = 0u;

void run_shader() {}
void save_outputs(uint address) {}

uint input_vertex(uint vertex) {
    return vertex < INPUT_VERTICES ? inputs[vertex] : NOWHERE;
}

void emit_vertex() {
    if (vertices == MAX_VERTICES) {
        return;
    }
    vertices++;
    strip_length++;
    bool completes = strip_length >= OUTPUT_CORNERS;
    primitives += uint(completes);
    uint number = latest == NONE ? NONE : atomicAdd(draw.next_emitted, 1u);
    if (number >= draw.emitted_limit) {
        // The prefix sum will find that the vertices did not fit.
        latest = NONE;
        return;
    }
    uint record = number * draw.emitted_words;
    clear(record, CLEARED_WORDS);
    save_outputs(record);
    store_pair(record + OUTPUT_WORDS, uvec2(out_PrimitiveId, link(latest, completes, strip_length % 2u == 0u)));
    latest = number;
}

void end_primitive() {
    strip_length = 0u;
}

#if TESSELLATED

void assemble(uint primitive) {
    for (uint corner = 0u; corner < INPUT_VERTICES; corner++) {
        inputs[corner] = words[draw.corners + primitive * INPUT_VERTICES + corner] * draw.evaluated_words;
    }
    in_PrimitiveId = int(words[inputs[0] + INPUT_WORDS]);
}

#else

void assemble(uint primitive) {
    uint id = primitive % draw.primitives_per_instance, instance = primitive / draw.primitives_per_instance;
    uvec2 found = draw.restarts != 0u ? load_pair(draw.strips + 2u * id) : uvec2(id * draw.primitive_step, id);
    uint first = found.x;
    bool odd = found.y % 2u == 1u;
#if STRIP && INPUT_VERTICES == 3
    int order[] = odd ? int[](0, 2, 1) : int[](0, 1, 2);
#elif STRIP && INPUT_VERTICES == 6
    bool is_last = first + 8u > draw.elements || restarts_at(first + 6u) || restarts_at(first + 7u);
    int previous = found.y == 0u ? 1 : -2, next = is_last ? 5 : 6;
    int order[] = odd ? int[](0, 3, 4, next, 2, previous) : int[](0, previous, 2, next, 4, 3);
#else
    int order[] = int[](0, 1, 2, 3, 4, 5);
#endif
    for (uint corner = 0u; corner < INPUT_VERTICES; corner++) {
        inputs[corner] = draw.vertices + (instance * draw.elements + first + uint(order[corner])) * INPUT_WORDS;
    }
    in_PrimitiveId = int(draw.first_primitive + id);
}

#endif

void main() {
    in_ViewIndex = int(draw.view_index);
    uint item = item_number();
    if (item >= draw.counting.items) {
        return;
    }
    in_InvocationId = int(item % INVOCATIONS);
    assemble(item / INVOCATIONS);
#if PASSES_THROUGH
    // The pipeline has no geometry shader, and the one in its place copies the first input.
    out_PrimitiveId = in_PrimitiveId;
    for (uint corner = 0u; corner < OUTPUT_CORNERS; corner++) {
        inputs[0] = inputs[INPUT_VERTICES == 4u ? corner + 1u : INPUT_VERTICES == 6u ? 2u * corner : corner];
        run_shader();
        emit_vertex();
    }
#else
    run_shader();
#endif
    uint entry = draw.counting.entries + item * 3u;
    store_pair(entry, uvec2(vertices, primitives));
    words[entry + 2u] = latest;
}
