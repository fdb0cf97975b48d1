//! What a shader needs from the stage that runs it.

use isogfx_lanes::{Builder, Memory, Value};
use isogfx_shader::ir::{BuiltIn, Slot};

/// One word of a stage's inputs or outputs.
///
/// A `bool` is a mask, a small integer is extended to 32 bits, a half-precision float is an `f32`,
/// and a 64-bit scalar is two ports, the low word first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Port {
    /// A component or element of a built-in variable.
    BuiltIn(BuiltIn, u32),
    /// The word at exactly this location and component.
    Slot(Slot),
}

/// Where in a pixel an input is interpolated.
#[derive(Clone, Copy, Debug)]
pub enum Point {
    /// Inside both the pixel and the primitive.
    Centroid,
    /// At the sample with this number.
    Sample(Value),
    /// At this offset from the centre.
    Offset([Value; 2]),
}

/// What a shader leaves behind.
#[derive(Clone, Debug)]
pub struct Outputs {
    /// Every word of every output that it mentions. A float may hold any NaN.
    pub ports: Vec<(Port, Value)>,
    /// The lanes that did not discard.
    pub kept: Value,
}

/// Connects a shader to the rest of its program.
///
/// Methods are called where the shader needs them, under its control flow, and may be called many
/// times: the builder shares what repeats, so keep no value from one call to the next. Values made
/// before lowering began are always good. A stage implements only what its shaders can do.
pub trait Stage {
    /// An input. `vertex` is given for one that has a value for each vertex of a primitive or patch,
    /// and may be out of range. Lowering itself answers for `HelperInvocation`, `SubgroupSize` and
    /// `SubgroupInvocationId`.
    fn input(&mut self, builder: &mut Builder, port: Port, vertex: Option<Value>) -> Value;

    /// The vertices of a patch, which may be fewer than its input arrays are declared with.
    fn patch_vertices(&self) -> Option<u32> {
        None
    }

    /// The lanes that are not helpers, and so may write to memory.
    fn covered(&mut self, _: &mut Builder) -> Value {
        Value::ALL
    }

    /// A fragment input at another point.
    fn interpolate(&mut self, builder: &mut Builder, slot: Slot, _: Point) -> Value {
        self.input(builder, Port::Slot(slot), None)
    }

    /// A new memory for shared variables, and where in it the lane's workgroup has its `words` words,
    /// which start as zero. If that is the constant zero, the memory has no others.
    fn shared_memory(&mut self, _: &mut Builder, _words: u32) -> (Memory, Value) {
        unreachable!("only a compute shader has shared variables")
    }

    /// Where the lane's patch keeps an output of a tessellation control shader.
    fn patch_output(
        &mut self,
        _: &mut Builder,
        _: Port,
        _vertex: Option<Value>,
    ) -> (Memory, Value) {
        unreachable!("only a tessellation control shader shares its outputs")
    }

    /// A geometry shader's `EmitVertex`, for the live lanes.
    fn emit_vertex(&mut self, _: &mut Builder, _outputs: &[(Port, Value)]) {
        unreachable!("only a geometry shader emits vertices")
    }

    /// A geometry shader's `EndPrimitive`, for the live lanes.
    fn end_primitive(&mut self, _: &mut Builder) {
        unreachable!("only a geometry shader ends primitives")
    }
}
