//! `VkSampler`.

use ash::vk;
use isogfx_api::backend::{ExtraSampling, Handle, Reduction};
use isogfx_api::{AddressMode, BorderColor, Filter, SamplerDesc};

use crate::convert::{self, conversions};
use crate::device::Device;
use crate::error::{Result, code_of};
use crate::ffi::{Allocator, Given, Object, Out, Owned, Ref, entry_points, give};

/// A `VkSampler`.
pub struct Sampler {
    pub handle: Handle,
}

impl Object for Sampler {
    type Handle = vk::Sampler;
}

conversions! {
    fn filter(vk::Filter) -> Filter {
        NEAREST => Nearest,
        LINEAR | CUBIC_EXT => Linear,
    }
    fn mip_filter(vk::SamplerMipmapMode) -> Filter {
        NEAREST => Nearest,
        LINEAR => Linear,
    }
    fn address_mode(vk::SamplerAddressMode) -> AddressMode {
        REPEAT => Repeat,
        MIRRORED_REPEAT => Mirror,
        CLAMP_TO_EDGE | MIRROR_CLAMP_TO_EDGE => ClampToEdge,
        CLAMP_TO_BORDER => ClampToBorder,
    }
    fn border(vk::BorderColor) -> BorderColor {
        FLOAT_TRANSPARENT_BLACK | INT_TRANSPARENT_BLACK | FLOAT_CUSTOM_EXT | INT_CUSTOM_EXT => TransparentBlack,
        FLOAT_OPAQUE_BLACK | INT_OPAQUE_BLACK => OpaqueBlack,
        FLOAT_OPAQUE_WHITE | INT_OPAQUE_WHITE => OpaqueWhite,
    }
    fn reduction(vk::SamplerReductionMode) -> Reduction {
        WEIGHTED_AVERAGE => Weighted,
        MIN => Min,
        MAX => Max,
    }
}

fn describe(info: &Given<vk::SamplerCreateInfo>) -> (SamplerDesc, ExtraSampling) {
    use vk::SamplerAddressMode as Mode;
    let modes = [
        info.address_mode_u,
        info.address_mode_v,
        info.address_mode_w,
    ];
    let desc = SamplerDesc {
        mag_filter: filter(info.mag_filter),
        min_filter: filter(info.min_filter),
        mip_filter: mip_filter(info.mipmap_mode),
        address: modes.map(address_mode),
        border: if modes.contains(&Mode::CLAMP_TO_BORDER) {
            border(info.border_color)
        } else {
            BorderColor::default()
        },
        min_lod: info.min_lod,
        max_lod: info.max_lod,
        anisotropy: match info.anisotropy_enable {
            vk::FALSE => 1,
            _ => (info.max_anisotropy as u32).max(1),
        },
        compare: (info.compare_enable != vk::FALSE).then(|| convert::compare(info.compare_op)),
    };
    let reduced = info.next::<vk::SamplerReductionModeCreateInfo>();
    let custom = info
        .next::<vk::SamplerCustomBorderColorCreateInfoEXT>()
        .filter(|_| {
            [
                vk::BorderColor::FLOAT_CUSTOM_EXT,
                vk::BorderColor::INT_CUSTOM_EXT,
            ]
            .contains(&info.border_color)
        });
    let extra = ExtraSampling {
        lod_bias: info.mip_lod_bias,
        unnormalized: info.unnormalized_coordinates != vk::FALSE,
        mirror_once: modes.map(|mode| mode == Mode::MIRROR_CLAMP_TO_EDGE),
        cubic: [info.mag_filter, info.min_filter].map(|filter| filter == vk::Filter::CUBIC_EXT),
        reduction: reduced.map_or(Reduction::Weighted, |it| reduction(it.reduction_mode)),
        custom_border: custom.map(|it| convert::color_bits(&it.custom_border_color)),
    };
    (desc, extra)
}

entry_points!(
    fn vkCreateSampler(
        device: Ref<Device>,
        info: &Given<vk::SamplerCreateInfo>,
        _allocator: Allocator,
        out: Out<Owned<Sampler>>,
    ) -> Result {
        let (desc, extra) = describe(info);
        let sampler = device.backend().create_extra_sampler(&desc, &extra);
        let handle = sampler.map_err(code_of)?;
        give(out, Sampler { handle })
    }

    fn vkDestroySampler(
        _device: Ref<Device>,
        _sampler: Option<Owned<Sampler>>,
        _allocator: Allocator,
    ) {
    }
);
