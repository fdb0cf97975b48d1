//! Sets up filled triangles sixteen at a time.

use fearless_simd::{f32x16, i32x16, mask32x16, prelude::*, u32x16};
use isogfx_api::{Cull, FrontFace};

use super::clip::ScreenVertex;
use super::packet::OpenPacket;
use super::stamps::{Extent, Stamps};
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
    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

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
        let across = extent(
            [a.x, b.x, c.x],
            [scissor.left, scissor.right],
            state.samples,
        );
        let down = extent(
            [a.y, b.y, c.y],
            [scissor.top, scissor.bottom],
            state.samples,
        );
        let waiting = (1 << std::mem::take(&mut self.count)) - 1;
        let has_pixels = across.first.simd_lt(across.end) & down.first.simd_lt(down.end);
        let mut kept = (facing & has_pixels & area.simd_ne(0.0)).to_bitmask() & waiting;
        let (p, q) = (c.select(clockwise, b), b.select(clockwise, c));
        let corners = [[a.x, a.y], [p.x, p.y], [q.x, q.y]];
        let stamps = match state.samples {
            _ if !state.makes_stamps => None,
            1 => Stamps::find::<1>(simd, corners, [across, down], kept),
            _ => Stamps::find::<4>(simd, corners, [across, down], kept),
        };
        kept &= !stamps.as_ref().map_or(0, |stamps| stamps.empty);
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
        let (anchor, [slope_x, slope_y], [at_middle, at_bottom]) =
            depth_plane([top, middle, bottom], sorted_area);
        let number = |corner: u32| u32x16::splat(simd, corner);
        let side = on_the_right.select(number(Outline::RIGHT), number(Outline::LEFT));
        let mut tags = at_bottom.select(
            number(Outline::BOTTOM),
            at_middle.select(side, number(Outline::TOP)),
        );
        let mut outline = [
            [top.x, left.x, bottom.x, right.x],
            [top.y, left.y, bottom.y, right.y],
        ];
        if let Some(Stamps {
            fit,
            words,
            tags: of_stamp,
            ..
        }) = stamps
        {
            tags = fit.select(of_stamp, tags);
            for (axis, at) in [anchor.x, anchor.y].into_iter().enumerate() {
                let [first, others @ ..] = &mut outline[axis];
                *first = fit.select(at, *first);
                for (corner, word) in others.iter_mut().zip(&words[3 * axis..]) {
                    *corner = fit.select(word.bitcast(), *corner);
                }
            }
        }
        let tags = tags | state.draw << Primitive::DRAW_SHIFT;
        let planes = interleave([anchor.depth, slope_x, slope_y, tags.bitcast()]);
        let (xs, ys) = (interleave(outline[0]), interleave(outline[1]));
        let (spans, back) = (
            (tiles(across) | tiles(down) << 16).to_array(),
            back.to_bitmask(),
        );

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

/// Each triangle's anchor and the two slopes of its depth, given twice its signed area. The masks tell
/// where the second corner makes a better anchor than the first, and the third than both.
#[inline(always)]
fn depth_plane<S: Simd>(
    [a, b, c]: [Corners<S>; 3],
    area: f32x16<S>,
) -> (Corners<S>, [f32x16<S>; 2], [mask32x16<S>; 2]) {
    let at_b = b.anchor_cost.simd_lt(a.anchor_cost);
    let at_c = c.anchor_cost.simd_lt(b.select(at_b, a).anchor_cost);
    // The corners turn until the anchor is first, which keeps the area.
    let anchor = c.select(at_c, b.select(at_b, a));
    let first = a.select(at_c, c.select(at_b, b)).minus(anchor);
    let second = b.select(at_c, a.select(at_b, c)).minus(anchor);
    let slope_x = exact_cross([first.depth, first.y], [second.depth, second.y]) / area;
    let slope_y = exact_cross([first.x, first.depth], [second.x, second.depth]) / area;
    (anchor, [slope_x, slope_y], [at_b, at_c])
}

/// The cross product of two vectors, rounded only once. So its sign is right, and it keeps its
/// precision for the edges of a thin triangle.
#[inline(always)]
fn exact_cross<S: Simd>([x1, y1]: [f32x16<S>; 2], [x2, y2]: [f32x16<S>; 2]) -> f32x16<S> {
    let (x1, y1, x2, y2) = (x1.widen(), y1.widen(), x2.widen(), y2.widen());
    (x1.0 * y2.0 - x2.0 * y1.0).narrow(x1.1 * y2.1 - x2.1 * y1.1)
}

/// The extent of corners along one axis, within the `limits` of a scissor.
#[inline(always)]
fn extent<S: Simd>([a, b, c]: [f32x16<S>; 3], limits: [i32; 2], samples: usize) -> Extent<S> {
    let ([before, after], least, most) = (sample_reach(samples), a.min(b).min(c), a.max(b).max(c));
    Extent {
        subpixels: most - least,
        first: ((least.to_int::<i32x16<S>>() + before) >> SUBPIXEL_BITS).max(limits[0]),
        end: ((most.to_int::<i32x16<S>>() + after) >> SUBPIXEL_BITS).min(limits[1]),
    }
}

/// Two bytes with the first and the last tile of an extent.
#[inline(always)]
fn tiles<S: Simd>(Extent { first, end, .. }: Extent<S>) -> i32x16<S> {
    first >> TILE.ilog2() | (end - 1) >> TILE.ilog2() << 8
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
