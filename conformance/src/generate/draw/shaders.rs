//! The shaders of a case's draws, with or without geometry and tessellation stages.

use isogfx_api::Features;

use super::Targets;
use crate::generate::{gene::Dice, image::texel_type};

/// What the vertices must make for the picture to be defined.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Primitive {
    Points,
    Lines,
    Triangles,
    /// Many triangles, each in a sloping plane of its own.
    Crowd,
    /// Each is spanned by two vertices at corners of pixels.
    Rectangles,
}

pub(super) struct Shaders {
    /// The script's `SHADER`s.
    pub text: String,
    /// A pipeline's lines that use them.
    pub attachments: String,
    pub primitive: Primitive,
    /// The topologies that they take.
    pub topologies: &'static str,
    /// Whether they make several primitives, which may overlap, out of one.
    pub multiplies: bool,
}

impl Shaders {
    pub fn any(dice: &mut Dice<'_>, features: Features, targets: Targets) -> Self {
        let (primitive, topologies) = match dice.range(0..=7) {
            0 => (Primitive::Points, "POINT_LIST"),
            1 if targets.samples == 1 => (Primitive::Lines, "LINE_LIST"),
            2 | 3 => (Primitive::Crowd, "TRIANGLE_LIST"),
            _ => (Primitive::Triangles, "TRIANGLE_LIST TRIANGLE_STRIP"),
        };
        let mut shaders = Self {
            text: String::new(),
            attachments: String::new(),
            primitive,
            topologies,
            multiplies: false,
        };
        shaders.add("vertex", &vertex(targets.side));
        let is_float = targets.colour.scalar().is_float();
        // Which vertex of a tessellated triangle provokes is not defined, so there is no flat input.
        let tessellated = features.contains(Features::TESSELLATION) && is_float && dice.one_in(8);
        if tessellated {
            shaders.add_tessellation(dice);
        } else if features.contains(Features::GEOMETRY) && dice.one_in(6) {
            shaders.add_geometry(dice, targets.side);
        }
        let qualifier = match (is_float, tessellated) {
            (false, _) => "flat",
            (_, true) => "smooth",
            _ => dice.word("smooth smooth noperspective flat sample"),
        };
        let qualifier = if qualifier == "smooth" && targets.samples > 1 {
            "sample"
        } else {
            qualifier
        };
        shaders.add("fragment", &fragment(dice, targets, qualifier));
        shaders
    }

    fn add(&mut self, stage: &str, text: &str) {
        self.text += &format!("SHADER {stage} {stage} GLSL\n#version 450\n{text}\nEND\n");
        self.attachments += &format!("  ATTACH {stage}\n");
    }

    /// Each invocation emits a strip of a length that depends on its primitive.
    fn add_geometry(&mut self, dice: &mut Dice<'_>, side: u32) {
        let (input, topologies) = dice.pick(&[
            ("points", "POINT_LIST"),
            ("lines", "LINE_LIST LINE_STRIP"),
            (
                "lines_adjacency",
                "LINE_LIST_WITH_ADJACENCY LINE_STRIP_WITH_ADJACENCY",
            ),
            ("triangles", "TRIANGLE_LIST"),
            ("triangles_adjacency", "TRIANGLE_LIST_WITH_ADJACENCY"),
        ]);
        (self.primitive, self.topologies, self.multiplies) =
            (Primitive::Triangles, topologies, true);
        let (invocations, restart) = (dice.range(1..=3), dice.range(2..=7));
        let text = format!(
            "layout({input}, invocations = {invocations}) in;
layout(triangle_strip, max_vertices = 8) out;
layout(location = 0) in vec4 colours[];
layout(location = 0) out vec4 colour;
void main() {{
  for (int i = 0; i < 2 + (gl_PrimitiveIDIn + gl_InvocationID + 3) % 7; i++) {{
    int from = (i + gl_InvocationID) % gl_in.length();
    vec4 at = gl_in[from].gl_Position;
    at.xy += (vec2(i & 1, i >> 1) - 1.0) * at.w * 2.0 / {side}.0 * vec2(1.0, 0.5);
    gl_Position = at;
    colour = colours[from];
    EmitVertex();
    if (i == {restart}) EndPrimitive();
  }}
}}"
        );
        self.add("geometry", &text);
    }

    /// Rectangles whose colour shows where the tessellator puts its vertices, as far as that is
    /// defined: with one level and equal spacing. Otherwise it shows that there is no hole.
    fn add_tessellation(&mut self, dice: &mut Dice<'_>) {
        (self.primitive, self.topologies) = (Primitive::Rectangles, "PATCH_LIST");
        let spacing =
            dice.word("equal_spacing equal_spacing fractional_even_spacing fractional_odd_spacing");
        let is_regular = spacing == "equal_spacing" && dice.one_in(2);
        let mut levels = [(); 6].map(|()| dice.fraction(1..=28, 4));
        if is_regular {
            levels = [levels[0]; 6];
        }
        let names = [
            "Outer[0]", "Outer[1]", "Outer[2]", "Outer[3]", "Inner[0]", "Inner[1]",
        ];
        let levels = names
            .iter()
            .zip(levels)
            .map(|(name, level)| format!("  gl_TessLevel{name} = {level:?};\n"));
        let control = format!(
            "layout(vertices = 2) out;
layout(location = 0) in vec4 colours[];
layout(location = 0) out vec4 ends[];
layout(location = 1) patch out vec4 middle;
void main() {{
  gl_out[gl_InvocationID].gl_Position = gl_in[gl_InvocationID * 2].gl_Position;
  ends[gl_InvocationID] = colours[gl_InvocationID * 2];
  barrier();
  if (gl_InvocationID == 0) middle = colours[1] - ends[1] * 0.25;
{}}}",
            levels.collect::<String>()
        );
        let evaluation = format!(
            "layout(quads, {spacing}, {}) in;
layout(location = 0) in vec4 ends[];
layout(location = 1) patch in vec4 middle;
layout(location = 0) out vec4 colour;
void main() {{
  gl_Position = gl_in[0].gl_Position;
  gl_Position.xy = mix(gl_Position.xy, gl_in[1].gl_Position.xy, gl_TessCoord.xy);
  vec2 weights = {};
  colour = (mix(ends[0], ends[1], weights.x) + middle * weights.y) * 0.4;
}}",
            dice.word("cw ccw"),
            if is_regular {
                "gl_TessCoord.xy * gl_TessCoord.xy"
            } else {
                "gl_TessCoord.xy"
            },
        );
        self.add("tessellation_control", &control);
        self.add("tessellation_evaluation", &evaluation);
    }
}

fn vertex(side: u32) -> String {
    format!(
        "layout(location = 0) in vec4 position;
layout(location = 1) in vec4 given;
layout(location = 0) out vec4 colour;
void main() {{
  gl_Position = position;
  gl_Position.x += float(gl_InstanceIndex) * position.w * 2.0 / {side}.0;
  gl_PointSize = 1.0;
  colour = given * 0.5 + 0.5;
}}"
    )
}

fn fragment(dice: &mut Dice<'_>, targets: Targets, qualifier: &str) -> String {
    let ty = texel_type(targets.colour);
    let has_depth = targets
        .depth_stencil
        .is_some_and(|format| format.contains('D'));
    let extra = match dice.range(0..=7) {
        0 => "if ((pixel.x ^ pixel.y) % 3 == 0) discard;",
        1 if has_depth => "gl_FragDepth = float(pixel.x % 4 + 1) / 4.0 - 0.125;",
        2 => "if (!gl_FrontFacing) value = value.gbar;",
        3 if targets.samples > 1 => "gl_SampleMask[0] = pixel.x;",
        4 => "value.b = gl_FragCoord.z;",
        _ => "",
    };
    // Every integer format holds 0 to 3, and no attribute is exactly at one of these thresholds.
    let result = if ty.scalar.is_float() {
        "value"
    } else {
        "step(0.4003, value) + 2.0 * step(0.7003, value.gbar)"
    };
    format!(
        "layout(location = 0) {qualifier} in vec4 colour;
layout(location = 0) out {ty} result;
layout(location = 1) out vec4 second;
void main() {{
  ivec2 pixel = ivec2(gl_FragCoord.xy);
  vec4 value = colour;
  {extra}
  result = {ty}({result});
  second = colour.abgr;
}}"
    )
}
