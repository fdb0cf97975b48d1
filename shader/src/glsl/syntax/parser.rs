//! Runs glsl-lang's parser over our tokens, and words its errors.

use std::ops::Range;

use glsl_lang::ast::{ExternalDeclaration, FileId, TextSize, TranslationUnit};
use glsl_lang::lexer::{HasLexerError, ParseContext, Token};
use glsl_lang::parse::{HasParser, LangParser};
use lalrpop_util::ParseError;
use lang_util::{error::LexicalError, position::LexerPosition};

use super::tokens::Tokens;
use crate::Diagnostic;
use crate::glsl::Errors;
use crate::ir::Source;

/// Each syntax error costs one more pass over the tokens.
const MAX_SYNTAX_ERRORS: usize = 10;

/// The shader's declarations. After an error, it tries again without that statement, to find more.
pub fn parse(tokens: &Tokens, sources: &[Source], errors: &mut Errors) -> Vec<ExternalDeclaration> {
    let parser = <TranslationUnit as HasParser>::Parser::new();
    let mut left_out = Vec::new();
    while left_out.len() < MAX_SYNTAX_ERRORS {
        let mut input = Input {
            tokens: &tokens.tokens,
            left_out: &left_out,
            next: 0,
        };
        let (at, expected) = match LangParser::parse(&parser, ParseContext::default(), &mut input) {
            Ok(unit) => return unit.0,
            Err(ParseError::UnrecognizedToken { token, expected }) => {
                (token.0.offset.into(), expected)
            }
            Err(ParseError::UnrecognizedEof { expected, .. }) => (tokens.tokens.len(), expected),
            Err(_) => (input.next - 1, Vec::new()),
        };
        errors.keep::<()>(Err(syntax_error(tokens, sources, at, &expected).into()));
        match simple_statement(&tokens.tokens, at) {
            Some(statement) if !left_out.contains(&statement) => left_out.push(statement),
            _ => break,
        }
    }
    Vec::new()
}

/// The statement around a token, up to its `;`, if the rest still makes sense without it.
fn simple_statement(tokens: &[Token], at: usize) -> Option<Range<usize>> {
    use Token::*;
    let boundary = |token: &Token| matches!(token, Semicolon | LeftBrace | RightBrace);
    let start = tokens[..at].iter().rposition(boundary).map_or(0, |i| i + 1);
    let end = at + tokens[at..].iter().position(boundary)?;
    let count = |wanted: Token| {
        tokens[..start]
            .iter()
            .filter(|&token| *token == wanted)
            .count()
    };
    let controls = |token: &Token| matches!(token, If | Else | For | While | Do);
    let simple = tokens[end] == Semicolon
        && count(LeftParen) == count(RightParen)
        && !tokens[start..end].iter().any(controls);
    simple.then_some(start..end + 1)
}

fn syntax_error(tokens: &Tokens, sources: &[Source], at: usize, expected: &[String]) -> Diagnostic {
    let span = tokens.spans[at.min(tokens.spans.len() - 1)];
    let written = &sources[span.source as usize].text[span.start as usize..span.end as usize];
    let found = match tokens.tokens.get(at) {
        Some(_) => format!("`{written}`"),
        None => "the end of the shader".to_owned(),
    };
    let expects = |name: &str| expected.iter().any(|token| token.trim_matches('"') == name);
    let wanted = match () {
        _ if expects("while") && !expects("for") => "`while`".to_owned(),
        _ if expects("for") && at == tokens.tokens.len() => "`}`".to_owned(),
        _ if expects("for") => "a statement".to_owned(),
        _ if expects("int_constant") => "an expression".to_owned(),
        _ if expects("ty_name") => "a type".to_owned(),
        _ => {
            let name = expects("ident").then(|| "a name".to_owned());
            let closers = [";", ")", "]", "{", "}", ":"]
                .into_iter()
                .filter(|text| expects(text));
            let mut choices: Vec<_> = name
                .into_iter()
                .chain(closers.map(|text| format!("`{text}`")))
                .collect();
            match choices.len() {
                0 if expects("(") => choices.push("`(`".to_owned()),
                0 | 4.. => choices = vec!["an operator or the end of the expression".to_owned()],
                _ => {}
            }
            choices.join(" or ")
        }
    };
    let error = Diagnostic::new(
        span,
        format!("syntax error: expected {wanted}, found {found}"),
    );
    let line = |at: usize| sources[span.source as usize].line_of(tokens.spans[at].start);
    match tokens.tokens.get(at) {
        Some(_) if at > 0 && expects(";") && !expects("for") && line(at - 1) < line(at) => {
            error.label(tokens.spans[at - 1], "is a `;` missing after this?")
        }
        Some(_)
            if expects("ident")
                && !expects("ty_name")
                && written.starts_with(char::is_alphabetic) =>
        {
            error.note("a keyword or a built-in type cannot be used as a name")
        }
        _ => error,
    }
}

/// The tokens with their positions, which count tokens.
struct Input<'a> {
    tokens: &'a [Token],
    left_out: &'a [Range<usize>],
    next: usize,
}

impl Iterator for Input<'_> {
    type Item = Result<(LexerPosition, Token, LexerPosition), NoLexicalError>;

    fn next(&mut self) -> Option<Self::Item> {
        while self.left_out.iter().any(|range| range.contains(&self.next)) {
            self.next += 1;
        }
        let token = self.tokens.get(self.next)?.clone();
        self.next += 1;
        let position = |index| LexerPosition::new(FileId::new(0), TextSize::new(index as u32));
        Some(Ok((position(self.next - 1), token, position(self.next))))
    }
}

/// Bad lexemes are reported before the parser runs.
#[derive(Debug, thiserror::Error)]
enum NoLexicalError {}

impl LexicalError for NoLexicalError {
    fn location(&self) -> (LexerPosition, TextSize) {
        match *self {}
    }
}

impl HasLexerError for Input<'_> {
    type Error = NoLexicalError;
}
