//! Blocks that are declared as plain words, because naga has no type with their layout.

use isogfx_shader::ir::Scalar;
use naga::{GlobalVariable, Handle};

use super::code::{Code, Val, numeric};
use super::fence::Ordering;
use super::types::{SizedType, from_words, to_words, word_count};

/// A block as words.
#[derive(Clone, Copy)]
pub struct Words {
    pub variable: Handle<GlobalVariable>,
    pub shape: Shape,
    pub ordering: Ordering,
}

/// The declaration of a block of [`Words`].
#[derive(Clone, Copy)]
pub enum Shape {
    /// `array<u32>` or `array<atomic<u32>>`, whose last `padding` bytes are not the user's.
    /// `size` is the bytes that are, where the driver would tell more.
    Storage { padding: u8, size: Option<u32> },
    /// `array<vec4<u32>>`, of which `size` bytes are bound.
    Uniform { size: u32 },
    /// A structure of `vec4<u32>` that covers `size` bytes, since push constants hold no arrays.
    PushConstant { size: u32 },
}

/// A byte offset.
#[derive(Clone, Copy, Default)]
pub struct ByteOffset<'c> {
    constant: u32,
    varying: Option<Val<'c>>,
    /// The union of the bits of the strides in `varying`, which tells its alignment.
    strides: u32,
}

impl<'c> ByteOffset<'c> {
    pub fn plus(self, bytes: u32) -> Self {
        Self {
            constant: self.constant.saturating_add(bytes),
            ..self
        }
    }

    pub fn indexed(self, index: Val<'c>, stride: u32) -> Self {
        let bytes = index * stride;
        let varying = Some(self.varying.map_or(bytes, |before| before + bytes));
        Self {
            varying,
            strides: self.strides | stride,
            ..self
        }
    }

    fn bytes(self, code: &'c Code) -> Val<'c> {
        self.varying
            .map_or(code.u32(self.constant), |varying| varying + self.constant)
    }

    /// `offset / unit`.
    fn whole(self, code: &'c Code, unit: u32) -> Val<'c> {
        match self.varying {
            Some(_) => self.bytes(code) >> unit.ilog2(),
            None => code.u32(self.constant / unit),
        }
    }

    /// `offset % unit / step`, as a literal where the strides allow.
    fn within(self, code: &'c Code, unit: u32, step: u32) -> Val<'c> {
        match self.strides % unit {
            0 => code.u32(self.constant % unit / step),
            _ => (self.bytes(code) & (unit - 1)) >> step.ilog2(),
        }
    }
}

impl Shape {
    pub fn declared_type(self, module: &mut naga::Module, atomic: bool) -> SizedType {
        let row = SizedType::numeric(module, naga::Scalar::U32, 4);
        match self {
            Self::Storage { .. } => {
                let word = naga::Scalar::U32;
                let inner = if atomic {
                    naga::TypeInner::Atomic(word)
                } else {
                    numeric(word, 1)
                };
                SizedType {
                    handle: super::code::intern(module, inner),
                    size: 4,
                    align: 4,
                }
                .array(module, None)
            }
            Self::Uniform { size } => row.array(module, Some(size.div_ceil(16))),
            Self::PushConstant { size } => SizedType::structure(
                module,
                &SizedType::pack((0..size.div_ceil(16)).map(|_| row)),
                0,
            ),
        }
    }
}

impl Words {
    /// The number of bytes that are bound.
    fn size(self, code: &Code) -> Val<'_> {
        match self.shape {
            Shape::Storage {
                padding,
                size: None,
            } => code.global(self.variable).array_length() * 4 - u32::from(padding),
            Shape::Storage {
                size: Some(size), ..
            }
            | Shape::Uniform { size }
            | Shape::PushConstant { size } => code.u32(size),
        }
    }

    /// The length of a run-time array.
    pub fn array_length<'c>(self, code: &'c Code, start: ByteOffset<'c>, stride: u32) -> Val<'c> {
        let start = start.bytes(code);
        (self.size(code).max(start) - start) / stride
    }

    /// Whether so many bytes are all inside the bound range, unless that is known to be so.
    pub fn holds<'c>(self, code: &'c Code, offset: ByteOffset<'c>, bytes: u32) -> Option<Val<'c>> {
        let end = offset.plus(bytes);
        match (self.shape, end.varying) {
            (Shape::PushConstant { .. }, _) => None,
            (Shape::Uniform { size }, None) if end.constant <= size => None,
            _ => Some(end.bytes(code).le(self.size(code))),
        }
    }

    /// A pointer to a word of a storage buffer.
    pub fn pointer<'c>(self, code: &'c Code, offset: ByteOffset<'c>) -> Val<'c> {
        self.ordering
            .element(code.global(self.variable), offset.whole(code, 4))
    }

    fn word<'c>(self, code: &'c Code, offset: ByteOffset<'c>) -> Val<'c> {
        let (block, row) = (code.global(self.variable), offset.whole(code, 16));
        let row = match (self.shape, row.known()) {
            (Shape::Storage { .. }, _) => {
                return self.ordering.observe(self.pointer(code, offset).load());
            }
            (Shape::Uniform { size } | Shape::PushConstant { size }, Some(row)) => {
                block.at(row.min(size.div_ceil(16) - 1)).load()
            }
            (Shape::Uniform { .. }, None) => block.index(row).load(),
            (Shape::PushConstant { size }, None) => (1..size.div_ceil(16))
                .fold(block.at(0).load(), |other, at| {
                    row.eq(at).select(block.at(at).load(), other)
                }),
        };
        row.index(offset.within(code, 16, 4))
    }

    pub fn load<'c>(self, code: &'c Code, offset: ByteOffset<'c>, scalar: Scalar) -> Val<'c> {
        let word = |index| {
            let start = offset.plus(4 * index);
            self.word(code, start)
                .or_zero(self.holds(code, start, scalar.size().min(4)))
        };
        let mut words: Vec<_> = (0..word_count(scalar)).map(word).collect();
        if scalar.size() < 4 {
            words[0] = words[0] >> (offset.within(code, 4, 1) * 8);
        }
        from_words(&words, scalar)
    }

    /// Stores a scalar that the range [`holds`](Self::holds).
    pub fn store<'c>(self, offset: ByteOffset<'c>, scalar: Scalar, value: Val<'c>) {
        let code = value.code;

        for (index, word) in (0..).zip(to_words(value, scalar)) {
            let pointer = self.pointer(code, offset.plus(4 * index));
            match scalar.size() {
                size @ ..4 => {
                    self.ordering
                        .store_subword(pointer, offset.within(code, 4, 1), size, word)
                }
                _ => self.ordering.store(pointer, word),
            }
        }
    }
}
