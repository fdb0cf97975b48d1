//! The tessellation control stage. A patch runs in lock-step within one batch, so its barriers
//! cost nothing.

use std::ops::Range;
use std::sync::Arc;

use isogfx_api::Result;
use isogfx_api::backend::Statistic;
use isogfx_lanes::{BATCH_LANES, Builder, Host, Memory, OUT_OF_RANGE, Op, Sharing, Value};
use isogfx_shader::ir::BuiltIn;
use isogfx_shader::stages::{Junction, Tessellator};

use super::kernel::{Batch, BoundShader, ShaderKernel};
use super::records::{Mesh, MeshReader, if_among, offset_of};
use super::tessellator::{Question, ask};
use crate::engine::Engine;
use crate::lower::{Port, Stage};
use crate::raster::vertex::Bindings;

/// Patches are evaluated together until they come to this many primitives.
const INPUT_PRIMITIVES: u32 = 2048;

/// How a patch lies in memory: its own record, then that of each vertex.
#[derive(Clone)]
pub struct PatchLayout {
    junction: Junction,
    pub tessellator: Tessellator,
}

impl PatchLayout {
    /// The words of a patch.
    pub fn size(&self) -> u32 {
        self.junction.patch.size() + self.tessellator.patch_vertices * self.junction.vertex.size()
    }

    /// The address of the record that holds a port, and the port's offset there.
    pub fn locate(
        &self,
        b: &mut Builder,
        patch: Value,
        port: Port,
        vertex: Option<Value>,
    ) -> Option<(Value, u32)> {
        let Some(vertex) = vertex else {
            return Some((patch, offset_of(&self.junction.patch, port)?));
        };
        let offset = offset_of(&self.junction.vertex, port)?;
        let before = b.with(Op::IMul, vertex, self.junction.vertex.size());
        let record = b.iadd(patch, before);
        let record = if_among(b, vertex, self.tessellator.patch_vertices, record);
        Some((record, self.junction.patch.size() + offset))
    }
}

/// What the stage makes of a segment.
pub struct Patches {
    pub records: Vec<u32>,
    /// `gl_PrimitiveID` of each.
    pub ids: Vec<u32>,
    /// How many vertices and primitives the tessellator makes of each.
    pub counts: Vec<[u32; 2]>,
}

impl Patches {
    /// Runs of these patches that each make a fair amount of work.
    pub fn cut(self) -> Vec<(Arc<Self>, Range<usize>)> {
        let all = Arc::new(self);
        let (mut runs, mut first, mut total) = (Vec::new(), 0, 0);
        for (end, [_, primitives]) in (1..).zip(&all.counts) {
            total += primitives;
            if total >= INPUT_PRIMITIVES || (end == all.counts.len() && total > 0) {
                runs.push((all.clone(), first..end));
                (first, total) = (end, 0);
            }
        }
        runs
    }

    /// How many vertices some patches become.
    pub fn vertices(&self, range: &Range<usize>) -> usize {
        self.counts[range.clone()]
            .iter()
            .map(|&[vertices, _]| vertices as usize)
            .sum()
    }

    /// The words of some patches and of all that they become, given those of a vertex and of a
    /// primitive.
    pub fn words(&self, range: &Range<usize>, [vertex, primitive]: [usize; 2]) -> usize {
        let own = self.records.len() / self.counts.len();
        let words = |&[vertices, primitives]: &[u32; 2]| {
            own + vertices as usize * vertex + primitives as usize * primitive
        };
        self.counts[range.clone()].iter().map(words).sum()
    }
}

/// The compiled shader, with the tessellator's count after it.
pub struct Control {
    kernel: ShaderKernel,
    pub layout: PatchLayout,
    mesh: MeshReader,
    records: Memory,
    counts: Memory,
}

impl Control {
    /// The shader lies between two junctions, and takes patches of `size` vertices.
    pub fn new(
        shader: &BoundShader<'_>,
        [inputs, junction]: [Junction; 2],
        size: u32,
        tessellator: Tessellator,
        engine: &Engine,
    ) -> Result<Self> {
        let layout = PatchLayout {
            junction,
            tessellator,
        };
        let mut b = Builder::new();
        let mesh = MeshReader::declare(&mut b, inputs.vertex, size);
        let (records, counts) = (b.memory(Sharing::Workgroup), b.memory(Sharing::PerLane));
        let (kernel, ()) =
            ShaderKernel::new(b, shader, engine, |b, Batch { first, view }, lower| {
                let (item, vertices) = (
                    b.iadd(first, Value::LANE),
                    b.uint(tessellator.patch_vertices),
                );
                let (patch, slot) = (b.divide(item, vertices), b.divide(Value::LANE, vertices));
                let mut stage = ControlInputs {
                    layout: &layout,
                    mesh: &mesh,
                    records,
                    view,
                    patch,
                    address: b.with(Op::IMul, slot, layout.size()),
                    invocation: b.remainder(Value::LANE, vertices),
                };
                lower(b, &mut stage)?;
                let made = ask(b, tessellator, (records, stage.address), Question::Counts)?;
                let (is_first, address) =
                    (b.ieq(stage.invocation, Value::ZERO), b.iadd(patch, patch));
                b.when(is_first, |b| b.store(counts, address, &made[..2]));
                Ok(())
            })?;
        Ok(Self {
            kernel,
            layout,
            mesh,
            records,
            counts,
        })
    }

    pub fn is_order_dependent(&self) -> bool {
        self.kernel.is_order_dependent()
    }

    pub fn run(
        &self,
        engine: &Engine,
        bindings: &Bindings<'_>,
        mesh: Mesh,
        host: &mut Host<'_>,
    ) -> Result<Patches> {
        let (count, vertices) = (mesh.ids.len(), self.layout.tessellator.patch_vertices);
        bindings.statistics.add(Statistic::ControlPatches, count);
        let mut records = vec![0; count * self.layout.size() as usize];
        let mut counts = vec![[0; 2]; count];
        // A batch sees only its own patches, which keeps the checker's shadow of them small.
        let (per_batch, size) = (BATCH_LANES / vertices, self.layout.size());
        let batches = records.chunks_mut((per_batch * size) as usize);
        for (first, records) in (0..).step_by((per_batch * vertices) as usize).zip(batches) {
            let items = first..first + records.len() as u32 / size * vertices;
            let mut memories = self.kernel.memories(bindings);
            self.mesh.bind(&mesh, &mut memories);
            memories.bind(self.records, records);
            memories.bind(self.counts, counts.as_flattened_mut());
            self.kernel.run(engine, &memories, items, host)?;
        }
        Ok(Patches {
            records,
            ids: mesh.ids,
            counts,
        })
    }
}

/// Gives each lane one output vertex of a patch.
struct ControlInputs<'a> {
    layout: &'a PatchLayout,
    mesh: &'a MeshReader,
    records: Memory,
    view: Value,
    patch: Value,
    address: Value,
    invocation: Value,
}

impl Stage for ControlInputs<'_> {
    fn input(&mut self, b: &mut Builder, port: Port, vertex: Option<Value>) -> Value {
        match (port, vertex) {
            (_, Some(vertex)) => self.mesh.input(b, self.patch, port, vertex),
            (Port::BuiltIn(BuiltIn::InvocationId, _), _) => self.invocation,
            (Port::BuiltIn(BuiltIn::ViewIndex, _), _) => self.view,
            (Port::BuiltIn(BuiltIn::PrimitiveId, _), _) => self.mesh.id(b, self.patch),
            (Port::BuiltIn(BuiltIn::PatchVerticesIn, _), _) => b.uint(self.mesh.size),
            _ => Value::ZERO,
        }
    }

    fn patch_vertices(&self) -> Option<u32> {
        Some(self.mesh.size)
    }

    fn patch_output(
        &mut self,
        b: &mut Builder,
        port: Port,
        vertex: Option<Value>,
    ) -> (Memory, Value) {
        let address = match self.layout.locate(b, self.address, port, vertex) {
            Some((record, offset)) => b.with(Op::IAdd, record, offset),
            None => b.uint(OUT_OF_RANGE),
        };
        (self.records, address)
    }
}
