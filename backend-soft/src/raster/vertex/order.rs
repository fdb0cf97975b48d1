//! Which vertices of a list, a strip or a fan make a primitive, and in what order.

use isogfx_api::Topology;
use isogfx_api::backend::RenderPipelineDesc;

/// How a pipeline groups vertices.
#[derive(Clone, Copy, Debug)]
pub struct VertexOrder {
    pub topology: Topology,
    /// Whether the triangles of a strip have its first vertex, the *hub*, in place of their own first.
    pub is_fan: bool,
    pub last_provokes: bool,
    /// Whether an index with every bit set starts anew.
    pub restarts: bool,
}

impl From<Topology> for VertexOrder {
    fn from(topology: Topology) -> Self {
        Self {
            topology,
            is_fan: false,
            last_provokes: false,
            restarts: topology.is_strip(),
        }
    }
}

impl VertexOrder {
    pub fn of(desc: &RenderPipelineDesc) -> Self {
        let plain = Self::from(desc.state.primitive.topology);
        Self {
            is_fan: desc.extra.fan,
            last_provokes: desc.extra.last_vertex_provokes,
            restarts: desc.extra.primitive_restart.unwrap_or(plain.restarts),
            ..plain
        }
    }

    /// Among the elements of an even and of an odd primitive: those that are drawn, the provoking one
    /// first. Every other triangle of a strip is turned over, so that all wind one way.
    #[inline]
    pub fn drawn(self) -> &'static [[usize; 3]; 2] {
        use Topology::*;
        // For the first vertex provoking, and for the last.
        let both = match self.topology {
            PointList | PatchList(_) => &[[[0; 3]; 2]; 2],
            LineList | LineStrip => &[[[0, 1, 1]; 2], [[1, 0, 0]; 2]],
            LineListAdjacency | LineStripAdjacency => &[[[1, 2, 2]; 2], [[2, 1, 1]; 2]],
            TriangleList => &[[[0, 1, 2]; 2], [[2, 0, 1]; 2]],
            TriangleStrip if self.is_fan => &[[[1, 2, 0]; 2], [[2, 0, 1]; 2]],
            TriangleStrip => &[[[0, 1, 2], [0, 2, 1]], [[2, 0, 1], [2, 1, 0]]],
            TriangleListAdjacency => &[[[0, 2, 4]; 2], [[4, 0, 2]; 2]],
            TriangleStripAdjacency => &[[[0, 2, 4], [0, 4, 2]], [[4, 0, 2], [4, 2, 0]]],
        };
        &both[usize::from(self.last_provokes)]
    }

    /// The elements of a triangle of a strip or a fan, in the order of `gl_in`.
    pub fn shaded_triangle(self, is_odd: bool) -> [usize; 3] {
        let mut picks = self.drawn()[usize::from(is_odd)];
        picks.rotate_left(usize::from(self.last_provokes));
        picks
    }

    /// The same with adjacency, given the elements that lie in the triangles before and after it.
    pub fn shaded_with_adjacency(self, is_odd: bool, previous: isize, next: isize) -> [isize; 6] {
        match (is_odd, self.last_provokes) {
            (false, _) => [0, previous, 2, next, 4, 3],
            (true, false) => [0, 3, 4, next, 2, previous],
            (true, true) => [2, previous, 0, 3, 4, next],
        }
    }
}
