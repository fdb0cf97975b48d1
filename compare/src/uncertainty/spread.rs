//! What the variations gave for each value that they moved.

use crate::tolerance::is_near;

/// The outcomes of one value.
#[derive(Clone, Copy)]
pub struct Spread {
    /// The least and the greatest finite outcome, if there is one.
    bounds: Option<[f64; 2]>,
    /// A [`special_bit`] for each other outcome.
    specials: u8,
    /// Whether it had three finite outcomes that are not within a margin of each other. Otherwise it
    /// only flips, as at a threshold, and what lies between the two is wrong.
    pub is_continuous: bool,
}

/// Tells NaN and the two infinities apart.
fn special_bit(value: f64) -> u8 {
    1 << (u8::from(value > 0.0) + 2 * u8::from(value < 0.0))
}

impl Spread {
    fn of(value: f64) -> Self {
        let mut spread = Self {
            bounds: None,
            specials: 0,
            is_continuous: false,
        };
        spread.add(value, 0.0);
        spread
    }

    pub fn add(&mut self, value: f64, margin: f64) {
        if !value.is_finite() {
            self.specials |= special_bit(value);
            return;
        }
        let [low, high] = self.bounds.unwrap_or([value; 2]);
        let pairs = [(low, high), (low, value), (value, high)];
        self.is_continuous |= pairs.iter().all(|&(a, b)| !is_near(a, b, margin));
        self.bounds = Some([low.min(value), high.max(value)]);
    }

    /// Whether another run could give this value.
    pub fn holds(&self, value: f64, margin: f64) -> bool {
        if !value.is_finite() {
            return self.specials & special_bit(value) != 0;
        }
        self.bounds.is_some_and(|[low, high]| {
            // A few samples fall short of both ends of the range that they come from.
            let reach = (high - low) / 2.0;
            is_near(low, value, margin)
                || is_near(high, value, margin)
                || self.is_continuous && (low - reach..=high + reach).contains(&value)
        })
    }
}

/// The spreads of a result, most of whose values may have none.
pub struct Spreads {
    /// For each field of each element, its position in `list` plus one, or else zero.
    positions: Vec<u32>,
    fields: usize,
    list: Vec<Spread>,
}

impl Spreads {
    pub fn new(elements: usize, fields: usize) -> Self {
        Self {
            positions: vec![0; elements * fields],
            fields,
            list: Vec::new(),
        }
    }

    pub fn get(&self, element: usize, field: usize) -> Option<&Spread> {
        let position = self.positions[element * self.fields + field].checked_sub(1)?;
        Some(&self.list[position as usize])
    }

    /// The element of each value that has one, in order.
    pub fn elements(&self) -> impl Iterator<Item = usize> {
        let positions = self.positions.iter().enumerate();
        let moved = positions.filter(|&(_, &position)| position != 0);
        moved
            .map(|(value, _)| value / self.fields)
            .take(self.list.len())
    }

    /// The spread of a value, which starts from `unvaried` if it has none yet.
    pub fn entry(&mut self, element: usize, field: usize, unvaried: f64) -> &mut Spread {
        let position = &mut self.positions[element * self.fields + field];
        if *position == 0 {
            self.list.push(Spread::of(unvaried));
            *position = self.list.len() as u32;
        }
        &mut self.list[*position as usize - 1]
    }
}
