//! Drawing: primitives of every topology through every stage, into every format, with any raster,
//! depth, stencil and blend state.
//!
//! Vertices lie on the sub-pixel grid, and depths are either the same or well apart, so that which
//! samples are covered, and which pass their tests, is defined.

mod shaders;
mod state;

use isogfx_api::{Features, Format, FormatCapabilities as Can};

use self::shaders::{Primitive, Shaders};
use super::{gene::Dice, image};

/// Each draw has a pipeline of its own, and compiling those is most of what a case costs.
const MAX_DRAWS: usize = 3;

/// How many times one draw may cover a pixel.
#[derive(Clone, Copy, PartialEq)]
enum Layers {
    One,
    Several,
    /// Dozens, at sloping depths.
    Crowd,
}

/// What all the draws of a case draw into.
#[derive(Clone, Copy)]
struct Targets {
    colour: Format,
    /// The name of the depth or stencil format, if there is one.
    depth_stencil: Option<&'static str>,
    samples: u32,
    /// Whether there is a second colour target.
    has_second: bool,
    /// The width and height. As a power of two it keeps clip coordinates exact.
    side: u32,
}

impl Targets {
    fn any(dice: &mut Dice<'_>, features: Features) -> Self {
        let samples = dice.pick(&[1, 1, 4]);
        let needs = if samples == 4 {
            Can::RESOLVE
        } else {
            Can::RENDER
        };
        let depth_stencil =
            dice.word("D16_UNORM D32_SFLOAT D24_UNORM_S8_UINT D32_SFLOAT_S8_UINT S8_UINT");
        Self {
            colour: image::colour_format(dice, features, needs),
            depth_stencil: Some(depth_stencil).filter(|_| !dice.one_in(3)),
            samples,
            has_second: samples == 1 && dice.one_in(4),
            side: dice.pick(&[32, 32, 128]),
        }
    }

    /// The script's declarations of them, and a pipeline's lines that bind them.
    fn text(self) -> (String, String) {
        let side = self.side;
        let (mut declarations, mut bindings) =
            (String::new(), format!("  FRAMEBUFFER_SIZE {side} {side}\n"));
        let mut add = |name: &str, format: &str, samples: u32, role: &str| {
            declarations += &format!(
                "IMAGE {name} FORMAT {format} DIM_2D WIDTH {side} HEIGHT {side} SAMPLES {samples}\n"
            );
            bindings += &format!("  BIND BUFFER {name} AS {role}\n");
        };
        add(
            "colour",
            self.colour.info().name,
            self.samples,
            "color LOCATION 0",
        );
        if self.has_second {
            add("second", "rgba16float", 1, "color LOCATION 1");
        }
        if self.samples > 1 {
            add("resolved", self.colour.info().name, 1, "resolve");
        }
        if let Some(format) = self.depth_stencil {
            add("depth", format, self.samples, "depth_stencil");
        }
        (declarations, bindings)
    }
}

pub(super) fn script(mut dice: Dice<'_>, features: Features) -> String {
    let mut own = dice.aside();
    let targets = Targets::any(&mut own, features);
    let shaders = Shaders::any(&mut own, features, targets);
    let (declarations, bindings) = targets.text();
    let mut text = shaders.text.clone() + &declarations;
    let draws = std::iter::from_fn(|| dice.next_part()).take(MAX_DRAWS);
    for (index, mut dice) in draws.enumerate() {
        let layers = match shaders.primitive {
            Primitive::Crowd => Layers::Crowd,
            _ if !shaders.multiplies && dice.one_in(2) => Layers::One,
            _ => Layers::Several,
        };
        let (data, inputs, draw) = vertices(
            &mut dice.aside(),
            index,
            &shaders,
            layers,
            targets.side,
            features,
        );
        let state = state::settings(&mut dice, targets, layers);
        text += &format!(
            "{data}PIPELINE graphics draw{index}\n{}{bindings}{inputs}{state}END\n",
            shaders.attachments
        );
        if index == 0 {
            text += &clear(&mut own, targets);
        }
        text += &format!("RUN draw{index} DRAW_ARRAY AS {draw}\n");
    }
    text
}

fn clear(dice: &mut Dice<'_>, targets: Targets) -> String {
    let most = if targets.colour.scalar().is_float() {
        255
    } else {
        1
    };
    let [red, green, blue, alpha] = [(); 4].map(|()| dice.range(0..=most));
    format!(
        "CLEAR_COLOR draw0 {red} {green} {blue} {alpha}\nCLEAR_DEPTH draw0 {:?}\nCLEAR_STENCIL draw0 {}\nCLEAR draw0\n",
        dice.fraction(0..=2, 2),
        dice.word("0 1 2 255"),
    )
}

/// One draw's buffers, the pipeline's lines that bind them, and the end of its `RUN`.
fn vertices(
    dice: &mut Dice<'_>,
    index: usize,
    shaders: &Shaders,
    layers: Layers,
    side: u32,
    features: Features,
) -> (String, String, String) {
    let topology = dice.word(shaders.topologies);
    let (count, positions) = match (
        shaders.primitive,
        if layers == Layers::One {
            3
        } else {
            dice.pick(&[6, 6, 12])
        },
    ) {
        (Primitive::Crowd, count) => (count * 12, crowd(dice, index as u32, count * 4, side)),
        (primitive, count) => (count, positions(dice, primitive, count, side)),
    };
    let instances = if layers == Layers::One {
        1
    } else {
        dice.range(1..=2)
    };
    let format = image::format(dice, features, |format| {
        format.supports(Can::VERTEX)
            && format.scalar().is_float()
            && format.info().block_bytes % 4 == 0
    });
    let mut data = format!(
        "BUFFER positions{index} DATA_TYPE vec4<float> DATA\n{positions}END\nBUFFER colours{index} FORMAT {format} {}\n",
        image::data(dice, format, count)
    );
    let rate = dice.word("vertex vertex vertex instance");
    let mut inputs = format!(
        "  VERTEX_DATA positions{index} LOCATION 0\n  VERTEX_DATA colours{index} LOCATION 1 RATE {rate}\n"
    );
    let mut indexed = "";
    if shaders.primitive == Primitive::Triangles && dice.one_in(3) {
        let indices: Vec<_> = (0..count)
            .map(|_| dice.range(0..=count - 1).to_string())
            .collect();
        data += &format!(
            "BUFFER indices{index} DATA_TYPE {} DATA {} END\n",
            dice.word("uint16 uint32"),
            indices.join(" ")
        );
        inputs += &format!("  INDEX_DATA indices{index}\n");
        indexed = " INDEXED";
    }
    (
        data,
        inputs,
        format!("{topology}{indexed} START_IDX 0 COUNT {count} INSTANCE_COUNT {instances}"),
    )
}

/// The line of clip coordinates for a vertex at a position in pixels.
fn vertex(pixel: [f32; 2], depth: f32, w: f32, side: u32) -> String {
    let [x, y] = pixel.map(|at| (at * 2.0 / side as f32 - 1.0) * w);
    format!("{x:?} {y:?} {:?} {w:?}\n", depth * w)
}

/// A position on a grid of `steps` in a pixel, which instances and later stages keep in view.
fn anywhere(dice: &mut Dice<'_>, steps: u32, side: u32) -> [f32; 2] {
    [(); 2].map(|()| dice.range(2 * steps..=(side - 2) * steps) as f32 / steps as f32)
}

/// Vertices at one depth.
fn positions(dice: &mut Dice<'_>, primitive: Primitive, count: u32, side: u32) -> String {
    // Halves of a pixel put edges through samples, where only the fill rule decides.
    let steps = dice.pick(&[2, 2, 16]);
    let (depth, perspective) = (
        dice.pick(&[0.25, 0.5, 0.75]),
        primitive == Primitive::Triangles && dice.one_in(2),
    );
    let mut pixel = [0.0; 2];
    let lines = (0..count).map(|index| {
        let corner = anywhere(dice, 1, side);
        pixel = match primitive {
            Primitive::Triangles | Primitive::Crowd => anywhere(dice, steps, side),
            Primitive::Points => corner.map(|at| at - 0.5),
            Primitive::Rectangles => corner,
            // Along a row, with ends that are in no pixel's diamond: other lines are not defined.
            Primitive::Lines if index % 2 == 0 => [corner[0], corner[1] + 0.75],
            Primitive::Lines => [corner[0], pixel[1]],
        };
        vertex(
            pixel,
            depth,
            if perspective {
                dice.pick(&[0.5, 1.0, 2.0])
            } else {
                1.0
            },
            side,
        )
    });
    lines.collect()
}

/// Triangles of all sizes in parallel planes, in no order. No two planes of a case, moved for an
/// instance or not, are closer than a 16-bit depth can tell, nor is a sample to a cleared one.
fn crowd(dice: &mut Dice<'_>, draw: u32, count: u32, side: u32) -> String {
    let mut lines = String::new();
    for triangle in 0..count {
        let plane = 0.1 + (triangle * 29 % 64 * 4 + draw) as f32 / 512.0;
        let (first, scale) = (
            anywhere(dice, 2, side),
            dice.pick(&[1.0, 0.25, 0.125, 0.125]),
        );
        for _ in 0..3 {
            let other = anywhere(dice, 2, side);
            let pixel = [0, 1].map(|axis| first[axis] + (other[axis] - first[axis]) * scale);
            lines += &vertex(pixel, plane + pixel[0] / (6 * side) as f32, 1.0, side);
        }
    }
    lines
}
