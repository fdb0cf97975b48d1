//! Statements other than loops, and the ways in which each can end.

use rustc_hash::FxHashSet;

use super::constructors::common_leaf;
use super::expressions::Returned;
use super::operands::{Operand, Phase, Reference, Value};
use super::{Checker, Symbol};
use crate::Diagnostic;
use crate::errors::fault;
use crate::ir::{self, Block, Case, Span, Stage, ValueId};
use crate::scopes::Name;
use crate::wgsl::Result;
use crate::wgsl::limits::MAX_NESTING;
use crate::wgsl::syntax::tree::{
    Clause, Expression, ExpressionKind, Keyword, Operator, Statement, StatementKind, Variable,
};
use crate::wgsl::types::{AddressSpace, Leaf, Ty};

bitflags::bitflags! {
    /// Where control can go from a statement, other than out of the function.
    #[derive(Clone, Copy)]
    pub struct Behaviour: u8 {
        const NEXT = 1;
        /// To the next statement, but as a discarded fragment, whose function needs no `return`.
        const DISCARDED = 1 << 1;
        const BREAK = 1 << 2;
        const CONTINUE = 1 << 3;
        const ONWARD = Self::NEXT.bits() | Self::DISCARDED.bits();
    }
}

impl Behaviour {
    /// That of a statement with another after it.
    pub fn then(self, next: Self) -> Self {
        match self.intersects(Self::ONWARD) {
            true => (self - Self::ONWARD) | next,
            false => self,
        }
    }
}

/// What the statements around the one being checked allow.
#[derive(Clone, Copy, Default)]
pub struct Enclosing {
    pub can_break: bool,
    pub can_continue: bool,
    pub in_continuing: bool,
    /// How many branches of `if` and `else if` are open.
    pub branches: u32,
}

impl<'a> Checker<'a, '_, '_> {
    /// Statements in the current scope.
    pub(super) fn statements(&mut self, statements: &'a [Statement]) -> Behaviour {
        let mut behaviour = Behaviour::NEXT;
        for statement in statements {
            let outcome = self.statement(statement);
            // A statement with an error gives no cause to miss a `return`.
            behaviour = behaviour.then(self.errors.keep(outcome).unwrap_or(Behaviour::empty()));
        }
        behaviour
    }

    /// Statements in a scope of their own.
    fn scoped(&mut self, statements: &'a [Statement]) -> Behaviour {
        self.scopes.open();
        let behaviour = self.statements(statements);
        self.scopes.close();
        behaviour
    }

    /// Statements in a scope and a block of their own.
    pub(super) fn block(&mut self, statements: &'a [Statement]) -> (Behaviour, Block) {
        self.in_block(|this| this.scoped(statements))
    }

    pub(super) fn within<T>(
        &mut self,
        enclosing: Enclosing,
        work: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer = std::mem::replace(&mut self.body.enclosing, enclosing);
        let outcome = work(self);
        self.body.enclosing = outer;
        outcome
    }

    fn statement(&mut self, statement: &'a Statement) -> Result<Behaviour> {
        self.spend(1)?;
        let span = statement.span;
        match &statement.kind {
            StatementKind::Block(statements) => Ok(self.scoped(statements)),
            StatementKind::If(branches, otherwise) => self.if_statement(branches, otherwise, span),
            StatementKind::Switch(selector, clauses) => Ok(self.switch(selector, clauses, span)),
            StatementKind::Loop(repeat) => Ok(self.loop_statement(repeat, span)),
            StatementKind::For(repeat) => Ok(self.for_statement(repeat, span)),
            kind => self.simple_statement(kind, span),
        }
    }

    /// A statement that holds no other.
    fn simple_statement(&mut self, kind: &'a StatementKind, span: Span) -> Result<Behaviour> {
        match kind {
            StatementKind::Variable(variable) => self.local_declaration(variable, span)?,
            StatementKind::Assertion(condition) => self.assertion(condition)?,
            StatementKind::Assignment(parts) => {
                self.assignment(&parts.0, parts.1, &parts.2, span)?
            }
            StatementKind::Increment(target, operator) => {
                self.increment(target, *operator, span)?
            }
            StatementKind::Phony(value) => _ = self.loaded(value)?,
            StatementKind::Call(callee, arguments) => {
                if let Returned::MustUse(_) = self.call(callee, arguments, span)? {
                    return fault!(
                        span,
                        "the result of {} must be used",
                        self.name(callee.name)
                    );
                }
            }
            _ => return self.jump(kind, span),
        }
        Ok(Behaviour::NEXT)
    }

    fn jump(&mut self, kind: &'a StatementKind, span: Span) -> Result<Behaviour> {
        let enclosing = self.body.enclosing;
        let (kind, behaviour) = match kind {
            StatementKind::Break if enclosing.can_break => {
                (ir::StatementKind::Break, Behaviour::BREAK)
            }
            StatementKind::Continue if enclosing.can_continue => {
                (ir::StatementKind::Continue, Behaviour::CONTINUE)
            }
            StatementKind::Discard => {
                self.only_in(
                    &[Stage::Fragment],
                    Name {
                        text: "discard",
                        span,
                    },
                );
                (ir::StatementKind::Demote, Behaviour::DISCARDED)
            }
            _ if enclosing.in_continuing => {
                return fault!(span, "only `break if` can leave a `continuing` block");
            }
            StatementKind::Return(value) => (
                ir::StatementKind::Return(self.results(value.as_ref(), span)?),
                Behaviour::empty(),
            ),
            StatementKind::Break => {
                return fault!(span, "`break` can only be used in a loop or a `switch`");
            }
            _ => return fault!(span, "`continue` can only be used in a loop"),
        };
        self.at(span).statement(kind);
        Ok(behaviour)
    }

    /// What the IR's function returns for a `return` of this value.
    fn results(&mut self, value: Option<&'a Expression>, span: Span) -> Result<Vec<ValueId>> {
        let result = match (value, self.body.result.clone()) {
            (None, None) => return Ok(Vec::new()),
            (Some(value), _) if self.body.has_faulty_header => {
                return self.value(value).map(|_| Vec::new());
            }
            (None, Some(ty)) => return fault!(span, "this function must return `{ty}`"),
            (Some(value), None) => return fault!(value.span, "this function returns no value"),
            (Some(value), Some(ty)) => self.value_as(value, &ty)?.id,
        };
        let Some(outputs) = self.body.outputs.clone() else {
            return Ok(vec![result]);
        };
        self.builder.span = span;
        self.leave(result, outputs);
        Ok(Vec::new())
    }

    fn local_declaration(&mut self, variable: &'a Variable, span: Span) -> Result {
        let operand = match (variable.keyword, &variable.initializer) {
            (Keyword::Const, _) => self.constant(variable).map(Operand::Value),
            (Keyword::Let, Some(initializer)) => self.let_value(variable, initializer),
            _ => self.local_variable(variable, span).map(Operand::Reference),
        };
        let symbol = self
            .errors
            .keep(operand)
            .map_or(Symbol::Faulty, Symbol::Local);
        self.scopes.insert(self.name(variable.name), symbol)
    }

    fn let_value(
        &mut self,
        variable: &'a Variable,
        initializer: &'a Expression,
    ) -> Result<Operand> {
        let (ty, mut operand) = (self.written_type(variable)?, self.loaded(initializer)?);
        if let Some(ty) = ty {
            operand = self.operand_as(operand, &ty)?;
        }
        let Operand::Value(value) = operand else {
            return Ok(operand);
        };
        let Value { id, ty, span, .. } = self.concrete(value)?;
        Ok(Operand::Value(Value::runtime(id, ty, span)))
    }

    fn local_variable(&mut self, variable: &'a Variable, span: Span) -> Result<Reference> {
        let name = self.name(variable.name);
        match &variable.template[..] {
            [] => {}
            [space] if self.name(space.span).text == AddressSpace::Function.name() => {}
            [first, ..] => {
                return fault!(
                    first.span,
                    "a variable in a function can only be `var<function>`"
                );
            }
        }
        let (ty, initializer) = self.type_and_initializer(variable, Self::value)?;
        if !ty.is_constructible() {
            return fault!(name.span, "a variable in a function cannot hold `{ty}`");
        }
        let root = self.local(name, ty.ir());
        let initial = initializer.map_or_else(|| self.at(span).zero(ty.ir()), |value| value.id);
        self.at(span).store(root.into(), initial);
        Ok(Reference::new(root, ty, AddressSpace::Function, name.span))
    }

    /// The left side of an assignment.
    fn target(&mut self, target: &'a Expression) -> Result<Reference> {
        let span = target.span;
        let reference = match self.expression(target)? {
            Operand::Reference(reference) => reference,
            Operand::Pointer(_) => {
                return fault!(span, "a pointer cannot be assigned; write `*` before it");
            }
            Operand::Value(_) => {
                let error =
                    Diagnostic::new(span, "only a variable, or a part of one, can be assigned");
                return Err(match target.kind {
                    ExpressionKind::Ident(_) => error.note("declare it with `var`"),
                    _ => error.note("a swizzle of several components is not a part"),
                }
                .into());
            }
        };
        self.check_writable(&reference)?;
        match reference.ty {
            Ty::Atomic(_) => fault!(
                span,
                "an atomic can only be written by `atomicStore(&..., ...)`"
            ),
            ref ty if !ty.is_constructible() => {
                fault!(span, "`{ty}` cannot be assigned as a whole")
            }
            _ => Ok(reference),
        }
    }

    fn assignment(
        &mut self,
        target: &'a Expression,
        operator: Option<Operator>,
        value: &'a Expression,
        span: Span,
    ) -> Result {
        let target = self.target(target)?;
        let value = match operator {
            Some(operator) => {
                let (old, operand) = (self.read(target.clone())?, self.value(value)?);
                self.binary(operator, old, operand, span)?
            }
            None => self.value(value)?,
        };
        let value = self.convert(value, &target.ty)?;
        self.at(span).store(target.place, value.id);
        Ok(())
    }

    fn increment(&mut self, target: &'a Expression, operator: Operator, span: Span) -> Result {
        let target = self.target(target)?;
        if !matches!(target.ty, Ty::Numbers(leaf, 1) if leaf.scalar().is_integer()) {
            return fault!(
                span,
                "`{0}{0}` takes an integer, not `{1}`",
                operator.symbol(),
                target.ty
            );
        }
        let old = self.read(target.clone())?;
        let one = self.with_bits(old.clone(), |_| 1);
        let new = self.binary(operator, old, one, span)?;
        self.at(span).store(target.place, new.id);
        Ok(())
    }

    /// The value of a condition, or a stand-in for one whose error is now recorded.
    pub(super) fn condition(&mut self, condition: &'a Expression) -> ValueId {
        let outcome = self.value_as(condition, &Ty::BOOL);
        self.errors
            .keep(outcome)
            .map_or_else(|| self.builder.bool(false), |value| value.id)
    }

    fn if_statement(
        &mut self,
        branches: &'a [(Expression, Vec<Statement>)],
        otherwise: &'a [Statement],
        span: Span,
    ) -> Result<Behaviour> {
        let enclosing = self.body.enclosing;
        if enclosing.branches as usize + branches.len() > MAX_NESTING as usize {
            let message = format!("blocks are nested deeper than the limit of {MAX_NESTING}");
            return Err(Diagnostic::new(span, message)
                .note("each `else if` is inside the one before")
                .into());
        }
        let (mut behaviour, mut open) = (Behaviour::empty(), Vec::new());
        for (condition, statements) in branches {
            let span = if open.is_empty() {
                span
            } else {
                condition.span
            };
            let condition = self.condition(condition);
            self.body.enclosing.branches += 1;
            let (own, accept) = self.block(statements);
            behaviour |= own;
            open.push((condition, accept, self.builder.begin_block(), span));
        }
        behaviour |= self.scoped(otherwise);
        for (condition, accept, outer, span) in open.into_iter().rev() {
            let reject = self.builder.end_block(outer);
            self.at(span)
                .statement(ir::StatementKind::If(condition, accept, reject));
        }
        self.body.enclosing = enclosing;
        Ok(behaviour)
    }

    fn switch(&mut self, selector: &'a Expression, clauses: &'a [Clause], span: Span) -> Behaviour {
        let head = self.switch_head(selector, clauses, span);
        let (selector, mut labels) = self.errors.keep(head).unzip();
        let (mut behaviour, mut cases) = (Behaviour::empty(), Vec::new());
        let enclosing = Enclosing {
            can_break: true,
            ..self.body.enclosing
        };
        for clause in clauses {
            let outer = self.builder.begin_block();
            behaviour |= self.within(enclosing, |this| this.scoped(&clause.body));
            self.at(Span::default()).statement(ir::StatementKind::Break);
            let body = self.builder.end_block(outer);
            // All but the last of a clause's labels fall through.
            let values = labels.iter_mut().flatten().take(clause.selectors.len());
            cases.extend(values.map(|value| Case {
                value,
                body: Block::new(),
            }));
            if let Some(last) = cases.last_mut() {
                last.body = body;
            }
        }
        if let Some(selector) = selector {
            self.at(span)
                .statement(ir::StatementKind::Switch(selector, cases));
        }
        if behaviour.contains(Behaviour::BREAK) {
            behaviour = (behaviour - Behaviour::BREAK) | Behaviour::NEXT;
        }
        behaviour
    }

    /// As in wgpu, a `let` with a constant value serves too.
    fn case_value(&mut self, label: &'a Expression) -> Result<Value> {
        let value = self.value(label)?;
        if value.phase == Phase::Override || self.builder.constant_of(value.id).is_none() {
            return fault!(value.span, "a case's value must be constant");
        }
        Ok(value)
    }

    /// The value that a `switch` looks at, and the bits of each label, or `None` for `default`.
    fn switch_head(
        &mut self,
        selector: &'a Expression,
        clauses: &'a [Clause],
        span: Span,
    ) -> Result<(ValueId, std::vec::IntoIter<Option<u32>>)> {
        let selector = self.value(selector)?;
        let mut written = Vec::new();
        for (label, span) in clauses.iter().flat_map(|clause| &clause.selectors) {
            let value = label.as_ref().map(|label| self.case_value(label));
            written.push((value.transpose()?, *span));
        }
        let values = written.iter().filter_map(|(value, _)| value.as_ref());
        let leaf = common_leaf([&selector].into_iter().chain(values)).or(selector.ty.leaf());
        let ty = match leaf.map(Leaf::concrete) {
            Some(leaf @ (Leaf::I32 | Leaf::U32)) => Ty::Numbers(leaf, 1),
            _ if selector.ty.converts_to(&Ty::U32) => Ty::U32,
            _ => Ty::Numbers(Leaf::I32, 1),
        };
        let selector = self.convert(selector, &ty)?;
        let (mut labels, mut seen) = (Vec::new(), FxHashSet::default());
        for (value, span) in written {
            let value = value.map(|value| self.convert(value, &ty)).transpose()?;
            let bits = value
                .and_then(|value| self.builder.integer_of(value.id))
                .map(|it| it as u32);
            if !seen.insert(bits) {
                return fault!(span, "this `switch` already has this label");
            }
            labels.push(bits);
        }
        if !seen.contains(&None) {
            return fault!(span, "a `switch` needs a `default`");
        }
        Ok((selector.id, labels.into_iter()))
    }
}
