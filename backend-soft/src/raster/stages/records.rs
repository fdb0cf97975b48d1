//! Vertices on their way from one stage to the next.

use isogfx_lanes::{Builder, Memories, Memory, Op, Sharing, Value};
use isogfx_shader::ir::Module;
use isogfx_shader::stages::{Record, Word};

use crate::lower::Port;
use crate::raster::vertex::{VertexMemories, VertexSink, float_locations};

/// Vertices, and the primitives or patches that are made of them.
#[derive(Default)]
pub struct Mesh {
    pub records: Vec<u32>,
    /// The numbers of the vertices of each primitive, one primitive after another.
    pub corners: Vec<u32>,
    /// `gl_PrimitiveID` of each primitive.
    pub ids: Vec<u32>,
}

/// Where a record holds a port, if it does.
pub fn offset_of(record: &Record, port: Port) -> Option<u32> {
    record.offset(match port {
        Port::BuiltIn(built_in, index) => Word::BuiltIn(built_in, index),
        Port::Slot(slot) => Word::of(slot),
    })
}

/// One word of a record. It is loaded with the rest of its row, which costs no more.
pub fn load_word(b: &mut Builder, memory: Memory, record: Value, offset: u32) -> Value {
    let row = b.with(Op::IAdd, record, offset & !3);
    b.load_words(memory, row, 4)[offset as usize % 4]
}

/// `address` where `vertex` is below `count`, and elsewhere one that is in no memory.
pub fn if_among(b: &mut Builder, vertex: Value, count: u32, address: Value) -> Value {
    let count = b.uint(count);
    let inside = b.ult(vertex, count);
    b.guarded(address, inside)
}

/// How a stage that is not the last stores its vertices.
pub struct RecordLayout {
    record: Record,
    float_locations: Vec<u32>,
}

impl RecordLayout {
    pub fn new(module: &Module, record: Record) -> Self {
        Self {
            record,
            float_locations: float_locations(module),
        }
    }

    /// The words of a vertex.
    pub fn size(&self) -> usize {
        self.record.size() as usize
    }
}

impl VertexSink for RecordLayout {
    fn words(&self) -> [usize; 2] {
        [0, self.size()]
    }

    fn store(&self, b: &mut Builder, to: VertexMemories, number: Value, outputs: &[(Port, Value)]) {
        let mut words = vec![Value::ZERO; self.size()];
        for &(port, value) in outputs {
            if let Some(offset) = offset_of(&self.record, port) {
                // The next stage may look at the bits of a float.
                words[offset as usize] = match port {
                    Port::Slot(slot) if !self.float_locations.contains(&slot.location) => value,
                    _ => b.canonical_nan(value),
                };
            }
        }
        let address = b.with(Op::IMul, number, self.record.size());
        b.store(to.records, address, &words);
    }
}

/// How a program reads the primitives of a [`Mesh`].
pub struct MeshReader {
    record: Record,
    /// The vertices of a primitive.
    pub size: u32,
    records: Memory,
    corners: Memory,
    ids: Memory,
}

impl MeshReader {
    pub fn declare(b: &mut Builder, record: Record, size: u32) -> Self {
        let [records, corners, ids] = [(); 3].map(|()| b.memory(Sharing::Constant));
        Self {
            record,
            size,
            records,
            corners,
            ids,
        }
    }

    pub fn bind<'a>(&self, mesh: &'a Mesh, memories: &mut Memories<'a>) {
        memories.bind(self.records, &mesh.records[..]);
        memories.bind(self.corners, &mesh.corners[..]);
        memories.bind(self.ids, &mesh.ids[..]);
    }

    pub fn id(&self, b: &mut Builder, primitive: Value) -> Value {
        b.load(self.ids, primitive)
    }

    /// An input of one vertex of a primitive. Past its last vertex, that is zero.
    pub fn input(&self, b: &mut Builder, primitive: Value, port: Port, vertex: Value) -> Value {
        let Some(offset) = offset_of(&self.record, port) else {
            return Value::ZERO;
        };
        let first = b.with(Op::IMul, primitive, self.size);
        let corner = b.iadd(first, vertex);
        let number = b.load(self.corners, corner);
        let record = b.with(Op::IMul, number, self.record.size());
        let record = if_among(b, vertex, self.size, record);
        load_word(b, self.records, record, offset)
    }
}
