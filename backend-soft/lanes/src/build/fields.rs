//! Simplifications of the shifts and masks that pick a field of bits, as narrow types and tiled
//! indices do.

use super::Builder;
use crate::graph::{Kind, Value};
use crate::op::Op::{self, *};

/// How many operations back [`Builder::low_zeros`] looks.
const DEEPEST: u32 = 5;

impl Builder {
    /// A cheaper way to `a` masked or shifted by a constant.
    pub(super) fn fold_field(&mut self, op: Op, a: Value, bits: u32) -> Option<Value> {
        match (op, bits) {
            (And, _) => {
                let width = u32::BITS - bits.leading_zeros();
                if self.low_zeros(a) >= width {
                    return Some(Value::ZERO);
                }
                let plain = self.with_same_low_bits(a, width)?;
                Some(self.with(And, plain, bits))
            }
            (Shl, 1..32) => {
                let plain = self.with_same_low_bits(a, u32::BITS - bits)?;
                Some(self.with(Shl, plain, bits))
            }
            // A field that goes down, up and down again need only go up and down.
            (ShrU | ShrS, 1..32) => {
                let (lowered, up) = self.with_constant(a, Shl)?;
                let (whole, down) = self.with_constant(lowered, ShrU)?;
                (down <= up && up <= bits).then(|| {
                    let raised = self.with(Shl, whole, up - down);
                    self.with(op, raised, bits)
                })
            }
            _ => None,
        }
    }

    /// How many of a value's lowest bits are sure to be clear.
    pub(super) fn low_zeros(&self, value: Value) -> u32 {
        self.low_zeros_within(value, DEEPEST)
    }

    fn low_zeros_within(&self, value: Value, depth: u32) -> u32 {
        let node = self.graph.node(value);
        let of = |position: usize| self.low_zeros_within(node.args[position], depth - 1);
        let count = || self.constant(node.args[1]).map(|count| count.min(32));
        let zeros = match node.kind {
            Kind::Constant(bits) => bits.trailing_zeros(),
            _ if depth == 0 => 0,
            Kind::Pure(Shl) => of(0) + count().unwrap_or(0),
            Kind::Pure(ShrU) => count().map_or(0, |count| of(0).saturating_sub(count)),
            Kind::Pure(IMul) => of(0) + of(1),
            Kind::Pure(IAdd | ISub | Or) => match of(1) {
                0 => 0,
                zeros => zeros.min(of(0)),
            },
            Kind::Pure(And) => of(0).max(of(1)),
            _ => 0,
        };
        zeros.min(u32::BITS)
    }

    /// An earlier value whose lowest `width` bits are those of this one.
    fn with_same_low_bits(&self, value: Value, width: u32) -> Option<Value> {
        if let Some((raised, down)) = self.with_constant(value, ShrS) {
            let (plain, up) = self.with_constant(raised, Shl)?;
            return (up == down && up <= u32::BITS - width).then_some(plain);
        }
        if let Some((plain, kept)) = self.with_constant(value, And) {
            return (kept.trailing_ones() >= width).then_some(plain);
        }
        let (plain, added) = self.with_constant(value, IAdd)?;
        (added.trailing_zeros() >= width).then_some(plain)
    }

    /// The operands of a value that `op` makes of another and a constant.
    pub(super) fn with_constant(&self, value: Value, op: Op) -> Option<(Value, u32)> {
        let [a, b, _] = self.operands(value, op)?;
        Some((a, self.constant(b)?))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tests::seeded_words;

    /// What a value of pure operations comes to in a lane whose unknown value is `input`.
    fn evaluate(b: &Builder, value: Value, input: u32) -> u32 {
        let node = b.graph.node(value);
        let arg = |position| node.args.get(position).map(|&it| evaluate(b, it, input));
        match node.kind {
            Kind::Constant(bits) => bits,
            Kind::Pure(op) => op.evaluate([0, 1, 2].map(|it| arg(it).unwrap_or(0))),
            _ => input,
        }
    }

    #[test]
    fn chains_of_shifts_and_masks_keep_their_bits_and_their_bounds() {
        const STEPS: [(Op, &[u32]); 6] = [
            (Shl, &[1, 8, 16, 24, 32]),
            (ShrU, &[2, 8, 16, 24, 32]),
            (ShrS, &[8, 16, 24, 32]),
            (And, &[3, 0x1f, 0xff, 0xff00, 0xffff, !7]),
            (IAdd, &[1, 4, 0x80, 1 << 16, !0xff]),
            (IMul, &[3, 34, 48]),
        ];
        for seed in 0..20_000 {
            let (mut b, words) = (Builder::new(), seeded_words(seed, 7));
            let (mut value, mut expected) = (b.unknown(), words[0]);
            for choice in words[1..].iter().map(|&word| word as usize >> 8) {
                let (op, constants) = STEPS[choice % STEPS.len()];
                let bits = constants[choice / STEPS.len() % constants.len()];
                (value, expected) = (b.with(op, value, bits), op.evaluate([expected, bits, 0]));
                assert_eq!(evaluate(&b, value, words[0]), expected, "seed {seed}");
                assert!(expected <= b.bound(value), "seed {seed}");
            }
        }
    }
}
