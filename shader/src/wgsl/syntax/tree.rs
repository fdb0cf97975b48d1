//! The syntax tree. A name is the [`Span`] of its text.
//!
//! Runs of operators, accessors and `else if` are lists, so their length takes no stack.

use crate::ir::{Span, Stage};
use crate::wgsl::extensions::Directives;
use crate::wgsl::types::Leaf;

/// A whole text.
pub struct Tree {
    pub directives: Directives,
    pub declarations: Vec<Declaration>,
}

/// A declaration at module scope.
pub struct Declaration {
    pub attributes: Vec<Attribute>,
    pub kind: DeclarationKind,
    /// The names that it mentions outside a function's body.
    pub mentions: Vec<Span>,
}

pub enum DeclarationKind {
    Variable(Variable),
    Alias(Span, Ident),
    Struct(Span, Vec<Field>),
    Function(Function),
    Assertion(Expression),
}

impl Declaration {
    pub fn name(&self) -> Option<Span> {
        match &self.kind {
            DeclarationKind::Variable(variable) => Some(variable.name),
            DeclarationKind::Alias(name, _) | DeclarationKind::Struct(name, _) => Some(*name),
            DeclarationKind::Function(function) => Some(function.name),
            DeclarationKind::Assertion(_) => None,
        }
    }
}

/// `@name`, or `@name(arguments)`.
pub struct Attribute {
    pub name: Span,
    pub arguments: Vec<Expression>,
    /// The arguments of an attribute that takes words of its own instead of expressions.
    pub words: Vec<Span>,
}

/// A `var`, `let`, `const` or `override`.
pub struct Variable {
    pub keyword: Keyword,
    /// A `var`'s address space and access mode.
    pub template: Vec<Expression>,
    pub name: Span,
    pub ty: Option<Ident>,
    pub initializer: Option<Expression>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Keyword {
    Var,
    Let,
    Const,
    Override,
}

/// A member, a parameter, or a function's result, which goes by the function's name.
pub struct Field {
    pub attributes: Vec<Attribute>,
    pub name: Span,
    pub ty: Ident,
}

pub struct Function {
    pub name: Span,
    /// The stage of an entry point.
    pub stage: Option<Stage>,
    pub parameters: Vec<Field>,
    pub result: Option<Field>,
    pub body: Vec<Statement>,
}

/// A name with its template list, which may be empty.
pub struct Ident {
    pub name: Span,
    pub template: Vec<Expression>,
}

pub struct Expression {
    pub kind: ExpressionKind,
    pub span: Span,
}

pub enum ExpressionKind {
    /// Its type and its bits.
    Literal(Leaf, u64),
    /// Its text with the quotes, but without any parentheses around it.
    String(Span),
    Ident(Ident),
    Call(Box<Ident>, Vec<Expression>),
    Prefix(Prefix, Box<Expression>),
    /// Operators that apply from left to right.
    Run(Box<Expression>, Vec<(Operator, Expression)>),
    /// Each accessor comes with the span of the expression up to its end.
    Access(Box<Expression>, Vec<(Accessor, Span)>),
}

pub enum Accessor {
    Member(Span),
    Index(Expression),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Prefix {
    Negate,
    Not,
    Complement,
    Indirection,
    AddressOf,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operator {
    LogicalOr,
    LogicalAnd,
    Or,
    Xor,
    And,
    Equal,
    NotEqual,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
    ShiftLeft,
    ShiftRight,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

impl Operator {
    pub fn symbol(self) -> &'static str {
        self.row().0
    }

    /// How tightly it binds. The order is C's, which settles what WGSL wants in parentheses.
    pub fn precedence(self) -> u8 {
        self.row().1
    }

    fn row(self) -> (&'static str, u8) {
        match self {
            Self::LogicalOr => ("||", 0),
            Self::LogicalAnd => ("&&", 1),
            Self::Or => ("|", 2),
            Self::Xor => ("^", 3),
            Self::And => ("&", 4),
            Self::Equal => ("==", 5),
            Self::NotEqual => ("!=", 5),
            Self::Less => ("<", 6),
            Self::LessEqual => ("<=", 6),
            Self::Greater => (">", 6),
            Self::GreaterEqual => (">=", 6),
            Self::ShiftLeft => ("<<", 7),
            Self::ShiftRight => (">>", 7),
            Self::Add => ("+", 8),
            Self::Subtract => ("-", 8),
            Self::Multiply => ("*", 9),
            Self::Divide => ("/", 9),
            Self::Remainder => ("%", 9),
        }
    }
}

pub struct Statement {
    pub kind: StatementKind,
    pub span: Span,
}

pub enum StatementKind {
    Variable(Box<Variable>),
    Assertion(Expression),
    /// `target = value`, or `target += value` and its like.
    Assignment(Box<(Expression, Option<Operator>, Expression)>),
    /// `target++` with `Add`, and `target--` with `Subtract`.
    Increment(Expression, Operator),
    /// `_ = value`.
    Phony(Expression),
    Call(Box<Ident>, Vec<Expression>),
    Block(Vec<Statement>),
    /// The `if` and each `else if`, and the statements of the `else`.
    If(Vec<(Expression, Vec<Statement>)>, Vec<Statement>),
    Switch(Expression, Vec<Clause>),
    Loop(Box<Loop>),
    /// A `for`, or a `while`.
    For(Box<For>),
    Break,
    Continue,
    Discard,
    Return(Option<Expression>),
}

/// One clause of a `switch`.
pub struct Clause {
    /// Each value, or `None` for `default`, and its place.
    pub selectors: Vec<(Option<Expression>, Span)>,
    pub body: Vec<Statement>,
}

#[derive(Default)]
pub struct Loop {
    pub body: Vec<Statement>,
    pub continuing: Vec<Statement>,
    pub break_if: Option<Expression>,
}

#[derive(Default)]
pub struct For {
    pub start: Option<Statement>,
    pub condition: Option<Expression>,
    pub update: Option<Statement>,
    pub body: Vec<Statement>,
}
