//! Cuts text into preprocessing tokens.

use std::sync::Arc;

use glsl_lang::ast::SmolStr;

use crate::ir::Span;

/// The operators of more than one character, longest first.
const LONG_OPERATORS: [&str; 22] = [
    "<<=", ">>=", "++", "--", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "^^", "+=", "-=",
    "*=", "/=", "%=", "&=", "|=", "^=", "##",
];

/// What a [`Lexeme`] looks like.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A name or a keyword.
    Word,
    /// Something that starts like a number.
    Number,
    /// Text in double quotes, with the quotes.
    String,
    /// An operator, or any other character.
    Symbol,
    /// A `/*` that nothing closes.
    OpenComment,
}

/// A preprocessing token.
#[derive(Clone, Debug)]
pub struct Lexeme {
    pub kind: Kind,
    pub text: SmolStr,
    /// Where it is written, or where the macro that made it is used.
    pub span: Span,
    /// The line of `span`, counted from 1.
    pub line: u32,
    pub after_space: bool,
    pub starts_line: bool,
    /// Whether it named a macro inside that macro's own expansion, and so never expands.
    pub frozen: bool,
}

impl Lexeme {
    pub fn is(&self, text: &str) -> bool {
        self.text == text
    }

    /// A number in this lexeme's place.
    pub fn replaced_by_number(&self, value: i64) -> Self {
        Self {
            kind: Kind::Number,
            text: value.to_string().into(),
            ..self.clone()
        }
    }
}

/// The lexemes of one text. A backslash at the end of a line joins it to the next, anywhere.
pub struct Lexer {
    text: Arc<str>,
    source: u32,
    offset: usize,
    line: u32,
    at_line_start: bool,
}

impl Lexer {
    pub fn new(text: Arc<str>, source: u32) -> Self {
        Self {
            offset: text.len() - text.trim_start_matches('\u{feff}').len(),
            text,
            source,
            line: 1,
            at_line_start: true,
        }
    }

    /// The bytes from here on, without line continuations, each with the offset that follows it.
    fn ahead(&self) -> impl Iterator<Item = (u8, usize)> {
        let (bytes, mut offset) = (self.text.as_bytes(), self.offset);
        std::iter::from_fn(move || {
            loop {
                match bytes[offset..] {
                    [b'\\', b'\r', b'\n', ..] => offset += 3,
                    [b'\\', b'\n' | b'\r', ..] => offset += 2,
                    [byte, ..] => {
                        offset += 1;
                        return Some((byte, offset));
                    }
                    [] => return None,
                }
            }
        })
    }

    fn peek(&self, distance: usize) -> Option<u8> {
        self.ahead().nth(distance).map(|(byte, _)| byte)
    }

    fn take(&mut self) -> Option<u8> {
        let (byte, end) = self.ahead().next()?;
        let passed = &self.text.as_bytes()[self.offset..end];
        self.line += passed.iter().filter(|&&byte| byte == b'\n').count() as u32;
        self.offset = end;
        Some(byte)
    }

    fn take_if(&mut self, wanted: impl Fn(u8) -> bool) -> Option<u8> {
        self.peek(0).filter(|&byte| wanted(byte))?;
        self.take()
    }

    fn take_text(&mut self, text: &str) -> bool {
        let ahead = self.ahead().map(|(byte, _)| byte);
        let found = ahead.take(text.len()).eq(text.bytes());
        if found {
            text.bytes().for_each(|_| _ = self.take());
        }
        found
    }

    /// Skips the rest of a block comment, and tells whether it ends.
    fn skip_comment(&mut self) -> bool {
        while let Some(byte) = self.take() {
            if byte == b'*' && self.take_text("/") {
                return true;
            }
        }
        false
    }

    /// A `.` after a fraction, an exponent or a suffix starts a swizzle, as in `1.0.xx`.
    fn skip_number(&mut self, first: u8) {
        let hexadecimal = self.take_text("x") || self.take_text("X");
        let mut only_digits = first != b'.' && !hexadecimal;
        while let Some(byte) = self.take_if(|byte| is_word(byte) || (byte == b'.' && only_digits)) {
            only_digits &= byte.is_ascii_digit();
            if matches!(byte, b'e' | b'E') && !hexadecimal {
                self.take_if(|byte| matches!(byte, b'+' | b'-'));
            }
        }
    }

    fn skip_string(&mut self) {
        while let Some(byte) = self.take_if(|byte| !is_newline(byte)) {
            match byte {
                b'"' => break,
                b'\\' => _ = self.take(),
                _ => {}
            }
        }
    }

    fn skip_symbol(&mut self, first: u8) {
        let mut candidates = LONG_OPERATORS.iter();
        candidates.any(|text| text.as_bytes()[0] == first && self.take_text(&text[1..]));
        while !self.text.is_char_boundary(self.offset) {
            self.offset += 1;
        }
    }
}

impl Iterator for Lexer {
    type Item = Lexeme;

    fn next(&mut self) -> Option<Lexeme> {
        let mut after_space = false;
        loop {
            let first = self.take()?;
            let (start, line) = (self.offset - 1, self.line);
            let kind = match first {
                b' ' | b'\t' | 0x0b | 0x0c => None,
                b'\n' | b'\r' => {
                    self.at_line_start = true;
                    None
                }
                b'/' if self.take_text("/") => {
                    while self.take_if(|byte| !is_newline(byte)).is_some() {}
                    None
                }
                b'/' if self.take_text("*") => (!self.skip_comment()).then_some(Kind::OpenComment),
                b'0'..=b'9' | b'.'
                    if first != b'.' || self.peek(0).is_some_and(|byte| byte.is_ascii_digit()) =>
                {
                    self.skip_number(first);
                    Some(Kind::Number)
                }
                b'"' => {
                    self.skip_string();
                    Some(Kind::String)
                }
                _ if is_word(first) => {
                    while self.take_if(is_word).is_some() {}
                    Some(Kind::Word)
                }
                _ => {
                    self.skip_symbol(first);
                    Some(Kind::Symbol)
                }
            };
            let Some(kind) = kind else {
                after_space = true;
                continue;
            };
            let end = match kind {
                Kind::OpenComment => start + 1,
                _ => self.offset,
            };
            return Some(Lexeme {
                kind,
                text: without_continuations(&self.text[start..end]),
                span: Span {
                    source: self.source,
                    start: start as u32,
                    end: end as u32,
                },
                line,
                after_space,
                starts_line: std::mem::take(&mut self.at_line_start),
                frozen: false,
            });
        }
    }
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

fn is_newline(byte: u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

fn without_continuations(text: &str) -> SmolStr {
    if !text.contains('\\') {
        return text.into();
    }
    let joined = text.replace("\\\r\n", "").replace("\\\n", "");
    joined.replace("\\\r", "").into()
}

/// The text of some lexemes, with one space wherever there was any.
pub fn spelled(line: &[Lexeme]) -> String {
    let mut text = String::new();
    for lexeme in line {
        if lexeme.after_space && !text.is_empty() {
            text.push(' ');
        }
        text.push_str(&lexeme.text);
    }
    text
}
