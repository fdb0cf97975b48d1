//! Calls: what is called, which overload, and how arguments go in and come out.

use std::rc::Rc;

use glsl_lang::ast::{self, ExprData, FunIdentifierData};

use super::conversions::{Direction, NoChoice, Signature};
use super::expressions::Operand;
use super::functions::Prototype;
use super::references::{Reference, Root};
use super::scope::Symbol;
use super::{Checker, Name, Result};
use crate::Diagnostic;
use crate::glsl::builtins::{self, Overload, Passing};
use crate::glsl::types::{self, Spelled};
use crate::glsl::{Fault, fault};
use crate::ir::{Access, Block, Span, Step, Type, ValueId, Variable};

/// How many overloads an error lists.
const LISTED_OVERLOADS: usize = 8;

/// An argument whose statements are held back until the overload is known. Only then is it clear
/// whether a variable is read, which must happen before the next argument can change it.
pub struct WrittenArgument<'a> {
    pub operand: Operand<'a>,
    pub block: Block,
    pub span: Span,
}

/// Where an `out` parameter goes.
pub type Output<'a> = (Box<Reference<'a>>, Span);

impl<'a> Checker<'a, '_, '_> {
    pub(super) fn call(
        &mut self,
        callee: &'a ast::FunIdentifier,
        written: &'a [ast::Expr],
        span: Span,
    ) -> Result<Operand<'a>> {
        let name = match &callee.content {
            FunIdentifierData::TypeSpecifier(specifier) => {
                let ty = self.constructed_type(specifier)?;
                return self.construct(&ty, written, span);
            }
            FunIdentifierData::Expr(callee) => match &callee.content {
                ExprData::Variable(name) => self.name(name),
                ExprData::Dot(base, method) => {
                    return self.method(base, self.name(method), written, span);
                }
                _ => return fault!(self.span(&**callee), "this cannot be called"),
            },
        };
        if let Some(ty) = self.constructor_named(name)? {
            return self.construct(&ty, written, span);
        }
        match name.text {
            _ if self.scopes.get(name.text).is_some() => {}
            "debugPrintfEXT" => return self.debug_printf(written, span),
            "EmitStreamVertex" => return self.on_stream("EmitVertex", written, span),
            "EndStreamPrimitive" => return self.on_stream("EndPrimitive", written, span),
            _ => {}
        }
        let mut arguments = Vec::with_capacity(written.len());
        for argument in written {
            let outer = self.builder.begin_block();
            let operand = self.expression(argument);
            let block = self.builder.end_block(outer);
            arguments.push(WrittenArgument {
                operand: operand?,
                block,
                span: self.span(argument),
            });
        }
        self.call_function(name, arguments, span)
    }

    fn constructed_type(&mut self, specifier: &'a ast::TypeSpecifier) -> Result<Type> {
        if let ast::TypeSpecifierNonArrayData::Struct(_) = specifier.ty.content {
            return fault!(
                self.span(specifier),
                "a structure cannot be defined in a constructor"
            );
        }
        self.type_specifier(specifier)
    }

    /// The type that a called name constructs, or `None` if it can only be a function.
    fn constructor_named(&self, name: Name<'a>) -> Result<Option<Type>> {
        match self.scopes.get(name.text) {
            Some(Symbol::Function) => Ok(None),
            Some(Symbol::Variable(_) | Symbol::Constant { .. } | Symbol::Block) => {
                fault!(
                    name.span,
                    "{name} is not a function here: a variable or block has that name"
                )
            }
            _ => self.type_named(name),
        }
    }

    fn method(
        &mut self,
        base: &'a ast::Expr,
        name: Name<'a>,
        written: &[ast::Expr],
        span: Span,
    ) -> Result<Operand<'a>> {
        match (name.text, written) {
            ("length", []) => self.length(base, span),
            ("length", _) => fault!(span, "`.length()` takes no arguments"),
            _ => fault!(
                name.span,
                "{name} is not a method: there is only `.length()`"
            ),
        }
    }

    /// A call that names a geometry stream. There is only stream 0, which `plain` works on.
    fn on_stream(
        &mut self,
        plain: &'a str,
        written: &'a [ast::Expr],
        span: Span,
    ) -> Result<Operand<'a>> {
        match written {
            [stream] if self.constant_integer(stream, &"a stream")? == 0 => {
                self.call_function(Name { text: plain, span }, Vec::new(), span)
            }
            _ => fault!(
                span,
                "the one argument must be 0: other geometry streams are not supported"
            ),
        }
    }

    fn call_function(
        &mut self,
        name: Name<'a>,
        mut arguments: Vec<WrittenArgument<'a>>,
        span: Span,
    ) -> Result<Operand<'a>> {
        let own = match self.scopes.get(name.text) {
            Some(_) => self
                .functions
                .by_name
                .get(name.text)
                .cloned()
                .unwrap_or_default(),
            None if name.text == "subpassLoad" => return self.subpass_load(arguments, span),
            None if builtins::exists(name.text) => Vec::new(),
            None => return Err(self.undeclared("function", name)),
        };
        // An input is interpolated as a whole vector, and a swizzle of it applies to the result.
        let swizzle = match arguments.first_mut().map(|first| &mut first.operand) {
            Some(Operand::Reference(input))
                if own.is_empty() && name.text.starts_with("interpolateAt") =>
            {
                std::mem::take(&mut input.swizzle)
            }
            _ => Default::default(),
        };
        let types = arguments
            .iter()
            .map(|argument| self.type_of(&argument.operand, argument.span));
        let types = types.collect::<Result<Vec<_>>>()?;

        let mut built_in = builtins::candidates(name.text, &types);
        built_in.retain(|overload| self.is_visible(overload, &own));
        let signatures: Vec<_> = own
            .iter()
            .map(|own| own_signature(own))
            .chain(built_in.iter().map(built_in_signature))
            .collect();
        let index = self
            .choose(&signatures, &types)
            .map_err(|why| no_overload(name, &types, &signatures, why, span))?;
        if let Some(prototype) = own.get(index) {
            return self.call_own(prototype, arguments, span);
        }
        Ok(
            match self.call_built_in(name, &built_in[index - own.len()], arguments, span)? {
                Operand::Value(whole) if !swizzle.is_empty() => {
                    Operand::Value(self.builder.swizzle(whole, &swizzle))
                }
                result => result,
            },
        )
    }

    /// Whether a built-in overload exists in this shader, and none of the shader's own replaces it.
    fn is_visible(&self, overload: &Overload, own: &[Rc<Prototype<'a>>]) -> bool {
        let types = || overload.parameters.iter().map(|parameter| &parameter.ty);
        types()
            .filter_map(Type::scalar)
            .all(|scalar| self.directives.has_scalar(scalar))
            && !own.iter().any(|own| {
                own.parameters
                    .iter()
                    .map(|parameter| &parameter.ty)
                    .eq(types())
            })
    }

    fn call_own(
        &mut self,
        callee: &Rc<Prototype<'a>>,
        arguments: Vec<WrittenArgument<'a>>,
        span: Span,
    ) -> Result<Operand<'a>> {
        self.uses.variables += 1;
        let (mut values, mut outputs, mut arrays) = (Vec::new(), Vec::new(), Vec::new());
        for (
            parameter,
            WrittenArgument {
                operand,
                block,
                span,
            },
        ) in callee.parameters.iter().zip(arguments)
        {
            self.builder.append(block);
            if types::is_opaque(&parameter.ty) {
                check_image_access(&operand, parameter.access, span)?;
            }
            match operand {
                Operand::Reference(array) if parameter.is_handle_array() => {
                    if let Root::Variable(Variable::Global(global)) = array.root {
                        arrays.push(global);
                    }
                    values.push(
                        self.builder
                            .step_index(array.path.first().copied().unwrap_or(Step::Constant(0))),
                    );
                }
                _ if parameter.direction == Direction::In => {
                    values.push(self.pass_in(&operand, &parameter.ty, span)?)
                }
                _ => {
                    let output = self.writable(operand, span)?;
                    if parameter.direction == Direction::InOut {
                        // Like the copy out, this is not a read that the user wrote.
                        self.builder.synthetic = true;
                        let value = self.read(&output, span);
                        self.builder.synthetic = false;
                        values.push(value?);
                    }
                    outputs.push((output, span));
                }
            }
        }
        let target = self.call_target(callee, arrays, span);
        let results = self.at(span).call(target, values, &callee.results());
        let (result, returned) = results.split_at(callee.result.is_some().into());
        self.copy_out(outputs, returned)?;
        Ok(result
            .first()
            .map_or(Operand::Void, |&value| Operand::Value(value)))
    }

    pub(super) fn pass_in(
        &mut self,
        operand: &Operand<'a>,
        ty: &Type,
        span: Span,
    ) -> Result<ValueId> {
        let value = self.value_of(operand, span)?;
        self.coerce(value, ty, span)
    }

    pub(super) fn copy_out(&mut self, outputs: Vec<Output<'a>>, values: &[ValueId]) -> Result {
        for ((output, span), &value) in outputs.into_iter().zip(values) {
            let value = self.coerce(value, &output.value_type(), span)?;
            self.write(&output, value, span)?;
        }
        Ok(())
    }
}

/// Fails if a function would do more with an image than its qualifiers allow.
pub fn check_image_access(image: &Operand<'_>, wanted: Access, span: Span) -> Result {
    match image {
        Operand::Reference(image) if wanted.read && !image.access.read => {
            fault!(
                span,
                "`{}` is `writeonly`, but this call may read it",
                image.origin.member
            )
        }
        Operand::Reference(image) if wanted.write && !image.access.write => {
            fault!(
                span,
                "`{}` is `readonly`, but this call may write it",
                image.origin.member
            )
        }
        _ => Ok(()),
    }
}

fn own_signature<'t>(prototype: &'t Prototype<'_>) -> Signature<'t> {
    prototype
        .parameters
        .iter()
        .map(|parameter| (&parameter.ty, parameter.direction))
        .collect()
}

fn built_in_signature(overload: &Overload) -> Signature<'_> {
    let direction = |passing| match passing {
        Passing::In => Direction::In,
        Passing::Out => Direction::Out,
        Passing::Atomic | Passing::Interpolant => Direction::InOut,
    };
    overload
        .parameters
        .iter()
        .map(|parameter| (&parameter.ty, direction(parameter.passing)))
        .collect()
}

fn no_overload(
    name: Name<'_>,
    arguments: &[Type],
    signatures: &[Signature<'_>],
    why: NoChoice,
    span: Span,
) -> Fault {
    let list = |types: &mut dyn Iterator<Item = &Type>| {
        types
            .map(|ty| Spelled(ty).to_string())
            .collect::<Vec<_>>()
            .join(", ")
    };
    let given = list(&mut arguments.iter());
    let (message, listed) = match why {
        NoChoice::NoneFits => (
            format!("no overload of {name} takes `({given})`"),
            (0..signatures.len()).collect(),
        ),
        NoChoice::Ambiguous(fitting) => (
            format!("this call of {name} with `({given})` is ambiguous"),
            fitting,
        ),
    };
    let notes = listed.into_iter().take(LISTED_OVERLOADS).map(|index| {
        format!(
            "there is `{}({})`",
            name.text,
            list(&mut signatures[index].iter().map(|parameter| parameter.0))
        )
    });
    notes
        .fold(Diagnostic::new(span, message), Diagnostic::note)
        .into()
}
