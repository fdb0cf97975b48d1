//! A primitive after set-up, and the geometry of the screen that it lies on.

use bytemuck::{Pod, Zeroable};

/// Positions on the screen are snapped to this many bits below a pixel.
pub const SUBPIXEL_BITS: u32 = 8;
/// The side of a pixel in sub-pixels.
pub const SUBPIXELS: i32 = 1 << SUBPIXEL_BITS;
/// The side of a tile in pixels. One row of a tile is one `u64` of coverage.
pub const TILE: u32 = 64;

/// Where the samples of a pixel lie, in sub-pixels from its corner: Vulkan's standard positions.
pub const fn sample_positions(samples: usize) -> &'static [[i32; 2]] {
    match samples {
        1 => &[[128, 128]],
        _ => &[[96, 32], [224, 96], [32, 160], [160, 224]],
    }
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
            right: (left + width) as i32,
            bottom: (top + height) as i32,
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

/// A convex shape in sub-pixels, bounded by the chains top, left, bottom and top, right, bottom.
///
/// A line is a parallelogram and a point is a square. A triangle repeats its top corner.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Outline {
    pub top: [i32; 2],
    pub bottom: [i32; 2],
    pub left: [i32; 2],
    pub right: [i32; 2],
}

impl Outline {
    #[inline(always)]
    pub fn triangle(corners: [[i32; 2]; 3]) -> Self {
        let [a, b, c] = corners.map(sort_key);
        let (top, bottom) = (a.min(b).min(c), a.max(b).max(c));
        Self::from_keys(top, bottom, [a ^ b ^ c ^ top ^ bottom, top])
    }

    /// The segment from `start` to `end`, widened by `offset` to each side.
    pub fn parallelogram(start: [i32; 2], end: [i32; 2], offset: [i32; 2]) -> Self {
        let mut keys = [(start, 1), (start, -1), (end, 1), (end, -1)]
            .map(|([x, y], side)| sort_key([x + side * offset[0], y + side * offset[1]]));
        keys.sort_unstable();
        Self::from_keys(keys[0], keys[3], [keys[1], keys[2]])
    }

    pub fn square([x, y]: [i32; 2], radius: i32) -> Self {
        Self {
            top: [x - radius, y - radius],
            bottom: [x + radius, y + radius],
            left: [x - radius, y + radius],
            right: [x + radius, y - radius],
        }
    }

    #[inline(always)]
    fn from_keys(top: i64, bottom: i64, [one, other]: [i64; 2]) -> Self {
        let corner = |key: i64| [key as i32 ^ i32::MIN, (key >> 32) as i32];
        let (top, bottom) = (corner(top), corner(bottom));
        let on_the_right = cross(top, corner(one), bottom) > 0;
        let left = std::hint::select_unpredictable(on_the_right, other, one);
        Self {
            top,
            bottom,
            left: corner(left),
            right: corner(left ^ one ^ other),
        }
    }

    /// The pixels that may have a sample inside.
    #[inline(always)]
    pub fn bounds(&self, samples: usize) -> Rect {
        let xs = [self.top[0], self.bottom[0]];
        let least = [self.left[0].min(xs[0]).min(xs[1]), self.top[1]];
        let most = [self.right[0].max(xs[0]).max(xs[1]), self.bottom[1]];
        pixel_bounds(least, most, samples)
    }
}

/// Orders corners from top to bottom, and then from left to right.
#[inline(always)]
fn sort_key([x, y]: [i32; 2]) -> i64 {
    i64::from(y) << 32 | i64::from((x ^ i32::MIN) as u32)
}

/// Twice the area of a triangle: positive if it winds clockwise on the screen.
#[inline(always)]
pub fn cross(a: [i32; 2], b: [i32; 2], c: [i32; 2]) -> i64 {
    i64::from(b[0] - a[0]) * i64::from(c[1] - a[1])
        - i64::from(c[0] - a[0]) * i64::from(b[1] - a[1])
}

/// The pixels with a sample from `least` up to, but not at, `most`.
#[inline(always)]
pub fn pixel_bounds(least: [i32; 2], most: [i32; 2], samples: usize) -> Rect {
    let inset = if samples == 1 {
        SUBPIXELS / 2
    } else {
        SUBPIXELS / 8
    };
    let first = |at: i32| (at + inset - 1) >> SUBPIXEL_BITS;
    let end = |at: i32| (at - inset + SUBPIXELS - 1) >> SUBPIXEL_BITS;
    Rect {
        left: first(least[0]),
        top: first(least[1]),
        right: end(most[0]),
        bottom: end(most[1]),
    }
}

/// Depth over a primitive: its value at the outline's top corner, and its change per sub-pixel.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct DepthPlane {
    pub at_top: f32,
    pub slopes: [f32; 2],
}

/// All that tiles and fragment programs know of a primitive, in one cache line.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Primitive {
    /// The word addresses of the vertices to interpolate between. Flat inputs come from a
    /// triangle's first one, and from the last one of a line or a point.
    pub vertices: [u32; 3],
    /// `gl_PrimitiveID`, and [`Primitive::BACK_FACING`].
    pub identity: u32,
    pub depth: DepthPlane,
    /// The position of its draw in the wave.
    pub draw: u32,
    pub outline: Outline,
}

impl Primitive {
    pub const BACK_FACING: u32 = 1 << 31;
    pub const WORDS: u32 = (size_of::<Self>() / 4) as u32;
    pub const DEPTH_WORD: u32 = (std::mem::offset_of!(Self, depth) / 4) as u32;
    pub const OUTLINE_WORD: u32 = (std::mem::offset_of!(Self, outline) / 4) as u32;

    #[inline(always)]
    pub fn is_back_facing(&self) -> bool {
        self.identity & Self::BACK_FACING != 0
    }
}
