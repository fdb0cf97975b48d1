//! Vertex programs: attributes are fetched, the shader runs, and its outputs are stored.

use std::mem::offset_of;

use bytemuck::{Pod, Zeroable};
use isogfx_api::backend::{
    BufferRange, MAX_VERTEX_SLOTS, ObjectId, Objects, RenderPipelineDesc, Statistic,
};
use isogfx_api::{Error, Result};
use isogfx_lanes::{
    BATCH_CHUNKS, Builder, CHUNK_LANES, Host, Memories, Memory, Pattern, Program, Sharing,
    TimedOut, Value,
};
use isogfx_shader::ir::BuiltIn;

use super::assemble::Assembly;
use super::fetch::{Attributes, Misalignments};
use super::layout::{VertexMemories, VertexSink};
use crate::bindings::{Bound, Resources};
use crate::buffer;
use crate::engine::Engine;
use crate::lower::{self, Port, Stage};
use crate::parallel::with_machine;
use crate::query::Statistics;

/// The built-in inputs that are the same throughout a draw.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct DrawParameters {
    /// `gl_ViewIndex`.
    pub view: u32,
    /// `gl_BaseVertex`.
    pub base_vertex: u32,
    /// `gl_BaseInstance`.
    pub base_instance: u32,
    /// `gl_DrawID`.
    pub draw_index: u32,
}

impl DrawParameters {
    /// The words that a program's memory for the parameters is bound to.
    pub fn words(&self) -> &[u32] {
        bytemuck::cast_slice(std::slice::from_ref(self))
    }

    /// Builds the load of a built-in input from that memory. One that is no parameter is zero.
    pub fn load(b: &mut Builder, memory: Memory, built_in: BuiltIn) -> Value {
        let offset = match built_in {
            BuiltIn::ViewIndex => offset_of!(Self, view),
            BuiltIn::BaseVertex => offset_of!(Self, base_vertex),
            BuiltIn::BaseInstance => offset_of!(Self, base_instance),
            BuiltIn::DrawIndex => offset_of!(Self, draw_index),
            _ => return Value::ZERO,
        };
        b.load_at(memory, offset as u32 / 4)
    }
}

/// What a draw's shaders read, and where their work is counted.
#[derive(Clone, Copy)]
pub struct Bindings<'a> {
    pub bound: Bound<'a>,
    pub vertex_buffers: [Option<&'a BufferRange<ObjectId>>; MAX_VERTEX_SLOTS],
    /// What those ranges name.
    pub objects: &'a Objects,
    pub parameters: DrawParameters,
    pub statistics: Statistics<'a>,
}

/// The compiled vertex shader of a pipeline, whose vertices are stored as `layout` says.
pub struct VertexStage<S> {
    pub program: Program,
    pub layout: S,
    resources: Resources,
    /// The memory of the [`DrawParameters`].
    parameters: Memory,
    /// The memory of each vertex buffer.
    buffers: Vec<Memory>,
    /// The memory of their sizes, if the program reads those.
    sizes: Option<Memory>,
    /// The batch's number of vertices, and the vertex and the instance index of each lane.
    inputs: [Memory; 3],
    outputs: VertexMemories,
}

impl<S: VertexSink> VertexStage<S> {
    pub fn new(
        desc: &RenderPipelineDesc,
        declare: impl FnOnce(&mut Builder) -> Resources,
        misalignments: Misalignments,
        layout: impl FnOnce(&[(Port, Value)]) -> S,
        engine: &Engine,
    ) -> Result<Self> {
        let mut b = Builder::new();
        let resources = declare(&mut b);
        let parameters = b.memory(Sharing::Constant);
        let inputs = [(); 3].map(|()| b.memory(Sharing::Batch));
        let attributes = Attributes::declare(&mut b, desc, misalignments);
        let outputs = VertexMemories::declare(&mut b);
        let count = b.load_at(inputs[0], 0);
        let live = b.ilt(Value::LANE, count);
        let layout = b.when(live, |b| {
            let [vertex, instance] = [inputs[1], inputs[2]].map(|memory| {
                b.promise(memory, Pattern::Rows(1));
                b.load(memory, Value::LANE)
            });
            let mut inputs = VertexInputs {
                attributes: &attributes,
                parameters,
                vertex,
                instance,
            };
            let ports = lower::shader(
                b,
                &desc.vertex,
                &resources,
                &engine.checker,
                engine.variation,
                &mut inputs,
            )?
            .ports;
            let layout = layout(&ports);
            for (memory, words) in [outputs.positions, outputs.records]
                .into_iter()
                .zip(layout.words())
            {
                b.promise(memory, Pattern::Rows(words as u16));
            }
            layout.store(b, outputs, Value::LANE, &ports);
            Ok::<_, Error>(layout)
        })?;
        Ok(Self {
            program: b.finish(engine.level),
            resources,
            parameters,
            layout,
            buffers: attributes.buffers,
            sizes: attributes.sizes,
            inputs,
            outputs,
        })
    }

    /// Shades the vertices of an assembly into their positions and their records.
    pub fn shade(
        &self,
        bindings: &Bindings<'_>,
        assembly: &Assembly,
        [positions, records]: [&mut [u32]; 2],
        host: &mut Host<'_>,
    ) -> Result<(), TimedOut> {
        let count = assembly.vertex_indices.len();
        bindings.statistics.add(Statistic::VertexInvocations, count);
        let sizes: [u32; MAX_VERTEX_SLOTS];
        let mut memories = Memories::default();
        if let Some(memory) = self.sizes {
            sizes = bindings
                .vertex_buffers
                .map(|range| range.map_or(0, |it| it.size as u32));
            memories.bind(memory, &sizes[..]);
        }
        self.resources.bind(&bindings.bound, &mut memories);
        memories.bind(self.parameters, bindings.parameters.words());
        for (&memory, range) in self.buffers.iter().zip(bindings.vertex_buffers) {
            let words = range.map(|range| buffer::words(bindings.objects.range(range)));
            memories.bind(memory, words.unwrap_or_default());
        }
        let [position_words, record_words] = self.layout.words();
        with_machine(|machine| {
            let chunks = count.div_ceil(CHUNK_LANES).clamp(1, BATCH_CHUNKS);
            let mut session = machine.start(&self.program, &memories, chunks);
            for first in (0..count).step_by(BATCH_CHUNKS * CHUNK_LANES) {
                let lanes = [(count - first).min(BATCH_CHUNKS * CHUNK_LANES) as u32];
                let memories = [
                    (self.inputs[0], lanes[..].into()),
                    (self.inputs[1], assembly.vertex_indices[first..].into()),
                    (self.inputs[2], assembly.instance_indices[first..].into()),
                    (
                        self.outputs.positions,
                        (&mut positions[first * position_words..]).into(),
                    ),
                    (
                        self.outputs.records,
                        (&mut records[first * record_words..]).into(),
                    ),
                ];
                session.run((lanes[0] as usize).div_ceil(CHUNK_LANES), &memories, host)?;
            }
            Ok(())
        })
    }
}

/// Gives a vertex shader its inputs.
struct VertexInputs<'a> {
    attributes: &'a Attributes<'a>,
    parameters: Memory,
    vertex: Value,
    instance: Value,
}

impl Stage for VertexInputs<'_> {
    fn input(&mut self, b: &mut Builder, port: Port, _: Option<Value>) -> Value {
        match port {
            Port::BuiltIn(BuiltIn::VertexIndex, _) => self.vertex,
            Port::BuiltIn(BuiltIn::InstanceIndex, _) => self.instance,
            Port::BuiltIn(built_in, _) => DrawParameters::load(b, self.parameters, built_in),
            Port::Slot(slot) => {
                let first = DrawParameters::load(b, self.parameters, BuiltIn::BaseInstance);
                let indices = [self.vertex, self.instance, first];
                let words = self.attributes.fetch(b, slot.location, indices);
                words.map_or(Value::ZERO, |words| words[usize::from(slot.component)])
            }
        }
    }
}
