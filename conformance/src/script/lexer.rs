//! Cuts a script into words, statement by statement.

use isogfx_compare::Number;

use super::ScriptError;

pub(super) type Result<T> = std::result::Result<T, ScriptError>;

/// A position in a script. Statements end with their line; `\` joins two lines.
#[derive(Clone, Copy)]
pub(super) struct Lexer<'a> {
    rest: &'a str,
    line: u32,
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str) -> Self {
        Self {
            rest: text,
            line: 1,
        }
    }

    pub fn line(&self) -> u32 {
        self.line
    }

    /// A message may quote the script, so what cannot be seen in it, such as a no-break space, is escaped.
    pub fn error(&self, message: impl Into<String>) -> ScriptError {
        let mut shown = String::new();
        for character in message.into().chars() {
            match character.is_ascii_graphic() {
                true => shown.push(character),
                false => shown.extend(character.escape_debug()),
            }
        }
        ScriptError::invalid(self.line, shown)
    }

    pub fn unsupported(&self, what: impl std::fmt::Display) -> ScriptError {
        ScriptError::unsupported(self.line, what)
    }

    /// An error that says what should have stood where the next word does.
    pub fn expected(&self, what: &str) -> ScriptError {
        let mut next = *self;
        match next.try_word() {
            Some(word) => next.error(format!("expected {what}, found `{word}`")),
            None => next.error(format!("expected {what} before the end of the line")),
        }
    }

    /// Moves past the end of this line.
    fn next_line(&mut self) {
        self.rest = match self.rest.split_once('\n') {
            Some((_, rest)) => {
                self.line += 1;
                rest
            }
            None => "",
        };
    }

    fn skip_blanks(&mut self) {
        loop {
            match self.rest.as_bytes().first() {
                Some(b' ' | b'\t' | b'\r' | b'\x0c' | b',') => self.rest = &self.rest[1..],
                Some(b'\\') if ends_line(&self.rest[1..]) => self.next_line(),
                _ => return,
            }
        }
    }

    /// The next word of this statement, if there is one. Quotes keep blanks in a word.
    pub fn try_word(&mut self) -> Option<&'a str> {
        self.skip_blanks();
        if let Some(quoted) = self.rest.strip_prefix('"')
            && let Some((word, _)) = quoted.lines().next()?.split_once('"')
        {
            self.rest = &quoted[word.len() + 1..];
            return Some(word);
        }
        let bytes = self.rest.as_bytes();
        let mut length = 0;
        while length < bytes.len() {
            match bytes[length] {
                b' ' | b'\t' | b'\r' | b'\x0c' | b',' | b'\n' | b'#' => break,
                b'\\' if ends_line(&self.rest[length + 1..]) => break,
                _ => length += 1,
            }
        }
        let word;
        (word, self.rest) = self.rest.split_at(length);
        (length > 0).then_some(word)
    }

    pub fn word(&mut self, what: &str) -> Result<&'a str> {
        self.try_word().ok_or_else(|| self.expected(what))
    }

    /// Takes the next word if `read` makes something of it.
    pub fn take<T>(&mut self, read: impl FnOnce(&'a str) -> Option<T>) -> Option<T> {
        let mut ahead = *self;
        let value = read(ahead.try_word()?)?;
        *self = ahead;
        Some(value)
    }

    /// Takes the next word if it is `keyword`.
    pub fn eat(&mut self, keyword: &str) -> bool {
        self.take(|word| (word == keyword).then_some(())).is_some()
    }

    pub fn keyword(&mut self, keyword: &str) -> Result<&mut Self> {
        match self.eat(keyword) {
            true => Ok(self),
            false => Err(self.expected(&format!("`{keyword}`"))),
        }
    }

    /// Takes one of the words of `table`, and gives its meaning.
    pub fn one_of<T: Copy>(&mut self, table: &[(&str, T)]) -> Result<T> {
        self.take(|word| Some(table.iter().find(|entry| entry.0 == word)?.1))
            .ok_or_else(|| {
                let words: Vec<_> = table.iter().map(|entry| entry.0).collect();
                self.expected(&format!("one of {}", words.join(", ")))
            })
    }

    pub fn on_or_off(&mut self) -> Result<bool> {
        self.one_of(&[("on", true), ("off", false)])
    }

    pub fn number(&mut self) -> Result<Number> {
        self.take(parse_number)
            .ok_or_else(|| self.expected("a number"))
    }

    pub fn float(&mut self) -> Result<f32> {
        Ok(self.number()?.to_f64() as f32)
    }

    pub fn try_integer<T: TryFrom<i128>>(&mut self) -> Option<T> {
        self.take(|word| match parse_number(word)? {
            Number::Integer(value) => value.try_into().ok(),
            Number::Float(_) => None,
        })
    }

    pub fn integer_in(&mut self, range: std::ops::RangeInclusive<u32>) -> Result<u32> {
        let before = *self;
        self.try_integer()
            .filter(|value| range.contains(value))
            .ok_or_else(|| {
                before.expected(&format!(
                    "a whole number from {} to {}",
                    range.start(),
                    range.end()
                ))
            })
    }

    pub fn integer(&mut self) -> Result<u32> {
        self.integer_in(0..=u32::MAX)
    }

    pub fn positive(&mut self) -> Result<u32> {
        self.integer_in(1..=u32::MAX)
    }

    /// The number after `keyword`, if that comes next.
    pub fn integer_after(&mut self, keyword: &str) -> Result<Option<u32>> {
        self.eat(keyword).then(|| self.integer()).transpose()
    }

    /// Checks that the statement has no more words.
    pub fn end_statement(&self) -> Result<()> {
        match { *self }.try_word() {
            Some(_) => Err(self.expected("the end of the line")),
            None => Ok(()),
        }
    }

    /// The next word, on this line or a later one. `None` at the end of the text.
    pub fn next_word(&mut self) -> Option<&'a str> {
        while !self.rest.is_empty() {
            match self.try_word() {
                Some(word) => return Some(word),
                None => self.next_line(),
            }
        }
        None
    }

    /// The next word of the block that opened at line `start`. `None` at its `END`.
    pub fn next_in_block(&mut self, start: u32) -> Result<Option<&'a str>> {
        let word = self.next_word().ok_or_else(|| missing_end(start))?;
        Ok((word != "END").then_some(word))
    }

    /// The text from the next line up to `END`, and the number of its first line.
    ///
    /// Amber stops at the first `END` even inside a word, and then wants the line to end. Looking
    /// for a whole word that ends a line reads the same scripts, and also those with a `BLEND`.
    pub fn text_block(&mut self) -> Result<(&'a str, u32)> {
        self.end_statement()?;
        self.skip_blanks();
        let start = self.line;
        self.next_line();
        let (rest, first_line) = (self.rest, self.line);
        for (at, _) in rest.match_indices("END") {
            let (text, after) = (&rest[..at], &rest[at + 3..]);
            let in_word = text.ends_with(|c: char| c.is_alphanumeric() || c == '_');
            let line_so_far = text.rsplit('\n').next().unwrap_or_default();
            if !in_word && !line_so_far.contains("//") && ends_line(after) {
                self.line += text.matches('\n').count() as u32;
                self.rest = after;
                return Ok((text, first_line));
            }
        }
        Err(missing_end(start))
    }
}

fn missing_end(start: u32) -> ScriptError {
    ScriptError::invalid(start, "this block has no `END`")
}

/// Whether `text` has only blanks and a comment before its first line ends.
fn ends_line(text: &str) -> bool {
    let rest = text.trim_start_matches([' ', '\t', '\r']);
    rest.is_empty() || rest.starts_with(['\n', '#'])
}

pub(super) fn parse_number(word: &str) -> Option<Number> {
    if let Some(digits) = word.strip_prefix("0x") {
        return Some(Number::Integer(
            u64::from_str_radix(digits, 16).ok()?.into(),
        ));
    }
    match word.parse() {
        Ok(integer) => Some(Number::Integer(integer)),
        Err(_) => word.parse().ok().map(Number::Float),
    }
}
