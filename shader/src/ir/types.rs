//! Types, constants and memory layouts.

use std::sync::Arc;

/// The type of one component.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[allow(missing_docs, reason = "the names are Rust's own")]
pub enum Scalar {
    Bool,
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    F16,
    F32,
    F64,
}

impl Scalar {
    /// Size in memory, in bytes. A `bool` is stored as a 32-bit 0 or 1.
    pub fn size(self) -> u32 {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 | Self::F16 => 2,
            Self::Bool | Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 => 8,
        }
    }

    /// Whether this is a floating-point type.
    pub fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32 | Self::F64)
    }

    /// Whether this is a signed integer type.
    pub fn is_signed(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }

    /// The signed or the unsigned integer of this integer's size. Any other type stays as it is.
    pub fn with_sign(self, signed: bool) -> Self {
        let pair = match self {
            Self::I8 | Self::U8 => [Self::U8, Self::I8],
            Self::I16 | Self::U16 => [Self::U16, Self::I16],
            Self::I32 | Self::U32 => [Self::U32, Self::I32],
            Self::I64 | Self::U64 => [Self::U64, Self::I64],
            _ => return self,
        };
        pair[usize::from(signed)]
    }

    /// Whether this is an integer type, signed or not.
    pub fn is_integer(self) -> bool {
        self != Self::Bool && !self.is_float()
    }
}

/// The type of a value or variable.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    /// One component.
    Scalar(Scalar),
    /// Two to four components.
    Vector(Scalar, u8),
    /// To a back end, an array of column vectors.
    Matrix {
        /// The type of each component.
        scalar: Scalar,
        /// The number of columns.
        columns: u8,
        /// The size of each column.
        rows: u8,
    },
    /// Elements and their number, which is `None` when the bound buffer decides it.
    Array(Arc<Type>, Option<u32>),
    /// A structure or a block.
    Struct(Arc<Struct>),
    /// A handle to a texture, a storage image or a texel buffer.
    Image(ImageType),
    /// A handle to a sampler that is apart from its texture.
    Sampler {
        /// Whether it was declared as a comparison sampler.
        comparison: bool,
    },
}

/// The type of an image handle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ImageType {
    /// How the shader may use it.
    pub class: ImageClass,
    /// The shape of one layer.
    pub dimension: Dimension,
    /// Whether it has layers.
    pub arrayed: bool,
    /// Whether it has several samples in each texel.
    pub multisampled: bool,
    /// What a read gives: `F32`, `I32` or `U32`, or for the Vulkan driver `I64` or `U64` too.
    pub scalar: Scalar,
    /// Whether it is a GLSL shadow sampler or a WGSL depth texture.
    pub depth: bool,
}

/// How a shader may use an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ImageClass {
    /// A texture with its sampler: `sampler2D`, and also `samplerBuffer`.
    Combined,
    /// A texture alone: `texture2D`, `textureBuffer`.
    Sampled,
    /// Read and written by texel: `image2D`, `imageBuffer`.
    Storage,
}

/// The shape of an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dimension {
    /// A row.
    D1,
    /// A rectangle.
    D2,
    /// A volume.
    D3,
    /// Six square faces.
    Cube,
    /// A texel buffer.
    Buffer,
}

impl Dimension {
    /// The number of integers that find a texel in one layer or face.
    pub fn texel_axes(self) -> u8 {
        match self {
            Self::D1 | Self::Buffer => 1,
            Self::D2 | Self::Cube => 2,
            Self::D3 => 3,
        }
    }

    /// The number of floats that find a point to sample in one layer. A cube takes a direction.
    pub fn sample_axes(self) -> u8 {
        self.texel_axes() + u8::from(self == Self::Cube)
    }
}

/// A structure type.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Struct {
    /// The name in the source.
    pub name: String,
    /// Where it is declared, which tells apart two structures that look alike.
    pub span: super::Span,
    /// The members, in order.
    pub members: Vec<Member>,
}

/// A member of a [`Struct`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Member {
    /// The name in the source.
    pub name: String,
    /// Its type.
    pub ty: Type,
}

impl Type {
    /// `bool`.
    pub const BOOL: Self = Self::Scalar(Scalar::Bool);
    /// `int`.
    pub const I32: Self = Self::Scalar(Scalar::I32);
    /// `uint`.
    pub const U32: Self = Self::Scalar(Scalar::U32);
    /// `uint64_t`, which is also the type of a device address.
    pub const U64: Self = Self::Scalar(Scalar::U64);
    /// `float`.
    pub const F32: Self = Self::Scalar(Scalar::F32);

    /// A scalar if `size` is 1, else a vector.
    pub fn vector(scalar: Scalar, size: u8) -> Self {
        match size {
            1 => Self::Scalar(scalar),
            _ => Self::Vector(scalar, size),
        }
    }

    /// The component type of a scalar, vector or matrix.
    pub fn scalar(&self) -> Option<Scalar> {
        match *self {
            Self::Scalar(scalar) | Self::Vector(scalar, _) | Self::Matrix { scalar, .. } => {
                Some(scalar)
            }
            _ => None,
        }
    }

    /// The number of components of a scalar or vector.
    pub fn width(&self) -> Option<u8> {
        match *self {
            Self::Scalar(_) => Some(1),
            Self::Vector(_, size) => Some(size),
            _ => None,
        }
    }

    /// How many direct parts a vector, matrix, sized array or structure has.
    pub fn part_count(&self) -> Option<u32> {
        match self {
            Self::Vector(_, count) | Self::Matrix { columns: count, .. } => Some((*count).into()),
            Self::Array(_, length) => *length,
            Self::Struct(ty) => Some(ty.members.len() as u32),
            Self::Scalar(_) | Self::Image(_) | Self::Sampler { .. } => None,
        }
    }

    /// How many scalars or handles it holds in all. An array without a length counts one element.
    pub fn scalar_count(&self) -> u64 {
        match self {
            Self::Scalar(_) | Self::Image(_) | Self::Sampler { .. } => 1,
            Self::Vector(_, size) => (*size).into(),
            Self::Matrix { columns, rows, .. } => (columns * rows).into(),
            Self::Array(element, length) => element
                .scalar_count()
                .saturating_mul(length.unwrap_or(1).into()),
            Self::Struct(ty) => {
                let counts = ty.members.iter().map(|member| member.ty.scalar_count());
                counts.fold(0, u64::saturating_add)
            }
        }
    }

    /// The type of a component, column, element or member. Only a structure looks at `index`.
    ///
    /// # Panics
    ///
    /// If the type has no parts.
    pub fn part(&self, index: u32) -> Self {
        match self {
            Self::Vector(scalar, _) => Self::Scalar(*scalar),
            Self::Matrix { scalar, rows, .. } => Self::Vector(*scalar, *rows),
            Self::Array(element, _) => (**element).clone(),
            Self::Struct(ty) => ty.members[index as usize].ty.clone(),
            _ => panic!("{self:?} has no parts"),
        }
    }
}

/// A value known at compile time. Its type is kept beside it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Constant {
    /// The bits of a scalar, zero-extended. A `bool` is 0 or 1.
    Scalar(u64),
    /// The direct parts of a vector, matrix, array or structure.
    Composite(Arc<[Constant]>),
    /// Zero in every component, whatever the type.
    Zero,
}

impl Constant {
    /// A direct part. A scalar is its own part.
    pub fn part(&self, index: u32) -> &Self {
        match self {
            Self::Composite(parts) => &parts[index as usize],
            Self::Scalar(_) | Self::Zero => self,
        }
    }

    /// The bits of a scalar.
    pub fn bits(&self) -> u64 {
        match self {
            Self::Scalar(bits) => *bits,
            Self::Composite(_) | Self::Zero => 0,
        }
    }
}

/// Where the parts of a [`Type`] lie in a buffer. It has the same shape as that type.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Layout {
    /// One component.
    Scalar,
    /// The parts of a vector, matrix or array: part `i` starts `i * stride` bytes in.
    ///
    /// A row-major matrix needs no case of its own: its columns are one component apart, and the
    /// components of a column are one matrix stride apart.
    Strided {
        /// Bytes from one part to the next.
        stride: u32,
        /// The layout of each part.
        part: Arc<Layout>,
    },
    /// The byte offset and layout of each member.
    Struct(Arc<[(u32, Layout)]>),
}

impl Layout {
    /// The byte offset and the layout of part `index`.
    ///
    /// # Panics
    ///
    /// On a scalar.
    pub fn part(&self, index: u32) -> (u32, &Layout) {
        match self {
            Self::Strided { stride, part } => (stride.saturating_mul(index), part),
            Self::Struct(members) => (members[index as usize].0, &members[index as usize].1),
            Self::Scalar => panic!("a scalar has no parts"),
        }
    }
}
