//! Programs: arithmetic, divergent control flow, calls, aggregates, shared memory and atomics.
//!
//! A program has no undefined behaviour and no race, and its floats stay on a grid where every
//! operation is exact. So each invocation's digest of its variables must match bit for bit.

mod expression;
mod statement;
mod variable;

use std::collections::BTreeSet;

use isogfx_api::Features;
use isogfx_shader::ir::{Scalar, Stage};

use self::variable::{Storage, Variable};
use super::{
    gene::Dice,
    types::{PREAMBLE, Type},
};

/// The most invocations of a program.
const MAX_INVOCATIONS: u32 = 1024;

/// The words of `table`, which a program only reads: enough for each invocation's neighbours.
const TABLE_WORDS: u32 = MAX_INVOCATIONS + 8;

/// The most words that an invocation's variables take in the buffer: each type's, padded.
const SLOT_WORDS: u32 = 8 * PALETTE_SIZE as u32;

/// How many types a program's variables have. With few, values flow from one to another.
const PALETTE_SIZE: usize = 4;

/// `FIT` wraps a float to a multiple of 1/4 from -4 to 4, which is never -0.
const HELPERS: &str = "\
#define FIT(x) (mod(floor((x) * 4.0), 32.0) * 0.25 - 4.0)
layout(set = 0, binding = 0) uniform Inputs { ivec4 inputs[4]; };
layout(set = 0, binding = 2) readonly buffer Table { int table[]; };
uint id;
uint digest = 0u;
void note(uint x) { digest = digest * 31u + x; }
void note(uvec2 x) { note(x.x); note(x.y); }
void note(uvec3 x) { note(x.xy); note(x.z); }
void note(uvec4 x) { note(x.xy); note(x.zw); }
";

const UINT: Type = Type::new(Scalar::U32, 1);

struct Program {
    stage: Stage,
    /// The invocations in a workgroup.
    group_size: u32,
    palette: [Type; PALETTE_SIZE],
    /// The variables that all functions share.
    globals: BTreeSet<Variable>,
    /// The types that have a structure declared for them.
    boxed: BTreeSet<Type>,
    /// The text of each function but `main`, callees first.
    functions: Vec<String>,
    /// The function being written.
    frame: Frame,
}

#[derive(Default)]
struct Frame {
    locals: BTreeSet<Variable>,
    /// `None` in `main`.
    result: Option<Type>,
    /// How many loops are open. Each has a counter, `i0` for the outermost.
    loops: u32,
    /// Whether invocations may have parted ways, which rules out barriers.
    divergent: bool,
}

/// A script that runs a program in a compute, fragment or vertex shader.
pub(super) fn script(mut dice: Dice<'_>, features: Features) -> String {
    let stage = dice.pick(&[
        Stage::Compute,
        Stage::Compute,
        Stage::Compute,
        Stage::Fragment,
        Stage::Vertex,
    ]);
    let size = dice.pick(&[
        [1, 1],
        [5, 1],
        [16, 1],
        [4, 3],
        [8, 8],
        [33, 2],
        [64, 1],
        [16, 16],
    ]);
    let mut palette = [UINT; PALETTE_SIZE];
    palette[1..].fill_with(|| Type::any(&mut dice, features));
    let inputs: Vec<_> = (0..16)
        .map(|_| (dice.bits() as i32 >> dice.range(0..=28)).to_string())
        .collect();
    let groups = dice.range(1..=(MAX_INVOCATIONS / (size[0] * size[1])).min(40));
    let mut program = Program {
        stage,
        group_size: size[0] * size[1],
        palette,
        globals: BTreeSet::new(),
        boxed: BTreeSet::new(),
        functions: Vec::new(),
        frame: Frame::default(),
    };
    let text = program.text(dice);
    let inputs = format!(
        "BUFFER inputs DATA_TYPE int32 DATA {} END\n\
         BUFFER table DATA_TYPE uint32 SIZE {TABLE_WORDS} SERIES_FROM 7 INC_BY 2654435761\n",
        inputs.join(" ")
    );
    match stage {
        Stage::Compute => inputs + &compute(&text, size, groups),
        _ => inputs + &graphics(&text, stage),
    }
}

impl Program {
    /// The declarations, and a function `run` that leaves its result in `digest`.
    fn text(&mut self, mut dice: Dice<'_>) -> String {
        let mut starts = dice.aside();
        let body = self.statements(&mut dice, usize::MAX);
        let variables: Vec<_> = self
            .globals
            .iter()
            .chain(&self.frame.locals)
            .copied()
            .collect();
        let run = self.scope(&variables, &body, &mut starts);

        let boxes = self
            .boxed
            .iter()
            .map(|ty| format!("struct Box_{ty} {{ {ty} value; {ty} pair[2]; }};\n"));
        let mut text = HELPERS.to_owned() + &boxes.collect::<String>();
        let mut slot = String::new();
        for variable in &self.globals {
            let declaration = variable.declaration(self.group_size);
            *(if variable.storage == Storage::Buffer {
                &mut slot
            } else {
                &mut text
            }) += &format!("{declaration};\n");
        }
        if !slot.is_empty() {
            text += &format!("struct Slot {{\n{}}};\n", indent(&slot));
            text += "layout(set = 1, binding = 0) buffer Memory { Slot slots[]; };\n";
        }
        format!(
            "{text}{}void run() {{\n{}}}\n",
            self.functions.concat(),
            indent(&run)
        )
    }

    /// `body`, after the variables get their first values and before they are noted.
    fn scope(&self, variables: &[Variable], body: &str, dice: &mut Dice<'_>) -> String {
        let mut text = String::new();
        for variable in variables {
            if variable.storage.is_local() {
                text += &format!("{};\n", variable.declaration(self.group_size));
            }
            text += &variable.initialization(dice);
        }
        text + body + &variables.iter().map(Variable::notes).collect::<String>()
    }
}

fn indent(text: &str) -> String {
    text.lines().map(|line| format!("  {line}\n")).collect()
}

fn compute(program: &str, [width, height]: [u32; 2], groups: u32) -> String {
    let size = width * height;
    let (invocations, memory) = (size * groups, size * groups * SLOT_WORDS);
    format!(
        "SHADER compute program GLSL
{PREAMBLE}layout(local_size_x = {width}, local_size_y = {height}) in;
layout(set = 0, binding = 1) buffer Results {{ uint tallies[24]; uint digests[]; }};
shared uint tile[{size}];
{program}void main() {{
  id = gl_WorkGroupID.x * {size}u + gl_LocalInvocationIndex;
  run();
  digests[id] = digest;
}}
END
BUFFER results DATA_TYPE uint32 SIZE {} FILL 1000
BUFFER memory DATA_TYPE uint32 SIZE {memory} FILL 0
PIPELINE compute pipeline
  ATTACH program
  BIND BUFFER inputs AS uniform DESCRIPTOR_SET 0 BINDING 0
  BIND BUFFER table AS storage DESCRIPTOR_SET 0 BINDING 2
  BIND BUFFER results AS storage DESCRIPTOR_SET 0 BINDING 1
  BIND BUFFER memory AS storage DESCRIPTOR_SET 1 BINDING 0
END
RUN pipeline {groups} 1 1
",
        24 + invocations
    )
}

/// One invocation for each pixel: a fragment of a rectangle, or the vertex of a point.
fn graphics(program: &str, stage: Stage) -> String {
    let (shaders, draw) = match stage {
        Stage::Fragment => (
            format!(
                "SHADER vertex corners PASSTHROUGH
SHADER fragment pixels GLSL
{PREAMBLE}layout(location = 0) out uint result;
{program}void main() {{
  id = uint(gl_FragCoord.y) * 16u + uint(gl_FragCoord.x);
  run();
  result = digest;
}}"
            ),
            "DRAW_RECT POS 1 0 SIZE 15 7",
        ),
        _ => (
            format!(
                "SHADER vertex corners GLSL
{PREAMBLE}layout(location = 0) flat out uint result;
{program}void main() {{
  id = uint(gl_VertexIndex);
  run();
  result = digest;
  gl_Position = vec4((vec2(id % 16u, id / 16u) + 0.5) / vec2(8.0, 4.0) - 1.0, 0.0, 1.0);
  gl_PointSize = 1.0;
}}
END
SHADER fragment pixels GLSL
#version 450
layout(location = 0) flat in uint digest;
layout(location = 0) out uint result;
void main() {{ result = digest; }}"
            ),
            "DRAW_ARRAY AS POINT_LIST START_IDX 0 COUNT 121",
        ),
    };
    format!(
        "{shaders}
END
BUFFER results FORMAT R32_UINT
PIPELINE graphics pipeline
  ATTACH corners
  ATTACH pixels
  FRAMEBUFFER_SIZE 16 8
  BIND BUFFER results AS color LOCATION 0
  BIND BUFFER inputs AS uniform DESCRIPTOR_SET 0 BINDING 0
  BIND BUFFER table AS storage DESCRIPTOR_SET 0 BINDING 2
END
RUN pipeline {draw}
"
    )
}
