//! Writes and copies of descriptors.

use ash::vk::{self, DescriptorType as Type};
use isogfx_api::backend::{Handle, Resource};

use super::layout::SetLayout;
use super::set::{Contents, DescriptorSet};
use crate::device::Device;
use crate::ffi::{Given, Ref, entry_points, fields};
use crate::resource::{Buffer, BufferView, ImageView, Sampler};

/// Descriptors that follow each other in a set, and how far apart the application keeps them.
#[derive(Clone, Copy)]
pub(super) struct Run {
    pub ty: Type,
    pub binding: u32,
    pub element: u32,
    pub count: u32,
    pub stride: usize,
}

impl Run {
    /// The entry and the element of each descriptor, and where the application keeps it.
    #[inline(always)]
    fn pairs(
        self,
        layout: &SetLayout,
        first: *const u8,
    ) -> impl Iterator<Item = ((usize, usize), *const u8)> {
        let sources =
            (0..self.count as usize).map(move |index| first.wrapping_add(index * self.stride));
        sources
            .zip(layout.places(self.binding, self.element))
            .map(|(source, place)| (place, source))
    }
}

/// Writes a run of descriptors. A template's structures need not be aligned.
///
/// # Safety
///
/// `first` must lead to valid structures of the kind that the run's type calls for.
#[inline(always)]
pub(super) unsafe fn write(
    layout: &SetLayout,
    contents: &mut Contents,
    run: Run,
    first: *const u8,
) {
    // SAFETY: the caller vouches for the structures.
    unsafe {
        if !is_buffer(run.ty) {
            return write_others(layout, contents, run, first);
        }
        for ((entry, element), source) in run.pairs(layout, first) {
            let info = source.cast::<Given<vk::DescriptorBufferInfo>>();
            write_buffer(contents.place(entry, element), &info.read_unaligned());
        }
    }
}

fn is_buffer(ty: Type) -> bool {
    matches!(
        ty,
        Type::UNIFORM_BUFFER
            | Type::STORAGE_BUFFER
            | Type::UNIFORM_BUFFER_DYNAMIC
            | Type::STORAGE_BUFFER_DYNAMIC
    )
}

/// As [`write`], for all but buffers.
///
/// # Safety
///
/// As for that.
#[inline(never)]
unsafe fn write_others(layout: &SetLayout, contents: &mut Contents, run: Run, first: *const u8) {
    if let Some(start) = layout.inline_position(run.binding, run.element) {
        // SAFETY: the run of an inline uniform block is that many bytes.
        let bytes = unsafe { crate::ffi::slice(first.cast(), run.count as usize) };
        return contents.inline.write(start, bytes);
    }
    for ((entry, element), source) in run.pairs(layout, first) {
        let immutable = layout.samplers[entry].get(element);
        // SAFETY: the caller vouches for the structures.
        *contents.place(entry, element) = unsafe { read_image(run.ty, source, immutable) };
    }
}

/// A descriptor mostly moves within one allocation. That counts no reference, on which threads would contend.
#[inline(always)]
fn write_buffer(place: &mut Resource, info: &Given<vk::DescriptorBufferInfo>) {
    if let (Resource::Buffer(old), Some(buffer)) = (&mut *place, info.buffer())
        && let new = buffer.borrowed_range(info.offset, info.range)
        && old.buffer == *new.buffer
    {
        (old.offset, old.size) = (new.offset, new.size);
    } else {
        replace_buffer(place, info);
    }
}

#[inline(never)]
fn replace_buffer(place: &mut Resource, info: &Given<vk::DescriptorBufferInfo>) {
    *place = info.buffer().map_or(Resource::Nothing, |buffer| {
        Resource::Buffer(buffer.range(info.offset, info.range))
    });
}

/// What a descriptor of an image, a sampler or a texel buffer holds.
///
/// # Safety
///
/// `source` must lead to a valid structure of the kind that the type calls for.
unsafe fn read_image(ty: Type, source: *const u8, immutable: Option<&Handle>) -> Resource {
    // SAFETY: the structure is the type's. Its view is ignored only for a sampler, and its sampler only
    // for a lone image or in favour of an immutable one.
    let resource = unsafe {
        let image = || {
            source
                .cast::<Given<vk::DescriptorImageInfo>>()
                .read_unaligned()
        };
        let view = || Some(image().view()?.for_shaders.clone());
        let sampler = || immutable.map_or_else(|| image().sampler().handle.clone(), Handle::clone);
        match ty {
            Type::SAMPLER => Some(Resource::Sampler(sampler())),
            Type::COMBINED_IMAGE_SAMPLER => view().map(|view| Resource::Combined {
                view,
                sampler: sampler(),
            }),
            Type::SAMPLED_IMAGE | Type::INPUT_ATTACHMENT | Type::STORAGE_IMAGE => {
                view().map(Resource::View)
            }
            _ => {
                let view = source.cast::<Option<Ref<BufferView>>>().read_unaligned();
                view.map(|view| view.resource.clone())
            }
        }
    };
    resource.unwrap_or(Resource::Nothing)
}

/// Does a write in a set, whichever it names.
///
/// # Safety
///
/// As for [`DescriptorSet::update`].
#[inline(always)]
pub unsafe fn apply_write(
    set: &DescriptorSet,
    is_unused: bool,
    info: &Given<vk::WriteDescriptorSet>,
) {
    // SAFETY: the caller vouches for the set, and a valid write of a buffer has its structure.
    unsafe {
        // Most writes are of one buffer, and setting up a run would cost more than all the rest.
        if info.descriptor_count == 1
            && is_buffer(info.descriptor_type)
            && let Some((entry, element)) = set
                .layout
                .plain_place(info.dst_binding, info.dst_array_element)
        {
            let buffer = &*info.p_buffer_info.cast();
            set.update(is_unused, |it| {
                write_buffer(it.place(entry, element), buffer)
            });
        } else {
            apply_run(set, is_unused, info);
        }
    }
}

/// As [`apply_write`], for any descriptors.
///
/// # Safety
///
/// As for that.
#[inline(never)]
unsafe fn apply_run(set: &DescriptorSet, is_unused: bool, info: &Given<vk::WriteDescriptorSet>) {
    fn array<T>(first: *const T) -> (*const u8, usize) {
        (first.cast(), size_of::<T>())
    }
    let (first, stride) = match info.descriptor_type {
        Type::UNIFORM_TEXEL_BUFFER | Type::STORAGE_TEXEL_BUFFER => array(info.p_texel_buffer_view),
        ty if is_buffer(ty) => array(info.p_buffer_info),
        Type::INLINE_UNIFORM_BLOCK => {
            let block = info.next::<vk::WriteDescriptorSetInlineUniformBlock>();
            array(block.expect("such a write has its bytes").p_data)
        }
        _ => array(info.p_image_info),
    };
    let run = Run {
        ty: info.descriptor_type,
        binding: info.dst_binding,
        element: info.dst_array_element,
        count: info.descriptor_count,
        stride,
    };
    // SAFETY: a valid write has the binding's type, and an array of that length for it.
    unsafe {
        set.update(is_unused, |contents| {
            write(&set.layout, contents, run, first)
        })
    };
}

#[inline(never)]
fn apply_copy(info: &Given<vk::CopyDescriptorSet>) {
    let (from, to) = (info.from(), info.to());
    let source = from
        .layout
        .inline_position(info.src_binding, info.src_array_element);
    let target = to
        .layout
        .inline_position(info.dst_binding, info.dst_array_element);
    if let Some((source, target)) = source.zip(target) {
        let bytes = from
            .edit()
            .inline
            .read(source, info.descriptor_count as usize)
            .to_vec();
        return to.edit().inline.write(target, &bytes);
    }
    let copied = from.read(
        info.src_binding,
        info.src_array_element,
        info.descriptor_count,
    );
    let mut contents = to.edit();
    let places = to.layout.places(info.dst_binding, info.dst_array_element);
    for (mut resource, (entry, element)) in copied.into_iter().zip(places) {
        if let Resource::Combined { sampler, .. } | Resource::Sampler(sampler) = &mut resource
            && let Some(immutable) = to.layout.samplers[entry].get(element)
        {
            sampler.clone_from(immutable);
        }
        *contents.place(entry, element) = resource;
    }
}

fields! {
    vk::WriteDescriptorSet<'_> {
        unsafe set: Ref<DescriptorSet> = dst_set;
    }
    vk::CopyDescriptorSet<'_> {
        from: Ref<DescriptorSet> = src_set;
        to: Ref<DescriptorSet> = dst_set;
    }
    vk::DescriptorImageInfo {
        unsafe view: Option<Ref<ImageView>> = image_view;
        unsafe sampler: Ref<Sampler> = sampler;
    }
    vk::DescriptorBufferInfo {
        buffer: Option<Ref<Buffer>> = buffer;
    }
}

entry_points!(
    fn vkUpdateDescriptorSets(
        device: Ref<Device>,
        write_count: u32,
        #[len(write_count)] writes: &[Given<vk::WriteDescriptorSet>],
        copy_count: u32,
        #[len(copy_count)] copies: &[Given<vk::CopyDescriptorSet>],
    ) {
        for write in writes {
            // SAFETY: only a push ignores the set, and this call may update it.
            unsafe { apply_write(&write.set(), device.queue.is_idle(), write) };
        }
        copies.iter().for_each(apply_copy);
    }
);
