//! The tessellator, as a part of lane programs. Its rules are GLSL that the wgpu back end runs too.

use std::sync::{Arc, LazyLock};

use isogfx_api::Result;
use isogfx_api::backend::PipelineLayout;
use isogfx_lanes::{Builder, Memory, Value};
use isogfx_shader::ir::{self, Module};
use isogfx_shader::stages::Tessellator;
use isogfx_shader::{Shader, ShaderSource, Specialization};

use crate::bindings::{Interface, Key, Resources};
use crate::engine::Variants;
use crate::lower::{self, Port, Stage};

/// A shader that answers one [`Question`]. That is a constant, so only its answer is lowered.
const MAIN: &str = "
layout(location = 0) in vec4 outer;
layout(location = 1) in vec2 inner;
layout(location = 2) in uvec2 question;
layout(location = 0) out uvec3 answer;

void main() {
    if (question.x == 0u) {
        answer.xy = tessellated_counts(outer, inner);
    } else if (question.x == 1u) {
        answer = floatBitsToUint(tessellated_vertex(outer, inner, question.y));
    } else {
        answer = tessellated_primitive(outer, inner, question.y);
    }
}";

/// What can be asked about a patch.
#[derive(Clone, Copy)]
pub enum Question {
    /// How many vertices and primitives it becomes.
    Counts,
    /// `gl_TessCoord` of the vertex with this number.
    Vertex(Value),
    /// The numbers of the vertices of the primitive with this number.
    Primitive(Value),
}

/// Builds the answer for the patch whose record starts at `address`.
pub fn ask(
    b: &mut Builder,
    tessellator: Tessellator,
    (patches, address): (Memory, Value),
    question: Question,
) -> Result<[Value; 3]> {
    static MODULES: LazyLock<Variants<Tessellator, Module>> = LazyLock::new(Variants::default);
    let module = MODULES.get(tessellator, compile)?;
    let (kind, number) = match question {
        Question::Counts => (0, Value::ZERO),
        Question::Vertex(number) => (1, number),
        Question::Primitive(number) => (2, number),
    };
    let mut inputs = QuestionInputs(b.load_words(patches, address, 8).into_vec());
    inputs.0.extend([b.uint(kind), number]);
    let interface = Interface::new(&module, &PipelineLayout::default(), &[]);
    let resources = Resources::declare(b, &interface, &Key::default());
    // The checker has no business in here, so it gets one that is off.
    let answer = lower::shader(b, &module, &resources, &Arc::default(), None, &mut inputs)?.ports;
    Ok([0, 1, 2].map(|component| answer[component].1))
}

fn compile(tessellator: &Tessellator) -> Result<Module> {
    let text = format!("#version 450\n{}{MAIN}", tessellator.glsl());
    let shader = Shader::parse(&ShaderSource::glsl(ir::Stage::Vertex, text))?;
    let module = shader.module(ir::Stage::Vertex, None, &Specialization::new())?;
    Ok(Module::clone(&module))
}

/// Four words for each location.
struct QuestionInputs(Vec<Value>);

impl Stage for QuestionInputs {
    fn input(&mut self, _: &mut Builder, port: Port, _: Option<Value>) -> Value {
        match port {
            Port::Slot(slot) => self.0[4 * slot.location as usize + usize::from(slot.component)],
            Port::BuiltIn(..) => Value::ZERO,
        }
    }
}
