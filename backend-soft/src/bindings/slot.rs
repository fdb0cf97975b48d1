//! One bound resource, with all that a draw needs from it worked out in advance.

use isogfx_api::backend::{BufferRange, Resource, Swizzle};

use crate::sample::{Description, ImageState, Property, SamplerObject, SamplerState};
use crate::storage::WordRange;
use crate::texel::Codec;
use crate::texture::View;

/// One bound resource.
#[derive(Default)]
pub(super) struct Slot {
    /// The words that a program may reach.
    pub words: WordRange,
    pub traits: Traits,
    pub description: Description,
}

/// What code is specialized on in a resource.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Traits {
    pub image: Option<ImageState>,
    pub sampler: Option<SamplerState>,
    /// Whether it is a buffer's range that has only a part of its last word.
    pub ends_inside_word: bool,
}

impl Slot {
    pub fn of(resource: &Resource) -> Self {
        let mut slot = Self::default();
        slot.add(resource);
        slot
    }

    fn add(&mut self, resource: &Resource) {
        match resource {
            Resource::Nothing => {}
            Resource::Buffer(range) => {
                self.add_buffer(range, 1);
                self.traits.ends_inside_word = !range.size.is_multiple_of(4);
            }
            Resource::TexelBuffer(range, format) => {
                let codec = Codec::of(*format);
                self.add_buffer(range, codec.bytes());
                self.description.set(Property::Depth, 1);
                self.traits.image = Some(ImageState {
                    codec,
                    mipmapped: false,
                    skips_layers: false,
                    is_packed: !codec.bytes().is_multiple_of(4),
                    swizzle: Swizzle::IDENTITY,
                });
            }
            Resource::Combined { view, sampler } => {
                self.add_view(view.get());
                self.add_sampler(sampler.get());
            }
            Resource::View(view) => self.add_view(view.get()),
            Resource::Sampler(sampler) => self.add_sampler(sampler.get()),
        }
    }

    fn add_buffer(&mut self, range: &BufferRange, unit_bytes: u32) {
        let (first, count) = ((range.offset / 4) as usize, range.size.div_ceil(4) as usize);
        self.words = WordRange::new(range.buffer.shared(), first, count);
        self.description
            .set(Property::Width, (range.size / u64::from(unit_bytes)) as u32);
    }

    fn add_view(&mut self, view: &View) {
        self.words = WordRange::new(view.texture.storage.clone(), 0, usize::MAX);
        self.traits.image = Some(ImageState::of(view));
        self.description.set_view(view);
    }

    fn add_sampler(&mut self, sampler: &SamplerObject) {
        self.traits.sampler = Some(sampler.state);
        self.description.set_sampler(sampler);
    }
}
