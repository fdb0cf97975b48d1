//! naga's types and layouts, as ours.

use std::{ops::Index, sync::Arc};

use naga::{Handle, ScalarKind, TypeInner, proc::IndexableLength};

use super::{span, unsupported};
use crate::limits::MAX_TYPE_DEPTH;
use crate::{
    Diagnostic,
    ir::{Dimension, ImageClass, ImageType, Layout, Member, Scalar, Struct, Type},
};

/// Each of a module's types, and where its parts lie in a buffer.
pub(super) struct Types(Vec<(Type, Layout)>);

impl Index<Handle<naga::Type>> for Types {
    type Output = Type;

    fn index(&self, ty: Handle<naga::Type>) -> &Type {
        &self.0[ty.index()].0
    }
}

impl Types {
    pub(super) fn of(module: &naga::Module) -> Result<Self, Diagnostic> {
        let mut types = Self(Vec::new());
        let mut depths = Vec::new();
        for (handle, ty) in module.types.iter() {
            let of = |part: Handle<naga::Type>| depths[part.index()] + 1;
            let depth = match &ty.inner {
                TypeInner::Array { base, .. } => of(*base),
                TypeInner::Struct { members, .. } => members
                    .iter()
                    .map(|member| of(member.ty))
                    .max()
                    .unwrap_or(0),
                _ => 0,
            };
            if depth > MAX_TYPE_DEPTH {
                let message = format!("types are nested deeper than the limit of {MAX_TYPE_DEPTH}");
                return Err(Diagnostic::new(
                    span(module.types.get_span(handle)),
                    message,
                ));
            }
            depths.push(depth);
            types.0.push(types.translate(module, handle)?);
        }
        Ok(types)
    }

    pub(super) fn layout(&self, ty: Handle<naga::Type>) -> Layout {
        self.0[ty.index()].1.clone()
    }

    /// A type, whose parts all come before it. An atomic or a pointer is the type that it holds.
    fn translate(
        &self,
        module: &naga::Module,
        handle: Handle<naga::Type>,
    ) -> Result<(Type, Layout), Diagnostic> {
        let (ty, span) = (&module.types[handle], span(module.types.get_span(handle)));
        let strided = |stride, part| Layout::Strided {
            stride,
            part: Arc::new(part),
        };
        let array = |base, size: naga::ArraySize| {
            let length = match size.resolve(module.to_ctx()) {
                Ok(IndexableLength::Known(length)) => Some(length),
                Ok(IndexableLength::Dynamic) => None,
                Err(error) => return Err(Diagnostic::new(span, error.to_string())),
            };
            Ok(Type::Array(self[base].clone().into(), length))
        };
        Ok(match ty.inner {
            TypeInner::Scalar(of) | TypeInner::Atomic(of) => {
                (Type::Scalar(scalar(of)), Layout::Scalar)
            }
            TypeInner::Vector { size, scalar: of } => (
                Type::Vector(scalar(of), size.into()),
                strided(of.width.into(), Layout::Scalar),
            ),
            TypeInner::Matrix {
                columns,
                rows,
                scalar: of,
            } => {
                let (columns, rows) = (columns.into(), u8::from(rows));
                let column = strided(of.width.into(), Layout::Scalar);
                let stride = rows.next_power_of_two() * of.width;
                (
                    Type::Matrix {
                        scalar: scalar(of),
                        columns,
                        rows,
                    },
                    strided(stride.into(), column),
                )
            }
            TypeInner::Pointer { base, .. } => self.0[base.index()].clone(),
            TypeInner::Array { base, size, stride } => {
                (array(base, size)?, strided(stride, self.layout(base)))
            }
            TypeInner::BindingArray { base, size } => (array(base, size)?, self.layout(base)),
            TypeInner::Struct { ref members, .. } => {
                let layout = members
                    .iter()
                    .map(|member| (member.offset, self.layout(member.ty)))
                    .collect();
                let members = members.iter().map(|member| Member {
                    name: member.name.clone().unwrap_or_default(),
                    ty: self[member.ty].clone(),
                });
                let (name, members) = (ty.name.clone().unwrap_or_default(), members.collect());
                (
                    Type::Struct(Arc::new(Struct {
                        name,
                        span,
                        members,
                    })),
                    Layout::Struct(layout),
                )
            }
            TypeInner::Image {
                dim,
                arrayed,
                class,
            } => (Type::Image(image(dim, arrayed, class)), Layout::Scalar),
            TypeInner::Sampler { comparison } => (Type::Sampler { comparison }, Layout::Scalar),
            _ => return Err(unsupported(span, "this type")),
        })
    }
}

pub(super) fn scalar(scalar: naga::Scalar) -> Scalar {
    match (scalar.kind, scalar.width) {
        (ScalarKind::Bool, _) => Scalar::Bool,
        (ScalarKind::Sint, 2) => Scalar::I16,
        (ScalarKind::Sint, 4) => Scalar::I32,
        (ScalarKind::Sint | ScalarKind::AbstractInt, _) => Scalar::I64,
        (ScalarKind::Uint, 2) => Scalar::U16,
        (ScalarKind::Uint, 4) => Scalar::U32,
        (ScalarKind::Uint, _) => Scalar::U64,
        (ScalarKind::Float, 2) => Scalar::F16,
        (ScalarKind::Float, 4) => Scalar::F32,
        (ScalarKind::Float | ScalarKind::AbstractFloat, _) => Scalar::F64,
    }
}

/// An external texture has the type of one of its planes.
fn image(dimension: naga::ImageDimension, arrayed: bool, class: naga::ImageClass) -> ImageType {
    let (usage, component) = match class {
        naga::ImageClass::Sampled { kind, .. } => {
            (ImageClass::Sampled, naga::Scalar { kind, width: 4 })
        }
        naga::ImageClass::Storage { format, .. } => (ImageClass::Storage, format.into()),
        naga::ImageClass::Depth { .. } | naga::ImageClass::External => {
            (ImageClass::Sampled, naga::Scalar::F32)
        }
    };
    ImageType {
        class: usage,
        dimension: match dimension {
            naga::ImageDimension::D1 => Dimension::D1,
            naga::ImageDimension::D2 => Dimension::D2,
            naga::ImageDimension::D3 => Dimension::D3,
            naga::ImageDimension::Cube => Dimension::Cube,
        },
        arrayed,
        multisampled: class.is_multisampled(),
        scalar: scalar(component),
        depth: class.is_depth(),
    }
}
