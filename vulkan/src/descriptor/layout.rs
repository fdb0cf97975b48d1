//! `VkDescriptorSetLayout`.

use std::ops::Range;
use std::sync::Arc;

use ash::vk::{self, DescriptorType as Type};
use isogfx_api::backend::Handle;
use isogfx_api::{BindingKind, LayoutEntry};

use crate::convert::conversions;
use crate::device::Device;
use crate::error::Result;
use crate::ffi::{Allocator, Given, Object, Out, Output, Owned, Ref, entry_points, fields, give};
use crate::physical_device::limits::{MAX_INLINE_BLOCK_BYTES, MAX_SET_DESCRIPTORS};
use crate::resource::Sampler;

/// A `VkDescriptorSetLayout`.
pub struct SetLayout {
    /// The bindings that have descriptors, sorted.
    pub entries: Arc<[LayoutEntry]>,
    /// The immutable samplers of each entry, or none.
    pub(super) samplers: Vec<Vec<Handle>>,
    /// The position of each entry that is an inline uniform block, and its bytes among those of all.
    pub(super) inline_blocks: Vec<(usize, Range<usize>)>,
    /// Whether several threads may update a set at once, and the queue use it meanwhile.
    pub(super) is_shared: bool,
    /// How many dynamic offsets a set takes.
    pub dynamic_offsets: usize,
}

impl Object for SetLayout {
    type Handle = vk::DescriptorSetLayout;
}

impl SetLayout {
    fn new(info: &Given<vk::DescriptorSetLayoutCreateInfo>) -> Self {
        let mut bindings = Vec::from_iter(info.entries());
        bindings.retain(|binding| binding.descriptor_count > 0);
        bindings.sort_by_key(|binding| binding.binding);
        let entries: Arc<[_]> = bindings.iter().map(|binding| entry(binding)).collect();
        Self {
            is_shared: binding_flags(info).iter().any(|flags| !flags.is_empty()),
            inline_blocks: inline_blocks(&bindings),
            samplers: bindings.into_iter().map(immutable_samplers).collect(),
            dynamic_offsets: entries.iter().map(|it| it.dynamic_offsets() as usize).sum(),
            entries,
        }
    }

    /// Where a byte of a binding lies among those of all inline uniform blocks, if it is such a block.
    #[inline]
    pub(super) fn inline_position(&self, binding: u32, byte: u32) -> Option<usize> {
        let mut blocks = self.inline_blocks.iter();
        let (_, bytes) = blocks.find(|(entry, _)| self.entries[*entry].binding == binding)?;
        Some(bytes.start + byte as usize)
    }

    /// The entry and the element of a descriptor, if its binding has it and no gap comes before that.
    #[inline(always)]
    pub(super) fn plain_place(&self, binding: u32, element: u32) -> Option<(usize, usize)> {
        let entry = self.entries.get(binding as usize)?;
        let has_element = element == 0 || entry.count.is_some_and(|count| element < count);
        (entry.binding == binding && has_element).then_some((binding as usize, element as usize))
    }

    /// The entry and the element of each descriptor, from this one on. An update that has more than a
    /// binding holds goes on in the next.
    #[inline]
    pub(super) fn places(
        &self,
        binding: u32,
        element: u32,
    ) -> impl Iterator<Item = (usize, usize)> {
        // Bindings mostly count up from 0.
        let mut index = match self.entries.get(binding as usize) {
            Some(entry) if entry.binding == binding => binding as usize,
            _ => self.entries.partition_point(|it| it.binding < binding),
        };
        let mut next = element as usize;
        std::iter::from_fn(move || {
            loop {
                let count = self.entries.get(index)?.count.unwrap_or(1) as usize;
                if next < count {
                    next += 1;
                    return Some((index, next - 1));
                }
                (index, next) = (index + 1, next - count);
            }
        })
    }
}

conversions! {
    fn kind(vk::DescriptorType) -> BindingKind {
        SAMPLER => Sampler,
        COMBINED_IMAGE_SAMPLER => Texture,
        SAMPLED_IMAGE | INPUT_ATTACHMENT => SampledTexture,
        STORAGE_IMAGE => StorageTexture,
        UNIFORM_TEXEL_BUFFER => UniformTexelBuffer,
        STORAGE_TEXEL_BUFFER => StorageTexelBuffer,
        UNIFORM_BUFFER | UNIFORM_BUFFER_DYNAMIC | INLINE_UNIFORM_BLOCK => UniformBuffer,
        STORAGE_BUFFER | STORAGE_BUFFER_DYNAMIC => StorageBuffer,
    }
}

/// The descriptors of a binding. The count of an inline uniform block is its size.
fn length(binding: &vk::DescriptorSetLayoutBinding) -> u32 {
    match binding.descriptor_type {
        Type::INLINE_UNIFORM_BLOCK => binding.descriptor_count.min(1),
        _ => binding.descriptor_count,
    }
}

fn inline_blocks(
    bindings: &[&Given<vk::DescriptorSetLayoutBinding>],
) -> Vec<(usize, Range<usize>)> {
    let (mut blocks, mut end) = (Vec::new(), 0);
    for (entry, binding) in bindings.iter().enumerate() {
        if binding.descriptor_type == Type::INLINE_UNIFORM_BLOCK {
            let start = end;
            end += binding.descriptor_count as usize;
            blocks.push((entry, start..end));
        }
    }
    blocks
}

fn entry(binding: &vk::DescriptorSetLayoutBinding) -> LayoutEntry {
    LayoutEntry {
        dynamic_offset: matches!(
            binding.descriptor_type,
            Type::UNIFORM_BUFFER_DYNAMIC | Type::STORAGE_BUFFER_DYNAMIC
        ),
        count: Some(length(binding)).filter(|&count| count > 1),
        ..LayoutEntry::new(binding.binding, kind(binding.descriptor_type))
    }
}

fn immutable_samplers(binding: &Given<vk::DescriptorSetLayoutBinding>) -> Vec<Handle> {
    let samplers = match binding.descriptor_type {
        // SAFETY: Vulkan ignores the pointer for the other types only.
        Type::SAMPLER | Type::COMBINED_IMAGE_SAMPLER => unsafe { binding.samplers() },
        _ => &[],
    };
    samplers.iter().map(|it| it.handle.clone()).collect()
}

/// The flags of each binding, or none at all.
fn binding_flags<'a>(
    info: &'a Given<vk::DescriptorSetLayoutCreateInfo>,
) -> &'a [Given<vk::DescriptorBindingFlags>] {
    let flags = info.next::<vk::DescriptorSetLayoutBindingFlagsCreateInfo>();
    flags.map(|it| it.binding_flags()).unwrap_or_default()
}

/// The binding whose length is given when a set is allocated.
fn variable_binding<'a, 'b>(
    info: &'a Given<vk::DescriptorSetLayoutCreateInfo<'b>>,
) -> Option<&'a Given<vk::DescriptorSetLayoutBinding<'a>>> {
    let flags = binding_flags(info);
    let is_variable = |it: &Given<vk::DescriptorBindingFlags>| {
        it.contains(vk::DescriptorBindingFlags::VARIABLE_DESCRIPTOR_COUNT)
    };
    info.entries().get(flags.iter().position(is_variable)?)
}

fields! {
    vk::DescriptorSetLayoutBindingFlagsCreateInfo<'_> {
        binding_flags: &[Given<vk::DescriptorBindingFlags>] = p_binding_flags[binding_count];
    }
    vk::DescriptorSetLayoutCreateInfo<'_> {
        entries: &[Given<vk::DescriptorSetLayoutBinding>] = p_bindings[binding_count];
    }
    vk::DescriptorSetLayoutBinding<'_> {
        unsafe samplers: &[Ref<Sampler>] = p_immutable_samplers[descriptor_count];
    }
}

entry_points!(
    fn vkCreateDescriptorSetLayout(
        _device: Ref<Device>,
        info: &Given<vk::DescriptorSetLayoutCreateInfo>,
        _allocator: Allocator,
        out: Out<Owned<SetLayout>>,
    ) -> Result {
        give(out, SetLayout::new(info))
    }

    fn vkDestroyDescriptorSetLayout(
        _device: Ref<Device>,
        _layout: Option<Owned<SetLayout>>,
        _allocator: Allocator,
    ) {
    }

    #[alias(KHR, khr::maintenance3)]
    fn vkGetDescriptorSetLayoutSupport(
        _device: Ref<Device>,
        info: &Given<vk::DescriptorSetLayoutCreateInfo>,
        out: &mut Output<vk::DescriptorSetLayoutSupport>,
    ) {
        let counts = info.entries().iter().map(|it| length(it));
        let total: u64 = counts.map(u64::from).sum();
        out.supported = (total <= MAX_SET_DESCRIPTORS.into()).into();
        if let Some(variable) = out.next::<vk::DescriptorSetVariableDescriptorCountLayoutSupport>()
        {
            let room =
                |binding: &Given<vk::DescriptorSetLayoutBinding>| match binding.descriptor_type {
                    Type::INLINE_UNIFORM_BLOCK => MAX_INLINE_BLOCK_BYTES.into(),
                    _ => u64::from(MAX_SET_DESCRIPTORS)
                        .saturating_sub(total - u64::from(length(binding))),
                };
            variable.max_variable_descriptor_count = variable_binding(info).map_or(0, room) as u32;
        }
    }
);
