//! Bounds the height of the syntax tree before it exists, because dropping it recurses.

use glsl_lang::lexer::Token;

use super::tokens::Tokens;
use crate::glsl::limits::{MAX_NESTING, MAX_TREE_HEIGHT};
use crate::glsl::{Fault, fault};

/// What is known of the tokens inside one pair of brackets. They form items, such as statements or
/// arguments, that lie side by side in the tree.
#[derive(Default)]
struct Group {
    /// Whether a comma separates items here, or else is an operator.
    is_list: bool,
    /// The tokens of the current item that may each add a level.
    levels: u32,
    /// The height of the tallest group in the current item.
    tallest_child: u32,
    /// The height of the tallest item.
    height: u32,
    /// The `do` statements whose `while` is still to come.
    open_loops: u32,
}

impl Group {
    fn end_item(&mut self) {
        (self.levels, self.tallest_child) = (0, 0);
    }
}

/// Refuses tokens whose tree could be taller than the limit. It counts too much, never too little.
pub fn check(Tokens { tokens, spans, .. }: &Tokens) -> Result<(), Fault> {
    use Token::*;
    let mut outer = Vec::new();
    let mut group = Group::default();
    for (i, token) in tokens.iter().enumerate() {
        let previous = i.checked_sub(1).map(|i| &tokens[i]);
        match token {
            LeftParen | LeftBracket | LeftBrace => {
                let is_list = matches!(
                    (previous, token),
                    (Some(Identifier(_) | TypeName(_) | RightBracket), LeftParen)
                        | (Some(Equal | Comma), LeftBrace)
                ) || (group.is_list && *token == LeftBrace);
                group.levels += 1;
                outer.push(std::mem::replace(
                    &mut group,
                    Group {
                        is_list,
                        ..Group::default()
                    },
                ));
            }
            RightParen | RightBracket | RightBrace => {
                if let Some(parent) = outer.pop() {
                    let child = std::mem::replace(&mut group, parent);
                    group.tallest_child = group.tallest_child.max(child.height);
                }
            }
            Comma if group.is_list => group.end_item(),
            Do => {
                group.open_loops += 1;
                group.levels += 1;
            }
            Identifier(_) | TypeName(_) | IntConstant(_) | BoolConstant(_) | Semicolon => {}
            // A selection or a call lies under the operator beside it, but is counted with it.
            _ => group.levels += 1,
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
        if matches!(token, Semicolon | RightBrace) {
            match tokens.get(i + 1) {
                Some(Else) => {}
                Some(While) if group.open_loops > 0 => group.open_loops -= 1,
                Some(If | For | While | Do | Switch | Void) => group.end_item(),
                // What follows a `}` may be the rest of a declaration, whose names lie side by side.
                _ if *token == Semicolon || !group.is_list => group.end_item(),
                _ => {}
            }
        }
    }
    Ok(())
}
