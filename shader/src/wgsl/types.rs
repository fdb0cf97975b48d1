//! WGSL's types, their automatic conversions, and their counterparts in the IR.

use std::fmt;
use std::rc::Rc;
use std::sync::Arc;

use crate::ir::{self, Access, Dimension, ImageClass, ImageType, Layout, Scalar, Span, Type};

use super::varying::Connection;

/// The type of one component.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Leaf {
    Concrete(Scalar),
    /// That of `1`. It is computed as an `i64`, and only at compile time.
    AbstractInt,
    /// That of `1.0`. It is computed as an `f64`, and only at compile time.
    AbstractFloat,
}

impl Leaf {
    pub const BOOL: Self = Self::Concrete(Scalar::Bool);
    pub const I32: Self = Self::Concrete(Scalar::I32);
    pub const U32: Self = Self::Concrete(Scalar::U32);
    pub const F32: Self = Self::Concrete(Scalar::F32);

    /// What holds it in the IR.
    pub fn scalar(self) -> Scalar {
        match self {
            Self::Concrete(scalar) => scalar,
            Self::AbstractInt => Scalar::I64,
            Self::AbstractFloat => Scalar::F64,
        }
    }

    pub fn is_abstract(self) -> bool {
        !matches!(self, Self::Concrete(_))
    }

    /// What it becomes where nothing asks for another type.
    pub fn concrete(self) -> Self {
        match self {
            Self::Concrete(_) => self,
            Self::AbstractInt => Self::I32,
            Self::AbstractFloat => Self::F32,
        }
    }

    pub fn converts_to(self, to: Self) -> bool {
        match self {
            Self::Concrete(_) => self == to,
            Self::AbstractInt => to != Self::BOOL,
            Self::AbstractFloat => to.scalar().is_float(),
        }
    }

    /// The one of two that the other converts to.
    pub fn common(self, other: Self) -> Option<Self> {
        let pairs = [(self, other), (other, self)];
        let found = pairs.into_iter().find(|(from, to)| from.converts_to(*to));
        found.map(|(_, to)| to)
    }
}

/// The type of a value, or of what a variable holds.
#[derive(Clone, PartialEq)]
pub enum Ty {
    /// A scalar if the width is 1, else a vector.
    Numbers(Leaf, u8),
    /// Its components, columns and rows.
    Matrix(Leaf, u8, u8),
    Atomic(Scalar),
    Array(Rc<Ty>, Length),
    Struct(Rc<Struct>),
    /// The result of a built-in function, whose first member has these components and this width.
    Pair(Pair, Leaf, u8),
    Pointer(Rc<Ty>, AddressSpace, Access),
    Texture(Texture),
    Sampler {
        comparison: bool,
    },
    /// Resources and their number, which is 0 if the pipeline's layout decides it.
    BindingArray(Rc<Ty>, u32),
}

/// The length of an array.
#[derive(Clone, Copy, PartialEq)]
pub enum Length {
    Fixed(u32),
    /// The override or expression that gives it, and its value once overrides have theirs.
    Override(Span, Option<u32>),
    /// The bound buffer decides it.
    Runtime,
}

/// A structure that a built-in function returns.
#[derive(Clone, Copy, PartialEq)]
pub enum Pair {
    Frexp,
    Modf,
    CompareExchange,
}

impl Pair {
    pub fn member_names(self) -> [&'static str; 2] {
        match self {
            Self::Frexp => ["fract", "exp"],
            Self::Modf => ["fract", "whole"],
            Self::CompareExchange => ["old_value", "exchanged"],
        }
    }
}

/// A declared structure. What takes a walk through its members is worked out once.
pub struct Struct {
    pub ir: Arc<ir::Struct>,
    pub members: Vec<Field>,
    /// The position of each member, by name.
    pub positions: rustc_hash::FxHashMap<String, u32>,
    pub layout: Layout,
    /// Why it breaks the stricter rules for the layout of uniform buffers, if it does.
    pub uniform_misfit: Option<String>,
    pub facts: Facts,
}

impl PartialEq for Struct {
    fn eq(&self, other: &Self) -> bool {
        self.ir.span == other.ir.span
    }
}

/// A member, a parameter or a function's result.
#[derive(Clone)]
pub struct Field {
    pub name: Span,
    pub ty: Ty,
    /// Its `@location` or `@builtin`.
    pub connection: Option<Connection>,
}

/// The room that a type takes in memory, and what it holds.
#[derive(Clone, Copy, Default)]
pub struct Facts {
    /// In bytes. An array whose length is open counts one element.
    pub size: u64,
    pub alignment: u64,
    /// Arrays and structures inside one another.
    pub depth: u32,
    /// The members of all the structures in it.
    pub members: u32,
    pub holds: Holds,
}

bitflags::bitflags! {
    /// What restricts the use of a type that is or contains it.
    #[derive(Clone, Copy, Default, PartialEq)]
    pub struct Holds: u8 {
        const BOOL = 1;
        const ATOMIC = 1 << 1;
        const ARRAY = 1 << 2;
        const RUNTIME_ARRAY = 1 << 3;
        const OVERRIDE_ARRAY = 1 << 4;
        /// A pointer, a texture, a sampler or an array of resources.
        const OPAQUE = 1 << 5;
        /// What keeps a type from being that of a value.
        const NO_VALUE = Self::ATOMIC.bits() | Self::RUNTIME_ARRAY.bits()
            | Self::OVERRIDE_ARRAY.bits() | Self::OPAQUE.bits();
    }
}

impl Holds {
    /// One of them, in words.
    pub fn describe(self) -> Option<&'static str> {
        let kinds = [
            (Self::OPAQUE, "pointers, textures or samplers"),
            (Self::RUNTIME_ARRAY, "arrays without a length"),
            (Self::OVERRIDE_ARRAY, "arrays whose length is an override"),
            (Self::ATOMIC, "atomics"),
            (Self::BOOL, "a `bool`"),
            (Self::ARRAY, "arrays"),
        ];
        let found = kinds.into_iter().find(|(kind, _)| self.contains(*kind));
        found.map(|(_, words)| words)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum AddressSpace {
    Function,
    Private,
    Workgroup,
    Uniform,
    Storage,
    Immediate,
    Handle,
}

impl AddressSpace {
    /// Those that a shader can name.
    pub const NAMED: [Self; 6] = [
        Self::Function,
        Self::Private,
        Self::Workgroup,
        Self::Uniform,
        Self::Storage,
        Self::Immediate,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Function => "function",
            Self::Private => "private",
            Self::Workgroup => "workgroup",
            Self::Uniform => "uniform",
            Self::Storage => "storage",
            Self::Immediate => "immediate",
            Self::Handle => "handle",
        }
    }

    pub fn default_access(self) -> Access {
        let write = matches!(self, Self::Function | Self::Private | Self::Workgroup);
        Access { read: true, write }
    }
}

/// The type of a texture.
#[derive(Clone, Copy, PartialEq)]
pub struct Texture {
    /// For an external texture, the type of each plane.
    pub image: ImageType,
    pub external: bool,
    /// A storage texture's texel format.
    pub format: Option<&'static str>,
    pub access: Access,
    /// Whether its access mode is wgpu's `atomic`.
    pub atomic: bool,
}

impl Texture {
    pub fn sampled(image: ImageType) -> Self {
        Self {
            image,
            external: false,
            format: None,
            access: Access::READ,
            atomic: false,
        }
    }

    pub fn has_levels(self) -> bool {
        self.format.is_none() && !self.image.multisampled && !self.external
    }
}

impl Ty {
    pub const BOOL: Self = Self::Numbers(Leaf::BOOL, 1);
    pub const U32: Self = Self::Numbers(Leaf::U32, 1);
    pub const F32: Self = Self::Numbers(Leaf::F32, 1);

    /// The components and the width of a scalar or vector.
    pub fn numbers(&self) -> Option<(Leaf, u8)> {
        match *self {
            Self::Numbers(leaf, width) => Some((leaf, width)),
            _ => None,
        }
    }

    /// The component type that automatic conversions change.
    pub fn leaf(&self) -> Option<Leaf> {
        match self {
            Self::Numbers(leaf, _) | Self::Matrix(leaf, ..) | Self::Pair(_, leaf, _) => Some(*leaf),
            Self::Array(element, _) => element.leaf(),
            _ => None,
        }
    }

    /// The same shape with other components.
    pub fn with_leaf(&self, leaf: Leaf) -> Self {
        match *self {
            Self::Numbers(_, width) => Self::Numbers(leaf, width),
            Self::Matrix(_, columns, rows) => Self::Matrix(leaf, columns, rows),
            Self::Pair(pair, _, width) => Self::Pair(pair, leaf, width),
            Self::Array(ref element, length) => Self::Array(element.with_leaf(leaf).into(), length),
            _ => self.clone(),
        }
    }

    pub fn is_abstract(&self) -> bool {
        self.leaf().is_some_and(Leaf::is_abstract)
    }

    /// Whether a value of this type serves where one of type `to` is wanted.
    pub fn converts_to(&self, to: &Self) -> bool {
        match (self.leaf(), to.leaf()) {
            (Some(from), Some(leaf)) if from != leaf => {
                from.converts_to(leaf) && self.with_leaf(leaf) == *to
            }
            _ => self == to,
        }
    }

    /// The type of a component, column, element or member. Only structures look at `index`.
    pub fn part(&self, index: u32) -> Self {
        match *self {
            Self::Numbers(leaf, _) => Self::Numbers(leaf, 1),
            Self::Matrix(leaf, _, rows) => Self::Numbers(leaf, rows),
            Self::Array(ref element, _) | Self::BindingArray(ref element, _) => Ty::clone(element),
            Self::Struct(ref ty) => ty.members[index as usize].ty.clone(),
            Self::Pair(pair, leaf, width) => {
                let leaf = match (pair, index) {
                    (Pair::Modf, _) | (_, 0) => leaf,
                    (Pair::Frexp, _) if leaf.is_abstract() => Leaf::AbstractInt,
                    (Pair::Frexp, _) => Leaf::I32,
                    (Pair::CompareExchange, _) => Leaf::BOOL,
                };
                Self::Numbers(leaf, width)
            }
            _ => self.clone(),
        }
    }

    /// `None` unless it can be indexed. Then its number of parts, if that is known.
    pub fn index_range(&self) -> Option<Option<u32>> {
        Some(match *self {
            Self::Numbers(_, count @ 2..) | Self::Matrix(_, count, _) => Some(count.into()),
            Self::Array(_, Length::Fixed(count)) => Some(count),
            Self::Array(_, Length::Override(_, count)) => count,
            Self::Array(_, Length::Runtime) => None,
            Self::BindingArray(_, count) => (count > 0).then_some(count),
            _ => return None,
        })
    }

    /// Whether values can have this type.
    pub fn is_constructible(&self) -> bool {
        !self.facts().holds.intersects(Holds::NO_VALUE)
    }

    pub fn facts(&self) -> Facts {
        let plain = |size: u64, alignment, holds| Facts {
            size,
            alignment,
            holds,
            ..Facts::default()
        };
        match self {
            Self::Numbers(leaf, width) => {
                let size = u64::from(leaf.concrete().scalar().size()) * u64::from(*width);
                let mut holds = Holds::empty();
                holds.set(Holds::BOOL, *leaf == Leaf::BOOL);
                plain(size, size.next_power_of_two(), holds)
            }
            Self::Matrix(_, columns, _) => {
                let alignment = self.part(0).facts().alignment;
                plain(alignment * u64::from(*columns), alignment, Holds::empty())
            }
            Self::Atomic(scalar) => {
                plain(scalar.size().into(), scalar.size().into(), Holds::ATOMIC)
            }
            Self::Array(element, length) => {
                let (count, own) = match *length {
                    Length::Fixed(count) => (count, Holds::empty()),
                    Length::Override(_, count) => (count.unwrap_or(1), Holds::OVERRIDE_ARRAY),
                    Length::Runtime => (1, Holds::RUNTIME_ARRAY),
                };
                let element = element.facts();
                Facts {
                    size: element.stride().saturating_mul(count.into()),
                    depth: element.depth + 1,
                    holds: element.holds | Holds::ARRAY | own,
                    ..element
                }
            }
            Self::Struct(ty) => ty.facts,
            Self::Pair(..) => {
                let first = self.part(0).facts();
                plain(2 * first.stride(), first.alignment, Holds::empty())
            }
            _ => plain(4, 4, Holds::OPAQUE),
        }
    }

    /// Where its parts lie in a buffer.
    pub fn layout(&self) -> Layout {
        match self {
            Self::Numbers(_, 2..) | Self::Matrix(..) | Self::Array(..) => {
                let part = self.part(0);
                Layout::Strided {
                    stride: part.facts().stride() as u32,
                    part: part.layout().into(),
                }
            }
            Self::Struct(ty) => ty.layout.clone(),
            _ => Layout::Scalar,
        }
    }

    /// The type in the IR, where an atomic or a pointer is the type that it holds.
    pub fn ir(&self) -> Type {
        match *self {
            Self::Numbers(leaf, width) => Type::vector(leaf.scalar(), width),
            Self::Matrix(leaf, columns, rows) => Type::Matrix {
                scalar: leaf.scalar(),
                columns,
                rows,
            },
            Self::Atomic(scalar) => Type::Scalar(scalar),
            Self::Array(ref element, Length::Runtime) | Self::BindingArray(ref element, 0) => {
                Type::Array(element.ir().into(), None)
            }
            Self::Array(ref element, _) | Self::BindingArray(ref element, _) => {
                let count = self.index_range().flatten().unwrap_or(1);
                Type::Array(element.ir().into(), Some(count))
            }
            Self::Struct(ref ty) => Type::Struct(ty.ir.clone()),
            Self::Pair(pair, ..) => {
                let member = |(name, index): (&str, u32)| ir::Member {
                    name: name.into(),
                    ty: self.part(index).ir(),
                };
                Type::Struct(Arc::new(ir::Struct {
                    name: self.to_string(),
                    span: Span::default(),
                    members: pair
                        .member_names()
                        .into_iter()
                        .zip(0..)
                        .map(member)
                        .collect(),
                }))
            }
            Self::Pointer(ref target, ..) => target.ir(),
            Self::Texture(texture) => Type::Image(texture.image),
            Self::Sampler { comparison } => Type::Sampler { comparison },
        }
    }
}

impl Facts {
    /// Bytes from one element of an array to the next.
    pub fn stride(self) -> u64 {
        self.size.next_multiple_of(self.alignment)
    }
}

impl fmt::Display for Leaf {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Concrete(scalar) => f.write_str(&format!("{scalar:?}").to_lowercase()),
            Self::AbstractInt => f.write_str("AbstractInt"),
            Self::AbstractFloat => f.write_str("AbstractFloat"),
        }
    }
}

fn access_name(access: Access) -> &'static str {
    match (access.read, access.write) {
        (true, true) => "read_write",
        (true, false) => "read",
        (false, _) => "write",
    }
}

/// As a shader writes it.
impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Numbers(leaf, 1) => leaf.fmt(f),
            Self::Numbers(leaf, width) => write!(f, "vec{width}<{leaf}>"),
            Self::Matrix(leaf, columns, rows) => write!(f, "mat{columns}x{rows}<{leaf}>"),
            Self::Atomic(scalar) => write!(f, "atomic<{}>", Leaf::Concrete(*scalar)),
            Self::Array(element, Length::Fixed(count)) => write!(f, "array<{element}, {count}>"),
            Self::Array(element, Length::Override(..)) => write!(f, "array<{element}, override>"),
            Self::Array(element, Length::Runtime) => write!(f, "array<{element}>"),
            Self::Struct(ty) => f.write_str(&ty.ir.name),
            Self::Pair(Pair::Frexp, ..) => write!(f, "frexp_result<{}>", self.part(0)),
            Self::Pair(Pair::Modf, ..) => write!(f, "modf_result<{}>", self.part(0)),
            Self::Pair(_, leaf, _) => write!(f, "atomic_compare_exchange_result<{leaf}>"),
            Self::Pointer(target, AddressSpace::Storage, access) => {
                write!(f, "ptr<storage, {target}, {}>", access_name(*access))
            }
            Self::Pointer(target, space, _) => write!(f, "ptr<{}, {target}>", space.name()),
            Self::Texture(texture) => texture.fmt(f),
            Self::Sampler { comparison: false } => f.write_str("sampler"),
            Self::Sampler { comparison: true } => f.write_str("sampler_comparison"),
            Self::BindingArray(element, 0) => write!(f, "binding_array<{element}>"),
            Self::BindingArray(element, count) => write!(f, "binding_array<{element}, {count}>"),
        }
    }
}

impl fmt::Display for Texture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.external {
            return f.write_str("texture_external");
        }
        let image = self.image;
        let shape = match image.dimension {
            Dimension::D1 | Dimension::Buffer => "1d",
            Dimension::D2 => "2d",
            Dimension::D3 => "3d",
            Dimension::Cube => "cube",
        };
        let words = [
            (true, "texture"),
            (image.class == ImageClass::Storage, "storage"),
            (image.depth, "depth"),
            (image.multisampled, "multisampled"),
            (true, shape),
            (image.arrayed, "array"),
        ];
        let words: Vec<_> = words.iter().filter(|it| it.0).map(|it| it.1).collect();
        f.write_str(&words.join("_"))?;
        match self.format {
            Some(format) if self.atomic => write!(f, "<{format}, atomic>"),
            Some(format) => write!(f, "<{format}, {}>", access_name(self.access)),
            None if image.depth => Ok(()),
            None => write!(f, "<{}>", Leaf::Concrete(image.scalar)),
        }
    }
}
