//! Expressions of which only one side runs.

use super::Builder;
use crate::ir::{Binary, Block, StatementKind, ValueId};

impl Builder {
    /// `&&` for `And`, and `||` for `Or`. The block computes the right operand.
    pub(crate) fn short_circuit(
        &mut self,
        op: Binary,
        left: ValueId,
        right: (ValueId, Block),
    ) -> ValueId {
        let settled = (self.bool(op == Binary::Or), Block::new());
        match op {
            Binary::And => self.branch(left, [right, settled]),
            _ => self.branch(left, [settled, right]),
        }
    }

    /// The value of the first side if the condition holds, else of the second. Only that side runs.
    pub(crate) fn branch(&mut self, condition: ValueId, sides: [(ValueId, Block); 2]) -> ValueId {
        if sides.iter().all(|(_, block)| block.is_empty()) {
            return self.select(condition, sides[0].0, sides[1].0);
        }
        // A constant expression stays one, even with an undefined operation in it.
        let mut statements = sides.iter().flat_map(|(_, block)| block);
        let only_checks = statements.all(|it| matches!(it.kind, StatementKind::Check(..)));
        if only_checks && let Some(known) = self.integer_of(condition) {
            let [accept, reject] = sides;
            let (value, block) = if known == 0 { reject } else { accept };
            self.append(block);
            return value;
        }
        let ty = self.ty(sides[0].0).clone();
        let result = self.temporary(ty.clone());
        let [accept, reject] = sides.map(|(value, block)| {
            let outer = self.begin_block();
            self.append(block);
            self.store(result.clone(), value);
            self.end_block(outer)
        });
        self.statement(StatementKind::If(condition, accept, reject));
        self.load(result, ty)
    }
}
