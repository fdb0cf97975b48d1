//! Builds one IR function, for every front end.
//!
//! The builder infers result types and folds constants as it goes, so a constant expression is
//! simply one for which [`Builder::constant_of`] gives something. It trusts its caller's type
//! checking: operands must be as the IR wants them, except where a method says otherwise.

mod address;
mod algebra;
mod branch;
mod domain;
pub(crate) mod fold;
mod values;

use crate::ir::{
    Block, Constant, Function, FunctionId, Local, LocalId, Op, Place, Span, Statement,
    StatementKind, Type, Value, ValueId, Variable,
};

/// A function in the making. A default one serves to evaluate constants outside any function.
#[derive(Default)]
pub(crate) struct Builder {
    /// Its `body` is the innermost open block.
    function: Function,
    /// The span of what is added next.
    pub(crate) span: Span,
    /// Whether the values added next are [precise](Value::precise).
    pub(crate) precise: bool,
    /// Whether the values added next are [synthetic](Value::synthetic).
    pub(crate) synthetic: bool,
}

/// The block that was open before [`Builder::begin_block`].
#[must_use]
pub(crate) struct OuterBlock(Block);

/// Goes on with a function that has been built before.
impl From<Function> for Builder {
    fn from(function: Function) -> Self {
        Self {
            function,
            ..Self::default()
        }
    }
}

impl Builder {
    /// Starts a function with this name and these result types.
    pub(crate) fn new(name: impl Into<String>, results: Vec<Type>) -> Self {
        Self::from(Function {
            name: name.into(),
            results,
            ..Function::default()
        })
    }

    /// The function. Every nested block must have been ended.
    pub(crate) fn finish(self) -> Function {
        self.function
    }

    /// A value that was added earlier.
    pub(crate) fn value(&self, id: ValueId) -> &Value {
        self.function.value(id)
    }

    /// The id that the next value will get. Ids only grow.
    pub(crate) fn next_value(&self) -> ValueId {
        ValueId(self.function.values.len() as u32)
    }

    /// How many values the function has so far.
    pub(crate) fn value_count(&self) -> u64 {
        self.function.values.len() as u64
    }

    /// The type of a value.
    pub(crate) fn ty(&self, id: ValueId) -> &Type {
        &self.value(id).ty
    }

    /// What a value is, if that is known at compile time.
    pub(crate) fn constant_of(&self, id: ValueId) -> Option<&Constant> {
        match &self.value(id).op {
            Op::Constant(constant) => Some(constant),
            _ => None,
        }
    }

    /// The number that an integer or `bool` scalar is, if that is known at compile time.
    pub(crate) fn integer_of(&self, id: ValueId) -> Option<i128> {
        match *self.ty(id) {
            Type::Scalar(scalar) if !scalar.is_float() => {
                Some(fold::to_integer(scalar, self.constant_of(id)?.bits()))
            }
            _ => None,
        }
    }

    /// Adds the next parameter.
    pub(crate) fn parameter(&mut self, ty: Type) -> ValueId {
        let position = self.function.parameters.len() as u32;
        self.function.parameters.push(ty.clone());
        self.define(Op::Parameter(position), ty)
    }

    /// Adds a variable. The caller then stores to it or declares it.
    pub(crate) fn local(&mut self, name: impl Into<String>, ty: Type) -> LocalId {
        let name = name.into();
        self.function.locals.push(Local { name, ty });
        LocalId(self.function.locals.len() as u32 - 1)
    }

    /// Adds a nameless variable, and gives its place.
    pub(crate) fn temporary(&mut self, ty: Type) -> Place {
        Variable::Local(self.local("", ty)).into()
    }

    /// Adds a value that has no `Let`.
    fn define(&mut self, op: Op, ty: Type) -> ValueId {
        self.function.values.push(Value {
            op,
            ty,
            span: self.span,
            precise: self.precise,
            synthetic: self.synthetic,
        });
        ValueId(self.function.values.len() as u32 - 1)
    }

    /// Computes a value here, as it is. This is for the operations that have no method.
    pub(crate) fn emit(&mut self, op: Op, ty: Type) -> ValueId {
        let id = self.define(op, ty);
        self.statement(StatementKind::Let(id));
        id
    }

    /// Computes an existing value here, by another operation.
    pub(crate) fn redefine(&mut self, id: ValueId, op: Op) {
        self.function.values[id.index()].op = op;
        self.statement(StatementKind::Let(id));
    }

    /// Appends a statement to the open block, or drops it if it follows a jump.
    pub(crate) fn statement(&mut self, kind: StatementKind) {
        if !self.has_jumped() {
            let span = self.span;
            self.function.body.push(Statement { kind, span });
        }
    }

    /// Whether the open block ends in a jump.
    pub(crate) fn has_jumped(&self) -> bool {
        let last = self.function.body.last();
        last.is_some_and(|last| last.kind.is_jump())
    }

    /// Reads a place of type `ty`.
    pub(crate) fn load(&mut self, place: Place, ty: Type) -> ValueId {
        self.emit(Op::Load(place), ty)
    }

    /// Writes a place.
    pub(crate) fn store(&mut self, place: Place, value: ValueId) {
        self.statement(StatementKind::Store(place, value));
    }

    /// Calls a function whose results have these types, and gives the results.
    pub(crate) fn call(
        &mut self,
        function: FunctionId,
        arguments: Vec<ValueId>,
        results: &[Type],
    ) -> Vec<ValueId> {
        let results = results
            .iter()
            .map(|ty| self.define(Op::CallResult, ty.clone()));
        let results: Vec<_> = results.collect();
        self.statement(StatementKind::Call {
            function,
            arguments,
            results: results.clone(),
        });
        results
    }

    /// Opens an empty block, which takes all statements until [`end_block`](Self::end_block).
    pub(crate) fn begin_block(&mut self) -> OuterBlock {
        OuterBlock(std::mem::take(&mut self.function.body))
    }

    /// Gives the open block, to be put in a statement or dropped, and goes back to the outer one.
    pub(crate) fn end_block(&mut self, outer: OuterBlock) -> Block {
        std::mem::replace(&mut self.function.body, outer.0)
    }

    /// Appends an ended block's statements to the open block.
    pub(crate) fn append(&mut self, block: Block) {
        if !self.has_jumped() {
            self.function.body.extend(block);
        }
    }
}
