//! `VkImage`: a texture of the back end, which is made when the image gets its memory.

use std::ops::Range;
use std::sync::OnceLock;

use ash::vk;
use isogfx_api::backend::{ExtraTexture, Handle, Pitch, TextureLayout, TextureRegion};
use isogfx_api::{Dimension, Format, Region, TextureDesc, TextureUsage};

use super::memory::{self, Memory};
use crate::device::Device;
use crate::error::{Result, code_of};
use crate::ffi::{Allocator, Given, Object, Out, Output, Owned, Ref, entry_points, fields, give};
use crate::physical_device::limits::MAX_RESOURCE_SIZE;
use crate::{convert, format};

/// A `VkImage`.
pub struct Image {
    pub desc: TextureDesc,
    extra: ExtraTexture,
    layout: TextureLayout,
    texture: OnceLock<Handle>,
}

impl Object for Image {
    type Handle = vk::Image;
}

impl Image {
    /// An image that has no memory yet. It may need more than any allocation has.
    pub fn new(device: &Device, info: &vk::ImageCreateInfo) -> Self {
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
        let extra = ExtraTexture {
            is_linear: info.tiling == vk::ImageTiling::LINEAR,
            has_both_signs: info.flags.contains(vk::ImageCreateFlags::MUTABLE_FORMAT)
                && has_signed_twin(desc.format),
        };
        let layout = device.backend().texture_layout(&desc, extra);
        let too_large = || TextureLayout {
            size: MAX_RESOURCE_SIZE,
            alignment: 1,
            levels: vec![0; desc.levels as usize],
        };
        Self {
            desc,
            extra,
            layout: layout.unwrap_or_else(too_large),
            texture: OnceLock::new(),
        }
    }

    /// Places it in a buffer of the back end.
    pub fn bind(&self, device: &Device, memory: &Handle, offset: u64) -> Result {
        let texture = device
            .backend()
            .place_texture("image", &self.desc, self.extra, memory, offset)
            .map_err(code_of)?;
        self.texture.get_or_init(|| texture);
        Ok(())
    }

    /// The back end decodes the blocks of each compressed image in a bound set, used or not. That must end
    /// before another resource gets the memory.
    fn release(&self, device: &Device) {
        if let Some(texture) = self.texture.get().cloned()
            && self.desc.format.block_size() != [1; 2]
        {
            _ = (device.queue).push_brief(move |engine| engine.backend.release_texture(&texture));
        }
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
            _ => {
                let layers = up_to(self.desc.size[2], part.base_array_layer, part.layer_count);
                (layers.start, layers.end - layers.start)
            }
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

    /// Where the host finds a level of a layer of a linear image. Another has no such layout.
    fn linear_layout(&self, part: &vk::ImageSubresource) -> vk::SubresourceLayout {
        let Some(start) = self.layout.levels.get(part.mip_level as usize) else {
            return vk::SubresourceLayout::default();
        };
        let size = self.desc.level_size(part.mip_level);
        let pitch = Pitch::packed(self.desc.format, size);
        let picture = pitch.bytes_per_row * u64::from(pitch.rows_per_image);
        let slices = match self.desc.dimension {
            Dimension::D3 => size[2],
            _ => 1,
        };
        vk::SubresourceLayout {
            offset: start + picture * u64::from(part.array_layer),
            size: picture * u64::from(slices),
            row_pitch: pitch.bytes_per_row,
            array_pitch: picture,
            depth_pitch: picture,
        }
    }

    pub fn requirements(&self) -> vk::MemoryRequirements {
        memory::requirements(self.layout.size, self.layout.alignment)
    }
}

/// Whether a compressed format has the same blocks as one of the other sign.
fn has_signed_twin(format: Format) -> bool {
    use Format::*;
    matches!(
        format,
        Bc4RUnorm
            | Bc4RSnorm
            | Bc5RgUnorm
            | Bc5RgSnorm
            | Bc6hRgbUfloat
            | Bc6hRgbFloat
            | EacR11Unorm
            | EacR11Snorm
            | EacRg11Unorm
            | EacRg11Snorm
    )
}

fn up_to(end: u32, first: u32, count: u32) -> Range<u32> {
    first..first.saturating_add(count).min(end)
}

fields! {
    vk::DeviceImageMemoryRequirements<'_> {
        description: &Given<vk::ImageCreateInfo> = p_create_info;
    }
    vk::DeviceImageSubresourceInfoKHR<'_> {
        part: &Given<vk::ImageSubresource2KHR> = p_subresource;
        description: &Given<vk::ImageCreateInfo> = p_create_info;
    }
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
        give(out, Image::new(&device, info))
    }

    fn vkDestroyImage(device: Ref<Device>, image: Option<Owned<Image>>, _allocator: Allocator) {
        image.inspect(|image| image.release(&device));
    }

    fn vkGetImageSubresourceLayout(
        _device: Ref<Device>,
        image: Ref<Image>,
        subresource: &vk::ImageSubresource,
        out: Out<vk::SubresourceLayout>,
    ) {
        out.write(image.linear_layout(subresource));
    }

    #[extension(khr::maintenance5)]
    fn vkGetImageSubresourceLayout2KHR(
        _device: Ref<Device>,
        image: Ref<Image>,
        part: &vk::ImageSubresource2KHR,
        out: &mut Output<vk::SubresourceLayout2KHR>,
    ) {
        out.subresource_layout = image.linear_layout(&part.image_subresource);
    }

    #[extension(khr::maintenance5)]
    fn vkGetDeviceImageSubresourceLayoutKHR(
        device: Ref<Device>,
        info: &Given<vk::DeviceImageSubresourceInfoKHR>,
        out: &mut Output<vk::SubresourceLayout2KHR>,
    ) {
        let image = Image::new(&device, info.description());
        out.subresource_layout = image.linear_layout(&info.part().image_subresource);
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

    /// An image that is too large needs more than any allocation has.
    #[alias(KHR, khr::maintenance4)]
    fn vkGetDeviceImageMemoryRequirements(
        device: Ref<Device>,
        info: &Given<vk::DeviceImageMemoryRequirements>,
        out: &mut Output<vk::MemoryRequirements2>,
    ) {
        let needed = Image::new(&device, info.description()).requirements();
        memory::fill_requirements(out, needed);
    }

    #[alias(KHR, khr::maintenance4)]
    fn vkGetDeviceImageSparseMemoryRequirements(
        _device: Ref<Device>,
        _info: &vk::DeviceImageMemoryRequirements,
        count: Out<u32>,
        _out: *mut vk::SparseImageMemoryRequirements2,
    ) {
        count.write(0);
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
