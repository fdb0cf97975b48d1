//! Turns blocks and branches into the IR's nested statements.
//!
//! The walk follows the merge instructions, and translates each block that it reaches once. A phi is
//! a local: a block stores to those of all its successors before it branches. That is harmless for
//! the successor that it does not take, since no use of that phi can come before another store.
//! Only a loop's header can be used again, so a conditional back edge makes it read its phis first.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirv::Op;

use super::{Item, Translator, types::Declared};
use crate::ir::{Block, LocalId, Loop, Place, StatementKind, Type, ValueId, Variable};
use crate::spirv::unit::{BasicBlock, FunctionCode, Merge, Operands, Phi};
use crate::spirv::{Id, Result, ensure, limits::MAX_NESTING};

/// A selection, a loop, a switch or an inlined call that is being translated.
pub struct Construct {
    pub kind: ConstructKind,
    /// The block that follows it. For a call it is the id of the function.
    pub merge: Id,
    pub is_merge_reached: bool,
    /// The jumps that have to break out of it on their way, each with the flag that says so.
    escapes: Vec<(Edge, Place)>,
}

impl Construct {
    /// Whether a `Break` has left it so far.
    pub fn is_left_by_jump(&self) -> bool {
        self.is_merge_reached || !self.escapes.is_empty()
    }
}

pub enum ConstructKind {
    Selection,
    /// The body of a loop.
    Body {
        continue_target: Id,
        is_continued: bool,
    },
    /// The continue construct of a loop.
    Continuing {
        header: Id,
    },
    Switch {
        /// The position of the case that starts at each label.
        cases: FxHashMap<Id, usize>,
        /// The case that the one at hand falls through to.
        falls_to: Option<usize>,
    },
    Call {
        result_type: Option<Type>,
        /// The local that takes its result, if it returns by a jump.
        result: Option<Place>,
        /// Its result, if it only returns at its end.
        returned: Option<Item>,
    },
}

/// What a branch does. The numbers are positions in the stack of constructs.
#[derive(Clone, Copy, PartialEq)]
pub enum Edge {
    /// Goes on with a block of the same construct.
    Onward(Id),
    /// Runs off the end of the innermost construct's statements, to this label.
    End(Id),
    Break(usize),
    Continue(usize),
}

impl Edge {
    fn is_jump(self) -> bool {
        matches!(self, Self::Break(_) | Self::Continue(_))
    }
}

impl<'u> Translator<'u> {
    /// Translates blocks from `next` on, until control leaves the innermost construct.
    pub(super) fn follow(&mut self, code: &'u FunctionCode, mut next: Option<Id>) -> Result {
        while let Some(label) = next {
            let position = code.find(label)?;
            ensure!(
                !std::mem::replace(&mut self.frame.visited[position], true),
                "the control flow is not structured: %{label} is no merge block, but several paths lead to it"
            );
            let block = &code.blocks[position];
            next = match block.merge {
                Some(Merge::Loop {
                    merge,
                    continue_target,
                }) => self.repeat(code, block, merge, continue_target)?,
                _ => self.block(code, block)?,
            };
        }
        Ok(())
    }

    /// Translates a block, with the selection that it heads. Gives the block that comes next.
    fn block(&mut self, code: &'u FunctionCode, block: &BasicBlock) -> Result<Option<Id>> {
        for position in block.instructions.clone() {
            match self.visit(position) {
                (Op::FunctionCall, operands) => self.call(operands)?,
                (Op::Phi, operands) => self.phi(operands, block.has_conditional_back_edge)?,
                (op, operands) => self.instruction(op, operands)?,
            }
        }
        let (op, operands) = self.visit(block.instructions.end);
        self.store_phis(block)?;
        match (op, block.merge) {
            (Op::Switch, Some(Merge::Selection { merge })) => self.switch(code, merge, operands),
            (Op::BranchConditional, Some(Merge::Selection { merge })) => {
                self.selection(code, merge, operands)
            }
            (Op::BranchConditional, _) => self.conditional_exit(code, operands),
            _ => self.terminator(op, operands),
        }
    }

    fn phi_local(&mut self, phi: Phi) -> Result<(LocalId, std::rc::Rc<Declared>)> {
        let ty = self.ty(phi.ty)?;
        self.spend(ty.scalars)?;
        Ok((self.local_of(phi.id, ty.data()?, |_| String::new())?, ty))
    }

    fn phi(&mut self, mut operands: Operands<'_>, read_now: bool) -> Result {
        let [ty, id] = operands.words()?;
        let (local, ty) = self.phi_local(Phi { ty, id })?;
        self.define(id, Item::Phi(local, ty))?;
        if read_now {
            let read = self.item(id)?;
            self.frame.items.insert(id, read);
        }
        Ok(())
    }

    fn store_phis(&mut self, block: &BasicBlock) -> Result {
        self.spend(1)?;
        let mut stores = SmallVec::<[_; 8]>::new();
        for &(phi, value) in &block.moves {
            let (local, ty) = self.phi_local(phi)?;
            stores.push((local, self.value_as(value, &ty.ir)?));
        }
        for (local, value) in stores {
            self.b.store(Variable::Local(local).into(), value);
        }
        Ok(())
    }

    fn terminator(&mut self, op: Op, mut operands: Operands<'_>) -> Result<Option<Id>> {
        match op {
            Op::Branch => return self.go_to(operands.word()?),
            Op::Return => self.leave(None)?,
            Op::ReturnValue => self.leave(Some(operands.word()?))?,
            Op::Kill | Op::TerminateInvocation => self.terminate()?,
            Op::Unreachable => self.unreachable(),
            _ => return Err("it needs an OpSelectionMerge before it".into()),
        }
        Ok(None)
    }

    /// Whether the instruction at hand is in a continue construct, which no jump may leave.
    pub(super) fn is_continuing(&self) -> bool {
        let mut constructs = self.body.constructs.iter();
        constructs.any(|it| matches!(it.kind, ConstructKind::Continuing { .. }))
    }

    /// What a branch to a label does here.
    pub(super) fn edge(&self, target: Id) -> Edge {
        let constructs = &self.body.constructs;
        for (at, construct) in constructs.iter().enumerate().rev() {
            let is_innermost = at + 1 == constructs.len();
            let ends = match &construct.kind {
                ConstructKind::Body {
                    continue_target, ..
                } if target == *continue_target => {
                    return Edge::Continue(at);
                }
                ConstructKind::Selection => target == construct.merge,
                _ if target == construct.merge => return Edge::Break(at),
                ConstructKind::Continuing { header } => target == *header,
                ConstructKind::Switch { cases, .. } => cases.contains_key(&target),
                ConstructKind::Body { .. } | ConstructKind::Call { .. } => false,
            };
            if ends && is_innermost {
                return Edge::End(target);
            }
        }
        Edge::Onward(target)
    }

    pub(super) fn go_to(&mut self, target: Id) -> Result<Option<Id>> {
        self.take(self.edge(target))
    }

    /// Builds a branch, and gives the block that comes next.
    pub(super) fn take(&mut self, edge: Edge) -> Result<Option<Id>> {
        match (edge, self.body.constructs.last_mut()) {
            (Edge::Onward(label), _) => return Ok(Some(label)),
            (Edge::Break(at) | Edge::Continue(at), _) => self.jump(edge, at)?,
            (Edge::End(label), Some(construct)) => match &mut construct.kind {
                ConstructKind::Selection => construct.is_merge_reached = true,
                ConstructKind::Switch { cases, falls_to } => {
                    let earlier = falls_to.replace(cases[&label]);
                    ensure!(
                        earlier.is_none() || earlier == *falls_to,
                        "a case falls through to two others"
                    );
                }
                _ => {}
            },
            (Edge::End(_), None) => {}
        }
        Ok(None)
    }

    /// Builds a jump to the construct at `at`. The IR has only jumps to the innermost one, so a
    /// construct in between is left with a flag set.
    fn jump(&mut self, edge: Edge, at: usize) -> Result {
        let constructs = &mut self.body.constructs[at..];
        ensure!(
            !constructs
                .iter()
                .any(|it| matches!(it.kind, ConstructKind::Continuing { .. })),
            "a continue construct can only be left at its end"
        );
        let is_break = matches!(edge, Edge::Break(_));
        let has_one_between = constructs[1..].iter().any(|it| match it.kind {
            ConstructKind::Selection => false,
            ConstructKind::Switch { .. } | ConstructKind::Call { .. } => is_break,
            ConstructKind::Body { .. } | ConstructKind::Continuing { .. } => true,
        });
        if has_one_between {
            let mut inner = constructs.iter_mut().rev();
            let innermost = inner.find(|it| !matches!(it.kind, ConstructKind::Selection));
            let escapes = &mut innermost.expect("a construct is in between").escapes;
            let known = escapes.iter().position(|escape| escape.0 == edge);
            let position = known.unwrap_or_else(|| {
                escapes.push((edge, self.b.temporary(Type::BOOL)));
                escapes.len() - 1
            });
            let set = self.b.bool(true);
            self.b.store(escapes[position].1.clone(), set);
            self.b.statement(StatementKind::Break);
        } else if let (false, ConstructKind::Body { is_continued, .. }) =
            (is_break, &mut constructs[0].kind)
        {
            *is_continued = true;
            self.b.statement(StatementKind::Continue);
        } else {
            constructs[0].is_merge_reached = true;
            self.b.statement(StatementKind::Break);
        }
        Ok(())
    }

    /// Fails unless one more construct, or early end of one, may be opened.
    fn check_nesting(&self) -> Result {
        ensure!(
            self.body.early_ends + self.body.constructs.len() < MAX_NESTING,
            "calls and blocks are nested more than {MAX_NESTING} deep"
        );
        Ok(())
    }

    pub(super) fn open(&mut self, kind: ConstructKind, merge: Id) -> Result {
        self.check_nesting()?;
        self.body.constructs.push(Construct {
            kind,
            merge,
            is_merge_reached: false,
            escapes: Vec::new(),
        });
        Ok(())
    }

    pub(super) fn innermost(&mut self) -> &mut Construct {
        self.body
            .constructs
            .last_mut()
            .expect("a construct is open")
    }

    /// Ends the innermost construct with its statement, and the jumps that only passed through it.
    pub(super) fn close(&mut self, statement: StatementKind) -> Result<Construct> {
        let construct = self.body.constructs.pop().expect("a construct is open");
        for (_, flag) in &construct.escapes {
            let unset = self.b.bool(false);
            self.b.store(flag.clone(), unset);
        }
        self.b.statement(statement);
        for (edge, flag) in &construct.escapes {
            let is_set = self.b.load(flag.clone(), Type::BOOL);
            self.when(is_set, |it| it.take(*edge).map(drop))?;
        }
        Ok(construct)
    }

    /// The same, and then goes to the merge block.
    pub(super) fn close_and_merge(&mut self, statement: StatementKind) -> Result<Option<Id>> {
        let construct = self.close(statement)?;
        match construct.is_merge_reached {
            true => self.go_to(construct.merge),
            false => Ok(None),
        }
    }

    /// The statements from a branch on, until control leaves the innermost construct.
    pub(super) fn nested(&mut self, code: &'u FunctionCode, edge: Edge) -> Result<Block> {
        let (outer, position) = (self.b.begin_block(), self.position);
        let next = self.take(edge)?;
        self.follow(code, next)?;
        self.visit(position);
        Ok(self.b.end_block(outer))
    }

    fn condition(&mut self, mut operands: Operands<'_>) -> Result<(ValueId, [Edge; 2])> {
        let [condition, accept, reject] = operands.words()?;
        let condition = self.value_as(condition, &Type::BOOL)?;
        Ok((condition, [self.edge(accept), self.edge(reject)]))
    }

    fn selection(
        &mut self,
        code: &'u FunctionCode,
        merge: Id,
        operands: Operands<'_>,
    ) -> Result<Option<Id>> {
        self.open(ConstructKind::Selection, merge)?;
        let (mut condition, [accept, reject]) = self.condition(operands)?;
        let accepted = self.nested(code, accept)?;
        let mut rejected = Block::new();
        if accept == reject {
            condition = self.b.bool(true);
        } else {
            rejected = self.nested(code, reject)?;
        }
        self.close_and_merge(StatementKind::If(condition, accepted, rejected))
    }

    /// A conditional branch that heads no selection: at most one side stays in the construct.
    fn conditional_exit(
        &mut self,
        code: &'u FunctionCode,
        operands: Operands<'_>,
    ) -> Result<Option<Id>> {
        let (condition, edges) = self.condition(operands)?;
        if edges[0] == edges[1] {
            return self.take(edges[0]);
        }
        // A break before a continue, so that the continue ends the body and can be dropped.
        let is_break = |edge: &Edge| matches!(edge, Edge::Break(_));
        let jump = (edges.iter().position(is_break)).or(edges.iter().position(|it| it.is_jump()));
        let mut sides = [Block::new(), Block::new()];
        let Some(side) = jump else {
            return self.early_end(code, condition, edges).map(|()| None);
        };
        let outer = self.b.begin_block();
        match (edges[side], edges[1 - side], self.body.constructs.len()) {
            // The back edge. `tidy` makes the loop's test of this.
            (Edge::Break(at), Edge::End(_), open) if at + 1 == open && self.is_at_loop_end() => {
                self.innermost().is_merge_reached = true;
                self.b.statement(StatementKind::Break);
            }
            (edge, ..) => _ = self.take(edge)?,
        }
        sides[side] = self.b.end_block(outer);
        let [accept, reject] = sides;
        self.b
            .statement(StatementKind::If(condition, accept, reject));
        self.take(edges[1 - side])
    }

    fn is_at_loop_end(&mut self) -> bool {
        matches!(self.innermost().kind, ConstructKind::Continuing { .. })
    }

    /// A branch that skips the rest of a selection or a case, which then lies inside an `If`.
    fn early_end(
        &mut self,
        code: &'u FunctionCode,
        condition: ValueId,
        edges: [Edge; 2],
    ) -> Result {
        let innermost = self.body.constructs.last().map(|it| &it.kind);
        ensure!(
            matches!(
                innermost,
                Some(
                    ConstructKind::Selection
                        | ConstructKind::Switch { .. }
                        | ConstructKind::Body { .. }
                )
            ),
            "it needs an OpSelectionMerge before it"
        );
        self.check_nesting()?;
        self.body.early_ends += 1;
        let (accept, reject) = (self.nested(code, edges[0])?, self.nested(code, edges[1])?);
        self.body.early_ends -= 1;
        self.b
            .statement(StatementKind::If(condition, accept, reject));
        Ok(())
    }

    fn repeat(
        &mut self,
        code: &'u FunctionCode,
        header: &BasicBlock,
        merge: Id,
        continue_target: Id,
    ) -> Result<Option<Id>> {
        let is_continued = false;
        self.open(
            ConstructKind::Body {
                continue_target,
                is_continued,
            },
            merge,
        )?;
        let outer = self.b.begin_block();
        let next = self.block(code, header)?;
        self.follow(code, next)?;
        let mut body = self.b.end_block(outer);
        body.pop_if(|last| last.kind == StatementKind::Continue);

        let kind = ConstructKind::Continuing {
            header: header.label,
        };
        let continuing = match std::mem::replace(&mut self.innermost().kind, kind) {
            ConstructKind::Body {
                is_continued: true, ..
            } if continue_target != header.label => {
                self.nested(code, Edge::Onward(continue_target))?
            }
            _ => Block::new(),
        };
        self.visit(header.instructions.end);
        self.close_and_merge(StatementKind::Loop(Box::new(Loop {
            test: None,
            body,
            continuing,
        })))
    }
}
