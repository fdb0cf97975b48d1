//! Evaluates the integer expressions of `#if`, `#elif` and `#line`.

use super::lexer::{Kind, Lexeme};
use super::literal;
use crate::glsl::limits::MAX_NESTING;
use crate::glsl::{Fault, fault};
use crate::ir::Span;

/// Reads expressions from the lexemes of a directive, whose macros are already expanded.
pub struct Evaluator<'a> {
    /// What has not been read yet.
    pub rest: &'a [Lexeme],
    /// The directive, for errors at its end.
    pub span: Span,
    /// Whether a name that is no macro is an error, as in GLSL ES. Otherwise it is 0.
    pub strict: bool,
}

impl Evaluator<'_> {
    /// The value of the next expression.
    pub fn expression(&mut self) -> Result<i32, Fault> {
        self.binary(0, true, 0)
    }

    /// Fails if anything is left.
    pub fn finish(&self) -> Result<(), Fault> {
        match self.rest.first() {
            Some(extra) => fault!(extra.span, "unexpected `{}` in this directive", extra.text),
            None => Ok(()),
        }
    }

    /// `live` is false on the side of `&&` or `||` that does not count.
    fn binary(&mut self, above: u8, live: bool, depth: u32) -> Result<i32, Fault> {
        let mut left = self.unary(live, depth)?;
        while let Some((operator, rest)) = self.rest.split_first()
            && precedence(&operator.text) > above
        {
            self.rest = rest;
            let decided = (operator.is("&&") && left == 0) || (operator.is("||") && left != 0);
            let right = self.binary(precedence(&operator.text), live && !decided, depth + 1)?;
            left = match apply(&operator.text, left, right) {
                None if live => return fault!(operator.span, "division by zero in a directive"),
                value => value.unwrap_or(0),
            };
        }
        Ok(left)
    }

    fn unary(&mut self, live: bool, depth: u32) -> Result<i32, Fault> {
        let Some(first) = self.rest.split_off_first() else {
            return fault!(self.span, "this directive's expression is incomplete");
        };
        let (span, text) = (first.span, first.text.as_str());
        if depth > MAX_NESTING {
            return fault!(
                span,
                "this expression is nested more than {MAX_NESTING} deep"
            );
        }
        match (first.kind, text) {
            (Kind::Number, _) => match literal::number(text) {
                Ok((scalar, bits)) if scalar.is_integer() => Ok(bits as i32),
                Ok(_) => fault!(span, "a directive can only compute with integers"),
                Err(message) => fault!(span, "{message}"),
            },
            (Kind::Word, _) if self.strict && live => fault!(span, "`{text}` is not defined"),
            (Kind::Word, _) => Ok(0),
            (_, "+") => self.unary(live, depth + 1),
            (_, "-") => Ok(self.unary(live, depth + 1)?.wrapping_neg()),
            (_, "~") => Ok(!self.unary(live, depth + 1)?),
            (_, "!") => Ok((self.unary(live, depth + 1)? == 0).into()),
            (_, "(") => {
                let value = self.binary(0, live, depth + 1)?;
                match self.rest.split_off_first() {
                    Some(close) if close.is(")") => Ok(value),
                    _ => fault!(span, "this `(` is not closed"),
                }
            }
            _ => fault!(span, "unexpected `{text}` in this directive's expression"),
        }
    }
}

/// How tightly a binary operator binds, or 0 for anything else.
fn precedence(operator: &str) -> u8 {
    match operator {
        "||" => 1,
        "&&" => 2,
        "|" => 3,
        "^" => 4,
        "&" => 5,
        "==" | "!=" => 6,
        "<" | ">" | "<=" | ">=" => 7,
        "<<" | ">>" => 8,
        "+" | "-" => 9,
        "*" | "/" | "%" => 10,
        _ => 0,
    }
}

/// `None` for a division by zero.
fn apply(operator: &str, a: i32, b: i32) -> Option<i32> {
    Some(match operator {
        "||" => (a != 0 || b != 0).into(),
        "&&" => (a != 0 && b != 0).into(),
        "|" => a | b,
        "^" => a ^ b,
        "&" => a & b,
        "==" => (a == b).into(),
        "!=" => (a != b).into(),
        "<" => (a < b).into(),
        ">" => (a > b).into(),
        "<=" => (a <= b).into(),
        ">=" => (a >= b).into(),
        "<<" => a.wrapping_shl(b as u32),
        ">>" => a.wrapping_shr(b as u32),
        "+" => a.wrapping_add(b),
        "-" => a.wrapping_sub(b),
        "*" => a.wrapping_mul(b),
        "/" if b != 0 => a.wrapping_div(b),
        "%" if b != 0 => a.wrapping_rem(b),
        _ => return None,
    })
}
