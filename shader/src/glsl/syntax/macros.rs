//! The definitions of macros.

use std::cell::Cell;
use std::rc::Rc;

use glsl_lang::ast::SmolStr;

use super::lexer::{Kind, Lexeme};
use crate::glsl::limits::MAX_PARAMETERS;
use crate::glsl::{Fault, fault};

/// What a `#define` gives a name.
pub struct Macro {
    /// `None` for a macro that is used without parentheses.
    pub parameters: Option<Vec<SmolStr>>,
    pub body: Vec<Lexeme>,
    /// Whether its expansion is being read, so that it must not expand again.
    pub expanding: Cell<bool>,
}

/// Input that comes before the rest of the file.
pub enum Pending {
    Lexeme(Lexeme),
    /// The end of this macro's expansion.
    EndOfMacro(Rc<Macro>),
    /// The end of a list that is expanded by itself. Nothing reads past it.
    EndOfList,
}

impl Macro {
    /// Reads what follows the name in a `#define`.
    pub fn parse(name: &Lexeme, mut rest: &[Lexeme]) -> Result<Self, Fault> {
        let mut parameters = None;
        if rest
            .first()
            .is_some_and(|next| next.is("(") && !next.after_space)
        {
            let Some(close) = rest.iter().position(|lexeme| lexeme.is(")")) else {
                return fault!(name.span, "the parameters of `{}` lack a `)`", name.text);
            };
            parameters = Some(parameter_names(name, &rest[1..close])?);
            rest = &rest[close + 1..];
        }
        if let Some(paste) = rest
            .first()
            .into_iter()
            .chain(rest.last())
            .find(|end| end.is("##"))
        {
            return fault!(paste.span, "`##` needs something to paste on both sides");
        }
        Ok(Self {
            parameters,
            body: rest.to_vec(),
            expanding: Cell::new(false),
        })
    }

    /// Whether the two are spelled alike, so that one may redefine the other.
    pub fn same_as(&self, other: &Self) -> bool {
        let mut pairs = self.body.iter().zip(&other.body).enumerate();
        self.parameters == other.parameters
            && self.body.len() == other.body.len()
            && pairs
                .all(|(i, (a, b))| a.text == b.text && (i == 0 || a.after_space == b.after_space))
    }

    pub fn parameter(&self, lexeme: &Lexeme) -> Option<usize> {
        let mut names = self.parameters.iter().flatten();
        names.position(|name| *name == lexeme.text)
    }
}

fn parameter_names(name: &Lexeme, list: &[Lexeme]) -> Result<Vec<SmolStr>, Fault> {
    let mut names = Vec::new();
    for item in list
        .split(|lexeme| lexeme.is(","))
        .filter(|_| !list.is_empty())
    {
        match item {
            _ if names.len() == MAX_PARAMETERS => {
                return fault!(
                    name.span,
                    "a macro can have at most {MAX_PARAMETERS} parameters"
                );
            }
            [word] if names.contains(&word.text) => {
                return fault!(word.span, "the parameter `{}` appears twice", word.text);
            }
            [word] if word.kind == Kind::Word => names.push(word.text.clone()),
            _ => {
                return fault!(
                    name.span,
                    "a macro's parameters must be names, with commas between"
                );
            }
        }
    }
    Ok(names)
}
