//! The functions that reach a texture or image by texel, or ask about it.

use super::{
    Action, AtomicFunction, Overload, Parameter, Passing, memory_model,
    table::FLOAT_ATOMICS,
    texture::{TEXEL_OFFSETS, check_offset},
};
use crate::{
    builder::Builder,
    ir::{
        Access, AtomicOp, AtomicTarget, Binary, Dimension, ImageClass, ImageQuery, ImageType, Op,
        Scalar, StatementKind, Texel, Type, ValueId,
    },
};

#[derive(Clone, Copy)]
pub(super) enum ImageFunction {
    Size,
    Levels,
    Samples,
    Load,
    LoadOffset,
    Store,
    /// With this many operands.
    Atomic(usize, AtomicFunction),
}

use ImageFunction::{Atomic, Levels, Load, LoadOffset, Samples, Size, Store};

/// The functions whose name starts with `image` take storage images, and the others textures.
pub(super) const FUNCTIONS: &[(&str, ImageFunction)] = &[
    ("textureSize", Size),
    ("textureQueryLevels", Levels),
    ("textureSamples", Samples),
    ("texelFetch", Load),
    ("texelFetchOffset", LoadOffset),
    ("imageSize", Size),
    ("imageSamples", Samples),
    ("imageLoad", Load),
    ("imageStore", Store),
    ("imageAtomicLoad", Atomic(0, |_| AtomicOp::Load)),
    ("imageAtomicStore", Atomic(1, |_| AtomicOp::Store)),
    ("imageAtomicAdd", Atomic(1, |_| AtomicOp::Add)),
    ("imageAtomicMin", Atomic(1, |_| AtomicOp::Min)),
    ("imageAtomicMax", Atomic(1, |_| AtomicOp::Max)),
    ("imageAtomicAnd", Atomic(1, |_| AtomicOp::And)),
    ("imageAtomicOr", Atomic(1, |_| AtomicOp::Or)),
    ("imageAtomicXor", Atomic(1, |_| AtomicOp::Xor)),
    ("imageAtomicExchange", Atomic(1, |_| AtomicOp::Exchange)),
    (
        "imageAtomicCompSwap",
        Atomic(2, |values| AtomicOp::CompareExchange(values[0])),
    ),
];

pub(super) fn find(name: &str) -> Option<(&'static str, ImageFunction)> {
    FUNCTIONS
        .iter()
        .copied()
        .find(|function| function.0 == name)
}

fn has_levels(ty: ImageType) -> bool {
    ty.class != ImageClass::Storage && ty.dimension != Dimension::Buffer && !ty.multisampled
}

/// Whether a texel's position ends in a layer or a face.
fn has_layer(ty: ImageType) -> bool {
    ty.arrayed || ty.dimension == Dimension::Cube
}

impl ImageFunction {
    fn applies_to(self, name: &str, ty: ImageType) -> bool {
        let storage = ty.class == ImageClass::Storage;
        let fetchable = storage || !ty.depth && ty.dimension != Dimension::Cube;
        let fits = match self {
            Size | Store => true,
            Levels => has_levels(ty),
            Samples => ty.multisampled,
            Load => fetchable,
            LoadOffset => fetchable && has_levels(ty),
            Atomic(..) => {
                ty.scalar.is_integer()
                    || matches!(
                        &name["imageAtomic".len()..],
                        "Load" | "Store" | "Exchange" | "Add"
                    )
            }
        };
        fits && storage == name.starts_with("image")
    }

    /// An atomic has an overload with a scope and semantics, and a load or a store has no other.
    pub(super) fn overloads(self, name: &'static str, ty: ImageType, found: &mut Vec<Overload>) {
        let Some(plain) = self.overload(name, ty) else {
            return;
        };
        if let Atomic(operands, _) = self {
            let mut scoped = plain.clone();
            let integer = Parameter {
                ty: Type::I32,
                passing: Passing::In,
            };
            let count = memory_model::semantic_arguments(operands);
            scoped
                .parameters
                .extend(std::iter::repeat_n(integer, count));
            scoped.extension = Some(memory_model::EXTENSION);
            found.push(scoped);
        }
        if !matches!(name, "imageAtomicLoad" | "imageAtomicStore") {
            found.push(plain);
        }
    }

    fn overload(self, name: &'static str, ty: ImageType) -> Option<Overload> {
        if !self.applies_to(name, ty) {
            return None;
        }
        let integers =
            |extra: bool| Type::vector(Scalar::I32, ty.dimension.texel_axes() + u8::from(extra));
        let (texel, component) = (Type::Vector(ty.scalar, 4), Type::Scalar(ty.scalar));
        let mut parameters = vec![Type::Image(ty)];
        if !matches!(self, Size | Levels | Samples) {
            parameters.push(integers(has_layer(ty)));
            parameters.extend((has_levels(ty) || ty.multisampled).then_some(Type::I32));
        }
        let (rest, result) = match self {
            Size => (
                vec![Type::I32; has_levels(ty).into()],
                Some(integers(ty.arrayed)),
            ),
            Levels | Samples => (Vec::new(), Some(Type::I32)),
            Load => (Vec::new(), Some(texel)),
            LoadOffset => (vec![integers(false)], Some(texel)),
            Store => (vec![texel], None),
            Atomic(operands, _) => (
                vec![component.clone(); operands],
                (name != "imageAtomicStore").then_some(component),
            ),
        };
        parameters.extend(rest);
        let image_access = Access {
            read: ty.class == ImageClass::Storage && matches!(self, Load | Atomic(..)),
            write: matches!(self, Store | Atomic(..)),
        };
        let extension = if ty.class == ImageClass::Sampled && ty.dimension != Dimension::Buffer {
            Some("GL_EXT_samplerless_texture_functions")
        } else {
            (name == "imageAtomicAdd" && ty.scalar.is_float()).then_some(FLOAT_ATOMICS)
        };
        let overload = Overload::new(name, &parameters, result, Action::Image(self, ty));
        Some(Overload {
            image_access,
            extension,
            ..overload
        })
    }

    pub(super) fn emit(
        self,
        builder: &mut Builder,
        ty: ImageType,
        arguments: &[ValueId],
    ) -> Result<Option<ValueId>, String> {
        let image = arguments[0];
        Ok(Some(match self {
            Size => size(builder, ty, image, arguments.get(1).copied()),
            Levels => builder.emit(Op::Query(image, ImageQuery::Levels), Type::I32),
            Samples => builder.emit(Op::Query(image, ImageQuery::Samples), Type::I32),
            Load | LoadOffset => {
                let (mut texel, rest) = texel(builder, ty, arguments);
                if let [offset] = *rest {
                    check_offset(builder, offset, TEXEL_OFFSETS)?;
                    texel.coordinate = builder.binary(Binary::Add, texel.coordinate, offset);
                }
                builder.emit(Op::Fetch(texel), Type::Vector(ty.scalar, 4))
            }
            Store => {
                let (texel, rest) = texel(builder, ty, arguments);
                builder.statement(StatementKind::StoreTexel(texel, rest[0]));
                return Ok(None);
            }
            Atomic(_, function) => {
                let (texel, rest) = texel(builder, ty, arguments);
                let target = (AtomicTarget::Texel(texel), Type::Scalar(ty.scalar));
                return memory_model::atomic(builder, target, function, rest);
            }
        }))
    }
}

/// The size of a layer, followed by the number of layers in an array.
fn size(builder: &mut Builder, ty: ImageType, image: ValueId, level: Option<ValueId>) -> ValueId {
    let result = Type::vector(Scalar::I32, ty.dimension.texel_axes());
    let size = builder.emit(Op::Query(image, ImageQuery::Size(level)), result);
    if !ty.arrayed {
        return size;
    }
    let mut components = builder.parts(size);
    components.push(builder.emit(Op::Query(image, ImageQuery::Layers), Type::I32));
    builder.vector(&components)
}

/// The texel that the first arguments name, and the arguments after those.
fn texel<'a>(
    builder: &mut Builder,
    ty: ImageType,
    arguments: &'a [ValueId],
) -> (Texel, &'a [ValueId]) {
    let (coordinate, layer) = if has_layer(ty) {
        let mut components = builder.parts(arguments[1]);
        let layer = components.pop();
        (builder.vector(&components), layer)
    } else {
        (arguments[1], None)
    };
    let texel = Texel {
        image: arguments[0],
        coordinate,
        layer,
        level: has_levels(ty).then(|| arguments[2]),
        sample: ty.multisampled.then(|| arguments[2]),
    };
    (
        texel,
        &arguments[2 + usize::from(has_levels(ty) || ty.multisampled)..],
    )
}
