//! Atomics, and barriers with operands. `GL_KHR_memory_scope_semantics` and SPIR-V give scopes and
//! semantics as the same numbers.

use spirv::MemorySemantics as Bits;

use super::AtomicFunction;
use crate::builder::Builder;
use crate::ir::{
    AtomicOp, AtomicTarget, Barrier, Memory, MemoryOrder, Op, Scope, Stage, StatementKind, Type,
    ValueId,
};

pub(crate) const EXTENSION: &str = "GL_KHR_memory_scope_semantics";

/// The value of one of the extension's constants.
pub(crate) fn constant(name: &str) -> Option<u32> {
    Some(match name {
        "gl_ScopeDevice" => spirv::Scope::Device as u32,
        "gl_ScopeWorkgroup" => spirv::Scope::Workgroup as u32,
        "gl_ScopeSubgroup" => spirv::Scope::Subgroup as u32,
        "gl_ScopeInvocation" => spirv::Scope::Invocation as u32,
        "gl_ScopeQueueFamily" => spirv::Scope::QueueFamily as u32,
        "gl_SemanticsRelaxed" | "gl_StorageSemanticsNone" => 0,
        "gl_SemanticsAcquire" => Bits::ACQUIRE.bits(),
        "gl_SemanticsRelease" => Bits::RELEASE.bits(),
        "gl_SemanticsAcquireRelease" => Bits::ACQUIRE_RELEASE.bits(),
        "gl_SemanticsMakeAvailable" => Bits::MAKE_AVAILABLE.bits(),
        "gl_SemanticsMakeVisible" => Bits::MAKE_VISIBLE.bits(),
        "gl_SemanticsVolatile" => Bits::VOLATILE.bits(),
        "gl_StorageSemanticsBuffer" => Bits::UNIFORM_MEMORY.bits(),
        "gl_StorageSemanticsShared" => Bits::WORKGROUP_MEMORY.bits(),
        "gl_StorageSemanticsImage" => Bits::IMAGE_MEMORY.bits(),
        "gl_StorageSemanticsOutput" => Bits::OUTPUT_MEMORY.bits(),
        _ => return None,
    })
}

/// How many arguments give the scope and semantics of an atomic with so many operands. A
/// compare-and-swap has further semantics for when it fails.
pub(crate) fn semantic_arguments(operands: usize) -> usize {
    if operands == 2 { 5 } else { 3 }
}

/// An atomic on a scalar of type `ty`, between the fences that its semantics ask for. `arguments`
/// are those after its target. It gives what was there, unless it is a store.
pub(super) fn atomic(
    builder: &mut Builder,
    (target, ty): (AtomicTarget, Type),
    function: AtomicFunction,
    arguments: &[ValueId],
) -> Result<Option<ValueId>, String> {
    let count = (0..=2).find(|&count| count + semantic_arguments(count) == arguments.len());
    let (operands, semantics) = arguments.split_at(count.unwrap_or(arguments.len()));
    let fence = match semantics {
        [] => Barrier::fence(Scope::Device, Memory::empty()),
        [scope, semantics @ ..] => fence(builder, *scope, semantics)?,
    };
    let op = function(operands);
    let operand = operands.last().copied();
    let operand = operand.unwrap_or_else(|| builder.zero(ty.clone()));

    let half = |builder: &mut Builder, order| {
        if !fence.memory.is_empty() {
            builder.statement(StatementKind::Barrier(Barrier { order, ..fence }));
        }
    };
    if fence.order.releases() && op != AtomicOp::Load {
        half(builder, MemoryOrder::Release);
    }
    let before = builder.emit(Op::Atomic(target, op, operand, fence.scope), ty);
    if fence.order.acquires() && op != AtomicOp::Store {
        half(builder, MemoryOrder::Acquire);
    }
    Ok((op != AtomicOp::Store).then_some(before))
}

/// `controlBarrier`, or `memoryBarrier`, which lacks the first of its arguments.
pub(super) fn barrier(
    builder: &mut Builder,
    stage: Stage,
    arguments: &[ValueId],
) -> Result<(), String> {
    let (execution, rest) = arguments.split_at(arguments.len() - 3);
    let waits_for = match *execution {
        [execution] => scope(builder, execution)?.map(|it| it.min(Scope::Workgroup)),
        _ => None,
    };
    let mut barrier = Barrier {
        waits_for,
        ..fence(builder, rest[0], &rest[1..])?
    };
    match stage {
        _ if !barrier.waits_for_workgroup() => {}
        Stage::Compute => {}
        // The outputs of a patch need no semantics to be ordered.
        Stage::TessellationControl => {
            barrier.memory |= Memory::WORKGROUP;
            barrier.scope = barrier.scope.max(Scope::Workgroup);
        }
        _ => return Err(format!("a {stage} shader has no workgroup")),
    }
    if !barrier.is_fence() || !barrier.memory.is_empty() {
        builder.statement(StatementKind::Barrier(barrier));
    }
    Ok(())
}

/// The fence of a scope and of all the bits in `semantics`. A relaxed one orders no memory.
fn fence(builder: &Builder, reach: ValueId, semantics: &[ValueId]) -> Result<Barrier, String> {
    let scope = scope(builder, reach)?;
    let mut bits = Bits::empty();
    for &part in semantics {
        bits |= Bits::from_bits_truncate(number(builder, part)?);
    }
    let both = Bits::ACQUIRE_RELEASE | Bits::SEQUENTIALLY_CONSISTENT;
    let order = match [Bits::ACQUIRE, Bits::RELEASE].map(|one| bits.intersects(one | both)) {
        [true, true] => Some(MemoryOrder::AcquireRelease),
        [true, false] => Some(MemoryOrder::Acquire),
        [false, true] => Some(MemoryOrder::Release),
        [false, false] => None,
    };
    let mut memory = Memory::empty();
    if scope.is_some() && order.is_some() {
        let shared = Bits::WORKGROUP_MEMORY | Bits::OUTPUT_MEMORY;
        memory.set(Memory::WORKGROUP, bits.intersects(shared));
        memory.set(Memory::BUFFERS, bits.contains(Bits::UNIFORM_MEMORY));
        memory.set(Memory::IMAGES, bits.contains(Bits::IMAGE_MEMORY));
    }
    Ok(Barrier {
        order: order.unwrap_or(MemoryOrder::AcquireRelease),
        ..Barrier::fence(scope.unwrap_or(Scope::Subgroup), memory)
    })
}

/// A scope, unless it is one invocation.
fn scope(builder: &Builder, value: ValueId) -> Result<Option<Scope>, String> {
    let number = number(builder, value)?;
    Ok(match spirv::Scope::from_u32(number) {
        Some(spirv::Scope::Invocation) => None,
        Some(spirv::Scope::Subgroup) => Some(Scope::Subgroup),
        Some(spirv::Scope::Workgroup) => Some(Scope::Workgroup),
        Some(_) => Some(Scope::Device),
        None => return Err(format!("{number} is no scope")),
    })
}

fn number(builder: &Builder, value: ValueId) -> Result<u32, String> {
    let number = builder.integer_of(value);
    Ok(number.ok_or("scopes and semantics must be constants")? as u32)
}
