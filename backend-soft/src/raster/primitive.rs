//! A primitive after set-up, and the geometry of the screen that it lies on.

use bytemuck::{Pod, Zeroable};

/// Positions on the screen are snapped to this many bits below a pixel.
pub const SUBPIXEL_BITS: u32 = 8;
/// The side of a pixel in sub-pixels.
pub const SUBPIXELS: i32 = 1 << SUBPIXEL_BITS;
/// The side of a tile in pixels. One row of a tile is one `u64` of coverage.
pub const TILE: u32 = 64;

/// Adding this rounds a small number to an integer, which lands in the lowest bits.
pub const ROUNDER: f64 = (3u64 << 51) as f64;

/// Where the samples of a pixel lie, in sub-pixels from its corner: Vulkan's standard positions.
pub const fn sample_positions(samples: usize) -> &'static [[i32; 2]] {
    match samples {
        1 => &[[128, 128]],
        _ => &[[96, 32], [224, 96], [32, 160], [160, 224]],
    }
}

/// The positions of the set bits, from the lowest up.
#[inline(always)]
pub fn set_bits(mut bits: u64) -> impl Iterator<Item = usize> {
    (0..bits.count_ones()).map(move |_| {
        let lowest = bits.trailing_zeros();
        bits &= bits - 1;
        lowest as usize
    })
}

/// A rectangle of pixels. `right` and `bottom` lie outside it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Rect {
    pub left: i32,
    pub top: i32,
    pub right: i32,
    pub bottom: i32,
}

impl Rect {
    pub fn new(left: u32, top: u32, width: u32, height: u32) -> Self {
        Self {
            left: left as i32,
            top: top as i32,
            right: left.saturating_add(width).min(i32::MAX as u32) as i32,
            bottom: top.saturating_add(height).min(i32::MAX as u32) as i32,
        }
    }

    #[inline(always)]
    pub fn intersect(self, other: Self) -> Self {
        Self {
            left: self.left.max(other.left),
            top: self.top.max(other.top),
            right: self.right.min(other.right),
            bottom: self.bottom.min(other.bottom),
        }
    }

    #[inline(always)]
    pub fn is_empty(self) -> bool {
        (self.left >= self.right) | (self.top >= self.bottom)
    }

    pub fn width(self) -> usize {
        (self.right - self.left) as usize
    }
}

/// What to add to the least and to the most of a shape's sub-pixels along an axis, for them to round
/// down to the first pixel with a sample between them and to the pixel after the last.
#[inline(always)]
pub const fn sample_reach(samples: usize) -> [i32; 2] {
    let inset = if samples == 1 {
        SUBPIXELS / 2
    } else {
        SUBPIXELS / 8
    };
    [inset - 1, SUBPIXELS - inset - 1]
}

/// A convex shape, with its corners in the order top, left, bottom, right. They are whole numbers of
/// sub-pixels, within 2^23.
///
/// A line is a parallelogram and a point is a square. A triangle repeats its top corner.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Outline {
    pub x: [f32; 4],
    pub y: [f32; 4],
}

impl Outline {
    /// The numbers of its corners.
    pub const TOP: u32 = 0;
    pub const LEFT: u32 = 1;
    pub const BOTTOM: u32 = 2;
    pub const RIGHT: u32 = 3;

    /// The shape whose `sides` lie between `top` and `bottom`, one to each side of the line
    /// through those.
    pub fn new(top: [f32; 2], sides: [[f32; 2]; 2], bottom: [f32; 2]) -> Self {
        let on_the_right = usize::from(cross([top, sides[0], bottom]) > 0.0);
        let (left, right) = (sides[on_the_right], sides[1 - on_the_right]);
        Self {
            x: [top[0], left[0], bottom[0], right[0]],
            y: [top[1], left[1], bottom[1], right[1]],
        }
    }

    /// The segment from `start` to `end`, widened by `offset` to each side.
    pub fn parallelogram(start: [f32; 2], end: [f32; 2], offset: [f32; 2]) -> Self {
        let ([upper, lower], down) = (
            [[start, end], [end, start]][usize::from(end[1] < start[1])],
            offset[1].signum(),
        );
        let beside = |[x, y]: [f32; 2], side: f32| [x + side * offset[0], y + side * offset[1]];
        Self::new(
            beside(upper, -down),
            [beside(upper, down), beside(lower, -down)],
            beside(lower, down),
        )
    }

    pub fn square([x, y]: [f32; 2], radius: f32) -> Self {
        let ([left, right], [top, bottom]) = ([x - radius, x + radius], [y - radius, y + radius]);
        Self {
            x: [left, left, right, right],
            y: [top, bottom, bottom, top],
        }
    }

    /// The corner with this number, modulo four.
    #[inline(always)]
    pub fn corner(&self, number: usize) -> [f32; 2] {
        [self.x[number % 4], self.y[number % 4]]
    }

    /// Whether all of a rectangle of pixels is inside.
    #[inline(always)]
    pub fn contains(&self, rect: Rect) -> bool {
        let [left, top, right, bottom] =
            [rect.left, rect.top, rect.right, rect.bottom].map(|at| (at * SUBPIXELS) as f32);

        let is_inside = |point| {
            (0..4).all(|edge| cross([self.corner(edge), self.corner(edge + 1), point]) <= 0.0)
        };
        // Its area is half the cross product of its diagonals. Most shapes are far too small.
        let [first, second] =
            [0, 1].map(|at| [self.x[at + 2] - self.x[at], self.y[at + 2] - self.y[at]]);
        (first[0] * second[1] - first[1] * second[0]).abs() >= (right - left) * (bottom - top)
            && self.y[0] <= top
            && self.y[2] >= bottom
            && [[left, top], [right, top], [left, bottom], [right, bottom]]
                .into_iter()
                .all(is_inside)
    }

    /// Whether a rectangle of pixels is clearly beyond one edge, as most tiles within the bounds of a
    /// long thin shape are.
    #[inline(always)]
    pub fn misses(&self, rect: Rect) -> bool {
        let half = |pixels: i32| (pixels * (SUBPIXELS / 2)) as f32;
        let centre = [half(rect.left + rect.right), half(rect.top + rect.bottom)];
        // A pixel to spare on each side covers all rounding.
        let reach = [rect.right - rect.left, rect.bottom - rect.top].map(|side| half(side + 2));
        (0..4).fold(false, |any, edge| {
            let ([x, y], [to_x, to_y]) = (self.corner(edge), self.corner(edge + 1));
            let (across, down) = (to_x - x, to_y - y);
            let beyond = across * (centre[1] - y) - down * (centre[0] - x);
            any | (beyond > across.abs() * reach[1] + down.abs() * reach[0])
        })
    }

    /// The pixels that may have a sample inside.
    #[inline(always)]
    pub fn bounds(&self, samples: usize) -> Rect {
        let ([before, after], x) = (sample_reach(samples), self.x.map(whole));
        let edges = [
            x[0].min(x[1]).min(x[2]),
            whole(self.y[0]),
            x[0].max(x[2]).max(x[3]),
            whole(self.y[2]),
        ];
        let pixel = |edge: usize, reach: i32| (edges[edge] + reach) >> SUBPIXEL_BITS;
        Rect {
            left: pixel(0, before),
            top: pixel(1, before),
            right: pixel(2, after),
            bottom: pixel(3, after),
        }
    }
}

/// A whole number of sub-pixels as an integer. Unlike `as`, it spends nothing on saturating.
#[inline(always)]
fn whole(subpixels: f32) -> i32 {
    (f64::from(subpixels) + ROUNDER).to_bits() as i32
}

/// Twice the area of a triangle: positive if it winds clockwise on the screen. It is exact for the
/// corners of an [`Outline`].
pub fn cross(corners: [[f32; 2]; 3]) -> f64 {
    let [a, b, c] = corners.map(|corner| corner.map(f64::from));
    (b[0] - a[0]) * (c[1] - a[1]) - (c[0] - a[0]) * (b[1] - a[1])
}

/// Depth over a primitive: its value at one corner of the outline, the *anchor*, and its change per
/// sub-pixel. Rounding grows with the distance from the anchor.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct DepthPlane {
    pub at_anchor: f32,
    pub slopes: [f32; 2],
}

/// The samples of a tiny triangle, which set-up finds for less than scanning would take.
#[derive(Clone, Copy)]
pub struct Stamp {
    /// Its first column, and its first row, which is even.
    pub corner: [i32; 2],
    /// For each pair of rows and each sample, one bit for each pixel.
    pub samples: [u16; 2 * Self::WORDS],
}

impl Stamp {
    /// Its columns.
    pub const WIDTH: usize = 8;
    pub const WORDS: usize = 6;
    /// The bit of [`Primitive::tags`] that is set if there is a stamp.
    pub const TAG: u32 = 1 << Primitive::ANCHOR_BITS;
    /// Where those have the lowest eight bits of its column, and of its row.
    pub const CORNER_SHIFTS: [u32; 2] = [3, 11];

    /// The pairs of rows that it has with so many samples in a pixel.
    #[inline(always)]
    pub const fn row_pairs(samples: usize) -> usize {
        if samples == 1 { 4 } else { 3 }
    }
}

/// All that tiles and fragment programs know of a primitive, in one cache line.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Primitive {
    /// The word addresses of the vertices to interpolate between. The first is not much farther from
    /// the eye than any other. Flat inputs come from a triangle's first one, and from the last one of
    /// a line or a point.
    pub vertices: [u32; 3],
    /// `gl_PrimitiveID`, and [`Primitive::BACK_FACING`].
    pub identity: u32,
    pub depth: DepthPlane,
    /// From the lowest bit up: the corner that is its depth's anchor, the tags of a [`Stamp`], and the
    /// position of its draw in the scene.
    pub tags: u32,
    /// With a stamp, only its top corner is one: the anchor. The words of the others are the stamp's.
    pub outline: Outline,
}

impl Primitive {
    pub const BACK_FACING: u32 = 1 << 31;
    /// The bits of [`Primitive::tags`] that number a corner.
    pub const ANCHOR_BITS: u32 = 2;
    /// Where the position of the draw starts among those.
    pub const DRAW_SHIFT: u32 = 19;
    pub const WORDS: u32 = (size_of::<Self>() / 4) as u32;
    pub const DEPTH_WORD: u32 = (std::mem::offset_of!(Self, depth) / 4) as u32;
    pub const OUTLINE_WORD: u32 = (std::mem::offset_of!(Self, outline) / 4) as u32;

    #[inline(always)]
    pub fn identity(id: u32, back_facing: bool) -> u32 {
        (id & !Self::BACK_FACING) | (u32::from(back_facing) * Self::BACK_FACING)
    }

    /// The position of its draw in the scene.
    #[inline(always)]
    pub fn draw(&self) -> usize {
        (self.tags >> Self::DRAW_SHIFT) as usize
    }

    /// The point at which its depth is [`DepthPlane::at_anchor`].
    #[inline(always)]
    pub fn anchor(&self) -> [f32; 2] {
        self.outline.corner(self.tags as usize)
    }

    /// Its stamp, if it has one, in the tile or the slice whose corner is `origin`.
    #[inline(always)]
    pub fn stamp(&self, origin: [i32; 2]) -> Option<Stamp> {
        let ([_, a, b, c], [_, d, e, f]) = (self.outline.x, self.outline.y);
        // It touches the tile, so the lowest bits of its corner tell where it is.
        let from_origin = |axis: usize| {
            let lowest = (self.tags >> Stamp::CORNER_SHIFTS[axis]) as i8;
            lowest.wrapping_sub(origin[axis] as i8).into()
        };
        (self.tags & Stamp::TAG != 0).then(|| Stamp {
            corner: [from_origin(0), from_origin(1)],
            samples: bytemuck::cast([a, b, c, d, e, f]),
        })
    }

    /// Whether it is sure to have every sample of a rectangle of pixels.
    #[inline(always)]
    pub fn covers(&self, rect: Rect) -> bool {
        self.tags & Stamp::TAG == 0 && self.outline.contains(rect)
    }

    #[inline(always)]
    pub fn is_back_facing(&self) -> bool {
        self.identity & Self::BACK_FACING != 0
    }
}
