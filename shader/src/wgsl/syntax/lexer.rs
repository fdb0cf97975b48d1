//! Splits a text into tokens, and finds the `<` and `>` that enclose template lists.

use unicode_ident::{is_xid_continue, is_xid_start};

use super::tree::Operator;
use crate::ir::Span;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Token {
    /// A name, a keyword or `_`.
    Word,
    Number,
    String,
    /// One of `()[]{}@,.:;=!~`.
    Mark(u8),
    /// Also the `-`, `*` and `&` before an operand, and each half of `++` and `--`.
    Operator(Operator),
    /// `+=` and its like.
    Compound(Operator),
    Arrow,
    TemplateStart,
    TemplateEnd,
    UnclosedComment,
    Invalid,
    End,
}

/// The tokens of a text, of which the last is [`Token::End`].
pub fn tokens(text: &str) -> Vec<(Token, Span)> {
    let mut tokens = Vec::with_capacity(text.len() / 4);
    let mut templates = Templates::default();
    let mut start = 0;
    loop {
        start += blank_length(&text[start..]);
        let (token, length) = match next_token(&text[start..]) {
            _ if text[start..].starts_with('>') && templates.is_open() => (Token::TemplateEnd, 1),
            found => found,
        };
        templates.follow(token, &mut tokens);
        let span = Span {
            source: 0,
            start: start as u32,
            end: (start + length) as u32,
        };
        tokens.push((token, span));
        start += length;
        if token == Token::End {
            return tokens;
        }
    }
}

/// The specification's discovery of template lists.
#[derive(Default)]
struct Templates {
    /// Each `<` that may start one: its position among the tokens, and its `depth`.
    candidates: Vec<(usize, u32)>,
    /// How many parentheses and square brackets are open.
    depth: u32,
}

impl Templates {
    /// Whether a `>` here would end a template list.
    fn is_open(&self) -> bool {
        let last = self.candidates.last();
        last.is_some_and(|&(_, depth)| depth == self.depth)
    }

    fn follow(&mut self, token: Token, earlier: &mut [(Token, Span)]) {
        match token {
            Token::Operator(Operator::Less) if matches!(earlier.last(), Some((Token::Word, _))) => {
                self.candidates.push((earlier.len(), self.depth));
            }
            Token::TemplateEnd => {
                if let Some((position, _)) = self.candidates.pop() {
                    earlier[position].0 = Token::TemplateStart;
                }
            }
            Token::Mark(b'(' | b'[') => self.depth += 1,
            Token::Mark(b')' | b']') => {
                self.drop_open();
                self.depth = self.depth.saturating_sub(1);
            }
            Token::Operator(Operator::LogicalAnd | Operator::LogicalOr) => self.drop_open(),
            Token::Mark(b'=' | b';' | b'{' | b':') | Token::Compound(_) => {
                self.candidates.clear();
                self.depth = 0;
            }
            _ => {}
        }
    }

    fn drop_open(&mut self) {
        while self.is_open() {
            self.candidates.pop();
        }
    }
}

fn is_line_break(character: char) -> bool {
    matches!(character, '\n'..='\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

/// The bytes of blank space and whole comments at the start of a text.
fn blank_length(text: &str) -> usize {
    let is_blank = |c| matches!(c, ' ' | '\t' | '\u{200e}' | '\u{200f}') || is_line_break(c);
    let mut rest = text.trim_start_matches(is_blank);
    loop {
        let comment = match rest.as_bytes() {
            [b'/', b'/', ..] => Some(rest.find(is_line_break).unwrap_or(rest.len())),
            [b'/', b'*', ..] => block_comment_length(rest.as_bytes()),
            _ => None,
        };
        match comment {
            Some(length) => rest = rest[length..].trim_start_matches(is_blank),
            None => return text.len() - rest.len(),
        }
    }
}

/// Block comments nest.
fn block_comment_length(text: &[u8]) -> Option<usize> {
    let (mut length, mut open) = (2, 1);
    while open > 0 {
        (length, open) = match text.get(length..length + 2)? {
            b"/*" => (length + 2, open + 1),
            b"*/" => (length + 2, open - 1),
            _ => (length + 1, open),
        };
    }
    Some(length)
}

/// The token at the start of a text, and its length.
fn next_token(text: &str) -> (Token, usize) {
    use Operator::*;
    let Some(first) = text.chars().next() else {
        return (Token::End, 0);
    };
    let bytes = text.as_bytes();
    let or_compound = |operator, length: usize| match bytes.get(length) {
        Some(b'=') => (Token::Compound(operator), length + 1),
        _ => (Token::Operator(operator), length),
    };
    match bytes {
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => (Token::Number, number_length(bytes)),
        _ if first == '_' || is_xid_start(first) => {
            let length = text.find(|character| !is_xid_continue(character));
            (Token::Word, length.unwrap_or(text.len()))
        }
        [b'"', ..] => {
            string_length(text).map_or((Token::Invalid, text.len()), |n| (Token::String, n))
        }
        [b'/', b'*', ..] => (Token::UnclosedComment, text.len()),
        [b'-', b'>', ..] => (Token::Arrow, 2),
        [b'|', b'|', ..] => (Token::Operator(LogicalOr), 2),
        [b'&', b'&', ..] => (Token::Operator(LogicalAnd), 2),
        [b'=', b'=', ..] => (Token::Operator(Equal), 2),
        [b'!', b'=', ..] => (Token::Operator(NotEqual), 2),
        [b'<', b'=', ..] => (Token::Operator(LessEqual), 2),
        [b'>', b'=', ..] => (Token::Operator(GreaterEqual), 2),
        [b'<', b'<', ..] => or_compound(ShiftLeft, 2),
        [b'>', b'>', ..] => or_compound(ShiftRight, 2),
        [b'<', ..] => (Token::Operator(Less), 1),
        [b'>', ..] => (Token::Operator(Greater), 1),
        [b'|', ..] => or_compound(Or, 1),
        [b'^', ..] => or_compound(Xor, 1),
        [b'&', ..] => or_compound(And, 1),
        [b'+', ..] => or_compound(Add, 1),
        [b'-', ..] => or_compound(Subtract, 1),
        [b'*', ..] => or_compound(Multiply, 1),
        [b'/', ..] => or_compound(Divide, 1),
        [b'%', ..] => or_compound(Remainder, 1),
        [mark, ..] if b"()[]{}@,.:;=!~".contains(mark) => (Token::Mark(*mark), 1),
        _ => (Token::Invalid, first.len_utf8()),
    }
}

/// All that looks like part of a number, so that a malformed one is one error.
fn number_length(text: &[u8]) -> usize {
    let exponent = match text {
        [b'0', b'x' | b'X', ..] => b'p',
        _ => b'e',
    };
    let continues = |pair: &&[u8]| match pair[1] {
        b'+' | b'-' => pair[0].to_ascii_lowercase() == exponent,
        byte => byte == b'.' || byte.is_ascii_alphanumeric(),
    };
    1 + text.windows(2).take_while(continues).count()
}

/// A quote after a backslash does not end a string.
fn string_length(text: &str) -> Option<usize> {
    let mut bytes = text.bytes().enumerate().skip(1);
    loop {
        match bytes.next()? {
            (position, b'"') => return Some(position + 1),
            (_, b'\\') => _ = bytes.next(),
            _ => {}
        }
    }
}
