//! Carries out directives.
//!
//! glsl-lang has a preprocessor too, but it fails on `F(x)` after `#define F MAX`, leaves the inner
//! call of `MAX(MAX(a, b), c)` unexpanded, and puts no bound on an expansion.

use std::rc::Rc;

use glsl_lang::ast::SmolStr;
use rustc_hash::FxHashMap;

use super::condition::Evaluator;
use super::lexer::{Kind, Lexeme, Lexer, spelled};
use super::macros::{Macro, Pending};
use crate::glsl::directives::Directives;
use crate::glsl::limits::*;
use crate::glsl::{Errors, Fault, fault};
use crate::ir::{Source, Span, Stage};
use crate::limits::MAX_SOURCE_BYTES;
use crate::{Diagnostic, IncludeRequest, ShaderSource};

/// Turns a shader's texts into one list of lexemes.
pub struct Preprocessor<'a> {
    input: &'a ShaderSource,
    pub sources: Vec<Source>,
    pub directives: Directives,
    pub errors: Errors,
    pub macros: FxHashMap<SmolStr, Rc<Macro>>,
    /// A stack of what to read before the rest of the file.
    pub pending: Vec<Pending>,
    /// How many lists are being expanded by themselves.
    pub list_depth: u32,
    /// The file being read, after those that include it.
    files: Vec<OpenFile>,
    /// The names of the files that said `#pragma once`.
    read_once: Vec<String>,
    includes: usize,
    tokens: usize,
}

struct OpenFile {
    lexemes: std::iter::Peekable<Lexer>,
    conditionals: Vec<Conditional>,
    /// What `#line` adds to `__LINE__`. Messages keep the true lines.
    line_shift: i64,
    /// `__FILE__`.
    number: i64,
}

/// An `#if` whose `#endif` is still to come.
struct Conditional {
    span: Span,
    /// Whether the text in the current branch counts.
    active: bool,
    /// Whether no later branch can count.
    settled: bool,
    seen_else: bool,
}

impl<'a> Preprocessor<'a> {
    pub fn new(input: &'a ShaderSource, stage: Stage) -> Self {
        Self {
            input,
            sources: Vec::new(),
            directives: Directives::new(stage),
            errors: Errors::default(),
            macros: FxHashMap::default(),
            pending: Vec::new(),
            list_depth: 0,
            files: Vec::new(),
            read_once: Vec::new(),
            includes: 0,
            tokens: 0,
        }
    }

    /// All the lexemes. A mistake in one directive goes to `errors`; others end the work.
    pub fn run(&mut self) -> Result<Vec<Lexeme>, Fault> {
        self.open(self.input.root(), None)?;
        self.version()?;
        for (name, body) in &self.input.defines {
            let source = Source {
                name: format!("<the define {name}>"),
                text: format!("{name} {body}").into(),
                first_line: 1,
            };
            let words: Vec<_> = self.add_source(source, None)?.collect();
            self.define(
                words.first().map_or(Span::default(), |first| first.span),
                &words,
            )?;
        }
        let mut lexemes = Vec::new();
        while let Some(lexeme) = self.next_expanded()? {
            lexemes.push(lexeme);
        }
        Ok(lexemes)
    }

    /// Counts tokens against the limit.
    pub fn spend(&mut self, tokens: usize, span: Span) -> Result<(), Fault> {
        self.tokens += tokens;
        if self.tokens > MAX_TOKENS {
            return fault!(
                span,
                "the shader and its macros make more than {MAX_TOKENS} tokens"
            );
        }
        Ok(())
    }

    /// The value of a macro that no `#define` made.
    pub fn predefined(&self, name: &Lexeme) -> Option<i64> {
        let file = self.files.last()?;
        match name.text.as_str() {
            "__LINE__" => Some(i64::from(name.line) + file.line_shift),
            "__FILE__" => Some(file.number),
            other => self.directives.predefined(other).map(i64::from),
        }
    }

    pub fn is_defined(&self, name: &Lexeme) -> bool {
        self.macros.contains_key(&name.text) || self.predefined(name).is_some()
    }

    /// The next lexeme that is neither in a directive nor in a branch that does not count.
    pub fn next_from_files(&mut self) -> Result<Option<Lexeme>, Fault> {
        loop {
            let active = self.active();
            match self.read(false)? {
                Some(hash) if hash.starts_line && hash.is("#") => self.directive(hash.span)?,
                Some(lexeme) if active => return Ok(Some(lexeme)),
                Some(_) => {}
                None => {
                    if let Some(open) = self.file().conditionals.last() {
                        return fault!(open.span, "this conditional has no `#endif`");
                    }
                    if self.files.len() == 1 {
                        return Ok(None);
                    }
                    self.files.pop();
                }
            }
        }
    }

    fn file(&mut self) -> &mut OpenFile {
        self.files
            .last_mut()
            .expect("the shader's own text stays open")
    }

    fn active(&mut self) -> bool {
        self.file()
            .conditionals
            .last()
            .is_none_or(|open| open.active)
    }

    fn read(&mut self, same_line: bool) -> Result<Option<Lexeme>, Fault> {
        let lexemes = &mut self.file().lexemes;
        let Some(lexeme) = lexemes.next_if(|next| !(same_line && next.starts_line)) else {
            return Ok(None);
        };
        self.spend(1, lexeme.span)?;
        match lexeme.kind {
            Kind::OpenComment => fault!(lexeme.span, "this comment has no closing `*/`"),
            Kind::Word | Kind::Number if lexeme.text.len() > MAX_NAME_LENGTH => {
                fault!(
                    lexeme.span,
                    "this is longer than {MAX_NAME_LENGTH} characters"
                )
            }
            _ => Ok(Some(lexeme)),
        }
    }

    fn rest_of_line(&mut self) -> Result<Vec<Lexeme>, Fault> {
        std::iter::from_fn(|| self.read(true).transpose()).collect()
    }

    fn add_source(&mut self, source: Source, span: Option<Span>) -> Result<Lexer, Fault> {
        let lexer = Lexer::new(source.text.clone(), self.sources.len() as u32);
        self.sources.push(source);
        if self
            .sources
            .iter()
            .map(|source| source.text.len())
            .sum::<usize>()
            > MAX_SOURCE_BYTES
        {
            let message = format!("the shader's text is longer than {MAX_SOURCE_BYTES} bytes");
            return Err(Diagnostic {
                span,
                ..Diagnostic::general(message)
            }
            .into());
        }
        Ok(lexer)
    }

    fn open(&mut self, source: Source, span: Option<Span>) -> Result<(), Fault> {
        let lexemes = self.add_source(source, span)?.peekable();
        self.files.push(OpenFile {
            lexemes,
            conditionals: Vec::new(),
            line_shift: 0,
            number: 0,
        });
        Ok(())
    }

    fn version(&mut self) -> Result<(), Fault> {
        let first = self.read(false)?;
        let span = first.as_ref().map_or(Span::default(), |first| first.span);
        let line = self.rest_of_line()?;
        let words: Vec<_> = first
            .iter()
            .chain(&line)
            .map(|word| word.text.as_str())
            .collect();
        let span = through(span, &line);
        match words[..] {
            ["#", "version", number] => self.directives.set_version(number, None, span),
            ["#", "version", number, profile] => {
                self.directives.set_version(number, Some(profile), span)
            }
            _ => fault!(
                span,
                "a shader must start with its version, such as `#version 450`"
            ),
        }
    }

    fn directive(&mut self, hash: Span) -> Result<(), Fault> {
        let line = self.rest_of_line()?;
        let Some((name, rest)) = line.split_first() else {
            return Ok(());
        };
        let span = through(hash, &line);
        let outcome = match name.text.as_str() {
            name @ ("if" | "ifdef" | "ifndef") => return self.begin_conditional(name, span, rest),
            name @ ("elif" | "else" | "endif") => return self.end_branch(name, span, rest),
            _ if !self.active() => Ok(()),
            "include" => return self.include(span, rest),
            "line" => return self.line(span, rest),
            "define" => self.define(span, rest),
            "undef" => self.undefine(span, rest),
            "extension" => match rest {
                [name, colon, behavior] if colon.is(":") => {
                    self.directives
                        .set_extension(&name.text, &behavior.text, span)
                }
                _ => fault!(span, "write `#extension NAME : enable`"),
            },
            "pragma" => {
                match spelled(rest).replace(' ', "").as_str() {
                    "once" => self.read_once.push(self.source_of(span).name.clone()),
                    "STDGLinvariant(all)" => self.directives.all_invariant = true,
                    _ => {}
                }
                Ok(())
            }
            "error" => fault!(span, "#error {}", spelled(rest)),
            "version" => fault!(span, "`#version` may only come once, before anything else"),
            other => fault!(span, "there is no directive `#{other}`"),
        };
        self.errors.keep(outcome);
        Ok(())
    }

    fn source_of(&self, span: Span) -> &Source {
        &self.sources[span.source as usize]
    }

    fn define(&mut self, span: Span, line: &[Lexeme]) -> Result<(), Fault> {
        let name = self.own_name(span, line.first())?;
        let definition = Macro::parse(name, &line[1..])?;
        match self.macros.get(&name.text) {
            Some(old) if old.same_as(&definition) => {}
            Some(_) => {
                return fault!(
                    name.span,
                    "the macro `{}` is redefined differently; `#undef` it first",
                    name.text
                );
            }
            None => _ = self.macros.insert(name.text.clone(), Rc::new(definition)),
        }
        Ok(())
    }

    fn undefine(&mut self, span: Span, line: &[Lexeme]) -> Result<(), Fault> {
        let name = self.own_name(span, Some(only_name(span, line)?))?;
        self.macros.remove(&name.text);
        Ok(())
    }

    /// Checks that a shader may define or undefine the name.
    fn own_name<'l>(&self, span: Span, name: Option<&'l Lexeme>) -> Result<&'l Lexeme, Fault> {
        let Some(name) = name.filter(|name| name.kind == Kind::Word) else {
            return fault!(span, "this directive needs the name of a macro");
        };
        let predefined = name.text.starts_with("__") && self.predefined(name).is_some();
        if predefined || name.text.starts_with("GL_") || name.is("defined") {
            return fault!(name.span, "the macro name `{}` is reserved", name.text);
        }
        Ok(name)
    }

    fn begin_conditional(&mut self, name: &str, span: Span, rest: &[Lexeme]) -> Result<(), Fault> {
        let enclosing = self.active();
        let active = enclosing
            && match name {
                "if" => self.condition(span, rest)?,
                _ => self.is_defined(only_name(span, rest)?) == (name == "ifdef"),
            };
        self.file().conditionals.push(Conditional {
            span,
            active,
            settled: active || !enclosing,
            seen_else: false,
        });
        Ok(())
    }

    fn end_branch(&mut self, name: &str, span: Span, rest: &[Lexeme]) -> Result<(), Fault> {
        let Some(mut open) = self.file().conditionals.pop() else {
            return fault!(span, "this `#{name}` has no `#if`");
        };
        if name != "elif" && self.active() {
            let extra = self.evaluator(span, rest).finish();
            self.errors.keep(extra);
        }
        if name != "endif" {
            if open.seen_else {
                return fault!(span, "`#{name}` cannot come after `#else`");
            }
            open.seen_else = name == "else";
            open.active = !open.settled && (open.seen_else || self.condition(span, rest)?);
            open.settled |= open.active;
            self.file().conditionals.push(open);
        }
        Ok(())
    }

    fn evaluator<'l>(&self, span: Span, rest: &'l [Lexeme]) -> Evaluator<'l> {
        let strict = self.directives.es;
        Evaluator { rest, span, strict }
    }

    fn condition(&mut self, span: Span, line: &[Lexeme]) -> Result<bool, Fault> {
        let line = self.expand_list(line, true)?;
        let mut evaluator = self.evaluator(span, &line);
        let value = evaluator.expression()?;
        evaluator.finish()?;
        Ok(value != 0)
    }

    fn line(&mut self, span: Span, rest: &[Lexeme]) -> Result<(), Fault> {
        let next_line = rest.last().map_or(0, |last| last.line + 1);
        let rest = self.expand_list(rest, false)?;
        let mut evaluator = self.evaluator(span, &rest);
        self.file().line_shift = i64::from(evaluator.expression()?) - i64::from(next_line);
        match evaluator.rest {
            [] => Ok(()),
            [file_name] if file_name.kind == Kind::String => Ok(()),
            _ => {
                self.file().number = evaluator.expression()?.into();
                evaluator.finish()
            }
        }
    }

    fn include(&mut self, span: Span, rest: &[Lexeme]) -> Result<(), Fault> {
        let written = match rest.first() {
            Some(name) if name.kind == Kind::Word => spelled(&self.expand_list(rest, false)?),
            _ => spelled(rest),
        };
        let between = |open, close| written.strip_prefix(open)?.strip_suffix(close);
        let Some(path) = between('"', '"').or_else(|| between('<', '>')) else {
            return fault!(span, "write `#include \"file\"` or `#include <file>`");
        };
        self.includes += 1;
        if self.files.len() > MAX_INCLUDE_DEPTH {
            return fault!(
                span,
                "includes are nested more than {MAX_INCLUDE_DEPTH} deep: does a file include itself?"
            );
        }
        if self.includes > MAX_INCLUDES {
            return fault!(span, "the shader has more than {MAX_INCLUDES} includes");
        }
        let Some(resolver) = &self.input.include_resolver else {
            return fault!(
                span,
                "cannot include `{path}`: the shader was given no include resolver"
            );
        };
        let includer = &self.source_of(span).name;
        match resolver(IncludeRequest { path, includer }) {
            Err(reason) => fault!(span, "cannot include `{path}`: {reason}"),
            Ok(file) if self.read_once.contains(&file.name) => Ok(()),
            Ok(file) => {
                let source = Source {
                    name: file.name,
                    text: file.text.into(),
                    first_line: 1,
                };
                self.open(source, Some(span))
            }
        }
    }
}

fn only_name(span: Span, line: &[Lexeme]) -> Result<&Lexeme, Fault> {
    match line {
        [name] if name.kind == Kind::Word => Ok(name),
        _ => fault!(span, "this directive takes the name of one macro"),
    }
}

/// From `start` to the end of the line.
fn through(start: Span, line: &[Lexeme]) -> Span {
    let end = line.last().map_or(start.end, |last| last.span.end);
    Span { end, ..start }
}
