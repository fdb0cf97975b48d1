//! Atomics and barriers.

use spirv::Op;

use super::{Item, Translator};
use crate::glsl::builtins::{Argument, memory_model};
use crate::ir::{
    Access, Binary, Loop, LoopTest, Scalar, Space, StatementKind, Type, Unary, ValueId,
};
use crate::spirv::{Id, Result, ensure, unit::Operands};

/// What an atomic works on, and how it orders memory.
struct Target {
    item: Item,
    scope: ValueId,
    semantics: ValueId,
}

impl Translator<'_> {
    /// An atomic instruction, from its pointer on. It gives what was there before.
    pub(super) fn atomic(&mut self, op: Op, mut operands: Operands<'_>) -> Result<ValueId> {
        let target = Target {
            item: self.item(operands.word()?)?,
            scope: self.constant_argument(operands.word()?)?,
            semantics: self.constant_argument(operands.word()?)?,
        };
        let scalar = match &target.item {
            Item::TexelPointer(image, _) => match image.ty {
                Type::Image(image) => Some(image.scalar),
                _ => None,
            },
            Item::Pointer(pointer) if pointer.ty.width() == Some(1) => pointer.ty.scalar(),
            _ => None,
        };
        let scalar = scalar.ok_or("its first operand is no pointer to a scalar")?;
        self.update(op, &target, scalar, operands)
    }

    fn update(
        &mut self,
        op: Op,
        target: &Target,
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
            Op::AtomicLoad => return self.atomic_load(target),
            Op::AtomicIIncrement => self.b.number(ty, 1.0),
            Op::AtomicIDecrement => self.b.number(ty, -1.0),
            _ => self.value_as(operands.word()?, &ty)?,
        };
        let (name, signed) = match op {
            Op::AtomicISub if scalar.is_integer() => {
                let negated = self.b.unary(Unary::Negate, operand);
                return self.call_atomic("Add", target, &[negated]);
            }
            Op::AtomicStore => ("Store", None),
            Op::AtomicExchange => ("Exchange", None),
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

    /// Memory that cannot be written is simply read.
    fn atomic_load(&mut self, target: &Target) -> Result<ValueId> {
        if let Item::Pointer(pointer) = &target.item
            && self
                .try_place(pointer)?
                .is_some_and(|place| !self.is_writable(&place))
        {
            return self.load(pointer);
        }
        self.call_atomic("Load", target, &[])
    }

    /// The IR compares with the sign of the memory's type, so this one needs a loop.
    fn extreme_with_other_sign(
        &mut self,
        op: Binary,
        target: &Target,
        operand: ValueId,
        read_as: Scalar,
    ) -> Result<ValueId> {
        let (scalar, outer) = (self.b.scalar(operand), self.b.begin_block());
        let old = self.atomic_load(target)?;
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
    fn call_atomic(
        &mut self,
        name: &str,
        target: &Target,
        operands: &[ValueId],
    ) -> Result<ValueId> {
        let mut arguments = [operands, &[target.scope]].concat();
        let count = operands.len() + memory_model::semantic_arguments(operands.len());
        arguments.resize(count, target.semantics);
        match &target.item {
            Item::TexelPointer(image, [coordinate, sample]) => {
                let image = self.image(image)?;
                let format = self.check_access(image, Access::READ_WRITE)?;
                ensure!(
                    format.is_some_and(
                        |format| format.starts_with("r32") || format.starts_with("r64")
                    ),
                    "the format of the image must have one channel of 32 or 64 bits"
                );
                let mut values = self.texel_arguments(image, *coordinate, Some(*sample))?;
                values.extend(arguments);
                self.call_built_in(&format!("imageAtomic{name}"), &values)
            }
            Item::Pointer(pointer) => self.read_through(pointer, &|it, pointer| {
                let place = it.place(pointer)?;
                ensure!(
                    matches!(
                        it.space_of(&place),
                        Some(Space::Shared | Space::Storage(..) | Space::Addressed(_))
                    ) && it.is_writable(&place),
                    "it only works on a storage buffer that can be written, or on shared memory"
                );
                let first = (Argument::Place(place), pointer.ty.clone());
                let before = it.call_with(&format!("atomic{name}"), first, &arguments)?;
                Ok(if name == "Store" { operands[0] } else { before })
            }),
            _ => Err("its first operand is no pointer".into()),
        }
    }

    /// `OpControlBarrier` or `OpMemoryBarrier`.
    pub(super) fn barrier(&mut self, op: Op, mut operands: Operands<'_>) -> Result {
        let (name, count) = match op {
            Op::ControlBarrier => ("controlBarrier", 3),
            _ => ("memoryBarrier", 2),
        };
        let arguments = (0..count).map(|_| self.constant_argument(operands.word()?));
        let mut arguments = arguments.collect::<Result<Vec<_>>>()?;
        // GLSL takes the storage classes apart from the rest of the semantics.
        arguments.push(self.b.int(0));
        self.call_built_in(name, &arguments).map(drop)
    }

    /// A scope or semantics, as GLSL's functions take it.
    fn constant_argument(&mut self, id: Id) -> Result<ValueId> {
        let bits = self.integer(id)?;
        Ok(self.b.int(bits as i32))
    }
}
