//! Subgroup instructions, as GLSL's functions.

use smallvec::SmallVec;
use spirv::{GroupOperation, Op, Scope};

use super::Translator;
use super::arithmetic::Reading::{self, Anything, Booleans, Floats, Integers, Signed, Unsigned};
use crate::ir::{Scalar, ValueId};
use crate::spirv::{Result, ensure, unit::Operands};

/// GLSL's name for an instruction that combines values, after `subgroup` and the kind of scan.
fn combination(op: Op) -> Option<(&'static str, Reading)> {
    Some(match op {
        Op::GroupNonUniformIAdd => ("Add", Integers),
        Op::GroupNonUniformFAdd => ("Add", Floats),
        Op::GroupNonUniformIMul => ("Mul", Integers),
        Op::GroupNonUniformFMul => ("Mul", Floats),
        Op::GroupNonUniformSMin => ("Min", Signed),
        Op::GroupNonUniformUMin => ("Min", Unsigned),
        Op::GroupNonUniformFMin => ("Min", Floats),
        Op::GroupNonUniformSMax => ("Max", Signed),
        Op::GroupNonUniformUMax => ("Max", Unsigned),
        Op::GroupNonUniformFMax => ("Max", Floats),
        Op::GroupNonUniformBitwiseAnd => ("And", Integers),
        Op::GroupNonUniformBitwiseOr => ("Or", Integers),
        Op::GroupNonUniformBitwiseXor => ("Xor", Integers),
        Op::GroupNonUniformLogicalAnd => ("And", Booleans),
        Op::GroupNonUniformLogicalOr => ("Or", Booleans),
        Op::GroupNonUniformLogicalXor => ("Xor", Booleans),
        _ => return None,
    })
}

/// GLSL's name for any other, after `subgroup`.
fn exchange(op: Op) -> Option<(&'static str, Reading)> {
    Some(match op {
        Op::GroupNonUniformElect => ("Elect", Anything),
        Op::GroupNonUniformAll | Op::SubgroupAllKHR => ("All", Booleans),
        Op::GroupNonUniformAny | Op::SubgroupAnyKHR => ("Any", Booleans),
        Op::GroupNonUniformAllEqual | Op::SubgroupAllEqualKHR => ("AllEqual", Anything),
        Op::GroupNonUniformBroadcast | Op::SubgroupReadInvocationKHR => ("Broadcast", Anything),
        Op::GroupNonUniformBroadcastFirst | Op::SubgroupFirstInvocationKHR => {
            ("BroadcastFirst", Anything)
        }
        Op::GroupNonUniformBallot | Op::SubgroupBallotKHR => ("Ballot", Booleans),
        Op::GroupNonUniformInverseBallot => ("InverseBallot", Unsigned),
        Op::GroupNonUniformBallotBitExtract => ("BallotBitExtract", Unsigned),
        Op::GroupNonUniformBallotFindLSB => ("BallotFindLSB", Unsigned),
        Op::GroupNonUniformBallotFindMSB => ("BallotFindMSB", Unsigned),
        Op::GroupNonUniformShuffle => ("Shuffle", Anything),
        Op::GroupNonUniformShuffleXor => ("ShuffleXor", Anything),
        Op::GroupNonUniformShuffleUp => ("ShuffleUp", Anything),
        Op::GroupNonUniformShuffleDown => ("ShuffleDown", Anything),
        Op::GroupNonUniformQuadBroadcast => ("QuadBroadcast", Anything),
        _ => return None,
    })
}

fn scan(operands: &mut Operands<'_>) -> Result<&'static str> {
    match operands.choice("group operation", GroupOperation::from_u32)? {
        GroupOperation::Reduce => Ok(""),
        GroupOperation::InclusiveScan => Ok("Inclusive"),
        GroupOperation::ExclusiveScan => Ok("Exclusive"),
        GroupOperation::ClusteredReduce => Ok("Clustered"),
        other => Err(format!("the group operation {other:?} is not supported")),
    }
}

impl Translator<'_> {
    pub(super) fn subgroup_operation(
        &mut self,
        op: Op,
        mut operands: Operands<'_>,
    ) -> Result<ValueId> {
        // Those of the first extensions have no scope.
        if (op as u32) < Op::SubgroupBallotKHR as u32 {
            let scope = self.integer(operands.word()?)?;
            ensure!(
                scope == Scope::Subgroup as u64,
                "its scope must be Subgroup"
            );
        }
        let (name, reading) = match (op, combination(op), exchange(op)) {
            (_, Some((name, reading)), _) => {
                (format!("subgroup{}{name}", scan(&mut operands)?), reading)
            }
            (.., Some((name, reading))) => (format!("subgroup{name}"), reading),
            (Op::GroupNonUniformBallotBitCount, ..) => (
                format!("subgroupBallot{}BitCount", scan(&mut operands)?),
                Unsigned,
            ),
            (Op::GroupNonUniformQuadSwap, ..) => {
                let [value, direction] = operands.words()?;
                let name = match self.integer(direction)? {
                    0 => "subgroupQuadSwapHorizontal",
                    1 => "subgroupQuadSwapVertical",
                    _ => "subgroupQuadSwapDiagonal",
                };
                let value = self.value(value)?;
                return self.call_built_in(name, &[value]);
            }
            _ => return Err("this instruction is not supported".into()),
        };
        let mut values = SmallVec::<[_; 2]>::new();
        if let Some(value) = operands.next() {
            values.push(self.read(value, reading)?);
        }
        // A second operand is an invocation, a distance or a size.
        if let Some(number) = operands.next() {
            let number = self.index(number)?;
            values.push(self.b.convert(number, Scalar::U32));
        }
        self.call_built_in(&name, &values)
    }
}
