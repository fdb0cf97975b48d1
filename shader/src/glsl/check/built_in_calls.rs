//! Calls of built-in functions, once the overload is chosen.

use glsl_lang::ast;

use super::calls::{WrittenArgument, check_image_access};
use super::expressions::Operand;
use super::references::{Class, Reference, Root};
use super::{Checker, Name, Result};
use crate::Diagnostic;
use crate::glsl::builtins::{self, Overload, Passing};
use crate::glsl::directives::Extensions;
use crate::glsl::syntax::Literal;
use crate::glsl::{Fault, fault, types};
use crate::ir::{
    BuiltIn, Dimension, Global, ImageClass, ImageType, Link, Op, Place, Scalar, Space, Span, Stage,
    StatementKind, Texel, Type, Variable, Varying,
};

impl<'a> Checker<'a, '_, '_> {
    pub(super) fn call_built_in(
        &mut self,
        name: Name<'a>,
        overload: &Overload,
        arguments: Vec<WrittenArgument<'a>>,
        span: Span,
    ) -> Result<Operand<'a>> {
        if let Some(extension) = overload.extension {
            self.directives.require(
                Extensions(&[extension]),
                &format!("this call of {name}"),
                span,
            )?;
        }
        if name.text == "barrier" && self.stage == Stage::TessellationControl {
            self.check_patch_barrier(span)?;
        }
        if let Some(first) = arguments.first() {
            check_image_access(&first.operand, overload.image_access, first.span)?;
            if name.text.starts_with("imageAtomic") {
                self.check_atomic_format(name, first)?;
            }
        }
        let (mut passed, mut outputs) = (Vec::new(), Vec::new());
        for (
            parameter,
            WrittenArgument {
                operand,
                block,
                span,
            },
        ) in overload.parameters.iter().zip(arguments)
        {
            self.builder.append(block);
            passed.push(match (parameter.passing, operand) {
                (Passing::In, Operand::Combined { image, sampler, .. }) => {
                    builtins::Argument::Combined { image, sampler }
                }
                (Passing::In, operand) => {
                    builtins::Argument::Value(self.pass_in(&operand, &parameter.ty, span)?)
                }
                (Passing::Out, operand) => {
                    outputs.push((self.writable(operand, span)?, span));
                    builtins::Argument::Out
                }
                // Nothing can change a read-only buffer, so a plain load is atomic.
                (Passing::Atomic, Operand::Reference(source))
                    if name.text == "atomicLoad"
                        && source.origin.class == Class::Buffer
                        && !source.access.write =>
                {
                    return self.read(&source, span).map(Operand::Value);
                }
                (Passing::Atomic, operand) => {
                    builtins::Argument::Place(self.atomic_place(name, operand, span)?)
                }
                (Passing::Interpolant, Operand::Reference(input))
                    if self.is_interpolant(&input) =>
                {
                    builtins::Argument::Place(input.place(span)?)
                }
                (Passing::Interpolant, _) => {
                    return fault!(
                        span,
                        "{name} takes one of the shader's own inputs, or a part of one"
                    );
                }
            });
        }
        for &variable in overload.variables {
            passed.push(builtins::Argument::Value(
                self.read_built_in(variable, span)?,
            ));
        }
        let stage = self.stage;
        let outcome = overload
            .emit(self.at(span), stage, &passed)
            .map_err(|message| Diagnostic::new(span, message))?;
        self.copy_out(outputs, &outcome.outputs)?;
        Ok(outcome.result.map_or(Operand::Void, Operand::Value))
    }

    fn global_of(&self, reference: &Reference<'a>) -> Option<&Global> {
        match reference.root {
            Root::Variable(Variable::Global(id)) => self.globals.get(id.index()),
            _ => None,
        }
    }

    fn is_interpolant(&self, reference: &Reference<'a>) -> bool {
        self.global_of(reference).is_some_and(|global| {
            matches!(
                global.space,
                Space::Input(Varying {
                    link: Link::Slots(_),
                    ..
                })
            ) && (!self.directives.es || types::innermost(&global.ty).scalar().is_some())
        })
    }

    fn check_atomic_format(&self, function: Name<'_>, image: &WrittenArgument<'a>) -> Result {
        if let Operand::Reference(reference) = &image.operand
            && let Some(Global {
                space: Space::Handle { format, .. },
                ..
            }) = self.global_of(reference)
            && !format.is_some_and(|format| format.starts_with("r32"))
        {
            return fault!(
                image.span,
                "{function} needs an image whose format is `r32i`, `r32ui` or `r32f`"
            );
        }
        Ok(())
    }

    fn atomic_place(&self, function: Name<'_>, operand: Operand<'a>, span: Span) -> Result<Place> {
        let target = self.writable(operand, span)?;
        match target.origin.class {
            Class::Buffer | Class::Shared
                if target.access.read || function.text == "atomicStore" =>
            {
                target.place(span)
            }
            Class::Buffer => fault!(
                span,
                "`{}` is `writeonly`, but {function} reads it",
                target.origin.member
            ),
            _ => fault!(
                span,
                "{function} only works on a member of a buffer block or a `shared` variable"
            ),
        }
    }

    fn check_patch_barrier(&self, span: Span) -> Result {
        let body = self.body.as_ref().ok_or(Fault::CONSEQUENCE)?;
        if body.prototype.name.text != "main" || body.has_return || !self.enclosing.is_empty() {
            return fault!(
                span,
                "in this stage `barrier` must be in `main`, outside all control flow and before any `return`"
            );
        }
        Ok(())
    }

    pub(super) fn debug_printf(
        &mut self,
        written: &'a [ast::Expr],
        span: Span,
    ) -> Result<Operand<'a>> {
        self.directives
            .require(Extensions::DEBUG_PRINTF, "`debugPrintfEXT`", span)?;
        let Some(Literal::String(format)) =
            written.first().and_then(|first| self.table_literal(first))
        else {
            return fault!(
                span,
                "the first argument of `debugPrintfEXT` must be a string"
            );
        };
        let mut values = Vec::new();
        for argument in &written[1..] {
            let value = self.value(argument)?;
            if self.builder.ty(value).width().is_none() {
                return fault!(
                    self.span(argument),
                    "only scalars and vectors can be printed, not `{}`",
                    self.spelled(value)
                );
            }
            values.push(value);
        }
        self.at(span)
            .statement(StatementKind::Print(format.clone(), values));
        Ok(Operand::Void)
    }

    /// `subpassLoad`: an input attachment is a texture, read at the fragment's own position.
    pub(super) fn subpass_load(
        &mut self,
        arguments: Vec<WrittenArgument<'a>>,
        span: Span,
    ) -> Result<Operand<'a>> {
        let mut values = Vec::new();
        for WrittenArgument {
            operand,
            block,
            span,
        } in arguments
        {
            self.builder.append(block);
            values.push(self.value_of(&operand, span)?);
        }
        let (image, ty) = match values.first().map(|&first| (first, self.builder.ty(first))) {
            Some((
                image,
                &Type::Image(
                    ty @ ImageType {
                        class: ImageClass::Sampled,
                        dimension: Dimension::D2,
                        arrayed: false,
                        ..
                    },
                ),
            )) if values.len() == 1 + usize::from(ty.multisampled) => (image, ty),
            _ => {
                return fault!(
                    span,
                    "`subpassLoad` takes a `subpassInput`, or a `subpassInputMS` and a sample"
                );
            }
        };
        let sample = values
            .get(1)
            .map(|&sample| self.coerce(sample, &Type::I32, span))
            .transpose()?;
        let position = self.read_built_in(BuiltIn::FragCoord, span)?;
        let builder = self.at(span);
        let position = builder.swizzle(position, &[0, 1]);
        let coordinate = builder.convert(position, Scalar::I32);
        let level = sample.is_none().then(|| builder.int(0));
        let texel = Texel {
            image,
            coordinate,
            layer: None,
            level,
            sample,
        };
        Ok(Operand::Value(
            builder.emit(Op::Fetch(texel), Type::Vector(ty.scalar, 4)),
        ))
    }
}
