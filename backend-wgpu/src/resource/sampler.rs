//! Samplers.

use isogfx_api::{AddressMode, Filter, Result, SamplerDesc};

use crate::convert;
use crate::gpu::Gpu;
use crate::memo::Memo;

/// wgpu wants a sampler that fits the way it is used, so this makes one for each way.
pub struct Sampler {
    label: String,
    pub desc: SamplerDesc,
    variants: Memo<(SamplerDesc, wgpu::Sampler)>,
}

impl Sampler {
    pub fn new(gpu: &Gpu, label: &str, desc: SamplerDesc) -> Result<Self> {
        let sampler = Self {
            label: label.to_owned(),
            desc,
            variants: Memo::default(),
        };
        sampler.variant(gpu, desc)?;
        Ok(sampler)
    }

    pub fn for_binding(&self, gpu: &Gpu, ty: wgpu::SamplerBindingType) -> Result<&wgpu::Sampler> {
        let plain = SamplerDesc {
            compare: None,
            ..self.desc
        };
        let desc = match ty {
            wgpu::SamplerBindingType::Comparison => self.desc,
            wgpu::SamplerBindingType::Filtering => plain,
            wgpu::SamplerBindingType::NonFiltering => SamplerDesc {
                mag_filter: Filter::Nearest,
                min_filter: Filter::Nearest,
                mip_filter: Filter::Nearest,
                anisotropy: 1,
                ..plain
            },
        };
        self.variant(gpu, desc)
    }

    fn variant(&self, gpu: &Gpu, desc: SamplerDesc) -> Result<&wgpu::Sampler> {
        let make = || {
            let [address_mode_u, address_mode_v, address_mode_w] =
                desc.address.map(convert::address_mode);
            let descriptor = wgpu::SamplerDescriptor {
                label: Some(&self.label),
                address_mode_u,
                address_mode_v,
                address_mode_w,
                mag_filter: convert::filter(desc.mag_filter),
                min_filter: convert::filter(desc.min_filter),
                mipmap_filter: convert::mip_filter(desc.mip_filter),
                lod_min_clamp: desc.min_lod,
                lod_max_clamp: desc.max_lod,
                compare: desc.compare.map(convert::compare),
                anisotropy_clamp: desc.anisotropy as u16,
                border_color: desc
                    .address
                    .contains(&AddressMode::ClampToBorder)
                    .then(|| convert::border_color(desc.border)),
            };
            Ok((
                desc,
                gpu.if_supported(&self.label, || gpu.device.create_sampler(&descriptor))?,
            ))
        };
        Ok(&self
            .variants
            .get_or_make(|(other, _)| *other == desc, make)?
            .1)
    }
}
