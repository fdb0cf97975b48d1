//! Parses directives, and the declarations at module scope.

use super::lexer::Token;
use super::parser::{Filters, Parser};
use super::tree::{Attribute, Declaration, DeclarationKind, Field, Function, Keyword, Tree};
use crate::Diagnostics;
use crate::errors::fault;
use crate::ir::{Source, Stage};
use crate::scopes::Name;
use crate::wgsl::Result;
use crate::wgsl::extensions::Directives;

/// The syntax tree of a text, or all its errors of syntax.
pub fn parse(source: &Source) -> std::result::Result<Tree, Diagnostics> {
    let mut parser = Parser::new(&source.text);
    let (mut directives, mut filters) = (Directives::default(), Filters::default());
    while parser.is_at_directive() {
        parser.recovering(|parser| parser.directive(&mut directives, &mut filters));
    }
    let mut declarations = Vec::new();
    while parser.token() != Token::End {
        if !parser.take_mark(b';') {
            declarations.extend(parser.recovering(Parser::declaration));
        }
    }
    if !parser.errors.is_empty() {
        let sources = std::slice::from_ref(source);
        return Err(parser.errors.finish(&directives.unsupported, sources));
    }
    Ok(Tree {
        directives,
        declarations,
    })
}

impl<'a> Parser<'a> {
    fn is_at_directive(&self) -> bool {
        matches!(self.word(), "enable" | "requires" | "diagnostic")
    }

    fn directive(&mut self, directives: &mut Directives, filters: &mut Filters<'a>) -> Result {
        if self.take_word("diagnostic") {
            self.diagnostic_filter(filters)?;
            return self.expect(b';');
        }
        let add = match self.word() {
            "enable" => Directives::enable,
            _ => Directives::require,
        };
        self.advance();
        if self.token() != Token::Word {
            return Err(self.unexpected("the name of an extension"));
        }
        for span in self.list(Token::Mark(b';'), Self::any_word)? {
            let text = self.text(span);
            self.errors.keep(add(directives, Name { text, span }));
        }
        Ok(())
    }

    fn declaration(&mut self) -> Result<Declaration> {
        self.mentions.clear();
        let has_attributes = self.token() == Token::Mark(b'@');
        let attributes = self.attributes()?;
        let kind = match self.word() {
            "fn" => DeclarationKind::Function(self.function(&attributes)?),
            "var" => DeclarationKind::Variable(self.variable(Keyword::Var)?),
            "override" => DeclarationKind::Variable(self.variable(Keyword::Override)?),
            _ if has_attributes => {
                return Err(self.unexpected("`fn`, `var` or `override` after an attribute"));
            }
            "const" => DeclarationKind::Variable(self.variable(Keyword::Const)?),
            "struct" => {
                self.advance();
                let name = self.name()?;
                self.expect(b'{')?;
                DeclarationKind::Struct(name, self.list(Token::Mark(b'}'), Self::field)?)
            }
            "alias" => {
                self.advance();
                let name = self.name()?;
                self.expect(b'=')?;
                DeclarationKind::Alias(name, self.ident()?)
            }
            "const_assert" => {
                self.advance();
                DeclarationKind::Assertion(self.expression()?)
            }
            "let" => return fault!(self.span(), "at module scope, write `const` for `let`"),
            word if self.is_at_directive() => {
                return fault!(self.span(), "`{word}` must come before all declarations");
            }
            _ => return Err(self.unexpected("a declaration")),
        };
        if !matches!(
            kind,
            DeclarationKind::Function(_) | DeclarationKind::Struct(..)
        ) {
            self.expect(b';')?;
        }
        Ok(Declaration {
            attributes,
            kind,
            mentions: self.mentions.clone(),
        })
    }

    fn field(&mut self) -> Result<Field> {
        let (attributes, name) = (self.attributes()?, self.name()?);
        self.expect(b':')?;
        Ok(Field {
            attributes,
            name,
            ty: self.ident()?,
        })
    }

    fn function(&mut self, attributes: &[Attribute]) -> Result<Function> {
        let mut stages = attributes.iter().filter_map(|it| match self.text(it.name) {
            "vertex" => Some((Stage::Vertex, it.name)),
            "fragment" => Some((Stage::Fragment, it.name)),
            "compute" => Some((Stage::Compute, it.name)),
            _ => None,
        });
        let stage = stages.next().map(|(stage, _)| stage);
        if let Some((_, second)) = stages.next() {
            return fault!(second, "a function can have only one stage");
        }
        self.advance();
        let name = self.name()?;
        self.expect(b'(')?;
        let parameters = self.list(Token::Mark(b')'), Self::field)?;
        let mut result = None;
        if self.take(Token::Arrow) {
            result = Some(Field {
                attributes: self.attributes()?,
                name,
                ty: self.ident()?,
            });
        }
        let in_header = self.mentions.len();
        let body = self.block()?;
        self.mentions.truncate(in_header);
        Ok(Function {
            name,
            stage,
            parameters,
            result,
            body,
        })
    }
}
