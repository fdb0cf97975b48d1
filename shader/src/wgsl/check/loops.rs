//! `loop`, `for` and `while`.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::Checker;
use super::operands::Operand;
use super::statements::{Behaviour, Enclosing};
use crate::ir::{self, Block, LoopTest, Place, Span, Step, Unary, ValueId};
use crate::wgsl::syntax::tree::{Expression, For, Keyword, Loop, Statement, StatementKind};

/// A part of a `loop` that is written, whose values WGSL still lets the rest of the loop see, and
/// the IR does not.
pub struct ClosedScope {
    values: Range<ValueId>,
    /// Its values that were used later, and the variables that must carry them there.
    carried: FxHashMap<ValueId, Place>,
}

impl ClosedScope {
    /// The block of this scope, with each carried value stored as soon as it is defined.
    fn with_stores(mut self, block: Block) -> Block {
        let mut stored = Block::with_capacity(block.len() + self.carried.len());
        for statement in block {
            let defined = match &statement.kind {
                ir::StatementKind::Let(value) => Some(*value),
                ir::StatementKind::Call { results, .. } => results.first().copied(),
                _ => None,
            };
            let span = statement.span;
            stored.push(statement);
            if let Some((value, place)) =
                defined.and_then(|value| self.carried.remove_entry(&value))
            {
                let kind = ir::StatementKind::Store(place, value);
                stored.push(ir::Statement { kind, span });
            }
        }
        stored
    }
}

/// The `let`s and the condition of an `if condition {} else { break; }` that starts a loop, as
/// generated shaders write a `while`. Back ends do better with a loop whose test they can see.
fn leading_test(body: &[Statement]) -> Option<(&[Statement], &Expression)> {
    let is_let = |it: &&Statement| matches!(&it.kind, StatementKind::Variable(it) if it.keyword == Keyword::Let);
    let (lets, rest) = body.split_at(body.iter().take_while(is_let).count());
    let StatementKind::If(branches, otherwise) = &rest.first()?.kind else {
        return None;
    };
    match (&branches[..], &otherwise[..]) {
        (
            [(condition, accept)],
            [
                Statement {
                    kind: StatementKind::Break,
                    ..
                },
            ],
        ) if accept.is_empty() => Some((lets, condition)),
        _ => None,
    }
}

/// That of a loop whose parts have the given one. A test can end it too.
fn behaviour_of_loop(parts: Behaviour, has_test: bool) -> Behaviour {
    match has_test || parts.contains(Behaviour::BREAK) {
        true => Behaviour::NEXT,
        false => Behaviour::empty(),
    }
}

impl<'a> Checker<'a, '_, '_> {
    fn in_loop<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let enclosing = Enclosing {
            can_break: true,
            can_continue: true,
            ..self.body.enclosing
        };
        self.within(enclosing, work)
    }

    pub(super) fn for_statement(&mut self, repeat: &'a For, span: Span) -> Behaviour {
        self.scopes.open();
        self.statements(repeat.start.as_slice());
        let test = repeat.condition.as_ref().map(|condition| {
            let (condition, block) = self.in_block(|this| this.condition(condition));
            LoopTest {
                block,
                condition,
                before_first_turn: true,
            }
        });
        let (_, continuing) = self.block(repeat.update.as_slice());
        let (behaviour, body) = self.in_loop(|this| this.block(&repeat.body));
        self.scopes.close();
        let behaviour = behaviour_of_loop(behaviour, test.is_some());
        let repeat = ir::Loop {
            test,
            body,
            continuing,
        };
        self.at(span)
            .statement(ir::StatementKind::Loop(repeat.into()));
        behaviour
    }

    pub(super) fn loop_statement(&mut self, repeat: &'a Loop, span: Span) -> Behaviour {
        self.scopes.open();
        let leading = leading_test(&repeat.body).filter(|_| repeat.break_if.is_none());
        let mut test = leading.map(|(lets, condition)| {
            let (condition, block) = self.closed_part(|this| {
                this.statements(lets);
                this.condition(condition)
            });
            LoopTest {
                block,
                condition,
                before_first_turn: true,
            }
        });
        let rest = &repeat.body[leading.map_or(0, |(lets, _)| lets.len() + 1)..];
        let (behaviour, body) = self.closed_part(|this| this.in_loop(|this| this.statements(rest)));
        let (again, mut continuing) = self.in_block(|this| this.continuing(repeat));
        self.scopes.close();
        let body = self.reopen(body);
        if let Some(test) = &mut test {
            test.block = self.reopen(std::mem::take(&mut test.block));
        }
        let is_tested = leading.is_some()
            || again.is_some() && behaviour.intersects(Behaviour::ONWARD | Behaviour::CONTINUE);
        if let Some(condition) = again {
            let block = std::mem::take(&mut continuing);
            test = Some(LoopTest {
                block,
                condition,
                before_first_turn: false,
            });
        }
        let repeat = ir::Loop {
            test,
            body,
            continuing,
        };
        self.at(span)
            .statement(ir::StatementKind::Loop(repeat.into()));
        behaviour_of_loop(behaviour, is_tested)
    }

    /// A `continuing` block, and the opposite of its `break if`.
    fn continuing(&mut self, repeat: &'a Loop) -> Option<ValueId> {
        let enclosing = Enclosing {
            can_break: false,
            can_continue: false,
            in_continuing: true,
            ..self.body.enclosing
        };
        self.scopes.open();
        self.within(enclosing, |this| this.statements(&repeat.continuing));
        let again = repeat.break_if.as_ref().map(|condition| {
            let stop = self.condition(condition);
            self.at(condition.span).unary(Unary::Not, stop)
        });
        self.scopes.close();
        again
    }

    /// Writes a block that stays a [`ClosedScope`] until [`reopen`](Self::reopen) gets it.
    fn closed_part<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> (T, Block) {
        let first = self.builder.next_value();
        let part = self.in_block(work);
        self.body.closed.push(ClosedScope {
            values: first..self.builder.next_value(),
            carried: FxHashMap::default(),
        });
        part
    }

    /// The block of the last closed scope, with the stores that later parts need.
    fn reopen(&mut self, block: Block) -> Block {
        let scope = self
            .body
            .closed
            .pop()
            .expect("`closed_part` wrote the block");
        scope.with_stores(block)
    }

    /// What a local name stands for, made usable at this point.
    pub(super) fn carry(&mut self, mut operand: Operand, span: Span) -> Operand {
        match &mut operand {
            Operand::Value(value) => self.carry_value(&mut value.id, span),
            Operand::Reference(reference) | Operand::Pointer(reference) => {
                for step in &mut reference.place.path {
                    if let Step::Dynamic(index) = step {
                        self.carry_value(index, span);
                    }
                }
            }
        }
        operand
    }

    /// Replaces a value of a closed scope with a load of the variable that carries it.
    fn carry_value(&mut self, value: &mut ValueId, span: Span) {
        let scope = self
            .body
            .closed
            .iter_mut()
            .find(|scope| scope.values.contains(value));
        if let Some(scope) = scope.filter(|_| self.builder.constant_of(*value).is_none()) {
            let ty = self.builder.ty(*value).clone();
            let place = scope
                .carried
                .entry(*value)
                .or_insert_with(|| self.builder.temporary(ty.clone()))
                .clone();
            *value = self.at(span).load(place, ty);
        }
    }
}
