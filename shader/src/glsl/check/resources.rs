//! Textures, images and samplers; `uniform` and `buffer` blocks; push constants.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::blocks::BlockDeclaration;
use super::qualifiers::Qualifiers;
use super::references::{BlockMember, Class, Origin, Reference, Root};
use super::scope::Symbol;
use super::type_specifiers::{Field, struct_of};
use super::{Checker, Name, Result};
use crate::glsl::directives::Extensions;
use crate::glsl::fault;
use crate::glsl::layout::{Packing, Rules};
use crate::glsl::limits::MAX_BLOCK_BYTES;
use crate::glsl::types::{self, Spelled};
use crate::ir::{Access, Binding, ImageClass, Layout, Scalar, Space, Stage, Type, Variable};

/// The formats of storage images, in the order of SPIR-V's numbers for them.
pub const STORAGE_FORMATS: &[&str] = &[
    "rgba32f",
    "rgba16f",
    "r32f",
    "rgba8",
    "rgba8_snorm",
    "rg32f",
    "rg16f",
    "r11f_g11f_b10f",
    "r16f",
    "rgba16",
    "rgb10_a2",
    "rg16",
    "rg8",
    "r16",
    "r8",
    "rgba16_snorm",
    "rg16_snorm",
    "rg8_snorm",
    "r16_snorm",
    "r8_snorm",
    "rgba32i",
    "rgba16i",
    "rgba8i",
    "r32i",
    "rg32i",
    "rg16i",
    "rg8i",
    "r16i",
    "r8i",
    "rgba32ui",
    "rgba16ui",
    "rgba8ui",
    "r32ui",
    "rgb10_a2ui",
    "rg32ui",
    "rg16ui",
    "rg8ui",
    "r16ui",
    "r8ui",
];

/// The type of a storage format's components, which its suffix tells.
pub fn format_scalar(format: &str) -> Scalar {
    match format.as_bytes() {
        [.., b'u', b'i'] => Scalar::U32,
        [.., b'i'] => Scalar::I32,
        _ => Scalar::F32,
    }
}

/// What earlier declarations mean for later blocks.
pub struct Resources<'a> {
    uniform_rules: Rules,
    buffer_rules: Rules,
    has_push_constants: bool,
    /// The names of the blocks so far. Each interface has its own.
    pub block_names: FxHashSet<(Class, &'a str)>,
}

impl Default for Resources<'_> {
    fn default() -> Self {
        Self {
            uniform_rules: Rules {
                packing: Packing::Std140,
                row_major: false,
            },
            buffer_rules: Rules {
                packing: Packing::Std430,
                row_major: false,
            },
            has_push_constants: false,
            block_names: FxHashSet::default(),
        }
    }
}

/// The members of a `uniform` or `buffer` block, with their places.
pub struct PackedBlock<'a> {
    /// The block as the IR has it.
    pub ty: Type,
    pub layout: Layout,
    /// The end of its last member.
    pub size: u64,
    pub members: Vec<BlockMember<'a>>,
    pub coherent: bool,
}

/// Gives the members of a block their offsets.
#[derive(Default)]
struct Packer {
    taken: Vec<Range<u64>>,
    members: Vec<(u32, Layout)>,
}

impl Packer {
    fn add(
        &mut self,
        field: &mut Field<'_>,
        ty: &Type,
        rules: Rules,
        block_alignment: Option<u64>,
    ) -> Result {
        let name = field.name;
        let extent = take_matrix_order(&mut field.qualifiers, rules)?.extent(ty);
        // glslang lets a vector's offset be a multiple of just one component, and rounds it up.
        let unit = match ty {
            Type::Vector(scalar, _) => scalar.size().into(),
            _ => extent.alignment,
        };
        let start = match field.qualifiers.take_value_at("offset")? {
            Some((offset, span)) if u64::from(offset) % unit != 0 => {
                return fault!(
                    span,
                    "the offset of {name} must be a multiple of {}",
                    extent.alignment
                );
            }
            Some((offset, _)) => offset.into(),
            None => self.taken.last().map_or(0, |previous| previous.end),
        };
        let alignment = take_alignment(&mut field.qualifiers)?
            .or(block_alignment)
            .unwrap_or(1);
        let start = start.next_multiple_of(alignment.max(extent.alignment));
        let end = start + extent.size;
        if end > MAX_BLOCK_BYTES {
            return fault!(
                name.span,
                "the block is larger than {MAX_BLOCK_BYTES} bytes"
            );
        }
        if self
            .taken
            .iter()
            .any(|other| other.start < end && start < other.end)
        {
            return fault!(
                name.span,
                "{name}, at offset {start}, overlaps another member"
            );
        }
        self.taken.push(start..end);
        self.members.push((start as u32, extent.layout));
        Ok(())
    }
}

fn take_alignment(qualifiers: &mut Qualifiers<'_>) -> Result<Option<u64>> {
    match qualifiers.take_value_at("align")? {
        Some((alignment, span)) if !alignment.is_power_of_two() => {
            fault!(span, "`align` must be a power of 2")
        }
        alignment => Ok(alignment.map(|(alignment, _)| alignment.into())),
    }
}

fn take_matrix_order(qualifiers: &mut Qualifiers<'_>, rules: Rules) -> Result<Rules> {
    let order = qualifiers.take_choice(&["row_major", "column_major"])?;
    Ok(Rules {
        row_major: order.map_or(rules.row_major, |order| order.text == "row_major"),
        ..rules
    })
}

/// Takes `set` and `binding`. Also gives the type with its arrays flattened to one.
fn take_binding(
    qualifiers: &mut Qualifiers<'_>,
    name: Name<'_>,
    ty: &Type,
) -> Result<(Binding, Type)> {
    let group = qualifiers.take_value("set")?.unwrap_or(0);
    let Some(binding) = qualifiers.take_value("binding")? else {
        return fault!(name.span, "{name} needs `layout(binding = N)`");
    };
    let element = types::innermost(ty).clone();
    if element == *ty {
        return Ok((
            Binding {
                group,
                binding,
                count: None,
            },
            element,
        ));
    }
    let length: Option<u32> = types::dimensions(ty).product();
    Ok((
        Binding {
            group,
            binding,
            count: Some(length.unwrap_or(0)),
        },
        types::array(element, length),
    ))
}

impl<'a> Checker<'a, '_, '_> {
    /// A `uniform` outside a block.
    pub(super) fn declare_handle(
        &mut self,
        name: Name<'a>,
        ty: Type,
        mut qualifiers: Qualifiers<'a>,
    ) -> Result {
        let mut coherent = false;
        let (access, format) = match *types::innermost(&ty) {
            Type::Image(image) if image.class == ImageClass::Storage => {
                coherent = qualifiers.take_coherent();
                let access = qualifiers.take_access();
                (
                    access,
                    self.take_format(&mut qualifiers, name, image.scalar, access)?,
                )
            }
            Type::Image(_) | Type::Sampler { .. } => (Access::READ, None),
            _ if types::is_opaque(&ty) => {
                return fault!(
                    name.span,
                    "Vulkan has no structures that hold textures or samplers"
                );
            }
            _ => {
                return fault!(
                    name.span,
                    "in Vulkan GLSL, the uniform {name} must be a member of a block"
                );
            }
        };
        let origin = Origin::new(Class::Uniform, name);
        let (binding, stored) = take_binding(
            &mut qualifiers,
            name,
            &self.with_implied_length(&ty, origin)?,
        )?;
        qualifiers.take_value("location")?;
        qualifiers.finish(format_args!("a `{}`", Spelled(&ty)))?;
        let global = self.add_global(
            name,
            stored,
            Space::Handle {
                binding,
                access,
                format,
            },
        );
        self.globals[global.index()].coherent = coherent;
        let mut reference = Reference::new(Root::Variable(Variable::Global(global)), ty, origin);
        if matches!(types::innermost(&reference.ty), Type::Image(image) if image.class == ImageClass::Storage)
        {
            reference.access = access;
        }
        self.declare(name, Symbol::Variable(Box::new(reference)))
    }

    fn take_format(
        &self,
        qualifiers: &mut Qualifiers<'a>,
        name: Name<'a>,
        scalar: Scalar,
        access: Access,
    ) -> Result<Option<&'static str>> {
        let Some(format) = qualifiers.take_choice(STORAGE_FORMATS)? else {
            if access.read && !self.directives.has(Extensions::FORMATLESS_LOADS) {
                return fault!(
                    name.span,
                    "the image {name} needs a format, such as `layout(rgba8)`, or `writeonly`"
                );
            }
            return Ok(None);
        };
        let wanted = format_scalar(format.text);
        let prefix = match wanted {
            Scalar::U32 => "uimage",
            Scalar::I32 => "iimage",
            _ => "image",
        };
        if scalar != wanted {
            return fault!(
                format.span,
                "the format {format} is for the `{prefix}` types"
            );
        }
        Ok(Some(format.text))
    }

    /// Checks an input attachment. Its index says nothing that its binding does not.
    pub(super) fn take_attachment_index(
        &self,
        qualifiers: &mut Qualifiers<'a>,
        name: Name<'a>,
    ) -> Result {
        match qualifiers.take_value("input_attachment_index")? {
            _ if self.stage != Stage::Fragment => {
                fault!(name.span, "only a fragment shader has input attachments")
            }
            None => fault!(
                name.span,
                "{name} needs `layout(input_attachment_index = N)`"
            ),
            Some(_) => Ok(()),
        }
    }

    /// `layout(std140, row_major) uniform;`
    pub(super) fn block_defaults(
        &mut self,
        class: Class,
        qualifiers: &mut Qualifiers<'a>,
    ) -> Result {
        let rules = self.take_rules(qualifiers, class, false)?;
        match class {
            Class::Buffer => self.resources.buffer_rules = rules,
            _ => self.resources.uniform_rules = rules,
        }
        Ok(())
    }

    fn take_rules(
        &self,
        qualifiers: &mut Qualifiers<'a>,
        class: Class,
        push_constant: bool,
    ) -> Result<Rules> {
        let mut rules = match class {
            Class::Buffer => self.resources.buffer_rules,
            _ if push_constant => Rules {
                packing: Packing::Std430,
                ..self.resources.uniform_rules
            },
            _ => self.resources.uniform_rules,
        };
        if let Some(packing) = qualifiers.take_choice(&["std140", "std430", "scalar"])? {
            rules.packing = match packing.text {
                "std140" => Packing::Std140,
                "std430" => Packing::Std430,
                _ => Packing::Scalar,
            };
            let in_uniform_buffer = class == Class::Uniform && !push_constant;
            if rules.packing == Packing::Scalar
                || (rules.packing == Packing::Std430 && in_uniform_buffer)
            {
                self.directives.require(
                    Extensions::SCALAR_LAYOUT,
                    &format!("{packing} on this block"),
                    packing.span,
                )?;
            }
        }
        take_matrix_order(qualifiers, rules)
    }

    /// Takes the qualifiers that decide where a block's members lie and what may be done with them.
    pub(super) fn pack_members(
        &mut self,
        block: &mut BlockDeclaration<'a>,
        push_constant: bool,
    ) -> Result<PackedBlock<'a>> {
        let BlockDeclaration {
            class,
            name,
            ref mut qualifiers,
            ref mut fields,
            instance,
            ..
        } = *block;
        let is_buffer = class == Class::Buffer;
        let rules = self.take_rules(qualifiers, class, push_constant)?;
        let alignment = take_alignment(qualifiers)?;
        let mut coherent = qualifiers.take_coherent();
        let block_access = qualifiers.take_access();

        let origin = Origin::new(class, instance.unwrap_or(name));
        let (mut packer, mut members, mut stored) = (Packer::default(), Vec::new(), Vec::new());
        let last = fields.len() - 1;
        for (index, field) in fields.iter_mut().enumerate() {
            let mut ty = self.with_implied_length(
                &field.ty,
                Origin {
                    member: field.name.text,
                    ..origin
                },
            )?;
            let runtime_sized = is_buffer && index == last && !types::is_sized(&field.ty);
            if runtime_sized {
                ty = field.ty.clone();
            } else if !types::is_sized(&field.ty) && self.directives.es {
                return fault!(
                    field.name.span,
                    "only the last member of a `buffer` block may lack a length"
                );
            }
            coherent |= field.qualifiers.take_coherent();
            let own = field.qualifiers.take_access();
            let access = Access {
                read: own.read && block_access.read,
                write: own.write && block_access.write,
            };
            let placed = packer.add(field, &ty, rules, alignment);
            self.errors
                .keep(placed.and_then(|()| field.qualifiers.finish("a member of this block")));
            members.push(BlockMember {
                name: field.name.text,
                access,
                runtime_sized,
            });
            stored.push((field.name.text, ty));
        }

        Ok(PackedBlock {
            ty: struct_of(name, stored.into_iter())?,
            size: packer.taken.iter().map(|it| it.end).max().unwrap_or(0),
            layout: Layout::Struct(packer.members.into()),
            members,
            coherent,
        })
    }

    /// A `uniform` or `buffer` block, as one variable.
    pub(super) fn memory_block(
        &mut self,
        block: &mut BlockDeclaration<'a>,
    ) -> Result<Reference<'a>> {
        let is_buffer = block.class == Class::Buffer;
        let push_constant = !is_buffer && block.qualifiers.take_flag("push_constant")?;
        let PackedBlock {
            ty,
            layout,
            members,
            coherent,
            ..
        } = self.pack_members(block, push_constant)?;
        let (name, shape, qualifiers) = (block.name, &block.shape, &mut block.qualifiers);
        let origin = Origin::new(block.class, block.instance.unwrap_or(name));
        let stored = self.with_implied_length(&types::arrayed_like(shape, ty), origin)?;
        let (space, stored) = if push_constant {
            if matches!(shape, Type::Array(..))
                || std::mem::replace(&mut self.resources.has_push_constants, true)
            {
                return fault!(
                    name.span,
                    "a shader can have only one `push_constant` block"
                );
            }
            (Space::PushConstant(layout), stored)
        } else {
            let (binding, stored) = take_binding(qualifiers, name, &stored)?;
            let read = members.iter().any(|member| member.access.read);
            let write = members.iter().any(|member| member.access.write);
            match is_buffer {
                true => (
                    Space::Storage(binding, layout, Access { read, write }),
                    stored,
                ),
                false => (Space::Uniform(binding, layout), stored),
            }
        };
        qualifiers.finish(if push_constant {
            "a `push_constant` block"
        } else {
            "this block"
        })?;
        let global = self.add_global(name, stored, space);
        self.globals[global.index()].coherent = coherent;
        let root = Root::Variable(Variable::Global(global));
        Ok(Reference {
            block: Some(members.into()),
            ..Reference::new(root, block.ty()?, origin)
        })
    }
}
