//! Finds a naga type whose layout is that of a block, so that drivers see wide, typed accesses.
//!
//! naga's Metal and HLSL writers ignore strides, so only a layout that is naga's own, give or take
//! padding, can be typed. Any other block is an array of words: see [`words`](super::words).

use isogfx_shader::ir::{Layout, Scalar, Type};
use naga::TypeInner;

use super::code::intern;
use super::types::{SizedType, held_as, is_small, value_type};

/// How a variable differs from the value that it holds.
#[derive(Debug, PartialEq)]
pub enum Stored {
    /// Not at all.
    Direct,
    /// A boolean or a vector of them, as `u32`.
    Flags,
    /// A scalar as an atomic. A float is an atomic `u32`.
    Atomic,
    /// An array, or a vector of atomics. A padded element is the only member of a structure.
    Array { element: Box<Stored>, padded: bool },
    /// A structure.
    Struct(Vec<Stored>),
}

/// The members that lead to a scalar which an atomic updates, whatever the indices between them.
pub type MemberPath = Vec<u32>;

/// Lays out the types of one variable.
pub struct Typer<'a> {
    pub module: &'a mut naga::Module,
    /// Whether arrays and structures must be aligned to 16 bytes.
    pub uniform: bool,
}

impl Typer<'_> {
    /// The type of a variable, if it can have one. Without a `layout`, it always can.
    pub fn typed(
        &mut self,
        ty: &Type,
        layout: Option<&Layout>,
        atomics: &[&[u32]],
    ) -> Option<(SizedType, Stored)> {
        self.part(ty, layout, atomics, 0)
    }

    /// A structure is padded to `min_size`.
    fn part(
        &mut self,
        ty: &Type,
        layout: Option<&Layout>,
        atomics: &[&[u32]],
        min_size: u32,
    ) -> Option<(SizedType, Stored)> {
        if layout.is_none()
            && atomics.is_empty()
            && !has_scalar(ty, |scalar| scalar == Scalar::Bool)
        {
            return Some((value_type(self.module, ty), Stored::Direct));
        }
        let stride = layout.and_then(stride_of);
        match *ty {
            Type::Scalar(scalar) | Type::Vector(scalar, _) if is_small(scalar) => None,
            Type::Scalar(scalar) if !atomics.is_empty() => {
                let bits = if scalar == Scalar::F32 {
                    Scalar::U32
                } else {
                    scalar
                };
                let handle = intern(self.module, TypeInner::Atomic(held_as(bits)));
                Some((
                    SizedType {
                        handle,
                        size: scalar.size(),
                        align: scalar.size(),
                    },
                    Stored::Atomic,
                ))
            }
            Type::Vector(_, width) if !atomics.is_empty() => {
                self.array(&ty.part(0), Some(width.into()), layout, atomics)
            }
            Type::Vector(scalar, _) if stride.is_some_and(|stride| stride != scalar.size()) => None,
            Type::Scalar(Scalar::Bool) | Type::Vector(Scalar::Bool, _) => Some((
                SizedType::numeric(self.module, naga::Scalar::U32, ty.width()?),
                Stored::Flags,
            )),
            Type::Scalar(_) | Type::Vector(..) => {
                Some((value_type(self.module, ty), Stored::Direct))
            }
            Type::Matrix { columns, .. } => {
                let column = layout.map(|layout| layout.part(0).1);
                let (column, stored) = self.part(&ty.part(0), column, atomics, 0)?;
                // naga gives matrices with short columns a layout of its own in uniform buffers.
                let natural = stride == Some(column.stride()) && stored == Stored::Direct;
                if natural && (!self.uniform || column.stride() % 16 == 0) {
                    return Some((value_type(self.module, ty), Stored::Direct));
                }
                let (sized, stored) =
                    self.array(&ty.part(0), Some(columns.into()), layout, atomics)?;
                (stored != Stored::Direct).then_some((sized, stored))
            }
            Type::Array(ref element, length) => self.array(element, length, layout, atomics),
            Type::Struct(_) => self.structure(ty, layout, atomics, min_size),
            Type::Image(_) | Type::Sampler { .. } => None,
        }
    }

    fn array(
        &mut self,
        element: &Type,
        length: Option<u32>,
        layout: Option<&Layout>,
        atomics: &[&[u32]],
    ) -> Option<(SizedType, Stored)> {
        let stride = layout.and_then(stride_of);
        let part = layout.map(|layout| layout.part(0).1);
        let (mut sized, stored) = self.part(element, part, atomics, stride.unwrap_or(0))?;
        let stride = stride.unwrap_or(sized.stride());
        let padded = sized.stride() < stride;
        if padded {
            sized = SizedType::structure(self.module, &[(0, sized)], stride);
        }
        if sized.stride() != stride
            || (self.uniform && (!stride.is_multiple_of(16) || length.is_none()))
        {
            return None;
        }
        let stored = match stored {
            Stored::Direct if !padded => Stored::Direct,
            element => Stored::Array {
                element: Box::new(element),
                padded,
            },
        };
        Some((sized.array(self.module, length), stored))
    }

    fn structure(
        &mut self,
        ty: &Type,
        layout: Option<&Layout>,
        atomics: &[&[u32]],
        min_size: u32,
    ) -> Option<(SizedType, Stored)> {
        let (mut members, mut parts, mut end) = (Vec::new(), Vec::new(), 0_u32);
        for index in 0..ty.part_count()? {
            let member = ty.part(index);
            let inner: Vec<_> = atomics
                .iter()
                .filter_map(|path| path.strip_prefix(&[index]))
                .collect();
            let placed = layout.map(|layout| layout.part(index));
            let (sized, stored) =
                self.part(&member, placed.map(|(_, layout)| layout), &inner, 0)?;
            let offset = placed.map_or(end.next_multiple_of(sized.align), |(offset, _)| offset);
            let rounded = self.uniform && member.width().is_none();
            let align = sized.align.max(if rounded { 16 } else { 1 });
            if offset < end || !offset.is_multiple_of(align) {
                return None;
            }
            end = offset
                .checked_add(sized.size)?
                .next_multiple_of(if rounded { 16 } else { 1 });
            members.push((offset, sized));
            parts.push(stored);
        }
        Some((
            SizedType::structure(self.module, &members, min_size),
            Stored::Struct(parts),
        ))
    }
}

pub fn stride_of(layout: &Layout) -> Option<u32> {
    match *layout {
        Layout::Strided { stride, .. } => Some(stride),
        _ => None,
    }
}

/// One past the last byte of a value. A run-time array counts as one element.
pub fn extent(ty: &Type, layout: &Layout) -> u32 {
    let end_of = |index| {
        let (offset, part) = layout.part(index);
        offset.saturating_add(extent(&ty.part(index), part))
    };
    match ty {
        Type::Scalar(scalar) => scalar.size(),
        Type::Struct(ty) => (0..ty.members.len() as u32).map(end_of).max().unwrap_or(0),
        _ => end_of(ty.part_count().unwrap_or(1).saturating_sub(1)),
    }
}

/// Whether a type has a component that `matches`.
pub fn has_scalar(ty: &Type, matches: fn(Scalar) -> bool) -> bool {
    match ty {
        Type::Array(element, _) => has_scalar(element, matches),
        Type::Struct(ty) => ty
            .members
            .iter()
            .any(|member| has_scalar(&member.ty, matches)),
        _ => ty.scalar().is_some_and(matches),
    }
}
