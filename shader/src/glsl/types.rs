//! GLSL's names for types, and the questions that its rules ask about them.

use std::fmt;
use std::sync::Arc;

use super::directives::{Directives, Extensions};
use crate::ir::{Dimension, ImageClass, ImageType, Scalar, Type};

/// Each scalar's name, the prefix of its vectors, and whether those state its size.
const SCALARS: [(Scalar, &str, &str, bool); 16] = [
    (Scalar::F32, "float", "", false),
    (Scalar::I32, "int", "i", false),
    (Scalar::U32, "uint", "u", false),
    (Scalar::Bool, "bool", "b", false),
    (Scalar::F64, "double", "d", false),
    (Scalar::I8, "int8_t", "i8", true),
    (Scalar::U8, "uint8_t", "u8", true),
    (Scalar::I16, "int16_t", "i16", true),
    (Scalar::U16, "uint16_t", "u16", true),
    (Scalar::I32, "int32_t", "i32", true),
    (Scalar::U32, "uint32_t", "u32", true),
    (Scalar::I64, "int64_t", "i64", true),
    (Scalar::U64, "uint64_t", "u64", true),
    (Scalar::F16, "float16_t", "f16", true),
    (Scalar::F32, "float32_t", "f32", true),
    (Scalar::F64, "float64_t", "f64", true),
];

const CLASSES: [(ImageClass, &str); 3] = [
    (ImageClass::Combined, "sampler"),
    (ImageClass::Sampled, "texture"),
    (ImageClass::Storage, "image"),
];

const DIMENSIONS: [(Dimension, &str); 5] = [
    (Dimension::D1, "1D"),
    (Dimension::D2, "2D"),
    (Dimension::D3, "3D"),
    (Dimension::Cube, "Cube"),
    (Dimension::Buffer, "Buffer"),
];

/// What the name of a built-in type stands for.
pub enum Named {
    Core(Type),
    /// A type whose name is a keyword only with one of these extensions.
    Extended(Type, Extensions<'static>),
    /// A rectangle texture, which Vulkan lacks.
    Rectangle,
}

/// The built-in type with this name.
pub fn by_name(name: &str) -> Option<Named> {
    numeric(name).or_else(|| opaque(name))
}

/// Whether the shader cannot use this name for anything but the built-in type.
pub fn is_keyword(name: &str, directives: &Directives) -> bool {
    match by_name(name) {
        Some(Named::Extended(_, extensions)) => directives.has(extensions),
        named => named.is_some(),
    }
}

fn numeric(name: &str) -> Option<Named> {
    let (prefix, columns, rows) = match *name.as_bytes() {
        [ref prefix @ .., b'v', b'e', b'c', size @ b'2'..=b'4'] => (Some(prefix), b'1', size),
        [ref prefix @ .., b'm', b'a', b't', size @ b'2'..=b'4'] => (Some(prefix), size, size),
        [
            ref prefix @ ..,
            b'm',
            b'a',
            b't',
            columns @ b'2'..=b'4',
            b'x',
            rows @ b'2'..=b'4',
        ] => (Some(prefix), columns, rows),
        _ => (None, b'1', b'1'),
    };
    let &(scalar, _, _, sized) = SCALARS.iter().find(|entry| match prefix {
        Some(prefix) => entry.2.as_bytes() == prefix,
        None => entry.1 == name,
    })?;
    let ty = match (columns - b'0', rows - b'0') {
        (1, rows) => Type::vector(scalar, rows),
        (columns, rows) if scalar.is_float() => Type::Matrix {
            scalar,
            columns,
            rows,
        },
        _ => return None,
    };
    Some(match sized {
        true => Named::Extended(ty, Extensions::of_sized(scalar)),
        false => Named::Core(ty),
    })
}

fn opaque(name: &str) -> Option<Named> {
    let (scalar, rest) = match name.split_at_checked(1)? {
        _ if matches!(name, "sampler" | "samplerShadow") => {
            return Some(Named::Core(Type::Sampler {
                comparison: name != "sampler",
            }));
        }
        ("i", rest) if !name.starts_with("image") => (Scalar::I32, rest),
        ("u", rest) => (Scalar::U32, rest),
        _ => (Scalar::F32, name),
    };
    // An input attachment is a texture that is read at the fragment's own position.
    let rest = match rest {
        "subpassInput" => "texture2D",
        "subpassInputMS" => "texture2DMS",
        other => other,
    };
    let (class, rest) = strip_one_of(&CLASSES, rest)?;
    let (dimension, mut rest) = strip_one_of(&DIMENSIONS, rest)?;
    let [rectangle, multisampled, arrayed, depth] = ["Rect", "MS", "Array", "Shadow"]
        .map(|word| rest.strip_prefix(word).map(|after| rest = after).is_some());
    let has_layers = !rectangle && !matches!(dimension, Dimension::D3 | Dimension::Buffer);
    let compares = class == ImageClass::Combined && scalar == Scalar::F32 && !multisampled;
    let valid = rest.is_empty()
        && (dimension == Dimension::D2 || !(rectangle || multisampled))
        && (has_layers || !arrayed)
        && (compares && (has_layers || rectangle) || !depth);
    let image = ImageType {
        class,
        dimension,
        arrayed,
        multisampled,
        scalar,
        depth,
    };
    valid.then_some(if rectangle {
        Named::Rectangle
    } else {
        Named::Core(Type::Image(image))
    })
}

fn strip_one_of<'a, T: Copy>(words: &[(T, &str)], text: &'a str) -> Option<(T, &'a str)> {
    words
        .iter()
        .find_map(|&(meaning, word)| Some((meaning, text.strip_prefix(word)?)))
}

fn word_for<T: PartialEq>(words: &[(T, &'static str)], meaning: T) -> &'static str {
    words
        .iter()
        .find(|entry| entry.0 == meaning)
        .map_or("", |entry| entry.1)
}

/// Shows a type as GLSL spells it.
pub struct Spelled<'a>(pub &'a Type);

impl fmt::Display for Spelled<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = |scalar| {
            SCALARS
                .iter()
                .find(|entry| entry.0 == scalar)
                .unwrap_or(&SCALARS[0])
        };
        match *self.0 {
            Type::Scalar(scalar) => f.write_str(names(scalar).1),
            Type::Vector(scalar, size) => write!(f, "{}vec{size}", names(scalar).2),
            Type::Matrix {
                scalar,
                columns,
                rows,
            } if columns == rows => write!(f, "{}mat{rows}", names(scalar).2),
            Type::Matrix {
                scalar,
                columns,
                rows,
            } => write!(f, "{}mat{columns}x{rows}", names(scalar).2),
            Type::Array(..) => {
                Spelled(innermost(self.0)).fmt(f)?;
                dimensions(self.0).try_for_each(|length| match length {
                    Some(length) => write!(f, "[{length}]"),
                    None => f.write_str("[]"),
                })
            }
            Type::Struct(ref ty) if ty.name.is_empty() => f.write_str("struct"),
            Type::Struct(ref ty) => f.write_str(&ty.name),
            Type::Sampler { comparison: false } => f.write_str("sampler"),
            Type::Sampler { comparison: true } => f.write_str("samplerShadow"),
            Type::Image(image) => [
                names(image.scalar).2,
                word_for(&CLASSES, image.class),
                word_for(&DIMENSIONS, image.dimension),
                if image.multisampled { "MS" } else { "" },
                if image.arrayed { "Array" } else { "" },
                if image.depth { "Shadow" } else { "" },
            ]
            .iter()
            .try_for_each(|word| f.write_str(word)),
        }
    }
}

pub fn array(element: Type, length: Option<u32>) -> Type {
    Type::Array(Arc::new(element), length)
}

/// The lengths of an array of arrays, outermost first.
pub fn dimensions(mut ty: &Type) -> impl Iterator<Item = Option<u32>> {
    std::iter::from_fn(move || match ty {
        Type::Array(element, length) => {
            ty = element;
            Some(*length)
        }
        _ => None,
    })
}

/// What an array of arrays is made of. Any other type is its own.
pub fn innermost(mut ty: &Type) -> &Type {
    while let Type::Array(element, _) = ty {
        ty = element;
    }
    ty
}

/// Arrays with the lengths of `shape`, made of `element`.
pub fn arrayed_like(shape: &Type, element: Type) -> Type {
    match shape {
        Type::Array(inner, length) => array(arrayed_like(inner, element), *length),
        _ => element,
    }
}

pub fn is_sized(ty: &Type) -> bool {
    dimensions(ty).all(|length| length.is_some())
}

/// Whether `actual` is `declared` with the lengths that it leaves open filled in.
pub fn fills(declared: &Type, actual: &Type) -> bool {
    match (declared, actual) {
        (Type::Array(declared, wanted), Type::Array(actual, length)) => {
            (wanted.is_none() || wanted == length) && fills(declared, actual)
        }
        _ => declared == actual,
    }
}

/// Whether the type, or any element or member in it, passes the test.
pub fn contains(ty: &Type, test: &dyn Fn(&Type) -> bool) -> bool {
    test(ty)
        || match ty {
            Type::Array(element, _) => contains(element, test),
            Type::Struct(ty) => ty.members.iter().any(|member| contains(&member.ty, test)),
            _ => false,
        }
}

/// Whether it is a texture, an image or a sampler, or holds one.
pub fn is_opaque(ty: &Type) -> bool {
    contains(ty, &|part| {
        matches!(part, Type::Image(_) | Type::Sampler { .. })
    })
}

/// A scalar, vector or matrix of the same shape, made of `scalar`.
pub fn with_scalar(ty: &Type, scalar: Scalar) -> Option<Type> {
    match *ty {
        Type::Matrix { columns, rows, .. } => Some(Type::Matrix {
            scalar,
            columns,
            rows,
        }),
        _ => Some(Type::vector(scalar, ty.width()?)),
    }
}
