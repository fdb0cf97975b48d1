//! Sets up filled triangles sixteen at a time.

use fearless_simd::{f32x16, i32x16, mask32x16, prelude::*, u32x16};
use isogfx_api::{Cull, FrontFace};

use super::clip::ScreenVertex;
use super::packet::OpenPacket;
use super::state::SetupState;
use super::vertex::Vertex;
use crate::raster::primitive::{Outline, Primitive, SUBPIXEL_BITS, TILE, sample_reach, set_bits};

const LANES: usize = 16;

/// Four words for each lane.
type Records = [[u32; 4]; LANES];

/// Triangles that wait to be set up.
#[derive(Default)]
pub struct Triangles {
    /// The first corner of each, then the second and the third.
    corners: [[ScreenVertex; LANES]; 3],
    /// The addresses of the records of each, and its id.
    heads: Records,
    count: usize,
}

/// One corner of each triangle.
#[derive(Clone, Copy)]
struct Corners<S: Simd> {
    x: f32x16<S>,
    y: f32x16<S>,
    depth: f32x16<S>,
    /// As [`ScreenVertex::anchor_cost`].
    anchor_cost: f32x16<S>,
}

impl Triangles {
    /// Adds a triangle, and tells whether there is no room for another.
    #[inline(always)]
    pub fn push(&mut self, [a, b, c]: [Vertex; 3], id: u32) -> bool {
        let lane = self.count % LANES;
        (
            self.corners[0][lane],
            self.corners[1][lane],
            self.corners[2][lane],
        ) = (a.screen, b.screen, c.screen);
        self.heads[lane] = [a.record, b.record, c.record, id];
        self.count += 1;
        self.count == LANES
    }

    /// Moves those that may be seen to `output`.
    #[inline(always)]
    pub fn set_up<S: Simd>(&mut self, simd: S, state: &SetupState<'_>, output: &mut OpenPacket) {
        let (a, b, c) = (self.load(simd, 0), self.load(simd, 1), self.load(simd, 2));
        let (first, second) = (b.minus(a), c.minus(a));
        let area = exact_cross([first.x, first.y], [second.x, second.y]);
        let clockwise = area.simd_gt(0.0);
        let back = if state.primitive.front_face == FrontFace::Clockwise {
            !clockwise
        } else {
            clockwise
        };
        let facing = match state.primitive.cull {
            Cull::None => mask32x16::splat(simd, true),
            Cull::Front => back,
            Cull::Back => !back,
        };
        let scissor = state.scissor;
        let (across, columns) = tiles(
            [a.x, b.x, c.x],
            [scissor.left, scissor.right],
            state.samples,
        );
        let (down, rows) = tiles(
            [a.y, b.y, c.y],
            [scissor.top, scissor.bottom],
            state.samples,
        );
        let waiting = (1 << std::mem::take(&mut self.count)) - 1;
        let kept = (facing & across & down & area.simd_ne(0.0)).to_bitmask() & waiting;
        if kept == 0 {
            return;
        }

        // Each exchange of two corners turns the winding over.
        let (upper, lower, once) = a.sort(b);
        let (top, other, twice) = upper.sort(c);
        let (middle, bottom, thrice) = lower.sort(other);
        let on_the_right = clockwise ^ once ^ twice ^ thrice;
        let (left, right) = (
            top.select(on_the_right, middle),
            middle.select(on_the_right, top),
        );
        let sorted_area = on_the_right.select(area.abs(), -area.abs());
        let ([at_anchor, slope_x, slope_y], [at_middle, at_bottom]) =
            depth_plane([top, middle, bottom], sorted_area);
        let anchor =
            |corner: u32| u32x16::splat(simd, state.draw << Primitive::ANCHOR_BITS | corner);
        let side = on_the_right.select(anchor(Outline::RIGHT), anchor(Outline::LEFT));
        let draw_and_anchor = at_bottom.select(
            anchor(Outline::BOTTOM),
            at_middle.select(side, anchor(Outline::TOP)),
        );
        let planes = interleave([at_anchor, slope_x, slope_y, draw_and_anchor.bitcast()]);
        let xs = interleave([top.x, left.x, bottom.x, right.x]);
        let ys = interleave([top.y, left.y, bottom.y, right.y]);
        let (spans, back) = ((columns | rows << 16).to_array(), back.to_bitmask());

        let start = output.packet.primitives.len();
        output.packet.primitives.extend(set_bits(kept).map(|lane| {
            let [a, b, c, id] = self.heads[lane % LANES];
            let identity = Primitive::identity(id, back >> lane & 1 != 0);
            let words = [
                [a, b, c, identity],
                planes[lane % LANES],
                xs[lane % LANES],
                ys[lane % LANES],
            ];
            bytemuck::cast::<_, Primitive>(words)
        }));
        output
            .spans
            .extend(set_bits(kept).map(|lane| spans[lane % LANES].to_le_bytes()));
        if state.bias.is_some() {
            for (primitive, lane) in output.packet.primitives[start..]
                .iter_mut()
                .zip(set_bits(kept))
            {
                let depths = [0, 1, 2].map(|corner| self.corners[corner][lane].depth);
                primitive.depth.at_anchor += state.depth_bias(depths, primitive.depth.slopes);
            }
        }
    }

    #[inline(always)]
    fn load<S: Simd>(&self, simd: S, corner: usize) -> Corners<S> {
        let [p, q, r, s]: &[[f32; LANES]; 4] = bytemuck::cast_ref(&self.corners[corner]);
        let (first_even, first_odd) = f32x16::load_array_ref(simd, p).deinterleave(*q);
        let (last_even, last_odd) = f32x16::load_array_ref(simd, r).deinterleave(*s);
        let (x, depth) = first_even.deinterleave(last_even);
        let (y, reciprocal_w) = first_odd.deinterleave(last_odd);
        Corners {
            x,
            y,
            depth,
            anchor_cost: reciprocal_w * depth.abs().max(1.0),
        }
    }
}

impl<S: Simd> Corners<S> {
    #[inline(always)]
    fn minus(self, other: Self) -> Self {
        Self {
            x: self.x - other.x,
            y: self.y - other.y,
            depth: self.depth - other.depth,
            ..self
        }
    }

    /// These corners where `mask` is set, and the others elsewhere.
    #[inline(always)]
    fn select(self, mask: mask32x16<S>, other: Self) -> Self {
        Self {
            x: mask.select(self.x, other.x),
            y: mask.select(self.y, other.y),
            depth: mask.select(self.depth, other.depth),
            anchor_cost: mask.select(self.anchor_cost, other.anchor_cost),
        }
    }

    /// The upper corner, the lower one, and whether they changed places.
    #[inline(always)]
    fn sort(self, other: Self) -> (Self, Self, mask32x16<S>) {
        let exchanged = other.y.simd_lt(self.y);
        (
            other.select(exchanged, self),
            self.select(exchanged, other),
            exchanged,
        )
    }
}

/// The depth at each triangle's anchor and its two slopes, given twice its signed area. The masks tell
/// where the second corner makes a better anchor than the first, and the third than both.
#[inline(always)]
fn depth_plane<S: Simd>(
    [a, b, c]: [Corners<S>; 3],
    area: f32x16<S>,
) -> ([f32x16<S>; 3], [mask32x16<S>; 2]) {
    let at_b = b.anchor_cost.simd_lt(a.anchor_cost);
    let at_c = c.anchor_cost.simd_lt(b.select(at_b, a).anchor_cost);
    // The corners turn until the anchor is first, which keeps the area.
    let anchor = c.select(at_c, b.select(at_b, a));
    let first = a.select(at_c, c.select(at_b, b)).minus(anchor);
    let second = b.select(at_c, a.select(at_b, c)).minus(anchor);
    let slope_x = exact_cross([first.depth, first.y], [second.depth, second.y]) / area;
    let slope_y = exact_cross([first.x, first.depth], [second.x, second.depth]) / area;
    ([anchor.depth, slope_x, slope_y], [at_b, at_c])
}

/// The cross product of two vectors, rounded only once. So its sign is right, and it keeps its
/// precision for the edges of a thin triangle.
#[inline(always)]
fn exact_cross<S: Simd>([x1, y1]: [f32x16<S>; 2], [x2, y2]: [f32x16<S>; 2]) -> f32x16<S> {
    let (x1, y1, x2, y2) = (x1.widen(), y1.widen(), x2.widen(), y2.widen());
    (x1.0 * y2.0 - x2.0 * y1.0).narrow(x1.1 * y2.1 - x2.1 * y1.1)
}

/// Along one axis: whether any sample within `limits` lies between the corners, and two bytes with
/// the first and the last tile that has one.
#[inline(always)]
fn tiles<S: Simd>(
    [a, b, c]: [f32x16<S>; 3],
    limits: [i32; 2],
    samples: usize,
) -> (mask32x16<S>, i32x16<S>) {
    let [before, after] = sample_reach(samples);
    let first = ((a.min(b).min(c).to_int::<i32x16<S>>() + before) >> SUBPIXEL_BITS).max(limits[0]);
    let end = ((a.max(b).max(c).to_int::<i32x16<S>>() + after) >> SUBPIXEL_BITS).min(limits[1]);
    (
        first.simd_lt(end),
        first >> TILE.ilog2() | (end - 1) >> TILE.ilog2() << 8,
    )
}

#[inline(always)]
fn interleave<S: Simd>([p, q, r, s]: [f32x16<S>; 4]) -> Records {
    let ((first_even, last_even), (first_odd, last_odd)) = (p.interleave(r), q.interleave(s));
    let ((p, q), (r, s)) = (
        first_even.interleave(first_odd),
        last_even.interleave(last_odd),
    );
    bytemuck::cast([p.to_array(), q.to_array(), r.to_array(), s.to_array()])
}
