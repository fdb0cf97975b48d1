//! The tessellation evaluation stage. A batch takes vertices from as many patches as it has room
//! for, and so does the program that lists the primitives.

use std::ops::Range;

use isogfx_api::Result;
use isogfx_api::backend::Statistic;
use isogfx_lanes::{Builder, Host, Memories, Memory, Op, Sharing, Value};
use isogfx_shader::ir::BuiltIn;

use super::control::{Control, PatchLayout, Patches};
use super::kernel::{Batch, BoundShader, Kernel, ShaderKernel, Workspace};
use super::records::{Mesh, RecordLayout, load_word};
use super::tessellator::{Question, ask};
use crate::engine::Engine;
use crate::lower::{Port, Stage};
use crate::raster::setup::{PacketWriter, SetupState};
use crate::raster::vertex::{Assembled, Bindings, VertexLayout, VertexMemories, VertexSink};

/// An item's word holds its number in its patch, and above these bits the number of its patch.
const NUMBER_BITS: u32 = 14;

/// The compiled shader, whose vertices are stored as `layout` says.
pub struct Evaluation<S> {
    pub layout: S,
    patch_words: usize,
    corners: usize,
    vertices: (ShaderKernel, ItemMemories),
    outputs: VertexMemories,
    primitives: (Kernel, ItemMemories),
    /// The number of each patch's first vertex, and the list that is made.
    first_vertices: Memory,
    assembled: Memory,
}

/// How a program finds out which vertex or primitive of which patch each lane has.
struct ItemMemories {
    words: Memory,
    patches: Memory,
    ids: Memory,
}

/// What a lane has found out.
#[derive(Clone, Copy)]
struct Item {
    /// Its position among the items of all the patches.
    position: Value,
    patch: Value,
    /// The address of its patch's record.
    address: Value,
    number: Value,
}

impl ItemMemories {
    fn declare(b: &mut Builder) -> Self {
        let [words, patches, ids] = [(); 3].map(|()| b.memory(Sharing::Constant));
        Self {
            words,
            patches,
            ids,
        }
    }

    fn find(&self, b: &mut Builder, first: Value, layout: &PatchLayout) -> Item {
        let position = b.iadd(first, Value::LANE);
        let word = b.load(self.words, position);
        let patch = b.with(Op::ShrU, word, NUMBER_BITS);
        Item {
            position,
            patch,
            address: b.with(Op::IMul, patch, layout.size()),
            number: b.with(Op::And, word, (1 << NUMBER_BITS) - 1),
        }
    }
}

/// Lists the vertices (`kind` 0) or the primitives (1) of some patches.
fn list_items(words: &mut Vec<u32>, counts: &[[u32; 2]], kind: usize) {
    words.clear();
    for (patch, counts) in (0..).zip(counts) {
        let first = patch << NUMBER_BITS;
        words.extend(first..first + counts[kind]);
    }
}

impl<S: VertexSink> Evaluation<S> {
    pub fn new(
        shader: &BoundShader<'_>,
        control: &Control,
        layout: impl FnOnce(&[(Port, Value)]) -> S,
        engine: &Engine,
    ) -> Result<Self> {
        let (patch, tessellator) = (&control.layout, control.layout.tessellator);
        let mut b = Builder::new();
        let (items, outputs) = (
            ItemMemories::declare(&mut b),
            VertexMemories::declare(&mut b),
        );
        let (kernel, layout) =
            ShaderKernel::new(b, shader, engine, |b, Batch { first, view }, lower| {
                let item = items.find(b, first, patch);
                let record = (items.patches, item.address);
                let mut stage = EvaluationInputs {
                    layout: patch,
                    items: &items,
                    item,
                    view,
                    coordinate: ask(b, tessellator, record, Question::Vertex(item.number))?,
                };
                let ports = lower(b, &mut stage)?;
                let layout = layout(&ports);
                layout.store(b, outputs, item.position, &ports);
                Ok(layout)
            })?;
        let vertices = (kernel, items);

        let mut b = Builder::new();
        let items = ItemMemories::declare(&mut b);
        let (first_vertices, assembled) = (b.memory(Sharing::Constant), b.memory(Sharing::PerLane));
        let (kernel, ()) = Kernel::new(b, engine, |b, first| {
            let item = items.find(b, first, patch);
            let record = (items.patches, item.address);
            let corners = ask(b, tessellator, record, Question::Primitive(item.number))?;
            let [before, id] = [first_vertices, items.ids].map(|memory| b.load(memory, item.patch));
            let [first, second, third] = corners.map(|corner| b.iadd(corner, before));
            let address = b.with(Op::IMul, item.position, 4);
            b.store(assembled, address, &[first, second, third, id]);
            Ok(())
        })?;
        Ok(Self {
            layout,
            patch_words: patch.size() as usize,
            corners: tessellator.corners() as usize,
            vertices,
            outputs,
            primitives: (kernel, items),
            first_vertices,
            assembled,
        })
    }

    pub fn is_order_dependent(&self) -> bool {
        self.vertices.0.is_order_dependent()
    }

    /// Shades the vertices of some patches into two arrays, and lists their primitives in the
    /// workspace.
    fn run(
        &self,
        (engine, bindings): (&Engine, &Bindings<'_>),
        (patches, range): (&Patches, &Range<usize>),
        [positions, varyings]: [&mut [u32]; 2],
        workspace: &mut Workspace,
        host: &mut Host<'_>,
    ) -> Result<()> {
        fn bind<'a>(memories: &mut Memories<'a>, items: &ItemMemories, words: [&'a [u32]; 3]) {
            for (memory, words) in [items.words, items.patches, items.ids]
                .into_iter()
                .zip(words)
            {
                memories.bind(memory, words);
            }
        }
        let records = &patches.records[range.start * self.patch_words..];
        let (ids, counts) = (&patches.ids[range.start..], &patches.counts[range.clone()]);
        let [vertices, primitives, first_vertices, _] = &mut workspace.words;

        list_items(vertices, counts, 0);
        bindings
            .statistics
            .add(Statistic::EvaluationInvocations, vertices.len());
        let (kernel, items) = &self.vertices;
        let mut memories = kernel.memories(bindings);
        bind(&mut memories, items, [vertices, records, ids]);
        memories.bind(self.outputs.positions, positions);
        memories.bind(self.outputs.records, varyings);
        kernel.run(engine, &memories, 0..vertices.len() as u32, host)?;

        list_items(primitives, counts, 1);
        first_vertices.clear();
        first_vertices.extend(counts.iter().scan(0, |next, [vertices, _]| {
            Some(std::mem::replace(next, *next + vertices))
        }));
        (workspace.primitives).resize(primitives.len(), Assembled::default());
        let (kernel, items) = &self.primitives;
        let mut memories = Memories::default();
        bind(&mut memories, items, [primitives, records, ids]);
        memories.bind(self.first_vertices, &first_vertices[..]);
        let assembled: &mut [u32] = bytemuck::cast_slice_mut(&mut workspace.primitives);
        memories.bind(self.assembled, assembled);
        let listed = kernel.run(&memories, 0..primitives.len() as u32, host);
        debug_assert!(listed.is_ok(), "the tessellator has no loops");
        Ok(())
    }
}

impl Evaluation<VertexLayout> {
    /// Takes patches to primitives in a packet.
    pub fn set_up(
        &self,
        engine: &Engine,
        bindings: &Bindings<'_>,
        input: (&Patches, &Range<usize>),
        (writer, state): (&mut PacketWriter, &SetupState<'_>),
        host: &mut Host<'_>,
    ) -> Result<()> {
        Workspace::with(|workspace| {
            let room = writer.add_vertices(&self.layout, input.0.vertices(input.1));
            self.run((engine, bindings), input, room, workspace, host)?;
            writer.add_primitives(state, &workspace.primitives);
            Ok(())
        })
    }
}

impl Evaluation<RecordLayout> {
    /// Takes patches to the input of a geometry shader.
    pub fn mesh(
        &self,
        engine: &Engine,
        bindings: &Bindings<'_>,
        patches: &Patches,
        range: &Range<usize>,
        host: &mut Host<'_>,
    ) -> Result<Mesh> {
        Workspace::with(|workspace| {
            let mut mesh = Mesh {
                records: vec![0; patches.vertices(range) * self.layout.size()],
                ..Mesh::default()
            };
            let room = [&mut [], &mut mesh.records[..]];
            self.run((engine, bindings), (patches, range), room, workspace, host)?;
            for primitive in &workspace.primitives {
                mesh.corners.extend(&primitive.corners[..self.corners]);
                mesh.ids.push(primitive.id);
            }
            Ok(mesh)
        })
    }
}

/// Gives each lane one vertex of the tessellator's.
struct EvaluationInputs<'a> {
    layout: &'a PatchLayout,
    items: &'a ItemMemories,
    item: Item,
    view: Value,
    coordinate: [Value; 3],
}

impl Stage for EvaluationInputs<'_> {
    fn input(&mut self, b: &mut Builder, port: Port, vertex: Option<Value>) -> Value {
        match port {
            Port::BuiltIn(BuiltIn::TessCoord, axis) => self.coordinate[axis as usize],
            Port::BuiltIn(BuiltIn::PrimitiveId, _) => b.load(self.items.ids, self.item.patch),
            Port::BuiltIn(BuiltIn::ViewIndex, _) => self.view,
            Port::BuiltIn(BuiltIn::PatchVerticesIn, _) => {
                b.uint(self.layout.tessellator.patch_vertices)
            }
            _ => match self.layout.locate(b, self.item.address, port, vertex) {
                Some((record, offset)) => load_word(b, self.items.patches, record, offset),
                None => Value::ZERO,
            },
        }
    }

    fn patch_vertices(&self) -> Option<u32> {
        Some(self.layout.tessellator.patch_vertices)
    }
}
