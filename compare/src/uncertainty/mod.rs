//! Tells the differences that a program's own sensitivity explains from those that it does not.
//!
//! When two results differ, `soft` does the work again under each [`Variation`]. The second result
//! is then held to what those runs show, so that being unstable excuses as little as it can:
//!
//! 1. A value that no run moves out of its margin keeps that margin.
//! 2. A value that moves must be in the `spread` of what the runs gave.
//! 3. A few runs miss rare outcomes. So among the values that move, the second result may have about
//!    as many outside their spread as each of the last runs had.
//! 4. Values that move freely must keep their `distribution`, and a list must keep its entries.

mod distribution;
mod extent;
mod spread;

use isogfx_api::Variation;

use crate::{Comparison, Layout, Tolerance, values::Values};
use extent::Extent;
use spread::Spreads;

/// How many of the last variations tell how often a new run still brings something new.
const CALIBRATING_RUNS: u32 = 8;

/// How many times further from the first result's distribution than any variation the second may be.
const DISTRIBUTION_SLACK: usize = 4;

/// What the order of atomics can do to a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ordered {
    /// It may change values, but each is stored in a place of its own.
    Values,
    /// It decides where values are stored, as in a list that is appended to, but changes none.
    Places,
    /// It decides both, as in a linked list.
    Both,
    /// It may do either, to the part in which it moves values.
    Unknown,
}

/// Two results that differ, and what the variations have shown of the first.
pub struct Dispute<'a> {
    values: Values<'a>,
    results: [&'a [u8]; 2],
    ordered: Ordered,
    /// The element and the field of each value in which the results differ, in order.
    differing: Vec<(usize, usize)>,
    conceded: Vec<usize>,
    spreads: Spreads,
    moved: Extent<'a>,
    /// Whether the order of atomics alone has moved a value.
    depends_on_order: bool,
    /// Whether it has moved one of any result of the same work.
    order_matters: bool,
    fields: Vec<FieldRecord>,
}

/// What the variations did to one field of all the elements.
#[derive(Clone, Copy, Default)]
struct FieldRecord {
    /// The values of the calibrating runs that were outside the spread of the runs before.
    surprises: usize,
    /// The furthest that a run was from the first result's distribution.
    distance: usize,
}

/// Runs variations until the disputed results agree, or none is left. Gives whether the order of
/// atomics alone moves any of them.
///
/// `rerun` gives the bytes of each dispute's first result under a variation. `None`, as for a loop
/// that no longer ends, leaves the disputes as they stand.
pub fn settle(
    disputes: &mut [Dispute<'_>],
    mut rerun: impl FnMut(Variation) -> Option<Vec<Vec<u8>>>,
) -> bool {
    let mut open: Vec<_> = (0..disputes.len())
        .filter(|&at| disputes[at].is_open())
        .collect();
    let (mut wrong, mut order_matters) = (vec![usize::MAX; disputes.len()], false);
    for variation in Variation::all() {
        let Some(results) = (!open.is_empty()).then(|| rerun(variation)).flatten() else {
            break;
        };
        for &at in &open {
            disputes[at].observe(variation, &results[at]);
            order_matters |= disputes[at].depends_on_order;
        }
        // An image that agrees may still have outliers, which more runs may show to be unstable.
        open.retain(|&at| {
            disputes[at].order_matters = order_matters;
            let comparison = disputes[at].comparison();
            let before = std::mem::replace(&mut wrong[at], comparison.wrong.len());
            !comparison.agrees() || (1..before).contains(&wrong[at])
        });
    }
    order_matters
}

impl<'a> Dispute<'a> {
    /// Compares `soft`'s result, which is the first, with another device's.
    pub fn new(
        layout: &'a Layout,
        results: [&'a [u8]; 2],
        tolerance: &Tolerance,
        ordered: Ordered,
    ) -> Self {
        let values = Values::new(layout, tolerance);
        let fields = values.field_count();
        Self {
            differing: values.differing(results),
            conceded: Vec::new(),
            spreads: Spreads::new(layout.elements_in(results[0].len()), fields),
            moved: Extent::new(layout),
            depends_on_order: false,
            order_matters: false,
            fields: vec![FieldRecord::default(); fields],
            values,
            results,
            ordered,
        }
    }

    /// How the results compare, by the variations so far.
    pub fn comparison(&self) -> Comparison {
        let mut wrong = Vec::new();
        let mut by_field = vec![Vec::new(); self.fields.len()];
        for &(element, field) in &self.differing {
            by_field[field].push(element);
        }
        let mut is_skewed = false;
        for (field, elements) in by_field.into_iter().enumerate() {
            let mut unexplained = self.unexplained(field, &elements);
            if unexplained.len() < elements.len() && self.is_skewed(field, &elements) {
                (unexplained, is_skewed) = (elements, true);
            }
            wrong.extend(unexplained.into_iter().map(|element| (element, field)));
        }
        wrong.sort_unstable();
        let mut comparison = self.values.comparison(self.results, &wrong);
        let is_right = |element: &usize| comparison.wrong.binary_search(element).is_err();
        let differing = self.differing.iter().map(|&(element, _)| element);
        let excused = distinct(
            differing
                .chain(self.conceded.iter().copied())
                .filter(is_right),
        );
        let moved = self.spreads.elements().filter(is_right);
        comparison.unstable = distinct(moved.chain(excused.iter().copied()));
        comparison.excused = excused;
        comparison.is_skewed = is_skewed;
        comparison
    }

    /// Takes the differences in some elements for unstable, without a measure.
    pub fn concede(&mut self, is_unstable: impl Fn(usize) -> bool) {
        let conceded = self
            .differing
            .extract_if(.., |&mut (it, _)| is_unstable(it));
        self.conceded.extend(conceded.map(|(element, _)| element));
    }

    /// Whether the results differ in more than is known to be unstable.
    pub fn is_open(&self) -> bool {
        !self.comparison().agrees()
    }

    fn observe(&mut self, variation: Variation, varied: &[u8]) {
        let (values, first) = (&self.values, self.results[0]);
        let calibrates = variation.index() + CALIBRATING_RUNS >= Variation::COUNT;
        let mut pairs = vec![Vec::new(); self.fields.len()];
        for (element, field) in values.differing([first, varied]) {
            let pair = [first, varied].map(|bytes| values.load(bytes, element, field));
            let margin = values.margin(field);
            let is_first_move = self.spreads.get(element, field).is_none();
            if is_first_move {
                self.moved.add(element);
            }
            let spread = self.spreads.entry(element, field, pair[0]);
            let is_new = is_first_move || !self.depends_on_order && !spread.holds(pair[1], margin);
            self.fields[field].surprises += usize::from(calibrates && is_new);
            spread.add(pair[1], margin);
            pairs[field].push(pair);
            self.depends_on_order |= variation.only_reorders();
        }
        for (field, pairs) in pairs.into_iter().enumerate() {
            let distance = distribution::distance(&pairs, values.margin(field));
            self.fields[field].distance = self.fields[field].distance.max(distance);
        }
    }

    /// Whether the order of atomics decides which element goes where. No variation need show that in
    /// the elements themselves, which may be alike in all orders that the variations take.
    fn is_rearranged(&self) -> bool {
        let is_array = self.values.elements_in(self.results) > 1;
        self.order_matters && is_array && matches!(self.ordered, Ordered::Places | Ordered::Both)
    }

    /// Those of the elements whose field has a value that the variations do not explain.
    fn unexplained(&self, field: usize, elements: &[usize]) -> Vec<usize> {
        let is_explained = |&element: &usize| {
            let spread = self.spreads.get(element, field);
            // A GPU interleaves invocations more finely than any variation, so it finds other orders.
            match (self.depends_on_order, self.ordered) {
                // A list that has moved shows where it ends.
                (true, Ordered::Places) => self.moved.holds(element),
                _ if self.is_rearranged() => true,
                (true, Ordered::Values) => spread.is_some(),
                (true, _) => self.moved.holds(element),
                (false, _) => spread.is_some_and(|spread| {
                    let value = self.values.load(self.results[1], element, field);
                    spread.holds(value, self.values.margin(field))
                }),
            }
        };
        let rest = elements.iter().copied().filter(|it| !is_explained(it));
        let (among_moved, apart): (Vec<_>, Vec<_>) = rest.partition(|&it| self.moved.holds(it));
        // Twice the mean of a count of rare events, and four of its standard deviations.
        let mean = self.fields[field].surprises as f64 / f64::from(CALIBRATING_RUNS);
        match among_moved.len() as f64 <= 2.0 * mean + 4.0 * mean.sqrt() {
            true => apart,
            false => [among_moved, apart].concat(),
        }
    }

    /// Whether the field's values in these elements, taken together, are unlike any variation's.
    fn is_skewed(&self, field: usize, elements: &[usize]) -> bool {
        let is_list = self.is_rearranged() && self.ordered == Ordered::Places;
        if (self.depends_on_order || self.is_rearranged()) && !is_list {
            return false;
        }
        // A device may break every tie the same way, so values with two outcomes have no distribution.
        let counts = |&&element: &&usize| {
            let spread = self.spreads.get(element, field);
            is_list || spread.is_some_and(|spread| spread.is_continuous)
        };
        let pair = |&element| self.results.map(|it| self.values.load(it, element, field));
        let pairs: Vec<_> = elements.iter().filter(counts).map(pair).collect();
        // A GPU's sine of a large angle has few values, which gives a hash a coarse distribution.
        let coarseness = if is_list { 0 } else { pairs.len() / 4 };
        distribution::distance(&pairs, self.values.margin(field))
            > DISTRIBUTION_SLACK * self.fields[field].distance + coarseness
    }
}

fn distinct(elements: impl Iterator<Item = usize>) -> Vec<usize> {
    let mut elements: Vec<_> = elements.collect();
    elements.sort();
    elements.dedup();
    elements
}

#[cfg(test)]
mod tests;
