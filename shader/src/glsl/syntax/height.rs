//! Bounds the height of the syntax tree before it exists, because dropping it recurses.

use glsl_lang::lexer::Token;

use super::tokens::Tokens;
use crate::glsl::limits::{MAX_NESTING, MAX_TREE_HEIGHT};
use crate::glsl::{Fault, fault};

/// What a pair of brackets holds.
#[derive(Clone, Copy, Default, PartialEq)]
enum Content {
    /// Statements or declarations. The closing brace ends one more.
    Statements,
    /// Arguments or initializers, with commas between.
    List,
    /// An expression, or the members of a structure, which may stand in an expression.
    #[default]
    Other,
}

impl Content {
    /// Of the brackets that `tokens` end by opening, inside brackets that hold `outer`.
    fn opened_by(tokens: &[Token], outer: Self) -> Self {
        use Token::*;
        match tokens {
            [.., Struct, LeftBrace] | [.., Struct, Identifier(_), LeftBrace] => Self::Other,
            [.., Identifier(_) | TypeName(_) | RightBracket, LeftParen]
            | [.., Equal, LeftBrace] => Self::List,
            [.., LeftBrace] if outer == Self::List => Self::List,
            [.., LeftBrace] => Self::Statements,
            _ => Self::Other,
        }
    }
}

/// What is known of the tokens inside one pair of brackets. They form items, such as statements or
/// arguments, that lie side by side in the tree.
#[derive(Default)]
struct Group {
    content: Content,
    /// The tokens of the current item that may each add a level.
    levels: u32,
    /// The height of the tallest group in the current item.
    tallest_child: u32,
    /// The height of the tallest item.
    height: u32,
    /// The `do` statements whose `while` is still to come.
    open_loops: u32,
    /// The `?` whose `:` is still to come. Between the two, a comma is an operator.
    open_questions: u32,
}

impl Group {
    fn end_item(&mut self) {
        (self.levels, self.tallest_child) = (0, 0);
    }

    /// Ends the item, unless what comes next carries its statement on.
    fn end_statement(&mut self, next: Option<&Token>) {
        match next {
            Some(Token::Else) => {}
            Some(Token::While) if self.open_loops > 0 => self.open_loops -= 1,
            _ => self.end_item(),
        }
    }

    /// Takes in a token that is no bracket.
    fn add(&mut self, token: &Token, next: Option<&Token>) {
        use Token::*;
        match token {
            Identifier(_) | TypeName(_) | Void | IntConstant(_) | BoolConstant(_) => {}
            Semicolon => self.end_statement(next),
            Comma if self.content == Content::List && self.open_questions == 0 => self.end_item(),
            Colon => self.open_questions = self.open_questions.saturating_sub(1),
            _ => {
                self.levels += 1;
                self.open_loops += u32::from(*token == Do);
                self.open_questions += u32::from(*token == Question);
            }
        }
    }
}

/// Refuses tokens whose tree could be taller than the limit. It counts too much, never too little.
pub fn check(Tokens { tokens, spans, .. }: &Tokens) -> Result<(), Fault> {
    use Token::*;
    let mut outer = Vec::new();
    let mut group = Group::default();
    for (i, token) in tokens.iter().enumerate() {
        let mut closed = None;
        match token {
            LeftParen | LeftBracket | LeftBrace => {
                let content = Content::opened_by(&tokens[..=i], group.content);
                group.levels += 1;
                outer.push(std::mem::replace(
                    &mut group,
                    Group {
                        content,
                        ..Group::default()
                    },
                ));
            }
            RightParen | RightBracket | RightBrace => {
                if let Some(parent) = outer.pop() {
                    let child = std::mem::replace(&mut group, parent);
                    group.tallest_child = group.tallest_child.max(child.height);
                    closed = Some(child.content);
                }
            }
            _ => group.add(token, tokens.get(i + 1)),
        }
        group.height = group.height.max(group.levels + group.tallest_child);
        if outer.len() > MAX_NESTING as usize {
            return fault!(spans[i], "brackets are nested more than {MAX_NESTING} deep");
        }
        if group.height > MAX_TREE_HEIGHT {
            return fault!(
                spans[i],
                "this statement chains more than {MAX_TREE_HEIGHT} operations: split it"
            );
        }
        if closed == Some(Content::Statements) {
            group.end_statement(tokens.get(i + 1));
        }
    }
    Ok(())
}
