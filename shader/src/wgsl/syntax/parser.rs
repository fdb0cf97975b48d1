//! The parser's state, and the pieces that declarations, statements and expressions share.

use super::lexer::{self, Token};
use super::tree::Attribute;
use crate::errors::{Errors, Fault, fault};
use crate::ir::Span;
use crate::wgsl::limits::MAX_NESTING;
use crate::wgsl::{Result, text_of};

pub struct Parser<'a> {
    text: &'a str,
    tokens: Vec<(Token, Span)>,
    /// The index of the next token.
    pub position: usize,
    nesting: u32,
    /// The names that expressions and types have mentioned.
    pub mentions: Vec<Span>,
    pub errors: Errors,
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a str) -> Self {
        Self {
            text,
            tokens: lexer::tokens(text),
            position: 0,
            nesting: 0,
            mentions: Vec::new(),
            errors: Errors::default(),
        }
    }

    pub fn text(&self, span: Span) -> &'a str {
        text_of(self.text, span)
    }

    /// The token that lies `distance` after the next one.
    pub fn ahead(&self, distance: usize) -> (Token, Span) {
        self.tokens[(self.position + distance).min(self.tokens.len() - 1)]
    }

    pub fn token(&self) -> Token {
        self.ahead(0).0
    }

    pub fn span(&self) -> Span {
        self.ahead(0).1
    }

    /// The text of the next token.
    pub fn word(&self) -> &'a str {
        self.text(self.span())
    }

    /// Takes the next token, and gives its place.
    pub fn advance(&mut self) -> Span {
        let span = self.span();
        self.position += usize::from(self.token() != Token::End);
        span
    }

    /// The span from `start` to the end of the last token taken.
    pub fn since(&self, start: Span) -> Span {
        let end = self.tokens[self.position.saturating_sub(1)].1.end;
        Span { end, ..start }
    }

    pub fn take(&mut self, token: Token) -> bool {
        let found = self.token() == token;
        self.position += usize::from(found);
        found
    }

    pub fn take_mark(&mut self, mark: u8) -> bool {
        self.take(Token::Mark(mark))
    }

    pub fn take_word(&mut self, word: &str) -> bool {
        self.word() == word && self.take(Token::Word)
    }

    pub fn expect(&mut self, mark: u8) -> Result {
        if self.take_mark(mark) {
            return Ok(());
        }
        // A lost `;` belongs to the line before the token that shows it.
        if mark == b';' && self.token() != Token::UnclosedComment {
            let last = self.tokens[self.position - 1].1;
            return fault!(last, "expected `;` after `{}`", self.text(last));
        }
        Err(self.unexpected(&format!("`{}`", char::from(mark))))
    }

    /// The error for the next token.
    pub fn unexpected(&self, wanted: &str) -> Fault {
        let (span, found) = (self.span(), self.word());
        let message = match self.token() {
            Token::End => format!("expected {wanted}, found the end of the text"),
            Token::UnclosedComment => "this comment is never closed".into(),
            Token::Invalid if found.starts_with('"') => "this string is never closed".into(),
            Token::Invalid if found == "#" => "WGSL has no preprocessor, so no `#`".into(),
            Token::Invalid if found == "?" => "WGSL has no `?:`; use `select`".into(),
            _ => format!("expected {wanted}, found `{}`", found.escape_debug()),
        };
        crate::Diagnostic::new(span, message).into()
    }

    /// Any word, as the names of attributes and extensions are.
    pub fn any_word(&mut self) -> Result<Span> {
        match self.token() {
            Token::Word => Ok(self.advance()),
            _ => Err(self.unexpected("a name")),
        }
    }

    /// A word that may name a declaration or a member.
    pub fn name(&mut self) -> Result<Span> {
        let (word, span) = (self.word(), self.any_word()?);
        if word == "_" || is_keyword(word) {
            return fault!(span, "expected a name, found the keyword `{word}`");
        }
        if word.starts_with("__") || is_reserved(word) {
            return fault!(span, "the name `{word}` is reserved");
        }
        Ok(span)
    }

    /// Items with commas between them, and perhaps one after them, up to a closing token.
    pub fn list<T>(&mut self, close: Token, item: fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.take(close) {
            items.push(item(self)?);
            if !self.take_mark(b',') && self.token() != close {
                let close = match close {
                    Token::Mark(mark) => char::from(mark),
                    _ => '>',
                };
                return Err(self.unexpected(&format!("`,` or `{close}`")));
            }
        }
        Ok(items)
    }

    /// Parses something inside something else, within the limit.
    pub fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.nesting == MAX_NESTING {
            return fault!(
                self.span(),
                "statements and expressions are nested deeper than the limit of {MAX_NESTING}"
            );
        }
        self.nesting += 1;
        let outcome = parse(self);
        self.nesting -= 1;
        outcome
    }

    /// Any attributes. Those that filter diagnostics are checked and left out.
    pub fn attributes(&mut self) -> Result<Vec<Attribute>> {
        let (mut attributes, mut filters) = (Vec::new(), Filters::default());
        while self.take_mark(b'@') {
            let name = self.any_word()?;
            let (mut arguments, mut words) = (Vec::new(), Vec::new());
            match self.text(name) {
                "diagnostic" => {
                    self.diagnostic_filter(&mut filters)?;
                    continue;
                }
                _ if !self.take_mark(b'(') => {}
                "builtin" | "interpolate" | "early_depth_test" => {
                    words = self.list(Token::Mark(b')'), Self::any_word)?;
                }
                _ => arguments = self.list(Token::Mark(b')'), Self::expression)?,
            }
            attributes.push(Attribute {
                name,
                arguments,
                words,
            });
        }
        Ok(attributes)
    }

    /// `(severity, rule)`. No rule is ever triggered, since uniformity is not analysed.
    pub fn diagnostic_filter(&mut self, filters: &mut Filters<'a>) -> Result {
        self.expect(b'(')?;
        let severity = self.word();
        if !matches!(severity, "error" | "warning" | "info" | "off") {
            return Err(self.unexpected("`error`, `warning`, `info` or `off`"));
        }
        self.advance();
        self.expect(b',')?;
        let start = self.any_word()?;
        if self.take_mark(b'.') {
            self.any_word()?;
        }
        let (span, rule) = (self.since(start), self.text(self.since(start)));
        if *filters.entry(rule).or_insert(severity) != severity {
            return fault!(span, "the rule `{rule}` already has another severity");
        }
        self.take_mark(b',');
        self.expect(b')')
    }

    /// A statement or a declaration. After an error, parsing goes on behind it.
    pub fn recovering<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Option<T> {
        let start = self.position;
        let outcome = parse(self);
        let parsed = self.errors.keep(outcome);
        if parsed.is_none() {
            let failure = std::mem::replace(&mut self.position, start);
            self.skip_item();
            self.position = match self.errors.is_full() {
                true => self.tokens.len() - 1,
                false => self.position.max(failure),
            };
        }
        parsed
    }

    /// Skips to the end of the statement or declaration that starts here.
    fn skip_item(&mut self) {
        let (start, is_for, mut braces) = (self.position, self.word() == "for", 0u32);
        while self.position == start || !self.ends_any_block() {
            match self.token() {
                Token::End => return,
                Token::Mark(b'{') => braces += 1,
                Token::Mark(b'}') if braces == 0 && self.position > start => return,
                Token::Mark(b'}') => braces = braces.saturating_sub(1),
                _ => {}
            }
            let token = self.token();
            self.advance();
            let ends = match token {
                Token::Mark(b';') => !is_for,
                Token::Mark(b'}') => self.word() != "else",
                _ => false,
            };
            if ends && braces == 0 {
                return;
            }
        }
    }

    /// Whether the next token cannot be inside a block, so that a `}` was lost.
    pub fn ends_any_block(&self) -> bool {
        self.token() == Token::End || matches!(self.word(), "fn" | "struct")
    }
}

/// The severity of each diagnostic rule that has been given one in one place.
pub type Filters<'a> = rustc_hash::FxHashMap<&'a str, &'a str>;

#[rustfmt::skip]
pub fn is_keyword(word: &str) -> bool {
    matches!(
        word,
        "alias" | "break" | "case" | "const" | "const_assert" | "continue" | "continuing" | "default"
        | "diagnostic" | "discard" | "else" | "enable" | "false" | "fn" | "for" | "if" | "let"
        | "loop" | "override" | "requires" | "return" | "struct" | "switch" | "true" | "var" | "while"
    )
}

#[rustfmt::skip]
fn is_reserved(word: &str) -> bool {
    matches!(
        word,
        "NULL" | "Self" | "abstract" | "active" | "alignas" | "alignof" | "as" | "asm"
        | "asm_fragment" | "async" | "attribute" | "auto" | "await" | "become" | "cast" | "catch"
        | "class" | "co_await" | "co_return" | "co_yield" | "coherent" | "column_major" | "common"
        | "compile" | "compile_fragment" | "concept" | "const_cast" | "consteval" | "constexpr"
        | "constinit" | "crate" | "debugger" | "decltype" | "delete" | "demote" | "demote_to_helper"
        | "do" | "dynamic_cast" | "enum" | "explicit" | "export" | "extends" | "extern" | "external"
        | "fallthrough" | "filter" | "final" | "finally" | "friend" | "from" | "fxgroup" | "get"
        | "goto" | "groupshared" | "highp" | "impl" | "implements" | "import" | "inline"
        | "instanceof" | "interface" | "layout" | "lowp" | "macro" | "macro_rules" | "match"
        | "mediump" | "meta" | "mod" | "module" | "move" | "mut" | "mutable" | "namespace" | "new"
        | "nil" | "noexcept" | "noinline" | "nointerpolation" | "non_coherent" | "noncoherent"
        | "noperspective" | "null" | "nullptr" | "of" | "operator" | "package" | "packoffset"
        | "partition" | "pass" | "patch" | "pixelfragment" | "precise" | "precision" | "premerge"
        | "priv" | "protected" | "pub" | "public" | "readonly" | "ref" | "regardless" | "register"
        | "reinterpret_cast" | "require" | "resource" | "restrict" | "self" | "set" | "shared"
        | "sizeof" | "smooth" | "snorm" | "static" | "static_assert" | "static_cast" | "std"
        | "subroutine" | "super" | "target" | "template" | "this" | "thread_local" | "throw"
        | "trait" | "try" | "type" | "typedef" | "typeid" | "typename" | "typeof" | "union"
        | "unless" | "unorm" | "unsafe" | "unsized" | "use" | "using" | "varying" | "virtual"
        | "volatile" | "wgsl" | "where" | "with" | "writeonly" | "yield"
    )
}
