//! Calls of predeclared names, and the built-in functions on memory, derivatives and printing.

use super::Checker;
use super::expressions::Returned;
use super::operands::{Operand, Reference, Value};
use super::type_specifiers::Generator;
use crate::errors::fault;
use crate::expand::common::{self, Axis};
use crate::ir::{
    AtomicOp, AtomicTarget, Barrier, Binary, Memory, Op, Scalar, Scope, Span, Stage, StatementKind,
    Type, Unary, ValueId,
};
use crate::scopes::Name;
use crate::wgsl::syntax::tree::{Expression, ExpressionKind, Ident};
use crate::wgsl::types::{AddressSpace, Leaf, Length, Pair, Ty};
use crate::wgsl::{Result, numeric};

/// A call of a built-in function, with the arguments that are not taken yet.
pub struct Call<'a> {
    pub name: Name<'a>,
    pub span: Span,
    arguments: std::vec::IntoIter<Operand>,
}

impl Call<'_> {
    pub fn peek(&self) -> Option<&Operand> {
        self.arguments.as_slice().first()
    }

    /// The next argument, which is the function's `what`.
    pub fn next(&mut self, what: &str) -> Result<Operand> {
        match self.arguments.next() {
            Some(argument) => Ok(argument),
            None => fault!(self.span, "this call of {} lacks {what}", self.name),
        }
    }

    /// The next argument, a pointer to something that passes a test.
    fn pointer(&mut self, what: &str, fits: impl Fn(&Reference) -> bool) -> Result<Reference> {
        match self.next(what)? {
            Operand::Pointer(target) if fits(&target) => Ok(target),
            other => self.refuse(what, &other.ty(), other.span()),
        }
    }

    pub fn refuse<T>(&self, wanted: &str, found: &Ty, span: Span) -> Result<T> {
        fault!(span, "{} takes {wanted} here, not `{found}`", self.name)
    }

    pub fn result(&self, id: ValueId, ty: Ty) -> Returned {
        Returned::MustUse(Value::runtime(id, ty, self.span))
    }
}

/// The update that follows `atomic` or `textureAtomic` in a function's name.
pub fn atomic_update(name: &str) -> Option<AtomicOp> {
    Some(match name {
        "Add" => AtomicOp::Add,
        "Min" => AtomicOp::Min,
        "Max" => AtomicOp::Max,
        "And" => AtomicOp::And,
        "Or" => AtomicOp::Or,
        "Xor" => AtomicOp::Xor,
        _ => return None,
    })
}

impl<'a> Checker<'a, '_, '_> {
    pub(super) fn call_predeclared(
        &mut self,
        callee: &'a Ident,
        arguments: Vec<Operand>,
        span: Span,
    ) -> Result<Returned> {
        let name = self.name(callee.name);
        if let Some(function) = numeric::find(name.text) {
            self.without_template(callee)?;
            let arguments = self.values_of(arguments)?;
            return self
                .call_numeric(name, function, arguments, span)
                .map(Returned::MustUse);
        }
        if let (Some((generator, "")), []) = (Generator::starting(name.text), &callee.template[..])
        {
            return self
                .construct_inferred(generator, arguments, span)
                .map(Returned::MustUse);
        }
        if let Some(ty) = self.predeclared_type(callee)? {
            return self.construct(ty, arguments, span).map(Returned::MustUse);
        }
        let mut call = Call {
            name,
            span,
            arguments: arguments.into_iter(),
        };
        let returned = match (name.text, &callee.template[..]) {
            ("bitcast", [ty]) => {
                let (ty, value) = (
                    self.type_argument(ty)?,
                    self.next_value(&mut call, "a value")?,
                );
                Returned::MustUse(self.bitcast(ty, value, span)?)
            }
            ("bitcast", _) => return fault!(name.span, "write this as `bitcast<TYPE>(...)`"),
            _ => {
                self.builder.span = span;
                let returned = self.call_built_in(&mut call)?;
                self.without_template(callee)?;
                returned.ok_or_else(|| self.undeclared("function", name))?
            }
        };
        match call.peek() {
            Some(extra) => fault!(extra.span(), "this is one argument too many for {name}"),
            None => Ok(returned),
        }
    }

    /// `None` if no function has the name.
    fn call_built_in(&mut self, call: &mut Call<'a>) -> Result<Option<Returned>> {
        let name = call.name.text;
        let returned = match name {
            "arrayLength" => {
                let what = "a pointer to an array without a length";
                let array =
                    call.pointer(what, |it| matches!(it.ty, Ty::Array(_, Length::Runtime)))?;
                call.result(
                    self.builder.emit(Op::ArrayLength(array.place), Type::U32),
                    Ty::U32,
                )
            }
            "workgroupBarrier" => self.barrier(call, Barrier::WORKGROUP),
            "storageBarrier" => {
                self.barrier(call, Barrier::control(Scope::Workgroup, Memory::BUFFERS))
            }
            "textureBarrier" => {
                self.barrier(call, Barrier::control(Scope::Workgroup, Memory::IMAGES))
            }
            "subgroupBarrier" => {
                self.barrier(call, Barrier::control(Scope::Subgroup, Memory::all()))
            }
            "workgroupUniformLoad" => self.uniform_load(call)?,
            _ if name.starts_with("atomic") => return self.call_atomic(call),
            _ if name.starts_with("texture") => return self.call_texture(call),
            _ if name.starts_with("subgroup") || name.starts_with("quad") => {
                return self.call_subgroup(call);
            }
            _ => return self.derivative(call),
        };
        Ok(Some(returned))
    }

    pub(super) fn next_value(&mut self, call: &mut Call<'_>, what: &str) -> Result<Value> {
        let operand = call.next(what)?;
        self.value_of(operand)
    }

    pub(super) fn next_as(&mut self, call: &mut Call<'_>, what: &str, ty: &Ty) -> Result<Value> {
        let value = self.next_value(call, what)?;
        let value = self.convert(value, ty);
        self.builder.span = call.span;
        value
    }

    /// The next argument, a concrete scalar or vector whose components and width pass a test.
    pub(super) fn next_numbers(
        &mut self,
        call: &mut Call<'_>,
        what: &str,
        fits: impl Fn(Scalar, u8) -> bool,
    ) -> Result<Value> {
        let value = self.next_value(call, what)?;
        let leaves = [Leaf::I32, Leaf::F32].into_iter().chain(value.ty.leaf());
        let width = value.ty.numbers().map_or(1, |(_, width)| width);
        let mut types = leaves
            .filter(|leaf| fits(leaf.scalar(), width))
            .map(|leaf| Ty::Numbers(leaf, width));
        let Some(ty) = types.find(|ty| value.ty.converts_to(ty)) else {
            return call.refuse(what, &value.ty, value.span);
        };
        let value = self.convert(value, &ty);
        self.builder.span = call.span;
        value
    }

    fn barrier(&mut self, call: &Call<'a>, barrier: Barrier) -> Returned {
        self.only_in(&[Stage::Compute], call.name);
        self.builder.statement(StatementKind::Barrier(barrier));
        Returned::Nothing
    }

    fn uniform_load(&mut self, call: &mut Call<'a>) -> Result<Returned> {
        let source = call.pointer("a pointer to a value in `workgroup` memory", |it| {
            it.space == AddressSpace::Workgroup
                && (it.ty.is_constructible() || matches!(it.ty, Ty::Atomic(_)))
        })?;
        let ty = match source.ty {
            Ty::Atomic(scalar) => Ty::Numbers(Leaf::Concrete(scalar), 1),
            ty => ty,
        };
        self.barrier(call, Barrier::WORKGROUP);
        let id = self.builder.load(source.place, ty.ir());
        self.barrier(call, Barrier::WORKGROUP);
        Ok(call.result(id, ty))
    }

    fn call_atomic(&mut self, call: &mut Call<'a>) -> Result<Option<Returned>> {
        let kind = &call.name.text["atomic".len()..];
        let mut op = match (kind, atomic_update(kind)) {
            (_, Some(op)) => op,
            ("Load", _) => AtomicOp::Load,
            ("Store", _) => AtomicOp::Store,
            ("Sub", _) => AtomicOp::Add,
            ("Exchange" | "CompareExchangeWeak", _) => AtomicOp::Exchange,
            _ => return Ok(None),
        };
        let takes_floats = matches!(kind, "Load" | "Store" | "Add" | "Sub" | "Exchange");
        let target = call.pointer("a pointer to an atomic", |it| {
            matches!(it.ty, Ty::Atomic(_))
        })?;
        let leaf = Leaf::Concrete(target.ty.ir().scalar().expect("an atomic holds a scalar"));
        let ty = Ty::Numbers(leaf, 1);
        let is_shared_update =
            target.space == AddressSpace::Workgroup && !matches!(kind, "Load" | "Store");
        if leaf == Leaf::F32 && (!takes_floats || is_shared_update) {
            return fault!(
                target.span,
                "{} cannot take an `f32` in `{}` memory",
                call.name,
                target.space.name()
            );
        }
        if kind == "Load" && !target.access.write {
            // Nothing can change a read-only buffer, so a plain load is atomic.
            let id = self.builder.load(target.place, ty.ir());
            return Ok(Some(Returned::Optional(Value::runtime(id, ty, call.span))));
        }
        self.check_writable(&target)?;
        if kind == "CompareExchangeWeak" {
            op = AtomicOp::CompareExchange(self.next_as(call, "a value to compare with", &ty)?.id);
        }
        let mut operand = match kind {
            "Load" => self.builder.zero(ty.ir()),
            _ => self.next_as(call, "a value", &ty)?.id,
        };
        if kind == "Sub" {
            operand = self.builder.unary(Unary::Negate, operand);
        }
        let old = self.builder.emit(
            Op::Atomic(
                AtomicTarget::Place(target.place),
                op,
                operand,
                Scope::Device,
            ),
            ty.ir(),
        );
        Ok(Some(match op {
            AtomicOp::Store => Returned::Nothing,
            AtomicOp::CompareExchange(expected) => {
                let ty = Ty::Pair(Pair::CompareExchange, leaf, 1);
                let exchanged = self.builder.binary(Binary::Equal, old, expected);
                let id = self.builder.compose(ty.ir(), &[old, exchanged]);
                Returned::Optional(Value::runtime(id, ty, call.span))
            }
            _ => Returned::Optional(Value::runtime(old, ty, call.span)),
        }))
    }

    fn derivative(&mut self, call: &mut Call<'a>) -> Result<Option<Returned>> {
        let name = call.name.text;
        let (name, fine) = match (name.strip_suffix("Fine"), name.strip_suffix("Coarse")) {
            (Some(name), _) => (name, Some(true)),
            (_, Some(name)) => (name, Some(false)),
            _ => (name, None),
        };
        let axis = match name {
            "dpdx" => Axis::X,
            "dpdy" => Axis::Y,
            "fwidth" => Axis::Width,
            _ => return Ok(None),
        };
        self.only_in(&[Stage::Fragment], call.name);
        let value = self.next_numbers(call, "`f32`s", |it, _| {
            matches!(it, Scalar::F32 | Scalar::F64)
        })?;
        let id = self.builder.expand(&[value.id], |terms| {
            common::derivative(terms[0], axis, fine).id
        });
        Ok(Some(call.result(id, value.ty)))
    }

    pub(super) fn debug_printf(
        &mut self,
        written: &'a [Expression],
        span: Span,
    ) -> Result<Returned> {
        self.tree.directives.check("wgpu_debug_printf", span)?;
        let [
            Expression {
                kind: ExpressionKind::String(quoted),
                ..
            },
            written @ ..,
        ] = written
        else {
            return fault!(span, "the first argument of `debugPrintf` must be a string");
        };
        let format = self.name(*quoted).text;
        let format = &format[1..format.len() - 1];
        let Some(wanted) = specifiers(format) else {
            return fault!(
                *quoted,
                "this format has a `%` that starts no known specifier"
            );
        };
        if wanted.len() != written.len() {
            return fault!(
                span,
                "this format takes {} values, not {}",
                wanted.len(),
                written.len()
            );
        }
        let mut values = Vec::new();
        for (argument, leaf) in written.iter().zip(wanted) {
            let value = self.value(argument)?;
            // The specifiers for `f32` print any float.
            let own = value
                .ty
                .leaf()
                .filter(|own| leaf == Leaf::F32 && own.concrete().scalar().is_float());
            values.push(
                self.convert(value, &Ty::Numbers(own.map_or(leaf, Leaf::concrete), 1))?
                    .id,
            );
        }
        self.at(span)
            .statement(StatementKind::Print(format.into(), values));
        Ok(Returned::Nothing)
    }
}

/// The type that each specifier of a format prints, unless one is malformed.
fn specifiers(format: &str) -> Option<Vec<Leaf>> {
    let pieces = format
        .split("%%")
        .flat_map(|piece| piece.split('%').skip(1));
    let leaves = pieces.map(|piece| {
        let letters = piece.trim_start_matches(|it: char| it.is_ascii_digit() || it == '.');
        Some(Leaf::Concrete(match letters.as_bytes() {
            [b'd' | b'i', ..] => Scalar::I32,
            [b'o' | b'u' | b'x' | b'X', ..] => Scalar::U32,
            [b'e'..=b'g' | b'E'..=b'G', ..] => Scalar::F32,
            [b'l', b'd', ..] => Scalar::I64,
            [b'l', b'u' | b'x', ..] => Scalar::U64,
            _ => return None,
        }))
    });
    leaves.collect()
}
