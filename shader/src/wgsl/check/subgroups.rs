//! The built-in functions of subgroups and quads.

use super::Checker;
use super::built_in_calls::Call;
use super::expressions::Returned;
use super::operands::Phase;
use crate::errors::fault;
use crate::expand::{Formula, subgroup};
use crate::ir::{Binary, BuiltIn, Scalar, Scan, Stage, ValueId};
use crate::wgsl::Result;
use crate::wgsl::types::{Leaf, Ty};

/// The second argument of a function that reads another invocation's value.
#[derive(Clone, Copy)]
enum Lane {
    None,
    /// An integer that may vary.
    Any,
    /// A constant below this.
    Below(u32),
    /// No argument: the function's name implies this one.
    Implied(u32),
}

fn exchange(name: &str) -> Option<(Formula, Lane)> {
    let swap = |mask| (Formula::Three(subgroup::shuffle_xor), Lane::Implied(mask));
    Some(match name {
        "subgroupBroadcastFirst" => (Formula::One(subgroup::broadcast_first), Lane::None),
        "subgroupBroadcast" => (Formula::Two(subgroup::shuffle), Lane::Below(128)),
        "subgroupShuffle" => (Formula::Two(subgroup::shuffle), Lane::Any),
        "subgroupShuffleDown" => (Formula::Three(subgroup::shuffle_down), Lane::Any),
        "subgroupShuffleUp" => (Formula::Three(subgroup::shuffle_up), Lane::Any),
        "subgroupShuffleXor" => (Formula::Three(subgroup::shuffle_xor), Lane::Any),
        "quadBroadcast" => (Formula::Three(subgroup::quad_broadcast), Lane::Below(4)),
        "quadSwapX" => swap(1),
        "quadSwapY" => swap(2),
        "quadSwapDiagonal" => swap(3),
        _ => return None,
    })
}

fn combination(name: &str) -> Option<(Binary, Scan)> {
    Some(match name.strip_prefix("subgroup")? {
        "Add" => (Binary::Add, Scan::Reduce),
        "Mul" => (Binary::Multiply, Scan::Reduce),
        "Min" => (Binary::Min, Scan::Reduce),
        "Max" => (Binary::Max, Scan::Reduce),
        "And" => (Binary::And, Scan::Reduce),
        "Or" => (Binary::Or, Scan::Reduce),
        "Xor" => (Binary::Xor, Scan::Reduce),
        "InclusiveAdd" => (Binary::Add, Scan::Inclusive),
        "InclusiveMul" => (Binary::Multiply, Scan::Inclusive),
        "ExclusiveAdd" => (Binary::Add, Scan::Exclusive),
        "ExclusiveMul" => (Binary::Multiply, Scan::Exclusive),
        _ => return None,
    })
}

impl<'a> Checker<'a, '_, '_> {
    /// `None` if no function has the name.
    pub(super) fn call_subgroup(&mut self, call: &mut Call<'a>) -> Result<Option<Returned>> {
        let name = call.name.text;
        let (id, ty) = if let Some((formula, lane)) = exchange(name) {
            let value = self.next_numbers(call, "numbers", |it, _| it != Scalar::Bool)?;
            let mut arguments = vec![value.id];
            arguments.extend(self.lane(call, lane)?);
            if let Formula::Three(_) = formula {
                arguments.push(self.subgroup_invocation());
            }
            (formula.apply(&mut self.builder, &arguments), value.ty)
        } else if let Some((op, scan)) = combination(name) {
            let value = match op {
                Binary::And | Binary::Or | Binary::Xor => {
                    self.next_numbers(call, "integers", |it, _| it.is_integer())?
                }
                _ => self.next_numbers(call, "numbers", |it, _| it != Scalar::Bool)?,
            };
            (
                self.builder.expand(&[value.id], |terms| {
                    subgroup::combine(terms[0], op, scan).id
                }),
                value.ty,
            )
        } else {
            let (formula, ty) = match name {
                "subgroupAll" => (Formula::One(subgroup::all), Ty::BOOL),
                "subgroupAny" => (Formula::One(subgroup::any), Ty::BOOL),
                "subgroupElect" => (Formula::One(subgroup::elect), Ty::BOOL),
                "subgroupBallot" => (Formula::One(subgroup::ballot), Ty::Numbers(Leaf::U32, 4)),
                _ => return Ok(None),
            };
            let argument = match (name, call.peek()) {
                ("subgroupElect", _) => self.subgroup_invocation(),
                ("subgroupBallot", None) => self.builder.bool(true),
                _ => self.next_as(call, "a condition", &Ty::BOOL)?.id,
            };
            (formula.apply(&mut self.builder, &[argument]), ty)
        };
        self.only_in(&[Stage::Fragment, Stage::Compute], call.name);
        Ok(Some(call.result(id, ty)))
    }

    fn lane(&mut self, call: &mut Call<'a>, lane: Lane) -> Result<Option<ValueId>> {
        let limit = match lane {
            Lane::None => return Ok(None),
            Lane::Implied(mask) => return Ok(Some(self.builder.uint(mask))),
            Lane::Any => None,
            Lane::Below(limit) => Some(limit),
        };
        let what = "an `i32` or a `u32`";
        let value = self.next_numbers(call, what, |it, width| {
            matches!(it, Scalar::I32 | Scalar::U32) && width == 1
        })?;
        if let Some(limit) = limit {
            let what = format_args!("the invocation that {} reads", call.name);
            if self.integer_in(&value, 0..=limit - 1, &what)?.is_none()
                && value.phase == Phase::Runtime
            {
                return fault!(value.span, "{what} must be constant");
            }
        }
        Ok(Some(self.builder.convert(value.id, Scalar::U32)))
    }

    /// The invocation's number in its subgroup.
    fn subgroup_invocation(&mut self) -> ValueId {
        self.built_in_input("subgroup_invocation_id", BuiltIn::SubgroupInvocationId, 1)
    }
}
