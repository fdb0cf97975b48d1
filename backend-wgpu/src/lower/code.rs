//! Writes one naga function. Values overload Rust's operators, so emulation reads as shader code.

use std::cell::RefCell;
use std::rc::Rc;

use naga::{
    BinaryOperator, Block, Expression, Handle, Literal, MathFunction, Scalar, ScalarKind, Span,
    Statement, TypeInner, VectorSize,
};

/// The module that all the functions of a shader are written into.
pub type SharedModule = Rc<RefCell<naga::Module>>;

/// A naga function under construction.
pub struct Code {
    module: SharedModule,
    function: RefCell<naga::Function>,
    typifier: RefCell<naga::front::Typifier>,
    prologue: RefCell<Block>,
    current: RefCell<Block>,
}

/// An expression of a [`Code`].
#[derive(Clone, Copy)]
pub struct Val<'c> {
    pub code: &'c Code,
    pub handle: Handle<Expression>,
}

/// The size of a vector with `width` components, or `None` for a scalar.
pub fn vector_size(width: u8) -> Option<VectorSize> {
    match width {
        2 => Some(VectorSize::Bi),
        3 => Some(VectorSize::Tri),
        4 => Some(VectorSize::Quad),
        _ => None,
    }
}

/// A scalar or vector type.
pub fn numeric(scalar: Scalar, width: u8) -> TypeInner {
    match vector_size(width) {
        Some(size) => TypeInner::Vector { size, scalar },
        None => TypeInner::Scalar(scalar),
    }
}

/// Adds an unnamed type.
pub fn intern(module: &mut naga::Module, inner: TypeInner) -> Handle<naga::Type> {
    module
        .types
        .insert(naga::Type { name: None, inner }, Span::UNDEFINED)
}

impl Code {
    pub fn new(module: &SharedModule, name: &str) -> Self {
        let function = naga::Function {
            name: Some(name.to_owned()),
            ..Default::default()
        };
        Self {
            module: module.clone(),
            function: RefCell::new(function),
            typifier: RefCell::default(),
            prologue: RefCell::default(),
            current: RefCell::default(),
        }
    }

    pub fn finish(&self, result: Option<naga::FunctionResult>) -> naga::Function {
        let mut body = self.prologue.take();
        body.extend_block(self.current.take());
        naga::Function {
            body,
            result,
            ..self.function.take()
        }
    }

    pub fn module(&self) -> std::cell::RefMut<'_, naga::Module> {
        self.module.borrow_mut()
    }

    pub fn ty(&self, inner: TypeInner) -> Handle<naga::Type> {
        intern(&mut self.module(), inner)
    }

    pub fn push(&self, statement: Statement) {
        self.current.borrow_mut().push(statement, Span::UNDEFINED);
    }

    /// Adds an expression that a statement will define.
    pub fn result(&self, expression: Expression) -> Val<'_> {
        let handle = self
            .function
            .borrow_mut()
            .expressions
            .append(expression, Span::UNDEFINED);
        Val { code: self, handle }
    }

    /// Evaluates an expression here.
    pub fn emit(&self, expression: Expression) -> Val<'_> {
        let evaluated_here = !expression.needs_pre_emit();
        let value = self.result(expression);
        if evaluated_here {
            self.push(Statement::Emit(naga::Range::new_from_bounds(
                value.handle,
                value.handle,
            )));
        }
        value
    }

    pub fn argument(&self, ty: Handle<naga::Type>, binding: Option<naga::Binding>) -> Val<'_> {
        let index = self.function.borrow().arguments.len() as u32;
        let argument = naga::FunctionArgument {
            name: None,
            ty,
            binding,
        };
        self.function.borrow_mut().arguments.push(argument);
        self.emit(Expression::FunctionArgument(index))
    }

    /// A pointer to a new variable, which is zero when the function begins.
    pub fn variable(&self, ty: Handle<naga::Type>) -> Val<'_> {
        let local = naga::LocalVariable {
            name: None,
            ty,
            init: None,
        };
        let local = self
            .function
            .borrow_mut()
            .local_variables
            .append(local, Span::UNDEFINED);
        self.emit(Expression::LocalVariable(local))
    }

    pub fn global(&self, global: Handle<naga::GlobalVariable>) -> Val<'_> {
        self.emit(Expression::GlobalVariable(global))
    }

    pub fn zero(&self, ty: Handle<naga::Type>) -> Val<'_> {
        self.emit(Expression::ZeroValue(ty))
    }

    pub fn literal(&self, literal: Literal) -> Val<'_> {
        self.emit(Expression::Literal(literal))
    }

    pub fn u32(&self, value: u32) -> Val<'_> {
        self.literal(Literal::U32(value))
    }

    pub fn i32(&self, value: i32) -> Val<'_> {
        self.literal(Literal::I32(value))
    }

    pub fn f32(&self, value: f32) -> Val<'_> {
        self.literal(Literal::F32(value))
    }

    pub fn bool(&self, value: bool) -> Val<'_> {
        self.literal(Literal::Bool(value))
    }

    /// `value` as a scalar of any type.
    pub fn number(&self, scalar: Scalar, value: f64) -> Val<'_> {
        self.literal(match scalar {
            Scalar::F16 => Literal::F16(half::f16::from_f64(value)),
            Scalar::F32 => Literal::F32(value as f32),
            Scalar::F64 => Literal::F64(value),
            Scalar::I32 => Literal::I32(value as i32),
            Scalar::I64 => Literal::I64(value as i64),
            Scalar::U64 => Literal::U64(value as u64),
            Scalar::BOOL => Literal::Bool(value != 0.0),
            _ => Literal::U32(value as u32),
        })
    }

    pub fn compose<'c>(&'c self, ty: Handle<naga::Type>, parts: &[Val<'c>]) -> Val<'c> {
        let components = parts.iter().map(|part| part.handle).collect();
        self.emit(Expression::Compose { ty, components })
    }

    /// A vector of scalars, or the only scalar.
    pub fn vector<'c>(&'c self, components: impl IntoIterator<Item = Val<'c>>) -> Val<'c> {
        let components: Vec<_> = components.into_iter().collect();
        if let [only] = components[..] {
            return only;
        }
        let ty = self.ty(numeric(components[0].scalar(), components.len() as u8));
        self.compose(ty, &components)
    }

    /// Collects what `write` writes into a block of its own.
    pub fn block<T>(&self, write: impl FnOnce() -> T) -> (Block, T) {
        let outer = self.current.take();
        let result = write();
        (self.current.replace(outer), result)
    }

    /// Evaluates `write` where the function begins, so that its value is visible everywhere.
    pub fn hoist<'c>(&'c self, write: impl FnOnce() -> Val<'c>) -> Val<'c> {
        let (block, value) = self.block(write);
        self.prologue.borrow_mut().extend_block(block);
        value
    }

    pub fn branch(&self, condition: Val<'_>, accept: impl FnOnce(), reject: impl FnOnce()) {
        let (accept, reject) = (self.block(accept).0, self.block(reject).0);
        self.push(Statement::If {
            condition: condition.handle,
            accept,
            reject,
        });
    }

    /// Runs `write` if there is no condition, or where it holds.
    pub fn guard(&self, condition: Option<Val<'_>>, write: impl FnOnce()) {
        match condition {
            Some(condition) => self.branch(condition, write, || ()),
            None => write(),
        }
    }

    /// As [`guard`](Self::guard), for code with a value. That is zero where the code does not run.
    pub fn guard_value<'c>(
        &'c self,
        condition: Option<Val<'c>>,
        write: impl FnOnce() -> Val<'c>,
    ) -> Val<'c> {
        let Some(condition) = condition else {
            return write();
        };
        let (accept, result) = self.block(|| write().spill());
        let reject = self.block(|| result.store(self.zero(result.pointee()))).0;
        self.push(Statement::If {
            condition: condition.handle,
            accept,
            reject,
        });
        result.load()
    }

    pub fn break_if(&self, condition: Val<'_>) {
        self.guard(Some(condition), || self.push(Statement::Break));
    }

    /// A loop that only [`break_if`](Self::break_if) ends.
    pub fn repeat(&self, body: impl FnOnce()) {
        let body = self.block(body).0;
        self.push(Statement::Loop {
            body,
            continuing: Block::new(),
            break_if: None,
        });
    }

    /// Runs `body` for each `u32` below `count`.
    pub fn count<'c>(&'c self, count: Val<'c>, body: impl FnOnce(Val<'c>)) {
        let counter = self.u32(0).spill();
        self.repeat(|| {
            let index = counter.load();
            self.break_if(count.le(index));
            body(index);
            counter.store(index + 1);
        });
    }
}

/// The conjunction of conditions that may be absent.
pub fn both<'c>(a: Option<Val<'c>>, b: Option<Val<'c>>) -> Option<Val<'c>> {
    a.into_iter().chain(b).reduce(|a, b| a & b)
}

/// The right side of an operator: a value, or a number that takes the left side's type.
pub trait Operand<'c> {
    fn value(self, code: &'c Code, scalar: Scalar) -> Val<'c>;
}

impl<'c> Operand<'c> for Val<'c> {
    fn value(self, _: &'c Code, _: Scalar) -> Val<'c> {
        self
    }
}

macro_rules! number_operands {
    ($($number:ty)*) => {$(
        impl<'c> Operand<'c> for $number {
            fn value(self, code: &'c Code, scalar: Scalar) -> Val<'c> {
                code.number(scalar, self.into())
            }
        }
    )*};
}
number_operands!(i32 u32 f64);

macro_rules! operators {
    ($($trait:ident $method:ident $operator:ident,)*) => {$(
        impl<'c, T: Operand<'c>> std::ops::$trait<T> for Val<'c> {
            type Output = Self;
            fn $method(self, right: T) -> Self {
                self.binary(BinaryOperator::$operator, right)
            }
        }
    )*};
}
operators! {
    Add add Add,
    Sub sub Subtract,
    Mul mul Multiply,
    Div div Divide,
    Rem rem Modulo,
    BitAnd bitand And,
    BitOr bitor InclusiveOr,
    BitXor bitxor ExclusiveOr,
    Shl shl ShiftLeft,
    Shr shr ShiftRight,
}

impl std::ops::Not for Val<'_> {
    type Output = Self;
    fn not(self) -> Self {
        let op = match self.scalar().kind {
            ScalarKind::Bool => naga::UnaryOperator::LogicalNot,
            _ => naga::UnaryOperator::BitwiseNot,
        };
        self.code.emit(Expression::Unary {
            op,
            expr: self.handle,
        })
    }
}

impl std::ops::Neg for Val<'_> {
    type Output = Self;
    fn neg(self) -> Self {
        if self.scalar().kind == ScalarKind::Uint {
            return self.like(0) - self;
        }
        self.code.emit(Expression::Unary {
            op: naga::UnaryOperator::Negate,
            expr: self.handle,
        })
    }
}

impl<'c> Val<'c> {
    /// The type. Code that has none is left for naga's validator to describe.
    fn resolution(self) -> naga::proc::TypeResolution {
        let (module, function) = (self.code.module.borrow(), self.code.function.borrow());
        let locals = &function.local_variables;
        let context = naga::proc::ResolveContext::with_locals(&module, locals, &function.arguments);
        let mut typifier = self.code.typifier.borrow_mut();
        match typifier.grow(self.handle, &function.expressions, &context) {
            Ok(()) => typifier[self.handle].clone(),
            Err(_) => naga::proc::TypeResolution::Value(TypeInner::Scalar(Scalar::U32)),
        }
    }

    pub fn ty(self) -> Handle<naga::Type> {
        match self.resolution() {
            naga::proc::TypeResolution::Handle(handle) => handle,
            naga::proc::TypeResolution::Value(inner) => self.code.ty(inner),
        }
    }

    /// The type that this pointer to a variable points to.
    fn pointee(self) -> Handle<naga::Type> {
        match self.resolution() {
            naga::proc::TypeResolution::Value(TypeInner::Pointer { base, .. }) => base,
            _ => self.ty(),
        }
    }

    fn shape(self) -> Option<(Option<VectorSize>, Scalar)> {
        self.resolution()
            .inner_with(&self.code.module.borrow().types)
            .vector_size_and_scalar()
    }

    pub fn scalar(self) -> Scalar {
        self.shape().map_or(Scalar::U32, |(_, scalar)| scalar)
    }

    pub fn width(self) -> u8 {
        self.shape().and_then(|(size, _)| size).map_or(1, u8::from)
    }

    /// The value of a 32-bit integer literal.
    pub fn known(self) -> Option<u32> {
        match self.code.function.borrow().expressions[self.handle] {
            Expression::Literal(Literal::U32(value)) => Some(value),
            Expression::Literal(Literal::I32(value)) => Some(value as u32),
            _ => None,
        }
    }

    /// Makes the text back ends keep the value in a variable, which bounds their recursion.
    pub fn bake(self) {
        if self.shape().is_some() {
            self.code
                .function
                .borrow_mut()
                .named_expressions
                .insert(self.handle, "step".into());
        }
    }

    /// Repeats a scalar `width` times. A vector stays as it is.
    pub fn splat(self, width: u8) -> Self {
        match vector_size(width) {
            Some(size) if self.width() == 1 => self.code.emit(Expression::Splat {
                size,
                value: self.handle,
            }),
            _ => self,
        }
    }

    /// `other` with this value's type.
    pub fn like(self, other: impl Operand<'c>) -> Self {
        other.value(self.code, self.scalar()).splat(self.width())
    }

    pub fn binary(self, op: BinaryOperator, right: impl Operand<'c>) -> Self {
        let shift = matches!(op, BinaryOperator::ShiftLeft | BinaryOperator::ShiftRight);
        let right = right.value(self.code, if shift { Scalar::U32 } else { self.scalar() });
        let (left, right) = (
            self.splat(right.width()).handle,
            right.splat(self.width()).handle,
        );
        self.code.emit(Expression::Binary { op, left, right })
    }

    pub fn eq(self, right: impl Operand<'c>) -> Self {
        self.binary(BinaryOperator::Equal, right)
    }

    pub fn lt(self, right: impl Operand<'c>) -> Self {
        self.binary(BinaryOperator::Less, right)
    }

    pub fn le(self, right: impl Operand<'c>) -> Self {
        self.binary(BinaryOperator::LessEqual, right)
    }

    pub fn math(self, fun: MathFunction, more: &[Self]) -> Self {
        let [arg1, arg2, arg3] = [0, 1, 2].map(|index| more.get(index).map(|value| value.handle));
        self.code.emit(Expression::Math {
            fun,
            arg: self.handle,
            arg1,
            arg2,
            arg3,
        })
    }

    pub fn apply(self, fun: MathFunction) -> Self {
        self.math(fun, &[])
    }

    pub fn min(self, other: impl Operand<'c>) -> Self {
        self.math(MathFunction::Min, &[self.like(other)])
    }

    pub fn max(self, other: impl Operand<'c>) -> Self {
        self.math(MathFunction::Max, &[self.like(other)])
    }

    pub fn clamp(self, low: impl Operand<'c>, high: impl Operand<'c>) -> Self {
        self.max(low).min(high)
    }

    /// Whether every component is true.
    pub fn all(self) -> Self {
        self.components()
            .into_iter()
            .reduce(|a, b| a & b)
            .unwrap_or(self)
    }

    /// `accept` where this condition holds, else `reject`. They may have any type.
    pub fn select(self, accept: Self, reject: Self) -> Self {
        if let Some(count) = accept.few_parts() {
            let parts: Vec<_> = (0..count)
                .map(|at| self.select(accept.at(at), reject.at(at)))
                .collect();
            return self.code.compose(accept.ty(), &parts);
        }
        if accept.shape().is_none() {
            let result = reject.spill();
            self.code.guard(Some(self), || result.store(accept));
            return result.load();
        }
        let (condition, accept, reject) = (self.handle, accept.handle, reject.handle);
        self.code.emit(Expression::Select {
            condition,
            accept,
            reject,
        })
    }

    /// The number of columns of a matrix, or of members of a small structure.
    fn few_parts(self) -> Option<u32> {
        const SMALL_BYTES: u32 = 128;
        match self
            .resolution()
            .inner_with(&self.code.module.borrow().types)
        {
            TypeInner::Matrix { columns, .. } => Some((*columns).into()),
            TypeInner::Struct {
                members,
                span: ..=SMALL_BYTES,
            } => Some(members.len() as u32),
            _ => None,
        }
    }

    /// This value if there is no condition or where it holds, else zero.
    pub fn or_zero(self, condition: Option<Self>) -> Self {
        condition.map_or(self, |condition| {
            condition.select(self, self.code.zero(self.ty()))
        })
    }

    /// The same numbers in another type.
    pub fn convert(self, target: Scalar) -> Self {
        if self.scalar() == target {
            return self;
        }
        self.code.emit(Expression::As {
            expr: self.handle,
            target,
        })
    }

    /// The same bits as `width` components of `scalar`.
    pub fn reshape(self, scalar: Scalar, width: u8) -> Self {
        if (self.scalar(), self.width()) == (scalar, width) {
            return self;
        }
        let ty = self.code.ty(numeric(scalar, width));
        self.code.emit(Expression::Bitcast {
            expr: self.handle,
            ty,
        })
    }

    /// The same bits in components of another type of the same size.
    pub fn cast(self, scalar: Scalar) -> Self {
        match self.known() {
            Some(bits) if scalar == Scalar::U32 => self.code.u32(bits),
            _ => self.reshape(scalar, self.width()),
        }
    }

    pub fn derivative(self, axis: naga::DerivativeAxis, ctrl: naga::DerivativeControl) -> Self {
        self.code.emit(Expression::Derivative {
            axis,
            ctrl,
            expr: self.handle,
        })
    }

    /// The derivatives along x and y.
    pub fn gradient(self, control: naga::DerivativeControl) -> [Self; 2] {
        [naga::DerivativeAxis::X, naga::DerivativeAxis::Y]
            .map(|axis| self.derivative(axis, control))
    }

    /// A part of a composite, or a pointer to one.
    pub fn at(self, index: u32) -> Self {
        self.code.emit(Expression::AccessIndex {
            base: self.handle,
            index,
        })
    }

    /// As [`at`](Self::at). naga keeps an index that is out of range from doing harm.
    pub fn index(self, index: Self) -> Self {
        self.code.emit(Expression::Access {
            base: self.handle,
            index: index.handle,
        })
    }

    /// The components of a vector, or the scalar itself.
    pub fn components(self) -> Vec<Self> {
        match self.width() {
            1 => vec![self],
            width => (0..width.into()).map(|index| self.at(index)).collect(),
        }
    }

    /// Applies `map` to each component.
    pub fn map(self, map: impl FnMut(Self) -> Self) -> Self {
        self.code.vector(self.components().into_iter().map(map))
    }

    pub fn load(self) -> Self {
        self.code.emit(Expression::Load {
            pointer: self.handle,
        })
    }

    pub fn store(self, value: Self) {
        self.code.push(Statement::Store {
            pointer: self.handle,
            value: value.handle,
        });
    }

    /// A pointer to a new variable that holds this value.
    pub fn spill(self) -> Self {
        let variable = self.code.variable(self.ty());
        variable.store(self);
        variable
    }

    /// An index into the run-time array that this points to, held where its byte offset is past any
    /// buffer. Drivers check that offset, and a negative index would wrap it back into range.
    /// `highest` is the most that the index can be.
    pub fn unwrapping(self, index: Self, highest: u32) -> Self {
        let array = self.pointee();
        let TypeInner::Array { stride, .. } = self.code.module().types[array].inner else {
            return index;
        };
        let past_any_buffer = (1_u32 << 31).div_ceil(stride);
        if highest <= past_any_buffer {
            return index;
        }
        index.known().map_or_else(
            || index.min(past_any_buffer),
            |known| self.code.u32(known.min(past_any_buffer)),
        )
    }

    /// The number of elements of the run-time array that this points to.
    pub fn array_length(self) -> Self {
        self.code.emit(Expression::ArrayLength(self.handle))
    }
}
