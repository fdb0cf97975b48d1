//! Between a scalar as registers hold it and its bits as memory does.

use isogfx_lanes::{Builder, Op, Value};
use isogfx_shader::ir::{Scalar, Type};

use super::Lowering;
use super::words::{self, Words};

/// The bits of a scalar, zero-extended to whole words.
pub(super) fn encode(b: &mut Builder, scalar: Scalar, held: &[Value]) -> Words {
    let mut bits = Words::from_slice(held);
    bits[0] = match scalar {
        Scalar::Bool => b.with(Op::And, held[0], 1),
        Scalar::I8 => b.with(Op::And, held[0], 0xff),
        Scalar::I16 => b.with(Op::And, held[0], 0xffff),
        Scalar::F32 => b.canonical_nan(held[0]),
        Scalar::F16 => {
            let fixed = b.canonical_nan(held[0]);
            b.pack_half(fixed)
        }
        _ => held[0],
    };
    bits
}

/// The scalar whose bits are the low ones of these words.
pub(super) fn decode(b: &mut Builder, scalar: Scalar, bits: &[Value]) -> Words {
    let mut held = Words::from_slice(&bits[..words::per_scalar(scalar)]);
    held[0] = match scalar {
        Scalar::Bool => {
            let is_false = b.ieq(bits[0], Value::ZERO);
            b.not(is_false)
        }
        Scalar::F16 => b.unpack_half(bits[0]),
        _ => wrap(b, scalar, bits[0]),
    };
    held
}

/// Brings the result of a 32-bit operation into the range or precision of a smaller type.
pub(super) fn wrap(b: &mut Builder, scalar: Scalar, word: Value) -> Value {
    let spare = 32u32.saturating_sub(8 * scalar.size());
    match scalar {
        Scalar::U8 | Scalar::U16 => b.with(Op::And, word, u32::MAX >> spare),
        Scalar::I8 | Scalar::I16 => {
            let high = b.with(Op::Shl, word, spare);
            b.with(Op::ShrS, high, spare)
        }
        Scalar::F16 => b.round_half(word),
        _ => word,
    }
}

/// The same bits as components of another type.
pub(super) fn bitcast(b: &mut Builder, from: Scalar, to: Scalar, value: &[Value]) -> Words {
    let mut packed = Words::new();
    let mut bytes = 0;
    for component in value.chunks(words::per_scalar(from)) {
        for bits in encode(b, from, component) {
            let shifted = b.with(Op::Shl, bits, bytes % 4 * 8);
            let below = if bytes % 4 == 0 { None } else { packed.pop() };
            packed.push(b.or(below.unwrap_or(Value::ZERO), shifted));
            bytes += from.size().min(4);
        }
    }
    let mut result = Words::new();
    for byte in (0..bytes).step_by(to.size() as usize) {
        let mut bits = Words::from_slice(&packed[byte as usize / 4..]);
        bits[0] = b.with(Op::ShrU, bits[0], byte % 4 * 8);
        result.extend(decode(b, to, &bits));
    }
    result
}

impl Lowering<'_> {
    /// A value that may go to memory as it is held. What is loaded counts as having fixed bits.
    pub(super) fn with_fixed_nans(&mut self, ty: &Type, value: &[Value]) -> Words {
        match ty.scalar() {
            Some(Scalar::F16 | Scalar::F32) => {
                value.iter().map(|&it| self.b.canonical_nan(it)).collect()
            }
            Some(_) => value.into(),
            None => {
                let (mut fixed, mut rest) = (Words::new(), value);
                for part in (0..ty.part_count().unwrap_or(0)).map(|part| ty.part(part)) {
                    let held = rest.split_off(..words::count(&part)).unwrap_or_default();
                    fixed.extend(self.with_fixed_nans(&part, held));
                }
                fixed
            }
        }
    }
}
