//! Filtered reads and gathers. Those that naga cannot express go to [`filter`](super::filter).

use isogfx_shader::ir::{Dimension, Level, Op, Sample, Type};
use naga::{DerivativeControl, Expression, MathFunction, SampleLevel, SwizzleComponent};

use super::Body;
use super::filter::Emulation;
use super::image::Image;
use crate::lower::Part;
use crate::lower::code::Val;
use crate::lower::globals::{Declared, Parts};
use crate::lower::usage::{Use, is_zero, sampling_method};

impl<'c> Body<'c> {
    pub fn sample(&self, sample: &Sample, ty: &Type) -> Val<'c> {
        let method = sampling_method(self.function, sample);
        self.with_sampler(sample, ty, &|image, sampler| {
            let beyond_naga = method.contains(Use::EMULATE)
                || (image.bound.depth && method.contains(Use::LEVEL))
                || (image.bound.unfilterable && sample.gather.is_none());
            match Emulation::new(self, sample, image, sampler).filter(|_| beyond_naga) {
                Some(emulation) => Some(emulation.sample()),
                None => self.sample_natively(sample, method, image, sampler),
            }
        })
    }

    pub fn query_lod(&self, sample: &Sample, ty: &Type) -> Val<'c> {
        self.with_sampler(sample, ty, &|image, sampler| {
            Some(Emulation::new(self, sample, image, sampler)?.query_lod())
        })
    }

    fn with_sampler(
        &self,
        sample: &Sample,
        ty: &Type,
        access: &dyn Fn(&'c Parts, &'c Parts) -> Option<Val<'c>>,
    ) -> Val<'c> {
        let with_image = |image: &'c Declared| {
            let with_both = |sampler: &'c Declared| match (image, sampler) {
                (Declared::Handles(image), Declared::Handles(sampler)) => access(image, sampler),
                _ => None,
            };
            match sample.sampler {
                Some(sampler) => self.with_handle(sampler, Some(ty), &with_both),
                None => with_both(image),
            }
        };
        self.with_handle(sample.image, Some(ty), &with_image)
            .unwrap_or_else(|| self.zero(ty))
    }

    fn sample_natively(
        &self,
        sample: &Sample,
        method: Use,
        image: &Parts,
        sampler: &Parts,
    ) -> Option<Val<'c>> {
        let code = self.code;
        let texture = Image::of(code, image, Part::Main)?;
        let sampler = sampler.get(match method {
            Use::COMPARE => Part::ComparisonSampler,
            Use::GATHER_INTEGERS => Part::NearestSampler,
            _ => Part::Sampler,
        })?;
        if let Some(component @ 1..) = sample
            .gather
            .filter(|_| texture.depth && sample.compare.is_none())
        {
            return Some(code.f32(f32::from(component == 3)).splat(4));
        }
        let mut coordinate = self.planar(sample.coordinate, 0.5);
        let offset = sample.offset.and_then(|offset| {
            let value = self.planar(offset, 0.0);
            // Only a gather's offset can vary or go beyond what every driver has, and it reads level 0.
            if sample.gather.is_some() || !matches!(self.function.value(offset).op, Op::Constant(_))
            {
                coordinate = coordinate
                    + value.convert(naga::Scalar::F32)
                        / texture.size(None).convert(naga::Scalar::F32);
                return None;
            }
            Some(value.handle)
        });
        let read = code.emit(Expression::ImageSample {
            image: texture.handle.handle,
            sampler: code.global(sampler).handle,
            gather: sample.gather.map(|at| {
                SwizzleComponent::XYZW[if texture.depth {
                    0
                } else {
                    usize::from(at & 3)
                }]
            }),
            coordinate: coordinate.handle,
            // Drivers clamp the layer, but naga first converts it to an unsigned one on some.
            array_index: sample.layer.map(|layer| self.value(layer).max(0).handle),
            offset: offset.filter(|_| {
                self.image_type(sample.image)
                    .is_some_and(|ty| ty.dimension != Dimension::Cube)
            }),
            level: self.native_level(sample, texture, coordinate),
            depth_ref: sample.compare.map(|reference| self.value(reference).handle),
            clamp_to_edge: false,
        });
        Some(if sample.gather.is_some() || sample.compare.is_some() {
            read
        } else {
            texture.widen(read)
        })
    }

    fn native_level(
        &self,
        sample: &Sample,
        texture: Image<'c>,
        coordinate: Val<'c>,
    ) -> SampleLevel {
        let gradient = |[x, y]: [Val<'c>; 2]| SampleLevel::Gradient {
            x: x.handle,
            y: y.handle,
        };
        match sample.level {
            _ if sample.gather.is_some() => SampleLevel::Zero,
            Level::Implicit => SampleLevel::Auto,
            Level::Explicit(level) if is_zero(self.function, level) => SampleLevel::Zero,
            // naga takes only whole levels of depth textures, and no bias.
            Level::Explicit(level) if texture.depth => SampleLevel::Exact(
                self.value(level)
                    .apply(MathFunction::Round)
                    .convert(naga::Scalar::I32)
                    .handle,
            ),
            Level::Bias(bias) if texture.depth => {
                let scale = self.value(bias).apply(MathFunction::Exp2);
                gradient(
                    coordinate
                        .gradient(DerivativeControl::None)
                        .map(|slope| slope * scale),
                )
            }
            Level::Explicit(level) => SampleLevel::Exact(self.value(level).handle),
            Level::Bias(bias) => SampleLevel::Bias(self.value(bias).handle),
            Level::Gradient(x, y) => gradient([x, y].map(|slope| self.planar(slope, 0.0))),
        }
    }
}
