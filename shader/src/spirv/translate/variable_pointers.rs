//! Pointers that are chosen at run time, into storage buffers and shared memory.
//!
//! Such a pointer is a `uvec3`: the id of its variable, the element in an array of buffers, and the
//! number of scalars before it there. So it can be selected, stored, returned and compared like any
//! value, and null is zero. An access tries each variable that such a pointer is ever made from.

use spirv::{Op, StorageClass};

use super::pointers::{Pointer, Root};
use super::{Translator, types};
use crate::ir::{Binary, GlobalId, Place, Scalar, StatementKind, Step, Type, ValueId, Variable};
use crate::spirv::{Result, ensure, unit::Operands};

/// What is done with a pointer whose variable is known.
type Access<'a, 'u, T> = &'a dyn Fn(&mut Translator<'u>, &Pointer) -> Result<T>;

impl<'u> Translator<'u> {
    /// A pointer as a value.
    pub(super) fn encode(&mut self, pointer: &Pointer) -> Result<ValueId> {
        if let Root::Address(address) = &pointer.root {
            return self.address_at(address, &pointer.path);
        }
        ensure!(
            matches!(
                pointer.class,
                StorageClass::StorageBuffer | StorageClass::Workgroup
            ),
            "a pointer of the class {:?} cannot be used as a value",
            pointer.class
        );
        let (start, mut ty, path) = match &pointer.root {
            Root::Encoded(value, ty) => (*value, ty.clone(), pointer.path.to_vec()),
            &Root::Resources(global, _) if pointer.path.is_empty() => {
                return Ok(self.start_of(global, Step::Constant(0)));
            }
            _ => {
                let mut place = match pointer.root {
                    Root::Variable(root) => Place {
                        root,
                        path: pointer.path.to_vec(),
                    },
                    _ => self.place(pointer)?,
                };
                let Variable::Global(global) = place.root else {
                    return Err("a pointer to a local cannot be used as a value".into());
                };
                let element = match pointer.root {
                    Root::Resources(..) => place.path.remove(0),
                    _ => Step::Constant(0),
                };
                let ty = self.globals[global.index()].element_type();
                (self.start_of(global, element), ty, place.path)
            }
        };
        let mut parts = self.b.parts(start);
        for step in path {
            self.spend(member_count(&ty))?;
            if self.is_array_of_buffers(&ty)? {
                (parts[1], ty) = (self.b.step_index(step), ty.part(0));
                continue;
            }
            let (index, scale) = match (&ty, step) {
                (Type::Struct(_), Step::Constant(member)) => {
                    let before = (0..member).map(|it| ty.part(it).scalar_count());
                    (self.b.uint(1), before.sum())
                }
                _ => (self.b.step_index(step), ty.part(0).scalar_count()),
            };
            parts[2] = self.scaled_sum(index, scale, parts[2]);
            ty = ty.part(step.typical_index());
        }
        Ok(self.b.vector(&parts))
    }

    /// A pointer to the start of a variable, or of one element of an array of buffers.
    fn start_of(&mut self, global: GlobalId, element: Step) -> ValueId {
        let origin = self.origins[global.index()];
        self.pointed_into.insert(origin);
        let start = [
            self.b.uint(origin),
            self.b.step_index(element),
            self.b.uint(0),
        ];
        self.b.vector(&start)
    }

    /// Whether it is the type of an array of buffers that a variable pointer may name.
    fn is_array_of_buffers(&mut self, ty: &Type) -> Result<bool> {
        self.spend(self.pointed_into.len() as u64)?;
        for id in self.pointed_into.clone() {
            let variable = self.pointer(id)?;
            if matches!(variable.root, Root::Resources(..)) && variable.ty == *ty {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The first step of an `OpPtrAccessChain`: `count` elements on from a pointer.
    pub(super) fn advance(&mut self, pointer: Pointer, count: ValueId) -> Result<Pointer> {
        if self.b.integer_of(count) == Some(0) {
            return Ok(pointer);
        }
        let (start, count) = (self.encode(&pointer)?, self.b.convert(count, Scalar::U32));
        let mut parts = self.b.parts(start);
        parts[2] = self.scaled_sum(count, pointer.ty.scalar_count(), parts[2]);
        Ok(Pointer::encoded(
            self.b.vector(&parts),
            pointer.class,
            pointer.ty,
        ))
    }

    /// `OpPtrEqual`, `OpPtrNotEqual` or `OpPtrDiff`.
    pub(super) fn compare_pointers(
        &mut self,
        op: Op,
        result: &Type,
        mut operands: Operands<'_>,
    ) -> Result<ValueId> {
        let (first, second) = (
            self.pointer(operands.word()?)?,
            self.pointer(operands.word()?)?,
        );
        let (left, right) = (self.encode(&first)?, self.encode(&second)?);
        self.check_type(right, self.b.ty(left))?;
        Ok(match (op, result) {
            (Op::PtrEqual, _) => self.b.equal(left, right),
            (Op::PtrNotEqual, _) => self.b.not_equal(left, right),
            (_, &Type::Scalar(scalar)) if types::is_integer(result) => {
                if let Root::Address(address) = &first.root {
                    let stride = self.stride_of(address)?;
                    let distance = self.b.address_distance(right, left, stride);
                    return Ok(self.b.convert(distance, scalar));
                }
                let size = first.ty.scalar_count() as i64;
                self.b.expand(&[left, right], |it| {
                    ((it[0].at(2) - it[1].at(2)).to(Scalar::I32) / size)
                        .to(scalar)
                        .id
                })
            }
            _ => return Err("its result must be an integer".into()),
        })
    }

    /// What `read` gives at the place that a pointer names. It has the pointer's type.
    pub(super) fn read_through(
        &mut self,
        pointer: &Pointer,
        read: Access<'_, 'u, ValueId>,
    ) -> Result<ValueId> {
        self.read_through_as(pointer, &pointer.ty, read)
    }

    /// The same for a result of any type. Through a pointer to nothing it is zero.
    pub(super) fn read_through_as(
        &mut self,
        pointer: &Pointer,
        ty: &Type,
        read: Access<'_, 'u, ValueId>,
    ) -> Result<ValueId> {
        if !matches!(pointer.root, Root::Encoded(..)) {
            return read(self, pointer);
        }
        let (result, zero) = (self.b.temporary(ty.clone()), self.b.zero(ty.clone()));
        self.b.store(result.clone(), zero);
        self.for_each_target(pointer, &|it, target| {
            let value = read(it, target)?;
            it.b.store(result.clone(), value);
            Ok(())
        })?;
        Ok(self.b.load(result, ty.clone()))
    }

    /// Builds `access` for each place that a pointer may name, under the condition that it does.
    pub(super) fn for_each_target(
        &mut self,
        pointer: &Pointer,
        access: Access<'_, 'u, ()>,
    ) -> Result {
        let Root::Encoded(value, pointee) = &pointer.root else {
            return access(self, pointer);
        };
        let parts = self.b.parts(*value);
        let access_part = |it: &mut Self, target: &Pointer| {
            it.spend(pointer.ty.scalar_count())?;
            let mut target = target.clone();
            pointer.path.iter().for_each(|&step| target.push(step));
            access(it, &target)
        };
        for id in self.pointed_into.clone() {
            let mut start = self.pointer(id)?;
            self.spend(1)?;
            if let Root::Resources(global, _) = start.root
                && start.ty != *pointee
            {
                let ty = self.globals[global.index()].ty.clone();
                start = Pointer::new(Root::Variable(Variable::Global(global)), start.class, ty);
                start.push(Step::Dynamic(parts[1]));
            }
            if start.class == pointer.class && self.holds(&start.ty, pointee)? {
                let id = self.b.uint(id);
                let is_here = self.b.binary(Binary::Equal, parts[0], id);
                self.when(is_here, |it| {
                    it.descend(&start, parts[2], pointee, &access_part)
                })?;
            }
        }
        Ok(())
    }

    /// Goes down to the part of type `wanted` that starts `offset` scalars into `whole`.
    fn descend(
        &mut self,
        whole: &Pointer,
        offset: ValueId,
        wanted: &Type,
        access: Access<'_, 'u, ()>,
    ) -> Result {
        if whole.ty == *wanted {
            return access(self, whole);
        }
        let Type::Struct(structure) = &whole.ty else {
            let size = self.b.uint(whole.ty.part(0).scalar_count() as u32);
            let index = self.b.binary(Binary::Divide, offset, size);
            let rest = self.b.binary(Binary::Remainder, offset, size);
            return self.descend(&whole.part(Step::Dynamic(index)), rest, wanted, access);
        };
        let mut start = 0;
        for (index, member) in (0..).zip(&structure.members) {
            let size = match member.ty {
                Type::Array(_, None) => u32::MAX - start,
                _ => member.ty.scalar_count() as u32,
            };
            if self.holds(&member.ty, wanted)? {
                let (start, size) = (self.b.uint(start), self.b.uint(size));
                let rest = self.b.binary(Binary::Subtract, offset, start);
                let is_here = self.b.binary(Binary::Less, rest, size);
                let part = whole.part(Step::Constant(index));
                self.when(is_here, |it| it.descend(&part, rest, wanted, access))?;
            }
            start += size;
        }
        Ok(())
    }

    /// Whether a type is `wanted`, or has a part that holds it.
    fn holds(&mut self, ty: &Type, wanted: &Type) -> Result<bool> {
        self.spend(1)?;
        let kinds_of_part = match ty {
            _ if ty == wanted => return Ok(true),
            Type::Struct(ty) => ty.members.len() as u32,
            Type::Scalar(_) => 0,
            _ => 1,
        };
        for index in 0..kinds_of_part {
            if self.holds(&ty.part(index), wanted)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Builds statements that run only if a condition holds.
    pub(super) fn when(
        &mut self,
        condition: ValueId,
        build: impl FnOnce(&mut Self) -> Result,
    ) -> Result {
        let outer = self.b.begin_block();
        build(self)?;
        let block = self.b.end_block(outer);
        self.b
            .statement(StatementKind::If(condition, block, Vec::new()));
        Ok(())
    }
}

/// The members of all the structures in a type.
fn member_count(ty: &Type) -> u64 {
    match ty {
        Type::Array(element, _) => member_count(element),
        Type::Struct(ty) => ty.members.iter().map(|it| 1 + member_count(&it.ty)).sum(),
        _ => 0,
    }
}
