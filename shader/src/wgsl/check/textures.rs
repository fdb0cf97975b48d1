//! The built-in functions on textures, external ones too.

use super::Checker;
use super::built_in_calls::{Call, atomic_update};
use super::expressions::Returned;
use super::globals::external_parameters;
use super::operands::{Operand, Phase, Reference};
use crate::errors::fault;
use crate::expand::Term;
use crate::ir::Scalar::{F32, I32, U32};
use crate::ir::{
    AtomicOp, AtomicTarget, Dimension, GlobalId, ImageQuery, Level, Op, Sample, Scope, Stage,
    StatementKind, Texel, Type, ValueId, Variable,
};
use crate::wgsl::Result;
use crate::wgsl::types::{Leaf, Texture, Ty};

/// A texture among a call's arguments.
#[derive(Clone, Copy)]
struct Image {
    ty: Texture,
    handle: ValueId,
    global: GlobalId,
}

impl Image {
    /// The type of what a read gives.
    fn texel_type(self, gathers: bool) -> Ty {
        let width = if self.ty.image.depth && !gathers {
            1
        } else {
            4
        };
        Ty::Numbers(Leaf::Concrete(self.ty.image.scalar), width)
    }
}

/// A function that takes a sampler, by what follows `texture` in its name.
#[derive(Clone, Copy, PartialEq)]
enum Sampling {
    Sample,
    Bias,
    Level,
    Gradient,
    Compare,
    CompareLevel,
    BaseClampToEdge,
    Gather,
    GatherCompare,
}

impl Sampling {
    fn named(name: &str) -> Option<Self> {
        Some(match name {
            "Sample" => Self::Sample,
            "SampleBias" => Self::Bias,
            "SampleLevel" => Self::Level,
            "SampleGrad" => Self::Gradient,
            "SampleCompare" => Self::Compare,
            "SampleCompareLevel" => Self::CompareLevel,
            "SampleBaseClampToEdge" => Self::BaseClampToEdge,
            "Gather" => Self::Gather,
            "GatherCompare" => Self::GatherCompare,
            _ => return None,
        })
    }

    fn compares(self) -> bool {
        matches!(
            self,
            Self::Compare | Self::CompareLevel | Self::GatherCompare
        )
    }

    fn takes(self, texture: Texture) -> bool {
        let image = texture.image;
        let is_flat = matches!(image.dimension, Dimension::D2 | Dimension::Cube);
        match self {
            Self::BaseClampToEdge if texture.external => true,
            _ if !texture.has_levels() => false,
            Self::Gather => is_flat,
            _ if image.scalar != F32 => false,
            Self::Compare | Self::CompareLevel | Self::GatherCompare => image.depth,
            Self::BaseClampToEdge => {
                image.dimension == Dimension::D2 && !image.arrayed && !image.depth
            }
            Self::Bias => image.dimension != Dimension::D1 && !image.depth,
            Self::Sample | Self::Level | Self::Gradient => true,
        }
    }
}

impl<'a> Checker<'a, '_, '_> {
    /// `None` if no function has the name.
    pub(super) fn call_texture(&mut self, call: &mut Call<'a>) -> Result<Option<Returned>> {
        let name = &call.name.text["texture".len()..];
        let mut count = |query, fits: fn(Texture) -> bool| {
            let image = self.image(call, fits)?;
            Ok(self.query_result(call, image, query))
        };
        let returned = match name {
            "NumLayers" => count(ImageQuery::Layers, |it| it.image.arrayed),
            "NumLevels" => count(ImageQuery::Levels, Texture::has_levels),
            "NumSamples" => count(ImageQuery::Samples, |it| it.image.multisampled),
            "Dimensions" => self.dimensions(call),
            "Load" => self.load_texel(call),
            "Store" => self.store_texel(call),
            _ => match (
                Sampling::named(name),
                name.strip_prefix("Atomic").and_then(atomic_update),
            ) {
                (Some(sampling), _) => self.sample(call, sampling),
                (_, Some(op)) => self.update_texel(call, op),
                _ => return Ok(None),
            },
        };
        returned.map(Some)
    }

    /// The next argument, a texture that passes a test.
    fn image(&mut self, call: &mut Call<'a>, fits: impl Fn(Texture) -> bool) -> Result<Image> {
        match call.next("a texture")? {
            Operand::Reference(
                ref texture @ Reference {
                    ty: Ty::Texture(ty),
                    ..
                },
            ) if fits(ty) => Ok(Image {
                ty,
                handle: self.handle(texture),
                global: texture.place.global().expect("resources are globals"),
            }),
            other => fault!(
                other.span(),
                "{} cannot take `{}` as its texture",
                call.name,
                other.ty()
            ),
        }
    }

    /// The next argument, `width` integers of any type, as `i32`.
    fn integers(&mut self, call: &mut Call<'a>, what: &str, width: u8) -> Result<ValueId> {
        let value = self.next_numbers(call, what, |scalar, found| {
            scalar.is_integer() && found == width
        })?;
        Ok(self.builder.convert(value.id, I32))
    }

    /// The next argument if `present`, an integer.
    fn integer_if(
        &mut self,
        call: &mut Call<'a>,
        present: bool,
        what: &str,
    ) -> Result<Option<ValueId>> {
        present.then(|| self.integers(call, what, 1)).transpose()
    }

    /// The coordinates and the layer that follow a texture.
    fn texel(&mut self, call: &mut Call<'a>, image: Image) -> Result<Texel> {
        let axes = image.ty.image.dimension.texel_axes();
        let what = [
            "an integer coordinate",
            "2 integer coordinates",
            "3 integer coordinates",
        ];
        Ok(Texel {
            image: image.handle,
            coordinate: self.integers(call, what[usize::from(axes) - 1], axes)?,
            layer: self.integer_if(call, image.ty.image.arrayed, "an integer layer")?,
            level: None,
            sample: None,
        })
    }

    fn query(&mut self, image: ValueId, query: ImageQuery, dimension: Dimension) -> ValueId {
        self.builder.emit(
            Op::Query(image, query),
            Type::vector(I32, dimension.texel_axes()),
        )
    }

    fn query_result(&mut self, call: &Call<'a>, image: Image, query: ImageQuery) -> Returned {
        let dimension = match query {
            ImageQuery::Size(_) => image.ty.image.dimension,
            _ => Dimension::D1,
        };
        let answer = self.query(image.handle, query, dimension);
        call.result(
            self.builder.convert(answer, U32),
            Ty::Numbers(Leaf::U32, dimension.texel_axes()),
        )
    }

    fn dimensions(&mut self, call: &mut Call<'a>) -> Result<Returned> {
        let image = self.image(call, |_| true)?;
        let has_level = image.ty.has_levels() && call.peek().is_some();
        let level = self.integer_if(call, has_level, "an integer level")?;
        Ok(self.query_result(call, image, ImageQuery::Size(level)))
    }

    fn load_texel(&mut self, call: &mut Call<'a>) -> Result<Returned> {
        let image = self.image(call, |it| {
            it.access.read && it.image.dimension != Dimension::Cube
        })?;
        let mut texel = self.texel(call, image)?;
        texel.level = self.integer_if(call, image.ty.has_levels(), "an integer level")?;
        texel.sample = self.integer_if(call, image.ty.image.multisampled, "an integer sample")?;
        if image.ty.external {
            texel.level = Some(self.builder.int(0));
        }
        let mut id = self.read_planes(image, |this, plane| {
            let texel = this.texel_in_plane(texel, plane);
            this.builder
                .emit(Op::Fetch(texel), Type::Vector(image.ty.image.scalar, 4))
        });
        if image.ty.image.depth {
            id = self.builder.extract(id, 0);
        }
        Ok(call.result(id, image.texel_type(false)))
    }

    /// The texel of `plane` that covers `texel`, whose own plane may be larger.
    fn texel_in_plane(&mut self, texel: Texel, plane: ValueId) -> Texel {
        if plane == texel.image {
            return texel;
        }
        let [from, to] = [texel.image, plane]
            .map(|image| self.query(image, ImageQuery::Size(None), Dimension::D2));
        let coordinate = self.builder.expand(&[texel.coordinate, from, to], |terms| {
            (terms[0] >> terms[2].below(terms[1]).to(U32)).id
        });
        Texel {
            image: plane,
            coordinate,
            ..texel
        }
    }

    fn store_texel(&mut self, call: &mut Call<'a>) -> Result<Returned> {
        let image = self.image(call, |it| it.access.write)?;
        let texel = self.texel(call, image)?;
        let value = self.next_as(call, "a value", &image.texel_type(false))?;
        self.builder
            .statement(StatementKind::StoreTexel(texel, value.id));
        Ok(Returned::Nothing)
    }

    fn update_texel(&mut self, call: &mut Call<'a>, op: AtomicOp) -> Result<Returned> {
        let image = self.image(call, |it| {
            it.atomic && matches!(it.format, Some("r32uint" | "r32sint"))
        })?;
        let texel = self.texel(call, image)?;
        let value = self.next_as(call, "a value", &image.texel_type(false).part(0))?;
        self.builder.emit(
            Op::Atomic(AtomicTarget::Texel(texel), op, value.id, Scope::Device),
            value.ty.ir(),
        );
        Ok(Returned::Nothing)
    }

    fn sample(&mut self, call: &mut Call<'a>, sampling: Sampling) -> Result<Returned> {
        if matches!(
            sampling,
            Sampling::Sample | Sampling::Bias | Sampling::Compare
        ) {
            self.only_in(&[Stage::Fragment], call.name);
        }
        let (image, sample) = self.sample_arguments(call, sampling)?;
        let gathers = sample.gather.is_some();
        let width = if sampling.compares() && !gathers {
            1
        } else {
            4
        };
        let mut id = self.read_planes(image, |this, plane| {
            let mut sample = Sample {
                image: plane,
                ..sample.clone()
            };
            if sampling == Sampling::BaseClampToEdge {
                let size = this.query(plane, ImageQuery::Size(None), Dimension::D2);
                sample.coordinate = this.builder.expand(&[sample.coordinate, size], |terms| {
                    let half_texel = terms[0].like(0.5) / terms[1].to(F32);
                    terms[0]
                        .clamp(half_texel, half_texel.like(1) - half_texel)
                        .id
                });
            }
            this.builder.emit(
                Op::Sample(sample.into()),
                Type::vector(image.ty.image.scalar, width),
            )
        });
        if image.ty.image.depth && !gathers {
            id = self.builder.extract(id, 0);
        }
        Ok(call.result(id, image.texel_type(gathers)))
    }

    fn sample_arguments(
        &mut self,
        call: &mut Call<'a>,
        sampling: Sampling,
    ) -> Result<(Image, Sample)> {
        let component = match (sampling, call.peek()) {
            (Sampling::Gather, Some(Operand::Value(_))) => Some(self.gathered_component(call)?),
            _ => None,
        };
        let image = self.image(call, |it| sampling.takes(it))?;
        let ty = image.ty.image;
        if sampling == Sampling::Gather
            && component.map_or(!ty.depth, |component| ty.depth && component > 0)
        {
            return fault!(
                call.span,
                "{} takes a component first, unless its texture holds depths",
                call.name
            );
        }
        let wanted = Ty::Sampler {
            comparison: sampling.compares(),
        };
        let sampler = match call.next("a sampler")? {
            Operand::Reference(sampler) if sampler.ty == wanted => self.handle(&sampler),
            other => return call.refuse(&format!("a `{wanted}`"), &other.ty(), other.span()),
        };
        let is_cube = ty.dimension == Dimension::Cube;
        let axes = ty.dimension.sample_axes();
        let point = Ty::Numbers(Leaf::F32, axes);
        let coordinate = self.next_as(call, "coordinates", &point)?.id;
        let layer = self.integer_if(call, ty.arrayed, "an integer layer")?;
        let compare = sampling
            .compares()
            .then(|| self.next_as(call, "a depth", &Ty::F32))
            .transpose()?;
        let level = match sampling {
            Sampling::Sample | Sampling::Compare => Level::Implicit,
            Sampling::Bias => Level::Bias(self.next_as(call, "a bias", &Ty::F32)?.id),
            Sampling::Level if ty.depth => {
                let level = self.integers(call, "an integer level", 1)?;
                Level::Explicit(self.builder.convert(level, F32))
            }
            Sampling::Level => Level::Explicit(self.next_as(call, "a level", &Ty::F32)?.id),
            Sampling::Gradient => Level::Gradient(
                self.next_as(call, "gradients", &point)?.id,
                self.next_as(call, "a second gradient", &point)?.id,
            ),
            _ => Level::Explicit(self.builder.zero(Type::F32)),
        };
        let has_offset = call.peek().is_some() && !is_cube && sampling != Sampling::BaseClampToEdge;
        let offset = has_offset
            .then(|| self.next_as(call, "an offset", &Ty::Numbers(Leaf::I32, axes)))
            .transpose()?;
        if let Some(offset) = offset
            .as_ref()
            .filter(|offset| offset.phase != Phase::Const)
        {
            return fault!(offset.span, "the offset of {} must be constant", call.name);
        }
        let gathers = matches!(sampling, Sampling::Gather | Sampling::GatherCompare);
        let sample = Sample {
            image: image.handle,
            sampler: Some(sampler),
            coordinate,
            layer,
            level,
            min_lod: None,
            offset: offset.map(|offset| offset.id),
            compare: compare.map(|depth| depth.id),
            gather: gathers.then(|| component.unwrap_or(0)),
        };
        Ok((image, sample))
    }

    fn gathered_component(&mut self, call: &mut Call<'a>) -> Result<u8> {
        let (value, what) = (
            self.next_value(call, "a component")?,
            "the component to gather",
        );
        match self.integer_in(&value, 0..=3, &what)? {
            Some(component) if value.phase == Phase::Const => Ok(component as u8),
            _ => fault!(value.span, "{what} must be constant"),
        }
    }

    /// What `read` gives for a texture, or the colour from both planes of an external one.
    fn read_planes(
        &mut self,
        image: Image,
        read: impl Fn(&mut Self, ValueId) -> ValueId,
    ) -> ValueId {
        let first = read(self, image.handle);
        if !image.ty.external {
            return first;
        }
        let [chroma, parameters] = [1, 2].map(|distance| GlobalId(image.global.0 + distance));
        let chroma = self
            .builder
            .handle(chroma, &[], Type::Image(image.ty.image));
        let chroma = read(self, chroma);
        let parameters = self.builder.load(
            Variable::Global(parameters).into(),
            external_parameters().ir(),
        );
        self.builder.expand(&[first, chroma, parameters], |terms| {
            video_colour(terms[0], terms[1], terms[2]).id
        })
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
