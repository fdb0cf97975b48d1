//! Reads the bytes of a storage block as the types that a shader declares.

use std::{fmt::Write, ops::Range};

use isogfx_api::Numeric;
use isogfx_compare::{Element, Layout, Ordered};
use isogfx_shader::ir::{self, Scalar, Type};

/// A storage block as a shader declares it.
pub struct Block {
    pub name: String,
    pub ty: Type,
    pub layout: ir::Layout,
    /// What the order of atomics can do to each of its [members](member_count).
    pub ordered: Vec<Ordered>,
}

/// Some bytes of an output that are compared by themselves.
pub struct Part {
    pub range: Range<usize>,
    pub layout: Layout,
    pub ordered: Ordered,
}

/// How many members a type has, if those of a struct within it count as its own. An array is one.
pub fn member_count(ty: &Type) -> usize {
    match ty {
        Type::Struct(declared) => declared.members.iter().map(|it| member_count(&it.ty)).sum(),
        _ => 1,
    }
}

impl Block {
    /// Each array of the block and each member that is in none, with its bytes in a binding of
    /// `size` bytes. The last element may reach past those.
    pub fn members(&self, size: usize) -> Vec<Part> {
        let mut members = Vec::new();
        add_members(&self.ty, &self.layout, 0..size, &mut members);
        let parts = members.into_iter().zip(&self.ordered);
        parts
            .map(|((range, layout), &ordered)| Part {
                range,
                layout,
                ordered,
            })
            .filter(|part| !part.layout.element.values.is_empty())
            .collect()
    }

    /// The expression for the scalar that holds a byte, and its type.
    pub fn scalar_at(&self, byte: usize) -> Option<(String, Element)> {
        let mut path = self.name.clone();
        let scalar = scalar_at(&self.ty, &self.layout, byte, &mut path)?;
        Some((path, element_of(&Type::Scalar(scalar), &ir::Layout::Scalar)))
    }
}

/// Adds the members of a value that starts at `room.start`, in a binding that ends at `room.end`.
fn add_members(
    ty: &Type,
    layout: &ir::Layout,
    room: Range<usize>,
    members: &mut Vec<(Range<usize>, Layout)>,
) {
    let (element, count) = match ty {
        Type::Struct(declared) => {
            for (index, member) in (0..).zip(&declared.members) {
                let (offset, layout) = layout.part(index);
                add_members(
                    &member.ty,
                    layout,
                    room.start + offset as usize..room.end,
                    members,
                );
            }
            return;
        }
        Type::Array(ty, length) => {
            let (stride, layout) = layout.part(1);
            let mut element = element_of(ty, layout);
            element.size = element.size.max(stride as usize);
            (element, length.map_or(usize::MAX, |it| it as usize))
        }
        _ => (element_of(ty, layout), 1),
    };
    let size = count.min(room.len().div_ceil(element.size.max(1))) * element.size;
    members.push((room.start..room.start + size, Layout::buffer(element)));
}

fn element_of(ty: &Type, layout: &ir::Layout) -> Element {
    if let Type::Scalar(scalar) = *ty {
        let numeric = match scalar {
            _ if scalar.is_float() => Numeric::Float,
            _ if scalar.is_signed() => Numeric::Sint,
            _ => Numeric::Uint,
        };
        return Element::scalar(numeric, scalar.size() as usize);
    }
    let mut element = Element::empty_struct();
    for index in 0..ty.part_count().unwrap_or(0) {
        let ((offset, layout), size) = (layout.part(index), element.size);
        element.append(&element_of(&ty.part(index), layout), offset as usize);
        // Members need not be declared in the order of their offsets.
        element.size = element.size.max(size);
    }
    element
}

/// The scalar that holds `byte`, or `None` for padding. Each step to it is added to `path`.
fn scalar_at(ty: &Type, layout: &ir::Layout, byte: usize, path: &mut String) -> Option<Scalar> {
    let index = match (ty, layout) {
        (Type::Scalar(scalar), _) => return (byte < scalar.size() as usize).then_some(*scalar),
        (_, ir::Layout::Struct(members)) => {
            let before = (0..)
                .zip(members.iter())
                .filter(|(_, member)| member.0 as usize <= byte);
            before.max_by_key(|(_, member)| member.0)?.0
        }
        (_, ir::Layout::Strided { stride, part }) => match (ty, &**part) {
            // The columns of a row-major matrix interleave.
            (Type::Matrix { .. }, ir::Layout::Strided { stride: row, .. }) if row > stride => {
                (byte as u32 % row) / stride
            }
            _ => (byte as u32).checked_div(*stride)?,
        },
        (_, ir::Layout::Scalar) => return None,
    };
    if ty.part_count().is_some_and(|count| index >= count) {
        return None;
    }
    // Writing to a string cannot fail.
    let _ = match ty {
        Type::Struct(ty) => write!(path, ".{}", ty.members[index as usize].name),
        _ => write!(path, "[{index}]"),
    };
    let (offset, part) = layout.part(index);
    scalar_at(&ty.part(index), part, byte - offset as usize, path)
}
