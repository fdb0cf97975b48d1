//! Storage images and texel buffers: loads, stores and atomics in every format and shape.

use isogfx_api::{Features, Format, FormatCapabilities as Can, Numeric};

use super::{
    gene::Dice,
    image::{self, Image, TEXEL_BUFFER, texel_type},
};

/// A storage image or a storage texel buffer whose format GLSL can name and `fits`.
fn storage(dice: &mut Dice<'_>, features: Features, fits: impl Fn(Format) -> bool) -> Image {
    let needs = if dice.one_in(3) {
        Can::STORAGE_TEXEL
    } else {
        Can::STORAGE
    };
    let format = image::format(dice, features, |format| {
        format.supports(needs) && format.info().glsl_name.is_some() && fits(format)
    });
    match needs {
        Can::STORAGE => Image::any(dice, format),
        _ => Image::texel_buffer(dice, format),
    }
}

/// The shader's declaration of an image, and the script's word for how it is bound.
fn interface(image: &Image, qualifier: &str) -> (String, &'static str) {
    let format = image.format.info().glsl_name.unwrap_or_default();
    let kind = if image.shape == TEXEL_BUFFER {
        "storage_texel_buffer"
    } else {
        "storage_image"
    };
    (
        format!("{format}) uniform {qualifier}{}", image.glsl_type("image")),
        kind,
    )
}

/// `value` as something that the format can hold: what a larger integer stores is not defined.
fn storable(value: &str, format: Format) -> String {
    let bits = format
        .info()
        .channels
        .iter()
        .map(|channel| channel.bits)
        .min()
        .unwrap_or(32);
    match format.info().numeric {
        Numeric::Uint | Numeric::Sint => format!("bitfieldExtract({value}, 0, {bits})"),
        _ => format!("{value} * 1.25"),
    }
}

pub(super) fn script(mut dice: Dice<'_>, features: Features) -> String {
    let atomic = dice.one_in(6);
    let target = storage(&mut dice, features, |format| {
        !atomic || matches!(format, Format::R32Uint | Format::R32Sint)
    });
    let alike = |format: Format| format.scalar() == target.format.scalar();
    let (source, (source_type, source_kind), load) = if dice.one_in(3) {
        let format = image::format(&mut dice, features, |format| {
            format.supports(Can::UNIFORM_TEXEL) && alike(format)
        });
        let source = Image::texel_buffer(&mut dice, format);
        let ty = format!(
            "set = 0) uniform {}",
            source.glsl_type(dice.word("sampler texture"))
        );
        (source, (ty, "uniform_texel_buffer"), "texelFetch")
    } else {
        let source = storage(&mut dice, features, alike);
        let interface = interface(&source, dice.pick(&["", "readonly "]));
        (source, interface, "imageLoad")
    };

    let (ty, own) = (texel_type(target.format), target.position("index"));
    let (qualifier, update) = match dice.range(0..=2) {
        _ if atomic => {
            let (function, shared) = (
                dice.word("Add Min Max And Or Xor"),
                target.position("(index / 3)"),
            );
            (
                "",
                format!("imageAtomic{function}(target, {shared}, value.x);"),
            )
        }
        0 => (
            "",
            format!(
                "imageStore(target, {own}, {});",
                storable(
                    &format!("(value - imageLoad(target, {own}))"),
                    target.format
                )
            ),
        ),
        // Some texels stay as they were, among them ones that share a word with one that changes.
        _ => (
            "writeonly ",
            format!(
                "if (index % 5 != 2) imageStore(target, {own}, {});",
                storable("value", target.format)
            ),
        ),
    };
    let (target_type, target_kind) = interface(&target, qualifier);
    format!(
        "SHADER compute copy GLSL
#version 450
layout(local_size_x = 16) in;
layout(binding = 0, {source_type} source;
layout(binding = 1, {target_type} target;
void main() {{
  int index = int(gl_GlobalInvocationID.x), other = (index + imageSize(target).x) % {};
  if (index >= {}) return;
  {ty} value = {load}(source, {});
  {update}
}}
END
{}{}PIPELINE compute pipeline
  ATTACH copy
  BIND BUFFER source AS {source_kind} DESCRIPTOR_SET 0 BINDING 0
  BIND BUFFER target AS {target_kind} DESCRIPTOR_SET 0 BINDING 1
END
RUN pipeline {} 1 1
",
        source.texels(),
        target.texels(),
        source.position("other"),
        source.declaration("source", &mut dice),
        target.declaration("target", &mut dice),
        target.texels().div_ceil(16),
    )
}
