//! Loads, stores and atomics through places. Out of range, they read zero and write nothing.

use isogfx_shader::ir::{AtomicOp, Layout, Place, Scalar, Space, Step, Type, Variable};
use naga::AtomicFunction;

use super::Body;
use crate::lower::atomic::{compare_exchange, replace, update};
use crate::lower::code::{Val, both};
use crate::lower::globals::Declared;
use crate::lower::layout::{Stored, extent, stride_of};
use crate::lower::types::held_as;
use crate::lower::words::{ByteOffset, Words};

/// Arrays up to this length are converted without a loop.
const UNROLLED_ELEMENTS: u32 = 16;

/// Where a value lies.
#[derive(Clone, Copy)]
pub enum Address<'c> {
    Typed(Val<'c>, &'c Stored),
    Words(Words, ByteOffset<'c>, &'c Layout),
}

/// The end of a place's path.
struct PlaceEnd<'c> {
    address: Address<'c>,
    ty: Type,
    /// Whether all the indices are in range, unless they are known to be.
    in_range: Option<Val<'c>>,
}

impl<'c> Address<'c> {
    /// A part, by a `u32` index. That of a structure's member is a literal.
    fn part(self, index: Val<'c>) -> Self {
        match self {
            Self::Typed(pointer, stored) => {
                let pointer = index
                    .known()
                    .map_or_else(|| pointer.index(index), |at| pointer.at(at));
                match stored {
                    Stored::Array {
                        element,
                        padded: true,
                    } => Self::Typed(pointer.at(0), element),
                    Stored::Array { element, .. } => Self::Typed(pointer, element),
                    Stored::Struct(parts) => {
                        Self::Typed(pointer, &parts[index.known().unwrap_or(0) as usize])
                    }
                    _ => Self::Typed(pointer, stored),
                }
            }
            Self::Words(words, offset, layout) => {
                let (start, part) = layout.part(index.known().unwrap_or(0));
                let offset = match (index.known(), stride_of(layout)) {
                    (None, Some(stride)) => offset.indexed(index, stride),
                    _ => offset.plus(start),
                };
                Self::Words(words, offset, part)
            }
        }
    }
}

impl<'c> Body<'c> {
    pub fn load(&self, place: &Place, ty: &Type) -> Val<'c> {
        self.visit(place, Some(ty), &|target| Some(self.load_target(&target)))
            .unwrap_or_else(|| self.zero(ty))
    }

    /// Loads `path` from a copy of the variable that it starts at.
    pub fn load_from(&self, copy: Val<'c>, ty: &Type, path: &[Step]) -> Val<'c> {
        self.load_target(&self.follow(Address::Typed(copy, &Stored::Direct), ty, path))
    }

    fn load_target(&self, target: &PlaceEnd<'c>) -> Val<'c> {
        let read = || self.read(target.address, &target.ty);
        match target.ty.width() {
            Some(_) => read().or_zero(target.in_range),
            None => self.code.guard_value(target.in_range, read),
        }
    }

    pub fn store(&self, place: &Place, value: Val<'c>) {
        if !self.shader.target.indexes_all_stores
            && let Some((address, ty, is_private)) = self.variable(place.root)
        {
            return self.store_for_fxc(address, ty, &place.path, value, is_private);
        }
        let store = |target: PlaceEnd<'c>| {
            // A value that reaches past the end of its buffer is not stored at all.
            let fits = match target.address {
                Address::Words(words, offset, layout) => {
                    words.holds(self.code, offset, extent(&target.ty, layout))
                }
                Address::Typed(..) => None,
            };
            let condition = both(both(target.in_range, fits), self.may_write(place));
            self.code
                .guard(condition, || self.write(target.address, &target.ty, value));
            None
        };
        match self.element_or_spare(place) {
            Some((target, _)) => store(target),
            None => self.visit(place, None, &store),
        };
    }

    /// A variable that is not in a buffer: where it lies, its type, and whether one invocation owns it.
    fn variable(&self, variable: Variable) -> Option<(Address<'c>, &'c Type, bool)> {
        let id = match variable {
            Variable::Local(id) => {
                let address = Address::Typed(self.local(id), &Stored::Direct);
                return Some((address, &self.function.locals[id.index()].ty, true));
            }
            Variable::Global(id) => id,
        };
        let global = self.shader.module.global(id);
        let ([Declared::Typed(variable, stored)], None) =
            (&self.shader.globals[id.index()][..], global.binding())
        else {
            return None;
        };
        let address = Address::Typed(self.code.global(*variable), stored);
        Some((address, &global.ty, global.space != Space::Shared))
    }

    /// FXC cannot store by a varying index into a vector, a matrix, or an array in a private
    /// structure. The first two get a branch for each index, and the array is changed in a copy.
    fn store_for_fxc(
        &self,
        address: Address<'c>,
        ty: &Type,
        path: &[Step],
        value: Val<'c>,
        is_private: bool,
    ) {
        let (code, mut whole, mut is_member) = (self.code, ty.clone(), false);
        let is_refused = |&step: &Step| {
            let refused = match (step, &whole) {
                (Step::Constant(_), _) => false,
                (_, Type::Array(..)) => is_member && is_private,
                _ => true,
            };
            is_member |= matches!(whole, Type::Struct(_));
            whole = whole.part(step.typical_index());
            refused
        };
        let (addressable, rest) =
            path.split_at(path.iter().position(is_refused).unwrap_or(path.len()));
        let end = self.follow(address, ty, addressable);
        code.guard(end.in_range, || match (rest.split_first(), &end.ty) {
            (None, _) => self.write(end.address, &end.ty, value),
            (Some(_), Type::Array(..)) => {
                let copy = self.read(end.address, &end.ty).spill();
                self.store_for_fxc(
                    Address::Typed(copy, &Stored::Direct),
                    &end.ty,
                    rest,
                    value,
                    true,
                );
                self.write(end.address, &end.ty, copy.load());
            }
            (Some((&step, rest)), _) => {
                for at in 0..end.ty.part_count().unwrap_or(0) {
                    code.guard(Some(self.step(step).eq(at)), || {
                        self.store_for_fxc(
                            end.address.part(code.u32(at)),
                            &end.ty.part(at),
                            rest,
                            value,
                            is_private,
                        )
                    });
                }
            }
        });
    }

    /// Where a write to a shared array goes, if its index may be out of range and the array has a
    /// spare, and whether it is in range.
    fn element_or_spare(&self, place: &Place) -> Option<(PlaceEnd<'c>, Val<'c>)> {
        let (Variable::Global(id), Some((&first, rest))) = (place.root, place.path.split_first())
        else {
            return None;
        };
        let global = self.shader.module.global(id);
        let (Space::Shared, Type::Array(element, Some(length)), [Declared::Typed(array, stored)]) = (
            &global.space,
            &global.ty,
            &self.shader.globals[id.index()][..],
        ) else {
            return None;
        };
        let index = self.step(first);
        (self.shader.has_spares && index.known().is_none() && self.highest(first) >= *length).then(
            || {
                let array = Address::Typed(self.code.global(*array), stored);
                (
                    self.follow(array.part(index.min(*length)), element, rest),
                    index.lt(*length),
                )
            },
        )
    }

    pub fn array_length(&self, place: &Place) -> Val<'c> {
        self.visit(place, Some(&Type::U32), &|target| {
            Some(self.length(target.address))
        })
        .unwrap_or_else(|| self.code.u32(0))
    }

    pub fn update_place(&self, place: &Place, op: AtomicOp, value: Val<'c>, ty: &Type) -> Val<'c> {
        let scalar = ty.scalar().unwrap_or(Scalar::U32);
        let apply = |target: PlaceEnd<'c>| {
            let (pointer, declared, bound) = match target.address {
                Address::Typed(pointer, _) if scalar.is_integer() => {
                    (pointer, held_as(scalar), None)
                }
                _ if scalar.size() != 4 => {
                    self.shader
                        .refuse("64-bit atomics on floats, or in a block with this layout");
                    return None;
                }
                Address::Typed(pointer, _) => (pointer, naga::Scalar::U32, None),
                Address::Words(words, offset, _) => (
                    words.pointer(self.code, offset),
                    naga::Scalar::U32,
                    words.holds(self.code, offset, scalar.size()),
                ),
            };
            let condition = both(both(target.in_range, bound), self.may_write(place));
            Some(self.code.guard_value(condition, || {
                let before = self.atomic(pointer, declared, op, value, scalar);
                match target.address {
                    Address::Words(words, ..) => words.ordering.observe(before),
                    Address::Typed(..) => before,
                }
            }))
        };
        let before = match self.element_or_spare(place) {
            Some((target, in_range)) => apply(target).map(|before| before.or_zero(Some(in_range))),
            None => self.visit(place, Some(ty), &apply),
        };
        before.unwrap_or_else(|| self.zero(ty))
    }

    /// Updates a `scalar` that is declared as an atomic of type `declared`.
    pub fn atomic(
        &self,
        pointer: Val<'c>,
        declared: naga::Scalar,
        op: AtomicOp,
        value: Val<'c>,
        scalar: Scalar,
    ) -> Val<'c> {
        let (held, bits) = (held_as(scalar), value.cast(declared));
        let by_retrying = |combine: fn(Val<'c>, Val<'c>) -> Val<'c>| {
            replace(pointer, |before| {
                combine(before.cast(held), value).cast(declared)
            })
        };
        let before = match op {
            AtomicOp::Add if scalar.is_float() => by_retrying(|a, b| a + b),
            AtomicOp::Min if held != declared => by_retrying(Val::min),
            AtomicOp::Max if held != declared => by_retrying(Val::max),
            AtomicOp::Add => update(pointer, AtomicFunction::Add, bits),
            AtomicOp::Min => update(pointer, AtomicFunction::Min, bits),
            AtomicOp::Max => update(pointer, AtomicFunction::Max, bits),
            AtomicOp::And => update(pointer, AtomicFunction::And, bits),
            AtomicOp::Or | AtomicOp::Load => update(pointer, AtomicFunction::InclusiveOr, bits),
            AtomicOp::Xor => update(pointer, AtomicFunction::ExclusiveOr, bits),
            AtomicOp::Exchange | AtomicOp::Store => {
                update(pointer, AtomicFunction::Exchange { compare: None }, bits)
            }
            AtomicOp::CompareExchange(expected) => {
                compare_exchange(pointer, self.value(expected).cast(declared), bits)
            }
        };
        before.cast(held)
    }

    /// The condition on a write that others can see.
    fn may_write(&self, place: &Place) -> Option<Val<'c>> {
        let Variable::Global(id) = place.root else {
            return None;
        };
        matches!(self.shader.module.global(id).space, Space::Storage(..)).then(|| self.is_live())?
    }

    /// Runs `access` at the end of a place's path. Its value, if any, has the type `result`.
    fn visit(
        &self,
        place: &Place,
        result: Option<&Type>,
        access: &dyn Fn(PlaceEnd<'c>) -> Option<Val<'c>>,
    ) -> Option<Val<'c>> {
        let Variable::Global(id) = place.root else {
            let (address, ty, _) = self.variable(place.root)?;
            return access(self.follow(address, ty, &place.path));
        };
        let global = self.shader.module.global(id);
        let in_block = |declared: &'c Declared, ty: &Type, path: &[Step]| {
            let address = match (declared, &global.space) {
                (Declared::Typed(variable, stored), _) => {
                    Address::Typed(self.code.global(*variable), stored)
                }
                (
                    Declared::Words(words),
                    Space::PushConstant(layout)
                    | Space::Uniform(_, layout)
                    | Space::Storage(_, layout, _),
                ) => Address::Words(*words, ByteOffset::default(), layout),
                _ => return None,
            };
            access(self.follow(address, ty, path))
        };
        let is_array_of_blocks = global.binding().is_some_and(|at| at.count.is_some());
        match place.path.split_first() {
            Some((&first, rest)) if is_array_of_blocks => {
                let block = global.ty.part(0);
                self.with_element(id, Some(self.step(first)), result, &|declared| {
                    in_block(declared, &block, rest)
                })
            }
            None if is_array_of_blocks => {
                self.shader.refuse("an array of blocks used as one value");
                None
            }
            _ => self.with_element(id, None, result, &|declared| {
                in_block(declared, &global.ty, &place.path)
            }),
        }
    }

    fn step(&self, step: Step) -> Val<'c> {
        match step {
            Step::Constant(index) => self.code.u32(index),
            Step::Dynamic(index) => self.value(index).cast(naga::Scalar::U32),
        }
    }

    /// A `u32` index that naga accepts, and whether the step is below `count`, unless it is known to be.
    pub fn checked_index(&self, step: Step, count: u32) -> (Val<'c>, Option<Val<'c>>) {
        let index = self.step(step);
        match index.known() {
            _ if self.highest(step) < count => (index, None),
            Some(_) => (self.code.u32(0), Some(self.code.bool(false))),
            None => (index, Some(index.lt(count))),
        }
    }

    fn highest(&self, step: Step) -> u32 {
        match step {
            Step::Constant(index) => index,
            Step::Dynamic(index) => self.ranges.borrow().highest(index)[0],
        }
    }

    fn follow(&self, address: Address<'c>, ty: &Type, path: &[Step]) -> PlaceEnd<'c> {
        let start = PlaceEnd {
            address,
            ty: ty.clone(),
            in_range: None,
        };
        path.iter().fold(
            start,
            |PlaceEnd {
                 address,
                 ty,
                 in_range,
             },
             &step| {
                let index = self.step(step);
                let (index, fits) = match (ty.part_count(), address) {
                    (Some(count), _) => self.checked_index(step, count),
                    (None, Address::Typed(array, _)) if self.shader.target.robust_buffers => {
                        (array.unwrapping(index, self.highest(step)), None)
                    }
                    (None, Address::Typed(..)) => (index, Some(index.lt(self.length(address)))),
                    // The range may hold a part of one more element, and each access checks its own bytes.
                    (None, Address::Words(..)) => (index, Some(index.le(self.length(address)))),
                };
                PlaceEnd {
                    address: address.part(index),
                    ty: ty.part(index.known().unwrap_or(0)),
                    in_range: both(in_range, fits),
                }
            },
        )
    }

    fn length(&self, array: Address<'c>) -> Val<'c> {
        match array {
            Address::Typed(pointer, _) => pointer.array_length(),
            Address::Words(words, start, layout) => {
                words.array_length(self.code, start, stride_of(layout).unwrap_or(1).max(1))
            }
        }
    }

    fn read(&self, address: Address<'c>, ty: &Type) -> Val<'c> {
        let code = self.code;
        match (address, ty) {
            (Address::Typed(pointer, Stored::Direct), _) => pointer.load(),
            (Address::Typed(pointer, Stored::Flags), _) => {
                pointer.load().convert(naga::Scalar::BOOL)
            }
            (Address::Typed(pointer, _), &Type::Scalar(scalar)) => {
                pointer.load().cast(held_as(scalar))
            }
            (Address::Words(words, offset, _), &Type::Scalar(scalar)) => {
                words.load(code, offset, scalar)
            }
            (_, &Type::Array(ref element, Some(length))) if length > UNROLLED_ELEMENTS => {
                let array = code.variable(code.value_type(ty));
                code.count(code.u32(length), |at| {
                    array.index(at).store(self.read(address.part(at), element))
                });
                array.load()
            }
            _ => code.build(ty, |index| {
                self.read(address.part(code.u32(index)), &ty.part(index))
            }),
        }
    }

    fn write(&self, address: Address<'c>, ty: &Type, value: Val<'c>) {
        let code = self.code;
        match (address, ty) {
            (Address::Typed(pointer, Stored::Direct), _) => pointer.store(value),
            (Address::Typed(pointer, Stored::Flags), _) => {
                pointer.store(value.convert(naga::Scalar::U32))
            }
            (Address::Typed(pointer, _), Type::Scalar(Scalar::F32)) => {
                pointer.store(value.cast(naga::Scalar::U32))
            }
            (Address::Typed(pointer, _), Type::Scalar(_)) => pointer.store(value),
            (Address::Words(words, offset, _), &Type::Scalar(scalar)) => {
                words.store(offset, scalar, value)
            }
            (_, &Type::Array(ref element, Some(length))) if length > UNROLLED_ELEMENTS => {
                let array = value.spill();
                code.count(code.u32(length), |at| {
                    self.write(address.part(at), element, array.index(at).load())
                });
            }
            _ => {
                for index in 0..ty.part_count().unwrap_or(0) {
                    self.write(
                        address.part(code.u32(index)),
                        &ty.part(index),
                        value.at(index),
                    );
                }
            }
        }
    }
}
