//! Operations on textures, storage images and texel buffers. Since every call is inlined, a handle's
//! global is always a constant.

use isogfx_lanes::Value;
use isogfx_shader::ir::{
    GlobalId, ImageQuery, ImageType, Level, Sample, Space, Texel, Type, ValueId, Variable,
};

use super::Lowering;
use super::place::Update;
use super::words::{self, Words};
use crate::bindings::Candidate;
use crate::sample::{Choices, Image, Lod, Lookup, Position, Sampler};
use crate::texel::padded;

/// A lookup has code of its own for up to this many pairs of a kind of image and a kind of sampler.
const MAX_INLINED_PAIRS: usize = 8;

impl Lowering<'_> {
    pub(super) fn sample(&mut self, sample: &Sample, ty: &Type) -> Words {
        let size = words::count(ty);
        if let Some(choices) = self.choices_for_routine(sample) {
            let texel = self.with_lookup(sample, |it, lookup| choices.sample(it.b, lookup));
            return widened(texel, size);
        }
        self.filter(sample, size, |it, image, sampler, lookup| {
            widened(it.vary_sample(image, sampler, lookup), size)
        })
    }

    pub(super) fn query_lod(&mut self, sample: &Sample) -> Words {
        self.filter(sample, 2, |it, image, sampler, lookup| {
            image.query_lod(it.b, sampler, lookup)[..].into()
        })
    }

    pub(super) fn fetch(&mut self, texel: &Texel, ty: &Type) -> Words {
        let (position, size) = (self.position(texel), words::count(ty));
        let keeps_alpha = self.module.modes.keeps_missing_alpha;
        self.with_image(texel.image, size, |it, image, _| {
            widened(image.fetch(it.b, &position, keeps_alpha), size)
        })
    }

    pub(super) fn store_texel(&mut self, texel: &Texel, value: ValueId) {
        let (position, value) = (self.position(texel), self.padded(value));
        self.with_image(texel.image, 0, |it, image, _| {
            let value = it.vary_texel(image, value);
            it.with_effect(|it| image.store(it.b, &position, value));
            Words::new()
        });
    }

    pub(super) fn atomic_on_texel(&mut self, texel: &Texel, update: Update, ty: &Type) -> Words {
        let position = self.position(texel);
        self.with_image(texel.image, words::count(ty), |it, image, _| {
            let location = image.locate(it.b, &position);
            update.apply(it, location.memory, location.address)
        })
    }

    pub(super) fn query(&mut self, handle: ValueId, query: ImageQuery, ty: &Type) -> Words {
        let size = words::count(ty);
        self.with_image(handle, size, |it, image, _| match query {
            ImageQuery::Size(level) => {
                let level = it.word_or_zero(level);
                image.size(it.b, level)[..size].into()
            }
            ImageQuery::Layers => Words::from_slice(&[image.layers(it.b)]),
            ImageQuery::Levels => Words::from_slice(&[image.levels(it.b)]),
            ImageQuery::Samples => Words::from_slice(&[image.samples(it.b)]),
        })
    }

    pub(super) fn filter(
        &mut self,
        sample: &Sample,
        size: usize,
        read: impl Fn(&mut Self, &Image, &Sampler, &Lookup<'_>) -> Words,
    ) -> Words {
        let samplers = self.samplers(sample);
        self.with_lookup(sample, |it, lookup| {
            it.with_image(sample.image, size, |it, image, own| {
                let with_sampler = |it: &mut Self, sampler: &Candidate| {
                    read(it, image, &sampler.sampler(), lookup)
                };
                match &samplers {
                    Some(samplers) => it.for_candidates(samplers, size, with_sampler),
                    None => with_sampler(it, own),
                }
            })
        })
    }

    fn with_lookup<T>(
        &mut self,
        sample: &Sample,
        read: impl FnOnce(&mut Self, &Lookup<'_>) -> T,
    ) -> T {
        let coordinate = self.value(sample.coordinate);
        let lookup = Lookup {
            coordinate: &coordinate,
            layer: sample.layer.map(|layer| self.word(layer)),
            lod: match sample.level {
                Level::Implicit => Lod::Implicit { bias: Value::ZERO },
                Level::Bias(bias) => Lod::Implicit {
                    bias: self.word(bias),
                },
                Level::Explicit(level) => Lod::Explicit(self.word(level)),
                Level::Gradient(along_x, along_y) => {
                    Lod::Gradient(self.padded(along_x), self.padded(along_y))
                }
            },
            min_lod: sample.min_lod.map(|least| self.word(least)),
            offset: sample.offset.map(|offset| self.padded(offset)),
            compare: sample.compare.map(|reference| self.word(reference)),
            gather: sample.gather,
        };
        read(self, &lookup)
    }

    /// All that a lookup may read, if that is too much to have code for.
    fn choices_for_routine(&mut self, sample: &Sample) -> Option<Choices> {
        let ((ty, images), samplers) = (self.images(sample.image), self.samplers(sample));
        let choices = Choices {
            element: images.first()?.element?,
            images: images
                .iter()
                .map(|it| Some((it.lanes, it.image(ty)?)))
                .collect::<Option<_>>()?,
            are_combined: samplers.is_none(),
            samplers: samplers
                .unwrap_or(images)
                .iter()
                .map(|it| (it.lanes, it.sampler()))
                .collect(),
        };
        (choices.pair_count() > MAX_INLINED_PAIRS).then_some(choices)
    }

    /// The samplers that a lookup may use, unless it uses that of its image.
    fn samplers(&mut self, sample: &Sample) -> Option<Vec<Candidate>> {
        let mut samplers = self.candidates(sample.sampler?);
        // Each kind of sampler multiplies the code, and only one that compares can serve a comparison.
        if samplers.len() > 1 && sample.compare.is_some() {
            samplers.retain(|it| it.sampler().state.compares());
        }
        Some(samplers)
    }

    /// Runs `body` with the image that a handle names in each lane. Where there is none, it gives `size` zeros.
    pub(super) fn with_image(
        &mut self,
        handle: ValueId,
        size: usize,
        mut body: impl FnMut(&mut Self, &Image, &Candidate) -> Words,
    ) -> Words {
        let (ty, images) = self.images(handle);
        self.for_candidates(&images, size, |it, candidate| match candidate.image(ty) {
            Some(image) => body(it, &image, candidate),
            None => Words::from_elem(Value::ZERO, size),
        })
    }

    /// The type of an image handle, and all that it may name.
    fn images(&mut self, handle: ValueId) -> (ImageType, Vec<Candidate>) {
        let ty: ImageType = match *self.ty(handle) {
            Type::Image(ty) => ty,
            ref other => unreachable!("{other:?} is no image"),
        };
        let mut images = self.candidates(handle);
        // An array may hold images for other declarations too, and each kind of them would cost code.
        if images.len() > 1 {
            let fits = |image: Image| image.state.codec.is_integer() == ty.scalar.is_integer();
            images.retain(|it| it.image(ty).is_some_and(fits));
        }
        (ty, images)
    }

    /// All that a handle may name.
    fn candidates(&mut self, handle: ValueId) -> Vec<Candidate> {
        let handle = self.value(handle);
        let global = self
            .b
            .constant(handle[0])
            .map(|number| self.module.global(GlobalId(number)));
        let Some(&Space::Handle { binding, .. }) = global.map(|global| &global.space) else {
            unreachable!("a handle comes from a resource")
        };
        self.resources.candidates(self.b, binding, handle[1])
    }

    /// The global that holds the image of a texel.
    pub(super) fn image_variable(&mut self, texel: &Texel) -> Option<Variable> {
        let global = self.word(texel.image);
        self.b
            .constant(global)
            .map(|number| Variable::Global(GlobalId(number)))
    }

    pub(super) fn position(&mut self, texel: &Texel) -> Position {
        Position {
            coordinate: self.padded(texel.coordinate),
            layer: self.word_or_zero(texel.layer),
            level: self.word_or_zero(texel.level),
            sample: self.word_or_zero(texel.sample),
        }
    }

    /// The components of a vector, followed by zeros.
    pub(super) fn padded<const N: usize>(&mut self, id: ValueId) -> [Value; N] {
        padded(&self.value(id))
    }
}

/// The `size` words that a shader reads of a texel. An integer of 64 bits is stored as red and green.
fn widened(texel: [Value; 4], size: usize) -> Words {
    let mut words = Words::from_slice(&texel[..size.min(4)]);
    if size == 8 {
        words[3] = Value::ZERO;
        words.extend([Value::ZERO, Value::ZERO, texel[3], Value::ZERO]);
    }
    words
}
