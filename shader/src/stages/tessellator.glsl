// The tessellator, by Vulkan's rules. It keeps no state: any vertex or primitive of a patch follows
// from the patch's levels and its own number, so all can be made in parallel.
//
// A triangle is a nest of rings, numbered from the centre outwards. A quad is a grid, and then one
// ring around it. A ring's sides run in the order v = 0, then u = 1 or w = 0, and so on round.
//
// Coordinates are whole multiples of 2^-23. So they sum to exactly 1, `1 - u` is exact, two patches
// divide a shared edge alike from either end, and every device computes the same bits.

const uint ONE = 1u << 23;

// The level that cuts an edge into the fewest segments above one.
const float JUST_ABOVE_ONE = 1.0 + 1.0 / 65536.0;

// `a / b`. The half keeps it exact for small numbers, however a device rounds.
uint quotient(uint a, uint b) {
    return uint(int((float(int(a)) + 0.5) / float(int(b))));
}

// The square root of `a / 3`, rounded down. It is exact as `quotient` is.
uint root_of_third(uint a) {
    return uint(int(sqrt((float(int(a)) + 0.5) / 3.0)));
}

// `part / whole` as a coordinate.
uint ratio(uint part, uint whole) {
    return (part * ONE + whole / 2u) / whole;
}

vec3 coordinates(uint u, uint v, uint w) {
    return vec3(ivec3(u, v, w)) * (1.0 / float(ONE));
}

// A level within the range of the spacing. NaN becomes the lowest.
float clamped(float level) {
    const float lowest = float(1 + EVEN);
    return level > lowest ? min(level, float(MAX_LEVEL - ODD)) : lowest;
}

// Into how many segments a clamped level cuts an edge.
uint segments(float level) {
    uint count = uint(int(ceil(level)));
    return (count + EVEN & ~uint(EVEN)) | uint(ODD);
}

// Where a point lies on an edge with this clamped level.
uint place(float level, uint point) {
    uint count = segments(level);
    uint near = min(point, count - point);
    uint at = ratio(near, count);
#if EVEN || ODD
    // Between two whole levels, points move from their places on the coarser edge, and one point of
    // each half splits in two. The one that splits spreads the new segments evenly.
    uint coarser = max(count, 3u) - 2u;
    uint pairs = coarser / 2u;
    uint split = pairs == 0u ? 0u : 2u * (pairs - (1u << findMSB(pairs))) + 1u;
    uint before = ratio(near - uint(near > split), coarser);
    at += uint(int(float(int(before - at)) * ((float(int(count)) - level) * 0.5)));
    // Other levels decide whether an inner level of 1 is raised, and must not change the inside.
    at = level > JUST_ABOVE_ONE ? at : before;
#endif
    return near == point ? at : ONE - at;
}

#if ISOLINES

uint line_count(vec4 outer) {
    return uint(int(ceil(clamp(outer.x, 1.0, float(MAX_LEVEL)))));
}

uvec2 domain_counts(vec4 outer, vec2 inner) {
    uint length = segments(clamped(outer.y));
    return outer.x > 0.0 && outer.y > 0.0 ? line_count(outer) * uvec2(length + 1u, length) : uvec2(0);
}

vec3 tessellated_vertex(vec4 outer, vec2 inner, uint number) {
    float level = clamped(outer.y);
    uint points = segments(level) + 1u;
    uint line = quotient(number, points);
    return coordinates(place(level, number - line * points), ratio(line, line_count(outer)), 0u);
}

uvec3 domain_primitive(vec4 outer, vec2 inner, uint number) {
    return number + quotient(number, segments(clamped(outer.y))) + uvec3(0, 1, 1);
}

#else

struct Patch {
    // The clamped level and the segments of each side of the outer ring.
    vec4 side_levels;
    uvec4 sides;
    // The same across the inside, along u and along v. A triangle has one for both.
    vec2 inner_levels;
    uvec2 inner;
};

uint sum(uvec4 sides) {
    return sides.x + sides.y + sides.z + sides.w;
}

Patch rounded(vec4 outer, vec2 inner) {
    vec4 levels = vec4(clamped(outer.x), clamped(outer.y), clamped(outer.z), clamped(outer.w));
#if QUADS
    levels = levels.yzwx;
#else
    levels = levels.yzxx;
    inner = inner.xx;
#endif
    inner = vec2(clamped(inner.x), clamped(inner.y));
    // Unless the whole patch stays in one piece, an inner level of 1 counts as just above 1.
    float highest = max(max(max(levels.x, levels.y), max(levels.z, levels.w)), max(inner.x, inner.y));
    inner = max(inner, highest > 1.0 ? JUST_ABOVE_ONE : 1.0);
    uvec4 sides = uvec4(segments(levels.x), segments(levels.y), segments(levels.z), segments(levels.w) * QUADS);
    return Patch(levels, sides, inner, uvec2(segments(inner.x), segments(inner.y)));
}

// The sum of the sides before `side`.
uint start_of(uvec4 sides, uint side) {
    return sum(mix(uvec4(0), sides, lessThan(uvec4(0, 1, 2, 3), uvec4(side))));
}

// The side that position `at` of a ring is on, and how far along it.
uvec2 locate(uvec4 sides, uint at) {
    uint side = uint(at >= sides.x) + uint(at >= sides.x + sides.y) + uint(at >= sum(sides) - sides.w);
    return uvec2(side, at - start_of(sides, side));
}

// The position in a ring of a point on one of its sides.
uint position_in(uvec4 sides, uint side, uint along) {
    uint at = start_of(sides, side) + along;
    return at == sum(sides) ? 0u : at;
}

// A triangle between two rings. It has one segment of either, and a point of the other.
struct Stitch {
    uint side;
    // Where its first two vertices are on that side of the outer ring and of the inner.
    uint outer;
    uint inner;
    // Whether the third is the next on the outer ring, else the next on the inner.
    bool outer_segment;
};

Stitch stitch(uvec4 outer, uvec4 inner, uint number) {
    uvec2 at = locate(outer + inner, number);
    // Along a side, the outer ring keeps its share of the triangles so far.
    uint share = outer[at.x], total = share + inner[at.x];
    uint scaled = 2u * at.y * share + total - 1u;
    uint taken = quotient(scaled, 2u * total);
    return Stitch(at.x, taken, at.y - taken, scaled + 2u * share >= (taken + 1u) * 2u * total);
}

// The corners of a stitch, given the first vertex of its outer ring and its two inner vertices.
uvec3 corners_of(Stitch it, uint first, uvec4 outer, uint inner, uint next_inner) {
    uint next_outer = first + position_in(outer, it.side, it.outer + 1u);
    return uvec3(first + position_in(outer, it.side, it.outer), it.outer_segment ? next_outer : next_inner, inner);
}

#if QUADS

uvec2 domain_counts(vec4 outer, vec2 inner) {
    Patch it = rounded(outer, inner);
    uint vertices = (it.inner.x - 1u) * (it.inner.y - 1u);
    // Euler's formula.
    uvec2 counts = uvec2(vertices, 2u * vertices - 2u) + sum(it.sides);
    return all(greaterThan(outer, vec4(0))) ? counts : uvec2(0);
}

vec3 tessellated_vertex(vec4 outer, vec2 inner, uint number) {
    Patch it = rounded(outer, inner);
    uvec2 grid = it.inner - 1u;
    if (number < grid.x * grid.y) {
        uint row = quotient(number, grid.x);
        uint u = place(it.inner_levels.x, number - row * grid.x + 1u);
        return coordinates(u, place(it.inner_levels.y, row + 1u), 0u);
    }
    uvec2 at = locate(it.sides, number - grid.x * grid.y);
    uint along = place(it.side_levels[at.x], at.y);
    return coordinates(uvec4(along, ONE, ONE - along, 0)[at.x], uvec4(0, along, ONE, ONE - along)[at.x], 0u);
}

// The vertex at a point of the border of a grid of `cells`.
uint grid_border(uvec2 cells, uint side, uint along) {
    uint x = uvec4(along, cells.x, cells.x - along, 0)[side];
    return uvec4(0, along, cells.y, cells.y - along)[side] * (cells.x + 1u) + x;
}

uvec3 domain_primitive(vec4 outer, vec2 inner, uint number) {
    Patch it = rounded(outer, inner);
    if (it.inner.x == 1u) {
        return uvec3(number, number + 1u, 3);
    }
    uvec2 cells = it.inner - 2u;
    if (number < 2u * cells.x * cells.y) {
        uint y = quotient(number / 2u, cells.x), x = number / 2u - y * cells.x;
        uvec4 cell = number / 2u + y + uvec4(0, 1, cells.x + 2u, cells.x + 1u);
        // Diagonals lean toward the centre. In a middle row or column they go as a stitch's do.
        ivec2 offset = ivec2(2u * uvec2(x, y) + 1u - cells);
        cell = offset.y != 0 && offset.x * offset.y >= 0 ? cell : cell.yzwx;
        return number % 2u == 0u ? cell.xyz : cell.xzw;
    }
    Stitch piece = stitch(it.sides, cells.xyxy, number - 2u * cells.x * cells.y);
    return corners_of(
        piece, (cells.x + 1u) * (cells.y + 1u), it.sides,
        grid_border(cells, piece.side, piece.inner), grid_border(cells, piece.side, piece.inner + 1u));
}

#else

// A ring is named by the segments on each of its sides. Each has two more than the one inside it.

uint vertices_inside(uint ring) {
    return (3u * (ring - 1u) * (ring - 1u) + 3u) / 4u;
}

uint triangles_inside(uint ring) {
    return 3u * (ring - 2u) * (ring - 2u) / 2u;
}

// The first ring of a patch that is not smaller than `least`, or else the outer one.
uint ring_from(Patch it, uint least) {
    return min(least + ((least ^ it.inner.x) & 1u), it.inner.x);
}

uvec4 sides_of(Patch it, uint ring) {
    return ring == it.inner.x ? it.sides : uvec4(ring, ring, ring, 0);
}

uvec2 domain_counts(vec4 outer, vec2 inner) {
    Patch it = rounded(outer, inner);
    uint vertices = vertices_inside(it.inner.x);
    // Euler's formula.
    uvec2 counts = uvec2(vertices, 2u * vertices - 2u) + sum(it.sides);
    return all(greaterThan(outer.xyz, vec3(0))) ? counts : uvec2(0);
}

vec3 tessellated_vertex(vec4 outer, vec2 inner, uint number) {
    Patch it = rounded(outer, inner);
    uint ring = ring_from(it, root_of_third(4u * number));
    uvec2 at = ring == 0u ? uvec2(0) : locate(sides_of(it, ring), number - vertices_inside(ring));
    // A ring's corners lie straight across from this point of the edges that meet there.
    uint inset = (it.inner.x - ring) / 2u;
    uint third = (place(it.inner_levels.x, inset) + 1u) / 3u;
    uint along = place(inset == 0u ? it.side_levels[at.x] : it.inner_levels.x, inset + at.y) - third;
    vec3 point = coordinates(along, 2u * third, ONE - along - 2u * third);
    return at.x == 0u ? point : at.x == 1u ? point.zxy : point.yzx;
}

uvec3 domain_primitive(vec4 outer, vec2 inner, uint number) {
    Patch it = rounded(outer, inner);
    uint ring = ring_from(it, root_of_third(2u * number + 1u) + 1u);
    if (ring == 1u) {
        return uvec3(2, 0, 1);
    }
    uvec4 around = sides_of(it, ring), within = sides_of(it, ring - 2u);
    Stitch piece = stitch(around, within, number - triangles_inside(ring));
    uint first = vertices_inside(ring), first_within = first - max(sum(within), 1u);
    return corners_of(
        piece, first, around,
        first_within + position_in(within, piece.side, piece.inner),
        first_within + position_in(within, piece.side, piece.inner + 1u));
}

#endif
#endif

// How many vertices and how many primitives a patch becomes. A discarded one has none.
uvec2 tessellated_counts(vec4 outer, vec2 inner) {
    uvec2 counts = domain_counts(outer, inner);
    return POINT_MODE == 1 ? counts.xx : counts;
}

// The numbers of a primitive's vertices. A line uses two, and a point one.
uvec3 tessellated_primitive(vec4 outer, vec2 inner, uint number) {
#if POINT_MODE
    return uvec3(number);
#elif ISOLINES || CLOCKWISE
    return domain_primitive(outer, inner, number);
#else
    return domain_primitive(outer, inner, number).xzy;
#endif
}
