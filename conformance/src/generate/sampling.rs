//! Sampling: every format, shape, sampler state and texture function.
//!
//! Coordinates are odd multiples of 1/64, which for sides up to 8 are at least 1/64 of a texel from
//! any texel's edge or centre, and levels of detail keep away from halves. So devices, which round
//! both a little, must choose the same texels.

use isogfx_api::{Features, Format, FormatCapabilities as Can};
use isogfx_shader::ir::Scalar;

use super::{
    gene::Dice,
    image::{self, Image, texel_type},
    types::Type,
};

pub(super) const COMPARE_OPS: &str =
    "less less_or_equal greater greater_or_equal equal not_equal always never";

/// The most lookups in a case. Each fills 8 by 8 pixels.
const MAX_LOOKUPS: usize = 4;

const HELPERS: &str = "\
uint state;
int roll(int outcomes) {
  state = state * 1664525u + 1013904223u;
  return int(state >> 16) % outcomes;
}
float along() { return (float(roll(128)) - 47.5) / 32.0; }
vec3 direction() {
  vec3 face = vec3((vec2(roll(32), roll(32)) - 15.5) / 16.0, roll(2) * 2 - 1);
  return vec3[](face, face.yzx, face.zxy)[roll(3)];
}
";

struct Sampling {
    image: Image,
    shadow: bool,
    /// Whether levels are blended, which would show how a device approximates its logarithm.
    blends_levels: bool,
}

impl Sampling {
    /// The script's options of a sampler. Those that depend on one another are chosen together.
    fn sampler(&mut self, dice: &mut Dice<'_>) -> String {
        // Blending the huge values of random BC6H blocks would cancel digits.
        let is_tame = !matches!(
            self.image.format,
            Format::Bc6hRgbFloat | Format::Bc6hRgbUfloat
        );
        let filters = if self.image.format.supports(Can::FILTER) && is_tame {
            "nearest linear"
        } else {
            "nearest"
        };
        let [mag, min, mip] = [(); 3].map(|()| dice.word(filters));
        self.blends_levels = mip == "linear";
        let mut options = format!("MAG_FILTER {mag} MIN_FILTER {min} MIP_FILTER {mip}");
        for axis in ["U", "V", "W"] {
            let mode = dice.word("repeat mirrored_repeat clamp_to_edge clamp_to_border");
            options += &format!(" ADDRESS_MODE_{axis} {mode}");
        }
        let kind = if self.image.format.scalar() == Scalar::F32 {
            "float"
        } else {
            "int"
        };
        let border = dice.word("transparent_black opaque_black opaque_white");
        let (low, high) = dice.pick(&[
            (0.0, 9.0),
            (0.0, 9.0),
            (0.0, 0.25),
            (0.75, 9.0),
            (0.25, 1.75),
        ]);
        options += &format!(" BORDER_COLOR {kind}_{border} MIN_LOD {low:?} MAX_LOD {high:?}");
        if self.shadow {
            options += &format!(" COMPARE on COMPARE_OP {}", dice.word(COMPARE_OPS));
        }
        options
    }

    /// A vector of the coordinates in a layer, then the layer, then whatever `more` holds.
    fn coordinates(&self, in_layer: &str, more: &[&str]) -> String {
        let shape = self.image.shape;
        let layer = shape.arrayed.then_some("float(roll(16)) / 4.0 - 0.875");
        let parts: Vec<_> = [in_layer]
            .into_iter()
            .chain(layer)
            .chain(more.iter().copied())
            .collect();
        let width = shape.axes + u32::from(shape.cube) + parts.len() as u32 - 1;
        format!("{}({})", Type::new(Scalar::F32, width), parts.join(", "))
    }

    /// An expression that reads the texture `source`.
    fn lookup(&self, dice: &mut Dice<'_>) -> String {
        let Image { shape, levels, .. } = self.image;
        let (floats, integers) = (
            Type::new(Scalar::F32, shape.axes),
            Type::new(Scalar::I32, shape.axes),
        );
        let anywhere = match shape.cube {
            true => "direction()".into(),
            false => vec!["along()"; shape.axes as usize].join(", "),
        };
        let reference = "(float(roll(32)) + 0.5) / 32.0";
        let packed: &[&str] = if self.shadow { &[reference] } else { &[] };
        let offsets: Vec<_> = (0..shape.axes)
            .map(|_| dice.fraction(-8..=7, 1).to_string())
            .collect();
        let (suffix, offset) = match !shape.cube && dice.one_in(3) {
            true => ("Offset", format!(", {integers}({})", offsets.join(", "))),
            false => ("", String::new()),
        };
        let lod = "float[](-1.0, 0.0, 0.25, 0.75, 1.0, 1.25, 1.75, 2.25, 7.0)[roll(9)]";
        let axes = &"xyz"[..shape.axes as usize];
        let texel = format!("(1.0 / {floats}(textureSize(source, 0).{axes}))");
        let may_derive = !shape.cube && !self.blends_levels;
        let is_even = self.image.sides().iter().all(|side| side.is_power_of_two());
        match dice.range(0..=7) {
            // Floats are averaged at a cube's corner. Which integer stands there is not defined.
            0 | 1 if shape.axes == 2 && (!shape.cube || self.image.format.scalar().is_float()) => {
                let at = self.coordinates(&anywhere, &[]);
                match self.shadow {
                    true => format!("textureGather{suffix}(source, {at}, {reference}{offset})"),
                    false => format!(
                        "textureGather{suffix}(source, {at}{offset}, {})",
                        dice.range(0..=3)
                    ),
                }
            }
            2 if !shape.cube && !self.shadow => {
                let (level, count) = (
                    dice.range(0..=levels - 1),
                    shape.axes + u32::from(shape.arrayed),
                );
                let at = format!(
                    "{}({})",
                    Type::new(Scalar::I32, count),
                    vec!["roll(64)"; count as usize].join(", ")
                );
                format!("texelFetch(source, {at} % textureSize(source, {level}), {level})")
            }
            3 if may_derive => {
                let step = format!(
                    "{texel} * {floats}(vec3(1, 0, 0)) * {:?}",
                    dice.pick(&[0.5, 1.25, 2.5, 5.0])
                );
                let at = self.coordinates(&anywhere, packed);
                format!("textureGrad{suffix}(source, {at}, {step}, {step} * 0.25{offset})")
            }
            4 if may_derive && is_even => {
                let scale = dice.pick(&[0.5, 1.25, 2.5, 5.0]);
                let ramp = format!(
                    "{floats}(vec3(floor(gl_FragCoord.xy), 1.0)) * {texel} * {scale:?} - 21.0 / 64.0"
                );
                let bias = if self.shadow {
                    ""
                } else {
                    dice.pick(&["", ", 1.0", ", -1.0"])
                };
                format!(
                    "texture{suffix}(source, {}{offset}{bias})",
                    self.coordinates(&ramp, packed)
                )
            }
            5 if !shape.cube && !shape.arrayed => {
                let at = self.coordinates(&anywhere, &[packed, &["1.0"]].concat());
                format!("textureProjLod{suffix}(source, {at} * -4.0, {lod}{offset})")
            }
            6 => format!(
                "textureSize(source, roll({levels})).{} * 16 + textureQueryLevels(source)",
                &axes[axes.len() - 1..]
            ),
            _ if self.shadow && shape.cube && shape.arrayed => {
                format!(
                    "textureLod(source, {}, {reference}, {lod})",
                    self.coordinates(&anywhere, &[])
                )
            }
            _ => format!(
                "textureLod{suffix}(source, {}, {lod}{offset})",
                self.coordinates(&anywhere, packed)
            ),
        }
    }

    /// The shader's declarations of `source`, and the script's lines that bind it.
    fn interface(&self, separate: bool) -> (String, &'static str) {
        let shadow = if self.shadow { "Shadow" } else { "" };
        let combined = self.image.glsl_type("sampler") + shadow;
        if !separate {
            let declaration = format!("layout(binding = 0) uniform {combined} source;");
            return (
                declaration,
                "combined_image_sampler SAMPLER sampler DESCRIPTOR_SET 0 BINDING 0",
            );
        }
        let declarations = format!(
            "layout(binding = 0) uniform {} texels;\nlayout(binding = 1) uniform sampler{shadow} filtering;\n\
             #define source {combined}(texels, filtering)",
            self.image.glsl_type("texture")
        );
        (
            declarations,
            "sampled_image DESCRIPTOR_SET 0 BINDING 0\n  BIND SAMPLER sampler DESCRIPTOR_SET 0 BINDING 1",
        )
    }
}

pub(super) fn script(mut dice: Dice<'_>, features: Features) -> String {
    let mut own = dice.aside();
    let format = match own.one_in(8) {
        true => own.pick(&[Format::Depth16Unorm, Format::Depth32Float]),
        false => image::colour_format(&mut own, features, Can::TEXTURE),
    };
    let mut image = Image::any(&mut own, format);
    image.levels = own
        .range(0..=3)
        .min(image.sides().iter().max().map_or(0, |side| side.ilog2()))
        + 1;
    let mut sampling = Sampling {
        image,
        shadow: !format.is_color(),
        blends_levels: false,
    };
    let (sampler, (declarations, binding)) = (
        sampling.sampler(&mut own),
        sampling.interface(own.one_in(3)),
    );

    let ty = texel_type(format);
    let lookups = std::iter::from_fn(|| dice.next_part())
        .take(MAX_LOOKUPS)
        .enumerate();
    let lookups = lookups.map(|(index, mut part)| {
        format!(
            "  values[{index}] = {ty}({});\n",
            sampling.lookup(&mut part)
        )
    });
    let lookups: Vec<_> = lookups.collect();
    let target = match ty.scalar {
        Scalar::I32 => Format::Rgba32Sint,
        Scalar::U32 => Format::Rgba32Uint,
        _ => Format::Rgba32Float,
    };
    let height = 8 * lookups.len().max(1);
    format!(
        "SHADER vertex corners PASSTHROUGH
SHADER fragment lookups GLSL
#version 450
#extension GL_EXT_texture_shadow_lod : enable
{declarations}
layout(location = 0) out {ty} result;
{HELPERS}void main() {{
  state = uint(gl_FragCoord.x) * 2654435761u + uint(gl_FragCoord.y) * 40503u * 40503u;
  {ty} values[{MAX_LOOKUPS}];
  values[0] = {ty}(0);
{}  result = values[int(gl_FragCoord.y) / 8];
}}
END
{}SAMPLER sampler {sampler}
BUFFER results FORMAT {target}
PIPELINE graphics pipeline
  ATTACH corners
  ATTACH lookups
  FRAMEBUFFER_SIZE 8 {height}
  BIND BUFFER results AS color LOCATION 0
  BIND BUFFER source AS {binding}
END
RUN pipeline DRAW_RECT POS 0 0 SIZE 8 {height}
",
        lookups.concat(),
        sampling.image.declaration("source", &mut own),
    )
}
