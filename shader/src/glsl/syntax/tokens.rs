//! Turns lexemes into the tokens of glsl-lang's grammar, and mends that grammar's gaps:
//!
//! - Every number and string becomes an `IntConstant` that indexes a table, so it can have any type.
//! - Every built-in type but `void` becomes a `TypeName`. A structure's name does so where the
//!   tokens around it call for a type, so a variable or a member may bear the same name.
//! - `precise x;` and `invariant x;` come out as declarations of nothing, whose type is `x`.
//! - `invariant` becomes `layout(invariant)`, which may stand anywhere among the qualifiers.
//! - `[[attributes]]` and `nonuniformEXT` are hints that no back end needs, and are dropped.
//! - `devicecoherent` and its narrower kin become `coherent`. `nonprivate` is dropped, since barriers
//!   order every access.

use glsl_lang::lexer::Token;

use super::lexer::{Kind, Lexeme};
use super::literal::{self, Literal};
use crate::Diagnostic;
use crate::glsl::directives::{Directives, Extensions};
use crate::glsl::{Errors, Fault, fault, types};
use crate::ir::Span;

/// The parser's input.
#[derive(Default)]
pub struct Tokens {
    pub tokens: Vec<Token>,
    /// The place of each token.
    pub spans: Vec<Span>,
    pub literals: Vec<Literal>,
}

impl Tokens {
    pub fn new(lexemes: &[Lexeme], directives: &Directives, errors: &mut Errors) -> Self {
        let mut tokens = Self::default();
        let mut rest = lexemes;
        while let Some(lexeme) = rest.split_off_first() {
            errors.keep(tokens.add(lexeme, &mut rest, directives));
            tokens.spans.resize(tokens.tokens.len(), lexeme.span);
        }
        tokens
    }

    fn add(
        &mut self,
        lexeme: &Lexeme,
        rest: &mut &[Lexeme],
        directives: &Directives,
    ) -> Result<(), Fault> {
        let (span, text) = (lexeme.span, lexeme.text.as_str());
        let next = rest.first().map_or("", |next| &next.text);
        let token = match (lexeme.kind, text) {
            (Kind::Number | Kind::String, _) => self.literal(lexeme, directives)?,
            (_, "[") if next == "[" => {
                let end = rest
                    .windows(2)
                    .position(|pair| pair[0].is("]") && pair[1].is("]"));
                let attributes = end.and_then(|end| rest.get(1..end));
                *rest = &rest[end.map_or(rest.len(), |end| end + 2)..];
                let Some(attributes) = attributes else {
                    return fault!(span, "this attribute has no closing `]]`");
                };
                directives.require(Extensions::CONTROL_FLOW_ATTRIBUTES, "an attribute", span)?;
                return check_hints(attributes);
            }
            (_, "(") if next == "," => return fault!(span, "something is missing after this `(`"),
            (_, "nonuniformEXT") if directives.has(Extensions::NONUNIFORM) => return Ok(()),
            (_, "nonprivate") if directives.has(Extensions::MEMORY_MODEL) => return Ok(()),
            (_, "invariant") => {
                let name = Token::Identifier(lexeme.text.clone());
                self.tokens.extend([Token::Layout, Token::LeftParen, name]);
                Token::RightParen
            }
            (Kind::Word, _) => {
                let before_word = rest.first().is_some_and(|next| next.kind == Kind::Word);
                word(lexeme, before_word, directives)?
            }
            _ => match symbol(text) {
                Some(token) => token,
                None if text == "#" => return fault!(span, "a directive must start its line"),
                None => {
                    return fault!(
                        span,
                        "the character `{}` cannot be used here",
                        text.escape_debug()
                    );
                }
            },
        };
        self.tokens.push(token);
        Ok(())
    }

    fn literal(&mut self, lexeme: &Lexeme, directives: &Directives) -> Result<Token, Fault> {
        let literal = match lexeme.kind {
            Kind::String => literal::string(&lexeme.text).map(Literal::String),
            _ => literal::number(&lexeme.text).map(|(scalar, bits)| Literal::Number(scalar, bits)),
        };
        let literal = literal.map_err(|message| Diagnostic::new(lexeme.span, message))?;
        if let Literal::Number(scalar, _) = literal {
            directives.require_scalar(scalar, &lexeme.text, lexeme.span)?;
        }
        self.literals.push(literal);
        Ok(Token::IntConstant(self.literals.len() as i32 - 1))
    }

    /// Marks the names that stand where only a type can. Nesting must be bounded first.
    pub fn mark_type_names(&mut self) {
        let tokens = &mut self.tokens;
        // How many parentheses are open, inside the parameters of a function's declaration.
        let mut prototype_depth = 0;
        for i in 0..tokens.len() {
            let (before, after) = (&tokens[..i], &tokens[i + 1..]);
            match &tokens[i] {
                Token::LeftParen if prototype_depth > 0 || ends_with_declared_name(before) => {
                    prototype_depth += 1;
                }
                Token::RightParen if prototype_depth > 0 => prototype_depth -= 1,
                Token::Identifier(name) if names_type(before, after, prototype_depth == 1) => {
                    tokens[i] = Token::TypeName(name.clone());
                }
                _ => {}
            }
        }
    }
}

fn ends_with_declared_name(tokens: &[Token]) -> bool {
    use Token::*;
    matches!(
        tokens,
        [.., Void | TypeName(_) | RightBracket, Identifier(_)]
    )
}

fn names_type(before: &[Token], after: &[Token], among_parameters: bool) -> bool {
    use Token::*;
    let qualified = match before {
        [.., Identifier(name), RightParen] if name == "invariant" => true,
        _ => before.last().is_some_and(is_qualifier),
    };
    let previous = before.last().unwrap_or(&Semicolon);
    let starts_item = qualified || matches!(previous, LeftParen | Comma);
    let starts_statement = matches!(
        previous,
        Semicolon | LeftBrace | RightBrace | RightParen | Colon | Else | Do
    );
    let past_brackets = skip_brackets(after);
    match past_brackets.first() {
        _ if among_parameters && starts_item => true,
        Some(Identifier(_)) => starts_item || starts_statement,
        Some(LeftParen) => past_brackets.len() < after.len() && *previous != Dot,
        Some(Semicolon | Comma) => qualified,
        _ => false,
    }
}

fn skip_brackets(tokens: &[Token]) -> &[Token] {
    let mut depth = 0;
    let end = tokens.iter().position(|token| {
        match token {
            Token::LeftBracket => depth += 1,
            _ if depth == 0 => return true,
            Token::RightBracket => depth -= 1,
            _ => {}
        }
        false
    });
    &tokens[end.unwrap_or(tokens.len())..]
}

fn is_qualifier(token: &Token) -> bool {
    use Token::*;
    matches!(
        token,
        Const
            | In
            | Out
            | InOut
            | Uniform
            | Buffer
            | Shared
            | Centroid
            | Patch
            | Sample
            | Coherent
            | Volatile
            | Restrict
            | ReadOnly
            | WriteOnly
            | Smooth
            | Flat
            | NoPerspective
            | HighPrecision
            | MediumPrecision
            | LowPrecision
            | Precise
    )
}

fn word(lexeme: &Lexeme, before_word: bool, directives: &Directives) -> Result<Token, Fault> {
    let (span, text) = (lexeme.span, lexeme.text.as_str());
    // Before the version that made a word a keyword, it may also be a name.
    let keyword_since = |desktop, es| before_word || directives.at_least(desktop, es);
    Ok(match text {
        "void" => Token::Void,
        "true" => Token::BoolConstant(true),
        "false" => Token::BoolConstant(false),
        "struct" => Token::Struct,
        "if" => Token::If,
        "else" => Token::Else,
        "for" => Token::For,
        "while" => Token::While,
        "do" => Token::Do,
        "switch" => Token::Switch,
        "case" => Token::Case,
        "default" => Token::Default,
        "break" => Token::Break,
        "continue" => Token::Continue,
        "return" => Token::Return,
        "discard" => Token::Discard,
        "layout" => Token::Layout,
        "const" => Token::Const,
        "in" => Token::In,
        "out" => Token::Out,
        "inout" => Token::InOut,
        "uniform" => Token::Uniform,
        "shared" => Token::Shared,
        "centroid" => Token::Centroid,
        "smooth" => Token::Smooth,
        "flat" => Token::Flat,
        "noperspective" => Token::NoPerspective,
        "precision" => Token::Precision,
        "highp" => Token::HighPrecision,
        "mediump" => Token::MediumPrecision,
        "lowp" => Token::LowPrecision,
        "buffer" if keyword_since(430, 310) => Token::Buffer,
        "patch" if keyword_since(400, 310) => Token::Patch,
        "sample" if keyword_since(400, 310) => Token::Sample,
        "precise" if keyword_since(400, 310) => Token::Precise,
        "coherent" if keyword_since(420, 310) => Token::Coherent,
        "devicecoherent" | "queuefamilycoherent" | "workgroupcoherent" | "subgroupcoherent"
            if directives.has(Extensions::MEMORY_MODEL) =>
        {
            Token::Coherent
        }
        "volatile" => Token::Volatile,
        "restrict" if keyword_since(420, 310) => Token::Restrict,
        "readonly" if keyword_since(420, 310) => Token::ReadOnly,
        "writeonly" if keyword_since(420, 310) => Token::WriteOnly,
        "attribute" | "varying" => {
            return fault!(span, "`{text}` was removed from GLSL: use `in` or `out`");
        }
        "subroutine" if keyword_since(400, 310) => {
            return fault!(span, "Vulkan GLSL has no subroutines");
        }
        "atomic_uint" => {
            return fault!(
                span,
                "Vulkan GLSL has no atomic counters: use a `uint` in a buffer block"
            );
        }
        "resource" if !directives.at_least(420, 310) => Token::Identifier(lexeme.text.clone()),
        "common" | "partition" | "active" | "asm" | "class" | "union" | "enum" | "typedef"
        | "template" | "this" | "resource" | "goto" | "inline" | "noinline" | "public"
        | "static" | "extern" | "external" | "interface" | "long" | "short" | "half" | "fixed"
        | "unsigned" | "superp" | "input" | "output" | "hvec2" | "hvec3" | "hvec4" | "fvec2"
        | "fvec3" | "fvec4" | "filter" | "sizeof" | "cast" | "namespace" | "using"
        | "sampler3DRect" => return fault!(span, "`{text}` is a reserved word"),
        _ if types::is_keyword(text, directives) => Token::TypeName(lexeme.text.clone()),
        _ => Token::Identifier(lexeme.text.clone()),
    })
}

/// Attributes are dropped, which is right only for those that are hints to an optimizer.
fn check_hints(attributes: &[Lexeme]) -> Result<(), Fault> {
    const PROMISES: [&str; 2] = ["maximally_reconverges", "subgroup_uniform_control_flow"];
    for lexeme in attributes {
        if PROMISES.iter().any(|name| lexeme.is(name)) {
            return fault!(
                lexeme.span,
                "the attribute `{}` is not supported",
                lexeme.text
            );
        }
    }
    Ok(())
}

fn symbol(text: &str) -> Option<Token> {
    Some(match text {
        "(" => Token::LeftParen,
        ")" => Token::RightParen,
        "[" => Token::LeftBracket,
        "]" => Token::RightBracket,
        "{" => Token::LeftBrace,
        "}" => Token::RightBrace,
        "." => Token::Dot,
        "," => Token::Comma,
        ":" => Token::Colon,
        ";" => Token::Semicolon,
        "?" => Token::Question,
        "=" => Token::Equal,
        "!" => Token::Bang,
        "~" => Token::Tilde,
        "+" => Token::Plus,
        "-" => Token::Dash,
        "*" => Token::Star,
        "/" => Token::Slash,
        "%" => Token::Percent,
        "<" => Token::LeftAngle,
        ">" => Token::RightAngle,
        "|" => Token::VerticalBar,
        "^" => Token::Caret,
        "&" => Token::Ampersand,
        "<<" => Token::LeftOp,
        ">>" => Token::RightOp,
        "++" => Token::IncOp,
        "--" => Token::DecOp,
        "<=" => Token::LeOp,
        ">=" => Token::GeOp,
        "==" => Token::EqOp,
        "!=" => Token::NeOp,
        "&&" => Token::AndOp,
        "||" => Token::OrOp,
        "^^" => Token::XorOp,
        "+=" => Token::AddAssign,
        "-=" => Token::SubAssign,
        "*=" => Token::MulAssign,
        "/=" => Token::DivAssign,
        "%=" => Token::ModAssign,
        "<<=" => Token::LeftAssign,
        ">>=" => Token::RightAssign,
        "&=" => Token::AndAssign,
        "^=" => Token::XorAssign,
        "|=" => Token::OrAssign,
        _ => return None,
    })
}
