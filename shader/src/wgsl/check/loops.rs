//! `loop`, `for` and `while`.

use super::Checker;
use super::statements::{Behaviour, Enclosing};
use crate::ir::{self, LoopTest, Span, Unary, ValueId};
use crate::wgsl::syntax::tree::{Expression, For, Keyword, Loop, Statement, StatementKind};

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

    /// The test of a condition before each turn, after the statements that compute it.
    fn test_before_turn(&mut self, lets: &'a [Statement], condition: &'a Expression) -> LoopTest {
        let (condition, block) = self.in_block(|this| {
            this.statements(lets);
            this.condition(condition)
        });
        LoopTest {
            block,
            condition,
            before_first_turn: true,
        }
    }

    pub(super) fn for_statement(&mut self, repeat: &'a For, span: Span) -> Behaviour {
        self.scopes.open();
        self.statements(repeat.start.as_slice());
        let condition = repeat.condition.as_ref();
        let test = condition.map(|condition| self.test_before_turn(&[], condition));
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

    /// The parts of a `loop` share one scope of names, though each is a block of its own in the IR.
    /// [`ir::spill`] carries values from one to the next.
    pub(super) fn loop_statement(&mut self, repeat: &'a Loop, span: Span) -> Behaviour {
        self.scopes.open();
        let leading = leading_test(&repeat.body).filter(|_| repeat.break_if.is_none());
        let mut test = leading.map(|(lets, condition)| self.test_before_turn(lets, condition));
        let rest = &repeat.body[leading.map_or(0, |(lets, _)| lets.len() + 1)..];
        let (behaviour, body) = self.in_block(|this| this.in_loop(|this| this.statements(rest)));
        let (again, mut continuing) = self.in_block(|this| this.continuing(repeat));
        self.scopes.close();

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
}
