//! Atomics and barriers.

use spirv::{MemorySemantics, Op};

use super::{Item, Translator};
use crate::glsl::builtins::Argument;
use crate::ir::{
    Access, Barrier, Binary, Loop, LoopTest, Memory, MemoryOrder, Scalar, Scope, Space, Stage,
    StatementKind, Type, Unary, ValueId,
};
use crate::spirv::{Id, Result, ensure, unit::Operands};

impl Translator<'_> {
    /// An atomic instruction, from its pointer on. It gives what was there before.
    pub(super) fn atomic(&mut self, op: Op, mut operands: Operands<'_>) -> Result<ValueId> {
        let target = self.item(operands.word()?)?;
        let fence = self.fence(operands.words()?)?;
        let scalar = match &target {
            Item::TexelPointer(image, _) => match image.ty {
                Type::Image(image) => Some(image.scalar),
                _ => None,
            },
            Item::Pointer(pointer) if pointer.ty.width() == Some(1) => pointer.ty.scalar(),
            _ => None,
        };
        let scalar = scalar.ok_or("its first operand is no pointer to a scalar")?;
        self.order(fence, MemoryOrder::Release);
        let old = self.update(op, &target, scalar, operands)?;
        self.order(fence, MemoryOrder::Acquire);
        Ok(old)
    }

    /// Adds the half of an atomic's fence that goes in one direction, if it has that half.
    fn order(&mut self, fence: Barrier, order: MemoryOrder) {
        if !fence.memory.is_empty() && [order, MemoryOrder::AcquireRelease].contains(&fence.order) {
            self.b
                .statement(StatementKind::Barrier(Barrier { order, ..fence }));
        }
    }

    fn update(
        &mut self,
        op: Op,
        target: &Item,
        scalar: Scalar,
        mut operands: Operands<'_>,
    ) -> Result<ValueId> {
        let ty = Type::Scalar(scalar);
        if matches!(
            op,
            Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak
        ) {
            let [_, new, expected] = operands.words()?;
            let values = [self.value_as(expected, &ty)?, self.value_as(new, &ty)?];
            return self.call_atomic("CompSwap", target, &values);
        }
        let operand = match op {
            Op::AtomicLoad => return self.atomic_load(target, scalar),
            Op::AtomicIIncrement => self.b.number(ty, 1.0),
            Op::AtomicIDecrement => self.b.number(ty, -1.0),
            _ => self.value_as(operands.word()?, &ty)?,
        };
        let (name, signed) = match op {
            Op::AtomicISub if scalar.is_integer() => {
                let negated = self.b.unary(Unary::Negate, operand);
                return self.call_atomic("Add", target, &[negated]);
            }
            Op::AtomicStore | Op::AtomicExchange => ("Exchange", None),
            Op::AtomicAnd => ("And", None),
            Op::AtomicOr => ("Or", None),
            Op::AtomicXor => ("Xor", None),
            Op::AtomicSMin | Op::AtomicUMin => ("Min", Some(op == Op::AtomicSMin)),
            Op::AtomicSMax | Op::AtomicUMax => ("Max", Some(op == Op::AtomicSMax)),
            _ => ("Add", None),
        };
        match signed.map(|signed| scalar.with_sign(signed)) {
            Some(read_as) if read_as != scalar => {
                let extreme = if name == "Min" {
                    Binary::Min
                } else {
                    Binary::Max
                };
                self.extreme_with_other_sign(extreme, target, operand, read_as)
            }
            _ => self.call_atomic(name, target, &[operand]),
        }
    }

    /// Adds what changes nothing. Memory that cannot be written is simply read.
    fn atomic_load(&mut self, target: &Item, scalar: Scalar) -> Result<ValueId> {
        if let Item::Pointer(pointer) = target
            && self
                .try_place(pointer)?
                .is_some_and(|place| !self.is_writable(&place))
        {
            return self.load(pointer);
        }
        let nothing = self.b.number(Type::Scalar(scalar), -0.0);
        self.call_atomic("Add", target, &[nothing])
    }

    /// The IR compares with the sign of the memory's type, so this one needs a loop.
    fn extreme_with_other_sign(
        &mut self,
        op: Binary,
        target: &Item,
        operand: ValueId,
        read_as: Scalar,
    ) -> Result<ValueId> {
        let (scalar, outer) = (self.b.scalar(operand), self.b.begin_block());
        let old = self.atomic_load(target, scalar)?;
        let new = self.b.expand(&[old, operand], |it| {
            it[0]
                .to(read_as)
                .binary(op, it[1].to(read_as))
                .to(scalar)
                .id
        });
        let found = self.call_atomic("CompSwap", target, &[old, new])?;
        let test = LoopTest {
            condition: self.b.binary(Binary::NotEqual, found, old),
            block: Vec::new(),
            before_first_turn: false,
        };
        let repeat = Loop {
            body: self.b.end_block(outer),
            continuing: Vec::new(),
            test: Some(test),
        };
        self.b.statement(StatementKind::Loop(repeat.into()));
        Ok(old)
    }

    /// Calls the one of GLSL's atomic functions whose name ends in `name`.
    fn call_atomic(&mut self, name: &str, target: &Item, operands: &[ValueId]) -> Result<ValueId> {
        match target {
            Item::TexelPointer(image, [coordinate, sample]) => {
                let image = self.image(image)?;
                let format = self.check_access(
                    image,
                    Access {
                        read: true,
                        write: true,
                    },
                )?;
                ensure!(
                    format.is_some_and(|format| format.starts_with("r32")),
                    "the format of the image must be R32i, R32ui or R32f"
                );
                let mut values = self.texel_arguments(image, *coordinate, Some(*sample))?;
                values.extend_from_slice(operands);
                self.call_built_in(&format!("imageAtomic{name}"), &values)
            }
            Item::Pointer(pointer) => self.read_through(pointer, &|it, pointer| {
                let place = it.place(pointer)?;
                ensure!(
                    matches!(
                        it.space_of(&place),
                        Some(Space::Shared | Space::Storage(..))
                    ) && it.is_writable(&place),
                    "it only works on a storage buffer that can be written, or on shared memory"
                );
                let first = (Argument::Place(place), pointer.ty.clone());
                it.call_with(&format!("atomic{name}"), first, operands)
            }),
            _ => Err("its first operand is no pointer".into()),
        }
    }

    /// `OpControlBarrier` or `OpMemoryBarrier`.
    pub(super) fn barrier(&mut self, op: Op, mut operands: Operands<'_>) -> Result {
        let waits_for = match op {
            Op::ControlBarrier => self
                .scope(operands.word()?)?
                .map(|it| it.min(Scope::Workgroup)),
            _ => None,
        };
        let mut barrier = Barrier {
            waits_for,
            ..self.fence(operands.words()?)?
        };
        match self.stage {
            // The outputs of a patch need no semantics to be ordered.
            Stage::TessellationControl if barrier.waits_for_workgroup() => {
                barrier.memory |= Memory::WORKGROUP;
                barrier.scope = barrier.scope.max(Scope::Workgroup);
            }
            Stage::Compute => {}
            stage => ensure!(
                !barrier.waits_for_workgroup(),
                "a {stage} shader has no workgroup"
            ),
        }
        if !barrier.is_fence() || !barrier.memory.is_empty() {
            self.b.statement(StatementKind::Barrier(barrier));
        }
        Ok(())
    }

    /// A scope, unless it is one invocation.
    fn scope(&self, id: Id) -> Result<Option<Scope>> {
        Ok(match spirv::Scope::from_u32(self.integer(id)? as u32) {
            Some(spirv::Scope::Invocation) => None,
            Some(spirv::Scope::Subgroup) => Some(Scope::Subgroup),
            Some(spirv::Scope::Workgroup) => Some(Scope::Workgroup),
            Some(_) => Some(Scope::Device),
            None => return Err(format!("%{id} is no scope")),
        })
    }

    /// The fence that a memory scope and semantics ask for. A relaxed one orders no memory.
    fn fence(&self, [scope, semantics]: [Id; 2]) -> Result<Barrier> {
        use MemorySemantics as Bits;
        let (scope, bits) = (
            self.scope(scope)?,
            Bits::from_bits_truncate(self.integer(semantics)? as u32),
        );
        let both = bits.intersects(Bits::ACQUIRE_RELEASE | Bits::SEQUENTIALLY_CONSISTENT);
        let order = match (
            both || bits.contains(Bits::ACQUIRE),
            both || bits.contains(Bits::RELEASE),
        ) {
            (true, true) => Some(MemoryOrder::AcquireRelease),
            (true, false) => Some(MemoryOrder::Acquire),
            (false, true) => Some(MemoryOrder::Release),
            (false, false) => None,
        };
        let mut memory = Memory::empty();
        if scope.is_some() && order.is_some() {
            memory.set(
                Memory::WORKGROUP,
                bits.intersects(Bits::WORKGROUP_MEMORY | Bits::OUTPUT_MEMORY),
            );
            memory.set(Memory::BUFFERS, bits.contains(Bits::UNIFORM_MEMORY));
            memory.set(Memory::IMAGES, bits.contains(Bits::IMAGE_MEMORY));
        }
        Ok(Barrier {
            order: order.unwrap_or(MemoryOrder::AcquireRelease),
            ..Barrier::fence(scope.unwrap_or(Scope::Subgroup), memory)
        })
    }
}
