//! From text to glsl-lang's syntax tree: lexemes, directives and macros, tokens, and the parser.

mod condition;
mod expansion;
mod height;
mod lexer;
mod literal;
mod macros;
mod parser;
mod preprocessor;
mod tokens;

use glsl_lang::ast::{ExternalDeclaration, Node, NodeContent};

pub(super) use literal::Literal;

use super::directives::Directives;
use crate::ir::{Source, Span, Stage};
use crate::{Diagnostics, ShaderSource};
use preprocessor::Preprocessor;
use tokens::Tokens;

/// A parsed shader. The [`tokens`] module tells how its tree departs from glsl-lang's usual one.
pub(crate) struct Unit {
    pub(super) declarations: Vec<ExternalDeclaration>,
    /// What each `IntConstant` in the tree stands for.
    pub(super) literals: Vec<Literal>,
    pub(super) directives: Directives,
    pub(super) sources: Vec<Source>,
    /// The place of each token. Positions in the tree count tokens, because those stay in order
    /// through macros and includes, and bytes do not.
    spans: Vec<Span>,
}

impl Unit {
    /// Where a node is written. One that ends in another file is placed at its first token.
    pub(super) fn span<T: NodeContent>(&self, node: &Node<T>) -> Span {
        let range = node.span.map(|span| span.range()).unwrap_or_default();
        let tokens = self.spans.get(range.start().into()..range.end().into());
        match tokens.unwrap_or_default() {
            [first, .., last] if first.source == last.source => Span {
                end: first.end.max(last.end),
                ..*first
            },
            [first, ..] => *first,
            [] => Span::default(),
        }
    }
}

/// Preprocesses and parses a shader.
pub(crate) fn parse(source: &ShaderSource, stage: Stage) -> Result<Unit, Diagnostics> {
    let mut preprocessor = Preprocessor::new(source, stage);
    let lexemes = preprocessor.run();
    let Preprocessor {
        sources,
        directives,
        mut errors,
        ..
    } = preprocessor;
    let lexemes = errors.keep(lexemes).unwrap_or_default();
    let mut tokens = Tokens::new(&lexemes, &directives, &mut errors);
    drop(lexemes);
    if errors.is_empty() && errors.keep(height::check(&tokens)).is_some() {
        tokens.mark_type_names();
        let declarations = parser::parse(&tokens, &sources, &mut errors);
        if errors.is_empty() {
            let Tokens {
                spans, literals, ..
            } = tokens;
            return Ok(Unit {
                declarations,
                literals,
                directives,
                sources,
                spans,
            });
        }
    }
    Err(errors.finish(&directives.unsupported, &sources))
}
