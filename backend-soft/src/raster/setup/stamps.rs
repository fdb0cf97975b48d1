//! Finds the samples of tiny triangles, sixteen triangles at a time.
//!
//! Within so few pixels, an edge function that counts whole pixels' steps fits in 16 bits. So one
//! instruction takes a step in all the triangles, and those that have no sample never reach a bin.

use fearless_simd::{f32x16, i16x16, i32x16, mask32x16, prelude::*, u32x16};

use crate::raster::primitive::{SUBPIXEL_BITS, SUBPIXELS, Stamp, sample_positions};

/// The most sub-pixels that such a triangle spans along an axis.
const LONGEST: f32 = (Stamp::WIDTH as i32 * SUBPIXELS) as f32;

/// The extent of each triangle along one axis.
#[derive(Clone, Copy)]
pub struct Extent<S: Simd> {
    pub subpixels: f32x16<S>,
    /// The first pixel within the scissor that may have a sample, and the one after the last.
    pub first: i32x16<S>,
    pub end: i32x16<S>,
}

/// The stamps of sixteen triangles.
pub struct Stamps<S: Simd> {
    /// The triangles that have one.
    pub fit: mask32x16<S>,
    /// One bit for each of those that has no sample.
    pub empty: u64,
    /// The bits of each for [`Primitive::tags`](crate::raster::primitive::Primitive::tags).
    pub tags: u32x16<S>,
    pub words: [u32x16<S>; Stamp::WORDS],
}

impl<S: Simd> Stamps<S> {
    /// The stamps of the triangles with a bit in `wanted`, unless all those are too large. Each corner
    /// is x and y, and they wind counter-clockwise.
    #[inline(always)]
    pub fn find<const SAMPLES: usize>(
        simd: S,
        corners: [[f32x16<S>; 2]; 3],
        [across, down]: [Extent<S>; 2],
        wanted: u64,
    ) -> Option<Self> {
        let (left, top) = (across.first, down.first & !1);
        let (width, height) = (across.end - left, down.end - top);
        let fit = across.subpixels.max(down.subpixels).simd_le(LONGEST)
            & width.simd_le(Stamp::WIDTH as i32)
            & height.simd_le(2 * Stamp::row_pairs(SAMPLES) as i32);
        let wanted = wanted & fit.to_bitmask();
        if wanted == 0 {
            return None;
        }
        let mut edges = [Edge::new(corners[2], corners[0], [left, top]); 3];
        edges[1] = Edge::new(corners[0], corners[1], [left, top]);
        edges[2] = Edge::new(corners[1], corners[2], [left, top]);
        let zero = i16x16::splat(simd, 0);
        let columns = narrow((i32x16::splat(simd, 1) << (width & 15)) - 1);
        let (rows, skipped) = (narrow(height), narrow(down.first - top));
        let row_mask = |row: i16| (skipped.simd_le(row) & rows.simd_gt(row)).select(columns, zero);

        let (mut halves, mut any) = ([zero; 2 * Stamp::WORDS], zero);
        for pair in 0..Stamp::row_pairs(SAMPLES) {
            let row = 2 * pair as i16;
            if rows.simd_gt(row).to_bitmask() & wanted == 0 {
                break;
            }
            let within = row_mask(row) | row_mask(row + 1) << 8;
            for (sample, &position) in sample_positions(SAMPLES).iter().enumerate() {
                let covered = within & !outside(&edges, position, row);
                (halves[pair * SAMPLES + sample], any) = (covered, any | covered);
            }
        }
        let mut words = [u32x16::splat(simd, 0); Stamp::WORDS];
        for (word, &[low, high]) in words.iter_mut().zip(halves.as_chunks().0) {
            let (first, last) = low.interleave(high);
            *word = first.combine(last).bitcast();
        }
        let [column_shift, row_shift] = Stamp::CORNER_SHIFTS;
        let corner = (left & 0xff) << column_shift | (top & 0xff) << row_shift;
        Some(Self {
            fit,
            empty: any.simd_eq(0).to_bitmask() & wanted,
            tags: corner.bitcast::<u32x16<S>>() | Stamp::TAG,
            words,
        })
    }
}

/// A function that is negative for the samples beyond an edge.
#[derive(Clone, Copy)]
struct Edge<S: Simd> {
    /// Its value at the corner of the stamp, and what a sub-pixel to the right and one down add.
    at_corner: i32x16<S>,
    slopes: [i32x16<S>; 2],
    /// The same slopes, for a function that counts pixels.
    steps: [i16x16<S>; 2],
}

impl<S: Simd> Edge<S> {
    #[inline(always)]
    fn new([x, y]: [f32x16<S>; 2], to: [f32x16<S>; 2], [left, top]: [i32x16<S>; 2]) -> Self {
        let slopes: [i32x16<S>; 2] = [(to[1] - y).to_int(), (x - to[0]).to_int()];
        let across = (left << SUBPIXEL_BITS) - x.to_int::<i32x16<S>>();
        let down = (top << SUBPIXEL_BITS) - y.to_int::<i32x16<S>>();
        // Only a left or a top edge has the samples that lie on it. For any other, this is -1.
        let tie = ((slopes[0] << 16) + slopes[1]) >> 31;
        Self {
            at_corner: across * slopes[0] + down * slopes[1] + tie,
            slopes,
            steps: [narrow(slopes[0]), narrow(slopes[1])],
        }
    }

    /// At one sample of the first pixel of a row. Rounding down keeps the sign there, and at each step.
    #[inline(always)]
    fn start(&self, [across, down]: [i32; 2], row: i16) -> i16x16<S> {
        let exact = self.at_corner + self.slopes[0] * across + self.slopes[1] * down;
        narrow(exact >> SUBPIXEL_BITS) + self.steps[1] * row
    }
}

/// One bit for each pixel of two rows in which a sample is beyond any edge.
#[inline(always)]
fn outside<S: Simd>([p, q, r]: &[Edge<S>; 3], sample: [i32; 2], row: i16) -> i16x16<S> {
    let mut bits = i16x16::splat(p.at_corner.simd, 0);
    for row in [row + 1, row] {
        let mut values = [
            p.start(sample, row),
            q.start(sample, row),
            r.start(sample, row),
        ];
        let mut of_row = i16x16::splat(p.at_corner.simd, 0);
        for column in 0..Stamp::WIDTH {
            of_row |= (values[0] | values[1] | values[2]) >> 15 & 1 << column;
            values = [
                values[0] + p.steps[0],
                values[1] + q.steps[0],
                values[2] + r.steps[0],
            ];
        }
        bits = bits << 8 | of_row;
    }
    bits
}

#[inline(always)]
fn narrow<S: Simd>(values: i32x16<S>) -> i16x16<S> {
    let (low, high) = values.split();
    low.narrow(high)
}
