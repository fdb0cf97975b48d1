//! Functions, their values and their structured control flow.

use super::{Barrier, Binary, FunctionId, LocalId, Op, Place, Scalar, Span, Texel, Type, ValueId};

/// A function. It never calls itself, directly or not.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Function {
    /// The name in the source.
    pub name: String,
    /// The types of its arguments. A handle is passed alone, never inside a composite.
    pub parameters: Vec<Type>,
    /// The types of what it returns: its result, if any, then its `out` and `inout` parameters.
    pub results: Vec<Type>,
    /// Its variables.
    pub locals: Vec<Local>,
    /// Every value that it mentions.
    pub values: Vec<Value>,
    /// Its statements. Running off the end returns zeros.
    pub body: Block,
    /// The zero that stands for its result where the source may end without a `return`.
    pub missing_result: Option<ValueId>,
}

impl Function {
    /// The value with this id.
    pub fn value(&self, id: ValueId) -> &Value {
        &self.values[id.index()]
    }
}

/// A variable of a function.
#[derive(Clone, Debug, PartialEq)]
pub struct Local {
    /// The name in the source; empty for one that a front end made up.
    pub name: String,
    /// Its type, which holds no handle.
    pub ty: Type,
}

/// An immutable value.
#[derive(Clone, Debug, PartialEq)]
pub struct Value {
    /// How it is computed.
    pub op: Op,
    /// Its type.
    pub ty: Type,
    /// The expression that it comes from.
    pub span: Span,
    /// Whether it must be rounded as written, and not fused with another operation.
    pub precise: bool,
    /// Whether it is a step inside an expanded built-in, which the user did not write.
    pub synthetic: bool,
}

/// Statements that run in order. Nothing follows a `Break`, `Continue`, `Return` or `Terminate`.
pub type Block = Vec<Statement>;

/// A statement and its place in the source.
#[derive(Clone, Debug, PartialEq)]
pub struct Statement {
    /// What it does.
    pub kind: StatementKind,
    /// The source that it comes from.
    pub span: Span,
}

/// What a [`Statement`] does.
#[derive(Clone, Debug, PartialEq)]
pub enum StatementKind {
    /// Computes a value, here and now.
    Let(ValueId),
    /// Starts the life of a local that has no initializer: it is zero, and counts as unwritten.
    Declare(LocalId),
    /// Writes a value to a place of the same type.
    Store(Place, ValueId),
    /// Writes four components to a texel of a storage image or storage texel buffer.
    StoreTexel(Texel, ValueId),
    /// Calls a function.
    Call {
        /// The callee.
        function: FunctionId,
        /// One value for each parameter.
        arguments: Vec<ValueId>,
        /// One [`Op::CallResult`] for each result.
        results: Vec<ValueId>,
    },
    /// Runs the first block if the `bool` is true, else the second.
    If(ValueId, Block, Block),
    /// Runs from the case that matches a 32-bit integer, falling through until a `Break`.
    Switch(ValueId, Vec<Case>),
    /// Repeats.
    Loop(Box<Loop>),
    /// Leaves the innermost loop or switch.
    Break,
    /// Goes to the `continuing` block of the innermost loop.
    Continue,
    /// Leaves the function, with one value for each result.
    Return(Vec<ValueId>),
    /// Discards the fragment and ends the invocation: GLSL's `discard`.
    Terminate,
    /// Discards the fragment, but goes on as a helper invocation: WGSL's `discard`.
    Demote,
    /// Waits for other invocations, or orders accesses to memory.
    Barrier(Barrier),
    /// Emits a geometry shader's outputs as a vertex.
    EmitVertex,
    /// Ends a geometry shader's current strip.
    EndPrimitive,
    /// `debugPrintfEXT`: a format and its scalar or vector arguments.
    Print(String, Vec<ValueId>),
    /// Does nothing, but shows a checker the operands of an operation that was folded or expanded,
    /// and the value that the statements after it will compute from them, unless that is a constant.
    Check(Domain, Vec<ValueId>, Option<ValueId>),
}

/// An operation that a language leaves undefined for some operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Domain {
    /// A division, remainder or shift of two integers, as [`Op::Binary`] takes them.
    Integers(Binary),
    /// The conversion of a float to this integer type.
    Conversion(Scalar),
    /// `clamp`, by its minimum and maximum.
    Clamp,
    /// `smoothstep`, by its two edges.
    Smoothstep,
    /// WGSL's `smoothstep`, whose edges may come in either order.
    DistinctEdges,
    /// A field in an integer of this many bits, by its `i32` offset and width.
    BitField(u32),
}

/// One label of a switch, and the statements up to the next.
#[derive(Clone, Debug, PartialEq)]
pub struct Case {
    /// The bits to match, or `None` for `default`.
    pub value: Option<u32>,
    /// Its statements. Values defined here are not visible in other cases.
    pub body: Block,
}

/// A loop: test, `body`, `continuing`, and again. Each of the three is a scope of its own.
#[derive(Clone, Debug, PartialEq)]
pub struct Loop {
    /// What keeps it going; without one, only a jump ends it.
    pub test: Option<LoopTest>,
    /// The statements to repeat.
    pub body: Block,
    /// What runs after the body or a `Continue`. No jump leaves it.
    pub continuing: Block,
}

/// The condition of a [`Loop`].
#[derive(Clone, Debug, PartialEq)]
pub struct LoopTest {
    /// Statements that compute `condition`. No jump leaves them.
    pub block: Block,
    /// The `bool` that must be true for another turn.
    pub condition: ValueId,
    /// Whether it is also tested before the first turn, as all but `do` loops do.
    pub before_first_turn: bool,
}
