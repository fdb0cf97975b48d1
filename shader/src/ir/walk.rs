//! Ways to go through a module's statements and places.

use super::{
    AtomicTarget, Barrier, Block, BuiltIn, Function, Level, Module, Op, Place, Space, Statement,
    StatementKind,
};

impl StatementKind {
    /// Whether it leaves its block, so that nothing can follow it.
    pub fn is_jump(&self) -> bool {
        matches!(
            self,
            Self::Break | Self::Continue | Self::Return(_) | Self::Terminate
        )
    }

    /// The blocks directly inside this statement.
    pub fn blocks(&self) -> Vec<&Block> {
        match self {
            Self::If(_, accept, reject) => vec![accept, reject],
            Self::Switch(_, cases) => cases.iter().map(|case| &case.body).collect(),
            Self::Loop(repeat) => {
                let test = repeat.test.iter().map(|test| &test.block);
                test.chain([&repeat.body, &repeat.continuing]).collect()
            }
            _ => Vec::new(),
        }
    }

    /// The blocks directly inside this statement, to change.
    pub fn blocks_mut(&mut self) -> Vec<&mut Block> {
        match self {
            Self::If(_, accept, reject) => vec![accept, reject],
            Self::Switch(_, cases) => cases.iter_mut().map(|case| &mut case.body).collect(),
            Self::Loop(repeat) => {
                let test = repeat.test.iter_mut().map(|test| &mut test.block);
                test.chain([&mut repeat.body, &mut repeat.continuing])
                    .collect()
            }
            _ => Vec::new(),
        }
    }
}

impl Function {
    /// Every statement, nested ones too, in the order of the source.
    pub fn statements(&self) -> impl Iterator<Item = &Statement> {
        let mut open = vec![self.body.iter()];
        std::iter::from_fn(move || {
            loop {
                let Some(statement) = open.last_mut()?.next() else {
                    open.pop();
                    continue;
                };
                let nested = statement.kind.blocks().into_iter().rev();
                open.extend(nested.map(|block| block.iter()));
                return Some(statement);
            }
        })
    }
}

impl Module {
    /// Whether a statement of any function, nested ones too, passes a test.
    pub fn any_statement(&self, test: impl Fn(&Function, &StatementKind) -> bool) -> bool {
        self.functions.iter().any(|function| {
            function
                .statements()
                .any(|statement| test(function, &statement.kind))
        })
    }

    /// Whether an operation that it runs passes a test.
    pub fn any_op(&self, test: impl Fn(&Op) -> bool) -> bool {
        self.any_statement(|function, kind| matches!(kind, StatementKind::Let(id) if test(&function.value(*id).op)))
    }

    /// Whether it has a derivative, an implicit level of detail or a subgroup operation.
    pub fn reads_other_invocations(&self) -> bool {
        let mut values = self.functions.iter().flat_map(|function| &function.values);
        values.any(|value| match &value.op {
            Op::Derivative { .. } | Op::QueryLod(_) | Op::Subgroup(_) => true,
            Op::Sample(sample) => matches!(sample.level, Level::Implicit | Level::Bias(_)),
            _ => false,
        })
    }

    /// Whether it reads or writes a built-in variable.
    pub fn uses_built_in(&self, built_in: BuiltIn) -> bool {
        self.globals
            .iter()
            .any(|global| global.used && global.built_in() == Some(built_in))
    }

    /// Whether it reads or writes through a device address.
    pub fn uses_addresses(&self) -> bool {
        self.globals
            .iter()
            .any(|global| global.used && matches!(global.space, Space::Addressed(_)))
    }

    /// Whether it has a `debugPrintfEXT`.
    pub fn prints(&self) -> bool {
        self.any_statement(|_, kind| matches!(kind, StatementKind::Print(..)))
    }

    /// Whether it has a barrier that passes a test.
    pub fn has_barrier(&self, test: impl Fn(Barrier) -> bool) -> bool {
        self.any_statement(
            |_, kind| matches!(*kind, StatementKind::Barrier(barrier) if test(barrier)),
        )
    }
}

impl Op {
    /// The place that this operation reads, measures or updates.
    pub fn place(&self) -> Option<&Place> {
        match self {
            Self::Load(place)
            | Self::ArrayLength(place)
            | Self::Interpolate(place, _)
            | Self::Atomic(AtomicTarget::Place(place), ..) => Some(place),
            _ => None,
        }
    }
}
