//! Marks the operations that may be undefined, where folding or expansion would hide them.

use super::{Builder, fold};
use crate::ir::{Binary, Domain, Scalar, StatementKind, ValueId};

impl Builder {
    /// Gives what `expand` builds, after a check of the operands for which that may be undefined.
    pub(crate) fn checked(
        &mut self,
        domain: Domain,
        operands: &[ValueId],
        expand: impl FnOnce(&mut Self) -> ValueId,
    ) -> ValueId {
        let (first_new, outer) = (self.next_value(), self.begin_block());
        let result = expand(self);
        let expansion = self.end_block(outer);
        let is_computed = result >= first_new && self.constant_of(result).is_none();
        self.check(domain, operands, is_computed.then_some(result));
        self.append(expansion);
        result
    }

    /// Adds a [`StatementKind::Check`], unless the operands are constants that would pass it.
    fn check(&mut self, domain: Domain, operands: &[ValueId], result: Option<ValueId>) {
        let scalar = self.scalar(operands[0]);
        let passes = |index: u8| {
            let bits = |&id: &ValueId| Some(self.constant_of(id)?.part(index.into()).bits());
            let bits: Option<Vec<_>> = operands.iter().map(bits).collect();
            bits.is_some_and(|bits| contains(domain, scalar, &bits))
        };
        if !(0..self.width(operands[0])).all(passes) {
            self.statement(StatementKind::Check(domain, operands.to_vec(), result));
        }
    }

    /// Checks an operation that the user wrote, if `result` shows that it was folded.
    pub(super) fn check_folded(&mut self, result: ValueId, domain: Domain, operands: &[ValueId]) {
        if !self.synthetic && self.constant_of(result).is_some() {
            self.check(domain, operands, None);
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
        Domain::DistinctEdges => holds(Binary::NotEqual),
        Domain::BitField(bits) => operands[0] + operands[1] <= u64::from(bits),
    }
}
