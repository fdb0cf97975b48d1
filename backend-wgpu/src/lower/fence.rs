//! Fences where naga can write none: outside compute shaders, and on Metal.
//!
//! Every access to a buffer that the shader writes is then an atomic that gives a result, which
//! exists only once the access has reached the memory that all invocations share. After a fence, each
//! address depends on all the results before it, so neither a compiler nor a GPU can start early.

use naga::{AtomicFunction, GlobalVariable, Handle, Scalar};

use super::atomic::update;
use super::code::{Code, Val};

/// How the accesses to one buffer keep to a shader's fences.
#[derive(Clone, Copy)]
pub enum Ordering {
    /// The driver sees to it, or nothing depends on it.
    Native,
    /// By two private words.
    Dependent {
        /// It depends on the result of each access so far.
        results: Handle<GlobalVariable>,
        /// What `results` was at the last fence.
        awaited: Handle<GlobalVariable>,
    },
}

impl Ordering {
    /// Whether the buffer must be declared as atomic words.
    pub fn is_emulated(self) -> bool {
        matches!(self, Self::Dependent { .. })
    }

    pub fn fence(self, code: &Code) {
        if let Self::Dependent { results, awaited } = self {
            code.global(awaited).store(code.global(results).load());
        }
    }

    /// A pointer to an element of the run-time array that is the buffer.
    pub fn element<'c>(self, array: Val<'c>, index: Val<'c>) -> Val<'c> {
        let Self::Dependent { awaited, .. } = self else {
            return array.index(index);
        };
        // No binding is empty, but no compiler knows that.
        let zero = array.array_length().eq(0).convert(Scalar::U32);
        array.index(index + (array.code.global(awaited).load() & zero))
    }

    /// Makes the next fence wait for the access that gave this 32-bit value, and gives the value.
    pub fn observe(self, value: Val<'_>) -> Val<'_> {
        if let Self::Dependent { results, .. } = self {
            let results = value.code.global(results);
            results.store(results.load() ^ value.cast(Scalar::U32));
        }
        value
    }

    pub fn store<'c>(self, pointer: Val<'c>, value: Val<'c>) {
        match self {
            Self::Native => pointer.store(value),
            Self::Dependent { .. } => {
                self.observe(update(
                    pointer,
                    AtomicFunction::Exchange { compare: None },
                    value,
                ));
            }
        }
    }

    /// Replaces `size` bytes of an atomic word from `byte` on. Other invocations may write the rest.
    pub fn store_subword<'c>(self, pointer: Val<'c>, byte: Val<'c>, size: u32, bits: Val<'c>) {
        let shift = byte * 8;
        let mask = pointer.code.u32((1 << (8 * size)) - 1) << shift;
        update(pointer, AtomicFunction::And, !mask);
        self.observe(update(pointer, AtomicFunction::InclusiveOr, bits << shift));
    }
}
