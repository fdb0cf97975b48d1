//! Compares values without regard to their places.

use crate::tolerance::is_near;

/// The Kolmogorov-Smirnov distance between the first and the second numbers of some pairs, as a
/// count: the most by which one side has more numbers below any bound. Within the margin, numbers
/// count as equal. It is zero if one side is the other in another order.
pub fn distance(pairs: &[[f64; 2]], margin: f64) -> usize {
    let [left, right] = [0, 1].map(|side| {
        let unsigned_nan = |value: f64| if value.is_nan() { f64::NAN } else { value };
        let mut values: Vec<_> = pairs.iter().map(|it| unsigned_nan(it[side])).collect();
        values.sort_unstable_by(f64::total_cmp);
        values
    });
    lead(&left, &right, margin).max(lead(&right, &left, margin))
}

/// The most by which `ahead` has more numbers up to one of its own than `behind` has.
fn lead(ahead: &[f64], behind: &[f64], margin: f64) -> usize {
    let (mut most, mut passed) = (0, 0);
    for (count, &bound) in (1_usize..).zip(ahead) {
        let is_passed = |&&it: &&f64| it.total_cmp(&bound).is_le() || is_near(it, bound, margin);
        passed += behind[passed..].iter().take_while(is_passed).count();
        most = most.max(count.saturating_sub(passed));
    }
    most
}
