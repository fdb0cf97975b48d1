//! `VkImage`: a texture of the back end, which is made when the image gets its memory.

use std::ops::Range;
use std::sync::OnceLock;

use ash::vk;
use isogfx_api::backend::{Handle, TextureLayout, TextureRegion};
use isogfx_api::{Dimension, Region, TextureDesc, TextureUsage};

use super::memory::{self, Memory};
use crate::device::Device;
use crate::error::{Result, code_of};
use crate::ffi::{Allocator, Given, Object, Out, Output, Owned, Ref, entry_points, fields, give};
use crate::physical_device::limits::MAX_ALLOCATION;
use crate::{convert, format};

/// A `VkImage`.
pub struct Image {
    pub desc: TextureDesc,
    layout: TextureLayout,
    texture: OnceLock<Handle>,
}

impl Object for Image {
    type Handle = vk::Image;
}

impl Image {
    /// An image that has no memory yet.
    pub fn new(device: &Device, info: &vk::ImageCreateInfo) -> Result<Self> {
        let (extent, layers) = (info.extent, info.array_layers);
        let (dimension, depth) = match (info.image_type, layers) {
            (vk::ImageType::TYPE_1D, 1) => (Dimension::D1, 1),
            (vk::ImageType::TYPE_1D, _) => (Dimension::D1Array, layers),
            (vk::ImageType::TYPE_2D, 1) => (Dimension::D2, 1),
            (vk::ImageType::TYPE_2D, _) => (Dimension::D2Array, layers),
            _ => (Dimension::D3, extent.depth),
        };
        let desc = TextureDesc {
            dimension,
            size: [extent.width, extent.height, depth],
            format: format::of_texels(info.format),
            levels: info.mip_levels,
            samples: info.samples.as_raw(),
            // No usage changes how `soft` stores a texture.
            usage: TextureUsage::all(),
        };
        let layout = device.backend().texture_layout(&desc);
        let layout = layout.filter(|layout| layout.size <= MAX_ALLOCATION);
        Ok(Self {
            desc,
            layout: layout.ok_or(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY)?,
            texture: OnceLock::new(),
        })
    }

    /// Places it in a buffer of the back end.
    pub fn bind(&self, device: &Device, memory: &Handle, offset: u64) -> Result {
        let texture = device
            .backend()
            .place_texture("image", &self.desc, memory, offset)
            .map_err(code_of)?;
        self.texture.get_or_init(|| texture);
        Ok(())
    }

    pub fn texture(&self) -> &Handle {
        self.texture.get().expect("an image in use has memory")
    }

    /// A box of a transfer. Its z counts the slices of a volume, and else the layers.
    pub fn region(
        &self,
        part: vk::ImageSubresourceLayers,
        offset: vk::Offset3D,
        extent: vk::Extent3D,
    ) -> TextureRegion {
        let (z, depth) = match self.desc.dimension {
            Dimension::D3 => (offset.z.cast_unsigned(), extent.depth),
            _ => (part.base_array_layer, part.layer_count),
        };
        TextureRegion {
            texture: self.texture().clone(),
            region: Region {
                level: part.mip_level,
                origin: [offset.x.cast_unsigned(), offset.y.cast_unsigned(), z],
                size: [extent.width, extent.height, depth],
                aspect: convert::aspect(part.aspect_mask),
            },
        }
    }

    /// The levels of a range, which may ask for all that remain.
    pub fn levels(&self, range: &vk::ImageSubresourceRange) -> Range<u32> {
        up_to(self.desc.levels, range.base_mip_level, range.level_count)
    }

    /// The layers of a range, which may ask for all that remain. Those of a volume are the slices of the
    /// range's first level.
    pub fn layers(&self, range: &vk::ImageSubresourceRange) -> Range<u32> {
        let [.., layers] = self.desc.level_size(range.base_mip_level);
        up_to(layers, range.base_array_layer, range.layer_count)
    }

    pub fn requirements(&self) -> vk::MemoryRequirements {
        memory::requirements(self.layout.size, self.layout.alignment)
    }
}

fn up_to(end: u32, first: u32, count: u32) -> Range<u32> {
    first..first.saturating_add(count).min(end)
}

fields! {
    vk::ImageMemoryRequirementsInfo2<'_> {
        image: Ref<Image> = image;
    }
}

entry_points!(
    fn vkCreateImage(
        device: Ref<Device>,
        info: &vk::ImageCreateInfo,
        _allocator: Allocator,
        out: Out<Owned<Image>>,
    ) -> Result {
        give(out, Image::new(&device, info)?)
    }

    fn vkDestroyImage(_device: Ref<Device>, _image: Option<Owned<Image>>, _allocator: Allocator) {}

    /// A linear image has one level and one layer.
    fn vkGetImageSubresourceLayout(
        _device: Ref<Device>,
        image: Ref<Image>,
        _subresource: &vk::ImageSubresource,
        out: Out<vk::SubresourceLayout>,
    ) {
        let pitch = image.layout.linear.expect("the image is linear");
        let picture = pitch.bytes_per_row * u64::from(pitch.rows_per_image);
        out.write(vk::SubresourceLayout {
            offset: 0,
            size: picture * u64::from(image.desc.size[2]),
            row_pitch: pitch.bytes_per_row,
            array_pitch: picture,
            depth_pitch: picture,
        });
    }

    fn vkGetImageMemoryRequirements(
        _device: Ref<Device>,
        image: Ref<Image>,
        out: Out<vk::MemoryRequirements>,
    ) {
        out.write(image.requirements());
    }

    #[alias(KHR, khr::get_memory_requirements2)]
    fn vkGetImageMemoryRequirements2(
        _device: Ref<Device>,
        info: &Given<vk::ImageMemoryRequirementsInfo2>,
        out: &mut Output<vk::MemoryRequirements2>,
    ) {
        memory::fill_requirements(out, info.image().requirements());
    }

    fn vkGetImageSparseMemoryRequirements(
        _device: Ref<Device>,
        _image: Ref<Image>,
        count: Out<u32>,
        _out: *mut vk::SparseImageMemoryRequirements,
    ) {
        count.write(0);
    }

    #[alias(KHR, khr::get_memory_requirements2)]
    fn vkGetImageSparseMemoryRequirements2(
        _device: Ref<Device>,
        _info: &vk::ImageSparseMemoryRequirementsInfo2,
        count: Out<u32>,
        _out: *mut vk::SparseImageMemoryRequirements2,
    ) {
        count.write(0);
    }

    fn vkBindImageMemory(
        device: Ref<Device>,
        image: Ref<Image>,
        memory: Ref<Memory>,
        offset: u64,
    ) -> Result {
        image.bind(&device, &memory.buffer, offset)
    }
);
