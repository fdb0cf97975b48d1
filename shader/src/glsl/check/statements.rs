//! Statements and control flow.

use glsl_lang::ast::{
    self, CaseLabelData, ConditionData, ExprData, ForInitStatementData, IterationStatementData,
    JumpStatementData, SelectionRestStatementData, StatementData,
};
use rustc_hash::FxHashSet;

use super::{Checker, Result};
use crate::glsl::directives::Extensions;
use crate::glsl::fault;
use crate::ir::{Block, Case, Loop, LoopTest, Span, Stage, StatementKind, Type, ValueId};

/// The statements around the one being checked.
#[derive(Clone, Copy, Default)]
pub struct Enclosing {
    loops: u32,
    switches: u32,
    pub branches: u32,
}

impl Enclosing {
    pub fn is_empty(self) -> bool {
        self.loops + self.switches + self.branches == 0
    }
}

impl<'a> Checker<'a, '_, '_> {
    pub(super) fn statements(&mut self, statements: &'a [ast::Statement]) {
        for statement in statements {
            self.statement(statement);
        }
    }

    fn statement(&mut self, statement: &'a ast::Statement) {
        let span = self.span(statement);
        let mut outcome = self.descend(span);
        if outcome.is_ok() {
            outcome = match &statement.content {
                StatementData::Declaration(declaration) => self.declaration(declaration),
                StatementData::Expression(expression) => self.effect(expression.content.0.as_ref()),
                StatementData::Selection(selection) => self.selection_statement(selection, span),
                StatementData::Switch(switch) => self.switch(switch, span),
                StatementData::Iteration(iteration) => self.iteration(iteration, span),
                StatementData::Jump(jump) => self.jump(jump, span),
                StatementData::CaseLabel(_) => fault!(
                    span,
                    "a label must stand directly in the braces of a `switch`"
                ),
                StatementData::Compound(_) => {
                    self.scopes.open();
                    self.substatement(statement);
                    self.scopes.close();
                    Ok(())
                }
            };
            self.nesting -= 1;
        }
        self.errors.keep(outcome);
    }

    /// A statement whose braces, if it has any, open no scope of their own.
    fn substatement(&mut self, statement: &'a ast::Statement) {
        match &statement.content {
            StatementData::Compound(compound) => self.statements(&compound.statement_list),
            _ => self.statement(statement),
        }
    }

    /// A statement in a block and a scope of its own.
    fn scoped_block(&mut self, statement: &'a ast::Statement) -> Block {
        let outer = self.builder.begin_block();
        self.scopes.open();
        self.substatement(statement);
        self.scopes.close();
        self.builder.end_block(outer)
    }

    /// An expression whose value is not used, or one of the keywords that parse as one.
    fn effect(&mut self, expression: Option<&'a ast::Expr>) -> Result {
        let Some(expression) = expression else {
            return Ok(());
        };
        if let ExprData::Variable(name) = &expression.content {
            let name = self.name(name);
            let keyword = match name.text {
                _ if self.scopes.get(name.text).is_some() => None,
                "demote" => Some((Extensions::DEMOTE, StatementKind::Demote)),
                "terminateInvocation" => Some((Extensions::TERMINATE, StatementKind::Terminate)),
                _ => None,
            };
            if let Some((extensions, kind)) = keyword {
                self.directives
                    .require(extensions, &name.to_string(), name.span)?;
                return self.discard(name.text, kind, name.span);
            }
        }
        self.expression(expression).map(drop)
    }

    fn discard(&mut self, keyword: &str, kind: StatementKind, span: Span) -> Result {
        if self.stage != Stage::Fragment {
            return fault!(span, "`{keyword}` can only be used in a fragment shader");
        }
        self.at(span).statement(kind);
        Ok(())
    }

    /// The value of a condition, or a stand-in for one whose error is now recorded.
    fn or_stand_in(&mut self, condition: Result<ValueId>) -> ValueId {
        self.errors
            .keep(condition)
            .unwrap_or_else(|| self.builder.bool(false))
    }

    fn selection_statement(
        &mut self,
        selection: &'a ast::SelectionStatement,
        span: Span,
    ) -> Result {
        let condition = self.condition(&selection.cond);
        let condition = self.or_stand_in(condition);
        self.enclosing.branches += 1;
        let (accept, reject) = match &selection.rest.content {
            SelectionRestStatementData::Statement(accept) => {
                (self.scoped_block(accept), Block::new())
            }
            SelectionRestStatementData::Else(accept, reject) => {
                (self.scoped_block(accept), self.scoped_block(reject))
            }
        };
        self.enclosing.branches -= 1;
        self.at(span)
            .statement(StatementKind::If(condition, accept, reject));
        Ok(())
    }

    fn switch(&mut self, switch: &'a ast::SwitchStatement, span: Span) -> Result {
        let selector = self.selector(&switch.head);
        let selector = self.or_stand_in(selector);
        let is_label =
            |statement: &ast::Statement| matches!(statement.content, StatementData::CaseLabel(_));
        let (mut cases, mut seen) = (Vec::new(), FxHashSet::default());
        self.enclosing.switches += 1;
        self.scopes.open();
        for run in switch.body.chunk_by(|_, next| !is_label(next)) {
            let StatementData::CaseLabel(label) = &run[0].content else {
                let outcome = self.before_first_label(run);
                self.errors.keep(outcome);
                continue;
            };
            let value = self.case_label(label, &mut seen);
            let value = self.errors.keep(value).flatten();
            let outer = self.builder.begin_block();
            self.statements(&run[1..]);
            cases.push(Case {
                value,
                body: self.builder.end_block(outer),
            });
        }
        self.scopes.close();
        self.enclosing.switches -= 1;
        self.at(span)
            .statement(StatementKind::Switch(selector, cases));
        // These three versions left the rule out.
        let lenient = matches!(self.directives.version, 310 | 440 | 450);
        match switch.body.last() {
            Some(last) if is_label(last) && !lenient => fault!(
                self.span(last),
                "the last label needs a statement, such as `break;`"
            ),
            _ => Ok(()),
        }
    }

    fn selector(&mut self, expression: &'a ast::Expr) -> Result<ValueId> {
        let value = self.value(expression)?;
        match *self.builder.ty(value) {
            Type::I32 | Type::U32 => Ok(value),
            _ => fault!(
                self.span(expression),
                "`switch` takes an `int` or a `uint`, not `{}`",
                self.spelled(value)
            ),
        }
    }

    /// Nothing can run there, but variables may be declared for the cases to share.
    fn before_first_label(&mut self, statements: &'a [ast::Statement]) -> Result {
        let is_inert = |statement: &ast::Statement| match &statement.content {
            StatementData::Declaration(_) => true,
            StatementData::Expression(expression) => expression.content.0.is_none(),
            _ => false,
        };
        let ((), block) = self.in_block(|this| this.statements(statements));
        let declares_only = block.iter().all(|statement| {
            matches!(
                statement.kind,
                StatementKind::Declare(_) | StatementKind::Check(..)
            )
        });
        if !declares_only || !statements.iter().all(is_inert) {
            return fault!(
                self.span(&statements[0]),
                "a `switch` cannot have statements before its first label"
            );
        }
        self.builder.append(block);
        Ok(())
    }

    /// The bits that a label matches, or `None` for `default`.
    fn case_label(
        &mut self,
        label: &'a ast::CaseLabel,
        seen: &mut FxHashSet<Option<u32>>,
    ) -> Result<Option<u32>> {
        let span = self.span(label);
        let value = match &label.content {
            CaseLabelData::Case(value) => {
                Some(self.constant_integer(value, &"a case's value")? as u32)
            }
            CaseLabelData::Def => None,
        };
        if !seen.insert(value) {
            return fault!(span, "this `switch` already has this label");
        }
        Ok(value)
    }

    fn iteration(&mut self, iteration: &'a ast::IterationStatement, span: Span) -> Result {
        self.scopes.open();
        self.enclosing.loops += 1;
        let (mut repeat, body) = self.loop_header(iteration);
        let outer = self.builder.begin_block();
        self.substatement(body);
        repeat.body = self.builder.end_block(outer);
        self.enclosing.loops -= 1;
        self.scopes.close();
        if let IterationStatementData::DoWhile(_, condition) = &iteration.content {
            repeat.test = Some(self.loop_test(false, |this| this.condition(condition)));
        }
        self.at(span).statement(StatementKind::Loop(repeat));
        Ok(())
    }

    /// A loop with all that is written before its body, and that body.
    fn loop_header(
        &mut self,
        iteration: &'a ast::IterationStatement,
    ) -> (Box<Loop>, &'a ast::Statement) {
        let (condition, step, body) = match &iteration.content {
            IterationStatementData::DoWhile(body, _) => (None, None, body),
            IterationStatementData::While(condition, body) => (Some(condition), None, body),
            IterationStatementData::For(first, rest, body) => {
                let outcome = match &first.content {
                    ForInitStatementData::Expression(expression) => {
                        self.effect(expression.as_ref())
                    }
                    ForInitStatementData::Declaration(declaration) => self.declaration(declaration),
                };
                self.errors.keep(outcome);
                (rest.condition.as_ref(), rest.post_expr.as_deref(), body)
            }
        };
        let test =
            condition.map(|condition| self.loop_test(true, |this| this.loop_condition(condition)));
        let (outcome, continuing) =
            self.in_block(|this| step.map(|step| this.expression(step)).transpose());
        self.errors.keep(outcome);
        (
            Box::new(Loop {
                test,
                body: Block::new(),
                continuing,
            }),
            body,
        )
    }

    fn loop_test(
        &mut self,
        before_first_turn: bool,
        condition: impl FnOnce(&mut Self) -> Result<ValueId>,
    ) -> LoopTest {
        let (condition, block) = self.in_block(condition);
        LoopTest {
            block,
            condition: self.or_stand_in(condition),
            before_first_turn,
        }
    }

    fn loop_condition(&mut self, condition: &'a ast::Condition) -> Result<ValueId> {
        match &condition.content {
            ConditionData::Expr(expression) => self.condition(expression),
            ConditionData::Assignment(ty, name, initializer) => {
                let name = self.name(name);
                let qualifiers = self.qualifiers(ty.qualifier.as_ref())?;
                let ty = self.type_specifier(&ty.content.ty)?;
                self.declare_variable(name, ty, qualifiers, Some(initializer))?;
                let variable = self.variable(name)?;
                let value = self.value_of(&variable, name.span)?;
                self.check_condition(value, name.span)
            }
        }
    }

    fn jump(&mut self, jump: &'a ast::JumpStatement, span: Span) -> Result {
        let Enclosing {
            loops, switches, ..
        } = self.enclosing;
        let kind = match &jump.content {
            JumpStatementData::Break if loops + switches == 0 => {
                return fault!(span, "`break` can only be used in a loop or a `switch`");
            }
            JumpStatementData::Continue if loops == 0 => {
                return fault!(span, "`continue` can only be used in a loop");
            }
            JumpStatementData::Break => StatementKind::Break,
            JumpStatementData::Continue => StatementKind::Continue,
            JumpStatementData::Discard => {
                return self.discard("discard", StatementKind::Terminate, span);
            }
            JumpStatementData::Return(value) => {
                return self.return_statement(value.as_deref(), span);
            }
        };
        self.at(span).statement(kind);
        Ok(())
    }
}
