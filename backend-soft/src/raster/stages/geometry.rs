//! The geometry stage. Each lane emits into slots of its own; after a batch, the vertices are packed
//! in the order of the lanes and joined into primitives.

use std::ops::Range;
use std::sync::Arc;

use isogfx_api::backend::Statistic;
use isogfx_api::{Result, Topology};
use isogfx_lanes::{BATCH_LANES, Builder, CHUNK_LANES, Host, Memory, Op, Sharing, Value};
use isogfx_shader::ir::{BuiltIn, Module};
use isogfx_shader::stages::{Amplification, Record};

use super::kernel::{Batch, BoundShader, ShaderKernel, Workspace};
use super::records::{Mesh, MeshReader};
use super::{InputSink, StageInput};
use crate::engine::Engine;
use crate::lower::{Port, Stage};
use crate::raster::primitive::Primitive;
use crate::raster::setup::{PacketWriter, SetupState};
use crate::raster::vertex::{
    Assembled, Bindings, Shape, Varyings, VertexLayout, VertexMemories, VertexOrder, VertexSink,
};

/// The most vertices that one [`StageInput`] may emit, unless a single batch may emit more.
const INPUT_VERTICES: u32 = 8192;
/// The most words that the slots of a batch take, unless a single chunk needs more.
const SLOT_WORDS: u32 = 1 << 20;
/// Where the lanes' strip lengths start in [`Slots::progress`].
const STRIPS: u32 = BATCH_LANES;

/// The compiled shader.
pub struct Geometry {
    kernel: ShaderKernel,
    pub layout: VertexLayout,
    declared: Amplification,
    mesh: MeshReader,
    slots: Slots,
    /// The lanes of a full batch.
    lanes: u32,
}

/// Where a batch's invocations emit. Each has `max_vertices` slots.
#[derive(Clone, Copy)]
struct Slots {
    vertices: VertexMemories,
    /// For each slot, the vertex's position in its strip and its `gl_PrimitiveID`.
    notes: Memory,
    /// For each lane the vertices that it has emitted, then for each the length of its open strip.
    progress: Memory,
}

impl Geometry {
    pub fn new(
        shader: &BoundShader<'_>,
        inputs: Record,
        wanted: (Varyings, Shape),
        engine: &Engine,
    ) -> Result<Self> {
        let declared = Amplification::of(shader.module);
        let mut b = Builder::new();
        let mesh = MeshReader::declare(&mut b, inputs, declared.input_corners);
        let slots = Slots {
            vertices: VertexMemories::declare(&mut b),
            notes: b.memory(Sharing::PerLane),
            progress: b.memory(Sharing::PerLane),
        };
        let (kernel, layout) =
            ShaderKernel::new(b, shader, engine, |b, Batch { first, view }, lower| {
                let (item, invocations) =
                    (b.iadd(first, Value::LANE), b.uint(declared.invocations));
                let mut stage = GeometryInputs {
                    module: shader.module,
                    wanted,
                    mesh: &mesh,
                    slots,
                    max_vertices: declared.max_vertices,
                    view,
                    primitive: b.divide(item, invocations),
                    invocation: b.remainder(item, invocations),
                };
                let ports = lower(b, &mut stage)?;
                Ok(stage.layout(&ports))
            })?;
        let lane_words = declared.max_vertices * layout.words().iter().sum::<usize>() as u32;
        let chunks = SLOT_WORDS / lane_words.max(1) / CHUNK_LANES as u32;
        Ok(Self {
            lanes: (chunks.max(1) * CHUNK_LANES as u32).min(BATCH_LANES),
            kernel,
            layout,
            declared,
            mesh,
            slots,
        })
    }

    pub fn is_order_dependent(&self) -> bool {
        self.kernel.is_order_dependent()
    }

    /// Cuts meshes into inputs, each a range of invocations.
    pub fn cut(&self, meshes: Vec<Mesh>, sink: &mut InputSink<'_>) -> Result<()> {
        let max_vertices = self.declared.max_vertices.max(1);
        let batches = (INPUT_VERTICES / max_vertices / self.lanes).max(1);
        let vertex_words = self.layout.record_words() + Primitive::WORDS as usize;
        for mesh in meshes.into_iter().map(Arc::new) {
            let items = mesh.ids.len() * self.declared.invocations as usize;
            let held = (mesh.records.len() + mesh.corners.len()).div_ceil(items.max(1));
            let size = (batches * self.lanes) as usize;
            for first in (0..items).step_by(size) {
                let range = first..items.min(first + size);
                let words = range.len() * (held + max_vertices as usize * vertex_words);
                sink(StageInput::Primitives(mesh.clone(), range), words)?;
            }
        }
        Ok(())
    }

    /// Takes invocations to primitives in a packet.
    pub fn set_up(
        &self,
        engine: &Engine,
        bindings: &Bindings<'_>,
        (mesh, items): (&Mesh, &Range<usize>),
        (writer, state): (&mut PacketWriter, &SetupState<'_>),
        host: &mut Host<'_>,
    ) -> Result<()> {
        Workspace::with(|workspace| {
            let [positions, records, notes, progress] = &mut workspace.words;
            let slots = items.len().min(self.lanes as usize) * self.declared.max_vertices as usize;
            let widths = self.layout.words();
            for (words, width) in [&mut *positions, records, notes]
                .into_iter()
                .zip([widths[0], widths[1], 2])
            {
                words.resize(words.len().max(slots * width), 0);
            }
            for first in items.clone().step_by(self.lanes as usize) {
                let batch = first as u32..(items.end as u32).min(first as u32 + self.lanes);
                progress.clear();
                progress.resize(2 * BATCH_LANES as usize, 0);
                let mut memories = self.kernel.memories(bindings);
                self.mesh.bind(mesh, &mut memories);
                memories.bind(self.slots.vertices.positions, &mut positions[..]);
                memories.bind(self.slots.vertices.records, &mut records[..]);
                memories.bind(self.slots.notes, &mut notes[..]);
                memories.bind(self.slots.progress, &mut progress[..]);
                (self.kernel).run(engine, &memories, batch.clone(), host)?;
                drop(memories);

                let counts = &progress[..batch.len()];
                let total = counts.iter().sum::<u32>() as usize;
                let [to_positions, to_records] = writer.add_vertices(&self.layout, total);
                self.pack(counts, widths[0], positions, to_positions);
                self.pack(counts, widths[1], records, to_records);
                self.connect(
                    counts,
                    notes.as_chunks().0,
                    state.last_provokes,
                    &mut workspace.primitives,
                );
                state
                    .statistics
                    .add(Statistic::GeometryInvocations, batch.len());
                state
                    .statistics
                    .add(Statistic::GeometryPrimitives, workspace.primitives.len());
                writer.add_primitives(state, &workspace.primitives);
            }
            Ok(())
        })
    }

    /// Copies the slots that the lanes have filled, of `width` words each, one after another.
    fn pack(&self, counts: &[u32], width: usize, slots: &[u32], mut packed: &mut [u32]) {
        let lane_words = self.declared.max_vertices as usize * width;
        if packed.len() == counts.len() * lane_words {
            return packed.copy_from_slice(&slots[..packed.len()]);
        }
        for (&count, slots) in counts.iter().zip(slots.chunks(lane_words)) {
            let filled = packed
                .split_off_mut(..count as usize * width)
                .unwrap_or_default();
            filled.copy_from_slice(&slots[..filled.len()]);
        }
    }

    /// Lists the primitives between the packed vertices.
    fn connect(
        &self,
        counts: &[u32],
        notes: &[[u32; 2]],
        last_provokes: bool,
        primitives: &mut Vec<Assembled>,
    ) {
        let before_last = self.declared.output_corners as usize - 1;
        let strips = [
            Topology::PointList,
            Topology::LineStrip,
            Topology::TriangleStrip,
        ];
        let order = VertexOrder {
            last_provokes,
            ..strips[before_last].into()
        };
        let drawn = order.drawn();
        let mut first = 0;
        primitives.clear();
        for (&count, notes) in counts
            .iter()
            .zip(notes.chunks(self.declared.max_vertices.max(1) as usize))
        {
            let notes = &notes[..count as usize];
            for (vertex, notes) in (first..).zip(notes.windows(before_last + 1)) {
                let position = notes[before_last][0] as usize;
                if position >= before_last {
                    let picks = drawn[position % 2];
                    primitives.push(Assembled {
                        corners: picks.map(|pick| vertex + pick as u32),
                        id: notes[picks[0]][1],
                    });
                }
            }
            first += count;
        }
    }
}

/// Gives each lane one invocation for one primitive.
struct GeometryInputs<'a> {
    module: &'a Module,
    wanted: (Varyings, Shape),
    mesh: &'a MeshReader,
    slots: Slots,
    max_vertices: u32,
    view: Value,
    primitive: Value,
    invocation: Value,
}

impl GeometryInputs<'_> {
    fn layout(&self, outputs: &[(Port, Value)]) -> VertexLayout {
        VertexLayout::new(self.module, outputs, self.wanted.0.clone(), self.wanted.1)
    }
}

impl Stage for GeometryInputs<'_> {
    fn input(&mut self, b: &mut Builder, port: Port, vertex: Option<Value>) -> Value {
        match (port, vertex) {
            (_, Some(vertex)) => self.mesh.input(b, self.primitive, port, vertex),
            (Port::BuiltIn(BuiltIn::InvocationId, _), _) => self.invocation,
            (Port::BuiltIn(BuiltIn::ViewIndex, _), _) => self.view,
            (Port::BuiltIn(BuiltIn::PrimitiveId, _), _) => self.mesh.id(b, self.primitive),
            _ => Value::ZERO,
        }
    }

    fn emit_vertex(&mut self, b: &mut Builder, outputs: &[(Port, Value)]) {
        let addresses = [Value::LANE, b.with(Op::IAdd, Value::LANE, STRIPS)];
        let [count, position] = addresses.map(|address| b.load(self.slots.progress, address));
        let has_room = b.with(Op::ILt, count, self.max_vertices);
        let id = (outputs.iter()).find(|(port, _)| *port == Port::BuiltIn(BuiltIn::PrimitiveId, 0));
        b.when(has_room, |b| {
            let first = b.with(Op::IMul, Value::LANE, self.max_vertices);
            let slot = b.iadd(first, count);
            self.layout(outputs)
                .store(b, self.slots.vertices, slot, outputs);
            let note = b.iadd(slot, slot);
            b.store(
                self.slots.notes,
                note,
                &[position, id.map_or(Value::ZERO, |id| id.1)],
            );
            for (address, value) in addresses.into_iter().zip([count, position]) {
                let next = b.with(Op::IAdd, value, 1);
                b.store(self.slots.progress, address, &[next]);
            }
        });
    }

    fn end_primitive(&mut self, b: &mut Builder) {
        let address = b.with(Op::IAdd, Value::LANE, STRIPS);
        b.store(self.slots.progress, address, &[Value::ZERO]);
    }
}
