//! What both back ends need to run tessellation and geometry shaders.
//!
//! - [`Tessellator`] gives the fixed-function stage as GLSL, so its rules are written once.
//! - A [`Record`] is how a vertex or a patch lies in memory between two stages.
//! - [`embed`] makes a stage a part of another shader, for a device that lacks the stage.

mod embed;
mod record;
mod tessellator;

pub use embed::{embed, passthrough};
pub use record::{Junction, Record, Word};
pub use tessellator::Tessellator;

use crate::ir::{Module, Primitive};

impl Primitive {
    /// The number of its vertices. For a tessellation domain, that of the primitives it is cut into.
    pub fn corners(self) -> u32 {
        match self {
            Self::Points => 1,
            Self::Lines | Self::Isolines => 2,
            Self::Triangles | Self::Quads => 3,
            Self::LinesAdjacency => 4,
            Self::TrianglesAdjacency => 6,
        }
    }
}

/// What a geometry shader declares of its work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Amplification {
    /// The vertices of each primitive that it takes.
    pub input_corners: u32,
    /// How often it runs for each of those.
    pub invocations: u32,
    /// The most vertices that one invocation emits.
    pub max_vertices: u32,
    /// The vertices of each primitive that it makes.
    pub output_corners: u32,
}

impl Amplification {
    /// The amplification of a geometry shader.
    pub fn of(geometry: &Module) -> Self {
        let modes = &geometry.modes;
        Self {
            input_corners: modes.input_primitive.map_or(1, Primitive::corners),
            invocations: modes.invocations.unwrap_or(1),
            max_vertices: modes.output_vertices.unwrap_or(0),
            output_corners: modes.output_primitive.map_or(1, Primitive::corners),
        }
    }
}
