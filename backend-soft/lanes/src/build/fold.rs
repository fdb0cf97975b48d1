//! Simplifications, and the bounds that some of them rest on. All but those of `nans` keep every bit.

use super::Builder;
use crate::graph::{BlockId, Kind, Value};
use crate::op::Op::{self, *};
use crate::op::SIGN;

const ONE: u32 = 1f32.to_bits();
/// Up to these bits, floats are neither negative nor NaN, and are in the order of their bits. So a bound
/// is then one of the float too.
pub(super) const INFINITY: u32 = f32::INFINITY.to_bits();

impl Builder {
    /// The operands as they were before a NaN was made canonical, if `op` cannot tell one NaN from another.
    fn before_canonical_nan(&self, op: Op, args: [Value; 3]) -> Option<[Value; 3]> {
        let blind = match op {
            FMin | FMax => 1,
            FEq | FNe | FLt | FLe => 2,
            _ if op.makes_nan() && op != DNarrow => 3,
            _ => return None,
        };
        let mut plain = args;
        for arg in &mut plain[..blind] {
            *arg = self.operands(*arg, CanonicalNan).map_or(*arg, |it| it[0]);
        }
        (plain != args).then_some(plain)
    }

    /// A cheaper way to the result. Of operands that commute, a constant comes second.
    pub(super) fn fold(&mut self, op: Op, [a, b, c]: [Value; 3]) -> Option<Value> {
        if op.is_on_pairs() {
            return self.fold_pairs(op, a, b);
        }
        let known = [a, b, c].map(|value| self.constant(value));
        if let [Some(a), Some(b), Some(c)] = known {
            return Some(self.uint(op.evaluate([a, b, c])));
        }
        if let Some(plain) = self.before_canonical_nan(op, [a, b, c]) {
            return Some(self.op(op, &plain[..op.arity()]));
        }
        if let Some(simpler) = self.fold_nan_test(op, [a, b, c]) {
            return Some(simpler);
        }
        if op == Select {
            return self.fold_select(a, b, c);
        }
        if op.arity() == 2
            && let Some(bits) = known[1]
            && let Some(simpler) = self.fold_with_constant(op, a, bits)
        {
            return Some(simpler);
        }
        Some(match op {
            And | Or | IMin | IMax | UMin | UMax if a == b => a,
            Xor | ISub | AndNot | ILt if a == b => Value::ZERO,
            IEq | ULe if a == b => Value::ALL,
            AndNot | Shl | ShrU | ShrS | ULe if a == Value::ZERO => {
                if op == ULe {
                    Value::ALL
                } else {
                    Value::ZERO
                }
            }
            AndNot if a == Value::ALL => self.not(b),
            AndNot => {
                let b = self.flipped(b, !0)?;
                self.and(a, b)
            }
            And => match (self.flipped(a, !0), self.flipped(b, !0)) {
                (_, Some(b)) => self.and_not(a, b),
                (Some(a), _) => self.and_not(b, a),
                _ => return None,
            },
            // Constants move outward, where they merge and end as the offset of a load.
            IAdd if known[1].is_none() => {
                let ((a, first), (b, second)) = (self.split_offset(a), self.split_offset(b));
                if first == 0 && second == 0 {
                    return None;
                }
                let sum = self.iadd(a, b);
                self.with(IAdd, sum, first.wrapping_add(second))
            }
            Fma if known[1] == Some(ONE) => self.fadd(a, c),
            Fma => match [a, b, c].map(|value| self.flipped(value, SIGN)) {
                [Some(a), ..] => self.fnma(a, b, c),
                [_, Some(b), _] => self.fnma(a, b, c),
                [.., Some(c)] => self.fms(a, b, c),
                _ => return None,
            },
            RoundHalf => [UnpackHalf, RoundHalf]
                .iter()
                .find_map(|&op| self.operands(a, op))
                .map(|_| a)?,
            IAbs if self.bound(a) < SIGN => a,
            CanonicalNan if self.bound(a) <= INFINITY => a,
            CanonicalNan => self.operands(a, CanonicalNan).map(|_| a)?,
            _ => return None,
        })
    }

    /// Shuffling two values into pairs twice gives them back.
    fn fold_pairs(&self, op: Op, even: Value, odd: Value) -> Option<Value> {
        let words = self
            .operands(even, PairEven)
            .filter(|&words| self.operands(odd, PairOdd) == Some(words))?;
        [PairEven, PairOdd]
            .iter()
            .position(|&pick| pick == op)
            .map(|word| words[word])
    }

    fn fold_select(&mut self, mask: Value, a: Value, b: Value) -> Option<Value> {
        if let Some(mask) = self.flipped(mask, !0) {
            return Some(self.select(mask, b, a));
        }
        Some(match (mask, a, b) {
            (Value::ALL, ..) => a,
            (Value::ZERO, ..) => b,
            _ if a == b => a,
            _ if let Some([inner, a, _]) = self.operands(a, Select)
                && inner == mask =>
            {
                self.select(mask, a, b)
            }
            _ if let Some([inner, _, b]) = self.operands(b, Select)
                && inner == mask =>
            {
                self.select(mask, a, b)
            }
            (_, _, Value::ZERO) => self.and(mask, a),
            (_, Value::ZERO, _) => self.and_not(b, mask),
            (_, Value::ALL, _) => self.or(mask, b),
            _ => return None,
        })
    }

    fn fold_with_constant(&mut self, op: Op, a: Value, bits: u32) -> Option<Value> {
        let bound = self.bound(a);
        let never_negative = bound < SIGN;
        // The constant that `a` was itself made with, by the same operation.
        let inner = self.with_constant(a, op);
        Some(match (op, bits) {
            (Or | Xor | IAdd | Shl | ShrU | ShrS | UMax, 0) | (IMul, 1) | (FMul, ONE) => a,
            (And | IMul | UMin | UMulHigh, 0) => Value::ZERO,
            (Or, u32::MAX) => Value::ALL,
            (And, _) if ones_up_to(bound) & !bits == 0 => a,
            (AndNot, _) => self.with(And, a, !bits),
            (ISub, _) => self.with(IAdd, a, bits.wrapping_neg()),
            (UMin, _) if bound <= bits => a,
            // An index that the shader has clamped is clamped once, to the lower of two limits.
            (UMin, _) if let Some((index, limit)) = self.split_limit(a) => {
                let lower = self.with(UMin, limit, bits);
                self.op(UMin, &[index, lower])
            }
            (IMin, ..SIGN) if bound <= bits => a,
            (IMax, 0) if never_negative => a,
            (FMin, ..=INFINITY) if bound <= bits && self.is_flushed(a) => a,
            (FMax, 0) if bound <= INFINITY && self.is_flushed(a) => a,
            (FSub, 0) if self.is_flushed(a) => a,
            (FLt, 0) if bound <= INFINITY => Value::ZERO,
            (FLt, INFINITY) if bound < INFINITY => Value::ALL,
            (ULe, _) if bound <= bits => Value::ALL,
            (ILt, ..SIGN) if bound < bits => Value::ALL,
            (ILt, 0) if never_negative => Value::ZERO,
            (ShrS, _) if never_negative => self.with(ShrU, a, bits),
            (ShrU, ..32) if bound >> bits == 0 => Value::ZERO,
            (And | Or | Xor | IAdd | IMul, _) if inner.is_some() => {
                let (a, first) = inner?;
                self.with(op, a, op.evaluate([first, bits, 0]))
            }
            (IMul, _) if bits.is_power_of_two() => self.with(Shl, a, bits.trailing_zeros()),
            (IMul | Shl, _) => {
                let (a, offset @ 1..) = self.split_offset(a) else {
                    return self.fold_field(op, a, bits);
                };
                let scaled = self.with(op, a, bits);
                self.with(IAdd, scaled, op.evaluate([offset, bits, 0]))
            }
            // The reciprocal of a power of two is exact.
            (FDiv, _) if bits << 9 == 0 && (1.0 / f32::from_bits(bits)).is_normal() => {
                self.with_float(FMul, a, 1.0 / f32::from_bits(bits))
            }
            _ => return self.fold_field(op, a, bits),
        })
    }

    /// Whether a value comes from float arithmetic, and so is no denormal.
    fn is_flushed(&self, value: Value) -> bool {
        matches!(
            self.graph.node(value).kind,
            Kind::Pure(FAdd | FSub | FMul | Fma | Fms | Fnma | FSqrt | FMin | FMax | IToF)
        )
    }

    /// The `x` of a value that is `x ^ bits`.
    fn flipped(&self, value: Value, bits: u32) -> Option<Value> {
        self.with_mask(value, Xor, bits)
    }

    /// The `x` of a value that is `op` of `x` and `bits`.
    pub(super) fn with_mask(&self, value: Value, op: Op, bits: u32) -> Option<Value> {
        let (x, mask) = self.with_constant(value, op)?;
        (mask == bits).then_some(x)
    }

    /// A value as the minimum of another and one that is computed only once.
    fn split_limit(&self, value: Value) -> Option<(Value, Value)> {
        let [a, b, _] = self.operands(value, UMin)?;
        match [a, b].map(|it| self.graph.nodes[it.index()].block == BlockId::PROLOGUE) {
            [false, true] => Some((a, b)),
            [true, false] => Some((b, a)),
            _ => None,
        }
    }

    /// A value as the sum of another and a constant.
    pub fn split_offset(&self, value: Value) -> (Value, u32) {
        self.with_constant(value, IAdd).unwrap_or((value, 0))
    }

    pub(super) fn bound_of(&self, op: Op, args: [Value; 3]) -> u32 {
        let [a, b, c] = args.map(|value| self.bound(value));
        let count = self.constant(args[1]).filter(|&count| count < 32);
        let bound = match op {
            Copy | AndNot | QuadLeft | QuadRight | QuadTop | QuadBottom => Some(a),
            Select => Some(b.max(c)),
            And if self.constant(args[1]).is_some() => {
                let zeros = self.low_zeros(args[0]).min(31);
                Some(a.min(b) >> zeros << zeros)
            }
            And | UMin => Some(a.min(b)),
            Or | Xor => Some(ones_up_to(a | b)),
            UMax => Some(a.max(b)),
            IMin if a | b < SIGN => Some(a.min(b)),
            IMax if a | b < SIGN => Some(a.max(b)),
            IMax if a.min(b) < SIGN => Some(SIGN - 1),
            IAdd => a.checked_add(b),
            IMul => a.checked_mul(b),
            UMulHigh => Some(op.evaluate([a, b, 0])),
            Shl => count.and_then(|count| a.checked_mul(1 << count)),
            ShrU => Some(a >> count.unwrap_or(0)),
            IAbs => Some(SIGN),
            ShuffleBytes => (self.constant(args[1])).map(|picks| op.evaluate([!0, picks, 0])),
            PackHalf => Some(0xffff),
            IToF if a < SIGN => Some(op.evaluate([a, 0, 0])),
            FAdd | FMul | Fma | FSqrt if a.max(b).max(c) < INFINITY => Some(op.evaluate([a, b, c])),
            FSub if a < INFINITY && b <= a => self.constant(args[0]),
            FMin if a.max(b) <= INFINITY => Some(a.min(b)),
            FMax if b <= INFINITY => Some(a.max(b).min(INFINITY)),
            _ => None,
        };
        bound.unwrap_or(u32::MAX)
    }
}

/// Every bit up to the highest one set.
fn ones_up_to(value: u32) -> u32 {
    u32::MAX.checked_shr(value.leading_zeros()).unwrap_or(0)
}
