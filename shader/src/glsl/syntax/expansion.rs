//! Expands macros, by the rules of C++.

use std::rc::Rc;

use super::lexer::{Kind, Lexeme, Lexer, spelled};
use super::macros::{Macro, Pending};
use super::preprocessor::Preprocessor;
use crate::glsl::limits::{MAX_MACRO_NESTING, MAX_NAME_LENGTH};
use crate::glsl::{Fault, fault};

impl Preprocessor<'_> {
    /// The next lexeme, as it is.
    fn next_unexpanded(&mut self) -> Result<Option<Lexeme>, Fault> {
        loop {
            match self.pending.pop() {
                Some(Pending::Lexeme(lexeme)) => return Ok(Some(lexeme)),
                Some(Pending::EndOfMacro(definition)) => definition.expanding.set(false),
                Some(Pending::EndOfList) => {
                    self.pending.push(Pending::EndOfList);
                    return Ok(None);
                }
                None => return self.next_from_files(),
            }
        }
    }

    /// The next lexeme that is not the use of a macro.
    pub fn next_expanded(&mut self) -> Result<Option<Lexeme>, Fault> {
        while let Some(mut name) = self.next_unexpanded()? {
            if name.kind != Kind::Word || name.frozen {
                return Ok(Some(name));
            }
            let Some(definition) = self.macros.get(&name.text).cloned() else {
                return Ok(Some(match self.predefined(&name) {
                    Some(value) => name.replaced_by_number(value),
                    None => name,
                }));
            };
            name.frozen = definition.expanding.get();
            if name.frozen || !self.expand(&name, definition)? {
                return Ok(Some(name));
            }
        }
        Ok(None)
    }

    /// Expands the macros in a list by itself. In a `condition`, `defined` is an operator.
    pub fn expand_list(&mut self, list: &[Lexeme], condition: bool) -> Result<Vec<Lexeme>, Fault> {
        let Some(first) = list.first() else {
            return Ok(Vec::new());
        };
        if self.list_depth == MAX_MACRO_NESTING {
            return fault!(
                first.span,
                "macro calls are nested more than {MAX_MACRO_NESTING} deep"
            );
        }
        self.spend(list.len(), first.span)?;
        self.list_depth += 1;
        self.pending.push(Pending::EndOfList);
        self.pending
            .extend(list.iter().rev().cloned().map(Pending::Lexeme));
        let mut expanded = Vec::new();
        while let Some(lexeme) = self.next_expanded()? {
            expanded.push(match condition && lexeme.is("defined") {
                true => self.defined(&lexeme)?,
                false => lexeme,
            });
        }
        self.pending.pop();
        self.list_depth -= 1;
        Ok(expanded)
    }

    /// Reads the operand of `defined`, and gives 1 or 0.
    fn defined(&mut self, operator: &Lexeme) -> Result<Lexeme, Fault> {
        let mut name = self.next_unexpanded()?;
        if name.as_ref().is_some_and(|open| open.is("(")) {
            name = self.next_unexpanded()?;
            if !self.next_unexpanded()?.is_some_and(|close| close.is(")")) {
                name = None;
            }
        }
        match name.filter(|name| name.kind == Kind::Word) {
            Some(name) => Ok(operator.replaced_by_number(self.is_defined(&name).into())),
            None => fault!(operator.span, "write `defined NAME` or `defined(NAME)`"),
        }
    }

    /// Puts the macro's expansion before the rest of the input, unless it takes arguments and
    /// none follow.
    fn expand(&mut self, name: &Lexeme, definition: Rc<Macro>) -> Result<bool, Fault> {
        let mut arguments = Vec::new();
        if let Some(parameters) = &definition.parameters {
            let next = self.next_unexpanded()?;
            if !next.as_ref().is_some_and(|open| open.is("(")) {
                self.pending.extend(next.map(Pending::Lexeme));
                return Ok(false);
            }
            arguments = self.arguments(name, parameters.len())?;
        }
        let expansion = self.substitute(name, &definition, &arguments)?;
        definition.expanding.set(true);
        self.pending.push(Pending::EndOfMacro(definition));
        self.pending
            .extend(expansion.into_iter().rev().map(Pending::Lexeme));
        Ok(true)
    }

    /// Reads the arguments of a call, whose `(` is already read.
    fn arguments(&mut self, name: &Lexeme, wanted: usize) -> Result<Vec<Vec<Lexeme>>, Fault> {
        let (mut arguments, mut current, mut depth) = (Vec::new(), Vec::new(), 0);
        loop {
            let Some(lexeme) = self.next_unexpanded()? else {
                return fault!(
                    name.span,
                    "this call of the macro `{}` lacks a `)`",
                    name.text
                );
            };
            match lexeme.text.as_str() {
                ")" if depth == 0 => break,
                "," if depth == 0 => arguments.push(std::mem::take(&mut current)),
                text => {
                    depth += i32::from(text == "(") - i32::from(text == ")");
                    current.push(lexeme);
                }
            }
        }
        if wanted > 0 || !arguments.is_empty() || !current.is_empty() {
            arguments.push(current);
        }
        let (text, given) = (&name.text, arguments.len());
        if given != wanted {
            return fault!(
                name.span,
                "the macro `{text}` takes {wanted} arguments, not {given}"
            );
        }
        Ok(arguments)
    }

    /// The macro's body, with its parameters replaced and its `##` done.
    fn substitute(
        &mut self,
        name: &Lexeme,
        definition: &Macro,
        arguments: &[Vec<Lexeme>],
    ) -> Result<Vec<Lexeme>, Fault> {
        let body = &definition.body;
        let mut result: Vec<Lexeme> = Vec::with_capacity(body.len());
        let mut expanded = vec![None; arguments.len()];
        // Where the left operand of a `##` starts in `result`. An empty argument leaves it empty.
        let mut operand_start = 0;
        self.spend(body.len(), name.span)?;
        for (i, lexeme) in body.iter().enumerate() {
            let next = body.get(i + 1).and_then(|next| definition.parameter(next));
            if lexeme.is("##") || (lexeme.is("#") && next.is_some()) {
                continue;
            }
            let pastes_left = i > 0 && body[i - 1].is("##");
            let pastes_right = body.get(i + 1).is_some_and(|next| next.is("##"));
            let mut own = [Lexeme {
                span: name.span,
                line: name.line,
                ..lexeme.clone()
            }];
            let mut piece = match definition.parameter(lexeme) {
                None => &own[..],
                Some(index) if i > 0 && body[i - 1].is("#") => {
                    let text = format!("{:?}", spelled(&arguments[index]));
                    self.spend(text.len(), name.span)?;
                    (own[0].kind, own[0].text) = (Kind::String, text.into());
                    &own[..]
                }
                Some(index) if pastes_left || pastes_right => &arguments[index],
                Some(index) => match &mut expanded[index] {
                    Some(known) => known,
                    unknown => unknown.insert(self.expand_list(&arguments[index], false)?),
                },
            };
            self.spend(piece.len().saturating_sub(1), name.span)?;
            if !pastes_left {
                operand_start = result.len();
            } else if let Some(left) = result[operand_start..].last_mut()
                && let Some(right) = piece.split_off_first()
            {
                paste(left, right)?;
            }
            result.extend_from_slice(piece);
        }
        Ok(result)
    }
}

fn paste(left: &mut Lexeme, right: &Lexeme) -> Result<(), Fault> {
    let text = format!("{}{}", left.text, right.text);
    if text.len() > MAX_NAME_LENGTH {
        return fault!(
            left.span,
            "`##` makes a name longer than {MAX_NAME_LENGTH} characters"
        );
    }
    match Lexer::new(text.as_str().into(), 0).next() {
        Some(pasted) if pasted.text == text => {
            (left.kind, left.text, left.frozen) = (pasted.kind, pasted.text, false);
            Ok(())
        }
        _ => fault!(left.span, "`##` gives `{text}`, which is not one token"),
    }
}
