//! Names, calls, and the parts of composites.

use smallvec::SmallVec;

use super::operands::{Operand, Phase, Value};
use super::{Checker, Declared, Symbol};
use crate::errors::{Fault, fault};
use crate::ir::{Op, Scalar, Span, Step, ValueId};
use crate::scopes::Name;
use crate::wgsl::Result;
use crate::wgsl::syntax::tree::{Accessor, Expression, ExpressionKind, Ident};
use crate::wgsl::types::{Leaf, Ty};

/// What a call gives.
pub enum Returned {
    Nothing,
    /// A value that a call statement may drop.
    Optional(Value),
    MustUse(Value),
}

impl<'a> Checker<'a, '_, '_> {
    pub(super) fn expression(&mut self, expression: &'a Expression) -> Result<Operand> {
        self.spend(1)?;
        let span = expression.span;
        match &expression.kind {
            ExpressionKind::Ident(ident) => self.named(ident),
            ExpressionKind::Call(callee, arguments) => self.call_for_value(callee, arguments, span),
            ExpressionKind::Prefix(prefix, operand) => self.prefix(*prefix, operand, span),
            ExpressionKind::Run(first, rest) => self.run(first, rest),
            ExpressionKind::Access(base, accessors) => self.access(base, accessors),
            &ExpressionKind::Literal(leaf, bits) => self.literal(leaf, bits, span),
            ExpressionKind::String(_) => {
                fault!(span, "a string can only be the format of `debugPrintf`")
            }
        }
    }

    fn literal(&mut self, leaf: Leaf, bits: u64, span: Span) -> Result<Operand> {
        self.check_enabled(Some(leaf), span)?;
        let ty = Ty::Numbers(leaf, 1);
        let id = self.at(span).bits(ty.ir(), bits);
        Ok(Operand::Value(Value::new(id, ty, Phase::Const, span)))
    }

    fn named(&mut self, ident: &'a Ident) -> Result<Operand> {
        let name @ Name { span, .. } = self.name(ident.name);
        let operand = match self.scopes.get(name.text).cloned() {
            Some(Symbol::Local(operand)) => operand,
            Some(Symbol::Declaration(index)) => match self.declaration(index, span)? {
                Declared::Variable(reference) => Operand::Reference(reference),
                Declared::Constant(ty, phase, constant) => {
                    let id = match constant {
                        Some(constant) => self.at(span).constant(ty.ir(), constant),
                        // The survey's IR is dropped, so any value that is not constant serves.
                        None => self.at(span).emit(Op::CallResult, ty.ir()),
                    };
                    Operand::Value(Value::new(id, ty, phase, span))
                }
                Declared::Type(_) => return fault!(span, "{name} is a type, not a value"),
                Declared::Function(_) => return fault!(span, "{name} is a function, not a value"),
            },
            Some(Symbol::Faulty) => return Err(Fault::CONSEQUENCE),
            None if self.predeclared_type(ident)?.is_some() => {
                return fault!(span, "{name} is a type, not a value");
            }
            None => return Err(self.undeclared("name", name)),
        };
        self.without_template(ident)?;
        Ok(operand.with_span(span))
    }

    pub(super) fn without_template(&self, ident: &Ident) -> Result {
        if ident.template.is_empty() {
            return Ok(());
        }
        fault!(
            ident.name,
            "{} takes no template arguments",
            self.name(ident.name)
        )
    }

    fn call_for_value(
        &mut self,
        callee: &'a Ident,
        arguments: &'a [Expression],
        span: Span,
    ) -> Result<Operand> {
        match self.call(callee, arguments, span)? {
            Returned::Optional(value) | Returned::MustUse(value) => Ok(Operand::Value(value)),
            Returned::Nothing => fault!(span, "{} returns no value", self.name(callee.name)),
        }
    }

    pub(super) fn call(
        &mut self,
        callee: &'a Ident,
        written: &'a [Expression],
        span: Span,
    ) -> Result<Returned> {
        let name = self.name(callee.name);
        if name.text == "debugPrintf" && self.scopes.get(name.text).is_none() {
            self.without_template(callee)?;
            return self.debug_printf(written, span);
        }
        let arguments = self.arguments(written)?;
        self.call_with(callee, arguments, span)
    }

    /// All the arguments, so that the errors of each are found.
    fn arguments(&mut self, written: &'a [Expression]) -> Result<Vec<Operand>> {
        let mut arguments = Vec::with_capacity(written.len());
        for argument in written {
            let operand = self.loaded(argument);
            arguments.extend(self.errors.keep(operand));
        }
        match arguments.len() == written.len() {
            true => Ok(arguments),
            false => Err(Fault::CONSEQUENCE),
        }
    }

    fn call_with(
        &mut self,
        callee: &'a Ident,
        arguments: Vec<Operand>,
        span: Span,
    ) -> Result<Returned> {
        let name = self.name(callee.name);
        let declared = match self.scopes.get(name.text) {
            Some(&Symbol::Declaration(index)) => Some((index, self.declaration(index, name.span)?)),
            Some(Symbol::Local(_)) => None,
            Some(Symbol::Faulty) => return Err(Fault::CONSEQUENCE),
            None => return self.call_predeclared(callee, arguments, span),
        };
        self.without_template(callee)?;
        match declared {
            Some((index, Declared::Function(signature))) => {
                self.call_function(name, index, &signature, arguments, span)
            }
            Some((_, Declared::Type(ty))) => {
                self.construct(ty, arguments, span).map(Returned::MustUse)
            }
            _ => fault!(name.span, "{name} is not a function or a type here"),
        }
    }

    fn access(
        &mut self,
        base: &'a Expression,
        accessors: &'a [(Accessor, Span)],
    ) -> Result<Operand> {
        let mut operand = self.expression(base)?;
        for (accessor, span) in accessors {
            operand = match accessor {
                Accessor::Member(name) => self.member(operand, self.name(*name), *span),
                Accessor::Index(index) => self
                    .value(index)
                    .and_then(|index| self.index(operand, index, *span)),
            }?;
        }
        Ok(operand)
    }

    fn part(&mut self, whole: Operand, index: u32, span: Span) -> Operand {
        match whole {
            Operand::Value(value) => {
                let id = self.at(span).extract(value.id, index);
                Operand::Value(Value::new(id, value.ty.part(index), value.phase, span))
            }
            Operand::Reference(whole) | Operand::Pointer(whole) => {
                Operand::Reference(whole.part(Step::Constant(index), span))
            }
        }
    }

    fn member(&mut self, whole: Operand, name: Name<'a>, span: Span) -> Result<Operand> {
        self.spend(1)?;
        let whole = through_pointer(whole);
        let ty = whole.ty();
        let position = match &ty {
            Ty::Struct(ty) => ty.positions.get(name.text).copied(),
            Ty::Pair(pair, ..) => {
                (0..2).find(|&index| pair.member_names()[index as usize] == name.text)
            }
            &Ty::Numbers(leaf, width @ 2..) => match swizzle(name.text, width).as_deref() {
                Some(&[component]) => Some(component.into()),
                Some(pattern) => {
                    let vector = self.value_of(whole)?;
                    let id = self.at(span).swizzle(vector.id, pattern);
                    let ty = Ty::Numbers(leaf, pattern.len() as u8);
                    return Ok(Operand::Value(Value::new(id, ty, vector.phase, span)));
                }
                None => None,
            },
            _ => None,
        };
        match position {
            Some(position) => Ok(self.part(whole, position, span)),
            None => fault!(name.span, "`{ty}` has no member {name}"),
        }
    }

    fn index(&mut self, whole: Operand, index: Value, span: Span) -> Result<Operand> {
        let whole = through_pointer(whole);
        let Some(count) = whole.ty().index_range() else {
            return fault!(whole.span(), "`{}` cannot be indexed", whole.ty());
        };
        if !matches!(index.ty, Ty::Numbers(leaf, 1) if leaf.scalar().is_integer()) {
            return fault!(
                index.span,
                "an index must be an integer, not `{}`",
                index.ty
            );
        }
        let in_range = |number: i128| {
            u32::try_from(number)
                .ok()
                .filter(|&index| count.is_none_or(|count| index < count))
        };
        let mut known = None;
        if let Some(&[number]) = self.known_integers(&index).as_deref() {
            known = in_range(number).or(Some(0));
            if in_range(number).is_none() {
                let message =
                    format_args!("the index {number} is out of range for `{}`", whole.ty());
                self.cannot_evaluate(index.span, message)?;
            }
        }
        match (whole, known) {
            (Operand::Value(whole), _) if index.phase != Phase::Const => {
                let (whole, position) = (self.concrete(whole)?, self.dynamic_index(&index));
                let id = self.at(span).index(whole.id, position);
                let phase = whole.phase.max(index.phase);
                Ok(Operand::Value(Value::new(
                    id,
                    whole.ty.part(0),
                    phase,
                    span,
                )))
            }
            (Operand::Reference(whole), None) => {
                let step = Step::Dynamic(self.dynamic_index(&index));
                Ok(Operand::Reference(whole.part(step, span)))
            }
            (whole, known) => Ok(self.part(whole, known.unwrap_or_default(), span)),
        }
    }

    /// The IR's indices have 32 bits.
    fn dynamic_index(&mut self, index: &Value) -> ValueId {
        match self.builder.scalar(index.id) {
            Scalar::U32 => index.id,
            _ => self.at(index.span).convert(index.id, Scalar::I32),
        }
    }
}

/// The parts of a pointer are those of what it points to.
fn through_pointer(operand: Operand) -> Operand {
    match operand {
        Operand::Pointer(reference) => Operand::Reference(reference),
        _ => operand,
    }
}

/// The components that a swizzle of a vector names.
fn swizzle(letters: &str, width: u8) -> Option<SmallVec<[u8; 4]>> {
    let in_set = |set: &str| {
        let set = &set[..width.into()];
        letters
            .chars()
            .map(|letter| Some(set.find(letter)? as u8))
            .collect::<Option<_>>()
    };
    in_set("xyzw")
        .or_else(|| in_set("rgba"))
        .filter(|_| letters.len() <= 4)
}
