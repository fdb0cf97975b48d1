//! Unsigned division, which no CPU has as a SIMD instruction.

use super::Builder;
use crate::graph::Value;
use crate::op::{Op, SIGN};

impl Builder {
    /// Unsigned `a / divisor`, or `a` if that is zero.
    pub fn divide(&mut self, a: Value, divisor: Value) -> Value {
        let divisor = self.with(Op::UMax, divisor, 1);
        if let Some(divisor) = self.constant(divisor) {
            return self.divide_by_constant(a, divisor);
        }
        // A reciprocal that errs on the low side, and one Newton step, leave the quotient at most 2 low.
        let (scale, as_float) = (self.float(4_294_966_784.0), self.utof(divisor));
        let estimate = self.fdiv(scale, as_float);
        let estimate = self.ftou(estimate);
        let negated = self.isub(Value::ZERO, divisor);
        let error = self.imul(negated, estimate);
        let correction = self.umul_high(estimate, error);
        let reciprocal = self.iadd(estimate, correction);
        let mut quotient = self.umul_high(a, reciprocal);
        let product = self.imul(quotient, divisor);
        let mut remainder = self.isub(a, product);
        for _ in 0..2 {
            let low = self.ule(divisor, remainder);
            let excess = self.and(low, divisor);
            (quotient, remainder) = (self.isub(quotient, low), self.isub(remainder, excess));
        }
        quotient
    }

    /// Multiplies by a scaled reciprocal, after Granlund and Montgomery.
    fn divide_by_constant(&mut self, a: Value, divisor: u32) -> Value {
        if self.bound(a) < divisor {
            return Value::ZERO;
        }
        if divisor.is_power_of_two() {
            return self.with(Op::ShrU, a, divisor.ilog2());
        }
        let (log, divisor) = (divisor.ilog2(), u128::from(divisor));
        let reciprocal = |scale: u32| ((1 << scale) / divisor + 1) as u32;
        let scaled = if self.bound(a) <= SIGN {
            self.with(Op::UMulHigh, a, reciprocal(32 + log))
        } else {
            // The reciprocal needs 33 bits. Its top one is added by halves, so that nothing overflows.
            let low = self.with(Op::UMulHigh, a, reciprocal(33 + log));
            let gap = self.isub(a, low);
            let half = self.with(Op::ShrU, gap, 1);
            self.iadd(low, half)
        };
        self.with(Op::ShrU, scaled, log)
    }

    /// The remainder of [`divide`](Self::divide), which is 0 for a divisor of zero.
    pub fn remainder(&mut self, a: Value, divisor: Value) -> Value {
        let (given, divisor) = (divisor, self.with(Op::UMax, divisor, 1));
        if let Some(power) = self.constant(divisor).filter(|it| it.is_power_of_two()) {
            return self.with(Op::And, a, power - 1);
        }
        let quotient = self.divide(a, given);
        let product = self.imul(quotient, divisor);
        let remainder = self.isub(a, product);
        // It changes nothing, but tells the builder the bound, which saves later range checks.
        match self.constant(divisor) {
            Some(divisor) => self.with(Op::UMin, remainder, divisor - 1),
            None => remainder,
        }
    }

    /// A float from 0 to the last one below 2^32, toward zero.
    pub fn ftou(&mut self, a: Value) -> Value {
        let low = self.ftoi(a);
        let above = self.with_float(Op::FSub, a, SIGN as f32);
        let (high, overflowed) = (self.ftoi(above), self.with(Op::ShrS, low, 31));
        let high = self.and(high, overflowed);
        self.or(low, high)
    }
}
