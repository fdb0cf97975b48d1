//! The part of a buffer or an image in which values move.

use crate::Layout;

/// How many of the mean gaps between moving values the extent goes on past the last of them.
const GAPS_BEYOND: f64 = 8.0;

/// A box around some elements.
pub struct Extent<'a> {
    layout: &'a Layout,
    least: [usize; 3],
    most: [usize; 3],
    count: usize,
}

impl<'a> Extent<'a> {
    pub fn new(layout: &'a Layout) -> Self {
        Self {
            layout,
            least: [usize::MAX; 3],
            most: [0; 3],
            count: 0,
        }
    }

    pub fn add(&mut self, element: usize) {
        for (axis, at) in self.layout.position(element).into_iter().enumerate() {
            self.least[axis] = self.least[axis].min(at);
            self.most[axis] = self.most[axis].max(at);
        }
        self.count += 1;
    }

    /// Whether an element is in the box, or so near that the box may have missed it by chance.
    pub fn holds(&self, element: usize) -> bool {
        if self.count == 0 {
            return false;
        }
        let sides = [0, 1, 2].map(|axis| (self.most[axis] - self.least[axis] + 1) as f64);
        let emptiness = (1.0 / self.count as f64 - 1.0 / sides.iter().product::<f64>()).max(0.0);
        let position = self.layout.position(element);
        (0..3).all(|axis| {
            let reach = (GAPS_BEYOND * sides[axis] * emptiness) as usize;
            (self.least[axis].saturating_sub(reach)..=self.most[axis] + reach)
                .contains(&position[axis])
        })
    }
}
