//! Subgroup operations.

use isogfx_shader::evaluate::identity;
use isogfx_shader::ir::{Binary, Scalar, Scan, Stage, Subgroup, Type};
use naga::{CollectiveOperation, Expression, GatherMode, Statement, SubgroupOperation};

use super::Body;
use crate::lower::arithmetic::binary;
use crate::lower::code::Val;
use crate::lower::types::{held_as, wrap};

impl<'c> Body<'c> {
    pub fn subgroup(&self, op: Subgroup, ty: &Type) -> Val<'c> {
        if self.shader.module.stage == Stage::Vertex && !self.shader.target.vertex_subgroups {
            self.shader
                .refuse("subgroup operations in a vertex shader, on this adapter");
        }
        let scalar = ty.scalar().unwrap_or(Scalar::U32);
        // naga moves no booleans between invocations.
        let carrier = if scalar == Scalar::Bool {
            Scalar::U32
        } else {
            scalar
        };
        let carried = |id| self.value(id).convert(held_as(carrier));
        let result = match op {
            Subgroup::Ballot(predicate) => return ballot(self.value(predicate)),
            Subgroup::BroadcastFirst(value) => gather(carried(value), GatherMode::BroadcastFirst),
            Subgroup::Shuffle(value, lane) => {
                gather(carried(value), GatherMode::Shuffle(self.value(lane).handle))
            }
            Subgroup::Combine(op, scan, value) => self.combine(op, scan, carried(value), carrier),
        };
        result.convert(held_as(scalar))
    }

    fn combine(&self, op: Binary, scan: Scan, value: Val<'c>, scalar: Scalar) -> Val<'c> {
        let operation = match op {
            Binary::Add => SubgroupOperation::Add,
            Binary::Multiply => SubgroupOperation::Mul,
            Binary::Min => SubgroupOperation::Min,
            Binary::Max => SubgroupOperation::Max,
            Binary::And => SubgroupOperation::And,
            Binary::Or => SubgroupOperation::Or,
            _ => SubgroupOperation::Xor,
        };
        let collective_op = match scan {
            Scan::Reduce => CollectiveOperation::Reduce,
            _ if !matches!(op, Binary::Add | Binary::Multiply) => {
                return self.scan_by_shuffles(op, scan, value, scalar);
            }
            Scan::Inclusive => CollectiveOperation::InclusiveScan,
            Scan::Exclusive => CollectiveOperation::ExclusiveScan,
        };
        let result = self
            .code
            .result(Expression::SubgroupOperationResult { ty: value.ty() });
        self.code.push(Statement::SubgroupCollectiveOperation {
            op: operation,
            collective_op,
            argument: value.handle,
            result: result.handle,
        });
        wrap(result, scalar)
    }

    /// naga scans only sums and products. For the rest, all visit each active invocation in turn.
    fn scan_by_shuffles(&self, op: Binary, scan: Scan, value: Val<'c>, scalar: Scalar) -> Val<'c> {
        let code = self.code;
        let active = ballot(code.bool(true));
        let rank = self.combine(Binary::Add, scan, code.u32(1), Scalar::U32);
        let count = self.combine(Binary::Add, Scan::Reduce, code.u32(1), Scalar::U32);
        let identity = isogfx_shader::ir::Constant::Scalar(identity(op, scalar));
        let total = code
            .constant(&identity, &Type::Scalar(scalar))
            .splat(value.width())
            .spill();
        let visited = code.u32(0).spill();
        code.count(code.u32(128), |lane| {
            let turn = visited.load();
            code.break_if(turn.eq(count));
            let is_active = (active.index(lane >> 5) >> (lane & 31) & 1).eq(1);
            code.guard(Some(is_active), || {
                let before = total.load();
                let other = gather(value, GatherMode::Shuffle(lane.handle));
                total.store(
                    turn.lt(rank)
                        .select(binary(op, before, other, scalar), before),
                );
                visited.store(turn + 1);
            });
        });
        total.load()
    }
}

fn ballot(predicate: Val<'_>) -> Val<'_> {
    let result = predicate.code.result(Expression::SubgroupBallotResult);
    let statement = Statement::SubgroupBallot {
        result: result.handle,
        predicate: Some(predicate.handle),
    };
    predicate.code.push(statement);
    result
}

fn gather(value: Val<'_>, mode: GatherMode) -> Val<'_> {
    let result = value
        .code
        .result(Expression::SubgroupOperationResult { ty: value.ty() });
    value.code.push(Statement::SubgroupGather {
        mode,
        argument: value.handle,
        result: result.handle,
    });
    result
}
