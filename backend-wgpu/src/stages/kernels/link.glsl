// The last word of a vertex that a geometry shader emitted.

// Whether the vertex is the last of a primitive, and whether that is an odd triangle of its strip.
const uint COMPLETES = 1u, TURNED = 2u;

uint link(uint previous, bool completes, bool turned) {
    return previous << 2 | (completes ? COMPLETES : 0u) | (turned ? TURNED : 0u);
}

uint link_of(uint vertex) {
    return words[(vertex + 1u) * draw.emitted_words - 1u];
}

uint previous_of(uint vertex) {
    return link_of(vertex) >> 2;
}
