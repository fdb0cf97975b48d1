//! The kernels of a pipeline.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use isogfx_api::backend::{ComputePipelineDesc, PipelineLayout, RenderPipelineDesc};
use isogfx_api::{Result, Topology, VertexBufferLayout};
use isogfx_shader::Reflection;
use isogfx_shader::ir::{
    Barrier, BuiltIn, Interpolation, Link, Module, Sampling, Slot, Space, Stage,
};
use isogfx_shader::stages::{Amplification, Junction, Tessellator, passthrough};

use super::attributes;
use super::source::Source;
use crate::lower::Usage;
use crate::program::{Compiler, Program};

/// Invocations in most workgroups.
const GROUP: u32 = 64;

/// How many workgroups a kernel has: as many as one of a draw's indirect arguments says, or one.
#[derive(Clone, Copy, PartialEq)]
pub enum DispatchSize {
    Vertices,
    Count,
    Sum,
    Emit,
    One,
}

/// The kernels that every pipeline runs as they are.
pub struct SharedKernels {
    plan: Arc<Program>,
    sum: Arc<Program>,
    scan: Arc<Program>,
    connect: Arc<Program>,
}

impl SharedKernels {
    pub fn new(compiler: &Compiler) -> Result<Self> {
        let kernel = |text| {
            let desc = ComputePipelineDesc {
                label: "tessellation and geometry stages".to_owned(),
                shader: Source::compute(text).compile()?,
                layout: PipelineLayout::default(),
            };
            Program::compute(compiler, &desc).map(Arc::new)
        };
        Ok(Self {
            plan: kernel(include_str!("kernels/plan.comp"))?,
            sum: kernel(include_str!("kernels/sum.comp"))?,
            scan: kernel(include_str!("kernels/scan.comp"))?,
            connect: kernel(include_str!("kernels/connect.comp"))?,
        })
    }
}

/// What the shared kernels are told of a pipeline. The fields of a stage that it lacks are zero.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Sizes {
    pub vertex_words: u32,
    pub patch_words: u32,
    pub patches_per_group: u32,
    pub evaluated_words: u32,
    pub evaluated_corners: u32,
    pub invocations: u32,
    pub emitted_words: u32,
    pub emitted_corners: u32,
}

/// All that comes before the rasterizer, in a pipeline with tessellation or geometry shaders.
pub struct Chain {
    pub kernels: Vec<(Arc<Program>, DispatchSize)>,
    pub(super) sizes: Sizes,
    max_vertices: u32,
    pub(super) topology: Topology,
    pub(super) vertex_buffers: Vec<VertexBufferLayout>,
}

impl Chain {
    /// The scratch memory that is sure to be enough for so many elements, over all instances.
    pub(super) fn most_words(&self, elements: u64) -> u64 {
        (elements.saturating_mul(self.words_per_element())).saturating_add(self.padding())
    }

    /// The most elements for which so many words are sure to be enough.
    pub(super) fn elements_within(&self, words: u64) -> u64 {
        words.saturating_sub(self.padding()) / self.words_per_element()
    }

    fn words_per_element(&self) -> u64 {
        /// An item's entry in a table, and its share of its block's.
        const TABLE: u64 = 4;
        /// A primitive's entry in the list of a strip that restarts.
        const STRIP: u64 = 2;
        let sizes = self.sizes;
        let made = |vertices: u32, words: u32, primitives: u32, corners: u32| {
            TABLE + u64::from(vertices * words + primitives * corners)
        };
        let emitted = self.max_vertices;
        let mut per_primitive = u64::from(sizes.invocations)
            * made(emitted, sizes.emitted_words, emitted, sizes.emitted_corners);
        if sizes.patch_words > 0 {
            let (vertices, primitives) = (Tessellator::MAX_VERTICES, Tessellator::MAX_PRIMITIVES);
            per_primitive = u64::from(sizes.patch_words)
                + made(
                    vertices,
                    sizes.evaluated_words,
                    primitives,
                    sizes.evaluated_corners,
                )
                + u64::from(primitives) * per_primitive;
        }
        let (_, step) = self.topology.size_and_step();
        u64::from(sizes.vertex_words) + STRIP + per_primitive.div_ceil(step.into())
    }

    /// Each of a draw's allocations may skip up to one record, to be aligned.
    fn padding(&self) -> u64 {
        let sizes = self.sizes;
        let records =
            sizes.vertex_words + sizes.patch_words + sizes.evaluated_words + sizes.emitted_words;
        u64::from(2 * records + 32)
    }
}

/// Splits a pipeline into its kernels, and a plain pipeline that draws what they leave.
pub fn split(
    compiler: &Compiler,
    shared: &SharedKernels,
    desc: &RenderPipelineDesc,
) -> Result<(Chain, RenderPipelineDesc)> {
    let mut stages: Vec<&Module> = desc.before_rasterizer().map(Arc::as_ref).collect();
    let replay = replay_of(stages[stages.len() - 1]);
    // Without either stage, one that hands vertices on stands in for a geometry shader.
    let geometry = match (
        &desc.geometry,
        desc.state.primitive.topology.size_and_step().0,
    ) {
        (Some(geometry), _) => Some((&**geometry, Amplification::of(geometry))),
        _ if desc.tessellation.is_some() => None,
        (None, input_corners) => {
            stages.push(&replay);
            let corners = if input_corners > 3 {
                input_corners / 2
            } else {
                input_corners
            };
            let declared = Amplification {
                input_corners,
                invocations: 1,
                max_vertices: corners,
                output_corners: corners,
            };
            Some((&replay, declared))
        }
    };
    stages.push(&replay);
    let junctions = stages.windows(2);
    let junctions: Vec<_> = junctions
        .map(|it| Junction::between(it[0], it[1]))
        .collect();

    let mut builder = ChainBuilder {
        compiler,
        desc,
        shared,
        chain: Chain {
            kernels: vec![(Arc::clone(&shared.plan), DispatchSize::One)],
            sizes: Sizes::default(),
            max_vertices: 0,
            topology: desc.state.primitive.topology,
            vertex_buffers: desc.state.vertex_buffers.clone(),
        },
    };
    builder.add_vertex(&junctions[0])?;
    if let Some([control, evaluation]) = &desc.tessellation {
        builder.add_tessellation(control, evaluation, &junctions)?;
    }
    let last_two = &junctions[junctions.len() - 2..];
    if let Some((geometry, declared)) = geometry {
        builder.add_geometry(geometry, declared, last_two)?;
    }
    let plain = plain_pipeline(desc, builder.chain.sizes, &replay, &last_two[1])?;
    Ok((builder.chain, plain))
}

/// The stage that hands the outputs of `last` to the rasterizer. It leaves out a point size that is
/// always 1, since DirectX 12 could not tell that from the records.
fn replay_of(last: &Module) -> Module {
    if Usage::of(last).sizes_points {
        return passthrough(last);
    }
    let mut last = last.clone();
    for global in &mut last.globals {
        global.used &= global.built_in() != Some(BuiltIn::PointSize);
    }
    passthrough(&last)
}

struct ChainBuilder<'a> {
    compiler: &'a Compiler,
    desc: &'a RenderPipelineDesc,
    shared: &'a SharedKernels,
    chain: Chain,
}

impl ChainBuilder<'_> {
    fn add(&mut self, shader: Arc<Module>, size: DispatchSize) -> Result<()> {
        let desc = ComputePipelineDesc {
            label: self.desc.label.clone(),
            shader,
            layout: self.desc.layout.clone(),
        };
        let kernel = Program::compute(self.compiler, &desc)?;
        self.chain.kernels.push((Arc::new(kernel), size));
        Ok(())
    }

    fn add_prefix_sum(&mut self) {
        let halves = [
            (&self.shared.sum, DispatchSize::Sum),
            (&self.shared.scan, DispatchSize::One),
        ];
        (self.chain.kernels).extend(halves.map(|(kernel, size)| (Arc::clone(kernel), size)));
    }

    fn add_vertex(&mut self, outputs: &Junction) -> Result<()> {
        self.chain.sizes.vertex_words = outputs.vertex.size().max(1);
        let kernel = Source::compute(include_str!("kernels/vertex.comp"))
            .include(
                "attributes.glsl",
                attributes::glsl(&self.chain.vertex_buffers),
            )
            .around(&self.desc.vertex, &Junction::default(), outputs)?;
        self.add(kernel, DispatchSize::Vertices)
    }

    /// `junctions` starts with the one before the control shader.
    fn add_tessellation(
        &mut self,
        control: &Module,
        evaluation: &Module,
        junctions: &[Junction],
    ) -> Result<()> {
        let (inputs, patches, outputs) = (&junctions[0], &junctions[1], &junctions[2]);
        let tessellator = Tessellator::of(control, evaluation);
        let vertices = tessellator.patch_vertices;
        let waits = control.has_barrier(Barrier::waits_for_workgroup);
        let sizes = &mut self.chain.sizes;
        sizes.patch_words = patches.patch.size() + vertices * patches.vertex.size();
        sizes.patches_per_group = if waits { 1 } else { GROUP / vertices };
        sizes.evaluated_words = outputs.vertex.size() + 1;
        sizes.evaluated_corners = tessellator.corners();

        let source = |text| Source::compute(text).include("tessellator.glsl", tessellator.glsl());
        let count = source(include_str!("kernels/control.comp"))
            .define("PATCHES_PER_GROUP", sizes.patches_per_group)
            .define("INPUT_VERTICES", self.chain.topology.size_and_step().0)
            .define("OUTPUT_VERTICES", vertices)
            .around(control, inputs, patches)?;
        let emit = source(include_str!("kernels/evaluate.comp"))
            .define("INPUT_VERTICES", vertices)
            .define("OUTPUT_CORNERS", tessellator.corners())
            .around(evaluation, patches, outputs)?;
        self.add(count, DispatchSize::Count)?;
        self.add_prefix_sum();
        self.add(emit, DispatchSize::Emit)
    }

    /// `junctions` are those on either side of the shader.
    fn add_geometry(
        &mut self,
        geometry: &Module,
        declared: Amplification,
        junctions: &[Junction],
    ) -> Result<()> {
        let sizes = &mut self.chain.sizes;
        sizes.invocations = declared.invocations;
        sizes.emitted_words = junctions[1].vertex.size() + 2;
        sizes.emitted_corners = declared.output_corners;
        self.chain.max_vertices = declared.max_vertices;
        let kernel = Source::compute(include_str!("kernels/geometry.comp"))
            .define("TESSELLATED", self.desc.tessellation.is_some())
            .define("PASSES_THROUGH", self.desc.geometry.is_none())
            .define("STRIP", self.chain.topology.is_strip())
            .define("INPUT_VERTICES", declared.input_corners)
            .define("INVOCATIONS", declared.invocations)
            .define("MAX_VERTICES", declared.max_vertices)
            .define("OUTPUT_CORNERS", declared.output_corners)
            .around(geometry, &junctions[0], &junctions[1])?;
        self.add(kernel, DispatchSize::Count)?;
        self.add_prefix_sum();
        (self.chain.kernels).push((Arc::clone(&self.shared.connect), DispatchSize::Emit));
        Ok(())
    }
}

fn plain_pipeline(
    desc: &RenderPipelineDesc,
    sizes: Sizes,
    replay: &Module,
    records: &Junction,
) -> Result<RenderPipelineDesc> {
    let (record_words, corners) = match sizes.invocations {
        0 => (sizes.evaluated_words, sizes.evaluated_corners),
        _ => (sizes.emitted_words, sizes.emitted_corners),
    };
    let inputs = desc
        .fragment
        .iter()
        .flat_map(|it| Reflection::of(it).inputs);
    let taken = Reflection::of(replay).outputs.into_iter().chain(inputs);
    let id_location = taken.map(|slot| slot.components().end.div_ceil(4) as u32);
    let id_location = id_location.max().unwrap_or(0);
    let mut plain = RenderPipelineDesc {
        vertex: Source::new(Stage::Vertex, include_str!("kernels/replay.vert"))
            .define("RECORD_WORDS", record_words)
            .define("ID_LOCATION", id_location)
            .around(replay, records, &Junction::default())?,
        tessellation: None,
        geometry: None,
        ..desc.clone()
    };
    if let Some(fragment) = &mut plain.fragment {
        read_primitive_id_at(Arc::make_mut(fragment), id_location);
    }
    plain.state.vertex_buffers.clear();
    plain.state.primitive.topology = match corners {
        1 => Topology::PointList,
        2 => Topology::LineList,
        _ => Topology::TriangleList,
    };
    Ok(plain)
}

/// The rasterizer would count the primitives of the plain draw, so the true id is a varying.
fn read_primitive_id_at(fragment: &mut Module, location: u32) {
    for global in &mut fragment.globals {
        if let Space::Input(varying) = &mut global.space
            && varying.link == Link::BuiltIn(BuiltIn::PrimitiveId)
        {
            varying.link = Link::Slots(vec![Slot {
                location,
                component: 0,
                interpolation: Interpolation::Flat,
                sampling: Sampling::Center,
                blend_source: 0,
            }]);
        }
    }
}
