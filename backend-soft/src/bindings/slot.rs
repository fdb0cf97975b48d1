//! One bound resource, with all that a draw needs from it worked out in advance.

use std::sync::Arc;
use std::sync::atomic::AtomicU32;

use isogfx_api::backend::{BufferRange, Resource, Swizzle};

use crate::sample::{Description, ImageState, Property, SamplerObject, SamplerState};
use crate::storage::Storage;
use crate::texel::Codec;
use crate::texture::{Texture, View};

/// One bound resource.
#[derive(Default)]
pub(super) struct Slot {
    contents: Contents,
    /// Its position among the group's dynamic offsets.
    pub dynamic_offset: Option<usize>,
    pub ends_inside_word: bool,
    pub image: Option<ImageState>,
    pub sampler: Option<SamplerState>,
}

#[derive(Default)]
enum Contents {
    #[default]
    Nothing,
    Buffer {
        buffer: Arc<Storage>,
        first: usize,
        count: usize,
    },
    Texture(Arc<Texture>),
}

impl Slot {
    /// What a program finds where no resource is bound.
    pub const NOTHING: Self = Self {
        contents: Contents::Nothing,
        dynamic_offset: None,
        ends_inside_word: false,
        image: None,
        sampler: None,
    };

    /// The slot of a resource, and the numbers that describe it.
    pub fn of(resource: &Resource) -> (Self, Description) {
        let mut filling = Filling::default();
        filling.add(resource);
        (filling.slot, filling.descriptor)
    }

    /// The words that a program may reach.
    pub fn words(&self, dynamic_offsets: &[u32]) -> &[AtomicU32] {
        match &self.contents {
            Contents::Nothing => &[],
            Contents::Texture(texture) => texture.words(),
            Contents::Buffer {
                buffer,
                first,
                count,
            } => {
                let offset = self
                    .dynamic_offset
                    .and_then(|index| dynamic_offsets.get(index));
                let first = first + offset.map_or(0, |&bytes| bytes as usize / 4);
                let rest = buffer.words().get(first..).unwrap_or_default();
                &rest[..rest.len().min(*count)]
            }
        }
    }
}

/// A slot and its descriptor, as they are filled in.
#[derive(Default)]
struct Filling {
    slot: Slot,
    descriptor: Description,
}

impl Filling {
    fn add(&mut self, resource: &Resource) {
        match resource {
            Resource::Nothing => {}
            Resource::Buffer(range) => {
                self.add_buffer(range, 1);
                self.slot.ends_inside_word = !range.size.is_multiple_of(4);
            }
            Resource::TexelBuffer(range, format) => {
                let codec = Codec::of(*format);
                self.add_buffer(range, codec.bytes());
                self.descriptor.set(Property::Depth, 1);
                self.slot.image = Some(ImageState {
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
        self.slot.contents = Contents::Buffer {
            buffer: range.buffer.shared(),
            first,
            count,
        };
        self.descriptor
            .set(Property::Width, (range.size / u64::from(unit_bytes)) as u32);
    }

    fn add_view(&mut self, view: &View) {
        self.slot.contents = Contents::Texture(view.texture.clone());
        self.slot.image = Some(ImageState::of(view));
        self.descriptor.set_view(view);
    }

    fn add_sampler(&mut self, sampler: &SamplerObject) {
        self.slot.sampler = Some(sampler.state);
        self.descriptor.set_sampler(sampler);
    }
}
