//! Access to images by texel, and questions about them.
//!
//! A 1D texture is a 2D one of height 1, and a storage cube is an array of faces.

use isogfx_shader::ir::{
    AtomicOp, Dimension, ImageClass, ImageQuery, ImageType, Scalar, Texel, Type, ValueId,
};
use naga::{Expression, Statement};

use super::Body;
use crate::lower::Part;
use crate::lower::code::{Code, Val, both};
use crate::lower::globals::{Declared, Parts};
use crate::lower::usage::is_zero;

const U32: naga::Scalar = naga::Scalar::U32;
const I32: naga::Scalar = naga::Scalar::I32;

/// A texture as naga sees it.
#[derive(Clone, Copy)]
pub struct Image<'c> {
    pub handle: Val<'c>,
    pub depth: bool,
    layers: Option<u32>,
}

/// A texel of an [`Image`], in `i32`.
#[derive(Clone, Copy)]
pub struct Position<'c> {
    pub coordinate: Val<'c>,
    pub layer: Option<Val<'c>>,
    pub level: Option<Val<'c>>,
    pub sample: Option<Val<'c>>,
}

impl<'c> Image<'c> {
    pub fn of(code: &'c Code, parts: &Parts, part: Part) -> Option<Self> {
        Some(Self {
            handle: code.global(parts.get(part)?),
            depth: parts.bound.depth,
            layers: parts.bound.layers,
        })
    }

    fn ask(self, query: naga::ImageQuery) -> Val<'c> {
        self.handle.code.emit(Expression::ImageQuery {
            image: self.handle.handle,
            query,
        })
    }

    pub fn size(self, level: Option<Val<'c>>) -> Val<'c> {
        self.ask(naga::ImageQuery::Size {
            level: level.map(|level| level.handle),
        })
    }

    pub fn layers(self) -> Val<'c> {
        self.layers.map_or_else(
            || self.ask(naga::ImageQuery::NumLayers),
            |layers| self.handle.code.u32(layers),
        )
    }

    pub fn levels(self) -> Val<'c> {
        self.ask(naga::ImageQuery::NumLevels)
    }

    /// The four components that a read of this texture stands for.
    pub fn widen(self, read: Val<'c>) -> Val<'c> {
        if self.depth {
            read.code
                .vector([read, read.like(0), read.like(0), read.like(1)])
        } else {
            read
        }
    }

    pub fn load(self, at: Position<'c>) -> Val<'c> {
        let [array_index, level, sample] =
            [at.layer, at.level, at.sample].map(|value| value.map(|value| value.handle));
        let (image, coordinate) = (self.handle.handle, at.coordinate.handle);
        self.widen(self.handle.code.emit(Expression::ImageLoad {
            image,
            coordinate,
            array_index,
            sample,
            level,
        }))
    }

    /// Whether the level and the sample exist, unless they are known to.
    fn has_level(self, at: Position<'c>) -> Option<Val<'c>> {
        let level = at.level.filter(|level| level.known() != Some(0));
        both(
            level.map(|level| level.cast(U32).lt(self.levels())),
            at.sample
                .map(|sample| sample.cast(U32).lt(self.ask(naga::ImageQuery::NumSamples))),
        )
    }

    fn has_texel(self, at: Position<'c>) -> Option<Val<'c>> {
        let inside = at.coordinate.cast(U32).lt(self.size(at.level)).all();
        both(
            Some(inside),
            at.layer.map(|layer| layer.cast(U32).lt(self.layers())),
        )
    }
}

impl<'c> Body<'c> {
    pub fn image_type(&self, image: ValueId) -> Option<ImageType> {
        match self.function.value(image).ty {
            Type::Image(ty) => Some(ty),
            _ => None,
        }
    }

    /// Gives the coordinates of a 1D texture, or their offsets or derivatives, their `y`.
    pub fn planar(&self, value: ValueId, y: f64) -> Val<'c> {
        let value = self.value(value);
        if value.width() == 1 {
            self.code.vector([value, value.like(y)])
        } else {
            value
        }
    }

    fn position(&self, texel: &Texel, ty: ImageType) -> Position<'c> {
        let has_levels = ty.class != ImageClass::Storage && !ty.multisampled;
        let level = texel.level.filter(|&level| !is_zero(self.function, level));
        let coordinate = self.planar(texel.coordinate, 0.0);
        Position {
            // NVIDIA's compiler turns a fetch at `1 - x` into one with an offset, and reads zero. This
            // bound keeps it from that, and leaves a stray coordinate out of range.
            coordinate: if has_levels || ty.multisampled {
                coordinate.max(-1)
            } else {
                coordinate
            },
            layer: texel.layer.map(|layer| self.value(layer)),
            level: has_levels.then(|| level.map_or(self.code.i32(0), |level| self.value(level))),
            sample: texel.sample.map(|sample| self.value(sample)),
        }
    }

    /// The position of a texel in a buffer of them, as `u32`.
    fn axes(&self, texel: &Texel) -> Vec<Val<'c>> {
        let mut axes = self.planar(texel.coordinate, 0.0).cast(U32).components();
        axes.extend(texel.layer.map(|layer| self.value(layer).cast(U32)));
        axes
    }

    pub fn fetch(&self, texel: &Texel, ty: &Type) -> Val<'c> {
        let (code, target) = (self.code, self.shader.target);
        let robust = target.robust_images;
        let fetch = |declared: &'c Declared| match declared {
            Declared::Texels(texels) => {
                let (index, inside) = texels.locate(&self.axes(texel));
                let zeroed = target.robust_buffers && texels.is_plain_array();
                let index = if zeroed {
                    code.global(texels.variable)
                        .unwrapping(index, self.ranges.borrow().highest(texel.coordinate)[0])
                } else {
                    index
                };
                let check = |(value, stored): (Val<'c>, bool)| {
                    value.or_zero((!stored || !zeroed).then_some(inside))
                };
                Some(code.vector(texels.load(index).map(check)))
            }
            Declared::Handles(parts) => {
                let texture = Image::of(code, parts, Part::Main)?;
                let at = self.position(texel, self.image_type(texel.image)?);
                Some(
                    code.guard_value(texture.has_level(at), || match (texture.load(at), robust) {
                        (value, false) => value.or_zero(texture.has_texel(at)),
                        // The driver reads zeros, but then fills in the alpha that the format lacks.
                        (value, true) if parts.bound.lacks_alpha => code.vector([
                            value.at(0),
                            value.at(1),
                            value.at(2),
                            value.at(3).or_zero(texture.has_texel(at)),
                        ]),
                        (value, true) => value,
                    }),
                )
            }
            _ => None,
        };
        self.with_handle(texel.image, Some(ty), &fetch)
            .unwrap_or_else(|| self.zero(ty))
    }

    pub fn store_texel(&self, texel: &Texel, value: Val<'c>) {
        let (code, robust) = (self.code, self.shader.target.robust_images);
        self.with_handle(texel.image, None, &|declared| {
            match declared {
                Declared::Texels(texels) => {
                    let (index, inside) = texels.locate(&self.axes(texel));
                    code.guard(both(Some(inside), self.is_live()), || {
                        texels.store(index, value)
                    });
                }
                Declared::Handles(parts) => {
                    let texture = Image::of(code, parts, Part::Main)?;
                    let at = self.position(texel, self.image_type(texel.image)?);
                    let inside = if robust { None } else { texture.has_texel(at) };
                    let store = Statement::ImageStore {
                        image: texture.handle.handle,
                        coordinate: at.coordinate.handle,
                        array_index: at.layer.map(|layer| layer.handle),
                        value: value.handle,
                    };
                    code.guard(both(inside, self.is_live()), || code.push(store));
                }
                _ => {}
            }
            None
        });
    }

    pub fn update_texel(&self, texel: &Texel, op: AtomicOp, value: Val<'c>, ty: &Type) -> Val<'c> {
        let update = |declared: &'c Declared| {
            let Declared::Texels(texels) = declared else {
                return None;
            };
            let scalar = ty.scalar().unwrap_or(Scalar::U32);
            if texels
                .format
                .info()
                .channels
                .iter()
                .map(|channel| channel.bits)
                .ne([32])
            {
                self.shader
                    .refuse("atomics on texels that are not one 32-bit number");
            }
            let (index, inside) = texels.locate(&self.axes(texel));
            let condition = both(Some(inside), self.is_live());
            Some(self.code.guard_value(condition, || {
                texels
                    .ordering
                    .observe(self.atomic(texels.element(index), U32, op, value, scalar))
            }))
        };
        self.with_handle(texel.image, Some(ty), &update)
            .unwrap_or_else(|| self.zero(ty))
    }

    pub fn query(&self, image: ValueId, query: ImageQuery, ty: &Type) -> Val<'c> {
        let (code, width) = (self.code, usize::from(ty.width().unwrap_or(1)));
        let answer = |declared: &'c Declared| {
            let image = self.image_type(image)?;
            let faces = image.dimension == Dimension::Cube && image.class == ImageClass::Storage;
            let cubes = |layers: Val<'c>| if faces { layers / 6 } else { layers };
            let answer = match (declared, query) {
                (Declared::Texels(texels), ImageQuery::Size(_)) => {
                    code.vector(texels.size(code).into_iter().take(width))
                }
                (Declared::Texels(texels), ImageQuery::Layers) => cubes(texels.size(code)[2]),
                (Declared::Handles(parts), _) => {
                    let texture = Image::of(code, parts, Part::Main)?;
                    match query {
                        ImageQuery::Size(level) => {
                            let level = level
                                .filter(|&level| !is_zero(self.function, level))
                                .map(|level| self.value(level));
                            let exists = level.map(|level| level.cast(U32).lt(texture.levels()));
                            code.vector(
                                texture
                                    .size(level)
                                    .or_zero(exists)
                                    .components()
                                    .into_iter()
                                    .take(width),
                            )
                        }
                        ImageQuery::Layers if image.arrayed || faces => cubes(texture.layers()),
                        ImageQuery::Levels
                            if image.class != ImageClass::Storage && !image.multisampled =>
                        {
                            texture.levels()
                        }
                        ImageQuery::Samples if image.multisampled => {
                            texture.ask(naga::ImageQuery::NumSamples)
                        }
                        _ => code.u32(1),
                    }
                }
                _ => code.u32(1),
            };
            Some(answer.cast(I32))
        };
        self.with_handle(image, Some(ty), &answer)
            .unwrap_or_else(|| self.zero(ty))
    }
}
