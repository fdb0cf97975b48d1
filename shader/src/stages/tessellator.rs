//! The settings of the tessellator. Its rules are in `tessellator.glsl`.

use crate::ir::{Module, Primitive, Spacing};

/// How a pipeline's patches are divided.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tessellator {
    /// `Triangles`, `Quads` or `Isolines`.
    pub domain: Primitive,
    /// How edges are divided.
    pub spacing: Spacing,
    /// Whether triangles wind clockwise, with v pointing down.
    pub clockwise: bool,
    /// Whether it makes a point of each vertex.
    pub point_mode: bool,
    /// The vertices of a patch, as the control shader leaves it.
    pub patch_vertices: u32,
}

impl Tessellator {
    /// The highest tessellation level.
    pub const MAX_LEVEL: u32 = 64;
    /// The most vertices that it makes of one patch.
    pub const MAX_VERTICES: u32 = (Self::MAX_LEVEL + 1).pow(2);
    /// The most primitives that it makes of one patch.
    pub const MAX_PRIMITIVES: u32 = 2 * Self::MAX_LEVEL.pow(2);

    /// The settings that a control and an evaluation shader declare between them.
    pub fn of(control: &Module, evaluation: &Module) -> Self {
        let (first, second) = (&evaluation.modes, &control.modes);
        Self {
            domain: (first.input_primitive.or(second.input_primitive))
                .unwrap_or(Primitive::Triangles),
            spacing: first.spacing.or(second.spacing).unwrap_or(Spacing::Equal),
            clockwise: first.clockwise.or(second.clockwise).unwrap_or(false),
            point_mode: first.point_mode || second.point_mode,
            patch_vertices: (second.output_vertices.or(first.output_vertices)).unwrap_or(1),
        }
    }

    /// The vertices of each primitive that it makes.
    pub fn corners(&self) -> u32 {
        if self.point_mode {
            1
        } else {
            self.domain.corners()
        }
    }

    /// GLSL that defines `tessellated_counts`, `tessellated_vertex` and `tessellated_primitive`.
    pub fn glsl(&self) -> String {
        let settings = [
            ("MAX_LEVEL", Self::MAX_LEVEL),
            ("QUADS", (self.domain == Primitive::Quads).into()),
            ("ISOLINES", (self.domain == Primitive::Isolines).into()),
            ("EVEN", (self.spacing == Spacing::FractionalEven).into()),
            ("ODD", (self.spacing == Spacing::FractionalOdd).into()),
            ("CLOCKWISE", self.clockwise.into()),
            ("POINT_MODE", self.point_mode.into()),
        ];
        let defines = settings.map(|(name, value)| format!("#define {name} {value}\n"));
        defines.concat() + include_str!("tessellator.glsl")
    }
}
