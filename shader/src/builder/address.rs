//! Arithmetic on device addresses, which are `u64`.

use super::Builder;
use crate::ir::{Binary, Scalar, Type, ValueId};

impl Builder {
    /// The address `count` elements of `stride` bytes further on. `count` is an integer of any type.
    pub fn advance_address(&mut self, address: ValueId, count: ValueId, stride: u64) -> ValueId {
        let count = self.convert(count, Scalar::U64);
        let stride = self.bits(Type::U64, stride);
        let bytes = self.binary(Binary::Multiply, count, stride);
        self.binary(Binary::Add, address, bytes)
    }

    /// The `i64` number of elements of `stride` bytes from the address `from` to the address `to`.
    pub fn address_distance(&mut self, from: ValueId, to: ValueId, stride: u64) -> ValueId {
        let bytes = self.binary(Binary::Subtract, to, from);
        let bytes = self.convert(bytes, Scalar::I64);
        let stride = self.bits(Type::Scalar(Scalar::I64), stride);
        self.binary(Binary::Divide, bytes, stride)
    }
}
