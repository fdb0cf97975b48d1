//! Tessellation and geometry shaders.
//!
//! How much a stage makes is known only once the stage before it has run. So all but the last run
//! as the draw joins its scene, in parallel, in rounds of bounded size. What they leave is cut into
//! [`StageInput`]s, and the last stage runs on one as its packet is made, straight into set-up.
//! Rounds and inputs depend on the draw alone, and keep the order of its primitives.

mod control;
mod evaluation;
mod geometry;
mod kernel;
mod records;
mod tessellator;

#[cfg(test)]
mod tests;

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use isogfx_api::Result;
use isogfx_api::backend::{RenderPipelineDesc, Statistic};
use isogfx_lanes::Host;
use isogfx_shader::ir::Module;
use isogfx_shader::stages::{Junction, Tessellator};

use super::primitive::Primitive;
use super::setup::{PacketWriter, SetupState};
use super::vertex::{
    Bindings, Misalignments, Segment, Shape, Stream, Varyings, VertexLayout, VertexStage,
};
use crate::bindings::Resources;
use crate::engine::Engine;
use control::{Control, Patches};
use evaluation::Evaluation;
use geometry::Geometry;
pub use kernel::BoundShader;
use kernel::Workspace;
use records::{Mesh, RecordLayout};

/// A round ends when what it makes may take this many words.
const ROUND_WORDS: usize = 4 << 20;

/// The programs of a pipeline that has tessellation or geometry shaders, up to set-up.
pub struct Stages {
    vertex: VertexStage<RecordLayout>,
    /// The vertex shader, for messages.
    module: Arc<Module>,
    rest: Rest,
}

/// The stages after the vertex shader.
#[allow(
    clippy::large_enum_variant,
    reason = "there is one for a variant, in a box"
)]
enum Rest {
    Tessellation(Control, Evaluation<VertexLayout>),
    Geometry(Geometry),
    Both(Control, Evaluation<RecordLayout>, Geometry),
}

/// Consecutive inputs of the last stage.
pub enum StageInput {
    Patches(Arc<Patches>, Range<usize>),
    Primitives(Arc<Mesh>, Range<usize>),
}

/// Takes each input of a draw's last stage in order, with the most words that it holds and makes.
pub type InputSink<'a> = dyn FnMut(StageInput, usize) -> Result<()> + 'a;

impl Stages {
    /// `shaders` are those before the rasterizer, in order.
    pub fn new(
        desc: &RenderPipelineDesc,
        shaders: &[BoundShader<'_>],
        misalignments: Misalignments,
        wanted: (Varyings, Shape),
        engine: &Engine,
    ) -> Result<Self> {
        let junction = |at: usize| Junction::between(shaders[at].module, shaders[at + 1].module);
        let records = |at: usize| RecordLayout::new(shaders[at].module, junction(at).vertex);
        let vertex = VertexStage::new(
            desc,
            |b| Resources::declare(b, shaders[0].interface, shaders[0].key),
            misalignments,
            |_| records(0),
            engine,
        )?;
        let rest = if desc.tessellation.is_some() {
            let tessellator = Tessellator::of(shaders[1].module, shaders[2].module);
            let (size, _) = desc.state.primitive.topology.size_and_step();
            let junctions = [junction(0), junction(1)];
            let control = Control::new(&shaders[1], junctions, size, tessellator, engine)?;
            if desc.geometry.is_some() {
                let evaluation = Evaluation::new(&shaders[2], &control, |_| records(2), engine)?;
                let geometry = Geometry::new(&shaders[3], junction(2).vertex, wanted, engine)?;
                Rest::Both(control, evaluation, geometry)
            } else {
                let (module, (varyings, shape)) = (shaders[2].module, wanted);
                let layout = |ports: &_| VertexLayout::new(module, ports, varyings, shape);
                let evaluation = Evaluation::new(&shaders[2], &control, layout, engine)?;
                Rest::Tessellation(control, evaluation)
            }
        } else {
            Rest::Geometry(Geometry::new(
                &shaders[1],
                junction(0).vertex,
                wanted,
                engine,
            )?)
        };
        Ok(Self {
            vertex,
            module: desc.vertex.clone(),
            rest,
        })
    }

    /// How the last stage leaves its vertices.
    pub fn layout(&self) -> &VertexLayout {
        match &self.rest {
            Rest::Tessellation(_, evaluation) => &evaluation.layout,
            Rest::Geometry(geometry) | Rest::Both(.., geometry) => &geometry.layout,
        }
    }

    /// Whether packets must take turns in the last stage.
    pub fn is_order_dependent(&self) -> bool {
        match &self.rest {
            Rest::Tessellation(_, evaluation) => evaluation.is_order_dependent(),
            Rest::Geometry(geometry) | Rest::Both(.., geometry) => geometry.is_order_dependent(),
        }
    }

    /// Runs all the stages of a draw but the last.
    pub fn begin(
        &self,
        engine: &Engine,
        bindings: &Bindings<'_>,
        stream: &Stream<'_>,
        sink: &mut InputSink<'_>,
    ) -> Result<()> {
        let control = match &self.rest {
            Rest::Tessellation(control, _) | Rest::Both(control, ..) => Some(control),
            Rest::Geometry(_) => None,
        };
        let ordered = self.vertex.program.is_order_dependent()
            || control.is_some_and(Control::is_order_dependent);
        let words = |segment: &Segment| {
            let patches = stream.primitives_in(&segment.elements) as usize;
            let patch_words = control.map_or(0, |control| control.layout.size() as usize);
            let vertex_words = self.vertex.layout.size() + 1;
            segment.instances.len()
                * (segment.elements.len() * vertex_words + patches * patch_words)
        };
        let shade = |segment: &Segment, host: &mut Host<'_>| {
            self.shade(engine, bindings, stream, segment, host)
        };
        for segments in rounds(stream.segments(), words) {
            let stretches = |control: &Control| -> Result<Vec<_>> {
                let all = in_parallel(engine, &segments, ordered, |segment, host| {
                    control.run(engine, bindings, shade(segment, host)?, host)
                })?;
                Ok(all.into_iter().flat_map(Patches::cut).collect())
            };
            match &self.rest {
                Rest::Geometry(geometry) => {
                    geometry.cut(in_parallel(engine, &segments, ordered, shade)?, sink)?;
                }
                Rest::Tessellation(control, evaluation) => {
                    for (patches, range) in stretches(control)? {
                        let vertex_words = evaluation.layout.record_words();
                        let words =
                            patches.words(&range, [vertex_words, Primitive::WORDS as usize]);
                        sink(StageInput::Patches(patches, range), words)?;
                    }
                }
                Rest::Both(control, evaluation, geometry) => {
                    let words = |(patches, range): &(Arc<Patches>, _)| {
                        patches.words(range, [evaluation.layout.size(), 4])
                    };
                    for round in rounds(stretches(control)?.into_iter(), words) {
                        let ordered = evaluation.is_order_dependent();
                        let meshes =
                            in_parallel(engine, &round, ordered, |(patches, range), host| {
                                evaluation.mesh(engine, bindings, patches, range, host)
                            })?;
                        geometry.cut(meshes, sink)?;
                    }
                }
            }
        }
        Ok(())
    }

    /// Runs the last stage on an input, and sets up its primitives.
    pub fn finish(
        &self,
        engine: &Engine,
        bindings: &Bindings<'_>,
        input: &StageInput,
        to: (&mut PacketWriter, &SetupState<'_>),
        host: &mut Host<'_>,
    ) -> Result<()> {
        match (&self.rest, input) {
            (Rest::Tessellation(_, evaluation), StageInput::Patches(patches, range)) => {
                evaluation.set_up(engine, bindings, (patches, range), to, host)
            }
            (
                Rest::Geometry(geometry) | Rest::Both(.., geometry),
                StageInput::Primitives(mesh, range),
            ) => geometry.set_up(engine, bindings, (mesh, range), to, host),
            _ => unreachable!("an input is for the last stage"),
        }
    }

    /// Assembles a segment and runs the vertex shader on it.
    fn shade(
        &self,
        engine: &Engine,
        bindings: &Bindings<'_>,
        stream: &Stream<'_>,
        segment: &Segment,
        host: &mut Host<'_>,
    ) -> Result<Mesh> {
        Workspace::with(|Workspace { assembly, .. }| {
            let mut mesh = Mesh::default();
            assembly.assemble_whole(stream, segment, &mut mesh.corners, &mut mesh.ids);
            bindings
                .statistics
                .add(Statistic::InputPrimitives, mesh.ids.len());
            mesh.records = vec![0; assembly.vertex_indices.len() * self.vertex.layout.size()];
            (self.vertex)
                .shade(bindings, assembly, [&mut [], &mut mesh.records], host)
                .map_err(|stop| engine.timeout(&self.module, stop))?;
            Ok(mesh)
        })
    }
}

/// Groups items, in order, so that each group comes to about [`ROUND_WORDS`].
fn rounds<T>(
    mut items: impl Iterator<Item = T>,
    words: impl Fn(&T) -> usize,
) -> impl Iterator<Item = Vec<T>> {
    std::iter::from_fn(move || {
        let (mut round, mut total) = (Vec::new(), 0);
        while total < ROUND_WORDS
            && let Some(item) = items.next()
        {
            total += words(&item);
            round.push(item);
        }
        (!round.is_empty()).then_some(round)
    })
}

/// What `work` makes of each item. If `ordered`, the items' atomics take turns.
fn in_parallel<T: Sync, U: Send + Sync>(
    engine: &Engine,
    items: &[T],
    ordered: bool,
    work: impl Fn(&T, &mut Host<'_>) -> Result<U> + Sync,
) -> Result<Vec<U>> {
    engine.checker.note_order_dependence(ordered);
    let results: Vec<_> = items.iter().map(|_| OnceLock::new()).collect();
    engine
        .pool
        .run(items.len(), usize::MAX, |queue| -> Result<()> {
            while let Some(index) = queue.take() {
                let mut host = Host::queued(queue, index, engine.time_limit);
                let result = work(&items[index], &mut host)?;
                results[index].get_or_init(|| result);
                if ordered {
                    queue.end_turn(index);
                }
            }
            Ok(())
        })?;
    Ok(results
        .into_iter()
        .filter_map(OnceLock::into_inner)
        .collect())
}
