//! The back end's names for Vulkan's plain values.

use ash::vk;
use isogfx_api::backend::{BlitFilter, ClearValue};
use isogfx_api::{Aspect, Compare, Format, Numeric, Rect, Viewport};

/// Declares functions that map one of Vulkan's enumerations. Any other value breaks a rule of Vulkan.
macro_rules! conversions {
    ($($visibility:vis fn $name:ident(vk::$from:ident) -> $to:ident {
        $($($constant:ident)|+ => $variant:ident,)*
    })*) => {$(
        $visibility fn $name(value: vk::$from) -> $to {
            match value {
                $($(vk::$from::$constant)|+ => $to::$variant,)*
                _ => panic!("the {} {value:?} is not offered", stringify!($from)),
            }
        }
    )*};
}
pub(crate) use conversions;

conversions! {
    pub fn compare(vk::CompareOp) -> Compare {
        NEVER => Never,
        LESS => Less,
        EQUAL => Equal,
        LESS_OR_EQUAL => LessEqual,
        GREATER => Greater,
        NOT_EQUAL => NotEqual,
        GREATER_OR_EQUAL => GreaterEqual,
        ALWAYS => Always,
    }
    pub fn filter(vk::Filter) -> BlitFilter {
        NEAREST => Nearest,
        LINEAR => Linear,
        CUBIC_EXT => Cubic,
    }
}

pub fn aspect(mask: vk::ImageAspectFlags) -> Aspect {
    match mask {
        vk::ImageAspectFlags::DEPTH => Aspect::Depth,
        vk::ImageAspectFlags::STENCIL => Aspect::Stencil,
        _ => Aspect::All,
    }
}

/// A rectangle whose offset is not negative.
pub fn rect(vk::Rect2D { offset, extent }: vk::Rect2D) -> Rect {
    Rect {
        x: offset.x.cast_unsigned(),
        y: offset.y.cast_unsigned(),
        width: extent.width,
        height: extent.height,
    }
}

/// The bits of a colour, whichever kind of number it has.
pub fn color_bits(value: &vk::ClearColorValue) -> [u32; 4] {
    // SAFETY: each member of the union is four words, and any bits are a `u32`.
    unsafe { value.uint32 }
}

/// A clear colour, which is read as the format's kind of number.
pub fn clear_color(value: &vk::ClearColorValue, format: Format) -> [f64; 4] {
    color_bits(value).map(|word| match format.info().numeric {
        Numeric::Uint => word.into(),
        Numeric::Sint => word.cast_signed().into(),
        _ => f32::from_bits(word).into(),
    })
}

/// A clear of those of these aspects that the format has.
pub fn clear_depth_stencil(
    value: vk::ClearDepthStencilValue,
    format: Format,
    aspects: vk::ImageAspectFlags,
) -> ClearValue {
    let depth = format.info().depth && aspects.contains(vk::ImageAspectFlags::DEPTH);
    let stencil = format.info().stencil && aspects.contains(vk::ImageAspectFlags::STENCIL);
    ClearValue::DepthStencil(
        depth.then_some(value.depth),
        stencil.then_some(value.stencil as u8),
    )
}

/// A clear of an attachment of this format.
pub fn clear(value: &vk::ClearValue, format: Format, aspects: vk::ImageAspectFlags) -> ClearValue {
    // SAFETY: the application has set the member that the format calls for.
    unsafe {
        if format.is_color() {
            ClearValue::Color(clear_color(&value.color, format))
        } else {
            clear_depth_stencil(value.depth_stencil, format, aspects)
        }
    }
}

/// The depth of one value with the stencil of another.
pub fn join_clear_values(depth: &vk::ClearValue, stencil: &vk::ClearValue) -> vk::ClearValue {
    // SAFETY: any bits are a depth and a stencil value.
    let (depth, stencil) = unsafe { (depth.depth_stencil.depth, stencil.depth_stencil.stencil) };
    vk::ClearValue {
        depth_stencil: vk::ClearDepthStencilValue { depth, stencil },
    }
}

/// A bit for each flag that is not set.
pub fn unset_bits(flags: &[vk::Bool32]) -> u32 {
    (0..)
        .zip(flags)
        .map(|(bit, &flag)| u32::from(flag == vk::FALSE) << bit)
        .sum()
}

pub fn viewport(viewport: &vk::Viewport) -> Viewport {
    Viewport {
        min_depth: viewport.min_depth,
        max_depth: viewport.max_depth,
        ..Viewport::new(viewport.x, viewport.y, viewport.width, viewport.height)
    }
}
