//! Images of any format and shape, with random texels.

use isogfx_api::{Features, Format, FormatCapabilities, Numeric};
use isogfx_compare::{Element, Field};
use isogfx_shader::ir::Scalar;

use super::{gene::Dice, types::Type};

/// How GLSL names an image's shape.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct ImageShape {
    /// What follows `sampler` or `image` in its type.
    pub name: &'static str,
    /// The number of coordinates in one layer or face.
    pub axes: u32,
    pub arrayed: bool,
    pub cube: bool,
}

const fn shape(name: &'static str, axes: u32, arrayed: bool, cube: bool) -> ImageShape {
    ImageShape {
        name,
        axes,
        arrayed,
        cube,
    }
}

pub(super) const FLAT: ImageShape = shape("2D", 2, false, false);
pub(super) const TEXEL_BUFFER: ImageShape = shape("Buffer", 1, false, false);

const SHAPES: [ImageShape; 7] = [
    FLAT,
    shape("2DArray", 2, true, false),
    shape("Cube", 2, false, true),
    shape("CubeArray", 2, true, true),
    shape("1D", 1, false, false),
    shape("1DArray", 1, true, false),
    shape("3D", 3, false, false),
];

pub(super) struct Image {
    pub format: Format,
    pub shape: ImageShape,
    /// The last is the depth, or else the number of layers and faces.
    pub size: [u32; 3],
    pub levels: u32,
}

/// A format that a device with these features has, and that `fits`.
pub(super) fn format(
    dice: &mut Dice<'_>,
    features: Features,
    fits: impl Fn(Format) -> bool,
) -> Format {
    let formats = Format::ALL
        .iter()
        .copied()
        .filter(|format| features.contains(format.info().features));
    dice.pick(&formats.filter(|&format| fits(format)).collect::<Vec<_>>())
}

/// A colour format that has all of `needs`.
pub(super) fn colour_format(
    dice: &mut Dice<'_>,
    features: Features,
    needs: FormatCapabilities,
) -> Format {
    format(dice, features, |format| {
        format.is_color() && format.supports(needs)
    })
}

/// The `vec4`, `ivec4` or `uvec4` that a shader reads from a format.
pub(super) fn texel_type(format: Format) -> Type {
    Type::new(format.scalar(), 4)
}

/// The bits of a texel's field that may be set. In BC1 to BC5 that leaves each texel one of its
/// block's two end colours, since the colours between those are only loosely defined.
fn defined_bits(format: Format, byte: usize) -> u64 {
    const TWO_BIT_INDICES: u64 = 0b0101_0101;
    const THREE_BIT_INDICES: [u64; 3] = [0b0100_1001, 0b1001_0010, 0b0010_0100];
    match (format.info().name.split('-').next(), byte) {
        (Some("bc1"), 4..) | (Some("bc2" | "bc3"), 12..) => TWO_BIT_INDICES,
        (Some("bc3" | "bc4" | "bc5"), 2..8) | (Some("bc5"), 10..) => {
            THREE_BIT_INDICES[(byte % 8 - 2) % 3]
        }
        _ => u64::MAX,
    }
}

/// A script's `DATA` for so many texels: floats from -1 to 1, and any integers.
pub(super) fn data(dice: &mut Dice<'_>, format: Format, texels: u32) -> String {
    let fields = Element::from(format).values;
    let mut value = |field: &Field| match field.numeric {
        Numeric::Float if format.is_color() => format!("{:?}", dice.fraction(-32..=32, 32)),
        Numeric::Float | Numeric::Ufloat => format!("{:?}", dice.fraction(0..=32, 32)),
        // The last byte holds the exponent, which this keeps from going far above 1.
        _ if format.info().numeric == Numeric::SharedExponent && field.first_bit == 24 => {
            dice.range(96..=127).to_string()
        }
        _ => (dice.bits() >> (64 - field.bits) & defined_bits(format, field.first_bit / 8))
            .to_string(),
    };
    let values: Vec<_> = fields
        .iter()
        .cycle()
        .take(fields.len() * texels as usize)
        .map(&mut value)
        .collect();
    let lines: Vec<_> = values.chunks(24).map(|line| line.join(" ")).collect();
    format!("DATA\n{}\nEND", lines.join("\n"))
}

impl Image {
    /// An image of one level, in any shape that its format allows.
    pub fn any(dice: &mut Dice<'_>, format: Format) -> Self {
        let only_flat = !format.is_color() || format.is_compressed();
        let shape = if dice.one_in(4) {
            FLAT
        } else {
            dice.pick(&SHAPES[..if only_flat { 4 } else { 7 }])
        };
        let sides: &[u32] = match (format.is_compressed(), shape.cube || shape.axes == 3) {
            (true, _) => &[4, 8],
            (_, true) => &[1, 2, 3, 4, 4, 5],
            _ => &[1, 2, 3, 4, 5, 7, 8, 8],
        };
        let mut size = [0, 1, 2].map(|axis| {
            if axis < shape.axes {
                dice.pick(sides)
            } else {
                1
            }
        });
        if shape.cube {
            size = [size[0], size[0], 6];
        }
        if shape.arrayed {
            size[2] *= dice.range(1..=if shape.cube { 2 } else { 3 });
        }
        Self {
            format,
            shape,
            size,
            levels: 1,
        }
    }

    pub fn texel_buffer(dice: &mut Dice<'_>, format: Format) -> Self {
        Self {
            format,
            shape: TEXEL_BUFFER,
            size: [dice.range(1..=40), 1, 1],
            levels: 1,
        }
    }

    /// The size of one layer or face.
    pub fn sides(&self) -> &[u32] {
        &self.size[..self.shape.axes as usize]
    }

    pub fn texels(&self) -> u32 {
        self.size.iter().product()
    }

    /// Its GLSL type, where `class` is `sampler`, `texture` or `image`.
    pub fn glsl_type(&self, class: &str) -> String {
        let prefix = match self.format.scalar() {
            Scalar::I32 => "i",
            Scalar::U32 => "u",
            _ => "",
        };
        format!("{prefix}{class}{}", self.shape.name)
    }

    /// The integer position of the texel whose number, in the order of the data, is `index`.
    pub fn position(&self, index: &str) -> String {
        let [width, height, _] = self.size;
        let (x, y, z) = (
            format!("{index} % {width}"),
            format!("{index} / {width} % {height}"),
            format!("{index} / {}", width * height),
        );
        match (self.shape.axes, self.shape.arrayed || self.shape.cube) {
            (1, false) => x,
            (1, true) => format!("ivec2({x}, {z})"),
            (2, false) => format!("ivec2({x}, {y})"),
            _ => format!("ivec3({x}, {y}, {z})"),
        }
    }

    /// The script's line that declares it, with random texels.
    pub fn declaration(&self, name: &str, dice: &mut Dice<'_>) -> String {
        let Self {
            format,
            shape,
            size: [width, height, depth],
            levels,
        } = *self;
        let data = data(
            dice,
            format,
            self.texels() / format.info().block_side.pow(2),
        );
        let extent = match (shape.axes, shape.cube) {
            _ if shape == TEXEL_BUFFER => return format!("BUFFER {name} FORMAT {format} {data}\n"),
            (1, _) => format!("DIM_1D WIDTH {width}"),
            (2, false) => format!("DIM_2D WIDTH {width} HEIGHT {height}"),
            (2, true) => format!("DIM_CUBE WIDTH {width}"),
            _ => format!("DIM_3D WIDTH {width} HEIGHT {height} DEPTH {depth}"),
        };
        let layers = match shape.arrayed {
            true => format!(" LAYERS {}", if shape.cube { depth / 6 } else { depth }),
            false => String::new(),
        };
        format!("IMAGE {name} FORMAT {format} {extent}{layers} MIP_LEVELS {levels} {data}\n")
    }
}
