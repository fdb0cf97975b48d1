//! Errors in shaders, and how they are shown.

use std::{fmt, ops::Range};

use codespan_reporting::{
    diagnostic::{self as report, Label},
    files::{self, Files, SimpleFile},
    term,
};

use crate::ir::{Source, Span};

/// One error in a shader.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    /// What is wrong.
    pub message: String,
    /// Where, unless it is about the shader as a whole.
    pub span: Option<Span>,
    /// Other places that bear on it, and how.
    pub labels: Vec<(Span, String)>,
    /// What to do about it.
    pub notes: Vec<String>,
}

impl Diagnostic {
    /// An error at one place.
    pub fn new(span: Span, message: impl Into<String>) -> Self {
        Self {
            span: Some(span),
            ..Self::general(message)
        }
    }

    /// An error about the shader as a whole.
    pub fn general(message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            span: None,
            labels: Vec::new(),
            notes: Vec::new(),
        }
    }

    /// Points at another place too.
    #[must_use]
    pub fn label(mut self, span: Span, text: impl Into<String>) -> Self {
        self.labels.push((span, text.into()));
        self
    }

    /// Adds a line of advice.
    #[must_use]
    pub fn note(mut self, text: impl Into<String>) -> Self {
        self.notes.push(text.into());
        self
    }
}

/// All the errors of a shader. They print with their file, their line and the source marked.
#[derive(Clone, PartialEq, Eq)]
pub struct Diagnostics {
    errors: Vec<Diagnostic>,
    sources: Vec<Source>,
}

impl Diagnostics {
    /// Errors whose spans refer to `sources`.
    pub fn new(errors: Vec<Diagnostic>, sources: Vec<Source>) -> Self {
        Self { errors, sources }
    }

    /// The errors, in the order found.
    pub fn errors(&self) -> &[Diagnostic] {
        &self.errors
    }

    /// The file name and line number of one of the errors.
    pub fn location(&self, error: &Diagnostic) -> Option<(&str, u32)> {
        let span = error.span?;
        let source = self.sources.get(span.source as usize)?;
        Some((&source.name, source.line_of(span.start)))
    }

    /// A span as codespan takes it: inside its source, and between characters.
    fn range(&self, span: Span) -> Option<(usize, Range<usize>)> {
        let text = &self.sources.get(span.source as usize)?.text;
        let start = text.floor_char_boundary(span.start as usize);
        let end = text.ceil_char_boundary(span.end as usize).max(start);
        Some((span.source as usize, start..end))
    }

    fn report(&self, error: &Diagnostic) -> report::Diagnostic<usize> {
        let primary = error.span.and_then(|span| self.range(span));
        let primary = primary.map(|(file, range)| Label::primary(file, range));
        let secondary = error.labels.iter().filter_map(|(span, text)| {
            let (file, range) = self.range(*span)?;
            Some(Label::secondary(file, range).with_message(text))
        });
        let message = match (&primary, self.sources.first()) {
            (None, Some(source)) => format!("{}: {}", source.name, error.message),
            _ => error.message.clone(),
        };
        report::Diagnostic::error()
            .with_message(message)
            .with_labels(primary.into_iter().chain(secondary).collect())
            .with_notes(error.notes.clone())
    }
}

impl fmt::Display for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let files = self.sources.iter().map(|source| {
            let file = SimpleFile::new(source.name.as_str(), &*source.text);
            (file, source.first_line as usize)
        });
        let files = NumberedFiles(files.collect());
        let config = term::Config {
            chars: term::Chars::ascii(),
            ..term::Config::default()
        };
        let mut text = String::new();
        for error in &self.errors {
            term::emit_to_string(&mut text, &config, &files, &self.report(error))
                .map_err(|_| fmt::Error)?;
        }
        f.write_str(text.trim_end())
    }
}

/// The same as `Display`, so that `unwrap` shows the marked source.
impl fmt::Debug for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\n{self}\n")
    }
}

impl std::error::Error for Diagnostics {}

/// Files, each with the number of its first line.
struct NumberedFiles<'s>(Vec<(SimpleFile<&'s str, &'s str>, usize)>);

impl<'a> Files<'a> for NumberedFiles<'_> {
    type FileId = usize;
    type Name = &'a str;
    type Source = &'a str;

    fn name(&'a self, id: usize) -> Result<&'a str, files::Error> {
        Ok(self.0[id].0.name())
    }

    fn source(&'a self, id: usize) -> Result<&'a str, files::Error> {
        Ok(self.0[id].0.source())
    }

    fn line_index(&'a self, id: usize, byte: usize) -> Result<usize, files::Error> {
        self.0[id].0.line_index((), byte)
    }

    fn line_number(&'a self, id: usize, line: usize) -> Result<usize, files::Error> {
        Ok(self.0[id].1 + line)
    }

    fn line_range(&'a self, id: usize, line: usize) -> Result<Range<usize>, files::Error> {
        self.0[id].0.line_range((), line)
    }
}
