//! Parses statements.

use super::lexer::Token;
use super::parser::{Parser, is_keyword};
use super::tree::{
    Clause, Expression, ExpressionKind, For, Keyword, Loop, Operator, Statement, StatementKind,
    Variable,
};
use crate::errors::fault;
use crate::wgsl::Result;

impl Parser<'_> {
    /// Statements in braces.
    pub fn block(&mut self) -> Result<Vec<Statement>> {
        self.open_block()?;
        let statements = self.statements(|_| false);
        self.expect(b'}')?;
        Ok(statements)
    }

    fn open_block(&mut self) -> Result {
        self.statement_attributes()?;
        self.expect(b'{')
    }

    fn statement_attributes(&mut self) -> Result {
        match self.attributes()?.first() {
            Some(first) => fault!(first.name, "only `@diagnostic` applies to a statement"),
            None => Ok(()),
        }
    }

    /// The statements up to a `}`, or to where `ends` holds.
    fn statements(&mut self, ends: fn(&Self) -> bool) -> Vec<Statement> {
        let mut statements = Vec::new();
        while self.token() != Token::Mark(b'}') && !self.ends_any_block() && !ends(self) {
            if !self.take_mark(b';') {
                statements.extend(self.recovering(|parser| parser.nested(Self::statement)));
            }
        }
        statements
    }

    fn statement(&mut self) -> Result<Statement> {
        let has_attributes = self.token() == Token::Mark(b'@');
        self.statement_attributes()?;
        let start = self.span();
        let kind = match self.word() {
            "{" => self.block().map(StatementKind::Block),
            "if" => self.if_statement(),
            "switch" => self.switch(),
            "loop" => self.loop_statement(),
            "for" | "while" => self.for_or_while(),
            _ if has_attributes => Err(self.unexpected("a statement with a block")),
            _ => self.simple_statement(),
        }?;
        let span = self.since(start);
        Ok(Statement { kind, span })
    }

    /// A statement that ends in `;`.
    fn simple_statement(&mut self) -> Result<StatementKind> {
        let kind = if self.take_word("break") {
            if self.word() == "if" {
                return fault!(self.span(), "`break if` can only end a `continuing` block");
            }
            StatementKind::Break
        } else if self.take_word("continue") {
            StatementKind::Continue
        } else if self.take_word("discard") {
            StatementKind::Discard
        } else if self.take_word("return") {
            StatementKind::Return(self.unless(b';', Self::expression)?)
        } else if self.take_word("const_assert") {
            StatementKind::Assertion(self.expression()?)
        } else {
            self.declaration_or_update()?.kind
        };
        self.expect(b';')?;
        Ok(kind)
    }

    /// What `parse` gives, unless this mark is next.
    fn unless<T>(&mut self, mark: u8, parse: fn(&mut Self) -> Result<T>) -> Result<Option<T>> {
        let present = self.token() != Token::Mark(mark);
        present.then(|| parse(self)).transpose()
    }

    fn declaration_or_update(&mut self) -> Result<Statement> {
        let start = self.span();
        let keyword = match self.word() {
            "var" => Keyword::Var,
            "let" => Keyword::Let,
            "const" => Keyword::Const,
            "override" => return fault!(start, "an `override` can only be at module scope"),
            _ => return self.update(),
        };
        let kind = StatementKind::Variable(self.variable(keyword)?.into());
        let span = self.since(start);
        Ok(Statement { kind, span })
    }

    /// A declaration of a variable or a value, from its keyword up to the `;`.
    pub fn variable(&mut self, keyword: Keyword) -> Result<Variable> {
        self.advance();
        let template = match keyword {
            Keyword::Var => self.template()?,
            _ => Vec::new(),
        };
        let name = self.name()?;
        let ty = self.take_mark(b':').then(|| self.ident()).transpose()?;
        let initializer = self
            .take_mark(b'=')
            .then(|| self.expression())
            .transpose()?;
        if initializer.is_none() && matches!(keyword, Keyword::Let | Keyword::Const) {
            return Err(self.unexpected("`=` and a value"));
        }
        Ok(Variable {
            keyword,
            template,
            name,
            ty,
            initializer,
        })
    }

    /// An assignment, an increment or a call.
    fn update(&mut self) -> Result<Statement> {
        let start = self.span();
        let kind = if self.take_word("_") {
            self.expect(b'=')?;
            StatementKind::Phony(self.expression()?)
        } else if is_keyword(self.word()) {
            return Err(self.unexpected("a statement"));
        } else {
            let target = self.operand()?;
            self.update_of(target)?
        };
        let span = self.since(start);
        Ok(Statement { kind, span })
    }

    fn update_of(&mut self, target: Expression) -> Result<StatementKind> {
        let ((token, first), (next, second)) = (self.ahead(0), self.ahead(1));
        let operator = match token {
            Token::Mark(b'=') => None,
            Token::Compound(operator) => Some(operator),
            Token::Operator(operator @ (Operator::Add | Operator::Subtract))
                if next == token && first.end == second.start =>
            {
                self.position += 2;
                return Ok(StatementKind::Increment(target, operator));
            }
            _ => match target.kind {
                ExpressionKind::Call(callee, arguments) => {
                    return Ok(StatementKind::Call(callee, arguments));
                }
                _ => return Err(self.unexpected("an assignment")),
            },
        };
        self.advance();
        let value = self.expression()?;
        Ok(StatementKind::Assignment((target, operator, value).into()))
    }

    fn if_statement(&mut self) -> Result<StatementKind> {
        let mut branches = Vec::new();
        while self.take_word("if") {
            branches.push((self.expression()?, self.block()?));
            if !self.take_word("else") {
                return Ok(StatementKind::If(branches, Vec::new()));
            }
        }
        Ok(StatementKind::If(branches, self.block()?))
    }

    fn switch(&mut self) -> Result<StatementKind> {
        self.advance();
        let selector = self.expression()?;
        self.open_block()?;
        let mut clauses = Vec::new();
        while !self.take_mark(b'}') {
            let mut selectors = Vec::new();
            if self.word() == "default" {
                selectors.push((None, self.advance()));
            } else if self.take_word("case") {
                while selectors.is_empty() || self.take_mark(b',') && !self.starts_clause_body() {
                    let start = self.span();
                    let value = (!self.take_word("default")).then(|| self.expression());
                    selectors.push((value.transpose()?, self.since(start)));
                }
            } else {
                return Err(self.unexpected("`case`, `default` or `}`"));
            }
            self.take_mark(b':');
            let body = self.block()?;
            clauses.push(Clause { selectors, body });
        }
        Ok(StatementKind::Switch(selector, clauses))
    }

    fn starts_clause_body(&self) -> bool {
        matches!(self.token(), Token::Mark(b':' | b'{' | b'@'))
    }

    fn loop_statement(&mut self) -> Result<StatementKind> {
        self.advance();
        self.open_block()?;
        let mut repeat = Box::<Loop>::default();
        repeat.body = self.statements(|parser| parser.word() == "continuing");
        if self.take_word("continuing") {
            self.open_block()?;
            let at_break_if =
                |parser: &Self| parser.word() == "break" && parser.text(parser.ahead(1).1) == "if";
            repeat.continuing = self.statements(at_break_if);
            if at_break_if(self) {
                self.position += 2;
                repeat.break_if = Some(self.expression()?);
                self.expect(b';')?;
            }
            self.expect(b'}')?;
        }
        self.expect(b'}')?;
        Ok(StatementKind::Loop(repeat))
    }

    fn for_or_while(&mut self) -> Result<StatementKind> {
        let mut repeat = self.loop_header()?;
        repeat.body = self.block()?;
        Ok(StatementKind::For(repeat))
    }

    fn loop_header(&mut self) -> Result<Box<For>> {
        let mut repeat = Box::<For>::default();
        if self.take_word("while") {
            repeat.condition = Some(self.expression()?);
            return Ok(repeat);
        }
        self.advance();
        self.expect(b'(')?;
        repeat.start = self.unless(b';', Self::declaration_or_update)?;
        self.expect(b';')?;
        repeat.condition = self.unless(b';', Self::expression)?;
        self.expect(b';')?;
        repeat.update = self.unless(b')', Self::update)?;
        self.expect(b')')?;
        Ok(repeat)
    }
}
