//! What each format can be used for, and which images can be made.

use ash::vk::{self, FormatFeatureFlags as Has, ImageCreateFlags, ImageUsageFlags as Usage};
use isogfx_api::{Format, FormatCapabilities as Can, Limits};
use isogfx_backend_soft::capabilities;

use super::PhysicalDevice;
use super::limits::{MAX_RESOURCE_SIZE, SAMPLE_COUNTS};
use crate::error::{Result, ensure};
use crate::ffi::{Given, Out, Output, Ref, entry_points};
use crate::format;

const UNSUPPORTED: vk::Result = vk::Result::ERROR_FORMAT_NOT_SUPPORTED;

/// All the features whose conditions hold.
fn features<const N: usize>(rows: [(bool, Has); N]) -> Has {
    let offered = rows.into_iter().filter(|&(holds, _)| holds);
    offered.fold(Has::empty(), |all, (_, features)| all | features)
}

fn image_features(format: Format) -> Has {
    let can = |wanted| capabilities(format).contains(Can::TEXTURE | wanted);
    let copied = Has::TRANSFER_SRC | Has::TRANSFER_DST | Has::BLIT_SRC;
    let attachment = if format.is_color() {
        Has::COLOR_ATTACHMENT
    } else {
        Has::DEPTH_STENCIL_ATTACHMENT
    };
    features([
        (can(Can::TEXTURE), Has::SAMPLED_IMAGE | copied),
        (
            can(Can::FILTER),
            Has::SAMPLED_IMAGE_FILTER_LINEAR
                | Has::SAMPLED_IMAGE_FILTER_MINMAX
                | Has::SAMPLED_IMAGE_FILTER_CUBIC_EXT,
        ),
        (can(Can::RENDER), attachment),
        (can(Can::TEXTURE) && !format.is_compressed(), Has::BLIT_DST),
        (can(Can::BLEND), Has::COLOR_ATTACHMENT_BLEND),
        (can(Can::STORAGE), Has::STORAGE_IMAGE),
    ])
}

fn buffer_features(format: Format) -> Has {
    let can = |wanted| capabilities(format).contains(wanted);
    features([
        (can(Can::VERTEX), Has::VERTEX_BUFFER),
        (can(Can::UNIFORM_TEXEL), Has::UNIFORM_TEXEL_BUFFER),
        (can(Can::STORAGE_TEXEL), Has::STORAGE_TEXEL_BUFFER),
    ])
}

/// The back end keeps depth and compressed colour in forms of its own, and draws only into texels that fill
/// whole words.
fn linear_features(format: Format) -> Has {
    let attachment = Has::COLOR_ATTACHMENT | Has::COLOR_ATTACHMENT_BLEND;
    match format.info().block_bytes % 4 {
        _ if !format.is_color() || format.is_compressed() => Has::empty(),
        0 => image_features(format),
        _ => image_features(format) & !attachment,
    }
}

fn format_properties(format: vk::Format) -> vk::FormatProperties {
    use vk::Format as Vk;
    let Some(stored) = format::find(format) else {
        return vk::FormatProperties::default();
    };
    let is_64_bit = matches!(format, Vk::R64_UINT | Vk::R64_SINT);
    let has_atomics = is_64_bit || matches!(format, Vk::R32_UINT | Vk::R32_SINT | Vk::R32_SFLOAT);
    // Fixed functions would take the halves of a 64-bit integer for two channels.
    let fixed_functions =
        Has::COLOR_ATTACHMENT | Has::BLIT_SRC | Has::BLIT_DST | Has::VERTEX_BUFFER;
    let amend = |offered: Has, atomics| {
        offered & !features([(is_64_bit, fixed_functions)]) | features([(has_atomics, atomics)])
    };
    vk::FormatProperties {
        linear_tiling_features: amend(linear_features(stored), Has::STORAGE_IMAGE_ATOMIC),
        optimal_tiling_features: amend(image_features(stored), Has::STORAGE_IMAGE_ATOMIC),
        buffer_features: amend(buffer_features(stored), Has::STORAGE_TEXEL_BUFFER_ATOMIC),
    }
}

/// The same in the wider flags of Vulkan 1.3, which also tell what the older ones take for granted.
fn widen(features: Has, storage: Has, compares: bool) -> vk::FormatFeatureFlags2 {
    use vk::FormatFeatureFlags2 as Wide;
    let mut wide = Wide::from_raw(features.as_raw().into());
    if features.contains(storage) {
        wide |= Wide::STORAGE_READ_WITHOUT_FORMAT | Wide::STORAGE_WRITE_WITHOUT_FORMAT;
    }
    if compares && features.contains(Has::SAMPLED_IMAGE) {
        wide |= Wide::SAMPLED_IMAGE_DEPTH_COMPARISON;
    }
    wide
}

fn allows_usage(features: Has, usage: Usage) -> bool {
    let attachment = Has::COLOR_ATTACHMENT | Has::DEPTH_STENCIL_ATTACHMENT;
    let needs = [
        (Usage::SAMPLED, Has::SAMPLED_IMAGE),
        (Usage::STORAGE, Has::STORAGE_IMAGE),
        (Usage::COLOR_ATTACHMENT, Has::COLOR_ATTACHMENT),
        (
            Usage::DEPTH_STENCIL_ATTACHMENT,
            Has::DEPTH_STENCIL_ATTACHMENT,
        ),
        (Usage::INPUT_ATTACHMENT, attachment),
    ];
    needs
        .into_iter()
        .all(|(used, needed)| !usage.contains(used) || features.intersects(needed))
}

fn image_properties(
    info: &vk::PhysicalDeviceImageFormatInfo2,
) -> Result<vk::ImageFormatProperties> {
    let format = format::find(info.format).ok_or(UNSUPPORTED)?;
    let is_linear = info.tiling == vk::ImageTiling::LINEAR;
    let properties = format_properties(info.format);
    let features = if is_linear {
        properties.linear_tiling_features
    } else {
        properties.optimal_tiling_features
    };
    let offered_flags = ImageCreateFlags::MUTABLE_FORMAT
        | ImageCreateFlags::CUBE_COMPATIBLE
        | ImageCreateFlags::ALIAS
        | ImageCreateFlags::TYPE_2D_ARRAY_COMPATIBLE
        | ImageCreateFlags::BLOCK_TEXEL_VIEW_COMPATIBLE
        | ImageCreateFlags::EXTENDED_USAGE;
    // An extended usage need only suit the format of some view.
    let is_extended =
        info.flags.contains(ImageCreateFlags::EXTENDED_USAGE) && format.is_color() && !is_linear;
    let limits = Limits::HIGHEST;
    let (side, layers) = (limits.max_texture_size, limits.max_texture_layers);
    let (fits_shape, [width, height, depth], layers) = match info.ty {
        vk::ImageType::TYPE_1D => (true, [side, 1, 1], layers),
        vk::ImageType::TYPE_2D => (true, [side, side, 1], layers),
        _ => (format.is_color(), [limits.max_texture_size_3d; 3], 1),
    };
    ensure(
        !features.is_empty()
            && fits_shape
            && offered_flags.contains(info.flags)
            && (is_extended || allows_usage(features, info.usage)),
        UNSUPPORTED,
    )?;
    let is_multisampled = !is_linear
        && info.ty == vk::ImageType::TYPE_2D
        && !info.flags.contains(ImageCreateFlags::CUBE_COMPATIBLE)
        && features.intersects(Has::COLOR_ATTACHMENT | Has::DEPTH_STENCIL_ATTACHMENT);
    Ok(vk::ImageFormatProperties {
        max_extent: vk::Extent3D {
            width,
            height,
            depth,
        },
        max_mip_levels: width.ilog2() + 1,
        max_array_layers: layers,
        sample_counts: if is_multisampled {
            SAMPLE_COUNTS
        } else {
            vk::SampleCountFlags::TYPE_1
        },
        max_resource_size: MAX_RESOURCE_SIZE,
    })
}

entry_points!(
    fn vkGetPhysicalDeviceFormatProperties(
        _device: Ref<PhysicalDevice>,
        format: vk::Format,
        out: Out<vk::FormatProperties>,
    ) {
        out.write(format_properties(format));
    }

    #[alias(KHR, khr::get_physical_device_properties2)]
    fn vkGetPhysicalDeviceFormatProperties2(
        _device: Ref<PhysicalDevice>,
        format: vk::Format,
        out: &mut Output<vk::FormatProperties2>,
    ) {
        let narrow = format_properties(format);
        out.format_properties = narrow;
        if let Some(wide) = out.next::<vk::FormatProperties3>() {
            let holds_depths =
                |it: Format| it.info().depth || matches!(it, Format::R16Unorm | Format::R32Float);
            let compares = format::find(format).is_some_and(holds_depths);
            let of_images = |features| widen(features, Has::STORAGE_IMAGE, compares);
            wide.linear_tiling_features = of_images(narrow.linear_tiling_features);
            wide.optimal_tiling_features = of_images(narrow.optimal_tiling_features);
            wide.buffer_features = widen(narrow.buffer_features, Has::STORAGE_TEXEL_BUFFER, false);
        }
    }

    fn vkGetPhysicalDeviceImageFormatProperties(
        _device: Ref<PhysicalDevice>,
        format: vk::Format,
        ty: vk::ImageType,
        tiling: vk::ImageTiling,
        usage: Usage,
        flags: ImageCreateFlags,
        out: Out<vk::ImageFormatProperties>,
    ) -> Result {
        let info = vk::PhysicalDeviceImageFormatInfo2 {
            format,
            ty,
            tiling,
            usage,
            flags,
            ..Default::default()
        };
        let out = out.write(Default::default());
        *out = image_properties(&info)?;
        Ok(())
    }

    #[alias(KHR, khr::get_physical_device_properties2)]
    fn vkGetPhysicalDeviceImageFormatProperties2(
        _device: Ref<PhysicalDevice>,
        info: &Given<vk::PhysicalDeviceImageFormatInfo2>,
        out: &mut Output<vk::ImageFormatProperties2>,
    ) -> Result {
        out.image_format_properties = Default::default();
        if let Some(external) = out.next::<vk::ExternalImageFormatProperties>() {
            external.external_memory_properties = Default::default();
        }
        let external = info.next::<vk::PhysicalDeviceExternalImageFormatInfo>();
        ensure(
            external.is_none_or(|it| it.handle_type.is_empty()),
            UNSUPPORTED,
        )?;
        out.image_format_properties = image_properties(info)?;
        if let Some(cubic) = out.next::<vk::FilterCubicImageViewImageFormatPropertiesEXT>() {
            let view = info.next::<vk::PhysicalDeviceImageViewImageFormatInfoEXT>();
            let cubes = [vk::ImageViewType::CUBE, vk::ImageViewType::CUBE_ARRAY];
            let is_cube = view.is_some_and(|it| cubes.contains(&it.image_view_type));
            let filters = capabilities(format::of_texels(info.format)).contains(Can::FILTER);
            (cubic.filter_cubic, cubic.filter_cubic_minmax) =
                ((filters && !is_cube).into(), vk::FALSE);
        }
        Ok(())
    }

    fn vkGetPhysicalDeviceSparseImageFormatProperties(
        _device: Ref<PhysicalDevice>,
        _format: vk::Format,
        _ty: vk::ImageType,
        _samples: vk::SampleCountFlags,
        _usage: Usage,
        _tiling: vk::ImageTiling,
        count: Out<u32>,
        _out: *mut vk::SparseImageFormatProperties,
    ) {
        count.write(0);
    }

    #[alias(KHR, khr::get_physical_device_properties2)]
    fn vkGetPhysicalDeviceSparseImageFormatProperties2(
        _device: Ref<PhysicalDevice>,
        _info: &vk::PhysicalDeviceSparseImageFormatInfo2,
        count: Out<u32>,
        _out: *mut vk::SparseImageFormatProperties2,
    ) {
        count.write(0);
    }
);
