//! Turns views and samplers into what code is specialized on, and into the numbers that it reads.

use isogfx_api::backend::ExtraSampling;
use isogfx_api::{Dimension, SamplerDesc};

use super::{Descriptor, ImageState, Property, SamplerState};
use crate::texture::View;

/// The words of a [`Descriptor`].
#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(transparent)]
pub struct Description(pub [u32; Descriptor::WORDS]);

impl Description {
    pub fn set(&mut self, property: Property, bits: u32) {
        self.0[property as usize] = bits;
    }

    /// Sets the properties of a view.
    pub fn set_view(&mut self, view: &View) {
        let (layout, layers) = (view.layout(), &view.desc.layers);
        let is_volume = view.desc.dimension == Dimension::D3;
        self.set(Property::Width, layout.width);
        self.set(Property::Height, layout.height);
        self.set(
            Property::Depth,
            if is_volume {
                layout.layers
            } else {
                layers.len() as u32
            },
        );
        self.set(Property::FirstLayer, layers.start);
        self.set(Property::Levels, view.desc.levels.len() as u32);
        self.set(Property::Samples, layout.samples);
        self.set(Property::LevelLimit, view.levels().limit);
        self.set(Property::LevelSpan, view.levels().span);
    }

    /// Sets the properties of a sampler.
    pub fn set_sampler(&mut self, sampler: &SamplerObject) {
        let properties = [
            Property::MinLod,
            Property::MaxLod,
            Property::LodBias,
            Property::Anisotropy,
        ];
        for (property, value) in properties.into_iter().zip(sampler.numbers) {
            self.set(property, value.to_bits());
        }
        self.0[Property::Border as usize..].copy_from_slice(&sampler.border);
    }
}

impl ImageState {
    /// The state of a view.
    pub fn of(view: &View) -> Self {
        Self {
            codec: view.codec(),
            mipmapped: view.desc.levels.len() > 1,
            skips_layers: view.desc.layers.start > 0,
            is_packed: view.layout().is_packed(),
            swizzle: view.desc.swizzle,
        }
    }
}

/// What a sampler's handle holds.
pub struct SamplerObject {
    pub state: SamplerState,
    /// The lowest and the highest level of detail, the bias and the most anisotropy.
    numbers: [f32; 4],
    /// The bits of a custom border colour.
    border: [u32; 4],
}

impl SamplerObject {
    pub fn new(desc: &SamplerDesc, extra: &ExtraSampling) -> Self {
        Self {
            state: SamplerState::of(desc, extra),
            numbers: [
                desc.min_lod,
                desc.max_lod,
                extra.lod_bias,
                desc.anisotropy as f32,
            ],
            border: extra.custom_border.unwrap_or_default(),
        }
    }
}
