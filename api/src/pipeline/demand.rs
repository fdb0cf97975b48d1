//! What a shader's declaration demands of the resource that is bound to it. Layouts leave these
//! facts out, so they are checked at the first draw or dispatch that joins the two.

use isogfx_shader::{
    ImageUse, ResourceKind,
    ir::{self, ImageClass, ImageType, Scalar},
};

use crate::{Dimension, Format, Rule, error::Violation, tracking::Bound};

/// Tells what is wrong, in words that go between the variable's name and the group's.
pub(super) fn check(declared: &ResourceKind, bound: &Bound) -> Result<(), Violation> {
    match *declared {
        ResourceKind::UniformBuffer { min_size } | ResourceKind::StorageBuffer { min_size, .. } => {
            if bound.size < min_size {
                return Err((
                    Rule::BoundSize,
                    format!("takes {min_size} bytes, but has only {}", bound.size),
                ));
            }
            Ok(())
        }
        ResourceKind::Sampler { comparison } => check_sampler(comparison, bound),
        ResourceKind::Image(ref image) => check_image(image, bound),
    }
}

fn check_sampler(compares: bool, bound: &Bound) -> Result<(), Violation> {
    let problem = match (compares, bound.compares) {
        (true, false) => "compares depths, but has a sampler with no compare function",
        (false, true) => "does not compare depths, but has a sampler with a compare function",
        _ => return Ok(()),
    };
    Err((Rule::BoundSampler, problem.into()))
}

fn check_image(image: &ImageUse, bound: &Bound) -> Result<(), Violation> {
    if let (Some(wanted), Some(given)) = (dimension(&image.ty), bound.dimension)
        && wanted != given
    {
        return Err((
            Rule::BoundShape,
            format!("needs a {wanted} view, but has a {given} one"),
        ));
    }
    if image.ty.multisampled != bound.multisampled {
        let samples = |several| if several { "4 samples" } else { "1 sample" };
        let (wanted, given) = (samples(image.ty.multisampled), samples(bound.multisampled));
        return Err((
            Rule::BoundSamples,
            format!("needs a texture of {wanted}, but has one of {given}"),
        ));
    }
    if let Some(format) = bound.format
        && let Some(wanted) = format_demand(image, format)
    {
        return Err((
            Rule::BoundFormat,
            format!("needs {wanted}, but has {format}"),
        ));
    }
    if image.ty.class == ImageClass::Combined && image.sampled {
        check_sampler(image.compared, bound)?;
    }
    Ok(())
}

/// What the image needs that `format` is not.
fn format_demand(image: &ImageUse, format: Format) -> Option<String> {
    if (image.ty.depth || image.compared) && !format.info().depth {
        return Some("a depth format".into());
    }
    if let Some(declared) = image.format
        && ![format.info().glsl_name, Some(format.info().name)].contains(&Some(declared))
    {
        return Some(format!("its declared format {declared}"));
    }
    if image.atomic && !matches!(format, Format::R32Uint | Format::R32Sint | Format::R32Float) {
        return Some("a format of one 32-bit channel for its atomics".into());
    }
    (image.ty.scalar != format.scalar())
        .then(|| format!("a format of {}", scalar_class(image.ty.scalar)))
}

/// The kind of number, whatever its width.
pub(super) fn scalar_class(scalar: Scalar) -> &'static str {
    match scalar {
        _ if scalar.is_float() => "floats",
        _ if scalar.is_signed() => "signed integers",
        _ => "unsigned integers",
    }
}

fn dimension(ty: &ImageType) -> Option<Dimension> {
    Some(match (ty.dimension, ty.arrayed) {
        (ir::Dimension::D1, false) => Dimension::D1,
        (ir::Dimension::D1, true) => Dimension::D1Array,
        (ir::Dimension::D2, false) => Dimension::D2,
        (ir::Dimension::D2, true) => Dimension::D2Array,
        (ir::Dimension::Cube, false) => Dimension::Cube,
        (ir::Dimension::Cube, true) => Dimension::CubeArray,
        (ir::Dimension::D3, _) => Dimension::D3,
        (ir::Dimension::Buffer, _) => return None,
    })
}
