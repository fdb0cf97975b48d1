//! Where the members of a block lie in memory.

use std::sync::Arc;

use crate::ir::{Layout, Scalar, Type};

/// A set of rules for offsets and strides.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Packing {
    Std140,
    Std430,
    Scalar,
}

/// How a member of a block is laid out, with all that is inside it.
#[derive(Clone, Copy, Debug)]
pub struct Rules {
    pub packing: Packing,
    pub row_major: bool,
}

/// A type's layout and the room that it takes. The caller refuses sizes past 32 bits.
pub struct Extent {
    pub layout: Layout,
    pub size: u64,
    pub alignment: u64,
}

impl Rules {
    /// The extent of a type that holds no handle. An array without a length counts as one element.
    pub fn extent(self, ty: &Type) -> Extent {
        match *ty {
            Type::Vector(scalar, size) => self.vector(scalar, size),
            Type::Matrix {
                scalar,
                columns,
                rows,
            } if self.row_major => {
                let (mut extent, stride) = self.array(self.vector(scalar, columns), rows.into());
                extent.layout = strided(scalar.size().into(), strided(stride, Layout::Scalar));
                extent
            }
            Type::Matrix {
                scalar,
                columns,
                rows,
            } => self.array(self.vector(scalar, rows), columns.into()).0,
            Type::Array(ref element, length) => {
                self.array(self.extent(element), length.unwrap_or(1)).0
            }
            Type::Struct(ref ty) => {
                let (mut end, mut alignment) = (0u64, self.least_alignment());
                let members = ty.members.iter().map(|member| {
                    let extent = self.extent(&member.ty);
                    let offset = end.next_multiple_of(extent.alignment);
                    end = offset + extent.size;
                    alignment = alignment.max(extent.alignment);
                    (offset as u32, extent.layout)
                });
                let layout = Layout::Struct(members.collect());
                Extent {
                    layout,
                    size: self.padded(end, alignment),
                    alignment,
                }
            }
            _ => {
                let size = ty.scalar().map_or(4, Scalar::size).into();
                Extent {
                    layout: Layout::Scalar,
                    size,
                    alignment: size,
                }
            }
        }
    }

    fn vector(self, scalar: Scalar, components: u8) -> Extent {
        let unit = u64::from(scalar.size());
        let size = unit * u64::from(components);
        Extent {
            layout: strided(unit, Layout::Scalar),
            size,
            alignment: if self.packing == Packing::Scalar {
                unit
            } else {
                size.next_power_of_two()
            },
        }
    }

    /// The extent of an array, and its stride.
    fn array(self, element: Extent, length: u32) -> (Extent, u64) {
        let alignment = element.alignment.max(self.least_alignment());
        let stride = element.size.next_multiple_of(alignment);
        let size = stride * u64::from(length - 1) + self.padded(element.size, alignment);
        (
            Extent {
                layout: strided(stride, element.layout),
                size,
                alignment,
            },
            stride,
        )
    }

    /// The least alignment of an array or a structure.
    fn least_alignment(self) -> u64 {
        if self.packing == Packing::Std140 {
            16
        } else {
            1
        }
    }

    /// Only the scalar rules let the next member use the padding at the end.
    fn padded(self, size: u64, alignment: u64) -> u64 {
        if self.packing == Packing::Scalar {
            size
        } else {
            size.next_multiple_of(alignment)
        }
    }
}

fn strided(stride: u64, part: Layout) -> Layout {
    Layout::Strided {
        stride: stride as u32,
        part: Arc::new(part),
    }
}
