//! Types, and where their parts lie in a buffer.

use std::{rc::Rc, sync::Arc};

use spirv::{Decoration, Dim, ImageFormat, Op, StorageClass};

use super::Translator;
use crate::glsl::limits::{MAX_BLOCK_BYTES, MAX_MEMBERS, MAX_TYPE_SCALARS};
use crate::glsl::{STORAGE_FORMATS, format_scalar};
use crate::ir::{Dimension, ImageClass, ImageType, Layout, Member, Scalar, Struct, Type};
use crate::limits::MAX_TYPE_DEPTH;
use crate::spirv::unit::{Decorations, Operands};
use crate::spirv::{Id, Result, ensure};

/// The type of a pointer that is used as a value.
const VARIABLE_POINTER: Type = Type::Vector(Scalar::U32, 3);

/// The name of the one member that an empty structure gets, since the IR has no empty ones. No
/// other member has this name.
const FILLER: &str = "";

/// A type of the module.
pub struct Declared {
    pub id: Id,
    pub kind: Kind,
    /// What the IR calls it. It is of no account for a type that no variable can have.
    pub ir: Type,
    /// Whether a value can have it: it has a size, and holds no handle.
    is_data: bool,
    /// The scalars in it.
    pub scalars: u64,
    depth: u32,
    /// The members of all the structures in it.
    pub members: u32,
}

/// What the IR's type leaves out.
pub enum Kind {
    Void,
    Function,
    /// A scalar, a vector or a matrix.
    Numeric,
    Array(Rc<Declared>),
    Struct(Vec<Rc<Declared>>),
    Image {
        format: ImageFormat,
        is_subpass_input: bool,
    },
    Sampler,
    Pointer(StorageClass, Rc<Declared>),
    /// A physical pointer that is declared later, so that a structure can hold one to its own type.
    ForwardPointer,
}

impl Declared {
    /// The elements that a physical pointer can count through. Its own type has their stride.
    pub fn array_behind(pointer_type: Id, element: &Rc<Self>) -> Self {
        Self {
            id: pointer_type,
            kind: Kind::Array(element.clone()),
            ir: Type::Array(element.ir.clone().into(), None),
            is_data: false,
            scalars: element.scalars,
            depth: element.depth + 1,
            members: element.members,
        }
    }

    /// The IR's type, if a value can have it.
    pub fn data(&self) -> Result<&Type> {
        ensure!(self.is_data, "no value can have the type %{}", self.id);
        Ok(&self.ir)
    }

    /// Itself or, for an array, the element at the bottom of its arrays.
    pub fn innermost(&self) -> &Self {
        match &self.kind {
            Kind::Array(element) => element.innermost(),
            _ => self,
        }
    }

    pub fn is_handle(&self) -> bool {
        matches!(self.innermost().kind, Kind::Image { .. } | Kind::Sampler)
    }
}

pub fn declares_type(op: Op) -> bool {
    (Op::TypeVoid as u32..=Op::TypeFunction as u32).contains(&(op as u32))
        || op == Op::TypeForwardPointer
}

/// Whether it stands for an empty structure, or has a part that does.
pub fn holds_empty_struct(ty: &Type) -> bool {
    match ty {
        Type::Array(element, _) => holds_empty_struct(element),
        Type::Struct(structure) => {
            is_empty_struct(ty) || (structure.members.iter()).any(|it| holds_empty_struct(&it.ty))
        }
        _ => false,
    }
}

/// Whether it stands for an empty structure.
pub fn is_empty_struct(ty: &Type) -> bool {
    matches!(ty, Type::Struct(structure) if structure.members[0].name == FILLER)
}

/// Whether it is an integer scalar.
pub fn is_integer(ty: &Type) -> bool {
    matches!(ty, Type::Scalar(scalar) if scalar.is_integer())
}

/// The integer type of this many bytes.
pub fn integer(size: u32, signed: bool) -> Option<Scalar> {
    use Scalar::*;
    let mut integers = [I8, U8, I16, U16, I32, U32, I64, U64].into_iter();
    integers.find(|it| it.size() == size && it.is_signed() == signed)
}

/// Whether two types differ only in the signs of their integers and the names of their structures.
pub fn have_one_shape(a: &Type, b: &Type) -> bool {
    match (a, b) {
        _ if a == b => true,
        (Type::Array(a, length), Type::Array(b, other)) => length == other && have_one_shape(a, b),
        (Type::Struct(a), Type::Struct(b)) => {
            let mut pairs = a.members.iter().zip(&b.members);
            a.members.len() == b.members.len() && pairs.all(|(a, b)| have_one_shape(&a.ty, &b.ty))
        }
        _ => {
            let size = |ty: &Type| ty.scalar().filter(|it| it.is_integer()).map(Scalar::size);
            size(a).is_some() && size(a) == size(b) && a.width() == b.width()
        }
    }
}

impl Translator<'_> {
    pub(super) fn declare_type(
        &self,
        id: Id,
        op: Op,
        mut operands: Operands<'_>,
    ) -> Result<Declared> {
        let plain = |kind, ir: Type| Declared {
            id,
            is_data: matches!(
                kind,
                Kind::Numeric | Kind::Pointer(..) | Kind::ForwardPointer
            ),
            scalars: ir.scalar_count(),
            kind,
            ir,
            depth: 0,
            members: 0,
        };
        let declared = match op {
            Op::TypeVoid => plain(Kind::Void, Type::BOOL),
            Op::TypeFunction => plain(Kind::Function, Type::BOOL),
            Op::TypeSampler => plain(Kind::Sampler, Type::Sampler { comparison: false }),
            Op::TypeImage => {
                let (kind, image) = self.image_type(operands)?;
                plain(kind, Type::Image(image))
            }
            Op::TypeSampledImage => {
                let Type::Image(image) = self.ty(operands.word()?)?.ir else {
                    return Err("its operand is no image type".into());
                };
                let kind = Kind::Image {
                    format: ImageFormat::Unknown,
                    is_subpass_input: false,
                };
                let class = ImageClass::Combined;
                plain(kind, Type::Image(ImageType { class, ..image }))
            }
            Op::TypePointer => {
                let class = operands.choice("storage class", StorageClass::from_u32)?;
                let pointee = self.ty(operands.word()?)?;
                let ir = match class {
                    StorageClass::PhysicalStorageBuffer => Type::U64,
                    _ => VARIABLE_POINTER,
                };
                Declared {
                    depth: pointee.depth + 1,
                    ..plain(Kind::Pointer(class, pointee), ir)
                }
            }
            Op::TypeForwardPointer => {
                ensure!(
                    operands.word()? == StorageClass::PhysicalStorageBuffer as u32,
                    "only a physical pointer can be declared in advance"
                );
                plain(Kind::ForwardPointer, Type::U64)
            }
            Op::TypeArray | Op::TypeRuntimeArray => self.array_type(id, op, operands)?,
            Op::TypeStruct => self.struct_type(id, operands)?,
            _ => plain(Kind::Numeric, self.numeric_type(op, operands)?),
        };
        ensure!(
            declared.depth <= MAX_TYPE_DEPTH + u32::from(op == Op::TypePointer),
            "types are nested more than {MAX_TYPE_DEPTH} deep"
        );
        ensure!(
            declared.scalars <= MAX_TYPE_SCALARS,
            "the type has more than {MAX_TYPE_SCALARS} scalars"
        );
        Ok(declared)
    }

    fn numeric_type(&self, op: Op, mut operands: Operands<'_>) -> Result<Type> {
        Ok(match op {
            Op::TypeBool => Type::BOOL,
            Op::TypeInt => {
                let [bits, signed] = operands.words()?;
                let scalar = integer(bits / 8, signed != 0).filter(|_| bits % 8 == 0);
                Type::Scalar(scalar.ok_or_else(|| format!("no integer has {bits} bits"))?)
            }
            Op::TypeFloat => match (operands.word()?, operands.next()) {
                (16, None) => Type::Scalar(Scalar::F16),
                (32, None) => Type::F32,
                (64, None) => Type::Scalar(Scalar::F64),
                _ => return Err("only IEEE floats of 16, 32 and 64 bits are supported".into()),
            },
            Op::TypeVector | Op::TypeMatrix => {
                let (part, count) = (self.ty(operands.word()?)?, operands.word()?);
                ensure!((2..=4).contains(&count), "it has {count} parts, not 2 to 4");
                match (op, &part.kind, &part.ir) {
                    (Op::TypeVector, Kind::Numeric, &Type::Scalar(scalar)) => {
                        Type::Vector(scalar, count as u8)
                    }
                    (Op::TypeMatrix, _, &Type::Vector(scalar, rows)) if scalar.is_float() => {
                        Type::Matrix {
                            scalar,
                            columns: count as u8,
                            rows,
                        }
                    }
                    _ => return Err(format!("its parts cannot have the type %{}", part.id)),
                }
            }
            _ => return Err("this type is not supported".into()),
        })
    }

    fn array_type(&self, id: Id, op: Op, mut operands: Operands<'_>) -> Result<Declared> {
        let element = self.ty(operands.word()?)?;
        ensure!(
            !matches!(element.kind, Kind::Void | Kind::Function),
            "its elements cannot have the type %{}",
            element.id
        );
        let length = (op == Op::TypeArray).then(|| self.integer(operands.word()?));
        let length = length.transpose()?;
        ensure!(length != Some(0), "the array has a length of 0");
        Ok(Declared {
            id,
            ir: Type::Array(element.ir.clone().into(), length.map(|it| it as u32)),
            is_data: element.is_data && length.is_some(),
            scalars: element.scalars.saturating_mul(length.unwrap_or(1)),
            depth: element.depth + 1,
            members: element.members,
            kind: Kind::Array(element),
        })
    }

    fn struct_type(&self, id: Id, operands: Operands<'_>) -> Result<Declared> {
        let types: Vec<_> = operands.map(|id| self.ty(id)).collect::<Result<_>>()?;
        let all_members = types.iter().map(|ty| ty.members + 1).sum();
        ensure!(
            all_members <= MAX_MEMBERS,
            "the structure has more than {MAX_MEMBERS} members"
        );
        let mut members = Vec::new();
        for (index, ty) in (0..).zip(&types) {
            ensure!(
                !ty.is_handle() && !matches!(ty.kind, Kind::Void | Kind::Function),
                "a member cannot have the type %{}",
                ty.id
            );
            let name = self.unit.name(id, Some(index));
            members.push(Member {
                name: name.unwrap_or_else(|| format!("member{index}")),
                ty: ty.ir.clone(),
            });
        }
        if members.is_empty() {
            let (name, ty) = (FILLER.into(), Type::U32);
            members.push(Member { name, ty });
        }
        let structure = Struct {
            name: self.unit.label(id),
            span: self.b.span,
            members,
        };
        Ok(Declared {
            id,
            ir: Type::Struct(structure.into()),
            is_data: types.iter().all(|ty| ty.is_data),
            scalars: types.iter().map(|ty| ty.scalars).sum::<u64>().max(1),
            depth: types.iter().map(|ty| ty.depth).max().unwrap_or(0) + 1,
            members: all_members,
            kind: Kind::Struct(types),
        })
    }

    fn image_type(&self, mut operands: Operands<'_>) -> Result<(Kind, ImageType)> {
        let scalar = match self.ty(operands.word()?)?.ir {
            Type::Scalar(scalar @ (Scalar::F32 | Scalar::I32 | Scalar::U32)) => scalar,
            Type::Scalar(scalar @ (Scalar::I64 | Scalar::U64)) if self.unit.for_driver => scalar,
            _ => return Err("the components of an image must be 32-bit numbers".into()),
        };
        let shape = operands.choice("dimension", Dim::from_u32)?;
        // Vulkan ignores whether the type says that it holds depths: the instructions decide.
        let [_, arrayed, multisampled, sampled] = operands.words()?;
        let (arrayed, multisampled) = (arrayed != 0, multisampled != 0);
        let dimension = match (shape, arrayed, multisampled) {
            (Dim::Dim1D, _, false) => Dimension::D1,
            (Dim::Dim2D, ..) | (Dim::DimSubpassData, false, _) => Dimension::D2,
            (Dim::Dim3D, false, false) => Dimension::D3,
            (Dim::DimCube, _, false) => Dimension::Cube,
            (Dim::DimBuffer, false, false) => Dimension::Buffer,
            _ => return Err("Vulkan has no such image".into()),
        };
        let is_subpass_input = shape == Dim::DimSubpassData;
        let format = operands.choice("image format", ImageFormat::from_u32)?;
        // With `SignExtend` or `ZeroExtend` the type may have the other sign, and the format decides.
        let scalar = match storage_format(format) {
            Some((_, of_format)) if scalar.is_integer() && of_format.is_integer() => {
                scalar.with_sign(of_format.is_signed())
            }
            _ => scalar,
        };
        let kind = Kind::Image {
            format,
            is_subpass_input,
        };
        let image = ImageType {
            class: match sampled {
                2 if !is_subpass_input => ImageClass::Storage,
                _ => ImageClass::Sampled,
            },
            dimension,
            arrayed: arrayed || is_subpass_input && self.unit.layered_subpass_inputs,
            multisampled,
            scalar,
            depth: false,
        };
        Ok((kind, image))
    }

    /// The layout of a block. Only a storage block may end in an array without a length.
    pub(super) fn block_layout(&self, block: &Declared, is_storage: bool) -> Result<Layout> {
        let Kind::Struct(members) = &block.kind else {
            return Err("the type of a buffer must be a structure".into());
        };
        for (index, member) in members.iter().enumerate() {
            match &member.kind {
                Kind::Array(element) if is_storage && index + 1 == members.len() => element.data(),
                _ => member.data(),
            }?;
        }
        self.whole_layout(block)
    }

    /// The layout of what a physical pointer points to.
    pub(super) fn pointee_layout(&self, pointee: &Declared) -> Result<Layout> {
        match &pointee.kind {
            Kind::Struct(_) => return self.block_layout(pointee, true),
            Kind::Array(element) => element.data(),
            _ => pointee.data(),
        }?;
        self.whole_layout(pointee)
    }

    fn whole_layout(&self, ty: &Declared) -> Result<Layout> {
        let (layout, extent) = self.layout(ty, &Decorations::default())?;
        ensure!(
            extent.size <= MAX_BLOCK_BYTES,
            "the block is larger than {MAX_BLOCK_BYTES} bytes"
        );
        Ok(layout)
    }

    /// `member` has the decorations of the member that the type is, or is an element of.
    fn layout(&self, ty: &Declared, member: &Decorations) -> Result<(Layout, Extent)> {
        let decorations = &self.unit.decorations;
        let needed = |of: &Decorations, decoration| {
            let found = of.get(decoration);
            found.ok_or_else(|| format!("the type %{} lacks a decoration {decoration:?}", ty.id))
        };
        match (&ty.kind, &ty.ir) {
            (Kind::Array(element), Type::Array(_, length)) => {
                let stride = needed(decorations.of(ty.id), Decoration::ArrayStride)?;
                strided(self.layout(element, member)?, stride, length.unwrap_or(1))
            }
            (Kind::Struct(types), _) if types.is_empty() => {
                Ok((Layout::Struct([(0, Layout::Scalar)].into()), Extent::EMPTY))
            }
            (Kind::Struct(types), _) => {
                let (mut members, mut whole) = (Vec::new(), Extent::EMPTY);
                for (index, part) in (0..).zip(types) {
                    let member = decorations.of_member(ty.id, index);
                    let offset = needed(member, Decoration::Offset)?;
                    let (layout, extent) = self.layout(part, member)?;
                    whole.size = whole.size.max(extent.end_at(offset, 1)?);
                    whole.alignment = whole.alignment.max(extent.alignment);
                    members.push((offset, layout));
                }
                Ok((Layout::Struct(members.into()), whole))
            }
            (
                Kind::Numeric,
                &Type::Matrix {
                    scalar,
                    columns,
                    rows,
                },
            ) => {
                let mut strides = [needed(member, Decoration::MatrixStride)?, scalar.size()];
                strides.rotate_left(member.has(Decoration::RowMajor).into());
                let column = strided(scalar_layout(scalar), strides[1], rows.into())?;
                strided(column, strides[0], columns.into())
            }
            (Kind::Numeric, &Type::Vector(scalar, width)) => {
                strided(scalar_layout(scalar), scalar.size(), width.into())
            }
            (Kind::Numeric, &Type::Scalar(scalar)) => Ok(scalar_layout(scalar)),
            (Kind::Pointer(..) | Kind::ForwardPointer, &Type::U64) => {
                Ok(scalar_layout(Scalar::U64))
            }
            _ => Err(format!("a buffer cannot hold the type %{}", ty.id)),
        }
    }
}

/// The room that a type takes in a buffer.
#[derive(Clone, Copy)]
struct Extent {
    size: u64,
    /// The size of its largest scalar.
    alignment: u32,
}

impl Extent {
    const EMPTY: Self = Self {
        size: 0,
        alignment: 1,
    };

    /// Where it ends if it starts `count` steps in.
    fn end_at(self, step: u32, count: u32) -> Result<u64> {
        ensure!(
            step.is_multiple_of(self.alignment),
            "the offset or stride {step} is no multiple of {}",
            self.alignment
        );
        Ok(self.size.saturating_add(u64::from(step) * u64::from(count)))
    }
}

fn scalar_layout(scalar: Scalar) -> (Layout, Extent) {
    let extent = Extent {
        size: scalar.size().into(),
        alignment: scalar.size(),
    };
    (Layout::Scalar, extent)
}

fn strided((part, extent): (Layout, Extent), stride: u32, count: u32) -> Result<(Layout, Extent)> {
    ensure!(stride > 0, "a stride is 0");
    let (part, size) = (Arc::new(part), extent.end_at(stride, count - 1)?);
    Ok((Layout::Strided { stride, part }, Extent { size, ..extent }))
}

/// GLSL's name for an image format that is not `Unknown`, and its components.
pub(super) fn storage_format(format: ImageFormat) -> Option<(&'static str, Scalar)> {
    match format {
        ImageFormat::R64ui => Some(("r64ui", Scalar::U64)),
        ImageFormat::R64i => Some(("r64i", Scalar::I64)),
        // `Unknown` is 0, and the table has the others in order.
        _ => {
            let name = STORAGE_FORMATS.get((format as usize).checked_sub(1)?)?;
            Some((name, format_scalar(name)))
        }
    }
}
