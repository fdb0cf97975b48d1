//! Declares a shader's variables and resources.

use isogfx_shader::ir::{Dimension, Global, GlobalId, Layout, Module, Space, Type};
use naga::{
    AddressSpace, GlobalVariable, Handle, ImageClass, ImageDimension, ScalarKind, StorageAccess,
    TypeInner,
};
use wgpu::{
    BindingType, BufferBindingType, StorageTextureAccess, TextureSampleType, TextureViewDimension,
};

use super::code::intern;
use super::fence::Ordering;
use super::layout::{Stored, Typer, extent, has_scalar, stride_of};
use super::placement::{Bound, Part, Placement};
use super::texels::Texels;
use super::types::{SizedType, value_type};
use super::usage::{Usage, Use};
use super::words::{Shape, Words};
use super::{Lowering, Request};

/// The declaration of a global, or of one element of an array of resources.
pub enum Declared {
    Typed(Handle<GlobalVariable>, Stored),
    Words(Words),
    Texels(Texels),
    Handles(Parts),
}

/// The textures and samplers that stand for one image or sampler.
pub struct Parts {
    variables: Vec<(Part, Handle<GlobalVariable>)>,
    pub bound: Bound,
}

impl Parts {
    pub fn get(&self, part: Part) -> Option<Handle<GlobalVariable>> {
        self.variables
            .iter()
            .find(|(other, _)| *other == part)
            .map(|&(_, variable)| variable)
    }
}

fn layout_of(global: &Global) -> Option<&Layout> {
    match &global.space {
        Space::PushConstant(layout) | Space::Uniform(_, layout) | Space::Storage(_, layout, _) => {
            Some(layout)
        }
        _ => None,
    }
}

fn typed(
    output: &mut naga::Module,
    id: GlobalId,
    global: &Global,
    usage: &Usage,
) -> Option<(SizedType, Stored)> {
    let mut typer = Typer {
        module: output,
        uniform: matches!(global.space, Space::Uniform(..)),
    };
    typer.typed(
        &global.element_type(),
        layout_of(global),
        &usage.atomics_in(id),
    )
}

/// The bytes that wgpu wants bound to a block. With fewer, the block is declared as words.
pub fn block_size(id: GlobalId, global: &Global, usage: &Usage) -> u32 {
    match (
        typed(&mut naga::Module::default(), id, global, usage),
        &global.space,
    ) {
        (Some((sized, _)), _) => sized.size,
        (None, Space::Uniform(_, layout)) => extent(&global.element_type(), layout),
        (None, _) => 0,
    }
}

/// The offset and the stride of the run-time array that a block ends with.
pub fn run_time_array(global: &Global) -> Option<(u32, u32)> {
    let (mut ty, mut layout, mut start) = (global.element_type(), layout_of(global)?, 0);
    while let Type::Struct(_) = ty {
        let last = ty.part_count()?.checked_sub(1)?;
        let (offset, part) = layout.part(last);
        (ty, layout, start) = (ty.part(last), part, start + offset);
    }
    let stride = stride_of(layout).filter(|&stride| stride > 0)?;
    matches!(ty, Type::Array(_, None)).then_some((start, stride))
}

/// Whether a block may have atomics on 64-bit integers.
pub fn has_wide_atomics(global: &Global, uses: Use) -> bool {
    uses.contains(Use::ATOMIC)
        && has_scalar(&global.ty, |scalar| {
            scalar.is_integer() && scalar.size() == 8
        })
}

/// As [`typed`], but a shared array gets a spare element.
fn typed_with_spare(
    output: &mut naga::Module,
    id: GlobalId,
    global: &Global,
    usage: &Usage,
) -> Option<(SizedType, Stored)> {
    let (Space::Shared, Type::Array(element, Some(length))) = (&global.space, &global.ty) else {
        return typed(output, id, global, usage);
    };
    let mut typer = Typer {
        module: output,
        uniform: false,
    };
    let (sized, stored) = typer.typed(element, None, &usage.atomics_in(id))?;
    let stored = Stored::Array {
        element: Box::new(stored),
        padded: false,
    };
    Some((sized.array(output, Some(length + 1)), stored))
}

/// The shared memory that a shader takes if each of its arrays has a spare element.
pub fn shared_bytes_with_spares(module: &Module, usage: &Usage) -> u64 {
    let mut types = naga::Module::default();
    let shared = usage
        .used(module)
        .filter(|(_, global, _)| global.space == Space::Shared);
    let bytes = shared.filter_map(|(id, global, _)| {
        let (sized, _) = typed_with_spare(&mut types, id, global, usage)?;
        Some(u64::from(sized.size).next_multiple_of(16))
    });
    bytes.sum()
}

impl Lowering<'_> {
    fn variable(
        &self,
        ty: Handle<naga::Type>,
        space: AddressSpace,
        binding: Option<naga::ResourceBinding>,
    ) -> Handle<GlobalVariable> {
        let variable = GlobalVariable {
            name: None,
            space,
            binding,
            ty,
            init: None,
            memory_decorations: naga::MemoryDecorations::empty(),
        };
        self.output
            .borrow_mut()
            .global_variables
            .append(variable, naga::Span::UNDEFINED)
    }

    /// The variable that stands for an input, an output or shared memory.
    pub(super) fn variable_of(&self, id: GlobalId) -> Option<Handle<GlobalVariable>> {
        match self.globals[id.index()][..] {
            [Declared::Typed(variable, _)] => Some(variable),
            _ => None,
        }
    }

    pub(super) fn private(&self, ty: &Type) -> Handle<GlobalVariable> {
        let ty = value_type(&mut self.output.borrow_mut(), ty).handle;
        self.variable(ty, AddressSpace::Private, None)
    }

    pub(super) fn declare(&self, id: GlobalId, request: &Request<'_>) -> Vec<Declared> {
        let global = self.module.global(id);
        if global.binding().is_some() {
            let placements = (0..).map_while(|element| (request.placement)(id, element));
            return placements
                .filter_map(|placement| self.resource(id, &placement))
                .inspect(|declared| self.decorate(global, declared))
                .collect();
        }
        let declared = match &global.space {
            Space::PushConstant(layout) => {
                let shape = Shape::PushConstant {
                    size: extent(&global.ty, layout),
                };
                Some(self.words(
                    shape,
                    false,
                    Ordering::Native,
                    AddressSpace::Immediate,
                    None,
                ))
            }
            Space::Shared => self.typed(id, AddressSpace::WorkGroup, None),
            _ => Some(Declared::Typed(self.private(&global.ty), Stored::Direct)),
        };
        if declared.is_none() {
            self.refuse("atomics on 8- or 16-bit integers");
        }
        declared.into_iter().collect()
    }

    fn typed(
        &self,
        id: GlobalId,
        space: AddressSpace,
        binding: Option<naga::ResourceBinding>,
    ) -> Option<Declared> {
        // A failed attempt must leave no types behind: the device may not have them.
        let global = self.module.global(id);
        typed(&mut naga::Module::default(), id, global, self.usage)?;
        let declare = if self.has_spares {
            typed_with_spare
        } else {
            typed
        };
        let (sized, stored) = declare(&mut self.output.borrow_mut(), id, global, self.usage)?;
        Some(Declared::Typed(
            self.variable(sized.handle, space, binding),
            stored,
        ))
    }

    fn words(
        &self,
        shape: Shape,
        atomic: bool,
        ordering: Ordering,
        space: AddressSpace,
        binding: Option<naga::ResourceBinding>,
    ) -> Declared {
        let ty = shape
            .declared_type(&mut self.output.borrow_mut(), atomic)
            .handle;
        Declared::Words(Words {
            variable: self.variable(ty, space, binding),
            shape,
            ordering,
        })
    }

    /// Makes a writable buffer coherent if it is declared so, or if a fence may publish its writes.
    fn decorate(&self, global: &Global, declared: &Declared) {
        let (Declared::Typed(variable, _)
        | Declared::Words(Words { variable, .. })
        | Declared::Texels(Texels { variable, .. })) = declared
        else {
            return;
        };
        let variable = &mut self.output.borrow_mut().global_variables[*variable];
        let is_writable = matches!(variable.space, AddressSpace::Storage { access } if access.contains(StorageAccess::STORE));
        let is_wanted = global.coherent || !self.usage.fenced.is_empty();
        variable.memory_decorations.set(
            naga::MemoryDecorations::COHERENT,
            self.target.coherent_buffers && is_writable && is_wanted,
        );
    }

    /// How a resource keeps to the shader's fences. Only what the shader writes needs to.
    fn ordering_of(&self, uses: Use, placement: &Placement<'_>) -> Ordering {
        if !uses.contains(Use::WRITE) || !self.ordering.is_emulated() {
            return Ordering::Native;
        }
        let is_buffer = matches!(placement.slots[..], [(.., BindingType::Buffer { .. })]);
        let has_wide_texels = placement
            .bound
            .format
            .is_some_and(|format| format.info().block_bytes > 4);
        if is_buffer && !has_wide_texels {
            return self.ordering;
        }
        if uses.contains(Use::READ) {
            self.refuse("a fence between atomics and an image that the shader reads and writes, in this stage on this adapter; keep those texels in a storage buffer");
        }
        Ordering::Native
    }

    fn resource(&self, id: GlobalId, placement: &Placement<'_>) -> Option<Declared> {
        let (global, uses, bound) = (
            self.module.global(id),
            self.usage.of_global(id),
            placement.bound,
        );
        let (ty, ordering) = (global.element_type(), self.ordering_of(uses, placement));
        let Some(&(_, binding, BindingType::Buffer { ty: buffer, .. })) = placement.slots.first()
        else {
            let variables = placement.slots.iter().map(|&(part, binding, ty)| {
                let ty = intern(&mut self.output.borrow_mut(), handle_type(ty)?);
                Some((part, self.variable(ty, AddressSpace::Handle, Some(binding))))
            });
            return Some(Declared::Handles(Parts {
                variables: variables.collect::<Option<_>>()?,
                bound: bound.clone(),
            }));
        };
        let space = match buffer {
            BufferBindingType::Uniform => AddressSpace::Uniform,
            BufferBindingType::Storage { read_only: true } => AddressSpace::Storage {
                access: StorageAccess::LOAD,
            },
            BufferBindingType::Storage { .. } => AddressSpace::Storage {
                access: StorageAccess::LOAD | StorageAccess::STORE,
            },
        };
        if let Type::Image(image) = ty {
            let (format, mirror) = (bound.format?, image.dimension != Dimension::Buffer);
            let ty = Texels::declared_type(&mut self.output.borrow_mut(), format, uses, ordering);
            let variable = self.variable(ty, space, Some(binding));
            return Some(Declared::Texels(Texels {
                variable,
                format,
                padding: bound.padding,
                mirror,
                ordering,
            }));
        }
        let fits = bound.short.is_none()
            && bound.padding == 0
            && bound.size.is_none()
            && !ordering.is_emulated();
        fits.then(|| self.typed(id, space, Some(binding)))
            .flatten()
            .or_else(|| {
                let shape = match space {
                    AddressSpace::Uniform => Shape::Uniform {
                        size: bound.short.unwrap_or(extent(&ty, layout_of(global)?)),
                    },
                    _ => Shape::Storage {
                        padding: bound.padding,
                        size: bound.size,
                    },
                };
                let atomic = ordering.is_emulated()
                    || uses.contains(Use::ATOMIC)
                    || (uses.contains(Use::WRITE) && has_scalar(&ty, |scalar| scalar.size() < 4));
                Some(self.words(shape, atomic, ordering, space, Some(binding)))
            })
    }
}

/// The one type that wgpu accepts for a texture or a sampler.
fn handle_type(ty: BindingType) -> Option<TypeInner> {
    let (view_dimension, class) = match ty {
        BindingType::Sampler(kind) => {
            return Some(TypeInner::Sampler {
                comparison: kind == wgpu::SamplerBindingType::Comparison,
            });
        }
        BindingType::Texture {
            sample_type,
            view_dimension,
            multisampled: multi,
        } => {
            let class = match sample_type {
                TextureSampleType::Depth => ImageClass::Depth { multi },
                TextureSampleType::Float { .. } => ImageClass::Sampled {
                    kind: ScalarKind::Float,
                    multi,
                },
                TextureSampleType::Sint => ImageClass::Sampled {
                    kind: ScalarKind::Sint,
                    multi,
                },
                TextureSampleType::Uint => ImageClass::Sampled {
                    kind: ScalarKind::Uint,
                    multi,
                },
            };
            (view_dimension, class)
        }
        BindingType::StorageTexture {
            access,
            format,
            view_dimension,
        } => {
            let access = match access {
                StorageTextureAccess::ReadOnly => StorageAccess::LOAD,
                StorageTextureAccess::WriteOnly => StorageAccess::STORE,
                _ => StorageAccess::LOAD | StorageAccess::STORE,
            };
            let format = wgpu_naga_bridge::map_storage_format_to_naga(format)?;
            (view_dimension, ImageClass::Storage { format, access })
        }
        _ => return None,
    };
    let (dim, arrayed) = match view_dimension {
        TextureViewDimension::D1 | TextureViewDimension::D2 => (ImageDimension::D2, false),
        TextureViewDimension::D2Array => (ImageDimension::D2, true),
        TextureViewDimension::Cube => (ImageDimension::Cube, false),
        TextureViewDimension::CubeArray => (ImageDimension::Cube, true),
        TextureViewDimension::D3 => (ImageDimension::D3, false),
    };
    Some(TypeInner::Image {
        dim,
        arrayed,
        class,
    })
}
