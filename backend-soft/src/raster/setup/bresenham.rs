//! Bresenham lines: one run of pixels across each column, or row, that the line passes.
//!
//! A line whose slope is at most 1 leaves a pixel's diamond just where it crosses the pixel's middle
//! column. So it covers the centres in a parallelogram, and only its two ends need care.

use std::ops::Range;

use crate::raster::primitive::{Outline, Rect, SUBPIXELS};

const PIXEL: f64 = SUBPIXELS as f64;

/// A line in sub-pixels, with its major axis first.
pub struct BresenhamLine {
    is_steep: bool,
    start: [f64; 2],
    slope: f64,
    /// Where it starts and ends along the major axis, the lower first.
    extent: [f64; 2],
    half_width: f64,
}

impl BresenhamLine {
    /// The line between two different points, which is `width` pixels wide.
    pub fn new(start: [f32; 2], end: [f32; 2], width: f32) -> Self {
        let is_steep = (end[1] - start[1]).abs() > (end[0] - start[0]).abs();
        let [start, end] = [start, end].map(|point| turned(point, is_steep).map(f64::from));
        let forward = (end[0] - start[0]).signum();
        // A point in a diamond has yet to leave it, so it counts as just before the centre.
        let [first, last] = [start, end].map(|point| {
            let [along, across] = point.map(|at| at.rem_euclid(PIXEL) - PIXEL / 2.0);
            let is_past_centre = along * forward >= 0.0 && along.abs() + across.abs() < PIXEL / 2.0;
            if is_past_centre {
                point[0] - along - forward
            } else {
                point[0]
            }
        });
        Self {
            is_steep,
            start,
            slope: (end[1] - start[1]) / (end[0] - start[0]),
            extent: [first.min(last), first.max(last)],
            half_width: f64::from(width.round()) * PIXEL / 2.0,
        }
    }

    /// The shape that has the centres of its pixels.
    pub fn around_centres(&self) -> Outline {
        self.widened(self.extent.map(|along| [along, self.across(along)]))
    }

    /// Rectangles that have all the samples of those of its pixels that may be in `scissor`.
    pub fn whole_pixels(&self, scissor: Rect) -> impl Iterator<Item = Outline> {
        let limits = [[scissor.left, scissor.top], [scissor.right, scissor.bottom]];
        let [least, most] = limits.map(|corner| turned(corner, self.is_steep)[0]);
        let [first, end] = self.extent.map(|along| first_centre(along) as i32);
        let first_row = |column: i32| {
            first_centre(self.across((f64::from(column) + 0.5) * PIXEL) - self.half_width)
        };
        let mut columns: Range<i32> = first.max(least)..end.min(most);
        std::iter::from_fn(move || {
            let start = columns.next()?;
            let row = first_row(start);
            while !columns.is_empty() && first_row(columns.start) == row {
                columns.start += 1;
            }
            let middle = row * PIXEL + self.half_width;
            Some(self.widened([start, columns.start].map(|edge| [f64::from(edge) * PIXEL, middle])))
        })
    }

    fn across(&self, along: f64) -> f64 {
        self.start[1] + (along - self.start[0]) * self.slope
    }

    fn widened(&self, [start, end]: [[f64; 2]; 2]) -> Outline {
        let [start, end, offset] = [start, end, [0.0, self.half_width]]
            .map(|point| turned(point, self.is_steep).map(|at| at.round_ties_even() as f32));
        Outline::parallelogram(start, end, offset)
    }
}

/// The first pixel whose centre is not before a position.
fn first_centre(subpixels: f64) -> f64 {
    (subpixels / PIXEL - 0.5).ceil()
}

/// From x and y to the major and the minor axis, or back.
fn turned<T>([x, y]: [T; 2], is_steep: bool) -> [T; 2] {
    if is_steep { [y, x] } else { [x, y] }
}
