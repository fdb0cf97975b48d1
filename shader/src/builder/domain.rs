//! Marks the operations that may be undefined, where folding or expansion would hide them.

use super::{Builder, fold};
use crate::ir::{Binary, Domain, Scalar, StatementKind, ValueId};

impl Builder {
    /// Adds a [`StatementKind::Check`], unless the operands are constants that would pass it.
    pub(crate) fn check(&mut self, domain: Domain, operands: &[ValueId]) {
        let scalar = self.scalar(operands[0]);
        let passes = |index: u8| {
            let bits = |&id: &ValueId| Some(self.constant_of(id)?.part(index.into()).bits());
            let bits: Option<Vec<_>> = operands.iter().map(bits).collect();
            bits.is_some_and(|bits| contains(domain, scalar, &bits))
        };
        if !(0..self.width(operands[0])).all(passes) {
            self.statement(StatementKind::Check(domain, operands.to_vec()));
        }
    }

    /// Checks an operation that the user wrote, if `result` shows that it was folded.
    pub(super) fn check_folded(&mut self, result: ValueId, domain: Domain, operands: &[ValueId]) {
        if !self.synthetic && self.constant_of(result).is_some() {
            self.check(domain, operands);
        }
    }
}

/// Whether the operation is defined for one component of each operand. The first is a `scalar`.
fn contains(domain: Domain, scalar: Scalar, operands: &[u64]) -> bool {
    let integer = |position: usize| fold::to_integer(scalar, operands[position]);
    let holds = |comparison| fold::binary(comparison, scalar, operands[0], operands[1]) != 0;
    match domain {
        Domain::Integers(Binary::Divide) => {
            let quotient = integer(0).checked_div(integer(1));
            quotient.is_some_and(|quotient| fold::fits(scalar, quotient))
        }
        Domain::Integers(Binary::Remainder) => integer(0) >= 0 && integer(1) > 0,
        Domain::Integers(_) => operands[1] < u64::from(scalar.size() * 8),
        Domain::Conversion(to) => {
            let float = fold::to_float(scalar, operands[0]);
            !float.is_nan() && fold::fits(to, float as i128)
        }
        Domain::Clamp => holds(Binary::LessEqual),
        Domain::Smoothstep => holds(Binary::Less),
        Domain::BitField(bits) => operands[0] + operands[1] <= u64::from(bits),
    }
}
