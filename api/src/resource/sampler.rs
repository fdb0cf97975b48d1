//! Samplers.

use std::sync::Arc;

use crate::{
    Device, Filter, ObjectName, Result, SamplerDesc,
    backend::Handle,
    error::ensure,
    object::{Core, object},
};

/// A way of filtering and addressing textures.
#[derive(Clone)]
pub struct Sampler {
    core: Arc<Core>,
    pub(crate) handle: Handle,
    desc: SamplerDesc,
}
object!(Sampler, core);

impl Device {
    /// Makes a sampler.
    pub fn create_sampler(&self, label: &str, desc: SamplerDesc) -> Result<Sampler> {
        let name = ObjectName::new("sampler", label);
        let SamplerDesc {
            min_lod,
            max_lod,
            anisotropy,
            ..
        } = desc;
        ensure!(
            0.0 <= min_lod && min_lod <= max_lod,
            name,
            LodRange,
            "its levels of detail are {min_lod} to {max_lod}; they must rise from 0 or more"
        );
        ensure!(
            (1..=16).contains(&anisotropy),
            name,
            AnisotropyRange,
            "its anisotropy is {anisotropy}; use 1 to 16"
        );
        ensure!(
            anisotropy == 1
                || [desc.mag_filter, desc.min_filter, desc.mip_filter] == [Filter::Linear; 3],
            name,
            AnisotropyFilters,
            "an anisotropy of {anisotropy} needs all three filters to be linear"
        );
        let handle = self.call(|backend| backend.create_sampler(label, &desc))?;
        Ok(Sampler {
            core: Arc::new(Core::new(self, name)),
            handle,
            desc,
        })
    }
}

impl Sampler {
    /// What it was made with.
    pub fn desc(&self) -> &SamplerDesc {
        &self.desc
    }
}
