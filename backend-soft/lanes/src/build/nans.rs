//! Minima and maxima in which a NaN loses, and the tests for NaN that they need.
//!
//! Portable shaders test the bits of a float, since fast math may drop `x != x`, and guard their own
//! minima with such tests. The test is one comparison here, and the guard is dropped.

use super::Builder;
use super::fold::INFINITY;
use crate::graph::{Kind, Value};
use crate::op::Op::{self, *};
use crate::op::SIGN;

impl Builder {
    /// `FMin` or `FMax`, but a number wins over a NaN on either side.
    pub fn extreme(&mut self, op: Op, x: Value, y: Value) -> Value {
        let is_known = (self.constant(x)).is_some_and(|bits| !f32::from_bits(bits).is_nan());
        let (x, y) = if is_known { (y, x) } else { (x, y) };
        let y_is_nan = self.fne(y, y);
        let result = if y_is_nan != Value::ZERO && self.is_number(x) {
            let loser = if op == FMin { 0 } else { SIGN } | INFINITY;
            let number = self.with(op, y, loser);
            self.op(op, &[x, number])
        } else {
            let plain = self.op(op, &[x, y]);
            self.select(y_is_nan, x, plain)
        };
        self.extremes.insert(result, [x, y]);
        result
    }

    /// A simpler test for NaN, or the extreme that a test guards. Without its guard, an extreme may
    /// flush a denormal or give the other of two NaNs, as a GPU may.
    pub(super) fn fold_nan_test(&mut self, op: Op, [a, b, c]: [Value; 3]) -> Option<Value> {
        let is_magnitude = |it: &Self, value| it.with_mask(value, And, !SIGN).is_some();
        match op {
            FNe if a == b && (self.is_number(a) || self.bound(a) <= INFINITY) => Some(Value::ZERO),
            FNe if a == b => {
                let source = self.source_of_nan(a);
                (source != a).then(|| self.fne(source, source))
            }
            ULe if self.constant(b) == Some(INFINITY) && is_magnitude(self, a) => {
                let is_nan = self.fne(a, a);
                Some(self.not(is_nan))
            }
            ILt if self.constant(a) == Some(INFINITY) && is_magnitude(self, b) => {
                Some(self.fne(b, b))
            }
            // A comparison already gives for a NaN what such a guard would.
            AndNot => self.guards(b, self.operands(a, FEq)?).then_some(a),
            Or => [(a, b), (b, a)].into_iter().find_map(|(unequal, guard)| {
                let opposite = || self.operands(self.with_mask(unequal, Xor, !0)?, FEq);
                let compared = self.operands(unequal, FNe).or_else(opposite)?;
                self.guards(guard, compared).then_some(unequal)
            }),
            Select => {
                let [tested, again, _] = self.operands(a, FNe)?;
                let [x, y] = *self.extremes.get(&c)?;
                let guards = |(nan, other)| other == b && self.source_of_nan(nan) == tested;
                (tested == again && [(x, y), (y, x)].into_iter().any(guards)).then_some(c)
            }
            _ => None,
        }
    }

    /// Whether `guard` is set only where one of a comparison's operands is a NaN.
    fn guards(&self, guard: Value, [x, y, _]: [Value; 3]) -> bool {
        let tests = self
            .operands(guard, Or)
            .map_or([guard; 2], |[a, b, _]| [a, b]);
        tests.into_iter().all(|test| {
            self.operands(test, FNe).is_some_and(|[tested, again, _]| {
                tested == again && [x, y].iter().any(|&it| self.source_of_nan(it) == tested)
            })
        })
    }

    /// Whether the result of a new operation is sure to be neither a NaN nor a denormal.
    pub(super) fn gives_number(&self, op: Op, [a, b, c]: [Value; 3]) -> bool {
        match (op, self.constant(b)) {
            (IToF, _) => true,
            (FMin | FMax, _) => self.is_number(b),
            (Xor, Some(SIGN)) | (CanonicalNan, _) => self.is_number(a),
            (And, Some(bits)) => bits == !SIGN && self.is_number(a),
            (FAdd | FSub, Some(bits)) => f32::from_bits(bits).is_finite() && self.is_number(a),
            (Select, _) => self.is_number(b) && self.is_number(c),
            _ => false,
        }
    }

    fn is_number(&self, value: Value) -> bool {
        let node = self.graph.node(value);
        match node.kind {
            Kind::Constant(bits) => {
                let float = f32::from_bits(bits);
                !float.is_nan() && !float.is_subnormal()
            }
            _ => node.is_number,
        }
    }

    /// The earliest value that is a NaN exactly where this one is.
    fn source_of_nan(&self, mut value: Value) -> Value {
        while let Some(earlier) = (self.with_mask(value, And, !SIGN))
            .or_else(|| self.with_mask(value, Xor, SIGN))
            .or_else(|| Some(self.operands(value, CanonicalNan)?[0]))
        {
            value = earlier;
        }
        value
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::level::Level;
    use crate::tests::{LANES, input_row, results_of};

    /// `isnan` as portable shaders write it.
    fn has_bits_of_nan(b: &mut Builder, value: Value) -> Value {
        let (bits, infinity) = (b.canonical_nan(value), b.uint(INFINITY));
        let magnitude = b.fabs(bits);
        b.ult(infinity, magnitude)
    }

    #[test]
    fn guards_of_an_extreme_are_dropped() {
        let mut b = Builder::new();
        let [x, y, zero] = [b.unknown(), b.unknown(), Value::ZERO];
        let (negated, number) = (b.fneg(y), b.fmax(x, zero));
        for [x, y] in [[x, negated], [x, zero], [zero, y], [number, y]] {
            let plain = b.extreme(FMin, x, y);
            let [x_is_nan, y_is_nan] = [x, y].map(|it| has_bits_of_nan(&mut b, it));
            let inner = b.select(y_is_nan, x, plain);
            assert_eq!(b.select(x_is_nan, y, inner), plain);
        }
        let (plain, x_is_nan) = (b.extreme(FMin, x, y), has_bits_of_nan(&mut b, x));
        assert_ne!(b.select(x_is_nan, zero, plain), plain);
    }

    #[test]
    fn guards_of_a_comparison_are_dropped_if_they_test_its_operands() {
        let mut b = Builder::new();
        let [x, y, other] = [b.unknown(), b.unknown(), b.unknown()];
        let [x_is_nan, y_is_nan, other_is_nan] =
            [x, y, other].map(|it| has_bits_of_nan(&mut b, it));
        let (either, equal) = (b.or(x_is_nan, y_is_nan), b.feq(x, y));
        for unequal in [b.fne(x, y), b.not(equal)] {
            let guarded = b.or(unequal, x_is_nan);
            assert_eq!(b.or(guarded, y_is_nan), unequal);
            assert_ne!(b.or(unequal, other_is_nan), unequal);
        }
        assert_eq!(b.and_not(equal, either), equal);
        assert_ne!(b.and_not(equal, other_is_nan), equal);
    }

    #[test]
    fn a_number_wins_whatever_is_known_of_it() {
        const INF: f32 = f32::INFINITY;
        let edges = [f32::NAN, -f32::NAN, INF, -INF, -2.0, 0.5, 3.0];
        let pair = |lane: usize| [lane, lane / edges.len()].map(|it| edges[it % edges.len()]);
        let row = |side: usize| (0..LANES).map(move |lane| pair(lane)[side].to_bits());
        let input: Vec<_> = row(0).chain(row(1)).collect();
        let output = results_of(Level::best(), &input, |b, input| {
            let [x, y] = [0, 1].map(|row| input_row(b, input, row));
            let number = b.with_float(FMax, x, -INF);
            let cases = [(FMin, x, y), (FMin, number, y), (FMax, number, y)];
            let mut results = cases.map(|(op, x, y)| b.extreme(op, x, y)).to_vec();
            results.extend([b.extreme(FMax, y, number), has_bits_of_nan(b, x)]);
            results
        });
        for lane in 0..LANES {
            let ([x, y], result) = (pair(lane), |row: usize| output[row * LANES + lane]);
            let number = x.max(-INF);
            let wanted = [x.min(y), number.min(y), number.max(y), number.max(y)];
            for (row, wanted) in wanted.into_iter().enumerate() {
                let found = f32::from_bits(result(row));
                assert!(found == wanted || found.is_nan() && wanted.is_nan());
            }
            assert_eq!(result(4) != 0, x.is_nan());
        }
    }
}
