//! Statements: control flow, stores, atomics, barriers and subgroup operations.

use naga::{AtomicFunction, GatherMode, Statement as Naga, SubgroupOperation, SwitchValue};

use super::{
    function::{Body, ClosedScope, Expr, Meaning, Outcome},
    limits::MAX_NESTING,
    span, unsupported,
};
use crate::{
    Diagnostic,
    expand::{Formula, subgroup},
    ir::{
        AtomicOp, AtomicTarget, Barrier, Binary, Block, Case, Loop, LoopTest, Memory, Op, Place,
        Scan, Scope, Statement, StatementKind, Unary, ValueId,
    },
};

type Statements<'i, 's> = &'i mut dyn Iterator<Item = (&'s Naga, &'s naga::Span)>;

impl Body<'_, '_> {
    pub(super) fn statements<'s>(
        &mut self,
        statements: impl Iterator<Item = (&'s Naga, &'s naga::Span)>,
    ) -> Outcome {
        for (statement, at) in statements {
            self.builder.span = span(*at);
            self.statement(statement)?;
        }
        Ok(())
    }

    /// What `fill` adds, as a block of its own.
    fn nested<T>(&mut self, fill: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<(Block, T)> {
        let (span, outer) = (self.builder.span, self.builder.begin_block());
        if self.depth == MAX_NESTING {
            let message = format!("blocks are nested deeper than the limit of {MAX_NESTING}");
            return Err(
                Diagnostic::new(span, message).note("each `else if` is inside the one before")
            );
        }
        self.depth += 1;
        let result = fill(self)?;
        self.depth -= 1;
        self.builder.span = span;
        Ok((self.builder.end_block(outer), result))
    }

    fn block(&mut self, block: &naga::Block) -> Outcome<Block> {
        Ok(self.nested(|body| body.statements(block.span_iter()))?.0)
    }

    fn statement(&mut self, statement: &Naga) -> Outcome {
        let kind = match statement {
            Naga::Block(block) => return self.statements(block.span_iter()),
            Naga::If {
                condition,
                accept,
                reject,
            } => StatementKind::If(
                self.value(*condition)?,
                self.block(accept)?,
                self.block(reject)?,
            ),
            Naga::Switch { selector, cases } => {
                let selector = self.value(*selector)?;
                StatementKind::Switch(
                    selector,
                    cases
                        .iter()
                        .map(|case| self.case(case))
                        .collect::<Outcome<_>>()?,
                )
            }
            Naga::Loop {
                body,
                continuing,
                break_if,
            } => StatementKind::Loop(self.repeat(body, continuing, *break_if)?.into()),
            Naga::Break => StatementKind::Break,
            Naga::Continue => StatementKind::Continue,
            Naga::Kill => StatementKind::Demote,
            Naga::Return { value } => {
                let mut results = self.values(*value)?;
                if let Some(outputs) = self.outputs.clone()
                    && let Some(result) = results.pop()
                {
                    self.leave(result, outputs);
                }
                StatementKind::Return(results)
            }
            Naga::ControlBarrier(flags) => StatementKind::Barrier(control_barrier(*flags)),
            Naga::MemoryBarrier(flags) => {
                StatementKind::Barrier(Barrier::fence(Scope::Device, barrier_memory(*flags)))
            }
            Naga::DebugPrintf { format, arguments } => {
                StatementKind::Print(format.clone(), self.values(arguments.iter().copied())?)
            }
            _ => return self.action(statement),
        };
        self.builder.statement(kind);
        Ok(())
    }

    fn case(&mut self, case: &naga::SwitchCase) -> Outcome<Case> {
        let (body, ()) = self.nested(|body| {
            body.statements(case.body.span_iter())?;
            if !case.fall_through {
                body.builder.statement(StatementKind::Break);
            }
            Ok(())
        })?;
        let value = match case.value {
            SwitchValue::I32(value) => Some(value.cast_unsigned()),
            SwitchValue::U32(value) => Some(value),
            SwitchValue::Default => None,
        };
        Ok(Case { value, body })
    }

    fn repeat(
        &mut self,
        body: &naga::Block,
        continuing: &naga::Block,
        break_if: Option<Expr>,
    ) -> Outcome<Loop> {
        let depth = self.closed.len();
        let mut statements = body.span_iter();
        let mut test = None;
        if let Some((length, condition)) = leading_test(body).filter(|_| break_if.is_none()) {
            let (block, condition) =
                self.loop_part(&mut statements.by_ref().take(length), Some(condition))?;
            test = condition.map(|condition| LoopTest {
                block,
                condition,
                before_first_turn: true,
            });
            statements.next();
        }
        let (mut body, _) = self.loop_part(&mut statements, None)?;
        let (mut continuing, stop) = self.loop_part(&mut continuing.span_iter(), break_if)?;
        for scope in self.closed.split_off(depth) {
            let blocks = test
                .iter_mut()
                .map(|test| &mut test.block)
                .chain([&mut body]);
            blocks.for_each(|block| store_carried(block, &scope.carried));
        }
        if let Some(stop) = stop {
            let (negation, condition) =
                self.nested(|body| Ok(body.builder.unary(Unary::Not, stop)))?;
            let block = continuing.drain(..).chain(negation).collect();
            test = Some(LoopTest {
                block,
                condition,
                before_first_turn: false,
            });
        }
        Ok(Loop {
            test,
            body,
            continuing,
        })
    }

    /// One of a loop's scopes, and the value of a condition at its end.
    fn loop_part(
        &mut self,
        statements: Statements<'_, '_>,
        condition: Option<Expr>,
    ) -> Outcome<(Block, Option<ValueId>)> {
        let first = self.builder.next_value();
        let part = self.nested(|body| {
            body.statements(statements)?;
            Ok(body.values(condition)?.pop())
        })?;
        self.closed.push(ClosedScope {
            values: first..self.builder.next_value(),
            carried: Vec::new(),
        });
        Ok(part)
    }

    /// A statement that holds no block, and may define an expression.
    fn action(&mut self, statement: &Naga) -> Outcome {
        let (result, value) = match *statement {
            Naga::Emit(ref range) => {
                return range
                    .clone()
                    .try_for_each(|expr| self.evaluate(expr).map(drop));
            }
            Naga::Store { pointer, value } => return self.store(pointer, value),
            Naga::ImageStore {
                image,
                coordinate,
                array_index,
                value,
            } => {
                let kind = StatementKind::StoreTexel(
                    self.texel(image, coordinate, array_index)?,
                    self.value(value)?,
                );
                self.builder.statement(kind);
                return Ok(());
            }
            Naga::Call {
                function,
                ref arguments,
                result,
            } => match self.call(function, arguments)? {
                Some(value) => (result, value),
                None => return Ok(()),
            },
            Naga::Atomic {
                pointer,
                fun,
                value,
                result,
            } => {
                let target = AtomicTarget::Place(self.reference(pointer)?.place);
                (result, self.atomic(target, fun, value, result)?)
            }
            Naga::ImageAtomic {
                image,
                coordinate,
                array_index,
                fun,
                value,
            } => {
                let target = AtomicTarget::Texel(self.texel(image, coordinate, array_index)?);
                (None, self.atomic(target, fun, value, None)?)
            }
            Naga::WorkGroupUniformLoad { pointer, result } => {
                let reference = self.reference(pointer)?;
                self.builder
                    .statement(StatementKind::Barrier(Barrier::WORKGROUP));
                let value = self.builder.load(reference.place, reference.ty);
                self.builder
                    .statement(StatementKind::Barrier(Barrier::WORKGROUP));
                (Some(result), value)
            }
            Naga::SubgroupBallot { result, predicate } => {
                let vote = self
                    .values(predicate)?
                    .pop()
                    .unwrap_or_else(|| self.builder.bool(true));
                (
                    Some(result),
                    Formula::One(subgroup::ballot).apply(&mut self.builder, &[vote]),
                )
            }
            Naga::SubgroupGather {
                mode,
                argument,
                result,
            } => (Some(result), self.gather(mode, argument)?),
            Naga::SubgroupCollectiveOperation {
                op,
                collective_op,
                argument,
                result,
            } => (Some(result), self.collective(op, collective_op, argument)?),
            _ => return Err(unsupported(self.builder.span, "this statement")),
        };
        if let Some(result) = result {
            self.meanings[result.index()] = Some(Meaning::Value(value));
        }
        Ok(())
    }

    pub(super) fn is_atomic(&self, pointer: Expr) -> bool {
        self.naga_type(pointer)
            .is_atomic_pointer(&self.shared.module.types)
    }

    fn store(&mut self, pointer: Expr, value: Expr) -> Outcome {
        let (reference, value) = (self.reference(pointer)?, self.value(value)?);
        if self.is_atomic(pointer) {
            self.builder.emit(
                Op::Atomic(
                    AtomicTarget::Place(reference.place),
                    AtomicOp::Exchange,
                    value,
                ),
                reference.ty,
            );
        } else {
            self.builder.store(reference.place, value);
        }
        Ok(())
    }

    fn atomic(
        &mut self,
        target: AtomicTarget,
        function: AtomicFunction,
        operand: Expr,
        result: Option<Expr>,
    ) -> Outcome<ValueId> {
        let mut operand = self.value(operand)?;
        let op = match function {
            AtomicFunction::Add => AtomicOp::Add,
            AtomicFunction::Subtract => {
                operand = self.builder.unary(Unary::Negate, operand);
                AtomicOp::Add
            }
            AtomicFunction::And => AtomicOp::And,
            AtomicFunction::ExclusiveOr => AtomicOp::Xor,
            AtomicFunction::InclusiveOr => AtomicOp::Or,
            AtomicFunction::Min => AtomicOp::Min,
            AtomicFunction::Max => AtomicOp::Max,
            AtomicFunction::Exchange { compare: None } => AtomicOp::Exchange,
            AtomicFunction::Exchange {
                compare: Some(expected),
            } => AtomicOp::CompareExchange(self.value(expected)?),
        };
        let old = self.builder.emit(
            Op::Atomic(target, op, operand),
            self.builder.ty(operand).clone(),
        );
        let (AtomicOp::CompareExchange(expected), Some(result)) = (op, result) else {
            return Ok(old);
        };
        let exchanged = self.builder.binary(Binary::Equal, old, expected);
        Ok(self
            .builder
            .compose(self.struct_type(result), &[old, exchanged]))
    }

    fn gather(&mut self, mode: GatherMode, argument: Expr) -> Outcome<ValueId> {
        let (formula, operand) = match mode {
            GatherMode::BroadcastFirst => (Formula::One(subgroup::broadcast_first), None),
            GatherMode::Broadcast(id) | GatherMode::Shuffle(id) => {
                (Formula::Two(subgroup::shuffle), Some(self.value(id)?))
            }
            GatherMode::ShuffleDown(delta) => (
                Formula::Three(subgroup::shuffle_down),
                Some(self.value(delta)?),
            ),
            GatherMode::ShuffleUp(delta) => (
                Formula::Three(subgroup::shuffle_up),
                Some(self.value(delta)?),
            ),
            GatherMode::ShuffleXor(mask) => (
                Formula::Three(subgroup::shuffle_xor),
                Some(self.value(mask)?),
            ),
            GatherMode::QuadBroadcast(member) => (
                Formula::Three(subgroup::quad_broadcast),
                Some(self.value(member)?),
            ),
            GatherMode::QuadSwap(direction) => (
                Formula::Three(subgroup::shuffle_xor),
                Some(self.builder.uint(direction as u32 + 1)),
            ),
        };
        let mut arguments = vec![self.value(argument)?];
        arguments.extend(operand);
        if let Formula::Three(_) = formula {
            arguments.push(self.subgroup_invocation()?);
        }
        Ok(formula.apply(&mut self.builder, &arguments))
    }

    fn collective(
        &mut self,
        op: SubgroupOperation,
        scan: naga::CollectiveOperation,
        argument: Expr,
    ) -> Outcome<ValueId> {
        let argument = [self.value(argument)?];
        let op = match op {
            SubgroupOperation::All => {
                return Ok(Formula::One(subgroup::all).apply(&mut self.builder, &argument));
            }
            SubgroupOperation::Any => {
                return Ok(Formula::One(subgroup::any).apply(&mut self.builder, &argument));
            }
            SubgroupOperation::Add => Binary::Add,
            SubgroupOperation::Mul => Binary::Multiply,
            SubgroupOperation::Min => Binary::Min,
            SubgroupOperation::Max => Binary::Max,
            SubgroupOperation::And => Binary::And,
            SubgroupOperation::Or => Binary::Or,
            SubgroupOperation::Xor => Binary::Xor,
        };
        let scan = match scan {
            naga::CollectiveOperation::Reduce => Scan::Reduce,
            naga::CollectiveOperation::InclusiveScan => Scan::Inclusive,
            naga::CollectiveOperation::ExclusiveScan => Scan::Exclusive,
        };
        Ok(self
            .builder
            .expand(&argument, |terms| subgroup::combine(terms[0], op, scan).id))
    }
}

/// The condition of a `for` or `while`, which naga writes as `if condition {} else { break; }`, and
/// how many statements come before that. Back ends do better with a loop whose test they can see.
fn leading_test(body: &naga::Block) -> Option<(usize, Expr)> {
    let length = body
        .iter()
        .position(|statement| !matches!(statement, Naga::Emit(_)))?;
    match &body[length] {
        Naga::If {
            condition,
            accept,
            reject,
        } if accept.is_empty() && matches!(reject[..], [Naga::Break]) => Some((length, *condition)),
        _ => None,
    }
}

/// Stores each carried value that the block defines, as soon as it is defined.
fn store_carried(block: &mut Block, carried: &[(ValueId, Place)]) {
    for (value, place) in carried {
        let definition = block.iter().position(|statement| match &statement.kind {
            StatementKind::Let(defined) => defined == value,
            StatementKind::Call { results, .. } => results.contains(value),
            _ => false,
        });
        if let Some(position) = definition {
            let (kind, span) = (
                StatementKind::Store(place.clone(), *value),
                block[position].span,
            );
            block.insert(position + 1, Statement { kind, span });
        }
    }
}

fn control_barrier(flags: naga::Barrier) -> Barrier {
    match flags.contains(naga::Barrier::SUB_GROUP) {
        true => Barrier::control(Scope::Subgroup, Memory::all()),
        false => Barrier::control(Scope::Workgroup, barrier_memory(flags)),
    }
}

fn barrier_memory(flags: naga::Barrier) -> Memory {
    let mut memory = Memory::empty();
    memory.set(Memory::WORKGROUP, flags.contains(naga::Barrier::WORK_GROUP));
    memory.set(Memory::BUFFERS, flags.contains(naga::Barrier::STORAGE));
    memory.set(Memory::IMAGES, flags.contains(naga::Barrier::TEXTURE));
    memory
}
