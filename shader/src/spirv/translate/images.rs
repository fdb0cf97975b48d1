//! Image instructions, as GLSL's texture and image functions.

use smallvec::{SmallVec, smallvec};
use spirv::{ImageOperands, Op};

use super::arithmetic::Reading;
use super::{Item, Translator, pointers::Pointer};
use crate::glsl::builtins::Argument;
use crate::ir::{
    self, Access, Binary, BuiltIn, Dimension, GlobalId, ImageClass, ImageType, Scalar, Space, Type,
    ValueId, Variable,
};
use crate::spirv::{Id, Result, ensure, unit::Operands};

type Values = SmallVec<[ValueId; 6]>;

/// An image that an instruction is about to use.
#[derive(Clone, Copy)]
pub struct Image {
    global: GlobalId,
    pub handle: ValueId,
    pub ty: ImageType,
}

/// The optional operands of an instruction.
#[derive(Default)]
struct Options {
    bias: Option<ValueId>,
    level: Option<ValueId>,
    min_lod: Option<ValueId>,
    gradients: Option<[ValueId; 2]>,
    offset: Option<ValueId>,
    /// One offset for each texel of a gather.
    offsets: Option<ValueId>,
    sample: Option<ValueId>,
    /// Whether a read must see what other invocations write meanwhile.
    is_coherent: bool,
}

impl Options {
    /// The name of the GLSL function that samples as `op` does with these operands.
    fn function_name(&self, op: Op, projects: bool) -> String {
        let parts = [
            (true, "texture"),
            (op == Op::ImageQueryLod, "QueryLod"),
            (
                matches!(op, Op::ImageGather | Op::ImageDrefGather),
                "Gather",
            ),
            (projects, "Proj"),
            (self.level.is_some(), "Lod"),
            (self.gradients.is_some(), "Grad"),
            (self.offset.is_some(), "Offset"),
            (self.offsets.is_some(), "Offsets"),
        ];
        let present = parts.into_iter().filter(|&(applies, _)| applies);
        present.map(|(_, part)| part).collect()
    }
}

impl Translator<'_> {
    fn handle(&mut self, pointer: &Pointer) -> Result<(GlobalId, ValueId)> {
        let place = self.place(pointer)?;
        let (Variable::Global(global), Type::Image(_) | Type::Sampler { .. }) =
            (place.root, &pointer.ty)
        else {
            return Err("an operand is no image or sampler".into());
        };
        let handle = self.b.handle(global, &place.path, pointer.ty.clone());
        Ok((global, handle))
    }

    pub(super) fn image(&mut self, pointer: &Pointer) -> Result<Image> {
        let Type::Image(ty) = pointer.ty else {
            return Err("an operand is no image".into());
        };
        let (global, handle) = self.handle(pointer)?;
        Ok(Image { global, handle, ty })
    }

    fn image_operand(&mut self, id: Id) -> Result<Image> {
        let pointer = self.pointer(id)?;
        self.image(&pointer)
    }

    /// Fails unless the declaration of an image allows an access. Gives its declared format.
    pub(super) fn check_access(
        &self,
        image: Image,
        wanted: Access,
    ) -> Result<Option<&'static str>> {
        let Space::Handle { access, format, .. } = self.globals[image.global.index()].space else {
            return Err("an operand is no image".into());
        };
        ensure!(access.read || !wanted.read, "the image cannot be read");
        ensure!(access.write || !wanted.write, "the image cannot be written");
        Ok(format)
    }

    fn options(&mut self, mut operands: Operands<'_>) -> Result<Options> {
        let mut options = Options::default();
        let mask = ImageOperands::from_bits(operands.next().unwrap_or(0));
        for flag in mask.ok_or("it has unknown image operands")? {
            match flag {
                ImageOperands::BIAS => options.bias = Some(self.value(operands.word()?)?),
                ImageOperands::LOD => options.level = Some(self.value(operands.word()?)?),
                ImageOperands::GRAD => {
                    let [x, y] = operands.words()?;
                    options.gradients = Some([self.value(x)?, self.value(y)?]);
                }
                ImageOperands::CONST_OFFSET | ImageOperands::OFFSET => {
                    options.offset = Some(self.read_as_int(operands.word()?)?);
                }
                ImageOperands::CONST_OFFSETS | ImageOperands::OFFSETS => {
                    options.offsets = Some(self.value(operands.word()?)?);
                }
                ImageOperands::SAMPLE => options.sample = Some(self.value(operands.word()?)?),
                ImageOperands::MIN_LOD if self.unit.for_driver => {
                    options.min_lod = Some(self.value_as(operands.word()?, &Type::F32)?);
                }
                ImageOperands::MIN_LOD => return Err("MinLod is not supported".into()),
                ImageOperands::MAKE_TEXEL_VISIBLE | ImageOperands::VOLATILE_TEXEL => {
                    options.is_coherent = true
                }
                // The others change no result, and their operands come last.
                _ => {}
            }
        }
        Ok(options)
    }

    pub(super) fn image_operation(
        &mut self,
        op: Op,
        result: &Type,
        mut operands: Operands<'_>,
    ) -> Result<ValueId> {
        let name = match op {
            Op::ImageFetch | Op::ImageRead => return self.read_texel(result, operands),
            Op::ImageQuerySizeLod | Op::ImageQuerySize => "Size",
            Op::ImageQueryLevels => "QueryLevels",
            Op::ImageQuerySamples => "Samples",
            _ => return self.sample(op, operands),
        };
        let image = self.image_operand(operands.word()?)?;
        let prefix = if image.ty.class == ImageClass::Storage {
            "image"
        } else {
            "texture"
        };
        let mut values: Values = smallvec![image.handle];
        if op == Op::ImageQuerySizeLod {
            values.push(self.read_as_int(operands.word()?)?);
        }
        let answer = self.call_built_in(&format!("{prefix}{name}"), &values)?;
        Ok(self.with_integers_of(answer, result))
    }

    /// The first components of a scalar or vector.
    fn leading(&mut self, value: ValueId, reading: Reading, count: u8) -> Result<Values> {
        let value = self.read_value(value, reading)?;
        ensure!(
            self.b.ty(value).width() >= Some(count),
            "an operand needs {count} components"
        );
        Ok((0..count.into())
            .map(|index| self.b.extract(value, index))
            .collect())
    }

    /// The handle, the position and the level or sample, as GLSL's functions take them.
    pub(super) fn texel_arguments(
        &mut self,
        image: Image,
        coordinate: ValueId,
        level_or_sample: Option<ValueId>,
    ) -> Result<Values> {
        let ty = image.ty;
        let has_layer = ty.arrayed || ty.dimension == Dimension::Cube;
        let count = ty.dimension.texel_axes() + u8::from(has_layer);
        let components = self.leading(coordinate, Reading::Integers, count)?;
        let position = self.b.vector(&components);
        let mut values: Values = smallvec![image.handle, self.b.convert(position, Scalar::I32)];
        if ty.multisampled || ty.class != ImageClass::Storage && ty.dimension != Dimension::Buffer {
            let number = level_or_sample.unwrap_or_else(|| self.b.int(0));
            let number = self.read_value(number, Reading::Integers)?;
            values.push(self.b.convert(number, Scalar::I32));
        }
        Ok(values)
    }

    /// The texel of a subpass input that is `offset` from the fragment's own.
    fn subpass_coordinate(&mut self, offset: ValueId, is_layered: bool) -> Result<ValueId> {
        let fragment = self.read_built_in(BuiltIn::FragCoord)?;
        let mut components = self.leading(offset, Reading::Integers, 2)?;
        for (component, axis) in components.iter_mut().zip(0..) {
            *component = self.b.expand(&[fragment, *component], |it| {
                (it[0].at(axis).to(Scalar::I32) + it[1].to(Scalar::I32)).id
            });
        }
        if is_layered {
            // A pass has views or layers, and the other number is 0.
            let view = self.read_built_in(BuiltIn::ViewIndex)?;
            let layer = self.read_built_in(BuiltIn::Layer)?;
            components.push(self.b.binary(Binary::Max, view, layer));
        }
        Ok(self.b.vector(&components))
    }

    fn read_texel(&mut self, result: &Type, mut operands: Operands<'_>) -> Result<ValueId> {
        let image = self.image_operand(operands.word()?)?;
        self.check_access(image, Access::READ)?;
        let mut coordinate = self.value(operands.word()?)?;
        if self.subpass_inputs.contains(&image.global) {
            coordinate = self.subpass_coordinate(coordinate, image.ty.arrayed)?;
        }
        let options = self.options(operands)?;
        self.globals[image.global.index()].coherent |= options.is_coherent;
        let mut values =
            self.texel_arguments(image, coordinate, options.sample.or(options.level))?;
        // GLSL's `texelFetchOffset` takes no multisampled image.
        if let Some(offset) = options.offset {
            let axes = image.ty.dimension.texel_axes();
            let mut shift = self.leading(offset, Reading::Integers, axes)?;
            shift.resize(self.b.width(values[1]).into(), self.b.int(0));
            let shift = self.b.vector(&shift);
            values[1] = self.b.binary(Binary::Add, values[1], shift);
        }
        let name = match image.ty.class {
            ImageClass::Storage => "imageLoad",
            _ => "texelFetch",
        };
        let texel = self.call_built_in(name, &values)?;
        Ok(match result.width() {
            Some(width @ ..4) => self.b.swizzle(texel, &[0, 1, 2][..width.into()]),
            _ => texel,
        })
    }

    /// An `OpImageWrite`.
    pub(super) fn write_texel(&mut self, mut operands: Operands<'_>) -> Result {
        let image = self.image_operand(operands.word()?)?;
        self.check_access(image, Access::WRITE)?;
        let coordinate = self.value(operands.word()?)?;
        let texel = self.read(operands.word()?, Reading::Anything)?;
        let sample = self.options(operands)?.sample;
        let mut values = self.texel_arguments(image, coordinate, sample)?;
        let texel = self.with_integers_of(texel, &Type::Scalar(image.ty.scalar));
        let width = self
            .b
            .ty(texel)
            .width()
            .ok_or("a texel cannot be a matrix")?;
        let mut components = self.leading(texel, Reading::Anything, width)?;
        components.resize(4, self.b.zero(Type::Scalar(self.b.scalar(texel))));
        values.push(self.b.vector(&components));
        self.call_built_in("imageStore", &values).map(drop)
    }

    /// An image with its sampler, as the argument of a texture function.
    fn sampled_image(&mut self, id: Id) -> Result<(Argument, ImageType)> {
        let (pointer, sampler) = match self.item(id)? {
            Item::Pointer(combined) => (combined, None),
            Item::SampledImage(pair) => {
                let [image, sampler] = *pair;
                ensure!(
                    matches!(sampler.ty, Type::Sampler { .. }),
                    "an operand is no sampler"
                );
                (image, Some(self.handle(&sampler)?.1))
            }
            _ => return Err(format!("%{id} is no sampled image")),
        };
        let Image {
            handle: image, ty, ..
        } = self.image(&pointer)?;
        let argument = match (ty.class, sampler) {
            (ImageClass::Combined, None) => Argument::Value(image),
            (ImageClass::Sampled, Some(sampler)) => Argument::Combined { image, sampler },
            _ => return Err(format!("%{id} must have one image and one sampler")),
        };
        Ok((
            argument,
            ImageType {
                class: ImageClass::Combined,
                ..ty
            },
        ))
    }

    /// The instructions that go through a sampler.
    fn sample(&mut self, op: Op, mut operands: Operands<'_>) -> Result<ValueId> {
        use Op::*;
        let (projects, compares) = match op {
            ImageSampleImplicitLod | ImageSampleExplicitLod | ImageGather | ImageQueryLod => {
                (false, false)
            }
            ImageSampleDrefImplicitLod | ImageSampleDrefExplicitLod | ImageDrefGather => {
                (false, true)
            }
            ImageSampleProjImplicitLod | ImageSampleProjExplicitLod => (true, false),
            ImageSampleProjDrefImplicitLod | ImageSampleProjDrefExplicitLod => (true, true),
            _ => return Err("this instruction is not supported".into()),
        };
        let gathers = matches!(op, ImageGather | ImageDrefGather);
        let (image, ty) = self.sampled_image(operands.word()?)?;
        ensure!(
            !compares || ty.scalar == Scalar::F32 && ty.dimension != Dimension::D3,
            "this image cannot hold depths"
        );
        ensure!(
            !gathers || !matches!(ty.scalar, Scalar::I64 | Scalar::U64),
            "a gather from an image of 64-bit integers is not supported"
        );
        let coordinate = self.value(operands.word()?)?;
        let reference = compares
            .then(|| self.value_as(operands.word()?, &Type::F32))
            .transpose()?;
        let component = (op == ImageGather)
            .then(|| self.read_as_int(operands.word()?))
            .transpose()?;
        let options = self.options(operands)?;

        let axes = ty.dimension.sample_axes();
        let count = axes + u8::from(ty.arrayed && op != ImageQueryLod) + u8::from(projects);
        let mut components = self.leading(coordinate, Reading::Floats, count)?;
        self.check_type(components[0], &Type::F32)?;
        // GLSL has the reference among the coordinates where it fits: third or later, and before
        // the divisor.
        let mut apart = reference;
        // GLSL has no comparison with gradients on an array of cubes, so it is added afterwards.
        let late_reference = apart.take_if(|_| {
            self.unit.for_driver && count == 4 && ty.arrayed && options.gradients.is_some()
        });
        if let Some(reference) = apart.take_if(|_| !gathers && count < 4) {
            let divisor = projects.then(|| components.pop()).flatten();
            components.resize(components.len().max(2), reference);
            components.push(reference);
            components.extend(divisor);
        }
        let mut values: Values = smallvec![self.b.vector(&components)];
        values.extend(apart.into_iter().chain(options.level));
        values.extend(options.gradients.into_iter().flatten());
        values.extend(
            [options.offset, options.offsets, options.bias, component]
                .into_iter()
                .flatten(),
        );

        let name = options.function_name(op, projects);
        let ty = Type::Image(ImageType {
            depth: compares && late_reference.is_none(),
            ..ty
        });
        let value = self.call_with(&name, (image, ty), &values)?;
        Ok(self.amend_sample(value, options.min_lod, late_reference))
    }

    /// A filtered read once more, with the operands that GLSL's functions do not take.
    fn amend_sample(
        &mut self,
        value: ValueId,
        min_lod: Option<ValueId>,
        reference: Option<ValueId>,
    ) -> ValueId {
        let mut sample = match &self.b.value(value).op {
            ir::Op::Sample(sample) if min_lod.or(reference).is_some() => sample.clone(),
            _ => return value,
        };
        (sample.min_lod, sample.compare) = (min_lod, reference.or(sample.compare));
        let ty = reference.map_or(self.b.ty(value).clone(), |_| Type::F32);
        self.b.emit(ir::Op::Sample(sample), ty)
    }
}
