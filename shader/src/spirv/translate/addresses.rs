//! Pointers of the class `PhysicalStorageBuffer`, which are device addresses.
//!
//! As a value, such a pointer is a `u64`. Each type that one points to has a global of its own, and an access
//! is to a place in that global, whose first step is the address.

use spirv::Decoration;

use super::Translator;
use super::pointers::{Address, Pointer};
use super::types::{self, Declared};
use crate::ir::{Global, GlobalId, Layout, Place, Scalar, Space, Step, Type, ValueId, Variable};
use crate::spirv::{Id, Result, ensure};

impl Translator<'_> {
    /// The global for all that addresses of one type point to.
    pub(super) fn addressed_global(&mut self, address: &Address) -> Result<GlobalId> {
        let pointee = &address.pointee;
        let key = (pointee.id, matches!(pointee.kind, types::Kind::Array(_)));
        if let Some(&global) = self.addressed.get(&key) {
            return Ok(global);
        }
        self.spend(pointee.members.into())?;
        let (name, layout) = (
            self.unit.label(pointee.innermost().id),
            self.pointee_layout(pointee)?,
        );
        let global = GlobalId(self.globals.len() as u32);
        self.origins.push(0);
        self.globals.push(Global {
            coherent: self.has_coherent_member(pointee.innermost()),
            ..Global::addressed(name, pointee.ir.clone(), layout, self.b.span)
        });
        self.addressed.insert(key, global);
        Ok(global)
    }

    pub(super) fn addressed_place(&mut self, address: &Address, path: &[Step]) -> Result<Place> {
        Ok(Place {
            root: Variable::Global(self.addressed_global(address)?),
            path: [&[Step::Dynamic(address.value)], path].concat(),
        })
    }

    /// The address at the end of a path.
    pub(super) fn address_at(&mut self, address: &Address, path: &[Step]) -> Result<ValueId> {
        if path.is_empty() {
            return Ok(address.value);
        }
        let global = self.addressed_global(address)?;
        let Space::Addressed(whole) = self.globals[global.index()].space.clone() else {
            unreachable!("that is the space of its global");
        };
        let (mut value, mut layout): (_, &Layout) = (address.value, &whole);
        for &step in path {
            let (count, (stride, part)) = match step {
                Step::Constant(index) => (self.b.uint(1), layout.part(index)),
                Step::Dynamic(index) => (index, layout.part(1)),
            };
            value = self.b.advance_address(value, count, stride.into());
            layout = part;
        }
        Ok(value)
    }

    /// The first step of an `OpPtrAccessChain`: as many elements on as the integer `count` says.
    pub(super) fn advance_physical(
        &mut self,
        pointer: &Pointer,
        address: &Address,
        count: Id,
    ) -> Result<Pointer> {
        let count = self.value(count)?;
        ensure!(
            types::is_integer(self.b.ty(count)),
            "its element is no integer"
        );
        if self.b.integer_of(count) == Some(0) {
            return Ok(pointer.clone());
        }
        let count = self.b.convert(count, self.b.scalar(count).with_sign(true));
        let (start, stride) = (self.encode(pointer)?, self.stride_of(address)?);
        let types::Kind::Pointer(_, pointee) = &self.ty(address.pointer_type)?.kind else {
            return Err("the type of its base is no pointer".into());
        };
        // An index leaves the address as it is, and so the same in all lanes, which makes an access much faster.
        if self.b.scalar(count).size() <= 4 && pointee.data().is_ok() {
            let array = Declared::array_behind(address.pointer_type, pointee);
            let index = Step::Dynamic(self.b.convert(count, Scalar::I32));
            return Ok(Pointer::physical(start, address.pointer_type, &array.into()).part(index));
        }
        let value = self.b.advance_address(start, count, stride);
        Ok(Pointer::physical(value, address.pointer_type, pointee))
    }

    pub(super) fn stride_of(&self, address: &Address) -> Result<u64> {
        let stride = self
            .unit
            .decorations
            .of(address.pointer_type)
            .get(Decoration::ArrayStride);
        let lacking = || {
            format!(
                "the type %{} lacks a decoration ArrayStride",
                address.pointer_type
            )
        };
        stride.map(u64::from).ok_or_else(lacking)
    }

    /// `OpConvertUToPtr` or `OpConvertPtrToU`.
    pub(super) fn convert_address(&mut self, result: &Type, operand: Id) -> Result<ValueId> {
        let value = self.value(operand)?;
        let (true, &Type::Scalar(to)) = (
            [self.b.ty(value), result]
                .into_iter()
                .all(types::is_integer),
            result,
        ) else {
            return Err("it converts between an integer and a physical pointer".into());
        };
        let unsigned = self.b.convert(value, self.b.scalar(value).with_sign(false));
        Ok(self.b.convert(unsigned, to))
    }
}
