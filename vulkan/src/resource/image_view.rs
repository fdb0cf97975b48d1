//! `VkImageView`.

use std::ops::Range;

use ash::vk;
use isogfx_api::backend::{Handle, Swizzle, TextureRegion, ViewDesc};
use isogfx_api::{Aspect, Dimension, Format, Rect, Region};

use super::image::Image;
use crate::convert::{self, conversions};
use crate::device::Device;
use crate::error::{Result, code_of};
use crate::ffi::{Allocator, Given, Object, Out, Owned, Ref, entry_points, fields, give};
use crate::format;

/// A `VkImageView`.
pub struct ImageView {
    /// The view that shaders see.
    pub for_shaders: Handle,
    /// The view that is drawn into. It has every aspect, whichever the application named.
    pub target: Handle,
    pub format: Format,
    pub samples: u32,
    texture: Handle,
    first_level: u32,
    first_layer: u32,
}

impl Object for ImageView {
    type Handle = vk::ImageView;
}

impl ImageView {
    fn new(device: &Device, info: &Given<vk::ImageViewCreateInfo>) -> Result<Self> {
        let (image, range) = (info.image(), &info.subresource_range);
        let (dimension, format) = (dimension(info.view_type), format::of_texels(info.format));
        let desc = ViewDesc {
            dimension,
            levels: image.levels(range),
            layers: match dimension {
                Dimension::D3 => 0..1,
                _ => image.layers(range),
            },
            aspect: convert::aspect(range.aspect_mask),
            format,
            swizzle: swizzles(info.components),
        };
        let texture = image.texture().clone();
        let view = |desc: &ViewDesc| {
            device
                .backend()
                .create_view(&texture, desc)
                .map_err(code_of)
        };
        let for_shaders = view(&desc)?;
        Ok(Self {
            target: match desc.aspect {
                Aspect::All => for_shaders.clone(),
                _ => view(&ViewDesc {
                    aspect: Aspect::All,
                    ..desc.clone()
                })?,
            },
            for_shaders,
            format,
            samples: image.desc.samples,
            texture,
            first_level: desc.levels.start,
            first_layer: desc.layers.start,
        })
    }

    /// A rectangle of some of its layers, as a box of its texture.
    pub fn region(&self, rect: Rect, layers: Range<u32>, aspect: Aspect) -> TextureRegion {
        TextureRegion {
            texture: self.texture.clone(),
            region: Region {
                level: self.first_level,
                origin: [rect.x, rect.y, self.first_layer + layers.start],
                size: [rect.width, rect.height, layers.end - layers.start],
                aspect,
            },
        }
    }
}

conversions! {
    fn dimension(vk::ImageViewType) -> Dimension {
        TYPE_1D => D1,
        TYPE_1D_ARRAY => D1Array,
        TYPE_2D => D2,
        TYPE_2D_ARRAY => D2Array,
        CUBE => Cube,
        CUBE_ARRAY => CubeArray,
        TYPE_3D => D3,
    }
    fn swizzle(vk::ComponentSwizzle) -> Swizzle {
        R => Red,
        G => Green,
        B => Blue,
        A => Alpha,
        ZERO => Zero,
        ONE => One,
    }
}

fn swizzles(vk::ComponentMapping { r, g, b, a }: vk::ComponentMapping) -> [Swizzle; 4] {
    std::array::from_fn(|component| match [r, g, b, a][component] {
        vk::ComponentSwizzle::IDENTITY => Swizzle::IDENTITY[component],
        other => swizzle(other),
    })
}

fields! {
    vk::ImageViewCreateInfo<'_> {
        image: Ref<Image> = image;
    }
}

entry_points!(
    fn vkCreateImageView(
        device: Ref<Device>,
        info: &Given<vk::ImageViewCreateInfo>,
        _allocator: Allocator,
        out: Out<Owned<ImageView>>,
    ) -> Result {
        give(out, ImageView::new(&device, info)?)
    }

    fn vkDestroyImageView(
        _device: Ref<Device>,
        _view: Option<Owned<ImageView>>,
        _allocator: Allocator,
    ) {
    }
);
