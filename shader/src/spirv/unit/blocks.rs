//! The basic blocks of a function.

use std::ops::Range;

use rustc_hash::FxHashMap;
use spirv::Op;

use super::Operands;
use crate::spirv::{Id, Result, ensure};

/// A function as the module has it.
pub struct FunctionCode {
    pub id: Id,
    pub result_type: Id,
    /// The type and the id of each parameter.
    pub parameters: Vec<[Id; 2]>,
    /// The first is where it starts.
    pub blocks: Vec<BasicBlock>,
    labels: FxHashMap<Id, usize>,
    /// The phis so far, each with one of its values and the block that this value comes from.
    incoming: Vec<(Phi, [Id; 2])>,
    /// Whether the last block still lacks its terminator.
    is_open: bool,
}

/// Instructions that run in order, and one that ends them.
pub struct BasicBlock {
    pub label: Id,
    /// The positions of its instructions. The terminator is at `end`.
    pub instructions: Range<usize>,
    /// How many of them are not debug information.
    pub size: usize,
    pub merge: Option<Merge>,
    /// The values that it gives to the phis of its successors.
    pub moves: Vec<(Phi, Id)>,
    /// Whether a later block, or itself, branches to it on a condition.
    pub has_conditional_back_edge: bool,
}

/// What makes a block the header of a construct.
#[derive(Clone, Copy)]
pub enum Merge {
    Selection { merge: Id },
    Loop { merge: Id, continue_target: Id },
}

/// The result of an `OpPhi`.
#[derive(Clone, Copy)]
pub struct Phi {
    pub ty: Id,
    pub id: Id,
}

impl FunctionCode {
    /// Starts with the operands of an `OpFunction`.
    pub(super) fn new(mut operands: Operands<'_>) -> Result<Self> {
        let [result_type, id] = operands.words()?;
        Ok(Self {
            id,
            result_type,
            parameters: Vec::new(),
            blocks: Vec::new(),
            labels: FxHashMap::default(),
            incoming: Vec::new(),
            is_open: false,
        })
    }

    /// The position of a block.
    pub fn find(&self, label: Id) -> Result<usize> {
        let found = self.labels.get(&label).copied();
        found.ok_or_else(|| format!("%{label} is no block of this function"))
    }

    /// Takes in the instruction at `position` in the module.
    pub(super) fn add(&mut self, position: usize, op: Op, mut operands: Operands<'_>) -> Result {
        let Some(block) = self.blocks.last_mut().filter(|_| self.is_open) else {
            return self.add_between_blocks(position, op, operands);
        };
        block.instructions.end = position;
        block.size += 1;
        match op {
            Op::Label => return Err("the block before this one has no terminator".into()),
            Op::SelectionMerge => {
                let merge = operands.word()?;
                block.merge = Some(Merge::Selection { merge });
            }
            Op::LoopMerge => {
                let [merge, continue_target] = operands.words()?;
                block.merge = Some(Merge::Loop {
                    merge,
                    continue_target,
                });
            }
            Op::Phi => {
                let [ty, id] = operands.words()?;
                while !operands.is_empty() {
                    self.incoming.push((Phi { ty, id }, operands.words()?));
                }
            }
            Op::BranchConditional => {
                for target in operands.skip(1).take(2) {
                    if let Some(&earlier) = self.labels.get(&target) {
                        self.blocks[earlier].has_conditional_back_edge = true;
                    }
                }
                self.is_open = false;
            }
            Op::Branch
            | Op::Switch
            | Op::Return
            | Op::ReturnValue
            | Op::Kill
            | Op::TerminateInvocation
            | Op::Unreachable => self.is_open = false,
            _ => {}
        }
        Ok(())
    }

    fn add_between_blocks(
        &mut self,
        position: usize,
        op: Op,
        mut operands: Operands<'_>,
    ) -> Result {
        match op {
            Op::FunctionParameter if self.blocks.is_empty() => {
                self.parameters.push(operands.words()?);
            }
            Op::Label => {
                let label = operands.word()?;
                let earlier = self.labels.insert(label, self.blocks.len());
                ensure!(earlier.is_none(), "%{label} is defined twice");
                self.blocks.push(BasicBlock {
                    label,
                    instructions: position + 1..position + 1,
                    size: 0,
                    merge: None,
                    moves: Vec::new(),
                    has_conditional_back_edge: false,
                });
                self.is_open = true;
            }
            _ => return Err("it is in no block".into()),
        }
        Ok(())
    }

    /// Ends at an `OpFunctionEnd`.
    pub(super) fn finish(mut self) -> Result<Self> {
        ensure!(!self.is_open, "the last block has no terminator");
        ensure!(!self.blocks.is_empty(), "the function has no body");
        for (phi, [value, parent]) in std::mem::take(&mut self.incoming) {
            let parent = self.find(parent)?;
            self.blocks[parent].moves.push((phi, value));
        }
        Ok(self)
    }
}
