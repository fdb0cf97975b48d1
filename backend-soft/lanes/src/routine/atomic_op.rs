//! What an atomic does to one word.

use std::sync::atomic::Ordering::Relaxed;

use crate::memory::Words;
use crate::op::Op;

/// How an atomic combines a word with its operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AtomicOp {
    /// `IAdd`, `FAdd`, a minimum, a maximum or a bitwise operation.
    Apply(Op),
    /// The operand.
    Exchange,
    /// The operand, if the word equals the extra value.
    CompareExchange,
    /// The word with so many of its bytes replaced by the operand's lowest, from the bit that the
    /// extra value names. It is a plain store, which meets no other thread's bytes.
    StoreBytes(u8),
}

/// Runs code in which the [`AtomicOp`] in a variable is a constant, so that a loop need not ask.
macro_rules! specialize {
    ($op:ident => $code:expr) => {{
        use $crate::{AtomicOp::*, Op::*};
        specialize!($op => $code; Apply(IAdd), Apply(IMin), Apply(IMax), Apply(UMin), Apply(UMax),
            Apply(And), Apply(Or), Apply(Xor), Apply(FAdd), Exchange, CompareExchange)
    }};
    ($op:ident => $code:expr; $($known:expr),*) => {
        $(if $op == $known {
            let $op = $known;
            $code
        } else)* {
            $code
        }
    };
}
pub(super) use specialize;

impl AtomicOp {
    /// Whether a series of them gives one result in any order.
    pub(crate) fn commutes(self) -> bool {
        use Op::*;
        matches!(
            self,
            Self::Apply(IAdd | IMin | IMax | UMin | UMax | And | Or | Xor)
        )
    }

    /// Updates a word that no other thread is at, and gives what it was.
    #[inline(always)]
    pub(super) fn apply_alone(
        self,
        words: Words<'_>,
        address: u32,
        operand: u32,
        extra: u32,
    ) -> u32 {
        let Some(word) = words.writable(address) else {
            return 0;
        };
        let old = word.load(Relaxed);
        word.store(self.apply(old, operand, extra), Relaxed);
        old
    }

    /// What it makes of a 64-bit integer.
    ///
    /// # Panics
    ///
    /// If it is no operation on integers.
    pub fn apply_wide(self, old: u64, operand: u64, extra: u64) -> u64 {
        let signed = |bits: &u64| bits.cast_signed();
        match self {
            Self::Apply(Op::IAdd) => old.wrapping_add(operand),
            Self::Apply(Op::IMin) => std::cmp::min_by_key(old, operand, signed),
            Self::Apply(Op::IMax) => std::cmp::max_by_key(old, operand, signed),
            Self::Apply(Op::UMin) => old.min(operand),
            Self::Apply(Op::UMax) => old.max(operand),
            Self::Apply(Op::And) => old & operand,
            Self::Apply(Op::Or) => old | operand,
            Self::Apply(Op::Xor) => old ^ operand,
            Self::CompareExchange if old != extra => old,
            Self::CompareExchange | Self::Exchange => operand,
            _ => panic!("{self:?} has no 64-bit form"),
        }
    }

    /// What it makes of a word.
    #[inline(always)]
    pub fn apply(self, word: u32, operand: u32, extra: u32) -> u32 {
        match self {
            Self::Apply(op) => op.evaluate([word, operand, 0]),
            Self::CompareExchange => std::hint::select_unpredictable(word == extra, operand, word),
            Self::Exchange => operand,
            Self::StoreBytes(_) => unreachable!("it reads no word"),
        }
    }
}
