//! Statements, with jumps turned into masks.
//!
//! A jump notes which lanes take it and what the variables hold then. From there on those lanes are
//! dead and their variables are of no account, until the jump's target merges them back in. So a
//! store needs no mask, and a loop counter stays uniform even when lanes leave one by one.

use isogfx_api::Result;
use isogfx_lanes::{Builder, Value};
use isogfx_shader::ir::{Block, FunctionId, Statement, StatementKind, ValueId, Variable};

use super::words::{self, Words};
use super::{DEMOTED, Frame, Lowering};

/// Where a jump goes. The innermost construct that can be its target is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Jump {
    Break,
    Continue,
    Return,
    Terminate,
}

/// The lanes that are on their way to one target.
pub(super) struct Exit {
    pub jump: Jump,
    pub taken: Value,
    pub variables: Vec<Value>,
    /// Whether it comes straight from a loop's test, so that the lanes that go on have the same variables.
    /// Merging those too lets one register serve for the next turn and for what is left with.
    pub is_test: bool,
}

/// How the lanes that entered some code left it.
pub(super) struct Flow {
    /// Those that reached its end.
    pub alive: Value,
    pub exits: Vec<Exit>,
}

impl Flow {
    pub const ONWARD: Self = Self {
        alive: Value::ALL,
        exits: Vec::new(),
    };

    pub fn taken(&self, jump: Jump) -> Value {
        self.exits
            .iter()
            .find(|exit| exit.jump == jump)
            .map_or(Value::ZERO, |exit| exit.taken)
    }

    /// Adds the exits of inner code that only the lanes of `entered` ran.
    fn absorb(&mut self, b: &mut Builder, entered: Value, exits: Vec<Exit>) {
        for mut exit in exits {
            exit.taken = b.and(entered, exit.taken);
            let replacing = match std::mem::take(&mut exit.is_test) {
                true => entered,
                false => exit.taken,
            };
            match self
                .exits
                .iter_mut()
                .find(|earlier| earlier.jump == exit.jump)
            {
                Some(earlier) => {
                    words::merge(b, replacing, &exit.variables, &mut earlier.variables);
                    earlier.taken = b.or(earlier.taken, exit.taken);
                }
                None => self.exits.push(exit),
            }
        }
    }

    /// Goes on after one more piece of a sequence, in a region for the lanes that are left. Gives
    /// whether there can be any. The sequence must end with [`finish`](Self::finish).
    pub fn then(&mut self, b: &mut Builder, piece: Flow) -> bool {
        if piece.alive != Value::ALL {
            b.end_region(self.alive);
            self.absorb(b, self.alive, piece.exits);
            self.alive = b.and(self.alive, piece.alive);
            b.begin_region(self.alive);
        }
        self.alive != Value::ZERO
    }

    pub fn finish(self, b: &mut Builder) -> Self {
        b.end_region(self.alive);
        self
    }
}

impl Lowering<'_> {
    pub(super) fn block(&mut self, block: &Block) -> Result<Flow> {
        self.nesting += 1;
        let counted = self.counted_lines();
        let mut flow = Flow::ONWARD;
        for statement in block {
            self.check_limits()?;
            let piece = self.statement(statement)?;
            if !flow.then(self.b, piece) {
                break;
            }
        }
        self.nesting -= 1;
        self.forget_counted_lines(counted);
        Ok(flow.finish(self.b))
    }

    fn statement(&mut self, statement: &Statement) -> Result<Flow> {
        self.span = statement.span;
        if self.observer.is_some() {
            self.observe(statement);
        }
        match &statement.kind {
            StatementKind::Call {
                function,
                arguments,
                results,
            } => self.call_statement(*function, arguments, results),
            StatementKind::If(condition, accept, reject) => {
                let condition = self.word(*condition);
                self.branch(condition, &|it| it.block(accept), &|it| it.block(reject))
            }
            StatementKind::Switch(selector, cases) => self.switch(*selector, cases),
            StatementKind::Loop(repeat) => self.repeat(repeat, statement.span),
            StatementKind::Break => Ok(self.jump(Jump::Break)),
            StatementKind::Continue => Ok(self.jump(Jump::Continue)),
            StatementKind::Return(results) => Ok(self.leave(results)),
            StatementKind::Terminate => Ok(self.jump(Jump::Terminate)),
            plain => {
                self.plain_statement(plain);
                Ok(Flow::ONWARD)
            }
        }
    }

    /// Kept apart from [`statement`](Self::statement), whose frame is on the stack at every level.
    #[inline(never)]
    fn plain_statement(&mut self, kind: &StatementKind) {
        match kind {
            StatementKind::Let(id) => {
                self.define(*id);
                self.note_read(*id);
                if self.has_taints && self.observer.is_some() {
                    self.add_taints(*id);
                }
            }
            StatementKind::Declare(local) => {
                let home = self.home(Variable::Local(*local)).clone();
                self.clear(&home, &self.frame.function.locals[local.index()].ty);
            }
            StatementKind::Store(place, id) if self.store_by_clearing(place, *id) => {}
            StatementKind::Store(place, id) => {
                let value = self.value(*id);
                self.store(place, self.ty(*id), &value);
            }
            StatementKind::StoreTexel(texel, value) => self.store_texel(texel, *value),
            StatementKind::Demote => self.variables[DEMOTED] = Value::ALL,
            StatementKind::EmitVertex => {
                let outputs = self.outputs();
                self.stage.emit_vertex(self.b, &outputs);
            }
            StatementKind::EndPrimitive => self.stage.end_primitive(self.b),
            StatementKind::Barrier(barrier) => self.barrier(*barrier),
            // The observer has seen to these.
            StatementKind::Print(..) | StatementKind::Check(..) => {}
            _ => unreachable!("{kind:?} is control flow"),
        }
    }

    pub(super) fn jump(&self, jump: Jump) -> Flow {
        let variables = if jump == Jump::Terminate {
            Vec::new()
        } else {
            self.variables.clone()
        };
        Flow {
            alive: Value::ZERO,
            exits: vec![Exit {
                jump,
                taken: Value::ALL,
                variables,
                is_test: false,
            }],
        }
    }

    fn leave(&mut self, results: &[ValueId]) -> Flow {
        let words: Words = results
            .iter()
            .flat_map(|&result| self.held(result))
            .collect();
        // A missing result stays as the call began it.
        let kept = match self.frame.function.missing_result {
            Some(missing) if results.first() == Some(&missing) => self.held_words(self.ty(missing)),
            _ => 0,
        };
        self.variables[self.frame.results..][kept..words.len()].copy_from_slice(&words[kept..]);
        self.jump(Jump::Return)
    }

    /// Makes this the target of a kind of jump.
    pub(super) fn land(&mut self, mut flow: Flow, jump: Jump) -> Flow {
        let Some(position) = flow.exits.iter().position(|exit| exit.jump == jump) else {
            return flow;
        };
        let exit = flow.exits.remove(position);
        let arriving = if flow.alive == Value::ZERO {
            Value::ALL
        } else {
            exit.taken
        };
        words::merge(self.b, arriving, &exit.variables, &mut self.variables);
        flow.alive = if flow.exits.is_empty() {
            Value::ALL
        } else {
            self.b.or(flow.alive, exit.taken)
        };
        flow
    }

    /// A branch with nothing on its other side.
    pub(super) fn branch_if(
        &mut self,
        condition: Value,
        accept: &dyn Fn(&mut Self) -> Result<Flow>,
    ) -> Result<Flow> {
        self.branch(condition, accept, &|_| Ok(Flow::ONWARD))
    }

    pub(super) fn branch(
        &mut self,
        condition: Value,
        accept: &dyn Fn(&mut Self) -> Result<Flow>,
        reject: &dyn Fn(&mut Self) -> Result<Flow>,
    ) -> Result<Flow> {
        match condition {
            Value::ALL => return accept(self),
            Value::ZERO => return reject(self),
            _ => {}
        }
        let before = self.variables.clone();
        let accepted = self.when(condition, accept)?;
        let after_accept = std::mem::replace(&mut self.variables, before);
        let otherwise = self.b.not(condition);
        let rejected = self.when(otherwise, reject)?;

        let from_accept = match (accepted.alive, rejected.alive) {
            (Value::ZERO, _) => Value::ZERO,
            (_, Value::ZERO) => Value::ALL,
            _ => condition,
        };
        words::merge(self.b, from_accept, &after_accept, &mut self.variables);
        let mut flow = Flow {
            alive: self.b.select(condition, accepted.alive, rejected.alive),
            exits: Vec::new(),
        };
        flow.absorb(self.b, condition, accepted.exits);
        flow.absorb(self.b, otherwise, rejected.exits);
        Ok(flow)
    }

    fn call_statement(
        &mut self,
        function: FunctionId,
        arguments: &[ValueId],
        results: &[ValueId],
    ) -> Result<Flow> {
        let arguments = arguments
            .iter()
            .map(|&argument| self.held(argument))
            .collect();
        let (flow, returned) = self.call(function, arguments)?;
        let mut rest = &returned[..];
        for &result in results {
            let words = rest
                .split_off(..self.held_words(self.ty(result)))
                .unwrap_or_default();
            self.frame.values[result.index()] = words.into();
        }
        Ok(flow)
    }

    /// Inlines a function, and gives the words of all its results.
    pub(super) fn call(
        &mut self,
        id: FunctionId,
        arguments: Vec<Words>,
    ) -> Result<(Flow, Vec<Value>)> {
        let function = self.module.function(id);
        let first = self.variables.len();
        let caller = std::mem::replace(
            &mut self.frame,
            Frame {
                arguments,
                ..Frame::new(self.module, id, first)
            },
        );
        for result in &function.results {
            self.allocate_registers(result);
        }
        self.taint_missing_result();
        let after_results = self.variables.len();
        self.declare_locals(id);

        let flow = self.block(&function.body)?;
        self.variables.truncate(after_results);
        let flow = self.land(flow, Jump::Return);
        self.frame = caller;
        Ok((flow, self.variables.split_off(first)))
    }
}
