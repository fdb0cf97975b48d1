//! GLSL's scalar and vector types, as the generators choose and spell them.

use std::fmt;

use isogfx_api::Features;
use isogfx_shader::ir::Scalar;

use super::gene::Dice;

/// Each component type, its name, the prefix of its vectors, and what a device needs for it.
const SCALARS: [(Scalar, &str, &str, Features); 12] = [
    (Scalar::Bool, "bool", "b", Features::empty()),
    (Scalar::I32, "int", "i", Features::empty()),
    (Scalar::U32, "uint", "u", Features::empty()),
    (Scalar::F32, "float", "", Features::empty()),
    (Scalar::F64, "double", "d", Features::F64),
    (Scalar::F16, "float16_t", "f16", Features::F16),
    (Scalar::I64, "int64_t", "i64", Features::I64),
    (Scalar::U64, "uint64_t", "u64", Features::I64),
    (Scalar::I16, "int16_t", "i16", Features::SMALL_INTEGERS),
    (Scalar::U16, "uint16_t", "u16", Features::SMALL_INTEGERS),
    (Scalar::I8, "int8_t", "i8", Features::SMALL_INTEGERS),
    (Scalar::U8, "uint8_t", "u8", Features::SMALL_INTEGERS),
];

/// The first lines of every shader that uses these types.
pub(super) const PREAMBLE: &str =
    "#version 450\n#extension GL_EXT_shader_explicit_arithmetic_types : enable\n";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Type {
    pub scalar: Scalar,
    pub width: u32,
}

impl Type {
    pub const fn new(scalar: Scalar, width: u32) -> Self {
        Self { scalar, width }
    }

    /// A type that a device with these features has. The 32-bit ones are the most likely.
    pub fn any(dice: &mut Dice<'_>, features: Features) -> Self {
        let features = if dice.one_in(4) {
            features
        } else {
            Features::empty()
        };
        let rows = SCALARS.iter().filter(|row| features.contains(row.3));
        let scalars: Vec<_> = rows.map(|row| row.0).collect();
        Self::new(dice.pick(&scalars), dice.pick(&[1, 1, 2, 3, 4]))
    }

    pub fn with(self, scalar: Scalar) -> Self {
        Self { scalar, ..self }
    }

    pub fn component(self) -> Self {
        Self { width: 1, ..self }
    }

    /// The name of the matrix that has this type as its columns, if there is one.
    pub fn matrix(self, columns: u32) -> Option<String> {
        let exists = self.scalar.is_float() && self.width > 1;
        exists.then(|| format!("{}mat{columns}x{}", self.names().1, self.width))
    }

    fn names(self) -> (&'static str, &'static str) {
        let row = SCALARS.iter().find(|row| row.0 == self.scalar);
        row.map_or(("", ""), |row| (row.1, row.2))
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.names(), self.width) {
            ((name, _), 1) => f.write_str(name),
            ((_, prefix), width) => write!(f, "{prefix}vec{width}"),
        }
    }
}
