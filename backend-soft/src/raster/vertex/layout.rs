//! How shaded vertices lie in memory, between the last vertex stage and the fragments.
//!
//! Each has two parts. Its *position* is only for set-up: `gl_Position`, then the clip and cull
//! distances, the layer, the viewport and the point size if the shader writes them. Its *record* stays until
//! the tiles are done: x, y and `1 / w` on the screen, then just the words that the fragment shader reads.

use isogfx_api::PolygonMode;
use isogfx_api::backend::RenderPipelineDesc;
use isogfx_lanes::{Builder, Memory, Op, Sharing, Value};
use isogfx_shader::Reflection;
use isogfx_shader::ir::{BuiltIn, Interpolation, Module, Scalar};
use isogfx_shader::stages::{Amplification, Tessellator};

use crate::lower::Port;
use crate::raster::primitive::SUBPIXELS;

/// The words of a record that set-up fills in.
const PLACE_WORDS: usize = 3;

/// A kind of primitive. Its number is that of its vertices.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Point = 1,
    Line = 2,
    Triangle = 3,
}

impl Shape {
    /// What the last stage before the rasterizer makes.
    pub fn of(desc: &RenderPipelineDesc) -> Self {
        let topology = desc.state.primitive.topology;
        let corners = match (&desc.geometry, &desc.tessellation) {
            (Some(geometry), _) => Amplification::of(geometry).output_corners,
            (_, Some([control, evaluation])) => Tessellator::of(control, evaluation).corners(),
            _ => topology.size_and_step().0 >> u32::from(topology.has_adjacency()),
        };
        match corners {
            1 => Self::Point,
            2 => Self::Line,
            _ => Self::Triangle,
        }
    }

    /// What set-up makes of it.
    pub fn drawn_as(self, mode: PolygonMode) -> Self {
        match (self, mode) {
            (Self::Triangle, PolygonMode::Line) => Self::Line,
            (Self::Triangle, PolygonMode::Point) => Self::Point,
            _ => self,
        }
    }
}

/// The words of a record that the fragment shader reads, in the order in which it asked.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Varyings(Vec<(Port, Interpolation)>);

impl Varyings {
    /// The position of a port's word in a record.
    pub fn word_of(&mut self, port: Port, interpolation: Interpolation) -> u32 {
        let index = self
            .0
            .iter()
            .position(|&known| known == (port, interpolation));
        let index = index.unwrap_or_else(|| {
            self.0.push((port, interpolation));
            self.0.len() - 1
        });
        (PLACE_WORDS + index) as u32
    }
}

/// The two parts of each vertex of one pipeline.
#[derive(Clone, Debug)]
pub struct VertexLayout {
    pub varyings: Varyings,
    clip_distances: usize,
    cull_distances: usize,
    /// Whether the shader writes `gl_Layer`.
    pub has_layer: bool,
    /// Whether it writes `gl_ViewportIndex`.
    pub has_viewport: bool,
    has_point_size: bool,
    /// The locations that hold floats of one word.
    float_locations: Vec<u32>,
}

impl VertexLayout {
    /// The layout between a stage that writes `outputs` and fragments that read `varyings`.
    pub fn new(
        module: &Module,
        outputs: &[(Port, Value)],
        varyings: Varyings,
        drawn_as: Shape,
    ) -> Self {
        let count = |wanted| {
            let is_wanted = |port| matches!(port, Port::BuiltIn(built_in, _) if built_in == wanted);
            outputs.iter().filter(|(port, _)| is_wanted(*port)).count()
        };
        Self {
            float_locations: float_locations(module),
            varyings,
            clip_distances: count(BuiltIn::ClipDistance),
            cull_distances: count(BuiltIn::CullDistance),
            has_layer: count(BuiltIn::Layer) > 0,
            has_viewport: count(BuiltIn::ViewportIndex) > 0,
            has_point_size: drawn_as == Shape::Point && count(BuiltIn::PointSize) > 0,
        }
    }

    pub fn position_words(&self) -> usize {
        4 + self.clip_distances
            + self.cull_distances
            + usize::from(self.has_layer)
            + usize::from(self.has_viewport)
            + usize::from(self.has_point_size)
    }

    /// A multiple of four, which is how many words a program moves at once.
    pub fn record_words(&self) -> usize {
        (PLACE_WORDS + self.varyings.0.len()).next_multiple_of(4)
    }

    #[inline(always)]
    pub fn position(words: &[f32]) -> [f32; 4] {
        [words[0], words[1], words[2], words[3]]
    }

    /// The clip distances, then the cull distances.
    #[inline(always)]
    pub fn distances<'a>(&self, words: &'a [f32]) -> &'a [f32] {
        &words[4..][..self.clip_distances + self.cull_distances]
    }

    pub fn clip_distances<'a>(&self, words: &'a [f32]) -> &'a [f32] {
        &words[4..][..self.clip_distances]
    }

    /// `gl_Layer`, of a layout that has it.
    pub fn layer(&self, words: &[f32]) -> u32 {
        words[4 + self.clip_distances + self.cull_distances].to_bits()
    }

    /// `gl_ViewportIndex`, of a layout that has it.
    pub fn viewport(&self, words: &[u32]) -> u32 {
        words[4 + self.clip_distances + self.cull_distances + usize::from(self.has_layer)]
    }

    pub fn point_size(&self, words: &[f32]) -> f32 {
        if self.has_point_size {
            words[words.len() - 1]
        } else {
            1.0
        }
    }

    /// Writes where a vertex is, in sub-pixels, into its record, which counts in pixels.
    #[inline(always)]
    pub fn place(record: &mut [u32], at: [f32; 2], reciprocal_w: f32) {
        let [x, y] = at.map(|at| at / SUBPIXELS as f32);
        record[..PLACE_WORDS].copy_from_slice(&[x, y, reciprocal_w].map(f32::to_bits));
    }

    /// The position in a record of each word that is not flat.
    pub fn interpolated(&self) -> impl Iterator<Item = usize> {
        (self.interpolations())
            .filter_map(|(word, how)| (how != Interpolation::Flat).then_some(word))
    }

    /// The position in a record of each varying word, and how it varies.
    pub fn interpolations(&self) -> impl Iterator<Item = (usize, Interpolation)> {
        (PLACE_WORDS..).zip(
            self.varyings
                .0
                .iter()
                .map(|&(_, interpolation)| interpolation),
        )
    }
}

/// The locations at which a shader has outputs of floats of one word.
pub fn float_locations(module: &Module) -> Vec<u32> {
    let slots = Reflection::of(module).outputs.into_iter();
    let floats = slots.filter(|output| matches!(output.scalar, Scalar::F16 | Scalar::F32));
    floats.map(|output| output.slot.location).collect()
}

/// A way to store shaded vertices: for set-up, or for another stage.
pub trait VertexSink {
    /// The words of a vertex's position, and of its record.
    fn words(&self) -> [usize; 2];

    /// Builds the stores of vertex `number`. What the shader did not write is zero.
    fn store(&self, b: &mut Builder, to: VertexMemories, number: Value, outputs: &[(Port, Value)]);
}

impl VertexSink for VertexLayout {
    fn words(&self) -> [usize; 2] {
        [self.position_words(), self.record_words()]
    }

    fn store(&self, b: &mut Builder, to: VertexMemories, number: Value, outputs: &[(Port, Value)]) {
        let value_of = |wanted: Port| {
            let found = outputs.iter().find(|(port, _)| connects(*port, wanted));
            found.map_or(Value::ZERO, |&(_, value)| value)
        };
        let parts = [
            (BuiltIn::Position, 4),
            (BuiltIn::ClipDistance, self.clip_distances),
            (BuiltIn::CullDistance, self.cull_distances),
            (BuiltIn::Layer, self.has_layer.into()),
            (BuiltIn::ViewportIndex, self.has_viewport.into()),
            (BuiltIn::PointSize, self.has_point_size.into()),
        ];
        let position: Vec<_> = (parts.into_iter())
            .flat_map(|(built_in, count)| {
                (0..count as u32).map(move |at| Port::BuiltIn(built_in, at))
            })
            .map(value_of)
            .collect();
        let address = b.with(Op::IMul, number, position.len() as u32);
        b.store(to.positions, address, &position);
        if !self.varyings.0.is_empty() {
            let mut record = vec![Value::ZERO; PLACE_WORDS];
            record.extend(
                self.varyings
                    .0
                    .iter()
                    .map(|&(port, interpolation)| match port {
                        // No arithmetic comes between this and the fragment shader, which may look at its bits.
                        Port::Slot(slot)
                            if interpolation == Interpolation::Flat
                                && self.float_locations.contains(&slot.location) =>
                        {
                            b.canonical_nan(value_of(port))
                        }
                        _ => value_of(port),
                    }),
            );
            record.resize(self.record_words(), Value::ZERO);
            let address = b.with(Op::IMul, number, record.len() as u32);
            b.store(to.records, address, &record);
        }
    }
}

/// Whether an output feeds an input. Their qualifiers need not agree.
fn connects(output: Port, input: Port) -> bool {
    match (output, input) {
        (Port::Slot(output), Port::Slot(input)) => {
            (output.location, output.component) == (input.location, input.component)
        }
        _ => output == input,
    }
}

/// The memories through which a program fills the two parts of its vertices.
#[derive(Clone, Copy, Debug)]
pub struct VertexMemories {
    pub positions: Memory,
    pub records: Memory,
}

impl VertexMemories {
    pub fn declare(b: &mut Builder) -> Self {
        Self {
            positions: b.memory(Sharing::PerLane),
            records: b.memory(Sharing::PerLane),
        }
    }
}
