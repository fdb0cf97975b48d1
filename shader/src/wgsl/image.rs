//! Reading textures, external ones too.

use naga::{Expression, SampleLevel};

use super::function::{Body, Expr, Outcome, Reference, root};
use crate::{
    expand::Term,
    ir::{
        Dimension, ImageQuery, ImageType, Level, Op, Sample,
        Scalar::{F32, I32, U32},
        Texel, Type, ValueId,
    },
};

impl Body<'_, '_> {
    pub(super) fn image(&mut self, expression: &Expression) -> Outcome<ValueId> {
        match *expression {
            Expression::ImageSample {
                image,
                sampler,
                gather,
                coordinate,
                array_index,
                offset,
                level,
                depth_ref,
                clamp_to_edge,
            } => {
                let sample = Sample {
                    image: self.value(image)?,
                    sampler: Some(self.value(sampler)?),
                    coordinate: self.value(coordinate)?,
                    layer: self.value_as(array_index, I32)?,
                    level: self.level(level)?,
                    offset: self.value_as(offset, I32)?,
                    compare: self.value_as(depth_ref, F32)?,
                    gather: gather.map(|component| component as u8),
                };
                self.read_planes(image, sample.image, |body, image| {
                    body.sample(
                        Sample {
                            image,
                            ..sample.clone()
                        },
                        clamp_to_edge,
                    )
                })
            }
            Expression::ImageLoad {
                image,
                coordinate,
                array_index,
                sample,
                level,
            } => {
                let mut texel = self.texel(image, coordinate, array_index)?;
                (texel.sample, texel.level) =
                    (self.value_as(sample, I32)?, self.value_as(level, I32)?);
                let global = root(&self.reference(image)?);
                if self.shared.external.contains_key(&global) {
                    texel.level = Some(self.builder.int(0));
                }
                self.read_planes(image, texel.image, |body, plane| body.fetch(texel, plane))
            }
            Expression::ImageQuery { image, query } => {
                let image = self.value(image)?;
                let query = match query {
                    naga::ImageQuery::Size { level } => {
                        ImageQuery::Size(self.value_as(level, I32)?)
                    }
                    naga::ImageQuery::NumLevels => ImageQuery::Levels,
                    naga::ImageQuery::NumLayers => ImageQuery::Layers,
                    naga::ImageQuery::NumSamples => ImageQuery::Samples,
                };
                let answer = self.query(image, query);
                Ok(self.builder.convert(answer, U32))
            }
            _ => unreachable!("{expression:?} reads no image"),
        }
    }

    pub(super) fn texel(
        &mut self,
        image: Expr,
        coordinate: Expr,
        layer: Option<Expr>,
    ) -> Outcome<Texel> {
        let coordinate = self.value(coordinate)?;
        Ok(Texel {
            image: self.value(image)?,
            coordinate: self.builder.convert(coordinate, I32),
            layer: self.value_as(layer, I32)?,
            level: None,
            sample: None,
        })
    }

    fn image_type(&self, image: ValueId) -> ImageType {
        match self.builder.ty(image) {
            Type::Image(ty) => *ty,
            other => unreachable!("naga has checked that {other:?} is an image"),
        }
    }

    fn level(&mut self, level: SampleLevel) -> Outcome<Level> {
        Ok(match level {
            SampleLevel::Auto => Level::Implicit,
            SampleLevel::Zero => Level::Explicit(self.builder.zero(Type::F32)),
            SampleLevel::Exact(level) => {
                let level = self.value(level)?;
                Level::Explicit(self.builder.convert(level, F32))
            }
            SampleLevel::Bias(bias) => Level::Bias(self.value(bias)?),
            SampleLevel::Gradient { x, y } => Level::Gradient(self.value(x)?, self.value(y)?),
        })
    }

    fn query(&mut self, image: ValueId, query: ImageQuery) -> ValueId {
        let dimension = match query {
            ImageQuery::Size(_) => self.image_type(image).dimension,
            _ => Dimension::D1,
        };
        self.builder.emit(
            Op::Query(image, query),
            Type::vector(I32, dimension.texel_axes()),
        )
    }

    fn sample(&mut self, mut sample: Sample, clamp_to_edge: bool) -> ValueId {
        let ty = self.image_type(sample.image);
        if clamp_to_edge {
            let size = self.query(sample.image, ImageQuery::Size(None));
            sample.coordinate = self.builder.expand(&[sample.coordinate, size], |terms| {
                let half_texel = terms[0].like(0.5) / terms[1].to(F32);
                terms[0]
                    .clamp(half_texel, half_texel.like(1) - half_texel)
                    .id
            });
        }
        let single = ty.depth && sample.gather.is_none();
        let width = if single && sample.compare.is_some() {
            1
        } else {
            4
        };
        let texel = self
            .builder
            .emit(Op::Sample(sample.into()), Type::vector(ty.scalar, width));
        if single {
            self.builder.extract(texel, 0)
        } else {
            texel
        }
    }

    /// Reads the texel of `plane` that covers `texel`, whose own plane may be larger.
    fn fetch(&mut self, mut texel: Texel, plane: ValueId) -> ValueId {
        if plane != texel.image {
            let [from, to] =
                [texel.image, plane].map(|image| self.query(image, ImageQuery::Size(None)));
            texel.image = plane;
            texel.coordinate = self.builder.expand(&[texel.coordinate, from, to], |terms| {
                (terms[0] >> terms[2].below(terms[1]).to(U32)).id
            });
        }
        let ty = self.image_type(plane);
        let value = self
            .builder
            .emit(Op::Fetch(texel), Type::Vector(ty.scalar, 4));
        if ty.depth {
            self.builder.extract(value, 0)
        } else {
            value
        }
    }

    /// What `read` gives for an image, or the colour from both planes of an external texture.
    fn read_planes(
        &mut self,
        image: Expr,
        first: ValueId,
        read: impl Fn(&mut Self, ValueId) -> ValueId,
    ) -> Outcome<ValueId> {
        let (global, first) = (root(&self.reference(image)?), read(self, first));
        let Some(&(chroma, parameters)) = self.shared.external.get(&global) else {
            return Ok(first);
        };
        let chroma = self.handle(self.global(chroma));
        let chroma = read(self, chroma);
        let Reference { place, ty } = self.global(parameters);
        let parameters = self.builder.load(place, ty);
        Ok(self.builder.expand(&[first, chroma, parameters], |terms| {
            video_colour(terms[0], terms[1], terms[2]).id
        }))
    }
}

/// The first plane's texel as it is, or converted as [`crate::external::parameters`] say.
fn video_colour<'a>(first: Term<'a>, chroma: Term<'a>, parameters: Term<'a>) -> Term<'a> {
    let one = first.at(0).like(1);
    let signal = [first.at(0), chroma.at(0), chroma.at(1), one];
    let signal = Term::from_fn(4, |index| signal[index as usize]);
    let channel = |index| {
        if index < 3 {
            parameters.at(index).dot(signal).clamp(0, 1)
        } else {
            one
        }
    };
    first.unless(parameters.at(3).at(0).above(0), Term::from_fn(4, channel))
}
