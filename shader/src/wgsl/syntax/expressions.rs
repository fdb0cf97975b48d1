//! Parses expressions and types.

use super::lexer::Token;
use super::literal;
use super::parser::{Parser, is_keyword};
use super::tree::{Accessor, Expression, ExpressionKind, Ident, Operator, Prefix};
use crate::errors::fault;
use crate::wgsl::Result;
use crate::wgsl::types::Leaf;

impl Parser<'_> {
    pub fn expression(&mut self) -> Result<Expression> {
        let first = self.operand()?;
        self.run(first, 0)
    }

    /// The next token, if it is an operator of at least this precedence.
    fn operator(&self, precedence: u8) -> Option<Operator> {
        match self.token() {
            Token::Operator(operator) if operator.precedence() >= precedence => Some(operator),
            _ => None,
        }
    }

    /// An operand with the operators of at least this precedence that follow it.
    fn run(&mut self, first: Expression, precedence: u8) -> Result<Expression> {
        let mut rest = Vec::new();
        while let Some(operator) = self.operator(precedence) {
            self.advance();
            let (mut right, tighter) = (self.operand()?, operator.precedence() + 1);
            if self.operator(tighter).is_some() {
                right = self.nested(|parser| parser.run(right, tighter))?;
            }
            rest.push((operator, right));
        }
        if rest.is_empty() {
            return Ok(first);
        }
        Ok(Expression {
            span: self.since(first.span),
            kind: ExpressionKind::Run(first.into(), rest),
        })
    }

    /// An expression with no operator between two operands, unless in brackets.
    pub fn operand(&mut self) -> Result<Expression> {
        self.nested(|parser| {
            let prefix = match parser.token() {
                Token::Operator(Operator::Subtract) => Prefix::Negate,
                Token::Operator(Operator::Multiply) => Prefix::Indirection,
                Token::Operator(Operator::And) => Prefix::AddressOf,
                Token::Mark(b'!') => Prefix::Not,
                Token::Mark(b'~') => Prefix::Complement,
                _ => return parser.primary().and_then(|base| parser.accessors(base)),
            };
            let start = parser.advance();
            let kind = ExpressionKind::Prefix(prefix, parser.operand()?.into());
            let span = parser.since(start);
            Ok(Expression { kind, span })
        })
    }

    fn accessors(&mut self, base: Expression) -> Result<Expression> {
        let mut accessors = Vec::new();
        loop {
            let accessor = if self.take_mark(b'.') {
                Accessor::Member(self.any_word()?)
            } else if self.take_mark(b'[') {
                let index = self.expression()?;
                self.expect(b']')?;
                Accessor::Index(index)
            } else {
                break;
            };
            accessors.push((accessor, self.since(base.span)));
        }
        if accessors.is_empty() {
            return Ok(base);
        }
        Ok(Expression {
            span: self.since(base.span),
            kind: ExpressionKind::Access(base.into(), accessors),
        })
    }

    fn primary(&mut self) -> Result<Expression> {
        let start = self.span();
        let kind = if self.take_mark(b'(') {
            let inner = self.expression()?;
            self.expect(b')')?;
            inner.kind
        } else if self.token() == Token::Word && !is_keyword(self.word()) {
            self.ident_or_call()?
        } else {
            self.literal()?
        };
        let span = self.since(start);
        Ok(Expression { kind, span })
    }

    fn ident_or_call(&mut self) -> Result<ExpressionKind> {
        let ident = self.ident()?;
        if !self.take_mark(b'(') {
            return Ok(ExpressionKind::Ident(ident));
        }
        let arguments = self.list(Token::Mark(b')'), Self::expression)?;
        Ok(ExpressionKind::Call(ident.into(), arguments))
    }

    fn literal(&mut self) -> Result<ExpressionKind> {
        let kind = match (self.token(), self.word()) {
            (Token::Word, "true") => ExpressionKind::Literal(Leaf::BOOL, 1),
            (Token::Word, "false") => ExpressionKind::Literal(Leaf::BOOL, 0),
            (Token::String, _) => ExpressionKind::String(self.span()),
            (Token::Number, text) => match literal::number(text) {
                Ok((leaf, bits)) => ExpressionKind::Literal(leaf, bits),
                Err(message) => return fault!(self.span(), "{message}"),
            },
            _ => return Err(self.unexpected("an expression")),
        };
        self.advance();
        Ok(kind)
    }

    /// A name that refers to something, with its template list.
    pub fn ident(&mut self) -> Result<Ident> {
        let name = self.name()?;
        self.mentions.push(name);
        let template = self.template()?;
        Ok(Ident { name, template })
    }

    /// A template list, if one is next.
    pub fn template(&mut self) -> Result<Vec<Expression>> {
        if !self.take(Token::TemplateStart) {
            return Ok(Vec::new());
        }
        if self.token() == Token::TemplateEnd {
            return Err(self.unexpected("a template argument"));
        }
        self.list(Token::TemplateEnd, Self::expression)
    }
}
